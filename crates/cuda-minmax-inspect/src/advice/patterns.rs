//! Matches the patterns on a graph of values, larger ones before their parts.

use std::collections::{HashMap, HashSet};

use super::extremum::{Clamp, Extremum};
use super::finding::{Finding, Meaning, Nan};
use super::ladder::{Output, match_ladder};
use super::values::{Direction, Graph, Id, Number, Value, partner, same_pair};
use super::{Pattern, half};
use crate::analysis::mark_loop_bodies;
use crate::{Arch, Instruction};

/// Before this architecture `warp::reduce` is a shuffle ladder itself.
const FIRST_WITH_REDUX: u32 = 80;

/// How a pattern is spelled, its type, and what it computes.
type Match = (Pattern, Number, Meaning);

pub fn find(graph: &Graph, code: &[Instruction], arch: Arch) -> Vec<Finding> {
    let ids = 0..graph.nodes.len();
    let has_halves = ids.clone().any(|id| half::is_nan_test(graph, graph.value(id)));
    let extrema: Vec<_> = ids.clone().map(|id| Extremum::of(graph, id, has_halves)).collect();
    let mut matcher = Matcher {
        graph,
        code,
        extrema: &extrema,
        assertions: asserted_pairs(graph),
        explained_readers: HashMap::new(),
        swap_partners: find_swaps(&extrema),
        claimed: HashSet::new(),
        in_loop: if graph.reached_when.is_empty() { Vec::new() } else { mark_loop_bodies(code) },
        is_ptx: code.first().is_some_and(Instruction::is_ptx),
    };
    for id in ids.clone() {
        if let Value::Select { condition, .. } = graph.value(id)
            && (extrema[id].is_some() || Clamp::of(graph, &extrema, id).is_some())
        {
            *matcher.explained_readers.entry(condition).or_default() += 1;
        }
    }

    let mut findings = Vec::new();
    let has_shuffles = graph.nodes.iter().any(|node| matches!(node.value, Value::Shuffle { .. }));
    if has_shuffles && arch.number >= FIRST_WITH_REDUX {
        // The ladder of an argmax holds that of a max.
        for output in [Output::Index, Output::Value] {
            findings.extend(matcher.find_all(|matcher, id| matcher.ladder(id, output)));
        }
    }
    findings.extend(matcher.find_all(|matcher, id| match graph.value(id) {
        Value::CompareAndSwap { expected, new } => matcher.swap_loop(id, expected, new),
        _ if matcher.swap_partners.contains_key(&id) => matcher.sorting_swap(id),
        // A clamp that gains nothing still claims its parts.
        _ => matcher.clamp(id).or_else(|| matcher.single(id)),
    }));
    findings
}

/// Pairs each min with the max that one condition makes of the other operand, even for a NaN.
fn find_swaps(extrema: &[Option<Extremum>]) -> HashMap<Id, Id> {
    let (mut earlier, mut partners) = (HashMap::new(), HashMap::new());
    for (id, extremum) in extrema.iter().enumerate() {
        let Some(extremum @ Extremum { spelling: Some((_, condition)), .. }) = *extremum else {
            continue;
        };
        let mut operands = extremum.operands;
        operands.sort_unstable();
        let keeps_nan = operands.map(|operand| extremum.keeps_nan_in(operand));
        let opposite = (extremum.direction.reversed_if(true), keeps_nan.map(|keeps| !keeps));
        if let Some(&other) = earlier.get(&(condition, operands, opposite)) {
            partners.extend([(id, other), (other, id)]);
        }
        earlier.insert((condition, operands, (extremum.direction, keeps_nan)), id);
    }
    partners
}

/// The pairs whose order is checked on pain of a panic.
fn asserted_pairs(graph: &Graph) -> HashSet<[Id; 2]> {
    let pair = |&condition: &Id| match graph.value(graph.without_not(condition).0) {
        Value::Compare(relation, _, [a, b]) => relation.direction().map(|_| [[a, b], [b, a]]),
        _ => None,
    };
    graph.assertions.iter().filter_map(pair).flatten().collect()
}

struct Matcher<'a> {
    graph: &'a Graph,
    code: &'a [Instruction],
    extrema: &'a [Option<Extremum>],
    assertions: HashSet<[Id; 2]>,
    /// For each condition, how many of its readers are a min, max or clamp.
    explained_readers: HashMap<Id, usize>,
    /// For each result of a conditional swap, the other one.
    swap_partners: HashMap<Id, Id>,
    /// The parts of the patterns found so far.
    claimed: HashSet<Id>,
    in_loop: Vec<bool>,
    is_ptx: bool,
}

impl Matcher<'_> {
    /// Tries `match_at` on each value that no pattern has claimed, later ones first.
    fn find_all(&mut self, match_at: impl Fn(&mut Self, Id) -> Option<Match>) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (id, node) in self.graph.nodes.iter().enumerate().rev() {
            if (node.value.get_arms().is_some()
                || matches!(node.value, Value::CompareAndSwap { .. }))
                && !self.claimed.contains(&id)
                && let Some((pattern, number, meaning)) = match_at(self, id)
            {
                let flushes_subnormals = self.flushes_subnormals(id);
                findings.push(Finding {
                    at: node.at,
                    pattern,
                    number,
                    meaning,
                    flushes_subnormals,
                });
            }
        }
        findings
    }

    fn flushes_subnormals(&self, id: Id) -> bool {
        match self.graph.value(id) {
            Value::CompareAndSwap { new, .. } if self.extrema[new].is_some() => {
                self.flushes_subnormals(new)
            }
            Value::Select { condition, .. } => self.is_ftz(condition),
            _ => self.is_ftz(id),
        }
    }

    fn is_ftz(&self, id: Id) -> bool {
        let instruction = &self.code[self.graph.nodes[id].at];
        instruction.modifiers().any(|modifier| modifier.eq_ignore_ascii_case("ftz"))
    }

    /// A compare that also chooses something else, as in an argmax, would have to stay.
    fn is_replaceable(&self, condition: Id) -> bool {
        self.explained_readers.get(&condition) == Some(&self.graph.nodes[condition].readers)
    }

    fn nan(&self, extremum: Extremum) -> Nan {
        let variables =
            extremum.operands.into_iter().filter(|&id| self.graph.constant(id).is_none());
        let mut kept = variables.map(|operand| extremum.keeps_nan_in(operand));
        match (kept.next(), kept.next()) {
            (Some(first), Some(second)) if first != second => Nan::ByPosition,
            (Some(true), _) => Nan::Kept,
            _ => Nan::Ignored,
        }
    }

    /// Claims `id` and the selects between it and its `operands`.
    fn claim_tree(&mut self, id: Id, operands: [Id; 2]) {
        if !operands.contains(&id) && self.claimed.insert(id) {
            let arms = self.graph.value(id).get_arms();
            arms.into_iter().flatten().for_each(|arm| self.claim_tree(arm, operands));
        }
    }

    /// Whether ptxas makes native instructions of this by itself.
    fn is_folded(&self, pattern: Pattern, number: Number) -> bool {
        self.is_ptx && pattern == Pattern::CompareSelect && !number.is_float()
    }

    fn single(&mut self, id: Id) -> Option<Match> {
        let extremum = self.extrema[id]?;
        let (pattern, condition) = extremum.spelling.filter(|_| !self.claimed.contains(&id))?;
        self.claim_tree(id, extremum.operands);
        let constant = extremum.operands.iter().find_map(|&id| self.graph.constant(id));
        // Against a constant other than zero, the sign of zero cannot tell the two forms apart.
        let is_folded = self.is_folded(pattern, extremum.number)
            || (self.is_ptx && pattern == Pattern::CompareSelect && constant > Some(0));
        let meaning = match (extremum.direction, self.nan(extremum)) {
            (Direction::Max, Nan::Kept) if constant == Some(0) => Meaning::Relu,
            (direction, nan) => Meaning::Extremum(direction, nan),
        };
        (!is_folded && self.is_replaceable(condition)).then_some((
            pattern,
            extremum.number,
            meaning,
        ))
    }

    /// A separate min and max would lose a NaN and repeat the other operand.
    fn sorting_swap(&mut self, id: Id) -> Option<Match> {
        let Extremum { spelling, number, operands, .. } = self.extrema[id]?;
        let (pattern, condition) = spelling?;
        self.claim_tree(id, operands);
        self.claim_tree(self.swap_partners[&id], operands);
        let is_gain = !self.is_folded(pattern, number) && self.is_replaceable(condition);
        is_gain.then_some((pattern, number, Meaning::Sort))
    }

    fn clamp(&mut self, id: Id) -> Option<Match> {
        let clamp = Clamp::of(self.graph, self.extrema, id)?;
        let inner = self.extrema[clamp.inner]?;
        let constants = clamp.bounds.map(|bound| self.graph.constant(bound));
        let (is_constant, is_asserted) =
            (!constants.contains(&None), self.assertions.contains(&clamp.bounds));
        // `max(min(a, b), c)` is also a step of a median, where reversed bounds are the rule.
        let ends_with_max = self.extrema[id].is_some_and(|outer| outer.direction == Direction::Max);
        if self.swap_partners.contains_key(&clamp.inner)
            || (ends_with_max && !is_constant && !is_asserted)
        {
            return None;
        }
        let spellings = [clamp.spelling, inner.spelling];
        let pattern = if is_asserted {
            Pattern::PanickingClamp
        } else if spellings.iter().flatten().all(|&(_, condition)| self.is_replaceable(condition)) {
            clamp.spelling?.0
        } else {
            return None;
        };
        self.claim_tree(clamp.inner, inner.operands);
        if let Some(outer) = self.extrema[id] {
            self.claim_tree(id, outer.operands);
        }
        self.claimed.insert(id);
        let is_unit = clamp.number == Number::Float(32)
            && constants == [0.0, 1.0].map(|bound: f32| Some(bound.to_bits().into()));
        let meaning = match clamp.keeps_nan {
            false if is_unit => Meaning::Saturate,
            // ptxas folds a select against a constant bound.
            _ if is_constant && pattern == Pattern::CompareSelect => return None,
            keeps_nan => Meaning::Clamp { keeps_nan },
        };
        Some((pattern, clamp.number, meaning))
    }

    fn ladder(&mut self, id: Id, output: Output) -> Option<Match> {
        let ladder = match_ladder(self.graph, id, output)?;
        let is_new = !ladder.parts.iter().any(|part| {
            matches!(self.graph.value(*part), Value::Shuffle { .. }) && self.claimed.contains(part)
        });
        self.claimed.extend(&ladder.parts);
        let meaning = Meaning::WarpReduce {
            direction: ladder.direction,
            nan: ladder.nan,
            with_index: ladder.has_index,
        };
        is_new.then_some((Pattern::ShuffleLadder, ladder.number, meaning))
    }

    fn swap_loop(&mut self, id: Id, expected: Id, new: Id) -> Option<Match> {
        let computed =
            self.extrema[new].filter(|extremum| partner(extremum.operands, expected).is_some());
        let computed =
            computed.map(|extremum| (extremum.direction, extremum.number, self.nan(extremum)));
        // Or the swap is tried only while the new value beats the cell's.
        let guarded = |&(condition, held): &(Id, bool)| {
            let (plain, same) = self.graph.without_not(condition);
            let Value::Compare(relation, number, compared) = self.graph.value(plain) else {
                return None;
            };
            let direction =
                relation.direction()?.reversed_if(held != same).reversed_if(compared[0] != new);
            same_pair(compared, [expected, new]).then_some((direction, number, Nan::ByPosition))
        };
        let (direction, number, nan) =
            computed.or_else(|| self.graph.reached_when.get(&id)?.iter().find_map(guarded))?;
        // For 16 bits `atomic::reduce` is such a loop itself.
        if number.bits() < 32 || !self.in_loop[self.graph.nodes[id].at] {
            return None;
        }
        self.claimed.insert(new);
        Some((Pattern::CompareAndSwap, number, Meaning::AtomicReduce(direction, nan)))
    }
}
