//! Copies a part of the input into shared memory in aligned vectors, whatever its shape and address.

use cuda_minmax::shared::{self, Address};
use cuda_minmax::{global, select, thread};

use crate::common::Span;
use crate::reduce::params::{CopyParams, Distance};

/// The part of a tile that one buffer holds.
#[derive(Clone, Copy)]
pub struct Stage {
    /// The first element.
    start: *const u8,
    /// How far that lies past a multiple of 16, and so its copy into the buffer.
    pub skew: u32,
    /// From there to the end of the last.
    extent: Distance,
}

impl Stage {
    #[inline(always)]
    pub fn new(start: *const u8, extent: Distance) -> Self {
        Self { start, skew: start.addr() as u32 % 16, extent }
    }

    /// A stage like this one, a multiple of 16 bytes further on.
    #[inline(always)]
    pub fn advance(self, bytes: usize) -> Self {
        Self { start: self.start.wrapping_add(bytes), ..self }
    }

    /// The same, for a rare path. What that derives from it, LLVM cannot keep in registers from stage
    /// to stage.
    #[inline(always)]
    fn recompute(self) -> Self {
        Self::new(self.start, self.extent)
    }

    #[inline(always)]
    pub fn get_span(self) -> Span {
        Span { start: self.start, end: self.start.wrapping_add(self.extent.global as usize) }
    }

    /// The offset in a buffer of the last vector that holds a part of it.
    #[inline(always)]
    fn get_last_vector(self) -> u32 {
        (self.skew + self.extent.shared - 1) & !15
    }
}

#[inline(always)]
fn align_down(address: *const u8) -> *const u8 {
    // With `map_addr`, LLVM would subtract a remainder.
    core::ptr::with_exposed_provenance(address.expose_provenance() & !15)
}

/// One thread's share of the vectors of every stage of a tile.
pub struct Copier<'a> {
    params: &'a CopyParams,
    input: Span,
    /// Whether the tile's vectors reach out of the input.
    overhangs: bool,
    /// From a stage's first element to a byte of the thread's first vector.
    source: u64,
    /// The same in shared memory; past the end for a thread with no share.
    target: u32,
    /// The same to the start of that run.
    run: u32,
}

/// Whether the vector around the start of `part`, and that around its end, reach out of `input`. In
/// a stage no other can.
#[inline(always)]
fn find_overhangs(part: Span, input: Span) -> [bool; 2] {
    [align_down(part.start) < input.start, part.end > align_down(input.end)]
}

impl<'a> Copier<'a> {
    #[inline(always)]
    pub fn new(params: &'a CopyParams, input: Span, tile: Span) -> Self {
        let (run, vector) = params.threads_per_run.divide(thread::position()[0]);
        let source = u64::from(run) * params.run_stride.global + u64::from(16 * vector);
        let run = select(
            run < params.concurrent_runs,
            run * params.run_stride.shared,
            params.buffer_bytes,
        );
        let [at_start, at_end] = find_overhangs(tile, input);
        Self { params, input, overhangs: at_start | at_end, source, run, target: run + 16 * vector }
    }

    /// This thread's share of a stage that goes to the buffer at that offset in dynamic shared memory.
    #[inline(always)]
    pub fn get_share(&self, stage: Stage, buffer: u32) -> Share<'_> {
        let run_end = ((stage.skew + self.run) & !15) + self.params.limit;
        let mut share = Share {
            copier: self,
            stage,
            buffer,
            source: stage.start.wrapping_add(self.source as usize),
            target: stage.skew + self.target,
            end: run_end.min(stage.get_last_vector() + 16),
        };
        if self.overhangs {
            let (stage, [at_start, at_end]) =
                (stage.recompute(), find_overhangs(stage.get_span(), self.input));
            if at_start & (share.target == stage.skew) {
                share.step();
            }
            share.end = share.end.min(stage.get_last_vector() + select(at_end, 0, 16));
        }
        share
    }
}

/// One thread's vectors of a stage, less those that reach out of the input.
#[derive(Clone, Copy)]
pub struct Share<'a> {
    copier: &'a Copier<'a>,
    stage: Stage,
    buffer: u32,
    /// A byte of the first.
    source: *const u8,
    /// That byte's offset in the buffer.
    target: u32,
    /// The offset at which they stop.
    end: u32,
}

impl Share<'_> {
    #[inline(always)]
    fn step(&mut self) {
        let step = self.copier.params.step;
        self.source = self.source.wrapping_add(step.global as usize);
        self.target += step.shared;
    }

    /// Calls `body` with the address of each vector and its offset in the buffer.
    #[inline(always)]
    fn for_each(mut self, body: impl Fn(*const u8, u32)) {
        while self.target < self.end {
            body(align_down(self.source), self.target & !15);
            self.step();
        }
    }

    /// Starts to bring it into the cache.
    #[inline(always)]
    pub fn prefetch(self) {
        // SAFETY: the vector is in the input.
        self.for_each(|vector, _| unsafe { global::prefetch(vector) });
    }

    /// Starts to copy the stage as one `cp.async` group.
    ///
    /// # Safety
    ///
    /// The whole block calls it, and nothing else is using the buffer.
    #[inline(always)]
    pub unsafe fn start(self) {
        let Self { copier: &Copier { input, .. }, stage, .. } = self;
        let buffer = Address::of(shared::dynamic()).plus(self.buffer);
        // SAFETY: the vector is in the input and in the buffer.
        self.for_each(|vector, offset| unsafe { buffer.plus(offset).start_copy(vector) });
        if self.copier.overhangs {
            // Those two go byte by byte, with half a warp for each.
            let (thread_index, span, last) =
                (thread::position()[0], stage.get_span(), stage.recompute().get_last_vector());
            let [at_start, at_end] = find_overhangs(span, input);
            let is_needed = (thread_index < 16) & at_start
                | (thread_index / 16 == 1) & at_end & !(at_start & (last == 0));
            let vector = if thread_index < 16 { span.start } else { span.end.wrapping_sub(1) };
            let byte = align_down(vector).wrapping_add(thread_index as usize % 16);
            if is_needed & (input.start..input.end).contains(&byte) {
                // SAFETY: as above.
                unsafe {
                    buffer
                        .plus(select(thread_index < 16, 0, last) + thread_index % 16)
                        .store(global::load(byte))
                };
            }
        }
        shared::end_copy_group();
    }
}
