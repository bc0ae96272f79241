//! Register allocation within a block, done as its code is emitted.
//!
//! A guest register's own slot is its spill slot, so a value that is pushed out is also written back, once.

use super::assembler::{
    Assembler, INT_REGISTERS, Operand, RDX, VECTOR_REGISTERS, displacement, x64,
};
use super::encoding::{Place, opcode};
use super::placement::{Binding, Constant, Held, HeldId, Placement};
use super::runtime::spill_displacement;
use crate::ir::{Block, BlockId, Inst, Slot, Value};
use crate::passes::{Prepared, Range, SlotId};

pub(super) struct Allocator<'a> {
    pub assembler: Assembler,
    pub prepared: &'a Prepared,
    pub placement: Placement,
    /// The register that each slot should be in at the next merge.
    pub hints: Vec<Option<u8>>,
    pub block: BlockId,
    pub position: usize,
    /// For each value of the block: what holds it, its last use, and the slot that it is bound for.
    values: Vec<(HeldId, Option<usize>, Option<SlotId>)>,
    /// The operands of the present instruction, which must stay where they are.
    pub locked: Vec<HeldId>,
    /// The values whose comparison the flags still show.
    pub compared: Option<[Value; 2]>,
}

pub(super) fn registers(is_vector: bool) -> &'static [u8] {
    if is_vector {
        VECTOR_REGISTERS
    } else {
        INT_REGISTERS
    }
}

impl<'a> Allocator<'a> {
    pub fn new(prepared: &'a Prepared) -> Self {
        Self {
            assembler: Assembler::new(),
            prepared,
            placement: Placement::empty(prepared.slots.len()),
            hints: vec![None; prepared.slots.len()],
            block: BlockId::ENTRY,
            position: 0,
            values: Vec::new(),
            locked: Vec::new(),
            compared: None,
        }
    }

    pub fn block(&self) -> &'a Block {
        &self.prepared.region.blocks[self.block]
    }

    pub fn begin_block(&mut self, id: BlockId, placement: Placement) {
        (self.block, self.placement, self.compared) = (id, placement, None);
        let Block { insts, end } = self.block();
        self.values.clear();
        self.values.resize(insts.len(), (HeldId::MAX, None, None));
        for (position, inst) in insts.iter().enumerate() {
            inst.for_each_operand(|value| self.values[value.index()].1 = Some(position));
            if let Inst::Set(slot, value) = *inst {
                self.values[value.index()]
                    .2
                    .get_or_insert(self.prepared.slots.id(slot));
            }
        }
        end.for_each_operand(|value| self.values[value.index()].1 = Some(insts.len()));
    }

    pub fn begin_instruction(&mut self, position: usize) {
        self.position = position;
        self.locked.clear();
    }

    pub fn range(&self, value: Value) -> Range {
        self.prepared.knowledge[self.block].values[value.index()].range()
    }

    /// Whether the upper half of a register that holds `value` extends its lower half, with its sign or with zeros.
    pub fn is_extended(&self, value: Value) -> bool {
        self.range(value).fits_32_bits()
    }

    pub fn holder(&self, value: Value) -> HeldId {
        self.values[value.index()].0
    }

    /// The range of the present instruction's result.
    pub fn result_range(&self) -> Range {
        self.range(Value(self.position as u32))
    }

    fn name_result(&mut self, held: HeldId) {
        let (holder, last_use, _) = &mut self.values[self.position];
        *holder = held;
        self.placement.held[held].last_use = self.placement.held[held].last_use.max(*last_use);
    }

    pub fn define_constant(&mut self, constant: Constant) {
        let is_vector = matches!(constant, Constant::Vector(_));
        let known = self
            .placement
            .held
            .iter()
            .rposition(|held| is_vector && held.constant == Some(constant));
        let held = known.unwrap_or_else(|| {
            self.placement.add(Held {
                is_vector,
                constant: Some(constant),
                ..Held::default()
            })
        });
        self.name_result(held);
    }

    /// The register for the present instruction's result. It may be that of an operand which is not used again,
    /// `reusable` by preference. `is_narrow` says that only its low half will be valid.
    pub fn define_int(&mut self, reusable: Option<Value>, is_narrow: bool) -> u8 {
        self.unlock_dying_operands();
        let preferred =
            reusable.and_then(|value| self.placement.held[self.values[value.index()].0].register);
        self.define(
            Held {
                is_narrow,
                ..Held::default()
            },
            preferred,
        )
    }

    /// The same for a vector. Unless it `may_overlap`, the register is none of the operands'.
    pub fn define_vector(&mut self, may_overlap: bool) -> u8 {
        if may_overlap {
            self.unlock_dying_operands();
        }
        self.define(
            Held {
                is_vector: true,
                ..Held::default()
            },
            None,
        )
    }

    fn unlock_dying_operands(&mut self) {
        for held in &self.locked {
            self.placement.held[*held]
                .last_use
                .take_if(|last| *last <= self.position);
        }
        let locked = std::mem::take(&mut self.locked);
        self.locked = locked
            .into_iter()
            .filter(|&held| !self.is_disposable(held))
            .collect();
    }

    fn define(&mut self, held: Held, preferred: Option<u8>) -> u8 {
        let hint = self.values[self.position]
            .2
            .and_then(|slot| self.hints[slot]);
        let register = self.free_register(held.is_vector, [hint, preferred]);
        let id = self.placement.add(held);
        self.placement.assign(id, register);
        self.name_result(id);
        register
    }

    pub fn get(&mut self, slot: Slot) {
        let id = self.prepared.slots.id(slot);
        self.prepared
            .slots
            .overlapping(id)
            .for_each(|other| self.write_back(other));
        let known = self.placement.bindings[id].value;
        let held = known.unwrap_or_else(|| {
            self.placement.add(Held {
                is_vector: slot.is_vector(),
                ..Held::default()
            })
        });
        self.placement.bindings[id].value = Some(held);
        self.name_result(held);
    }

    pub fn set(&mut self, slot: Slot, value: Value) {
        let (id, held) = (self.prepared.slots.id(slot), self.values[value.index()].0);
        if self.placement.bindings[id].value == Some(held) {
            return;
        }
        if !matches!(self.placement.held[held].constant, Some(Constant::Int(_))) {
            self.load(held);
        }
        for other in self.prepared.slots.overlapping(id) {
            if !slot.is_vector() {
                self.write_back(other);
            }
            self.unbind(other);
        }
        self.unbind(id);
        self.placement.bindings[id] = Binding {
            value: Some(held),
            is_dirty: true,
        };
    }

    /// Brings a cell up to date in memory, for code that will change it there.
    pub fn release(&mut self, slot: Slot) {
        let id = self.prepared.slots.id(slot);
        for id in self.prepared.slots.overlapping(id).chain([id]) {
            self.write_back(id);
            self.unbind(id);
        }
    }

    /// Forgets what a slot holds, without writing it back.
    pub fn unbind(&mut self, slot: SlotId) {
        let Some(value) = self.placement.bindings[slot].value else {
            return;
        };
        let held = self.placement.held[value];
        let is_only_here =
            held.register.is_none() && held.constant.is_none() && held.spill.is_none();
        if is_only_here && self.is_live(value) && self.placement.slots_holding(value).count() == 1 {
            self.load(value);
            self.locked.pop();
        }
        self.placement.bindings[slot] = Binding::default();
    }

    pub fn write_back(&mut self, slot: SlotId) {
        if !std::mem::take(&mut self.placement.bindings[slot].is_dirty) {
            return;
        }
        let at = displacement(self.prepared.slots.list[slot]);
        match *self
            .placement
            .contents(slot)
            .expect("a dirty slot has a value")
        {
            Held {
                constant: Some(Constant::Int(value)),
                ..
            } => match self.assembler.encodable(Operand::Constant(value), true) {
                Operand::Constant(_) => x64!(self.assembler; mov QWORD [rbp + at], value as i32),
                _ => x64!(self.assembler; mov [rbp + at], rdx),
            },
            Held {
                is_vector: true,
                register: Some(register),
                ..
            } => x64!(self.assembler; vmovdqa [rbp + at], Rx(register)),
            held => {
                let register = self.widened_copy(held);
                self.assembler
                    .encode(opcode::STORE, true, register, Place::state(at));
            }
        }
    }

    /// Brings the whole state up to date in memory, and forgets every register.
    pub fn write_back_all(&mut self) {
        (0..self.placement.bindings.len()).for_each(|slot| self.write_back(slot));
        self.placement = Placement {
            unclocked: self.placement.unclocked,
            ..Placement::empty(self.prepared.slots.len())
        };
    }

    pub fn widened_copy(&mut self, held: Held) -> u8 {
        let register = held.register.expect("the value is in a register");
        if !held.is_narrow {
            return register;
        }
        self.assembler.widen(RDX, register);
        RDX
    }

    /// Where to read an integer: all of it if `wide`, else its low half.
    pub fn int(&mut self, value: Value, wide: bool) -> Operand {
        let id = self.values[value.index()].0;
        let held = self.placement.held[id];
        if let Some(Constant::Int(constant)) = held.constant {
            return Operand::Constant(constant);
        }
        if let (None, Some(home)) = (held.register, self.placement.home(id))
            && held.last_use == Some(self.position)
            && !self.is_worth_loading(id)
        {
            return Operand::State(displacement(self.prepared.slots.list[home]));
        }
        let register = self.load(id);
        if wide && std::mem::take(&mut self.placement.held[id].is_narrow) {
            self.assembler.widen(register, register);
        }
        Operand::Register(register)
    }

    /// A register that holds all of an integer, even a constant.
    pub fn int_in_register(&mut self, value: Value) -> u8 {
        let register = self.load(self.values[value.index()].0);
        self.int(value, true);
        register
    }

    pub fn vector(&mut self, value: Value) -> u8 {
        self.load(self.values[value.index()].0)
    }

    /// Puts a value in a register, and keeps it there for the rest of the instruction.
    fn load(&mut self, id: HeldId) -> u8 {
        let held = self.placement.held[id];
        let register = held.register.unwrap_or_else(|| {
            let home = self.placement.home(id);
            let register = self.free_register(
                held.is_vector,
                [home.and_then(|slot| self.hints[slot]), None],
            );
            match (held.constant, held.spill.map(spill_displacement), home) {
                (Some(constant), ..) => self.load_constant(register, constant),
                (_, Some(at), _) if held.is_vector => {
                    x64!(self.assembler; vmovdqa Rx(register), [r14 + at])
                }
                (_, Some(at), _) => x64!(self.assembler; mov Rq(register), [r14 + at]),
                (.., home) => self.load_slot(register, home.expect("a live value is somewhere")),
            }
            self.placement.assign(id, register);
            register
        });
        self.locked.push(id);
        register
    }

    pub fn load_constant(&mut self, register: u8, constant: Constant) {
        match constant {
            Constant::Int(value) => self
                .assembler
                .copy(register, Operand::Constant(value), true),
            Constant::Vector(value) => {
                let label = self.assembler.constant(value);
                x64!(self.assembler; vmovdqa Rx(register), [=>label]);
            }
        }
    }

    pub fn load_slot(&mut self, register: u8, id: SlotId) {
        let slot = self.prepared.slots.list[id];
        let at = displacement(slot);
        if !slot.is_vector() {
            self.assembler.copy(register, Operand::State(at), true);
        } else if self.prepared.slots.overlapping(id).next().is_some() {
            // A whole load would stall behind a recent store to one half.
            x64!(self.assembler; vmovq Rx(register), QWORD [rbp + at]; vmovhps Rx(register), Rx(register), QWORD [rbp + at + 8]);
        } else {
            x64!(self.assembler; vmovdqa Rx(register), [rbp + at]);
        }
    }
}
