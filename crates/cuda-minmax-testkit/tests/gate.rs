//! Kernels that use the device crate pass the gate that the manual recommends, on sm_90.

use std::sync::LazyLock;

use cuda_minmax_inspect::{Deny, Gate, Inspector, Kernel};
use cuda_minmax_testkit::artifacts;

static PTX: LazyLock<String> = LazyLock::new(|| artifacts::ptx("gated", "sm_90"));

/// The kernels whose name matches `pattern`, of which there are `count`.
fn assemble_kernels(pattern: &str, count: usize) -> Vec<Kernel> {
    let kernels = Inspector::new().arch("sm_90").kernel(pattern).read_text(&PTX).unwrap();
    assert_eq!(kernels.len(), count, "kernels that match {pattern}");
    kernels
}

fn assert_no_branches_or_local_memory(kernels: &[Kernel]) {
    let gate = Gate::new().deny(Deny::Branches).deny(Deny::LocalMemory).deny(Deny::Traps);
    for kernel in kernels {
        assert!(gate.check(kernel).unwrap().is_empty(), "{kernel}");
    }
}

#[test]
fn each_32_bit_collective_and_atomic_passes() {
    assert_no_branches_or_local_memory(&assemble_kernels("__[iuf]32$", 3 * 23));
}

#[test]
fn ordinary_loops_stay_in_registers() {
    assert_no_branches_or_local_memory(&assemble_kernels("^loops__", 3));
}

#[test]
fn each_arm_of_a_branch_reads_its_own_active_mask() {
    let kernel = &assemble_kernels("^arms__active_lanes$", 1)[0];
    let count =
        |mnemonic| kernel.instructions.iter().filter(|it| it.mnemonic() == mnemonic).count();
    assert_eq!((count("VOTE"), count("REDUX")), (2, 2), "{kernel}");
}

#[test]
fn each_qualified_access_is_one_instruction_with_its_cache_operator_or_scope() {
    let kernels = assemble_kernels("^memory__", 1);
    assert_no_branches_or_local_memory(&kernels);
    let kernel = &kernels[0];
    for opcode in [
        "LDG.E.EF.64",
        "LDG.E.64.STRONG.SM",
        "LDG.E.64.STRONG.GPU",
        "ATOMG.E.ADD.STRONG.GPU",
        "STG.E.64.STRONG.GPU",
        "ATOMS.CAS",
        "ATOMS.MAX",
        "LDS.64",
    ] {
        let count = kernel.instructions.iter().filter(|it| it.opcode() == opcode).count();
        assert_eq!(count, 1, "{opcode} in {kernel}");
    }
}
