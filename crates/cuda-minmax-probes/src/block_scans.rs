//! A kernel that mixes scans and reductions on one `Scratch`.

use cuda_minmax::op::{Min, Op};
use cuda_minmax::{Element, Index, Indexed, block, shared, thread};

use crate::Arguments;
use crate::collectives::put;

/// What one step of [`block_scans`] calls.
#[allow(missing_docs)]
pub mod call {
    pub const REDUCE: u8 = 0;
    pub const ARG_REDUCE: u8 = 1;
    pub const SCAN: u8 = 2;
    pub const SCAN_WITH_U16: u8 = 3;
    pub const SCAN_WITH_U32: u8 = 4;
    pub const SCAN_WITH_U64: u8 = 5;
    /// The value, and separately the least `u32` index.
    pub const SCAN_PAIR: u8 = 6;
}

/// Makes a [`call`] for each step, with no barrier between them. The first number counts the steps.
///
/// Buffers: for each step, a `T` for each thread; a `u64` index for each thread; for each step, two
/// `u64` for each thread, which get a value and an index; and each step's `u8` call.
#[inline(always)]
pub unsafe fn block_scans<O: Op, T: Element>(arguments: Arguments) {
    #[inline(always)]
    unsafe fn put_indexed<T: Element, I: Index>(output: *mut u64, result: Indexed<T, I>) {
        // SAFETY: the caller owns both slots.
        unsafe {
            put(output, 0, result.value);
            put(output, 1, result.index);
        }
    }

    let [inputs, indices, outputs, calls] = arguments.buffers;
    let (op, thread_index) = (O::default(), thread::index() as usize);
    // SAFETY: the launch provides the buffers; this is the kernel's one scratch handle.
    unsafe {
        let (scratch, index) =
            (&mut shared::scratch(), indices.cast::<u64>().add(thread_index).read());
        for step in 0..arguments.numbers[0] as usize {
            let position = step * thread::block_size() as usize + thread_index;
            let x = inputs.cast::<T>().add(position).read();
            let output = outputs.cast::<u64>().add(2 * position);
            match calls.add(step).read() {
                call::REDUCE => put(output, 0, block::reduce(op, x, scratch)),
                call::ARG_REDUCE => {
                    put_indexed(output, block::reduce(op, Indexed::new(x, index as u32), scratch));
                }
                call::SCAN => put(output, 0, block::scan(op, x, scratch)),
                call::SCAN_WITH_U16 => {
                    put_indexed(output, block::scan(op, Indexed::new(x, index as u16), scratch));
                }
                call::SCAN_WITH_U32 => {
                    put_indexed(output, block::scan(op, Indexed::new(x, index as u32), scratch));
                }
                call::SCAN_WITH_U64 => {
                    put_indexed(output, block::scan(op, Indexed::new(x, index), scratch));
                }
                _ => {
                    let (value, least_index) = block::scan((op, Min), (x, index as u32), scratch);
                    put_indexed(output, Indexed::new(value, least_index));
                }
            }
        }
    }
}
