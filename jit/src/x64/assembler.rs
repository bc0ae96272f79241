//! The assembler, the registers' roles, and the moves that everything else is built on.

use super::encoding::{Place, opcode};
use super::runtime::{STATE_BIAS, frame};
use crate::ir::Slot;
use crate::{Condition, Lanes, Vector};
use dynasmrt::x64::X64Relocation;
use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi, VecAssembler};

/// Appends instructions to an [`Assembler`].
macro_rules! x64 {
    ($assembler:expr; $($code:tt)*) => {{
        #[allow(unused_imports)]
        use dynasmrt::{DynasmApi, DynasmLabelApi};
        // The macro converts every register number and offset, whatever its type.
        #[allow(clippy::useless_conversion)]
        {
            dynasmrt::dynasm!($assembler.code; .arch x64; $($code)*);
        }
    }};
}
pub(super) use x64;

/// Free within one IR instruction. It holds the address of an access, and the target of a call or return.
pub(super) const RAX: u8 = 0;
/// Free within one IR instruction, but the register allocator uses it too.
pub(super) const RDX: u8 = 2;
/// What is left of the general registers: rbp points at the state, r14 at guest memory, and r15 is the clock.
/// r14's low byte is zero. Comparing memory with that, unlike with a constant, fuses with the jump after it.
pub(super) const INT_REGISTERS: &[u8] = &[3, 1, 6, 7, 8, 9, 10, 11, 12, 13];
/// xmm0 to xmm4 are free within one IR instruction.
pub(super) const VECTOR_REGISTERS: &[u8] = &[5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

/// Where an integer can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operand {
    Register(u8),
    Constant(u64),
    /// At this distance from rbp.
    State(i32),
}

/// A slot's distance from rbp.
pub(super) fn displacement(slot: Slot) -> i32 {
    slot.offset() as i32 - STATE_BIAS
}

/// Code that runs wherever it is put.
pub(super) struct Assembler {
    pub code: VecAssembler<X64Relocation>,
    constants: Vec<(Vector, DynamicLabel)>,
    detours: Vec<Detour>,
}

/// Code for a rare case, which is emitted after the rest.
struct Detour {
    start: DynamicLabel,
    emit: Box<dyn FnOnce(&mut Assembler)>,
    resume: DynamicLabel,
}

macro_rules! by_condition {
    ($assembler:expr, $condition:expr, [$e:ident $ne:ident $l:ident $le:ident $g:ident $ge:ident $b:ident $be:ident $a:ident $ae:ident], $($operands:tt)*) => {
        match $condition {
            Condition::Equal => x64!($assembler; $e $($operands)*),
            Condition::NotEqual => x64!($assembler; $ne $($operands)*),
            Condition::Less => x64!($assembler; $l $($operands)*),
            Condition::LessOrEqual => x64!($assembler; $le $($operands)*),
            Condition::Greater => x64!($assembler; $g $($operands)*),
            Condition::GreaterOrEqual => x64!($assembler; $ge $($operands)*),
            Condition::Below => x64!($assembler; $b $($operands)*),
            Condition::BelowOrEqual => x64!($assembler; $be $($operands)*),
            Condition::Above => x64!($assembler; $a $($operands)*),
            Condition::AboveOrEqual => x64!($assembler; $ae $($operands)*),
        }
    };
}

impl Assembler {
    pub fn new() -> Self {
        Self {
            code: VecAssembler::new(0),
            constants: Vec::new(),
            detours: Vec::new(),
        }
    }

    pub fn label(&mut self) -> DynamicLabel {
        self.code.new_dynamic_label()
    }

    pub fn position(&self) -> usize {
        self.code.offset().0
    }

    /// The label of aligned bytes that hold `value`.
    pub fn constant(&mut self, value: Vector) -> DynamicLabel {
        if let Some(&(_, label)) = self.constants.iter().find(|(known, _)| *known == value) {
            return label;
        }
        let label = self.label();
        self.constants.push((value, label));
        label
    }

    /// Has `emit` put code out of the way. Returns the label of that code, and one to define for where it comes back to.
    pub fn detour(
        &mut self,
        emit: impl FnOnce(&mut Self) + 'static,
    ) -> (DynamicLabel, DynamicLabel) {
        let (start, resume) = (self.label(), self.label());
        self.detours.push(Detour {
            start,
            emit: Box::new(emit),
            resume,
        });
        (start, resume)
    }

    /// Calls the runtime. Only rdx changes, besides what the site asks for.
    pub fn call_site(&mut self, site: i32) {
        x64!(self; mov edx, site; call QWORD [r14 + frame!(routines.service)]);
        // JNZ over RET, without the cost of a label.
        self.code.extend([0x75, 0x01, 0xc3]);
    }

    /// The code, which must be put at a multiple of 32.
    pub fn finish(mut self) -> Vec<u8> {
        for Detour {
            start,
            emit,
            resume,
        } in std::mem::take(&mut self.detours)
        {
            x64!(self; =>start);
            emit(&mut self);
            x64!(self; jmp =>resume);
        }
        for (value, label) in self.constants {
            self.code.align(size_of::<Vector>(), 0xcc);
            self.code.dynamic_label(label);
            self.code.extend(bytemuck::bytes_of(&value));
        }
        self.code.finalize().expect("every label is defined")
    }

    /// Copies an operand, leaving the flags. Unless `wide`, the upper half of the destination is of no meaning.
    pub fn copy(&mut self, destination: u8, source: Operand, wide: bool) {
        match source {
            Operand::Register(source) if source == destination => {}
            Operand::Constant(value) if !wide || value >> 32 == 0 => {
                x64!(self; mov Rd(destination), value as i32)
            }
            Operand::Constant(value) if !fits_immediate(value) => {
                x64!(self; mov Rq(destination), QWORD value as i64)
            }
            Operand::Constant(value) => x64!(self; mov Rq(destination), value as i32),
            Operand::Register(source) => {
                self.encode(opcode::LOAD, wide, destination, Place::Register(source))
            }
            Operand::State(at) => self.encode(opcode::LOAD, wide, destination, Place::state(at)),
        }
    }

    /// The operand's register, or `scratch` once the operand has been copied there.
    pub fn in_register(&mut self, operand: Operand, scratch: u8, wide: bool) -> u8 {
        match operand {
            Operand::Register(register) => register,
            _ => {
                self.copy(scratch, operand, wide);
                scratch
            }
        }
    }

    /// The operand as an instruction can take it: a constant that is too large goes to rdx.
    pub fn encodable(&mut self, operand: Operand, wide: bool) -> Operand {
        match operand {
            Operand::Constant(value) if wide && !fits_immediate(value) => {
                x64!(self; mov rdx, QWORD value as i64);
                Operand::Register(RDX)
            }
            _ => operand,
        }
    }

    /// VMOVMSKPS, which dynasm refuses for the different sizes of its operands.
    pub fn sign_bits(&mut self, destination: u8, vector: u8) {
        self.vex([1, 0, 0x50], [destination, 0, vector]);
    }

    /// VPMOVMSKB, which it refuses likewise.
    pub fn byte_sign_bits(&mut self, destination: u8, vector: u8) {
        self.vex([1, 1, 0xd7], [destination, 0, vector]);
    }

    /// VPBLENDD, whose operands dynasm encodes in the wrong order: `lanes` from `b`, the others from `a`.
    pub fn blend(&mut self, destination: u8, a: u8, b: u8, lanes: Lanes) {
        self.vex([3, 1, 0x02], [destination, a, b]);
        self.code.push(lanes.0 * 0x11);
    }

    /// VPBLENDW, likewise: the low half of each 32-bit lane from `b`, the high half from `a`.
    pub fn blend_low_halves(&mut self, destination: u8, a: u8, b: u8) {
        self.vex([3, 1, 0x0e], [destination, a, b]);
        self.code.push(0x55);
    }

    /// An AVX instruction on registers.
    fn vex(&mut self, [map, prefix, opcode]: [u8; 3], [first, second, third]: [u8; 3]) {
        let extensions = !(first >> 3 << 7 | third >> 3 << 5) & 0xe0;
        let registers = 0xc0 | (first & 7) << 3 | third & 7;
        self.code.extend([
            0xc4,
            extensions | map,
            (!second & 15) << 3 | prefix,
            opcode,
            registers,
        ]);
    }

    pub fn jump_if(&mut self, condition: Condition, target: DynamicLabel) {
        by_condition!(self, condition, [je jne jl jle jg jge jb jbe ja jae], =>target);
    }

    /// Sets al to 1 or 0.
    pub fn set_al_if(&mut self, condition: Condition) {
        by_condition!(self, condition, [sete setne setl setle setg setge setb setbe seta setae], al);
    }

    pub fn copy_if(&mut self, condition: Condition, destination: u8, source: u8) {
        by_condition!(self, condition, [cmove cmovne cmovl cmovle cmovg cmovge cmovb cmovbe cmova cmovae], Rq(destination), Rq(source));
    }
}

pub(super) fn fits_immediate(value: u64) -> bool {
    value as i32 as u64 == value
}
