//! Bad arguments give errors that name the cause. Plans need no GPU, so this runs anywhere.

use cuda_minmax_host::DType::{ComplexF32, F32, F64, I16, I32, I64, U8, U32};
use cuda_minmax_host::testing::{self, modules, take_last_plan};
use cuda_minmax_host::*;

use crate::backend::{H100, create_fake_buffer, create_planning_queue};

/// Whether the call launches anything.
fn plan_max(reduction: Reduction, input_len: usize, output_len: usize) -> Result<bool, Error> {
    let (input, mut max) =
        (create_fake_buffer(0, F32, input_len), create_fake_buffer(1, F32, output_len));
    create_planning_queue(H100).reduce(&input, reduction, Outputs::new().max(&mut max))?;
    Ok(!take_last_plan().launches.is_empty())
}

#[test]
fn bad_shapes() {
    let huge = usize::MAX;
    let short_input = Error::ShortBuffer { what: "the input", needed: 101, found: 100 };
    let cases = [
        (Reduction::all(0), Error::EmptyAxis),
        (Reduction::rows(5, 0), Error::EmptyAxis),
        (Reduction::columns(0, 5), Error::EmptyAxis),
        (Reduction::strided(3, 0), Error::ZeroStride),
        (Reduction::axis(&[2, 3], 2), Error::NoSuchAxis { axis: 2, dimensions: 2 }),
        (Reduction::axis(&[], 7), Error::NoSuchAxis { axis: 7, dimensions: 0 }),
        (Reduction::padded(&[2, 3], 0, 2), Error::ShortPitch { pitch: 2, row: 3 }),
        (Reduction::all(huge), Error::ShapeOverflow { shape: vec![huge] }),
        (Reduction::rows(1 << 32, 1 << 32), Error::ShapeOverflow { shape: vec![1 << 32; 2] }),
        (
            Reduction::strided(2, huge),
            Error::ViewOverflow { shape: vec![2], strides: vec![huge], offset: 0 },
        ),
        (
            Reduction::all(1).offset(huge),
            Error::ViewOverflow { shape: vec![1], strides: vec![1], offset: huge },
        ),
        (Reduction::all(101), short_input.clone()),
        (Reduction::strided(34, 3).offset(1), short_input),
        (
            Reduction::rows(11, 2),
            Error::ShortBuffer { what: "the max output", needed: 11, found: 10 },
        ),
        (
            Reduction::view(&[2, 3], &[1], &[0]),
            Error::RankMismatch { shape: vec![2, 3], strides: vec![1] },
        ),
        (Reduction::view(&[2, 3], &[3, 1], &[1, 1]), Error::DuplicateAxis { axis: 1 }),
        (
            Reduction::view(&[2; 9], &[1; 9], &Vec::from_iter(0..9)),
            Error::TooManyAxes { shape: vec![2; 9], limit: 8 },
        ),
    ];
    for (reduction, error) in cases {
        assert_eq!(plan_max(reduction.clone(), 100, 10), Err(error), "{reduction:?}");
    }
}

#[test]
fn a_bad_view_is_named_with_its_values() {
    let describe = |reduction| plan_max(reduction, 100, 10).unwrap_err().to_string();
    assert_eq!(
        describe(Reduction::view(&[5, 4], &[1, 30], &[1]).offset(6)),
        "the input has 100 elements, and shape [5, 4] with strides [1, 30] and offset 6 needs 101"
    );
    assert_eq!(
        describe(Reduction::view(&[3], &[1 << 61], &[0])),
        "shape [3] with strides [2305843009213693952] and offset 0 exceeds isize::MAX bytes"
    );
}

#[test]
fn bad_outputs() {
    let mut queue = create_planning_queue(H100);
    let input = create_fake_buffer(0, F32, 1 << 33);
    assert_eq!(queue.reduce(&input, Reduction::all(1), Outputs::new()), Err(Error::NoOutput));
    let mismatch = queue.reduce(
        &input,
        Reduction::all(1),
        Outputs::new().min(&mut create_fake_buffer(1, F64, 1)),
    );
    assert_eq!(
        mismatch,
        Err(Error::DTypeMismatch { what: "the min output", expected: F32, found: F64 })
    );
    let overlap = queue.reduce(
        &input,
        Reduction::all(1),
        Outputs::new().min(&mut create_fake_buffer(0, F32, 1)),
    );
    assert_eq!(overlap, Err(Error::Overlap { written: "the min output", other: "the input" }));

    let what = "the argmax output";
    let mut argmax = |dtype, len| {
        queue.reduce(
            &input,
            Reduction::all(len),
            Outputs::new().argmax(&mut create_fake_buffer(1, dtype, 1)),
        )
    };
    assert_eq!(argmax(I16, 1), Err(Error::UnsupportedDType { what, found: I16 }));
    for (dtype, longest) in [(I32, 1 << 31), (U32, (1 << 32) - 1)] {
        assert_eq!(argmax(dtype, longest), Ok(()));
        assert_eq!(
            argmax(dtype, longest + 1),
            Err(Error::IndexOverflow { what, dtype, len: longest as u64 + 1 })
        );
    }
    assert_eq!(argmax(I64, 1 << 33), Ok(()));
}

#[test]
fn bad_inputs() {
    fn reduce(input: &impl Buffer<AnyScalar, RawStream>) -> Result<(), Error> {
        let mut indices = create_fake_buffer(1, I64, 1);
        create_planning_queue(H100).reduce(
            input,
            Reduction::all(1),
            Outputs::new().argmax(&mut indices),
        )
    }
    let what = "the input";
    // SAFETY: nothing is launched on it.
    assert_eq!(reduce(&unsafe { Raw::with_dtype(4098, 1, F32) }), Err(Error::Misaligned { what }));
    assert_eq!(
        reduce(&create_fake_buffer(0, ComplexF32, 1)),
        Err(Error::UnsupportedDType { what, found: ComplexF32 })
    );
    assert_eq!(
        reduce(&View::dense(&create_fake_buffer(0, F32, 1), &[1])),
        Err(Error::UnexpectedView { what })
    );
}

#[test]
fn no_rows_is_no_launch() {
    let huge = usize::MAX;
    for reduction in [
        Reduction::rows(0, 5),
        Reduction::columns(5, 0),
        Reduction::view(&[huge, 0, huge], &[huge; 3], &[0, 2]),
    ] {
        assert_eq!(plan_max(reduction, 0, 0), Ok(false));
    }
}

#[test]
fn bad_clamps() {
    fn clamp(
        lo: Bound<AnyScalar, RawStream>,
        output: &mut impl BufferMut<AnyScalar, RawStream>,
    ) -> Option<Error> {
        create_planning_queue(H100)
            .clamp(&create_fake_buffer(0, U8, 6), lo, Bound::None, output)
            .err()
    }
    let (what, output) = ("the lower bound", &mut create_fake_buffer(1, U8, 6));
    let bound = |len| create_fake_buffer(2, U8, len);
    assert_eq!(
        clamp(Bound::None, &mut bound(4)),
        Some(Error::LengthMismatch { what: "the output", expected: 6, found: 4 })
    );
    assert_eq!(
        clamp(Bound::Each(&bound(7)), output),
        Some(Error::LengthMismatch { what, expected: 6, found: 7 })
    );
    assert_eq!(
        clamp(Bound::OnDevice(&bound(0)), output),
        Some(Error::ShortBuffer { what, needed: 1, found: 0 })
    );
    assert_eq!(
        clamp(Bound::OnDevice(&bound(5)), output),
        Some(Error::NotOneValue { what, found: 5 })
    );
    assert_eq!(
        clamp(Bound::Value(1i32.into()), output),
        Some(Error::DTypeMismatch { what, expected: U8, found: I32 })
    );
    assert_eq!(
        clamp(Bound::Each(&View::dense(&bound(2), &[2])), &mut View::dense(&mut *output, &[2, 3])),
        Some(Error::BroadcastMismatch { what, expected: vec![2, 3], found: vec![2] })
    );
    for strides in [[0, 1], [2, 1]] {
        let overlapping = Error::OverlappingView { shape: vec![2, 3], strides: strides.into() };
        assert_eq!(
            clamp(Bound::None, &mut View::new(&mut *output, &[2, 3], &strides)),
            Some(overlapping)
        );
    }
    let past_the_end = clamp(Bound::None, &mut View::dense(output, &[2, 3]).offset(1));
    assert!(matches!(past_the_end, Some(Error::ViewOutOfRange { needed: 7, found: 6, .. })));
}

#[test]
fn an_error_from_a_kernel_is_returned_once() {
    struct Reporter(testing::HostPage);

    impl testing::Executor for Reporter {
        unsafe fn execute(&mut self, _: &testing::Plan) -> Result<(), Error> {
            let workspace = cuda_minmax_kernels::common::Workspace {
                error_record: &raw mut self.0.error_record,
                ..Default::default()
            };
            // SAFETY: the record is this executor's own.
            unsafe { workspace.report(BadData::RowLength, 1 << 40, -7i64 as u64, true) };
            Ok(())
        }

        fn get_host_page(&mut self) -> *mut testing::HostPage {
            &raw mut self.0
        }
    }

    let mut queue = testing::create_queue(Reporter(Default::default()), H100);
    let expected =
        Err(Error::BadDeviceData { kind: BadData::RowLength, position: 1 << 40, value: -7 });
    let enqueue = |queue: &mut Queue<RawStream>| {
        queue.max_in_place(&mut create_fake_buffer(0, U8, 1), Bound::None)
    };
    assert_eq!((enqueue(&mut queue), queue.synchronize()), (Ok(()), expected.clone()));
    assert_eq!((enqueue(&mut queue), enqueue(&mut queue)), (Ok(()), expected));
    assert_eq!(queue.synchronize(), Ok(()));
}

#[test]
fn an_old_gpu() {
    assert!(matches!(modules::select_build(70), Err(Error::OldGpu { found: 70, .. })));
    assert_eq!(modules::select_build(120), Ok(90));
}

#[test]
fn no_driver_or_no_such_gpu() {
    let error = open(1000).unwrap_err();
    assert!(matches!(error, Error::NoDriver | Error::NoGpu { ordinal: 1000, .. }), "{error}");
}
