//! The screenshots and save states that a player makes.
//!
//! One that cannot be written is reported, and the game goes on.

use std::path::{Path, PathBuf};

use super::new_file::write_new;
use crate::commands::encode_png;
use crate::launch::Launch;
use crate::output_file::try_writing_beside;
use crate::status::Error;
use crate::terminal::notice;

pub struct Keepsakes {
    /// A path, to which a frame's number and an extension are added.
    prefix: PathBuf,
    /// It stays set until no thread is inside a hook.
    pub wants_state: bool,
}

impl Keepsakes {
    pub fn new(image: &Path, folder: &Path) -> Result<Self, Error> {
        let prefix = folder.join(image.file_stem().unwrap_or("game".as_ref()));
        let probe = std::fs::create_dir_all(folder).and_then(|()| try_writing_beside(&prefix));
        probe.map_err(|error| {
            let problem = "cannot take states and screenshots; --snapshots DIR names their folder";
            Error::in_file(folder, format!("{problem}: {error}"))
        })?;
        Ok(Self {
            prefix,
            wants_state: false,
        })
    }

    pub fn take_screenshot(&self, launch: &Launch) {
        match encode_png(&launch.machine().gs().picture()) {
            Ok(bytes) => self.keep(launch, ".png", &bytes),
            Err(error) => notice(format!("there is no screenshot: {error}")),
        }
    }

    /// Writes the state that is wanted, if that can be done now.
    pub fn store(&mut self, launch: &Launch) {
        if self.wants_state
            && let Some(state) = launch.save_state().transpose()
        {
            self.wants_state = false;
            state.map_or_else(notice, |bytes| self.keep(launch, ".state", &bytes));
        }
    }

    pub fn finish(self) {
        if self.wants_state {
            notice("the state was not saved: a thread was still inside a hook");
        }
    }

    fn keep(&self, launch: &Launch, extension: &str, bytes: &[u8]) {
        match write_new(&self.prefix, launch.machine().frames(), extension, bytes) {
            Ok(path) => notice(format!("wrote {}", path.display())),
            Err(error) => notice(error),
        }
    }
}
