//! Running Rust instead of guest code: replacing hooks, stubs and drivers.

use std::rc::Rc;

use twinstep_ee_core::{Event, Gpr, Transfer, TransferKind};
use twinstep_machine::{Context, Machine};

use crate::abi::{self, ReturnPoint, Slot};
use crate::api::declare::FunctionType;
use crate::api::guest::Guest;
use crate::api::parameter::{Argument, ParameterKind};
use crate::api::value::{ResultKind, Scalar};
use crate::hardware::Hardware;
use crate::host::Host;
use crate::report::FailureCause;
use crate::scope::Scope;
use crate::task::{Reply, Request, Task};
use crate::view::View;

/// The cycles that a replaced call costs, beyond those of its imports.
pub const REPLACED_CALL_CYCLES: u64 = 20;
/// LQ and SQ need this of a vector on the stack.
const STACK_ALIGNMENT: u32 = 16;

/// Where Rust took over, and with which `$sp`.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub pc: u32,
    pub stack_pointer: u32,
}

/// A step that a replacement is waiting for.
struct OpenStep {
    until: ReturnPoint,
    result: ResultKind,
    /// What a device access gave, which is in no register.
    device_result: Option<u128>,
    request: Box<Request>,
    /// The index and address of each argument that is to be copied back.
    outputs: Vec<(usize, u32)>,
}

/// One call in which Rust stands in for a guest function.
pub(crate) struct Replacement {
    pub name: &'static str,
    /// The index of its report, if it is a hook.
    pub report: Option<usize>,
    pub context: Context,
    pub task: Task,
    pub entry: Entry,
    /// What it returns. `None` for a driver, which was not called and so stays where it is.
    result: Option<ResultKind>,
    return_address: u64,
    open: Option<OpenStep>,
}

impl Replacement {
    /// Takes over at the machine's next instruction.
    pub fn new(
        host: &Rc<Host>,
        name: &'static str,
        hook: Option<(usize, &Rc<Scope>)>,
        result: Option<ResultKind>,
        body: impl FnOnce(&Guest) -> u64 + 'static,
    ) -> Self {
        let machine = host.machine.borrow();
        let entry = Entry {
            pc: machine.pc(),
            stack_pointer: machine.stack_pointer(),
        };
        let (report, scope) = hook.unzip();
        let mut task = Task::new(View::new(
            host,
            scope.unwrap_or(&host.whole_scope),
            Some(entry.pc),
        ));
        task.start(body);
        let return_address = machine.register(Gpr::RA);
        Self {
            name,
            report,
            context: machine.context(),
            task,
            entry,
            result,
            return_address,
            open: None,
        }
    }

    /// Where imports return to: inside the function that is not being run, where a backtrace looks right.
    pub fn resume_address(&self) -> u32 {
        self.entry.pc.wrapping_add(4)
    }

    fn set_stack_pointer(&self, stack_pointer: u32) {
        self.task
            .view
            .host
            .machine
            .borrow_mut()
            .ee_mut()
            .cpu
            .set_gpr32(Gpr::SP, stack_pointer);
    }

    /// Puts a step's arguments in registers and on the guest's stack, and the PC at the resume address.
    pub fn prepare_step(&mut self, request: Box<Request>) -> Result<(), FailureCause> {
        let nothing = <fn() as FunctionType>::signature();
        let signature = (request.callee.as_ref()).map_or(&nothing, |callee| &callee.signature);
        let mut top = self.entry.stack_pointer;
        let mut reserve = |size: usize| {
            top = top.wrapping_sub(size as u32) & !(STACK_ALIGNMENT - 1);
            top
        };
        let (mut registers, mut contents, mut outputs) = (Vec::new(), Vec::new(), Vec::new());
        for (index, (argument, parameter)) in request
            .arguments
            .iter()
            .zip(&signature.parameters)
            .enumerate()
        {
            let content = match argument {
                Argument::Scalar(bits) => {
                    registers.push(*bits);
                    continue;
                }
                Argument::Text {
                    address: Some(address),
                    ..
                } => {
                    registers.push(address.to_register());
                    continue;
                }
                Argument::Text { bytes, .. } => [&bytes[..], &[0]].concat(),
                Argument::Content { bytes, .. } => bytes.clone(),
            };
            let address = reserve(content.len());
            if matches!(parameter, ParameterKind::Content { output: true, .. }) {
                outputs.push((index, address));
            }
            registers.push(address.to_register());
            contents.push((address, content));
        }
        // Never an empty frame: its `$sp` is what tells this call's return from its caller's.
        let stack_pointer =
            reserve(abi::stack_argument_size(&signature.parameters).max(1) as usize);
        self.set_stack_pointer(stack_pointer);
        let view = &self.task.view;
        for (slot, bits) in Slot::of_parameters(&signature.parameters).zip(registers) {
            match slot {
                Slot::Stack(offset) => contents.push((
                    stack_pointer.wrapping_add(offset),
                    bits.to_le_bytes().to_vec(),
                )),
                register => register.set_register(&mut view.host.machine.borrow_mut(), bits),
            }
        }
        for (address, content) in contents {
            view.write(address, &content, request.line)?;
        }
        view.has_changed_machine.set(true);
        let mut machine = view.host.machine.borrow_mut();
        jump(&mut machine, self.resume_address());
        let until = ReturnPoint::at(self.resume_address(), &machine);
        let result = signature.result;
        self.open = Some(OpenStep {
            until,
            result,
            device_result: None,
            request,
            outputs,
        });
        Ok(())
    }

    pub fn set_device_result(&mut self, value: u128) {
        self.open
            .iter_mut()
            .for_each(|open| open.device_result = Some(value));
    }

    /// Whether the original can still run as if the replacement never had.
    pub fn can_leave_to_original(&self) -> bool {
        self.result.is_some() && !self.task.view.has_changed_machine.get()
    }

    /// Enters the function at `address`, to come back at the resume address.
    pub fn call(&self, machine: &mut Machine, address: u32) {
        machine
            .ee_mut()
            .cpu
            .set_gpr32(Gpr::RA, self.resume_address());
        transfer(
            machine,
            self.resume_address().wrapping_sub(8),
            address,
            TransferKind::Call,
        );
    }

    /// Whether the machine has come back from this replacement's import.
    pub fn is_resumed(&self, machine: &Machine) -> bool {
        self.context == machine.context()
            && self
                .open
                .as_ref()
                .is_some_and(|open| open.until.is_reached(machine))
    }

    /// The result and outputs of the import that has just returned.
    pub fn take_reply(&mut self) -> Reply {
        let OpenStep {
            result,
            device_result,
            mut request,
            outputs,
            ..
        } = self.open.take()?;
        let result = {
            let machine = self.task.view.host.machine.borrow();
            for (index, address) in outputs {
                if let Argument::Content { bytes, .. } = &mut request.arguments[index]
                    && let Some(content) = machine.peek(address, bytes.len() as u32)
                {
                    *bytes = content;
                }
            }
            Slot::of_result(result).get(&machine)
        };
        self.set_stack_pointer(self.entry.stack_pointer);
        request.result = device_result.unwrap_or(result.into());
        Some(request)
    }

    /// Returns to the caller, or puts a driver back where it began.
    pub fn finish(&self, machine: &mut Machine, bits: u64) {
        let cpu = &mut machine.ee_mut().cpu;
        cpu.set_gpr(Gpr::RA, self.return_address);
        cpu.set_gpr32(Gpr::SP, self.entry.stack_pointer);
        match self.result {
            Some(result) => return_to_caller(machine, self.entry.pc, result, bits),
            None => cpu.jump_to(self.entry.pc),
        }
    }
}

/// Ends a call of the function at `entry` that Rust has answered.
#[inline]
pub(crate) fn return_to_caller(machine: &mut Machine, entry: u32, result: ResultKind, bits: u64) {
    if !matches!(result, ResultKind::Nothing) {
        Slot::of_result(result).set_register(machine, bits);
    }
    machine.charge(REPLACED_CALL_CYCLES);
    let return_address = machine.register(Gpr::RA) as u32;
    transfer(machine, entry, return_address, TransferKind::Return);
}

/// Jumps as one guest instruction would, so that a breakpoint at `to` fires even if it was the last to.
fn jump(machine: &mut Machine, to: u32) {
    let cpu = &mut machine.ee_mut().cpu;
    cpu.jump_to(to);
    (cpu.cycles, cpu.instructions) = (cpu.cycles + 1, cpu.instructions + 1);
}

/// Jumps and says so in the trace, whose calls and returns must pair up.
#[inline]
fn transfer(machine: &mut Machine, from: u32, to: u32, kind: TransferKind) {
    jump(machine, to);
    let (sp, cycles) = (machine.stack_pointer(), machine.cycles());
    let ee = machine.ee_mut();
    let transfer = Transfer { from, to, kind };
    ee.memory.summarise_transfer(transfer);
    if ee.memory.trace.transfers {
        ee.memory.trace.events.push(Event::Transfer {
            transfer,
            sp,
            cycles,
        });
    }
}
