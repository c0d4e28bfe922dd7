//! Which registers may vary between the lanes that execute an instruction together.

use super::effect::Effect;
use super::register_set::RegisterSet;
use crate::Instruction;
use crate::analysis::opcodes::Dependence;

/// What is carried from one basic block to the next.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct State {
    pub varying: RegisterSet,
    /// Since a `WARPSYNC` whose mask varies, each set of lanes has its own vote or reduction.
    pub is_partitioned: bool,
}

impl State {
    pub fn from_varying(varying: RegisterSet) -> Self {
        Self { varying, is_partitioned: false }
    }

    pub fn merge(self, other: Self) -> Self {
        Self {
            varying: self.varying | other.varying,
            is_partitioned: self.is_partitioned || other.is_partitioned,
        }
    }
}

/// A predicate register, and the value that it has.
#[derive(Clone, Copy, PartialEq)]
pub struct Guard(RegisterSet, bool);

impl Guard {
    pub fn from_instruction(instruction: &Instruction) -> Option<Self> {
        let guard = instruction.guard()?;
        Some(Self(RegisterSet::from_operand(guard, 1), !guard.starts_with('!')))
    }

    pub fn negate(self) -> Self {
        Self(self.0, !self.1)
    }
}

/// The state within a basic block.
pub struct BlockState {
    state: State,
    /// The registers that are uniform only if a uniform guard holds, as after `@P0 MOV R2, RZ`.
    uniform_if: Vec<(Guard, RegisterSet)>,
}

impl BlockState {
    pub fn new(state: State) -> Self {
        Self { state, uniform_if: Vec::new() }
    }

    /// The state of the lanes for which `guard` holds.
    pub fn get_state(&self, guard: Option<Guard>) -> State {
        let known = self.uniform_if.iter().filter(|(own, _)| Some(*own) == guard);
        let varying = known.fold(self.state.varying, |varying, &(_, uniform)| varying - uniform);
        State { varying, ..self.state }
    }

    /// Applies an instruction, and returns whether it read a varying register.
    pub fn apply(&mut self, instruction: &Instruction, effect: &Effect) -> bool {
        let guard = Guard::from_instruction(instruction);
        let State { varying, is_partitioned } = self.get_state(guard);
        let reads_varying = effect.reads.intersects(varying);
        if instruction.mnemonic() == "WARPSYNC" {
            let is_whole_warp = guard.is_none() && effect.reads.is_empty();
            self.state.is_partitioned = reads_varying || (is_partitioned && !is_whole_warp);
        }
        let is_lane_dependent = match effect.dependence {
            Dependence::Operands | Dependence::NoResult => reads_varying,
            Dependence::ActiveLanes => reads_varying || is_partitioned,
            Dependence::Lane | Dependence::Unknown => true,
        };
        // A uniform register has one value at a time, but each set of lanes may see another.
        let is_set_dependent =
            is_partitioned && (reads_varying || effect.dependence == Dependence::ActiveLanes);
        let per_warp = effect.may_write - RegisterSet::PER_LANE;
        let mut tainted = RegisterSet::default();
        if is_lane_dependent {
            tainted |= effect.may_write - per_warp;
        }
        if is_set_dependent {
            tainted |= per_warp;
        }
        self.write(guard, effect, tainted);
        reads_varying
    }

    fn write(&mut self, guard: Option<Guard>, effect: &Effect, tainted: RegisterSet) {
        let cleaned = effect.overwrites - tainted;
        let mut always_cleaned = cleaned;
        if let Some(guard) = guard {
            always_cleaned = cleaned - self.get_state(Some(guard.negate())).varying;
            match self.uniform_if.iter_mut().find(|(own, _)| *own == guard) {
                Some((_, uniform)) => *uniform |= cleaned,
                None => self.uniform_if.push((guard, cleaned)),
            }
        }
        self.state.varying = (self.state.varying - always_cleaned) | tainted;
        self.uniform_if.retain_mut(|(Guard(predicate, _), uniform)| {
            *uniform = *uniform - tainted;
            !uniform.is_empty() && !predicate.intersects(effect.may_write)
        });
    }
}
