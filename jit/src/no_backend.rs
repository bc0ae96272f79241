//! Stands in for the back end on a host that has none. Nothing here can be made.

use crate::permits::Permits;
use crate::{Counter, GuestMemory, Host, Region, Stopped, Turns, Vector, Window};
use memmap2::MmapMut;
use std::io;
use std::ops::Range;

pub(crate) enum AddressSpace {}

impl AddressSpace {
    pub(crate) fn reserve(_: usize, _: &[Window]) -> io::Result<(MmapMut, Self)> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(crate) fn touched_from(&self, _: usize) -> Option<std::ops::Range<usize>> {
        match *self {}
    }

    pub(crate) fn permits(&mut self) -> Permits<'_> {
        match *self {}
    }
}

impl GuestMemory {
    pub fn take_counter(&mut self, _: Counter) -> u64 {
        0
    }
}

/// A way into compiled code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    /// The guest address.
    pub address: u32,
}

/// Compiled code, of which this host has none.
pub enum CodeCache {}

impl CodeCache {
    pub fn is_supported() -> bool {
        false
    }

    pub fn new(_: &GuestMemory) -> Option<Self> {
        None
    }

    pub fn is_full(&self) -> bool {
        match *self {}
    }

    pub fn clear(&mut self) {
        match *self {}
    }

    pub fn select(&mut self, _: u8, _: u8) {
        match *self {}
    }

    pub fn install(&mut self, _: u32, _: &Region) -> Vec<Entry> {
        match *self {}
    }

    pub fn remove(&mut self, _: Entry) {
        match *self {}
    }

    pub fn has_code(&self, _: u32) -> bool {
        match *self {}
    }

    pub fn run(&mut self, _: &mut impl Host, _: u32) -> Stopped {
        match *self {}
    }
}

/// A loop that runs eight turns at once, of which this host has none.
pub enum WideLoop {}

impl WideLoop {
    pub fn new(_: &[Region], _: &[Vector]) -> Option<Self> {
        None
    }

    pub fn compute(&mut self, _: &mut [Vector]) -> Option<Turns> {
        match *self {}
    }

    pub fn path_of(&self, _: usize) -> usize {
        match *self {}
    }

    pub fn may_store(&self, _: Range<usize>, _: bool) -> bool {
        match *self {}
    }

    pub fn commit(&mut self, _: &mut [Vector], _: usize) {
        match *self {}
    }
}
