//! The MIPS EABI: where arguments and results go, and what a function must leave alone.

use twinstep_ee_core::Gpr;
use twinstep_machine::Machine;

use crate::api::layout::{Layout, Shape, bits_of};
use crate::api::parameter::ParameterKind;
use crate::api::value::ResultKind;
use crate::hardware::Hardware;

/// Each stack argument takes a whole register's room.
const STACK_SLOT: u32 = 8;

/// s0-s7, gp, sp and fp.
pub(crate) const SAVED_INTEGERS: [u32; 11] = [16, 17, 18, 19, 20, 21, 22, 23, 28, 29, 30];
const FIRST_SAVED_FLOAT: usize = 20;

/// Where one argument or result is.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Slot {
    Integer(Gpr),
    Float(usize),
    /// At this offset from `$sp`.
    Stack(u32),
}

impl Slot {
    /// `$v0` and `$f0`.
    pub const RESULTS: [Self; 2] = [Self::Integer(Gpr::V0), Self::Float(0)];

    /// The slot of each parameter: a0-t3 and f12-f19 fill independently, then the stack.
    pub fn of_parameters(parameters: &[ParameterKind]) -> impl Iterator<Item = Self> {
        let (mut integers, mut floats) = (
            (4..12).map(Gpr::new).map(Self::Integer),
            (12..20).map(Self::Float),
        );
        let mut stack_size = 0;
        parameters.iter().map(move |parameter| {
            let register = match parameter {
                ParameterKind::Scalar(Layout {
                    shape: Shape::Float,
                    ..
                }) => floats.next(),
                _ => integers.next(),
            };
            register.unwrap_or_else(|| {
                stack_size += STACK_SLOT;
                Self::Stack(stack_size - STACK_SLOT)
            })
        })
    }

    pub fn of_result(result: ResultKind) -> Self {
        match result {
            ResultKind::Exact(Layout {
                shape: Shape::Float,
                ..
            }) => Self::Float(0),
            _ => Self::Integer(Gpr::V0),
        }
    }

    /// The slot's bits. A stack that is not in memory reads as zero: the guest is about to fault on it.
    #[inline(always)]
    pub fn get(self, machine: &Machine) -> u64 {
        match self {
            Self::Integer(register) => machine.register(register),
            Self::Float(index) => machine.float_register(index).into(),
            Self::Stack(offset) => stack_argument(machine, offset),
        }
    }

    /// Sets the slot, unless it is on the stack.
    pub fn set_register(self, machine: &mut Machine, bits: u64) {
        let cpu = &mut machine.ee_mut().cpu;
        match self {
            Self::Integer(register) => cpu.set_gpr(register, bits),
            Self::Float(index) => cpu.registers.fpu.set(index, bits as u32),
            Self::Stack(_) => {}
        }
    }
}

#[inline(never)]
fn stack_argument(machine: &Machine, offset: u32) -> u64 {
    let bytes = machine.peek(machine.stack_pointer().wrapping_add(offset), STACK_SLOT);
    bytes.map_or(0, |bytes| bits_of(&bytes) as u64)
}

/// The arguments of the function that the machine is about to enter.
pub(crate) fn arguments(machine: &Machine, parameters: &[ParameterKind]) -> Vec<u64> {
    Slot::of_parameters(parameters)
        .map(|slot| slot.get(machine))
        .collect()
}

/// The bytes above `$sp` that hold arguments.
pub(crate) fn stack_argument_size(parameters: &[ParameterKind]) -> u32 {
    Slot::of_parameters(parameters)
        .filter(|slot| matches!(slot, Slot::Stack(_)))
        .count() as u32
        * STACK_SLOT
}

/// The bits of an argument or result that the other party may rely on. Anything narrower travels as an `int`.
pub(crate) fn significant(layout: Layout, bits: u64) -> u64 {
    if layout.size > 4 {
        bits
    } else {
        bits & 0xffff_ffff
    }
}

/// The registers that a function must restore.
#[derive(Default)]
pub(crate) struct SavedRegisters {
    integers: [u64; SAVED_INTEGERS.len()],
    floats: [u32; 32 - FIRST_SAVED_FLOAT],
}

impl SavedRegisters {
    #[inline(always)]
    pub fn of(machine: &Machine) -> Self {
        Self {
            integers: std::array::from_fn(|index| {
                machine.register(Gpr::new(SAVED_INTEGERS[index]))
            }),
            floats: std::array::from_fn(|index| machine.float_register(FIRST_SAVED_FLOAT + index)),
        }
    }

    #[inline(always)]
    pub fn are_kept(&self, machine: &Machine) -> bool {
        let now = Self::of(machine);
        let integers =
            (self.integers.iter().zip(&now.integers)).fold(0, |bits, (a, b)| bits | a ^ b);
        let floats = (self.floats.iter().zip(&now.floats)).fold(0, |bits, (a, b)| bits | a ^ b);
        integers | u64::from(floats) == 0
    }

    /// The name and both values of each register that is different in `after`.
    pub fn changes(&self, after: &Self) -> Vec<(String, u64, u64)> {
        let integers = (SAVED_INTEGERS.iter().zip(self.integers).zip(after.integers))
            .filter(|((_, before), after)| before != after)
            .map(|((&number, before), after)| (Gpr::new(number).name().to_owned(), before, after));
        let floats = ((FIRST_SAVED_FLOAT..).zip(self.floats).zip(after.floats))
            .filter(|((_, before), after)| before != after)
            .map(|((index, before), after)| (format!("f{index}"), before.into(), after.into()));
        integers.chain(floats).collect()
    }
}

/// The state in which a call will have returned.
#[derive(Clone, Copy, Default)]
pub(crate) struct ReturnPoint {
    pub address: u32,
    pub stack_pointer: u32,
    /// Calls less returns since it began. Below zero, it has returned whatever became of `$sp`.
    pub depth: i64,
}

impl ReturnPoint {
    /// For the function that the machine is about to enter.
    pub fn of_function(machine: &Machine) -> Self {
        Self::at(machine.register(Gpr::RA) as u32, machine)
    }

    pub fn at(address: u32, machine: &Machine) -> Self {
        Self {
            address,
            stack_pointer: machine.stack_pointer(),
            depth: 0,
        }
    }

    /// A recursive caller passes the same address with a lower `$sp`.
    pub fn is_reached(&self, machine: &Machine) -> bool {
        machine.pc() == self.address
            && (machine.stack_pointer() == self.stack_pointer || self.depth < 0)
    }

    /// The instruction that made the call, before its delay slot.
    pub fn call_site(&self) -> u32 {
        self.address.wrapping_sub(8)
    }
}
