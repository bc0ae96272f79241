//! A plan's two functions. One computes turns and changes only the frame. The other commits some of them.
#![allow(unsafe_code)]

use super::accesses::{Accesses, Reach, Starts};
use super::emitter::{ELEMENT_BYTES, Emitter, OBJECTIONS, Sink, Sinks, Sources};
use super::encoding::*;
use super::floats::TOLERANCE;
use super::frame::*;
use super::graph::{Binary, Node, Op};
use super::plan::Plan;
use super::routines::Routines;
use super::walk::Site;
use crate::backend::assembler::{Assembler, RAX, RDX, x64};
use crate::{Lanes, Vector};
use memmap2::{Mmap, MmapMut};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// It takes the frame, the state, the streams' starts, a count, and a distance from the frame.
type Function = extern "sysv64" fn(*mut Cell, *mut Vector, *const Starts, usize, usize) -> u64;

/// How far a run has got.
pub(super) struct Reached {
    /// The turns that nothing objects to.
    pub turns: usize,
    pub ends_loop: bool,
}

pub(super) struct Code {
    bytes: Mmap,
    /// Where the two functions start.
    entries: [usize; 2],
    pub frame: Frame,
    pub accesses: Accesses,
    pub detours: FxHashMap<Node, Site>,
    /// The size of the state.
    cells: usize,
    /// Two sets of results take turns: where each starts in the frame.
    results: [usize; 2],
    /// The staged columns of the paths' numbers, and of each index that loads are gathered by, with their offsets.
    pub path_numbers: Option<usize>,
    gathers: Vec<(usize, Range<i32>)>,
    starts: Starts,
    /// The turns that the last run has computed, and those of them whose results are still there.
    computed: usize,
    recent: Range<usize>,
}

/// What a turn leaves in a word.
#[derive(Clone, Copy)]
enum Left {
    Constant(u32),
    Result(usize),
}

struct Layout {
    words: Vec<(u16, Left)>,
    results: [usize; 2],
    /// A staged column for each store.
    stores: Vec<usize>,
}

impl Code {
    /// For a state of so many cells, which must have all the plan's words and its array.
    pub fn new(plan: Plan, cells: usize) -> Option<Self> {
        let (mut assembler, mut frame, mut sinks) = (
            Assembler::new(),
            Frame::new(!plan.unproven.is_empty()),
            Sinks::default(),
        );
        let array = plan.accesses.array;
        let read = plan.graph.ops.iter().filter_map(|op| match *op {
            Op::Word(word) => Some(word),
            _ => None,
        });
        assert!(
            read.chain(plan.words.keys().copied())
                .all(|word| usize::from(word) < 4 * cells)
        );
        assert!(usize::from(array.start.0) + usize::from(array.index_mask) < cells);

        let mut stage = |nodes: &[Node]| {
            let column = frame.add_column();
            for (cell, &node) in (column..).zip(nodes) {
                sinks
                    .entry(node)
                    .or_default()
                    .push(Sink::Store(Memory::cell(STAGE, cell)));
            }
            column
        };
        let stores = plan.stores.iter().map(|store| stage(&store.rows)).collect();
        let path_numbers = plan.path_numbers.map(|node| stage(&[node]));
        let gathers = (plan.gathers.iter())
            .map(|(&node, offsets)| (stage(&[node]), offsets.clone()))
            .collect();
        let goes_on = Sink::Store(Memory::cell(FRAME, GOES_ON));
        sinks.entry(plan.goes_on).or_default().push(goes_on);

        let roots = sinks
            .keys()
            .chain(plan.words.values())
            .chain(&plan.objections)
            .chain(&plan.unproven);
        let is_needed = plan.graph.needed_by(roots.copied());
        let mut sources = Sources {
            streams: &plan.accesses.streams,
            array: i32::from(array.start.0) * ELEMENT_BYTES,
            results: FxHashMap::default(),
        };
        let (words, count) = place_results(&plan, &is_needed, &mut sinks, &mut sources);
        let layout = Layout {
            words,
            results: [frame.add(count), frame.add(count)],
            stores,
        };

        let routines = Routines::assemble(&mut assembler, &mut frame);
        let compute = assembler.position();
        let emitter = Emitter::new(
            (&mut assembler, &mut frame),
            (&plan.graph, &sources),
            routines,
            OBJECTIONS,
        );
        emit_computing(emitter, &plan, (&layout, &sources), &is_needed, sinks);
        let commit = assembler.position();
        emit_committing(&mut assembler, &plan, &layout, &sources);

        let code = assembler.finish();
        let mut bytes = MmapMut::map_anon(code.len()).ok()?;
        bytes.copy_from_slice(&code);
        Some(Self {
            bytes: bytes.make_exec().ok()?,
            entries: [compute, commit],
            frame,
            accesses: plan.accesses,
            detours: plan.detours,
            cells,
            results: layout.results,
            path_numbers,
            gathers,
            starts: Starts::default(),
            computed: 0,
            recent: 0..0,
        })
    }

    pub fn starts(&self) -> &Starts {
        &self.starts
    }

    /// Computes up to so many turns. The state stays as it is. Gives nothing if a result has left the host's range, and
    /// it is not known in which turn.
    pub fn compute(&mut self, state: &mut [Vector], most_turns: usize) -> Option<Reached> {
        self.computed = 0;
        let most_turns = most_turns.min(MOST_TURNS).min(self.accesses.most_turns);
        let most_turns = self.accesses.start(state, &mut self.starts, most_turns);
        let rounds = most_turns.div_ceil(WIDTH);
        let mut reached = Reached {
            turns: 0,
            ends_loop: false,
        };
        if rounds > 0 {
            let [objected, ended, rounds_left, ..] = self.call(0, state, rounds, 0).to_le_bytes();
            if self.frame.has_left_range() {
                return None;
            }
            let first = (rounds - usize::from(rounds_left).max(1)) * WIDTH;
            let end = first + ended.trailing_zeros() as usize + 1;
            reached.turns = (first + objected.trailing_zeros() as usize)
                .min(end)
                .min(most_turns);
            reached.ends_loop = reached.turns == end;
            self.recent = first.saturating_sub(WIDTH)..first + WIDTH;
        }
        self.computed = reached.turns;
        Some(reached)
    }

    /// What the first `turns` of the last run have loaded apart from the streams.
    pub fn gathered(&self, turns: usize) -> impl Iterator<Item = Reach> {
        let size = i32::from(self.accesses.array.index_mask) + 1;
        self.gathers.iter().map(move |(column, offsets)| {
            let indices = (0..turns).map(|turn| self.frame.staged(*column, turn) as i32);
            let (least, most) = indices.fold((i32::MAX, 0), |(least, most), index| {
                (least.min(index), most.max(index))
            });
            let elements = least + offsets.start..most + offsets.end;
            let wraps = elements.start < 0 || elements.end > size;
            Reach {
                elements: if wraps { 0..size } else { elements },
                is_store: false,
            }
        })
    }

    /// Makes the changes of the first `turns` of the last run. What they have read must still be as it was.
    pub fn commit(&mut self, state: &mut [Vector], turns: usize) {
        assert!((1..=self.computed).contains(&turns));
        let last = turns - 1;
        if !self.recent.contains(&last) {
            assert!(
                self.compute(state, turns)
                    .is_some_and(|reached| reached.turns == turns)
            );
        }
        let results =
            self.results[last / WIDTH % 2] * size_of::<Cell>() + last % WIDTH * size_of::<u32>();
        self.call(1, state, turns, results);
    }

    fn call(&mut self, function: usize, state: &mut [Vector], count: usize, results: usize) -> u64 {
        assert_eq!(state.len(), self.cells);
        // SAFETY: the code was made for this frame and a state of this size. `Accesses::start` has given the starts,
        // and a count that keeps the streams' loads within the state and their stores within the array. Other
        // indices are masked.
        let function: Function =
            unsafe { std::mem::transmute(self.bytes[self.entries[function]..].as_ptr()) };
        function(
            self.frame.cells.as_mut_ptr(),
            state.as_mut_ptr(),
            &self.starts,
            count,
            results,
        )
    }
}

/// Gives each changing word its cell among the results, and returns how many there are. Words share one where they
/// can.
fn place_results(
    plan: &Plan,
    is_needed: &[bool],
    sinks: &mut Sinks,
    sources: &mut Sources,
) -> (Vec<(u16, Left)>, usize) {
    let carried =
        Vec::from_iter(plan.graph.nodes_in(is_needed).filter_map(
            |node| match plan.graph.op(node) {
                Op::Previous(word) | Op::Guess(word) => Some(word),
                _ => None,
            },
        ));
    let mut cells = FxHashMap::default();
    let words = plan.words.iter().map(|(&word, &node)| {
        let carried = carried.contains(&word).then_some(word);
        if let (Op::Constant(value), None) = (plan.graph.op(node), carried) {
            return (word, Left::Constant(value));
        }
        let next = cells.len();
        let cell = *cells.entry((node, carried)).or_insert_with(|| {
            sinks
                .entry(node)
                .or_default()
                .push(Sink::Store(Memory::cell(RESULTS, next)));
            next
        });
        sources.results.extend(carried.map(|word| (word, cell)));
        (word, Left::Result(cell))
    });
    (words.collect(), cells.len())
}

fn emit_prologue(assembler: &mut Assembler, sources: &Sources) {
    x64!(assembler
        ; push rbx; push rbp; push r12; push r13; push r14; push r15
        ; mov rbx, rdi
        ; mov r15, rsi
        ; lea rbp, [rdi + r8]
    );
    for stream in 0..sources.streams.len() as u8 {
        x64!(assembler
            ; imul eax, [rdx + 4 * i32::from(stream)], ELEMENT_BYTES
            ; cdqe
            ; lea Rq(FIRST_STREAM + stream), [r15 + rax + sources.array]
        );
    }
}

fn emit_epilogue(assembler: &mut Assembler) {
    x64!(assembler; pop r15; pop r14; pop r13; pop r12; pop rbp; pop rbx; ret);
}

fn advance_streams(assembler: &mut Assembler, sources: &Sources, turns: usize) {
    for (register, stream) in (FIRST_STREAM..)
        .zip(sources.streams)
        .filter(|(_, stream)| stream.stride != 0)
    {
        x64!(assembler; add Rq(register), i32::from(stream.stride) * ELEMENT_BYTES * turns as i32);
    }
}

/// It runs up to so many rounds of eight turns. It returns, in a byte each, the turns of the last round that are
/// objected to, those that end the loop, and the rounds that were left, with the last unless it had neither.
fn emit_computing(
    mut emitter: Emitter,
    plan: &Plan,
    (layout, sources): (&Layout, &Sources),
    is_needed: &[bool],
    mut sinks: Sinks,
) {
    let (graph, cell) = (&plan.graph, |cell| Memory::cell(FRAME, cell));
    let varies = |node: Node| graph.facts(node).varies;
    let [tolerance, width] =
        [TOLERANCE, WIDTH as u32].map(|value| cell(emitter.frame.add_constant(value)));

    // What does not vary is computed once, and kept in a cell if the rounds need it.
    let mut first_sinks = Sinks::default();
    let operands = (graph.nodes_in(is_needed).filter(|&node| varies(node)))
        .flat_map(|node| graph.op(node).operands());
    for node in operands.chain(
        graph
            .nodes_in(is_needed)
            .filter(|node| sinks.contains_key(node)),
    ) {
        if !varies(node) && !matches!(graph.op(node), Op::Constant(_) | Op::Cell(_)) {
            (first_sinks.entry(node))
                .or_insert_with(|| vec![Sink::Store(cell(emitter.frame.add(1)))]);
        }
    }
    for &node in plan
        .objections
        .iter()
        .filter(|&&node| graph.op(node) != Op::Constant(0))
    {
        let sinks = if varies(node) {
            &mut sinks
        } else {
            &mut first_sinks
        };
        sinks.entry(node).or_default().push(Sink::Objection);
    }

    let assembler = &mut *emitter.assembler;
    emit_prologue(assembler, sources);
    let [results, earlier_results] = layout.results.map(|first| cell(first).offset);
    x64!(assembler
        ; stmxcsr [rbx + cell(MODES).offset]
        ; ldmxcsr [rbx + cell(MODES).offset + 4]
        ; lea rbp, [rbx + results]
        ; lea rdi, [rbx + earlier_results]
        ; mov rsi, rbx
    );
    for (&word, &result) in &sources.results {
        assembler.avx(BROADCAST, [0, 0], Memory::at(STATE, 4 * i32::from(word)));
        assembler.avx(STORE, [0, 0], Memory::cell(EARLIER_RESULTS, result));
    }
    assembler.avx(LOAD, [0, 0], cell(FIRST_TURN_NUMBERS));
    assembler.avx(STORE, [0, 0], cell(TURN_NUMBERS));
    assembler.avx(LOAD, [OBJECTIONS, 0], tolerance);
    emitter.emit(
        &Vec::from_iter(graph.nodes_in(is_needed).filter(|&node| !varies(node))),
        &first_sinks,
    );

    let [round, done] = [(); 2].map(|()| emitter.assembler.label());
    x64!(emitter.assembler; =>round);
    let repeated = graph
        .nodes_in(is_needed)
        .filter(|&node| varies(node) || sinks.contains_key(&node));
    emitter.emit(&Vec::from_iter(repeated), &sinks);

    let assembler = &mut *emitter.assembler;
    assembler.avx(Binary::Equal.opcode(), [0, OBJECTIONS], tolerance);
    assembler.avx(SIGN_BITS, [RAX, 0], 0);
    assembler.avx(LOAD, [0, 0], cell(GOES_ON));
    assembler.avx(SIGN_BITS, [RDX, 0], 0);
    assembler.avx(LOAD, [0, 0], cell(TURN_NUMBERS));
    assembler.avx(Binary::Add.opcode(), [0, 0], width);
    assembler.avx(STORE, [0, 0], cell(TURN_NUMBERS));
    advance_streams(assembler, sources, WIDTH);
    x64!(assembler
        ; add rsi, STAGE_CELLS as i32 * CELL_BYTES
        ; xchg rbp, rdi
        ; shl edx, 8
        ; or eax, edx
        ; xor eax, 0xffff
        ; jnz =>done
        ; dec ecx
        ; jnz =>round
        ; =>done
        ; shl ecx, 16
        ; or eax, ecx
        ; vzeroupper
        ; stmxcsr [rbx + cell(MODES).offset + 8]
        ; ldmxcsr [rbx + cell(MODES).offset]
    );
    emit_epilogue(assembler);
}

/// It makes the stores of so many turns, and takes the words from the results at the distance that it is given.
fn emit_committing(assembler: &mut Assembler, plan: &Plan, layout: &Layout, sources: &Sources) {
    emit_prologue(assembler, sources);
    for &(word, left) in &layout.words {
        let word = 4 * i32::from(word);
        match left {
            Left::Constant(value) => x64!(assembler; mov DWORD [r15 + word], value as i32),
            Left::Result(cell) => {
                x64!(assembler; mov eax, [rbp + cell as i32 * CELL_BYTES]; mov [r15 + word], eax)
            }
        }
    }
    let turn = assembler.label();
    x64!(assembler
        ; xor edx, edx
        ; =>turn
        // In elements, a turn's place among the rows has its number's low three bits rotated.
        ; mov eax, edx
        ; and eax, 3
        ; bt edx, 2
        ; adc eax, eax
        ; mov esi, edx
        ; and esi, !7
        ; add eax, esi
        ; shl eax, ELEMENT_BYTES.ilog2() as i8
    );
    for (store, &column) in plan.stores.iter().zip(&layout.stores) {
        let element = Memory::at(
            FIRST_STREAM + store.place.stream as u8,
            store.place.offset * ELEMENT_BYTES,
        );
        assembler.avx(LOAD.narrow(), [0, 0], Memory::cell(FRAME, column).plus(RAX));
        if store.lanes != Lanes::ALL {
            assembler.avx(
                BLEND.narrow().with(store.lanes.0 ^ Lanes::ALL.0),
                [0, 0],
                element,
            );
        }
        assembler.avx(STORE.narrow(), [0, 0], element);
    }
    advance_streams(assembler, sources, 1);
    x64!(assembler; inc edx; cmp edx, ecx; jb =>turn);
    emit_epilogue(assembler);
}
