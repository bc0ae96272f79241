//! UNPACK: widening packed vectors into data memory.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::commands::{ADDRESS_MASK, Code};
use super::fifo::{Input, Partial};
use super::format::{Format, Line, MASKED, Vector, replace};
use super::registers::Registers;
use crate::Quadword;

const AT_TOP: u32 = 1 << 15;
/// The low two bits of a format choose 32, 16 or 8 bits. The fourth size goes only with four lanes.
const SIZE: u32 = 3;
const V4_5: u32 = 15;

/// An UNPACK under way. NUM counts the vectors that it has yet to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Unpack {
    /// The next quadword to write.
    address: u32,
    /// How many have been written in this cycle of WL.
    written: u32,
    /// The last vector read. Filling reads none, and its unmasked lanes are not defined.
    vector: Vector,
}

impl Unpack {
    pub fn has_format(code: Code) -> bool {
        code.command() & SIZE != SIZE || code.command() & V4_5 == V4_5
    }

    pub fn new(code: Code, registers: &Registers) -> Self {
        let base = if code.0 & AT_TOP != 0 {
            registers.next_top
        } else {
            0
        };
        Self {
            address: base + (code.0 & ADDRESS_MASK),
            written: 0,
            vector: [0; 4],
        }
    }

    /// The quadwords among which the rest will be written.
    #[inline]
    pub fn reach(&self, registers: &Registers) -> Range<usize> {
        let [cycle_length, write_length] = cycle_lengths(registers);
        let cycles = match write_length {
            1 => self.written + registers.number,
            _ => (self.written + registers.number).div_ceil(write_length),
        };
        let skipped = cycles.saturating_sub(1) * cycle_length.saturating_sub(write_length);
        self.address as usize..(self.address + registers.number + skipped) as usize
    }

    /// Writes vectors until they are all written or the input runs out.
    pub fn run(
        &mut self,
        registers: &mut Registers,
        partial: &mut Partial,
        memory: &mut [u8],
        input: &mut Input,
    ) {
        let run = match registers.code.command() & V4_5 {
            0 => Self::run_format::<1, 32>,
            1 => Self::run_format::<1, 16>,
            2 => Self::run_format::<1, 8>,
            4 => Self::run_format::<2, 32>,
            5 => Self::run_format::<2, 16>,
            6 => Self::run_format::<2, 8>,
            8 => Self::run_format::<3, 32>,
            9 => Self::run_format::<3, 16>,
            10 => Self::run_format::<3, 8>,
            12 => Self::run_format::<4, 32>,
            13 => Self::run_format::<4, 16>,
            14 => Self::run_format::<4, 8>,
            _ => Self::run_format::<4, 4>,
        };
        run(self, registers, partial, memory.as_chunks_mut().0, input);
        if registers.number == 0 {
            input.skip_to_word();
        }
    }

    /// `BITS` is 4 for V4-5, whose lanes have that many on average.
    fn run_format<const LANES: usize, const BITS: usize>(
        &mut self,
        registers: &mut Registers,
        partial: &mut Partial,
        memory: &mut [Quadword],
        input: &mut Input,
    ) {
        let format = Format::<LANES, BITS>::of(registers);
        let [cycle_length, write_length] = cycle_lengths(registers);
        let lines_are_alike = registers.code.command() & MASKED == 0;
        // The usual cycles put like vectors at even distances, which needs no books for each.
        let stride = match write_length {
            1 => cycle_length,
            _ => u32::from(write_length == cycle_length && lines_are_alike),
        };
        while registers.number > 0 {
            if stride > 0 && self.written < write_length && partial.is_empty() {
                let start = self.address as usize & (memory.len() - 1);
                let count =
                    format.write_evenly(registers, &mut memory[start..], stride as usize, input);
                self.address += count * stride;
                if write_length > 1 {
                    self.written = (self.written + count) % write_length;
                }
                registers.number -= count;
            } else if partial.is_empty() && write_length <= cycle_length {
                self.write_unevenly(format, registers, memory, input);
            }
            if registers.number == 0 || !self.write_one(format, registers, partial, memory, input) {
                break;
            }
        }
    }

    /// Writes a vector of any kind, unless the input runs out.
    #[inline(never)]
    fn write_one<const LANES: usize, const BITS: usize>(
        &mut self,
        format: Format<LANES, BITS>,
        registers: &mut Registers,
        partial: &mut Partial,
        memory: &mut [Quadword],
        input: &mut Input,
    ) -> bool {
        if self.written < cycle_lengths(registers)[0] {
            let Some(bytes) = partial.fill(input, format.size()) else {
                return false;
            };
            partial.clear();
            self.vector = format.read(&bytes, input.position());
        }
        let line = format.line(registers, self.written);
        self.store(
            memory,
            cycle_lengths(registers),
            self.vector,
            &line,
            &mut registers.row,
        );
        registers.number -= 1;
        true
    }

    /// Writes the vectors that the input has whole, in a cycle that does not fill.
    #[inline(never)]
    fn write_unevenly<const LANES: usize, const BITS: usize>(
        &mut self,
        format: Format<LANES, BITS>,
        registers: &mut Registers,
        memory: &mut [Quadword],
        input: &mut Input,
    ) {
        let lengths = cycle_lengths(registers);
        let lines: [Line; 4] = [0, 1, 2, 3].map(|line| format.line(registers, line));
        let (mut state, mut row, mut left, mut rest) =
            (*self, registers.row, registers.number, *input);
        while let Some(bytes) = rest.rest().get(..format.seen()).filter(|_| left > 0) {
            rest.skip(format.size());
            let (vector, line) = (
                format.read(bytes, rest.position()),
                &lines[state.written.min(3) as usize],
            );
            state.store(memory, lengths, vector, line, &mut row);
            left -= 1;
        }
        (*self, registers.row, registers.number, *input) = (state, row, left, rest);
    }

    /// Writes the next quadword. After every `write_length` of them, the rest of the cycle is passed over.
    #[inline(always)]
    fn store(
        &mut self,
        memory: &mut [Quadword],
        [cycle_length, write_length]: [u32; 2],
        vector: Vector,
        line: &Line,
        row: &mut Vector,
    ) {
        let cell = &mut memory[self.address as usize & (memory.len() - 1)];
        replace(
            cell,
            #[inline(always)]
            |old| line.combine(row, vector, old),
        );
        (self.address, self.written) = (self.address + 1, self.written + 1);
        if self.written == write_length {
            (self.address, self.written) =
                (self.address + cycle_length.saturating_sub(write_length), 0);
        }
    }
}

/// CL and WL.
#[inline(always)]
fn cycle_lengths(registers: &Registers) -> [u32; 2] {
    [
        registers.cycle & 0xff,
        ((registers.cycle >> 8).wrapping_sub(1) & 0xff) + 1,
    ]
}
