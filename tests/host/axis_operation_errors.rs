//! The validation of segments, scatter, scans and windows. Nothing is launched.

use std::assert_matches;

use cuda_minmax_host::testing::take_last_plan;
use cuda_minmax_host::*;

use crate::backend::*;

type FakeOutputs<'a> = Outputs<'a, AnyScalar, RawStream>;

/// Exceeds every length that a call here needs.
const LARGE_LENGTH: usize = 1 << 40;

/// With the arguments besides the input and the outputs.
#[derive(Clone, Debug)]
enum Operation {
    Segments { offset_type: DType, offset_count: usize, fill: Option<AnyScalar> },
    Scatter { index_type: DType, index_length: usize, old_values: OldValues },
    Scan,
    Window(Vec<Window>),
}

impl Operation {
    /// With 3 segments.
    const SEGMENTS: Self = Self::Segments { offset_type: DType::U64, offset_count: 4, fill: None };

    fn scatter(index_length: usize) -> Self {
        Self::Scatter { index_type: DType::U32, index_length, old_values: OldValues::Exclude }
    }

    /// Those that have index outputs, for an axis of `length` positions.
    fn list_indexed(length: usize) -> [Self; 3] {
        [Self::SEGMENTS, Self::scatter(length), Self::Scan]
    }

    fn list_all(length: usize) -> impl Iterator<Item = Self> {
        Self::list_indexed(length).into_iter().chain([Self::Window(vec![Window::centered(3)])])
    }

    /// A scatter has 3 groups.
    fn plan(
        &self,
        input: &Raw<AnyScalar>,
        reduction: Reduction,
        outputs: FakeOutputs,
    ) -> Result<(), Error> {
        let _context = PrintOnPanic(self);
        let mut queue = create_planning_queue(H100);
        match *self {
            Self::Segments { offset_type, offset_count, fill } => {
                let offsets = create_fake_buffer(3, offset_type, offset_count);
                queue.reduce_segments(input, reduction, &offsets, fill, outputs)
            }
            Self::Scatter { index_type, index_length, old_values } => {
                let index = create_fake_buffer(3, index_type, index_length);
                queue.scatter_reduce(input, reduction, &index, 3, old_values, outputs)
            }
            Self::Scan => queue.scan(input, reduction, Scan::forward(), outputs),
            Self::Window(ref windows) => queue.reduce_window(input, reduction, windows, outputs),
        }
    }

    /// With an `f32` input, and only the max output.
    fn plan_max(&self, reduction: Reduction) -> Result<(), Error> {
        let mut values = create_fake_buffer(1, DType::F32, LARGE_LENGTH);
        self.plan(&create_input(), reduction, Outputs::new().max(&mut values))
    }

    /// With an `f32` input, and only the argmax output.
    fn plan_argmax(&self, reduction: Reduction, index_type: DType) -> Result<(), Error> {
        let mut indices = create_fake_buffer(2, index_type, LARGE_LENGTH);
        self.plan(&create_input(), reduction, Outputs::new().argmax(&mut indices))
    }

    /// The length of each output, for 2 rows of 5 positions.
    fn get_output_length(&self) -> usize {
        if matches!(self, Self::Scan | Self::Window(_)) { 10 } else { 6 }
    }
}

fn create_input() -> Raw<AnyScalar> {
    create_fake_buffer(0, DType::F32, LARGE_LENGTH)
}

#[test]
fn a_call_needs_an_output() {
    for operation in Operation::list_all(5) {
        let result = operation.plan(&create_input(), Reduction::rows(2, 5), Outputs::new());
        assert_eq!(result, Err(Error::NoOutput), "{operation:?}");
    }
}

#[test]
fn short_buffers_are_refused() {
    for operation in Operation::list_all(5) {
        let _context = PrintOnPanic(&operation);
        let needed = operation.get_output_length();
        let plan = |input_length, output_length| {
            let input = create_fake_buffer(0, DType::F32, input_length);
            let mut values = create_fake_buffer(1, DType::F32, output_length);
            operation.plan(&input, Reduction::rows(2, 5), Outputs::new().min(&mut values))
        };
        assert_eq!(plan(10, needed), Ok(()));
        let expected = Error::ShortBuffer { what: "the input", needed: 10, found: 9 };
        assert_eq!(plan(9, needed), Err(expected));
        let expected = Error::ShortBuffer { what: "the min output", needed, found: needed - 1 };
        assert_eq!(plan(10, needed - 1), Err(expected));
    }
    for operation in Operation::list_indexed(5) {
        let needed = operation.get_output_length();
        let mut indices = create_fake_buffer(2, DType::I64, needed - 1);
        let outputs = Outputs::new().argmax(&mut indices);
        assert_eq!(
            operation.plan(&create_input(), Reduction::rows(2, 5), outputs),
            Err(Error::ShortBuffer { what: "the argmax output", needed, found: needed - 1 }),
            "{operation:?}"
        );
    }
}

#[test]
fn wrong_dtypes_are_refused() {
    for operation in Operation::list_all(5) {
        let _context = PrintOnPanic(&operation);
        let plan = |input_type, output_type| {
            let input = create_fake_buffer(0, input_type, 5);
            let mut values = create_fake_buffer(1, output_type, 5);
            operation.plan(&input, Reduction::all(5), Outputs::new().max(&mut values))
        };
        let (expected, found) = (DType::F32, DType::I32);
        let error = Error::DTypeMismatch { what: "the max output", expected, found };
        assert_eq!(plan(expected, found), Err(error));
        let found = DType::ComplexF32;
        assert_eq!(plan(found, found), Err(Error::UnsupportedDType { what: "the input", found }));
    }
    for found in [DType::U16, DType::F32] {
        for operation in Operation::list_indexed(5) {
            let expected = Error::UnsupportedDType { what: "the argmax output", found };
            assert_eq!(operation.plan_argmax(Reduction::all(5), found), Err(expected));
        }
        let old_values = OldValues::Exclude;
        for (what, operation) in [
            (
                "the offsets",
                Operation::Segments { offset_type: found, offset_count: 2, fill: None },
            ),
            ("the index", Operation::Scatter { index_type: found, index_length: 5, old_values }),
        ] {
            let expected = Error::UnsupportedDType { what, found };
            assert_eq!(operation.plan_max(Reduction::all(5)), Err(expected));
        }
    }
}

#[test]
fn an_index_output_must_hold_every_position() {
    for (dtype, max_length) in [(DType::I32, 1 << 31), (DType::U32, u32::MAX as usize)] {
        for operation in Operation::list_indexed(max_length) {
            let result = operation.plan_argmax(Reduction::all(max_length), dtype);
            assert_eq!(result, Ok(()), "{operation:?}");
        }
        for operation in Operation::list_indexed(max_length + 1) {
            let (what, len) = ("the argmax output", max_length as u64 + 1);
            let result = operation.plan_argmax(Reduction::all(max_length + 1), dtype);
            assert_eq!(result, Err(Error::IndexOverflow { what, dtype, len }), "{operation:?}");
        }
    }
}

#[test]
fn the_axis_count_must_match() {
    let select_axes = |axes: &[usize]| Reduction::view(&[2, 3], &[3, 1], axes);
    // The two axes could be coalesced, and still count as two.
    for (axes, length) in [(&[][..], 1), (&[0, 1], 6)] {
        for operation in Operation::list_all(length) {
            let expected = Error::AxisCountMismatch { expected: 1, found: axes.len() };
            assert_eq!(operation.plan_max(select_axes(axes)), Err(expected), "{operation:?}");
        }
    }
    for window_count in [0, 2] {
        let operation = Operation::Window(vec![Window::centered(3); window_count]);
        let expected = Error::AxisCountMismatch { expected: window_count, found: 1 };
        assert_eq!(operation.plan_max(select_axes(&[1])), Err(expected));
    }
}

#[test]
fn no_rows_give_an_empty_result() {
    for operation in Operation::list_all(5) {
        take_last_plan();
        assert_eq!(operation.plan_max(Reduction::rows(0, 5)), Ok(()), "{operation:?}");
        // The others may still validate their offsets or their index.
        if matches!(operation, Operation::Scan | Operation::Window(_)) {
            assert!(take_last_plan().launches.is_empty(), "{operation:?}");
        }
    }
}

#[test]
fn segments_need_at_least_one_offset() {
    let operation = Operation::Segments { offset_type: DType::U32, offset_count: 0, fill: None };
    assert_matches!(
        operation.plan_max(Reduction::all(5)),
        Err(Error::ShortBuffer { what: "the offsets", found: 0, .. })
    );
}

#[test]
fn the_fill_must_have_the_dtype_of_the_input() {
    let fill = Some(1i32.into());
    let operation = Operation::Segments { offset_type: DType::U32, offset_count: 2, fill };
    assert_matches!(
        operation.plan_max(Reduction::all(5)),
        Err(Error::DTypeMismatch { expected: DType::F32, found: DType::I32, .. })
    );
}

#[test]
fn a_scatter_index_has_a_group_for_each_position_or_element() {
    for found in 0..=11 {
        let error = Error::IndexLengthMismatch { found, position_count: 5, element_count: 10 };
        let expected = if [5, 10].contains(&found) { Ok(()) } else { Err(error) };
        assert_eq!(Operation::scatter(found).plan_max(Reduction::rows(2, 5)), expected);
    }
}

#[test]
fn included_old_values_need_the_value_output_of_each_side() {
    let old_values = OldValues::Include;
    let operation = Operation::Scatter { index_type: DType::U32, index_length: 5, old_values };
    let result = operation.plan_argmax(Reduction::all(5), DType::U32);
    assert_eq!(result, Err(Error::NoOldValues { what: "the max output" }));

    let mut values = create_fake_buffer(1, DType::F32, 3);
    let mut indices = create_fake_buffer(2, DType::U32, 3);
    let outputs = Outputs::new().max(&mut values).argmin(&mut indices);
    let result = operation.plan(&create_input(), Reduction::all(5), outputs);
    assert_eq!(result, Err(Error::NoOldValues { what: "the min output" }));
}

#[test]
fn a_window_must_contain_its_position() {
    for (size, origin) in [
        (0, 0),
        (1, 1),
        (1, -1),
        (4, 2),
        (4, -3),
        (5, 3),
        (5, -3),
        (3, isize::MAX),
        (3, isize::MIN),
        (usize::MAX, isize::MIN),
        (usize::MAX - 1, isize::MAX),
    ] {
        // On an axis of one position a window has no effect, and must still be valid.
        for length in [1, 9] {
            let windows = vec![Window::centered(3), Window::centered(size).origin(origin)];
            let plane = Reduction::view(&[4, length], &[length, 1], &[0, 1]);
            let expected = Error::BadWindow { size, origin };
            assert_eq!(Operation::Window(windows).plan_max(plane), Err(expected));
        }
    }
    let result = Operation::Window(vec![Window::trailing(0)]).plan_max(Reduction::all(5));
    assert_eq!(result, Err(Error::BadWindow { size: 0, origin: 0 }));
}

#[test]
fn a_window_has_no_index_output() {
    let operation = Operation::Window(vec![Window::centered(3)]);
    let result = operation.plan_argmax(Reduction::all(5), DType::U32);
    assert_matches!(result, Err(Error::UnsupportedOutput { .. }));

    let mut values = create_fake_buffer(1, DType::F32, 5);
    let mut indices = create_fake_buffer(2, DType::U32, 5);
    let outputs = Outputs::new().min(&mut values).argmin(&mut indices);
    let result = operation.plan(&create_input(), Reduction::all(5), outputs);
    assert_matches!(result, Err(Error::UnsupportedOutput { .. }));
}
