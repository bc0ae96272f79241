//! The files that a command writes.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use tempfile::NamedTempFile;
use twinstep_machine::MemoryCard;

use crate::status::Error;

/// The `version` key of every JSON file. It goes up when a key changes its meaning or goes.
pub const JSON_VERSION: u32 = 1;

/// The files that a command uses, which no further output may be.
pub struct FilesInUse(Vec<PathBuf>);

impl FilesInUse {
    pub fn new<'a>(inputs: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        Self(inputs.into_iter().cloned().collect())
    }

    /// Adds an input, if there is one.
    pub fn add(&mut self, input: &Option<PathBuf>) {
        self.0.extend(input.clone());
    }

    /// Opens `path`, if there is one, so that a bad path is refused before a long run rather than
    /// after it. What the file holds stays until there is something to put in its place.
    pub fn claim(&mut self, path: &Option<PathBuf>) -> Result<OutputFile, Error> {
        let Some(path) = path else {
            return Ok(OutputFile(None));
        };
        let is_same = |used: &&PathBuf| {
            used.is_file() && same_file::is_same_file(path, used).is_ok_and(|same| same)
        };
        if path.is_file()
            && let Some(used) = self.0.iter().find(is_same)
        {
            let problem = format!("would overwrite {}, which is in use", used.display());
            return Err(Error::in_file(path, problem));
        }
        if holds_saves(path) {
            return Err(Error::in_file(
                path,
                "is a memory card, whose saves this would overwrite",
            ));
        }
        let is_placeholder = path.symlink_metadata().is_err();
        let file = File::options().append(true).create(true).open(path);
        let file = file.map_err(|error| unwritable(path, error))?;
        self.0.push(path.clone());
        Ok(OutputFile(Some(Claim {
            path: path.clone(),
            file,
            is_placeholder,
        })))
    }
}

fn holds_saves(path: &Path) -> bool {
    twinstep_image::map_file(path).is_ok_and(|bytes| bytes.starts_with(MemoryCard::SIGNATURE))
}

/// An output that the user may have asked for.
pub struct OutputFile(Option<Claim>);

impl OutputFile {
    pub fn is_wanted(&self) -> bool {
        self.0.is_some()
    }

    /// Writes the keys of `contents`, which is made only if the file is wanted.
    pub fn write_json<T: Serialize>(self, contents: impl FnOnce() -> T) -> Result<(), Error> {
        #[derive(Serialize)]
        struct Versioned<T> {
            version: u32,
            #[serde(flatten)]
            contents: T,
        }
        self.write_bytes(|| {
            let versioned = Versioned {
                version: JSON_VERSION,
                contents: contents(),
            };
            Ok((serde_json::to_string_pretty(&versioned)? + "\n").into())
        })
    }

    /// Writes `contents`, which are made only if the file is wanted.
    pub fn write_bytes(self, contents: impl FnOnce() -> io::Result<Vec<u8>>) -> Result<(), Error> {
        self.write_from(|| contents().map(io::Cursor::new))
    }

    /// Fails now if [`write_atomically`](Self::write_atomically) would, for want of a folder to write in.
    pub fn check_replaceable(&self) -> Result<(), Error> {
        let Some(Claim { path, .. }) = self.0.as_ref().filter(|claim| claim.path.is_file()) else {
            return Ok(());
        };
        (path
            .canonicalize()
            .and_then(|real| try_writing_beside(&real)))
        .map_err(|error| unwritable(path, error))
    }

    /// Writes all of `bytes` or, wherever the process is killed, leaves the file as it was.
    pub fn write_atomically(self, bytes: &[u8]) -> Result<(), Error> {
        match self.0 {
            Some(mut claim) if claim.path.is_file() => {
                write_atomically(&claim.path, bytes)
                    .map_err(|error| unwritable(&claim.path, error))?;
                claim.is_placeholder = false;
                Ok(())
            }
            stream => Self(stream).write_from(|| Ok(bytes)),
        }
    }

    /// Copies `contents`, which are opened only if the file is wanted.
    pub fn write_from<R: Read>(
        self,
        contents: impl FnOnce() -> io::Result<R>,
    ) -> Result<(), Error> {
        let Some(mut claim) = self.0 else {
            return Ok(());
        };
        contents()
            .and_then(|reader| claim.replace_contents(reader))
            .map_err(|error| unwritable(&claim.path, error))
    }
}

struct Claim {
    path: PathBuf,
    file: File,
    /// It was made by claiming it, and has not been written.
    is_placeholder: bool,
}

impl Claim {
    fn replace_contents(&mut self, mut reader: impl Read) -> io::Result<()> {
        if self.file.metadata()?.is_file() {
            self.file = File::create(&self.path)?;
        }
        io::copy(&mut reader, &mut self.file)?;
        self.is_placeholder = false;
        Ok(())
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if self.is_placeholder {
            // The command is already failing for another reason, which is the one to report.
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// A new file in the folder of `path`, and named after it. It is removed unless it is kept.
pub fn write_beside(path: &Path, extension: &str, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let mut prefix = path.file_stem().unwrap_or_default().to_owned();
    prefix.push("-");
    let mut file = tempfile::Builder::new()
        .prefix(&prefix)
        .suffix(extension)
        .tempfile_in(path.parent().unwrap_or(Path::new(".")))?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// Fails now if [`write_beside`] would later, as where the folder is missing or read-only.
pub fn try_writing_beside(path: &Path) -> io::Result<()> {
    write_beside(path, ".part", &[]).map(drop)
}

/// Makes a file, or replaces it whole. A link to it and its permissions stay.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let old = File::options().append(true).create(true).open(path)?;
    let path = path.canonicalize()?;
    let new = write_beside(&path, ".part", bytes)?;
    new.as_file()
        .set_permissions(old.metadata()?.permissions())?;
    drop(old);
    new.persist(path)?;
    Ok(())
}

pub fn unwritable(path: &Path, error: io::Error) -> Error {
    Error::in_file(path, format!("cannot be written: {error}"))
}
