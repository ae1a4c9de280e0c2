//! Runs every guest in this folder undisturbed, on one core, over several hosts if it has several
//! ranks, and through many checkpoints.
//!
//! A guest checks its own results, and must print the same each time. Its first lines may set
//! `// ranks: N`, `// threads: N`, `// elastic`, `// env: K=V …`, `// memory: MIB`, `// flags: …`,
//! `// checkpoints: N` and `// resize: yes` (its number of ranks changes at random), and expect
//! `// exit: CODE`, `// trap: WORDS`, `// says: WORDS` (on stderr) or `// redividable: REGIONS`.
//! In Fortran those lines begin with `!`.

mod damaged;
mod full_disk;
mod links;
mod moving_ranks;
mod remote_files;
mod steering;

use fastrand::Rng;
use libtest_mimic::{Arguments, Trial};
use rove_engine::Outcome;
use rove_test_engine::{Guest, HOSTS, Run, Share};
use rove_test_support::{language_of, repository};
use std::path::Path;
use std::time::Duration;

const CHECKPOINTS: u32 = 30;
/// A disturbed run is repeated, with shorter steps, until it has had its checkpoints.
const MOST_RUNS: u64 = 30;

fn main() {
    let mut trials = steering::trials();
    trials.extend(damaged::trials());
    trials.extend(full_disk::trials());
    trials.extend(moving_ranks::trials());
    trials.extend(links::trials());
    trials.extend(remote_files::trials());
    trials.extend(guests_in("tests/guests"));
    // These need 16 GiB of memory and minutes, so only `make test-large` runs them.
    trials.extend(guests_in("tests/guests/large").map(|it| it.with_ignored_flag(true)));
    trials.sort_by(|a, b| a.name().cmp(b.name()));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn guests_in(folder: &str) -> impl Iterator<Item = Trial> {
    let paths = std::fs::read_dir(repository(folder)).unwrap();
    (paths.map(|entry| entry.unwrap().path()))
        .filter(|path| language_of(path).is_some())
        .map(|path| {
            let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
            trial(&name, move || test_guest(&path))
        })
}

fn trial(name: &str, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}

fn test_guest(source: &Path) {
    let guest = Guest::build(source);
    if let Some(expected) = guest.number("redividable") {
        let regions = rove_engine::inspect(&guest.wasm).unwrap().regions;
        let found = regions.iter().filter(|region| region.redividable).count();
        assert_eq!(found as u32, expected, "{regions:#?}");
    }
    let check = |how: &str, (outcome, stdout, stderr): (Outcome, String, String)| {
        let as_expected = match (&outcome, guest.directive("trap")) {
            (Outcome::Trapped(cause), Some(words)) => cause.contains(words),
            (&Outcome::Exited(code), None) => u32::from(code) == guest.number("exit").unwrap_or(0),
            _ => false,
        };
        assert!(as_expected, "{how}: {outcome}\n{stderr}");
        assert!(
            stderr.contains(guest.directive("says").unwrap_or("")),
            "{how}: {stderr}"
        );
        stdout
    };

    let mut run = guest.start(2);
    let reference = check("undisturbed", run.finish());
    let length = run.job().running_time();
    drop(run);
    assert_eq!(check("on one core", guest.start(1).finish()), reference);

    let settings = guest.settings();
    if settings.ranks > 1 {
        let deal = |first| Share {
            ranks: (first..settings.ranks).step_by(2).collect(),
            cores: 1,
        };
        let outcome = guest
            .start_on(settings.clone(), &[deal(0), deal(1)])
            .finish();
        assert_eq!(check("on two hosts", outcome), reference);
    }

    let wanted = guest.number("checkpoints").unwrap_or(CHECKPOINTS);
    let (mut taken, mut step) = (0, length / (wanted + 1));
    for seed in 0..MOST_RUNS {
        let mut run = guest.start(2);
        taken += disturb(&guest, &mut run, step, wanted - taken, seed);
        assert_eq!(
            check(&format!("disturbed, seed {seed}"), run.finish()),
            reference
        );
        for part in &run.parts {
            let summary = part.summary();
            // A host may be left with only ranks that had ended.
            if !summary.ranks.is_empty() {
                rove_profile::Summary::from_json(&summary.to_json()).unwrap();
            }
        }
        if taken == wanted {
            return;
        }
        step /= 2;
    }
    panic!("it ends too soon to take more than {taken} checkpoints");
}

/// Resizes, moves and crashes a job until it ends or has had `most` checkpoints. Returns how many.
fn disturb(guest: &Guest, run: &mut Run, step: Duration, most: u32, seed: u64) -> u32 {
    let mut random = Rng::with_seed(seed);
    let most_cores = guest.settings().threads.min(4);
    for taken in 0..most {
        let half = step.mul_f64(random.f64());
        run.run_for(half);
        run.job().resize(random.u32(1..=most_cores)).unwrap();
        run.run_for(half);
        if !run.pause() {
            return taken;
        }
        let mut manifest = run.checkpoint();
        if random.bool() {
            run.run_for(half);
        }
        let has_ended = |rank: &rove_checkpoint::Rank| rank.exit.is_some();
        let is_ending = manifest.ranks[..manifest.settings.ranks as usize]
            .iter()
            .any(has_ended);
        if guest.directive("resize").is_some() && manifest.change.is_none() && !is_ending {
            manifest.resize_world(random.u32(1..=7)).unwrap();
        }
        run.restore_on(
            &manifest,
            &scatter(manifest.ranks.len() as u32, most_cores, &mut random),
        );
    }
    most
}

fn scatter(ranks: u32, most_cores: u32, random: &mut Rng) -> Vec<Share> {
    let hosts = random.usize(1..=HOSTS);
    let share = |_| Share {
        ranks: Vec::new(),
        cores: random.u32(1..=most_cores),
    };
    let mut shares: Vec<Share> = (0..hosts).map(share).collect();
    for rank in 0..ranks {
        shares[random.usize(..hosts)].ranks.push(rank);
    }
    shares.retain(|share| !share.ranks.is_empty());
    shares
}
