//! The machine as hooks and the checker see it. A *folded* address is one of `Memory`'s, which has no mirrors.

use std::ops::Range;

use twinstep_ee_core::{Gpr, Target};
use twinstep_machine::Machine;

use crate::check::byte_set::{LineBytes, Piece};

pub(crate) const PAGE: u32 = 4096;

/// What an access did.
#[derive(Clone, Copy)]
pub(crate) enum Effect<'a> {
    Read,
    /// Stores to some of a line's bytes. Only those of the access count.
    Change {
        old: &'a LineBytes,
        new: &'a LineBytes,
    },
    /// A store to bytes that follow each other.
    Run {
        old: &'a [u8],
        new: &'a [u8],
    },
}

/// One access to a line of memory, or the sum of many stores to it.
#[derive(Clone, Copy)]
pub(crate) struct Access<'a> {
    /// Folded.
    pub piece: Piece,
    /// False for DMA and the kernel.
    pub is_by_processor: bool,
    /// The instruction, where it is known.
    pub pc: Option<u32>,
    pub effect: Effect<'a>,
}

impl Access<'_> {
    #[inline]
    pub fn is_store(&self) -> bool {
        !matches!(self.effect, Effect::Read)
    }

    /// For a store, the line before it and after it, which may need `room`. Only the bytes of the access count.
    #[inline(always)]
    pub fn lines<'a>(&'a self, room: &'a mut Option<[LineBytes; 2]>) -> [&'a LineBytes; 2] {
        let runs = match self.effect {
            Effect::Change { old, new } => return [old, new],
            Effect::Read => [&[][..]; 2],
            Effect::Run { old, new } => [old, new],
        };
        let lines = room.insert([[0; _]; 2]);
        for (line, bytes) in lines.iter_mut().zip(runs) {
            line[self.piece.first()..][..bytes.len()].copy_from_slice(bytes);
        }
        lines.each_ref()
    }
}

/// Registers and memory, without leaving a trace.
pub(crate) trait Hardware {
    fn machine(&self) -> &Machine;

    fn pc(&self) -> u32 {
        self.machine().ee().cpu.pc()
    }

    fn register(&self, register: Gpr) -> u64 {
        self.machine().ee().cpu.gpr(register)
    }

    fn float_register(&self, index: usize) -> u32 {
        self.machine().ee().cpu.registers.fpu.get(index)
    }

    fn stack_pointer(&self) -> u32 {
        self.register(Gpr::SP) as u32
    }

    fn fold(&self, address: u32) -> Option<u32> {
        self.machine().ee().locate(address)
    }

    /// The physical address of the device at `address`.
    fn device_at(&self, address: u32) -> Option<u32> {
        match self
            .machine()
            .ee()
            .cpu
            .translate(address, twinstep_ee_core::Access::Load)
        {
            Ok(Target::Device(physical)) => Some(physical),
            _ => None,
        }
    }

    /// Bytes of one page, at an address that [`Hardware::fold`] gave.
    #[inline]
    fn bytes(&self, folded: u32, size: usize) -> &[u8] {
        self.machine()
            .ee()
            .memory
            .peek(folded, size)
            .expect("a folded page is in memory")
    }

    fn folded_byte(&self, folded: u32) -> Option<u8> {
        self.machine()
            .ee()
            .memory
            .peek(folded, 1)
            .ok()
            .map(|bytes| bytes[0])
    }

    /// The folded addresses of `size` bytes, page by page, as far as they are memory.
    fn folded_ranges(&self, address: u32, size: u32) -> impl Iterator<Item = Range<u32>> {
        pages(address, size as usize).map_while(|(address, part)| {
            self.fold(address)
                .map(|start| start..start + part.len() as u32)
        })
    }

    fn peek(&self, address: u32, size: u32) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        for range in self.folded_ranges(address, size) {
            bytes.extend_from_slice(self.bytes(range.start, range.len()));
        }
        (bytes.len() == size as usize).then_some(bytes)
    }

    fn peek_word(&self, address: u32) -> Option<u32> {
        self.folded_word(self.fold(address)?)
    }

    #[inline]
    fn folded_word(&self, folded: u32) -> Option<u32> {
        let bytes = self.machine().ee().memory.peek(folded, 4).ok()?;
        bytes.try_into().ok().map(u32::from_le_bytes)
    }
}

impl Hardware for Machine {
    #[inline]
    fn machine(&self) -> &Machine {
        self
    }
}

/// Cuts `size` bytes at `address` into pages: each part's address, and its offsets from the start.
#[inline]
pub(crate) fn pages(address: u32, size: usize) -> impl Iterator<Item = (u32, Range<usize>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let (start, address) = (done, address.wrapping_add(done as u32));
        done = size.min(done + (PAGE - address % PAGE) as usize);
        (start < size).then_some((address, start..done))
    })
}
