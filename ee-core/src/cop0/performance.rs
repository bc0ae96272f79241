//! The two performance counters. They count lazily, so they are brought up to date before anything looks at them or
//! changes the processor's mode.

use serde::{Deserialize, Serialize};

use super::register::STATUS;
use super::{Mode, status};
use crate::{Cpu, Stop};

const ENABLED: u32 = 1 << 31;
const CONTROL_BITS: u32 = ENABLED | 0x000f_fbfe;
/// Each counter has ten bits of the control register: one unused, four for the modes that it counts in, and its event.
const FIELD_BITS: usize = 10;
const IN_EXCEPTION: u32 = 1 << 1;
const IN_KERNEL: u32 = 1 << 2;
const IN_SUPERVISOR: u32 = 1 << 3;
const IN_USER: u32 = 1 << 4;
const IN_ANY_MODE: u32 = IN_EXCEPTION | IN_KERNEL | IN_SUPERVISOR | IN_USER;

const CYCLES: u32 = 1;
const COMPLETED_INSTRUCTIONS: u32 = 12;
/// Events from this one up count nothing.
const NO_EVENT: u32 = 16;

/// An event that is counted as it happens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Occurrence {
    LowOrderBranch,
    SingleIssue,
    DualIssue,
    Branch,
    Misprediction,
    TlbMiss,
    InstructionCacheMiss,
    DataCacheMiss,
    DataTranslation,
    SingleWrite,
    BurstWrite,
    OutsideDelaySlot,
    Cop1,
    Cop2,
    Load,
    Store,
}

impl Occurrence {
    /// What a counter counts as `event`. The other events belong to parts that are not modelled.
    fn of(counter: usize, event: u32) -> Option<Self> {
        Some(match (counter, event) {
            (1, 0) => Self::LowOrderBranch,
            (0, 2) => Self::SingleIssue,
            (1, 2) => Self::DualIssue,
            (0, 3) => Self::Branch,
            (1, 3) => Self::Misprediction,
            (1, 4) => Self::TlbMiss,
            (0, 6) => Self::InstructionCacheMiss,
            (1, 6) => Self::DataCacheMiss,
            (0, 7) => Self::DataTranslation,
            (0, 9) => Self::SingleWrite,
            (0, 10) => Self::BurstWrite,
            (_, 13) => Self::OutsideDelaySlot,
            (0, 14) => Self::Cop2,
            (1, 14) => Self::Cop1,
            (0, 15) => Self::Load,
            (1, 15) => Self::Store,
            _ => return None,
        })
    }
}

/// PCCR, PCR0 and PCR1.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Counters {
    pub control: u32,
    pub counts: [u32; 2],
    /// The cycles and instructions for which `counts` are right.
    counted_to: (u64, u64),
}

/// The event that a counter counts in any of `modes`.
fn event(control: u32, counter: usize, modes: u32) -> Option<u32> {
    let field = control >> (FIELD_BITS * counter);
    let event = field >> 5 & 31;
    // The first counter's event 0 is reserved.
    let is_counting = control & ENABLED != 0
        && field & modes != 0
        && event < NO_EVENT
        && (counter, event) != (0, 0);
    is_counting.then_some(event)
}

impl Counters {
    pub fn write_control(&mut self, value: u32) -> Result<(), Stop> {
        for counter in 0..2 {
            if let Some(event) = event(value, counter, IN_ANY_MODE).filter(|event| {
                ![CYCLES, COMPLETED_INSTRUCTIONS].contains(event)
                    && Occurrence::of(counter, *event).is_none()
            }) {
                return Err(Stop::Unimplemented(format!(
                    "event {event} of performance counter {counter}"
                )));
            }
        }
        self.control = value & CONTROL_BITS;
        Ok(())
    }

    /// Whether either counter is set to an [`Occurrence`].
    #[inline(always)]
    pub fn counts_occurrences(&self) -> bool {
        self.control & ENABLED != 0
            && (0..2).any(|counter| self.occurrence(counter, IN_ANY_MODE).is_some())
    }

    fn occurrence(&self, counter: usize, modes: u32) -> Option<Occurrence> {
        Occurrence::of(counter, event(self.control, counter, modes)?)
    }

    /// A running counter raises an exception when its top bit is set.
    pub fn check_overflow(&self) -> Result<(), Stop> {
        if self.control & ENABLED != 0 && (self.counts[0] | self.counts[1]) >> 31 != 0 {
            return Err(Stop::Unimplemented(
                "the performance counters' overflow exception".into(),
            ));
        }
        Ok(())
    }
}

impl Cpu {
    fn counted_mode(&self) -> u32 {
        let status = self.cop0.registers[STATUS];
        match self.cop0.mode() {
            _ if status & status::ERL != 0 => 0,
            _ if status & status::EXL != 0 => IN_EXCEPTION,
            Mode::Kernel => IN_KERNEL,
            Mode::Supervisor => IN_SUPERVISOR,
            Mode::User => IN_USER,
        }
    }

    /// Adds to whichever counters are set to `occurrence`.
    #[cold]
    pub(crate) fn count(&mut self, occurrence: Occurrence, times: i32) {
        let mode = self.counted_mode();
        let counters = &mut self.cop0.performance;
        for counter in 0..2 {
            if counters.occurrence(counter, mode) == Some(occurrence) {
                counters.counts[counter] = counters.counts[counter].saturating_add_signed(times);
            }
        }
    }

    /// Brings the performance counters up to date. Call it before changing the mode in Status.
    pub fn update_performance_counters(&mut self) {
        let mode = self.counted_mode();
        let counters = &mut self.cop0.performance;
        let (cycles, instructions) =
            std::mem::replace(&mut counters.counted_to, (self.cycles, self.instructions));
        for (counter, count) in counters.counts.iter_mut().enumerate() {
            let passed = match event(counters.control, counter, mode) {
                Some(CYCLES) => self.cycles.wrapping_sub(cycles),
                Some(COMPLETED_INSTRUCTIONS) => self.instructions.wrapping_sub(instructions),
                _ => 0,
            };
            *count = count.wrapping_add(passed as u32);
        }
    }
}
