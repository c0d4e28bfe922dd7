//! A graph of the values that a function computes.

use std::cmp::Ordering;
use std::collections::{BTreeSet, HashMap};

/// A value's position in the graph. A value's inputs come before it.
pub type Id = usize;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Direction {
    Min,
    Max,
}

impl Direction {
    pub fn reversed_if(self, reverse: bool) -> Self {
        if (self == Self::Min) == reverse { Self::Max } else { Self::Min }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Number {
    Float(u8),
    Signed(u8),
    Unsigned(u8),
}

impl Number {
    pub fn bits(self) -> u8 {
        let (Self::Float(bits) | Self::Signed(bits) | Self::Unsigned(bits)) = self;
        bits
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float(_))
    }
}

/// The outcomes for which a compare is true.
#[derive(Clone, Copy)]
pub struct Relation {
    pub less: bool,
    pub equal: bool,
    pub greater: bool,
    pub unordered: bool,
}

impl Relation {
    pub fn holds_for(self, order: Option<Ordering>) -> bool {
        match order {
            Some(Ordering::Less) => self.less,
            Some(Ordering::Equal) => self.equal,
            Some(Ordering::Greater) => self.greater,
            None => self.unordered,
        }
    }

    /// Which operand the first one is when the compare holds, if it orders them at all.
    pub fn direction(self) -> Option<Direction> {
        (self.less != self.greater).then_some(Direction::Min.reversed_if(self.greater))
    }
}

#[derive(Clone, Copy)]
pub enum Logic {
    And,
    Or,
    Xor,
}

/// An operation on inputs of type `T`: operands as written, or the values that they hold.
#[derive(Clone, Copy)]
pub enum Value<T = Id> {
    Unknown,
    Constant(u64),
    Not(T),
    Logic(Logic, [T; 2]),
    /// Of 16-bit integers.
    Sum([T; 2]),
    /// From a 32-bit integer to a 64-bit one.
    Extend(T),
    Compare(Relation, Number, [T; 2]),
    /// The first arm if the condition holds, else the second.
    Select {
        condition: T,
        arms: [T; 2],
        by_branch: bool,
    },
    Native {
        direction: Direction,
        number: Number,
        keeps_nan: bool,
        operands: [T; 2],
    },
    /// A butterfly or downward shuffle.
    Shuffle {
        source: T,
        step: T,
        last_lane: T,
    },
    CompareAndSwap {
        expected: T,
        new: T,
    },
}

impl<T> Value<T> {
    /// The two inputs that a select, min or max chooses between.
    pub fn get_arms(self) -> Option<[T; 2]> {
        match self {
            Self::Select { arms, .. } | Self::Native { operands: arms, .. } => Some(arms),
            _ => None,
        }
    }

    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Value<U> {
        match self {
            Self::Unknown => Value::Unknown,
            Self::Constant(bits) => Value::Constant(bits),
            Self::Not(input) => Value::Not(convert(input)),
            Self::Sum(inputs) => Value::Sum(inputs.map(convert)),
            Self::Extend(input) => Value::Extend(convert(input)),
            Self::Logic(logic, inputs) => Value::Logic(logic, inputs.map(convert)),
            Self::Compare(relation, number, inputs) => {
                Value::Compare(relation, number, inputs.map(convert))
            }
            Self::Select { condition, arms, by_branch } => {
                Value::Select { condition: convert(condition), arms: arms.map(convert), by_branch }
            }
            Self::Native { direction, number, keeps_nan, operands } => {
                Value::Native { direction, number, keeps_nan, operands: operands.map(convert) }
            }
            Self::Shuffle { source, step, last_lane } => {
                let [source, step, last_lane] = [source, step, last_lane].map(convert);
                Value::Shuffle { source, step, last_lane }
            }
            Self::CompareAndSwap { expected, new } => {
                Value::CompareAndSwap { expected: convert(expected), new: convert(new) }
            }
        }
    }
}

pub struct Node {
    pub value: Value,
    /// The index of the instruction that made it.
    pub at: usize,
    /// How many values, branches and unknown instructions read it.
    pub readers: usize,
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    /// Conditions on which the kernel panics or goes on.
    pub assertions: Vec<Id>,
    /// The indices of the conditional branches that did not become selects.
    pub branches: BTreeSet<usize>,
    /// For a compare-and-swap: the branch conditions that led to it, and whether each held.
    pub reached_when: HashMap<Id, Vec<(Id, bool)>>,
    constants: HashMap<u64, Id>,
    /// Compilers keep one choice in several registers.
    selects: HashMap<(Id, [Id; 2]), Id>,
}

impl Graph {
    pub fn add(&mut self, mut value: Value, at: usize) -> Id {
        match &mut value {
            Value::Constant(bits) => {
                let id = *self.constants.entry(*bits).or_insert(self.nodes.len());
                if id < self.nodes.len() {
                    return id;
                }
            }
            Value::Not(input) => {
                if let Value::Not(original) = self.value(*input) {
                    return original;
                }
            }
            Value::Select { condition, arms, .. } => {
                let (plain, holds) = self.without_not(*condition);
                *condition = plain;
                arms.rotate_left(usize::from(!holds));
                let id = *self.selects.entry((plain, *arms)).or_insert(self.nodes.len());
                if id < self.nodes.len() {
                    return id;
                }
            }
            _ => {}
        }
        match value {
            Value::Not(_) => {}
            // A join merges every register that its sides wrote, the dead ones too.
            Value::Select { condition, by_branch: true, .. } => self.note_reader(condition),
            _ => _ = value.map(|input| self.note_reader(input)),
        }
        self.nodes.push(Node { value, at, readers: 0 });
        self.nodes.len() - 1
    }

    pub fn note_reader(&mut self, id: Id) {
        let (plain, _) = self.without_not(id);
        self.nodes[plain].readers += 1;
    }

    /// A condition without its negation, and whether that holds when the condition does.
    pub fn without_not(&self, condition: Id) -> (Id, bool) {
        match self.value(condition) {
            Value::Not(plain) => (plain, false),
            _ => (condition, true),
        }
    }

    pub fn value(&self, id: Id) -> Value {
        self.nodes[id].value
    }

    pub fn constant(&self, id: Id) -> Option<u64> {
        match self.value(id) {
            Value::Constant(bits) => Some(bits),
            _ => None,
        }
    }
}

/// Whether two pairs hold the same values, in either order.
pub fn same_pair([a, b]: [Id; 2], other: [Id; 2]) -> bool {
    [a, b] == other || [b, a] == other
}

/// The other one of a pair that holds `one`.
pub fn partner([a, b]: [Id; 2], one: Id) -> Option<Id> {
    (a == one).then_some(b).or((b == one).then_some(a))
}
