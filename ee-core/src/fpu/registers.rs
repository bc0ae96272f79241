//! The FPU's registers, and FCR31 as the guest sees it.

use crate::Registers;
use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};
use std::mem::offset_of;
use twinstep_float::Flags;
use twinstep_jit::ops::float::{FloatStatus, LaneFlag, StatusBit, StatusFlag};
use twinstep_jit::{IntSlot, Ops, Vector, VectorSlot};

/// The FPU's state. Each float has a cell to itself, with zeros in the other lanes, so that compiled code can keep it
/// in a vector register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable, Serialize, Deserialize)]
#[repr(C)]
pub struct Fpu {
    registers: [Vector; 32],
    accumulator: Vector,
    /// A [`FloatStatus`].
    flags: Vector,
    /// The last comparison's result, 0 or 1.
    condition: u64,
    #[serde(skip)]
    padding: u64,
}

const BASE: usize = offset_of!(Registers, fpu);
pub(super) const ACCUMULATOR: VectorSlot = VectorSlot::at(BASE + offset_of!(Fpu, accumulator));
pub(super) const FLAGS: VectorSlot = VectorSlot::at(BASE + offset_of!(Fpu, flags));
pub(super) const CONDITION: IntSlot = IntSlot::at(BASE + offset_of!(Fpu, condition));

/// FCR0.
pub(super) const REVISION: u64 = 0x2e30;

/// The bits of FCR31 that always read as one: rounding toward zero, and flushing denormals.
const FIXED_BITS: u64 = 0x0100_0001;
const CONDITION_POSITION: u64 = 23;
const FLAG_BITS: [(u32, StatusBit); 8] = {
    let underflow = StatusFlag::Arithmetic(LaneFlag::Underflow);
    let overflow = StatusFlag::Arithmetic(LaneFlag::Overflow);
    let divide_by_zero = StatusFlag::Divider(Flags::DIVIDE_BY_ZERO);
    let invalid = StatusFlag::Divider(Flags::INVALID);
    [
        (3, underflow.sticky()),
        (4, overflow.sticky()),
        (5, divide_by_zero.sticky()),
        (6, invalid.sticky()),
        (14, underflow.current()),
        (15, overflow.current()),
        (16, divide_by_zero.current()),
        (17, invalid.current()),
    ]
};

impl Fpu {
    /// The bits of register `number`, below 32.
    pub fn get(&self, number: usize) -> u32 {
        self.registers[number].0[0]
    }

    /// Writes register `number`, below 32.
    pub fn set(&mut self, number: usize, bits: u32) {
        self.registers[number] = Vector([bits, 0, 0, 0]);
    }

    /// The accumulator's bits.
    pub fn accumulator(&self) -> u32 {
        self.accumulator.0[0]
    }

    #[inline(always)]
    pub(super) const fn slot(number: usize) -> VectorSlot {
        VectorSlot::at(BASE + offset_of!(Self, registers)).nth(number)
    }
}

impl Registers {
    /// The FPU's control and status register.
    #[inline]
    pub fn fcr31(&self) -> u32 {
        fcr31(self) as u32
    }

    /// Writes it as CTC1 does.
    pub fn set_fcr31(&mut self, value: u32) {
        set_fcr31(self, value.into());
    }
}

pub(super) fn fcr31<O: Ops>(ops: &O) -> O::Int {
    let condition = ops.shift_left(ops.get(CONDITION), ops.int(CONDITION_POSITION));
    ops.or(
        ops.or(StatusBit::pack(ops, FLAGS, &FLAG_BITS), condition),
        ops.int(FIXED_BITS),
    )
}

pub(super) fn set_fcr31<O: Ops>(ops: &mut O, value: O::Int) {
    StatusBit::unpack(ops, FLAGS, &FLAG_BITS, value);
    ops.set(
        CONDITION,
        ops.and(
            ops.shift_right(value, ops.int(CONDITION_POSITION)),
            ops.int(1),
        ),
    );
}

/// Clears the underflow and overflow flags, but not their sticky twins.
#[inline(always)]
pub(super) fn clear_range_flags<O: Ops>(ops: &mut O) {
    FloatStatus::clear_current(ops, FLAGS);
}
