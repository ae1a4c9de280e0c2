//! Builds a part, new or from a checkpoint. What can be refused without the code is refused first.

use crate::ending::Exits;
use crate::links::{Links, Rendezvous};
use crate::memory::{Allowance, GuestMemory};
use crate::part::Part;
use crate::rank::{BusyTime, Rank, ThreadIds};
use crate::reports::Survey;
use crate::services::{Services, Slots};
use crate::settings::{check_cores, environment, guest_environment, notices};
use crate::start::RankStart;
use crate::{Error, HostResources, Preload, Stdin, Workdir, host, limits, saved};
use parking_lot::Mutex;
use rove_checkpoint::{Blob, Directory, Manifest, OpenFiles};
use rove_scheduler::{Clock, Scheduler};
use rove_settings::Settings;
use rove_wasi::{Volume, Wasi};
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Once};

/// A new job is a checkpoint in which no rank has started.
pub fn fresh(wasm: Vec<u8>, settings: Settings, host: HostResources) -> Result<Arc<Part>, Error> {
    environment(&settings)?;
    let preload = Preload::examine(wasm, host.code_cache.as_deref())?;
    let manifest = Manifest {
        module_digest: preload.programs.digest,
        ranks: vec![Default::default(); settings.ranks as usize],
        inputs: match &host.workdir {
            Workdir::Private(path) => rove_checkpoint::fingerprint(path)?,
            Workdir::Callers if preload.report().pointer_bits == 32 => Err(Error::NeedsWorkdir)?,
            Workdir::Callers => Default::default(),
        },
        settings,
        ..Manifest::default()
    };
    load(preload, manifest, None, host)
}

pub fn restored(
    preload: Preload,
    directory: &Directory,
    manifest: &Manifest,
    host: HostResources,
) -> Result<Arc<Part>, Error> {
    if preload.programs.digest != manifest.module_digest {
        return Err(Error::invalid("it is of another module"));
    }
    saved::check_manifest(manifest)?;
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
    let [placed, live] = own_ranks(&manifest, &host)?;
    let is_home = placed.contains(&rove_abi::Rank(0));
    check_cores(settings, placed.len().max(1), host.cores)?;

    let allowance = Allowance::on_this_host(settings.memory_limit, live.len());
    let start = |&id| {
        RankStart::load(
            id,
            &manifest,
            directory,
            &mut preload,
            allowance,
            environment.clone(),
        )
    };
    let mut starts: Vec<RankStart> = live.iter().map(start).collect::<Result<_, _>>()?;
    let mpi = world(&manifest, preload.programs.info.width, &placed, &mut starts)?;
    let volume = volume(&manifest, directory, &host, is_home)?;
    let (stdin, mut input) = stdin(&manifest, directory, &mut host)?;
    let rendezvous = open_listener(&mut host, volume.clone())?;

    let Preload {
        mut programs,
        report,
        ..
    } = preload;
    if let Some(first) = starts.first() {
        let sites = starts.iter().flat_map(RankStart::sites);
        programs.require_sites(first.memory.addressing(), sites)?;
    }
    let in_flight = starts.iter_mut().flat_map(|it| it.in_flight.drain(..));
    let slots = |id| (live.binary_search(&id).is_ok()).then(|| Arc::new(Slots::new()));
    let regions = report.regions.iter().filter(|region| region.redividable);
    let clock = Arc::new(Clock::stopped_at(manifest.running_time));
    let exit_codes = manifest.ranks.iter().map(|rank| rank.exit);
    let services = Arc::new(Services {
        redividable: regions.map(|it| it.location.clone().into()).collect(),
        nominal_cores: settings.threads,
        scheduler: Scheduler::new(Arc::clone(&clock)),
        slots: (0..size).map(rove_abi::Rank).map(slots).collect(),
        live_ranks: AtomicU32::new(live.len() as u32),
        is_home,
        volume: volume.clone(),
        mpi,
        links: Links::new(rendezvous, in_flight.collect(), volume.clone())
            .map_err(Error::Unreachable)?,
        exits: Mutex::new(Exits::new(exit_codes.collect())),
        crash: Default::default(),
        tracks_float: host::tracks_float(&programs.info),
        deadlock: Default::default(),
        events: Default::default(),
        number: settings.number,
        survey: Survey::new(settings.ranks, &live),
    });
    if let Some(parts) = services.links.parts() {
        volume.join(parts, Arc::<Services>::downgrade(&services));
    }
    if directory.is_none() && is_home {
        for notice in notices(&report, settings, &environment) {
            services.events.warn(notice);
        }
    }

    let args = [std::slice::from_ref(&settings.name), &settings.args].concat();
    let env = guest_environment(settings, &programs.wasm);
    let has_company = size > 1 || report.malleable;
    let (mut ranks, mut threads) = (Vec::new(), Vec::new());
    for start in starts {
        let (id, clock) = (start.id, Arc::clone(&clock));
        let [stdout, stderr] = (host.outputs)(id).map_err(Error::system("open a rank's output"))?;
        let config = rove_wasi::Config {
            rank: id,
            args: args.clone(),
            env: env.clone(),
            workdir: volume.clone(),
            stdin: (input.take_if(|_| id.0 == 0)).unwrap_or(rove_wasi::Stdin::Empty),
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
        let stored = &manifest.ranks[id.index()];
        let states = || start.threads.iter().map(|(state, _)| state);
        let rank = Rank {
            id,
            services: Arc::clone(&services),
            memory: start.memory,
            futexes: start.futexes,
            earlier_output: stored.output,
            wasi,
            openmp: start.openmp,
            progress: Mutex::new(start.progress),
            busy_time: Mutex::new(BusyTime::starting_from(stored.busy)),
            ledger: Arc::new(start.ledger),
            threads: Mutex::new(ThreadIds {
                ids: states().map(|state| state.id).collect(),
                numbers: states().map(|state| state.number).collect(),
                last_number: start.last_number,
            }),
            slots: (services.slots[id.index()].clone()).expect("a live rank has slots"),
            has_exited: AtomicBool::new(false),
        };
        ranks.push(Arc::new(rank));
        threads.push(start.threads);
    }
    let table = (0..limits::THREADS_ON_A_HOST).map(|_| Mutex::new(None));
    let part = Arc::new(Part {
        services,
        ranks,
        programs: Arc::new(programs),
        widening: Once::new(),
        threads: table.collect(),
        transition: Mutex::new(()),
        manifest,
        placed,
        stdin,
        workdir: host.workdir,
    });
    for (rank, threads) in part.ranks.iter().zip(threads) {
        for (state, position) in threads {
            part.admit(rank, rank.memory.addressing(), state, &position)?;
        }
    }
    Ok(part)
}

/// The ranks that are placed here, and those of them that have not exited.
fn own_ranks(manifest: &Manifest, host: &HostResources) -> Result<[Vec<rove_abi::Rank>; 2], Error> {
    let ended = Vec::from_iter(manifest.ranks.iter().map(|rank| rank.exit.is_some()));
    let placed = match &host.group {
        None => (0..ended.len() as u32).map(rove_abi::Rank).collect(),
        Some(group) => group.own_ranks(&ended).ok_or(Error::BadPlacement)?,
    };
    let live = Vec::from_iter(placed.iter().copied().filter(|id| !ended[id.index()]));
    if live.len() > limits::THREADS_ON_A_HOST as usize {
        return Err(Error::TooManyThreads);
    }
    match live.iter().find(|id| manifest.ranks[id.index()].absent) {
        Some(id) => Err(Error::invalid(format!("rank {id} is on another host"))),
        None => Ok([placed, live]),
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
    let workdir = match (&host.workdir, directory) {
        (Workdir::Callers, None) => return Ok(Volume::direct()),
        (workdir, _) => workdir.path()?,
    };
    let Some(directory) = directory else {
        return Ok(Volume::local(workdir)?);
    };
    let OpenFiles { state, unlinked } = &manifest.open_files;
    let state = rove_saved::decode(&directory.read_vec(state)?)?;
    directory.restore_tree(&manifest.files, workdir)?;
    let unlinked = unlinked.iter().map(|blob| unpack(directory, blob, workdir));
    let volume = Volume::restore(workdir, state, unlinked)?;
    // A rank counts as ended a moment before its locks are released.
    for (id, _) in (0..).zip(&manifest.ranks).filter(|it| it.1.exit.is_some()) {
        volume.end_rank(rove_abi::Rank(id), Vec::new());
    }
    Ok(volume)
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
    width: rove_abi::Width,
    placed: &[rove_abi::Rank],
    starts: &mut [RankStart],
) -> Result<rove_mpi::World, Error> {
    let local = |start: &mut RankStart| rove_mpi::LocalRank {
        rank: start.id,
        memory: Arc::<GuestMemory>::clone(&start.memory),
        state: start.mpi.take(),
    };
    let has_ended = |id: &rove_abi::Rank| manifest.ranks[id.index()].exit.is_some();
    let setup = rove_mpi::Setup {
        size: manifest.ranks.len() as u32,
        width,
        change: manifest.change,
        ranks: starts.iter_mut().map(local).collect(),
        ended: placed.iter().copied().filter(has_ended).collect(),
    };
    rove_mpi::World::new(setup).map_err(Error::invalid)
}

/// The standard input as a file, if checkpoints are to hold it, and as rank 0 reads it.
fn stdin(
    manifest: &Manifest,
    directory: Option<&Directory>,
    host: &mut HostResources,
) -> Result<(Option<File>, Option<rove_wasi::Stdin>), Error> {
    let failed = Error::system("keep the standard input");
    let given = std::mem::replace(&mut host.stdin, Stdin::Empty);
    let kept = match (directory, &manifest.stdin, given) {
        (Some(directory), Some(blob), _) => unpack(directory, blob, host.workdir.path()?)?,
        (_, _, Stdin::Stream(stream)) => return Ok((None, Some(rove_wasi::Stdin::Stream(stream)))),
        (None, _, Stdin::File(file)) => file,
        (None, _, Stdin::Bytes(bytes)) => {
            let mut file = unnamed_file(host.workdir.path()?)?;
            file.write_all(&bytes).map_err(&failed)?;
            file
        }
        _ => return Ok((None, None)),
    };
    let input = rove_wasi::Stdin::File(kept.try_clone().map_err(failed)?);
    Ok((Some(kept), Some(input)))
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
