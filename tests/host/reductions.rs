//! Reductions of every type, shape, alignment and launch shape.

use cuda_minmax_host::testing::{select_build, take_last_plan};
use cuda_minmax_host::{Nan, Reduction};
use cuda_minmax_kernels::reduce::entries::Strategy;
use cuda_minmax_kernels::reduce::params::ReduceParams;
use cuda_minmax_testkit::oracle::list_offsets;
use cuda_minmax_testkit::value::{ELEMENTS, Type, Value};
use fastrand::Rng;

use crate::backend::{Backend, Overrides};
use crate::checked_reduction::Options;
use crate::emulated_and_on_gpu;

emulated_and_on_gpu!(
    random_shapes,
    axes_that_blocks_share,
    tiles_of_several_stages,
    bytes_in_words_of_four_columns,
    inputs_that_fill_the_chip,
    slices_that_would_share_banks,
    every_short_axis_of_many_slices,
    slices_about_as_large_as_a_stage,
    rows_that_lie_far_apart,
    strips_with_more_vectors_than_threads,
    every_short_length_and_offset,
    the_negative_zero_is_found_at_every_position,
    zeros_and_nans_keep_their_order_from_block_to_block,
    a_value_tells_zeros_apart_beside_an_index_that_does_not,
    the_contracts_examples,
);

const TILES: Option<u8> = Some(Strategy::Tiles as u8);

/// `outer × len × inner` with `padding` after each innermost run.
#[derive(Clone, Copy, Debug)]
struct Case {
    dimensions: [usize; 3],
    padding: usize,
    options: Options,
}

impl Case {
    fn plain(ty: &'static str, len: usize, requested: [[bool; 2]; 2]) -> Self {
        Self { dimensions: [1, len, 1], padding: 0, options: Options::plain(ty, requested) }
    }

    /// The strided kernel is left to the tests of views.
    fn random(rng: &mut Rng, dimensions: [usize; 3]) -> Self {
        let options = Options { overrides: Overrides::random(rng, 2), ..Options::random(rng) };
        Self { dimensions, padding: if rng.bool() { 0 } else { rng.usize(..20) }, options }
    }

    fn random_of_type(rng: &mut Rng, ty: &'static str, dimensions: [usize; 3]) -> Self {
        Self::random(rng, dimensions).with(|options| options.ty = ty)
    }

    fn with(mut self, change: impl FnOnce(&mut Options)) -> Self {
        change(&mut self.options);
        self
    }

    /// With an odd `skip` and one column, the axis is strided rather than the last.
    fn is_of_rows(&self) -> bool {
        self.dimensions[2] == 1 && (self.padding == 0 || self.options.skip.is_multiple_of(2))
    }

    /// Along `outer` and along the axis.
    fn get_strides(&self) -> [usize; 2] {
        let [_, len, inner] = self.dimensions;
        let pitch = inner + self.padding;
        if self.is_of_rows() { [len + self.padding, 1] } else { [len * pitch, pitch] }
    }

    fn elements(&self) -> usize {
        let ([outer, len, inner], [outer_stride, axis_stride]) =
            (self.dimensions, self.get_strides());
        (outer - 1) * outer_stride + (len - 1) * axis_stride + inner
    }

    /// Checks all outputs, and gives the first result of each.
    fn check(&self, backend: &mut Backend, bits: Vec<u64>) -> Vec<Value> {
        let ([outer, len, inner], [outer_stride, axis_stride]) =
            (self.dimensions, self.get_strides());
        let reduction = match self.is_of_rows() {
            true => Reduction::padded(&[outer, len], 1, outer_stride),
            false => Reduction::padded(&self.dimensions, 1, axis_stride),
        };
        let outputs = list_offsets([(outer, outer_stride), (inner, 1)]);
        self.options.check(
            backend,
            reduction,
            [&outputs, &list_offsets([(len, axis_stride)])],
            bits,
        )
    }

    fn check_random_data(&self, backend: &mut Backend, rng: &mut Rng) {
        self.check(backend, Type::named(self.options.ty).sample(rng, self.elements()));
    }
}

/// Counts the plans that took the path that a test is named for.
#[derive(Default)]
struct Coverage {
    covered: usize,
    total: usize,
}

impl Coverage {
    fn record(&mut self, took_path: impl Fn(&ReduceParams) -> bool) {
        let [launch] = &take_last_plan().launches[..] else {
            panic!("a dense reduction is one launch")
        };
        self.covered += usize::from(took_path(launch.params.downcast_ref().unwrap()));
        self.total += 1;
    }

    #[track_caller]
    fn assert_percentage(self, least: usize) {
        let Self { covered, total } = self;
        assert!(100 * covered >= least * total, "{covered} of {total} plans took the path");
    }
}

/// Dimensions that are often 1, often odd, and together about `elements` at most.
fn random_dimensions(rng: &mut Rng, elements: usize) -> [usize; 3] {
    let mut left = elements as f64;
    let mut dimensions = [0; 3].map(|_| {
        let size = if rng.u32(..4) == 0 { 1.0 } else { left.powf(rng.f64()) };
        left /= size;
        size.round() as usize
    });
    rng.shuffle(&mut dimensions);
    dimensions
}

fn random_shapes(backend: &mut Backend) {
    let rng = &mut Rng::with_seed(10);
    for _ in 0..2000 {
        let dimensions = random_dimensions(rng, backend.effort(6000, 150_000));
        Case::random(rng, dimensions).check_random_data(backend, rng);
    }
}

fn axes_that_blocks_share(backend: &mut Backend) {
    let (rng, mut coverage) = (&mut Rng::with_seed(11), Coverage::default());
    for _ in 0..500 {
        let inner = [1, 1, rng.usize(2..9), rng.usize(2..80)][rng.usize(..4)];
        let dimensions =
            [rng.usize(1..4), rng.usize(1..backend.effort(20_000, 200_000)) / inner + 1, inner];
        let mut case = Case::random(rng, dimensions);
        case.options.overrides.blocks = Some(rng.u32(4..backend.effort(60, 3000) as u32));
        case.options.overrides.threads = Some([32, 32, 64, 160][rng.usize(..4)]);
        case.padding = case.padding.min(3);
        case.check_random_data(backend, rng);
        coverage.record(|params| params.chunk < params.len);
    }
    coverage.assert_percentage(30);
}

fn tiles_of_several_stages(backend: &mut Backend) {
    let (rng, mut coverage) = (&mut Rng::with_seed(14), Coverage::default());
    for _ in 0..300 {
        let inner = 600f64.powf(rng.f64()) as usize;
        let len = rng.usize(5_000..backend.effort(40_000, 400_000)) / inner;
        let mut case = Case::random(rng, [1, len, inner]);
        case.options.overrides.blocks = Some(rng.u32(1..4));
        case.options.overrides.strategy = TILES;
        case.check_random_data(backend, rng);
        coverage.record(|params| params.tile.later_stages.count > 0);
    }
    coverage.assert_percentage(30);
}

fn bytes_in_words_of_four_columns(backend: &mut Backend) {
    let (rng, mut coverage) = (&mut Rng::with_seed(18), Coverage::default());
    for ty in ["i8", "u8"].repeat(150) {
        let inner = 2500f64.powf(rng.f64()) as usize;
        let len = 8 + rng.usize(..backend.effort(30_000, 400_000)) / inner;
        let outer = rng.usize(1..3);
        let mut case = Case::random_of_type(rng, ty, [outer, len, inner]);
        case.options.overrides.strategy = TILES;
        // An extreme comes a few times in a column, or never.
        let (common, rarity) = ([0, 0x7f, 0x80, 0xff][rng.usize(..4)], rng.usize(1..len));
        let bits = (0..case.elements()).map(|_| match rng.usize(..rarity) {
            0 => (common + rng.u64(254..259)) % 256,
            _ => common,
        });
        case.check(backend, bits.collect());
        coverage.record(|params| params.tile.word_columns.value != 0);
    }
    coverage.assert_percentage(30);
}

/// These get the largest stages. The emulator mostly has one multiprocessor to fill.
fn inputs_that_fill_the_chip(backend: &mut Backend) {
    let rng = &mut Rng::with_seed(19);
    for ty in ["u8", "i8", "f16", "f32", "f64"].repeat(backend.effort(4, 2)) {
        let elements = backend.effort(500_000, 66_000_000) / Type::named(ty).size();
        let (outer, inner) = (rng.usize(1..4), 3000f64.powf(rng.f64()) as usize);
        let case = Case::random_of_type(rng, ty, [outer, elements / outer / inner, inner]);
        let case =
            Case { padding: 0, ..case.with(|options| options.overrides = Overrides::default()) };
        case.check_random_data(backend, rng);
    }
}

fn slices_that_would_share_banks(backend: &mut Backend) {
    let (rng, mut coverage) = (&mut Rng::with_seed(20), Coverage::default());
    for ty in ELEMENTS.repeat(20) {
        let (inner, bytes) = (rng.usize(1..4), [4, 21, 26, 32, 64, 128, 256, 512][rng.usize(..8)]);
        let len = (bytes / inner / Type::named(ty).size() + rng.usize(..2)).max(1);
        let outer = rng.usize(2..backend.effort(20_000, 200_000) / bytes);
        let mut case = Case { padding: 0, ..Case::random_of_type(rng, ty, [outer, len, inner]) };
        (case.options.overrides.strategy, case.options.overrides.blocks) = (TILES, Some(2));
        case.check_random_data(backend, rng);
        coverage.record(|params| params.tile.slices > 1 && params.tile.copy.run_stride.global != 0);
    }
    coverage.assert_percentage(15);
}

/// Each thread has several results.
fn every_short_axis_of_many_slices(backend: &mut Backend) {
    let rng = &mut Rng::with_seed(21);
    for (ty, len) in
        ["i8", "u8", "f16"].into_iter().flat_map(|ty| (1..=21).map(move |len| (ty, len)))
    {
        for inner in [1, 1, 1, 2, 3, rng.usize(4..9)] {
            let outer = rng.usize(200..backend.effort(400, 20_000)) / inner;
            let mut case = Case::random_of_type(rng, ty, [outer, len, inner]);
            case.options.overrides =
                Overrides { threads: Some(32), blocks: Some(2), ..Overrides::default() };
            case.check_random_data(backend, rng);
        }
    }
}

fn slices_about_as_large_as_a_stage(backend: &mut Backend) {
    let rng = &mut Rng::with_seed(22);
    for ty in ELEMENTS.repeat(8) {
        let (inner, bytes) = (rng.usize(2..400), rng.usize(3_000..20_000));
        let len = (bytes / inner / Type::named(ty).size()).max(1);
        let outer = rng.usize(3..backend.effort(8, 800));
        let mut case = Case::random_of_type(rng, ty, [outer, len, inner]);
        case.options.overrides = Overrides { blocks: Some(1), ..Overrides::default() };
        case.check_random_data(backend, rng);
    }
}

fn rows_that_lie_far_apart(backend: &mut Backend) {
    let rng = &mut Rng::with_seed(15);
    for _ in 0..600 {
        let dimensions = random_dimensions(rng, backend.effort(4000, 20_000));
        let case = Case { padding: rng.usize(20..80), ..Case::random(rng, dimensions) };
        case.check_random_data(backend, rng);
    }
}

fn strips_with_more_vectors_than_threads(backend: &mut Backend) {
    let rng = &mut Rng::with_seed(16);
    for (ty, len, inner) in [("f64", 5, 400), ("f32", 8, 300), ("f64", 5, 200), ("u8", 3, 3000)] {
        for blocks in 1..6 {
            let overrides =
                Overrides { threads: Some(32), blocks: Some(blocks), ..Overrides::default() };
            let case = Case::plain(ty, len, [[false; 2], [true, false]]);
            let case = case.with(|options| options.overrides = overrides);
            Case { dimensions: [1, len, inner], ..case }.check_random_data(backend, rng);
        }
    }
}

fn every_short_length_and_offset(backend: &mut Backend) {
    let rng = &mut Rng::with_seed(12);
    for ty in ELEMENTS {
        for (len, skip) in
            (1..=70).flat_map(|len| (0..16 / Type::named(ty).size()).map(move |skip| (len, skip)))
        {
            let case = Case::random_of_type(rng, ty, [1, len, 1])
                .with(|it| (it.skip, it.overrides) = (skip, Overrides::default()));
            let case = Case { padding: 0, ..case };
            case.check_random_data(backend, rng);
        }
    }
}

fn the_negative_zero_is_found_at_every_position(backend: &mut Backend) {
    for ty in ["f16", "bf16", "f32", "f64"] {
        for (len, position) in
            (1..=20).flat_map(|len| (0..len).map(move |position| (len, position)))
        {
            let mut bits = vec![0; len];
            bits[position] = Type::named(ty).bits_of(-0.0);
            let found = Case::plain(ty, len, [[true, false], [false; 2]]).check(backend, bits);
            assert_eq!(found, [Value::Float(-0.0)]);
        }
    }
}

fn zeros_and_nans_keep_their_order_from_block_to_block(backend: &mut Backend) {
    let rng = &mut Rng::with_seed(17);
    for ty in ["f16", "bf16", "f32", "f64"].repeat(50) {
        let inner = [1, 1, 3, 20][rng.usize(..4)];
        let dimensions = [rng.usize(1..3), rng.usize(..6000) / inner + 1, inner];
        let mut case = Case::random_of_type(rng, ty, dimensions);
        (case.options.overrides.blocks, case.options.overrides.threads) =
            (Some(rng.u32(1..40)), Some(64));
        // The rare values decide, and most threads see none of them.
        let common = [1.0, -1.0, f64::NAN][rng.usize(..3)];
        let rare = &[0.0, -0.0, f64::NAN, -f64::NAN][..[2, 4][rng.usize(..2)]];
        let mut value = || rare.get(rng.usize(..dimensions[1] / 2 + 1)).copied().unwrap_or(common);
        let bits = (0..case.elements()).map(|_| Type::named(ty).bits_of(value())).collect();
        case.check(backend, bits);
    }
}

fn a_value_tells_zeros_apart_beside_an_index_that_does_not(backend: &mut Backend) {
    let rng = &mut Rng::with_seed(23);
    for ty in ["f16", "bf16", "f32", "f64"].repeat(100) {
        let dimensions = random_dimensions(rng, backend.effort(6000, 150_000));
        let mut requested = [[true, false], [rng.bool(), true]];
        rng.shuffle(&mut requested);
        let case = Case::random_of_type(rng, ty, dimensions)
            .with(|it| (it.requested, it.by_magnitude) = (requested, false));
        let (common, rarity) = ([0.0, -0.0][rng.usize(..2)], rng.usize(..dimensions[1]) + 2);
        let rare = [-common, -common, f64::NAN, 1.0, -1.0];
        let mut value = || if rng.usize(..rarity) == 0 { rare[rng.usize(..5)] } else { common };
        let bits = (0..case.elements()).map(|_| Type::named(ty).bits_of(value())).collect();
        case.check(backend, bits);
    }
}

fn the_contracts_examples(backend: &mut Backend) {
    let (nan, inf) = (f64::NAN, f64::INFINITY);
    let (argmin, argmax) = ([[false, true], [false; 2]], [[false; 2], [false, true]]);
    let mut first = |case: Case, numbers: &[f64]| {
        case.check(
            backend,
            numbers.iter().map(|&x| Type::named(case.options.ty).bits_of(x)).collect(),
        )[0]
    };
    for ty in ["f16", "bf16", "f32", "f64"] {
        let argmax_cases: [(&[f64], i128); 7] = [
            (&[0.0, nan, 2.0], 1),
            (&[1.0, inf, nan], 2),
            (&[nan; 40], 0),
            (&[-inf; 40], 0),
            (&[2.0, 6.0, 6.0, 6.0], 1),
            (&[-0.0, 0.0], 0),
            (&[0.0, -0.0], 0),
        ];
        for (numbers, index) in argmax_cases {
            assert_eq!(
                first(Case::plain(ty, numbers.len(), argmax), numbers),
                Value::Integer(index),
                "{ty} {numbers:?}"
            );
        }
        assert_eq!(
            first(Case::plain(ty, 40, [[true, false], [false; 2]]), &[inf; 40]),
            Value::Float(inf)
        );
        assert_eq!(
            first(Case::plain(ty, 40, argmax).with(|it| it.nan = Nan::Ignore), &[nan; 40]),
            Value::Integer(0)
        );
        let min_and_argmax = Case::plain(ty, 2, [[true, false], [false, true]]);
        assert_eq!(first(min_and_argmax, &[0.0, -0.0]), Value::Float(-0.0));
        let iamax = |len| Case::plain(ty, len, argmax).with(|it| it.by_magnitude = true);
        assert_eq!(first(iamax(40), &[0.0; 40]), Value::Integer(0));
        assert_eq!(
            first(Case { padding: 1, ..iamax(2).with(|it| it.skip = 1) }, &[1.0, 0.0, 9.0]),
            Value::Integer(1)
        );
    }
    let iamin = Case::plain("f64", 2, argmin).with(|it| it.by_magnitude = true);
    assert_eq!(first(iamin, &[5e40, 4e40]), Value::Integer(1));
}

#[test]
#[ignore = "needs a GPU"]
fn builds_for_older_chips() {
    let (backend, rng) = (&mut Backend::gpu(), &mut Rng::with_seed(13));
    for build in [75, 80] {
        assert_eq!(select_build(&mut backend.queue, build), Ok(build));
        for _ in 0..60 {
            let dimensions = random_dimensions(rng, 300_000);
            let case = Case { options: Options::random(rng), ..Case::random(rng, dimensions) };
            case.check_random_data(backend, rng);
        }
    }
}
