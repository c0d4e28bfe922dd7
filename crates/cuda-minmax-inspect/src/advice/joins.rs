//! Finds where the two sides of a short branch without side effects meet again.

use std::collections::HashMap;

use super::decode::has_side_effect;
use crate::Instruction;
use crate::analysis::flow::{Flow, conditions, falls_through, is_conditional};

/// These three bound the work for each branch. `half`'s comparisons need about half of each.
const LONGEST_SIDE: usize = 24;
const DEEPEST_NESTING: usize = 12;
const MOST_STEPS: usize = 160;

#[derive(Clone, Copy)]
pub struct Join {
    pub index: usize,
    /// The instructions on all paths from the branch to the join.
    steps: usize,
}

pub struct Joins<'a> {
    code: &'a [Instruction],
    known: HashMap<usize, Option<Join>>,
}

impl<'a> Joins<'a> {
    pub fn new(code: &'a [Instruction]) -> Self {
        Self { code, known: HashMap::new() }
    }

    pub fn of(&mut self, branch: usize) -> Option<Join> {
        self.nested(branch, 0)
    }

    fn nested(&mut self, branch: usize, depth: usize) -> Option<Join> {
        if let Some(&known) = self.known.get(&branch) {
            return known;
        }
        if depth == DEEPEST_NESTING || conditions(&self.code[branch]).count() != 1 {
            return None;
        }
        // A path that comes back to its branch is a loop, and ends here.
        self.known.insert(branch, None);
        let start = |index| vec![Join { index, steps: 0 }];
        let mut sides = [start(self.code[branch].target?), start(branch + 1)];
        let mut join = None;
        for _ in 0..2 * LONGEST_SIDE {
            join = meeting(&sides);
            // Going on with the side that is behind keeps the search from running past the join.
            sides.sort_by_key(|side| side.last().map(|end| end.index));
            if join.is_some() || !sides.iter_mut().any(|side| self.extend(side, depth)) {
                break;
            }
        }
        let join = join.filter(|join| {
            join.steps <= MOST_STEPS && join.index != branch && join.index < self.code.len()
        });
        self.known.insert(branch, join);
        join
    }

    /// Adds the next instruction that every path of a side reaches, if there is one.
    fn extend(&mut self, side: &mut Vec<Join>, depth: usize) -> bool {
        let next =
            side.last().filter(|_| side.len() < LONGEST_SIDE).and_then(|&Join { index, steps }| {
                let instruction = self.code.get(index)?;
                let step = match Flow::of(instruction) {
                    Flow::Next if !has_side_effect(instruction) => {
                        Join { index: index + 1, steps: 0 }
                    }
                    Flow::Jump if is_conditional(instruction) => self.nested(index, depth + 1)?,
                    Flow::Jump => Join { index: instruction.target?, steps: 0 },
                    _ => return None,
                };
                Some(Join { index: step.index, steps: steps + step.steps + 1 })
            });
        side.extend(next);
        next.is_some()
    }

    /// Whether a few straight instructions lead from here to a trap, as a panic does.
    pub fn leads_to_trap(&self, start: usize) -> bool {
        let mut index = start;
        let mut has_called = false;
        for _ in 0..LONGEST_SIDE {
            let Some(instruction) = self.code.get(index) else { break };
            match Flow::of(instruction) {
                Flow::Trap => return true,
                // LLVM follows a call that never returns with an exit.
                Flow::Exit => return has_called && !falls_through(instruction),
                Flow::Call if instruction.target.is_none() => has_called = true,
                Flow::Next => {}
                _ if is_conditional(instruction) => break,
                _ => {
                    let Some(target) = instruction.target else { break };
                    index = target;
                    continue;
                }
            }
            index += 1;
        }
        false
    }
}

fn meeting([first, second]: &[Vec<Join>; 2]) -> Option<Join> {
    let meets = |side: &[Join], other: &[Join]| {
        let end = side.last()?;
        let met = other.iter().find(|step| step.index == end.index)?;
        Some(Join { index: end.index, steps: end.steps + met.steps })
    };
    meets(first, second).or_else(|| meets(second, first))
}
