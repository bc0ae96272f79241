//! Code for loads and stores: a look at the line's permit, then the access itself.

use super::assembler::{Assembler, Operand, RAX, RDX, displacement, fits_immediate, x64};
use super::encoding::{Place, opcode};
use super::lower::Lowering;
use super::mapping::ALLOWANCES;
use super::runtime::frame;
use super::sites::Site;
use crate::ir::{Access, Datum, Slot, Value};
use crate::permits::Shown;
use crate::{Allowance, Array, LINE_BYTES, Logging, Signedness, Width};
use dynasmrt::{DynamicLabel, DynasmApi};

const LINE_SHIFT: u32 = LINE_BYTES.ilog2();

const R14: u8 = 14;
const OPERAND_SIZE_PREFIX: u8 = 0x66;

/// A guest address: the low 32 bits of a register plus a constant. The register's upper half extends its lower half.
#[derive(Clone, Copy)]
struct Address {
    base: u8,
    offset: i32,
}

impl Address {
    /// Where the host has it.
    fn place(self) -> Place {
        Place::Sum(R14, self.base, self.offset)
    }
}

impl Lowering<'_> {
    pub fn load(&mut self, access: Access, position: usize) {
        let place = self.find_place(access, false);
        self.discard(position);
        let allocator = &mut self.allocator;
        let Datum::Int(width, signedness) = access.datum else {
            let (result, Address { base, offset }) = (allocator.define_vector(true), place);
            return match access.datum {
                Datum::Lane => {
                    x64!(allocator.assembler; vmovd Rx(result), DWORD [r14 + Rq(base) + offset])
                }
                _ => x64!(allocator.assembler; vmovdqu Rx(result), [r14 + Rq(base) + offset]),
            };
        };
        // Extending the sign would delay the value by a cycle, and few uses need that.
        let is_narrow = (width, signedness) == (Width::Bits32, Signedness::Signed);
        let result = allocator.define_int(None, is_narrow);
        let (opcode, wide) = match (width, signedness) {
            (Width::Bits8, Signedness::Signed) => (opcode::MOVSX8, true),
            (Width::Bits8, Signedness::Unsigned) => (opcode::MOVZX8, false),
            (Width::Bits16, Signedness::Signed) => (opcode::MOVSX16, true),
            (Width::Bits16, Signedness::Unsigned) => (opcode::MOVZX16, false),
            (Width::Bits32, _) => (opcode::LOAD, false),
            (Width::Bits64, _) => (opcode::LOAD, true),
        };
        allocator
            .assembler
            .encode(opcode, wide, result, place.place());
    }

    pub fn store(&mut self, access: Access, value: Value) {
        let place = self.find_place(access, true);
        let allocator = &mut self.allocator;
        let Datum::Int(width, _) = access.datum else {
            let (source, Address { base, offset }) = (allocator.vector(value), place);
            return match access.datum {
                Datum::Lane => {
                    x64!(allocator.assembler; vmovd DWORD [r14 + Rq(base) + offset], Rx(source))
                }
                _ => x64!(allocator.assembler; vmovdqu [r14 + Rq(base) + offset], Rx(source)),
            };
        };
        let wide = width == Width::Bits64;
        let operand = allocator.int(value, wide);
        let assembler = &mut allocator.assembler;
        let source = match operand {
            Operand::Constant(value) if !wide || fits_immediate(value) => operand,
            _ => Operand::Register(assembler.in_register(operand, RDX, wide)),
        };
        assembler.store(width, place.place(), source);
    }

    pub fn store_part(&mut self, access: Access, value: Value, mask: Value) {
        let Datum::Int(width, _) = access.datum else {
            unreachable!("only integers are stored in part")
        };
        let place = self.find_place(access, true);
        let [value, mask] = [value, mask].map(|operand| self.allocator.int_in_register(operand));
        let assembler = &mut self.allocator.assembler;
        // Flips the selected bits that differ. Reading beyond a narrow part could leave the page.
        assembler.copy(RDX, Operand::Register(value), true);
        macro_rules! merge {
            ($register:ident) => {
                x64!(assembler; xor $register(RDX), [r14 + Rq(place.base) + place.offset]; and rdx, Rq(mask); xor [r14 + Rq(place.base) + place.offset], $register(RDX))
            };
        }
        match width {
            Width::Bits8 => merge!(Rb),
            Width::Bits16 => merge!(Rw),
            Width::Bits32 => merge!(Rd),
            Width::Bits64 => merge!(Rq),
        }
    }

    pub fn prefetch(&mut self, address: Value) {
        let address = self.allocator.int(address, false);
        self.allocator.assembler.copy(RAX, address, false);
        let site = self.add_site(Site::Prefetch);
        let (miss, resume) = self.allocator.assembler.detour(move |assembler| {
            // A line that the cache may take is filled here, and its cost taken back.
            x64!(assembler
                ; mov edx, eax
                ; shr edx, LINE_SHIFT as i8
                ; test BYTE [r14 + rdx + ALLOWANCES], Allowance::Cached.bit(false) as i8
                ; jz >ask
                ; push site
                ; call QWORD [r14 + frame!(routines.admit_load)]
                ; sub r15, rdx
                ; jmp >done
                ; ask:
            );
            assembler.call_site(site);
            x64!(assembler; done:);
        });
        let assembler = &mut self.allocator.assembler;
        assembler.jump_unless_permitted(
            Address {
                base: RAX,
                offset: 0,
            },
            Shown::of(1, false),
            miss,
        );
        x64!(assembler; =>resume);
    }

    /// Leaves in rax an element's distance from the start of its array, and returns the array's distance from rbp.
    pub fn find_element(&mut self, array: Array, index: Value) -> i32 {
        let index = self.allocator.int(index, false);
        self.allocator.assembler.copy(RAX, index, false);
        x64!(self.allocator.assembler; and eax, array.index_mask.into(); shl eax, 4);
        displacement(Slot::Vector(array.start))
    }

    /// Returns the address at which the access may be made, or stops.
    fn find_place(&mut self, access: Access, is_store: bool) -> Address {
        let is_logged = access.logging != Logging::Nothing;
        if is_logged && access.is_partial {
            self.stop_if_marked(access, is_store);
        }
        let size = access.datum.bytes();
        let is_extended = self.allocator.is_extended(access.base);
        let base = self.allocator.int(access.base, false);
        let assembler = &mut self.allocator.assembler;
        let (base, offset) = (assembler.in_register(base, RAX, false), access.offset);
        let address = if base != RAX && is_extended && !(is_logged && offset != 0) {
            Address { base, offset }
        } else {
            assembler.wrapped_sum(RAX, Address { base, offset });
            Address {
                base: RAX,
                offset: 0,
            }
        };
        let site = Site::Admit {
            size: size as u8,
            is_store,
            snapshot: self.snapshot(access.exit),
        };
        let site = self.add_site(site);
        let routine = if is_store {
            frame!(routines.admit_store)
        } else {
            frame!(routines.admit_load)
        };
        // The line's number, and above it the bits that are clear in an aligned address. A vector's always are.
        let index_mask = u32::MAX >> LINE_SHIFT | ((size - 1) % 15).rotate_right(LINE_SHIFT);
        let assembler = &mut self.allocator.assembler;
        let (stub, resume) = assembler.detour(move |assembler| {
            match address.base {
                RAX => x64!(assembler; push rax),
                _ => assembler.wrapped_sum(RAX, address),
            }
            x64!(assembler
                ; rorx edx, eax, LINE_SHIFT as i8
                ; and edx, index_mask as i32
                ; push site
                ; call QWORD [r14 + routine]
            );
            if address.base == RAX {
                x64!(assembler; pop rax);
            }
            assembler.tally(access.counter);
        });
        assembler.jump_unless_permitted(address, Shown::of(size, is_store), stub);
        x64!(assembler; =>resume);
        if is_logged {
            assembler.log_if_marked(access, address.base, is_store);
        }
        address
    }
}

impl Assembler {
    /// Stores a register or a constant. `place` has r14, whose prefix makes the low byte of any register reachable.
    fn store(&mut self, width: Width, place: Place, source: Operand) {
        // The opcodes for a byte are one less.
        let form = u8::from(width != Width::Bits8);
        if width == Width::Bits16 {
            self.code.push(OPERAND_SIZE_PREFIX);
        }
        let wide = width == Width::Bits64;
        match source {
            Operand::Register(register) => {
                self.encode(&[opcode::STORE8 + form], wide, register, place)
            }
            Operand::Constant(value) => {
                self.encode(&[opcode::STORE8_CONSTANT + form], wide, 0, place);
                self.code
                    .extend(&value.to_le_bytes()[..width.bytes().min(4) as usize]);
            }
            Operand::State(_) => unreachable!("the host stores no memory to memory"),
        }
    }

    fn wrapped_sum(&mut self, destination: u8, Address { base, offset }: Address) {
        match offset {
            0 => self.copy(destination, Operand::Register(base), false),
            _ => self.encode(opcode::LEA, false, destination, Place::Offset(base, offset)),
        }
    }

    fn jump_unless_permitted(
        &mut self,
        Address { base, offset }: Address,
        shown: Shown,
        target: DynamicLabel,
    ) {
        /// In the GS segment, at an address of 32 bits.
        const PREFIXES: [u8; 2] = [0x65, 0x67];
        self.code.extend(PREFIXES);
        let permit = Place::Offset(base, offset);
        match shown {
            Shown::Sign => {
                self.encode(opcode::COMPARE8, false, R14, permit);
                x64!(self; jge =>target);
            }
            Shown::OddParity => {
                self.encode(opcode::COMPARE8, false, R14, permit);
                x64!(self; jpe =>target);
            }
            Shown::Bit(bit) => {
                self.encode(opcode::TEST8_CONSTANT, false, 0, permit);
                self.code.push(bit);
                x64!(self; jz =>target);
            }
        }
    }
}
