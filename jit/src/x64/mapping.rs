//! Host address ranges for guest memory and for code.
#![allow(unsafe_code)]

use super::runtime::Frame;
use crate::permits::{LINES, Permits};
use crate::{Counter, GuestMemory, Window};
use memmap2::{MmapMut, MmapOptions};
use rustix::fs::{MemfdFlags, SeekFrom, memfd_create, seek};
use rustix::io::Errno;
use rustix::mm::{MapFlags, ProtFlags, mmap};
use std::cell::Cell;
use std::fs::File;
use std::io;
use std::ops::Range;

/// Compiled code puts the misaligned bits of an address above the line's number, and so finds a zero beyond a table.
const INDICES: usize = 8 * LINES;
/// The distances from r14 of two tables of [`Permits`].
pub(super) const ALLOWANCES: i32 = -(INDICES as i32);
pub(super) const FETCHED: i32 = ALLOWANCES - LINES as i32;
/// How far below guest address 0 the runtime's frame is.
pub(super) const FRAME_BELOW: usize = -FETCHED as usize + size_of::<Frame>().next_multiple_of(4096);
const COUNTERS_BELOW: usize = FRAME_BELOW + 8 * Counter::LIMIT as usize;
const GUEST_BYTES: usize = 1 << 32;
/// Where guest address 0 is in the range. Compiled code adds an offset to a register that is
/// extended with zeros or with its sign, so a sum may be 4 GiB too low or too high.
const ORIGIN: usize = GUEST_BYTES;
/// Where the permits start. The odd distance keeps a permit apart from its data in the host's cache: in another set,
/// and with other address bits for the way predictor. Without it, code that follows pointers runs a fifth slower on Zen 3.
const PERMITS: usize = 3 * GUEST_BYTES + 0x5_5800;
const RANGE_BYTES: usize = PERMITS + GUEST_BYTES;

/// A counter's distance from r14.
pub(super) fn counter_displacement(counter: Counter) -> i32 {
    assert!(counter.0 < Counter::LIMIT);
    8 * counter.0 as i32 - COUNTERS_BELOW as i32
}

impl GuestMemory {
    /// What compiled code has added to a counter since it was last taken.
    pub fn take_counter(&mut self, counter: Counter) -> u64 {
        let Some(AddressSpace { range, .. }) = &mut self.space else {
            return 0;
        };
        let count: &mut u64 = &mut bytemuck::cast_slice_mut(
            &mut range[ORIGIN - COUNTERS_BELOW..ORIGIN - FRAME_BELOW],
        )[counter.0 as usize];
        // Writing a zero over a zero would still cost the host a page.
        if *count == 0 {
            0
        } else {
            std::mem::take(count)
        }
    }
}

/// Zeroes that cost nothing until they are written.
pub(super) fn reserve(size: usize) -> io::Result<MmapMut> {
    MmapOptions::new().len(size).no_reserve_swap().map_anon()
}

/// Memory that can be mapped more than once, and a writable view of it.
pub(super) fn shareable(size: usize) -> io::Result<(File, MmapMut)> {
    let file = File::from(memfd_create("twinstep", MemfdFlags::CLOEXEC)?);
    file.set_len(size as u64)?;
    // SAFETY: the file has no name, so nothing else can change or shorten it.
    let view = unsafe { MmapMut::map_mut(&file)? };
    Ok((file, view))
}

/// The counters, the runtime's frame, the tables by line, the guest's 4 GiB, then the permits. The guest's windows show
/// again 4 GiB below and above.
pub(crate) struct AddressSpace {
    range: MmapMut,
    /// The memory that its windows show.
    file: File,
}

impl AddressSpace {
    pub(crate) fn reserve(size: usize, windows: &[Window]) -> io::Result<(MmapMut, Self)> {
        let (file, bytes) = shareable(size)?;
        let mut range = reserve(RANGE_BYTES)?;

        for (window, origin) in
            (windows.iter()).flat_map(|window| [0, 1, 2].map(|copy| (window, copy * GUEST_BYTES)))
        {
            assert!(window.offset as usize + window.size as usize <= size);
            // The tables lie above the lowest copy.
            assert!(window.address as usize + window.size as usize <= 1 << 31);
            let place = &mut range[origin + window.address as usize..][..window.size as usize];
            // SAFETY: this replaces pages of a range that we own, and that nothing refers to yet.
            unsafe {
                mmap(
                    place.as_mut_ptr().cast(),
                    place.len(),
                    ProtFlags::READ | ProtFlags::WRITE,
                    MapFlags::SHARED | MapFlags::FIXED,
                    &file,
                    window.offset.into(),
                )?;
            }
        }
        Ok((bytes, Self { range, file }))
    }

    /// The first run of memory from `offset` on that has been touched, which is empty if there is none. Reading the rest
    /// would cost the host its pages. Not every sandbox can tell.
    pub(crate) fn touched_from(&self, offset: usize) -> Option<Range<usize>> {
        let start = match seek(&self.file, SeekFrom::Data(offset as u64)) {
            Err(Errno::NXIO) => return Some(offset..offset),
            start => start.ok()?,
        };
        Some(start as usize..seek(&self.file, SeekFrom::Hole(start)).ok()? as usize)
    }

    #[inline]
    pub(crate) fn permits(&mut self) -> Permits<'_> {
        let (lower, granted) = self.range.split_at_mut(PERMITS);
        let (fetched, allowances) = lower[ORIGIN - -FETCHED as usize..ORIGIN].split_at_mut(LINES);
        Permits {
            granted: granted.as_chunks_mut().0,
            allowances: &mut allowances[..LINES],
            fetched,
        }
    }

    /// Has this thread's GS segment, which Linux leaves to programs, start at the permits.
    #[inline]
    pub(super) fn select_permits(&mut self) {
        const ARCH_SET_GS: libc::c_int = 0x1001;
        thread_local!(static SELECTED: Cell<usize> = const { Cell::new(0) });
        let start = self.range.as_mut_ptr().expose_provenance() + PERMITS;
        if SELECTED.replace(start) != start {
            // SAFETY: neither Rust nor the C library addresses anything through that segment.
            let outcome = unsafe { libc::syscall(libc::SYS_arch_prctl, ARCH_SET_GS, start) };
            assert_eq!(outcome, 0, "the host refuses to set the GS segment");
        }
    }

    /// Guest address 0, and the frame.
    pub(super) fn pointers(&mut self) -> (*mut u8, *mut Frame) {
        let origin = self.range.as_mut_ptr().wrapping_add(ORIGIN);
        (origin, origin.wrapping_sub(FRAME_BELOW).cast())
    }
}
