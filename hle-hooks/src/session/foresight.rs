//! Telling a step that the hook leaves out from one that it adds or gets wrong, by running ahead on a copy.
//!
//! The call has diverged either way. This only decides how the difference is put, and how far the rest stays aligned.

use std::ptr;

use twinstep_ee_core::Gpr;
use twinstep_machine::{Limits, Outcome};

use super::Session;
use super::drive::COPY_CYCLES;
use crate::hardware::Hardware;
use crate::task::Target;

/// How many of the original's steps may come before the one that the hook asks for.
const STEPS_TO_SAME: usize = 256;
/// The same for a call of that function with other arguments.
const STEPS_TO_ALIKE: usize = 16;
/// Copying the machine is slow, so a session looks ahead only so often.
const MAX_LOOKS: usize = 64;

impl Session {
    /// Whether the original, which is taking a step to `target` from `site`, is going to take the hook's step too.
    /// The first answer for one site and one line of the hook holds for good.
    pub(super) fn will_be_taken_later(&mut self, index: usize, target: Target, site: u32) -> bool {
        let call = &self.calls[index];
        let Some(request) = call.request() else {
            return false;
        };
        let key = (ptr::from_ref(request.line).addr(), site);
        let foreseen = &self.attached[call.report].foreseen;
        if let Some(&answer) = foreseen.get(&key) {
            return answer;
        }
        if self.looks_ahead == MAX_LOOKS || !matches!(request.target, Target::Function(_)) {
            return request.target != target;
        }
        self.looks_ahead += 1;
        let answer = self.look_ahead(index, target, site);
        self.attached[call.report].foreseen.insert(key, answer);
        answer
    }

    fn look_ahead(&self, index: usize, present: Target, site: u32) -> bool {
        let call = &self.calls[index];
        let (Some(request), body) = (call.request(), &self.attached[call.report].body) else {
            return false;
        };
        let mut copy = self.discarded_copy();
        for address in self.attached[call.report].scope.imported_functions() {
            copy.set_breakpoint(address);
        }
        let limits = Limits {
            cycles: Some(copy.machine().cycles().saturating_add(COPY_CYCLES)),
            frames: None,
        };
        match present {
            Target::Function(_) => copy.arrive(&mut None),
            _ => copy.reach_syscall(),
        }
        let mut steps = 0;
        while steps < STEPS_TO_SAME && copy.failure.is_none() {
            copy.set_switches(false);
            let outcome = copy.machine_mut().run(limits);
            copy.drain_trace(&mut None);
            match outcome {
                Outcome::Breakpoint => {}
                Outcome::Syscall => {
                    copy.reach_syscall();
                    continue;
                }
                Outcome::Console | Outcome::TraceFull => continue,
                _ => break,
            }
            let machine = copy.machine();
            let (target, return_address) = (
                Target::Function(machine.pc()),
                machine.register(Gpr::RA) as u32,
            );
            let from = return_address.wrapping_sub(8);
            let is_by_body = body.may_reach(from) || return_address == call.until.address;
            if machine.context() == call.context && call.until.is_reached(&machine) {
                break;
            }
            if machine.context() == call.context && is_by_body && call.import(target).is_some() {
                steps += 1;
                let is_alike = target == request.target && from != site;
                if is_alike
                    && (target != present && steps <= STEPS_TO_ALIKE
                        || call.read_step(&machine, target, from).answers(request))
                {
                    return true;
                }
            }
            drop(machine);
            copy.arrive(&mut None);
        }
        false
    }
}
