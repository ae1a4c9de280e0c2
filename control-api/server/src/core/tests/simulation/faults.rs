//! What goes wrong, and when. Each seed has only some kinds, so that none hides another.

use fastrand::Rng;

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
}

const ALL: [Fault; 10] = [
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
    for host in hosts {
        // Moves are short, and most bugs are in them.
        let seconds = if host.is_in_a_move() { 40 } else { 400 };
        if world.befalls(Fault::AgentDies, seconds) {
            host.crash(world);
        }
        if world.befalls(Fault::RunnerDies, seconds) {
            host.kill_a_runner(&mut world.rng);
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
