//! Records a region: the code that the profile leads to from one address, with small callees inlined.
//!
//! A block runs from wherever it is entered to the next branch, so blocks may share their tails. The delay slot is
//! recorded on each edge, after the branch, where its place in the program is a constant.

use super::emitter::{Emitter, Fetched, Path};
use super::inlining::is_small;
use super::profile::{Branch, Profile};
use super::waypoint::{Edge, Purpose};
use crate::{Ee, Follower, Pipeline, Probe, TransferKind, Way};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;
use twinstep_jit::{BlockId, Condition, Ops, Value};
use twinstep_mips::{Core, Flow, Gpr};

/// A region takes no new block once it has this many instructions, and cuts one short at twice as many.
const MOST_INSTRUCTIONS: usize = 1500;
/// Past this many, no more calls are inlined.
const INLINING_BUDGET: usize = 900;
const DEEPEST_INLINING: usize = 4;

/// An address, and the return addresses of the inlined calls that led there.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Place {
    pc: u32,
    returns: Vec<u32>,
}

struct Formation<'a, 'b> {
    ee: &'a mut Ee,
    profile: &'a Profile,
    notes_transfers: bool,
    emitter: &'a mut Emitter<'b>,
    /// With the number of ways into each.
    blocks: FxHashMap<Place, (BlockId, u32)>,
    /// The general registers that the region reads, a bit for each.
    read_registers: u32,
    waiting: VecDeque<(Place, BlockId)>,
    /// Where the region has offered to be entered.
    entries: FxHashSet<u32>,
    /// The return addresses of the block that is being recorded.
    returns: Vec<u32>,
    /// Whether the next instruction is recorded in spite of its breakpoint.
    resumes: bool,
}

/// Records from the guest's next instruction. Returns where the other blocks start, but for those of inlined calls.
pub(super) fn form(
    ee: &mut Ee,
    profile: &Profile,
    emitter: &mut Emitter,
    notes_transfers: bool,
) -> Vec<u32> {
    let start = ee.cpu.pc();
    let resumes = ee.has_breakpoint(start);
    let mut formation = Formation {
        ee,
        profile,
        notes_transfers,
        emitter,
        blocks: FxHashMap::default(),
        read_registers: 0,
        waiting: VecDeque::new(),
        entries: FxHashSet::default(),
        returns: Vec::new(),
        resumes,
    };
    let first = formation.block_at(start, Vec::new());
    if resumes {
        // A loop back to the breakpoint stops there.
        formation.blocks.clear();
    }
    while let Some((place, block)) = formation.waiting.pop_front() {
        formation.resume(block, Path::default());
        formation.returns = place.returns;
        if !profile.is_unusual_at(place.pc) {
            let point = formation.emitter.point(Purpose::WrongGuess, place.pc, None);
            formation.emitter.recorder.allow_guess(point);
        }
        formation.block(place.pc);
    }
    formation.resume(BlockId::ENTRY, Path::default());
    if !resumes
        && formation.blocks[&Place {
            pc: start,
            returns: Vec::new(),
        }]
            .1
            > 1
        && !profile.is_unusual_at(start)
    {
        formation.expect_words(start);
    }
    formation.emitter.recorder.jump(first);
    let is_covered = |place: &Place| place.pc != start && place.returns.is_empty();
    Vec::from_iter(
        formation
            .blocks
            .into_keys()
            .filter(is_covered)
            .map(|place| place.pc),
    )
}

/// The instruction at `pc`, if compiled code may run it.
pub(super) fn fetch(ee: &mut Ee, pc: u32) -> Option<Fetched> {
    let (offset, decoded) = ee.look_ahead(pc)?;
    Some(Fetched {
        pc,
        offset,
        word: decoded.word,
        instruction: decoded.instruction,
        demand: decoded.demand,
    })
}

impl Formation<'_, '_> {
    fn address(&self, address: u32) -> Value {
        self.emitter.recorder.int(address as i32 as u64)
    }

    fn resume(&mut self, block: BlockId, path: Path) {
        self.emitter.recorder.switch_to(block);
        self.emitter.path = path;
    }

    /// Has a loop at the region's start test once that its registers hold 32-bit numbers, if they do now. That saves
    /// it extending signs in every round.
    fn expect_words(&mut self, start: u32) {
        let point = self.emitter.point(Purpose::WrongGuess, start, None);
        let recorder = &mut self.emitter.recorder;
        recorder.begin_instruction(start, point, None);
        let read = (1..32).filter(|number| self.read_registers >> number & 1 != 0);
        for register in read.map(Gpr::new) {
            let present = self.ee.cpu.gpr(register);
            if present == present as i32 as u64 {
                let value = recorder.gpr(register);
                let word = recorder.signed32(value);
                recorder.restart_if(recorder.compare(Condition::NotEqual, value, word));
                recorder.set_gpr(register, word);
            }
        }
    }

    fn block_at(&mut self, pc: u32, returns: Vec<u32>) -> BlockId {
        let (block, ways_in) =
            self.blocks
                .entry(Place { pc, returns })
                .or_insert_with_key(|place| {
                    let block = self.emitter.recorder.new_block();
                    self.waiting.push_back((place.clone(), block));
                    (block, 0)
                });
        *ways_in += 1;
        *block
    }

    fn jump(&mut self, pc: u32, returns: Vec<u32>) {
        let block = self.block_at(pc, returns);
        self.emitter.count_run();
        self.emitter.recorder.jump(block);
    }

    fn exit(&mut self, purpose: Purpose, pc: u32, edge: Option<Edge>) {
        let point = self.emitter.point(purpose, pc, edge);
        self.emitter.recorder.exit(point);
    }

    fn block(&mut self, start: u32) {
        if !self.resumes && self.ee.has_breakpoint(start) {
            return self.emitter.recorder.pause(self.address(start));
        }
        // An entry that left at once for its own address would loop for ever.
        if self.is_full() && !self.entries.contains(&start) {
            // The clock register must be looked at now and then, even where the deadline is not.
            let here = self.emitter.point(Purpose::Instruction, start, None);
            self.emitter.recorder.exit_if_due(here);
            return self.leave(self.address(start));
        }
        for pc in (start..).step_by(4) {
            let fetched =
                (self.fetch(pc)).filter(|_| self.emitter.words.len() < 2 * MOST_INSTRUCTIONS);
            let is_branch = fetched.is_some_and(|fetched| fetched.instruction.has_delay_slot());
            match (fetched, is_branch.then(|| self.fetch(pc + 4))) {
                (Some(fetched), None) => {
                    let is_performed = self.record(&fetched, None).is_none();
                    if is_performed && self.emitter.path.pipeline == Pipeline::default() {
                        self.offer_entry(pc + 4, &self.returns.clone());
                    }
                }
                (Some(branch), Some(Some(slot))) if !slot.instruction.has_delay_slot() => {
                    return self.branch(&branch, &slot);
                }
                _ => return self.exit(Purpose::Instruction, pc, None),
            }
        }
    }

    fn fetch(&mut self, pc: u32) -> Option<Fetched> {
        let stops = !std::mem::take(&mut self.resumes) && self.ee.has_breakpoint(pc);
        fetch(self.ee, pc).filter(|_| !stops)
    }

    fn is_full(&self) -> bool {
        self.emitter.words.len() >= MOST_INSTRUCTIONS
    }

    fn offer_entry(&mut self, pc: u32, returns: &[u32]) {
        // One that paused at once would go on doing so after its breakpoint had gone.
        if returns.is_empty() && !self.is_full() && !self.ee.has_breakpoint(pc) {
            self.entries.insert(pc);
            self.emitter.recorder.offer_entry(pc);
        }
    }

    fn record(&mut self, fetched: &Fetched, edge: Option<Edge>) -> Option<Flow<Value>> {
        self.read_registers |= fetched.demand.registers()[0] as u32;
        let reaches_device =
            fetched.demand.may_access() && self.profile.is_left_to_interpreter(fetched.pc);
        let stack_move =
            (fetched.demand.stack_move(fetched.word)).filter(|_| self.ee.memory.is_summarising());
        // A delay slot has no point after it but the arrival, so there the interpreter traces the move.
        let is_performed = reaches_device || stack_move.is_some() && edge.is_some();
        let flow = self.emitter.instruction(fetched, edge, is_performed)?;
        if let (Some(is_relative), Flow::Next) = (stack_move, &flow) {
            let after = self
                .emitter
                .point(Purpose::Instruction, fetched.pc + 4, None);
            let recorder = &mut self.emitter.recorder;
            recorder.note(
                None,
                [recorder.int(is_relative.into()), recorder.gpr(Gpr::SP)],
                after,
            );
        }
        Some(flow)
    }

    fn probe(&self, edge: Edge) -> Option<Probe> {
        let way = Way::of(edge.from, edge.kind).filter(|_| self.ee.memory.is_summarising())?;
        self.ee.memory.trace.probes.get(&way).copied()
    }

    fn branch(&mut self, branch: &Fetched, slot: &Fetched) {
        let from = branch.pc;
        let seen = self.profile.branch(from).cloned().unwrap_or_default();
        let Some(flow) = self.record(branch, None) else {
            // The interpreter has started the branch, and so goes on itself.
            return self.leave(self.address(slot.pc));
        };
        let kind = TransferKind::when_taken(&flow);
        match flow {
            Flow::Next => unreachable!("the instruction has a delay slot"),
            Flow::Jump { target, .. } => self.follow(
                Edge {
                    from,
                    to: Some(target),
                    kind,
                },
                slot,
                None,
            ),
            Flow::Branch {
                taken,
                target,
                likely,
                ..
            } => {
                let odds = (seen.taken() as f32 + 0.1)
                    / (seen.taken() as f32 + seen.not_taken as f32 + 0.2);
                let ([then, otherwise], path) =
                    (self.emitter.recorder.fork(taken, odds), self.emitter.path);
                self.resume(then, path);
                self.emitter.guess(branch, &flow, kind, odds);
                self.follow_if(
                    seen.taken() > 0,
                    Edge {
                        from,
                        to: Some(target),
                        kind,
                    },
                    Some(slot),
                );
                self.resume(otherwise, path);
                let edge = Edge {
                    from,
                    to: Some(from + 8),
                    kind: TransferKind::NotTaken,
                };
                self.emitter.guess(branch, &flow, edge.kind, 1.0 - odds);
                self.follow_if(seen.not_taken > 0, edge, Some(slot).filter(|_| !likely));
            }
            Flow::JumpRegister {
                register,
                mut target,
                links,
            } => {
                self.emitter.guess(branch, &flow, kind, 1.0);
                let path = self.emitter.path;
                // A link into the same register has already overwritten the target.
                let can_guard = !(links && branch.word.rd() == register);
                let mut targets = self.expected_targets(kind, &seen);
                targets.retain(|_| can_guard);
                // After a call nothing is known, which would hold for all code that it leads back to.
                let is_call_unseen = kind == TransferKind::Call
                    && seen.elsewhere == 0
                    && (1..=targets.len()).contains(&seen.targets().len());
                for (expected, odds) in targets {
                    let matches = self.emitter.recorder.compare(
                        Condition::Equal,
                        target,
                        self.address(expected),
                    );
                    let [then, otherwise] = self.emitter.recorder.fork(matches, odds);
                    self.resume(then, path);
                    self.follow(
                        Edge {
                            from,
                            to: Some(expected),
                            kind,
                        },
                        slot,
                        None,
                    );
                    self.resume(otherwise, path);
                    target = self
                        .emitter
                        .recorder
                        .signed32(self.emitter.recorder.gpr(register));
                }
                self.emitter.recorder.carry(target);
                let edge = Edge {
                    from,
                    to: None,
                    kind,
                };
                match is_call_unseen {
                    true => self.exit(Purpose::UnseenEdge, slot.pc, Some(edge)),
                    false => self.follow(edge, slot, Some(target)),
                }
            }
        }
    }

    /// The targets of a jump through a register that are worth a test each, with the odds that the test holds.
    fn expected_targets(&self, kind: TransferKind, seen: &Branch) -> Vec<(u32, f32)> {
        if kind == TransferKind::Return {
            return self
                .returns
                .last()
                .map(|&address| (address, 0.999))
                .into_iter()
                .collect();
        }
        let mut left = seen.taken() as f32;
        if seen.elsewhere as f32 > left / 4.0 {
            return Vec::new();
        }
        let targets = seen
            .targets()
            .into_iter()
            .filter(|&(target, _)| kind != TransferKind::Call || self.inlines(target));
        let with_odds = targets.map(|(target, count)| {
            let odds = count as f32 / (left + 0.1);
            left -= count as f32;
            (target, odds)
        });
        with_odds.collect()
    }

    fn follow_if(&mut self, was_seen: bool, edge: Edge, slot: Option<&Fetched>) {
        let probe = self.probe(edge);
        match (slot, was_seen && probe != Some(Probe::Once)) {
            (Some(slot), true) => self.follow(edge, slot, None),
            (Some(slot), false) => self.exit(Purpose::UnseenEdge, slot.pc, Some(edge)),
            (None, true) => {
                if probe.is_some() {
                    self.emitter.count_run();
                    let arrival = self.emitter.point(Purpose::Arrival, 0, Some(edge));
                    self.emitter
                        .recorder
                        .note(None, [self.address(0); 2], arrival);
                }
                self.jump(edge.from + 8, self.returns.clone())
            }
            (None, false) => self.exit(Purpose::UnseenArrival, edge.from + 8, Some(edge)),
        }
    }

    /// Records an edge from its delay slot on. If its target is not constant, that is `computed`, and has been carried.
    fn follow(&mut self, edge: Edge, slot: &Fetched, computed: Option<Value>) {
        let is_compiled = self.record(slot, Some(edge)).is_some();
        self.emitter.count_run();
        let target = match (edge.to, computed) {
            (Some(address), _) => self.address(address),
            (None, Some(target)) if is_compiled => target,
            (None, _) => self.emitter.recorder.carried(),
        };
        let (trace, is_probed) = (&self.ee.memory.trace, self.probe(edge).is_some());
        let summarises = self.ee.memory.is_summarising();
        let is_summarised = is_probed || summarises && Way::of(edge.from, edge.kind).is_none();
        let is_noted = is_compiled
            && (self.notes_transfers && trace.includes(edge.kind, edge.to) || is_summarised);
        let site =
            (trace.follower.is_some() && !summarises).then(|| Follower::site(edge.from, edge.kind));
        let may_go_backward = edge.to.is_none_or(|to| to <= edge.from);
        if is_noted || may_go_backward {
            let arrival = self.emitter.point(Purpose::Arrival, 0, Some(edge));
            let recorder = &mut self.emitter.recorder;
            if is_noted {
                recorder.note(site, [target, recorder.gpr(Gpr::SP)], arrival);
            }
            if may_go_backward {
                recorder.exit_if_due(arrival);
            }
        }
        let mut returns = self.returns.clone();
        match (edge.kind, edge.to) {
            (TransferKind::Call, Some(callee)) if self.inlines(callee) => {
                returns.push(edge.from + 8);
                self.jump(callee, returns);
            }
            (TransferKind::Call, Some(callee)) if self.ee.has_breakpoint(callee) => {
                self.jump(callee, returns)
            }
            (TransferKind::Call, _) => self.call(target, edge.from + 8, returns),
            (TransferKind::Return, Some(address)) => {
                returns.pop();
                self.jump(address, returns);
            }
            (TransferKind::Return, None) if returns.is_empty() => {
                self.emitter.recorder.return_to(target)
            }
            (TransferKind::Return, None) => self.emitter.recorder.goto(target),
            (_, Some(address)) => self.jump(address, returns),
            (_, None) => self.leave(target),
        }
    }

    fn inlines(&self, callee: u32) -> bool {
        let has_room =
            self.emitter.words.len() < INLINING_BUDGET && self.returns.len() < DEEPEST_INLINING;
        has_room && is_small(callee, self.ee, self.profile)
    }

    fn call(&mut self, target: Value, return_to: u32, returns: Vec<u32>) {
        self.emitter.recorder.call(target, return_to);
        self.offer_entry(return_to, &returns);
        self.jump(return_to, returns);
    }

    /// Goes on in another region. From an inlined callee that is a call, since its return is expected here.
    fn leave(&mut self, target: Value) {
        let mut returns = self.returns.clone();
        match returns.pop() {
            Some(return_to) => self.call(target, return_to, returns),
            None => self.emitter.recorder.goto(target),
        }
    }
}
