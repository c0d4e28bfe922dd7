//! A queue in the emulator or on the GPU, and arrays for it with guards around them. A test makes its
//! calls once, on the public API.

use std::fmt::Debug;
use std::sync::Arc;

use cuda_minmax_host::cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use cuda_minmax_host::cudarc::driver::{CudaGraph, CudaSlice, CudaStream, DevicePtr};
use cuda_minmax_host::testing::{self, PlanOnly, Target};
use cuda_minmax_host::*;
use cuda_minmax_testkit::value::Type;
use fastrand::Rng;

use crate::emulator::Emulator;

const GUARD_BYTES: usize = 32;
pub const UNTOUCHED: u8 = 0xa5;

pub const H100: Target = Target {
    multiprocessors: 132,
    shared_bytes: 226 << 10,
    has_dependent_launch: true,
    tuning: Tuning { threads: None, blocks: None },
    forced_strategy: None,
};

/// What a test chooses about the plans of later calls.
#[derive(Clone, Copy, Debug, Default)]
pub struct Overrides {
    pub threads: Option<u32>,
    pub blocks: Option<u32>,
    /// The discriminant of the operation's `Strategy`.
    pub strategy: Option<u8>,
}

impl Overrides {
    /// For an operation with `strategy_count` strategies.
    pub fn random(rng: &mut Rng, strategy_count: u8) -> Self {
        Self {
            threads: rng.bool().then(|| 32 * rng.u32(1..=16).min(rng.u32(1..=16))),
            blocks: rng.bool().then(|| rng.u32(1..40)),
            strategy: (rng.u32(..3) == 0).then(|| rng.u8(..strategy_count)),
        }
    }
}

pub struct Backend {
    pub queue: Queue<RawStream>,
    /// `None` in the emulator. Dropped after the queue.
    pub stream: Option<Arc<CudaStream>>,
    configuration_count: usize,
}

impl Backend {
    pub fn emulator() -> Self {
        // With no shared memory to spare, the emulator sees every overrun.
        let target = Target { has_dependent_launch: false, ..H100 };
        Self {
            queue: testing::create_queue(Emulator::new(), target),
            stream: None,
            configuration_count: 0,
        }
    }

    pub fn gpu() -> Self {
        let stream = open(0).unwrap().new_stream().unwrap();
        // SAFETY: the backend keeps the stream for as long as the queue.
        let raw = unsafe { RawStream::new(stream.cu_stream(), stream.context().cu_ctx()) };
        Self { queue: Queue::new(raw).unwrap(), stream: Some(stream), configuration_count: 0 }
    }

    /// How much to try: the emulator gets through less, and so does a GPU under a sanitizer.
    pub fn effort(&self, slowly: usize, on_gpu: usize) -> usize {
        let is_fast = self.stream.is_some() && std::env::var_os("CUDA_MINMAX_SANITIZE").is_none();
        if is_fast { on_gpu } else { slowly }
    }

    /// The queue, for calls with these overrides.
    pub fn configure(
        &mut self,
        Overrides { threads, blocks, strategy }: Overrides,
    ) -> &mut Queue<RawStream> {
        self.queue.set_tuning(Tuning { threads, blocks }).unwrap();
        let target = testing::get_target(&mut self.queue);
        target.forced_strategy = strategy;
        if self.stream.is_none() {
            // On one multiprocessor, a small input gets the plan of a large one.
            target.multiprocessors = [1, 1, 132][self.configuration_count % 3];
            self.configuration_count += 1;
        }
        &mut self.queue
    }

    /// The calls of `enqueue` as a graph. It needs a GPU.
    pub fn capture_graph(
        &mut self,
        overrides: Overrides,
        enqueue: impl FnOnce(&mut Queue<RawStream>) -> Result<(), Error>,
    ) -> CudaGraph {
        let stream = self.stream.clone().expect("a GPU backend");
        stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL).unwrap();
        let result = enqueue(self.configure(overrides));
        let flags = CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
        let graph = stream.end_capture(flags);
        result.unwrap();
        graph.unwrap().unwrap()
    }

    /// Calls `check` `count` times, each with a generator of its own. A failure prints its case
    /// number, and the environment variable `CUDA_MINMAX_CASE` selects that case alone.
    pub fn run_cases(&mut self, seed: u64, count: usize, check: impl Fn(&mut Self, &mut Rng)) {
        let selected = std::env::var("CUDA_MINMAX_CASE").ok().map(|text| text.parse().unwrap());
        for number in selected.map_or(0..count, |number| number..number + 1) {
            let _context = PrintOnPanic(format_args!("CUDA_MINMAX_CASE={number}"));
            // The emulated target must not depend on earlier cases.
            self.configuration_count = number;
            check(self, &mut Rng::with_seed(seed << 32 | number as u64));
        }
    }

    /// An input that starts `misalignment` bytes past an aligned address, and ends its allocation.
    pub fn upload(&self, dtype: DType, bytes: &[u8], misalignment: usize) -> DeviceArray {
        self.allocate(dtype, bytes, [misalignment, 0])
    }

    /// An array with guards on both sides.
    pub fn upload_guarded(&self, dtype: DType, bytes: &[u8], misalignment: usize) -> DeviceArray {
        self.allocate(dtype, bytes, [GUARD_BYTES + misalignment, GUARD_BYTES])
    }

    /// `len` guarded elements of [`UNTOUCHED`] bytes, aligned to no more than their size.
    pub fn create_output(&self, dtype: DType, len: usize) -> DeviceArray {
        self.upload_guarded(dtype, &vec![UNTOUCHED; len * dtype.size()], dtype.size())
    }

    fn allocate(&self, dtype: DType, bytes: &[u8], [before, after]: [usize; 2]) -> DeviceArray {
        let mut all = vec![UNTOUCHED; before + bytes.len() + after];
        all[before..][..bytes.len()].copy_from_slice(bytes);
        let (storage, start) = match &self.stream {
            None => {
                let mut words = vec![u128::from_ne_bytes([UNTOUCHED; 16]); all.len().div_ceil(16)];
                bytemuck::cast_slice_mut(&mut words)[..all.len()].copy_from_slice(&all);
                let start = words.as_mut_ptr().expose_provenance() as u64;
                (Storage::Host(words), start)
            }
            Some(stream) => {
                let slice = stream.clone_htod(&all).unwrap();
                let start = slice.device_ptr(stream).0;
                (Storage::Device(slice), start)
            }
        };
        let span =
            DeviceSpan { address: start + before as u64, len: bytes.len() / dtype.size(), dtype };
        DeviceArray { storage, span, guard_bytes_before: before }
    }
}

/// Memory that the backend's kernels can access. It is a buffer of any element type.
pub struct DeviceArray {
    storage: Storage,
    span: DeviceSpan,
    guard_bytes_before: usize,
}

enum Storage {
    Host(Vec<u128>),
    Device(CudaSlice<u8>),
}

impl DeviceArray {
    /// Replaces all its bytes, at the same address.
    pub fn overwrite(&mut self, bytes: &[u8]) {
        assert_eq!(bytes.len(), self.span.len * self.span.dtype.size());
        let range = self.guard_bytes_before..self.guard_bytes_before + bytes.len();
        match &mut self.storage {
            Storage::Host(words) => bytemuck::cast_slice_mut(words)[range].copy_from_slice(bytes),
            Storage::Device(slice) => {
                let stream = slice.stream().clone();
                stream.memcpy_htod(bytes, &mut slice.slice_mut(range)).unwrap();
            }
        }
    }

    /// Its bytes, once all calls have run. Its guards must be intact.
    pub fn download(&self) -> Vec<u8> {
        let all = match &self.storage {
            Storage::Host(words) => bytemuck::cast_slice(words).to_vec(),
            Storage::Device(slice) => {
                let bytes = slice.stream().clone_dtoh(slice).unwrap();
                slice.stream().synchronize().unwrap();
                bytes
            }
        };
        let (before, rest) = all.split_at(self.guard_bytes_before);
        let (inside, after) = rest.split_at(self.span.len * self.span.dtype.size());
        assert!(
            before.iter().chain(after).all(|&byte| byte == UNTOUCHED),
            "a guard was overwritten"
        );
        inside.to_vec()
    }
}

// SAFETY: the memory is allocated, used and freed on the backend's one stream.
unsafe impl<T> Buffer<T, RawStream> for DeviceArray {
    fn begin_read<'a>(
        &'a self,
        _: AccessRequest<'a, RawStream>,
    ) -> Result<BufferAccess<'a>, Error> {
        Ok(BufferAccess::new(self.span))
    }
}

// SAFETY: as above.
unsafe impl<T> BufferMut<T, RawStream> for DeviceArray {
    fn begin_write<'a>(
        &'a mut self,
        _: AccessRequest<'a, RawStream>,
    ) -> Result<BufferAccess<'a>, Error> {
        Ok(BufferAccess::new(self.span))
    }
}

/// Names the case in any failure while it lives, including a panic in a planner or a kernel.
pub struct PrintOnPanic<T: Debug>(pub T);

impl<T: Debug> Drop for PrintOnPanic<T> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("failed in {:?}", self.0);
        }
    }
}

/// The oracle's equivalent of `dtype`.
pub fn get_type(dtype: DType) -> Type {
    Type::named(dtype.name())
}

/// The type with this name in Rust.
pub fn parse_dtype(name: &str) -> DType {
    *DType::ALL.iter().find(|dtype| dtype.name() == name).expect(name)
}

/// The length of the shortest buffer that holds a non-empty view.
pub fn count_view_elements(shape: &[usize], strides: &[usize], offset: usize) -> usize {
    offset + 1 + shape.iter().zip(strides).map(|(size, stride)| (size - 1) * stride).sum::<usize>()
}

/// A queue that validates and plans, and launches nothing.
pub fn create_planning_queue(target: Target) -> Queue<RawStream> {
    testing::create_queue(PlanOnly::default(), target)
}

/// A buffer for such a queue. Those with different `number`s are disjoint, below 2^58 bytes.
pub fn create_fake_buffer(number: u64, dtype: DType, len: usize) -> Raw<AnyScalar> {
    // SAFETY: nothing is launched on it.
    unsafe { Raw::with_dtype((number << 58) + 4096, len, dtype) }
}
