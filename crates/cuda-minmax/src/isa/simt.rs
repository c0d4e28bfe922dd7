//! Instructions that involve other threads.
//!
//! rustc does not mark `asm!` as convergent. So LLVM may copy one of these into both arms of a
//! branch, or hoist one that both arms start with. The `.sync` forms and the barrier without
//! `.aligned` tolerate both: their mask, not the control flow, says which threads take part, and as
//! none is `pure`, each thread still issues the same sequence. Only [`active_mask`] depends on where
//! it stands.

use super::emulation::Coordinates;
#[cfg(not(target_arch = "nvptx64"))]
use super::emulation::{Instruction, emulate};

/// An instruction with a 32-bit result, and what stands for it on the CPU.
macro_rules! across_lanes {
    ($template:expr, [$($input:expr),*], $emulated:expr) => {
        by_target! {
            gpu: {
                let result: u32;
                // SAFETY: these instructions touch only registers. Callers name their own lane in
                // every mask, as PTX requires.
                unsafe {
                    core::arch::asm!(
                        $template, out(reg32) result, $(in(reg32) $input,)* options(nomem, nostack),
                    );
                }
                result
            },
            cpu: emulate($emulated) as u32,
        }
    };
}

macro_rules! special_register {
    ($name:expr, $emulated:expr) => {
        by_target! {
            gpu: compute!(true, concat!("mov.u32 {}, %", $name, ";"), reg32).unwrap_or(0),
            cpu: emulate($emulated) as u32,
        }
    };
}

#[inline(always)]
pub fn coordinates(which: Coordinates) -> [u32; 3] {
    macro_rules! xyz {
        ($name:literal) => {
            [
                special_register!(concat!($name, ".x"), Instruction::Coordinate(which, 0)),
                special_register!(concat!($name, ".y"), Instruction::Coordinate(which, 1)),
                special_register!(concat!($name, ".z"), Instruction::Coordinate(which, 2)),
            ]
        };
    }
    match which {
        Coordinates::Thread => xyz!("tid"),
        Coordinates::BlockSize => xyz!("ntid"),
        Coordinates::Block => xyz!("ctaid"),
        Coordinates::GridSize => xyz!("nctaid"),
    }
}

#[inline(always)]
pub fn lane() -> u32 {
    special_register!("laneid", Instruction::Lane)
}

/// The lanes that execute this call together.
#[inline(always)]
#[track_caller]
pub fn active_mask() -> u32 {
    by_target! {
        // LLVM hoists no side effect out of a loop, and cannot see that this one runs once. ptxas
        // can, and removes it.
        gpu: loop {
            let (mask, repeat): (u32, u32);
            // SAFETY: it only writes its outputs.
            unsafe {
                core::arch::asm!(
                    "activemask.b32 {}; mov.u32 {}, 0;",
                    out(reg32) mask, out(reg32) repeat, options(nomem, nostack),
                );
            }
            if repeat == 0 {
                break mask;
            }
        },
        cpu: emulate(Instruction::ActiveMask(core::panic::Location::caller())) as u32,
    }
}

/// The lanes of `mask` that vote yes. Those that have exited, or never existed, do not.
#[inline(always)]
pub fn ballot(mask: u32, vote: bool) -> u32 {
    across_lanes!(
        "{{ .reg .pred yes; setp.ne.u32 yes, {1}, 0; vote.sync.ballot.b32 {0}, yes, {2}; }}",
        [u32::from(vote), mask],
        Instruction::Ballot { mask, vote }
    )
}

/// Whether any lane of `mask` votes yes.
#[inline(always)]
pub fn any(mask: u32, vote: bool) -> bool {
    0 != across_lanes!(
        "{{ .reg .pred yes; setp.ne.u32 yes, {1}, 0; vote.sync.any.pred yes, yes, {2};
            selp.u32 {0}, 1, 0, yes; }}",
        [u32::from(vote), mask],
        Instruction::Ballot { mask, vote }
    )
}

/// True if `vote` is, and the same in all lanes that execute this together, so a branch on it does
/// not diverge. It may be true for a lane that votes no.
#[inline(always)]
pub fn any_active(vote: bool) -> bool {
    by_target! {
        gpu: 0 != across_lanes!(
            "{{ .reg .pred yes; .reg .b32 active; activemask.b32 active; setp.ne.u32 yes, {1}, 0;
                vote.sync.any.pred yes, yes, active; selp.u32 {0}, 1, 0, yes; }}",
            [u32::from(vote)],
            unreachable!()
        ),
        // A CPU thread is alone. An emulated one acts as if a neighbour always voted yes.
        cpu: vote || super::emulation::is_emulator_installed(),
    }
}

/// The lanes of `mask` that have not exited and pass the same `value` as this one.
#[inline(always)]
pub fn match_any(mask: u32, value: u64) -> u32 {
    across_lanes!(
        "{{ .reg .b64 value; mov.b64 value, {{{1}, {2}}}; match.any.sync.b64 {0}, value, {3}; }}",
        [value as u32, (value >> 32) as u32, mask],
        Instruction::MatchAny { mask, value }
    )
}

/// `value` of lane `source`, which must take part.
#[inline(always)]
pub fn shuffle(mask: u32, value: u32, source: u32) -> u32 {
    across_lanes!(
        "shfl.sync.idx.b32 {}, {}, {}, 31, {};",
        [value, source, mask],
        Instruction::Shuffle { mask, value, source }
    )
}

/// `value` of lane `own ^ distance`, which must take part.
#[inline(always)]
pub fn shuffle_xor(mask: u32, value: u32, distance: u32) -> u32 {
    across_lanes!(
        "shfl.sync.bfly.b32 {}, {}, {}, 31, {};",
        [value, distance, mask],
        Instruction::Shuffle { mask, value, source: lane() ^ distance }
    )
}

/// `value` of the lane `distance` below, or the own value if that is outside the tile of `width`.
#[inline(always)]
pub fn shuffle_up(mask: u32, value: u32, distance: u32, width: u32) -> u32 {
    shuffle_up_from(mask, value, distance, (32 - width) << 8)
}

/// `value` of the lane `distance` below, or the own value if that is below a first lane.
///
/// `bound` is PTX's operand `c`, and may differ between lanes. The first lane's number is its low
/// five bits, except those that bits 8 to 12 select from the own lane's number.
#[inline(always)]
pub fn shuffle_up_from(mask: u32, value: u32, distance: u32, bound: u32) -> u32 {
    across_lanes!("shfl.sync.up.b32 {}, {}, {}, {}, {};", [value, distance, bound, mask], {
        let first_lane = (lane() & bound >> 8 | bound & !(bound >> 8)) % 32;
        let source = if lane() >= first_lane + distance { lane() - distance } else { lane() };
        Instruction::Shuffle { mask, value, source }
    })
}

/// `value` of the lane `distance` above, or the own value if that is past lane 31.
#[inline(always)]
pub fn shuffle_down(mask: u32, value: u32, distance: u32) -> u32 {
    across_lanes!("shfl.sync.down.b32 {}, {}, {}, 31, {};", [value, distance, mask], {
        let source = if lane() + distance < 32 { lane() + distance } else { lane() };
        Instruction::Shuffle { mask, value, source }
    })
}

#[inline(always)]
pub fn has_redux() -> bool {
    by_target! { gpu: super::SM80, cpu: emulate(Instruction::HasRedux) != 0 }
}

/// The extreme of `value` over the lanes of `mask` that have not exited. Needs [`has_redux`].
#[inline(always)]
pub fn redux(mask: u32, value: u32, signed: bool, greatest: bool) -> u32 {
    macro_rules! form {
        ($form:literal) => {
            across_lanes!(
                concat!("redux.sync.", $form, "32 {}, {}, {};"),
                [value, mask],
                Instruction::Redux { mask, value, signed, greatest }
            )
        };
    }
    by_order!(form, signed, greatest)
}

#[inline(always)]
pub fn barrier() {
    ordering!(true, "barrier.sync 0;", _ = emulate(Instruction::Barrier));
}

#[inline(always)]
pub fn warp_barrier() {
    ordering!(true, "bar.warp.sync -1;", _ = ballot(u32::MAX, true));
}

#[inline(always)]
pub fn spin() {
    by_target! { gpu: (), cpu: _ = emulate(Instruction::Spin) };
}

#[inline(always)]
pub fn wait_for_previous_grid() {
    ordering!(super::SM90, "griddepcontrol.wait;", ());
}

#[inline(always)]
pub fn let_next_grid_start() {
    ordering!(super::SM90, "griddepcontrol.launch_dependents;", ());
}
