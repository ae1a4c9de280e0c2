//! The core and the planner among model agents and users, in simulated time.
//!
//! A seed decides the hosts, the jobs, and which kinds of fault occur. Faults and requests go on for
//! a while and then stop, and every job that has not been removed must reach its own result.
//! `checks` has what must hold on the way.
//!
//! `ROVE_SIMULATION_SEEDS=500` runs more seeds. `ROVE_SIMULATION_SEED=7` runs one, and prints what
//! happens in it.

mod agent;
mod checks;
mod driver;
mod faults;
mod network;
mod program;
mod runner;
mod server;
mod spool;
mod users;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use fastrand::Rng;

use agent::Host;
use faults::{Fault, Faults};
use network::Network;
use program::Programs;
use server::Server;
use users::Users;

const USUAL_SEEDS: u64 = 40;
const TICK: Duration = Duration::from_millis(250);
const LEASE: Duration = Duration::from_secs(8);
/// How long there are faults and requests.
const STORM: Duration = Duration::from_secs(6 * 60);
/// Several times what the slowest host would need for all the jobs.
const LONGEST_CALM: Duration = Duration::from_secs(8 * 60 * 60);

thread_local! {
    static NOW: Cell<Duration> = const { Cell::new(Duration::ZERO) };
    static IS_TOLD: Cell<bool> = const { Cell::new(false) };
    /// How often each kind of fault has struck, over all seeds.
    static TALLY: RefCell<BTreeMap<&'static str, u64>> = const { RefCell::new(BTreeMap::new()) };
}

fn now() -> Duration {
    NOW.get()
}

/// Prints a line of the story, if one seed is being looked into.
fn tell(line: std::fmt::Arguments) {
    if IS_TOLD.get() {
        println!("{:8.2} {line}", now().as_secs_f64());
    }
}

/// Counts a fault that has had something to strike.
fn struck(kind: &'static str, line: std::fmt::Arguments) {
    TALLY.with_borrow_mut(|tally| *tally.entry(kind).or_default() += 1);
    tell(format_args!("FAULT, {kind}: {line}"));
}

trait Chance {
    /// Whether something that happens about so often happens in this tick.
    fn once_in(&mut self, seconds: u64) -> bool;
    fn seconds(&mut self, range: std::ops::Range<u64>) -> Duration;
}

impl Chance for Rng {
    fn once_in(&mut self, seconds: u64) -> bool {
        self.u64(0..seconds * 1000) < TICK.as_millis() as u64
    }

    fn seconds(&mut self, range: std::ops::Range<u64>) -> Duration {
        Duration::from_millis(self.u64(range.start * 1000..range.end * 1000))
    }
}

/// What all parts of the simulation share.
struct World {
    rng: Rng,
    faults: Faults,
    network: Network,
    programs: Programs,
}

/// Gives the kinds of event that occurred.
fn simulate(seed: u64) -> BTreeSet<String> {
    NOW.set(Duration::ZERO);
    let mut rng = Rng::with_seed(seed);
    let faults = Faults::choose(&mut rng);
    let mut hosts = Host::choose(&mut rng);
    let mut users = Users::new(&mut rng);
    let mut server = Server::new(&mut rng, faults.can_lose_work());
    let mut world = World {
        network: Network::new(rng.fork(), &faults),
        programs: Programs::new(rng.fork()),
        rng,
        faults,
    };
    while now() < STORM || !server.is_idle() || hosts.iter().any(Host::has_runs) {
        NOW.set(now() + TICK);
        faults::strike(&mut world, &mut server, &mut hosts);
        users.act(&mut world, &mut server, &hosts);
        server.tick(&mut world);
        for host in &mut hosts {
            host.tick(&mut world);
            checks::has_room(host);
        }
        world.programs.compute();
        assert!(
            now() < STORM + LONGEST_CALM,
            "jobs or runs are left: {}",
            server.describe()
        );
    }
    server.record.close(&server.disk)
}

#[test]
fn whatever_fails_each_job_reaches_its_result_with_its_whole_log() {
    let number = |name: &str| {
        let text = std::env::var(name).ok()?;
        let number = text.trim().parse::<u64>();
        Some(number.unwrap_or_else(|_| panic!("{name} must be a whole number, not {text:?}")))
    };
    if let Some(seed) = number("ROVE_SIMULATION_SEED") {
        IS_TOLD.set(true);
        simulate(seed);
        return;
    }
    let count = number("ROVE_SIMULATION_SEEDS").unwrap_or(USUAL_SEEDS);
    let (mut seen, mut failed) = (BTreeSet::new(), Vec::new());
    for seed in 0..count {
        match catch_unwind(AssertUnwindSafe(|| simulate(seed))) {
            Ok(kinds) => seen.extend(kinds),
            Err(_) => {
                eprintln!("that was at {:?}, with ROVE_SIMULATION_SEED={seed}", now());
                failed.push(seed);
            }
        }
    }
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
    // Otherwise the models have stopped reaching part of the core.
    let kinds = "adapted checkpoint_failed interrupted migrated migration_failed planned resized \
                 resumed rolled_back suspended";
    for kind in kinds.split(' ').filter(|_| count >= USUAL_SEEDS) {
        assert!(seen.contains(kind), "no seed has an event {kind}");
    }
    let tally = TALLY.take();
    let total: u64 = tally.values().sum();
    println!("{count} seeds, {total} faults: {tally:#?}");
    let faults = "full disk,store away,store full,failing host,out of memory,time limit,log limit,\
                  disk limit,cancel";
    for fault in faults.split(',').filter(|_| count >= USUAL_SEEDS) {
        assert!(tally.contains_key(fault), "no seed has the fault {fault}");
    }
}

#[test]
fn a_seed_repeats_exactly() {
    let story = || (simulate(1), now());
    assert_eq!(story(), story());
}
