//! One stay in compiled code, and the help that it calls for.
#![allow(unsafe_code)]

use super::runtime::{
    Frame, GUEST_MXCSR, Note, R15, RAX, RBP, RDX, Routines, STATE_BIAS, cycles_to_clock,
    from_clock, wound_clock,
};
use super::sites::{Site, Sites, Snapshot, Source};
use super::stalls::PredictionTables;
use crate::automaton::COLUMN_MASK;
use crate::{Host, Logged, Point, Stopped, TimingModel, Vector};
use bytemuck::cast_slice_mut;
use std::mem::take;

pub(super) struct Session<'a, H> {
    pub host: &'a mut H,
    pub routines: &'a Routines,
    /// The address of the table of entries.
    pub entries: usize,
    /// What the routines were assembled for.
    pub model: &'a TimingModel,
    pub sites: &'a Sites,
    /// Whether all code has been dropped since the last session.
    pub has_new_sites: bool,
    pub notes: &'a mut [Note],
    pub log: &'a mut [Logged],
    /// How many cells of the state compiled code may touch.
    pub cells: usize,
}

struct Stay<'a, H> {
    session: Session<'a, H>,
    frame: *mut Frame,
    /// The clock register's value at the time that the host last heard of.
    settled_clock: i64,
    stopped: Option<Stopped>,
}

impl<H: Host> Session<'_, H> {
    /// Runs `code`, which is that for the guest's `address`.
    ///
    /// # Safety
    /// The routines, entries and code must be those of a live cache, whose code was compiled with these sites for this many cells.
    #[inline(always)]
    pub unsafe fn run(self, address: u32, code: usize) -> Stopped {
        assert_eq!(self.host.memory().model, *self.model);
        let Self {
            routines,
            entries,
            model,
            ..
        } = self;
        let guest = self.host.memory();
        let space = guest.space.as_mut().expect("the guest's memory is mapped");
        if !guest.windows.is_empty() {
            space.select_permits();
        }
        let (memory, frame) = space.pointers();
        let mut stay = Stay {
            session: self,
            frame,
            settled_clock: 0,
            stopped: None,
        };
        // SAFETY: the frame lies in the address space, where zeros are a valid value, and no code is running on it.
        let fields = unsafe { &mut *frame };
        if fields.routines.missing != routines.missing {
            (fields.routines, fields.prediction) = (*routines, PredictionTables::new(model));
            fields.guest_mxcsr = GUEST_MXCSR;
            fields.absorbing_columns = u64::from(twinstep_float::ABSORBING_COLUMNS) << 32;
        }
        fields.entries = entries;
        fields.handler = (handle::<H> as *const ()).expose_provenance();
        let log = stay.session.log.as_mut_ptr_range();
        (fields.next_logged, fields.log_end) =
            (log.start.expose_provenance(), log.end.expose_provenance());
        stay.rewind(fields, 0);
        fields.session = (&raw mut stay).expose_provenance();
        let (state, clock) = (
            fields.integers[RBP] as usize - STATE_BIAS as usize,
            fields.integers[R15] as i64,
        );
        // SAFETY: the caller vouches for the code. That code touches only the cells of the state that `rewind` has
        // checked, the frame, notes, edges, marks and the log, and the address space.
        unsafe {
            let enter: extern "sysv64" fn(usize, *mut u8, i64, u32, usize) =
                std::mem::transmute(routines.enter);
            enter(state, memory, clock, address, code);
        }
        if let Some(stopped) = stay.stopped {
            return stopped;
        }
        // SAFETY: as before, now that the code has left.
        let fields = unsafe { &mut *frame };
        stay.settle(fields, 0);
        Stopped::Before(fields.integers[RAX] as u32)
    }
}

#[cold]
fn forget_hints(frame: &mut Frame) {
    // No state has this row.
    frame.no_edge.from = u32::MAX;
    (frame.hints).fill((&raw const frame.no_edge).expose_provenance());
}

/// Returns whether compiled code goes on.
extern "sysv64" fn handle<H: Host>(stay: *mut Stay<H>, site: u32) -> bool {
    // SAFETY: `run` put this pointer in the frame, and neither it nor the waiting code uses the two meanwhile.
    let (stay, frame) = unsafe { (&mut *stay, &mut *(*stay).frame) };
    stay.stopped = stay.serve(frame, &stay.session.sites.list[site as usize]);
    stay.stopped.is_none()
}

impl<H: Host> Stay<'_, H> {
    #[inline(always)]
    fn serve(&mut self, frame: &mut Frame, site: &Site) -> Option<Stopped> {
        let host = &mut *self.session.host;
        let address = frame.integers[RAX] as u32;
        match *site {
            Site::LogFull => {
                self.pass_on_notes(frame);
                self.empty_log(frame);
                if self.session.host.automaton().is_none() {
                    // The record has begun, so later notes must follow it there.
                    (frame.row, frame.row_left, frame.column_mask) = (0, 0, 0);
                    frame.edges = (&raw const frame.no_edge).expose_provenance();
                }
                self.point_at_state(frame);
            }
            Site::Exit(ref snapshot) => return self.stop(frame, snapshot),
            Site::Due(ref snapshot) | Site::NotesFull(ref snapshot) => {
                self.settle(frame, snapshot.unclocked);
                let host = &self.session.host;
                let must_stop = if let Site::Due(_) = site {
                    host.now() >= host.deadline()
                } else {
                    host.room_for_notes() == Some(0)
                };
                if must_stop {
                    return self.stop(frame, snapshot);
                }
                self.rewind(frame, snapshot.unclocked);
            }
            Site::Admit {
                size,
                is_store,
                ref snapshot,
            } => {
                let Some(cycles) = host.admit(address, size.into(), is_store) else {
                    return self.stop(frame, snapshot);
                };
                frame.integers[RDX] = cycles_to_clock(cycles) as u64;
                frame.integers[R15] = frame.integers[R15].wrapping_add(frame.integers[RDX]);
                self.point_at_state(frame);
            }
            Site::Prefetch => {
                host.prefetch(address);
                self.point_at_state(frame);
            }
            Site::Perform(ref snapshot) => {
                self.settle(frame, snapshot.unclocked);
                if !self.session.host.perform(snapshot.point, frame.carried) {
                    return Some(Stopped::ByHost);
                }
                self.rewind(frame, snapshot.unclocked);
            }
            Site::Float(operation) => {
                let operands = operation
                    .operands
                    .map(|register| frame.vectors[usize::from(register)]);
                let status = &mut host.state()
                    [(operation.status + STATE_BIAS) as usize / size_of::<Vector>()];
                frame.vectors[usize::from(operation.result)] =
                    operation.op.evaluate(operands, status);
                self.point_at_state(frame);
            }
        }
        None
    }

    fn stop(&mut self, frame: &mut Frame, snapshot: &Snapshot) -> Option<Stopped> {
        self.settle(frame, snapshot.unclocked);
        let words: &mut [u64] = cast_slice_mut(self.session.host.state());
        let range = snapshot.write_backs.start as usize..snapshot.write_backs.end as usize;
        for write_back in &self.session.sites.write_backs[range] {
            let words = &mut words[write_back.word.into()..];
            match write_back.source {
                Source::Register(register) => words[0] = frame.integers[usize::from(register)],
                Source::NarrowRegister(register) => {
                    words[0] = frame.integers[usize::from(register)] as i32 as u64
                }
                Source::VectorRegister(register) => {
                    words[..2].copy_from_slice(&frame.vectors[usize::from(register)].halves())
                }
                Source::Constant(value) => words[0] = value,
            }
        }
        Some(Stopped::At {
            point: snapshot.point,
            carried: frame.carried,
        })
    }

    #[inline(always)]
    fn empty_log(&mut self, frame: &mut Frame) {
        let Session { host, log, .. } = &mut self.session;
        let bytes = frame.next_logged - log.as_ptr().addr();
        if bytes > 0 {
            host.take_log(&mut log[..bytes / size_of::<Logged>()]);
            frame.next_logged = log.as_mut_ptr().expose_provenance();
        }
    }

    #[inline(always)]
    fn advance_to(host: &mut H, settled_clock: &mut i64, clock: i64) {
        host.advance(from_clock(clock - std::mem::replace(settled_clock, clock)));
    }

    #[inline(always)]
    fn pass_on_notes(&mut self, frame: &mut Frame) {
        let Session { host, notes, .. } = &mut self.session;
        if frame.column_mask != 0
            && let Some(automaton) = host.automaton()
        {
            automaton.row = frame.row | frame.row_left;
        }
        let start = notes.as_mut_ptr().expose_provenance();
        let bytes = std::mem::replace(&mut frame.next_note, start) - start;
        if bytes == 0 {
            return;
        }
        let notes = &notes[..bytes / size_of::<Note>()];
        if host.times_notes() {
            Self::pass_on_timed(host, &mut self.settled_clock, notes);
        } else {
            host.take_untimed_notes(notes.iter().map(|note| (Point(note.point), note.values)));
        }
    }

    #[inline(never)]
    fn pass_on_timed(host: &mut H, settled_clock: &mut i64, notes: &[Note]) {
        if host.room_for_notes().is_some() {
            for note in notes {
                Self::advance_to(host, settled_clock, note.clock);
                host.note(Point(note.point), note.values);
            }
        }
    }

    /// Tells the host of the notes, the accesses and the time that it has not heard of.
    #[inline(always)]
    fn settle(&mut self, frame: &mut Frame, unclocked: i64) {
        self.pass_on_notes(frame);
        let clock = frame.integers[R15] as i64 + unclocked;
        Self::advance_to(self.session.host, &mut self.settled_clock, clock);
        self.empty_log(frame);
    }

    /// Takes the deadline, the room for notes and the automaton from the host afresh.
    #[inline(always)]
    fn rewind(&mut self, frame: &mut Frame, unclocked: i64) {
        let Session { host, notes, .. } = &mut self.session;
        self.settled_clock = wound_clock(host.deadline().saturating_sub(host.now()));
        frame.time_at_zero = host.now() + u64::from(from_clock(-self.settled_clock).cycles);
        frame.integers[R15] = (self.settled_clock - unclocked) as u64;
        let room = host
            .room_for_notes()
            .unwrap_or(usize::MAX)
            .clamp(1, notes.len());
        frame.next_note = notes.as_mut_ptr().expose_provenance();
        frame.notes_end = frame.next_note + room * size_of::<Note>();
        let (old_edges, mut has_forgotten) = (frame.edges, false);
        (frame.edges, frame.column_mask, frame.row) = match host.automaton() {
            Some(automaton) => {
                let edges = automaton.edges().as_mut_ptr().expose_provenance();
                has_forgotten = take(&mut automaton.has_forgotten);
                (edges, COLUMN_MASK, automaton.row)
            }
            None => ((&raw const frame.no_edge).expose_provenance(), 0, 0),
        };
        frame.row_left = 0;
        if take(&mut self.session.has_new_sites) | has_forgotten || frame.edges != old_edges {
            forget_hints(frame);
        }
        self.point_at_state(frame);
    }

    /// The host has had the state to itself, so the pointers to it are made anew.
    #[inline(always)]
    fn point_at_state(&mut self, frame: &mut Frame) {
        frame.cache_sets = self
            .session
            .host
            .memory()
            .sets
            .as_mut_ptr()
            .expose_provenance();
        let marks = self.session.host.marks();
        (frame.marks, frame.mark_mask) = match marks.len().checked_sub(1) {
            Some(last) => (marks.as_mut_ptr().expose_provenance(), last as u32),
            None => ((&raw mut frame.no_marks).expose_provenance(), 0),
        };
        let state = &mut self.session.host.state()[..self.session.cells];
        frame.integers[RBP] = (state.as_mut_ptr().expose_provenance() + STATE_BIAS as usize) as u64;
    }
}
