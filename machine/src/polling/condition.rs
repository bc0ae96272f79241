//! Skipping the turns of a loop that waits for DMA with BC0T and BC0F.
//!
//! The condition changes only between two runs of the core. So the core is stopped after every
//! turn until their length is known, and the rest up to its deadline are only counted.

use twinstep_ee_core::Word;

use super::SETTLING_TURNS;
use crate::Machine;

/// The most instructions in such a loop.
const LONGEST_LOOP: u32 = 16;

#[derive(Clone, Default)]
pub(super) struct ConditionLoop {
    /// Its start, and the condition that keeps it going.
    key: (u32, bool),
    /// The cycle and instruction counts when it was last seen at its start.
    clock: [u64; 2],
    turn_cycles: u64,
    pub equal_turns: u32,
}

fn is_condition_branch(word: u32) -> bool {
    word >> 18 == 0x4100 >> 2
}

/// Whether the instruction at `index` of a loop of `length` leads on to its next one while `condition` holds.
fn stays_in_loop(word: u32, index: u32, length: u32, condition: bool) -> bool {
    let [on_true, is_likely] = [16, 17].map(|bit| word >> bit & 1 == 1);
    let is_taken = on_true == condition;
    match is_condition_branch(word) {
        true if index == length - 2 => is_taken,
        true => !is_taken && !is_likely,
        false => true,
    }
}

/// NOP, or either kind of SYNC.
fn is_filler(word: u32) -> bool {
    matches!(word, 0 | 0xf | 0x40f)
}

impl Machine {
    /// The start and length of the loop around the PC, if it has nothing but those branches and goes round.
    fn condition_loop(&self) -> Option<(u32, u32)> {
        let pc = self.ee.cpu.pc();
        let fetch = |address| {
            self.ee
                .peek_word(address)
                .filter(|&word| is_condition_branch(word) || is_filler(word))
        };
        fetch(pc)?;
        let from = |start: u32, count| (0..count).map(move |index| start.wrapping_add(4 * index));
        // The PC may be in the delay slot of the branch back.
        let (start, length) = from(pc.wrapping_sub(4), LONGEST_LOOP).find_map(|address| {
            let start = Word(fetch(address).filter(|&word| is_condition_branch(word))?)
                .branch_target(address);
            let length = (address.checked_sub(start)? / 4) + 2;
            (start <= pc && length <= LONGEST_LOOP).then_some((start, length))
        })?;
        let condition = self.ee.cpu.cop0.condition;
        (0..)
            .zip(from(start, length))
            .all(|(index, address)| {
                fetch(address).is_some_and(|word| stays_in_loop(word, index, length, condition))
            })
            .then_some((start, length))
    }

    /// Skips what it can before `deadline`, and gives the deadline for the core's next run.
    pub(crate) fn skip_condition_loop(&mut self, deadline: u64) -> u64 {
        let is_followed = self.ee.memory.trace.accesses || self.ee.cpu.vu0.is_running();
        let Some((start, length)) = self.condition_loop().filter(|_| !is_followed) else {
            self.devices.polling.0.condition.equal_turns = 0;
            return deadline;
        };
        let (cpu, seen) = (&mut self.ee.cpu, &mut self.devices.polling.0.condition);
        if cpu.pc() == start {
            let (key, length) = ((start, cpu.cop0.condition), u64::from(length));
            let cycles = cpu.cycles.wrapping_sub(seen.clock[0]);
            let instructions = cpu.instructions.wrapping_sub(seen.clock[1]);
            let turns = instructions / length;
            let is_steady = key == seen.key
                && cycles > 0
                && instructions == turns * length
                && Some(cycles) == turns.checked_mul(seen.turn_cycles);
            if !is_steady {
                (seen.key, seen.turn_cycles, seen.equal_turns) = (key, cycles, 0);
            } else if seen.equal_turns < SETTLING_TURNS {
                seen.equal_turns += 1;
            }
            let is_known = seen.equal_turns == SETTLING_TURNS;
            if is_known {
                let turns = deadline.saturating_sub(cpu.cycles + 1) / seen.turn_cycles;
                cpu.cycles += turns * seen.turn_cycles;
                cpu.instructions += turns * length;
            }
            seen.clock = [cpu.cycles, cpu.instructions];
            if is_known {
                return deadline;
            }
        }
        deadline.min(cpu.cycles + 1)
    }
}
