//! Registers, spills and local memory, as each of NVIDIA's tools prints them.

use std::collections::HashMap;

use crate::kernel::Resources;

/// The resources of the functions whose code is still to come.
#[derive(Default)]
pub struct ResourceTable {
    by_name: HashMap<String, Resources>,
    /// The function that the next figures belong to.
    subject: String,
    /// The attribute that nvdisasm is printing.
    attribute: String,
}

impl ResourceTable {
    pub fn take(&mut self, name: &str) -> Resources {
        self.by_name.remove(name).unwrap_or_default()
    }

    /// Takes one trimmed line of `cuobjdump -res-usage`, `ptxas -v` or nvdisasm's data sections.
    pub fn read(&mut self, line: &str) {
        if let Some(name) = line.strip_prefix("Function ").and_then(|name| name.strip_suffix(':')) {
            self.subject = name.into();
        } else if line.starts_with("REG:") {
            let field = |key| line.split(' ').find_map(|word| word.strip_prefix(key)?.parse().ok());
            let resources = self.of_subject();
            resources.registers = field("REG:");
            resources.local_bytes = field("STACK:")
                .zip(field("LOCAL:"))
                .map(|(stack, local)| usize::saturating_add(stack, local));
        } else if line.starts_with("ptxas") && line.contains("Compiling entry function") {
            self.subject = line.split('\'').nth(1).unwrap_or_default().into();
        } else if line.ends_with("bytes spill loads") {
            // The subroutines of a kernel follow it, each with a line of its own.
            let spills = line.split(", ").filter(|part| part.contains("spill"));
            let bytes = spills.filter_map(|part| part.split(' ').next()?.parse().ok());
            let total = self.of_subject().spill_bytes.get_or_insert(0);
            *total = bytes.fold(*total, usize::saturating_add);
        } else if let Some(attribute) = line.strip_prefix("//----- nvinfo : ") {
            self.attribute = attribute.into();
        } else if let Some((_, word)) = line.split_once(".word") {
            self.attribute_word(word.trim_start());
        }
    }

    fn attribute_word(&mut self, word: &str) {
        if let Some(name) = word.strip_prefix("index@(") {
            self.subject = name.trim_end_matches(')').into();
            return;
        }
        let value = word.strip_prefix("0x").and_then(|hex| usize::from_str_radix(hex, 16).ok());
        match std::mem::take(&mut self.attribute).as_str() {
            "EIATTR_REGCOUNT" => self.of_subject().registers = value,
            // All ones stands for a stack of unknown depth, as under recursion.
            "EIATTR_MIN_STACK_SIZE" => {
                self.of_subject().local_bytes = value.filter(|&bytes| bytes != u32::MAX as usize);
            }
            _ => {}
        }
    }

    fn of_subject(&mut self) -> &mut Resources {
        self.by_name.entry(self.subject.clone()).or_default()
    }
}
