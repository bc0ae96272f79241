//! The beginning and the end of a checked call, and of each of its steps.

use twinstep_ee_core::{Gpr, Probe};

use super::dispatch::{MAX_CALLS_IN_PROGRESS, TOO_MANY_CALLS};
use super::{Elsewhere, Session};
use crate::abi::ReturnPoint;
use crate::check::call::{CheckedCall, Ending, Pairing, Terms, Until};
use crate::check::stack::Room;
use crate::check::step::Step;
use crate::hardware::Hardware;
use crate::report::MAX_DIVERGENCES;
use crate::task::Target;

/// Once a hook has spun, its budget is divided by this, so that a run of many calls still ends.
const SPUN_BUDGET_DIVISOR: u64 = 100;
/// A hook at the wrong address may fill all memory in every call. Divergent calls that write many lines may write so
/// many in all, which is 16 MiB.
const MANY_LINES: usize = 1 << 12;
const MAX_WASTED_LINES: usize = 1 << 18;
const TOO_WASTEFUL: &str = "earlier calls had diverged over 16 MiB of memory";
/// Of the calls of a hook that agree, the first is captured, and up to this many in all that go a new way.
const MAX_AGREEING_CAPTURES: usize = 32;

impl Session {
    #[inline(never)]
    pub(super) fn begin_check(&mut self, index: usize) {
        let entered = ReturnPoint::of_function(&self.machine());
        let is_same_frame = |call: &CheckedCall| {
            (call.context, call.report) == (self.context, index)
                && (call.until.address, call.until.stack_pointer)
                    == (entered.address, entered.stack_pointer)
        };
        if let Some(position) = self.calls.iter().position(|call| is_same_frame(call)) {
            // Without a call in between, this is a loop that starts at the function's first instruction.
            if self.calls[position].until.depth == 0 {
                return;
            }
            let mut abandoned = self.calls.remove(position);
            self.conclude(&mut abandoned, Ending::Unfinished);
        }
        self.attached[index].report.calls += 1;
        if self.calls.len() >= MAX_CALLS_IN_PROGRESS {
            return self.attached[index].report.decline(TOO_MANY_CALLS);
        }
        if self.attached[index].wasted_lines > MAX_WASTED_LINES {
            return self.attached[index].report.decline(TOO_WASTEFUL);
        }
        self.set_breakpoint(entered.address);
        let mut stack_room = match self.stack_room {
            Some(bytes) => Room {
                bytes,
                is_guessed: false,
            },
            None => Room::of(&self.machine(), &self.host.symbols),
        };
        // Nothing runs after a sweep's case that could read what it has left.
        stack_room.is_guessed &= self.host.supplies.borrow().is_none();
        let attached = &mut self.attached[index];
        let divisor = if attached.has_spun {
            SPUN_BUDGET_DIVISOR
        } else {
            1
        };
        let is_recorded = self.captures.is_some()
            && (attached.captured < MAX_AGREEING_CAPTURES
                || attached.report.divergences.len() < MAX_DIVERGENCES);
        let (machine, hook) = (self.host.machine.borrow(), &attached.hook);
        attached.undeclared_arguments.get_or_insert_with(|| {
            let (address, symbols) = (hook.address(), &self.host.symbols);
            (attached.body).begin_at(address, &machine, symbols, &mut self.new_ways);
            (attached.registers).undeclared_arguments(&machine, address, &hook.hook.signature)
        });
        let terms = Terms {
            access_budget: self.access_budget / divisor,
            is_detailed: is_recorded || attached.wants_detail(self.detail),
            is_recorded,
            stack_room,
            may_use_coprocessors: attached.body.may_use_coprocessors,
        };
        let mut call = (attached.spare.take())
            .unwrap_or_else(|| CheckedCall::new(&self.host, hook.clone(), &attached.scope, index));
        call.begin(&attached.report, terms);
        if let Some(uses) = attached
            .undeclared_arguments
            .as_ref()
            .filter(|uses| !uses.is_empty())
        {
            call.note_undeclared_arguments(hook.hook.symbol.name, uses);
        }
        drop(machine);
        self.calls.push(call);
        self.set_probes();
    }

    /// Ends the steps and the calls that return to where the machine is.
    #[inline]
    pub(super) fn end_checked_calls(&mut self) {
        for index in (0..self.calls.len()).rev() {
            let (call, machine) = (&mut self.calls[index], self.host.machine.borrow());
            if call.context != self.context {
                continue;
            }
            call.end_step_if_over(&machine, true);
            if call.until.is_reached(&machine) {
                drop(machine);
                self.end_call(index);
            }
        }
    }

    #[inline(never)]
    fn end_call(&mut self, index: usize) {
        let last = self.calls.len() - 1;
        let mut call = match index == last {
            true => self.calls.swap_remove(last),
            false => self.calls.remove(index),
        };
        let ending = self.compare_returns(&mut call);
        call.leave_residue(&mut self.residue);
        if self.conclude(&mut call, ending) {
            if let Some(owner) = &call.owner {
                owner.agreed_in.set(Some(call.report));
            }
            call.clear();
            let attached = &mut self.attached[call.report];
            attached.spare = Some(call);
        }
        self.set_probes();
    }

    #[inline(always)]
    fn compare_returns(&mut self, call: &mut CheckedCall) -> Ending {
        if call.is_in_step() {
            return Ending::Unfinished;
        }
        while call.request().is_some() {
            self.answer_alone(call);
        }
        let (attached, machine) = (
            &mut self.attached[call.report],
            &*self.host.machine.borrow(),
        );
        let undeclared = || {
            // Where Rust has made the call, what lies at the return address is not the caller's code.
            if self.host.supplies.borrow().is_some()
                || (self.replacements.iter()).any(|replacement| replacement.is_resumed(machine))
            {
                return attached.absent_callers.clone();
            }
            let (result, stack_pointer) = (
                attached.hook.hook.signature.result,
                Some(machine.stack_pointer()),
            );
            (attached.registers).undeclared_results(machine, machine.pc(), stack_pointer, result)
        };
        call.compare_returns(machine, undeclared, !attached.has_drawn)
    }

    #[cold]
    fn answer_alone(&mut self, call: &mut CheckedCall) {
        let owner = (call.report, call.until.address, call.until.stack_pointer);
        call.answer_alone(|request, shadow| {
            let copy = self.elsewhere.take().filter(|copy| copy.owner == owner);
            let mut copy = copy.unwrap_or_else(|| Elsewhere {
                owner,
                session: None,
            });
            let reply = self.take_step_elsewhere(&mut copy.session, request, shadow);
            self.elsewhere = Some(copy);
            reply
        });
    }

    /// Counts a call, and says whether it has agreed.
    pub(super) fn conclude(&mut self, call: &mut CheckedCall, ending: Ending) -> bool {
        if self.elsewhere.is_some() {
            self.elsewhere = None;
        }
        let attached = &mut self.attached[call.report];
        let (agreed, diverged) = (attached.report.agreed, attached.report.diverged);
        let has_room = attached.report.divergences.len() < MAX_DIVERGENCES;
        call.conclude(ending, &mut attached.report);
        let (has_agreed, has_diverged) = (
            attached.report.agreed > agreed,
            attached.report.diverged > diverged,
        );
        attached.needs_detail |= call.needs_detail;
        attached.has_spun |= call.has_spun;
        if has_diverged && call.lines_written() > MANY_LINES {
            attached.wasted_lines += call.lines_written();
        }
        attached.has_drawn |= has_agreed;
        attached.is_in_doubt = has_diverged;
        if !call.ways.is_empty() || call.recording.is_some() {
            self.keep_what_is_new(call, [has_agreed, has_diverged], has_room);
        }
        has_agreed
    }

    /// Takes the ways that a concluded call has gone, and its capture. Its report `had_room` to describe it.
    #[cold]
    fn keep_what_is_new(
        &mut self,
        call: &mut CheckedCall,
        [has_agreed, has_diverged]: [bool; 2],
        had_room: bool,
    ) {
        let attached = &mut self.attached[call.report];
        for &way in &call.ways {
            if has_agreed || has_diverged {
                attached.body.wanted.remove(&way);
            } else if attached.body.wanted.contains(&way) {
                self.probe_changes.insert(way, Some(Probe::Always));
            }
        }
        let is_novel = attached.captured == 0 || !call.ways.is_empty();
        let is_example = has_agreed && is_novel && attached.captured < MAX_AGREEING_CAPTURES;
        if let (Some(recording), Some(captures)) = (call.recording.take(), &mut self.captures)
            && (is_example || has_diverged && had_room)
        {
            attached.captured += usize::from(is_example);
            let (machine, touched) = (self.host.machine.borrow(), call.touched_by_hook());
            captures.extend(recording.finish(
                &machine,
                &self.host.symbols,
                &call.hook,
                &attached.body,
                &touched,
            ));
        }
    }

    /// The machine is about to enter a function, which is a step of each body that imports it.
    #[inline(always)]
    pub(super) fn begin_import_steps(&mut self, is_stubbed: bool) {
        let entry = self.machine().pc();
        for index in 0..self.calls.len() {
            if self.calls[index].is_in_body(self.context) {
                self.begin_import_step(index, entry, is_stubbed);
            }
        }
    }

    #[inline(never)]
    fn begin_import_step(&mut self, index: usize, entry: u32, is_stubbed: bool) {
        let (call, target) = (&self.calls[index], Target::Function(entry));
        if !(call.import(target)).is_some_and(|import| self.is_resident(&import.extent)) {
            return;
        }
        let (site, point) = (call.last_jump, ReturnPoint::of_function(&self.machine()));
        let until = if is_stubbed {
            Until::StubReturn(point)
        } else {
            self.set_breakpoint(point.address);
            Until::Return(point)
        };
        self.begin_step(index, target, site, until);
    }

    /// The machine is about to serve a syscall.
    #[inline(never)]
    pub(super) fn reach_syscall(&mut self) {
        let machine = self.machine();
        let (number, position) = (machine.register(Gpr::V1) as i32, machine.ee().cpu.position);
        drop(machine);
        self.begin_syscall_steps(number, position.pc, position.following());
        if let Some(stub) = self.syscall_stub.clone() {
            self.run_stub(&stub);
            self.machine_mut().ee_mut().cpu.skip_instruction();
        }
    }

    pub(super) fn begin_syscall_steps(&mut self, number: i32, pc: u32, next: u32) {
        let until = Until::Return(ReturnPoint::at(next, &self.machine()));
        for index in 0..self.calls.len() {
            if self.calls[index].is_in_body(self.context) {
                self.set_breakpoint(next);
                self.begin_step(index, Target::Syscall(number), pc, until);
            }
        }
    }

    /// Decides whether the original's step from `site` is the one that the hook is waiting at, and opens it.
    #[inline(always)]
    fn begin_step(&mut self, index: usize, target: Target, site: u32, until: Until) {
        let call = &self.calls[index];
        let step = call.read_step(&self.machine(), target, site);
        let (step, pairing) = match call.request() {
            Some(request) if step.answers(request) => (step, Pairing::Same),
            _ => self.pair_unlike_step(index, step),
        };
        let machine = self.host.machine.borrow();
        let call = &mut self.calls[index];
        if let (Target::Function(entry), Some(callee)) = (target, &step.callee)
            && pairing != Pairing::Alone
            && !callee.is_sound.get()
        {
            let registers = &mut self.attached[call.report].registers;
            let uses = registers.undeclared_arguments(&machine, entry, &callee.signature);
            call.note_undeclared_arguments(callee.symbol.name, &uses);
            callee.is_sound.set(uses.is_empty());
        }
        call.begin_step(&machine, step, until, pairing);
        call.leave_residue(&mut self.residue);
    }

    /// Finds a place for a `step` that the hook is not waiting at, which may take answering some that it is.
    #[cold]
    fn pair_unlike_step(&mut self, index: usize, mut step: Box<Step>) -> (Box<Step>, Pairing) {
        let (target, site) = (step.target, step.pc);
        loop {
            let Some(request) = self.calls[index].request() else {
                return (step, Pairing::Alone);
            };
            let is_alike = request.target == target;
            if step.answers(request) {
                return (step, Pairing::Same);
            } else if self.will_be_taken_later(index, target, site) {
                return (step, Pairing::Alone);
            } else if is_alike {
                return (step, Pairing::Alike);
            }
            let mut call = self.calls.remove(index);
            self.answer_alone(&mut call);
            step = call.read_step(&self.machine(), target, site);
            self.calls.insert(index, call);
        }
    }
}
