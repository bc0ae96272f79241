//! The files that memory cards are kept in.
//!
//! A file is only ever replaced whole, and only by a card that the guest has stopped writing to. So
//! wherever a run is killed, the file holds every save that it held before, and no half of one.
//!
//! A state brings its own cards. One that differs from its file never replaces it.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use twinstep_machine::{CYCLES_PER_SECOND, Limits, Machine, MemoryCard, NotACard, Outcome, Port};

use crate::output_file::{try_writing_beside, write_atomically, write_beside};
use crate::status::Error;
use crate::terminal::notice;

/// A save is over when its card has not been written for this long.
const REST_CYCLES: u64 = 2 * CYCLES_PER_SECOND;
/// How long a save may go on after the run's end.
const GRACE_CYCLES: u64 = 60 * CYCLES_PER_SECOND;

/// The cards of a run.
pub struct CardFiles(Vec<CardFile>);

struct CardFile {
    port: Port,
    /// Without symbolic links, which replacing the file would break.
    path: PathBuf,
    /// What the file held when it was last read or written.
    contents: Vec<u8>,
    /// The last of the guest's writes that has been stored.
    stored: Option<u64>,
    /// Why the card must go to a new file.
    detour: Option<&'static str>,
}

impl CardFiles {
    /// Puts a card into each port in turn. A file that is missing or empty becomes a formatted card.
    ///
    /// The cards of a `state` stay in their ports, with or without a file.
    pub fn insert(
        paths: &[PathBuf],
        state: Option<&Path>,
        machine: &mut Machine,
    ) -> Result<Self, Error> {
        if let Some(third) = paths.get(Port::ALL.len()) {
            return Err(Error::in_file(
                third,
                "is a third card, and the console has two ports",
            ));
        }
        let mut files: Vec<CardFile> = Vec::new();
        for (path, port) in paths.iter().zip(Port::ALL) {
            let (mut file, card) = CardFile::open(path, port, machine.card(port))
                .map_err(|error| Error::in_file(path, error))?;
            if files.iter().any(|other| other.path == file.path) {
                return Err(Error::in_file(path, "cannot be in both ports"));
            }
            match machine.card(port) {
                Some(own) => file.follow(own),
                None => machine.set_card(port, Some(card)),
            }
            files.push(file);
        }
        for &port in &Port::ALL[paths.len()..] {
            if let Some((state, card)) = state.zip(machine.card(port)) {
                files.push(CardFile {
                    port,
                    path: state.into(),
                    contents: Vec::new(),
                    stored: card.last_write(),
                    detour: Some("the guest has saved to its card and no --card was given"),
                });
            }
        }
        Ok(Self(files))
    }

    /// Stores the cards whose saves are over.
    pub fn store(&mut self, machine: &Machine) -> Result<(), Error> {
        self.store_if(machine, |written| machine.cycles() >= written + REST_CYCLES)
    }

    fn store_if(&mut self, machine: &Machine, is_over: impl Fn(u64) -> bool) -> Result<(), Error> {
        for file in &mut self.0 {
            if let Some(card) = file
                .unstored(machine)
                .filter(|card| card.last_write().is_some_and(&is_over))
            {
                file.store(card).map_err(|error| file.unwritable(error))?;
            }
        }
        Ok(())
    }

    fn are_stored(&self, machine: &Machine) -> bool {
        self.0.iter().all(|file| file.unstored(machine).is_none())
    }

    /// Stores what is left at the end of a run. A copy of the machine finishes a save that is under
    /// way. If it cannot, the card goes into a file of its own.
    pub fn finish(&mut self, machine: &Machine) -> Result<(), Error> {
        self.store(machine)?;
        if self.are_stored(machine) {
            return Ok(());
        }
        let (mut copy, end) = (machine.clone(), machine.cycles() + GRACE_CYCLES);
        while !self.are_stored(&copy) && copy.cycles() < end {
            copy.ee_mut().memory.trace.events.clear();
            copy.take_console();
            let cycles = Some(copy.cycles() + REST_CYCLES / 8);
            match copy.run(Limits {
                cycles,
                frames: None,
            }) {
                Outcome::Exited(_) => return self.store_if(&copy, |_| true),
                Outcome::Fault(_) => break,
                _ => self.store(&copy)?,
            }
        }
        for file in &mut self.0 {
            if let Some(card) = file.unstored(&copy) {
                let aside = file.store_aside(card, "the run ended in the middle of a save");
                aside.map_err(|error| file.unwritable(error))?;
            }
        }
        Ok(())
    }
}

impl CardFile {
    /// An empty file gets the card that is `inserted` already, or else a formatted one.
    fn open(
        path: &Path,
        port: Port,
        inserted: Option<&MemoryCard>,
    ) -> io::Result<(Self, MemoryCard)> {
        let file = fs::File::options().append(true).create(true).clone();
        let metadata = match path.metadata() {
            Ok(metadata) if !metadata.is_file() => return Err(io::Error::other(NotACard)),
            _ => file.open(path)?.metadata()?,
        };
        if metadata.len() > MemoryCard::LARGEST_FILE {
            return Err(io::Error::other(NotACard));
        }
        let mut file = Self {
            port,
            path: path.canonicalize()?,
            contents: fs::read(path)?,
            stored: None,
            detour: None,
        };
        if file.contents.is_empty() {
            file.store(inserted.unwrap_or(&MemoryCard::formatted()))?;
        }
        let card = MemoryCard::from_bytes(&file.contents).map_err(io::Error::other)?;
        if card.is_damaged() {
            let problem = "is a damaged memory card: it is neither formatted nor erased";
            return Err(io::Error::other(problem));
        }
        // Better now than after an evening's play.
        try_writing_beside(&file.path)?;
        Ok((file, card))
    }

    /// Goes on with a state's card. The file may hold later saves, which that card would wipe out.
    fn follow(&mut self, card: &MemoryCard) {
        self.stored = card.last_write();
        if card.to_bytes() != self.contents {
            self.detour = Some("it differs from the card in the state");
            notice(format!(
                "{} differs from the card in the state: the guest has the state's, and saves to a new file",
                self.path.display()
            ));
        }
    }

    fn unstored<'a>(&self, machine: &'a Machine) -> Option<&'a MemoryCard> {
        machine
            .card(self.port)
            .filter(|card| card.last_write() != self.stored)
    }

    fn store(&mut self, card: &MemoryCard) -> io::Result<()> {
        let contents = card.to_bytes();
        if contents != self.contents {
            if let Some(reason) = self.detour {
                return self.store_aside(card, reason);
            }
            if !fs::read(&self.path).is_ok_and(|contents| contents == self.contents) {
                return self.store_aside(card, "another program has changed it");
            }
            write_atomically(&self.path, &contents)?;
        }
        self.detour = None;
        (self.contents, self.stored) = (contents, card.last_write());
        Ok(())
    }

    /// Leaves the file as it is, and goes on with a new one.
    fn store_aside(&mut self, card: &MemoryCard, reason: &str) -> io::Result<()> {
        let contents = card.to_bytes();
        let (_, path) = write_beside(&self.path, ".ps2", &contents)?.keep()?;
        notice(format!(
            "{} is left as it was, since {reason}; this run's card is {}",
            self.path.display(),
            path.display()
        ));
        (self.path, self.contents, self.stored) = (path, contents, card.last_write());
        self.detour = None;
        Ok(())
    }

    fn unwritable(&self, error: io::Error) -> Error {
        Error::in_file(&self.path, format!("cannot be written: {error}"))
    }
}
