//! Products. The host's is the console's unless the multiplier loses a carry that reaches the result.
//!
//! The code in line only finds the lanes in which that could happen. A detour corrects the common ones, which are
//! *short*: their low 23 columns are all zero, as when a factor is 1.0. One routine does the rest.

use super::{EXPONENT, Operation, call_model, in_lanes, splat, test_normal_bits};
use crate::Lanes;
use crate::backend::assembler::{Assembler, x64};
use crate::backend::runtime::frame;
use dynasmrt::DynamicLabel;
use std::ops::RangeInclusive;
use twinstep_float::{ABSORBING_COLUMNS, MAX, SIGN, loses_carry};

/// Where the routine leaves its result.
pub(super) const PRODUCT: u8 = 4;

/// The exponents of products that cannot make any sum overflow or underflow.
const MODERATE: RangeInclusive<u32> = 29..=228;
/// Those that the host cannot have made of an overflow, and from which a lost carry can be taken.
const NORMAL: RangeInclusive<u32> = 29..=253;

/// Only the negative Booth rows of a short product have ones in the low columns. Its carry is kept if none of the first
/// five is negative, and the sixth and the eighth are alike. Up to the first negative one, these bits of the second
/// factor are the rows' signs.
pub(in crate::backend) const FIRST_SIX_ROWS: u32 = 0xaaa;
pub(in crate::backend) const SIXTH_ROW: u32 = 0x800;
/// The eighth is negative if the factor's low half, as a signed number, is at most this.
pub(in crate::backend) const LAST_WITH_NEGATIVE_EIGHTH_ROW: u32 = 0xdfff;

/// Multiplies lane 0, and the zeros beside it.
pub(super) fn scalar(
    assembler: &mut Assembler,
    product: u8,
    operation: Operation,
    exact: DynamicLabel,
) {
    let [a, b, _] = operation.operands;
    let has_no_carry = assembler.label();
    let (unusual, resume) = assembler.detour(move |assembler| {
        // A zero product is right if a factor is zero, and an underflow otherwise.
        let zero = splat(assembler, 0);
        x64!(assembler
            ; vcmpeqps xmm0, Rx(a), [=>zero]
            ; vcmpeqps xmm1, Rx(b), [=>zero]
            ; vpor xmm0, xmm0, xmm1
            ; vcmpordps xmm1, Rx(product), Rx(product)
            ; vpand xmm0, xmm0, xmm1
            ; vmovd eax, xmm0
            ; test eax, eax
            ; jz =>exact
        );
    });
    let (doubtful, corrected) = assembler.detour(move |assembler| {
        x64!(assembler
            ; vmovd edx, Rx(b)
            ; test dx, dx
            ; jz =>has_no_carry
            ; vmovd eax, Rx(product)
            ; add eax, eax
            ; jz =>unusual
            ; vmovdqa xmm0, Rx(a)
            ; vmovdqa xmm1, Rx(b)
        );
        correct(assembler, product, exact);
    });
    // Bits below 23 of the words' product are those of the significands' product. The host moves only one value a cycle
    // out of its vector registers, so both products go together.
    x64!(assembler
        ; vmulps Rx(product), Rx(a), Rx(b)
        ; vpmulld xmm0, Rx(a), Rx(b)
        ; vpunpckldq xmm0, Rx(product), xmm0
        ; vmovq rax, xmm0
        ; test [r14 + frame!(absorbing_columns)], rax
        ; jz =>doubtful
        ; =>has_no_carry
    );

    test_normal_bits(assembler);
    x64!(assembler; jae =>unusual; =>resume; =>corrected);
}

/// Multiplies some lanes, and leaves the exponents in xmm1. If the product is bound for an `accumulator`, it is then
/// zero or [`MODERATE`], and the accumulator is no NaN.
pub(super) fn vector(
    assembler: &mut Assembler,
    product: u8,
    operation: Operation,
    lanes: Lanes,
    accumulator: Option<u8>,
    exact: DynamicLabel,
) {
    let [a, b, _] = operation.operands;
    let (exponent, in_use) = (
        splat(assembler, EXPONENT),
        in_lanes(assembler, lanes, MAX, 0),
    );
    let doubted = accumulator.unwrap_or(product);
    let corrected = assembler.label();
    let (doubtful, resume) = assembler.detour(move |assembler| {
        let mask = assembler.constant(lanes.mask());
        let [zero, low_half] = [0, 0xffff].map(|lane| splat(assembler, lane));
        x64!(assembler
            ; vpmullw xmm2, Rx(a), Rx(b)
            ; vpcmpeqw xmm2, xmm2, [=>zero]
            ; vpand xmm2, xmm2, [=>low_half]
            ; vpsignd xmm2, xmm2, xmm1
            ; vpandn xmm2, xmm2, xmm0
            ; vptest xmm2, [=>in_use]
        );
        x64!(assembler; jnz >general);
        assembler.find_carries_that_short_products_lose(0, 2);
        assembler.take_carries_away(product, [a, b], 2);
        x64!(assembler; vpand xmm1, Rx(product), [=>exponent]);
        x64!(assembler; jmp =>corrected; general:);
        x64!(assembler; vptest xmm3, [=>in_use]);
        x64!(assembler; jnz =>exact);
        x64!(assembler; vpand xmm0, Rx(a), [=>mask]; vpand xmm1, Rx(b), [=>mask]);
        correct(assembler, product, exact);
        x64!(assembler; vpand xmm1, Rx(product), [=>exponent]);
    });
    x64!(assembler
        ; vmulps Rx(product), Rx(a), Rx(b)
        ; vpand xmm1, Rx(product), [=>exponent]
    );
    mark_outside(assembler, 0, 1, accumulator.map_or(NORMAL, |_| MODERATE));
    let [zero, absorbing] = [0, ABSORBING_COLUMNS].map(|lane| splat(assembler, lane));
    if !operation.shortcuts.is_b_plain {
        x64!(assembler
            ; vpmulld xmm2, Rx(a), Rx(b)
            ; vpand xmm2, xmm2, [=>absorbing]
            ; vpcmpeqd xmm2, xmm2, [=>zero]
        );
        // A carry needs a one in the low half of `b`, and an underflow needs one in the high half.
        assembler.blend_low_halves(0, 0, 2);
    }
    x64!(assembler
        ; vcmpneqps xmm2, Rx(a), [=>zero]
        ; vpand xmm2, xmm2, Rx(b)
        ; vpand xmm0, xmm0, xmm2
        ; vcmpunordps xmm3, Rx(product), Rx(doubted)
        ; vpor xmm0, xmm0, xmm3
        ; vptest xmm0, [=>in_use]
    );
    x64!(assembler
        ; jnz =>doubtful
        ; =>resume
        ; =>corrected
    );
}

/// Sets all bits of the lanes whose exponent, standing alone in its place, is not in `range`.
fn mark_outside(assembler: &mut Assembler, target: u8, exponents: u8, range: RangeInclusive<u32>) {
    let bias = SIGN - (range.start() << 23);
    let [bias, last] = [bias, bias + (range.end() << 23)].map(|lane| splat(assembler, lane));
    x64!(assembler
        ; vpaddd Rx(target), Rx(exponents), [=>bias]
        ; vpcmpgtd Rx(target), Rx(target), [=>last]
    );
}

/// Calls the routine for the factors in xmm0 and xmm1.
fn correct(assembler: &mut Assembler, product: u8, exact: DynamicLabel) {
    x64!(assembler; call QWORD [r14 + frame!(routines.multiply)]; jnz =>exact);
    if product != PRODUCT {
        x64!(assembler; vmovdqa Rx(product), Rx(PRODUCT));
    }
}

/// Replaces the first of two factors with 1 in the lanes that lose a carry, and 0 in the others.
#[target_feature(enable = "avx2")]
extern "win64" fn find_lost_carries(factors: &mut [[u32; 4]; 2]) {
    let [a, b] = *factors;
    for lane in 0..4 {
        factors[0][lane] = loses_carry(a[lane], b[lane]).into();
    }
}

impl Assembler {
    /// Leaves in [`PRODUCT`] the console's product of xmm0 and xmm1, and sets the zero flag, if each lane of it is
    /// [`MODERATE`] or has a factor of zero. Only the free registers change.
    pub fn multiply_routine(&mut self) {
        let [zero, exponent, absorbing, low_half] =
            [0, EXPONENT, ABSORBING_COLUMNS, 0xffff].map(|lane| splat(self, lane));
        x64!(self
            ; vmulps Rx(PRODUCT), xmm0, xmm1
            ; vpand xmm2, Rx(PRODUCT), [=>exponent]
        );
        mark_outside(self, 2, 2, MODERATE);
        x64!(self
            ; vcmpneqps xmm3, xmm0, [=>zero]
            ; vpand xmm2, xmm2, xmm3
            ; vcmpneqps xmm3, xmm1, [=>zero]
            ; vpand xmm2, xmm2, xmm3
            ; vcmpunordps xmm3, Rx(PRODUCT), Rx(PRODUCT)
            ; vpor xmm2, xmm2, xmm3
            ; vptest xmm2, xmm2
        );
        x64!(self; jnz >done);
        x64!(self
            // xmm2 gets the lanes in which nothing absorbs a carry.
            ; vpmulld xmm2, xmm0, xmm1
            ; vpand xmm2, xmm2, [=>absorbing]
            ; vpcmpeqd xmm2, xmm2, [=>zero]
            ; vcmpneqps xmm3, Rx(PRODUCT), [=>zero]
            ; vpand xmm2, xmm2, xmm3
            ; vpmullw xmm3, xmm0, xmm1
            ; vpand xmm3, xmm3, [=>low_half]
            ; vptest xmm2, xmm3
        );
        x64!(self; jnz >general);
        self.find_carries_that_short_products_lose(1, 3);
        x64!(self; vpand xmm3, xmm3, xmm2);
        x64!(self; take_away:);
        x64!(self; vmulps Rx(PRODUCT), xmm0, xmm1);
        self.take_carries_away(PRODUCT, [0, 1], 3);
        x64!(self
            ; xor eax, eax
            ; done:
            ; ret
            ; general:
        );
        call_model(
            self,
            find_lost_carries as *const (),
            |assembler, room| {
                x64!(assembler; lea rcx, [rsp + room]);
                x64!(assembler
                    ; vmovdqa [rcx], xmm0
                    ; vmovdqa [rcx + 16], xmm1
                    ; vmovdqa [rcx + 32], xmm0
                    ; vmovdqa [rcx + 48], xmm2
                )
            },
            |assembler, room| {
                x64!(assembler
                    ; vmovdqa xmm3, [rsp + room]
                    ; vmovdqa xmm1, [rsp + room + 16]
                    ; vmovdqa xmm0, [rsp + room + 32]
                    ; vpand xmm3, xmm3, [rsp + room + 48]
                )
            },
        );
        x64!(self; jmp <take_away);
    }

    /// Corrects the host's `product` in the lanes in which `losers` is positive rather than zero. 2^-28 of
    /// a product is more than the low columns hold, and less than its last place.
    fn take_carries_away(&mut self, product: u8, [a, b]: [u8; 2], losers: u8) {
        let shrink = splat(self, 28 << 23);
        x64!(self
            ; vpsubd Rx(product), Rx(product), [=>shrink]
            ; vpsignd Rx(product), Rx(product), Rx(losers)
            ; vfmsub231ps Rx(product), Rx(a), Rx(b)
        );
    }

    /// Makes `losers` positive in the lanes where `b` loses the carry of a short product, and zero elsewhere.
    fn find_carries_that_short_products_lose(&mut self, b: u8, losers: u8) {
        let [last, sixth, first_six] = [LAST_WITH_NEGATIVE_EIGHTH_ROW, SIXTH_ROW, FIRST_SIX_ROWS]
            .map(|lane| splat(self, lane));
        x64!(self
            ; vpcmpgtw Rx(losers), Rx(b), [=>last]
            ; vpandn Rx(losers), Rx(losers), [=>sixth]
            ; vpxor Rx(losers), Rx(losers), Rx(b)
            ; vpand Rx(losers), Rx(losers), [=>first_six]
        );
    }
}
