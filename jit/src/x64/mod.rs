//! The back end for x86-64 with AVX2.

mod access;
mod allocator;
mod assembler;
mod cache;
mod control;
mod encoding;
mod eviction;
mod float;
mod int;
mod log;
mod lower;
mod mapping;
mod merges;
mod notes;
mod placement;
mod runtime;
mod session;
mod sites;
mod stalls;
mod vector;
mod wide;

pub use cache::{CodeCache, Entry};
pub(crate) use mapping::AddressSpace;
pub use wide::WideLoop;
