//! Code for the ends of blocks, for calls, and for keeping time.

use super::assembler::{Operand, RAX, x64};
use super::lower::Lowering;
use super::placement::Placement;
use super::runtime::frame;
use super::sites::Site;
use crate::Point;
use crate::ir::{BlockId, End, Value};

/// How many blocks ahead to look for a placement to aim at.
const AIM_DISTANCE: usize = 12;

impl Lowering<'_> {
    fn is_merge(&self, block: BlockId) -> bool {
        self.allocator.prepared.layout.predecessors[block].len() > 1
    }

    pub fn enter_block(&mut self, id: BlockId) {
        let placement = if self.is_merge(id) {
            self.placements[id].clone()
        } else {
            self.placements[id].take()
        };
        let placement = placement.expect("a predecessor comes first");
        let blocks = &self.allocator.prepared.region.blocks;
        let likeliest = |&block: &BlockId| {
            blocks[block]
                .end
                .edges()
                .max_by(|a, b| a.1.total_cmp(&b.1))
                .map(|edge| edge.0)
        };
        let ahead = std::iter::successors(Some(id), likeliest)
            .skip(1)
            .take(AIM_DISTANCE);
        let fixed = ahead
            .filter(|&block| self.is_merge(block))
            .find_map(|block| self.placements[block].as_ref());
        if let Some(target) = fixed.or(self.allocator.prepared.layout.loops[id]
            .as_ref()
            .and(Some(&placement)))
        {
            self.allocator.aim_at(target);
        }
        self.allocator.begin_block(id, placement);
        x64!(self.allocator.assembler; =>self.labels[id]);
    }

    /// Whether the block ends by jumping back to the start of a loop.
    pub fn closes_loop(&self, end: End) -> bool {
        matches!(end, End::Jump(target) if self.allocator.prepared.layout.loops[target].is_some() && self.placements[target].is_some())
    }

    /// `final_check` is a deadline check that closes a loop, and can serve as its jump.
    pub fn end_block(&mut self, end: End, final_check: Option<Point>, next: Option<BlockId>) {
        match end {
            End::Missing => unreachable!("the block is not reached"),
            End::Jump(target) => {
                self.prepare_for(target, final_check.is_some());
                if let Some(point) = final_check {
                    self.test_clock();
                    x64!(self.allocator.assembler; js =>self.labels[target]);
                    let site = Site::Due(self.snapshot(point));
                    self.call_runtime(site);
                }
                self.update_clock(
                    self.placements[target]
                        .as_ref()
                        .expect("it was just prepared")
                        .unclocked,
                );
                self.jump(target, next);
            }
            End::Branch(test, [then, otherwise], _) => {
                let condition = self.allocator.compare(test);
                self.prepare_for(then, false);
                self.prepare_for(otherwise, false);
                let (condition, far, near) = if next == Some(then) {
                    (condition.negated(), otherwise, then)
                } else {
                    (condition, then, otherwise)
                };
                self.allocator
                    .assembler
                    .jump_if(condition, self.labels[far]);
                self.jump(near, next);
            }
            End::Exit(point) => {
                let site = Site::Exit(self.snapshot(point));
                self.call_runtime(site);
            }
            End::Goto(target) => {
                self.leave_for(target);
                self.jump_to_code();
            }
            End::Pause(target) => {
                self.leave_for(target);
                x64!(self.allocator.assembler; jmp QWORD [r14 + frame!(routines.missing)]);
            }
            End::Return(target) => {
                self.leave_for(target);
                x64!(self.allocator.assembler; ret);
            }
        }
    }

    /// Settles where the state is when `target` starts, and puts it there. For a block with one way in, that is no code.
    fn prepare_for(&mut self, target: BlockId, may_exit: bool) {
        let prepared = self.allocator.prepared;
        let is_needed =
            |slot: usize| may_exit || prepared.needs[target].includes(prepared.slots.list[slot]);
        if self.is_merge(target) {
            let placement: &Placement = self.placements[target]
                .get_or_insert_with(|| self.allocator.choose_placement(target));
            self.allocator.conform(placement, is_needed);
        } else {
            self.placements[target] = Some(self.allocator.placement.carried_over(is_needed));
        }
    }

    fn jump(&mut self, target: BlockId, next: Option<BlockId>) {
        if next != Some(target) {
            x64!(self.allocator.assembler; jmp =>self.labels[target]);
        }
    }

    /// Puts a guest address in eax, and brings the state and the clock up to date.
    fn leave_for(&mut self, target: Value) {
        let operand = self.allocator.int(target, false);
        self.allocator.assembler.copy(RAX, operand, false);
        self.allocator.write_back_all();
        self.update_clock(0);
    }

    pub fn jump_to_code(&mut self) {
        x64!(self.allocator.assembler; test al, 3; jnz =>self.missing);
        self.allocator.assembler.look_up_code();
        x64!(self.allocator.assembler; jmp rdx);
    }

    pub fn call(&mut self, target: Value, return_to: u32) {
        let is_aligned = matches!(self.allocator.int(target, false), Operand::Constant(address) if address.is_multiple_of(4));
        self.leave_for(target);
        let assembler = &mut self.allocator.assembler;
        if !is_aligned {
            x64!(assembler; test al, 3; jnz =>self.missing);
        }
        x64!(assembler; cmp rsp, [r14 + frame!(stack_limit)]; jb =>self.missing);
        assembler.look_up_code();
        x64!(assembler; call rdx; cmp eax, return_to as i32; jne =>self.dispatch);
    }

    /// Adds to the clock register all but `unclocked`.
    pub fn update_clock(&mut self, unclocked: i64) {
        let difference =
            std::mem::replace(&mut self.allocator.placement.unclocked, unclocked) - unclocked;
        match self
            .allocator
            .assembler
            .encodable(Operand::Constant(difference as u64), true)
        {
            Operand::Constant(0) => {}
            Operand::Constant(_) => x64!(self.allocator.assembler; add r15, difference as i32),
            _ => x64!(self.allocator.assembler; add r15, rdx),
        }
    }

    /// Brings the clock up to date, and leaves the sign flag set if there is time left.
    fn test_clock(&mut self) {
        if self.allocator.placement.unclocked == 0 {
            x64!(self.allocator.assembler; test r15, r15);
        }
        self.update_clock(0);
    }

    pub fn exit_if_due(&mut self, point: Point) {
        self.test_clock();
        let site = Site::Due(self.snapshot(point));
        let (stub, resume) = self.detour(site);
        x64!(self.allocator.assembler; jns =>stub; =>resume);
    }
}
