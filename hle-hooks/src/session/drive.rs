//! Calling guest functions directly, on a machine that need not have booted.

use std::cell::Cell;
use std::rc::Rc;

use twinstep_machine::{CYCLES_PER_SECOND, Context, Limits, Outcome};

use super::attached::Attached;
use super::{Action, Session, SessionError};
use crate::api::guest::Guest;
use crate::api::parameter::ParameterKind;
use crate::api::value::ResultKind;
use crate::check::call::Ending;
use crate::check::shadow::Shadow;
use crate::replace::Replacement;
use crate::task::{Reply, Request, Target};

const DRIVE_CYCLES: u64 = 10 * CYCLES_PER_SECOND;
/// For a step on a discarded copy: enough to wait for a few frames.
pub(super) const COPY_CYCLES: u64 = CYCLES_PER_SECOND / 4;

impl Session {
    /// Runs `driver` on the machine itself, allowing the guest ten seconds of its own time.
    ///
    /// The driver may use any [`Global`](crate::Global) and call any [`Import`](crate::Import). Its calls are checked,
    /// replaced and stubbed like the guest's own. They use the running thread's stack and scratch registers.
    pub fn drive<R: 'static>(
        &mut self,
        driver: impl FnOnce(&Guest) -> R + 'static,
    ) -> Result<R, SessionError> {
        self.drive_within(DRIVE_CYCLES, driver)
    }

    /// [`Session::drive`] with a budget of guest cycles. The calls that it cuts short count as unfinished.
    pub fn drive_within<R: 'static>(
        &mut self,
        cycles: u64,
        driver: impl FnOnce(&Guest) -> R + 'static,
    ) -> Result<R, SessionError> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        self.drain_trace(&mut None);
        if self.context == Context::Idle {
            return Err(SessionError::Idle);
        }
        let result = Rc::new(Cell::new(None));
        let slot = result.clone();
        let replacement = Replacement::new(&self.host, "the driver", None, None, move |guest| {
            slot.set(Some(driver(guest)));
            0
        });
        let limits = Limits {
            cycles: Some(self.machine().cycles().saturating_add(cycles)),
            frames: None,
        };
        let (older_calls, older_replacements) = (self.calls.len(), self.replacements.len());
        self.run_replacement(replacement, &mut None);
        loop {
            if let Some(result) = result.take() {
                return Ok(result);
            }
            match self.run_to_stop(limits, &mut None)? {
                None | Some(Outcome::Console) => {}
                Some(outcome) => {
                    self.replacements.truncate(older_replacements);
                    for mut call in self.calls.split_off(older_calls.min(self.calls.len())) {
                        self.conclude(&mut call, Ending::Unfinished);
                    }
                    return Err(SessionError::Stopped(outcome));
                }
            }
        }
    }

    /// A copy of the machine with the same stubs and replacements, and nothing checked.
    pub(super) fn discarded_copy(&self) -> Self {
        let mut copy = Self::new(self.machine().clone(), self.host.symbols.clone());
        copy.attached = (self
            .attached
            .iter()
            .map(|attached| Attached::new((*attached.hook).clone(), &self.host.symbols)))
        .collect();
        copy.actions = self.actions.clone();
        copy.syscall_stub = self.syscall_stub.clone();
        copy.host
            .supplies
            .replace(self.host.supplies.borrow().clone());
        copy.host.replayed_steps.set(self.host.replayed_steps.get());
        for actions in copy.actions.values_mut().flatten() {
            let others = actions
                .iter()
                .filter(|(_, action)| !matches!(action, Action::Check(_)));
            *actions = others.cloned().collect();
        }
        copy
    }

    /// Takes a step that only a hook wants on a `copy` of the machine, which is made if there is none.
    pub(super) fn take_step_elsewhere(
        &self,
        copy: &mut Option<Box<Self>>,
        mut request: Box<Request>,
        shadow: &Shadow,
    ) -> Reply {
        let is_output =
            |kind: &ParameterKind| matches!(kind, ParameterKind::Content { output: true, .. });
        let gives_nothing = match request.callee.as_ref().map(|callee| &callee.signature) {
            Some(signature) => {
                matches!(signature.result, ResultKind::Nothing)
                    && !signature.parameters.iter().any(is_output)
            }
            None => matches!(request.target, Target::DeviceWrite { .. }),
        };
        if gives_nothing {
            request.result = 0;
            return Some(request);
        }
        (copy.get_or_insert_with(|| self.discarded_copy().into())).take_step(request, shadow)
    }

    /// Takes a hook's step on this copy, in the hook's view of memory.
    fn take_step(&mut self, request: Box<Request>, shadow: &Shadow) -> Reply {
        for address in (shadow.all_differing().into_iter()).flat_map(|piece| piece.addresses()) {
            let byte = shadow.byte(address)?.hook;
            self.machine_mut()
                .ee_mut()
                .memory
                .poke(address, &[byte])
                .ok()?;
        }
        (self.drive_within(COPY_CYCLES, move |guest| guest.world.request(request))).ok()
    }
}
