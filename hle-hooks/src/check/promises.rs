//! What a caller relies on besides its saved registers' low halves, and a hook cannot change.
//!
//! An import may change any of it, for the hook too. So the original must leave what its imports alone would have.

use twinstep_ee_core::Gpr;
use twinstep_ee_core::cop0::{interrupt, register};
use twinstep_machine::Machine;

use crate::abi::SAVED_INTEGERS;

const STATUS: usize = SAVED_INTEGERS.len();
/// From here on, all threads and handlers have the same state.
const SHARED: [&str; 5] = ["Config", "Count", "Compare", "Wired", "the address map"];
const ADDRESS_MAP: usize = STATUS + SHARED.len();
/// These bits of Status are no part of a thread's context either.
const SHARED_STATUS: u32 = interrupt::INTC | interrupt::DMAC | interrupt::TIMER;

/// The upper halves of the saved registers, Status, and the shared state.
type Values = [u64; ADDRESS_MAP + 1];

#[inline(always)]
fn values(machine: &Machine) -> Values {
    let cpu = &machine.ee().cpu;
    let mut values = [0; _];
    for (value, number) in values.iter_mut().zip(&SAVED_INTEGERS) {
        *value = cpu.registers.mips.gpr[*number as usize].halves()[1];
    }
    let cop0 = {
        use register::*;
        [STATUS, CONFIG, COUNT, COMPARE, WIRED]
    };
    for (value, number) in values[STATUS..].iter_mut().zip(&cop0) {
        *value = cpu.cop0.registers[*number].into();
    }
    values[ADDRESS_MAP] = cpu.cop0.map_version();
    values
}

#[inline(always)]
fn has_changed(before: &Values, machine: &Machine) -> bool {
    (before.iter().zip(&values(machine))).fold(0, |bits, (before, now)| bits | before ^ now) != 0
}

/// Something that the body has left changed.
pub(crate) enum Broken {
    UpperHalf {
        register: Gpr,
        before: u64,
        after: u64,
    },
    Status {
        before: u32,
        after: u32,
    },
    Shared(&'static str),
}

/// Follows one call.
#[derive(Default)]
pub(crate) struct Promises {
    at_entry: Values,
    before_step: Values,
    /// What the steps alone would have left.
    expected: Values,
    /// Whether other code has run in the middle of the body, and so may have changed the shared state.
    pub was_cut_into: bool,
}

impl Promises {
    /// Starts afresh, on the call that the machine is about to enter.
    #[inline(always)]
    pub fn begin(&mut self, machine: &Machine) {
        self.at_entry = values(machine);
        (self.expected, self.was_cut_into) = (self.at_entry, false);
    }

    /// The body stops for a step in which guest code runs.
    #[inline]
    pub fn leave_body(&mut self, machine: &Machine) {
        self.before_step = values(machine);
    }

    #[inline]
    pub fn resume_body(&mut self, machine: &Machine) {
        if has_changed(&self.before_step, machine) {
            self.expect_changes(machine);
        }
    }

    #[cold]
    fn expect_changes(&mut self, machine: &Machine) {
        let changes = self.before_step.iter().zip(values(machine));
        for (expected, (before, after)) in self.expected.iter_mut().zip(changes) {
            *expected ^= (*expected ^ after) & (before ^ after);
        }
    }

    #[inline]
    pub fn at_return(&self, machine: &Machine) -> Vec<Broken> {
        match has_changed(&self.expected, machine) {
            true => self.broken(machine),
            false => Vec::new(),
        }
    }

    #[cold]
    fn broken(&self, machine: &Machine) -> Vec<Broken> {
        let now = values(machine);
        let shared_bits = if self.was_cut_into { SHARED_STATUS } else { 0 };
        let broken = |index: usize| {
            let (before, after) = (self.expected[index], now[index]);
            match index {
                _ if before == after => None,
                // A function that spills whole registers makes up for an import that does not.
                ..STATUS => (after != self.at_entry[index]).then(|| Broken::UpperHalf {
                    register: Gpr::new(SAVED_INTEGERS[index]),
                    before: self.at_entry[index],
                    after,
                }),
                STATUS => ((before ^ after) as u32 & !shared_bits != 0).then_some(Broken::Status {
                    before: before as u32,
                    after: after as u32,
                }),
                _ => (!self.was_cut_into).then(|| Broken::Shared(SHARED[index - STATUS - 1])),
            }
        };
        (0..now.len()).filter_map(broken).collect()
    }
}
