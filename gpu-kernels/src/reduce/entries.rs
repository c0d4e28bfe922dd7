//! The entry points. Integers reduce as the unsigned type of their width.

use cuda_minmax::op::{Max, Maximum, Op};
use cuda_minmax::{bf16, f16};

use super::accumulator::{Value, ValueAndIndex, ValueBesideIndex};
use super::params::{ReduceParams, StridedReduceParams, get_batch_len};
use super::partial_result::{Extreme, IndexedValue};
use super::rows::reduce_rows;
use super::source::{Complex, Real};
use super::strided::reduce_strided;
use super::tiles::reduce_tiles;
use crate::common::vector::count_vector_lanes;
use crate::common::{DType, Kernel, KernelAttributes, Nan};
use crate::{entry, entry_table};

/// Which of the kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Strategy {
    Rows,
    Tiles,
    Strided,
}

impl Strategy {
    /// The attributes of its kernels.
    pub const fn get_attributes(self) -> KernelAttributes {
        KernelAttributes {
            // With 64-bit offsets and indices, the strided kernel would spill at 64 registers.
            min_blocks_per_multiprocessor: Some(if matches!(self, Self::Strided) { 1 } else { 2 }),
            // What is left is L1, where each `cp.async` in flight holds a line.
            shared_memory_carveout: if matches!(self, Self::Tiles) { Some(57) } else { None },
            uses_dependent_launch: true,
            ..KernelAttributes::DEFAULT
        }
    }
}

/// What a kernel computes. The strided kernel has the forms with one side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// The greatest value.
    Value,
    /// The least and the greatest.
    Values,
    /// The greatest value and its index.
    Index,
    /// Both, each with its index.
    Indices,
    /// The least float, beside the greatest with its index. The least need not be the value at its
    /// own index, for which the two zeros tie.
    Mixed,
}

impl Form {
    /// Whether it computes an index.
    pub const fn is_indexed(self) -> bool {
        !matches!(self, Self::Value | Self::Values)
    }

    /// Whether it computes the least too.
    pub const fn has_two_sides(self) -> bool {
        !matches!(self, Self::Value | Self::Index)
    }
}

/// The kernel. Complex numbers have only [`Strategy::Tiles`], indexed forms and [`Nan::Propagate`].
pub fn select_kernel(strategy: Strategy, form: Form, nan: Nan, dtype: DType) -> &'static Kernel {
    let (nan, dtype) =
        if dtype.is_float() { (nan, dtype) } else { (Nan::Propagate, dtype.to_unsigned()) };
    find_kernel(dtype, &[strategy as u8, form as u8, nan as u8])
}

type Values<O> = (Value<<O as Op>::Least>, Value<O>);
type Indices<O> = (ValueAndIndex<<O as Op>::Least>, ValueAndIndex<O>);
type Mixed<O> = (ValueBesideIndex<<O as Op>::Least>, ValueAndIndex<O>);
type ComplexF32 = [f32; 2];
type ComplexF64 = [f64; 2];

macro_rules! reduce_entry {
    ($strategy:ident, $form:ident, $nan:ident, $type:ident, $params:ty, $body:expr) => {
        entry!(
            "reduce",
            [Strategy::$strategy, Form::$form, Nan::$nan],
            $type,
            Strategy::$strategy.get_attributes(),
            $params,
            $body
        )
    };
}

macro_rules! rows_and_tiles {
    ($form:ident $accumulator:ty, $nan:ident, $signed:ty, $type:ident) => {
        &[
            reduce_entry!(
                Rows,
                $form,
                $nan,
                $type,
                ReduceParams,
                reduce_rows::<
                    Real<$signed, $type>,
                    $accumulator,
                    { count_vector_lanes(size_of::<$type>()) },
                >
            ),
            reduce_entry!(
                Tiles,
                $form,
                $nan,
                $type,
                ReduceParams,
                reduce_tiles::<
                    Real<$signed, $type>,
                    $accumulator,
                    {
                        get_batch_len(
                            size_of::<$type>(),
                            Form::$form.is_indexed() && Form::$form.has_two_sides(),
                        )
                    },
                >
            ),
        ]
    };
}

macro_rules! real {
    ($nan:ident $op:ty: $($signed:ty, $type:ident;)*) => {
        &[$(
            rows_and_tiles!(Value Value<$op>, $nan, $signed, $type),
            rows_and_tiles!(Values Values<$op>, $nan, $signed, $type),
            rows_and_tiles!(Index ValueAndIndex<$op>, $nan, $signed, $type),
            rows_and_tiles!(Indices Indices<$op>, $nan, $signed, $type),
            &[
                reduce_entry!(Strided, Value, $nan, $type, StridedReduceParams,
                    reduce_strided::<Real<$signed, $type>, Extreme<$op, $type>>),
                reduce_entry!(Strided, Index, $nan, $type, StridedReduceParams,
                    reduce_strided::<Real<$signed, $type>, IndexedValue<$op, $type>>),
            ],
        )*]
    };
}

macro_rules! mixed {
    ($nan:ident $op:ty: $($type:ident)*) => {
        &[$(rows_and_tiles!(Mixed Mixed<$op>, $nan, $type, $type)),*]
    };
}

macro_rules! complex {
    ($($type:ident $component:ty),*) => {
        &[$(&[
            reduce_entry!(Tiles, Index, Propagate, $type, ReduceParams,
                reduce_tiles::<Complex<$component>, ValueAndIndex<Maximum>, { get_batch_len(size_of::<$type>(), true) }>),
            reduce_entry!(Tiles, Indices, Propagate, $type, ReduceParams,
                reduce_tiles::<Complex<$component>, Indices<Maximum>, { get_batch_len(size_of::<$type>(), true) }>),
        ]),*]
    };
}

entry_table![
    real!(Propagate Maximum: i8, u8; i16, u16; i32, u32; i64, u64;),
    real!(Propagate Maximum: f16, f16; bf16, bf16; f32, f32; f64, f64;),
    real!(Ignore Max: f16, f16; bf16, bf16; f32, f32; f64, f64;),
    mixed!(Propagate Maximum: f16 bf16 f32 f64),
    mixed!(Ignore Max: f16 bf16 f32 f64),
    complex!(ComplexF32 f32, ComplexF64 f64),
];
