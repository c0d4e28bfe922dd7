//! Kinds of branches.

use cuda_minmax_inspect::BranchKind::{self, Divergent, EarlyExit, Loop, Uniform};

use crate::support::sass;

pub fn kinds(code: &str) -> Vec<BranchKind> {
    sass(code).instructions.iter().filter_map(|instruction| instruction.branch).collect()
}

#[test]
fn each_kind_is_told_from_the_others() {
    assert_eq!(kinds("@P0 EXIT; @P1 BRA 0x30; STG.E [R2], R0; EXIT"), [EarlyExit, EarlyExit]);
    assert_eq!(kinds("@P0 BRA 0x20; STG.E [R2], R0; STG.E [R4], R0; EXIT"), [Divergent]);
    assert_eq!(kinds("IADD3 R0, R0, 0x1, RZ; @P0 BRA 0x0; EXIT"), [Loop]);
    assert_eq!(kinds("BRA.U !UP0, 0x20; BRA.DIV UR4, 0x20; NOP; EXIT"), [Uniform, Uniform]);
    assert_eq!(kinds("BRA P1, 0x20; BRX R2 -0x20; NOP; EXIT"), [Divergent, Divergent]);
    assert_eq!(
        kinds("@P0 CALL.REL.NOINC 0x20; EXIT; @P1 RET.REL.NODEC R4 0x0; BPT.TRAP 0x1"),
        [Divergent; 2]
    );
}

#[test]
fn a_jump_back_from_out_of_line_is_no_loop() {
    assert_eq!(
        kinds("@P0 BRA 0x30; STG.E [R2], R0; EXIT; @P1 BRA 0x10; BPT.TRAP 0x1"),
        [Divergent; 2]
    );
}

#[test]
fn only_the_padding_is_dropped() {
    let kernel = sass("NOP; EXIT; BRA 0x20; NOP; NOP");
    assert_eq!((kernel.counts.instructions, kernel.counts.branches.total()), (2, 0));
    assert_eq!(kinds("STG.E [R2], R0; BRA 0x0; BRA 0x20; NOP"), [Loop]);
}
