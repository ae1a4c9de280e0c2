//! Builds a rank, new or from a checkpoint. Everything that can be refused is, before it compiles.

use crate::clock::Clock;
use crate::events::Events;
use crate::futex::Futexes;
use crate::inspect::{ModuleReport, examine};
use crate::job::Origin;
use crate::memory::{GuestMemory, PAGE};
use crate::progress::Meter;
use crate::rank::Rank;
use crate::scheduler::Scheduler;
use crate::snapshot::{SavedRank, SavedThreads};
use crate::thread::{Stack, ThreadState};
use crate::{Error, Host, Stdin, compile, limits};
use parking_lot::Mutex;
use rove_checkpoint::{Blob, Digest, Directory, Manifest, Settings};
use rove_openmp::{Environment, Runtime};
use rove_wasi::Wasi;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use wasmtime::Engine;

/// WASI cannot tell rayon how many processors there are, but this variable can.
const RAYON_THREADS: &str = "RAYON_NUM_THREADS";

pub struct Loaded {
    /// It has no threads and no cores yet.
    pub rank: Rank,
    pub threads: SavedThreads,
    pub origin: Origin,
}

/// What differs between a new rank and a restored one.
struct Parts {
    memory: GuestMemory,
    clock: Arc<Clock>,
    wasi: Wasi,
    openmp: Runtime,
    progress: Meter,
    threads: SavedThreads,
}

pub fn environment(settings: &Settings) -> Result<Environment, Error> {
    if !(1..=limits::THREADS).contains(&settings.threads) {
        return Err(Error::OutOfRange {
            what: "threads",
            asked: settings.threads,
            most: limits::THREADS,
        });
    }
    Ok(Environment::new(
        settings.threads,
        settings.elastic,
        &settings.env,
    )?)
}

pub fn fresh(wasm: Vec<u8>, settings: Settings, mut host: Host) -> Result<Loaded, Error> {
    let digest = Digest::of(&wasm);
    let (info, report) = examine(&wasm, &digest)?;
    let environment = environment(&settings)?;
    let engine = compile::engine()?;
    let memory = reserve_memory(&engine, report.initial_memory, &report, &settings)?;
    let notices = notices(&report, &settings, &environment);

    let stdin = match &host.stdin {
        Stdin::Bytes(bytes) => {
            let mut file = unnamed_file(&host.workdir)?;
            file.write_all(bytes)
                .map_err(Error::system("keep the standard input"))?;
            Some(file)
        }
        Stdin::Empty | Stdin::Stream(_) => None,
    };
    let inputs = rove_checkpoint::fingerprint(&host.workdir)?;
    let origin = Origin {
        settings,
        wasm,
        digest,
        stdin,
        workdir: host.workdir.clone(),
        inputs,
    };
    let (code_cache, clock) = (
        host.code_cache.take(),
        Arc::new(Clock::stopped_at(Duration::ZERO)),
    );
    let stack = info.main_stack.map(|range| Stack {
        low: range.start,
        high: range.end,
    });
    let parts = Parts {
        memory,
        wasi: Wasi::new(wasi_config(&origin, host, &clock)?)?,
        clock,
        openmp: Runtime::new(environment, Default::default()),
        progress: Meter::default(),
        threads: SavedThreads::initial(ThreadState {
            stack,
            ..ThreadState::new(0, 0)
        }),
    };
    let loaded = assemble(&engine, origin, &report, parts, code_cache)?;
    notices
        .into_iter()
        .for_each(|notice| loaded.rank.events.warn(notice));
    Ok(loaded)
}

pub fn saved(directory: &Directory, manifest: &Manifest, mut host: Host) -> Result<Loaded, Error> {
    let [stored] = &manifest.ranks[..] else {
        return Err(Error::invalid(
            "it has several ranks, which this release cannot run",
        ));
    };
    let (wasm, settings) = (directory.read_module(manifest)?, manifest.settings.clone());
    let (_, report) = examine(&wasm, &manifest.module_digest)?;
    let environment = environment(&settings)?;
    let saved: SavedRank =
        rmp_serde::from_slice(&directory.read_vec(&stored.state)?).map_err(Error::invalid)?;

    let engine = compile::engine()?;
    let bytes = stored.memory.length;
    if !bytes.is_multiple_of(PAGE)
        || !(report.initial_memory..=report.maximum_memory).contains(&bytes)
    {
        return Err(Error::invalid(
            "its memory has a size that the module's cannot have",
        ));
    }
    let mut memory = reserve_memory(&engine, bytes, &report, &settings)?;
    // SAFETY: the memory is new.
    directory.read_into(&stored.memory, unsafe { memory.unshared() })?;

    directory.restore_tree(&manifest.files, &host.workdir)?;
    let unpack = |blob: &Blob| {
        let file = unnamed_file(&host.workdir)?;
        directory.read_to_file(blob, &file)?;
        Ok::<_, Error>(file)
    };
    let unlinked = stored
        .attachments
        .iter()
        .map(unpack)
        .collect::<Result<_, _>>()?;
    let origin = Origin {
        settings,
        wasm,
        digest: manifest.module_digest,
        stdin: manifest.stdin.as_ref().map(unpack).transpose()?,
        workdir: host.workdir.clone(),
        inputs: manifest.inputs.clone(),
    };
    let (code_cache, clock) = (
        host.code_cache.take(),
        Arc::new(Clock::stopped_at(manifest.running_time)),
    );
    let parts = Parts {
        memory,
        wasi: Wasi::restore(wasi_config(&origin, host, &clock)?, saved.wasi, unlinked)?,
        clock,
        openmp: Runtime::new(environment, saved.openmp),
        progress: saved.progress,
        threads: saved.threads,
    };
    assemble(&engine, origin, &report, parts, code_cache)
}

fn assemble(
    engine: &Engine,
    origin: Origin,
    report: &ModuleReport,
    parts: Parts,
    code_cache: Option<PathBuf>,
) -> Result<Loaded, Error> {
    let sites = parts.threads.sites();
    let code = compile::compile(
        engine,
        &origin.wasm,
        &origin.digest,
        &sites,
        code_cache.as_deref(),
    )?;
    let regions = report
        .regions
        .iter()
        .filter(|region| region.redividable && origin.settings.elastic);
    let rank = Rank {
        imports: crate::host::Imports::of(&code.module)?,
        code,
        memory: parts.memory,
        scheduler: Scheduler::new(parts.clock),
        futexes: Futexes::new(),
        wasi: parts.wasi,
        openmp: parts.openmp,
        redividable: regions
            .map(|region| region.location.clone().into_bytes())
            .collect(),
        nominal_cores: origin.settings.threads,
        events: Events::default(),
        progress: Mutex::new(parts.progress),
        numbers: Mutex::default(),
        threads: (0..limits::THREADS).map(|_| Mutex::new(None)).collect(),
    };
    Ok(Loaded {
        rank,
        threads: parts.threads,
        origin,
    })
}

/// Wasmtime's resource limiter does not cover shared memories, so the limit is their maximum.
fn reserve_memory(
    engine: &Engine,
    bytes: u64,
    report: &ModuleReport,
    settings: &Settings,
) -> Result<GuestMemory, Error> {
    let most = settings
        .memory_limit
        .unwrap_or(u64::MAX)
        .min(report.maximum_memory);
    if bytes > most {
        return Err(Error::MemoryLimit {
            needed: bytes.div_ceil(1 << 20),
            limit: most >> 20,
        });
    }
    GuestMemory::new(engine, (bytes / PAGE) as u32, (most / PAGE) as u32)
}

/// On the work directory's file system, where the guest's own files count too.
fn unnamed_file(workdir: &Path) -> Result<File, Error> {
    tempfile::tempfile_in(workdir).map_err(Error::system("make a file in the work directory"))
}

fn wasi_config(
    origin: &Origin,
    host: Host,
    clock: &Arc<Clock>,
) -> Result<rove_wasi::Config, Error> {
    let settings = &origin.settings;
    let stdin = match (&origin.stdin, host.stdin) {
        (Some(file), _) => rove_wasi::Stdin::File(
            file.try_clone()
                .map_err(Error::system("open the standard input"))?,
        ),
        (None, Stdin::Stream(stream)) => rove_wasi::Stdin::Stream(stream),
        (None, Stdin::Empty | Stdin::Bytes(_)) => rove_wasi::Stdin::Empty,
    };
    let mut env = settings.env.clone();
    let uses_rayon = memchr::memmem::find(&origin.wasm, RAYON_THREADS.as_bytes()).is_some();
    if uses_rayon && env.iter().all(|(name, _)| name != RAYON_THREADS) {
        env.push((RAYON_THREADS.into(), settings.threads.to_string()));
    }
    let clock = Arc::clone(clock);
    Ok(rove_wasi::Config {
        args: std::iter::once(&settings.name)
            .chain(&settings.args)
            .cloned()
            .collect(),
        env,
        workdir: host.workdir,
        stdin,
        stdout: host.stdout,
        stderr: host.stderr,
        terminal: host.terminal,
        max_descriptors: limits::DESCRIPTORS,
        monotonic_ns: Arc::new(move || clock.now_ns()),
    })
}

/// What the user should hear once, when an OpenMP job starts.
fn notices(report: &ModuleReport, settings: &Settings, environment: &Environment) -> Vec<String> {
    if !report.uses_openmp {
        return Vec::new();
    }
    let mut notices = environment.ignored.clone();
    if settings.elastic && report.asks_about_team {
        notices.push(
            "the program asks about its team, and an elastic job's teams change size between \
             regions: if it relies on one size, use --threads without --elastic"
                .into(),
        );
    }
    if environment.display {
        notices.push(format!(
            "OMP_DISPLAY_ENV is set\n{}",
            environment.to_string().trim_end()
        ));
    }
    notices
}
