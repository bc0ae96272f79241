//! The hardware around the core, and when each part next needs attention.

pub(crate) mod dmac;
pub(crate) mod intc;
mod registers;
mod timer;
pub(crate) mod video;

use serde::{Deserialize, Serialize};
use twinstep_ee_core::Cpu;
use twinstep_ee_core::cop0::{Cop0, interrupt, register};
use twinstep_gs::Gif;
use twinstep_iop::{Drive, Iop};
use twinstep_ipu::Ipu;
use twinstep_vu0::vif::{Model, Vif};

use crate::FaultKind;
use crate::diagnosis::Progress;
use crate::hashing::Unhashed;
use crate::input::Input;
use crate::polling::Polling;
use crate::scheduler::{Event, Scheduler};
use crate::transfers::Agenda;
use crate::vector::VectorUnit1;
use dmac::Dmac;
use intc::Intc;
pub(crate) use registers::SIF_REGISTERS;
pub(crate) use timer::Timer;
use video::Video;

/// Text that the guest has printed and the caller has yet to take.
#[derive(Clone, Default, Hash, Serialize, Deserialize)]
pub(crate) struct Console {
    #[serde(skip)]
    text: Unhashed<Vec<u8>>,
    /// How many bytes have ever been printed.
    printed: u64,
}

impl Console {
    pub fn print(&mut self, text: &[u8]) {
        self.text.0.extend(text);
        self.printed += text.len() as u64;
    }

    pub fn take(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.text.0)
    }

    pub fn is_empty(&self) -> bool {
        self.text.0.is_empty()
    }
}

#[derive(Clone, Hash, Serialize, Deserialize)]
pub(crate) struct Devices {
    pub scheduler: Scheduler,
    pub intc: Intc,
    pub dmac: Dmac,
    pub video: Video,
    pub timers: [Timer; 4],
    pub iop: Iop,
    pub console: Console,
    pub gif: Gif,
    pub vifs: [Vif; 2],
    pub vu1: VectorUnit1,
    pub ipu: Box<Ipu>,
    pub agenda: Agenda,
    /// How many quadwords have gone to the vector units, the GS and the IPU.
    pub quadwords_shown: u64,
    pub progress: Progress,
    #[serde(skip)]
    pub polling: Unhashed<Polling>,
    #[serde(skip)]
    pub input: Unhashed<Input>,
    /// Why a transfer could not go on. It ends the run.
    #[serde(skip)]
    pub failure: Option<FaultKind>,
    /// COP0's Count and Compare, as they were when their meeting was last scheduled.
    compared: [u32; 2],
}

impl Devices {
    pub fn new(drive: Drive) -> Self {
        let mut devices = Self {
            scheduler: Scheduler::default(),
            intc: Intc::default(),
            dmac: Dmac::default(),
            video: Video::default(),
            timers: Timer::as_booted(0),
            iop: Iop::new(drive),
            console: Console::default(),
            gif: Gif::default(),
            vifs: [Model::Vif0, Model::Vif1].map(Vif::new),
            vu1: VectorUnit1::new(),
            ipu: Box::default(),
            agenda: Agenda::default(),
            quadwords_shown: 0,
            progress: Progress::default(),
            polling: Unhashed::default(),
            input: Unhashed::default(),
            failure: None,
            compared: [0; 2],
        };
        devices.scheduler.set(Event::Compare, Some(1 << 32));
        devices.plan(0);
        devices
    }

    /// Brings the video signal and the timers up to `now`.
    pub fn catch_up(&mut self, now: u64) {
        while self.video.next_edge <= now {
            let edge = self.video.next_edge;
            self.advance_timers(edge);
            self.video.pass_edge(&mut self.intc);
            self.input.0.reach(self.video.frames, &mut self.iop);
            (self.iop).pass_vblank_edge(edge, self.video.blanking, self.video.line_cycles());
            for timer in &mut self.timers {
                timer.pass_vblank_edge(self.video.blanking);
            }
        }
        self.advance_timers(now);
        self.video.pass_lines(now, &mut self.intc);
        self.video
            .raise(self.gif.gs.take_events(now), &mut self.intc);
    }

    fn advance_timers(&mut self, now: u64) {
        for (cause, timer) in (intc::FIRST_TIMER..).zip(&mut self.timers) {
            if timer.advance(now, &self.video) {
                self.intc.raise(cause);
            }
        }
    }

    /// Schedules what the devices' state calls for. Needed after every change to that state.
    pub fn plan(&mut self, now: u64) {
        let video = &self.video;
        let video_due = video
            .next_hsync_interrupt()
            .map_or(video.next_edge, |due| due.min(video.next_edge));
        self.scheduler.set(Event::Video, Some(video_due));
        self.scheduler.set(
            Event::Timer,
            self.timers
                .iter()
                .filter_map(|timer| timer.next_event(video))
                .min(),
        );
        self.scheduler.set(Event::Iop, self.iop.next_event());
        self.plan_transfers(now);
        self.follow_transfers(now);
    }

    /// Schedules the events that a transfer can have changed.
    pub fn follow_transfers(&mut self, now: u64) {
        let gs_due = self.gif.gs.next_event().map(|due| due.max(now));
        self.scheduler.set(Event::Gs, gs_due);
        self.scheduler.set(Event::Transfer, self.agenda.wake_time());
    }

    /// A count that goes up with anything that could be seen on the console or the screen.
    pub fn output_count(&self) -> u64 {
        self.console.printed + self.quadwords_shown
    }

    /// Raises COP0's timer line if Count has reached Compare, and schedules their next meeting.
    pub fn follow_compare(&mut self, cpu: &mut Cpu) {
        let compared =
            [register::COUNT, register::COMPARE].map(|number| cpu.cop0.registers[number]);
        let is_unchanged = std::mem::replace(&mut self.compared, compared) == compared;
        if is_unchanged
            && self
                .scheduler
                .due(Event::Compare)
                .is_some_and(|due| due <= cpu.cycles)
        {
            cpu.cop0.set_interrupt_line(interrupt::TIMER, true);
        }
        self.scheduler.set(
            Event::Compare,
            Some(cpu.cop0.next_timer_interrupt(cpu.cycles)),
        );
    }

    /// Sets the signals that go from the two controllers to the core.
    pub fn drive_cop0(&self, cop0: &mut Cop0) {
        cop0.set_interrupt_line(interrupt::INTC, self.intc.pending() != 0);
        cop0.set_interrupt_line(interrupt::DMAC, self.dmac.pending() != 0);
        cop0.condition = self.dmac.condition();
    }

    /// The unmasked INTC causes that will come with time alone.
    pub fn coming_causes(&self) -> impl Iterator<Item = u32> {
        let timers = (intc::FIRST_TIMER..).zip(self.timers.iter().map(Timer::is_armed));
        [
            (
                intc::GS,
                self.video.will_interrupt() || self.gif.gs.next_event().is_some(),
            ),
            (intc::VBLANK_START, true),
            (intc::VBLANK_END, true),
        ]
        .into_iter()
        .chain(timers)
        .filter(|&(cause, comes)| comes && self.intc.mask >> cause & 1 != 0)
        .map(|(cause, _)| cause)
    }
}
