//! A checkpoint whose decoded state has been damaged is refused, or the job runs or traps. The host
//! neither panics nor hangs.

use crate::trial;
use libtest_mimic::Trial;
use rove_checkpoint::{Directory, Manifest};
use rove_damage::{Damaged, Original, Tally};
use rove_engine::{Error, Event, HostResources, Stdin};
use rove_test_engine::{Guest, PATIENCE, Share, folder, restore};
use rove_test_support::{repository, scratch};
use std::io::sink;
use std::sync::{Arc, mpsc};
use std::time::Duration;

/// Between them they have tasks with dependences, loops, futexes, requests, windows, packets in
/// flight, open files and rounding modes.
const GUESTS: [&str; 8] = [
    "float_environment",
    "omp_depend",
    "omp_ordered",
    "threads_parked",
    "mpi_collectives",
    "mpi_requests",
    "mpi_windows",
    "mpi_files",
];
/// The checkpoints that are taken of each, and the seeds for all of them together.
const MOMENTS: u64 = 3;
const SEEDS: u64 = 150;
/// Each thread repeats the call that it was in as soon as it has a core.
const RUN: Duration = Duration::from_millis(10);

pub fn trials() -> Vec<Trial> {
    let live = GUESTS.map(|name| trial(&format!("damaged_{name}"), move || running(name)));
    let stored = ["tasks", "messages", "files"]
        .map(|name| trial(&format!("damaged_released_{name}"), move || released(name)));
    live.into_iter().chain(stored).collect()
}

/// `ROVE_SEEDS` asks for a longer search.
fn seeds() -> u64 {
    std::env::var("ROVE_SEEDS").map_or(SEEDS, |count| count.parse().unwrap())
}

fn running(name: &str) {
    let guest = Guest::build(&repository(&format!("tests/guests/{name}.c")));
    let settings = guest.settings();
    // Over two hosts, a checkpoint finds packets in flight.
    let share = |first| Share {
        ranks: (first..settings.ranks).step_by(2).collect(),
        cores: 1,
    };
    let shares = Vec::from_iter((0..settings.ranks.min(2)).map(share));
    let mut whole = guest.start_on(settings.clone(), &shares);
    whole.finish();
    let mut step = whole.job().running_time() / (MOMENTS as u32 + 1);
    let (mut tally, mut taken) = (Tally::default(), 0);
    while taken < MOMENTS {
        let run = guest.start_on(settings.clone(), &shares);
        while taken < MOMENTS && run.run_for(step).is_none() && run.pause() {
            let (manifest, copy) = (run.checkpoint(), folder());
            let directory = Directory::create(copy.path().join("saved")).unwrap();
            run.fetch(&manifest, &directory);
            let seeds = (taken..seeds()).step_by(MOMENTS as usize);
            damage(directory, &manifest, seeds, &mut tally);
            taken += 1;
        }
        step /= 2;
    }
    assert!(tally.refused > 0 && tally.accepted > 0, "{tally:?}");
}

/// These states are the same in every run, so a seed that fails once always does.
fn released(name: &str) {
    let stored = Directory::open(repository(&format!("tests/local/fixtures/held/v1/{name}")));
    let (stored, copy) = (stored.unwrap(), folder());
    let manifest = stored.latest().unwrap().manifest;
    let directory = Directory::create(copy.path().join("saved")).unwrap();
    for digest in manifest.chunks() {
        let chunk = stored.chunks().read_encoded(&digest).unwrap();
        directory.chunks().write_encoded(&digest, &chunk).unwrap();
    }
    let mut tally = Tally::default();
    damage(directory, &manifest, 0..seeds(), &mut tally);
    assert!(tally.refused > 0 && tally.accepted > 0, "{tally:?}");
}

fn damage(
    directory: Directory,
    sound: &Manifest,
    seeds: impl Iterator<Item = u64>,
    tally: &mut Tally,
) {
    let directory = Arc::new(directory);
    for seed in seeds {
        // A writer that is dropped takes its chunks away again.
        let (writer, mut manifest) = (directory.writer().unwrap(), sound.clone());
        let ranks = manifest.ranks.iter_mut().map(|rank| &mut rank.state);
        let mut states = Vec::from_iter(ranks.filter(|state| state.length > 0));
        let mut random = fastrand::Rng::with_seed(seed);
        let changes = match random.u8(..10) {
            0 => damage_manifest(&mut manifest, seed),
            choice => {
                let state = match choice {
                    1 => &mut manifest.open_files.state,
                    _ => states.swap_remove(random.usize(..states.len())),
                };
                let original = Original::new(&directory.read_vec(state).unwrap());
                let Damaged { bytes, changes } = original.damage(seed);
                *state = writer.put_bytes(&bytes).unwrap();
                changes
            }
        };
        let (from, (sender, receiver)) = (Arc::clone(&directory), mpsc::channel());
        std::thread::spawn(move || sender.send(restore_and_run(&from, &manifest)));
        match receiver.recv_timeout(PATIENCE) {
            Ok(Ok(())) => tally.accepted += 1,
            Ok(Err(refusal)) => {
                assert!(
                    !refusal.blames_the_host(),
                    "seed {seed}: {changes}: {refusal}"
                );
                tally.refused += 1;
            }
            Err(_) => panic!("seed {seed} led to a panic or a hang: {changes}"),
        }
    }
}

/// Damages the numbers in the manifest that only the engine can make sense of.
fn damage_manifest(manifest: &mut Manifest, seed: u64) -> String {
    let ranks = manifest.ranks.iter();
    let ranks = Vec::from_iter(ranks.map(|it| (it.output, it.exit, it.busy, it.absent)));
    let (size, threads) = (manifest.settings.ranks, manifest.settings.threads);
    let change = manifest
        .change
        .map_or((size, size, 0), |it| (it.from, it.to, it.at_probe));
    let sound = (manifest.running_time, size, threads, change, ranks);
    let Damaged { bytes, changes } = Original::new(&rove_saved::encode(&sound)).damage(seed);
    let (running_time, size, threads, (from, to, at_probe), ranks) =
        rove_saved::decode(&bytes).unwrap_or(sound);
    manifest.running_time = running_time;
    (manifest.settings.ranks, manifest.settings.threads) = (size, threads);
    manifest.change = (from != to).then_some(rove_abi::mpi::Change { from, to, at_probe });
    for (rank, numbers) in manifest.ranks.iter_mut().zip(ranks) {
        (rank.output, rank.exit, rank.busy, rank.absent) = numbers;
    }
    format!("{changes}, in the manifest")
}

/// Also does with the job all else that its driver would.
fn restore_and_run(directory: &Directory, manifest: &Manifest) -> Result<(), Error> {
    let (workdir, saved) = (folder(), folder());
    let host = HostResources {
        workdir: rove_engine::Workdir::Private(workdir.path().into()),
        cores: 1,
        code_cache: Some(scratch("code")),
        stdin: Stdin::Empty,
        outputs: Box::new(|_| Ok([Box::new(sink()), Box::new(sink())])),
        terminal: [false; 2],
        group: None,
    };
    let job = restore(
        directory,
        &Manifest::from_bytes(&manifest.to_bytes())?,
        host,
    )?;
    job.resume();
    job.wait(RUN);
    job.status();
    job.summary().to_json();
    if job.pause() {
        // It may be refused, as for a file that has grown too large.
        let _ = rove_test_engine::save(&job, &Directory::create(saved.path().join("saved"))?);
    }
    job.cancel();
    loop {
        if let Some(Event::Ended(outcome)) = job.wait(PATIENCE) {
            assert!(!outcome.to_string().contains("Rove itself has failed"));
            return Ok(());
        }
    }
}
