//! The EE kernel, in Rust. Its objects live outside guest memory; the guest functions that it
//! calls run as guest code, and return to `syscall` instructions that it knows by address.

mod alarms;
mod console;
mod dispatch;
mod handlers;
mod inspect;
mod interrupts;
mod layout;
mod processor;
mod programs;
mod semaphores;
mod sif;
mod startup;
mod switching;
pub mod syscall;
mod system;
mod table;
mod threads;

use serde::{Deserialize, Serialize};
use twinstep_ee_core::{Event, Origin};

use crate::{Context, FaultKind, Machine};
use handlers::Handlers;
pub use inspect::ThreadSummary;
use table::Table;
use threads::Threads;
pub use threads::Wait;

/// `$a0` to `$t0`.
type Arguments = [u32; 5];
/// A syscall's result: a value, nothing for [`FAILED`], or the end of the run.
type Answer = Result<Option<u32>, FaultKind>;
const FAILED: u32 = u32::MAX;

#[derive(Clone, Hash, Serialize, Deserialize)]
pub(crate) struct Kernel {
    /// The program's arguments, of which the first is its path.
    pub arguments: Vec<Vec<u8>>,
    /// The file on the disc that was booted, and the last that LoadExecPS2 has loaded, by sector.
    pub booted_file: Option<u32>,
    pub loaded_file: Option<u32>,
    threads: Threads,
    semaphores: Table<semaphores::Semaphore, 256>,
    alarms: alarms::Alarms,
    intc_handlers: Handlers,
    dmac_handlers: Handlers,
    /// Guest code that takes over an exception, by its code, or an interrupt line, by its number.
    exception_handlers: [u32; 16],
    line_handlers: [u32; 8],
    /// What SetCPUTimer leads to.
    timer_handler: Option<handlers::Callback>,
    /// The handlers that are running, innermost last.
    interruptions: Vec<interrupts::Interruption>,
    sif: sif::Sif,
    sockets: console::Sockets,
    /// Whether the syscall being served has asked for the sockets' handlers to run.
    polled: bool,
    vsync_flag: Option<system::VsyncFlag>,
    /// The system settings: language, screen and time zone.
    settings: u32,
    more_settings: [u8; 4],
}

impl Kernel {
    pub fn new() -> Self {
        Self {
            arguments: Vec::new(),
            booted_file: None,
            loaded_file: None,
            threads: Threads::new(startup::first_thread()),
            semaphores: Table::default(),
            alarms: alarms::Alarms::default(),
            intc_handlers: Handlers::default(),
            dmac_handlers: Handlers::default(),
            exception_handlers: [0; 16],
            line_handlers: [0; 8],
            timer_handler: None,
            interruptions: Vec::new(),
            sif: sif::Sif::default(),
            sockets: console::Sockets::default(),
            polled: false,
            vsync_flag: None,
            settings: system::DEFAULT_SETTINGS,
            more_settings: system::DEFAULT_MORE_SETTINGS,
        }
    }

    #[inline]
    pub fn context(&self) -> Context {
        match self.threads.current {
            _ if !self.interruptions.is_empty() => Context::Interrupt,
            threads::IDLE => Context::Idle,
            id => Context::Thread(id),
        }
    }
}

impl Machine {
    /// Fills the kernel's memory and gives the processor to the main thread.
    pub(crate) fn start_kernel(&mut self) {
        for (address, word) in layout::contents() {
            let written =
                self.ee
                    .memory
                    .write(address & 0x1fff_ffff, &word.to_le_bytes(), Origin::Kernel);
            written.expect("the kernel's tables lie in RAM");
        }
        switching::Saved::at_start(&startup::first_thread(), 0).restore(&mut self.ee.cpu);
    }

    /// Lets the kernel's own work take time.
    fn spend(&mut self, duration: u64) {
        let cycles = self.cycles();
        self.ee
            .memory
            .trace
            .note(Event::Kernel { cycles, duration });
        self.charge(duration);
        self.devices.polling.0.disturb();
    }

    fn note_start(&mut self, context: Context, entry: u32) {
        let cycles = self.cycles();
        self.ee.memory.trace.note(Event::Start {
            context,
            entry,
            cycles,
        });
    }

    fn note_set_aside(&mut self) {
        let cycles = self.cycles();
        self.ee.memory.trace.note(Event::SetAside { cycles });
    }

    /// The processor is at a handler that runs in the present context.
    fn note_handler(&mut self) {
        self.note_set_aside();
        self.note_start(self.context(), self.ee.cpu.pc());
    }

    fn note_resumption(&mut self) {
        let (pc, cycles) = (self.ee.cpu.pc(), self.cycles());
        self.ee.memory.trace.note(Event::Resume { pc, cycles });
    }

    fn note_context(&mut self) {
        let (context, cycles) = (self.context(), self.cycles());
        self.ee.memory.trace.note(Event::Switch { context, cycles });
    }
}
