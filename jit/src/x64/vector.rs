//! Code for vector operations.

use super::assembler::{Assembler, x64};
use crate::Lane::{Bits8, Bits16, Bits32};
use crate::Signedness::{Signed, Unsigned};
use crate::VectorOp::{self, *};

/// Emits `result = op(a, b)`, always one instruction. The result's register may be an operand's.
pub(super) fn emit(assembler: &mut Assembler, op: VectorOp, result: u8, a: u8, b: u8) {
    macro_rules! binary {
        ($instruction:ident) => { x64!(assembler; $instruction Rx(result), Rx(a), Rx(b)) };
    }
    macro_rules! with_constant {
        ($instruction:ident, $constant:expr) => {{
            let constant = $constant as i8;
            x64!(assembler; $instruction Rx(result), Rx(a), constant)
        }};
    }
    match op {
        And => binary!(vpand),
        AndNot => x64!(assembler; vpandn Rx(result), Rx(b), Rx(a)),
        Or => binary!(vpor),
        Xor => binary!(vpxor),

        Add(Bits8) => binary!(vpaddb),
        Add(Bits16) => binary!(vpaddw),
        Add(Bits32) => binary!(vpaddd),
        Sub(Bits8) => binary!(vpsubb),
        Sub(Bits16) => binary!(vpsubw),
        Sub(Bits32) => binary!(vpsubd),
        AddSaturating8(Signed) => binary!(vpaddsb),
        AddSaturating8(Unsigned) => binary!(vpaddusb),
        AddSaturating16(Signed) => binary!(vpaddsw),
        AddSaturating16(Unsigned) => binary!(vpaddusw),
        SubSaturating8(Signed) => binary!(vpsubsb),
        SubSaturating8(Unsigned) => binary!(vpsubusb),
        SubSaturating16(Signed) => binary!(vpsubsw),
        SubSaturating16(Unsigned) => binary!(vpsubusw),
        MulAddPairs16 => binary!(vpmaddwd),
        NarrowSaturating32 => binary!(vpackssdw),

        Min(Bits8) => binary!(vpminsb),
        Min(Bits16) => binary!(vpminsw),
        Min(Bits32) => binary!(vpminsd),
        Max(Bits8) => binary!(vpmaxsb),
        Max(Bits16) => binary!(vpmaxsw),
        Max(Bits32) => binary!(vpmaxsd),
        Equal(Bits8) => binary!(vpcmpeqb),
        Equal(Bits16) => binary!(vpcmpeqw),
        Equal(Bits32) => binary!(vpcmpeqd),
        Greater(Bits8) => binary!(vpcmpgtb),
        Greater(Bits16) => binary!(vpcmpgtw),
        Greater(Bits32) => binary!(vpcmpgtd),

        ShiftLeft16(count) => with_constant!(vpsllw, count),
        ShiftLeft32(count) => with_constant!(vpslld, count),
        ShiftRight16(count) => with_constant!(vpsrlw, count),
        ShiftRight32(count) => with_constant!(vpsrld, count),
        ShiftRightSigned16(count) => with_constant!(vpsraw, count),
        ShiftRightSigned32(count) => with_constant!(vpsrad, count),

        Blend(lanes) => assembler.blend(result, a, b, lanes),
        Shuffle32(order) => {
            let packed = order.iter().rfold(0, |packed, lane| packed << 2 | lane & 3);
            with_constant!(vpshufd, packed)
        }
        ShuffleBytes => binary!(vpshufb),
        InterleaveLow(Bits8) => binary!(vpunpcklbw),
        InterleaveLow(Bits16) => binary!(vpunpcklwd),
        InterleaveLow(Bits32) => binary!(vpunpckldq),
        InterleaveHigh(Bits8) => binary!(vpunpckhbw),
        InterleaveHigh(Bits16) => binary!(vpunpckhwd),
        InterleaveHigh(Bits32) => binary!(vpunpckhdq),
        LowHalves => binary!(vpunpcklqdq),
        HighHalves => binary!(vpunpckhqdq),
    }
}
