//! Pairing the original's steps with the hook's.

use std::rc::Rc;

use twinstep_machine::Machine;

use super::{CheckedCall, Ending, HookState, MAX_UNMATCHED_STEPS, OpenStep, Pairing, Until};
use crate::api::parameter::Argument;
use crate::check::names::place;
use crate::check::shadow::Shadow;
use crate::check::step::{Step, show_request};
use crate::report::{Difference, FailureCause, StepVerdict};
use crate::scope::Callee;
use crate::task::{Progress, Reply, Request, Target};

impl CheckedCall {
    /// The step that the hook is waiting at, if the original has not reached it.
    #[inline]
    pub fn request(&self) -> Option<&Request> {
        match &self.state {
            HookState::Ahead(request) => Some(request),
            _ => None,
        }
    }

    #[inline]
    fn take_request(&mut self) -> Option<Box<Request>> {
        match std::mem::replace(&mut self.state, HookState::InStep) {
            HookState::Ahead(request) => Some(request),
            other => {
                self.state = other;
                None
            }
        }
    }

    /// Runs the hook until it needs the original to move.
    #[inline(always)]
    pub(super) fn run_hook(&mut self, mut reply: Reply) {
        loop {
            let request = match self.task.resume(reply, self.access_budget) {
                Progress::Wants(request) => request,
                Progress::Returned(result) => return self.state = HookState::Returned(result),
                Progress::Declined(reason) => return self.stop(Ending::Declined(reason.into())),
                Progress::Failed(failure) => return self.fail(*failure),
                Progress::LogFull => unreachable!("a shadowed hook keeps no log"),
            };
            match (!self.kept.is_empty())
                .then(|| self.find_kept(&request))
                .flatten()
            {
                Some(index) => reply = self.answer_from_kept(index, request),
                None => return self.state = HookState::Ahead(request),
            }
        }
    }

    #[cold]
    fn find_kept(&self, request: &Request) -> Option<usize> {
        self.kept.iter().position(|(step, _)| step.answers(request))
    }

    /// Answers the step that the hook is waiting at, which the original will not take. If it has taken none like it
    /// either, `run_elsewhere` does, on a copy of the machine.
    pub fn answer_alone(&mut self, run_elsewhere: impl FnOnce(Box<Request>, &Shadow) -> Reply) {
        let Some(request) = self.take_request() else {
            return;
        };
        let alike = (self.kept.iter()).position(|(step, _)| step.target == request.target);
        if let Some(index) = alike {
            let reply = self.answer_from_kept(index, request);
            return self.run_hook(reply);
        }
        let call = show_request(&request);
        self.findings.sequence.add_hook(&request);
        self.findings.note(|_| Difference::OnlyInHook {
            call: call.clone(),
            called_at: request.line.into(),
        });
        self.steps_only_in_hook += 1;
        let reply = if self.steps_only_in_hook <= MAX_UNMATCHED_STEPS {
            run_elsewhere(request, &self.task.view.shadow())
                .ok_or(FailureCause::CallDidNotReturn(call))
        } else {
            Err(FailureCause::Spun)
        };
        match reply {
            Ok(reply) => self.run_hook(Some(reply)),
            Err(cause) => self.fail(self.task.view.failure(cause)),
        }
    }

    #[cold]
    fn answer_from_kept(&mut self, index: usize, request: Box<Request>) -> Reply {
        let (step, is_overtaken) = self.kept.remove(index);
        self.overtake(index);
        if is_overtaken {
            self.findings.sequence.counts_of(&step).out_of_order += 1;
            self.findings.note(|findings| Difference::Order {
                call: step.show(),
                called_by: findings.place(step.pc),
                called_at: request.line.into(),
            });
        }
        self.pair(&step, &request, Pairing::Alike, is_overtaken);
        step.reply(request)
    }

    /// The hook has gone past the first `count` kept steps.
    fn overtake(&mut self, count: usize) {
        for (_, is_overtaken) in &mut self.kept[..count] {
            *is_overtaken = true;
        }
    }

    /// Compares the arguments of a step that both sides take.
    #[inline(always)]
    fn pair(&mut self, step: &Step, request: &Request, pairing: Pairing, is_late: bool) {
        for argument in &request.arguments {
            if let Argument::Content {
                garbage: Some((_, reason)),
                ..
            } = argument
            {
                self.task.view.note_garbage(reason);
            }
        }
        if pairing == Pairing::Same {
            return (self.findings.sequence).pair(step, request, StepVerdict::Same);
        }
        self.pair_alike(step, request, is_late);
    }

    #[cold]
    fn pair_alike(&mut self, step: &Step, request: &Request, is_late: bool) {
        let differences = step.compare(&request.arguments);
        let verdict = match (differences.is_empty(), is_late) {
            (true, false) => StepVerdict::Same,
            (true, true) => StepVerdict::OutOfOrder,
            (false, _) => {
                self.findings.sequence.counts_of(step).other_arguments += 1;
                StepVerdict::OtherArguments
            }
        };
        self.findings.sequence.pair(step, request, verdict);
        for difference in differences {
            self.findings.note(|findings| Difference::Argument {
                call: step.show(),
                argument: difference.argument,
                original: difference.original,
                hook: difference.hook,
                called_by: findings.place(step.pc),
                called_at: request.line.into(),
            });
        }
    }

    /// The import that `target` is, as the hook declares it now or else at first.
    #[inline(always)]
    pub fn import(&self, target: Target) -> Option<&Rc<Callee>> {
        let requested = self.request().filter(|request| request.target == target);
        (requested.and_then(|request| request.callee.as_ref()))
            .or_else(|| self.task.view.scope.import(target))
    }

    /// The call or syscall that the machine is about to make from `pc`.
    #[inline(always)]
    pub fn read_step(&self, machine: &Machine, target: Target, pc: u32) -> Box<Step> {
        let mut step = Step::bare(self.host.spares.step.take(), target, pc, 0);
        if let Some(callee) = self.import(target) {
            step.capture(machine, callee.clone());
        }
        step
    }

    /// The original's body takes a step.
    #[inline(always)]
    pub fn begin_step(
        &mut self,
        machine: &Machine,
        mut step: Box<Step>,
        until: Until,
        pairing: Pairing,
    ) {
        if self.is_compared() {
            let place = |pc| place(machine, &self.host.symbols, pc);
            self.findings.sequence.add_original(&mut step, place);
        }
        let request = (pairing != Pairing::Alone)
            .then(|| self.take_request())
            .flatten();
        if let Some(request) = &request {
            self.overtake(self.kept.len());
            self.pair(&step, request, pairing, false);
        }
        if !matches!(until, Until::StubReturn(_)) {
            self.lasting.leave_body(machine);
            self.promises.leave_body(machine);
        }
        self.watch.begin_step(machine);
        if let Some(recording) = &mut self.recording {
            recording.begin_step(step.target, step.private_memory());
        }
        self.open = Some(OpenStep {
            step,
            until,
            request,
        });
    }

    /// Ends the open step if it is over, and lets the hook go on. `has_arrived` says that this call's context is at a
    /// breakpoint, or back from a stub.
    #[inline]
    pub fn end_step_if_over(&mut self, machine: &Machine, has_arrived: bool) {
        let is_over = |open: &OpenStep| match &open.until {
            Until::NextStop => true,
            Until::Return(until) | Until::StubReturn(until) => {
                has_arrived && until.is_reached(machine)
            }
        };
        if self.open.as_ref().is_some_and(is_over) {
            self.end_step(machine);
        }
    }

    fn end_step(&mut self, machine: &Machine) {
        let Some(OpenStep {
            mut step,
            until,
            request,
        }) = self.open.take()
        else {
            return;
        };
        self.resumed_at = machine.cycles();
        // A stub's return is yet to be traced.
        if let (Target::Function(_), Until::Return(_)) = (step.target, until) {
            self.until.depth -= 1;
        }
        if let Some(recording) = &mut self.recording {
            recording.end_step(machine);
        }
        if !self.is_compared() {
            return;
        }
        if !matches!(until, Until::NextStop) {
            step.complete(machine, &self.watch.written);
        }
        if !matches!(until, Until::StubReturn(_)) {
            self.lasting.resume_body(machine);
            self.promises.resume_body(machine);
        }
        self.findings.learn_result(&step);
        match request {
            Some(request) => {
                let reply = step.reply(request);
                self.host.spares.step.set(Some(step));
                self.run_hook(reply);
            }
            None => self.kept.push((step, false)),
        }
        if self.kept.len() > MAX_UNMATCHED_STEPS {
            self.stop(Ending::Unfinished);
        }
    }
}
