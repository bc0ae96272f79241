//! What surrounds a random program: a device, a kernel, and a debugger that keeps changing its mind.
//!
//! Two worlds made from one program make the same choices for as long as their engines agree.

use super::layout::*;
use super::palette::interesting_word;
use super::program::Program;
use crate::guest::write_words;
use crate::tlb::{GLOBAL, USABLE, VALID, page};
use fastrand::Rng;
use twinstep_ee_core::assembler::Assembler;
use twinstep_ee_core::cop0::register::STATUS;
use twinstep_ee_core::cop0::{TlbEntry, status};
use twinstep_ee_core::{
    Bus, DeviceError, Devices, Ee, Engine, Event, Exception, Guard, Guarded, Origin, SCRATCHPAD,
    Stop, Timing, Trace, Vector,
};

/// Answers at random, moves the deadline and patches code, as DMA would.
pub struct Device<'a> {
    program: &'a Program,
    rng: Rng,
    /// The time, PC, address, size and value of each access since the last stop.
    pub log: Vec<(u64, u32, u32, u32, u128)>,
}

impl Device<'_> {
    fn access(
        &mut self,
        bus: Bus,
        address: u32,
        size: u32,
        value: u128,
    ) -> Result<(), DeviceError> {
        self.log
            .push((bus.cpu.cycles, bus.cpu.pc(), address, size, value));
        match self.rng.u32(..32) {
            0 => return Err(DeviceError::BusError),
            1 => return Err(DeviceError::Unimplemented("a register".into())),
            2 => *bus.deadline = 0,
            3..8 => *bus.deadline = (*bus.deadline).min(bus.cpu.cycles + self.rng.u64(..100)),
            8 => {
                let (site, word) = self.program.random_patch(&mut self.rng);
                bus.memory
                    .write(site, &word.to_le_bytes(), Origin::Dma)
                    .unwrap();
            }
            9..12 => bus
                .memory
                .write(
                    DATA + DATA_BYTES / 2,
                    &self.rng.u64(..).to_le_bytes(),
                    Origin::Dma,
                )
                .unwrap(),
            _ => {}
        }
        Ok(())
    }
}

impl Devices for Device<'_> {
    fn read(&mut self, bus: Bus, address: u32, size: u32) -> Result<u128, DeviceError> {
        self.access(bus, address, size, 0)
            .map(|()| self.rng.u128(..))
    }

    fn write(&mut self, bus: Bus, address: u32, size: u32, value: u128) -> Result<(), DeviceError> {
        self.access(bus, address, size, value)
    }
}

impl Program {
    /// Whether it runs with guards and summaries.
    pub fn is_checked(&self) -> bool {
        self.seed % 5 == 1
    }

    fn random_patch(&self, rng: &mut Rng) -> (u32, u32) {
        (
            *rng.choice(&self.sites).unwrap(),
            *rng.choice(&self.patches).unwrap(),
        )
    }
}

/// Something that the world does to the core while it is stopped.
type Meddling = fn(&mut World);
const MEDDLINGS: [Meddling; 11] = [
    |world| world.scramble_registers(),
    |world| world.fill(DATA + DATA_BYTES / 2 - 16, 32),
    |world| world.interrupt(),
    |world| world.patch(),
    |world| world.toggle_breakpoint(),
    |world| world.toggle_watch(),
    |world| world.ee.memory.trace.transfers ^= true,
    |world| world.trace_accesses(),
    |world| world.crowd_trace(),
    |world| world.change_status(),
    |world| world.remap(),
];

/// What a checker does instead of the meddlings that crowd the trace or fill it with transfers.
const CHECKS: [Meddling; 4] = [
    |world| world.ee.memory.set_summarising(world.rng.bool()),
    |world| world.toggle_guard(),
    |world| world.add_breakpoint_for_summaries(),
    |world| world.ee.memory.set_audience(world.rng.u64(..3)),
];

pub struct World<'a> {
    pub ee: Ee,
    pub device: Device<'a>,
    pub program: &'a Program,
    rng: Rng,
    meddlings: Vec<Meddling>,
    longest_run: u64,
    deadline: u64,
    usual_status: u32,
}

impl<'a> World<'a> {
    pub fn new(program: &'a Program, engine: Engine) -> Self {
        let mut rng = Rng::with_seed(!program.seed);
        let mut ee = Ee::new();
        ee.engine = engine;
        ee.timing = if rng.bool() {
            Timing::Cycle
        } else {
            Timing::Fast
        };
        if let Some(threshold) = rng.choice([None, Some(1), Some(2), Some(8)]).unwrap() {
            ee.set_compile_threshold(threshold);
        }
        if program.seed.is_multiple_of(3) {
            ee.start_tally();
        }
        write_words(&mut ee, CODE, &program.words);
        assert!(4 * program.words.len() < CODE_BYTES as usize);
        let mut return_from_interrupt = Assembler::at(0);
        return_from_interrupt.add("eret");
        write_words(&mut ee, 0x200, &return_from_interrupt.words());
        ee.cpu.jump_to(ENTRY);

        let mut world = Self {
            usual_status: ee.cpu.cop0.registers[STATUS],
            ee,
            device: Device {
                program,
                rng: rng.fork(),
                log: Vec::new(),
            },
            program,
            meddlings: (MEDDLINGS.into_iter().enumerate())
                .filter_map(|(index, meddling)| {
                    (index < 2 || rng.u32(..3) == 0).then_some(meddling)
                })
                .collect(),
            longest_run: 1 << rng.u32(7..14),
            deadline: 0,
            rng,
        };
        if program.is_checked() {
            world.meddlings = [&MEDDLINGS[..6], &MEDDLINGS[9..], &CHECKS, &CHECKS].concat();
        }
        world.fill(DATA, DATA_BYTES);
        world.fill(SCRATCHPAD, DATA_BYTES);
        world.scramble_registers();
        world.remap();
        world
    }

    pub fn run(&mut self) -> Stop {
        self.ee.run(&mut self.device, self.deadline)
    }

    /// Deals with a stop, and gets ready for the next run.
    pub fn respond(&mut self, stop: &Stop) {
        let place = self.ee.cpu.locate(self.ee.cpu.pc());
        assert!(
            place.is_some_and(|place| place < CODE + 4 * self.program.words.len() as u32),
            "seed {} is lost",
            self.program.seed
        );
        self.device.log.clear();
        let trace = &mut self.ee.memory.trace;
        trace.events.clear();
        trace.changes.clear();
        // Nothing runs compiled while all accesses are traced, so that does not last.
        trace.accesses &= self.rng.bool();
        match stop {
            Stop::Deadline => self.deadline = self.ee.cpu.cycles + self.rng.u64(..self.longest_run),
            Stop::Breakpoint if self.rng.u32(..16) == 0 => {
                self.ee.breakpoints.remove(self.ee.cpu.pc())
            }
            Stop::Breakpoint | Stop::TraceFull => {}
            Stop::Exception(Exception::CoprocessorUnusable(_)) => {
                self.ee.cpu.cop0.registers[STATUS] |= self.usual_status & (7 * status::CU0)
            }
            Stop::Exception(_) | Stop::Unimplemented(_) => self.ee.cpu.skip_instruction(),
        }
        if self.rng.u32(..4) == 0 {
            self.rng.choice(&self.meddlings).unwrap()(self);
        }
    }

    fn vector(&mut self) -> Vector {
        let [low, second, third, high] = [(); 4].map(|()| interesting_word(&mut self.rng));
        let sign = (low as i32 >> 31) as u32;
        Vector([
            low,
            if self.rng.bool() { sign } else { second },
            third,
            high,
        ])
    }

    fn fill(&mut self, address: u32, size: u32) {
        let words: Vec<_> = (0..size / 16).flat_map(|_| self.vector().0).collect();
        write_words(&mut self.ee, address, &words);
    }

    /// Renews the data, which tend to zero. `at` is left, since statements use it too.
    fn scramble_registers(&mut self) {
        for number in (2..20).chain([24, 25]) {
            self.ee.cpu.registers.mips.gpr[number] = self.vector();
        }
        for number in 0..32 {
            let value = self.vector();
            self.ee.cpu.registers.fpu.set(number, value.0[0]);
            self.ee.cpu.registers.vu0.registers.vf[number.max(1)] = value;
        }
    }

    fn interrupt(&mut self) {
        let cpu = &mut self.ee.cpu;
        // Returning to a branch would repeat it, and a link or a counter might then be wrong.
        if cpu.position.pending.is_none() && cpu.cop0.registers[STATUS] & status::EXL == 0 {
            cpu.enter_exception(Exception::Interrupt);
        }
    }

    fn patch(&mut self) {
        let (site, word) = self.program.random_patch(&mut self.rng);
        write_words(&mut self.ee, site, &[word]);
    }

    fn toggle_breakpoint(&mut self) {
        let first = (ENTRY - CODE) / 4;
        match self.rng.u32(..4) {
            0 => self.ee.breakpoints.clear(),
            _ => self
                .ee
                .breakpoints
                .insert(CODE + 4 * self.rng.u32(first..self.program.words.len() as u32)),
        }
    }

    fn toggle_watch(&mut self) {
        let places = [
            DATA + DATA_BYTES / 2,
            DATA + DATA_BYTES / 2 - 64,
            SCRATCHPAD + DATA_BYTES / 2,
            STACK - 128,
            ENTRY,
        ];
        let address = self.rng.choice(places).unwrap();
        self.ee
            .memory
            .set_watched(address, 64, self.rng.u32(..3) == 0)
            .unwrap();
    }

    fn toggle_guard(&mut self) {
        let places = [DATA + DATA_BYTES / 2, SCRATCHPAD + DATA_BYTES / 2, STACK];
        let start = self.rng.choice(places).unwrap() - self.rng.u32(..128);
        let mut guards = self.ee.memory.guards().to_vec();
        match self
            .rng
            .choice([None, Some(Guard::Stores), Some(Guard::Accesses)])
            .unwrap()
        {
            Some(guard) => guards.push(Guarded {
                range: start..start + self.rng.u32(..256),
                guard,
            }),
            None => guards.retain(|_| self.rng.bool()),
        }
        self.ee.memory.set_guards(&guards);
    }

    fn add_breakpoint_for_summaries(&mut self) {
        let index = self
            .rng
            .u32((ENTRY - CODE) / 4..self.program.words.len() as u32);
        self.ee.breakpoints.insert_for_summaries(CODE + 4 * index);
    }

    fn trace_accesses(&mut self) {
        self.ee.memory.trace.accesses = true;
        self.ee.memory.trace.stop_after_devices = self.rng.bool();
    }

    /// Leaves the trace room for just a few calls.
    fn crowd_trace(&mut self) {
        let trace = &mut self.ee.memory.trace;
        trace.transfers = true;
        let filler = Event::Kernel {
            cycles: 0,
            duration: 0,
        };
        trace
            .events
            .resize(Trace::CAPACITY - self.rng.usize(..20), filler);
    }

    /// Changes the privilege, and takes coprocessors away until they are asked for.
    fn change_status(&mut self) {
        let register = &mut self.ee.cpu.cop0.registers[STATUS];
        let privilege = if self.rng.bool() {
            0
        } else {
            self.usual_status & status::KSU
        };
        *register = *register & !status::KSU & !(self.rng.u32(..8) * status::CU0) | privilege;
    }

    fn remap(&mut self) {
        let bank = page(self.rng.choice(BANKS).unwrap(), USABLE);
        let mut data = [DATA, DATA + DATA_BYTES / 2].map(|frame| page(frame, USABLE));
        self.rng.shuffle(&mut data);
        let guarded = [page(DATA, GLOBAL), page(DATA, GLOBAL | VALID)];
        let entries = [
            (BANKED_CODE, [bank; 2]),
            (LOW_ALIAS, data),
            (HIGH_ALIAS, data),
            (GUARDED_ALIAS, guarded),
        ];
        for (offset, (entry_hi, entry_lo)) in entries.into_iter().enumerate() {
            self.ee.cpu.cop0.set_tlb_entry(
                BANK_ENTRY - offset,
                TlbEntry {
                    page_mask: 0,
                    entry_hi,
                    entry_lo,
                },
            );
        }
    }
}
