//! Which operands of a SASS instruction are its results.

use super::opcodes::writes_two_vectors;
use crate::Instruction;

pub fn is_predicate(operand: &str) -> bool {
    matches!(operand.as_bytes(), [b'P', _] | [b'U', b'P', _])
}

/// How many operands at the front are results.
pub fn result_count(instruction: &Instruction) -> usize {
    let mnemonic = instruction.mnemonic();
    if is_compare(mnemonic) || mnemonic.ends_with("PLOP3") || writes_two_vectors(instruction) {
        return 2;
    }
    let mut operands = instruction.operands().peekable();
    let leading = std::iter::from_fn(|| operands.next_if(|operand| is_predicate(operand))).count();
    if operands.next().is_none_or(|operand| operand.contains('[')) || mnemonic == "FCHK" {
        return leading;
    }
    // Carries follow the sum. A vote's last predicate is its input.
    let most = if mnemonic.starts_with("VOTE") { 1 - leading.min(1) } else { 2 };
    let trailing = operands.take(most).take_while(|operand| is_predicate(operand)).count();
    if mnemonic.starts_with("VOTE") && leading > 0 { 1 } else { leading + 1 + trailing }
}

pub fn is_compare(mnemonic: &str) -> bool {
    mnemonic.ends_with("SETP") || mnemonic.ends_with("SETP2")
}
