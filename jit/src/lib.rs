//! A region compiler for emulators that knows no guest.
//!
//! A guest's instructions are written once, as functions generic over [`Ops`]. Given an [`Evaluate`] they are an
//! interpreter; given a [`Recorder`] they build a [`Region`], which a [`CodeCache`] compiles and runs for a [`Host`].
#![cfg_attr(not(native), allow(dead_code, unused_imports))]

mod automaton;
#[cfg_attr(native, path = "x64/mod.rs")]
#[cfg_attr(not(native), path = "no_backend.rs")]
mod backend;
mod caches;
mod host;
mod ir;
mod marks;
mod memory;
pub mod ops;
mod passes;
mod permits;
mod recorder;
mod timing;

pub use automaton::{Automaton, Input, Traffic};
pub use backend::{CodeCache, Entry, WideLoop};
pub use caches::{Cache, CachedLine};
pub use host::{Host, Stopped, TABLES, Turns};
pub use ir::{BlockId, Counter, Elapsed, Point, Region, Stall, Value};
pub use marks::{CELL_BYTES, Logged, Logging, mark};
pub use memory::{GuestMemory, LINE_BYTES, Window};
pub use ops::{
    Array, Condition, Evaluate, FloatOp, IntOp, IntSlot, Lane, Lanes, MemoryOps, Ops, Signedness,
    Vector, VectorOp, VectorSlot, Width,
};
pub use permits::Allowance;
pub use recorder::{Recorder, Unrecordable};
pub use timing::{BusyUnit, Predictor, TimingModel};
