//! Which architectures and kernels were asked for, and which of them have turned up.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use regex::Regex;

use crate::arch::{check_sass_is_readable, parse_arch};
use crate::kernel::demangle;
use crate::{Arch, Error, Inspector};

pub struct Selection {
    archs: BTreeSet<Arch>,
    patterns: Vec<Pattern>,
    found_archs: BTreeSet<Arch>,
    /// The requested architectures that the current module is read for.
    current_archs: Vec<Arch>,
    /// The requested architectures for which there was a function. An empty module is no code.
    served_archs: BTreeSet<Arch>,
    found_function: bool,
}

struct Pattern {
    text: String,
    regex: Regex,
    matched: bool,
}

impl Selection {
    pub fn new(inspector: &Inspector) -> Result<Self, Error> {
        let archs = inspector.archs.iter().map(|name| check_sass_is_readable(parse_arch(name)?));
        let patterns = inspector.patterns.iter().map(|text| {
            let regex = Regex::new(text).map_err(|_| Error::BadPattern(text.clone()))?;
            Ok(Pattern { text: text.clone(), regex, matched: false })
        });
        Ok(Self {
            archs: archs.collect::<Result<_, _>>()?,
            patterns: patterns.collect::<Result<_, Error>>()?,
            found_archs: BTreeSet::new(),
            current_archs: Vec::new(),
            served_archs: BTreeSet::new(),
            found_function: false,
        })
    }

    pub fn archs(&self) -> Vec<Arch> {
        self.archs.iter().copied().collect()
    }

    pub fn has_patterns(&self) -> bool {
        !self.patterns.is_empty()
    }

    /// Records that the next functions were compiled for `found`, and count as code for each
    /// requested architecture that `serves` accepts. Returns whether they are to be read.
    pub fn offer_arch(&mut self, found: Arch, serves: impl Fn(Arch) -> bool) -> bool {
        self.found_archs.insert(found);
        self.current_archs = self.archs.iter().copied().filter(|&arch| serves(arch)).collect();
        self.archs.is_empty() || !self.current_archs.is_empty()
    }

    /// Records that the input has a function, and says whether it is wanted.
    pub fn offer_name(&mut self, symbol: &str) -> bool {
        self.found_function = true;
        self.served_archs.extend(&self.current_archs);
        let matching = self.matching(symbol);
        matching.iter().for_each(|&index| self.patterns[index].matched = true);
        self.patterns.is_empty() || !matching.is_empty()
    }

    /// The positions of the patterns that match a function.
    pub fn matching(&self, symbol: &str) -> Vec<usize> {
        let demangled = LazyCell::new(|| demangle(symbol));
        let matches = |&index: &usize| {
            let Pattern { text, regex, .. } = &self.patterns[index];
            [symbol, &demangled].into_iter().any(|name| name == text || regex.is_match(name))
        };
        (0..self.patterns.len()).filter(matches).collect()
    }

    pub fn expect_all_found(&self) -> Result<(), Error> {
        if let Some(arch) = self.archs.difference(&self.served_archs).next() {
            // Where that architecture was found, its modules were empty.
            let others = self
                .found_archs
                .iter()
                .filter(|found| found.number != arch.number || *found < arch);
            let found: Vec<_> = others.map(Arch::to_string).collect();
            if !found.is_empty() {
                return Err(Error::MissingArch { arch: arch.to_string(), found: found.join(", ") });
            }
            return Err(Error::NoGpuCode);
        }
        if !self.found_function {
            return Err(Error::NoGpuCode);
        }
        let unmatched = self.patterns.iter().find(|pattern| !pattern.matched);
        unmatched.map_or(Ok(()), |pattern| Err(Error::NoMatch(pattern.text.clone())))
    }
}
