//! Guest programs on the whole console.

mod devices;
mod diagnosis;
mod dmac;
mod gif;
mod ipu;
mod kernel;
mod microloops;
mod polling;
mod sif;
mod startup;
mod timing;
mod untrusted;
mod vif;
mod watching;

use twinstep_testkit::{guest, packets, player};
