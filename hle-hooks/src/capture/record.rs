//! Making a capture of a call while it runs, with every access traced.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use twinstep_ee_core::Gpr;
use twinstep_image::{SymbolKind, Symbols};
use twinstep_machine::Machine;

use super::{Binding, Block, Callee, Capture, FORMAT, Named, Registers, Step, VERSION};
use crate::bind::BoundHook;
use crate::check::body::Body;
use crate::check::byte_set::{ByteSet, LineBytes, Piece};
use crate::hardware::{Access, Effect, Hardware, PAGE};
use crate::task::Target;

/// A call that has more steps, or whose steps touch more lines in all, is not captured.
const MAX_LINES: usize = 1 << 19;

/// Some bytes of some lines.
#[derive(Default)]
struct Bytes(BTreeMap<u32, (u64, LineBytes)>);

impl Bytes {
    fn set(&mut self, piece: Piece, bytes: &LineBytes) {
        let (mask, line) = self.0.entry(piece.line).or_insert((0, [0; _]));
        piece.copy(bytes, line);
        *mask |= piece.mask;
    }

    /// The bytes of `piece` that have no value yet.
    fn unset(&self, piece: Piece) -> Piece {
        piece.only(self.0.get(&piece.line).map_or(!0, |(mask, _)| !mask))
    }

    /// The runs of bytes side by side that lie in `pages`.
    fn blocks(&self, pages: &BTreeSet<u32>) -> Vec<Block> {
        let mut blocks: Vec<Block> = Vec::new();
        for (&line, &(mask, ref bytes)) in self
            .0
            .iter()
            .filter(|(line, _)| pages.contains(&page_of(**line)))
        {
            for index in (Piece { line, mask }).indices() {
                let address = line + index as u32;
                match blocks.last_mut() {
                    Some(last) if last.address + last.bytes.len() as u32 == address => {
                        last.bytes.push(bytes[index])
                    }
                    _ => blocks.push(Block {
                        address,
                        bytes: vec![bytes[index]],
                    }),
                }
            }
        }
        blocks
    }
}

/// What other code has done during one step, or in the body before it.
#[derive(Default)]
struct Effects {
    reads: Bytes,
    writes: Bytes,
}

fn page_of(address: u32) -> u32 {
    address - address % PAGE
}

pub(crate) struct Recording {
    registers: Registers,
    stack_room: u32,
    /// The pages that the body has touched or passed to an import.
    pages: BTreeSet<u32>,
    /// What was at the entry in each byte that has since been stored to.
    first: Bytes,
    effects: Effects,
    callee: Option<Callee>,
    steps: Vec<(Callee, Effects, [u64; 3])>,
    lines: usize,
    /// A replay has no devices.
    has_touched_device: bool,
}

impl Recording {
    /// For the call that the machine is about to enter.
    pub fn new(machine: &Machine, stack_room: u32) -> Box<Self> {
        let registers = &machine.ee().cpu.registers;
        let around = [machine.register(Gpr::RA) as u32, machine.stack_pointer()];
        Box::new(Self {
            registers: Registers {
                general: std::array::from_fn(|index| registers.mips.gpr[index].halves()),
                floats: std::array::from_fn(|index| machine.float_register(index)),
                vectors: registers.vu0.registers.vf.map(|vector| vector.halves()),
            },
            pages: (around
                .into_iter()
                .filter_map(|address| machine.fold(address)))
            .map(page_of)
            .collect(),
            stack_room,
            first: Bytes::default(),
            effects: Effects::default(),
            callee: None,
            steps: Vec::new(),
            lines: 0,
            has_touched_device: false,
        })
    }

    pub fn observe(&mut self, access: &Access, is_by_body: bool) {
        let piece = access.piece;
        if is_by_body {
            self.pages.insert(page_of(piece.line));
        }
        match access.effect {
            Effect::Change { .. } | Effect::Run { .. } => {
                let mut room = None;
                let [old, new] = access.lines(&mut room);
                self.first.set(self.first.unset(piece), old);
                if !is_by_body {
                    self.effects.writes.set(piece, new);
                }
            }
            Effect::Read if self.callee.is_some() => self
                .effects
                .reads
                .set(self.effects.writes.unset(piece), &[0; _]),
            Effect::Read => {}
        }
    }

    pub fn begin_step(&mut self, target: Target, arguments: impl Iterator<Item = Range<u32>>) {
        (self.pages).extend(arguments.map(|range| page_of(range.start)));
        match target {
            Target::Function(address) => self.callee = Some(Callee::Function(address)),
            Target::Syscall(number) => self.callee = Some(Callee::Syscall(number)),
            _ => self.has_touched_device = true,
        }
    }

    pub fn end_step(&mut self, machine: &Machine) {
        let effects = std::mem::take(&mut self.effects);
        self.lines += 1 + effects.reads.0.len() + effects.writes.0.len();
        let [first, second] = [Gpr::V0, Gpr::V1].map(|register| machine.register(register));
        if let Some(callee) = self.callee.take().filter(|_| self.lines <= MAX_LINES) {
            (self.steps).push((
                callee,
                effects,
                [first, second, machine.float_register(0).into()],
            ));
        }
    }

    /// The capture of a call that has ended, unless it cannot be replayed.
    pub fn finish(
        mut self,
        machine: &Machine,
        symbols: &Symbols,
        hook: &BoundHook,
        body: &Body,
        touched_by_hook: &ByteSet,
    ) -> Option<Capture> {
        if self.callee.is_some() {
            self.end_step(machine);
        }
        if self.has_touched_device || self.lines > MAX_LINES {
            tracing::warn!(
                "a call of {} is not captured: it touches a device, or too much memory",
                hook.name()
            );
            return None;
        }
        let code = (body.code.iter().flat_map(|&pc| [pc, pc.wrapping_add(4)]))
            .filter_map(|pc| machine.fold(pc));
        let touched = touched_by_hook.pieces().map(|piece| piece.line);
        self.pages.extend(code.chain(touched).map(page_of));
        let step = |(callee, effects, results): &(Callee, Effects, [u64; 3])| Step {
            callee: *callee,
            reads: (effects.reads.blocks(&self.pages).iter())
                .map(|block| (block.address, block.bytes.len() as u32))
                .collect(),
            writes: effects.writes.blocks(&self.pages),
            results: *results,
        };
        let bindings = hook.found.iter().map(|(declaration, extent)| Binding {
            name: declaration.symbol.name.to_owned(),
            published: declaration.symbol.published,
            address: extent.address,
            size: extent.size,
        });
        Some(Capture {
            format: FORMAT.to_owned(),
            version: VERSION,
            hook: hook.name().to_owned(),
            address: hook.address(),
            bindings: bindings.collect(),
            symbols: self.symbols(machine, symbols),
            pages: self
                .pages
                .iter()
                .map(|&page| self.page_at_entry(machine, page))
                .collect(),
            steps: self.steps.iter().map(step).collect(),
            registers: self.registers,
            stack_room: Some(self.stack_room),
        })
    }

    fn page_at_entry(&self, machine: &Machine, address: u32) -> Block {
        let mut bytes = machine.bytes(address, PAGE as usize).to_vec();
        for (&line, &(mask, ref first)) in self.first.0.range(address..address + PAGE) {
            let present = bytes[(line - address) as usize..].first_chunk_mut();
            Piece { line, mask }.copy(first, present.expect("a page is made of whole lines"));
        }
        Block { address, bytes }
    }

    fn symbols(&self, machine: &Machine, symbols: &Symbols) -> Vec<Named> {
        let is_wanted = |symbol: &&twinstep_image::Symbol| {
            let last = symbol.address.saturating_add(symbol.size.max(1) - 1);
            self.pages
                .range(page_of(symbol.address)..=last)
                .next()
                .is_some()
                && symbols.is_resident(symbol, |address| machine.peek_word(address))
        };
        let named = |symbol: &twinstep_image::Symbol| Named {
            name: symbol.mangled.clone(),
            address: symbol.address,
            size: symbol.size,
            is_function: symbol.kind == SymbolKind::Function,
        };
        symbols.all().iter().filter(is_wanted).map(named).collect()
    }
}
