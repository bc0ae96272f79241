//! AVX instructions by their opcodes, so that a table can choose them and any may have an operand in memory.

use super::frame::CELL_BYTES;
use super::graph::{Binary, Unary};
use crate::backend::assembler::Assembler;
use dynasmrt::DynasmApi;

/// The general registers. rax and rdx are free, and rcx counts.
pub(super) const FRAME: u8 = 3;
/// What the present turns leave in the state's words, and what the eight before them left.
pub(super) const RESULTS: u8 = 5;
pub(super) const EARLIER_RESULTS: u8 = 7;
/// The frame, moved on to the present turns' place in a staged column.
pub(super) const STAGE: u8 = 6;
pub(super) const FIRST_STREAM: u8 = 8;
pub(super) const STATE: u8 = 15;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Memory {
    pub base: u8,
    /// A register, and the logarithm of its factor.
    pub index: Option<(u8, u8)>,
    pub offset: i32,
}

impl Memory {
    pub fn at(base: u8, offset: i32) -> Self {
        Self {
            base,
            index: None,
            offset,
        }
    }

    pub fn cell(base: u8, cell: usize) -> Self {
        Self::at(base, cell as i32 * CELL_BYTES)
    }

    pub fn plus(self, register: u8) -> Self {
        Self {
            index: Some((register, 0)),
            ..self
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operand {
    Register(u8),
    Memory(Memory),
}

impl From<u8> for Operand {
    fn from(register: u8) -> Self {
        Self::Register(register)
    }
}

impl From<Memory> for Operand {
    fn from(memory: Memory) -> Self {
        Self::Memory(memory)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Opcode {
    map: u8,
    /// Whether it has the prefix 66.
    is_prefixed: bool,
    code: u8,
    is_wide: bool,
    immediate: Option<u8>,
}

const fn float(code: u8) -> Opcode {
    Opcode {
        is_prefixed: false,
        ..packed(1, code)
    }
}

const fn packed(map: u8, code: u8) -> Opcode {
    Opcode {
        map,
        is_prefixed: true,
        code,
        is_wide: true,
        immediate: None,
    }
}

pub(super) const LOAD: Opcode = float(0x10);
pub(super) const STORE: Opcode = float(0x11);
pub(super) const BROADCAST: Opcode = packed(2, 0x18);
pub(super) const INSERT_UPPER_HALF: Opcode = packed(3, 0x18).with(1);
pub(super) const BLEND: Opcode = packed(3, 0x02);
pub(super) const BLEND_BY_SIGN: Opcode = packed(3, 0x4a);
/// The first operand becomes the product of the other two, less itself.
pub(super) const MULTIPLY_SUBTRACT: Opcode = packed(2, 0xba);
pub(super) const GATHER: Opcode = packed(2, 0x90);
pub(super) const MAX_UNSIGNED: Opcode = packed(2, 0x3f);
pub(super) const TEST_SIGNS: Opcode = packed(2, 0x0e);
pub(super) const SIGN_BITS: Opcode = float(0x50);

impl Opcode {
    pub const fn with(self, immediate: u8) -> Self {
        Self {
            immediate: Some(immediate),
            ..self
        }
    }

    /// The same on 128 bits.
    pub const fn narrow(self) -> Self {
        Self {
            is_wide: false,
            ..self
        }
    }
}

impl Binary {
    pub fn opcode(self) -> Opcode {
        match self {
            Self::And => packed(1, 0xdb),
            Self::NotAnd => packed(1, 0xdf),
            Self::Or => packed(1, 0xeb),
            Self::Xor => packed(1, 0xef),
            Self::Add => packed(1, 0xfe),
            Self::Sub => packed(1, 0xfa),
            Self::Mul => packed(2, 0x40),
            Self::Min => packed(2, 0x39),
            Self::Max => packed(2, 0x3d),
            Self::Equal => packed(1, 0x76),
            Self::EqualBytes => packed(1, 0x74),
            Self::Greater => packed(1, 0x66),
            Self::GreaterHalfwords => packed(1, 0x65),
            Self::ShiftLeftBy => packed(2, 0x47),
            Self::ShiftRightBy => packed(2, 0x45),
            Self::UnlessZero => packed(2, 0x0a),
            Self::AddFloats => float(0x58),
            Self::MulFloats => float(0x59),
            Self::DivideFloats => float(0x5e),
            Self::EqualFloats => float(0xc2).with(0),
            Self::UnequalFloats => float(0xc2).with(4),
            Self::LessFloats => float(0xc2).with(1),
            Self::Permute => packed(2, 0x36),
            Self::WithFirst => BLEND.with(1),
            Self::LowWords => packed(1, 0x62),
            Self::HighWords => packed(1, 0x6a),
            Self::LowHalves => packed(1, 0x6c),
            Self::HighHalves => packed(1, 0x6d),
        }
    }

    pub fn commutes(self) -> bool {
        use Binary::*;
        matches!(
            self,
            And | Or | Xor | Add | Mul | Min | Max | Equal | AddFloats | MulFloats
        )
    }
}

impl Assembler {
    /// `first` is in ModRM's register field, and `second` in the prefix. Where there is none, that is zero.
    pub(super) fn avx(
        &mut self,
        opcode: Opcode,
        [first, second]: [u8; 2],
        third: impl Into<Operand>,
    ) {
        const NEEDS_INDEX_BYTE: u8 = 4;
        let third = third.into();
        let (base, index) = match third {
            Operand::Register(register) => (register, None),
            Operand::Memory(memory) => (memory.base, memory.index),
        };
        let (index_register, scale) = index.unwrap_or((NEEDS_INDEX_BYTE, 0));
        let extensions = !(first >> 3 << 7 | index_register >> 3 << 6 | base >> 3 << 5) & 0xe0;
        let form =
            (!second & 15) << 3 | u8::from(opcode.is_wide) << 2 | u8::from(opcode.is_prefixed);
        match (opcode.map, extensions & 0x60) {
            (1, 0x60) => self.code.extend([0xc5, extensions & 0x80 | form]),
            (map, _) => self.code.extend([0xc4, extensions | map, form]),
        }
        self.code.push(opcode.code);
        let field = (first & 7) << 3;
        match third {
            Operand::Register(_) => self.code.push(0xc0 | field | base & 7),
            Operand::Memory(Memory { offset, .. }) => {
                let (mode, bytes) = if i8::try_from(offset).is_ok() {
                    (0x40, 1)
                } else {
                    (0x80, 4)
                };
                if index.is_some() || base & 7 == NEEDS_INDEX_BYTE {
                    let sum = scale << 6 | (index_register & 7) << 3 | base & 7;
                    self.code.extend([mode | field | NEEDS_INDEX_BYTE, sum]);
                } else {
                    self.code.push(mode | field | base & 7);
                }
                self.code.extend(&offset.to_le_bytes()[..bytes]);
            }
        }
        self.code.extend(opcode.immediate);
    }

    /// A shift takes only a register.
    pub(super) fn unary(&mut self, op: Unary, result: u8, operand: u8) {
        const SHIFT: Opcode = packed(1, 0x72);
        let (opcode, fields) = match op {
            Unary::Magnitude => (packed(2, 0x1e), [result, 0]),
            Unary::Root => (float(0x51), [result, 0]),
            Unary::ToFloat => (float(0x5b), [result, 0]),
            // The rounding mode makes it truncate.
            Unary::ToInteger => (packed(1, 0x5b), [result, 0]),
            Unary::Left(count) => (SHIFT.with(count), [6, result]),
            Unary::Right(count) => (SHIFT.with(count), [2, result]),
            Unary::RightSigned(count) => (SHIFT.with(count), [4, result]),
        };
        self.avx(opcode, fields, operand);
    }
}
