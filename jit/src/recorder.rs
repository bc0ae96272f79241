//! [`Ops`] that build IR.

use crate::ir::{
    Access, Block, BlockId, Counter, Datum, Effect, Elapsed, End, Inst, PerBlock, Point, Region,
    Slot, Stall, Test, Value,
};
use crate::passes::waits;
use crate::{
    Array, Condition, FloatOp, IntOp, IntSlot, Logging, MemoryOps, Ops, Signedness, Vector,
    VectorOp, VectorSlot, Width,
};
use std::cell::RefCell;

/// An instruction that only the interpreter can run. Have it [performed](Recorder::perform).
#[derive(Clone, Copy, Debug)]
pub struct Unrecordable;

/// Builds a [`Region`], a block at a time. Whatever ends a block must be followed by [`Recorder::switch_to`].
pub struct Recorder {
    blocks: PerBlock<Block>,
    guess_points: PerBlock<Option<Point>>,
    current: BlockId,
    insts: RefCell<Vec<Inst>>,
    address: u32,
    instruction_start: usize,
    restart: Point,
    access_counter: Option<Counter>,
    logging: Logging,
}

impl Recorder {
    /// Starts on the region's first block, which nothing may jump to.
    pub fn new() -> Self {
        Self {
            blocks: PerBlock(vec![Block::default()]),
            guess_points: PerBlock(vec![None]),
            current: BlockId::ENTRY,
            insts: RefCell::default(),
            address: 0,
            instruction_start: 0,
            restart: Point(0),
            access_counter: None,
            logging: Logging::Nothing,
        }
    }

    /// Has the accesses that are recorded from now on logged in this way.
    pub fn set_logging(&mut self, logging: Logging) {
        self.logging = logging;
    }

    /// The region, once every block has its end.
    pub fn finish(self) -> Region {
        let mut region = Region {
            blocks: self.blocks,
        };
        waits::run(&mut region, &self.guess_points);
        region
    }

    /// A block to record later.
    pub fn new_block(&mut self) -> BlockId {
        self.blocks.0.push(Block::default());
        self.guess_points.0.push(None);
        BlockId(self.blocks.0.len() as u32 - 1)
    }

    /// Goes on with `block`. Earlier values can no longer be used.
    pub fn switch_to(&mut self, block: BlockId) {
        self.current = block;
    }

    /// Lets a loop that starts with this block guess that no [`crate::BusyUnit`] is at work. Where one is, compiled code
    /// stops at `point`, before the block.
    pub fn allow_guess(&mut self, point: Point) {
        self.guess_points[self.current] = Some(point);
    }

    /// Starts the guest instruction at `address`. If it cannot be completed, compiled code stops at `restart`.
    /// The stalls of its loads and stores are added to `access_counter`.
    pub fn begin_instruction(
        &mut self,
        address: u32,
        restart: Point,
        access_counter: Option<Counter>,
    ) {
        (self.address, self.restart, self.access_counter) = (address, restart, access_counter);
        self.instruction_start = self.insts.get_mut().len();
    }

    /// The address of the guest instruction.
    pub fn address(&self) -> u32 {
        self.address
    }

    /// Whether anything recorded since [`Recorder::begin_instruction`] may stop at its point.
    pub fn may_restart(&self) -> bool {
        self.insts.borrow()[self.instruction_start..]
            .iter()
            .any(|inst| inst.effect() >= Effect::MayExit)
    }

    /// The value, if it was recorded as a constant.
    pub fn constant(&self, value: Value) -> Option<u64> {
        match self.insts.borrow()[value.index()] {
            Inst::Int(constant) => Some(constant),
            _ => None,
        }
    }

    /// Leaves the guest instruction to the interpreter unless `condition` is zero.
    pub fn restart_if(&mut self, condition: Value) {
        self.push(Inst::ExitIf(self.is_set(condition), self.restart));
    }

    /// Counts time and instructions.
    pub fn advance(&mut self, elapsed: Elapsed) {
        self.push(Inst::Advance(elapsed));
    }

    /// Lets time pass if it must, and adds the cycles to `counter`.
    pub fn stall(&mut self, stall: Stall, counter: Option<Counter>) {
        self.push(Inst::Stall(stall, counter));
    }

    /// Adds one to a counter.
    pub fn count(&mut self, counter: Counter) {
        self.push(Inst::Count(counter));
    }

    /// Stops at `point` if the host has no cycles left.
    pub fn exit_if_due(&mut self, point: Point) {
        self.push(Inst::ExitIfDue(point));
    }

    /// Keeps an address that the host is given along with any later point.
    pub fn carry(&mut self, address: Value) {
        self.push(Inst::Carry(address));
    }

    /// The address that was last carried.
    pub fn carried(&self) -> Value {
        self.push(Inst::Carried)
    }

    /// Has [`crate::Host::note`] called later, and stops at `point` if that leaves the host no room for more. With a
    /// `site`, it steps the host's automaton instead, if that has an edge for it.
    pub fn note(&mut self, site: Option<std::num::NonZeroU32>, values: [Value; 2], point: Point) {
        self.push(Inst::Note(site, values, point));
    }

    /// Calls [`crate::Host::perform`]. Earlier values can no longer be used.
    pub fn perform(&mut self, point: Point) {
        self.push(Inst::Perform(point));
    }

    /// Runs the code at `target`, and goes on here if that returns to `return_to`. Earlier values can no longer be used.
    pub fn call(&mut self, target: Value, return_to: u32) {
        self.push(Inst::Call { target, return_to });
    }

    /// Offers what follows as the code for `address`, unless there is some. It costs nothing after a call or `perform`.
    pub fn offer_entry(&mut self, address: u32) {
        self.push(Inst::Entry(address));
    }

    /// Ends the block with a jump.
    pub fn jump(&mut self, target: BlockId) {
        self.end(End::Jump(target));
    }

    /// Ends the block with a branch to two new ones: the first unless `condition` is zero, with probability `odds`.
    pub fn fork(&mut self, condition: Value, odds: f32) -> [BlockId; 2] {
        let targets = [self.new_block(), self.new_block()];
        self.end(End::Branch(self.is_set(condition), targets, odds));
        targets
    }

    /// Ends the block by stopping at `point`.
    pub fn exit(&mut self, point: Point) {
        self.end(End::Exit(point));
    }

    /// Ends the block by stopping before `target`, as if it had no code. That takes more code than an exit, and less time.
    pub fn pause(&mut self, target: Value) {
        self.end(End::Pause(target));
    }

    /// Ends the block by going on with whatever code there is for `target`.
    pub fn goto(&mut self, target: Value) {
        self.end(End::Goto(target));
    }

    /// The same, for a target that is probably where the last unfinished call returns to.
    pub fn return_to(&mut self, target: Value) {
        self.end(End::Return(target));
    }

    fn end(&mut self, end: End) {
        self.blocks[self.current] = Block {
            insts: self.insts.take(),
            end,
        };
    }

    fn push(&self, inst: Inst) -> Value {
        let mut insts = self.insts.borrow_mut();
        insts.push(inst);
        Value(insts.len() as u32 - 1)
    }

    fn is_set(&self, condition: Value) -> Test {
        Test {
            condition: Condition::NotEqual,
            a: condition,
            b: self.int(0),
        }
    }

    fn access(&self, datum: Datum, base: Value) -> Access {
        Access {
            datum,
            base,
            offset: 0,
            exit: self.restart,
            counter: self.access_counter,
            logging: self.logging,
            is_partial: false,
        }
    }

    fn access_to_part(&self, width: Width, base: Value) -> Access {
        Access {
            is_partial: true,
            ..self.access(Datum::Int(width, Signedness::Unsigned), base)
        }
    }
}

impl Default for Recorder {
    fn default() -> Self {
        Self::new()
    }
}

impl Ops for Recorder {
    type Int = Value;
    type Vector = Value;

    fn int(&self, value: u64) -> Value {
        self.push(Inst::Int(value))
    }

    fn get(&self, slot: IntSlot) -> Value {
        self.push(Inst::Get(Slot::Int(slot)))
    }

    fn set(&mut self, slot: IntSlot, value: Value) {
        self.push(Inst::Set(Slot::Int(slot), value));
    }

    fn int_op(&self, op: IntOp, a: Value, b: Value) -> Value {
        self.push(Inst::IntOp(op, a, b))
    }

    fn extend(&self, width: Width, signedness: Signedness, value: Value) -> Value {
        self.push(Inst::Extend(width, signedness, value))
    }

    fn select(&self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.push(Inst::Select(self.is_set(condition), then, otherwise))
    }

    fn vector(&self, value: Vector) -> Value {
        self.push(Inst::Vector(value))
    }

    fn get_vector(&self, slot: VectorSlot) -> Value {
        self.push(Inst::Get(Slot::Vector(slot)))
    }

    fn set_vector(&mut self, slot: VectorSlot, value: Value) {
        self.push(Inst::Set(Slot::Vector(slot), value));
    }

    fn get_element(&self, array: Array, index: Value) -> Value {
        self.push(Inst::GetElement(array, index))
    }

    fn set_element(&mut self, array: Array, index: Value, value: Value) {
        self.push(Inst::SetElement(array, index, value));
    }

    fn vector_op(&self, op: VectorOp, a: Value, b: Value) -> Value {
        self.push(Inst::VectorOp(op, a, b))
    }

    fn join(&self, low: Value, high: Value) -> Value {
        self.push(Inst::Join(low, high))
    }

    fn low_half(&self, value: Value) -> Value {
        self.push(Inst::Half { value, high: false })
    }

    fn high_half(&self, value: Value) -> Value {
        self.push(Inst::Half { value, high: true })
    }

    fn sign_bits(&self, value: Value) -> Value {
        self.push(Inst::SignBits(value))
    }

    fn float_op(&mut self, op: FloatOp, operands: [Value; 3], status: VectorSlot) -> Value {
        self.push(Inst::Float(op, operands, status))
    }
}

impl MemoryOps for Recorder {
    type Fault = Unrecordable;

    fn load(
        &mut self,
        width: Width,
        signedness: Signedness,
        address: Value,
    ) -> Result<Value, Unrecordable> {
        Ok(self.push(Inst::Load(
            self.access(Datum::Int(width, signedness), address),
        )))
    }

    fn store(&mut self, width: Width, address: Value, value: Value) -> Result<(), Unrecordable> {
        self.push(Inst::Store(
            self.access(Datum::Int(width, Signedness::Unsigned), address),
            value,
        ));
        Ok(())
    }

    // Compiled code touches only plain memory, where nothing can tell that the other bytes were accessed too.
    fn load_part(
        &mut self,
        width: Width,
        address: Value,
        mask: Value,
    ) -> Result<Value, Unrecordable> {
        let whole = self.push(Inst::Load(self.access_to_part(width, address)));
        Ok(self.and(whole, mask))
    }

    fn store_part(
        &mut self,
        width: Width,
        address: Value,
        value: Value,
        mask: Value,
    ) -> Result<(), Unrecordable> {
        let access = self.access_to_part(width, address);
        self.push(Inst::StorePart(access, value, mask));
        Ok(())
    }

    fn prefetch(&mut self, address: Value) {
        self.push(Inst::Prefetch(address));
    }

    fn load_lane(&mut self, address: Value) -> Result<Value, Unrecordable> {
        Ok(self.push(Inst::Load(self.access(Datum::Lane, address))))
    }

    fn store_lane(&mut self, address: Value, value: Value) -> Result<(), Unrecordable> {
        self.push(Inst::Store(self.access(Datum::Lane, address), value));
        Ok(())
    }

    fn load_vector(&mut self, address: Value) -> Result<Value, Unrecordable> {
        Ok(self.push(Inst::Load(self.access(Datum::Vector, address))))
    }

    fn store_vector(&mut self, address: Value, value: Value) -> Result<(), Unrecordable> {
        self.push(Inst::Store(self.access(Datum::Vector, address), value));
        Ok(())
    }
}
