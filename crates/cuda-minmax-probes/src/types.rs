//! Lists of types. Each macro calls `$each!($arguments... "name": Type)` and gathers an array.

#![allow(unused_macros)]

macro_rules! for_types {
    ($each:ident $arguments:tt: $($name:literal $type:ty),* $(,)?) => {
        &[$($each!($arguments $name $type)),*]
    };
}

macro_rules! for_narrow_elements {
    ($each:ident $arguments:tt $($more:tt)*) => {
        for_types!($each $arguments:
            "i8" i8, "u8" u8, "i16" i16, "u16" u16, "i32" i32, "u32" u32,
            "f16" cuda_minmax::f16, "bf16" cuda_minmax::bf16, "f32" f32, $($more)*)
    };
}

macro_rules! for_elements {
    ($each:ident $arguments:tt $($more:tt)*) => {
        for_narrow_elements!($each $arguments "i64" i64, "u64" u64, "f64" f64, $($more)*)
    };
}

/// An array's name is that of its element, `_a`, and its length.
macro_rules! for_integers {
    ($each:ident $arguments:tt $($more:tt)*) => {
        for_types!($each $arguments:
            "i8" i8, "u8" u8, "i16" i16, "u16" u16, "i32" i32, "u32" u32, "i64" i64, "u64" u64,
            "isize" isize, "usize" usize,
            "i16x2" cuda_minmax::I16x2, "u16x2" cuda_minmax::U16x2,
            "i8x4" cuda_minmax::I8x4, "u8x4" cuda_minmax::U8x4,
            "i8_a16" [i8; 16], "u8_a7" [u8; 7], "i16_a4" [i16; 4], $($more)*)
    };
}

macro_rules! for_floats {
    ($each:ident $arguments:tt) => {
        for_types!($each $arguments:
            "f16" cuda_minmax::f16, "bf16" cuda_minmax::bf16, "f32" f32, "f64" f64,
            "f16x2" cuda_minmax::F16x2, "bf16x2" cuda_minmax::Bf16x2,
            "f16_a8" [cuda_minmax::f16; 8], "bf16_a3" [cuda_minmax::bf16; 3], "f32_a3" [f32; 3])
    };
}
