//! The end of a checked call: what is compared at the return, and how the call is counted.

use twinstep_ee_core::cop0::status;
use twinstep_machine::Machine;

use super::{CheckedCall, Ending, HookState};
use crate::abi::{self, SavedRegisters, Slot};
use crate::api::value::{ResultKind, Value};
use crate::check::byte_set::ByteSet;
use crate::check::findings::Findings;
use crate::check::promises::Broken;
use crate::check::registers::Use;
use crate::check::step::show_register;
use crate::report::{Difference, HookReport, RESULT};

impl CheckedCall {
    /// Whether control has left an import without returning from it, as `longjmp` does.
    pub fn is_in_step(&self) -> bool {
        self.open.is_some()
    }

    /// The original has returned, and the hook waits at no step. `undeclared` gives the uses that callers make of the
    /// result registers. A call that agrees is drawn only if it `wants_pictures`.
    #[inline(always)]
    pub fn compare_returns(
        &mut self,
        machine: &Machine,
        undeclared: impl FnOnce() -> Vec<Use>,
        wants_pictures: bool,
    ) -> Ending {
        let HookState::Returned(result) = self.state else {
            return Ending::Unfinished;
        };
        if !self.kept.is_empty() {
            self.note_kept();
        }
        let kind = self.hook.hook.signature.result;
        if Slot::of_result(kind).get(machine) != result {
            self.compare_results(machine, result);
        }
        let is_new_and_undeclared = |index: usize| {
            let slot = Slot::RESULTS[index];
            slot.get(machine) != self.stale_results[index]
                && (matches!(kind, ResultKind::Nothing) || slot != Slot::of_result(kind))
        };
        if is_new_and_undeclared(0) || is_new_and_undeclared(1) {
            self.note_undeclared_results(machine, &undeclared());
        }
        if !self.task.view.shadow().is_empty() {
            self.compare_memory();
        }
        if !self.saved.are_kept(machine) {
            self.note_unsaved(machine);
        }
        for broken in self.promises.at_return(machine) {
            self.findings.note(|_| difference(broken));
        }
        self.findings.lasting_changes = self.lasting.at_return(machine);
        let is_drawn = match self.findings.has_differences() {
            true => self.findings.is_described(),
            false => wants_pictures,
        };
        if is_drawn {
            self.draw();
        }
        Ending::Returned
    }

    #[cold]
    fn note_kept(&mut self) {
        for (step, _) in self.kept.drain(..) {
            self.findings.note_only_in_original(&step);
        }
    }

    #[inline(never)]
    fn note_undeclared_results(&mut self, machine: &Machine, undeclared: &[Use]) {
        for found in undeclared {
            // A compiler that knows a callee may keep a value of its own in a register that the callee leaves alone.
            let index = usize::from(found.is_float());
            if Slot::RESULTS[index].get(machine) != self.stale_results[index] {
                self.findings.fields.insert(RESULT.to_owned());
                self.findings.note(|findings| Difference::UndeclaredResult {
                    register: found.name(),
                    read_by: findings.place(found.pc),
                });
            }
        }
    }

    #[inline(never)]
    fn compare_memory(&mut self) {
        let shadow = self.task.view.shadow();
        let (differing, overflow) = (shadow.all_differing(), self.watch.overflow());
        if (differing.iter()).any(|piece| !piece.within(&overflow).is_empty()) {
            self.findings.note(|_| Difference::StackOverflow {
                end: overflow.end,
                bytes: overflow.len() as u32,
            });
        }
        (self.findings).note_memory(&shadow, &differing, Difference::Memory);
    }

    #[cold]
    fn note_unsaved(&mut self, machine: &Machine) {
        for (register, before, after) in self.saved.changes(&SavedRegisters::of(machine)) {
            self.findings.note(|_| Difference::Abi {
                register,
                before,
                after,
            });
        }
    }

    #[inline(never)]
    fn compare_results(&mut self, machine: &Machine, hook: u64) {
        let kind = self.hook.hook.signature.result;
        let original = Slot::of_result(kind).get(machine);
        let layout = match kind {
            ResultKind::Nothing => return,
            ResultKind::Exact(layout) => layout,
            ResultKind::Sign => i32::layout(),
        };
        if abi::significant(layout, original) == abi::significant(layout, hook) {
            return;
        }
        if matches!(kind, ResultKind::Sign) && (original as i32).signum() == (hook as i32).signum()
        {
            return (self.task.view)
                .note_garbage("the result's magnitude differs; only its sign is promised");
        }
        let show = |bits| show_register(layout, bits);
        self.findings.fields.insert(RESULT.to_owned());
        self.findings.note(|_| Difference::Result {
            original: show(original),
            hook: show(hook),
        });
    }

    /// The original's body cannot go on from `pc`, for this `cause`. That is a difference unless the hook declined.
    pub fn fail_original(&mut self, cause: &str, pc: u32) {
        if self.is_compared() || self.has_differences() {
            self.findings.note(|findings| failure(findings, cause, pc));
        }
    }

    pub fn lines_written(&self) -> usize {
        self.task.view.shadow().size()
    }

    /// All memory that the hook has touched.
    pub fn touched_by_hook(&self) -> ByteSet {
        self.task.view.shadow().relied_on().clone()
    }

    /// Counts the call in `report`, for good.
    pub fn conclude(&mut self, ending: Ending, report: &mut HookReport) {
        if !self.kept.is_empty() || self.open.is_some() {
            self.findings = self.with_unmatched();
        }
        let ending = self.ending(ending);
        self.findings.conclude(ending, report);
    }

    /// Counts a call that is still running, and may go on. `hang` says why it never will, and where it is stuck.
    pub fn count_so_far(&self, report: &mut HookReport, hang: Option<(&str, u32)>) {
        let mut findings = self.with_unmatched();
        if let Some((cause, pc)) = hang {
            findings.note(|findings| failure(findings, cause, pc));
        }
        findings.conclude(self.ending(Ending::Unfinished), report);
    }

    fn ending(&self, otherwise: Ending) -> Ending {
        match &self.state {
            HookState::Stopped(ending) => ending.clone(),
            _ => otherwise,
        }
    }

    /// Whatever the hook would have done next, it did not take these steps when the original did.
    #[cold]
    fn with_unmatched(&self) -> Findings {
        let mut findings = self.findings.clone();
        let unshared =
            (self.open.iter()).filter(|open| open.request.is_none() && self.is_compared());
        for step in (self.kept.iter().map(|(step, _)| step)).chain(unshared.map(|open| &open.step))
        {
            findings.note_only_in_original(step);
        }
        findings
    }
}

fn difference(broken: Broken) -> Difference {
    let change = match broken {
        Broken::UpperHalf {
            register,
            before,
            after,
        } => {
            return Difference::Abi {
                register: format!("{}'s upper half", register.name()),
                before,
                after,
            };
        }
        Broken::Status { before, after } => match (before ^ after) & (status::IE | status::EIE) {
            0 => format!("Status at {after:#010x} instead of {before:#010x}"),
            changed if after & changed == 0 => "interrupts disabled".to_owned(),
            _ => "interrupts enabled".to_owned(),
        },
        Broken::Shared(name) => format!("{name} changed"),
    };
    Difference::Processor { change }
}

fn failure(findings: &Findings, cause: &str, pc: u32) -> Difference {
    Difference::OriginalFailed {
        cause: cause.to_owned(),
        at: findings.place(pc),
    }
}
