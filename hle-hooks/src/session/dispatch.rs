//! What a stop of the machine means: a return, a step, or the entry of a hooked function.

use twinstep_ee_core::Event;
use twinstep_image::OverlayId;

use super::events::drain_log;
use super::{Action, Observer, Session, SessionError};
use crate::abi;
use crate::api::declare::MAX_PARAMETERS;
use crate::api::sweep::Stub;
use crate::bind::Extent;
use crate::hardware::{Hardware, PAGE};
use crate::replace::{Replacement, return_to_caller};
use crate::report::FailureCause;
use crate::task::{Progress, Request, Target, run_at_once};

/// Each call in progress has a stack of its own, so runaway recursion must not get one at every level.
pub(super) const MAX_CALLS_IN_PROGRESS: usize = 256;
pub(super) const TOO_MANY_CALLS: &str = "256 hooked calls were already in progress";
/// A stub's accesses are all logged before any is looked at, so it gets fewer than a hook.
const STUB_ACCESS_BUDGET: u64 = 4_000_000;

impl Session {
    /// The machine is at a breakpoint. One address can end several calls and begin another.
    pub(super) fn arrive(&mut self, observer: &mut Observer) {
        if self.machine().ee().cpu.position.pending.is_some() {
            return;
        }
        self.end_checked_calls();
        let resumed = self
            .replacements
            .iter()
            .rposition(|replacement| replacement.is_resumed(&self.machine()));
        if let Some(index) = resumed {
            let replacement = self.replacements.remove(index);
            self.run_replacement(replacement, observer);
            return;
        }
        let pc = self.machine().pc();
        match self.actions.get(&pc) {
            None => {}
            Some(None) => self.begin_import_steps(false),
            Some(Some(actions)) => self.act(&actions.clone(), observer),
        }
    }

    /// The machine is about to enter a function that has `actions`.
    #[inline(never)]
    fn act(&mut self, actions: &[(Extent, Action)], observer: &mut Observer) {
        let mut rest = actions.iter();
        let mut next = rest.find(|(function, _)| self.is_resident(function));
        self.begin_import_steps(matches!(next, Some((_, Action::Stub(_)))));
        while let Some((_, action)) = next {
            match *action {
                Action::Check(_) if self.is_suspended => {}
                Action::Check(index) => self.begin_check(index),
                Action::Replace(index) if !self.begin_replacement(index, observer) => {}
                Action::Replace(_) => return,
                Action::Stub(ref stub) => return self.answer_by_stub(stub),
            }
            next = rest.find(|(function, _)| self.is_resident(function));
        }
    }

    #[inline(always)]
    pub(super) fn is_resident(&self, extent: &Extent) -> bool {
        self.machine().runs_booted_program()
            && (extent.overlay).is_none_or(|overlay| self.has_overlay(overlay))
    }

    #[inline(never)]
    fn has_overlay(&self, overlay: OverlayId) -> bool {
        let (machine, overlay) = (self.machine(), self.host.symbols.overlay(overlay));
        let first_page = machine.folded_ranges(overlay.address, PAGE).next();
        let bytes = first_page.map_or(&[][..], |page| machine.bytes(page.start, page.len()));
        let words: &[[u8; 4]] = bytes.as_chunks().0;
        overlay.is_resident(|address| {
            match words.get(address.wrapping_sub(overlay.address) as usize / 4) {
                Some(&word) => Some(u32::from_le_bytes(word)),
                None => machine.peek_word(address),
            }
        })
    }

    #[inline]
    pub(super) fn set_breakpoint(&mut self, address: u32) {
        self.machine_mut().ee_mut().breakpoints.insert(address);
    }

    #[inline(always)]
    fn answer_by_stub(&mut self, stub: &Stub) {
        let entry = self.machine().pc();
        let Some(result) = self.run_stub(stub) else {
            return;
        };
        return_to_caller(
            &mut self.machine_mut(),
            entry,
            stub.signature.result,
            result,
        );
        let machine = self.host.machine.borrow();
        for call in (self.calls.iter_mut().rev()).filter(|call| call.context == self.context) {
            call.end_step_if_over(&machine, true);
        }
    }

    /// Runs a stub with the arguments that the machine holds, and gives its result unless it failed.
    #[inline(always)]
    pub(super) fn run_stub(&mut self, stub: &Stub) -> Option<u64> {
        let machine = self.machine();
        let pc = machine.pc();
        let mut arguments = [0; MAX_PARAMETERS];
        (arguments.iter_mut().zip(&stub.slots))
            .for_each(|(argument, slot)| *argument = slot.get(&machine));
        let arguments = &arguments[..stub.slots.len()];
        drop(machine);
        let view = &self.stub_view;
        view.direct.set(Some(pc));
        (self.host.is_watched)
            .set(self.calls.iter().any(|call| call.is_live()) || !self.residue.is_empty());
        let budget = self.access_budget.min(STUB_ACCESS_BUDGET);
        let result = run_at_once(view, budget, |guest| (stub.body)(guest, arguments));
        drain_log(view, &mut self.calls, &mut self.residue, self.context);
        let name = stub.symbol.name;
        (result.map_err(|failure| self.failure = Some(SessionError::Failed { name, pc, failure })))
            .ok()
    }

    /// Says whether Rust has taken the call over.
    #[inline(never)]
    fn begin_replacement(&mut self, index: usize, observer: &mut Observer) -> bool {
        let hook = self.attached[index].hook.clone();
        let (body, signature) = (hook.hook.body.clone(), &hook.hook.signature);
        let arguments = abi::arguments(&self.machine(), &signature.parameters);
        let replacement = Replacement::new(
            &self.host,
            hook.name(),
            Some((index, &self.attached[index].scope)),
            Some(signature.result),
            move |guest| body(guest, &arguments),
        );
        // One that began with the same `$sp` was left by `longjmp` or the end of its thread.
        self.replacements.retain(|older| {
            (older.context, older.entry.stack_pointer)
                != (self.context, replacement.entry.stack_pointer)
        });
        if self.replacements.len() >= MAX_CALLS_IN_PROGRESS {
            self.attached[index].report.note_decline(TOO_MANY_CALLS);
            return false;
        }
        self.run_replacement(replacement, observer)
    }

    /// Runs a replacement until the guest must run. Says no if it leaves the call to the original.
    #[inline(never)]
    pub(super) fn run_replacement(
        &mut self,
        mut replacement: Replacement,
        observer: &mut Observer,
    ) -> bool {
        self.set_switches(observer.is_some());
        let mut reply = replacement.take_reply();
        let cause = loop {
            let progress = replacement
                .task
                .resume(std::mem::take(&mut reply), self.access_budget);
            drain_log(
                &replacement.task.view,
                &mut self.calls,
                &mut self.residue,
                self.context,
            );
            let report = replacement
                .report
                .map(|index| &mut self.attached[index].report);
            match progress {
                Progress::LogFull => {}
                Progress::Wants(request) => {
                    match self.take_step_for(&mut replacement, request, observer) {
                        Ok(()) => {
                            self.replacements.push(replacement);
                            return true;
                        }
                        Err(cause) => break cause,
                    }
                }
                Progress::Returned(result) => {
                    report.into_iter().for_each(|report| report.replaced += 1);
                    replacement.finish(&mut self.machine_mut(), result);
                    return true;
                }
                Progress::Declined(reason) if replacement.can_leave_to_original() => {
                    report
                        .into_iter()
                        .for_each(|report| report.note_decline(reason));
                    return false;
                }
                Progress::Declined(reason) => {
                    break FailureCause::DeclinedTooLate(reason.to_owned());
                }
                Progress::Failed(failure) => break failure.cause,
            }
        };
        let failure = replacement.task.view.failure(cause);
        self.failure = Some(SessionError::Failed {
            name: replacement.name,
            pc: replacement.entry.pc,
            failure,
        });
        true
    }

    /// Sets the machine off on a replacement's step. It comes back at the resume address.
    fn take_step_for(
        &mut self,
        replacement: &mut Replacement,
        request: Box<Request>,
        observer: &mut Observer,
    ) -> Result<(), FailureCause> {
        let (target, pc, resume_address) = (
            request.target,
            replacement.entry.pc,
            replacement.resume_address(),
        );
        self.set_breakpoint(resume_address);
        replacement.prepare_step(request)?;
        let stack_pointer = self.machine().stack_pointer();
        self.move_stack(stack_pointer, true);
        drain_log(
            &replacement.task.view,
            &mut self.calls,
            &mut self.residue,
            self.context,
        );
        let (address, size, written) = match target {
            Target::Function(address) => {
                replacement.call(&mut self.machine_mut(), address);
                return Ok(());
            }
            Target::Syscall(number) => {
                self.begin_syscall_steps(number, pc, resume_address);
                self.machine_mut().make_syscall(number);
                return Ok(());
            }
            Target::DeviceRead { address, size } => (address, size, None),
            Target::DeviceWrite {
                address,
                size,
                value,
            } => (address, size, Some(value)),
        };
        let mut machine = self.machine_mut();
        let value = match written {
            Some(value) => machine.write_device(address, size, value).map(|()| value),
            None => machine
                .read_device(address, size)
                .map(|value| value & u128::MAX >> (128 - 8 * size)),
        };
        let value = value.map_err(|error| FailureCause::of_device(address, error))?;
        replacement.set_device_result(value);
        let event = Event::Device {
            pc,
            address,
            size,
            is_write: written.is_some(),
            value: value.to_le_bytes(),
        };
        machine.ee_mut().memory.trace.events.push(event);
        drop(machine);
        self.drain_trace(observer);
        // A hook may be polling, so time must pass for the device.
        self.machine_mut().serve_events();
        Ok(())
    }
}
