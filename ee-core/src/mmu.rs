//! From virtual addresses to memory and devices.

use crate::cop0::{Cop0, Mode, register, status};
use crate::memory::{address_of, offset_of};
use crate::{Access, Cpu, Ee, Exception, RAM_BYTES, Route, SCRATCHPAD};

pub(crate) const PAGE_BYTES: u32 = 4096;
pub(crate) const KERNEL_SPACE: u32 = 0x8000_0000;

/// What is at a virtual address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants say what their fields are")]
pub enum Target {
    /// RAM or scratchpad, at this address of [`crate::Memory`].
    Memory {
        address: u32,
        route: Route,
        is_writable: bool,
    },
    /// Anything else, at this physical address.
    Device(u32),
}

fn translate(cop0: &Cop0, address: u32, access: Access, mode: Mode) -> Result<Target, Exception> {
    let physical = |address, route, is_writable| match address {
        _ if route == Route::Scratchpad => Target::Memory {
            address: SCRATCHPAD + address,
            route,
            is_writable,
        },
        ..RAM_BYTES => Target::Memory {
            address,
            route,
            is_writable,
        },
        _ => Target::Device(address),
    };
    match (address, mode) {
        (..KERNEL_SPACE, _) if cop0.registers[register::STATUS] & status::ERL != 0 => {
            Ok(physical(address, Route::Uncached, true))
        }
        (KERNEL_SPACE..0xa000_0000, Mode::Kernel) => {
            Ok(physical(address - KERNEL_SPACE, Route::Cached, true))
        }
        (0xa000_0000..0xc000_0000, Mode::Kernel) => {
            Ok(physical(address - 0xa000_0000, Route::Uncached, true))
        }
        (..KERNEL_SPACE, _) | (0xc000_0000..0xe000_0000, Mode::Supervisor) | (_, Mode::Kernel) => {
            let mapping = cop0.look_up(address, access)?;
            Ok(physical(
                mapping.address,
                mapping.route,
                mapping.is_writable,
            ))
        }
        _ => Err(Exception::AddressError { address, access }),
    }
}

impl Cpu {
    /// What the program would reach at `address`.
    pub fn translate(&self, address: u32, access: Access) -> Result<Target, Exception> {
        translate(&self.cop0, address, access, self.cop0.mode())
    }

    /// The address in [`crate::Memory`] of what the kernel sees at `address`, if that is RAM or scratchpad.
    /// The answer holds to the end of the 4 KiB page.
    pub fn locate(&self, address: u32) -> Option<u32> {
        match translate(&self.cop0, address, Access::Load, Mode::Kernel) {
            Ok(Target::Memory { address, .. }) => Some(address),
            _ => None,
        }
    }

    /// The word that the kernel sees at `address`, if that is in memory. It leaves no trace.
    pub fn peek_word(&self, memory: &crate::Memory, address: u32) -> Option<u32> {
        word_at(memory, self.locate(address)?)
    }
}

#[inline]
fn word_at(memory: &crate::Memory, address: u32) -> Option<u32> {
    Some(u32::from_le_bytes(
        *memory.peek(address, 4).ok()?.first_chunk()?,
    ))
}

impl Ee {
    /// [`Cpu::locate`], which is quicker here for a page that the guest has used.
    #[inline]
    pub fn locate(&self, address: u32) -> Option<u32> {
        match self.pages.get(address, 1, Access::Load) {
            Some((offset, _)) if self.pages.version == self.cpu.cop0.map_version() => {
                Some(address_of(offset))
            }
            _ => self.cpu.locate(address),
        }
    }

    /// [`Cpu::peek_word`], likewise.
    #[inline]
    pub fn peek_word(&self, address: u32) -> Option<u32> {
        word_at(&self.memory, self.locate(address)?)
    }
}

#[derive(Clone, Copy)]
struct CachedPage {
    readable: u32,
    writable: u32,
    /// Added to an address, gives the offset in memory.
    displacement: u32,
    route: Route,
}

const NO_PAGE: u32 = !0;
const EMPTY: CachedPage = CachedPage {
    readable: NO_PAGE,
    writable: NO_PAGE,
    displacement: 0,
    route: Route::Cached,
};
const CACHED_PAGES: usize = 1024;

/// Recent translations of user-space pages that hold memory.
#[derive(Clone)]
pub(crate) struct PageCache {
    pages: Box<[CachedPage; CACHED_PAGES]>,
    version: u64,
}

impl PageCache {
    pub fn new() -> Self {
        Self {
            pages: Box::new([EMPTY; CACHED_PAGES]),
            version: 0,
        }
    }

    /// Forgets everything if the address map has changed, and says so.
    #[inline(always)]
    pub fn follow(&mut self, cop0: &Cop0) -> bool {
        let changed = self.version != cop0.map_version();
        if changed {
            self.pages.fill(EMPTY);
            self.version = cop0.map_version();
        }
        changed
    }

    /// The offset in memory and the route of an aligned access of `size` bytes, if its page is cached.
    #[inline(always)]
    pub fn get(&self, address: u32, size: u32, access: Access) -> Option<(u32, Route)> {
        let page = &self.pages[(address / PAGE_BYTES) as usize % CACHED_PAGES];
        let tag = if access == Access::Store {
            page.writable
        } else {
            page.readable
        };
        (address & (!(PAGE_BYTES - 1) | (size - 1)) == tag)
            .then(|| (address.wrapping_add(page.displacement), page.route))
    }

    /// Translates an access of `size` bytes, and remembers its page.
    #[inline]
    pub fn translate(
        &mut self,
        cpu: &Cpu,
        address: u32,
        size: u32,
        access: Access,
    ) -> Result<Target, Exception> {
        let Some((offset, route)) = self.get(address, size, access) else {
            return self.fill(cpu, address, size, access);
        };
        let is_writable = self.get(address, size, Access::Store).is_some();
        Ok(Target::Memory {
            address: address_of(offset),
            route,
            is_writable,
        })
    }

    fn fill(
        &mut self,
        cpu: &Cpu,
        address: u32,
        size: u32,
        access: Access,
    ) -> Result<Target, Exception> {
        if !address.is_multiple_of(size) {
            return Err(Exception::AddressError { address, access });
        }
        let target = cpu.translate(address, access)?;
        if let (
            Target::Memory {
                address: place,
                route,
                is_writable,
            },
            ..KERNEL_SPACE,
        ) = (target, address)
        {
            let page = address & !(PAGE_BYTES - 1);
            self.pages[(address / PAGE_BYTES) as usize % CACHED_PAGES] = CachedPage {
                readable: page,
                writable: if is_writable { page } else { NO_PAGE },
                displacement: offset_of(place).wrapping_sub(address),
                route,
            };
        }
        Ok(target)
    }
}
