//! Opens a host file, and tells by its content what it is.

use std::fs::File;
use std::path::Path;

use bytes::Bytes;
use goblin::elf::header::ELFMAG;

use crate::ImageError;

/// No real program, state or list comes near this size.
pub const MAX_FILE_BYTES: u64 = 512 << 20;

const UNPACK: &str = "unpack it first";
const NOT_FOR_PS2: &str = "twinstep runs PlayStation 2 programs only";

/// Files that are handed to emulators by mistake: their first bytes, what they are, what to do.
const OTHER_FORMATS: &[(&[u8], &str, &str)] = &[
    (b"PK\x03\x04", "a zip archive", UNPACK),
    (b"PK\x05\x06", "an empty zip archive", NOT_FOR_PS2),
    (b"7z\xbc\xaf\x27\x1c", "a 7z archive", UNPACK),
    (b"Rar!\x1a\x07", "a RAR archive", UNPACK),
    (b"\x1f\x8b", "a gzip file", UNPACK),
    (b"\xfd7zXZ\0", "an xz file", UNPACK),
    (b"\x28\xb5\x2f\xfd", "a zstd file", UNPACK),
    (b"MEDIA DESCRIPTOR", "an MDS file", "open the MDF beside it"),
    (b"[CloneCD]", "a CloneCD sheet", "open the IMG beside it"),
    (b"ECM\0", "an ECM file", UNPACK),
    (ELFMAG, "an ELF file", "a disc is needed here"),
    (b"PS-X EXE", "a PlayStation 1 program", NOT_FOR_PS2),
    (b"MZ", "a Windows program", NOT_FOR_PS2),
    (b"MWo3", "an overlay", "open the disc that it is on"),
];

/// Says what a file is that is not what was wanted.
pub(crate) fn refusal(bytes: &[u8]) -> ImageError {
    if bytes.is_empty() {
        return ImageError::Empty;
    }
    OTHER_FORMATS
        .iter()
        .find(|(magic, ..)| bytes.starts_with(magic))
        .map_or(ImageError::Unrecognised, |&(_, format, advice)| {
            ImageError::WrongFormat { format, advice }
        })
}

pub(crate) fn open(path: &Path) -> Result<File, ImageError> {
    // Asked before opening, which would block on a pipe.
    let metadata = path.metadata()?;
    if metadata.is_dir() {
        return Err(ImageError::NotAFile("a folder"));
    }
    if !metadata.is_file() {
        return Err(ImageError::NotAFile("a pipe or a device"));
    }
    if metadata.len() == 0 {
        return Err(ImageError::Empty);
    }
    Ok(File::open(path)?)
}

/// A file's contents, which are read only as they are used. It refuses a folder, a pipe and an empty file.
#[allow(unsafe_code)]
pub fn map(path: &Path) -> Result<Bytes, ImageError> {
    let file = open(path)?;
    // SAFETY: the mapping is read-only and twinstep never writes to an input. As with any mapped
    // file, other processes must not change it meanwhile.
    match unsafe { memmap2::Mmap::map(&file) } {
        Ok(mapping) => Ok(Bytes::from_owner(mapping)),
        // A cap on address space is what stopped it, but more memory is not what the user lacks.
        Err(_) if file.metadata()?.len() > MAX_FILE_BYTES => {
            Err(ImageError::FileTooLarge(MAX_FILE_BYTES >> 20))
        }
        Err(error) => Err(error.into()),
    }
}

/// `length` bytes from `offset`, or an error that names `what` as cut off.
pub(crate) fn part(
    bytes: &Bytes,
    offset: u64,
    length: u64,
    what: impl FnOnce() -> String,
) -> Result<Bytes, ImageError> {
    let (needed, available) = (offset.saturating_add(length), bytes.len() as u64);
    if length == 0 {
        Ok(Bytes::new())
    } else if needed <= available {
        Ok(bytes.slice(offset as usize..needed as usize))
    } else {
        Err(ImageError::Truncated {
            what: what(),
            needed,
            available,
        })
    }
}

/// The little-endian word at `offset`, which the caller has checked to be in range.
pub(crate) fn word_at(bytes: &[u8], offset: usize) -> u32 {
    u32::from_le_bytes(std::array::from_fn(|index| bytes[offset + index]))
}

/// Words as the console stores them: little-endian.
#[inline]
pub fn bytes_of(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// The text before the first NUL.
pub(crate) fn c_string(bytes: &[u8]) -> String {
    let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(text).into_owned()
}

/// A text file's contents, in UTF-8 or what its byte order mark says, with `\n` for each line end.
/// DOS's mark for the end of a file is one: no$psx and armips still write it.
pub fn lines_of(bytes: &[u8]) -> String {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    text.replace("\r\n", "\n").replace(['\r', '\x1a'], "\n")
}
