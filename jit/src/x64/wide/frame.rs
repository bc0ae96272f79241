//! The memory that a wide loop's code works in.

use super::graph::Node;
use bytemuck::{Pod, Zeroable};
use std::array::from_fn;

/// How many turns are computed at once.
pub(super) const WIDTH: usize = 8;
/// The most turns in one run of the code.
pub(super) const MOST_TURNS: usize = 128;

/// A word for each turn.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(32))]
pub(super) struct Cell(pub [u32; WIDTH]);

pub(super) const CELL_BYTES: i32 = size_of::<Cell>() as i32;

/// The numbers of the present turns, and of the first.
pub(super) const TURN_NUMBERS: usize = 0;
pub(super) const FIRST_TURN_NUMBERS: usize = 1;
/// Names the lane before each.
pub(super) const ROTATION: usize = 2;
/// Whether the loop goes on after each of the present turns.
pub(super) const GOES_ON: usize = 3;
/// The host's MXCSR, the loop's, and the loop's as its last run has left it.
pub(super) const MODES: usize = 4;
/// For the correction of a product: its factors, the lanes in doubt, and the result.
pub(super) const CORRECTION: usize = 5;
/// The two operands of a model, of which the first becomes its result.
pub(super) const ARGUMENTS: usize = CORRECTION + 4;
const FIXED_CELLS: usize = ARGUMENTS + 2;

/// For each eight turns, a staged column has room for the four rows of a store.
pub(super) const STAGE_CELLS: usize = 4;
/// With two to spare, so that the columns use different sets of the host's cache.
const COLUMN_CELLS: usize = STAGE_CELLS * MOST_TURNS / WIDTH + 2;

/// Rounds toward zero, with every exception masked and already flagged. Denormals are read as zero and flushed, so even
/// an exact one is an underflow.
const LOOP_MODE: u32 = 0xffff;
const OVERFLOW_OR_UNDERFLOW: u32 = 0x18;

pub(super) struct Frame {
    pub cells: Vec<Cell>,
    /// The nodes that have a detour, each with the cell that counts how often it is taken.
    counters: Vec<(Node, usize)>,
}

impl Frame {
    pub fn new(needs_flags: bool) -> Self {
        let mut cells = vec![Cell::default(); FIXED_CELLS];
        cells[FIRST_TURN_NUMBERS] = Cell(from_fn(|lane| lane as u32));
        cells[ROTATION] = Cell(from_fn(|lane| ((lane + WIDTH - 1) % WIDTH) as u32));
        cells[MODES].0[1] = LOOP_MODE
            & if needs_flags {
                !OVERFLOW_OR_UNDERFLOW
            } else {
                !0
            };
        Self {
            cells,
            counters: Vec::new(),
        }
    }

    /// Whether the last run has raised a flag, in any lane and on any path.
    #[inline]
    pub fn has_left_range(&self) -> bool {
        let [_, before, after, ..] = self.cells[MODES].0;
        before != after
    }

    /// Adds cells, and returns the first.
    pub fn add(&mut self, count: usize) -> usize {
        self.cells.resize(self.cells.len() + count, Cell::default());
        self.cells.len() - count
    }

    pub fn add_constant(&mut self, value: u32) -> usize {
        self.cells.push(Cell([value; WIDTH]));
        self.cells.len() - 1
    }

    pub fn add_counter(&mut self, node: Node) -> usize {
        let cell = self.add(1);
        self.counters.push((node, cell));
        cell
    }

    /// The nodes whose detours have been taken more than so often.
    pub fn frequent_detours(&self, times: u32) -> impl Iterator<Item = Node> {
        let counters = self.counters.iter();
        counters.filter_map(move |&(node, cell)| (self.cells[cell].0[0] > times).then_some(node))
    }

    pub fn add_column(&mut self) -> usize {
        self.add(COLUMN_CELLS)
    }

    /// What a turn has staged in a column of words.
    #[inline]
    pub fn staged(&self, column: usize, turn: usize) -> u32 {
        self.cells[column + turn / WIDTH * STAGE_CELLS].0[turn % WIDTH]
    }
}
