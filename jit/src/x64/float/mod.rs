//! Code for the console's float operations.

mod arithmetic;
mod divider;
mod product;
mod quotients;

pub(super) use product::{FIRST_SIX_ROWS, LAST_WITH_NEGATIVE_EIGHTH_ROW, SIXTH_ROW};
pub(super) use quotients::QuotientTables;

use super::assembler::{Assembler, x64};
use crate::ir::Shortcuts;
use crate::{FloatOp, Lanes, Vector};
use dynasmrt::DynamicLabel;
use std::array::from_fn;
use twinstep_float::ONE;

const EXPONENT: u32 = 0x7f80_0000;
const FRACTION: i32 = 0x007f_ffff;
const SMALLEST_NORMAL: u32 = 0x0080_0000;
/// The host's largest number, which is also what it makes of an overflow.
const HOST_MAX: u32 = 0x7f7f_ffff;

/// The registers and places of one operation. xmm0-4, rax and rdx are free.
#[derive(Clone, Copy)]
pub(super) struct Operation {
    pub op: FloatOp,
    /// None of the operands' registers.
    pub result: u8,
    pub operands: [u8; 3],
    /// The status cell's distance from rbp.
    pub status: i32,
    /// Whether the current flags of arithmetic can be left out.
    pub are_flags_unseen: bool,
    pub shortcuts: Shortcuts,
}

/// Emits the usual case. Jumping to `exact` with the operands and the status unchanged has the operation evaluated
/// instead, and goes on after this code.
///
/// The host rounds toward zero and reads denormals as zero, but does not flush its results.
pub(super) fn emit(assembler: &mut Assembler, operation: Operation, exact: DynamicLabel) {
    let Operation {
        op,
        result,
        operands: [a, b, _],
        ..
    } = operation;
    match op {
        FloatOp::Arithmetic(kind) => arithmetic::emit(assembler, kind, operation, exact),
        FloatOp::Divide(division) => divider::emit(assembler, division, operation, exact),
        FloatOp::Minimum | FloatOp::Maximum => {
            // Floats order as integers do, unless both are negative.
            let (usual, both_negative) = if op == FloatOp::Minimum {
                (0, 1)
            } else {
                (1, 0)
            };
            x64!(assembler
                ; vpminsd xmm0, Rx(a), Rx(b)
                ; vpmaxsd xmm1, Rx(a), Rx(b)
                ; vpand xmm2, Rx(a), Rx(b)
                ; vblendvps Rx(result), Rx(usual), Rx(both_negative), xmm2
            );
        }
        FloatOp::Equal | FloatOp::Less => {
            order_as_integer(assembler, 1, a);
            order_as_integer(assembler, 2, b);
            match op {
                FloatOp::Equal => x64!(assembler; vpcmpeqd Rx(result), xmm1, xmm2),
                _ => x64!(assembler; vpcmpgtd Rx(result), xmm2, xmm1),
            }
        }
        FloatOp::ToFixed(places) => {
            let scaled = scale(assembler, result, a, places.into());
            // Whatever is out of range converts to the most negative integer, whose complement is the most positive.
            x64!(assembler
                ; vcvttps2dq Rx(result), Rx(scaled)
                ; vpandn xmm0, Rx(a), Rx(result)
                ; vpsrad xmm0, xmm0, 31
                ; vpxor Rx(result), Rx(result), xmm0
            );
        }
        FloatOp::FromFixed(places) => {
            x64!(assembler; vcvtdq2ps Rx(result), Rx(a));
            scale(assembler, result, result, -i32::from(places));
        }
    }
}

/// The label of a constant with `lane` in each lane.
fn splat(assembler: &mut Assembler, lane: u32) -> DynamicLabel {
    assembler.constant(Vector::splat(lane))
}

/// The label of a constant with `inside` in these lanes and `outside` in the others.
fn in_lanes(assembler: &mut Assembler, lanes: Lanes, inside: u32, outside: u32) -> DynamicLabel {
    let choose = |lane| {
        if lanes.contains(lane) {
            inside
        } else {
            outside
        }
    };
    assembler.constant(Vector(from_fn(choose)))
}

/// Sets the carry flag if lane 0 is a normal number below the host's largest. Uses rax.
fn test_normal(assembler: &mut Assembler, value: u8) {
    x64!(assembler; vmovd eax, Rx(value));
    test_normal_bits(assembler);
}

/// The same for the float in eax.
fn test_normal_bits(assembler: &mut Assembler) {
    x64!(assembler
        ; lea eax, [rax + rax - 2 * SMALLEST_NORMAL as i32]
        ; cmp eax, (2 * (HOST_MAX - SMALLEST_NORMAL)) as i32
    );
}

/// Calls a function of the model, and changes only the free registers. The code `before` and `after` it is given the
/// distance from rsp of four vectors for its own use.
///
/// The function has Windows' convention, in which the callee preserves most registers. That costs nothing where
/// it does not use them. The model is integer arithmetic throughout, so the guest's rounding mode can stay in force.
fn call_model(
    assembler: &mut Assembler,
    function: *const (),
    before: impl FnOnce(&mut Assembler, i32),
    after: impl FnOnce(&mut Assembler, i32),
) {
    /// The callee may use this much of the stack above its return address.
    const HOME_SPACE: i32 = 32;
    const VECTOR: i32 = size_of::<Vector>() as i32;
    const SAVED: i32 = HOME_SPACE + 4 * VECTOR;
    const ROOM: i32 = SAVED + VECTOR;
    x64!(assembler
        ; mov rax, rsp
        ; and rsp, -VECTOR
        ; push rax; push rcx; push r8; push r9; push r10; push r11
        ; sub rsp, ROOM
        ; vmovdqa [rsp + SAVED], xmm5
    );
    before(assembler, HOME_SPACE);
    x64!(assembler; mov rax, QWORD function.expose_provenance() as i64; call rax);
    after(assembler, HOME_SPACE);
    x64!(assembler
        ; vmovdqa xmm5, [rsp + SAVED]
        ; add rsp, ROOM
        ; pop r11; pop r10; pop r9; pop r8; pop rcx; pop rsp
    );
}

/// Multiplies by a power of two, and returns the register that then holds the product.
fn scale(assembler: &mut Assembler, target: u8, value: u8, power: i32) -> u8 {
    if power == 0 {
        return value;
    }
    let factor = splat(assembler, ONE.wrapping_add_signed(power << 23));
    x64!(assembler; vmulps Rx(target), Rx(value), [=>factor]);
    target
}

/// Makes integers that order as the floats do. The host's own comparisons would take exponent 255 for NaN. Uses xmm0.
fn order_as_integer(assembler: &mut Assembler, target: u8, value: u8) {
    let zero = splat(assembler, 0);
    x64!(assembler
        ; vpsrad Rx(target), Rx(value), 31
        ; vpsrld Rx(target), Rx(target), 1
        ; vpxor Rx(target), Rx(target), Rx(value)
        ; vcmpeqps xmm0, Rx(value), [=>zero]
        ; vpandn Rx(target), xmm0, Rx(target)
    );
}
