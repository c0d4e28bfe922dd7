//! Reductions and elementwise calls on transposed, sliced, broadcast and overlapping views.

use std::collections::BTreeMap;

use cuda_minmax_host::testing::take_last_plan;
use cuda_minmax_host::{AnyScalar, Bound, View};
use cuda_minmax_kernels::clamp::params::StridedClampParams;
use cuda_minmax_testkit::oracle::{self, list_offsets};
use cuda_minmax_testkit::value::{ELEMENTS, Type, Value};
use fastrand::Rng;

use crate::backend::{Backend, Overrides, parse_dtype};
use crate::checked_reduction::Options;
use crate::emulated_and_on_gpu;
use crate::test_view::TestView;

emulated_and_on_gpu!(
    random_reductions,
    ties_between_partial_results,
    the_contracts_example,
    random_clamps
);

/// Up to 8 axes, with about `element_count` elements at most.
fn make_random_shape(rng: &mut Rng, element_count: usize) -> Vec<usize> {
    let (rank, mut remaining) = (rng.usize(..=8).min(rng.usize(2..=12)), element_count as f64);
    let mut shape = Vec::from_iter((0..rank).rev().map(|later_axes| {
        let size = remaining.powf((2.0 * rng.f64() / (later_axes + 1) as f64).min(1.0)).round();
        remaining = (remaining / size).max(1.0);
        size as usize
    }));
    rng.shuffle(&mut shape);
    shape
}

impl TestView {
    fn check_reduction(
        &self,
        backend: &mut Backend,
        options: Options,
        axes: &[usize],
        bits: Vec<u64>,
    ) -> Vec<Value> {
        let reduction = self.to_reduction(axes);
        let outputs = Vec::from_iter(
            self.list_offsets(|axis| !axes.contains(&axis)).iter().map(|it| it + self.offset),
        );
        options.check(
            backend,
            reduction,
            [&outputs, &self.list_offsets(|axis| axes.contains(&axis))],
            bits,
        )
    }

    fn wrap<B: std::ops::Deref>(&self, buffer: B) -> View<B> {
        View::new(buffer, &self.shape, &self.strides).offset(self.offset)
    }
}

/// The kernels of the latest plan, such as `Rows+Strided`, without repeats for a second side.
fn name_last_route() -> String {
    let plan = take_last_plan();
    let mut names =
        Vec::from_iter(plan.launches.iter().map(
            |launch| match launch.kernel.name.split("__").nth(1) {
                Some("Strided") if launch.grid[1] > 1 => "SplitStrided",
                name => name.unwrap(),
            },
        ));
    names.dedup();
    names.truncate(2);
    names.join("+")
}

fn random_reductions(backend: &mut Backend) {
    let (rng, mut routes) = (&mut Rng::with_seed(50), BTreeMap::new());
    for round in 0..backend.effort(1500, 3000) {
        let element_count = if round % 10 == 0 {
            backend.effort(50_000, 600_000)
        } else {
            backend.effort(5000, 80_000)
        };
        let shape = make_random_shape(rng, element_count);
        let (view, options) = (TestView::random_input(rng, &shape), Options::random(rng));
        let mut axes = Vec::from_iter(0..shape.len());
        rng.shuffle(&mut axes);
        axes.truncate(rng.usize(..=shape.len() + 1));
        let bits = Type::named(options.ty).sample(rng, view.count_buffer_elements());
        view.check_reduction(backend, options, &axes, bits);
        *routes.entry(name_last_route()).or_insert(0) += 1;
    }
    for route in
        ["Rows", "Tiles", "Rows+Strided", "Tiles+Strided", "Strided", "SplitStrided+Strided"]
    {
        assert!(routes.get(route) >= Some(&3), "few plans took {route}: {routes:?}");
    }
}

/// The lowest row-major index must win, though memory order and the first pass see others first.
fn ties_between_partial_results(backend: &mut Backend) {
    let (rng, mut two_pass_count) = (&mut Rng::with_seed(51), 0);
    for ty in ["f16", "f32", "f64", "i8"].repeat(30) {
        let shape = [rng.usize(2..6), rng.usize(150..300), rng.usize(2..30)];
        let (view, mut options) =
            (TestView::random(rng, &shape), Options { ty, ..Options::random(rng) });
        options.overrides.strategy = Some(rng.u8(..2));
        let (common, rare) = ([1.0, -1.0, f64::NAN][rng.usize(..3)], [0.0, -0.0, f64::NAN]);
        let mut sample =
            || Type::named(ty).bits_of(rare.get(rng.usize(..300)).copied().unwrap_or(common));
        let bits = (0..view.count_buffer_elements()).map(|_| sample()).collect();
        view.check_reduction(
            backend,
            options,
            [&[0, 1, 2][..], &[0, 1], &[1, 2]][rng.usize(..3)],
            bits,
        );
        two_pass_count +=
            u32::from(matches!(&*name_last_route(), "Rows+Strided" | "Tiles+Strided"));
    }
    assert!(two_pass_count >= 40, "only {two_pass_count} plans had a first pass");
}

fn the_contracts_example(backend: &mut Backend) {
    let transposed = TestView { shape: vec![2, 2], strides: vec![1, 2], offset: 0 };
    for ty in ELEMENTS {
        let bits = [1.0, 9.0, 9.0, 1.0].map(|number| Type::named(ty).bits_of(number)).into();
        let argmax = Options::plain(ty, [[false; 2], [false, true]]);
        assert_eq!(transposed.check_reduction(backend, argmax, &[0, 1], bits), [Value::Integer(1)]);
    }
}

fn random_clamps(backend: &mut Backend) {
    let (rng, mut vectorized_count) = (&mut Rng::with_seed(52), 0);
    for name in ELEMENTS.repeat(50) {
        let (ty, dtype) = (Type::named(name), parse_dtype(name));
        let mut shape = make_random_shape(rng, backend.effort(1000, 30_000));
        let is_aligned = rng.u32(..3) == 0;
        if is_aligned {
            shape.truncate(2);
            shape.push(16 * rng.usize(1..3));
        }
        let make_view = |rng: &mut Rng, shape: &[usize], is_input| match (is_aligned, is_input) {
            (true, _) => TestView::dense(shape),
            (false, true) => TestView::random_input(rng, shape),
            (false, false) => TestView::random(rng, shape),
        };
        let is_in_place = rng.u32(..3) == 0;
        let output_view = make_view(rng, &shape, false);
        let input_view =
            if is_in_place { output_view.clone() } else { make_view(rng, &shape, true) };
        let [lo_view, hi_view] = [(); 2].map(|()| {
            let suffix = &shape[rng.usize(..=shape.len())..];
            let shape =
                Vec::from_iter(suffix.iter().map(|&size| if rng.bool() { size } else { 1 }));
            make_view(rng, &shape, true)
        });
        let views = [&input_view, &lo_view, &hi_view, &output_view];
        let mut bytes = views.map(|view| ty.bytes(ty.sample(rng, view.count_buffer_elements())));
        if is_in_place {
            bytes[3] = bytes[0].clone();
        }
        let [input, lo, hi] = [0, 1, 2].map(|operand| backend.upload(dtype, &bytes[operand], 0));
        let mut output = backend.upload_guarded(dtype, &bytes[3], 0);

        let (queue, propagates_nan) = (backend.configure(Overrides::random(rng, 1)), rng.bool());
        let (input, lo, hi) = (input_view.wrap(&input), lo_view.wrap(&lo), hi_view.wrap(&hi));
        let (lo, hi, target) = (
            Bound::<AnyScalar, _>::Each(&lo),
            Bound::Each(&hi),
            &mut output_view.wrap(&mut output),
        );
        match (is_in_place, propagates_nan) {
            (false, true) => queue.clamp(&input, lo, hi, target),
            (false, false) => queue.clamp_number(&input, lo, hi, target),
            (true, true) => queue.clamp_in_place(target, lo, hi),
            (true, false) => queue.clamp_number_in_place(target, lo, hi),
        }
        .unwrap();
        let params = take_last_plan().launches.remove(0).params.downcast::<StridedClampParams>();
        vectorized_count += params.map_or(0, |params| params.is_vectorized);

        let offsets = views.map(|view| {
            let own_axes = view
                .shape
                .iter()
                .zip(&view.strides)
                .map(|(&size, &stride)| if size == 1 { 0 } else { stride });
            let strides = std::iter::repeat_n(0, shape.len() - view.shape.len()).chain(own_axes);
            list_offsets(shape.iter().copied().zip(strides))
        });
        let [x, lo, hi, mut expected] = bytes.each_ref().map(|bytes| ty.read_all(bytes));
        for (element, output_offset) in offsets[3].iter().enumerate() {
            let [at_x, at_lo, at_hi] = [0, 1, 2].map(|it| views[it].offset + offsets[it][element]);
            let function = if propagates_nan { "clamp" } else { "clamp_number" };
            expected[output_view.offset + output_offset] =
                oracle::function(function, ty, [x[at_x], lo[at_lo], hi[at_hi]]).unwrap();
        }
        assert!(
            ty.read_all(&output.download()) == expected,
            "{name}, in place: {is_in_place}, {views:?}"
        );
    }
    assert!(vectorized_count >= 50, "only {vectorized_count} plans loaded vectors");
}
