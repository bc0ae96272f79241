//! How far a call's stack goes. Whatever lies beyond is data, even if `$sp` reaches it.

use twinstep_ee_core::SCRATCHPAD;
use twinstep_image::Symbols;
use twinstep_machine::Machine;

use crate::hardware::Hardware;

/// A stack that neither the kernel nor a symbol knows is taken to have no more room than this.
const ROOM_OF_UNKNOWN_STACK: u32 = 64 << 10;

/// How many bytes below `$sp` are stack.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    pub bytes: u32,
    /// Whether data may lie in them. Even a symbol may be that of a heap, with the stack somewhere in it.
    pub is_guessed: bool,
}

impl Room {
    #[inline]
    pub fn of(machine: &Machine, symbols: &Symbols) -> Self {
        let stack_pointer = machine.stack_pointer();
        let stack =
            (machine.thread_stack()).filter(|stack| stack.contains(&stack_pointer.wrapping_sub(1)));
        Self {
            is_guessed: stack.is_none(),
            bytes: stack.map_or_else(
                || guess(machine, symbols),
                |stack| stack_pointer - stack.start,
            ),
        }
    }
}

#[cold]
fn guess(machine: &Machine, symbols: &Symbols) -> u32 {
    let stack_pointer = machine.stack_pointer();
    let last = stack_pointer.wrapping_sub(1);
    let read_word = |address| machine.peek_word(address);
    if let Some(array) = symbols.at(last, read_word).filter(|found| found.size > 0) {
        return stack_pointer - array.address;
    }
    let all = symbols.all();
    let below = all[..all.partition_point(|symbol| symbol.address <= last)].iter();
    let neighbour =
        (below.rev()).find(|found| found.size > 0 && symbols.is_resident(found, read_word));
    let end = neighbour.map_or(0, |found| found.address.saturating_add(found.size));
    let floor = end.max(if last < SCRATCHPAD { 0 } else { SCRATCHPAD });
    (stack_pointer.saturating_sub(floor)).min(ROOM_OF_UNKNOWN_STACK)
}
