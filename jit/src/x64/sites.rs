//! The places at which compiled code calls for help, and what the runtime must know about each.
//!
//! Keeping this in tables, rather than as code, keeps the rare paths to a few instructions each.

use super::float::Operation;
use super::runtime::HINTS;
use crate::Point;
use std::ops::Range;

/// Where the newest value of a slot is.
#[derive(Clone, Copy)]
pub(super) enum Source {
    Register(u8),
    /// The sign extension of this register's low half.
    NarrowRegister(u8),
    VectorRegister(u8),
    Constant(u64),
}

#[derive(Clone, Copy)]
pub(super) struct WriteBack {
    /// The index of the slot's first 64-bit word.
    pub word: u16,
    pub source: Source,
}

/// How to stop at a site.
#[derive(Clone)]
pub(super) struct Snapshot {
    pub point: Point,
    /// In [`Sites::write_backs`].
    pub write_backs: Range<u32>,
    /// What has yet to be added to the clock register.
    pub unclocked: i64,
}

#[derive(Clone)]
pub(super) enum Site {
    /// The log of accesses is full.
    LogFull,
    Exit(Snapshot),
    /// The clock register has run out.
    Due(Snapshot),
    /// The buffer of notes is full.
    NotesFull(Snapshot),
    /// An access at eax has no permit. Going on, its stall is in rdx.
    Admit {
        size: u8,
        is_store: bool,
        snapshot: Snapshot,
    },
    /// The same for a prefetch.
    Prefetch,
    Perform(Snapshot),
    Float(Operation),
}

/// The sites of all the code in a cache.
pub(super) struct Sites {
    pub list: Vec<Site>,
    pub write_backs: Vec<WriteBack>,
    hints: usize,
}

impl Sites {
    /// The index of [`Site::LogFull`].
    pub const LOG_FULL: i32 = 0;

    pub fn new() -> Self {
        Self {
            list: vec![Site::LogFull],
            write_backs: Vec::new(),
            hints: 0,
        }
    }

    /// A number below [`HINTS`] that no other note has, while any are left.
    pub fn add_hint(&mut self) -> Option<usize> {
        self.hints += 1;
        (self.hints <= HINTS).then_some(self.hints - 1)
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.list[..]) + size_of_val(&self.write_backs[..])
    }
}
