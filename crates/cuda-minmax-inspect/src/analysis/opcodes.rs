//! What is known of each SASS opcode: what its results depend on, and how wide its operands are.
//!
//! NVIDIA lists the opcodes but not their operands, so an opcode that is missing here is assumed to
//! write as much as it could.

use crate::Instruction;

/// What an instruction's results depend on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dependence {
    /// Its source operands alone: lanes with equal operands get equal results.
    Operands,
    /// The lanes that execute it together, all of which get the same result.
    ActiveLanes,
    /// Anything else, such as the lane's index or its private memory.
    Lane,
    /// It writes no register.
    NoResult,
    /// The opcode is not known, nor which of its operands are results.
    Unknown,
}

pub fn get_dependence(instruction: &Instruction) -> Dependence {
    use Dependence::{ActiveLanes, Lane, NoResult, Operands, Unknown};
    let is_block_constant = |source: &str| source.starts_with("SR_CTAID") || source == "SRZ";
    match instruction.mnemonic() {
        "MOV" | "SEL" | "FSEL" | "PRMT" | "LOP3" | "PLOP3" | "SHF" | "SHL" | "SHR" | "LEA"
        | "SGXT" | "BMSK" | "BREV" | "FLO" | "POPC" | "IADD" | "IADD3" | "VIADD" | "IMAD"
        | "IMUL" | "IDP" | "IABS" | "VABSDIFF" | "VABSDIFF4" | "IMNMX" | "VIMNMX" | "VIMNMX3"
        | "VIADDMNMX" | "ISETP" | "FADD" | "FMUL" | "FFMA" | "FADD2" | "FMUL2" | "FFMA2"
        | "FMNMX" | "FMNMX3" | "FSET" | "FSETP" | "FCHK" | "MUFU" | "HADD2" | "HMUL2" | "HFMA2"
        | "HMNMX2" | "VHMNMX" | "HSET2" | "HSETP2" | "DADD" | "DMUL" | "DFMA" | "DSETP" | "F2F"
        | "F2FP" | "F2I" | "F2IP" | "I2F" | "I2FP" | "I2I" | "I2IP" | "FRND" | "LEPC" => Operands,
        "S2R" | "CS2R" if instruction.operands().any(is_block_constant) => Operands,
        // A volatile or atomic load may race with a store. A generic one may read local memory.
        "LDG" if instruction.has_modifier("STRONG") || instruction.has_modifier("MMIO") => Lane,
        "LDC" | "LDS" | "LDG" => Operands,
        "VOTE" | "VOTEU" | "REDUX" | "CREDUX" => ActiveLanes,
        "S2R" | "CS2R" | "LD" | "LDL" | "LDSM" | "MOVM" | "ATOM" | "ATOMG" | "ATOMS" | "SHFL"
        | "MATCH" | "P2R" | "R2P" | "B2R" | "BMOV" | "R2UR" | "QSPC" | "HMMA" | "IMMA" | "DMMA"
        | "BMMA" | "TEX" | "TLD" | "TLD4" | "TXD" | "TXQ" | "TMML" | "SULD" => Lane,
        "ST" | "STG" | "STS" | "STL" | "STSM" | "SUST" | "RED" | "REDG" | "LDGSTS" | "CCTL"
        | "BAR" | "BREAK" | "WARPSYNC" | "NANOSLEEP" => NoResult,
        _ => Unknown,
    }
}

pub fn writes_two_vectors(instruction: &Instruction) -> bool {
    matches!(instruction.mnemonic(), "TEX" | "TLD" | "TLD4" | "TXD" | "TXQ" | "TMML")
        || instruction.has_modifier("256")
}

/// How many consecutive registers a result stands for: exact for [`Dependence::Operands`], else an
/// upper bound.
pub fn get_result_width(instruction: &Instruction) -> u8 {
    let has = |modifier| instruction.has_modifier(modifier);
    match instruction.mnemonic() {
        _ if get_dependence(instruction) == Dependence::Unknown => u8::MAX,
        "HMMA" | "IMMA" | "DMMA" | "BMMA" => 8,
        "LDSM" | "SULD" | "ATOM" | "ATOMG" => 4,
        _ if writes_two_vectors(instruction) => 4,
        "CS2R" => get_pair_width(!has("32")),
        "F2F" => get_pair_width(get_float_types(instruction).next() == Some("F64")),
        "I2F" => get_pair_width(has("F64")),
        "F2I" => get_pair_width(has("S64") || has("U64")),
        "IMAD" | "IMUL" if has("WIDE") => 2,
        _ => get_common_width(instruction),
    }
}

/// The most consecutive registers that the source operand at `position` stands for.
pub fn get_source_width(instruction: &Instruction, position: usize) -> u8 {
    let has = |modifier| instruction.has_modifier(modifier);
    match instruction.mnemonic() {
        "LDC" | "LDS" | "LDL" | "STL" => 1,
        "LDG" => 2,
        "F2F" => get_pair_width(get_float_types(instruction).last() == Some("F64")),
        "I2F" => get_pair_width(has("S64") || has("U64")),
        "F2I" => get_pair_width(has("F64")),
        // Only the addend is a pair.
        "IMAD" if has("WIDE") || has("HI") => get_pair_width(position == 2),
        _ => get_common_width(instruction),
    }
}

/// The width of an instruction whose results and sources have one type.
fn get_common_width(instruction: &Instruction) -> u8 {
    match instruction.mnemonic() {
        // A funnel shift names both halves of its 64-bit input.
        "SHF" => 1,
        "DADD" | "DMUL" | "DFMA" | "DSETP" | "FADD2" | "FMUL2" | "FFMA2" | "LEPC" => 2,
        _ if instruction.has_modifier("128") => 4,
        _ => get_pair_width(
            instruction
                .modifiers()
                .any(|modifier| matches!(modifier, "64" | "F64" | "S64" | "U64")),
        ),
    }
}

fn get_pair_width(is_pair: bool) -> u8 {
    1 + u8::from(is_pair)
}

/// The type of a conversion's result, then that of its source.
fn get_float_types(instruction: &Instruction) -> impl Iterator<Item = &str> {
    instruction.modifiers().filter(|modifier| matches!(*modifier, "F16" | "BF16" | "F32" | "F64"))
}
