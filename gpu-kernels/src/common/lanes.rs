//! Loads and stores of the elements that a thread holds side by side.

use cuda_minmax::{global, min, unroll};

use super::Divisor;
use super::order::{Vector, Width};
use super::ranking::Ranking;

/// Where a thread's lanes lie in memory.
#[derive(Clone, Copy)]
pub struct LaneLayout {
    /// Whether all lanes exist, and are consecutive and aligned to their total size.
    pub is_vector: bool,
    /// Elements from one lane to the next.
    pub step: u32,
    /// The lanes that exist.
    pub count: u32,
}

impl LaneLayout {
    /// One element, in lane 0.
    pub const SCALAR: Self = Self { is_vector: false, step: 1, count: 1 };

    /// The offset of `lane`, or of the last lane if it does not exist.
    #[inline(always)]
    pub fn get_offset(self, lane: u32) -> u32 {
        min(lane, self.count - 1) * self.step
    }
}

/// How the columns of a matrix are dealt to threads. Without vectors, neighbouring threads get
/// neighbouring columns in each lane, so that accesses still coalesce.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Columns {
    /// The number of columns.
    pub count: u64,
    /// The threads that a row takes.
    pub thread_count: Divisor,
    /// Non-zero if each thread's columns are an aligned vector in every array.
    pub is_vectorized: u32,
}

impl Columns {
    /// `count` columns, at least 1, for threads with `lane_count` lanes.
    pub fn new(count: u64, lane_count: u32, are_arrays_aligned: bool) -> Self {
        let is_vectorized = are_arrays_aligned && count.is_multiple_of(lane_count.into());
        let thread_count = Divisor::new(count.div_ceil(lane_count.into()));
        Self { count, thread_count, is_vectorized: is_vectorized.into() }
    }

    /// The first column of thread `index` of a row, and the layout of its lanes.
    #[inline(always)]
    pub(crate) fn get_lanes<R: Ranking>(&self, index: u64) -> (u64, LaneLayout) {
        if self.is_vectorized != 0 {
            return (
                index * u64::from(R::LANES),
                LaneLayout { is_vector: true, step: 1, count: R::LANES },
            );
        }
        self.get_spread_lanes(index, R::LANES)
    }

    /// [`get_lanes`](Self::get_lanes) without vectors, for up to 8 lanes.
    #[inline(always)]
    pub(crate) fn get_spread_lanes(&self, index: u64, lane_count: u32) -> (u64, LaneLayout) {
        // Each 32 threads share a strip of columns.
        let (strip_start, column) = ((index & !31) * u64::from(lane_count), index as u32 % 32);
        let width = min(self.count - strip_start, (32 * lane_count).into()) as u32;
        let (step, mut count) = (width.div_ceil(lane_count), 1);
        unroll::for_each::<7>(|previous| {
            let lane = previous as u32 + 1;
            count += u32::from(lane < lane_count && column + lane * step < width);
        });
        (strip_start + u64::from(column), LaneLayout { is_vector: false, step, count })
    }
}

/// The bits in `lane` of `vector`. Unlike `extract_key`, it is meant for a constant `lane`.
#[inline(always)]
pub fn unpack_lane<T: Width>(vector: Vector, lane: u32) -> u64 {
    let word = (lane * T::BITS / 32) as usize % 4;
    if T::BITS == 64 {
        return u64::from(vector[word | 1]) << 32 | u64::from(vector[word]);
    }
    (vector[word] >> (lane * T::BITS % 32) & u32::MAX >> (32 - T::BITS)).into()
}

/// The 64 `bits`, twice.
#[inline(always)]
pub fn repeat_to_vector(bits: u64) -> Vector {
    unroll::from_fn(|word| (bits >> (word % 2 * 32)) as u32)
}

/// Sets `lane` of `vector`, which is zero there, to `bits`, which fit in a `T`.
#[inline(always)]
pub fn pack_lane<T: Width>(vector: &mut Vector, lane: u32, bits: u64) {
    let word = (lane * T::BITS / 32) as usize % 4;
    vector[word] |= (bits as u32) << (lane * T::BITS % 32);
    if T::BITS == 64 {
        vector[word | 1] = (bits >> 32) as u32;
    }
}

/// Loads the first 4, 8 or 16 `bytes` of a vector.
///
/// # Safety
///
/// They are readable global memory, aligned to their number.
#[inline(always)]
pub unsafe fn load_vector<T>(source: *const T, bytes: u32) -> Vector {
    // SAFETY: the caller guarantees the bytes.
    unsafe {
        match bytes {
            4 => [global::load(source.cast()), 0, 0, 0],
            8 => {
                let [low, high]: [u32; 2] = global::load(source.cast());
                [low, high, 0, 0]
            }
            _ => global::load(source.cast()),
        }
    }
}

/// Stores the first 4, 8 or 16 `bytes` of `vector`.
///
/// # Safety
///
/// They are writable global memory, aligned to their number.
#[inline(always)]
pub unsafe fn store_vector<T>(target: *mut T, bytes: u32, vector: Vector) {
    // SAFETY: the caller guarantees the bytes.
    unsafe {
        match bytes {
            4 => global::store(target.cast(), vector[0]),
            8 => global::store(target.cast(), [vector[0], vector[1]]),
            _ => global::store(target.cast(), vector),
        }
    }
}

/// Loads the lanes at each of `addresses`. A lane that does not exist repeats the last.
///
/// # Safety
///
/// There is a lane, and the lanes at each address are readable global memory.
#[inline(always)]
pub unsafe fn load_lanes<R: Ranking, const N: usize>(
    addresses: [*const R::Element; N],
    layout: LaneLayout,
) -> [Vector; N] {
    // One branch around all loads keeps them in flight together.
    if layout.is_vector {
        let bytes = R::LANES * size_of::<R::Element>() as u32;
        // SAFETY: the caller guarantees the vectors.
        return unroll::map(addresses, |address| unsafe { load_vector(address, bytes) });
    }
    unroll::map(
        addresses,
        #[inline(always)]
        |address| {
            let mut vector = Vector::default();
            R::for_each_lane(
                #[inline(always)]
                |lane| {
                    // SAFETY: the offset is that of a lane that exists.
                    let element =
                        unsafe { global::load(address.add(layout.get_offset(lane) as usize)) };
                    pack_lane::<R::Element>(&mut vector, lane, element.into());
                },
            );
            vector
        },
    )
}

/// Stores the lanes of `vector` that exist.
///
/// # Safety
///
/// They are writable global memory.
#[inline(always)]
pub unsafe fn store_lanes<R: Ranking>(first: *mut R::Element, layout: LaneLayout, vector: Vector) {
    if layout.is_vector {
        // SAFETY: the caller guarantees the vector.
        return unsafe { store_vector(first, R::LANES * size_of::<R::Element>() as u32, vector) };
    }
    R::for_each_lane(
        #[inline(always)]
        |lane| {
            if lane < layout.count {
                let element = R::Element::from_low_bits(unpack_lane::<R::Element>(vector, lane));
                // SAFETY: the lane exists.
                unsafe { global::store(first.add((lane * layout.step) as usize), element) };
            }
        },
    );
}
