//! What each VIFcode does.

use super::fifo::Input;
use super::registers::{error, status};
use super::unpack::Unpack;
use super::{Host, Model, Need, Pause, Phase, STEP_CYCLES, Vif};
use serde::{Deserialize, Serialize};
use std::slice;

const NOP: u32 = 0x00;
const STCYCL: u32 = 0x01;
const OFFSET: u32 = 0x02;
const BASE: u32 = 0x03;
const ITOP: u32 = 0x04;
const STMOD: u32 = 0x05;
const MSKPATH3: u32 = 0x06;
const MARK: u32 = 0x07;
const FLUSHE: u32 = 0x10;
const FLUSH: u32 = 0x11;
const FLUSHA: u32 = 0x13;
const MSCAL: u32 = 0x14;
const MSCALF: u32 = 0x15;
const MSCNT: u32 = 0x17;
const STMASK: u32 = 0x20;
const STROW: u32 = 0x30;
const STCOL: u32 = 0x31;
const MPG: u32 = 0x4a;
const DIRECT: u32 = 0x50;
const DIRECTHL: u32 = 0x51;
const FIRST_UNPACK: u32 = 0x60;

/// Quadword addresses in the VIF's registers have ten bits.
pub(super) const ADDRESS_MASK: u32 = 0x3ff;

/// A command word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Code(pub u32);

impl Code {
    pub fn command(self) -> u32 {
        self.0 >> 24 & 0x7f
    }

    /// NUM, in which zero stands for 256.
    pub fn count(self) -> u32 {
        ((self.0 >> 16).wrapping_sub(1) & 0xff) + 1
    }

    pub fn immediate(self) -> u32 {
        self.0 & 0xffff
    }

    fn interrupts(self) -> bool {
        self.0 >> 31 != 0
    }
}

impl Vif {
    /// Takes the present command through its phases in turn, unless it has to stop.
    #[inline(always)]
    pub(super) fn advance(
        &mut self,
        host: &mut dyn Host,
        now: u64,
        input: &mut Input,
    ) -> Option<()> {
        self.may_go_on(now)?;
        if let Phase::Idle = self.phase {
            self.phase = self.decode(input)?;
            self.may_go_on(now)?;
        }
        if let Phase::Starting = self.phase {
            self.phase = self.begin(host)?;
            self.may_go_on(now)?;
        }
        if let Phase::Unpack(unpack) = &mut self.phase {
            let before = self.registers.number;
            let memory = host.data(unpack.reach(&self.registers));
            unpack.run(&mut self.registers, &mut self.partial, memory, input);
            self.clock += STEP_CYCLES * u64::from(before - self.registers.number);
            self.phase = (self.registers.number == 0).then_some(Phase::Finishing)?;
            self.may_go_on(now)?;
        }
        self.phase = match self.phase {
            Phase::Words { done, count } => self.take_words(host, input, done, count)?,
            Phase::Direct(left) => self.pass_on(host, input, left)?,
            _ => self.finish(),
        };
        Some(())
    }

    fn decode(&mut self, input: &mut Input) -> Option<Phase> {
        let code = Code(input.peek_word()?);
        // An interrupt's stall lets MARK through.
        if self.registers.status & status::INTERRUPT_STALL != 0 && code.command() != MARK {
            return None;
        }
        input.skip(4);
        self.registers.code = code;
        self.clock += STEP_CYCLES;
        Some(Phase::Starting)
    }

    fn wait_for(&mut self, host: &dyn Host, need: Need) -> Option<()> {
        let is_met = host.ready_at(need).is_some_and(|cycle| cycle <= self.clock);
        self.pause = (!is_met).then_some(Pause::For(need));
        is_met.then_some(())
    }

    fn begin(&mut self, host: &mut dyn Host) -> Option<Phase> {
        let code = self.registers.code;
        let (command, immediate) = (code.command(), code.immediate());
        let is_vif1 = self.model == Model::Vif1;
        match command {
            FLUSH | MSCALF if is_vif1 => self.wait_for(host, Need::UnitAndPaths)?,
            FLUSHA if is_vif1 => self.wait_for(host, Need::UnitAndAllPaths)?,
            FLUSHE | MSCAL | MSCALF | MSCNT | MPG => self.wait_for(host, Need::Unit)?,
            _ => {}
        }
        let words = |count| Some(Phase::Words { done: 0, count });
        let registers = &mut self.registers;
        match command {
            NOP | FLUSHE => {}
            FLUSH | FLUSHA if is_vif1 => {}
            STCYCL => registers.cycle = immediate,
            OFFSET if is_vif1 => {
                registers.offset = immediate & ADDRESS_MASK;
                registers.status &= !status::SECOND_BUFFER;
                registers.next_top = registers.base;
            }
            BASE if is_vif1 => registers.base = immediate & ADDRESS_MASK,
            ITOP => registers.next_itop = immediate & if is_vif1 { ADDRESS_MASK } else { 0xff },
            STMOD => registers.mode = immediate & 3,
            MSKPATH3 if is_vif1 => host.mask_path3(self.clock, immediate >> 15 != 0),
            MARK => {
                registers.mark = immediate;
                registers.status |= status::MARKED;
            }
            MSCAL | MSCALF => self.start_unit(host, Some(immediate.into())),
            MSCNT => self.start_unit(host, None),
            STMASK => return words(1),
            STROW | STCOL => return words(4),
            MPG => {
                registers.number = code.count();
                return words(2 * code.count());
            }
            DIRECT | DIRECTHL if is_vif1 => {
                return Some(Phase::Direct((immediate.wrapping_sub(1) & 0xffff) + 1));
            }
            FIRST_UNPACK.. if Unpack::has_format(code) => {
                registers.number = code.count();
                return Some(Phase::Unpack(Unpack::new(code, registers)));
            }
            _ if registers.errors & error::IGNORE_UNKNOWN != 0 => {}
            _ => {
                registers.status |= status::UNKNOWN_COMMAND;
                self.has_interrupt = true;
            }
        }
        Some(Phase::Finishing)
    }

    /// The unit gets the buffer that has just been filled, and the VIF goes on to the other.
    fn start_unit(&mut self, host: &mut dyn Host, address: Option<u64>) {
        let registers = &mut self.registers;
        (registers.top, registers.itop) = (registers.next_top, registers.next_itop);
        if self.model == Model::Vif1 {
            registers.status ^= status::SECOND_BUFFER;
            let is_second = registers.status & status::SECOND_BUFFER != 0;
            registers.next_top =
                (registers.base + u32::from(is_second) * registers.offset) & ADDRESS_MASK;
        }
        host.start(
            self.clock,
            address,
            [registers.top.into(), registers.itop.into()],
        );
    }

    fn take_words(
        &mut self,
        host: &mut dyn Host,
        input: &mut Input,
        done: u32,
        count: u32,
    ) -> Option<Phase> {
        let words = input.rest().as_chunks::<4>().0;
        let words = &words[..words.len().min((count - done) as usize)];
        if words.is_empty() {
            return None;
        }
        let registers = &mut self.registers;
        for (index, &word) in (done as usize..).zip(words) {
            match registers.code.command() {
                STMASK => registers.mask = u32::from_le_bytes(word),
                STROW => registers.row[index] = u32::from_le_bytes(word),
                STCOL => registers.column[index] = u32::from_le_bytes(word),
                _ => {
                    let code = host.code().as_chunks_mut::<4>().0;
                    code[(2 * registers.code.immediate() as usize + index) % code.len()] = word;
                    registers.number -= index as u32 % 2;
                }
            }
        }
        input.skip(4 * words.len());
        self.clock += STEP_CYCLES * words.len().div_ceil(4) as u64;
        let done = done + words.len() as u32;
        Some(if done < count {
            Phase::Words { done, count }
        } else {
            Phase::Finishing
        })
    }

    fn pass_on(&mut self, host: &mut dyn Host, input: &mut Input, left: u32) -> Option<Phase> {
        // Programs align the data. If one does not, it goes a quadword at a time.
        let is_aligned = self.partial.is_empty() && input.is_between_quadwords();
        let gathered;
        let data = if is_aligned {
            let data = input.rest().as_chunks().0;
            data.get(..data.len().min(left as usize))
                .filter(|data| !data.is_empty())?
        } else {
            gathered = self.partial.fill(input, 16)?;
            slice::from_ref(&gathered)
        };
        if self.registers.code.command() == DIRECTHL {
            self.wait_for(host, Need::EndOfImage)?;
        }
        let (taken, through) = host.send(self.clock, data);
        if taken == 0 {
            self.pause = Some(Pause::For(Need::Path2));
            return None;
        }
        self.partial.clear();
        input.skip(if is_aligned { 16 * taken } else { 0 });
        self.clock = through.max(self.clock + STEP_CYCLES * taken as u64);
        Some(match left - taken as u32 {
            0 => Phase::Finishing,
            left => Phase::Direct(left),
        })
    }

    fn finish(&mut self) -> Phase {
        let registers = &mut self.registers;
        if registers.code.interrupts() && registers.errors & error::IGNORE_INTERRUPTS == 0 {
            self.has_interrupt = true;
            registers.status |= status::INTERRUPTED;
            if registers.code.command() != MARK {
                registers.status |= status::INTERRUPT_STALL;
            }
        }
        if std::mem::take(&mut self.is_stopping) {
            registers.status |= status::STOPPED;
        }
        Phase::Idle
    }
}
