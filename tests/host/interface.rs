//! The calls as users make them, on cudarc's buffers.

use cuda_minmax_host::cudarc::driver::CudaContext;
use cuda_minmax_host::*;

fn queue() -> Queue {
    Queue::new(open(0).unwrap().new_stream().unwrap()).unwrap()
}

#[test]
#[ignore = "needs a GPU"]
fn blocking_calls() {
    let stream = open(0).unwrap().default_stream();
    let mut x = stream.clone_htod(&[3.0, -1.0, 7.0, 7.0, f32::NAN].map(f16::from_f32)).unwrap();
    let (numbers, [low, high]) = (x.slice(1..4), [-1.0, 7.0].map(f16::from_f32));
    assert_eq!(
        (min(&numbers), max(&numbers), minmax(&numbers)),
        (Ok(low), Ok(high), Ok((low, high)))
    );
    assert_eq!((argmin(&numbers), argmax(&numbers), argmin(&x)), (Ok(0), Ok(1), Ok(4)));
    assert!(max(&x).unwrap().is_nan());
    assert_eq!(
        extremes(&x, Nan::Ignore),
        Ok(Extremes { min: low, argmin: 1, max: high, argmax: 2 })
    );
    assert_eq!(max(&x.slice(2..2)), Err(Error::EmptyAxis));

    clamp(&mut x.slice_mut(1..3), f16::ZERO, f16::ONE).unwrap();
    assert_eq!(stream.clone_dtoh(&x).unwrap()[..4], [3.0, 0.0, 1.0, 7.0].map(f16::from_f32));
}

#[test]
#[ignore = "needs a GPU"]
fn each_elementwise_method_has_its_own_side_and_policy() {
    let (mut queue, nan) = (queue(), f32::NAN);
    let stream = queue.stream().clone();
    let [a, b] = [[1.0, 5.0, nan], [2.0; 3]].map(|numbers| stream.clone_htod(&numbers).unwrap());
    macro_rules! check {
        ($($method:ident $in_place:ident $expected:literal),*) => {$(
            let (mut apart, mut copy) = (b.clone(), a.clone());
            queue.$method(&a, Bound::Each(&b), &mut apart).unwrap();
            queue.$in_place(&mut copy, 2.0).unwrap();
            for result in [apart, copy] {
                assert_eq!(format!("{:?}", stream.clone_dtoh(&result).unwrap()), $expected);
            }
        )*};
    }
    check!(
        min min_in_place "[1.0, 2.0, 2.0]", max max_in_place "[2.0, 5.0, 2.0]",
        minimum minimum_in_place "[1.0, 2.0, NaN]", maximum maximum_in_place "[2.0, 5.0, NaN]"
    );
}

#[test]
#[ignore = "needs a GPU"]
fn a_reduction_feeds_a_clamp() {
    let mut queue = queue();
    let stream = queue.stream().clone();
    let sample =
        stream.clone_htod(&(0..3_000_000).map(|n| n % 1000 - 400).collect::<Vec<i32>>()).unwrap();
    let (mut lo, mut hi) = (stream.alloc_zeros(1).unwrap(), stream.alloc_zeros(1).unwrap());
    let mut data = stream.clone_htod(&[-1000, 5, 1000]).unwrap();
    queue
        .reduce(&sample, Reduction::all(sample.len()), Outputs::new().min(&mut lo).max(&mut hi))
        .unwrap();
    queue.clamp_in_place(&mut data, Bound::OnDevice(&lo), Bound::OnDevice(&hi)).unwrap();
    assert_eq!(stream.clone_dtoh(&data).unwrap(), [-400, 5, 599]);
}

#[test]
#[ignore = "needs a GPU"]
fn blas_routines_write_one_element_each() {
    let mut queue = queue();
    let stream = queue.stream().clone();
    let x = stream.clone_htod(&[99.0f64, 4.0, 99.0, -9.0, -99.0, 8.0, 0.0, -1.0]).unwrap();
    let vector = Vector { n: 4, offset: 1, stride: 2 };
    let [mut out, mut other] = [(); 2].map(|()| stream.clone_htod(&[77u64; 7]).unwrap());
    queue.iamax(&x, vector, &mut out, 0).unwrap();
    queue.iamin(&x, vector, &mut out, 1).unwrap();
    queue.imax(&x, vector, &mut out, 2).unwrap();
    queue.imin(&x, vector, &mut out, 3).unwrap();
    queue.iminmax(&x, vector, &mut out, 4, &mut other, 1).unwrap();
    queue.iaminmax(&x, vector, &mut out, 6, &mut other, 3).unwrap();
    assert_eq!(
        queue.iamax(&x, vector, &mut out, 7),
        Err(Error::ShortBuffer { what: "the argmax output", needed: 8, found: 7 })
    );
    assert_eq!(stream.clone_dtoh(&out).unwrap(), [1, 3, 2, 1, 1, 77, 3]);
    assert_eq!(stream.clone_dtoh(&other).unwrap(), [77, 2, 77, 1, 77, 77, 77]);
}

#[test]
#[ignore = "needs a GPU"]
fn a_failed_call_writes_nothing_and_the_next_one_works() {
    let mut queue = queue();
    let stream = queue.stream().clone();
    let (x, mut out) =
        (stream.clone_htod(&[4u8, 9, 2]).unwrap(), stream.clone_htod(&[77u8]).unwrap());
    let foreign = CudaContext::new(0).unwrap().new_stream().unwrap().clone_htod(&[1u8]).unwrap();

    let mut max_of =
        |input, len| queue.reduce(input, Reduction::all(len), Outputs::new().max(&mut out));
    assert_eq!(max_of(&foreign, 1), Err(Error::ForeignBuffer { what: "the input" }));
    assert_eq!(max_of(&x, 4), Err(Error::ShortBuffer { what: "the input", needed: 4, found: 3 }));
    for threads in [0, 48, 1024] {
        assert!(matches!(
            queue.set_tuning(Tuning { threads: Some(threads), ..Tuning::default() }),
            Err(Error::BadTuning(_))
        ));
    }
    assert_eq!(stream.clone_dtoh(&out).unwrap(), [77]);
    queue.reduce(&x, Reduction::all(3), Outputs::new().max(&mut out)).unwrap();
    assert_eq!(stream.clone_dtoh(&out).unwrap(), [9]);
    assert_eq!(Error::from(stream.alloc_zeros::<u8>(1 << 50).unwrap_err()), Error::OutOfMemory);
}
