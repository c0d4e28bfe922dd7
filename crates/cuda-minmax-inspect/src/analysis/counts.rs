//! Adds up a function's instructions.

use rustc_hash::FxHashMap;

use super::Flow;
use super::registers::{is_compare, is_predicate, result_count};
use crate::kernel::Resources;
use crate::{BranchKind, Counts, Instruction, Isa};

pub fn count(code: &[Instruction], isa: Isa, resources: Resources) -> Counts {
    let Resources { registers, spill_bytes, local_bytes } = resources;
    let mut counts = Counts {
        instructions: code.len(),
        registers,
        spill_bytes,
        local_bytes,
        ..Counts::default()
    };
    for instruction in code {
        match instruction.branch {
            Some(BranchKind::Divergent) => counts.branches.divergent += 1,
            Some(BranchKind::Uniform) => counts.branches.uniform += 1,
            Some(BranchKind::Loop) => counts.branches.loops += 1,
            Some(BranchKind::EarlyExit) => counts.branches.early_exits += 1,
            None => {}
        }
        counts.calls += usize::from(Flow::of(instruction) == Flow::Call);
        counts.traps += usize::from(Flow::of(instruction) == Flow::Trap);
        counts.local_accesses += usize::from(is_local_access(instruction));
        if is_min_max(instruction) {
            counts.min_max += 1;
            counts.fused_min_max += usize::from(is_fused(instruction));
        }
    }
    count_selects(code, &mut counts);
    if isa == Isa::Sass && counts.local_accesses == 0 {
        counts.spill_bytes.get_or_insert(0);
    }
    counts
}

pub fn is_local_access(instruction: &Instruction) -> bool {
    match instruction.mnemonic() {
        "LDL" | "STL" => true,
        "ld" | "st" => instruction.has_modifier("local"),
        _ => false,
    }
}

fn names_min_max(instruction: &Instruction) -> bool {
    instruction.modifiers().any(|modifier| matches!(modifier, "MIN" | "MAX" | "min" | "max"))
}

fn is_min_max(instruction: &Instruction) -> bool {
    match instruction.mnemonic() {
        "min" | "max" => true,
        "REDUX" | "CREDUX" | "ATOM" | "ATOMG" | "ATOMS" | "RED" | "REDG" | "redux" | "atom"
        | "red" => names_min_max(instruction),
        other => other.trim_end_matches(['2', '3']).ends_with("MNMX"),
    }
}

fn is_fused(min_max: &Instruction) -> bool {
    match min_max.mnemonic() {
        "VHMNMX" | "VIADDMNMX" => true,
        "min" | "max" => min_max.operands().count() == 4,
        other => other.ends_with("MNMX3"),
    }
}

/// A compare, and the selects that have read its predicate.
struct Compare<'a> {
    instruction: &'a Instruction,
    /// For a 64-bit compare, the one of the low halves.
    low_half: Option<&'a Instruction>,
    selects: Vec<&'a Instruction>,
}

fn count_selects(code: &[Instruction], counts: &mut Counts) {
    let is_select = |own: &Instruction| matches!(own.mnemonic(), "SEL" | "FSEL" | "USEL" | "selp");
    let is_move =
        |own: &Instruction| own.opcode().split('.').any(|word| word.eq_ignore_ascii_case("mov"));
    let mut compares: Vec<Compare> = Vec::new();
    let mut writers: FxHashMap<&str, usize> = FxHashMap::default();
    for instruction in code {
        let last_input = || instruction.operands().last().map(|last| last.trim_start_matches('!'));
        let writer = || last_input().and_then(|predicate| writers.get(predicate).copied());
        // A guarded move is a select in another form.
        if let Some(guard) =
            instruction.guard().filter(|_| is_select(instruction) || is_move(instruction))
            && let Some(&index) = writers.get(guard.trim_start_matches('!'))
        {
            compares[index].selects.push(instruction);
        }
        if is_select(instruction) {
            if let Some(index) = writer() {
                compares[index].selects.push(instruction);
            }
        } else if is_compare(instruction.mnemonic()) || instruction.mnemonic() == "setp" {
            let low_half = instruction.has_modifier("EX").then(writer).flatten();
            let low_half = low_half.map(|index| compares[index].instruction);
            let results = instruction.operands().take(if instruction.is_ptx() { 1 } else { 2 });
            let results =
                results.flat_map(|pair| pair.split('|')).filter(|own| !own.ends_with("PT"));
            writers.extend(results.map(|predicate| (predicate, compares.len())));
            compares.push(Compare { instruction, low_half, selects: Vec::new() });
        } else if !instruction.is_ptx() && instruction.operands().take(3).any(is_predicate) {
            for result in instruction.operands().take(result_count(instruction)) {
                match result {
                    "PR" => writers.clear(),
                    _ => drop(writers.remove(result)),
                }
            }
        }
    }
    for compare in &compares {
        if names_min_max(compare.instruction) || compare.is_wide_integer_min_max() {
            counts.wide_min_max += 1;
        } else if !compare.selects.is_empty() {
            counts.compare_selects += 1;
        }
    }
}

impl Compare<'_> {
    /// Whether the selects choose between the very halves that were compared.
    fn is_wide_integer_min_max(&self) -> bool {
        let is_selected = |half: &Instruction| {
            self.selects.iter().any(|select| sorted_pair(select, 1) == sorted_pair(half, 2))
        };
        self.instruction.modifiers().any(|modifier| matches!(modifier, "LT" | "LE" | "GT" | "GE"))
            && self.low_half.is_some_and(|low| is_selected(low) && is_selected(self.instruction))
    }
}

fn sorted_pair(instruction: &Instruction, first: usize) -> [Option<&str>; 2] {
    let mut operands = instruction.operands().skip(first).map(|own| own.trim_end_matches(".reuse"));
    let mut pair = [operands.next(), operands.next()];
    pair.sort_unstable();
    pair
}
