//! Having the core trace what the open calls need to see, and no more.
//!
//! What a body does comes as a summary. Other code matters only where it touches a shadow or the body's frames, so
//! those are guarded while a step is open or the body is cut into.

use super::Session;

/// With more ranges than this, guards stay on while the body runs, as setting them at every step would cost more.
const MOST_RANGES_SWITCHED: usize = 64;

impl Session {
    /// Called before guest code runs.
    #[inline]
    pub(super) fn set_switches(&mut self, is_observed: bool) {
        let (mut is_live, mut has_body, mut is_detailed) = (false, false, false);
        // A sweep must know of every device access, and a detailed call of the last store to each byte.
        let mut wants_summary = self.host.supplies.borrow().is_some();
        // A bit for each hook that is in its body, as far as there are bits. The top one is always set.
        let mut audience = 1_u64 << 63;
        if !self.residue.is_empty() {
            self.residue.add_guards(&mut self.guards);
        }
        for call in &mut self.calls {
            let (is_this_live, is_in_step) = (call.is_live(), call.is_in_step());
            let is_running = is_this_live && !is_in_step && call.context == self.context;
            is_live |= is_this_live;
            has_body |= is_this_live && !is_in_step;
            wants_summary |= call.is_detailed;
            is_detailed |= call.recording.is_some();
            call.is_running = is_running;
            if !is_running {
                call.add_guards(&mut self.guards);
                continue;
            }
            is_detailed |= call.is_detailed;
            audience = match call.report {
                ..63 if audience != 0 => audience | 1 << call.report,
                _ => 0,
            };
        }
        self.host
            .is_watched
            .set(is_live || !self.residue.is_empty());
        let mut machine = self.host.machine.borrow_mut();
        machine.stop_at_syscalls(has_body || self.syscall_stub.is_some());
        let memory = &mut machine.ee_mut().memory;
        if !(self.guards.is_empty() && memory.guards().len() > MOST_RANGES_SWITCHED && is_live) {
            memory.set_guards(&self.guards);
        }
        self.guards.clear();
        memory.set_summarising(has_body || wants_summary);
        memory.set_audience(audience);
        let trace = &mut memory.trace;
        (trace.accesses, trace.branches) = (is_detailed, is_detailed);
        trace.stop_after_devices = has_body;
        (trace.transfers, trace.kernel) = (is_observed, is_observed || !self.calls.is_empty());
    }
}
