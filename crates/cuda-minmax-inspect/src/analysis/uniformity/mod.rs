//! Proves that a SASS branch's condition is uniform: the same in all lanes that reach it together.
//!
//! This is a forward dataflow analysis of the registers that may vary. A register varies if it is
//! computed from one that does, or if it was written while the warp was split and the lanes have
//! met again. They do so at the branch's immediate post-dominator at the latest.

mod effect;
mod graph;
mod register_set;
mod state;

use std::collections::BTreeSet;

use effect::Effect;
use graph::{ControlFlowGraph, Edge};
use petgraph::algo::dominators::{self, Dominators};
use petgraph::graph::NodeIndex;
use petgraph::visit::{EdgeRef, Reversed};
use register_set::RegisterSet;
use rustc_hash::FxHashSet;
use state::{BlockState, Guard, State};

use super::flow::{Flow, conditions};
use crate::Instruction;

/// Keeps the time linear. Code that needs more steps for each instruction gets no proof.
const MAX_STEPS_PER_INSTRUCTION: usize = 64;

/// Whether the instruction itself says that it does not split a warp.
pub fn is_declared(branch: &Instruction) -> bool {
    let is_uniform_register =
        |operand: &str| operand.trim_start_matches(['!', '~']).starts_with('U');
    match Flow::of(branch) {
        Flow::IndirectJump => {
            branch.has_modifier("uni")
                || (branch.mnemonic().ends_with('U') && branch.guard().is_none())
        }
        _ if branch.is_ptx() => branch.has_modifier("uni"),
        _ => branch.has_modifier("U") || conditions(branch).all(is_uniform_register),
    }
}

/// For each instruction, whether its guard and sources are uniform: a branch's condition, or the
/// address of a load or store. `None` if nothing is proved.
pub fn find_uniform_reads(code: &[Instruction]) -> Option<Vec<bool>> {
    if code.iter().any(|instruction| Flow::of(instruction) == Flow::IndirectJump) {
        return None;
    }
    let graph = ControlFlowGraph::new(code)?;
    let block_count = graph.blocks.node_count();
    let instruction_count: usize = graph.blocks.node_weights().map(|range| range.len()).sum();
    let mut analysis = Analysis {
        code,
        graph: &graph,
        effects: code.iter().map(Effect::new).collect(),
        post_dominators: dominators::simple_fast(Reversed(&graph.blocks), graph.exit),
        entry_states: vec![State::default(); block_count],
        has_varying_condition: vec![false; block_count],
        is_uniform: vec![None; code.len()],
        worklist: graph.blocks.node_indices().map(|own| (graph.blocks[own].start, own)).collect(),
        step_count: 0,
    };
    for &entry in &graph.entries {
        analysis.merge_state(entry, State::from_varying(RegisterSet::PER_LANE));
    }
    while let Some((_, block)) = analysis.worklist.pop_first() {
        analysis.visit_block(block);
        if analysis.step_count > MAX_STEPS_PER_INSTRUCTION * instruction_count {
            return None;
        }
    }
    Some(analysis.is_uniform.into_iter().map(|verdict| verdict == Some(true)).collect())
}

struct Analysis<'a> {
    code: &'a [Instruction],
    graph: &'a ControlFlowGraph,
    effects: Vec<Effect>,
    post_dominators: Dominators<NodeIndex>,
    entry_states: Vec<State>,
    has_varying_condition: Vec<bool>,
    /// For each reachable instruction, whether what it reads is uniform in every copy.
    is_uniform: Vec<Option<bool>>,
    /// The blocks whose entry state has grown, by their first instruction.
    worklist: BTreeSet<(usize, NodeIndex)>,
    step_count: usize,
}

impl Analysis<'_> {
    fn merge_state(&mut self, block: NodeIndex, incoming: State) {
        let state = &mut self.entry_states[block.index()];
        let merged = state.merge(incoming);
        if std::mem::replace(state, merged) != merged {
            self.worklist.insert((self.graph.blocks[block].start, block));
        }
    }

    fn visit_block(&mut self, block: NodeIndex) {
        let range = self.graph.blocks[block].clone();
        let Some(last) = self.code[range.clone()].last() else { return };
        self.step_count += range.len();
        let mut state = BlockState::new(self.entry_states[block.index()]);
        let mut last_reads_varying = false;
        for index in range {
            last_reads_varying = state.apply(&self.code[index], &self.effects[index]);
            *self.is_uniform[index].get_or_insert(true) &= !last_reads_varying;
        }

        let is_transfer = Flow::of(last) != Flow::Next;
        let guard = Guard::from_instruction(last).filter(|_| is_transfer);
        for edge in self.graph.blocks.edges(block) {
            let outgoing = match edge.weight() {
                Edge::Taken => state.get_state(guard),
                // With a second condition, either one may have failed.
                Edge::FallThrough if conditions(last).count() > 1 => state.get_state(None),
                Edge::FallThrough => state.get_state(guard.map(Guard::negate)),
                Edge::OpaqueCall => {
                    state.get_state(None).merge(State::from_varying(RegisterSet::PER_LANE))
                }
            };
            self.merge_state(edge.target(), outgoing);
        }
        if is_transfer
            && last_reads_varying
            && !std::mem::replace(&mut self.has_varying_condition[block.index()], true)
            && !is_declared(last)
        {
            self.taint_joins(block);
        }
    }

    /// Where the lanes that a branch split can meet, whatever they wrote meanwhile may vary.
    fn taint_joins(&mut self, branch: NodeIndex) {
        let successors: Vec<_> = self.graph.blocks.neighbors(branch).collect();
        let Ok(successors) = <[_; 2]>::try_from(successors) else { return };
        let last_join = self.post_dominators.immediate_dominator(branch);
        let [first, second] = successors.map(|start| self.find_reachable(start, last_join));
        let mut written = RegisterSet::default();
        for &block in first.union(&second) {
            let effects = &self.effects[self.graph.blocks[block].clone()];
            self.step_count += 1 + effects.len() / 8;
            effects.iter().for_each(|effect| written |= effect.may_write);
        }
        for join in first.intersection(&second).copied().chain(last_join) {
            self.merge_state(join, State::from_varying(written & RegisterSet::PER_LANE));
        }
    }

    /// The blocks on the paths from `start` that do not pass `end`.
    fn find_reachable(&self, start: NodeIndex, end: Option<NodeIndex>) -> FxHashSet<NodeIndex> {
        let mut reached = FxHashSet::default();
        let mut stack = vec![start];
        while let Some(block) = stack.pop() {
            if Some(block) != end && reached.insert(block) {
                stack.extend(self.graph.blocks.neighbors(block));
            }
        }
        reached
    }
}
