//! A vector whose free room can be written.

use std::ops::{Deref, Range};

use crate::lanes::prefetch_to_write;

const CACHE_LINE: usize = 64;
/// The memory so many items on is asked for early. A drawing thread's cache has it, and giving it up
/// takes longer than writing it.
const AHEAD: usize = 192;

/// It keeps what it once held, so making room for items takes no stores.
#[derive(Default)]
pub(super) struct Pile<T> {
    items: Vec<T>,
    length: usize,
}

impl<T: Copy + Default> Pile<T> {
    #[inline(always)]
    fn free(&mut self, count: usize) -> &mut [T] {
        if self.length + count > self.items.len() {
            self.grow(count);
        }
        &mut self.items[self.length..][..count]
    }

    #[cold]
    fn grow(&mut self, count: usize) {
        (self.items).resize(self.length + self.length / 8 + count, T::default());
    }

    /// The places of the next items.
    #[inline(always)]
    pub fn room<const COUNT: usize>(&mut self) -> &mut [T; COUNT] {
        self.free(COUNT).try_into().expect("it has that length")
    }

    /// Adds items, which have whatever was last in their places.
    #[inline(always)]
    pub fn add(&mut self, count: usize) -> &mut [T] {
        self.free(count);
        self.length += count;
        &mut self.items[self.length - count..self.length]
    }

    /// Asks early for the memory of some items, counted from the next. Many at once would stall.
    #[inline(always)]
    pub fn prepare(&self, items: Range<usize>) {
        for index in items.step_by(CACHE_LINE / size_of::<T>()) {
            prefetch_to_write(&self.items, self.length + AHEAD + index);
        }
    }

    #[inline(always)]
    pub fn push(&mut self, item: T) {
        self.free(1)[0] = item;
        prefetch_to_write(&self.items, self.length + AHEAD);
        self.length += 1;
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length
    }

    pub fn clear(&mut self) {
        self.length = 0;
    }
}

impl<T> Deref for Pile<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.items[..self.length]
    }
}
