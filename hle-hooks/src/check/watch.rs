//! What each access to memory means to one checked call.

use std::ops::Range;

use twinstep_machine::Machine;

use super::byte_set::{ByteSet, LINE, Piece};
use super::shadow::Shadow;
use super::stack::Room;
use super::step::Step;
use crate::hardware::{Access, Hardware};

/// Something that an access has shown.
pub(crate) enum Incident {
    /// Other code, cutting into the body, read this shadowed byte.
    ReadByOther(u32),
    /// Other code, cutting into the body, changed this byte, which one side relies on.
    ChangedByOther(u32),
    /// These shadowed bytes were read during a step.
    ReadDuringStep(Piece),
    /// This byte of the original's frames was read during a step, and no argument stands for it.
    UndeclaredInput(u32),
    /// The same for a byte beside an argument, which the body is not known to have stored.
    StaleInput(u32),
}

/// Sorts accesses into the body's, a step's and other code's, and keeps the shadow by them.
#[derive(Default)]
pub(crate) struct Watch {
    entry_stack_pointer: u32,
    /// The folded address of `$sp` at entry, or zero if that is not in memory.
    folded_stack_pointer: u32,
    /// The bytes of stack arguments, which belong to the callee.
    argument_size: u32,
    /// How far the body has grown its stack.
    depth: u32,
    /// How far it may.
    room: u32,
    /// Whether the body has moved to another stack.
    is_away: bool,
    /// A mask for each line, from that of the last argument downwards.
    stored_in_frames: Vec<u64>,
    /// Where the room is a guess, what has been stored in frames and has yet to be [taken](Self::take_residue).
    residue: Option<Box<ByteSet>>,
    /// What other code has changed since the last step.
    changed_by_others: ByteSet,
    /// The body's frames that are live during the latest step.
    pub live_frames: Range<u32>,
    /// What has been stored in those frames and arguments since the step began.
    pub written: ByteSet,
}

impl Watch {
    /// Starts afresh, on the call that the machine is about to enter.
    #[inline(always)]
    pub fn begin(&mut self, machine: &Machine, stack_argument_size: u32, stack_room: Room) {
        let Self {
            entry_stack_pointer,
            folded_stack_pointer,
            argument_size,
            depth,
            room,
            is_away,
            stored_in_frames,
            residue,
            changed_by_others,
            live_frames,
            written,
        } = self;
        *entry_stack_pointer = machine.stack_pointer();
        let last = machine.fold(entry_stack_pointer.wrapping_sub(1));
        *folded_stack_pointer = last.map_or(0, |last| last + 1);
        (*argument_size, *room) = (stack_argument_size, stack_room.bytes);
        *residue = stack_room.is_guessed.then(Box::default);
        (*depth, *is_away, *live_frames) = (0, false, 0..0);
        stored_in_frames.clear();
        changed_by_others.clear();
        written.clear();
    }

    /// The body has set `$sp`. Only arithmetic on `$sp` itself makes a frame: a value from elsewhere may be another
    /// stack, and what lies between the two is anybody's.
    #[inline]
    pub fn move_stack(&mut self, stack_pointer: u32, is_relative: bool) {
        let depth = self.entry_stack_pointer.wrapping_sub(stack_pointer);
        if !is_relative {
            self.is_away = depth > self.depth;
        } else if !self.is_away && depth <= self.folded_stack_pointer {
            self.depth = self.depth.max(depth);
        }
    }

    #[inline]
    fn frames(&self, depth: u32) -> Range<u32> {
        let top = self.folded_stack_pointer;
        top - depth.min(self.room)..top + self.argument_size
    }

    #[inline]
    fn index_in_frames(&self, piece: Piece) -> usize {
        ((self.frames(0).end - piece.line) / LINE) as usize
    }

    /// The memory beyond the end of the stack that the body has made frames in.
    pub fn overflow(&self) -> Range<u32> {
        self.folded_stack_pointer - self.depth..self.frames(self.depth).start
    }

    #[inline]
    pub fn begin_step(&mut self, machine: &Machine) {
        let depth = self
            .entry_stack_pointer
            .wrapping_sub(machine.stack_pointer());
        self.live_frames = self.frames(depth.min(self.depth));
        self.changed_by_others.clear();
        self.written.clear();
    }

    #[inline(always)]
    fn note_residue(&mut self, in_frames: Piece) {
        if let Some(residue) = &mut self.residue {
            add_below(residue, in_frames, self.folded_stack_pointer);
        }
    }

    #[inline(always)]
    pub fn has_guessed_room(&self) -> bool {
        self.residue.is_some()
    }

    /// What has been stored since the last time in frames that are dead, where the room is a guess. All are dead once
    /// the call `is_over`.
    pub fn take_residue(&mut self, is_over: bool) -> Vec<Piece> {
        let Some(residue) = &mut self.residue else {
            return Vec::new();
        };
        let live = if is_over {
            0..0
        } else {
            self.live_frames.clone()
        };
        let all = std::mem::take(&mut **residue);
        all.pieces()
            .for_each(|piece| residue.insert(piece.within(&live)));
        let dead = all.pieces().map(|piece| piece.without(piece.within(&live)));
        dead.filter(|piece| !piece.is_empty()).collect()
    }

    /// An access by the original's body.
    #[inline]
    pub fn body(&mut self, shadow: &mut Shadow, access: &Access) -> Option<Incident> {
        let piece = access.piece;
        if !access.is_store() {
            shadow.relied_on().insert(piece);
            let changed = self.changed_by_others.common(piece);
            return changed.addresses().next().map(Incident::ChangedByOther);
        }
        let in_frames = piece.within(&self.frames(self.depth));
        if !in_frames.is_empty() {
            let index = self.index_in_frames(piece);
            if index >= self.stored_in_frames.len() {
                self.stored_in_frames.resize(index + 16, 0);
            }
            self.stored_in_frames[index] |= in_frames.mask;
            self.note_residue(in_frames);
        }
        shadow.original_stores(piece.without(in_frames), access);
        None
    }

    /// An access by an interrupt handler, another thread, DMA or the kernel, in the middle of the body.
    #[inline(never)]
    pub fn other(&mut self, shadow: &mut Shadow, access: &Access) -> Option<Incident> {
        let piece = access.piece;
        let differing = shadow.differing(piece);
        if !access.is_store() {
            return differing.addresses().next().map(Incident::ReadByOther);
        }
        let mut room = None;
        let [old, new] = access.lines(&mut room);
        let changed = piece.differing(old, new);
        self.changed_by_others.insert(changed);
        // Storing the machine's value again still changes a shadowed byte for the hook.
        let felt = piece.only(changed.mask | differing.mask);
        let felt = shadow.relied_on().common(felt);
        shadow.adopt(piece);
        felt.addresses().next().map(Incident::ChangedByOther)
    }

    /// An access by anyone while `step` is in progress.
    #[inline]
    pub fn step(&mut self, step: &Step, shadow: &mut Shadow, access: &Access) -> Option<Incident> {
        let piece = access.piece;
        let in_frames = piece.within(&self.live_frames);
        if !access.is_store() {
            let differing = shadow.differing(piece);
            if differing.is_empty() && in_frames.is_empty() {
                return None;
            }
            let written = self.written.common(piece);
            let (differing, undeclared) = (differing.without(written), in_frames.without(written));
            let inputs = step.inputs(piece);
            let (differing, undeclared) = (differing.without(inputs), undeclared.without(inputs));
            if !differing.is_empty() {
                return Some(Incident::ReadDuringStep(differing));
            }
            return self.read_frames(step, undeclared);
        }
        // Where the hook passed a value of its own, the callee's stores reach only the original's memory.
        let private = step.private(piece.without(in_frames));
        (self.written).insert(piece.only(private.mask | in_frames.mask));
        self.note_residue(in_frames);
        shadow.original_stores(private, access);
        shadow.adopt(piece.without(private));
        None
    }

    /// A step reads bytes of the body's frames that are none of its inputs, and that it has not written.
    #[inline]
    fn read_frames(&mut self, step: &Step, piece: Piece) -> Option<Incident> {
        if piece.is_empty() {
            return None;
        }
        // Beside an argument, a wide load may pick up stale bytes that mean nothing.
        let stored = self.stored_in_frames.get(self.index_in_frames(piece));
        let stale = (step.beside_arguments(piece)).only(!stored.copied().unwrap_or(0));
        let unexplained = piece.without(step.readable(piece));
        let undeclared = unexplained.without(stale);
        self.written.insert(undeclared);
        let incident = undeclared.addresses().next().map(Incident::UndeclaredInput);
        incident.or(unexplained.addresses().next().map(Incident::StaleInput))
    }
}

#[cold]
fn add_below(set: &mut ByteSet, piece: Piece, end: u32) {
    set.insert(piece.within(&(0..end)));
}
