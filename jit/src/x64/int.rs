//! Code for integer operations.

use super::allocator::Allocator;
use super::assembler::{Assembler, Operand, RAX, RDX, fits_immediate, x64};
use super::encoding::{Arithmetic, Place, opcode};
use crate::ir::{Test, Value};
use crate::passes::Range;
use crate::{Condition, IntOp, Signedness, Width};

impl Allocator<'_> {
    pub fn int_op(&mut self, op: IntOp, a: Value, b: Value) {
        if let IntOp::Compare(condition) = op {
            let condition = self.compare(Test { condition, a, b });
            self.compared = Some([a, b]);
            self.assembler.set_al_if(condition);
            let result = self.define_int(None, false);
            return x64!(self.assembler; movzx Rd(result), al);
        }
        let range = self.result_range();
        let is_bitwise = matches!(op, IntOp::And | IntOp::Or | IntOp::Xor);
        let wide = !(op.is_32_bit() || is_bitwise && range.fits_32_bits());
        let is_shift = matches!(
            op,
            IntOp::ShiftLeft | IntOp::ShiftRight | IntOp::ShiftRightSigned
        );
        let (mut left, mut right) = (self.int(a, wide), self.int(b, wide && !is_shift));
        let result = self.define_int(Some(a), !wide && range == Range::Signed32);
        if right == Operand::Register(result) && op.swapped() == Some(op) {
            (left, right) = (right, left);
        }
        let assembler = &mut self.assembler;
        let two_operand = |assembler: &mut Assembler, op| {
            let is_in_the_way = right == Operand::Register(result) && left != right;
            let work = if is_in_the_way { RAX } else { result };
            assembler.copy(work, left, wide);
            assembler.arithmetic(op, wide, work, right);
            assembler.copy(result, Operand::Register(work), wide);
        };
        macro_rules! shift {
            ($by_constant:ident, $by_register:ident) => {
                if let Operand::Constant(count) = right {
                    assembler.copy(result, left, wide);
                    match wide {
                        true => x64!(assembler; $by_constant Rq(result), count as i8 & 63),

                        false => x64!(assembler; $by_constant Rd(result), count as i8 & 31),
                    }
                } else {
                    let (value, count) = (assembler.in_register(left, RAX, wide), assembler.in_register(right, RDX, false));
                    match wide {
                        true => x64!(assembler; $by_register Rq(result), Rq(value), Rq(count)),
                        false => x64!(assembler; $by_register Rd(result), Rd(value), Rd(count)),
                    }
                }
            };
        }
        match (op, left, right) {
            (IntOp::Add | IntOp::Add32, Operand::Register(a), Operand::Register(b))
                if a != result =>
            {
                assembler.encode(opcode::LEA, wide, result, Place::Sum(a, b, 0))
            }
            (IntOp::Add | IntOp::Add32, Operand::Register(a), Operand::Constant(b))
                if a != result && (!wide || fits_immediate(b)) =>
            {
                assembler.encode(opcode::LEA, wide, result, Place::Offset(a, b as i32))
            }
            (IntOp::ShiftLeft32, Operand::Register(a), Operand::Constant(shift @ 1..=3))
                if a != result =>
            {
                assembler.encode(
                    opcode::LEA,
                    false,
                    result,
                    Place::Scaled(None, a, shift as u8, 0),
                )
            }
            (IntOp::And, Operand::Register(a), Operand::Constant(0xff)) => {
                x64!(assembler; movzx Rd(result), Rb(a))
            }
            (IntOp::And, Operand::Register(a), Operand::Constant(0xffff)) => {
                x64!(assembler; movzx Rd(result), Rw(a))
            }
            (IntOp::Add | IntOp::Add32, ..) => two_operand(assembler, Arithmetic::Add),
            (IntOp::Sub | IntOp::Sub32, ..) => two_operand(assembler, Arithmetic::Sub),
            (IntOp::And, ..) => two_operand(assembler, Arithmetic::And),
            (IntOp::Or, ..) => two_operand(assembler, Arithmetic::Or),
            (IntOp::Xor, ..) => two_operand(assembler, Arithmetic::Xor),
            (IntOp::ShiftLeft | IntOp::ShiftLeft32, ..) => shift!(shl, shlx),
            (IntOp::ShiftRight | IntOp::ShiftRight32, ..) => shift!(shr, shrx),
            (IntOp::ShiftRightSigned | IntOp::ShiftRightSigned32, ..) => shift!(sar, sarx),
            (IntOp::Mul | IntOp::Mul32, ..) => self.multiply(result, left, right, wide),
            (IntOp::Divide32(signedness), ..) => self.divide(result, left, right, signedness),
            (IntOp::Index32 { shift, offset }, ..) => {
                let index = assembler.in_register(right, RDX, false);
                let place = match left {
                    Operand::Constant(base) => {
                        Place::Scaled(None, index, shift, offset.wrapping_add(base as i32))
                    }
                    _ => Place::Scaled(
                        Some(assembler.in_register(left, RAX, false)),
                        index,
                        shift,
                        offset,
                    ),
                };
                assembler.encode(opcode::LEA, false, result, place);
            }
            (IntOp::LeadingZeros32, ..) => {
                let value = assembler.in_register(left, RAX, false);
                x64!(assembler; lzcnt Rd(result), Rd(value));
            }
            (IntOp::Compare(_), ..) => unreachable!("handled above"),
        }
    }

    /// `right` is not in the result's register, unless `left` is too.
    fn multiply(&mut self, result: u8, left: Operand, right: Operand, wide: bool) {
        let assembler = &mut self.assembler;
        if let Operand::Constant(factor) = right
            && (!wide || fits_immediate(factor))
        {
            let value = assembler.in_register(left, RAX, wide);
            return match wide {
                true => x64!(assembler; imul Rq(result), Rq(value), factor as i32),
                false => x64!(assembler; imul Rd(result), Rd(value), factor as i32),
            };
        }
        let factor = assembler.in_register(right, RDX, wide);
        assembler.copy(result, left, wide);
        match wide {
            true => x64!(assembler; imul Rq(result), Rq(factor)),
            false => x64!(assembler; imul Rd(result), Rd(factor)),
        }
    }

    fn divide(&mut self, result: u8, dividend: Operand, divisor: Operand, signedness: Signedness) {
        let assembler = &mut self.assembler;
        assembler.copy(RAX, dividend, false);
        let divisor = assembler.in_register(divisor, result, false);
        x64!(assembler; test Rd(divisor), Rd(divisor); jnz BYTE >divisible; mov eax, -1; jmp BYTE >done; divisible:);
        match signedness {
            // The host faults on the most negative number over -1.
            Signedness::Signed => x64!(assembler
                ; cmp Rd(divisor), -1; jne BYTE >safe; neg eax; jmp BYTE >done
                ; safe:; cdq; idiv Rd(divisor)),
            Signedness::Unsigned => x64!(assembler; xor edx, edx; div Rd(divisor)),
        }
        x64!(assembler; done:; mov Rd(result), eax);
    }

    pub fn extend(&mut self, width: Width, signedness: Signedness, value: Value) {
        let operand = self.int(value, width == Width::Bits64);
        let is_narrow = (width, signedness) == (Width::Bits32, Signedness::Signed);
        let result = self.define_int(Some(value), is_narrow);
        let source = self.assembler.in_register(operand, result, true);
        match (width, signedness) {
            (Width::Bits8, Signedness::Signed) => {
                x64!(self.assembler; movsx Rq(result), Rb(source))
            }
            (Width::Bits8, Signedness::Unsigned) => {
                x64!(self.assembler; movzx Rd(result), Rb(source))
            }
            (Width::Bits16, Signedness::Signed) => {
                x64!(self.assembler; movsx Rq(result), Rw(source))
            }
            (Width::Bits16, Signedness::Unsigned) => {
                x64!(self.assembler; movzx Rd(result), Rw(source))
            }
            (Width::Bits32, _) => x64!(self.assembler; mov Rd(result), Rd(source)),
            (Width::Bits64, _) => self.assembler.copy(result, Operand::Register(source), true),
        }
    }

    pub fn select(&mut self, test: Test, then: Value, otherwise: Value) {
        let is_narrow = self.result_range() == Range::Signed32;
        let condition = self.compare(test);
        let (first, second) = (self.int(then, !is_narrow), self.int(otherwise, !is_narrow));
        let result = self.define_int(Some(otherwise), is_narrow);
        // A conditional move takes no constant, so that is better as the default.
        let is_first_default = match first {
            Operand::Constant(_) => second != Operand::Register(result),
            _ => first == Operand::Register(result),
        };
        let (condition, chosen, default) = if is_first_default {
            (condition.negated(), second, first)
        } else {
            (condition, first, second)
        };
        let chosen = self.assembler.in_register(chosen, RAX, true);
        self.assembler.copy(result, default, true);
        self.assembler.copy_if(condition, result, chosen);
    }

    /// Sets the flags, and returns the condition on them under which the test holds. The allocator never changes them.
    pub fn compare(&mut self, Test { condition, a, b }: Test) -> Condition {
        if self.compared == Some([a, b]) {
            return condition;
        }
        // Sign extension keeps both the signed and the unsigned order.
        let wide = !(self.range(a).fits_32_bits() && self.range(b).fits_32_bits());
        let (left, right) = (self.int(a, wide), self.int(b, wide));
        let left = self.assembler.in_register(left, RAX, wide);
        match right {
            Operand::Constant(0) => {
                self.assembler
                    .encode(opcode::TEST, wide, left, Place::Register(left))
            }
            _ => self
                .assembler
                .arithmetic(Arithmetic::Compare, wide, left, right),
        }
        condition
    }
}
