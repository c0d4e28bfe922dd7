//! Which values are the min or max of two others, and which are a clamp.

use super::values::{Direction, Graph, Id, Number, Value, partner, same_pair};
use super::{Pattern, half};

#[derive(Clone, Copy)]
pub struct Extremum {
    pub direction: Direction,
    pub number: Number,
    pub operands: [Id; 2],
    /// How it is spelled, and the condition that chooses. `None` for a native instruction.
    pub spelling: Option<(Pattern, Id)>,
    /// For each operand, whether a NaN there is the result.
    pub keeps_nan: [bool; 2],
}

pub struct Clamp {
    /// The min or max that it builds on.
    pub inner: Id,
    pub number: Number,
    /// The lower, then the upper.
    pub bounds: [Id; 2],
    pub spelling: Option<(Pattern, Id)>,
    /// Whether a NaN in the clamped value is the result.
    pub keeps_nan: bool,
}

impl Extremum {
    pub fn of(graph: &Graph, id: Id, has_halves: bool) -> Option<Self> {
        match graph.value(id) {
            Value::Native { direction, number, keeps_nan, operands } => Some(Self {
                direction,
                number,
                operands,
                spelling: None,
                keeps_nan: [keeps_nan; 2],
            }),
            Value::Select { condition, arms, by_branch } => {
                Self::selected(graph, condition, arms, by_branch)
                    .or_else(|| has_halves.then(|| half::extremum(graph, id, condition, arms))?)
            }
            _ => None,
        }
    }

    fn selected(graph: &Graph, condition: Id, arms: [Id; 2], by_branch: bool) -> Option<Self> {
        let Value::Compare(relation, number, compared) = graph.value(condition) else {
            return None;
        };
        let pattern = if by_branch { Pattern::Branch } else { Pattern::CompareSelect };
        (arms[0] != arms[1] && same_pair(arms, compared)).then_some(Self {
            direction: relation.direction()?.reversed_if(arms != compared),
            number,
            operands: arms,
            spelling: Some((pattern, condition)),
            keeps_nan: [relation.unordered, !relation.unordered],
        })
    }

    pub fn keeps_nan_in(&self, operand: Id) -> bool {
        self.keeps_nan[usize::from(operand != self.operands[0])]
    }
}

impl Clamp {
    pub fn of(graph: &Graph, extrema: &[Option<Extremum>], id: Id) -> Option<Self> {
        let clamp =
            Self::in_sequence(graph, extrema, id).or_else(|| Self::nested(graph, extrema, id))?;
        (clamp.bounds[0] != clamp.bounds[1]).then_some(clamp)
    }

    /// `min(max(x, lo), hi)`, or the other way round.
    fn in_sequence(graph: &Graph, extrema: &[Option<Extremum>], id: Id) -> Option<Self> {
        let outer = extrema[id]?;
        outer.operands.into_iter().find_map(|inner_id| {
            let inner = extrema[inner_id]?;
            // Either operand could be the clamped one: not a constant, else the one kept by default.
            let rank =
                |&operand: &Id| (graph.constant(operand).is_none(), inner.keeps_nan_in(operand));
            let value = inner.operands.into_iter().max_by_key(rank)?;
            let bound = partner(outer.operands, inner_id)?;
            Self::around(inner_id, inner, value, outer, bound, outer.keeps_nan_in(inner_id))
        })
    }

    /// `if x < lo { lo } else { min(x, hi) }`, or the other way round.
    fn nested(graph: &Graph, extrema: &[Option<Extremum>], id: Id) -> Option<Self> {
        let Value::Select { condition, arms, by_branch } = graph.value(id) else { return None };
        let Value::Compare(_, _, compared) = graph.value(condition) else { return None };
        arms.into_iter().find_map(|inner_id| {
            let (inner, bound) = (extrema[inner_id]?, partner(arms, inner_id)?);
            let value = partner(compared, bound)?;
            let unclamped = arms.map(|arm| if arm == inner_id { value } else { arm });
            let outer = Extremum::selected(graph, condition, unclamped, by_branch)?;
            Self::around(inner_id, inner, value, outer, bound, outer.keeps_nan_in(value))
        })
    }

    fn around(
        id: Id,
        inner: Extremum,
        value: Id,
        outer: Extremum,
        bound: Id,
        passes_nan: bool,
    ) -> Option<Self> {
        let mut bounds = [partner(inner.operands, value)?, bound];
        bounds.rotate_left(usize::from(inner.direction == Direction::Min));
        (inner.direction != outer.direction && inner.number == outer.number).then_some(Self {
            inner: id,
            number: inner.number,
            bounds,
            spelling: outer.spelling.or(inner.spelling),
            keeps_nan: passes_nan && inner.keeps_nan_in(value),
        })
    }
}
