use cuda_minmax_kernels::common::{BadData, DType};
use cudarc::driver::DriverError;
use cudarc::driver::sys::CUresult;

/// Why a call failed. After any but [`Error::Driver`], it has enqueued nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Error {
    #[error("no NVIDIA driver: libcuda could not be loaded")]
    NoDriver,
    #[error("the driver supports CUDA {}.{}, and 12.1 is needed", version / 1000, version % 1000 / 10)]
    OldDriver { version: i32 },
    #[error("there is no GPU number {ordinal}: the driver sees {count}")]
    NoGpu { ordinal: usize, count: usize },
    #[error("the GPU is sm_{found}, and the kernels need sm_{needed} or newer")]
    OldGpu { found: u32, needed: u32 },
    #[error("{what} has {found} elements, and the input has {expected}")]
    LengthMismatch { what: &'static str, expected: usize, found: usize },
    #[error("{what} has {found} elements, and needs {needed}")]
    ShortBuffer { what: &'static str, needed: usize, found: usize },
    #[error("shape {shape:?} exceeds isize::MAX bytes")]
    ShapeOverflow { shape: Vec<usize> },
    #[error(
        "shape {shape:?} with strides {strides:?} and offset {offset} exceeds isize::MAX bytes"
    )]
    ViewOverflow { shape: Vec<usize>, strides: Vec<usize>, offset: usize },
    #[error(
        "{what} has {found} elements, and shape {shape:?} with strides {strides:?} and offset {offset} needs {needed}"
    )]
    ViewOutOfRange {
        what: &'static str,
        shape: Vec<usize>,
        strides: Vec<usize>,
        offset: usize,
        needed: usize,
        found: usize,
    },
    #[error("shape {shape:?} and strides {strides:?} differ in length")]
    RankMismatch { shape: Vec<usize>, strides: Vec<usize> },
    #[error("shape {shape:?} has more than {limit} axes that cannot be coalesced")]
    TooManyAxes { shape: Vec<usize>, limit: usize },
    #[error("shape {shape:?} needs more blocks than one launch can have")]
    GridOverflow { shape: Vec<usize> },
    #[error("{what} has shape {found:?}, which does not broadcast to {expected:?}")]
    BroadcastMismatch { what: &'static str, expected: Vec<usize>, found: Vec<usize> },
    #[error("the output has shape {shape:?} and strides {strides:?}, so its elements may overlap")]
    OverlappingView { shape: Vec<usize>, strides: Vec<usize> },
    #[error("{what} is a View, which only elementwise calls take: use Reduction::view")]
    UnexpectedView { what: &'static str },
    #[error("{what} has dtype {found}, expected {expected}")]
    DTypeMismatch { what: &'static str, expected: DType, found: DType },
    #[error("{what} cannot have dtype {found}")]
    UnsupportedDType { what: &'static str, found: DType },
    #[error("{what} has dtype {dtype}, which cannot index {len} positions")]
    IndexOverflow { what: &'static str, dtype: DType, len: u64 },
    #[error("axis {axis} is listed twice")]
    DuplicateAxis { axis: usize },
    #[error("the axis to reduce is empty, so it has no extreme")]
    EmptyAxis,
    #[error("there is no axis {axis} in {dimensions} dimensions")]
    NoSuchAxis { axis: usize, dimensions: usize },
    #[error("k = {k} exceeds the axis length {len}")]
    KExceedsAxis { k: usize, len: u64 },
    #[error("k = {k} exceeds the limit {limit}")]
    KExceedsLimit { k: usize, limit: usize },
    #[error("the selected axes of shape {shape:?} cannot be coalesced into one axis")]
    NotOneAxis { shape: Vec<usize> },
    #[error("the reduction has {found} axes, expected {expected}")]
    AxisCountMismatch { expected: usize, found: usize },
    #[error("a window of size {size} with origin {origin} does not contain its own position")]
    BadWindow { size: usize, origin: isize },
    #[error("this operation does not compute {what}")]
    UnsupportedOutput { what: &'static str },
    #[error("OldValues::Include needs {what}, which holds the old values")]
    NoOldValues { what: &'static str },
    #[error(
        "the index has {found} elements, expected {position_count} (one for each position) or {element_count} (one for each element)"
    )]
    IndexLengthMismatch { found: usize, position_count: u64, element_count: u64 },
    #[error("a stride is zero")]
    ZeroStride,
    #[error("a pitch of {pitch} is less than the row's {row} elements")]
    ShortPitch { pitch: usize, row: usize },
    #[error("{what} is one value on the device, but its buffer has {found}")]
    NotOneValue { what: &'static str, found: usize },
    #[error("the reduction has no output")]
    NoOutput,
    #[error("{what} was not allocated through the stream's own context")]
    ForeignBuffer { what: &'static str },
    #[error("{what} lies in memory that has been freed")]
    FreedBuffer { what: &'static str },
    #[error("{written} overlaps {other}")]
    Overlap { written: &'static str, other: &'static str },
    #[error(
        "a graph cannot keep {what} alive: capture Raw buffers, or cudarc's with event tracking disabled"
    )]
    TrackedInCapture { what: &'static str },
    #[error("a shard has positions {start}..{end}, and keys hold a range within 0..{limit}")]
    BadShard { start: usize, end: usize, limit: usize },
    #[error("{what} is not aligned to its element type")]
    Misaligned { what: &'static str },
    #[error(
        "cannot launch with {0}: blocks have a multiple of 32 threads up to 512, and a grid at least one block"
    )]
    BadTuning(String),
    #[error("a blocking call cannot be captured into a graph: enqueue it through a Queue")]
    BlockingInCapture,
    #[error(
        "an earlier call found an out-of-range {kind:?} in device memory: {value} at position {position}"
    )]
    BadDeviceData { kind: BadData, position: u64, value: i128 },
    #[error(
        "cudarc could not order the call, because an earlier operation left it the error {0:?}"
    )]
    PendingInCudarc(CUresult),
    #[error("the GPU is out of memory")]
    OutOfMemory,
    #[error("the CUDA driver failed: {0:?}")]
    Driver(CUresult),
}

impl From<DriverError> for Error {
    fn from(DriverError(code): DriverError) -> Self {
        match code {
            CUresult::CUDA_ERROR_OUT_OF_MEMORY => Self::OutOfMemory,
            CUresult::CUDA_ERROR_STUB_LIBRARY => Self::NoDriver,
            code => Self::Driver(code),
        }
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
