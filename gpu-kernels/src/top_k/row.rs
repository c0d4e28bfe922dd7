//! One row of the input, and its results.

use core::marker::PhantomData;

use cuda_minmax::{global, select};

use super::params::{Level, Problem};
use super::segment::Segment;
use crate::common::order::Width;
use crate::common::{BadData, Workspace};

/// A row whose length is known to be within the axis.
#[derive(Clone, Copy)]
pub struct Row<'a, T> {
    problem: &'a Problem,
    workspace: &'a Workspace,
    number: u64,
    /// The address of position 0.
    origin: *const u8,
    /// The position of the first element.
    skew: u32,
    /// The length in device memory, sign-extended.
    stated_length: u64,
    /// The number of elements. A stated length that is out of range counts as 0.
    pub length: u64,
    width: PhantomData<T>,
}

impl<'a, T: Width> Row<'a, T> {
    /// Row `number`, whose positions are its indices unless `is_skewed`.
    ///
    /// # Safety
    ///
    /// `problem` describes valid device memory, `number` is below its `row_count`, and the previous
    /// kernel has finished.
    #[inline(always)]
    pub unsafe fn new(
        problem: &'a Problem,
        workspace: &'a Workspace,
        number: u64,
        is_skewed: bool,
    ) -> Self {
        let start = problem.input.wrapping_add(problem.row_offsets.get_offsets(number)[0] as usize);
        let is_contiguous = problem.axis_stride == size_of::<T>() as u64;
        let skew_bytes = select(is_skewed & is_contiguous, start.addr() as u32 % 16, 0);
        let (lengths, mut stated_length, mut length) =
            (problem.row_lengths, 0, problem.axis_length);
        if !lengths.address.is_null() {
            // SAFETY: the array has an element for each row.
            [stated_length] = unsafe { lengths.load_each([number]) };
            length = select(stated_length <= length, stated_length, 0);
        }
        let (origin, skew) =
            (start.wrapping_sub(skew_bytes as usize), skew_bytes / size_of::<T>() as u32);
        Self { problem, workspace, number, origin, skew, stated_length, length, width: PhantomData }
    }

    /// The position after the last element; 0 for an empty row.
    #[inline(always)]
    pub fn get_end(&self) -> u64 {
        select(self.length == 0, 0, self.length + u64::from(self.skew))
    }

    /// Up to `max_length` positions from `start`, which is a multiple of the vector length.
    #[inline(always)]
    pub fn get_segment(&self, start: u64, max_length: u32) -> Segment<'a, T> {
        let stride = self.problem.axis_stride;
        let origin = self.origin.wrapping_add(start.wrapping_mul(stride) as usize);
        let end = self.get_end().saturating_sub(start).min(max_length.into()) as u32;
        let first = select(start == 0, self.skew, 0);
        Segment::new(origin, stride, first..end, self.problem, true)
    }

    /// The address of this row's keys of a stored `level`.
    #[inline(always)]
    pub fn get_level_address(&self, level: &Level) -> *mut T {
        let offset = level.offset + self.number * u64::from(level.row_pitch);
        self.workspace.storage.wrapping_add(offset as usize).cast()
    }

    /// Up to `max_length` entries of `level` from `start`, which is a multiple of the vector length.
    /// The row's positions fit in a `u32`.
    #[inline(always)]
    pub fn get_level_segment(&self, level: &Level, start: u32, max_length: u32) -> Segment<'a, T> {
        if level.log2_span == 0 {
            return self.get_segment(start.into(), max_length);
        }
        let origin = self.get_level_address(level).wrapping_add(start as usize).cast();
        let entry_count = count_groups(self.get_end() as u32, level.log2_span);
        let end = entry_count.saturating_sub(start).min(max_length);
        Segment::new(origin, size_of::<T>() as u64, 0..end, self.problem, false)
    }

    /// Writes the element at `position` as the result of `rank`. A rank past the row's length gets the
    /// identity and no index instead, and the first such rank reports a length that is out of range.
    ///
    /// # Safety
    ///
    /// `rank` is below `k`, and no other thread writes it. If it is below the row's length,
    /// `position` is that of an element.
    #[inline(always)]
    pub unsafe fn store_result(&self, rank: u32, position: u64) {
        let Self { problem, workspace, .. } = *self;
        let output_index = self.number * u64::from(problem.k) + u64::from(rank);
        let (mut value, mut index) = (T::from_low_bits(problem.identity), u64::MAX);
        // SAFETY: the caller guarantees the element and the outputs. A stated length exists only in a
        // plan that reports errors.
        unsafe {
            if u64::from(rank) < self.length {
                index = position - u64::from(self.skew);
                value = global::load(
                    self.origin.wrapping_add((position * problem.axis_stride) as usize).cast(),
                );
            } else if rank == 0 && self.stated_length != 0 {
                let lengths = problem.row_lengths;
                lengths.report(workspace, BadData::RowLength, self.number, self.stated_length);
            }
            if !problem.indices.address.is_null() {
                problem.indices.store(workspace, output_index, index);
            }
            if !problem.values.is_null() {
                global::store(
                    problem.values.resolve::<T>(workspace).add(output_index as usize),
                    value,
                );
            }
        }
    }
}

/// The groups of `1 << log2_size` that cover `count` items, where the sum of the two fits in a `u32`.
#[inline(always)]
pub fn count_groups(count: u32, log2_size: u32) -> u32 {
    (count + ((1 << log2_size) - 1)) >> log2_size
}
