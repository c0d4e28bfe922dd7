//! The bank conflicts of a warp's reads of a stage. Shared memory serves one word from each bank in a
//! wavefront. Counts are for 16 bytes to each lane.

/// Up to this many wavefronts hide behind the latency of global memory.
pub const HIDDEN_WAVEFRONTS: u64 = 10;
/// About what the copy into shared memory takes.
pub const COPY_WAVEFRONTS: u64 = 12;
/// Past this many, bytes are faster one result at a time.
pub const MAX_GATHER_WAVEFRONTS: u64 = 32;

/// A warp has as many lanes.
const BANKS: usize = 32;
const WAVEFRONT_BYTES: u64 = 4 * BANKS as u64;

/// How a warp's threads read their slices.
#[derive(Clone, Copy)]
pub struct AccessPattern {
    /// Bytes in an element.
    pub size: u64,
    /// Results in a slice.
    pub columns: u64,
    /// Threads for each result.
    pub threads_per_output: u64,
    /// Bytes from one of them to the next.
    pub thread_stride: u64,
    /// Whether each thread computes four adjacent results by itself.
    pub gathers: bool,
    /// Whether a batch is adjacent elements, which load as words.
    pub is_adjacent: bool,
}

impl AccessPattern {
    /// Wide elements take several banks each, and so fewer lanes share a wavefront.
    pub fn count_lanes(&self) -> u64 {
        WAVEFRONT_BYTES / self.size.clamp(4, 8)
    }

    /// With slices `pitch` bytes apart, and enough of them for every lane.
    pub fn count_wavefronts(&self, pitch: u64) -> u64 {
        let loads = if self.is_adjacent { 5 } else { 16 / self.size.min(4) };
        loads * self.count_conflicts(pitch)
    }

    /// The most words that one bank serves in a load.
    fn count_conflicts(&self, pitch: u64) -> u64 {
        let (word_log2, lanes) = (self.size.clamp(4, 8).ilog2(), self.count_lanes());
        // That sets the slices so far apart that they share no word.
        let pitch = pitch % WAVEFRONT_BYTES + (1 << 32);
        let (mut words_in_bank, mut previous_word) = ([0u8; BANKS], u64::MAX);
        let (mut slice_start, mut thread, mut column) = (0, 0, 0);
        for _ in 0..lanes {
            let word =
                (slice_start + thread * self.thread_stride + column * self.size) >> word_log2;
            words_in_bank[(word & (lanes - 1)) as usize] += u8::from(word != previous_word);
            (previous_word, column) = (word, column + if self.gathers { 4 } else { 1 });
            while column >= self.columns {
                (column, thread) = (column - self.columns, thread + 1);
                if thread == self.threads_per_output {
                    (thread, slice_start) = (0, slice_start + pitch);
                }
            }
        }
        words_in_bank.into_iter().fold(0, u8::max).into()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn count_naively(pattern: AccessPattern, pitch: u64) -> u64 {
        let AccessPattern { size, columns, threads_per_output, thread_stride, gathers, .. } =
            pattern;
        let unit = size.clamp(4, 8);
        let elements = (0..).flat_map(|slice| {
            (0..threads_per_output).flat_map(move |thread| {
                (0..columns)
                    .map(move |column| slice * pitch + thread * thread_stride + column * size)
            })
        });
        let read = elements.step_by(if gathers { 4 } else { 1 }).take(128 / unit as usize);
        let words: BTreeSet<_> = read.map(|address| address / unit).collect();
        let in_bank = |bank| words.iter().filter(|&word| word % (128 / unit) == bank).count();
        (0..32).map(in_bank).max().unwrap() as u64 * 16 / size.min(4)
    }

    #[test]
    fn a_load_takes_as_many_wavefronts_as_a_bank_has_words() {
        let rng = &mut fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let (size, columns) = (1 << rng.u32(..5), rng.u64(..200) >> rng.u32(..8));
            let (columns, gathers) = (columns + 1, size < 4 && rng.bool());
            let threads_per_output = if gathers { 1 } else { 1 + (rng.u64(..70) >> rng.u32(..7)) };
            let thread_stride = size * (columns + [0, 0, 15, rng.u64(..32)][rng.usize(..4)]);
            let pattern = AccessPattern {
                size,
                columns,
                threads_per_output,
                thread_stride,
                gathers,
                is_adjacent: false,
            };
            let pitch = threads_per_output * thread_stride + 4 + size * rng.u64(..200);
            let pitch = pitch.next_multiple_of(size.min(8));
            assert_eq!(
                pattern.count_wavefronts(pitch),
                count_naively(pattern, pitch),
                "{size} {columns} {threads_per_output}"
            );
        }
    }
}
