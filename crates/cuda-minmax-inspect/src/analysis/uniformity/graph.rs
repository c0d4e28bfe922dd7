//! The control-flow graph of a SASS function, with a copy of a subroutine for each call.

use std::ops::Range;

use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

use crate::Instruction;
use crate::analysis::flow::{Flow, falls_through, is_conditional};

/// Past these limits a further call is treated as one to unknown code.
const MAX_CALL_DEPTH: usize = 8;
const MAX_INLINED_INSTRUCTIONS: usize = 1 << 17;
/// Past these there is no graph: finding its post-dominators takes quadratic time at worst.
const MAX_BLOCKS: usize = 1 << 15;
const MAX_COPIED_INSTRUCTIONS: usize = MAX_CALL_DEPTH * MAX_INLINED_INSTRUCTIONS;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Edge {
    /// The block's last instruction transfers control.
    Taken,
    /// It does not.
    FallThrough,
    /// It calls code that is not in the graph, which returns here.
    OpaqueCall,
}

pub struct ControlFlowGraph {
    /// Each basic block is a range of instruction indices.
    pub blocks: DiGraph<Range<usize>, Edge>,
    /// The function's first block, and those of the subroutines that were not copied.
    pub entries: Vec<NodeIndex>,
    /// An empty block that follows each unconditional end of the function.
    pub exit: NodeIndex,
}

/// One copy of the function or of a subroutine.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct CallContext {
    return_block: NodeIndex,
    depth: usize,
}

struct Builder<'a> {
    code: &'a [Instruction],
    graph: ControlFlowGraph,
    is_jump_target: Vec<bool>,
    blocks_by_start: FxHashMap<(usize, CallContext), NodeIndex>,
    unlinked: Vec<(NodeIndex, CallContext)>,
    inlined_count: usize,
}

impl ControlFlowGraph {
    pub fn new(code: &[Instruction]) -> Option<Self> {
        let mut blocks = DiGraph::new();
        let exit = blocks.add_node(code.len()..code.len());
        let mut is_jump_target = vec![false; code.len()];
        for target in code.iter().filter_map(|instruction| instruction.target) {
            is_jump_target[target] = true;
        }
        let mut builder = Builder {
            code,
            graph: Self { blocks, entries: Vec::new(), exit },
            is_jump_target,
            blocks_by_start: FxHashMap::default(),
            unlinked: Vec::new(),
            inlined_count: 0,
        };
        builder.add_entry(0);
        while let Some((block, context)) = builder.unlinked.pop() {
            builder.add_edges(block, context);
            if builder.graph.blocks.node_count() > MAX_BLOCKS
                || builder.inlined_count > MAX_COPIED_INSTRUCTIONS
            {
                return None;
            }
        }
        Some(builder.graph)
    }
}

impl Builder<'_> {
    fn add_entry(&mut self, start: usize) {
        let entry = self.get_block(start, CallContext { return_block: self.graph.exit, depth: 0 });
        self.graph.entries.push(entry);
    }

    fn get_block(&mut self, start: usize, context: CallContext) -> NodeIndex {
        if start == self.code.len() {
            return self.graph.exit;
        }
        *self.blocks_by_start.entry((start, context)).or_insert_with(|| {
            let is_boundary = |&index: &usize| {
                self.is_jump_target[index] || Flow::of(&self.code[index - 1]) != Flow::Next
            };
            let end = (start + 1..self.code.len()).find(is_boundary).unwrap_or(self.code.len());
            self.inlined_count += if context.depth > 0 { end - start } else { 0 };
            let block = self.graph.blocks.add_node(start..end);
            self.unlinked.push((block, context));
            block
        })
    }

    fn add_edges(&mut self, block: NodeIndex, context: CallContext) {
        let end = self.graph.blocks[block].end;
        let last = &self.code[end - 1];
        let next = falls_through(last).then(|| self.get_block(end, context));
        let can_inline =
            context.depth < MAX_CALL_DEPTH && self.inlined_count < MAX_INLINED_INSTRUCTIONS;
        let transfer = match (Flow::of(last), last.target, next) {
            (Flow::Call, Some(target), Some(return_block)) if can_inline => {
                let callee = CallContext { return_block, depth: context.depth + 1 };
                Some((self.get_block(target, callee), Edge::Taken))
            }
            (Flow::Call, target, _) => {
                target.into_iter().for_each(|target| self.add_entry(target));
                next.map(|next| (next, Edge::OpaqueCall))
            }
            (Flow::Return, ..) => Some((context.return_block, Edge::Taken)),
            (Flow::Jump, Some(target), _) if next.is_none() || !ends_thread(&self.code[target]) => {
                Some((self.get_block(target, context), Edge::Taken))
            }
            // Lanes that end never rejoin the others, so a conditional end has no edge.
            (.., Some(_)) => None,
            (.., None) => Some((self.graph.exit, Edge::Taken)),
        };
        let next = next.filter(|_| Flow::of(last) != Flow::Call || is_conditional(last));
        for (successor, edge) in
            next.map(|next| (next, Edge::FallThrough)).into_iter().chain(transfer)
        {
            self.graph.blocks.add_edge(block, successor, edge);
        }
    }
}

fn ends_thread(instruction: &Instruction) -> bool {
    matches!(Flow::of(instruction), Flow::Exit | Flow::Trap) && !falls_through(instruction)
}
