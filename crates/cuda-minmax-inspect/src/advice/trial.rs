//! Evaluates part of a graph on sample inputs, so that a pattern is matched by what it computes.

use std::cmp::Ordering;

use super::values::{Direction, Graph, Id, Logic, Number, Value};

/// Bounds the work of one evaluation, since values are shared within the graph.
const MAX_VISITS: usize = 200;

pub struct Trial<'a> {
    graph: &'a Graph,
    /// Every value that was computed, in any evaluation so far.
    pub visited: Vec<Id>,
    visit_limit: usize,
}

impl<'a> Trial<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        Self { graph, visited: Vec::new(), visit_limit: 0 }
    }

    /// The low 32 bits of `id`, where true is all ones. `None` if it depends on anything but
    /// `inputs` and constants.
    pub fn evaluate(&mut self, id: Id, inputs: &[(Id, u32)]) -> Option<u32> {
        self.visit_limit = self.visited.len() + MAX_VISITS;
        self.visit(id, inputs)
    }

    fn visit(&mut self, id: Id, inputs: &[(Id, u32)]) -> Option<u32> {
        if let Some(&(_, bits)) = inputs.iter().find(|&&(input, _)| input == id) {
            return Some(bits);
        }
        if self.visited.len() == self.visit_limit {
            return None;
        }
        self.visited.push(id);
        let value = self.graph.value(id);
        let mut visit = |id| self.visit(id, inputs);
        let to_bits = |holds| if holds { u32::MAX } else { 0 };
        Some(match value {
            Value::Constant(bits) => bits as u32,
            Value::Not(input) => to_bits(visit(input)? == 0),
            Value::Logic(Logic::And, [a, b]) => visit(a)? & visit(b)?,
            Value::Logic(Logic::Or, [a, b]) => visit(a)? | visit(b)?,
            Value::Logic(Logic::Xor, [a, b]) => visit(a)? ^ visit(b)?,
            Value::Sum([a, b]) => visit(a)?.wrapping_add(visit(b)?),
            Value::Compare(relation, number, [a, b]) => {
                to_bits(relation.holds_for(compare(number, visit(a)?, visit(b)?)?))
            }
            Value::Select { condition, arms, .. } => {
                let arm = arms[usize::from(visit(condition)? == 0)];
                visit(arm)?
            }
            Value::Native { direction, number, keeps_nan, operands: [a, b] } => {
                let (a, b) = (visit(a)?, visit(b)?);
                let is_first = match compare(number, a, b)? {
                    Some(order) => order.is_lt() == (direction == Direction::Min),
                    None => f32::from_bits(a).is_nan() == keeps_nan,
                };
                if is_first { a } else { b }
            }
            _ => return None,
        })
    }
}

/// `None` for a type that is not evaluated, and `Some(None)` if the operands are unordered.
fn compare(number: Number, a: u32, b: u32) -> Option<Option<Ordering>> {
    Some(match number {
        Number::Unsigned(16) => (a as u16).partial_cmp(&(b as u16)),
        Number::Signed(16) => (a as i16).partial_cmp(&(b as i16)),
        Number::Unsigned(32) => a.partial_cmp(&b),
        Number::Signed(32) => a.cast_signed().partial_cmp(&b.cast_signed()),
        Number::Float(32) => f32::from_bits(a).partial_cmp(&f32::from_bits(b)),
        _ => return None,
    })
}
