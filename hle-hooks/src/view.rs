//! What one call of a hook can see and change.

use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;

use crate::api::guest::SourceLine;
use crate::api::layout::Layout;
use crate::check::byte_set::{LINE, LineBytes, Piece};
use crate::check::shadow::Shadow;
use crate::hardware::{Access, Effect, Hardware, PAGE, pages};
use crate::host::Host;
use crate::report::{FailureCause, HookFailure};
use crate::scope::Scope;

/// Direct accesses, in order.
#[derive(Default)]
pub(crate) struct Log {
    /// Each lies in one line, and comes with whether it is a store.
    pieces: Vec<(Piece, bool)>,
    /// Each store's bytes, before it and after it.
    bytes: Vec<u8>,
}

impl Log {
    /// Empties it, and shows `take` each access as if the instruction at `pc` had made it.
    #[inline]
    pub fn drain(&mut self, pc: Option<u32>, mut take: impl FnMut(&Access)) {
        let mut bytes = &self.bytes[..];
        for &(piece, is_store) in &self.pieces {
            let mut effect = Effect::Read;
            if is_store {
                let (stored, rest) = bytes.split_at(2 * piece.len());
                let (old, new) = stored.split_at(piece.len());
                (effect, bytes) = (Effect::Run { old, new }, rest);
            }
            take(&Access {
                piece,
                is_by_processor: true,
                pc,
                effect,
            });
        }
        self.pieces.clear();
        self.bytes.clear();
    }
}

/// The part of a task that both the hook and its runner use.
pub(crate) struct View {
    pub host: Rc<Host>,
    pub scope: Rc<Scope>,
    /// Where the accesses go to the machine, the instruction that they are put down to. Otherwise they go through the
    /// shadow, and never touch the machine.
    pub direct: Cell<Option<u32>>,
    /// Empty but for its list of reads, where the accesses are direct. `None` only while it is dropped.
    shadow: RefCell<Option<Box<Shadow>>>,
    /// The direct accesses that checked calls have yet to see.
    log: RefCell<Log>,
    /// Without the reads that the shadow lists.
    pub accesses_left: Cell<u64>,
    pub last_line: Cell<Option<SourceLine>>,
    pub has_changed_machine: Cell<bool>,
    /// Those of a checked call.
    pub arguments: RefCell<Vec<u64>>,
    pub garbage_reasons: RefCell<Vec<&'static str>>,
    pub labels: RefCell<Vec<(&'static str, u32, Layout)>>,
}

impl View {
    pub fn new(host: &Rc<Host>, scope: &Rc<Scope>, direct: Option<u32>) -> Rc<Self> {
        let spare = host.spares.shadows.borrow_mut().pop();
        Rc::new(Self {
            host: host.clone(),
            scope: scope.clone(),
            direct: Cell::new(direct),
            shadow: RefCell::new(Some(spare.unwrap_or_else(Shadow::new))),
            log: RefCell::default(),
            accesses_left: Cell::new(0),
            last_line: Cell::new(None),
            has_changed_machine: Cell::new(false),
            arguments: RefCell::default(),
            garbage_reasons: RefCell::default(),
            labels: RefCell::default(),
        })
    }

    #[inline(always)]
    pub fn shadow(&self) -> RefMut<'_, Shadow> {
        RefMut::map(self.shadow.borrow_mut(), |shadow| {
            &mut **shadow.as_mut().expect("the view is alive")
        })
    }

    /// Forgets all that a hook has done through its shadow, so that another call can have it.
    #[inline]
    pub fn clear(&self) {
        self.shadow().clear();
        self.last_line.set(None);
        self.garbage_reasons.borrow_mut().clear();
        self.labels.borrow_mut().clear();
    }

    /// Trades shadows with another view.
    pub fn swap_shadows(&self, other: &Self) {
        self.shadow.swap(&other.shadow);
    }

    /// Allows `budget` accesses from now on. The guest may have changed its TLB since the last time.
    #[inline]
    pub fn wind_up(&self, budget: u64) {
        (self.accesses_left).set(budget.saturating_add(self.shadow().listed_uses() as u64));
        self.host.follow_address_map();
    }

    /// Takes an access of `size` bytes from the budget, and says whether that had enough.
    #[inline(always)]
    pub fn spend(&self, size: usize) -> bool {
        let mut cost = 1 + size as u64 / 16;
        if self.shadow().is_list_full() {
            cost += self.shadow().listed_uses() as u64;
            self.empty_list();
        }
        let left = self.accesses_left.get().checked_sub(cost);
        left.inspect(|&left| self.accesses_left.set(left)).is_some()
    }

    #[inline(never)]
    fn empty_list(&self) {
        let mut shadow = self.shadow();
        if self.direct.get().is_none() {
            shadow.relied_on();
            return;
        }
        let reads = shadow.take_uses();
        if self.host.is_watched.get() {
            let pieces = &mut self.log.borrow_mut().pieces;
            for read in reads {
                Piece::covering(read).for_each(|piece| pieces.push((piece, false)));
            }
        }
    }

    #[inline]
    pub fn log_length(&self) -> usize {
        self.log.borrow().pieces.len()
    }

    /// The direct accesses so far.
    #[inline]
    pub fn log(&self) -> RefMut<'_, Log> {
        if self.shadow().listed_uses() > 0 {
            self.empty_list();
        }
        self.log.borrow_mut()
    }

    /// The folded address of `size` bytes, if they lie in one page of memory that has been used lately.
    #[inline(always)]
    pub fn cached_page(&self, address: u32, size: u32) -> Option<u32> {
        (self.host.cached_fold(address)).filter(|_| address % PAGE + size <= PAGE)
    }

    /// Shows `take` at most two lines' length of memory, if nothing stands in the way. Nearly all reads end here.
    #[inline(always)]
    pub fn try_read<T>(&self, address: u32, size: u32, take: impl FnOnce(&[u8]) -> T) -> Option<T> {
        let folded = self.cached_page(address, size)?;
        let machine = self.host.machine.borrow();
        let bytes = machine.ee().memory.peek(folded, size as usize).ok()?;
        (self.shadow().try_plain_read(folded, size)).then(|| take(bytes))
    }

    /// The same for a C string that ends within `limit` bytes of one page.
    #[inline]
    pub fn try_read_string(&self, address: u32, limit: u32) -> Option<Vec<u8>> {
        let folded = self.host.cached_fold(address)?;
        let machine = self.host.machine.borrow();
        let length = (machine.bytes(folded, limit as usize).iter()).position(|&byte| byte == 0)?;
        self.try_read(address, length as u32 + 1, |bytes| {
            let mut text = self.host.spares.buffer();
            text.extend_from_slice(&bytes[..length]);
            text
        })
    }

    fn fold(&self, address: u32) -> Result<u32, FailureCause> {
        // What a replay's stubs do is taken from the capture.
        self.host.fold(address, self.direct.get().is_none())
    }

    /// Reads memory.
    pub fn read(&self, address: u32, bytes: &mut [u8]) -> Result<(), FailureCause> {
        for (address, part) in pages(address, bytes.len()) {
            let (address, bytes) = (self.fold(address)?, &mut bytes[part]);
            bytes.copy_from_slice(self.host.machine.borrow().bytes(address, bytes.len()));
            let mut shadow = self.shadow();
            shadow.hook_reads(address, bytes);
            shadow.note_use(address..address + bytes.len() as u32);
        }
        Ok(())
    }

    /// Writes memory.
    pub fn write(&self, address: u32, bytes: &[u8], line: SourceLine) -> Result<(), FailureCause> {
        for (address, part) in pages(address, bytes.len()) {
            self.write_folded(self.fold(address)?, &bytes[part], line);
        }
        Ok(())
    }

    /// Writes within one page.
    #[inline]
    pub fn write_folded(&self, address: u32, new: &[u8], line: SourceLine) {
        match self.direct.get() {
            Some(_) => self.write_directly(address, new),
            None => self.write_to_shadow(address, new, line),
        }
    }

    /// Shows `take` each line that `new` goes to: the bytes, their part of `new`, and the line as it is.
    #[inline(always)]
    fn for_each_line(
        &self,
        address: u32,
        mut new: &[u8],
        mut take: impl FnMut(Piece, &[u8], &LineBytes),
    ) {
        let machine = self.host.machine.borrow();
        let (mut line, mut first) = (address - address % LINE, address % LINE);
        let size = (first as usize + new.len()).next_multiple_of(LINE as usize);
        for current in machine.bytes(line, size).as_chunks().0 {
            let (part, rest) = new.split_at(new.len().min((LINE - first) as usize));
            take(Piece::run(line + first, part.len() as u32), part, current);
            (line, first, new) = (line + LINE, 0, rest);
        }
    }

    #[inline]
    fn write_to_shadow(&self, address: u32, new: &[u8], line: SourceLine) {
        let mut shadow = self.shadow();
        shadow.note_use(address..address + new.len() as u32);
        self.for_each_line(address, new, |piece, part, current| {
            shadow.hook_writes(piece, part, current, line)
        });
    }

    #[inline]
    fn write_directly(&self, address: u32, new: &[u8]) {
        if self.host.is_watched.get() {
            let mut log = self.log();
            self.for_each_line(address, new, |piece, part, current| {
                log.pieces.push((piece, true));
                log.bytes
                    .extend_from_slice(&current[piece.first()..][..part.len()]);
                log.bytes.extend_from_slice(part);
            });
        }
        let mut machine = self.host.machine.borrow_mut();
        (machine.ee_mut().memory.poke(address, new)).expect("a folded page is in memory");
        self.has_changed_machine.set(true);
    }

    pub fn note_garbage(&self, reason: &'static str) {
        let mut reasons = self.garbage_reasons.borrow_mut();
        if !reasons.contains(&reason) {
            reasons.push(reason);
        }
    }

    pub fn failure(&self, cause: FailureCause) -> HookFailure {
        HookFailure {
            cause,
            line: self.last_line.get().map(Into::into),
        }
    }
}

impl Drop for View {
    fn drop(&mut self) {
        if let Some(mut shadow) = self.shadow.take() {
            shadow.clear();
            self.host.spares.shadows.borrow_mut().push(shadow);
        }
    }
}
