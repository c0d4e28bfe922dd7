//! Sorts branches into kinds.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::flow::{Flow, falls_through, is_conditional};
use super::uniformity;
use crate::{BranchKind, Instruction, Isa};

pub fn classify_branches(code: &mut [Instruction], isa: Isa) {
    let flows: Vec<Flow> = code.iter().map(Flow::of).collect();
    let back_edges = back_edges(code, &flows);
    let exits =
        |index: usize| flows.get(index) == Some(&Flow::Exit) && !falls_through(&code[index]);
    let kind_by_shape = |(index, instruction): (usize, &Instruction)| match flows[index] {
        Flow::Next | Flow::Trap => None,
        Flow::IndirectJump => Some(BranchKind::Divergent),
        Flow::Jump if back_edges[index] => Some(BranchKind::Loop),
        Flow::Jump if !is_conditional(instruction) => Some(BranchKind::Uniform),
        _ if !is_conditional(instruction) => None,
        Flow::Exit => Some(BranchKind::EarlyExit),
        Flow::Jump if instruction.target.is_some_and(exits) => Some(BranchKind::EarlyExit),
        _ => Some(BranchKind::Divergent),
    };
    let kinds: Vec<_> = code.iter().enumerate().map(kind_by_shape).collect();

    let worth_tracing = isa == Isa::Sass && kinds.contains(&Some(BranchKind::Divergent));
    let shared = worth_tracing.then(|| uniformity::find_uniform_reads(code)).flatten();
    for (index, (instruction, kind)) in code.iter_mut().zip(kinds).enumerate() {
        let is_uniform = kind == Some(BranchKind::Divergent)
            && (uniformity::is_declared(instruction)
                || shared.as_ref().is_some_and(|shared| shared[index]));
        instruction.branch = if is_uniform { Some(BranchKind::Uniform) } else { kind };
    }
}

/// Marks the backward jumps that lie on a cycle. The others return from a block placed out of line.
fn back_edges(code: &[Instruction], flows: &[Flow]) -> Vec<bool> {
    let mut marks = vec![false; code.len()];
    let jumps = (0..code.len()).filter(|&index| flows[index] == Flow::Jump);
    let jumps: Vec<_> = jumps.filter_map(|index| Some((index, code[index].target?))).collect();
    if jumps.iter().all(|(from, to)| to > from) {
        return marks;
    }

    // Straight runs of code add nothing to the graph's shape.
    let mut nodes: Vec<_> = (0..code.len()).filter(|&index| flows[index] != Flow::Next).collect();
    nodes.extend(jumps.iter().map(|&(_, to)| to));
    nodes.sort_unstable();
    nodes.dedup();
    let node = |index: usize| nodes.partition_point(|&other| other < index) as u32;
    let onward = nodes.windows(2).filter(|pair| falls_through(&code[pair[0]]));
    let edges = onward.map(|pair| (pair[0], pair[1])).chain(jumps.iter().copied());
    let graph = DiGraph::<(), ()>::from_edges(edges.map(|(from, to)| (node(from), node(to))));

    let mut component = vec![0; nodes.len()];
    for (number, members) in kosaraju_scc(&graph).into_iter().enumerate() {
        members.into_iter().for_each(|member| component[member.index()] = number);
    }
    for (from, to) in jumps {
        marks[from] = to <= from && component[node(from) as usize] == component[node(to) as usize];
    }
    marks
}

/// For each instruction, whether it lies between a loop's head and its back edge.
pub fn mark_loop_bodies(code: &[Instruction]) -> Vec<bool> {
    let mut head = usize::MAX;
    let mut marks = vec![false; code.len()];
    for (index, instruction) in code.iter().enumerate().rev() {
        if instruction.branch == Some(BranchKind::Loop) {
            head = head.min(instruction.target.unwrap_or(index));
        }
        marks[index] = head <= index;
    }
    marks
}
