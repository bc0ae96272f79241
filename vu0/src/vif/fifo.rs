//! The VIF's input: what DMA is offering, and what has had to wait.

use serde::{Deserialize, Serialize};

use crate::Quadword;

const QUADWORD: usize = size_of::<Quadword>();
/// The decoder holds this many quadwords beyond the FIFO: a stalled VIF with three left reports an empty one.
const DECODER_QUADWORDS: usize = 3;
/// Where a DMA tag's words for the VIF start.
pub(super) const TAG_DATA: usize = 8;

/// Whole quadwords, and a place in them.
#[derive(Clone, Copy)]
pub(super) struct Input<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Input<'a> {
    pub fn new(data: &'a [Quadword], position: usize) -> Self {
        Self {
            bytes: data.as_flattened(),
            position,
        }
    }

    #[inline(always)]
    pub fn rest(&self) -> &'a [u8] {
        &self.bytes[self.position..]
    }

    #[inline(always)]
    pub fn position(&self) -> usize {
        self.position
    }

    #[inline(always)]
    pub fn skip(&mut self, bytes: usize) {
        self.position += bytes;
    }

    #[inline(always)]
    pub fn is_between_quadwords(&self) -> bool {
        self.position.is_multiple_of(QUADWORD)
    }

    pub fn skip_to_word(&mut self) {
        self.position = self.position.next_multiple_of(4);
    }

    /// The next 16 bytes, with zeros for those that are missing. There must be one.
    #[inline(always)]
    fn peek_quadword(&self) -> u128 {
        let start = self.position.min(self.bytes.len() - QUADWORD);
        let whole = self.bytes[start..]
            .first_chunk()
            .expect("it has whole quadwords");
        u128::from_le_bytes(*whole) >> (8 * (self.position - start))
    }

    pub fn peek_word(&self) -> Option<u32> {
        self.rest().first_chunk().copied().map(u32::from_le_bytes)
    }
}

/// The start of an item that straddles two inputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Partial {
    bytes: Quadword,
    #[serde(deserialize_with = "twinstep_persist::at_most::<_, _, 16>")]
    length: usize,
}

impl Partial {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// Collects `size` bytes. Once they are all there it returns them, and after them whatever the input has next.
    #[inline(always)]
    pub fn fill(&mut self, input: &mut Input, size: usize) -> Option<Quadword> {
        let taken = input.rest().len().min(size - self.length);
        let mut bytes = u128::from_le_bytes(self.bytes);
        if self.length < QUADWORD && !input.rest().is_empty() {
            // As a number, it needs no copy of a varying length, which the next load would wait for.
            let place = 8 * self.length as u32;
            bytes = bytes & !(u128::MAX << place) | input.peek_quadword() << place;
            self.bytes = bytes.to_le_bytes();
        }
        input.skip(taken);
        self.length += taken;
        (self.length == size).then_some(bytes.to_le_bytes())
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub(super) struct Fifo {
    quadwords: Vec<Quadword>,
    /// A bit for each of them that is a DMA tag.
    tags: u32,
    /// How many bytes of the first have been used.
    position: usize,
    capacity: usize,
}

twinstep_persist::checked!(Fifo, |fifo| {
    fifo.position < QUADWORD && fifo.capacity < 32 && fifo.quadwords.len() <= fifo.capacity
});

impl Fifo {
    pub fn new(size: usize) -> Self {
        Self {
            capacity: size + DECODER_QUADWORDS,
            ..Self::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.quadwords.is_empty()
    }

    pub fn room(&self) -> usize {
        self.capacity.saturating_sub(self.quadwords.len())
    }

    /// FQC.
    pub fn count(&self) -> usize {
        self.quadwords.len().saturating_sub(DECODER_QUADWORDS)
    }

    pub fn push_tag(&mut self, tag: Quadword) {
        if self.room() > 0 {
            self.tags |= 1 << self.quadwords.len();
            self.quadwords.push(tag);
        }
    }

    /// Stores what fits of the unused input. Returns how many of the input's quadwords are now used or stored.
    pub fn keep_rest(&mut self, input: &Input) -> usize {
        let used = input.position / QUADWORD;
        let rest = &input.bytes.as_chunks().0[used..];
        let kept = rest.len().min(self.room());
        if self.is_empty() {
            self.position = input.position % QUADWORD;
        }
        self.quadwords.extend(&rest[..kept]);
        used + kept
    }

    /// Offers the contents to `consume`, in unbroken runs, until it leaves some.
    pub fn drain(&mut self, mut consume: impl FnMut(&mut Input)) {
        while !self.is_empty() {
            let run = self
                .quadwords
                .len()
                .min((self.tags & !1).trailing_zeros() as usize);
            let start = self.position.max(TAG_DATA * (self.tags & 1) as usize);
            let mut input = Input::new(&self.quadwords[..run], start);
            consume(&mut input);
            let used = input.position / QUADWORD;
            self.position = input.position % QUADWORD;
            self.quadwords.drain(..used);
            self.tags >>= used;
            if used < run {
                return;
            }
        }
    }
}
