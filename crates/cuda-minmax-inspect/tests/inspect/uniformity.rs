//! The proof that a branch is uniform: on compiled kernels, and against a simulated warp.

use std::collections::VecDeque;

use cuda_minmax_inspect::BranchKind::{Divergent, Uniform};
use fastrand::Rng;

use crate::branches::kinds;
use crate::support::{nvcc, sass};

#[test]
fn compiled_conditions_are_classified() {
    for arch in ["sm_75", "sm_90", "sm_100"] {
        let options = ["-cubin", &format!("-arch={arch}")];
        let cubin = nvcc("uniformity.cu", &format!("uniformity-{arch}.cubin"), &options);
        for kernel in cuda_minmax_inspect::read(cubin).unwrap() {
            let branches = kernel.counts.branches;
            assert!(branches.divergent + branches.uniform > 0, "{kernel}");
            assert_eq!(branches.divergent == 0, kernel.name.starts_with("uniform_"), "{kernel}");
        }
    }
}

#[test]
fn a_parameter_is_shared_until_something_overwrites_it() {
    for (between, expected) in [
        ("NOP", Uniform),
        ("LDG.E R2, [R8.64]", Uniform),
        ("LDG.E.64 R2, [R8.64]", Divergent),
        ("LDS.128 R0, [R8]", Divergent),
        ("IMAD.WIDE R2, R8, 0x4, RZ", Divergent),
        ("DADD R2, R8, R8", Divergent),
        ("HMMA.16816.F32 R0, R8, R12, RZ", Divergent),
        ("SHFL.UP PT, R3, R8, 0x1, RZ", Divergent),
        ("LOP3.LUT P1, R3, R8, 0x1, RZ, 0xc0, !PT", Divergent),
        ("@P2 MOV R3, 0x1", Divergent),
        ("FFMA2 R2, R8.F32x2.HI_LO, R8.F32x2.HI_LO, R2.F32x2.HI_LO", Divergent),
        ("F2F.F64.F32 R2, R8", Divergent),
        ("F2F.F32.F64 R2, R8", Uniform),
        ("F2I.U64.TRUNC R2, R8", Divergent),
        ("I2F.F64 R2, R8", Divergent),
        ("IMAD.HI.U32 R3, R3, R3, R2", Divergent),
        ("LDL R3, [RZ]", Divergent),
        ("LD.E R3, [RZ]", Divergent),
        ("LDS R3, [RZ]", Uniform),
        ("VOTE.ANY R3, PT, P2", Uniform),
        ("@P1 VOTE.ANY R3, PT, P2", Divergent),
        ("STG.E [R8.64], R2", Uniform),
        ("NEWOP R0, R8", Divergent),
        ("NEWOP R8, R9, R3", Divergent),
        ("NEWOP UR4, UR5", Uniform),
    ] {
        let code = format!(
            "MOV R3, c[0x0][0x210]; {between}; ISETP.NE.AND P0, PT, R3, RZ, PT; @P0 BRA 0x50; NOP; NOP; EXIT"
        );
        assert_eq!(kinds(&code), [expected], "{between}");
    }
}

#[test]
fn a_subroutine_is_analysed_for_each_call() {
    let code = "MOV R0, c[0x0][0x210]; CALL.REL.NOINC 0x70; @P0 BRA 0x30;
                S2R R0, SR_TID.X; CALL.REL.NOINC 0x70; @P0 BRA 0x60; BPT.TRAP 0x1;
                ISETP.NE.AND P0, PT, R0, RZ, PT; @P0 BRA 0x90; RET.REL.NODEC R2 0x0";
    assert_eq!(kinds(&code.replace("\n", "")), [Uniform, Divergent, Divergent]);
}

#[test]
fn unknown_or_recursive_code_may_write_any_register() {
    for call in ["CALL.ABS.NOINC 0x0", "CALL.REL.NOINC 0x40"] {
        let code = format!(
            "ISETP.NE.AND P0, PT, RZ, UR4, PT; {call}; @P0 BRA 0x30; BPT.TRAP 0x1; \
             @UP0 CALL.REL.NOINC 0x40; RET.REL.NODEC R2 0x0"
        );
        assert_eq!(kinds(&code)[0], Divergent, "{call}");
    }
}

#[test]
fn a_graph_past_the_block_limit_gets_no_proof() {
    for (branch_count, expected) in [(30_000, Uniform), (40_000, Divergent)] {
        let branches = (0..branch_count).map(|index| format!("@P0 BRA {:#x};", (index + 2) * 16));
        let code =
            format!("ISETP.NE.AND P0, PT, RZ, UR4, PT; {} NOP; EXIT", String::from_iter(branches));
        assert_eq!(kinds(&code)[0], expected);
    }
}

#[derive(Clone, Copy)]
enum Step {
    /// A register and a value, assigned if a predicate has the given value.
    SetIf(usize, u32, usize, bool),
    Ballot(usize, usize),
    Lane(usize),
    Set(usize, u32),
    Add(usize, usize, usize),
    Less(usize, usize, usize),
    BranchIf(usize, usize),
    Jump(usize),
}

fn random_program(random: &mut Rng) -> Vec<Step> {
    let length = random.usize(6..20);
    let mut program = vec![
        Step::Set(0, 1),
        Step::Set(1, 2),
        Step::Lane(2),
        Step::Less(0, 0, 1),
        Step::Less(1, 2, 1),
    ];
    while program.len() < length {
        let [a, b, c] = [(); 3].map(|()| random.usize(..3));
        program.push(match random.u8(..15) {
            0 => Step::Lane(a),
            1 | 2 => Step::Set(a, random.u32(..4)),
            3 | 4 => Step::Add(a, b, c),
            5..8 => Step::Less(a % 2, b, c),
            8..11 => Step::BranchIf(a % 2, random.usize(5..=length)),
            11 => Step::Ballot(a, b % 2),
            12 | 13 => Step::SetIf(a, random.u32(..4), b % 2, random.bool()),
            _ => Step::Jump(random.usize(5..=length)),
        });
    }
    program
}

fn assembly(step: Step) -> String {
    match step {
        Step::SetIf(to, value, condition, expected) => {
            format!("@{}P{condition} MOV R{to}, {value:#x}", if expected { "" } else { "!" })
        }
        Step::Ballot(to, condition) => format!("VOTE.ANY R{to}, PT, P{condition}"),
        Step::Lane(to) => format!("S2R R{to}, SR_TID.X"),
        Step::Set(to, value) => format!("MOV R{to}, {value:#x}"),
        Step::Add(to, a, b) => format!("IADD3 R{to}, R{a}, R{b}, RZ"),
        Step::Less(to, a, b) => format!("ISETP.LT.U32.AND P{to}, PT, R{a}, R{b}, PT"),
        Step::BranchIf(condition, target) => format!("@P{condition} BRA {:#x}", target * 16),
        Step::Jump(target) => format!("BRA {:#x}", target * 16),
    }
}

/// The steps that can follow `start` without passing `removed`, nearest first.
fn find_reachable(program: &[Step], start: usize, removed: Option<usize>) -> Vec<usize> {
    let (mut reached, mut queue) = (Vec::new(), VecDeque::from([start]));
    while let Some(index) = queue.pop_front() {
        if Some(index) != removed && !reached.contains(&index) {
            reached.push(index);
            match program.get(index) {
                Some(&Step::Jump(target)) => queue.push_back(target),
                Some(&Step::BranchIf(_, target)) => queue.extend([index + 1, target]),
                Some(_) => queue.push_back(index + 1),
                None => {}
            }
        }
    }
    reached
}

/// The nearest step that is on every path from `branch` to the end.
fn find_post_dominator(program: &[Step], branch: usize) -> Option<usize> {
    let reaches_end = |removed| find_reachable(program, branch, removed).contains(&program.len());
    let mut candidates = find_reachable(program, branch, None).into_iter().skip(1);
    candidates.find(|&candidate| reaches_end(None) && !reaches_end(Some(candidate)))
}

#[derive(Clone, Default)]
struct Lane {
    index: usize,
    values: [u32; 3],
    predicates: [bool; 2],
    /// For each split that the lane has not returned from: its time and its post-dominator.
    barriers: Vec<(usize, usize)>,
}

/// The branches that split four lanes. They wait for each other at a branch's post-dominator, and
/// also merge wherever they happen to meet.
fn find_splits(program: &[Step]) -> Vec<usize> {
    let mut lanes = vec![Lane::default(); 4];
    let mut splits = Vec::new();
    for time in 0..200 {
        let barriers =
            lanes.iter().flat_map(|lane| lane.barriers.iter().map(move |own| (lane, own)));
        let incomplete: Vec<_> =
            barriers.filter(|(lane, own)| lane.index != own.1).map(|(_, own)| *own).collect();
        lanes.iter_mut().for_each(|lane| lane.barriers.retain(|own| incomplete.contains(own)));
        let is_ready = |lane: &Lane| lane.barriers.iter().all(|own| own.1 != lane.index);
        let index =
            lanes.iter().filter(|lane| is_ready(lane)).map(|lane| lane.index).min().unwrap();
        let Some(&step) = program.get(index) else { break };
        let mut active: Vec<_> = (0..)
            .zip(&mut lanes)
            .filter(|(_, lane)| lane.index == index && is_ready(lane))
            .collect();
        let ballots = [0, 1].map(|condition| {
            active.iter().map(|(id, lane)| u32::from(lane.predicates[condition]) << id).sum()
        });
        for (lane_id, Lane { index, values, predicates, .. }) in &mut active {
            *index += 1;
            match step {
                Step::Lane(to) => values[to] = *lane_id,
                Step::SetIf(_, _, condition, expected) if predicates[condition] != expected => {}
                Step::Set(to, value) | Step::SetIf(to, value, ..) => values[to] = value,
                Step::Ballot(to, condition) => values[to] = ballots[condition],
                Step::Add(to, a, b) => values[to] = values[a].wrapping_add(values[b]),
                Step::Less(to, a, b) => predicates[to] = values[a] < values[b],
                Step::BranchIf(condition, _) if !predicates[condition] => {}
                Step::BranchIf(_, target) | Step::Jump(target) => *index = target,
            }
        }
        if active.iter().any(|(_, lane)| lane.index != active[0].1.index) {
            splits.push(index);
            let barrier = find_post_dominator(program, index).map(|join| (time, join));
            active.iter_mut().for_each(|(_, lane)| lane.barriers.extend(barrier));
        }
    }
    splits
}

#[test]
fn a_uniform_branch_never_splits_a_simulated_warp() {
    let mut random = Rng::with_seed(1);
    let (mut proved, mut split) = (0, 0);
    for _ in 0..20_000 {
        let program = random_program(&mut random);
        let code: Vec<_> = program.iter().map(|&step| assembly(step)).collect();
        let kernel = sass(&format!("{}; STG.E [R4], R0; EXIT", code.join(";")));
        for at in find_splits(&program) {
            assert_ne!(
                kernel.instructions[at].branch,
                Some(Uniform),
                "at {:#x} in {kernel}",
                at * 16
            );
            split += 1;
        }
        proved += kernel
            .instructions
            .iter()
            .filter(|own| own.predicate().is_some() && own.branch == Some(Uniform))
            .count();
    }
    assert!(proved > 1000 && split > 1000, "{proved} proofs and {split} splits are too few");
}
