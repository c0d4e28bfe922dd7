//! Turns instructions of either language into the few operations that the patterns are made of.

use super::values::{Direction, Logic, Number, Relation, Value};
use crate::Instruction;
use crate::analysis::registers::{is_predicate, result_count};

/// What an instruction gives its first result.
pub enum Operation<'a> {
    Copy(&'a str),
    /// From a 64-bit integer to a 32-bit one.
    Truncate(&'a str),
    Compute(Value<&'a str>),
    /// A SASS compare, combined with another predicate.
    Combine(Logic, Value<&'a str>, &'a str),
}

/// How many operands at the front are results.
pub fn results(instruction: &Instruction) -> usize {
    if !instruction.is_ptx() {
        return result_count(instruction);
    }
    let is_barrier = instruction.mnemonic().starts_with("bar") && !instruction.has_modifier("red");
    usize::from(
        !is_barrier && instruction.operands().next().is_some_and(|first| !first.starts_with('[')),
    )
}

/// Whether a branch around the instruction does more than choose a value.
pub fn has_side_effect(instruction: &Instruction) -> bool {
    let mnemonic = instruction.mnemonic();
    results(instruction) == 0
        || mnemonic.starts_with("ATOM")
        || matches!(mnemonic, "atom" | "shfl" | "SHFL")
}

/// The operation, and which operand receives it.
pub fn decode<'a>(
    instruction: &Instruction,
    operands: &[&'a str],
) -> Option<(usize, Operation<'a>)> {
    use Operation::{Combine, Compute, Copy, Truncate};
    let has = |modifier| instruction.has_modifier(modifier);
    let select = |condition, arms| Value::Select { condition, arms, by_branch: false };
    let native = |direction, operands| {
        let (number, keeps_nan) = (number(instruction)?, has("NaN") || has("NAN"));
        Some(Compute(Value::Native { direction, number, keeps_nan, operands }))
    };
    let compare = |operands| {
        let relation = instruction.modifiers().find_map(relation)?;
        Some(Value::Compare(relation, number(instruction)?, operands))
    };
    let operation = match (instruction.mnemonic(), operands) {
        ("mov", &[_, source]) => Copy(source),
        ("MOV", &[_, source]) if !has("64") => Copy(source),
        ("IMAD", &[_, "RZ", "RZ", source]) if has("MOV") => Copy(source),
        ("cvt", &[_, source]) => match instruction.opcode() {
            "cvt.u64.u32" | "cvt.s64.s32" => Compute(Value::Extend(source)),
            "cvt.u32.u64" => Truncate(source),
            _ => return None,
        },
        ("add", &[_, a, b]) if instruction.opcode() == "add.s16" => Compute(Value::Sum([a, b])),
        ("not", &[_, input]) if has("pred") => Compute(Value::Not(input)),
        ("and", &[_, a, b]) => Compute(Value::Logic(Logic::And, [a, b])),
        ("or", &[_, a, b]) => Compute(Value::Logic(Logic::Or, [a, b])),
        ("xor", &[_, a, b]) => Compute(Value::Logic(Logic::Xor, [a, b])),
        ("PLOP3", &[_, "PT", "PT", "PT", "PT", "0x80", _]) => Compute(Value::Constant(u64::MAX)),
        ("setp", &[_, a, b]) => Compute(compare([a, b])?),
        ("FSETP" | "ISETP", &[_, "PT", a, b, "PT"]) if has("AND") => Compute(compare([a, b])?),
        ("FSETP" | "ISETP", &[_, "PT", a, b, other]) if has("AND") || has("OR") => {
            Combine(if has("AND") { Logic::And } else { Logic::Or }, compare([a, b])?, other)
        }
        ("selp" | "SEL" | "FSEL", &[_, a, b, condition]) => Compute(select(condition, [a, b])),
        ("min" | "max", _) if has("abs") || has("relu") => return None,
        ("min", &[_, a, b]) => native(Direction::Min, [a, b])?,
        ("max", &[_, a, b]) => native(Direction::Max, [a, b])?,
        ("FMNMX" | "IMNMX" | "VIMNMX", &[_, a, b, which @ ("PT" | "!PT")])
            if !has("XORSIGN") && !has("RELU") =>
        {
            native(Direction::Min.reversed_if(which == "!PT"), [a, b])?
        }
        ("shfl", &[_, source, step, last_lane, _]) | ("SHFL", &[_, _, source, step, last_lane])
            if ["bfly", "down", "BFLY", "DOWN"].into_iter().any(has) =>
        {
            Compute(Value::Shuffle { source, step, last_lane })
        }
        ("atom" | "ATOM" | "ATOMG" | "ATOMS", &[.., expected, new]) if has("cas") || has("CAS") => {
            Compute(Value::CompareAndSwap { expected, new })
        }
        _ => return None,
    };
    // A SASS shuffle or atomic names a predicate before its result.
    let is_second =
        matches!(operation, Compute(Value::Shuffle { .. } | Value::CompareAndSwap { .. }))
            && is_predicate(operands[0])
            && !instruction.is_ptx();
    Some((usize::from(is_second), operation))
}

fn relation(modifier: &str) -> Option<Relation> {
    let (less, equal, greater) = match modifier.get(..2)? {
        "lt" | "LT" | "lo" => (true, false, false),
        "le" | "LE" | "ls" => (true, true, false),
        "gt" | "GT" | "hi" => (false, false, true),
        "ge" | "GE" | "hs" => (false, true, true),
        "eq" | "EQ" => (false, true, false),
        "ne" | "NE" => (true, false, true),
        _ => return None,
    };
    Some(Relation { less, equal, greater, unordered: modifier.len() > 2 })
}

/// The type of the operands, unless they are packed.
fn number(instruction: &Instruction) -> Option<Number> {
    if instruction.mnemonic().starts_with('F') {
        return Some(Number::Float(32));
    }
    let last = instruction.modifiers().next_back();
    if !instruction.is_ptx() {
        let is_other = |modifier: &str| modifier.contains("64") || modifier.contains("16");
        let number =
            if instruction.has_modifier("U32") { Number::Unsigned(32) } else { Number::Signed(32) };
        return (!instruction.modifiers().any(is_other)).then_some(number);
    }
    let (kind, bits) = last?.split_at(last?.find(|digit: char| digit.is_ascii_digit())?);
    let bits = bits.parse().ok().filter(|bits| matches!(bits, 16 | 32 | 64))?;
    match kind {
        "f" | "bf" => Some(Number::Float(bits)),
        "s" => Some(Number::Signed(bits)),
        "u" | "b" => Some(Number::Unsigned(bits)),
        _ => None,
    }
}

/// The bits of an operand that is a literal.
pub fn literal(instruction: &Instruction, operand: &str) -> Option<u64> {
    if operand == "RZ" {
        return Some(0);
    }
    let magnitude = operand.trim_start_matches(['-', '+']);
    if !magnitude.starts_with(|first: char| first.is_ascii_digit()) && magnitude != "INF" {
        return None;
    }
    let bits = match magnitude.split_at_checked(2) {
        Some(("0x" | "0f" | "0F" | "0d" | "0D", digits)) => u64::from_str_radix(digits, 16).ok()?,
        _ if instruction.is_ptx() => magnitude.parse().ok()?,
        _ => return Some(operand.parse::<f32>().ok()?.to_bits().into()),
    };
    Some(if operand.starts_with('-') { bits.wrapping_neg() } else { bits })
}
