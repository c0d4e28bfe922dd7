use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::{SourceLine, printable};

/// One instruction of SASS or PTX.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// In SASS the byte offset in the kernel; in PTX the line number.
    pub address: u32,
    /// What kind of branch this is, if it is one.
    pub branch: Option<BranchKind>,
    /// The source line, where there is line information.
    pub source: Option<Arc<SourceLine>>,
    /// The PTX that this SASS came from, where there is line information.
    pub ptx: Option<Arc<str>>,
    /// The index of the instruction that a branch or call goes to.
    pub(crate) target: Option<usize>,
    text: Box<str>,
    opcode_start: usize,
    mnemonic_end: usize,
    opcode_end: usize,
}

/// What a branch does to a warp.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum BranchKind {
    /// It can split a warp, and is none of the other kinds.
    Divergent,
    /// All threads go the same way: it has no condition, or one that they share.
    Uniform,
    /// A loop's back edge.
    Loop,
    /// The threads that take it end at once, as after a bounds check.
    EarlyExit,
}

impl Instruction {
    /// Reads `[@predicate] opcode operands`, which both languages share.
    pub(crate) fn parse(address: u32, text: &str) -> Option<Self> {
        let text = text.trim_ascii();
        let word_end = |start: usize| {
            let word = text[start..].bytes().take_while(|byte| !byte.is_ascii_whitespace());
            start + word.count()
        };
        let unguarded = if text.starts_with('@') { text[word_end(0)..].trim_ascii() } else { text };
        let opcode_start = text.len() - unguarded.len();
        let in_opcode = |byte: &u8| byte.is_ascii_alphanumeric() || b"._:".contains(byte);
        let opcode = &unguarded[..unguarded.bytes().take_while(in_opcode).count()];
        opcode.starts_with(|first: char| first.is_ascii_alphabetic()).then(|| Self {
            address,
            branch: None,
            source: None,
            ptx: None,
            target: None,
            text: text.into(),
            opcode_start,
            mnemonic_end: opcode_start + opcode.bytes().take_while(|&byte| byte != b'.').count(),
            opcode_end: opcode_start + opcode.len(),
        })
    }

    /// Predicate, opcode and operands, as written.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The guard without its `@`, such as `!P0`.
    pub fn predicate(&self) -> Option<&str> {
        self.text[..self.opcode_start].trim_ascii_end().strip_prefix('@')
    }

    /// The opcode with its modifiers, such as `FMNMX.NAN`.
    pub fn opcode(&self) -> &str {
        &self.text[self.opcode_start..self.opcode_end]
    }

    /// The opcode without its modifiers, such as `FMNMX`.
    pub fn mnemonic(&self) -> &str {
        &self.text[self.opcode_start..self.mnemonic_end]
    }

    /// The modifiers without their dots, such as `NAN`.
    pub fn modifiers(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.text[self.mnemonic_end..self.opcode_end].split('.').filter(|word| !word.is_empty())
    }

    /// Whether the opcode has exactly this modifier.
    pub fn has_modifier(&self, modifier: &str) -> bool {
        self.modifiers().any(|own| own == modifier)
    }

    /// The operands. A comma within brackets does not separate two.
    pub fn operands(&self) -> impl Iterator<Item = &str> {
        let mut rest = &self.text[self.opcode_end..];
        std::iter::from_fn(move || {
            let mut depth = 0;
            let length = rest.bytes().position(|byte| {
                match byte {
                    b'(' | b'[' | b'{' => depth += 1,
                    b')' | b']' | b'}' => depth -= 1,
                    _ => {}
                }
                byte == b',' && depth == 0
            });
            let operand = rest[..length.unwrap_or(rest.len())].trim_ascii();
            rest = length.map_or("", |length| &rest[length + 1..]);
            (!operand.is_empty()).then_some(operand)
        })
    }

    /// The guard, unless it is the one that is always true.
    pub(crate) fn guard(&self) -> Option<&str> {
        self.predicate().filter(|predicate| !matches!(*predicate, "PT" | "UPT"))
    }

    /// PTX opcodes are lower case, and SASS ones upper case.
    pub(crate) fn is_ptx(&self) -> bool {
        self.opcode().starts_with(|first: char| first.is_ascii_lowercase())
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (guard, rest) = self.text.split_at(self.opcode_start);
        let (guard, rest) = (printable(guard), printable(rest));
        if self.is_ptx() {
            write!(formatter, "{:>8} {guard:>7}{rest}", self.address)
        } else {
            write!(formatter, "/*{:04x}*/ {guard:>7}{rest}", self.address)
        }
    }
}

impl fmt::Display for BranchKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Divergent => "divergent",
            Self::Uniform => "uniform",
            Self::Loop => "loop",
            Self::EarlyExit => "early exit",
        })
    }
}
