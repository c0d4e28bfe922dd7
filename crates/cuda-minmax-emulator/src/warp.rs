//! What the warp instructions mean.

use cuda_minmax::emulation::Instruction::{self, ActiveMask, Ballot, MatchAny, Redux, Shuffle};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    /// Goes on with this as its instruction's result.
    Ready(u32),
    Waiting(Instruction),
    Exited,
}

/// A warp instruction without the operands that differ from lane to lane, and the lane's own one.
fn split(state: State) -> Option<(Instruction, u64)> {
    let State::Waiting(instruction) = state else { return None };
    match instruction {
        ActiveMask(_) => Some((instruction, 0)),
        Ballot { mask, vote } => Some((Ballot { mask, vote: false }, vote.into())),
        Shuffle { mask, value, .. } => Some((Shuffle { mask, value: 0, source: 0 }, value.into())),
        MatchAny { mask, value } => Some((MatchAny { mask, value: 0 }, value)),
        Redux { mask, value, signed, greatest } => {
            Some((Redux { mask, value: 0, signed, greatest }, value.into()))
        }
        _ => None,
    }
}

fn mask_of(lanes: impl Iterator<Item = bool>) -> u32 {
    lanes.enumerate().map(|(lane, set)| u32::from(set) << lane).sum()
}

/// Completes an instruction at which all its lanes have arrived, if there is one.
pub fn answer_one_instruction(states: &mut [State]) -> bool {
    let alive = mask_of(states.iter().map(|&state| state != State::Exited));
    let complete = states.iter().find_map(|&state| {
        let (common, _) = split(state)?;
        let is_here = |&state: &State| split(state).is_some_and(|(other, _)| other == common);
        let arrived = mask_of(states.iter().map(is_here));
        let named = match common {
            Ballot { mask, .. }
            | Shuffle { mask, .. }
            | MatchAny { mask, .. }
            | Redux { mask, .. } => mask,
            _ => arrived,
        };
        assert_eq!(arrived & !named, 0, "a lane is not in its own mask, at {common:?}");
        (arrived == named & alive).then_some((common, arrived))
    });
    let Some((common, arrived)) = complete else { return false };

    let mut operands = [0; 32];
    let members = || (0..32).filter(move |lane| arrived >> lane & 1 == 1);
    for lane in members() {
        operands[lane] = split(states[lane]).map_or(0, |(_, operand)| operand);
    }
    let for_all = match common {
        Ballot { .. } => mask_of(operands.iter().map(|&vote| vote != 0)),
        Redux { signed, greatest, .. } => {
            let order = |&value: &u32| value ^ u32::from(signed) << 31;
            let values = members().map(|lane| operands[lane] as u32);
            if greatest { values.max_by_key(order) } else { values.min_by_key(order) }.unwrap_or(0)
        }
        _ => arrived,
    };
    for lane in members() {
        states[lane] = State::Ready(match states[lane] {
            State::Waiting(Shuffle { source, .. }) => {
                assert!(
                    arrived >> source & 1 == 1,
                    "lane {source} does not reach a shuffle from it"
                );
                operands[source as usize] as u32
            }
            State::Waiting(MatchAny { value, .. }) => {
                arrived & mask_of(operands.iter().map(|&operand| operand == value))
            }
            _ => for_all,
        });
    }
    true
}
