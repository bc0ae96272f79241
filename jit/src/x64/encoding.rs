//! The shortest encodings of the commonest instructions.
//!
//! Given its operands at run time, dynasm takes the longest: a prefix, a 32-bit constant, and an address of three
//! parts, which takes LEA a second cycle on some processors.

use super::assembler::{Assembler, Operand};
use dynasmrt::DynasmApi;

const RSP: u8 = 4;
const RBP: u8 = 5;

/// An operation on a register and any [`Operand`], by its number among the opcodes.
#[derive(Clone, Copy)]
pub(super) enum Arithmetic {
    Add = 0,
    Or = 1,
    And = 4,
    Sub = 5,
    Xor = 6,
    Compare = 7,
}

/// The operand of an instruction that need not be a register.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Register(u8),
    /// A register plus a constant.
    Offset(u8, i32),
    /// A register plus another, plus a constant.
    Sum(u8, u8, i32),
    /// The same with the second shifted left, and perhaps without the first.
    Scaled(Option<u8>, u8, u8, i32),
}

impl Place {
    /// In the guest's state.
    pub fn state(displacement: i32) -> Self {
        Self::Offset(RBP, displacement)
    }
}

/// Opcodes that take a register and a [`Place`].
pub(super) mod opcode {
    pub const LOAD: &[u8] = &[0x8b];
    pub const STORE: &[u8] = &[0x89];
    pub const LEA: &[u8] = &[0x8d];
    pub const TEST: &[u8] = &[0x85];
    pub const STORE8: u8 = 0x88;
    pub const STORE8_CONSTANT: u8 = 0xc6;
    pub const COMPARE8: &[u8] = &[0x38];
    pub const TEST8_CONSTANT: &[u8] = &[0xf6];
    pub const MOVSXD: &[u8] = &[0x63];
    pub const MOVZX8: &[u8] = &[0x0f, 0xb6];
    pub const MOVZX16: &[u8] = &[0x0f, 0xb7];
    pub const MOVSX8: &[u8] = &[0x0f, 0xbe];
    pub const MOVSX16: &[u8] = &[0x0f, 0xbf];
}

impl Assembler {
    /// An instruction on 32 bits, or 64 if `wide`.
    pub fn encode(&mut self, opcode: &[u8], wide: bool, register: u8, place: Place) {
        let (base, index, shift, displacement) = match place {
            Place::Register(base) => (Some(base), None, 0, None),
            Place::Offset(base, displacement) => (Some(base), None, 0, Some(displacement)),
            // These two bases need a displacement.
            Place::Sum(base, index, 0) if base & 7 == RBP => (Some(index), Some(base), 0, Some(0)),
            Place::Sum(base, index, displacement) => {
                (Some(base), Some(index), 0, Some(displacement))
            }
            Place::Scaled(base, index, shift, displacement) => {
                (base, Some(index), shift, Some(displacement))
            }
        };
        // In mode 0, rbp's number stands for no base and a long displacement.
        let (has_base, base) = (base.is_some(), base.unwrap_or(RBP));
        let extensions =
            u8::from(wide) << 3 | register >> 3 << 2 | index.unwrap_or(0) >> 3 << 1 | base >> 3;
        if extensions != 0 {
            self.code.push(0x40 | extensions);
        }
        self.code.extend(opcode);
        let mode = match displacement {
            None => 3,
            Some(_) if !has_base => 0,
            Some(0) if base & 7 != RBP => 0,
            Some(-128..128) => 1,
            Some(_) => 2,
        };
        let has_index_byte = index.is_some() || mode != 3 && base & 7 == RSP;
        let last = if has_index_byte { RSP } else { base & 7 };
        self.code.push(mode << 6 | (register & 7) << 3 | last);
        if has_index_byte {
            self.code
                .push(shift << 6 | (index.unwrap_or(RSP) & 7) << 3 | base & 7);
        }
        match (mode, displacement) {
            (1, Some(displacement)) => self.code.push(displacement as u8),
            (_, Some(displacement)) if mode == 2 || !has_base => self.code.push_i32(displacement),
            _ => {}
        }
    }

    /// `destination op= source`. A large constant passes through rdx.
    pub fn arithmetic(&mut self, op: Arithmetic, wide: bool, destination: u8, source: Operand) {
        let (number, place) = (op as u8, Place::Register(destination));
        let with_place = [number << 3 | 3];
        match self.encodable(source, wide) {
            Operand::Register(source) => {
                self.encode(&with_place, wide, destination, Place::Register(source))
            }
            Operand::State(at) => self.encode(&with_place, wide, destination, Place::state(at)),
            Operand::Constant(value) if i8::try_from(value as i32).is_ok() => {
                self.encode(&[0x83], wide, number, place);
                self.code.push(value as u8);
            }
            Operand::Constant(value) => {
                self.encode(&[0x81], wide, number, place);
                self.code.push_i32(value as i32);
            }
        }
    }

    /// Sets a register to the sign extension of another's low half.
    pub fn widen(&mut self, destination: u8, source: u8) {
        self.encode(opcode::MOVSXD, true, destination, Place::Register(source));
    }
}
