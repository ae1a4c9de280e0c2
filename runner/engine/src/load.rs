//! Builds a part, new or from a checkpoint. Everything that can be refused is, before it compiles.

use crate::ending::Exits;
use crate::links::{Links, Rendezvous};
use crate::memory::GuestMemory;
use crate::part::{Origin, Part};
use crate::rank::{BusyTime, Rank, ThreadIds};
use crate::reports::Survey;
use crate::services::{Services, Slots};
use crate::settings::{check_cores, environment, guest_environment, notices};
use crate::start::RankStart;
use crate::{Error, HostResources, Preload, Stdin, host, limits};
use parking_lot::Mutex;
use rove_checkpoint::{Blob, Directory, Manifest, OpenFiles, Settings};
use rove_scheduler::{Clock, Scheduler};
use rove_timing::{Ledger, saved};
use rove_wasi::{Volume, Wasi};
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32};

/// A new job is a checkpoint in which no rank has started.
pub fn fresh(wasm: Vec<u8>, settings: Settings, host: HostResources) -> Result<Arc<Part>, Error> {
    environment(&settings)?;
    let preload = Preload::examine(wasm, host.code_cache.as_deref())?;
    let manifest = Manifest {
        module_digest: preload.digest,
        ranks: vec![Default::default(); settings.ranks as usize],
        inputs: rove_checkpoint::fingerprint(&host.workdir)?,
        settings,
        ..Manifest::default()
    };
    load(preload, manifest, None, host)
}

pub fn saved(
    preload: Preload,
    directory: &Directory,
    manifest: &Manifest,
    host: HostResources,
) -> Result<Arc<Part>, Error> {
    if preload.digest != manifest.module_digest {
        return Err(Error::invalid("it is of another module"));
    }
    load(preload, manifest.clone(), Some(directory), host)
}

fn load(
    mut preload: Preload,
    manifest: Manifest,
    directory: Option<&Directory>,
    mut host: HostResources,
) -> Result<Arc<Part>, Error> {
    let (settings, size) = (&manifest.settings, manifest.ranks.len() as u32);
    let environment = environment(settings)?;
    let (placed, live) = own_ranks(&manifest, &host)?;
    let is_home = placed.contains(&0);
    check_cores(settings, placed.len().max(1), host.cores)?;

    let start = |&index: &u32| {
        let (stored, environment) = (&manifest.ranks[index as usize], environment.clone());
        let Some(directory) = directory.filter(|_| stored.state.length > 0) else {
            let memory = preload.reserve_memory(preload.report.initial_memory, settings)?;
            return Ok(RankStart::fresh(memory, &preload.info, environment));
        };
        let memory = preload.memory(index, settings, directory, &stored.memory)?;
        let saved = rove_saved::decode(&directory.read_vec(&stored.state)?)?;
        Ok(RankStart::restore(
            index,
            saved,
            memory,
            &preload.info,
            environment,
        )?)
    };
    let mut starts: Vec<RankStart> = live.iter().map(start).collect::<Result<_, Error>>()?;
    let mpi = world(&manifest, &placed, &live, &mut starts)?;
    let volume = volume(&manifest, directory, &host, is_home)?;
    let stdin = keep_stdin(&manifest, directory, &host)?;
    let rendezvous = open_listener(&mut host, volume.clone())?;

    let sites = starts.iter().flat_map(RankStart::sites);
    let program = host::link(preload.take_code(sites, host.code_cache.as_deref())?)?;
    let Preload { wasm, report, .. } = preload;
    let in_flight = starts.iter_mut().flat_map(|it| it.in_flight.drain(..));
    let mut slots = vec![None; size as usize];
    live.iter()
        .for_each(|&rank| slots[rank as usize] = Some(Arc::new(Slots::new())));
    let regions = report.regions.iter().filter(|region| region.redividable);
    let clock = Arc::new(Clock::stopped_at(manifest.running_time));
    let exit_codes = manifest.ranks.iter().map(|rank| rank.exit);
    let services = Arc::new(Services {
        redividable: regions
            .map(|region| region.location.clone().into_bytes())
            .collect(),
        nominal_cores: settings.threads,
        scheduler: Scheduler::new(Arc::clone(&clock)),
        slots,
        live_ranks: AtomicU32::new(live.len() as u32),
        is_home,
        volume: volume.clone(),
        mpi,
        links: Links::new(rendezvous, in_flight.collect()).map_err(Error::Unreachable)?,
        exits: Mutex::new(Exits::new(exit_codes.collect())),
        deadlock: Default::default(),
        events: Default::default(),
        disk_waits: Default::default(),
        number: settings.number,
        survey: Survey::new(settings.ranks, &live),
    });
    if directory.is_none() && is_home {
        notices(&report, settings, &environment)
            .into_iter()
            .for_each(|text| services.events.warn(text));
    }

    let mut input = Some(input(
        stdin.as_ref(),
        std::mem::replace(&mut host.stdin, Stdin::Empty),
    )?);
    let env = guest_environment(settings, &wasm);
    let has_company = size > 1 || report.malleable;
    let (mut ranks, mut threads) = (Vec::new(), Vec::new());
    for (index, start) in live.into_iter().zip(starts) {
        let [stdout, stderr] =
            (host.outputs)(index).map_err(Error::system("open a rank's output"))?;
        let clock = Arc::clone(&clock);
        let config = rove_wasi::Config {
            rank: rove_abi::Rank(index),
            args: std::iter::once(&settings.name)
                .chain(&settings.args)
                .cloned()
                .collect(),
            env: env.clone(),
            workdir: volume.clone(),
            stdin: input
                .take_if(|_| index == 0)
                .unwrap_or(rove_wasi::Stdin::Empty),
            stdout,
            stderr,
            // As under mpirun, so that C's stdout comes in whole lines.
            terminal: [host.terminal[0] || has_company, host.terminal[1]],
            whole_lines: has_company,
            max_descriptors: limits::DESCRIPTORS,
            monotonic_ns: Arc::new(move || clock.now_ns()),
        };
        let wasi = match start.wasi {
            Some(state) => Wasi::restore(config, state)?,
            None => Wasi::new(config)?,
        };
        let stored = &manifest.ranks[index as usize];
        let ledger = (start.ledger).unwrap_or_else(|| saved::Ledger::decode(&stored.summary));
        let ledger = Ledger::restore(ledger, manifest.running_time.as_nanos() as u64)?;
        let rank = Rank {
            index,
            services: Arc::clone(&services),
            memory: start.memory,
            futexes: start.futexes,
            earlier_output: stored.output,
            wasi,
            openmp: start.openmp,
            progress: Mutex::new(start.progress),
            busy_time: Mutex::new(BusyTime::starting_from(stored.busy)),
            ledger: Arc::new(ledger),
            threads: Mutex::new(ThreadIds {
                ids: start.threads.iter().map(|(state, _)| state.id).collect(),
                numbers: start
                    .threads
                    .iter()
                    .map(|(state, _)| state.number)
                    .collect(),
                last_number: start.last_number,
            }),
            slots: services.slots[index as usize]
                .clone()
                .expect("a live rank has slots"),
            has_exited: AtomicBool::new(false),
        };
        ranks.push(Arc::new(rank));
        threads.push(start.threads);
    }
    let origin = Origin {
        manifest,
        placed,
        wasm,
        stdin,
        workdir: host.workdir,
    };
    let part = Part::new(services, ranks, program, origin);
    for (rank, threads) in part.ranks.iter().zip(threads) {
        for (state, position) in threads {
            part.admit(rank, state, &position)?;
        }
    }
    Ok(part)
}

/// The ranks that are placed here, and those of them that have not exited.
fn own_ranks(manifest: &Manifest, host: &HostResources) -> Result<(Vec<u32>, Vec<u32>), Error> {
    let ended: Vec<bool> = manifest
        .ranks
        .iter()
        .map(|rank| rank.exit.is_some())
        .collect();
    let placed = match &host.group {
        None => (0..ended.len() as u32).collect(),
        Some(group) => group.own_ranks(&ended).ok_or(Error::BadPlacement)?,
    };
    let live: Vec<u32> = placed
        .iter()
        .copied()
        .filter(|&rank| !ended[rank as usize])
        .collect();
    if live.len() > limits::THREADS_ON_A_HOST as usize {
        return Err(Error::TooManyThreads);
    }
    match live
        .iter()
        .find(|&&rank| manifest.ranks[rank as usize].absent)
    {
        Some(rank) => Err(Error::invalid(format!(
            "rank {rank} is in another host's part"
        ))),
        None => Ok((placed, live)),
    }
}

/// The work directory, or the way to the host that has it.
fn volume(
    manifest: &Manifest,
    directory: Option<&Directory>,
    host: &HostResources,
    is_home: bool,
) -> Result<Volume, Error> {
    if let Some(group) = host.group.as_ref().filter(|_| !is_home) {
        return Ok(Volume::remote(Arc::new(group.to_home())));
    }
    let Some(directory) = directory else {
        return Ok(Volume::local(&host.workdir)?);
    };
    let OpenFiles { state, unlinked } = &manifest.open_files;
    let state = rove_saved::decode(&directory.read_vec(state)?)?;
    directory.restore_tree(&manifest.files, &host.workdir)?;
    let unlinked = unlinked
        .iter()
        .map(|blob| unpack(directory, blob, &host.workdir));
    Volume::restore(&host.workdir, state, unlinked)
}

fn open_listener(host: &mut HostResources, volume: Volume) -> Result<Option<Rendezvous>, Error> {
    let group = host.group.take().filter(|group| group.parts.len() > 1);
    group
        .map(|group| group.open(move |stream| volume.serve(stream)))
        .transpose()
        .map_err(Error::Unreachable)
}

fn world(
    manifest: &Manifest,
    placed: &[u32],
    live: &[u32],
    starts: &mut [RankStart],
) -> Result<rove_mpi::World, Error> {
    let local = |(&rank, start): (&u32, &mut RankStart)| rove_mpi::LocalRank {
        rank: rove_abi::Rank(rank),
        memory: Arc::<GuestMemory>::clone(&start.memory),
        state: start.mpi.take(),
    };
    let setup = rove_mpi::Setup {
        size: manifest.ranks.len() as u32,
        width: crate::memory::WIDTH,
        change: manifest.change,
        ranks: live.iter().zip(starts).map(local).collect(),
        ended: placed
            .iter()
            .copied()
            .filter(|rank| live.binary_search(rank).is_err())
            .map(rove_abi::Rank)
            .collect(),
    };
    rove_mpi::World::new(setup).map_err(Error::invalid)
}

/// The standard input as a file, if checkpoints are to hold it.
fn keep_stdin(
    manifest: &Manifest,
    directory: Option<&Directory>,
    host: &HostResources,
) -> Result<Option<File>, Error> {
    match (directory, &host.stdin) {
        (Some(directory), _) => manifest
            .stdin
            .as_ref()
            .map(|blob| unpack(directory, blob, &host.workdir))
            .transpose(),
        (None, Stdin::Bytes(bytes)) => {
            let mut file = unnamed_file(&host.workdir)?;
            file.write_all(bytes)
                .map_err(Error::system("keep the standard input"))?;
            Ok(Some(file))
        }
        (None, Stdin::File(file)) => {
            (file.try_clone().map(Some)).map_err(Error::system("keep the standard input"))
        }
        (None, Stdin::Empty | Stdin::Stream(_)) => Ok(None),
    }
}

fn input(kept: Option<&File>, given: Stdin) -> Result<rove_wasi::Stdin, Error> {
    Ok(match (kept, given) {
        (Some(file), _) => rove_wasi::Stdin::File(
            file.try_clone()
                .map_err(Error::system("open the standard input"))?,
        ),
        (None, Stdin::Stream(stream)) => rove_wasi::Stdin::Stream(stream),
        (None, Stdin::Empty | Stdin::Bytes(_) | Stdin::File(_)) => rove_wasi::Stdin::Empty,
    })
}

/// On the work directory's file system, where the guest's own files count too.
fn unnamed_file(workdir: &Path) -> Result<File, Error> {
    tempfile::tempfile_in(workdir).map_err(Error::system("make a file in the work directory"))
}

fn unpack(directory: &Directory, blob: &Blob, workdir: &Path) -> Result<File, Error> {
    let file = unnamed_file(workdir)?;
    directory.read_to_file(blob, &file)?;
    Ok(file)
}
