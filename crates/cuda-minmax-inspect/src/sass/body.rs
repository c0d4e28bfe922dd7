//! The lines of one function in a listing.

use std::collections::HashMap;
use std::sync::Arc;

use crate::analysis::Flow;
use crate::kernel::{Function, Resources};
use crate::{Arch, Error, Instruction, SourceLine};

const INSTRUCTION_BYTES: usize = 16;
const MOST_INSTRUCTIONS: usize = 1 << 21;

#[derive(Default)]
pub struct Body {
    pub name: String,
    code: Vec<Instruction>,
    labels: HashMap<String, usize>,
    /// The label that ends the function, in nvdisasm's listings.
    end_label: Option<String>,
    registers: Option<usize>,
    /// The inlined calls that the next instruction comes from, innermost first.
    chain: Vec<Arc<SourceLine>>,
    source: Option<Arc<SourceLine>>,
    ptx: Option<Arc<str>>,
}

/// Data also stands after an address, but starts with a directive.
pub fn is_instruction(line: &str) -> bool {
    split_address(line).is_some_and(|(_, text)| !text.starts_with('.') && text.contains(';'))
}

fn split_address(line: &str) -> Option<(u32, &str)> {
    let rest = line.strip_prefix("/*")?;
    let (address, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_hexdigit).count());
    Some((u32::from_str_radix(address, 16).ok()?, rest.strip_prefix("*/")?.trim_ascii_start()))
}

impl Body {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Takes one trimmed line, and says whether it ended the function.
    pub fn read_is_complete(&mut self, line: &str, ptx_lines: &[Arc<str>]) -> Result<bool, Error> {
        if let Some((address, text)) = split_address(line) {
            self.instruction(address, text)?;
        } else if let Some(place) = line.strip_prefix("//## File ") {
            self.line_information(place, ptx_lines);
        } else if let Some(label) =
            line.split_ascii_whitespace().next().and_then(|first| first.strip_suffix(':'))
        {
            self.labels.insert(label.into(), self.code.len());
            return Ok(self.end_label.as_deref() == Some(label));
        } else if line.starts_with(".size") && self.end_label.is_none() {
            let extent = line.split_once(",(").and_then(|(_, extent)| extent.split(' ').next());
            self.end_label = extent.map(String::from);
        } else if line.starts_with(".sectioninfo") {
            let count = line.split_once("SHI_REGISTERS=").map(|(_, count)| count);
            self.registers = count.and_then(|count| count.trim_end_matches('"').parse().ok());
        }
        Ok(line.starts_with("....."))
    }

    fn instruction(&mut self, address: u32, text: &str) -> Result<(), Error> {
        if self.code.len() == MOST_INSTRUCTIONS {
            let name = &self.name;
            return Err(Error::TooLarge(format!(
                "`{name}` passes {MOST_INSTRUCTIONS} instructions"
            )));
        }
        let expected = self.code.len() * INSTRUCTION_BYTES;
        if address as usize != expected {
            return Err(Error::Damaged(format!(
                "`{}` lacks the instruction at {expected:#x}, or is older than sm_70",
                self.name
            )));
        }
        // nvdisasm appends notes such as `(*"BRANCH_TARGETS .L_x_1"*)`.
        let text = text.split_once(';').map(|(text, _)| match text.trim_ascii_end() {
            noted if noted.ends_with("*)") => noted.split("(*").next().unwrap_or(noted),
            plain => plain,
        });
        let parsed = text.and_then(|text| Instruction::parse(address, text));
        let mut instruction = parsed
            .filter(|instruction| !instruction.is_ptx())
            .ok_or_else(|| Error::Damaged(format!("no instruction can be read at {address:#x}")))?;
        if !self.chain.is_empty() {
            self.source = SourceLine::of_user(&self.chain);
            self.chain.clear();
        }
        instruction.source = self.source.clone();
        instruction.ptx = self.ptx.clone();
        self.code.push(instruction);
        Ok(())
    }

    /// Reads `"inner.h", line 3 inlined at "outer.cu", line 9`.
    fn line_information(&mut self, places: &str, ptx_lines: &[Arc<str>]) {
        for place in places.split(" inlined at ") {
            let Some((file, line)) = place.rsplit_once(", line ") else { continue };
            let (file, Ok(line)) = (file.trim_matches('"'), line.parse::<u32>()) else { continue };
            if file.starts_with(".nv_debug_ptx_txt") {
                self.ptx = ptx_lines.get((line as usize).wrapping_sub(1)).cloned();
            } else {
                self.chain.push(Arc::new(SourceLine { file: file.into(), line }));
            }
        }
    }

    pub fn finish(mut self, arch: Arch, mut resources: Resources) -> Result<Function, Error> {
        for index in 0..self.code.len() {
            self.code[index].target = self.target_of(&self.code[index]);
        }
        self.drop_padding();
        let length = self.code.len();
        for instruction in &mut self.code {
            instruction.target = instruction.target.filter(|&target| target < length);
        }
        if self.code.is_empty() {
            return Err(Error::Damaged(format!("`{}` has no instructions", self.name)));
        }
        resources.registers = resources.registers.or(self.registers);
        Ok(Function { name: self.name, arch, instructions: self.code, resources })
    }

    fn target_of(&self, instruction: &Instruction) -> Option<usize> {
        if !matches!(Flow::of(instruction), Flow::Jump | Flow::Call)
            || instruction.has_modifier("ABS")
        {
            return None;
        }
        let operand = instruction.operands().last()?;
        match operand.strip_prefix("0x") {
            Some(address) => Some(usize::from_str_radix(address, 16).ok()? / INSTRUCTION_BYTES),
            None => self.labels.get(operand.strip_prefix("`(")?.strip_suffix(')')?).copied(),
        }
    }

    /// After the last instruction come a jump to itself, then NOPs up to the alignment.
    fn drop_padding(&mut self) {
        while self.code.pop_if(|last| last.mnemonic() == "NOP").is_some() {}
        let index = self.code.len().wrapping_sub(1);
        self.code.pop_if(|last| last.target == Some(index) && last.guard().is_none());
    }
}
