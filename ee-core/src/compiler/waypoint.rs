//! What a point in compiled code stands for in the guest's program.

use crate::{Cpu, Pipeline, Position, Transfer, TransferKind};
use twinstep_jit::Counter;

/// A transfer whose target may be known only when it runs. Compiled code then carries the target.
#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    pub from: u32,
    pub to: Option<u32>,
    pub kind: TransferKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    /// Before an instruction, which is in the edge's delay slot if there is an edge.
    Instruction,
    /// The same, on an edge that had never been taken when the code was compiled.
    UnseenEdge,
    /// At the start of a loop, where a register has more bits than was expected, or a divider is at work.
    WrongGuess,
    /// At the end of the edge, before the deadline is looked at.
    Arrival,
    /// The same, for an edge with no delay slot that had never been taken.
    UnseenArrival,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Waypoint {
    pub purpose: Purpose,
    /// The instruction's address. An arrival has none.
    pub pc: u32,
    pub edge: Option<Edge>,
    pub pipeline: Pipeline,
    /// The instructions that have run since compiled code last counted.
    pub uncounted: Option<Counter>,
}

impl Waypoint {
    pub fn transfer(&self, carried: u32) -> Option<Transfer> {
        self.edge.map(|Edge { from, to, kind }| Transfer {
            from,
            to: to.unwrap_or(carried),
            kind,
        })
    }

    /// Puts the processor here.
    pub fn place(&self, cpu: &mut Cpu, carried: u32) {
        match (self.purpose, self.transfer(carried)) {
            (Purpose::Arrival | Purpose::UnseenArrival, Some(transfer)) => cpu.jump_to(transfer.to),
            (_, pending) => {
                (cpu.position, cpu.pipeline) = (
                    Position {
                        pc: self.pc,
                        pending,
                    },
                    self.pipeline,
                )
            }
        }
    }
}
