//! Logging the accesses to some bytes of memory, without leaving compiled code.
//!
//! The host keeps a byte of *marks* for each cell of memory. Unlike a permit, a mark costs nothing to change, and only
//! code that was recorded to look at the marks pays for them.

use crate::Point;

/// The bytes in a cell. No aligned access touches two.
pub const CELL_BYTES: u32 = 16;

/// The bits of a cell's marks.
pub mod mark {
    /// Its loads are logged.
    pub const LOADS: u8 = 1;
    /// Its stores are logged.
    pub const STORES: u8 = 2;
    /// A store to it has been logged under [`Logging::FirstStores`](super::Logging::FirstStores).
    pub const STORED: u8 = 4;
}

/// Which of a region's accesses are logged. It stops before an access to part of a marked integer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Logging {
    /// None.
    #[default]
    Nothing,
    /// Those that the marks ask for.
    Marked,
    /// Those, and the first store to any other cell, which gets the mark [`mark::STORED`].
    FirstStores,
}

/// An access that compiled code has made.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Logged {
    /// As the guest gave it.
    pub address: u32,
    /// The point, above a byte with the size and whether it is a store.
    pub(crate) kind: u32,
    /// The contents of its cell just before.
    pub cell: [u8; CELL_BYTES as usize],
}

impl Logged {
    const STORE: u32 = 0x80;

    pub(crate) fn kind(point: Point, size: u32, is_store: bool) -> u32 {
        assert!(point.0 < 1 << 24);
        point.0 << 8 | if is_store { Self::STORE } else { 0 } | size
    }

    /// The point of its instruction.
    #[inline]
    pub fn point(&self) -> Point {
        Point(self.kind >> 8)
    }

    /// In bytes.
    #[inline]
    pub fn size(&self) -> u32 {
        self.kind % Self::STORE
    }

    /// Whether it is a store.
    #[inline]
    pub fn is_store(&self) -> bool {
        self.kind & Self::STORE != 0
    }
}
