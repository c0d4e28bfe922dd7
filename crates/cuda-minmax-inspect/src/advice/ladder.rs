//! Recognises a min, max, argmin or argmax over a warp in five shuffles.

use std::collections::BTreeSet;

use super::finding::Nan;
use super::trial::Trial;
use super::values::{Direction, Graph, Id, Number, Value, same_pair};

const LAST_LANE: u64 = 31;
const RUNG_COUNT: usize = 5;
/// How many values are searched for the shuffles that a rung's result comes from.
const MAX_RUNG_SIZE: usize = 32;
/// Ascending both as `f32` and as integers.
const LOW: u32 = 1.0_f32.to_bits();
const HIGH: u32 = 2.0_f32.to_bits();

/// What a rung passes on.
#[derive(Clone, Copy, PartialEq)]
pub enum Output {
    Value,
    Index,
}

pub struct Ladder {
    pub direction: Direction,
    pub number: Number,
    pub nan: Nan,
    pub has_index: bool,
    /// Its shuffles, compares and selects.
    pub parts: Vec<Id>,
}

/// A lane's own value, and the copy from another lane.
type Pair = [Id; 2];

/// One step, which keeps the better of two lanes' values.
struct Rung {
    direction: Direction,
    number: Number,
    nan: Nan,
    distance: u64,
    values: Pair,
    indices: Option<Pair>,
    parts: Vec<Id>,
}

/// The ladder whose last rung gives `id` as its `output`.
pub fn match_ladder(graph: &Graph, id: Id, output: Output) -> Option<Ladder> {
    let mut rungs = vec![match_rung(graph, id, output)?];
    while let Some(later) = rungs.last().filter(|_| rungs.len() < RUNG_COUNT) {
        let mut rung = match_rung(graph, later.values[0], Output::Value)?;
        if let Some([index, _]) = later.indices {
            let of_index = match_rung(graph, index, Output::Index)
                .filter(|own| (own.values, own.direction) == (rung.values, rung.direction))?;
            rung.indices = of_index.indices;
            rung.parts.extend(of_index.parts);
        }
        if (rung.direction, rung.number) != (later.direction, later.number) {
            return None;
        }
        rungs.push(rung);
    }
    let Rung { direction, number, nan, .. } = rungs[0];
    let covers_warp = rungs.iter().fold(0, |all, rung| all | rung.distance) == LAST_LANE;
    // A ladder that can be left early serves a width that is known only at run time.
    let shuffles = rungs.iter().map(|rung| graph.nodes[rung.values[1]].at);
    let extent = shuffles.clone().min()?..shuffles.max()?;
    (covers_warp && graph.branches.range(extent).next().is_none()).then(|| Ladder {
        direction,
        number,
        nan,
        has_index: rungs.iter().any(|rung| rung.indices.is_some()),
        parts: rungs.into_iter().flat_map(|rung| rung.parts).collect(),
    })
}

fn match_rung(graph: &Graph, id: Id, output: Output) -> Option<Rung> {
    let (distance, pairs) = find_shuffles(graph, id)?;
    let evaluate = |values, indices| evaluate_rung(graph, id, output, distance, values, indices);
    match pairs[..] {
        [values] => evaluate(values, None),
        [a, b] => evaluate(a, Some(b)).or_else(|| evaluate(b, Some(a))),
        _ => None,
    }
}

/// The distance of the latest whole-warp shuffle that `id` depends on, and all such shuffles by it.
fn find_shuffles(graph: &Graph, id: Id) -> Option<(u64, Vec<Pair>)> {
    let (mut distance, mut pairs) = (None, Vec::<Pair>::new());
    let mut pending = BTreeSet::from([id]);
    for _ in 0..MAX_RUNG_SIZE {
        let Some(id) = pending.pop_last() else { break };
        match graph.value(id) {
            _ if pairs.iter().any(|&[source, _]| source == id) => {}
            Value::Shuffle { source, step, last_lane } => {
                let step = graph.constant(step).filter(|step| step.is_power_of_two())?;
                if step == *distance.get_or_insert(step) && graph.constant(last_lane)? == LAST_LANE
                {
                    pairs.push([source, id]);
                }
            }
            value => _ = value.map(|input| pending.insert(input)),
        }
    }
    Some((distance?, pairs))
}

/// Tries every order of the two values and of the two indices.
fn evaluate_rung(
    graph: &Graph,
    id: Id,
    output: Output,
    distance: u64,
    values: Pair,
    indices: Option<Pair>,
) -> Option<Rung> {
    let mut trial = Trial::new(graph);
    // The position of the winner in its pair, for each order of the indices.
    let mut find_winners = |value_bits: [u32; 2]| {
        let [first, second] = [[1, 2], [2, 1]].map(|index_bits| {
            let index_inputs = indices.into_iter().flatten().zip(index_bits);
            let inputs: Vec<_> = values.into_iter().zip(value_bits).chain(index_inputs).collect();
            let result = trial.evaluate(id, &inputs)?;
            let candidates = if output == Output::Value { value_bits } else { index_bits };
            candidates.iter().position(|&bits| bits == result)
        });
        first.zip(second)
    };
    let direction = match [find_winners([LOW, HIGH])?, find_winners([HIGH, LOW])?] {
        [(0, 0), (1, 1)] => Direction::Min,
        [(1, 1), (0, 0)] => Direction::Max,
        _ => return None,
    };
    // `arg_reduce` cannot give a tie to the highest index.
    if find_winners([LOW, LOW])? == (1, 0) {
        return None;
    }
    let nan = f32::NAN.to_bits();
    let nan = match [find_winners([nan, LOW])?, find_winners([LOW, nan])?] {
        [(0, 0), (1, 1)] => Nan::Kept,
        [(1, 1), (0, 0)] => Nan::Ignored,
        _ => Nan::ByPosition,
    };

    // The samples cover all cases only if nothing but the two pairs is compared.
    let mut value_number = None;
    for &part in &trial.visited {
        if let Value::Compare(_, number, operands) | Value::Native { number, operands, .. } =
            graph.value(part)
        {
            if same_pair(operands, values) && number.bits() == 32 {
                value_number = Some(number);
            } else if !indices.is_some_and(|indices| same_pair(operands, indices)) {
                return None;
            }
        }
    }
    let mut parts = trial.visited;
    parts.push(values[1]);
    Some(Rung { direction, number: value_number?, nan, distance, values, indices, parts })
}
