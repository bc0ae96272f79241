//! `twinstep sweep`: one hook checked on generated inputs, and `twinstep merge`, which adds up its shards.

use std::ops::Range;
use std::path::{Path, PathBuf};

use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};
use serde::{Deserialize, Serialize};
use twinstep_hle_hooks::{
    Cases, Hook, HookReport, SessionError, SweepError, SweepOptions, Sweeper,
};
use twinstep_image::MAX_FILE_BYTES;
use xxhash_rust::xxh3::xxh3_64;

use super::replay::save_captures;
use crate::arguments::SymbolOptions;
use crate::output_file::{FilesInUse, JSON_VERSION};
use crate::page;
use crate::status::{Error, Status};
use crate::table::{counted, grouped};
use crate::terminal::{escaped, report};
use crate::verdicts;
use crate::{interrupt, launch, start};

const GAPS_SHOWN: usize = 12;

#[derive(Args)]
pub struct SweepArguments {
    /// A disc image or an ELF
    image: PathBuf,
    /// The hook, as NAME or NAME@ADDRESS
    hook: String,
    /// How many random cases to run
    #[arg(long, value_name = "N", default_value = "10000", value_parser = parse_count)]
    cases: u64,
    /// Run every case of a finite input space instead
    #[arg(long, conflicts_with = "cases")]
    all: bool,
    /// A case depends on this and on its number alone
    #[arg(long, value_name = "N", default_value_t = SweepOptions::default().seed)]
    seed: u64,
    /// Run only the Ith of N equal parts; `twinstep merge` adds up their JSON files
    #[arg(long, value_name = "I/N", value_parser = parse_shard)]
    shard: Option<(u64, u64)>,
    /// Run only the case with this number
    #[arg(long, value_name = "N", conflicts_with = "shard", value_parser = parse_count)]
    case: Option<u64>,
    /// An original that has not returned after this many cycles has diverged
    #[arg(long, value_name = "N", default_value_t = SweepOptions::default().max_cycles, value_parser = parse_count)]
    max_cycles: u64,
    /// Start from this save state, and let the game's own code answer the imports
    #[arg(long, value_name = "FILE")]
    pub state: Option<PathBuf>,
    /// Where to save the divergent calls, for `twinstep replay`
    #[arg(long, value_name = "DIR", default_value = "captures")]
    capture: PathBuf,
    /// Write the verdicts as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write the verdicts, differences and coverage as one HTML page
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten)]
    symbols: SymbolOptions,
}

#[derive(Args)]
pub struct MergeArguments {
    /// What `twinstep sweep --shard I/N --json` wrote
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Accept shards from different builds of this program, whose hooks you know to be the same
    #[arg(long)]
    any_build: bool,
    /// Write the sum as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

/// A number, perhaps with its digits in groups.
fn parse_count(text: &str) -> Result<u64, std::num::ParseIntError> {
    text.trim().replace([',', '_'], "").parse()
}

/// Shards may be counted from 0 or from 1: 0/N is N/N.
fn parse_shard(text: &str) -> Result<(u64, u64), &'static str> {
    let numbers = text
        .split_once('/')
        .map(|(index, count)| (parse_count(index), parse_count(count)));
    match numbers {
        Some((Ok(index), Ok(count @ 1..))) if index <= count => {
            Ok((index.checked_sub(1).unwrap_or(count - 1), count))
        }
        _ => Err("a shard is written as in 2/8, for the second of eight"),
    }
}

/// What `--json` writes.
#[derive(Serialize, Deserialize)]
struct Verdicts {
    executable: String,
    hooks: [HookReport; 1],
    sweep: Plan,
    /// A hash of the program that held the hook. Files of the first release have none, nor has a sum of several builds.
    #[serde(default)]
    build: Option<String>,
    /// The numbers of the cases that were run.
    cases: Vec<Range<u64>>,
}

/// What the shards of one sweep have in common.
#[derive(PartialEq, Serialize, Deserialize)]
struct Plan {
    all: bool,
    /// As text, since many JSON readers round numbers past 2^53.
    seed: String,
    total: u64,
    /// Of the program and the places of the hook's symbols in it. Files of the first release have none.
    #[serde(default)]
    fingerprint: Option<String>,
}

pub fn execute(arguments: &SweepArguments, hooks: &[Hook]) -> Result<Status, Error> {
    let image = launch::open(&arguments.image, &arguments.symbols)?;
    let hook = launch::bind(hooks, std::slice::from_ref(&arguments.hook), &image)?.remove(0);
    let disc_files = image.disc.iter().flat_map(|disc| disc.host_files());
    let mut files = FilesInUse::new(
        arguments
            .symbols
            .files
            .iter()
            .chain([&arguments.image])
            .chain(&arguments.state)
            .chain(disc_files),
    );
    let (json, html) = (
        files.claim(&arguments.json)?,
        files.claim(&arguments.report)?,
    );
    let build = json.is_wanted().then(this_build).transpose()?;
    let options = SweepOptions {
        cases: if arguments.all {
            Cases::All
        } else {
            Cases::Random(arguments.cases)
        },
        seed: arguments.seed,
        shard: arguments.shard.unwrap_or((0, 1)),
        only: arguments.case,
        max_cycles: arguments.max_cycles,
    };
    let style = ProgressStyle::with_template(
        "{bar:40} {human_pos} of {human_len} cases, {msg} diverged, {eta} left",
    );
    let bar = ProgressBar::no_length().with_style(style.expect("the template is valid"));
    let mut fingerprint = None;
    let sweeper = match &arguments.state {
        Some(path) => Sweeper::in_game(start::read_state(path, &image)?.machine, &image, hook),
        None => Sweeper::new(&image, hook),
    };
    let result = sweeper.and_then(|sweeper| {
        fingerprint = Some(format!("{:016x}", sweeper.fingerprint()));
        sweeper
            .cancelled_by(interrupt::is_requested)
            .run(&options, |progress| {
                bar.set_length(progress.total);
                bar.set_position(progress.done);
                bar.set_message(grouped(progress.diverged));
            })
    });
    bar.finish_and_clear();
    let swept = result.map_err(|error| failure(error, arguments.state.is_some()))?;
    let verdicts = Verdicts {
        executable: image.name.clone(),
        hooks: [swept.report],
        sweep: Plan {
            all: arguments.all,
            seed: arguments.seed.to_string(),
            total: swept.total,
            fingerprint,
        },
        build,
        cases: vec![swept.run.clone()],
    };
    let subject = launch::subject(&image, &arguments.image);
    report(format_args!("Checked executable: {subject}"))?;
    let (status, summary) = conclude(&verdicts, swept.planned.end - swept.planned.start)?;
    let part = || page::verdicts(&summary, status, &verdicts.hooks, verdicts::notes);
    html.write_bytes(|| Ok(page::page(&subject, None, &[part()])))?;
    json.write_json(|| verdicts)?;
    save_captures(&swept.captures, &arguments.capture)?;
    Ok(status)
}

/// Any change to a hook changes the program that holds it, and nothing smaller is sure to change.
fn this_build() -> Result<String, Error> {
    let path = std::env::current_exe().map_err(|error| {
        Error::BadInput(format!("cannot find this program's own file: {error}"))
    })?;
    let bytes = std::fs::read(&path).map_err(|error| Error::in_file(&path, error))?;
    Ok(format!("{:016x}", xxh3_64(&bytes)))
}

fn failure(error: SweepError, has_state: bool) -> Error {
    match &error {
        SweepError::Case {
            error: SessionError::Stopped(_),
            ..
        } if !has_state => Error::GuestFault(format!(
            "{error}. A sweep does not boot, so an import that needs a running game must be stubbed, or be given one with --state."
        )),
        SweepError::Case { .. } | SweepError::Prepare(_) => Error::GuestFault(error.to_string()),
        SweepError::NoSetUp(_) | SweepError::NoOverlay(_) => {
            Error::NothingChecked(error.to_string())
        }
        _ => Error::BadInput(error.to_string()),
    }
}

/// Prints the verdicts on what should be `wanted` cases, and gives the status and the last line.
fn conclude(verdicts: &Verdicts, wanted: u64) -> Result<(Status, String), Error> {
    verdicts::show(&verdicts.hooks, GAPS_SHOWN)?;
    let ([hook], plan) = (&verdicts.hooks, &verdicts.sweep);
    let run: u64 = verdicts
        .cases
        .iter()
        .map(|cases| cases.end - cases.start)
        .sum();
    let (checked, left) = (
        counted(hook.checked(), "checked case"),
        wanted.saturating_sub(run),
    );
    let (status, summary) = if hook.diverged > 0 {
        let mut summary = format!("DIVERGED in {} of {checked}.", grouped(hook.diverged));
        if left > 0 {
            summary += &format!(" The other {} did not run.", counted(left, "case"));
        }
        if let Some(case) = hook
            .divergences
            .first()
            .and_then(|divergence| divergence.case)
        {
            let all = if plan.all { "--all " } else { "" };
            summary += &format!(
                " To run the first alone: {all}--seed {} --case {case}",
                escaped(&plan.seed)
            );
        }
        (Status::Failed, summary)
    } else if left > 0 {
        let summary = format!(
            "INCOMPLETE: agreed on {checked}, but the other {} did not run.",
            counted(left, "case")
        );
        (Status::NothingChecked, summary)
    } else if hook.checked() == 0 {
        (
            Status::NothingChecked,
            "NOT CHECKED: no case got a verdict.".to_owned(),
        )
    } else if hook.checked() < run {
        (
            Status::Done,
            format!(
                "Agreed on {checked}. The other {} got no verdict.",
                counted(run - hook.checked(), "case")
            ),
        )
    } else {
        let every = if plan.all && run == plan.total {
            ", which are all that there are"
        } else {
            ""
        };
        (Status::Done, format!("Agreed on {checked}{every}."))
    };
    report(format_args!("\n{summary}"))?;
    Ok((status, summary))
}

pub fn merge(arguments: &MergeArguments) -> Result<Status, Error> {
    let json = FilesInUse::new(&arguments.files).claim(&arguments.json)?;
    let mut shards = (arguments
        .files
        .iter()
        .map(|path| Ok((read_shard(path)?, path))))
    .collect::<Result<Vec<_>, Error>>()?;
    shards.sort_by_key(|(shard, _)| shard.cases.first().map(|cases| cases.start));
    let (mut sum, first) = shards.remove(0);
    for (
        Verdicts {
            executable,
            hooks: [hook],
            sweep,
            build,
            cases,
        },
        path,
    ) in shards
    {
        let is_same_hook = (&hook.name, hook.address) == (&sum.hooks[0].name, sum.hooks[0].address);
        let is_same_program = sweep.fingerprint == sum.sweep.fingerprint
            && (sweep.fingerprint.is_some() || executable == sum.executable);
        if is_same_hook && !is_same_program {
            return Err(Error::in_file(
                path,
                format!(
                    "is of another executable, or other symbols, than {}",
                    first.display()
                ),
            ));
        }
        if !is_same_hook || sweep != sum.sweep {
            return Err(Error::in_file(
                path,
                format!("is of another sweep than {}", first.display()),
            ));
        }
        if build != sum.build && !arguments.any_build {
            return Err(Error::in_file(
                path,
                format!(
                    "was made by another build of twinstep than {}, so the hook may differ; if it does not, give --any-build",
                    first.display()
                ),
            ));
        }
        sum.build = build.filter(|build| Some(build) == sum.build.as_ref());
        sum.cases.extend(cases);
        sum.cases.retain(|cases| !cases.is_empty());
        sum.cases.sort_by_key(|cases| cases.start);
        if sum.cases.windows(2).any(|pair| pair[0].end > pair[1].start) {
            return Err(Error::in_file(path, "has cases that another file has too"));
        }
        sum.hooks[0].merge(hook);
    }
    report(format_args!(
        "Checked executable: {}",
        escaped(&sum.executable)
    ))?;
    let (status, _) = conclude(&sum, sum.sweep.total)?;
    json.write_json(|| sum)?;
    Ok(status)
}

fn read_shard(path: &Path) -> Result<Verdicts, Error> {
    #[derive(Deserialize)]
    struct Header {
        version: u32,
    }
    if path
        .metadata()
        .is_ok_and(|file| file.len() > MAX_FILE_BYTES)
    {
        return Err(Error::in_file(
            path,
            "is too large to be the JSON file of a sweep",
        ));
    }
    let text = std::fs::read_to_string(path).map_err(|error| Error::in_file(path, error))?;
    let text = text.trim_start_matches('\u{feff}');
    let malformed =
        |error| Error::in_file(path, format!("is not the JSON file of a sweep: {error}"));
    let Header { version } = serde_json::from_str(text).map_err(malformed)?;
    if version > JSON_VERSION {
        return Err(Error::in_file(
            path,
            format!("has version {version}, which is from a later release"),
        ));
    }
    let shard: Verdicts = serde_json::from_str(text).map_err(malformed)?;
    let bounds = shard
        .cases
        .iter()
        .flat_map(|cases| [cases.start, cases.end]);
    match bounds.chain([shard.sweep.total]).is_sorted() {
        true => Ok(shard),
        false => Err(Error::in_file(
            path,
            "has cases that are out of order, or no part of its sweep",
        )),
    }
}
