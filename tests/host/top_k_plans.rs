//! The validation and the workspace of top-k calls. Nothing is launched.

use cuda_minmax_host::testing::{self, TopKStrategy as Strategy, take_last_plan};
use cuda_minmax_host::*;
use cuda_minmax_testkit::value::ELEMENTS;
use fastrand::Rng;

use crate::backend::*;
use crate::test_view::pick_log_uniform;
use crate::top_k::identify_strategy;

/// The plan for the indices of the largest `k`, with buffers of any size.
fn plan_call(
    dtype: DType,
    reduction: Reduction,
    k: usize,
    index_type: DType,
) -> Result<testing::Plan, Error> {
    let (input, mut indices) =
        (create_fake_buffer(0, dtype, 1 << 50), create_fake_buffer(1, index_type, 1 << 50));
    take_last_plan();
    create_planning_queue(H100).top_k(&input, reduction, k, Outputs::new().argmax(&mut indices))?;
    Ok(take_last_plan())
}

#[test]
fn invalid_calls_are_refused() {
    let refuse = |reduction, k, index_type| {
        plan_call(DType::F32, reduction, k, index_type).unwrap_err().to_string()
    };
    assert_eq!(refuse(Reduction::rows(2, 5), 6, DType::U32), "k = 6 exceeds the axis length 5");
    assert_eq!(
        refuse(Reduction::all(1 << 32), 1 << 31, DType::U64),
        "k = 2147483648 exceeds the limit 2147483647"
    );
    assert!(refuse(Reduction::view(&[2, 3], &[1, 2], &[0, 1]), 1, DType::U32).contains("[2, 3]"));
    assert!(
        refuse(Reduction::all(1 << 32), 1, DType::I32)
            .contains("cannot index 4294967296 positions")
    );
    assert!(
        refuse(Reduction::rows(1 << 32, 5000), 1, DType::U32)
            .contains("more blocks than one launch")
    );
    assert!(plan_call(DType::ComplexF32, Reduction::all(4), 1, DType::U32).is_err());

    let (mut queue, input) = (create_planning_queue(H100), create_fake_buffer(0, DType::F32, 10));
    let mut values = create_fake_buffer(1, DType::F32, 5);
    assert_eq!(queue.top_k(&input, Reduction::rows(2, 5), 1, Outputs::new()), Err(Error::NoOutput));
    assert_eq!(
        queue.top_k(&input, Reduction::rows(2, 5), 3, Outputs::new().max(&mut values)),
        Err(Error::ShortBuffer { what: "the max output", needed: 6, found: 5 })
    );
    let what = "the row lengths";
    for (lengths, expected) in [
        (create_fake_buffer(2, DType::U32, 1), Error::ShortBuffer { what, needed: 2, found: 1 }),
        (create_fake_buffer(2, DType::U16, 2), Error::UnsupportedDType { what, found: DType::U16 }),
    ] {
        let outputs = Outputs::new().max(&mut values);
        assert_eq!(
            queue.top_k_with_lengths(&input, Reduction::rows(2, 5), &lengths, 1, outputs),
            Err(expected)
        );
    }
}

#[test]
fn an_empty_result_launches_nothing() {
    for (reduction, k) in [(Reduction::rows(3, 5), 0), (Reduction::rows(0, 5), 2)] {
        assert!(plan_call(DType::F32, reduction, k, DType::U32).unwrap().launches.is_empty());
    }
}

#[test]
fn the_workspace_is_bounded_by_the_output() {
    let rng = &mut Rng::with_seed(7);
    for _ in 0..20_000 {
        let dtype = parse_dtype(ELEMENTS[rng.usize(..ELEMENTS.len())]);
        let length = pick_log_uniform(rng, 1 << 36);
        let (row_count, k) =
            (pick_log_uniform(rng, (1 << 36) / length), pick_log_uniform(rng, length.min(1 << 30)));
        let row_count = row_count.min(1 << 30);
        let plan = plan_call(dtype, Reduction::rows(row_count, length), k, DType::U64).unwrap();
        // The bounds of the manual.
        let limit = match identify_strategy(&plan) {
            Strategy::ShortRows | Strategy::TreeInBlock => 0,
            Strategy::Radix | Strategy::WideRadix => row_count * (36 * k + (49 << 10)),
            _ => 3 * (256 * k * row_count).max(1 << 20) * dtype.size() / 2 + 32 * row_count,
        };
        assert!(
            plan.workspace_bytes <= limit as u64,
            "{dtype}, {row_count} x {length}, k = {k}: {plan:?}"
        );
        assert!(plan.launches.iter().all(|launch| launch.shared_bytes <= H100.shared_bytes));
    }
}
