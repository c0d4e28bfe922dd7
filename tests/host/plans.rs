//! Shapes far larger than any test can run still get a launch within the hardware's limits.

use cuda_minmax_host::testing::{Launch, Plan, Target, take_last_plan};
use cuda_minmax_host::{AnyScalar, DType, Error, Nan, Outputs, Raw, Reduction, Tuning};
use cuda_minmax_kernels::common::{Divisor, SmallDivisor, Workspace};
use cuda_minmax_kernels::reduce::entries::Strategy;
use cuda_minmax_kernels::reduce::params::ReduceParams;
use fastrand::Rng;

use crate::backend::{H100, create_fake_buffer, create_planning_queue};

/// More elements than any test's shape has.
const LEN: usize = 1 << 55;

/// The greatest value is always requested.
#[derive(Clone, Copy, Debug)]
struct Request {
    dtype: DType,
    address: u64,
    has_min: bool,
    has_indices: [bool; 2],
}

const MAX_F32: Request =
    Request { dtype: DType::F32, address: 4096, has_min: false, has_indices: [false; 2] };

impl Request {
    fn plan(self, target: Target, reduction: &Reduction) -> Result<Plan, Error> {
        // SAFETY: nothing is launched on it.
        let input = unsafe { Raw::with_dtype(self.address, LEN - 1024, self.dtype) };
        let [mut min, mut max] = [1, 2].map(|number| create_fake_buffer(number, self.dtype, LEN));
        let [mut argmin, mut argmax] =
            [3, 4].map(|number| create_fake_buffer(number, DType::U64, LEN));
        let mut outputs = Outputs::<AnyScalar, _>::new().max(&mut max);
        outputs = if self.has_min { outputs.min(&mut min) } else { outputs };
        outputs = if self.has_indices[0] { outputs.argmin(&mut argmin) } else { outputs };
        outputs = if self.has_indices[1] { outputs.argmax(&mut argmax) } else { outputs };
        create_planning_queue(target).reduce(&input, reduction.clone(), outputs)?;
        Ok(take_last_plan())
    }

    fn random(rng: &mut Rng) -> Self {
        let dtype = [DType::U8, DType::F16, DType::F32, DType::F64][rng.usize(..4)];
        Self {
            dtype,
            address: dtype.size() as u64 * rng.u64(1..100),
            has_min: rng.bool(),
            has_indices: [rng.bool(), rng.bool()],
        }
    }

    fn is_indexed(self) -> bool {
        self.has_indices.contains(&true)
    }

    fn count_mailbox_cells(self, launch: &Launch, params: &ReduceParams) -> u64 {
        let (size, is_indexed) = (self.dtype.size() as u64, u64::from(self.is_indexed()));
        let sides = 1 + u64::from(self.has_min || self.has_indices[0]);
        if launch.kernel.name.contains("Rows") {
            let slots = u64::from(launch.grid[0].next_multiple_of(16) * launch.grid[1]);
            return slots * sides * (size.div_ceil(4) + 2 * is_indexed);
        }
        let cells = match (size, is_indexed) {
            (1 | 2, 0) => 1,
            (8, _) => sides * (2 + is_indexed),
            _ => sides,
        };
        u64::from(params.split.splits) * (params.outer * params.inner).next_multiple_of(16) * cells
    }

    fn check_limits(self, target: Target, reduction: &Reduction) -> Plan {
        let context = (reduction, self, target);
        let plan =
            self.plan(target, reduction).unwrap_or_else(|error| panic!("{error}: {context:?}"));
        for launch @ &Launch { kernel, grid, block, shared_bytes, .. } in &plan.launches {
            assert!(grid.iter().chain(&block).all(|&size| size >= 1), "{context:?}");
            assert!(grid[0] < 1 << 31 && grid[1].max(grid[2]) <= 65535, "{context:?}");
            assert!(
                block.iter().product::<u32>() <= target.tuning.threads.unwrap_or(512),
                "{context:?}"
            );
            assert!(shared_bytes <= target.shared_bytes, "{shared_bytes} {context:?}");
            let Some(params) = launch.params.downcast_ref::<ReduceParams>() else { continue };
            assert!(
                !plan.uses_mailbox
                    || self.count_mailbox_cells(launch, params) <= Workspace::MAILBOX_CELLS,
                "{context:?}"
            );
            assert!(params.chunk.min(params.len) <= 1 << 28, "{context:?}");
            if !kernel.name.contains("Tiles") {
                continue;
            }
            // The limits of a `SmallDivisor`, and a thread for each vector of a run.
            let tile = params.tile;
            assert!(tile.slices * tile.thread_layout.columns.value < 1 << 15, "{context:?}");
            assert!(tile.copy.concurrent_runs >= 1, "{context:?}");
            // Closer runs would read past the input's end.
            assert!(!(1..32).contains(&tile.copy.run_stride.global), "{context:?}");
            let (later, word_columns) = (tile.later_stages, tile.word_columns.value);
            assert!(
                later.count == 0 || (u64::from(later.rows) * params.axis_stride).is_multiple_of(16),
                "{context:?}"
            );
            assert!(word_columns * tile.lane_step <= 4 * block[0], "{context:?}");
            assert!(word_columns == 0 || params.chunk <= 1 << 21, "{context:?}");
            // In a final-reduction block an index has 64 bits, and its value is padded to as many.
            let key_bytes = if self.is_indexed() { 16 } else { self.dtype.size().max(4) as u32 };
            assert!(
                shared_bytes >= params.split.final_layout.uses_table * block[0] * key_bytes,
                "{context:?}"
            );
        }
        plan
    }
}

fn make_random_target(rng: &mut Rng) -> Target {
    Target {
        multiprocessors: rng.u32(1..300),
        shared_bytes: [63 << 10, 98 << 10, 226 << 10][rng.usize(..3)],
        has_dependent_launch: rng.bool(),
        tuning: Tuning {
            threads: rng.bool().then(|| 32 * (rng.u32(1..=16) >> rng.u32(..4)).max(1)),
            blocks: rng.bool().then(|| (rng.u32(..) >> rng.u32(..32)).max(1)),
        },
        forced_strategy: (rng.u32(..3) == 0).then(|| rng.u8(..2)),
    }
}

fn make_random_shape<const RANK: usize>(rng: &mut Rng, max_log2: i32) -> [usize; RANK] {
    let mut remaining = 2f64.powi([14, 24, max_log2][rng.usize(..3)]);
    let mut shape = [0; RANK].map(|_| {
        let size = if rng.u32(..4) == 0 { 1.0 } else { remaining.powf(rng.f64()).floor() };
        remaining /= size;
        size as usize
    });
    rng.shuffle(&mut shape);
    shape
}

#[test]
fn every_dense_or_padded_shape_gets_one_legal_launch() {
    let rng = &mut Rng::with_seed(40);
    for _ in 0..300_000 {
        let shape = make_random_shape::<3>(rng, 38);
        let shape = &shape[..if shape[2] == 1 && rng.bool() { 2 } else { 3 }];
        let padding = if rng.bool() { 0 } else { rng.usize(..1 << 16) >> rng.u32(..16) };
        let reduction = Reduction::padded(shape, 1, shape[shape.len() - 1] + padding);
        let plan = Request::random(rng).check_limits(make_random_target(rng), &reduction);
        assert_eq!((plan.launches.len(), plan.workspace_bytes), (1, 0), "{reduction:?}");
    }
}

#[test]
fn every_view_gets_legal_launches_and_a_workspace_smaller_than_its_input() {
    let rng = &mut Rng::with_seed(42);
    for _ in 0..100_000 {
        let shape = make_random_shape::<5>(rng, 30);
        let (mut order, mut strides, mut extent) = ([0, 1, 2, 3, 4], [0; 5], 1);
        rng.shuffle(&mut order);
        for axis in order {
            strides[axis] = [extent, extent, extent, 2 * extent, extent + 7, 0, 1][rng.usize(..7)];
            extent = extent.max(strides[axis] * shape[axis]);
        }
        let reduction =
            Reduction::view(&shape, &strides, &Vec::from_iter((0..5).filter(|_| rng.bool())));
        let (request, target) = (Request::random(rng), make_random_target(rng));
        request.check_limits(target, &reduction);
        // Two sides' partial results, and those of a split for each resident thread.
        let limit = (shape.iter().product::<usize>() * request.dtype.size() / 2 + (8 << 20)) as u64;
        assert!(request.check_limits(H100, &reduction).workspace_bytes <= limit, "{reduction:?}");
    }
}

#[test]
fn common_views_reach_the_fast_kernels() {
    type Numbers = &'static [usize];
    let cases: [(Numbers, Numbers, Numbers, &[&str]); 7] = [
        // Channels first, channels last, and a crop.
        (&[64, 256, 56, 56], &[802_816, 3136, 56, 1], &[0, 2, 3], &["Rows|Tiles", "Strided"]),
        (&[64, 56, 56, 256], &[802_816, 14_336, 256, 1], &[1, 2], &["Tiles"]),
        (&[64, 3, 200, 200], &[150_528, 50_176, 224, 1], &[2, 3], &["Rows|Tiles", "Strided"]),
        // A transpose along one axis and along both, permuted batches, and every other column.
        (&[4096, 4096], &[1, 4096], &[0], &["Rows"]),
        (&[4096, 4096], &[1, 4096], &[0, 1], &["Rows"]),
        (&[8, 512, 16, 128], &[1 << 20, 128, 65_536, 1], &[3], &["Rows"]),
        (&[8192, 4096], &[8192, 2], &[0], &["Tiles", "Strided"]),
    ];
    for (shape, strides, axes, expected) in cases {
        let plan = MAX_F32.plan(H100, &Reduction::view(shape, strides, axes)).unwrap();
        let found = Vec::from_iter(
            plan.launches.iter().map(|launch| launch.kernel.name.split("__").nth(1).unwrap()),
        );
        let agrees = found.len() == expected.len()
            && expected.iter().zip(&found).all(|(it, name)| it.contains(name));
        assert!(agrees, "{shape:?} with strides {strides:?} along {axes:?} takes {found:?}");
    }
}

#[test]
fn a_plan_does_not_depend_on_earlier_ones() {
    let rng = &mut Rng::with_seed(41);
    // One choice changes at a time, so most calls are like a recent one, or nearly so.
    let mut choices = [0; 9];
    for _ in 0..3000 {
        choices[rng.usize(..9)] = rng.usize(..4);
        let [outer, len, inner, padding, dtype, address, offset, outputs, threads] = choices;
        let shape = [[1, 7, 900, 40_000][outer], [3, 128, 129, 4096][len], [1, 1, 4, 64][inner]];
        let reduction = Reduction::padded(&shape, 1, shape[2] + [0, 0, 1, 32][padding])
            .offset([0, 0, 1, 16][offset])
            .nan([Nan::Propagate, Nan::Ignore][threads & 1]);
        let request = Request {
            dtype: [DType::U8, DType::F32, DType::F64, DType::I32][dtype],
            address: [4096, 4104, 4160, 8192][address],
            has_min: outputs & 1 != 0,
            has_indices: [false, outputs & 2 != 0],
        };
        let target = Target {
            tuning: Tuning { threads: (threads > 1).then_some(64), blocks: None },
            ..H100
        };
        let describe_plan = || {
            let launch = request.plan(target, &reduction).unwrap().launches.remove(0);
            format!("{launch:?} {:?}", launch.params.downcast_ref::<ReduceParams>().unwrap())
        };
        // The cache is per thread.
        assert_eq!(
            describe_plan(),
            std::thread::scope(|scope| scope.spawn(describe_plan).join().unwrap())
        );
    }
}

#[test]
fn a_shape_past_the_grids_limit_is_refused() {
    let refused = MAX_F32.plan(H100, &Reduction::all(1 << 54)).unwrap_err();
    assert_eq!(refused, Error::GridOverflow { shape: vec![1, 1 << 54, 1] });
}

/// The driver keeps 1 KiB for each block. The carveouts are those of an H100, and then of sm_120.
#[test]
fn a_small_grid_leaves_no_room_for_more_blocks_than_its_share() {
    for (rows, inner, max_kib, carveout_kib) in [
        (1 << 24, 1, 227, 228),
        (1 << 17, 8, 227, 132),
        (1 << 24, 1, 99, 100),
        (1 << 17, 8, 99, 64),
    ] {
        for share in 1..=4 {
            let tuning = Tuning { threads: Some(128), blocks: Some(132 * share) };
            let target = Target { tuning, shared_bytes: max_kib << 10, ..H100 };
            let launch =
                MAX_F32.plan(target, &Reduction::columns(rows, inner)).unwrap().launches.remove(0);
            let params: &ReduceParams = launch.params.downcast_ref().unwrap();
            let reading_blocks = if inner == 1 { launch.grid[0] } else { params.split.tile_blocks };
            assert_eq!(reading_blocks.div_ceil(132), share);
            assert_eq!((carveout_kib << 10) / (launch.shared_bytes + 1024), share, "{launch:?}");
            let requested = ((max_kib + 1) << 10)
                * Strategy::Tiles.get_attributes().shared_memory_carveout.unwrap()
                / 100;
            assert!(inner == 1 || requested / launch.shared_bytes <= share, "{launch:?}");
        }
    }
}

/// The benchmarks launch such plans with kernels that have not opted in to much shared memory.
#[test]
fn rows_ask_for_no_shared_memory_without_dependent_launch() {
    let target = Target { has_dependent_launch: false, ..H100 };
    for log2 in [12, 20, 28] {
        let launch = MAX_F32.plan(target, &Reduction::all(1 << log2)).unwrap().launches.remove(0);
        assert!(launch.kernel.name.contains("Rows") && launch.shared_bytes == 0, "{launch:?}");
    }
}

#[test]
fn wide_divisors_are_exact_around_multiples() {
    let rng = &mut Rng::with_seed(43);
    for _ in 0..200_000 {
        let [value, dividend] = [(); 2].map(|()| rng.u64(..1 << 63) >> rng.u32(..63));
        let value = [value, value.next_power_of_two() / 2, value.next_power_of_two() - 1]
            [rng.usize(..3)]
        .max(1);
        let multiple = dividend / value * value;
        for n in [dividend, multiple, multiple.saturating_sub(1), (1 << 63) - 1] {
            assert_eq!(Divisor::new(value).divide(n), (n / value, n % value), "{n} / {value}");
        }
    }
}

#[test]
fn small_divisors_are_exact_on_both_sides_of_every_multiple() {
    for value in 1..1 << 15 {
        let divisor = SmallDivisor::new(value);
        let multiples = (value..1 << 15).step_by(value as usize);
        for n in multiples.flat_map(|n| [n - 1, n]).chain([0, (1 << 15) - 1]) {
            assert_eq!(divisor.divide(n), (n / value, n % value), "{n} / {value}");
        }
    }
}
