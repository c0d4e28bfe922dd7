//! Past 2^31 and 2^32 elements. A test takes up to 12 GiB of device memory, unless it says otherwise.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cuda_minmax_host::cudarc::driver::{CudaSlice, CudaStream, DeviceRepr};
use cuda_minmax_host::*;

/// Serializes these tests, which together exceed the memory of a GPU.
fn lock_device_memory() -> MutexGuard<'static, ()> {
    static LOCK: Mutex<()> = Mutex::new(());
    LOCK.lock().unwrap_or_else(PoisonError::into_inner)
}

#[test]
#[ignore = "needs a GPU"]
fn indices_pass_32_bits() {
    let _lock = lock_device_memory();
    let stream = open(0).unwrap().new_stream().unwrap();
    let mut queue = Queue::new(stream.clone()).unwrap();
    let mut data = stream.alloc_zeros::<u8>((1 << 33) + 40).unwrap();
    let mut indices = stream.alloc_zeros::<u64>(16).unwrap();
    for (len, mark) in
        [(1 << 31) - 1, (1 << 31) + 1, (1 << 32) + 1, (1 << 33) + 34].into_iter().zip(1u8..)
    {
        stream.memcpy_htod(&[mark], &mut data.slice_mut(len - 1..len)).unwrap();
        assert_eq!(
            extremes(&data.slice(..len), Nan::Propagate),
            Ok(Extremes { min: 0, argmin: 0, max: mark, argmax: len - 1 })
        );
        assert_eq!(argmax(&data.slice(1..len)), Ok(len - 2));
    }

    // The last mark lies in the last row and column of each of these.
    let marked = (1 << 33) + 34;
    for blocks in [None, Some(3)] {
        queue.set_tuning(Tuning { blocks, ..Tuning::default() }).unwrap();
        for columns in [2, 16].into_iter().take(if blocks.is_some() { 1 } else { 2 }) {
            let (rows, skip) = (marked / columns, marked % columns);
            queue
                .reduce(
                    &data,
                    Reduction::columns(rows, columns).offset(skip),
                    Outputs::new().argmax(&mut indices),
                )
                .unwrap();
            assert_eq!(stream.clone_dtoh(&indices).unwrap()[columns - 1], rows as u64 - 1);
        }
    }
    queue.set_tuning(Tuning::default()).unwrap();
    queue.imax(&data, Vector { n: 2, offset: 5, stride: marked - 6 }, &mut indices, 0).unwrap();
    assert_eq!(stream.clone_dtoh(&indices).unwrap()[0], 1);

    // More than 2^32 results, and as many clamped elements.
    let mut results = stream.alloc_zeros::<u8>(marked / 2).unwrap();
    queue.reduce(&data, Reduction::rows(marked / 2, 2), Outputs::new().max(&mut results)).unwrap();
    assert_eq!(argmax(&results), Ok(marked / 2 - 1));
    clamp(&mut results.slice_mut(1..), 2, 3).unwrap();
    assert_eq!(
        extremes(&results.slice(1..), Nan::Propagate),
        Ok(Extremes { min: 2, argmin: 0, max: 3, argmax: (1 << 31) - 1 })
    );
}

/// Between threads a float's position has one bit fewer.
#[test]
#[ignore = "needs a GPU"]
fn indices_of_floats_fill_the_longest_chunks() {
    let _lock = lock_device_memory();
    let stream = open(0).unwrap().new_stream().unwrap();
    let mut queue = Queue::new(stream.clone()).unwrap();
    let mut data = stream.alloc_zeros::<f16>((1 << 32) + 8).unwrap();
    let mut indices = stream.alloc_zeros::<u64>(2).unwrap();
    queue.set_tuning(Tuning { blocks: Some(1), ..Tuning::default() }).unwrap();
    for (len, mark) in [1 << 32, (1 << 32) + 8].into_iter().zip([f16::ONE, f16::MAX]) {
        stream.memcpy_htod(&[mark], &mut data.slice_mut(len - 1..len)).unwrap();
        for columns in [1, 2] {
            let shape = Reduction::columns(len / columns, columns);
            queue.reduce(&data, shape, Outputs::new().argmax(&mut indices)).unwrap();
            let last_row = (len / columns - 1) as u64;
            assert_eq!(stream.clone_dtoh(&indices).unwrap()[columns - 1], last_row);
        }
    }
}

/// Read in words, bytes have fewer bits for their positions, and longer chunks are read otherwise.
#[test]
#[ignore = "needs a GPU"]
fn indices_of_bytes_fill_the_longest_chunks_in_words() {
    let _lock = lock_device_memory();
    let stream = open(0).unwrap().new_stream().unwrap();
    let mut queue = Queue::new(stream.clone()).unwrap();
    let [mut argmin, mut argmax] = [(); 2].map(|()| stream.alloc_zeros::<u64>(2).unwrap());
    queue.set_tuning(Tuning { blocks: Some(1), ..Tuning::default() }).unwrap();
    let longest = cuda_minmax_kernels::reduce::params::MAX_CHUNK_IN_WORDS as usize;
    for rows in [longest, longest + 1, 2 * longest] {
        let mut data = stream.alloc_zeros::<i8>(2 * rows).unwrap();
        stream.memcpy_htod(&[-1, 1], &mut data.slice_mut(2 * rows - 2..)).unwrap();
        let outputs = Outputs::new().argmin(&mut argmin).argmax(&mut argmax);
        queue.reduce(&data, Reduction::columns(rows, 2), outputs).unwrap();
        let found = [&argmin, &argmax].map(|indices| stream.clone_dtoh(indices).unwrap());
        assert_eq!(found, [[rows as u64 - 1, 0], [0, rows as u64 - 1]]);
    }
}

const COLUMN_COUNT: usize = 4096;
const ROW_COUNT: usize = (1 << 20) + 1;
const LENGTH: usize = ROW_COUNT * COLUMN_COUNT;
/// The last row starts at 2^32.
const LAST_ROW: usize = LENGTH - COLUMN_COUNT;
const PEAK_INDICES: [usize; 4] = [5, (1 << 31) + 20, LAST_ROW + 40, LAST_ROW + 100];
const PEAK_VALUES: [u8; 4] = [2, 3, 4, 4];

/// [`LENGTH`] ones, with the peaks. No result is 0, so an unwritten output shows.
fn create_peaks() -> (Arc<CudaStream>, Queue, CudaSlice<u8>) {
    let stream = open(0).unwrap().new_stream().unwrap();
    let mut data = stream.alloc_zeros::<u8>(LENGTH).unwrap();
    clamp(&mut data, 1, 1).unwrap();
    for (index, value) in PEAK_INDICES.into_iter().zip(PEAK_VALUES) {
        stream.memcpy_htod(&[value], &mut data.slice_mut(index..=index)).unwrap();
    }
    (stream.clone(), Queue::new(stream).unwrap(), data)
}

/// A row of ones, with each value within `radius` of its column.
fn create_row(peaks: &[(usize, u8)], radius: usize) -> Vec<u8> {
    let mut row = vec![1; COLUMN_COUNT];
    for &(column, value) in peaks {
        row[column - radius..=column + radius].fill(value);
    }
    row
}

/// Each run is a start and a value, and ends where the next one starts.
#[track_caller]
fn assert_runs<T>(array: &CudaSlice<T>, runs: &[(usize, T)])
where
    T: Scalar + DeviceRepr + PartialEq + std::fmt::Debug,
{
    let ends = runs[1..].iter().map(|run| run.0).chain([array.len()]);
    for (&(start, value), end) in runs.iter().zip(ends) {
        let found = extremes(&array.slice(start..end), Nan::Propagate).unwrap();
        assert_eq!([found.min, found.max], [value; 2], "{start}..{end}: {found:?}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn segments_pass_32_bits() {
    let _lock = lock_device_memory();
    let (stream, mut queue, data) = create_peaks();
    let mut reduce = |reduction: Reduction, offsets: &[usize]| {
        let count = (offsets.len() - 1) * reduction.results().unwrap();
        let offsets = Vec::from_iter(offsets.iter().map(|&offset| offset as u64));
        let offsets = stream.clone_htod(&offsets).unwrap();
        let mut values = stream.alloc_zeros::<u8>(count).unwrap();
        let mut indices = stream.alloc_zeros::<u64>(count).unwrap();
        let outputs = Outputs::new().max(&mut values).argmax(&mut indices);
        queue.reduce_segments(&data, reduction, &offsets, Some(9), outputs).unwrap();
        queue.synchronize().unwrap();
        (stream.clone_dtoh(&values).unwrap(), stream.clone_dtoh(&indices).unwrap())
    };
    let [a, b, c, d] = PEAK_INDICES.map(|index| index as u64);
    assert_eq!(
        reduce(Reduction::all(LENGTH), &[0, 6, 6, LAST_ROW + 1, LAST_ROW + 50, LENGTH]),
        (vec![2, 9, 3, 4, 4], vec![a, u64::MAX, b, c, d])
    );
    assert_eq!(reduce(Reduction::all(LENGTH), &[1, LENGTH]), (vec![4], vec![c]));

    let (values, indices) = reduce(Reduction::columns(ROW_COUNT, COLUMN_COUNT), &[1, ROW_COUNT]);
    assert_eq!(values, create_row(&[(20, 3), (40, 4), (100, 4)], 0));
    assert_eq!([5, 20, 40].map(|column| indices[column]), [1, 1 << 19, 1 << 20]);
}

/// It takes 20 GiB of device memory.
#[test]
#[ignore = "needs a GPU"]
fn scatter_positions_pass_32_bits() {
    let _lock = lock_device_memory();
    let (stream, mut queue, data) = create_peaks();
    let mut index = stream.alloc_zeros::<u32>(LENGTH).unwrap();
    let [_, b, c, d] = PEAK_INDICES;
    for (position, group) in [(b, 1), (d, 2), (LENGTH - 1, 3)] {
        stream.memcpy_htod(&[group], &mut index.slice_mut(position..=position)).unwrap();
    }
    let mut values = stream.alloc_zeros::<u8>(5).unwrap();
    let mut indices = stream.alloc_zeros::<u64>(5).unwrap();
    let (all, outputs) =
        (Reduction::all(LENGTH), Outputs::new().max(&mut values).argmax(&mut indices));
    queue.scatter_reduce(&data, all.clone(), &index, 5, OldValues::Exclude, outputs).unwrap();
    queue.synchronize().unwrap();
    assert_eq!(stream.clone_dtoh(&values).unwrap(), [4, 3, 4, 1, 0]);
    let expected = [c, b, d, LENGTH - 1, usize::MAX].map(|index| index as u64);
    assert_eq!(stream.clone_dtoh(&indices).unwrap(), expected);

    let outputs = Outputs::new().max(&mut values);
    queue.scatter_reduce(&data, all, &index, 3, OldValues::Exclude, outputs).unwrap();
    let (kind, position) = (BadData::ScatterIndex, LENGTH as u64 - 1);
    assert_eq!(queue.synchronize(), Err(Error::BadDeviceData { kind, position, value: 3 }));

    let mut row = stream.alloc_zeros::<u8>(COLUMN_COUNT).unwrap();
    let (columns, outputs) =
        (Reduction::columns(ROW_COUNT, COLUMN_COUNT), Outputs::new().max(&mut row));
    let index = index.slice(..ROW_COUNT);
    queue.scatter_reduce(&data, columns, &index, 1, OldValues::Exclude, outputs).unwrap();
    let expected = create_row(&[(5, 2), (20, 3), (40, 4), (100, 4)], 0);
    assert_eq!(stream.clone_dtoh(&row).unwrap(), expected);
}

/// It takes 4 GiB of device memory, and the workspace for 2^32 groups.
#[test]
#[ignore = "needs a GPU"]
fn scatter_groups_pass_32_bits() {
    let _lock = lock_device_memory();
    let (stream, mut queue, mut groups) = create_peaks();
    let [a, b, c, d] = PEAK_INDICES;
    let input = stream.clone_htod(&[7u8, 3, 8]).unwrap();
    let index = stream.clone_htod(&[c, d, c].map(|group| group as i64)).unwrap();
    let (all, outputs) = (Reduction::all(3), Outputs::new().max(&mut groups));
    queue.scatter_reduce(&input, all, &index, LENGTH, OldValues::Include, outputs).unwrap();
    queue.synchronize().unwrap();
    let peaks = [(a, 2), (b, 3), (c, 8), (d, 4)];
    let runs = peaks.into_iter().flat_map(|(index, value)| [(index, value), (index + 1, 1)]);
    assert_runs(&groups, &Vec::from_iter([(0, 1)].into_iter().chain(runs)));
}

#[test]
#[ignore = "needs a GPU"]
fn scans_pass_32_bits() {
    let _lock = lock_device_memory();
    let (stream, mut queue, data) = create_peaks();
    let mut values = stream.alloc_zeros::<u8>(LENGTH).unwrap();
    let [a, b, c, d] = PEAK_INDICES;
    for (scan, runs) in [
        (Scan::forward(), &[(0, 1), (a, 2), (b, 3), (c, 4)][..]),
        (Scan::backward(), &[(0, 4), (d + 1, 1)]),
    ] {
        queue.scan(&data, Reduction::all(LENGTH), scan, Outputs::new().max(&mut values)).unwrap();
        assert_runs(&values, runs);
    }

    let columns = Reduction::columns(ROW_COUNT, COLUMN_COUNT);
    queue.scan(&data, columns, Scan::forward(), Outputs::new().max(&mut values)).unwrap();
    let expected = create_row(&[(5, 2), (20, 3), (40, 4), (100, 4)], 0);
    assert_eq!(stream.clone_dtoh(&values.slice(LAST_ROW..)).unwrap(), expected);
}

/// It takes 36 GiB of device memory.
#[test]
#[ignore = "needs a GPU"]
fn scan_indices_pass_32_bits() {
    let _lock = lock_device_memory();
    let (stream, mut queue, data) = create_peaks();
    let mut indices = stream.alloc_zeros::<u64>(LENGTH).unwrap();
    let [a, b, c, d] = PEAK_INDICES;
    let (all, outputs) = (Reduction::all(LENGTH), Outputs::new().argmax(&mut indices));
    queue.scan(&data, all.clone(), Scan::forward(), outputs).unwrap();
    assert_runs(&indices, &[0, a, b, c].map(|index| (index, index as u64)));

    let scan = Scan::backward().last_among_equals();
    queue.scan(&data, all, scan, Outputs::new().argmax(&mut indices)).unwrap();
    assert_runs(&indices, &[(0, d as u64), (d + 1, LENGTH as u64 - 1)]);
}

#[test]
#[ignore = "needs a GPU"]
fn windows_pass_32_bits() {
    let _lock = lock_device_memory();
    let (stream, mut queue, data) = create_peaks();
    let mut values = stream.alloc_zeros::<u8>(LENGTH).unwrap();
    let [a, b, c, d] = PEAK_INDICES;
    let peaks = PEAK_INDICES.into_iter().zip(PEAK_VALUES);
    let short_runs = peaks.flat_map(|(index, value)| [(index - 2, value), (index + 3, 1)]);
    let long_runs =
        vec![(0, 1), (a, 2), (a + 1000, 1), (b, 3), (b + 1000, 1), (c, 4), (d + 1000, 1)];
    for (window, runs) in [
        (Window::centered(5), [(0, 1)].into_iter().chain(short_runs).collect()),
        (Window::trailing(1000), long_runs),
    ] {
        let outputs = Outputs::new().max(&mut values);
        queue.reduce_window(&data, Reduction::all(LENGTH), &[window], outputs).unwrap();
        assert_runs(&values, &runs);
    }

    let plane = Reduction::view(&[ROW_COUNT, COLUMN_COUNT], &[COLUMN_COUNT, 1], &[0, 1]);
    let outputs = Outputs::new().max(&mut values);
    queue.reduce_window(&data, plane, &[Window::centered(3); 2], outputs).unwrap();
    let dilated_row = create_row(&[(40, 4), (100, 4)], 1);
    let expected = [create_row(&[], 0), dilated_row.clone(), dilated_row].concat();
    assert_eq!(stream.clone_dtoh(&values.slice(LENGTH - expected.len()..)).unwrap(), expected);
}
