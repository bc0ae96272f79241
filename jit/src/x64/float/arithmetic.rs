//! Sums and products on the host's floating-point unit, wherever that gives the console's bits.
//!
//! Whatever overflows, underflows or involves exponent 255 is left to exact evaluation, so this code only ever
//! clears those flags. An accumulator that has overflowed holds a NaN, as the host sees it.

use super::product::{self, PRODUCT};
use super::{EXPONENT, Operation, in_lanes, splat, test_normal};
use crate::Lanes;
use crate::backend::assembler::{Assembler, RAX, x64};
use crate::ops::float::{Arithmetic, FloatStatus, Formula, STICKY_BITS, Shape};
use dynasmrt::DynamicLabel;
use std::mem::offset_of;
use twinstep_float::SIGN;

/// Holds the negated second operand of a difference.
const NEGATED: u8 = 3;

pub(super) fn emit(
    assembler: &mut Assembler,
    arithmetic: Arithmetic,
    operation: Operation,
    exact: DynamicLabel,
) {
    let Operation {
        result,
        operands: [a, b, c],
        status,
        ..
    } = operation;
    let Arithmetic { formula, shape, .. } = arithmetic;
    let subtracts = matches!(formula, Formula::Subtract | Formula::MultiplySubtract);
    let add = |assembler: &mut Assembler, [x, y]: [u8; 2], has_exponents| {
        match operation.shortcuts.adds_magnitudes {
            // What the console cuts off is then lost in the host's sum too.
            true => x64!(assembler; vaddps Rx(result), Rx(x), Rx(y)),
            false => add(assembler, result, [x, y], subtracts, has_exponents),
        }
    };
    match (formula, shape) {
        (Formula::Add | Formula::Subtract, _) => {
            add(assembler, [a, b], false);
            check_sum(assembler, result, shape, exact);
        }
        (Formula::Multiply, Shape::Scalar) => product::scalar(assembler, result, operation, exact),
        (Formula::Multiply, Shape::Lanes(lanes)) => {
            product::vector(assembler, result, operation, lanes, None, exact)
        }
        (_, Shape::Scalar) => {
            product::scalar(assembler, PRODUCT, operation, exact);
            add(assembler, [c, PRODUCT], false);
            check_sum(assembler, result, shape, exact);
        }
        // A moderate product cannot take a sum out of range.
        (_, Shape::Lanes(lanes)) => {
            product::vector(assembler, PRODUCT, operation, lanes, Some(c), exact);
            add(assembler, [c, PRODUCT], true);
        }
    }

    let current = status + offset_of!(FloatStatus, current) as i32;
    match shape {
        _ if operation.are_flags_unseen => {}
        Shape::Scalar => x64!(assembler; mov QWORD [rbp + current], 0),
        Shape::Lanes(lanes) => {
            zeros_and_signs(assembler, 0, result);
            x64!(assembler; vpacksswb xmm0, xmm0, xmm0);
            assembler.byte_sign_bits(RAX, 0);
            x64!(assembler; and eax, i32::from(lanes.0) * 0x11; mov [rbp + current], rax);
        }
    }
    if let Shape::Lanes(lanes) = shape {
        let product = if formula.accumulates() {
            PRODUCT
        } else {
            result
        };
        raise_sticky_flags(assembler, status, lanes, [result, product]);
    }
    if arithmetic.to_accumulator && !formula.accumulates() {
        let overflowed = status + offset_of!(FloatStatus, overflowed_accumulator) as i32;
        match shape {
            Shape::Lanes(lanes) if lanes != Lanes::ALL => {
                x64!(assembler; and BYTE [rbp + overflowed], !lanes.0 as i8)
            }
            _ => x64!(assembler; mov BYTE [rbp + overflowed], 0),
        }
    }
}

/// Packs into eight words whose top bits are the zero and the sign flags of `value`.
fn zeros_and_signs(assembler: &mut Assembler, target: u8, value: u8) {
    let zero = splat(assembler, 0);
    x64!(assembler
        ; vcmpeqps Rx(target), Rx(value), [=>zero]
        ; vpackssdw Rx(target), Rx(target), Rx(value)
    );
}

/// The sticky zero and sign flags are soon both raised in most programs, after which there is nothing to do.
fn raise_sticky_flags(assembler: &mut Assembler, status: i32, lanes: Lanes, values: [u8; 2]) {
    const BOTH: i8 = STICKY_BITS as i8;
    let sticky = status + offset_of!(FloatStatus, sticky) as i32;
    let (gather, resume) = assembler.detour(move |assembler| {
        zeros_and_signs(assembler, 0, values[0]);
        if values[0] != values[1] {
            zeros_and_signs(assembler, 1, values[1]);
            x64!(assembler; vpor xmm0, xmm0, xmm1);
        }
        x64!(assembler; vpacksswb xmm0, xmm0, xmm0);
        assembler.byte_sign_bits(RAX, 0);
        x64!(assembler
            ; and eax, i32::from(lanes.0) * 0x11
            ; mov edx, eax
            ; and al, !BOTH
            ; add al, !BOTH
            ; or eax, edx
            ; and al, BOTH
            ; or [rbp + sticky], al
        );
    });
    x64!(assembler; cmp BYTE [rbp + sticky], BOTH; jne =>gather; =>resume);
}

/// Cuts the smaller operand off below the guard bit, after which the host's sum is the console's. Uses xmm0-3, of
/// which xmm1 may hold the exponents of `b` already.
fn add(
    assembler: &mut Assembler,
    sum: u8,
    [a, mut b]: [u8; 2],
    subtracts: bool,
    has_exponents: bool,
) {
    // Shifted left by the exponents' difference and right by 8, this keeps one guard bit, or nothing from 25 on.
    let [exponent, kept] = [EXPONENT, !0 << 7].map(|lane| splat(assembler, lane));
    if !has_exponents {
        x64!(assembler; vpand xmm1, Rx(b), [=>exponent]);
    }
    if subtracts {
        let sign = splat(assembler, SIGN);
        x64!(assembler; vpxor Rx(NEGATED), Rx(b), [=>sign]);
        b = NEGATED;
    }
    x64!(assembler
        ; vpand xmm0, Rx(a), [=>exponent]
        ; vpsubd xmm0, xmm0, xmm1
        ; vpabsd xmm2, xmm0
        ; vblendvps Rx(sum), Rx(a), Rx(b), xmm0
        ; vblendvps xmm1, Rx(b), Rx(a), xmm0
        ; vmovdqa xmm0, [=>kept]
        ; vpsrld xmm2, xmm2, 23
        ; vpsllvd xmm0, xmm0, xmm2
        ; vpsrad xmm0, xmm0, 8
        ; vpand xmm1, xmm1, xmm0
        ; vaddps Rx(sum), Rx(sum), xmm1
    );
}

/// Goes to exact evaluation unless each lane is zero, or a normal number below the host's largest. A sum that
/// underflows is a denormal, never a zero.
fn check_sum(assembler: &mut Assembler, sum: u8, shape: Shape, exact: DynamicLabel) {
    let Shape::Lanes(lanes) = shape else {
        let (unusual, resume) = assembler.detour(move |assembler| {
            x64!(assembler; vmovd eax, Rx(sum); add eax, eax; jnz =>exact);
        });
        test_normal(assembler, sum);
        return x64!(assembler; jae =>unusual; =>resume);
    };
    // Doubling drops the sign, and the bias makes one signed comparison do for both ends of the range.
    let bias = SIGN - 2 * super::SMALLEST_NORMAL;
    let last = (2 * super::HOST_MAX - 1).wrapping_add(bias);
    let (bias, last) = (
        splat(assembler, bias),
        in_lanes(assembler, lanes, last, !SIGN),
    );
    x64!(assembler
        ; vpaddd xmm0, Rx(sum), Rx(sum)
        ; vpaddd xmm1, xmm0, [=>bias]
        ; vpcmpgtd xmm1, xmm1, [=>last]
        ; vptest xmm0, xmm1
    );
    x64!(assembler; jnz =>exact);
}
