//! The statements of one PTX function.

use std::collections::HashMap;
use std::sync::Arc;

use super::statements::{Statement, Statements};
use crate::analysis::Flow;
use crate::kernel::{Function, Resources};
use crate::{Arch, Error, Instruction, SourceLine};

/// Bounds the work on a `.loc` that claims to be inlined into itself.
const DEEPEST_INLINING: usize = 64;
const DEEPEST_BLOCK: usize = 256;

/// File, line and column.
type Place = [u32; 3];

#[derive(Default)]
pub struct Body {
    name: String,
    code: Vec<Instruction>,
    /// The open blocks. Labels are local to theirs, so inline assembly repeats them.
    scopes: Vec<Scope>,
    /// For each `.loc`: the next instruction's index, and the inlined calls, innermost first.
    chains: Vec<(usize, Vec<Place>)>,
    inlined_at: HashMap<Place, Place>,
}

#[derive(Default)]
struct Scope {
    labels: HashMap<String, usize>,
    unresolved_jumps: Vec<usize>,
}

impl Body {
    /// Reads from after the opening brace to the closing one.
    pub fn read(name: String, statements: &mut Statements) -> Result<Self, Error> {
        let mut body = Self { name, scopes: vec![Scope::default()], ..Self::default() };
        while let Some(scope) = body.scopes.last_mut() {
            let no_end = || Error::Damaged(format!("`{}` has no end", body.name));
            match statements.next().ok_or_else(no_end)?? {
                (_, Statement::Open(_)) => body.open_scope()?,
                (_, Statement::Close) => body.close_scope()?,
                (_, Statement::Label(label)) => drop(scope.labels.insert(label, body.code.len())),
                (_, Statement::Line(directive)) => body.locate(&directive),
                (_, Statement::Terminated(text)) if text.is_empty() || text.starts_with('.') => {}
                (line, Statement::Terminated(text)) => {
                    let instruction = Instruction::parse(line, &text).filter(Instruction::is_ptx);
                    let instruction = instruction.ok_or_else(|| {
                        Error::Damaged(format!("line {line}: not an instruction"))
                    })?;
                    if Flow::of(&instruction) == Flow::Jump {
                        scope.unresolved_jumps.push(body.code.len());
                    }
                    body.code.push(instruction);
                }
            }
        }
        Ok(body)
    }

    fn open_scope(&mut self) -> Result<(), Error> {
        if self.scopes.len() == DEEPEST_BLOCK {
            return Err(Error::TooLarge(format!("PTX blocks nest deeper than {DEEPEST_BLOCK}")));
        }
        self.scopes.push(Scope::default());
        Ok(())
    }

    fn close_scope(&mut self) -> Result<(), Error> {
        let scope = self.scopes.pop().unwrap_or_default();
        for index in scope.unresolved_jumps {
            let jump = &mut self.code[index];
            let target = jump.operands().last().and_then(|label| scope.labels.get(label));
            match (target, self.scopes.last_mut()) {
                (Some(&target), _) => jump.target = Some(target),
                (None, Some(outer)) => outer.unresolved_jumps.push(index),
                (None, None) => {
                    return Err(Error::Damaged(format!("line {}: no such label", jump.address)));
                }
            }
        }
        Ok(())
    }

    /// Reads `.loc 2 7 3, function_name $label, inlined_at 1 4 30`.
    fn locate(&mut self, directive: &str) {
        let place_after = |keyword: &str| -> Option<Place> {
            let words = directive.split_once(keyword)?.1.split([' ', ',']);
            let mut numbers = words.map(|word| word.parse().ok());
            Some([numbers.next()??, numbers.next()??, numbers.next()??])
        };
        let Some(place) = place_after(".loc ") else { return };
        match place_after("inlined_at ") {
            Some(caller) => self.inlined_at.insert(place, caller),
            None => self.inlined_at.remove(&place),
        };
        let chain = std::iter::successors(Some(place), |inner| self.inlined_at.get(inner).copied());
        self.chains.push((self.code.len(), chain.take(DEEPEST_INLINING).collect()));
    }

    pub fn finish(mut self, arch: Arch, files: &HashMap<u32, Arc<str>>) -> Function {
        let length = self.code.len();
        let mut chains = self.chains.iter().peekable();
        let mut source = None;
        for (index, instruction) in self.code.iter_mut().enumerate() {
            if let Some((_, chain)) =
                std::iter::from_fn(|| chains.next_if(|next| next.0 == index)).last()
            {
                let lines = chain.iter().filter_map(|&[file, line, _]| {
                    Some(Arc::new(SourceLine { file: files.get(&file)?.clone(), line }))
                });
                source = SourceLine::of_user(&lines.collect::<Vec<_>>());
            }
            instruction.source = source.clone();
            instruction.target = instruction.target.filter(|&target| target < length);
        }
        Function { name: self.name, arch, instructions: self.code, resources: Resources::default() }
    }
}
