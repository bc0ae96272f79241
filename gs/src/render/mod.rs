//! Drawing, behind the machine's back: work is recorded in batches, and other threads carry them
//! out in order. The result is always that of drawing one primitive after another.

mod batch;
mod colour;
mod executor;
mod gradients;
mod line;
mod outline;
mod paint;
mod pass;
mod pile;
mod pixel;
mod queue;
mod rules;
mod sample;
mod scan;
mod scatter;
mod server;
mod shape;
mod specks;
mod sprites;
mod stages;
mod stroke;
mod textures;
mod values;

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::display::Display;
use crate::lanes::{InstructionSet, finish_streaming};
use crate::memory::Memory;
use crate::registers::DrawRegisters;
use crate::vertices::Vertex;
use batch::Receiver;
pub(crate) use batch::{Batch, Command, MOST_AT_ONCE, Primitive};
use executor::{Executor, Means, Storage};
use server::{Helpers, Server};

/// What the host draws with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Host {
    /// How many threads draw. With 0 the machine's own does. The default is one for each core.
    pub threads: Option<usize>,
    /// The default is the fastest that there is.
    pub instruction_set: Option<InstructionSet>,
}

/// Local memory and all that is on its way there. Memory and threads come with their first use.
#[derive(Default)]
pub(crate) struct Renderer {
    open: Mutex<Batch>,
    executor: OnceLock<Arc<Mutex<Executor>>>,
    server: OnceLock<Server>,
    /// Clones share them.
    helpers: OnceLock<Arc<Helpers>>,
    host: Host,
    /// Whether the guest has asked for anything.
    is_used: bool,
}

impl Renderer {
    pub fn set_host(&mut self, host: Host) {
        self.catch_up();
        (self.host, self.server, self.helpers) = (host, OnceLock::new(), OnceLock::new());
    }

    /// Records a vertex. See [`Batch::vertex`].
    #[inline(always)]
    pub fn vertex(&mut self, vertex: Vertex, keeps_first: bool) {
        self.batch().vertex(vertex, keeps_first);
    }

    /// The batch to record in, which is not full.
    #[inline(always)]
    pub fn batch(&mut self) -> &mut Batch {
        self.submit_if_full();
        self.open.get_mut()
    }

    /// Has the picture made after all that has been recorded, and before the rest.
    pub fn request_picture(&self, display: Display, receiver: Receiver) {
        let mut open = self.open.lock();
        open.viewer = Some((display, receiver));
        self.submit(&mut open);
    }

    /// The batch stays the same.
    pub fn set_registers(&mut self, registers: DrawRegisters) {
        self.is_used = true;
        (self.open.get_mut()).command(Command::SetRegisters(registers), 0);
    }

    /// The batch that [`batch`](Self::batch) last gave.
    #[inline(always)]
    pub fn same_batch(&mut self) -> &mut Batch {
        self.open.get_mut()
    }

    pub fn command(&mut self, command: Command, ticks: u64) {
        self.is_used = true;
        self.open.get_mut().command(command, ticks);
        self.submit_if_full();
    }

    /// Records data for the upload that has been started.
    pub fn upload(&mut self, bytes: &[u8]) {
        self.open.get_mut().upload(bytes);
        self.submit_if_full();
    }

    /// Looks at memory after all that has been recorded.
    pub fn with_memory<T>(&self, look: impl FnOnce(&Memory) -> T) -> T {
        look(&self.drained().storage.memory)
    }

    #[inline(always)]
    fn submit_if_full(&mut self) {
        if self.open.get_mut().is_full() {
            self.submit_open();
        }
    }

    #[cold]
    fn submit_open(&self) {
        self.submit(&mut self.open.lock());
    }

    fn executor(&self) -> &Arc<Mutex<Executor>> {
        self.executor.get_or_init(Arc::default)
    }

    #[inline]
    pub fn instruction_set(&self) -> InstructionSet {
        (self.host.instruction_set).unwrap_or_else(InstructionSet::fastest)
    }

    /// Hands the open batch over, and leaves an empty one.
    fn submit(&self, open: &mut Batch) {
        if !self.is_used && open.viewer.is_none() {
            return open.restart(open.latest());
        }
        if self.host.threads == Some(0) {
            return self.run_here(open);
        }
        let server = self.server.get_or_init(|| {
            let helpers = (self.helpers).get_or_init(|| Helpers::to_make(self.host.threads).into());
            Server::start(
                self.executor().clone(),
                helpers.clone(),
                self.instruction_set(),
            )
        });
        finish_streaming();
        server.submit(open);
    }

    fn catch_up(&self) {
        if let Some(server) = self.server.get() {
            server.catch_up();
        }
    }

    fn run_here(&self, open: &mut Batch) {
        let means = Means {
            helpers: None,
            instruction_set: self.instruction_set(),
        };
        self.executor().lock().run(open, means);
        open.restart(open.latest());
    }

    fn drained(&self) -> MutexGuard<'_, Executor> {
        let mut open = self.open.lock();
        if open.is_worth_sharing() {
            self.submit(&mut open);
        }
        self.catch_up();
        self.run_here(&mut open);
        self.executor().lock()
    }

    fn with_storage<T>(&self, look: impl FnOnce(&Storage) -> T) -> Option<T> {
        self.is_used.then(|| look(&self.drained().storage))
    }
}

/// All that a renderer holds once it has caught up.
#[derive(Serialize, Deserialize)]
struct Drained {
    /// Absent until the guest has asked for anything.
    storage: Option<Storage>,
    latest: [Vertex; 3],
}

impl Drained {
    fn of(renderer: &Renderer) -> Self {
        let storage = renderer.with_storage(Storage::clone);
        let latest = renderer.open.lock().latest();
        Self { storage, latest }
    }

    fn into_renderer(self) -> Renderer {
        let mut renderer = Renderer::default();
        renderer.open.get_mut().restart(self.latest);
        if let Some(storage) = self.storage {
            renderer.executor = Arc::new(Mutex::new(Executor::new(storage))).into();
            renderer.is_used = true;
        }
        renderer
    }
}

impl Clone for Renderer {
    fn clone(&self) -> Self {
        Self {
            helpers: self.helpers.clone(),
            host: self.host,
            ..Drained::of(self).into_renderer()
        }
    }
}

impl Serialize for Renderer {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        Drained::of(self).serialize(out)
    }
}

impl<'de> Deserialize<'de> for Renderer {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Drained::deserialize(input).map(Drained::into_renderer)
    }
}

impl Hash for Renderer {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.with_storage(|storage| storage.hash(hasher));
        self.open.lock().latest().hash(hasher);
    }
}
