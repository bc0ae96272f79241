//! Feeding the machine's trace to the checked calls.

use twinstep_ee_core::{Event, LineChange, Origin, Probe, Trace, Way};
use twinstep_machine::Context;

use super::{Observer, Session};
use crate::check::byte_set::Piece;
use crate::check::call::{CheckedCall, Pairing, Until};
use crate::check::residue::Residue;
use crate::check::step::Step;
use crate::hardware::{Access, Effect};
use crate::task::Target;
use crate::view::View;

impl Session {
    /// Empties the trace. Afterwards every shadow is up to date with the machine.
    #[inline(always)]
    pub(super) fn drain_trace(&mut self, observer: &mut Observer) {
        let machine = self.machine();
        let (context, has_events) = (
            machine.context(),
            !machine.ee().memory.trace.events.is_empty(),
        );
        drop(machine);
        if has_events || observer.is_some() {
            self.take_events(observer);
        }
        self.context = context;
    }

    #[inline(never)]
    fn take_events(&mut self, observer: &mut Observer) {
        let host = self.host.clone();
        let is_device = |event: &Event| matches!(event, Event::Device { .. });
        let has_device = host
            .machine
            .borrow()
            .ee()
            .memory
            .trace
            .events
            .iter()
            .any(is_device);
        if has_device || observer.is_some() {
            self.prepare_events(observer, has_device);
        }
        let machine = host.machine.borrow();
        let Trace {
            events, changes, ..
        } = &machine.ee().memory.trace;
        for event in events {
            if !self.calls.is_empty()
                || !self.residue.is_empty()
                || matches!(event, Event::Branch(_))
            {
                self.take_event(event, changes);
            }
        }
        if has_device {
            (self.calls.iter_mut()).for_each(|call| call.end_step_if_over(&machine, false));
        }
        drop(machine);
        let mut machine = host.machine.borrow_mut();
        let trace = &mut machine.ee_mut().memory.trace;
        trace.events.clear();
        trace.changes.clear();
        drop(machine);
        self.set_probes();
    }

    /// Shows the events to the observer, and puts them in the order that calls need.
    #[inline(never)]
    fn prepare_events(&mut self, observer: &mut Observer, has_device: bool) {
        let mut machine = self.host.machine.borrow_mut();
        let mut events = std::mem::take(&mut machine.ee_mut().memory.trace.events);
        if let Some(observer) = observer {
            observer(&events, &mut machine);
        }
        if has_device {
            self.has_touched_devices = true;
            put_device_before_its_effects(&mut events);
        }
        machine.ee_mut().memory.trace.events = events;
    }

    #[inline]
    fn take_event(&mut self, event: &Event, changes: &[LineChange]) {
        match *event {
            Event::Read {
                origin,
                address,
                size,
            } => self.take_access(origin, Piece::run(address, size), Effect::Read),
            Event::Write {
                origin,
                address,
                size,
                ref old,
                ref new,
            } => {
                let [old, new] = [old, new].map(|bytes| &bytes[..size as usize]);
                self.take_access(origin, Piece::run(address, size), Effect::Run { old, new });
            }
            Event::Change { index } => {
                let LineChange { address, old, new } = &changes[index];
                let whole = Piece {
                    line: *address,
                    mask: !0,
                };
                let access = Access {
                    piece: whole.differing(old, new),
                    is_by_processor: true,
                    pc: None,
                    effect: Effect::Change { old, new },
                };
                observe(&access, &mut self.calls, &mut self.residue, self.context);
            }
            Event::Device {
                pc,
                address,
                size,
                is_write,
                value,
            } => {
                let value = u128::from_le_bytes(value);
                let target = match is_write {
                    true => Target::DeviceWrite {
                        address,
                        size,
                        value,
                    },
                    false => Target::DeviceRead { address, size },
                };
                self.take_device_access(target, pc, value);
            }
            Event::Calls { depth, last_jump } => {
                for call in (self.calls.iter_mut()).filter(|call| call.context == self.context) {
                    call.follow(depth, last_jump);
                }
            }
            Event::Entry { address } => self.take_entry(address),
            Event::Stack { sp, is_relative } => self.move_stack(sp, is_relative),
            Event::Branch(way) => self.take_way(way),
            Event::Switch { context, .. } => {
                self.lose_processor();
                self.context = context;
            }
            Event::SetAside { .. } => self.lose_processor(),
            _ => {}
        }
    }

    #[inline]
    fn take_access(&mut self, origin: Origin, piece: Piece, effect: Effect) {
        let pc = match origin {
            Origin::Cpu { pc } => Some(pc),
            _ => None,
        };
        let access = Access {
            piece,
            is_by_processor: pc.is_some(),
            pc,
            effect,
        };
        observe(&access, &mut self.calls, &mut self.residue, self.context);
    }

    #[cold]
    fn take_device_access(&mut self, target: Target, pc: u32, value: u128) {
        let machine = self.host.machine.borrow();
        for call in (self.calls.iter_mut()).filter(|call| call.is_in_body(self.context)) {
            let pairing = match call.request() {
                Some(request) if request.target == target => Pairing::Same,
                _ => Pairing::Alone,
            };
            let step = Step::bare(None, target, pc, value);
            call.begin_step(&machine, step, Until::NextStop, pairing);
        }
    }

    #[inline(never)]
    fn take_entry(&mut self, address: u32) {
        let (machine, symbols) = (self.host.machine.borrow(), &self.host.symbols);
        for call in self.calls.iter().filter(|call| call.is_running) {
            let body = &mut self.attached[call.report].body;
            body.enter(address, &machine, symbols, &mut self.new_ways);
        }
    }

    #[inline]
    pub(super) fn move_stack(&mut self, stack_pointer: u32, is_relative: bool) {
        for call in (self.calls.iter_mut()).filter(|call| call.is_in_body(self.context)) {
            call.move_stack(stack_pointer, is_relative);
        }
    }

    fn lose_processor(&mut self) {
        for call in (self.calls.iter_mut()).filter(|call| call.context == self.context) {
            call.lose_processor();
        }
    }

    #[cold]
    fn take_way(&mut self, way: Way) {
        let mut is_wanted = false;
        for (index, attached) in self.attached.iter().enumerate() {
            if !attached.body.wanted.contains(&way) {
                continue;
            }
            let mut is_gone = false;
            for call in self.calls.iter_mut().filter(|call| call.report == index) {
                if call.is_in_body(self.context) {
                    call.ways.insert(way);
                }
                is_gone |= call.ways.contains(&way);
            }
            is_wanted |= !is_gone;
        }
        // Other code goes this way too, so the body's own passing must be told from it every time.
        (self.probe_changes).insert(way, is_wanted.then_some(Probe::Always));
    }

    /// Tells the core which ways have become of interest, or have ceased to be.
    #[inline(always)]
    pub(super) fn set_probes(&mut self) {
        if !self.new_ways.is_empty() || !self.probe_changes.is_empty() {
            self.change_probes();
        }
    }

    #[cold]
    fn change_probes(&mut self) {
        let mut machine = self.host.machine.borrow_mut();
        let new_ways = self.new_ways.drain(..).map(|way| (way, Some(Probe::Once)));
        for (way, probe) in new_ways.chain(self.probe_changes.drain()) {
            machine.ee_mut().set_probe(way, probe);
        }
    }
}

#[inline(always)]
fn observe(
    access: &Access,
    calls: &mut [Box<CheckedCall>],
    residue: &mut Residue,
    context: Context,
) {
    if !residue.is_empty() {
        residue.observe(access);
    }
    for call in calls {
        call.observe(access, context);
    }
}

/// Shows `calls` and `residue` what Rust has done to memory in the guest's place.
#[inline]
pub(super) fn drain_log(
    view: &View,
    calls: &mut [Box<CheckedCall>],
    residue: &mut Residue,
    context: Context,
) {
    view.log().drain(view.direct.get(), |access| {
        observe(access, calls, residue, context)
    });
}

/// A device access is traced once it is done, after any DMA that it set off. That DMA belongs to the step.
#[cold]
fn put_device_before_its_effects(events: &mut [Event]) {
    let is_dma = |event: &Event| {
        matches!(
            event,
            Event::Read {
                origin: Origin::Dma,
                ..
            } | Event::Write {
                origin: Origin::Dma,
                ..
            }
        )
    };
    if let Some(device) = events
        .iter()
        .rposition(|event| matches!(event, Event::Device { .. }))
    {
        let effects = events[..device]
            .iter()
            .rev()
            .take_while(|event| is_dma(event))
            .count();
        events[device - effects..=device].rotate_right(1);
    }
}
