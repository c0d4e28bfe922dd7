//! Recognises an array that a rolled loop keeps in local memory.

use std::collections::HashSet;

use super::registers::names;
use crate::Instruction;
use crate::analysis::registers::result_count;
use crate::analysis::{find_uniform_reads, is_local_access, mark_loop_bodies};

/// The SASS loads and stores in a loop whose local address changes in a loop.
///
/// Empty if any local address varies between lanes: unlike a loop counter, an index from data stays
/// after unrolling.
pub fn find_indexed_accesses(code: &[Instruction]) -> Vec<usize> {
    let is_access = |&index: &usize| !code[index].is_ptx() && is_local_access(&code[index]);
    let mut accesses: Vec<_> = (0..code.len()).filter(is_access).collect();
    if accesses.is_empty() {
        return accesses;
    }
    let Some(is_uniform) = find_uniform_reads(code) else { return Vec::new() };
    if !accesses.iter().all(|&index| is_uniform[index]) {
        return Vec::new();
    }

    let is_in_loop = mark_loop_bodies(code);
    let loop_code = code.iter().zip(&is_in_loop).filter(|(_, is_in_loop)| **is_in_loop);
    let results = loop_code.flat_map(|(own, _)| own.operands().take(result_count(own)));
    let changed: HashSet<_> = results.flat_map(names).filter(|name| name.1.is_some()).collect();
    accesses.retain(|&index| {
        let address = code[index].operands().filter(|operand| operand.starts_with('['));
        is_in_loop[index] && address.flat_map(names).any(|name| changed.contains(&name))
    });
    accesses
}
