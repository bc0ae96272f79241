//! The order of the steps of DMA, the VIFs, the vector units and the IPU.
//!
//! They wait for each other all the time, so they keep their own agenda and take all the steps
//! that are due in one go, each at its own cycle. That happens at an event, and before the guest
//! touches a device.

use std::hint::select_unpredictable;

use serde::{Deserialize, Serialize};
use twinstep_ee_core::Bus;

use crate::FaultKind;
use crate::devices::Devices;
use crate::devices::dmac::{self, CHANNELS};
use crate::scheduler::NEVER;

/// Stopping the core costs more than a step. So a busy agenda rests between two stops, for this
/// fraction of the time since the guest last set something going. That is how late it may interrupt.
const REST_FRACTION: u64 = 8;
const SHORTEST_REST: u64 = 128;
const LONGEST_REST: u64 = 4096;

/// Places in the agenda. Steps of the same cycle are taken in this order.
pub(crate) const KICK: usize = 0;
pub(crate) const VIF1: usize = 1;
pub(crate) const FIRST_CHANNEL: usize = 2;
const TO_VIF1: usize = FIRST_CHANNEL + dmac::VIF1;
const IPU: usize = FIRST_CHANNEL + CHANNELS;
pub(crate) const VU1: usize = IPU + 1;
/// VU0 follows the core's clock. This step looks at it on behalf of VIF0 and the INTC.
pub(crate) const VU0: usize = VU1 + 1;
const STEPS: usize = VU0 + 1;

/// When each unit takes its next step.
#[derive(Clone, Hash, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub(crate) struct Agenda {
    due: [u64; STEPS],
    /// A bit for each step that is due at some time.
    planned: u32,
    /// The first of them, and its cycle.
    first: usize,
    earliest: u64,
    busy_since: u64,
    rests_until: u64,
    /// A bit for each channel that may have a step to plan or cancel.
    pub live_channels: u32,
    /// The cycle up to which the channels have booked the bus.
    pub bus_booked: u64,
    /// How many quadwords each channel has booked it for.
    pub booked_quadwords: [u32; CHANNELS],
}

twinstep_persist::checked!(Agenda, |agenda| {
    agenda.first < STEPS && agenda.planned >> STEPS == 0 && agenda.live_channels >> CHANNELS == 0
});

impl Default for Agenda {
    fn default() -> Self {
        Self {
            due: [NEVER; _],
            planned: 0,
            first: 0,
            earliest: NEVER,
            busy_since: 0,
            live_channels: 0,
            rests_until: 0,
            bus_booked: 0,
            booked_quadwords: [0; _],
        }
    }
}

impl Agenda {
    pub fn due(&self, step: usize) -> u64 {
        self.due[step]
    }

    pub fn is_planned(&self, step: usize) -> bool {
        self.due[step] != NEVER
    }

    /// Plans a step or cancels it. One that is under way keeps its time.
    #[inline(always)]
    pub fn keep(&mut self, step: usize, due: Option<u64>) {
        let due = due.unwrap_or(NEVER);
        if (due == NEVER) == self.is_planned(step) {
            self.due[step] = due;
            self.planned = self.planned & !(1 << step) | u32::from(due != NEVER) << step;
        }
    }

    pub fn next_step(&self) -> u64 {
        self.earliest
    }

    /// When the core has to stop for the next step.
    pub fn wake_time(&self) -> Option<u64> {
        (self.earliest != NEVER).then(|| self.earliest.max(self.rests_until))
    }

    /// After this, each rest ends later than the one before.
    fn become_busy(&mut self, now: u64) {
        self.busy_since = now;
        self.rests_until = self.rests_until.min(now + SHORTEST_REST);
    }

    #[inline(always)]
    fn find_first(&mut self) {
        let (mut first, mut earliest) = (0, NEVER);
        let mut look_at = |step: usize| {
            let is_sooner = self.due[step] < earliest;
            first = select_unpredictable(is_sooner, step, first);
            earliest = earliest.min(self.due[step]);
        };
        // While geometry flows these come and go all the time, and looking at them all takes no branch.
        const GEOMETRY: [usize; 4] = [KICK, VIF1, TO_VIF1, VU1];
        match GEOMETRY
            .iter()
            .fold(self.planned, |others, step| others & !(1 << step))
        {
            0 => GEOMETRY.into_iter().for_each(look_at),
            _ => set_bits(self.planned).for_each(&mut look_at),
        }
        (self.first, self.earliest) = (first, earliest);
    }
}

/// The places of the ones in `bits`, from the lowest.
pub(crate) fn set_bits(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (bits != 0).then_some(bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        place
    })
}

impl Devices {
    /// Plans the steps that can begin at `now`.
    pub fn plan_transfers(&mut self, now: u64) {
        self.agenda.live_channels |= self.dmac.started();
        if self.agenda.planned == 0 {
            self.agenda.become_busy(now);
        }
        self.plan_steps(now);
    }

    /// The same, when the guest has just set something going and may be waiting for its end.
    pub fn restart_transfers(&mut self, now: u64) {
        self.agenda.become_busy(now);
        self.plan_transfers(now);
        self.follow_transfers(now);
    }

    /// Enough after a step, since no step starts a channel.
    fn plan_steps(&mut self, now: u64) {
        self.plan_vector_units(now);
        self.plan_channels(now);
        self.agenda.keep(IPU, self.ipu.due());
        self.agenda.find_first();
    }

    /// The scheduler's event.
    pub fn serve_transfers(&mut self, bus: &mut Bus) {
        self.run_transfers(bus);
        self.rest_transfers(bus.cpu.cycles);
    }

    /// Puts the event off, now that all the steps that were due have been taken.
    pub fn rest_transfers(&mut self, now: u64) {
        let rest = (now - self.agenda.busy_since) / REST_FRACTION;
        self.agenda.rests_until = now + rest.clamp(SHORTEST_REST, LONGEST_REST);
    }

    /// Takes the steps that are due, and returns whether there were any.
    #[inline]
    pub fn run_transfers(&mut self, bus: &mut Bus) -> bool {
        let is_due = self.agenda.earliest <= bus.cpu.cycles;
        while self.agenda.earliest <= bus.cpu.cycles {
            self.take_next_step(bus);
            if self.failure.is_some() {
                break;
            }
        }
        is_due
    }

    /// For a core that does nothing up to `last_cycle` but poll some bits of a register of the DMAC: takes the steps of
    /// the graphics paths ahead of it, as far as the first that it could notice. Returns the cycle of the last one taken.
    pub fn take_unseen_steps(
        &mut self,
        bus: &mut Bus,
        address: u32,
        last_cycle: u64,
        seen_bits: u32,
    ) -> Option<u64> {
        const TO_GIF: usize = FIRST_CHANNEL + dmac::GIF;
        let polled = |devices: &mut Self| Some(devices.dmac.read(address & !0xf)? & seen_bits);
        let signals = |devices: &Self| {
            (
                devices.intc.status,
                devices.dmac.status,
                devices.gif.gs.next_event(),
            )
        };
        let (first_value, first_signals) = (polled(self)?, signals(self));
        let mut last_step = None;
        while let (step @ (KICK | VIF1 | VU1 | TO_VIF1 | TO_GIF), cycle) =
            (self.agenda.first, self.agenda.earliest)
            && cycle <= last_cycle
            && self.failure.is_none()
            && signals(self) == first_signals
        {
            last_step = last_step.max(Some(cycle));
            self.take_next_step(bus);
            if matches!(step, TO_VIF1 | TO_GIF) && polled(self) != Some(first_value) {
                break;
            }
        }
        last_step
    }

    #[inline]
    fn take_next_step(&mut self, bus: &mut Bus) {
        let (step, cycle) = (self.agenda.first, self.agenda.earliest);
        self.agenda.keep(step, None);
        let was_alone = step == VU1 && self.vu1.is_only_computing();
        if let Err(failure) = self.take_step(bus, step, cycle) {
            self.failure.get_or_insert(failure);
        }
        if was_alone && self.vu1.is_busy() {
            self.agenda
                .keep(VU1, self.vu1.due().map(|due| due.max(cycle)));
            return self.agenda.find_first();
        }
        self.plan_steps(cycle);
    }

    #[inline(always)]
    fn take_step(&mut self, bus: &mut Bus, step: usize, cycle: u64) -> Result<(), FaultKind> {
        match step {
            KICK => self.vu1.step_kick(&mut self.gif, cycle),
            VIF1 => self.resume_vif(bus.cpu, 1, cycle),
            IPU => self.with_ipu(|ipu| ipu.run(cycle)),
            VU1 => self.step_vu1(bus.cpu, cycle)?,
            VU0 => self.step_vu0(bus.cpu),
            TO_VIF1 => self.step_channel(bus, dmac::VIF1, cycle)?,
            _ => self.step_channel(bus, step - FIRST_CHANNEL, cycle)?,
        }
        Ok(())
    }
}
