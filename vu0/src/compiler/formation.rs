//! Records a microprogram as one region. Its blocks stand for positions, so each knows what is in the pipelines.

use crate::pair::Pair;
use crate::position::{Events, Issued, Position};
use crate::{Breaks, Lower, Unit, elementary};
use rustc_hash::FxHashMap;
use std::collections::{BTreeSet, VecDeque};
use twinstep_jit::{BlockId, Condition, Elapsed, Ops, Point, Recorder, Region};

/// A region takes in no more than this many pairs' worth of work. What lies beyond gets a region of its own.
const MOST_PAIRS: usize = 1024;
/// How often a branch is guessed to be taken.
const BACKWARD_ODDS: f32 = 0.9;
const FORWARD_ODDS: f32 = 0.4;
const RETURN_ODDS: f32 = 0.99;

/// What the value that compiled code carries to an exit means.
#[derive(Clone, Copy)]
pub(super) enum Carried {
    Nothing,
    /// The address of XGKICK's packet.
    Kick,
    /// Where the last pair branches to.
    Target,
}

/// A point at which compiled code stops.
#[derive(Clone, Copy)]
pub(super) struct Exit {
    pub position: Position,
    pub events: Events,
    pub carried: Carried,
}

pub(super) struct Formed {
    pub region: Region,
    /// Where it can be entered. The caller chooses by putting an index in TPC, which is free while code runs.
    pub entries: Vec<Position>,
    /// The addresses of the pairs that the code depends on.
    pub sources: BTreeSet<u16>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Node {
    position: Position,
    /// Where the unfinished calls return to, the innermost first. So each call gets its own copy of a subroutine.
    returns: [Option<u16>; 2],
}

struct Formation<'a> {
    recorder: Recorder,
    unit: Unit,
    breaks: Breaks,
    code: &'a [u64],
    heads: &'a BTreeSet<u16>,
    exits: &'a mut Vec<Exit>,
    blocks: FxHashMap<Node, BlockId>,
    waiting: VecDeque<(Node, BlockId)>,
    entries: Vec<(Position, BlockId)>,
    sources: BTreeSet<u16>,
    pairs: usize,
}

/// Records all that can be reached from `position`, and appends its points to `exits`. The region stops on its way
/// into a loop at one of `heads`, and can be entered there.
pub(super) fn form(
    (unit, breaks): (Unit, Breaks),
    (code, heads): (&[u64], &BTreeSet<u16>),
    position: Position,
    exits: &mut Vec<Exit>,
) -> Formed {
    let mut formation = Formation {
        recorder: Recorder::new(),
        unit,
        breaks,
        code,
        heads,
        exits,
        blocks: FxHashMap::default(),
        waiting: VecDeque::new(),
        entries: Vec::new(),
        sources: BTreeSet::new(),
        pairs: 0,
    };
    let dispatch = formation.recorder.new_block();
    formation.recorder.jump(dispatch);
    formation.entry(Node {
        position,
        returns: [None; 2],
    });
    while let Some((node, block)) = formation.waiting.pop_front() {
        formation.recorder.switch_to(block);
        formation.record(node);
    }
    formation.record_dispatch(dispatch);
    Formed {
        region: formation.recorder.finish(),
        entries: formation.entries.iter().map(|entry| entry.0).collect(),
        sources: formation.sources,
    }
}

impl Formation<'_> {
    fn block(&mut self, node: Node) -> BlockId {
        *self.blocks.entry(node).or_insert_with(|| {
            let block = self.recorder.new_block();
            self.waiting.push_back((node, block));
            block
        })
    }

    /// The block for a node at which the region can also be entered.
    fn entry(&mut self, node: Node) -> BlockId {
        let block = self.block(node);
        if self.entries.iter().all(|entry| entry.0 != node.position) {
            self.entries.push((node.position, block));
        }
        block
    }

    fn record_dispatch(&mut self, mut block: BlockId) {
        let recorder = &mut self.recorder;
        for (index, &(_, target)) in self.entries.iter().enumerate() {
            recorder.switch_to(block);
            if index + 1 < self.entries.len() {
                let (chosen, index) = (recorder.get(self.unit.pc()), recorder.int(index as u64));
                let is_chosen = recorder.compare(Condition::Equal, chosen, index);
                // The way in from the start is to decide where a loop keeps its registers.
                let [then, otherwise] = recorder.fork(is_chosen, 0.999);
                recorder.switch_to(then);
                block = otherwise;
            }
            recorder.jump(target);
        }
    }

    /// Records pairs until the block has ended.
    fn record(&mut self, mut node: Node) {
        loop {
            let cursor = node.position.cursor;
            let mut read = |pc| {
                self.sources.insert(pc);
                self.code[usize::from(pc)]
            };
            let pair = Pair::fetch(self.unit, cursor, &mut read);
            let Some(pair) = pair.ok().filter(|_| self.pairs < MOST_PAIRS) else {
                return self.exit(node, Events::default(), Carried::Nothing);
            };
            // The EFU takes about a step of arithmetic for every two cycles.
            let efu_cycles = pair.lower.and_then(elementary::latency).unwrap_or(0);
            self.pairs += 1 + usize::from(efu_cycles / 2);
            let recorder = &mut self.recorder;
            let issued = node.position.issue(recorder, self.unit, self.breaks, &pair);
            recorder.advance(Elapsed {
                cycles: issued.cycles,
                instructions: 1,
            });
            if let Some(address) = issued.kick {
                recorder.carry(address);
                return self.exit(node, issued.events, Carried::Kick);
            }
            if issued.branch.is_some() {
                return self.record_branch(node, cursor.pc, &pair, &issued);
            }
            if issued.events != Events::default() || self.is_at_head(node) {
                return self.end_block(node, issued.events);
            }
        }
    }

    /// Ends the block after the branch at `pc`, and records the delay slot for where it is taken.
    fn record_branch(&mut self, node: Node, pc: u16, pair: &Pair, issued: &Issued<Recorder>) {
        let (condition, target) = issued.branch.expect("the pair branches");
        let (events, recorder) = (issued.events, &mut self.recorder);
        let mut taken = node;
        let destination = if let Some(constant) = recorder.constant(target) {
            let destination = self.unit.wrap_pc(constant);
            if recorder.constant(condition).is_none() {
                let odds = [FORWARD_ODDS, BACKWARD_ODDS][usize::from(destination <= pc)];
                let [then, otherwise] = recorder.fork(condition, odds);
                recorder.switch_to(otherwise);
                self.end_block(node, events);
                self.recorder.switch_to(then);
            }
            destination
        } else {
            recorder.carry(target);
            let Some(link) = node.returns[0].filter(|_| pair.lower == Some(Lower::Jr)) else {
                return self.exit(node, events, Carried::Target);
            };
            let returns = recorder.compare(Condition::Equal, target, recorder.int(link.into()));
            let [then, otherwise] = recorder.fork(returns, RETURN_ODDS);
            recorder.switch_to(otherwise);
            self.exit(node, events, Carried::Target);
            self.recorder.switch_to(then);
            taken.returns = [node.returns[1], None];
            link
        };
        if matches!(pair.lower, Some(Lower::Bal | Lower::Jalr)) {
            let link = self.unit.wrap_pc(u64::from(pc) + 2);
            taken.returns = [Some(link), node.returns[0]];
        }
        taken.position.cursor.delayed_target = Some(destination);
        match events == Events::default() {
            true => self.record(taken),
            false => self.end_block(taken, events),
        }
    }

    fn end_block(&mut self, node: Node, events: Events) {
        if events.stop.is_some() || events.releases {
            return self.exit(node, events, Carried::Nothing);
        }
        if !events.went_back && self.is_at_head(node) {
            self.entry(node);
            return self.exit(node, events, Carried::Nothing);
        }
        let target = if events.went_back {
            let point = self.point(node, events, Carried::Nothing);
            self.recorder.exit_if_due(point);
            self.entry(node)
        } else {
            self.block(node)
        };
        self.recorder.jump(target);
    }

    fn is_at_head(&self, Node { position, .. }: Node) -> bool {
        self.heads.contains(&position.cursor.pc) && position.is_at_start_of(position.cursor.pc)
    }

    fn exit(&mut self, node: Node, events: Events, carried: Carried) {
        let point = self.point(node, events, carried);
        self.recorder.exit(point);
    }

    fn point(&mut self, node: Node, events: Events, carried: Carried) -> Point {
        self.exits.push(Exit {
            position: node.position,
            events,
            carried,
        });
        Point(self.exits.len() as u32 - 1)
    }
}
