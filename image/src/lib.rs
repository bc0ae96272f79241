//! PlayStation 2 discs, executables, overlays and symbols.
//!
//! [`Image::open`] tells by content what a file is, and gives the program to boot, the disc that it
//! came on and its [`Symbols`]. Everything here is immutable and cheap to clone.

mod boot_config;
mod container;
mod disc;
mod elf_writer;
mod error;
mod executable;
mod file;
mod iso9660;
mod module;
mod overlay;
mod symbols;

use std::path::Path;
use std::sync::Arc;

pub use boot_config::BootConfig;
pub use bytes::Bytes;
pub use disc::{Disc, Entry, SECOND_LAYER_FOLDER, SECTOR_SIZE};
pub use elf_writer::ElfWriter;
pub use error::ImageError;
pub use executable::{Executable, Processor, Segment};
pub use file::{MAX_FILE_BYTES, bytes_of, lines_of, map as map_file};
pub use module::{Exports, Imports, LibraryName, Module};
pub use overlay::{Overlay, OverlayHeader, OverlayId};
pub use symbols::{ListFormat, Symbol, SymbolId, SymbolKind, Symbols};

use container::{Container, HostFile};
use goblin::elf::header::ELFMAG;

/// A disc's program is read whole. With their debugging data, real ones reach a tenth of this.
const MAX_PROGRAM_BYTES: u32 = 256 << 20;

/// Something that can be booted: a disc, an EE executable or an IOP module.
#[derive(Clone, Debug)]
pub struct Image {
    /// The executable's path on the disc, or its file name when it stands alone.
    pub name: String,
    /// The disc, unless the executable stands alone.
    pub disc: Option<Disc>,
    /// The disc's SYSTEM.CNF.
    pub boot_config: Option<BootConfig>,
    /// The program that boots.
    pub executable: Executable,
    /// The program's symbols and overlays.
    pub symbols: Arc<Symbols>,
}

impl Image {
    /// Opens an ELF, an IRX, or whatever [`Disc::open`] does. Only what is used is read.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, ImageError> {
        let path = path.as_ref();
        if path.is_dir() || !HostFile::open(path)?.signature()?.starts_with(ELFMAG) {
            return Self::from_disc(Disc::open(path)?);
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Self::from_bytes(&name, file::map(path)?)
    }

    /// Opens the contents of a file called `name`: a `Vec<u8>` or a `&'static [u8]`.
    pub fn from_bytes(name: &str, bytes: impl Into<Bytes>) -> Result<Self, ImageError> {
        let bytes = bytes.into();
        match bytes.starts_with(ELFMAG) {
            true => Self::with_executable(name, bytes, None),
            false => Self::from_disc(Disc::from_iso(bytes)?),
        }
    }

    fn from_disc(disc: Disc) -> Result<Self, ImageError> {
        let boot_config = BootConfig::read(&disc)?;
        let entry = disc
            .find_file(&boot_config.boot_path)
            .ok_or_else(|| ImageError::BootFileMissing(boot_config.boot_path.clone()))?
            .clone();
        let bytes = match entry.size {
            ..=MAX_PROGRAM_BYTES => Ok(disc.read_file(&entry)?),
            _ => Err(ImageError::ProgramTooLarge(MAX_PROGRAM_BYTES >> 20)),
        };
        let image = bytes
            .and_then(|bytes| Self::with_executable(&entry.path, bytes, Some(disc)))
            .map_err(|cause| ImageError::BootFile {
                path: entry.path,
                cause: Box::new(cause),
            })?;
        Ok(Self {
            boot_config: Some(boot_config),
            ..image
        })
    }

    fn with_executable(name: &str, bytes: Bytes, disc: Option<Disc>) -> Result<Self, ImageError> {
        let executable = Executable::parse(bytes)?;
        if (executable.segments.iter()).all(|segment| segment.data.is_empty()) {
            return Err(ImageError::NothingToLoad);
        }
        let symbols = Symbols::of_executable(&executable, disc.as_ref())?;
        Ok(Self {
            name: name.to_owned(),
            disc,
            boot_config: None,
            executable,
            symbols: Arc::new(symbols),
        })
    }

    /// What memory holds from an overlay's address on, once it is loaded: its file, or else what
    /// the executable has of it.
    pub fn overlay_bytes(&self, id: OverlayId) -> Result<Bytes, ImageError> {
        let overlay = self.symbols.overlay(id);
        match (&self.disc, &overlay.file, overlay.section) {
            (Some(disc), Some((entry, _)), _) => disc.read_file(entry),
            (_, _, Some(section)) => Ok(self.executable.section_data(section)),
            _ => Ok(Bytes::new()),
        }
    }

    /// Adds the symbols of an ELF, a linker map, a `.sym` list, a splat `symbol_addrs.txt` or a
    /// Ghidra CSV export. They replace the symbols that have their name.
    pub fn load_symbols(&mut self, path: impl AsRef<Path>) -> Result<(), ImageError> {
        self.add_symbols(file::map(path.as_ref())?)
    }

    /// [`Image::load_symbols`] for the contents of a file.
    pub fn add_symbols(&mut self, bytes: impl Into<Bytes>) -> Result<(), ImageError> {
        let symbols = self.symbols.overridden(bytes.into(), self.disc.as_ref())?;
        self.symbols = Arc::new(symbols);
        Ok(())
    }
}
