//! Where control goes after an instruction.

use crate::Instruction;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    Next,
    Jump,
    IndirectJump,
    Call,
    Return,
    Exit,
    Trap,
}

impl Flow {
    pub fn of(instruction: &Instruction) -> Self {
        match instruction.mnemonic() {
            "BRA" | "JMP" | "bra" => Self::Jump,
            "BRX" | "BRXU" | "JMX" | "JMXU" | "brx" => Self::IndirectJump,
            "CALL" | "call" => Self::Call,
            "RET" => Self::Return,
            "EXIT" | "KILL" | "exit" | "ret" => Self::Exit,
            "BPT" | "trap" | "brkpt" => Self::Trap,
            _ => Self::Next,
        }
    }
}

/// What a transfer of control depends on: its guard, and a SASS jump's operands before the target.
pub fn conditions(instruction: &Instruction) -> impl Iterator<Item = &str> {
    let leading = match Flow::of(instruction) {
        Flow::Jump => instruction.operands().count().saturating_sub(1),
        Flow::Exit => 1,
        _ => 0,
    };
    instruction.guard().into_iter().chain(instruction.operands().take(leading))
}

pub fn is_conditional(instruction: &Instruction) -> bool {
    conditions(instruction).next().is_some()
        || (Flow::of(instruction) == Flow::Jump
            && instruction.modifiers().any(|modifier| matches!(modifier, "DIV" | "CONV")))
}

pub fn falls_through(instruction: &Instruction) -> bool {
    matches!(Flow::of(instruction), Flow::Next | Flow::Call) || is_conditional(instruction)
}
