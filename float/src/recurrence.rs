//! The divider's recurrence, shared with the build script that tabulates roots and reciprocals.
//!
//! The divider is radix-2 SRT: each step picks a digit of -1, 0 or 1 from the top bits of a remainder kept in
//! carry-save form. Nothing corrects the last digit, so the result is one more than the truncated one exactly when
//! the last remainder is negative. That sign depends on how the remainder was split between sums and carries at
//! every step, so it has no closed form.

use std::hint::select_unpredictable;

/// 1.0 on the remainder's scale, which has two bits more than a significand.
pub const UNIT: i32 = 1 << 25;
/// The digits that follow the leading one.
pub const DIGITS: u32 = 24;

/// A partial remainder.
#[derive(Clone, Copy)]
pub struct Remainder {
    /// Sums plus carries. Keeping this in place of the carries takes the majority function off the critical path.
    total: i32,
    sums: i32,
    /// The sums that the digit selector sees: the adders' output, or after a zero digit their input.
    seen_sums: i32,
}

impl Remainder {
    /// The remainder before the first digit, which is always 1. `operand` is even and at least a half.
    #[inline(always)]
    pub fn new(operand: i32) -> Self {
        Self {
            total: operand / 2,
            sums: operand / 2,
            seen_sums: 0,
        }
    }

    /// Chooses by the next digit. The selector misses any carry out of the columns below a quarter and a half.
    #[inline(always)]
    pub fn by_digit(self, one: i32, zero: i32, minus_one: i32) -> i32 {
        let is_one = self.total.wrapping_sub(UNIT / 4) >= self.seen_sums & (UNIT / 4 - 1);
        let is_minus_one = self.total.wrapping_add(UNIT / 2) < self.seen_sums & (UNIT / 2 - 1);
        select_unpredictable(
            is_one,
            one,
            select_unpredictable(is_minus_one, minus_one, zero),
        )
    }

    /// Doubles the remainder, and takes the next digit times `amount` away.
    #[inline(always)]
    pub fn step(self, amount: i32) -> Self {
        let (total, sums) = (self.total << 1, self.sums << 1);
        let half_sums = sums ^ total.wrapping_sub(sums);
        // A subtraction adds the complement, with a one in the carries' empty lowest column.
        let (after_subtracting, after_adding) = (half_sums ^ (!amount ^ 1), half_sums ^ amount);
        Self {
            total: self.by_digit(
                total.wrapping_sub(amount),
                total,
                total.wrapping_add(amount),
            ),
            sums: self.by_digit(after_subtracting, half_sums, after_adding),
            seen_sums: self.by_digit(after_subtracting, sums, after_adding),
        }
    }

    /// Whether the digits so far add up to more than the true result.
    #[inline(always)]
    pub fn overshot(self) -> bool {
        self.total < 0
    }
}

/// The 25-digit quotient of two significands that the divider arrives at, as far as a result keeps it: where there
/// are 25 significant bits, the last may differ.
#[inline]
pub fn quotient(dividend: u32, divisor: u32) -> u32 {
    const ONE: u32 = UNIT as u32 >> 2;
    let scaled = u64::from(dividend) << DIGITS;
    let (truncated, rest) = (
        (scaled / u64::from(divisor)) as u32,
        (scaled % u64::from(divisor)) as u32,
    );
    // A last digit of zero leaves a remainder in [-1, 1), and any other makes the quotient odd. So an even candidate
    // whose remainder lies outside that range is ruled out without running the recurrence.
    let is_odd = truncated & 1 != 0;
    let is_odd_for_certain = select_unpredictable(is_odd, divisor - rest > ONE, rest >= ONE);
    let drops_the_difference = !is_odd & (dividend >= divisor);
    if is_odd_for_certain | drops_the_difference {
        truncated | 1
    } else {
        truncated + u32::from(quotient_overshoots(dividend, divisor))
    }
}

fn quotient_overshoots(dividend: u32, divisor: u32) -> bool {
    let start = Remainder::new((dividend << 2) as i32);
    (0..=DIGITS)
        .fold(start, |remainder, _| remainder.step((divisor << 2) as i32))
        .overshot()
}

/// Bit `n` says whether the `n`th pair of significands has a quotient one above the truncated one. The pairs go
/// through the divider side by side, which the compiler turns into vector code.
#[inline(always)]
pub fn quotients_rounding_up<const PAIRS: usize>(
    dividends: &[u32; PAIRS],
    divisors: &[u32; PAIRS],
) -> u32 {
    const { assert!(PAIRS <= 32) };
    let (mut totals, mut sums, mut seen_sums) = ([0; PAIRS], [0; PAIRS], [0; PAIRS]);
    for lane in 0..PAIRS {
        let start = Remainder::new((dividends[lane] << 2) as i32);
        (totals[lane], sums[lane], seen_sums[lane]) = (start.total, start.sums, start.seen_sums);
    }
    let mut last_is_zero = [0; PAIRS];
    for _ in 0..=DIGITS {
        for lane in 0..PAIRS {
            let remainder = Remainder {
                total: totals[lane],
                sums: sums[lane],
                seen_sums: seen_sums[lane],
            };
            let next = remainder.step((divisors[lane] << 2) as i32);
            last_is_zero[lane] = remainder.by_digit(0, 1, 0) as u32;
            (totals[lane], sums[lane], seen_sums[lane]) = (next.total, next.sums, next.seen_sums);
        }
    }
    let mut bits = 0;
    for lane in 0..PAIRS {
        // Where the last digit is dropped, one more shows only if it carries, which leaves that digit zero.
        let shows = u32::from(dividends[lane] < divisors[lane]) | last_is_zero[lane];
        bits |= (u32::from(totals[lane] < 0) & shows) << lane;
    }
    bits
}

/// What the root of a number with these low 24 bits is taken of: its significand, doubled if the exponent is odd.
#[inline]
pub fn radicand(bits: u32) -> u32 {
    const LOWEST_EXPONENT_BIT: u32 = 1 << 23;
    let significand = bits & (LOWEST_EXPONENT_BIT - 1) | LOWEST_EXPONENT_BIT;
    // The bias is odd, so a clear bit is an odd exponent.
    significand << u32::from(bits & LOWEST_EXPONENT_BIT == 0)
}

/// Whether the root of `radicand` may come out as `truncated + 1`. For each root that is so of one radicand at most:
/// the last whose truncated root it is. Any other leaves a remainder that rules out a last digit of zero.
#[inline]
pub fn is_last_radicand(radicand: u32, truncated: u32) -> bool {
    (truncated + 1).wrapping_pow(2).wrapping_sub(radicand << 23) <= 1 << 23
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shortcuts_agree_with_the_whole_recurrence() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300_000 {
            let mut significand = || (random.u32(..) << random.u32(..24)) & 0x7f_ffff | 0x80_0000;
            let (dividend, divisor) = (significand(), significand());
            let truncated = ((u64::from(dividend) << DIGITS) / u64::from(divisor)) as u32;
            let expected = truncated + u32::from(quotient_overshoots(dividend, divisor));
            let dropped = u32::from(dividend >= divisor);
            assert_eq!(
                quotient(dividend, divisor) >> dropped,
                expected >> dropped,
                "{dividend:x} / {divisor:x}"
            );
        }
    }
}
