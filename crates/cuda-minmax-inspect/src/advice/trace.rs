//! Runs a function on symbols, to build its graph of values.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::decode::{Operation, decode, literal, results};
use super::joins::Joins;
use super::registers::{Name, Registers, name, names};
use super::values::{Graph, Id, Value};
use crate::Instruction;
use crate::analysis::flow::{Flow, conditions, falls_through, is_conditional};
use crate::analysis::opcodes::get_result_width;

/// How many of the latest branch conditions are kept for a compare-and-swap.
const RECENT_CONDITIONS: usize = 4;

pub fn trace(code: &[Instruction]) -> Graph {
    let ptx = code.iter().filter(|instruction| instruction.is_ptx());
    let written = ptx.flat_map(|own| own.operands().take(results(own))).flat_map(names);
    let mut arrivals = vec![0; code.len() + 1];
    for (index, instruction) in code.iter().enumerate() {
        successors(index, instruction).for_each(|next| arrivals[next] += 1);
    }
    let mut tracer = Tracer {
        code,
        graph: Graph::default(),
        registers: Registers::new(written),
        ptx_readers: find_ptx_readers(code),
        joins: Joins::new(code),
        arrivals,
        visited: vec![false; code.len()],
        region: Vec::new(),
        passed: Vec::new(),
        operands: Vec::new(),
    };
    for start in 0..code.len() {
        if !tracer.visited[start] {
            tracer.forget();
            tracer.walk(start);
        }
    }
    tracer.graph
}

/// For each PTX register, the indices of the instructions that read it.
fn find_ptx_readers(code: &[Instruction]) -> FxHashMap<Name<'_>, Vec<usize>> {
    let mut readers = FxHashMap::<_, Vec<_>>::default();
    for (index, instruction) in code.iter().enumerate().filter(|(_, own)| own.is_ptx()) {
        let is_computation = Flow::of(instruction) == Flow::Next;
        let sources =
            instruction.operands().skip(if is_computation { results(instruction) } else { 0 });
        for name in sources.chain(instruction.guard()).flat_map(names) {
            readers.entry(name).or_default().push(index);
        }
    }
    readers
}

fn successors(index: usize, instruction: &Instruction) -> impl Iterator<Item = usize> {
    falls_through(instruction).then_some(index + 1).into_iter().chain(instruction.target)
}

struct Tracer<'a> {
    code: &'a [Instruction],
    graph: Graph,
    registers: Registers<'a>,
    ptx_readers: FxHashMap<Name<'a>, Vec<usize>>,
    joins: Joins<'a>,
    /// How many ways lead to each instruction.
    arrivals: Vec<usize>,
    visited: Vec<bool>,
    /// The instructions of the current step: one, or a branch with both its sides.
    region: Vec<usize>,
    /// The branch conditions on the way here, and whether each held.
    passed: Vec<(Id, bool)>,
    /// Spares an allocation for each instruction.
    operands: Vec<&'a str>,
}

impl<'a> Tracer<'a> {
    fn forget(&mut self) {
        self.registers.forget();
        self.passed.clear();
    }

    fn walk(&mut self, mut index: usize) {
        while self.visited.get(index) == Some(&false) {
            self.region.clear();
            let Some(next) = self.step(index) else { return };
            if self.arrivals[next] > 1 && self.arrivals[next] > self.arrivals_from_region(next) {
                self.forget();
            }
            index = next;
        }
    }

    fn arrivals_from_region(&mut self, join: usize) -> usize {
        self.region.sort_unstable();
        self.region.dedup();
        let edges = self.region.iter().flat_map(|&index| successors(index, &self.code[index]));
        edges.filter(|&next| next == join).count()
    }

    /// Runs one instruction or one short branch, and says where to go on.
    fn step(&mut self, index: usize) -> Option<usize> {
        let instruction = &self.code[index];
        self.visited[index] = true;
        self.region.push(index);
        match Flow::of(instruction) {
            Flow::Next => self.compute(index),
            Flow::Jump if !is_conditional(instruction) => return instruction.target,
            Flow::Jump if let Some(join) = self.joins.of(index) => {
                self.both_sides(index, join.index);
                return Some(join.index);
            }
            _ => return self.transfer(index),
        }
        Some(index + 1)
    }

    fn transfer(&mut self, index: usize) -> Option<usize> {
        let instruction = &self.code[index];
        let panics = self.joins.leads_to_trap(instruction.target.unwrap_or(index));
        let skips_panic = instruction.target.filter(|_| self.joins.leads_to_trap(index + 1));
        // `BRA.DIV` only picks another way to run the same shuffles.
        if is_conditional(instruction) && !instruction.has_modifier("DIV") {
            self.graph.branches.insert(index);
        }
        for condition in conditions(instruction) {
            let condition = self.read(index, condition);
            self.graph.note_reader(condition);
            self.passed.push((condition, skips_panic.is_some()));
            if panics || skips_panic.is_some() {
                self.graph.assertions.push(condition);
            }
        }
        if Flow::of(instruction) == Flow::Call && !panics {
            self.forget();
        } else if let Some(target) = skips_panic {
            // What falls through from a panic never arrives.
            self.region.push(target.saturating_sub(1));
            return Some(target);
        }
        falls_through(instruction).then_some(index + 1)
    }

    /// Runs both sides of a branch, and makes a select of each register that they leave different.
    fn both_sides(&mut self, branch: usize, join: usize) {
        let instruction = &self.code[branch];
        let condition = self.read(branch, conditions(instruction).next().unwrap_or_default());
        let region_start = self.region.len();
        let sides = [instruction.target, Some(branch + 1)].map(|mut next| {
            self.registers.open_side();
            while let Some(index) = next.filter(|&index| index != join) {
                next = self.step(index);
            }
            self.registers.close_side()
        });
        for name in sides.iter().flat_map(|side| side.keys().copied()).collect::<BTreeSet<_>>() {
            // A select of a dead temporary would count as another use of the condition.
            let is_inside = |reader| self.region[region_start..].contains(reader);
            if self.ptx_readers.get(&name).is_some_and(|readers| readers.iter().all(is_inside)) {
                continue;
            }
            let arms = sides
                .each_ref()
                .map(|side| side.get(&name).copied().unwrap_or_else(|| self.held(branch, name)));
            let merged = match arms[0] == arms[1] {
                true => arms[0],
                false => self.graph.add(Value::Select { condition, arms, by_branch: true }, branch),
            };
            self.registers.set(name, merged);
        }
    }

    fn compute(&mut self, index: usize) {
        let instruction = &self.code[index];
        let mut operands = std::mem::take(&mut self.operands);
        operands.clear();
        operands.extend(instruction.operands());
        let (written, read) = operands.split_at(results(instruction).min(operands.len()));

        let decoded =
            decode(instruction, &operands).filter(|(at, _)| !operands[*at].starts_with('{'));
        let known = decoded.and_then(|(at, operation)| {
            let result = names(operands[at]).next()?;
            let value = self.evaluate(index, operation);
            Some((result, self.under_guard(index, result, value)))
        });
        if known.is_none() {
            for operand in read.iter().copied().chain(instruction.guard()) {
                // Only a condition's readers matter, and in SASS that is a predicate.
                let operand = operand.trim_start_matches('!');
                if (instruction.is_ptx() || operand.starts_with('P'))
                    && let Some(value) = self.registers.get(name(operand))
                {
                    self.graph.note_reader(value);
                }
            }
        }
        self.overwrite(index, written, known);
        self.operands = operands;
    }

    fn evaluate(&mut self, index: usize, operation: Operation<'a>) -> Id {
        let value = match operation {
            Operation::Copy(source) => return self.read(index, source),
            Operation::Truncate(source) => {
                let source = self.read(index, source);
                match self.graph.value(source) {
                    Value::Extend(original) => return original,
                    _ => Value::Unknown,
                }
            }
            Operation::Compute(value) => value.map(|operand| self.read(index, operand)),
            Operation::Combine(logic, compare, other) => {
                let compare = self.evaluate(index, Operation::Compute(compare));
                Value::Logic(logic, [compare, self.read(index, other)])
            }
        };
        let id = self.graph.add(value, index);
        if matches!(value, Value::CompareAndSwap { .. }) {
            let recent = self.passed.iter().rev().take(RECENT_CONDITIONS);
            self.graph.reached_when.insert(id, recent.copied().collect());
        }
        id
    }

    fn under_guard(&mut self, index: usize, result: Name<'a>, value: Id) -> Id {
        let Some(guard) = self.code[index].guard() else { return value };
        let (condition, arms) = (self.read(index, guard), [value, self.held(index, result)]);
        self.graph.add(Value::Select { condition, arms, by_branch: false }, index)
    }

    fn overwrite(&mut self, index: usize, written: &[&'a str], known: Option<(Name<'a>, Id)>) {
        let instruction = &self.code[index];
        let width = if instruction.is_ptx() { 1 } else { get_result_width(instruction) };
        for (stem, number) in written.iter().copied().flat_map(names) {
            let count = match stem {
                "PR" => {
                    (0..8).for_each(|number| self.scramble(index, ("P", Some(number))));
                    0
                }
                "R" | "UR" if known.is_none() => u32::from(width),
                _ => 1,
            };
            for offset in 0..count {
                let name = (stem, number.map(|number| number.saturating_add(offset)));
                match known {
                    Some((result, value)) if result == name => self.registers.set(name, value),
                    _ => self.scramble(index, name),
                }
            }
        }
    }

    fn scramble(&mut self, index: usize, name: Name<'a>) {
        if !self.registers.try_clear(name) {
            self.registers.set(name, self.graph.add(Value::Unknown, index));
        }
    }

    fn read(&mut self, index: usize, operand: &'a str) -> Id {
        let operand = operand.strip_suffix(".reuse").unwrap_or(operand);
        if let Some(plain) = operand.strip_prefix('!') {
            let plain = self.held(index, name(plain));
            return self.graph.add(Value::Not(plain), index);
        }
        if let Some(bits) = literal(&self.code[index], operand) {
            return self.graph.add(Value::Constant(bits), index);
        }
        // `-R2`, `|R2|` and `c[0x3][R2]` change with a register of another name.
        let is_derived = operand.starts_with(['-', '|', '~', '{'])
            || (operand.contains(['[', '.']) && operand.contains('R'));
        if is_derived {
            self.graph.add(Value::Unknown, index)
        } else {
            self.held(index, name(operand))
        }
    }

    fn held(&mut self, index: usize, name: Name<'a>) -> Id {
        self.registers.get(name).unwrap_or_else(|| {
            let value = self.graph.add(Value::Unknown, index);
            self.registers.assume(name, value);
            value
        })
    }
}
