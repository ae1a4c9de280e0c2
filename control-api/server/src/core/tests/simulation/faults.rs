//! What goes wrong, and when. Each seed has only some kinds, so that none hides another.

use fastrand::Rng;
use rove_protocol::link::Blame;

use super::agent::Host;
use super::server::Server;
use super::{Chance, STORM, World, now, tell};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    AgentDies,
    RunnerDies,
    AgentFreezes,
    Partition,
    /// Also just before and just after it stores a change.
    ServerDies,
    /// Requests and their answers.
    Loss,
    Delay,
    SaveFails,
    CheckpointRots,
    /// SIGTERM, with little time.
    AgentStops,
    /// A host's. Its jobs wait, and it can neither start nor save any.
    DiskFills,
    StoreGoes,
    StoreFills,
    /// It breaks every run until the storm is over, and its own check may not notice.
    HostAlwaysFails,
    RunnerOutOfMemory,
    /// It kills its runner wherever it starts, until the storm is over.
    JobKillsRunner,
}

const ALL: [Fault; 16] = [
    Fault::AgentDies,
    Fault::RunnerDies,
    Fault::AgentFreezes,
    Fault::Partition,
    Fault::ServerDies,
    Fault::Loss,
    Fault::Delay,
    Fault::SaveFails,
    Fault::CheckpointRots,
    Fault::AgentStops,
    Fault::DiskFills,
    Fault::StoreGoes,
    Fault::StoreFills,
    Fault::HostAlwaysFails,
    Fault::RunnerOutOfMemory,
    Fault::JobKillsRunner,
];

pub struct Faults(Vec<Fault>);

impl Faults {
    pub fn choose(rng: &mut Rng) -> Self {
        let fifths = rng.u32(0..5);
        let kinds = ALL.into_iter().filter(|_| rng.u32(0..5) < fifths).collect();
        tell(format_args!("faults: {kinds:?}"));
        Self(kinds)
    }

    pub fn has(&self, fault: Fault) -> bool {
        now() < STORM && self.0.contains(&fault)
    }

    /// Without any, no job may be interrupted, whatever users and the planner do.
    pub fn can_lose_work(&self) -> bool {
        !self.0.is_empty()
    }
}

impl World {
    /// Whether a fault that takes one of so many occasions takes this one.
    pub fn fails(&mut self, fault: Fault, occasions: u32) -> bool {
        self.faults.has(fault) && self.rng.u32(0..occasions) == 0
    }

    fn befalls(&mut self, fault: Fault, seconds: u64) -> bool {
        self.faults.has(fault) && self.rng.once_in(seconds)
    }
}

pub fn strike(world: &mut World, server: &mut Server, hosts: &mut [Host]) {
    if world.befalls(Fault::ServerDies, 150) {
        server.crash(world);
    }
    if world.befalls(Fault::CheckpointRots, 40) {
        server.damage_a_checkpoint(&mut world.rng);
    }
    if world.befalls(Fault::StoreGoes, 100) {
        server.lose_the_store(world.rng.seconds(1..40));
    }
    if world.befalls(Fault::StoreFills, 100) {
        server.fill_the_store(world.rng.seconds(1..40));
    }
    if world.befalls(Fault::JobKillsRunner, 200) {
        world.programs.poison_one(&mut world.rng);
    }
    for host in hosts {
        // Moves are short, and most bugs are in them.
        let seconds = if host.is_in_a_move() { 40 } else { 400 };
        if world.befalls(Fault::AgentDies, seconds) {
            host.crash(world);
        }
        if world.befalls(Fault::RunnerDies, seconds) {
            host.kill_a_runner(&mut world.rng, Blame::Job);
        }
        if world.befalls(Fault::RunnerOutOfMemory, 400) {
            host.kill_a_runner(&mut world.rng, Blame::Memory);
        }
        if world.befalls(Fault::DiskFills, seconds) {
            host.fill_disk(world.rng.seconds(1..40));
        }
        if world.befalls(Fault::HostAlwaysFails, 600) {
            host.fail_always(world.rng.bool());
        }
        if world.befalls(Fault::AgentStops, seconds) {
            host.stop_within(world.rng.seconds(0..25));
        }
        if world.befalls(Fault::AgentFreezes, seconds) {
            host.freeze(world.rng.seconds(1..25));
        }
        if world.befalls(Fault::Partition, seconds) {
            (world.network).cut_off(host.name(), world.rng.seconds(1..40));
        }
    }
}
