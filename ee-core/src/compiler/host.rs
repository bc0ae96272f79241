//! The R5900 as compiled code sees it.

use super::waypoint::Waypoint;
use crate::interpreter::{Fault, Interpreter};
use crate::memory::offset_of;

use crate::{Access, Ee, Event, Position, Target, Trace, Way};
use twinstep_jit::{Allowance, Automaton, Elapsed, GuestMemory, Host, Logged, Point, Vector};

const LONGEST_TRACE: usize = 4 * Trace::CAPACITY;

pub(super) struct Guest<'a, 'b> {
    interpreter: &'a mut Interpreter<'b>,
    waypoints: &'a [Waypoint],
    /// Why an instruction that the interpreter performed ended the run.
    pub stop: Option<Fault>,
    /// Whether an access was refused because it reaches a device, or memory outside its windows.
    pub met_device: bool,
    pub instructions_run: u64,
}

impl<'a, 'b> Guest<'a, 'b> {
    pub fn new(interpreter: &'a mut Interpreter<'b>, waypoints: &'a [Waypoint]) -> Self {
        Self {
            interpreter,
            waypoints,
            stop: None,
            met_device: false,
            instructions_run: 0,
        }
    }

    fn waypoint(&self, point: Point) -> &'a Waypoint {
        &self.waypoints[point.0 as usize]
    }
}

impl Host for Guest<'_, '_> {
    #[inline(always)]
    fn state(&mut self) -> &mut [Vector] {
        self.interpreter.ee.cpu.registers.cells_mut()
    }

    #[inline(always)]
    fn memory(&mut self) -> &mut GuestMemory {
        &mut self.interpreter.ee.memory.guest
    }

    #[inline(always)]
    fn advance(&mut self, elapsed: Elapsed) {
        let cpu = &mut self.interpreter.ee.cpu;
        cpu.cycles += u64::from(elapsed.cycles);
        cpu.instructions += u64::from(elapsed.instructions);
        self.instructions_run += u64::from(elapsed.instructions);
    }

    #[inline(always)]
    fn now(&self) -> u64 {
        self.interpreter.ee.cpu.cycles
    }

    #[inline(always)]
    fn deadline(&self) -> u64 {
        self.interpreter.ee.deadline
    }

    fn admit(&mut self, address: u32, size: u32, is_store: bool) -> Option<u32> {
        let ee = &mut *self.interpreter.ee;
        let access = if is_store {
            Access::Store
        } else {
            Access::Load
        };
        let Target::Memory {
            address: place,
            route,
            is_writable,
        } = ee.pages.translate(&ee.cpu, address, size, access).ok()?
        else {
            self.met_device = true;
            return None;
        };
        let offset = offset_of(place);
        if !ee.memory.guest.shows(address, offset) {
            self.met_device = true;
            return None;
        }
        if ee.memory.is_traced(offset) || is_store && ee.memory.holds_code(offset, size) {
            return None;
        }
        if is_store {
            ee.memory.prepare_store(offset);
        }
        let [load, store] = route.allowances(ee.timing);
        let would_help = if is_store {
            ee.memory.is_plain(offset)
        } else {
            load != Allowance::Ask
        };
        if would_help {
            ee.memory.permit_page(
                address,
                offset,
                [load, if is_writable { store } else { Allowance::Ask }],
            );
        }
        Some(ee.access_cycles(route, offset, access))
    }

    fn prefetch(&mut self, address: u32) {
        self.interpreter.ee.prefetch(address);
    }

    fn perform(&mut self, point: Point, carried: u32) -> bool {
        self.waypoint(point)
            .place(&mut self.interpreter.ee.cpu, carried);
        let position = self.interpreter.ee.cpu.position;
        self.stop = self.interpreter.run_instruction().err();
        let Ee { cpu, memory, .. } = &*self.interpreter.ee;
        self.stop.is_none()
            && cpu.position == Position::at(position.following())
            && !cpu.vu0.is_running()
            && memory.stale_code.is_empty()
    }

    #[inline(always)]
    fn note(&mut self, point: Point, [value, sp]: [u32; 2]) {
        let transfer = self.waypoint(point).transfer(value);
        let Ee { cpu, memory, .. } = self.interpreter.ee;
        if let Some(transfer) = transfer
            && memory.trace.includes(transfer.kind, Some(transfer.to))
        {
            memory.trace.events.push(Event::Transfer {
                transfer,
                sp,
                cycles: cpu.cycles,
            });
        }
        self.take_untimed_notes(std::iter::once((point, [value, sp])));
    }

    #[inline(always)]
    fn take_untimed_notes(&mut self, notes: impl Iterator<Item = (Point, [u32; 2])>) {
        let (memory, waypoints) = (&mut self.interpreter.ee.memory, self.waypoints);
        if !memory.is_summarising() {
            return;
        }
        for (point, [value, sp]) in notes {
            match waypoints[point.0 as usize].transfer(value) {
                None => memory.summarise_stack(sp, value != 0),
                Some(transfer) => match Way::of(transfer.from, transfer.kind) {
                    Some(way) => memory.trace.note_way(way),
                    None => memory.summarise_transfer(transfer),
                },
            }
        }
    }

    #[inline(always)]
    fn times_notes(&self) -> bool {
        self.interpreter.ee.memory.trace.transfers
    }

    #[inline(always)]
    fn room_for_notes(&self) -> Option<usize> {
        let memory = &self.interpreter.ee.memory;
        (memory.trace.transfers || memory.is_summarising()).then(|| memory.trace.room())
    }

    #[inline(always)]
    fn automaton(&mut self) -> Option<&mut Automaton> {
        self.interpreter.ee.memory.trace.automaton()
    }

    #[inline(always)]
    fn marks(&mut self) -> &mut [u8] {
        self.interpreter.ee.memory.summary.marks_mut()
    }

    #[inline(never)]
    fn take_log(&mut self, log: &mut [Logged]) {
        let (ee, waypoints) = (&mut *self.interpreter.ee, self.waypoints);
        (ee.memory).take_log(log, |access| waypoints[access.point().0 as usize].pc);
        // Code that makes no notes stops for nothing else. An early deadline changes nothing, as nothing is due.
        if ee.memory.trace.events.len() > LONGEST_TRACE {
            ee.deadline = 0;
        }
    }
}
