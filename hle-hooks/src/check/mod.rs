//! The lockstep checker. Guest code runs once, for real, and the hook follows it in a shadow.

pub(crate) mod body;
pub(crate) mod byte_set;
pub(crate) mod call;
pub(crate) mod code;
pub(crate) mod findings;
mod lasting;
pub(crate) mod names;
mod promises;
pub(crate) mod registers;
pub(crate) mod residue;
mod sequence;
pub(crate) mod shadow;
pub(crate) mod stack;
pub(crate) mod step;
mod watch;
