//! Saying where a guest stands and what it waits for. Looking changes nothing.

mod backtrace;
mod progress;
mod rpc;

pub(crate) use progress::Progress;
pub use progress::STALL_SECONDS;
pub(crate) use rpc::RpcLog;
pub use rpc::{RpcCall, RpcState};

use twinstep_ee_core::Cpu;
use twinstep_gs::Path;

use crate::devices::dmac::{CHANNEL_TABLE, SIF0};
use crate::transfers::set_bits;
use crate::{Context, Machine, Wait};

/// Where a guest stands. It holds addresses, ids and hardware status, and nothing of the guest's data.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnosis {
    /// The handler that is running, if any, and then every thread that has been started.
    pub tasks: Vec<Task>,
    /// A line for each DMA channel and unit that has unfinished work, and for each thread of the IOP.
    pub hardware: Vec<String>,
    /// The last different requests to the IOP, the oldest first.
    pub calls: Vec<RpcCall>,
}

/// A thread or an interrupt handler.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Task {
    /// Which it is.
    pub context: Context,
    /// What it is blocked on.
    pub wait: Option<Wait>,
    /// Its PC and then its callers' return addresses. These are inferred, and may end early.
    pub backtrace: Vec<u32>,
}

impl Machine {
    /// Where the guest stands now.
    pub fn diagnose(&self) -> Diagnosis {
        let read = |address| self.ee.peek_word(address);
        let task = |context, wait, cpu: &Cpu| Task {
            context,
            wait,
            backtrace: backtrace::backtrace(cpu, &read),
        };
        let handler = (self.context() == Context::Interrupt)
            .then(|| task(Context::Interrupt, None, &self.ee.cpu));
        let threads = self.threads().into_iter().filter_map(|thread| {
            Some(task(
                Context::Thread(thread.id),
                thread.wait,
                &self.cpu_of_thread(thread.id)?,
            ))
        });
        Diagnosis {
            tasks: handler.into_iter().chain(threads).collect(),
            hardware: self.unfinished_work(),
            calls: self.watcher.0.rpc.calls(read),
        }
    }

    fn unfinished_work(&self) -> Vec<String> {
        let devices = &self.devices;
        // The channel from the IOP is always listening.
        let channels = set_bits(devices.dmac.started()).filter(|&index| index != SIF0);
        let mut lines: Vec<String> = channels
            .map(|index| {
                let (channel, (name, _)) = (&devices.dmac.channels[index], CHANNEL_TABLE[index]);
                let state = if devices.dmac.is_running(index) { "started" } else { "held back" };
                format!(
                    "DMA channel {index} ({name}) is {state}: CHCR {:#010x}, MADR {:#010x}, QWC {}, TADR {:#010x}",
                    channel.control, channel.memory_address, channel.quadwords, channel.tag_address
                )
            })
            .collect();
        let vifs = devices.vifs.iter().enumerate();
        lines.extend(
            vifs.filter_map(|(index, vif)| Some(format!("VIF{index} {}", vif.describe_wait()?))),
        );
        let units = [
            (
                self.ee.cpu.vu0.is_running(),
                "VU0 is running a microprogram",
            ),
            (devices.vu1.is_busy(), "VU1 is running a microprogram"),
            (
                devices.gif.is_busy(Path::Vu1),
                "the GIF has an unfinished packet from VU1",
            ),
            (
                devices.gif.is_busy(Path::Vif1),
                "the GIF has an unfinished packet from VIF1",
            ),
            (
                devices.gif.is_busy(Path::Dma),
                "the GIF has an unfinished packet on PATH3",
            ),
            (devices.gif.is_path3_masked(), "PATH3 is masked"),
            (devices.ipu.is_busy(), "the IPU has an unfinished command"),
        ];
        lines.extend(
            units
                .into_iter()
                .filter(|(applies, _)| *applies)
                .map(|(_, line)| line.into()),
        );
        lines.extend((devices.iop.describe_threads().iter()).map(|line| format!("IOP {line}")));
        lines
    }
}
