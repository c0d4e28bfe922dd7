//! Element types and NaN policies as run-time values.

use cuda_minmax::{Element, bf16, f16};

/// What a NaN does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Nan {
    /// It wins, as in `numpy.max`.
    #[default]
    Propagate,
    /// It loses, as in `numpy.nanmax`.
    Ignore,
}

mod sealed {
    pub trait Sealed {}
}

/// A Rust type that has a [`DType`].
pub trait HasDType: bytemuck::Pod + sealed::Sealed {
    /// That type as a value.
    const DTYPE: DType;
}

macro_rules! dtypes {
    ($($variant:ident: $type:ty, $component:ty, $unsigned:ident;)*) => {
        /// An element type.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum DType {
            $(#[doc = concat!("`", stringify!($type), "`")] $variant,)*
        }

        impl DType {
            /// Every variant.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name of the Rust type.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => stringify!($type),)* }
            }

            /// Bytes in an element.
            pub const fn size(self) -> usize {
                match self { $(Self::$variant => size_of::<$type>(),)* }
            }

            /// Bytes in the real part of a complex element; else [`size`](Self::size). It is also
            /// the alignment.
            pub const fn component_size(self) -> usize {
                match self { $(Self::$variant => size_of::<$component>(),)* }
            }

            /// Whether it has NaN.
            pub const fn is_float(self) -> bool {
                match self { $(Self::$variant => <$component>::IS_FLOAT,)* }
            }

            /// Whether it has negative values.
            pub const fn is_signed(self) -> bool {
                match self { $(Self::$variant => <$component>::IS_SIGNED,)* }
            }

            /// The unsigned integer of [`component_size`](Self::component_size) bytes.
            pub const fn to_unsigned(self) -> Self {
                match self { $(Self::$variant => Self::$unsigned,)* }
            }
        }

        $(
            impl sealed::Sealed for $type {}

            impl HasDType for $type {
                const DTYPE: DType = DType::$variant;
            }
        )*
    };
}

dtypes! {
    I8: i8, i8, U8;
    U8: u8, u8, U8;
    I16: i16, i16, U16;
    U16: u16, u16, U16;
    I32: i32, i32, U32;
    U32: u32, u32, U32;
    I64: i64, i64, U64;
    U64: u64, u64, U64;
    F16: f16, f16, U16;
    Bf16: bf16, bf16, U16;
    F32: f32, f32, U32;
    F64: f64, f64, U64;
    ComplexF32: [f32; 2], f32, U32;
    ComplexF64: [f64; 2], f64, U64;
}

impl DType {
    /// Whether an element is a pair `[re, im]`.
    pub const fn is_complex(self) -> bool {
        self.size() != self.component_size()
    }

    /// The type of absolute values: unsigned for an integer, else the type itself.
    pub const fn to_magnitude(self) -> Self {
        if self.is_float() { self } else { self.to_unsigned() }
    }

    /// The sign bit of a component.
    pub const fn sign_bit(self) -> u64 {
        1 << (8 * self.component_size() - 1)
    }
}

impl core::fmt::Display for DType {
    fn fmt(&self, formatter: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        formatter.pad(self.name())
    }
}
