//! Which value each register holds, along one path through the code.

use rustc_hash::FxHashMap;

use super::values::Id;

/// A register's name, cut before its number so that the next ones can be named.
pub type Name<'a> = (&'a str, Option<u32>);
pub type Writes<'a> = FxHashMap<Name<'a>, Id>;

pub fn name(register: &str) -> Name<'_> {
    let digits = register.bytes().rev().take_while(u8::is_ascii_digit).count();
    let (stem, number) = register.split_at(register.len() - digits);
    number.parse().map_or((register, None), |number| (stem, Some(number)))
}

/// The names in an operand such as `%r1|%p1`, `{%r1, %r2}` or `[%rd1+8]`.
pub fn names(operand: &str) -> impl Iterator<Item = Name<'_>> {
    let words = operand.split(['{', '}', '(', ')', '[', ']', '+', ',', '|', ' ', '!']);
    words.filter(|word| !word.is_empty()).map(name)
}

#[derive(Default)]
pub struct Registers<'a> {
    /// PTX registers that only one instruction writes. Their values outlive a label.
    written_once: FxHashMap<Name<'a>, Option<Id>>,
    others: Writes<'a>,
    /// What each side of the open branches has written, innermost last.
    sides: Vec<Writes<'a>>,
}

impl<'a> Registers<'a> {
    pub fn new(written: impl Iterator<Item = Name<'a>>) -> Self {
        let mut is_once = FxHashMap::default();
        for name in written {
            is_once.entry(name).and_modify(|once| *once = false).or_insert(true);
        }
        let once = is_once.into_iter().filter(|&(_, once)| once);
        Self { written_once: once.map(|(name, _)| (name, None)).collect(), ..Self::default() }
    }

    pub fn get(&self, name: Name<'a>) -> Option<Id> {
        let mut layers = self.sides.iter().rev().chain([&self.others]);
        let lasting = self.written_once.get(&name).copied().flatten();
        lasting.or_else(|| layers.find_map(|writes| writes.get(&name).copied()))
    }

    pub fn set(&mut self, name: Name<'a>, value: Id) {
        match self.written_once.get_mut(&name) {
            Some(slot) => *slot = Some(value),
            None => _ = self.sides.last_mut().unwrap_or(&mut self.others).insert(name, value),
        }
    }

    /// Forgets a SASS register, where that is enough to tell its next value from its last.
    pub fn try_clear(&mut self, name: Name<'a>) -> bool {
        let is_enough = self.sides.is_empty() && self.written_once.is_empty();
        if is_enough {
            self.others.remove(&name);
        }
        is_enough
    }

    /// Names what a register held before all open branches.
    pub fn assume(&mut self, name: Name<'a>, value: Id) {
        self.others.insert(name, value);
    }

    /// Where other paths arrive, the registers that change may hold anything.
    pub fn forget(&mut self) {
        self.others = Writes::default();
    }

    pub fn open_side(&mut self) {
        self.sides.push(Writes::default());
    }

    pub fn close_side(&mut self) -> Writes<'a> {
        self.sides.pop().unwrap_or_default()
    }
}
