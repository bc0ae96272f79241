//! Making a machine, and looking at it.

use serde::{Deserialize, Serialize};
use twinstep_ee_core::{Bus, DeviceError, Devices as _, Ee, Origin};
use twinstep_image::{Disc, Executable, Image, Module, Processor};
use twinstep_iop::Drive;

use crate::devices::Devices;
use crate::guest::bytes_of;
use crate::hashing::{self, Unhashed};
use crate::kernel::Kernel;
use crate::peripherals::PATH_WITHOUT_HOST;
use crate::run::Watcher;
use crate::{BootError, CYCLES_PER_SECOND, Context, Outcome};

/// A PlayStation 2.
#[derive(Clone, Hash, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Machine {
    pub(crate) ee: Ee,
    pub(crate) devices: Devices,
    pub(crate) kernel: Kernel,
    /// The exit or fault that has ended the run for good.
    #[serde(skip)]
    pub(crate) ending: Option<Outcome>,
    pub(crate) watcher: Unhashed<Watcher>,
    /// Where the kernel finds other programs.
    #[serde(skip)]
    pub(crate) disc: Unhashed<Option<Disc>>,
}

twinstep_persist::checked!(Machine, Self::clocks_agree);

impl Machine {
    /// A console whose kernel has started the main thread, with no program and no disc.
    pub fn new() -> Self {
        Self::with_drive(Drive::default())
    }

    fn with_drive(drive: Drive) -> Self {
        let mut machine = Self {
            ee: Ee::new(),
            devices: Devices::new(drive),
            kernel: Kernel::new(),
            ending: None,
            watcher: Unhashed::default(),
            disc: Unhashed::default(),
        };
        machine.start_kernel();
        machine
    }

    /// A console at the entry point of `image`, with its disc in the drive. Nothing has run, but
    /// the stack is usable, so any function can be called instead.
    pub fn load(image: &Image) -> Result<Self, BootError> {
        let executable = &image.executable;
        let mut machine = Self::with_drive(Drive::new(image.disc.clone()));
        if executable.processor == Processor::Iop {
            return machine.with_module(executable);
        }
        machine.disc.0 = image.disc.clone();
        let path =
            (image.boot_config.as_ref()).map_or(PATH_WITHOUT_HOST, |config| &config.boot_path);
        machine.kernel.arguments = vec![path.into()];
        let file = image.disc.as_ref().and_then(|disc| disc.find_file(path));
        machine.kernel.booted_file = file.map(|file| file.sector);
        machine.place_program(executable)?;
        machine.ee.cpu.jump_to(executable.entry);
        Ok(machine)
    }

    /// Starts a module on the IOP. The EE sleeps, and the run ends when the IOP has no more to do.
    fn with_module(mut self, executable: &Executable) -> Result<Self, BootError> {
        const SLEEP_THREAD: i32 = 0x32;
        let refusal = |error: &dyn std::error::Error| BootError::IopModule(error.to_string());
        let module = Module::of(executable).map_err(|error| refusal(&error))?;
        (self.devices.iop.run_module(&module)).map_err(|error| refusal(&error))?;
        self.make_syscall(SLEEP_THREAD);
        Ok(self)
    }

    /// Copies a program into memory that is zero.
    pub(crate) fn place_program(&mut self, executable: &Executable) -> Result<(), BootError> {
        for segment in &executable.segments {
            self.place(segment.address, &segment.data, segment.memory_size)?;
        }
        let entry = self.ee.cpu.locate(executable.entry);
        entry
            .map(drop)
            .ok_or(BootError::EntryOutsideMemory(executable.entry))
    }

    /// A console that is about to run `code` at `address`.
    ///
    /// # Panics
    /// If the code does not fit into memory there.
    pub fn with_code(address: u32, code: &[u32]) -> Self {
        let mut machine = Self::new();
        let bytes = bytes_of(code);
        machine
            .place(address, &bytes, bytes.len() as u32)
            .expect("the code lies in memory");
        machine.ee.cpu.jump_to(address);
        machine
    }

    /// Puts `data` at the start of `size` bytes of memory. The rest is zero already.
    fn place(&mut self, address: u32, data: &[u8], size: u32) -> Result<(), BootError> {
        if size == 0 {
            return Ok(());
        }
        let memory = &mut self.ee.memory;
        let start = self
            .ee
            .cpu
            .locate(address)
            .filter(|&start| memory.peek(start, size as usize).is_ok());
        start
            .and_then(|start| memory.write(start, data, Origin::Host).ok())
            .ok_or(BootError::SegmentOutsideMemory { address, size })
    }

    /// The processor and its memory.
    #[inline]
    pub fn ee(&self) -> &Ee {
        &self.ee
    }

    /// The processor, to choose its engine, watch it or change it.
    #[inline]
    pub fn ee_mut(&mut self) -> &mut Ee {
        &mut self.ee
    }

    /// Who has the processor.
    #[inline]
    pub fn context(&self) -> Context {
        self.kernel.context()
    }

    /// False while `LoadExecPS2` has put another file in the place of the one that was booted.
    #[inline]
    pub fn runs_booted_program(&self) -> bool {
        (self.kernel.loaded_file).is_none_or(|file| Some(file) == self.kernel.booted_file)
    }

    /// The exit or fault that has ended the run for good.
    pub fn ending(&self) -> Option<&Outcome> {
        self.ending.as_ref()
    }

    /// The time since power-on.
    #[inline]
    pub fn cycles(&self) -> u64 {
        self.ee.cpu.cycles
    }

    /// How many guest instructions have run.
    pub fn instructions(&self) -> u64 {
        self.ee.cpu.instructions
    }

    /// How many times vertical blanking has begun.
    pub fn frames(&self) -> u64 {
        self.devices.video.frames
    }

    /// A hash of everything that the guest's future depends on, but for the disc.
    pub fn state_hash(&self) -> u64 {
        hashing::hash(self)
    }

    /// A count that goes up whenever the kernel or the devices may have changed, but for the guest's own accesses to
    /// devices.
    pub fn services(&self) -> u64 {
        self.watcher.0.services
    }

    /// Makes all but the [`Ee`] the same as in `other`.
    pub fn copy_surroundings(&mut self, other: &Self) {
        let Self {
            ee: _,
            devices,
            kernel,
            ending,
            watcher: _,
            disc: _,
        } = other;
        self.devices.clone_from(devices);
        self.kernel.clone_from(kernel);
        self.ending.clone_from(ending);
    }

    /// Lets time pass, as if guest code had run.
    pub fn charge(&mut self, cycles: u64) {
        self.ee.cpu.cycles += cycles;
    }

    /// What the guest has printed since the last call.
    pub fn take_console(&mut self) -> Vec<u8> {
        self.devices.console.take()
    }

    /// Reads 1 to 16 bytes from a device's physical address, as the guest would.
    pub fn read_device(&mut self, address: u32, size: u32) -> Result<u128, DeviceError> {
        self.access_device(|devices, mut bus| devices.load(&mut bus, address, size))
    }

    /// Writes 1 to 16 bytes to a device's physical address, as the guest would. It waits for
    /// a full FIFO, but for no more than a tenth of a second.
    pub fn write_device(
        &mut self,
        address: u32,
        size: u32,
        value: u128,
    ) -> Result<(), DeviceError> {
        let patience = self.cycles() + CYCLES_PER_SECOND / 10;
        loop {
            let result =
                self.access_device(|devices, bus| devices.write(bus, address, size, value));
            if result != Err(DeviceError::Busy) || self.cycles() > patience {
                return result;
            }
        }
    }

    pub(crate) fn access_device<T>(&mut self, access: impl FnOnce(&mut Devices, Bus) -> T) -> T {
        // The next run works out its own deadline.
        let mut deadline = u64::MAX;
        access(
            &mut self.devices,
            Bus {
                cpu: &mut self.ee.cpu,
                memory: &mut self.ee.memory,
                deadline: &mut deadline,
            },
        )
    }
}

impl Default for Machine {
    fn default() -> Self {
        Self::new()
    }
}
