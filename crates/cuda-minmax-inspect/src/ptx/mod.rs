//! Reads PTX text, with no tool.

mod body;
mod statements;

use std::collections::HashMap;
use std::sync::Arc;

use body::Body;
use petgraph::graphmap::DiGraphMap;
use petgraph::visit::{Bfs, Walker};
use statements::{Statement, Statements};

use crate::arch::parse_arch;
use crate::dump::TruncationCheck;
use crate::kernel::Function;
use crate::{Advice, Arch, Error, Isa, advice, analysis};

/// One PTX module.
pub struct Module {
    pub target: Arch,
    /// Kernels and device functions, in the order of the text.
    pub functions: Vec<Function>,
    /// The names of the kernels among them.
    pub entries: Vec<String>,
}

impl Module {
    pub fn parse(text: &str) -> Result<Self, Error> {
        let mut arch = None;
        let mut files = HashMap::new();
        let mut bodies = Vec::new();
        let mut entries = Vec::new();
        let mut declared = String::new();
        let mut statements = Statements::new(text);
        while let Some((line, statement)) = statements.next().transpose()? {
            match statement {
                Statement::Line(directive) => {
                    if let Some(targets) = directive.strip_prefix(".target") {
                        arch =
                            Some(parse_arch(targets.split(',').next().unwrap_or_default().trim())?);
                    }
                    files.extend(file_entry(&directive));
                }
                Statement::Open(header) => {
                    let header = std::mem::take(&mut declared) + &header;
                    let Some(name) = function_name(&header) else {
                        statements.skip_block()?;
                        continue;
                    };
                    entries.extend(header.contains(".entry").then(|| name.clone()));
                    bodies.push(Body::read(name, &mut statements)?);
                }
                // A `.pragma` may stand between a function's header and its body.
                Statement::Terminated(text) if text.contains(".pragma") => declared += &text,
                Statement::Close => {
                    return Err(Error::Damaged(format!("line {line}: a stray `}}`")));
                }
                Statement::Terminated(_) | Statement::Label(_) => {}
            }
        }
        let arch = arch.ok_or_else(|| Error::Damaged("the PTX has no `.target`".into()))?;
        let functions = bodies.into_iter().map(|body| body.finish(arch, &files));
        Ok(Self { target: arch, functions: functions.collect(), entries })
    }

    pub fn classify_branches(&mut self) {
        for function in &mut self.functions {
            analysis::classify_branches(&mut function.instructions, Isa::Ptx);
        }
    }

    /// The advice on each classified function and on those it calls, which its SASS will hold.
    pub fn advice(&self, arch: Arch) -> HashMap<String, Vec<Advice>> {
        let mut calls = DiGraphMap::<&str, ()>::new();
        let mut own = HashMap::new();
        for Function { name, instructions, .. } in &self.functions {
            own.insert(name.as_str(), advice::advise(instructions, arch));
            calls.add_node(name);
            let sites = instructions.iter().filter(|site| site.mnemonic() == "call");
            for callee in sites.filter_map(|site| site.operands().find(|own| !own.starts_with('(')))
            {
                calls.add_edge(name, callee, ());
            }
        }
        let with_callees = |name| {
            let reached = Bfs::new(&calls, name).iter(&calls).filter_map(|callee| own.get(callee));
            (String::from(name), reached.flatten().cloned().collect())
        };
        own.keys().copied().map(with_callees).collect()
    }
}

/// The modules of a text: one, or several under the headings of `cuobjdump -ptx`.
pub fn split_modules(text: &str) -> Result<Vec<&str>, Error> {
    if !text.trim_start().starts_with("Fatbin ") && !text.trim_start().starts_with("member ") {
        return Ok(vec![text]);
    }
    let mut check = TruncationCheck::new(Isa::Ptx);
    for line in text.lines().map(str::trim) {
        if line.starts_with("Fatbin ") {
            check.check_end()?;
        } else if line.starts_with("Function : ") {
            let cause = "the text has SASS after more than 1 MiB of PTX: dump only one of them";
            return Err(Error::TooLarge(cause.into()));
        }
        check.read_line(line);
    }
    check.check_end()?;
    let sections = text.split("\nFatbin ").filter_map(|part| part.split("\nmember ").next());
    Ok(sections.filter_map(|section| Some(&section[section.find(".version")?..])).collect())
}

/// Reads `.file 1 "path"`, or `.file 1 "folder" "name"`.
fn file_entry(directive: &str) -> Option<(u32, Arc<str>)> {
    let mut parts = directive.strip_prefix(".file")?.split('"');
    let number = parts.next()?.trim().parse().ok()?;
    let path: std::path::PathBuf =
        parts.step_by(2).map(|part| part.replace("\\\\", "\\")).collect();
    Some((number, path.to_string_lossy().into()))
}

/// The name in a header such as `.visible .func (.param .b32 result) name(...)`.
fn function_name(header: &str) -> Option<String> {
    let (_, mut rest) = header.split_once(".entry").or_else(|| header.split_once(".func"))?;
    while rest.trim_start().starts_with(['(', '.']) {
        rest = rest.split_once(')')?.1.trim_start_matches(')');
    }
    rest.trim_start().split(['(', ' ']).next().filter(|name| !name.is_empty()).map(String::from)
}
