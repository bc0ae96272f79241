//! Code for nodes, in their order. When registers run short, the one that is next wanted furthest ahead is given up.

use super::accesses::Stream;
use super::encoding::*;
use super::frame::{ARGUMENTS, CORRECTION, Frame, WIDTH};
use super::graph::{Binary, Graph, Node, Op, Table};
use super::routines::{Routines, address_of};
use crate::Vector;
use crate::backend::assembler::{Assembler, RAX, RDX, x64};
use rustc_hash::FxHashMap;
use twinstep_float::{RECIPROCAL_ROUNDS_UP, ROOT_ROUNDS_UP};

/// The vector register that holds the greatest objection so far.
pub(super) const OBJECTIONS: u8 = 15;
pub(super) const ELEMENT_BYTES: i32 = size_of::<Vector>() as i32;

/// What is done with a node besides computing others from it.
#[derive(Clone, Copy)]
pub(super) enum Sink {
    Objection,
    Store(Memory),
}

pub(super) type Sinks = FxHashMap<Node, Vec<Sink>>;

/// Where the nodes without operands find their values.
#[derive(Default)]
pub(super) struct Sources<'a> {
    pub streams: &'a [Stream],
    /// The array's distance from the state.
    pub array: i32,
    /// For each word that a turn finds as the last one left it, its cell among the results.
    pub results: FxHashMap<u16, usize>,
}

pub(super) struct Emitter<'a> {
    pub assembler: &'a mut Assembler,
    pub frame: &'a mut Frame,
    graph: &'a Graph,
    routines: Routines,
    sources: &'a Sources<'a>,
    /// For each node, where it is in memory.
    homes: Vec<Option<Memory>>,
    /// For each node, the positions of its remaining uses, the last first.
    uses: Vec<Vec<usize>>,
    registers: Vec<Option<Node>>,
    /// A bit for each register that the present node needs.
    locked: u16,
    /// Each cell for spilling, with the node that had it last.
    spills: Vec<(usize, Node)>,
}

impl<'a> Emitter<'a> {
    /// It uses so many vector registers, from the first.
    pub fn new(
        (assembler, frame): (&'a mut Assembler, &'a mut Frame),
        (graph, sources): (&'a Graph, &'a Sources),
        routines: Routines,
        registers: u8,
    ) -> Self {
        Self {
            assembler,
            frame,
            graph,
            routines,
            sources,
            homes: vec![None; graph.ops.len()],
            uses: vec![Vec::new(); graph.ops.len()],
            registers: vec![None; registers.into()],
            locked: 0,
            spills: Vec::new(),
        }
    }

    /// Computes those of `nodes` that are not in memory from an earlier call, and serves their sinks.
    pub fn emit(&mut self, nodes: &[Node], sinks: &Sinks) {
        for (position, &node) in nodes.iter().enumerate().rev() {
            if self.homes[node.index()].is_none() {
                let operands = self.graph.op(node).operands();
                operands.for_each(|operand| self.uses[operand.index()].push(position));
            }
        }
        for &node in nodes {
            if self.homes[node.index()].is_none() {
                self.compute(node);
            }
            for &sink in sinks.get(&node).into_iter().flatten() {
                self.locked = 0;
                let register = self.register(node);
                match sink {
                    Sink::Objection => self.assembler.avx(MAX_UNSIGNED, [OBJECTIONS; 2], register),
                    Sink::Store(memory) => {
                        self.assembler.avx(STORE, [register, 0], memory);
                        if self.homes[node.index()].is_none() {
                            self.homes[node.index()] = Some(memory);
                        }
                    }
                }
            }
            self.locked = 0;
            self.release_dead();
        }
    }

    fn compute(&mut self, node: Node) {
        let op = self.graph.op(node);
        match op {
            Op::Constant(value) => {
                self.homes[node.index()] = Some(Memory::cell(FRAME, self.frame.add_constant(value)))
            }
            Op::Cell(cell) => self.homes[node.index()] = Some(Memory::cell(FRAME, cell)),
            Op::Word(word) => self.broadcast(node, Memory::at(STATE, 4 * i32::from(word))),
            Op::Previous(word) | Op::Guess(word) => {
                let mut last_lane = Memory::cell(EARLIER_RESULTS, self.sources.results[&word]);
                last_lane.offset += 4 * (WIDTH as i32 - 1);
                self.broadcast(node, last_lane);
            }
            Op::Row {
                stream,
                offset,
                row,
            } => {
                let (result, stride) = (
                    self.define(node),
                    i32::from(self.sources.streams[stream].stride),
                );
                for (half, turn) in [row, row + 4].into_iter().enumerate() {
                    let offset = ELEMENT_BYTES * (offset + stride * i32::from(turn));
                    self.load_half(
                        result,
                        half,
                        Memory::at(FIRST_STREAM + stream as u8, offset),
                    );
                }
            }
            Op::GatheredRow(distances, row) => {
                let Memory { base, offset, .. } = self.home(distances);
                let result = self.define(node);
                for (half, turn) in [row, row + 4].into_iter().enumerate() {
                    x64!(self.assembler; mov eax, [Rq(base) + offset + 4 * i32::from(turn)]);
                    self.load_half(
                        result,
                        half,
                        Memory::at(STATE, self.sources.array).plus(RAX),
                    );
                }
                self.consume(op);
            }
            Op::Unary(unary, a) => {
                let a = self.register(a);
                let result = self.replace(op, node);
                self.assembler.unary(unary, result, a);
            }
            Op::Binary(binary, mut a, mut b) => {
                if binary.commutes() && self.holder(a).is_none() {
                    (a, b) = (b, a);
                }
                let (a, b) = (self.register(a), self.operand(b));
                let result = self.replace(op, node);
                self.assembler.avx(binary.opcode(), [result, a], b);
            }
            Op::Select([otherwise, then, condition]) => {
                let (otherwise, condition, then) = (
                    self.register(otherwise),
                    self.register(condition),
                    self.operand(then),
                );
                let result = self.replace(op, node);
                (self.assembler).avx(
                    BLEND_BY_SIGN.with(condition << 4),
                    [result, otherwise],
                    then,
                );
            }
            Op::MultiplySubtract([a, b, c]) => {
                let (a, b) = (self.register(a), self.operand(b));
                let result = self.take_over(c, node);
                self.assembler.avx(MULTIPLY_SUBTRACT, [result, a], b);
                self.consume(op);
            }
            Op::Corrected(operands) => {
                self.correct(node, operands);
                self.consume(op);
            }
            Op::Lookup(table, index) => {
                self.look_up(node, table, index);
                self.consume(op);
            }
            Op::Call(model, operands) => {
                for (cell, operand) in (ARGUMENTS..).zip(operands) {
                    let register = self.register(operand);
                    self.assembler
                        .avx(STORE, [register, 0], Memory::cell(FRAME, cell));
                }
                let result = self.replace(op, node);
                x64!(self.assembler; mov rdx, QWORD address_of(model); call =>self.routines.call);
                self.assembler
                    .avx(LOAD, [result, 0], Memory::cell(FRAME, ARGUMENTS));
            }
        }
    }

    fn broadcast(&mut self, node: Node, word: Memory) {
        let result = self.define(node);
        self.assembler.avx(BROADCAST, [result, 0], word);
    }

    fn load_half(&mut self, result: u8, half: usize, element: Memory) {
        match half {
            0 => self.assembler.avx(LOAD.narrow(), [result, 0], element),
            _ => self.assembler.avx(INSERT_UPPER_HALF, [result; 2], element),
        }
    }

    fn correct(&mut self, node: Node, [product, a, b, is_doubtful, may_lose]: [Node; 5]) {
        let tested = (self.register(is_doubtful), self.operand(may_lose));
        let result = self.take_over(product, node);
        let (factors, routine) = ([self.operand(a), self.operand(b)], self.routines.correct);
        let count = Memory::cell(FRAME, self.frame.add_counter(node)).offset;
        let (detour, resume) = self.assembler.detour(move |assembler| {
            let cell = |index| Memory::cell(FRAME, CORRECTION + index);
            for (index, factor) in factors.into_iter().enumerate() {
                assembler.avx(LOAD, [result, 0], factor);
                assembler.avx(STORE, [result, 0], cell(index));
            }
            assembler.avx(Binary::And.opcode(), [result, tested.0], tested.1);
            assembler.avx(STORE, [result, 0], cell(2));
            x64!(assembler; inc DWORD [rbx + count]; call =>routine);
            assembler.avx(LOAD, [result, 0], cell(3));
        });
        self.assembler.avx(TEST_SIGNS, [tested.0, 0], tested.1);
        x64!(self.assembler; jnz =>detour; =>resume);
    }

    fn look_up(&mut self, node: Node, table: Table, index: Node) {
        let table = match table {
            Table::Reciprocals => RECIPROCAL_ROUNDS_UP,
            Table::Roots => ROOT_ROUNDS_UP,
        };
        let (index, mask, result) = (
            self.register(index),
            self.free_register(),
            self.define(node),
        );
        x64!(self.assembler; mov rdx, QWORD table.as_ptr().expose_provenance() as i64);
        self.assembler.avx(Binary::Equal.opcode(), [mask; 2], mask);
        self.assembler
            .avx(Binary::Xor.opcode(), [result; 2], result);
        let words = Memory {
            index: Some((index, 2)),
            ..Memory::at(RDX, 0)
        };
        self.assembler.avx(GATHER, [result, mask], words);
    }

    fn holder(&self, node: Node) -> Option<u8> {
        let register = self.registers.iter().position(|&held| held == Some(node))?;
        Some(register as u8)
    }

    /// Where a node can be read, for the rest of the present one.
    fn operand(&mut self, node: Node) -> Operand {
        match self.holder(node) {
            Some(register) => {
                self.locked |= 1 << register;
                register.into()
            }
            None => self.home(node).into(),
        }
    }

    fn register(&mut self, node: Node) -> u8 {
        match self.operand(node) {
            Operand::Register(register) => register,
            Operand::Memory(home) => {
                let register = self.define(node);
                self.assembler.avx(LOAD, [register, 0], home);
                register
            }
        }
    }

    /// Where a node is in memory, once it has been put there.
    fn home(&mut self, node: Node) -> Memory {
        if let Some(home) = self.homes[node.index()] {
            return home;
        }
        let free = (self.spills.iter()).position(|(_, owner)| self.uses[owner.index()].is_empty());
        let cell = match free {
            Some(position) => self.spills.swap_remove(position).0,
            None => self.frame.add(1),
        };
        self.spills.push((cell, node));
        let (home, register) = (Memory::cell(FRAME, cell), self.holder(node));
        (self.assembler).avx(
            STORE,
            [register.expect("a live node is somewhere"), 0],
            home,
        );
        *self.homes[node.index()].insert(home)
    }

    /// An empty register, locked.
    fn free_register(&mut self) -> u8 {
        let unlocked = (0..self.registers.len())
            .rev()
            .filter(|register| self.locked >> register & 1 == 0);
        let next_use = |register: &usize| match self.registers[*register] {
            Some(node) => self.uses[node.index()]
                .last()
                .copied()
                .unwrap_or(usize::MAX - 1),
            None => usize::MAX,
        };
        let register = unlocked
            .max_by_key(next_use)
            .expect("no node has that many operands");
        if let Some(node) =
            self.registers[register].filter(|node| !self.uses[node.index()].is_empty())
        {
            self.home(node);
        }
        self.registers[register] = None;
        self.locked |= 1 << register;
        register as u8
    }

    fn define(&mut self, node: Node) -> u8 {
        let register = self.free_register();
        self.registers[usize::from(register)] = Some(node);
        register
    }

    /// A register for the result of one instruction, which may be that of any operand.
    fn replace(&mut self, op: Op, node: Node) -> u8 {
        let dying = op.operands().filter(|operand| {
            let uses = &self.uses[operand.index()];
            uses.first() == uses.last()
        });
        let reused = dying.filter_map(|operand| self.holder(operand)).next();
        let register = reused.unwrap_or_else(|| self.free_register());
        self.registers[usize::from(register)] = Some(node);
        self.consume(op);
        register
    }

    /// A register for `node` that starts with the value of `operand`.
    fn take_over(&mut self, operand: Node, node: Node) -> u8 {
        let source = self.operand(operand);
        match source {
            Operand::Register(register) if self.uses[operand.index()].len() == 1 => {
                self.registers[usize::from(register)] = Some(node);
                register
            }
            _ => {
                let register = self.define(node);
                self.assembler.avx(LOAD, [register, 0], source);
                register
            }
        }
    }

    fn consume(&mut self, op: Op) {
        for operand in op.operands() {
            self.uses[operand.index()].pop();
        }
    }

    fn release_dead(&mut self) {
        for held in &mut self.registers {
            held.take_if(|node| self.uses[node.index()].is_empty());
        }
    }
}
