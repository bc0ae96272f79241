//! Roots and reciprocals from the host's unit and a table, and other quotients from a routine.

use super::{EXPONENT, FRACTION, Operation, SMALLEST_NORMAL, in_lanes, splat, test_normal};
use crate::backend::assembler::{Assembler, x64};
use crate::backend::runtime::frame;
use crate::ops::float::{Division, FloatStatus};
use crate::{Lanes, Vector};
use dynasmrt::DynamicLabel;
use std::mem::offset_of;
use twinstep_float::{ONE, RECIPROCAL_ROUNDS_UP, ROOT_ROUNDS_UP};

pub(super) fn emit(
    assembler: &mut Assembler,
    division: Division,
    operation: Operation,
    exact: DynamicLabel,
) {
    let Operation {
        result,
        operands: [a, b, _],
        status,
        ..
    } = operation;
    let current = status + offset_of!(FloatStatus, divider_current) as i32;
    let sticky = status + offset_of!(FloatStatus, divider_sticky) as i32;
    if division != Division::Quotient {
        root(assembler, b, exact);
    }
    if division == Division::Root {
        assembler.blend(result, a, 0, Lanes::FIRST);
        x64!(assembler; mov WORD [rbp + current], 0);
        return;
    }
    let divisor = if division == Division::Quotient { b } else { 0 };
    let (general, resume) = assembler.detour(move |assembler| {
        x64!(assembler
            ; vmovdqa xmm1, Rx(divisor)
            ; vmovdqa xmm0, Rx(a)
            ; call QWORD [r14 + frame!(routines.divide)]
            ; mov [rbp + current], ax
            ; or [rbp + sticky], ax
        );
        assembler.blend(result, a, 0, Lanes::FIRST);
    });
    reciprocal(assembler, result, [a, divisor], general);
    x64!(assembler; mov WORD [rbp + current], 0; =>resume);
}

/// Divides a power of two, if the quotient is normal. Otherwise it goes to `general`. Uses xmm1 and xmm2.
fn reciprocal(assembler: &mut Assembler, result: u8, [a, b]: [u8; 2], general: DynamicLabel) {
    let (bit_number, one) = (
        splat(assembler, 31),
        in_lanes(assembler, Lanes::FIRST, 1, 0),
    );
    x64!(assembler
        ; vmovd eax, Rx(a)
        ; test eax, FRACTION
        ; jnz =>general
        ; vmovd eax, Rx(b)
        ; and eax, FRACTION
        ; shr eax, 5
        ; mov rdx, QWORD RECIPROCAL_ROUNDS_UP.as_ptr().expose_provenance() as i64
        ; vmovd xmm1, DWORD [rdx + 4 * rax]
        ; vdivss Rx(result), Rx(a), Rx(b)
    );
    test_normal(assembler, result);
    x64!(assembler
        ; jae =>general
        ; vpand xmm2, Rx(b), [=>bit_number]
        ; vpsrlvd xmm1, xmm1, xmm2
        ; vpand xmm1, xmm1, [=>one]
        ; vpaddd Rx(result), Rx(result), xmm1
    );
}

/// Leaves in lane 0 of xmm0 the root of a number that is positive, and neither tiny nor a NaN to the host. Uses xmm0-3.
///
/// The table is too large for the nearest caches. So the last bit is guessed from the remainder, and the table only
/// decides a branch, which the host does not wait for.
fn root(assembler: &mut Assembler, radicand: u8, exact: DynamicLabel) {
    /// From here on the limits below are normal numbers.
    const SMALLEST: u32 = 32 << 23;
    /// How far the square of the next root lies above the radicand, in units of a root's last place squared. A root is
    /// mostly rounded up below the first limit. Above the second it never is, for the next radicand has it too.
    const LIMITS: [f32; 2] = [(0x58_0000 - 1) as f32, (1 << 23) as f32];
    const { assert!(ROOT_ROUNDS_UP[FRACTION as usize / 8] >> 7 == 0) };
    let [near, last] =
        LIMITS.map(|limit| (limit.to_bits() + SMALLEST_NORMAL).wrapping_sub(ONE + (46 << 23)));
    let [near, last, one, smallest_normal, even_exponent] =
        [near, last, 1, SMALLEST_NORMAL, EXPONENT - SMALLEST_NORMAL]
            .map(|lane| splat(assembler, lane));
    let table = assembler.constant(Vector::from_halves([
        ROOT_ROUNDS_UP.as_ptr().expose_provenance() as u64,
        0,
    ]));
    let (misguessed, resume) = assembler.detour(move |assembler| {
        x64!(assembler; vpsubd xmm0, xmm2, xmm1);
    });
    x64!(assembler
        ; vmovd eax, Rx(radicand)
        ; sub eax, SMALLEST as i32
        ; cmp eax, (EXPONENT - SMALLEST) as i32
        ; jae =>exact
        ; vsqrtss xmm2, Rx(radicand), Rx(radicand)
        ; vpsubd xmm1, Rx(radicand), [=>smallest_normal]
        ; vpand xmm1, xmm1, [=>even_exponent]
        ; vpaddd xmm0, xmm2, [=>one]
        ; vmovaps xmm3, Rx(radicand)
        ; vfmsub231ss xmm3, xmm0, xmm0
        ; vpsubd xmm3, xmm3, xmm1
        ; vpcmpgtd xmm1, xmm3, [=>near]
        ; vpaddd xmm0, xmm0, xmm1
        // Beyond the second limit, read the table's last bit, which is clear and stays in the cache.
        ; vpcmpgtd xmm3, xmm3, [=>last]
        ; vpor xmm3, xmm3, xmm2
        ; vpunpckldq xmm3, xmm3, xmm1
        ; vmovq rax, xmm3
        ; rorx edx, eax, 3
        ; and edx, FRACTION >> 5 << 2
        ; add rdx, [=>table]
        ; mov edx, [rdx]
        ; shrx edx, edx, eax
        ; shr rax, 32
        ; xor eax, edx
        ; test al, 1
        ; jz =>misguessed
        ; =>resume
    );
}
