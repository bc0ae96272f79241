//! Why a file cannot be used.

use thiserror::Error;

/// What is wrong with an image or a symbol file. Messages read well after the file's name.
#[derive(Debug, Error)]
#[non_exhaustive]
pub enum ImageError {
    /// The host could not open or map it.
    #[error("cannot be read: {0}")]
    Io(#[from] std::io::Error),
    /// A folder, a pipe or a device.
    #[error("is {0}, not a file")]
    NotAFile(&'static str),
    /// It has no bytes.
    #[error("is empty")]
    Empty,
    /// It could not be mapped, and is past a size that is given in MiB.
    #[error("is larger than {0} MiB, too large to be anything but a disc image")]
    FileTooLarge(u64),
    /// A known format that twinstep does not open.
    #[error("is {format}; {advice}")]
    WrongFormat {
        /// What it is.
        format: &'static str,
        /// What to do about it.
        advice: &'static str,
    },
    /// No known format.
    #[error("is neither a disc image (ISO, BIN, CUE, CHD, CSO, ZSO) nor an ELF, or is cut short")]
    Unrecognised,
    /// A disc image of a known format, with something else in it.
    #[error("holds no ISO 9660 file system, or is cut short")]
    NoFileSystem,
    /// A compressed image that contradicts itself, or whose data does not decompress.
    #[error("is a damaged {format} image: {problem}")]
    DamagedContainer {
        /// Such as `CHD`.
        format: &'static str,
        /// What is wrong with it.
        problem: String,
    },
    /// A CUE sheet that cannot be followed to a data track.
    #[error("is a CUE sheet, but {0}")]
    BadCueSheet(String),
    /// A folder that cannot stand for a disc.
    #[error("is a folder that makes no disc: {0}")]
    BadFolder(String),
    /// A program past the limit, which is given in MiB.
    #[error("is larger than {0} MiB, too large to be a program")]
    ProgramTooLarge(u32),
    /// It ends before something that it says it holds.
    #[error("is truncated: {what} ends at byte {needed}, but there are only {available} bytes")]
    Truncated {
        /// The part that is cut off.
        what: String,
        /// Where that part ends.
        needed: u64,
        /// Where the file ends.
        available: u64,
    },
    /// The file system contradicts itself or is absurdly large.
    #[error("has a damaged file system: {0}")]
    DamagedDisc(String),
    /// A directory contains itself, or is reached twice.
    #[error("has a damaged file system: directory {0} loops back to one already seen")]
    DirectoryLoop(String),
    /// A disc for the first PlayStation.
    #[error("is a PlayStation 1 disc, not a PlayStation 2 disc")]
    PlayStation1Disc,
    /// A disc that does not say what to boot.
    #[error("is not a bootable PlayStation 2 disc: {0}")]
    NotBootable(&'static str),
    /// SYSTEM.CNF names a file that is not there.
    #[error("has a SYSTEM.CNF that boots {0}, which is not on the disc")]
    BootFileMissing(String),
    /// The file that SYSTEM.CNF names is bad.
    #[error("boots {path}, which {cause}")]
    BootFile {
        /// Its path on the disc.
        path: String,
        /// What is wrong with it.
        cause: Box<ImageError>,
    },
    /// A program was wanted, and this is none.
    #[error("is not an ELF file")]
    NotElf,
    /// An ELF file without code or data, such as one that keeps only symbols.
    #[error("is an ELF file with nothing to load")]
    NothingToLoad,
    /// An ELF file for something else.
    #[error("is {0}, not a PlayStation 2 program")]
    ForeignElf(String),
    /// An ELF file that contradicts itself or is absurdly large.
    #[error("is a damaged ELF file: {0}")]
    DamagedElf(String),
    /// A symbol file has a line that cannot be understood.
    #[error("line {line}: {problem}")]
    SymbolLine {
        /// Counted from one.
        line: usize,
        /// What is wrong with it.
        problem: String,
    },
    /// A text file past the limit, which is given in MiB.
    #[error("is larger than {0} MiB, too large to be a list of symbols")]
    SymbolFileTooLarge(usize),
    /// A symbol file without a symbol.
    #[error(
        "holds no symbols: expected an ELF with a symbol table, a linker map, `ADDRESS NAME` lines, \
         `NAME = 0xADDRESS;` lines, or a CSV with Name and Location columns"
    )]
    NoSymbols,
}
