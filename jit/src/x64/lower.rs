//! Turns a region's instructions into code, block by block.

use super::allocator::Allocator;
use super::assembler::{Operand, RAX, RDX, displacement, x64};
use super::float::Operation;
use super::mapping::counter_displacement;
use super::placement::{Constant, Held, Placement};
use super::runtime::{frame, to_clock};
use super::sites::{Site, Sites, Snapshot, Source, WriteBack};
use super::{float, vector};
use crate::ir::{BlockId, Effect, Inst, PerBlock, Shortcuts, Slot};
use crate::passes::Prepared;
use crate::{IntOp, Point};
use dynasmrt::DynamicLabel;

/// A region's code.
pub(super) struct Lowered {
    pub code: Vec<u8>,
    /// The guest addresses at which it may also be entered, with their offsets in the code.
    pub entries: Vec<(u32, usize)>,
}

pub(super) struct Lowering<'a> {
    pub allocator: Allocator<'a>,
    pub labels: PerBlock<DynamicLabel>,
    /// The placement in which each block starts, once a way into it has been emitted.
    pub placements: PerBlock<Option<Placement>>,
    /// Goes on with the code for the address in eax, or stops if there is none.
    pub dispatch: DynamicLabel,
    /// Stops before the address in eax.
    pub missing: DynamicLabel,
    /// The slots that the block has yet to discard, latest first.
    discards: &'a [(usize, usize)],
    pub sites: &'a mut Sites,
    entries: Vec<(u32, usize)>,
}

pub(super) fn lower(prepared: &Prepared, sites: &mut Sites) -> Lowered {
    let mut allocator = Allocator::new(prepared);
    let blocks = &prepared.region.blocks;
    let mut lowering = Lowering {
        labels: PerBlock(blocks.ids().map(|_| allocator.assembler.label()).collect()),
        placements: blocks.filled(None),
        dispatch: allocator.assembler.label(),
        missing: allocator.assembler.label(),
        allocator,
        discards: &[],
        sites,

        entries: Vec::new(),
    };
    lowering.placements[BlockId::ENTRY] = Some(Placement::empty(prepared.slots.len()));
    let order = &prepared.layout.order;
    for (index, &id) in order.iter().enumerate() {
        lowering.block(id, order.get(index + 1).copied());
    }
    lowering.finish()
}

/// Whether the host's flags still show the last comparison that gave a value, if they did before.
fn keeps_flags(inst: Inst) -> bool {
    matches!(
        inst,
        Inst::Nop
            | Inst::Int(_)
            | Inst::Get(_)
            | Inst::Set(..)
            | Inst::Advance(_)
            | Inst::IntOp(IntOp::Compare(_), ..)
    )
}

impl Lowering<'_> {
    fn block(&mut self, id: BlockId, next: Option<BlockId>) {
        let prepared = self.allocator.prepared;
        let block = &prepared.region.blocks[id];
        self.enter_block(id);
        self.discards = &prepared.needs[id].discards;
        let (insts, final_check) = match block.insts.split_last() {
            Some((&Inst::ExitIfDue(point), rest)) if self.closes_loop(block.end) => {
                (rest, Some(point))
            }
            _ => (&block.insts[..], None),
        };
        for (position, &inst) in insts.iter().enumerate() {
            self.allocator.begin_instruction(position);
            self.inst(inst, position);
            if !keeps_flags(inst) {
                self.allocator.compared = None;
            }
            self.discard(position);
        }
        self.allocator.begin_instruction(block.insts.len());
        self.end_block(block.end, final_check, next);
    }

    /// Forgets the slots that no longer matter once the instruction at `position` cannot exit.
    pub fn discard(&mut self, position: usize) {
        while let Some((&(_, slot), rest)) = self
            .discards
            .split_last()
            .filter(|(last, _)| last.0 == position)
        {
            self.allocator.unbind(slot);
            self.discards = rest;
        }
    }

    fn inst(&mut self, inst: Inst, position: usize) {
        let allocator = &mut self.allocator;
        match inst {
            Inst::Nop => {}
            Inst::Int(value) => allocator.define_constant(Constant::Int(value)),
            Inst::Vector(value) => allocator.define_constant(Constant::Vector(value)),
            Inst::Get(slot) => allocator.get(slot),
            Inst::Set(slot, value) => allocator.set(slot, value),
            Inst::GetElement(array, index) => {
                let start = self.find_element(array, index);
                let result = self.allocator.define_vector(true);
                x64!(self.allocator.assembler; vmovdqa Rx(result), [rbp + rax + start]);
            }
            Inst::SetElement(array, index, value) => {
                let (start, source) = (
                    self.find_element(array, index),
                    self.allocator.vector(value),
                );
                x64!(self.allocator.assembler; vmovdqa [rbp + rax + start], Rx(source));
            }
            Inst::IntOp(op, a, b) => allocator.int_op(op, a, b),
            Inst::Extend(width, signedness, value) => allocator.extend(width, signedness, value),
            Inst::Select(test, then, otherwise) => allocator.select(test, then, otherwise),
            Inst::VectorOp(op, a, b) => {
                let (a, b) = (allocator.vector(a), allocator.vector(b));
                let result = allocator.define_vector(true);
                vector::emit(&mut allocator.assembler, op, result, a, b);
            }
            Inst::Join(low, high) => {
                let (low, high) = (allocator.int(low, true), allocator.int(high, true));
                let result = allocator.define_vector(true);
                let low = allocator.assembler.in_register(low, RAX, true);
                x64!(allocator.assembler; vmovq Rx(result), Rq(low));
                if high != Operand::Constant(0) {
                    let high = allocator.assembler.in_register(high, RAX, true);
                    x64!(allocator.assembler; vpinsrq Rx(result), Rx(result), Rq(high), 1);
                }
            }
            Inst::Half { value, high } => {
                let (vector, result) = (allocator.vector(value), allocator.define_int(None, false));
                match high {
                    true => x64!(allocator.assembler; vpextrq Rq(result), Rx(vector), 1),
                    false => x64!(allocator.assembler; vmovq Rq(result), Rx(vector)),
                }
            }
            Inst::SignBits(value) => {
                let (vector, result) = (allocator.vector(value), allocator.define_int(None, false));
                allocator.assembler.sign_bits(result, vector);
            }
            Inst::Float(op, operands, status) => {
                inst.status_cell()
                    .into_iter()
                    .for_each(|cell| allocator.release(cell));
                let (prepared, block) = (allocator.prepared, allocator.block);
                let insts = &prepared.region.blocks[block].insts;
                let operands = operands.map(|value| allocator.vector(value));
                let result = allocator.define_vector(false);
                let operation = Operation {
                    op,
                    result,
                    operands,
                    status: displacement(Slot::Vector(status)),
                    are_flags_unseen: prepared.unseen_flags[block][position],
                    shortcuts: Shortcuts::of(insts, inst),
                };
                self.float(operation, Site::Float(operation));
            }
            Inst::Load(access) => self.load(access, position),
            Inst::Store(access, value) => self.store(access, value),
            Inst::StorePart(access, value, mask) => self.store_part(access, value, mask),
            Inst::Prefetch(address) => self.prefetch(address),
            Inst::Stall(stall, counter) => self.stall(stall, counter),
            Inst::Count(counter) => {
                x64!(allocator.assembler; add QWORD [r14 + counter_displacement(counter)], 1)
            }
            Inst::Advance(elapsed) => allocator.placement.unclocked += to_clock(elapsed),
            Inst::ExitIf(test, point) => {
                let condition = allocator.compare(test);
                let site = Site::Exit(self.snapshot(point));
                let (exit, resume) = self.detour(site);
                self.allocator.assembler.jump_if(condition, exit);
                x64!(self.allocator.assembler; =>resume);
            }
            Inst::ExitIfDue(point) => self.exit_if_due(point),
            Inst::ExitIfPending {
                unit,
                results,
                point,
            } => self.exit_if_pending(unit, results, point),
            Inst::Carry(value) => {
                let operand = allocator.int(value, false);
                let register = allocator.assembler.in_register(operand, RDX, false);
                x64!(allocator.assembler; mov [r14 + frame!(carried)], Rd(register));
            }
            Inst::Carried => {
                let result = allocator.define_int(None, false);
                x64!(allocator.assembler; movsxd Rq(result), DWORD [r14 + frame!(carried)]);
            }
            Inst::Note(site, values, point) => self.note(site, values, point),
            Inst::Perform(point) => {
                allocator.write_back_all();
                let site = Site::Perform(self.snapshot(point));
                self.call_runtime(site);
            }
            Inst::Call { target, return_to } => self.call(target, return_to),
            Inst::Entry(address) => {
                allocator.write_back_all();
                self.update_clock(0);
                self.entries
                    .push((address, self.allocator.assembler.position()));
            }
        }
        debug_assert!(inst.effect() != Effect::Barrier || self.allocator.placement.held.is_empty());
    }

    /// `unusual` is for what the host cannot compute.
    fn float(&mut self, operation: Operation, unusual: Site) {
        let (exact, resume) = self.detour(unusual);
        float::emit(&mut self.allocator.assembler, operation, exact);
        x64!(self.allocator.assembler; =>resume);
    }

    /// How to stop at `point` with the registers as they are now.
    pub fn snapshot(&mut self, point: Point) -> Snapshot {
        let Allocator {
            placement,
            prepared,
            ..
        } = &self.allocator;
        let start = self.sites.write_backs.len() as u32;
        for slot in (0..placement.bindings.len()).filter(|&slot| placement.bindings[slot].is_dirty)
        {
            let source = match *placement.contents(slot).expect("a dirty slot has a value") {
                Held {
                    constant: Some(Constant::Int(value)),
                    ..
                } => Source::Constant(value),
                Held {
                    register: Some(register),
                    is_vector: true,
                    ..
                } => Source::VectorRegister(register),
                Held {
                    register: Some(register),
                    is_narrow: true,
                    ..
                } => Source::NarrowRegister(register),
                Held { register, .. } => {
                    Source::Register(register.expect("a dirty slot is in a register"))
                }
            };
            self.sites.write_backs.push(WriteBack {
                word: prepared.slots.list[slot].words().start as u16,
                source,
            });
        }
        Snapshot {
            point,
            write_backs: start..self.sites.write_backs.len() as u32,
            unclocked: placement.unclocked,
        }
    }

    pub fn add_site(&mut self, site: Site) -> i32 {
        self.sites.list.push(site);
        self.sites.list.len() as i32 - 1
    }

    /// Calls the runtime from here.
    pub fn call_runtime(&mut self, site: Site) {
        let site = self.add_site(site);
        self.allocator.assembler.call_site(site);
    }

    /// A [detour](super::assembler::Assembler::detour) that calls the runtime.
    pub fn detour(&mut self, site: Site) -> (DynamicLabel, DynamicLabel) {
        let site = self.add_site(site);
        self.allocator
            .assembler
            .detour(move |assembler| assembler.call_site(site))
    }

    fn finish(mut self) -> Lowered {
        x64!(self.allocator.assembler; =>self.dispatch);
        self.jump_to_code();
        x64!(self.allocator.assembler; =>self.missing; jmp QWORD [r14 + frame!(routines.missing)]);
        Lowered {
            code: self.allocator.assembler.finish(),
            entries: self.entries,
        }
    }
}
