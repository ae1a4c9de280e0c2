//! The process that runs one host's part of a job, on the commands of its agent.

mod owner;
mod summaries;

use std::fs;
use std::io::{self, Write};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use rove_abi::Rank;
use rove_checkpoint::{Directory, Manifest};
use rove_engine::{Endpoint, Error, Group, HostResources, Job, Outcome, PartInfo, Preload, Stdin};
use rove_job::limits::STATUS_PERIOD;
use rove_protocol::link::{self, Finish, SubmittedFile};
use rove_protocol::rest::Stream;
use serde::de::DeserializeOwned;

use self::summaries::Summaries;
use crate::breakdown::Breakdown;
use crate::confine;
use crate::folder::Folder;
use crate::limits::OUTPUT_NAMES_AT_ONCE;
use crate::pipe::{self, News, Start, Step};
use crate::spool::SpoolWriter;

/// The whole life of a runner process.
pub fn serve() -> Result<()> {
    // It was started through /proc/self/exe, and would show as `exe`.
    rustix::thread::set_name(c"rove")?;
    let mut line = String::new();
    if io::stdin().read_line(&mut line)? == 0 {
        return Ok(());
    }
    let start: Start = serde_json::from_str(&line).context("only an agent can start a runner")?;
    if let Err(error) = confine::enter(&start.folder, &start.assignment) {
        return tell(&News::Broken(Breakdown::from_error(&error)));
    }
    std::thread::spawn(|| {
        while tell(&News::Alive).is_ok() {
            std::thread::sleep(STATUS_PERIOD);
        }
    });
    tell(&run(start).unwrap_or_else(|error| News::Broken(Breakdown::from_error(&error))))
}

fn tell(news: &News) -> Result<()> {
    Ok(io::stdout().write_all(&pipe::line(news)?)?)
}

fn hear<T: DeserializeOwned>() -> Result<T> {
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}

/// Gives its last news.
fn run(start: Start) -> Result<News> {
    let folder = &start.folder;
    let directory = Directory::create(folder.checkpoint())?.into_scratch();
    let loaded = match start.restores {
        true => restore(&start, &directory)?,
        false => load(&start)?,
    };
    let job = Arc::new(match loaded {
        Ok(job) => job,
        Err(trouble @ Error::Unreachable(_)) => bail!(
            "{trouble} (if hosts cannot reach each other, give their agents --address or --site)"
        ),
        Err(trouble) if start.restores => {
            let cause = format!("cannot restore the checkpoint: {trouble}");
            match trouble.blames_the_host() {
                true => bail!(cause),
                false => bail!(Breakdown::of_job(cause)),
            }
        }
        Err(trouble) if trouble.blames_the_host() => bail!(trouble),
        Err(refusal) => return Ok(News::Ended(Finish::failed(refusal.to_string()))),
    });
    let summaries = Summaries::begin(job.clone(), start.clone());
    let outcome = match owner::supervise(&job, &start, directory)? {
        Outcome::Disconnected(cause) => return Ok(News::Disconnected(cause)),
        Outcome::Failed(cause) => bail!(Breakdown::of_job(cause)),
        outcome => outcome,
    };
    summaries.write();
    if start.part == 0 {
        name_outputs(&job, folder)
            .map_err(|error| Breakdown::of_job(format!("cannot read its files: {error:#}")))?;
    }
    Ok(News::Ended(Finish {
        exit_code: outcome.exit_code(),
        cancelled: outcome == Outcome::Cancelled,
        reason: match outcome {
            Outcome::Exited(0) => None,
            Outcome::Cancelled => Finish::cancelled().reason,
            outcome => Some(outcome.to_string()),
        },
        usage: job.status().usage,
    }))
}

/// `printed` is, by rank, the length of its logs before this run.
fn host(start: &Start, stdin: Stdin, printed: Vec<[u64; 2]>) -> Result<HostResources> {
    let spool = |stream| SpoolWriter::open(&start.folder, stream);
    let spools = [spool(Stream::Stdout)?, spool(Stream::Stderr)?];
    let outputs = move |rank: Rank| {
        let offsets = printed.get(rank.index()).copied().unwrap_or_default();
        Ok([0, 1].map(|stream| spools[stream].for_rank(rank, offsets[stream])))
    };
    Ok(HostResources {
        workdir: rove_engine::Workdir::Private(start.folder.work()),
        cores: start.cores,
        code_cache: Some(start.folder.code()),
        stdin,
        outputs: Box::new(outputs),
        group: (start.assignment.parts.len() > 1)
            .then(|| group(start))
            .transpose()?,
        terminal: [false; 2],
    })
}

/// Listens, says where, and waits to hear the same of the other parts.
fn group(start: &Start) -> Result<Group> {
    let endpoint = Endpoint::bind(start.address)
        .with_context(|| format!("cannot listen on {}", start.address))?;
    tell(&News::Listening(endpoint.address()))?;
    let link::Group {
        secret,
        addresses,
        encrypted,
    } = hear()?;
    confine::only_call(addresses.iter().map(|address| address.port()))?;
    let parts = addresses.into_iter().zip(start.assignment.parts.clone());
    Ok(Group {
        endpoint,
        secret: secret.0,
        parts: parts
            .map(|(address, ranks)| PartInfo {
                address,
                ranks: ranks.into_iter().map(Rank).collect(),
            })
            .collect(),
        me: start.part,
        encrypted,
    })
}

fn load(start: &Start) -> Result<Result<Job, Error>> {
    let assignment = &start.assignment;
    let read = |file| fs::read(start.folder.submitted(file));
    let stdin = match assignment.has_stdin && start.part == 0 {
        true => Stdin::Bytes(read(SubmittedFile::Stdin)?),
        false => Stdin::Empty,
    };
    let settings = assignment.spec.settings(assignment.shape, assignment.job.0);
    let host = host(start, stdin, Vec::new())?;
    Ok(Job::load(read(SubmittedFile::Module)?, settings, host))
}

fn restore(start: &Start, directory: &Directory) -> Result<Result<Job, Error>> {
    let module = fs::read(start.folder.submitted(SubmittedFile::Module))?;
    let mut preload = match Preload::compile(module, Some(&start.folder.code())) {
        Ok(preload) => preload,
        Err(error) => return Ok(Err(error)),
    };
    loop {
        tell(&News::Prepared)?;
        let step: Step = hear()?;
        let mut manifest = Manifest::from_bytes(&fs::read(start.folder.manifest())?)?;
        if step == Step::Preload {
            (preload.fill(directory, &manifest)).context("cannot load the job's memory")?;
            continue;
        }
        let (settings, spec) = (&mut manifest.settings, &start.assignment.spec);
        (settings.every, settings.time_limit) = (spec.every, spec.time);
        let printed = manifest.ranks.iter().map(|rank| rank.output).collect();
        let host = host(start, Stdin::Empty, printed)?;
        return Ok(Job::restore(preload, directory, &manifest, host));
    }
}

fn name_outputs(job: &Job, folder: &Folder) -> Result<()> {
    let work = folder.work();
    if let [first, more @ ..] = &rove_checkpoint::skipped_links(&work)?[..] {
        let others = match more.len() {
            0 => String::new(),
            count => format!(", nor are {count} more"),
        };
        tell(&News::Warning(format!(
            "the link {first:?} leads to no file of the work directory, and is not delivered{others}"
        )))?;
    }
    for files in job.changed_files()?.chunks(OUTPUT_NAMES_AT_ONCE) {
        let named = files.iter().map(|it| (it.path.clone().into(), it.mode));
        tell(&News::Outputs(named.collect()))?;
    }
    Ok(())
}
