//! What UNPACK makes of a packed vector: its lanes, and what the mask and the mode do to them.

use super::fifo::Input;
use super::registers::Registers;
use crate::Quadword;

const UNSIGNED: u32 = 1 << 14;
pub(super) const MASKED: u32 = 1 << 4;

/// MODE's values.
const OFFSET: u32 = 1;
const DIFFERENCE: u32 = 2;
const TO_ROW: u32 = 3;

pub(super) type Vector = [u32; 4];

/// The lanes that a V3 has, by where in a quadword it ends. Its w is whatever comes next, but the VIF does not wait for
/// another quadword to see it.
static V3_LANES: [Vector; 16] = {
    let mut lanes = [[!0; 4]; _];
    lanes[0][3] = 0;
    lanes
};

/// A vector, a lane at a time. Unlike `array::from_fn`, it never depends on the inliner to become vector code.
macro_rules! lanes {
    ($lane:ident => $value:expr) => {
        [
            {
                let $lane: usize = 0;
                $value
            },
            {
                let $lane: usize = 1;
                $value
            },
            {
                let $lane: usize = 2;
                $value
            },
            {
                let $lane: usize = 3;
                $value
            },
        ]
    };
}

/// For each line of a mask, the lanes that take the data, the row, the column, and what they have.
static CHOICES: [[Vector; 4]; 256] = {
    let (mut choices, mut line) = ([[[0; 4]; 4]; _], 0);
    while line < choices.len() {
        _ = lanes!(lane => choices[line][line >> (2 * lane) & 3][lane] = !0);
        line += 1;
    }
    choices
};

/// How the present UNPACK's vectors are packed, masked and added to.
#[derive(Clone, Copy)]
pub(super) struct Format<const LANES: usize, const BITS: usize> {
    kept_bits: u32,
    v3_lanes: &'static [Vector; 16],
    mask: u32,
    mode: u32,
}

impl<const LANES: usize, const BITS: usize> Format<LANES, BITS> {
    #[inline(always)]
    pub fn of(registers: &Registers) -> Self {
        let (is_unsigned, is_masked) = (
            registers.code.0 & UNSIGNED != 0,
            registers.code.command() & MASKED != 0,
        );
        Self {
            kept_bits: if is_unsigned && BITS > 4 {
                u32::MAX >> (32 - BITS)
            } else {
                u32::MAX
            },
            // If it knew the table, the compiler would move a vector in three pieces.
            v3_lanes: std::hint::black_box(&V3_LANES),
            mask: if is_masked { registers.mask } else { 0 },
            mode: if BITS == 4 { 0 } else { registers.mode },
        }
    }

    /// The bytes of a vector.
    #[inline(always)]
    pub const fn size(self) -> usize {
        LANES * BITS / 8
    }

    /// Those and the ones that it looks at.
    #[inline(always)]
    pub const fn seen(self) -> usize {
        if LANES == 3 {
            4 * BITS / 8
        } else {
            self.size()
        }
    }

    /// The line for a place in the cycle.
    #[inline(always)]
    pub fn line(self, registers: &Registers, place: u32) -> Line {
        let line = place.min(3);
        Line::new(
            self.mask >> (8 * line),
            self.mode,
            registers.column[line as usize],
        )
    }

    /// The vector that `bytes` start with, and which ends at `end` in the input.
    #[inline(always)]
    pub fn read(self, bytes: &[u8], end: usize) -> Vector {
        let kept_lanes = match LANES {
            3 => self.v3_lanes[end % size_of::<Quadword>()],
            _ => [!0; 4],
        };
        let (vector, kept_bits) = (
            widen::<LANES, BITS>(bytes),
            if BITS == 32 { !0 } else { self.kept_bits },
        );
        lanes!(lane => vector[lane] & kept_bits & kept_lanes[lane])
    }

    /// Writes whole vectors by the first line, to every `stride`th of `cells`, and returns how many.
    #[inline(always)]
    pub fn write_evenly(
        self,
        registers: &mut Registers,
        cells: &mut [Quadword],
        stride: usize,
        input: &mut Input,
    ) -> u32 {
        let whole = (input.rest().len() + self.size()).saturating_sub(self.seen()) / self.size();
        let mut count = whole.min(registers.number as usize);
        if count * stride > cells.len() {
            count = cells.len() / stride;
        }
        let (cells, source) = (
            &mut cells[..count * stride],
            (input.rest(), input.position()),
        );
        input.skip(count * self.size());
        if self.mask | self.mode == 0 {
            self.spread(
                cells,
                stride,
                source,
                #[inline(always)]
                |vector, _| vector,
            );
        } else {
            self.spread_by_line(registers, cells, stride, source);
        }
        count as u32
    }

    #[inline(never)]
    fn spread_by_line(
        self,
        registers: &mut Registers,
        cells: &mut [Quadword],
        stride: usize,
        source: (&[u8], usize),
    ) {
        let (line, mut row) = (self.line(registers, 0), registers.row);
        if let DIFFERENCE | TO_ROW = self.mode {
            let changing = &mut row;
            self.spread(
                cells,
                stride,
                source,
                #[inline(always)]
                move |vector, old| line.combine(changing, vector, old),
            );
            registers.row = row;
        } else {
            // Then no vector waits for the one before.
            self.spread(
                cells,
                stride,
                source,
                #[inline(always)]
                move |vector, old| line.combine(&mut { row }, vector, old),
            );
        }
    }

    /// `bytes` start at `position` in the input. `combine` gets a vector and what it is to replace. On its own, this
    /// loop has all that it needs in registers.
    #[inline(never)]
    fn spread(
        self,
        mut cells: &mut [Quadword],
        stride: usize,
        (mut bytes, mut position): (&[u8], usize),
        mut combine: impl FnMut(Vector, Vector) -> Vector,
    ) {
        assert!((1..=0xff).contains(&stride));
        macro_rules! write_at_once {
            ($count:literal: $($index:literal)*) => {
                while let Some(group) = cells.split_off_mut(..$count * stride) {
                    let packed = &bytes[..($count - 1) * self.size() + self.seen()];
                    $(
                        let vector = self.read(&packed[$index * self.size()..], position + ($index + 1) * self.size());
                        replace(&mut group[$index * stride], #[inline(always)] |old| combine(vector, old));
                    )*
                    (bytes, position) = (&bytes[$count * self.size()..], position + $count * self.size());
                }
            };
        }
        write_at_once!(4: 0 1 2 3);
        write_at_once!(1: 0);
    }
}

#[inline(always)]
pub(super) fn replace(cell: &mut Quadword, change: impl FnOnce(Vector) -> Vector) {
    let old: Vector = bytemuck::cast(*cell);
    let new = change(lanes!(lane => u32::from_le(old[lane])));
    *cell = bytemuck::cast(lanes!(lane => new[lane].to_le()));
}

/// The vector that `bytes` start with, with signs extended. One lane is repeated four times, and two twice.
#[inline(always)]
fn widen<const LANES: usize, const BITS: usize>(bytes: &[u8]) -> Vector {
    let halfword = |index: usize| u16::from_le_bytes(bytes.as_chunks().0[index]);
    lanes!(lane => {
        let index = if LANES <= 2 { lane % LANES } else { lane };
        match BITS {
            32 => u32::from_le_bytes(bytes.as_chunks().0[index]),
            16 => halfword(index) as i16 as u32,
            8 => bytes[index] as i8 as u32,
            _ if lane == 3 => u32::from(halfword(0)) >> 15 << 7,
            _ => (u32::from(halfword(0)) >> (5 * lane) & 31) << 3,
        }
    })
}

/// One line of the mask together with the mode, as all ones or zeros in each lane, so that the
/// host can apply them to a whole vector at once.
pub(super) struct Line {
    takes_data: Vector,
    adds_row: Vector,
    keeps_old: Vector,
    changes_row: Vector,
    /// The column's value, in the lanes that take it.
    column: Vector,
}

impl Line {
    #[inline(always)]
    fn new(mask: u32, mode: u32, column: u32) -> Self {
        let [data, row, from_column, keeps_old] = CHOICES[usize::from(mask as u8)];
        let data_if = |applies: bool| if applies { data } else { [0; 4] };
        let offset = data_if(matches!(mode, OFFSET | DIFFERENCE));
        Self {
            takes_data: data,
            adds_row: lanes!(lane => row[lane] | offset[lane]),
            keeps_old,
            changes_row: data_if(matches!(mode, DIFFERENCE | TO_ROW)),
            column: lanes!(lane => from_column[lane] & column),
        }
    }

    #[inline(always)]
    pub fn combine(&self, row: &mut Vector, vector: Vector, old: Vector) -> Vector {
        let result: Vector = lanes!(lane => {
            (vector[lane] & self.takes_data[lane]).wrapping_add(row[lane] & self.adds_row[lane])
                | old[lane] & self.keeps_old[lane]
                | self.column[lane]
        });
        *row = lanes!(lane => row[lane] ^ (row[lane] ^ result[lane]) & self.changes_row[lane]);
        result
    }
}
