//! Several small elements in one 32-bit register.

use bytemuck::{Pod, Zeroable};
use half::{bf16, f16};

use crate::{Broadcast, Element, unroll};

macro_rules! packed {
    ($($name:ident: [$lane:ty; $count:literal], $magnitude:ty;)*) => {$(
        #[doc = concat!($count, " `", stringify!($lane), "` in one 32-bit word, laid out as an array.")]
        ///
        /// Functions apply to it lane by lane. `==` compares bits.
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(u32);

        // SAFETY: it is a transparent `u32`, with no invariant.
        unsafe impl Zeroable for $name {}
        // SAFETY: as above.
        unsafe impl Pod for $name {}

        impl $name {
            /// Packs the lanes.
            #[inline(always)]
            pub const fn new(lanes: [$lane; $count]) -> Self {
                bytemuck::must_cast(lanes)
            }

            /// The same value in every lane.
            #[inline(always)]
            pub const fn splat(value: $lane) -> Self {
                Self::new([value; $count])
            }

            /// Unpacks the lanes.
            #[inline(always)]
            pub const fn to_array(self) -> [$lane; $count] {
                bytemuck::must_cast(self)
            }

            /// The lanes as their [`Wide`](Element::Wide) type: `f32` for the halves.
            #[inline(always)]
            pub fn to_wide(self) -> [<$lane as Element>::Wide; $count] {
                unroll::map(self.to_array(), Element::to_wide)
            }

            /// From the word as it lies in memory.
            #[inline(always)]
            pub const fn from_bits(bits: u32) -> Self {
                Self(bits)
            }

            /// The word as it lies in memory.
            #[inline(always)]
            pub const fn to_bits(self) -> u32 {
                self.0
            }
        }

        impl Broadcast<$name> for $lane {
            #[inline(always)]
            fn broadcast(self) -> $name {
                $name::splat(self)
            }
        }

        impl From<[$lane; $count]> for $name {
            #[inline(always)]
            fn from(lanes: [$lane; $count]) -> Self {
                Self::new(lanes)
            }
        }

        impl From<$name> for [$lane; $count] {
            #[inline(always)]
            fn from(word: $name) -> Self {
                word.to_array()
            }
        }

        impl core::fmt::Debug for $name {
            #[inline]
            fn fmt(&self, formatter: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                self.to_array().fmt(formatter)
            }
        }

        crate::operand::single_word!($name, $magnitude);
    )*};
}

packed! {
    F16x2: [f16; 2], F16x2;
    Bf16x2: [bf16; 2], Bf16x2;
    I16x2: [i16; 2], U16x2;
    U16x2: [u16; 2], U16x2;
    I8x4: [i8; 4], U8x4;
    U8x4: [u8; 4], U8x4;
}
