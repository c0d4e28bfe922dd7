//! Tells whether the saved output of cuobjdump or nvdisasm is truncated.

use std::collections::BTreeSet;

use crate::{Error, Isa};

/// A last line that is a proper prefix of one of these is incomplete.
const LINE_STARTS: [&str; 9] = [
    ".version",
    "Function : ",
    "Fatbin ",
    "member ",
    "code for ",
    "compressed",
    "ptxasOptions =",
    ".section\t.text.",
    "//---",
];

/// The line that the current module's header still lacks.
#[derive(Clone, Copy, PartialEq)]
enum Expected {
    /// The last line that cuobjdump prints for every image.
    CompileSize,
    /// The last directive in the header of a PTX module.
    AddressSize,
    /// The line after a module's resource usage, which has named its functions.
    CodeFor,
    Function,
}

/// Follows the lines that are outside SASS functions.
pub struct TruncationCheck {
    /// The language whose code was dumped.
    isa: Isa,
    expected: Option<Expected>,
    /// The functions that the current module's header names, and whose code has not come yet.
    announced: BTreeSet<String>,
    /// The open blocks, if the current module is PTX.
    ptx_depth: Option<usize>,
    last_line: String,
}

impl TruncationCheck {
    pub fn new(isa: Isa) -> Self {
        Self {
            isa,
            expected: None,
            announced: BTreeSet::new(),
            ptx_depth: None,
            last_line: String::new(),
        }
    }

    pub fn start_function(&mut self, name: &str) {
        self.expected = None;
        self.announced.remove(name);
        self.last_line.clear();
    }

    /// Takes one trimmed line.
    pub fn read_line(&mut self, line: &str) {
        if line.is_empty() {
            return;
        }
        line.clone_into(&mut self.last_line);
        if line.starts_with("Fatbin ") || line.starts_with("member ") {
            self.announced.clear();
            self.ptx_depth = None;
        }
        self.expected = match (self.expected, self.isa) {
            (_, Isa::Sass) if line.starts_with("Fatbin elf") => Some(Expected::Function),
            (_, Isa::Ptx) if line.starts_with("Fatbin ptx") => Some(Expected::AddressSize),
            _ if line.starts_with("Fatbin ") => Some(Expected::CompileSize),
            _ if line.starts_with(".version") => {
                self.ptx_depth = Some(0);
                Some(Expected::AddressSize)
            }
            (_, Isa::Sass) if line == "Resource usage:" => Some(Expected::CodeFor),
            (Some(Expected::CodeFor), _) if line.starts_with("code for ") => None,
            _ if line.starts_with("code for ") || line.starts_with(".elftype") => {
                Some(Expected::Function)
            }
            (Some(Expected::CompileSize), _)
                if line.starts_with("compile_size") && line.ends_with("bit") =>
            {
                None
            }
            (Some(Expected::AddressSize), _)
                if line.starts_with(".address_size") && line.ends_with(['2', '4']) =>
            {
                None
            }
            (expected, _) => expected,
        };
        match &mut self.ptx_depth {
            Some(_) if line.starts_with(".file") => {}
            Some(depth) => {
                *depth =
                    (*depth + line.matches('{').count()).saturating_sub(line.matches('}').count());
            }
            None => self.track_announced(line),
        }
    }

    fn track_announced(&mut self, line: &str) {
        let in_usage = || line.strip_prefix("Function ")?.strip_suffix(':');
        let section = line.strip_prefix(".section").map(str::trim_start);
        if let Some(name) =
            in_usage().or_else(|| section?.strip_prefix(".nv.info.")?.split(',').next())
        {
            self.announced.insert(name.into());
        } else if self.expected.is_none()
            && (section.is_some_and(|name| name.starts_with(".nv")) || is_symbols_heading(line))
        {
            // nvdisasm prints all code in one run of sections, and that has ended.
            self.announced.clear();
        }
    }

    /// Checks that the text may end here.
    pub fn check_end(&self) -> Result<(), Error> {
        let cause = match (self.expected, self.announced.first()) {
            (Some(Expected::Function), _) => {
                "the text ends in a module's header, before any function; if that module is empty, \
                 dump it with -res-usage"
                    .into()
            }
            (Some(_), _) => "the text ends in a module's header".into(),
            (None, Some(name)) => format!("the text names `{name}`, but ends before its code"),
            (None, None) if self.is_last_line_incomplete() => {
                format!("the text ends at `{}`", self.last_line)
            }
            (None, None) => return Ok(()),
        };
        Err(Error::Damaged(cause))
    }

    fn is_last_line_incomplete(&self) -> bool {
        let line = self.last_line.as_str();
        if let Some(depth) = self.ptx_depth {
            let is_directive = line.starts_with(".address_size") || line.starts_with(".file");
            return depth > 0 || !(is_directive || line.ends_with(['}', ';']));
        }
        let is_prefix = |start: &&str| start.len() > line.len() && start.starts_with(line);
        (!line.is_empty() && LINE_STARTS.iter().any(is_prefix))
            || (line.starts_with("member ") && !line.ends_with(':'))
            || (line.starts_with("//---") && !is_symbols_heading(line))
    }
}

fn is_symbols_heading(line: &str) -> bool {
    line.starts_with("//---") && line.contains("- SYMBOLS")
}
