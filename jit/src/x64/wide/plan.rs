//! All that eight turns of a loop compute, on any of its paths.
//!
//! A turn that reads what the last one left gets that node, moved on by a lane. To begin with that is a guess, and the
//! loop is walked again until nothing depends on one. Each pass makes one more lane right, so eight are always enough.

use super::accesses::{Accesses, Place, Stream};
use super::frame::{ROTATION, TURN_NUMBERS, WIDTH};
use super::graph::{Binary, Graph, Node, Op};
use super::habits::Habits;
use super::walk::{Ground, Path, Site, Store, Walk};
use crate::ir::Inst;
use crate::{Array, Lanes, VectorSlot};
use rustc_hash::FxHashMap;
use std::array::from_fn;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// These bound the time to compile a loop, and its frame.
const MOST_NODES: usize = 60_000;
const MOST_STORES: usize = 48;
/// Counters wrap here.
const COUNTER_MASK: u32 = 0xffff;

/// What a loop does with the words of the state.
pub(super) struct Survey {
    /// Those that change, with the step of each that counts evenly.
    changing: BTreeMap<u16, Option<i16>>,
    /// Those that stay, and are floats.
    pub floats: BTreeSet<u16>,
}

impl Survey {
    pub fn of(paths: &[Vec<Inst>]) -> Option<Self> {
        let mut ground = Ground::default();
        let turn = merge_paths(&mut ground, paths)?.0;
        let graph = &ground.graph;
        let step = |word, node| match Stream::of(graph, node) {
            Some((stream, step))
                if stream.words == [(word, 1)] && graph.facts(node).lacks(!COUNTER_MASK) =>
            {
                Some(step)
            }
            _ => None,
        };
        let changing =
            (turn.words.iter()).filter(|&(&word, &node)| graph.op(node) != Op::Word(word));
        let changing = BTreeMap::from_iter(changing.map(|(&word, &node)| (word, step(word, node))));
        ground
            .float_words
            .retain(|word| !changing.contains_key(word));
        Some(Self {
            changing,
            floats: ground.float_words,
        })
    }
}

/// A store, as rows.
pub(super) struct StoredRows {
    pub place: Place,
    pub lanes: Lanes,
    pub rows: [Node; 4],
}

pub(super) struct Plan {
    pub graph: Graph,
    /// What each turn leaves in the words that change.
    pub words: BTreeMap<u16, Node>,
    pub stores: Vec<StoredRows>,
    pub objections: BTreeSet<Node>,
    pub goes_on: Node,
    /// Which path each turn takes, if there are several.
    pub path_numbers: Option<Node>,
    pub gathers: BTreeMap<Node, Range<i32>>,
    pub accesses: Accesses,
    /// Where the products come from that would do without their detour if they were known to be often short.
    pub detours: FxHashMap<Node, Site>,
    /// The results of which only the host's flags can tell that they are in range.
    pub unproven: BTreeSet<Node>,
}

impl Plan {
    pub fn new(paths: &[Vec<Inst>], survey: &Survey, habits: &Habits) -> Option<Self> {
        let mut ground = Ground {
            often_short: habits.often_short.clone(),
            is_careful: habits.needs_care,
            ..Ground::default()
        };
        for &word in &survey.floats {
            let node = ground.graph.node(Op::Word(word));
            *ground.graph.facts_mut(node) = habits.facts(word);
        }
        let mut objections = BTreeSet::new();
        for (&word, &step) in &survey.changing {
            let start = match step {
                Some(step) => counter(&mut ground.graph, word, step, &mut objections),
                None => ground.graph.varying(Op::Guess(word)),
            };
            ground.starts.insert(word, start);
        }
        let mut passes = 1;
        let (turn, path_numbers) = loop {
            let (turn, path_numbers) = merge_paths(&mut ground, paths)?;
            let stored = turn.stores.iter().flat_map(|store| store.lanes).flatten();
            let mut results = (turn
                .words
                .values()
                .chain(&turn.objections)
                .chain(&turn.unproven)
                .chain(ground.gathers.keys())
                .copied())
            .chain(stored)
            .chain([turn.goes_on, path_numbers]);
            if passes == WIDTH || results.all(|node| ground.graph.facts(node).guessed == 0) {
                break (turn, path_numbers);
            }
            for (&word, _) in survey.changing.iter().filter(|(_, step)| step.is_none()) {
                let start = moved_on(&mut ground.graph, word, turn.words[&word]);
                ground.starts.insert(word, start);
            }
            passes += 1;
        };
        objections.extend(turn.objections);
        let stores = (turn.stores.iter())
            .filter_map(|store| rows_of(&mut ground, store))
            .collect();
        let no_array = Array {
            start: VectorSlot::at(0),
            index_mask: 0,
        };
        let mut words = turn.words;
        words.retain(|word, _| survey.changing.contains_key(word));
        Some(Self {
            graph: ground.graph,
            words,
            stores,
            objections,
            goes_on: turn.goes_on,
            path_numbers: (paths.len() > 1).then_some(path_numbers),
            gathers: ground.gathers,
            detours: ground.detours,
            unproven: turn.unproven,
            accesses: Accesses::new(
                ground.array.unwrap_or(no_array),
                ground.streams,
                ground.accesses,
                paths.len() == 1,
            ),
        })
    }
}

/// What each turn finds in a word that counts evenly.
fn counter(graph: &mut Graph, word: u16, step: i16, objections: &mut BTreeSet<Node>) -> Node {
    let (first, turns) = (
        graph.node(Op::Word(word)),
        graph.varying(Op::Cell(TURN_NUMBERS)),
    );
    let excess = graph.with(Binary::And, first, !COUNTER_MASK);
    let fits = graph.with(Binary::Equal, excess, 0);
    objections.insert(graph.not(fits));
    let way = graph.with(Binary::Mul, turns, step as u32);
    let count = graph.binary(Binary::Add, first, way);
    graph.with(Binary::And, count, COUNTER_MASK)
}

/// What each turn finds in a word in which the one before leaves `left`.
fn moved_on(graph: &mut Graph, word: u16, mut left: Node) -> Node {
    if graph.facts(left).varies {
        let rotation = graph.node(Op::Cell(ROTATION));
        left = graph.binary(Binary::Permute, rotation, left);
    }
    let previous = graph.varying(Op::Previous(word));
    graph.binary(Binary::WithFirst, left, previous)
}

/// Walks every path, and gives what each turn does on its own, with that path's number. A turn that takes none is
/// objected to.
fn merge_paths(ground: &mut Ground, paths: &[Vec<Inst>]) -> Option<(Path, Node)> {
    ground.accesses.clear();
    ground.gathers.clear();
    let walked = paths.iter().map(|insts| Walk::along(ground, insts));
    let mut paths: Vec<Path> = walked.collect::<Option<_>>()?;
    let graph = &mut ground.graph;
    let (mut objections, mut is_taken) = (BTreeSet::new(), graph.constant(0));
    for path in &paths {
        is_taken = graph.binary(Binary::Or, is_taken, path.is_taken);
        for &objection in &path.objections {
            objections.insert(
                match paths
                    .iter()
                    .all(|other| other.objections.contains(&objection))
                {
                    true => objection,
                    false => graph.binary(Binary::And, objection, path.is_taken),
                },
            );
        }
    }
    objections.insert(graph.not(is_taken));

    let mut merged = paths.pop()?;
    let mut numbers = graph.constant(paths.len() as u32);
    while let Some(path) = paths.pop() {
        let number = ground.graph.constant(paths.len() as u32);
        numbers = ground.graph.select(path.is_taken, number, numbers);
        merge(ground, &path, &mut merged);
    }
    merged.objections = objections;
    (ground.graph.ops.len() <= MOST_NODES && merged.stores.len() <= MOST_STORES)
        .then_some((merged, numbers))
}

/// Has the turns that take `path` do that instead of `rest`.
fn merge(ground: &mut Ground, path: &Path, rest: &mut Path) {
    let is_taken = path.is_taken;
    rest.unproven.extend(&path.unproven);
    rest.goes_on = ground.graph.select(is_taken, path.goes_on, rest.goes_on);
    for word in BTreeSet::from_iter(path.words.keys().chain(rest.words.keys()).copied()) {
        let [then, otherwise] = [path, rest].map(|side| {
            side.words
                .get(&word)
                .copied()
                .unwrap_or_else(|| ground.start_of(word))
        });
        rest.words
            .insert(word, ground.graph.select(is_taken, then, otherwise));
    }
    let places = BTreeSet::from_iter(
        path.stores
            .iter()
            .chain(&rest.stores)
            .map(|store| store.place),
    );
    let stores = places.into_iter().map(|place| {
        let sides = [path, rest].map(|side| {
            let own = side.stores.iter().filter(|store| store.place == place);
            own.fold([None; 4], |lanes, store| {
                from_fn(|lane| store.lanes[lane].or(lanes[lane]))
            })
        });
        let lanes = from_fn(|lane| {
            sides[0][lane].or(sides[1][lane])?;
            let [then, otherwise] =
                sides.map(|lanes| lanes[lane].unwrap_or_else(|| ground.load(place)[lane]));
            Some(ground.graph.select(is_taken, then, otherwise))
        });
        Store { place, lanes }
    });
    rest.stores = stores.collect();
}

fn rows_of(ground: &mut Ground, &Store { place, lanes }: &Store) -> Option<StoredRows> {
    let any = lanes.into_iter().flatten().next()?;
    // What is only copied is not taken apart.
    let copied = ground
        .origins
        .get(&any)
        .map(|origin| origin.0)
        .filter(|&rows| {
            (0..4).all(|lane| {
                lanes[lane].is_none_or(|node| ground.origins.get(&node) == Some(&(rows, lane)))
            })
        });
    Some(StoredRows {
        place,
        lanes: Lanes(
            (0..4)
                .map(|lane| u8::from(lanes[lane].is_some()) << lane)
                .sum(),
        ),
        rows: copied.unwrap_or_else(|| {
            ground
                .graph
                .transposed(lanes.map(|node| node.unwrap_or(any)))
        }),
    })
}
