//! Builds a part, new or from a checkpoint. Everything that can be refused is, before it compiles.

use crate::ending::Roll;
use crate::events::Events;
use crate::futex::Futexes;
use crate::host::Imports;
use crate::job::Origin;
use crate::links::{Links, Packet, Rendezvous};
use crate::memory::GuestMemory;
use crate::part::Part;
use crate::profiling::Survey;
use crate::rank::{Load, Rank, Slots};
use crate::seed::{Seed, unnamed_file, unpack};
use crate::settings::{environment, guest_environment, notices};
use crate::snapshot::SavedThreads;
use crate::thread::Stack;
use crate::{Error, Host, Preload, Stdin, compile, limits};
use parking_lot::Mutex;
use rove_checkpoint::{Directory, Manifest, OpenFiles, Settings};
use rove_openmp::Runtime;
use rove_scheduler::{Clock, Scheduler};
use rove_timing::{Ledger, saved};
use rove_wasi::{Volume, Wasi};
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32};

pub struct Loaded {
    /// It has no threads and no cores yet.
    pub part: Arc<Part>,
    pub ranks: Vec<(Arc<Rank>, SavedThreads)>,
    pub origin: Origin,
}

/// A new job is a checkpoint in which no rank has started.
pub fn fresh(wasm: Vec<u8>, settings: Settings, host: Host) -> Result<Loaded, Error> {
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
    host: Host,
) -> Result<Loaded, Error> {
    if preload.digest != manifest.module_digest {
        return Err(Error::invalid("it is of another module"));
    }
    load(preload, manifest.clone(), Some(directory), host)
}

fn load(
    mut preload: Preload,
    manifest: Manifest,
    directory: Option<&Directory>,
    mut host: Host,
) -> Result<Loaded, Error> {
    let (settings, size) = (&manifest.settings, manifest.ranks.len() as u32);
    let environment = environment(settings)?;
    let (placed, live) = own_ranks(&manifest, &host)?;
    let is_home = placed.contains(&0);

    let main_stack = preload.info.main_stack.clone().map(|range| Stack {
        low: range.start,
        high: range.end,
    });
    let seed = |&index: &u32| {
        let stored = &manifest.ranks[index as usize];
        match directory.filter(|_| stored.state.length > 0) {
            Some(directory) => {
                let memory = preload.memory(index, settings, directory, &stored.memory)?;
                Seed::saved(memory, directory, &stored.state)
            }
            None => Seed::fresh(&preload.engine, &preload.report, settings, main_stack),
        }
    };
    let mut seeds = live
        .iter()
        .map(seed)
        .collect::<Result<Vec<Seed>, Error>>()?;
    let volume = volume(&manifest, directory, &host, is_home)?;
    let stdin = keep_stdin(&manifest, directory, &host)?;
    let rendezvous = open_listener(&mut host, volume.clone())?;

    let sites: Vec<_> = seeds.iter().flat_map(|seed| seed.threads.sites()).collect();
    let code = compile::compile(&mut preload, &sites, host.code_cache.as_deref())?;
    let Preload { wasm, report, .. } = preload;
    let in_flight: Vec<Packet> = seeds
        .iter_mut()
        .flat_map(|seed| seed.in_flight.drain(..))
        .collect();
    let mut slots = vec![None; size as usize];
    live.iter()
        .for_each(|&rank| slots[rank as usize] = Some(Arc::new(Slots::new())));
    let regions = report.regions.iter().filter(|region| region.redividable);
    let clock = Arc::new(Clock::stopped_at(manifest.running_time));
    let part = Arc::new(Part {
        imports: Imports::of(&code.module)?,
        code,
        redividable: regions
            .map(|region| region.location.clone().into_bytes())
            .collect(),
        nominal_cores: settings.threads,
        scheduler: Scheduler::new(Arc::clone(&clock)),
        threads: (0..limits::THREADS_ON_A_HOST)
            .map(|_| Mutex::new(None))
            .collect(),
        slots,
        live_ranks: AtomicU32::new(live.len() as u32),
        is_home,
        volume: volume.clone(),
        mpi: world(&manifest, &placed, &live, &mut seeds)?,
        links: Links::new(rendezvous, in_flight).map_err(Error::Unreachable)?,
        roll: Mutex::new(Roll::new(
            manifest.ranks.iter().map(|rank| rank.exit).collect(),
        )),
        events: Events::default(),
        disk_waits: Default::default(),
        number: settings.number,
        survey: Survey::new(settings.ranks, &live),
    });
    if directory.is_none() && is_home {
        notices(&report, settings, &environment)
            .into_iter()
            .for_each(|text| part.events.warn(text));
    }

    let mut input = Some(input(
        stdin.as_ref(),
        std::mem::replace(&mut host.stdin, Stdin::Empty),
    )?);
    let env = guest_environment(settings, &wasm);
    let has_company = size > 1 || report.malleable;
    let mut ranks = Vec::new();
    for (index, seed) in live.into_iter().zip(seeds) {
        let [stdout, stderr] =
            (host.outputs)(index).map_err(Error::system("open a rank's output"))?;
        let clock = Arc::clone(&clock);
        let config = rove_wasi::Config {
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
        let wasi = match seed.wasi {
            Some(state) => Wasi::restore(config, state)?,
            None => Wasi::new(config)?,
        };
        let stored = &manifest.ranks[index as usize];
        let ledger = (seed.ledger).unwrap_or_else(|| saved::Ledger::decode(&stored.summary));
        let ledger = Ledger::restore(ledger, manifest.running_time.as_nanos() as u64);
        let rank = Rank {
            index,
            part: Arc::clone(&part),
            memory: seed.memory,
            futexes: Futexes::new(),
            earlier_output: stored.output,
            wasi,
            openmp: Runtime::new(environment.clone(), seed.openmp),
            progress: Mutex::new(seed.progress),
            load: Mutex::new(Load::starting_from(stored.busy)),
            ledger: Arc::new(ledger.map_err(Error::invalid)?),
            names: Mutex::default(),
            slots: part.slots[index as usize]
                .clone()
                .expect("a live rank has slots"),
            has_exited: AtomicBool::new(false),
        };
        ranks.push((Arc::new(rank), seed.threads));
    }
    let origin = Origin {
        manifest,
        placed,
        wasm,
        stdin,
        workdir: host.workdir,
    };
    Ok(Loaded {
        part,
        ranks,
        origin,
    })
}

/// The ranks that are placed here, and those of them that have not exited.
fn own_ranks(manifest: &Manifest, host: &Host) -> Result<(Vec<u32>, Vec<u32>), Error> {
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
    host: &Host,
    is_home: bool,
) -> Result<Volume, Error> {
    if let Some(group) = host.group.as_ref().filter(|_| !is_home) {
        return Ok(Volume::remote(Arc::new(group.to_home())));
    }
    let Some(directory) = directory else {
        return Ok(Volume::local(&host.workdir)?);
    };
    let OpenFiles { state, unlinked } = &manifest.open_files;
    let state = rmp_serde::from_slice(&directory.read_vec(state)?).map_err(Error::invalid)?;
    directory.restore_tree(&manifest.files, &host.workdir)?;
    let unlinked = unlinked
        .iter()
        .map(|blob| unpack(directory, blob, &host.workdir));
    Volume::restore(&host.workdir, state, unlinked)
}

fn open_listener(host: &mut Host, volume: Volume) -> Result<Option<Rendezvous>, Error> {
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
    seeds: &mut [Seed],
) -> Result<rove_mpi::World, Error> {
    let local = |(&rank, seed): (&u32, &mut Seed)| rove_mpi::LocalRank {
        rank,
        memory: Arc::<GuestMemory>::clone(&seed.memory),
        state: seed.mpi.take(),
    };
    let setup = rove_mpi::Setup {
        size: manifest.ranks.len() as u32,
        change: manifest.change.map(|it| rove_mpi::Change {
            from: it.from,
            to: it.to,
            at_probe: it.at_probe,
        }),
        ranks: live.iter().zip(seeds).map(local).collect(),
        ended: placed
            .iter()
            .copied()
            .filter(|rank| live.binary_search(rank).is_err())
            .collect(),
    };
    rove_mpi::World::new(setup).map_err(Error::invalid)
}

/// The standard input as a file, if checkpoints are to hold it.
fn keep_stdin(
    manifest: &Manifest,
    directory: Option<&Directory>,
    host: &Host,
) -> Result<Option<std::fs::File>, Error> {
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

fn input(kept: Option<&std::fs::File>, given: Stdin) -> Result<rove_wasi::Stdin, Error> {
    Ok(match (kept, given) {
        (Some(file), _) => rove_wasi::Stdin::File(
            file.try_clone()
                .map_err(Error::system("open the standard input"))?,
        ),
        (None, Stdin::Stream(stream)) => rove_wasi::Stdin::Stream(stream),
        (None, Stdin::Empty | Stdin::Bytes(_) | Stdin::File(_)) => rove_wasi::Stdin::Empty,
    })
}
