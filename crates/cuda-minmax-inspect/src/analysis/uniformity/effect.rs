//! What one SASS instruction reads and writes.

use super::register_set::RegisterSet;
use crate::Instruction;
use crate::analysis::flow::{Flow, conditions};
use crate::analysis::opcodes::{Dependence, get_dependence, get_result_width, get_source_width};
use crate::analysis::registers::result_count;

pub struct Effect {
    pub dependence: Dependence,
    /// The guard, and the sources on which the results depend. For a branch, its conditions.
    pub reads: RegisterSet,
    pub may_write: RegisterSet,
    /// The part of `may_write` that is written for certain if the guard holds.
    pub overwrites: RegisterSet,
}

impl Effect {
    pub fn new(instruction: &Instruction) -> Self {
        let empty = RegisterSet::default();
        let mut effect = Self {
            dependence: get_dependence(instruction),
            reads: empty,
            may_write: empty,
            overwrites: empty,
        };
        for condition in conditions(instruction) {
            effect.reads |= RegisterSet::from_operand(condition, 1);
        }
        match (Flow::of(instruction), effect.dependence) {
            (Flow::Next, Dependence::Unknown) => {
                for operand in instruction.operands() {
                    effect.reads |= RegisterSet::from_operand(operand, 1);
                    effect.may_write |= RegisterSet::from_operand(operand, u8::MAX);
                }
            }
            (Flow::Next, _) => effect.add_operands(instruction),
            _ => effect.dependence = Dependence::NoResult,
        }
        effect
    }

    fn add_operands(&mut self, instruction: &Instruction) {
        let mut operands = instruction.operands();
        if self.dependence != Dependence::NoResult {
            let width = get_result_width(instruction);
            for result in operands.by_ref().take(result_count(instruction)) {
                self.may_write |= RegisterSet::from_operand(result, width);
            }
        }
        if is_broadcast(instruction) {
            // The value may vary: only the index of the source lane must be uniform.
            self.dependence = Dependence::ActiveLanes;
            operands.next();
        } else if self.dependence == Dependence::ActiveLanes {
            operands.by_ref().for_each(drop);
        }
        if matches!(self.dependence, Dependence::Operands | Dependence::ActiveLanes) {
            self.overwrites = self.may_write;
        }
        // Of a store only the address matters, and of `WARPSYNC` the mask.
        let source_count = if self.dependence == Dependence::NoResult { 1 } else { usize::MAX };
        for (position, source) in operands.take(source_count).enumerate() {
            self.reads |=
                RegisterSet::from_operand(source, get_source_width(instruction, position));
        }
    }
}

/// A shuffle by index over all 32 lanes, as `SHFL.IDX PT, R0, R4, RZ, 0x1f`.
fn is_broadcast(instruction: &Instruction) -> bool {
    instruction.opcode() == "SHFL.IDX" && instruction.operands().last() == Some("0x1f")
}
