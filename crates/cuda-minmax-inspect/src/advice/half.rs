//! Recognises a 16-bit float min or max in integer instructions, by trying it on sample values.

use std::collections::BTreeSet;

use super::Pattern;
use super::extremum::Extremum;
use super::trial::Trial;
use super::values::{Direction, Graph, Id, Logic, Number, Value};

const SIGN: u16 = 0x8000;
const NAN: u16 = 0x7fff;
/// Finite in both formats.
const LARGEST_SAMPLE: u16 = 0x7bff;
const MAGNITUDES: [u16; 4] = [1, 0x3c00, 0x4001, LARGEST_SAMPLE];
/// The selects that one min or max may consist of.
const MAX_TREE_SIZE: usize = 8;

/// Whether a value is the test of a magnitude against the infinity of f16 or bf16.
pub fn is_nan_test(graph: &Graph, value: Value) -> bool {
    matches!(value, Value::Compare(_, Number::Unsigned(16), [_, bound])
        if matches!(graph.constant(bound), Some(0x7c00 | 0x7c01 | 0x7f80 | 0x7f81)))
}

/// The min or max that a tree of selects computes, if it orders 16-bit floats.
pub fn extremum(graph: &Graph, id: Id, condition: Id, arms: [Id; 2]) -> Option<Extremum> {
    // The NaN tests and the comparison each add a level, in an order that LLVM chooses.
    let mut leaves = BTreeSet::from(arms);
    for _ in 0..MAX_TREE_SIZE {
        if let Ok(operands) = Vec::from_iter(leaves.iter().copied()).try_into()
            && let Some(extremum) = match_operands(graph, id, condition, operands)
        {
            return Some(extremum);
        }
        let (inner, arms) =
            leaves.iter().rev().find_map(|&leaf| Some((leaf, graph.value(leaf).get_arms()?)))?;
        leaves.remove(&inner);
        leaves.extend(arms);
    }
    None
}

fn match_operands(graph: &Graph, id: Id, condition: Id, operands: [Id; 2]) -> Option<Extremum> {
    let constants = operands.map(|operand| graph.constant(operand).map(|bits| bits as u16));
    // A bound's neighbours show whether the comparison is with the bound itself.
    let neighbours = constants
        .into_iter()
        .flatten()
        .flat_map(|bits| [bits.wrapping_sub(1), bits.wrapping_add(1)]);
    // Next to a magnitude, LLVM knows that the running extreme is no negative number either.
    let has_magnitude = operands.iter().any(|&operand| is_magnitude(graph, operand));
    let samples: Vec<u16> =
        (MAGNITUDES.into_iter().flat_map(|magnitude| [magnitude, magnitude | SIGN]))
            .chain(neighbours.filter(|bits| bits & !SIGN <= LARGEST_SAMPLE))
            .filter(|bits| !has_magnitude || bits & SIGN == 0)
            .collect();
    let [firsts, seconds] =
        constants.map(|constant| constant.map_or(samples.clone(), |bits| vec![bits]));

    let mut trial = Trial::new(graph);
    let mut run = |bits: [u16; 2]| {
        let inputs = [0, 1].map(|position| (operands[position], bits[position].into()));
        trial.evaluate(id, &inputs).map(|result| result as u16)
    };
    let rank = |bits: u16| i32::from(bits & !SIGN) * if bits & SIGN == 0 { 1 } else { -1 };
    let mut found = None;
    for &first in &firsts {
        for &second in seconds.iter().filter(|&&second| rank(second) != rank(first)) {
            let result = run([first, second]).filter(|result| [first, second].contains(result))?;
            let direction =
                Direction::Min.reversed_if(rank(result) > rank(first).min(rank(second)));
            if *found.get_or_insert(direction) != direction {
                return None;
            }
        }
    }
    let keeps_nan = [[NAN, seconds[0]], [firsts[0], NAN]].map(|inputs| run(inputs) == Some(NAN));
    let tests_nan = trial.visited.iter().any(|&part| is_nan_test(graph, graph.value(part)));
    Some(Extremum {
        direction: found.filter(|_| tests_nan)?,
        number: Number::Float(16),
        operands,
        spelling: Some((Pattern::SoftwareHalf, condition)),
        keeps_nan,
    })
}

fn is_magnitude(graph: &Graph, id: Id) -> bool {
    matches!(graph.value(id), Value::Logic(Logic::And, [_, mask])
        if graph.constant(mask) == Some((!SIGN).into()))
}
