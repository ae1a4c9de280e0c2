//! Starts attempts.

use rove_planner::{Placement, total_cores};
use rove_protocol::rest::EventKind;
use rove_protocol::{Share, name_ranks};
use rove_units::count;

use super::limits::TURN;
use super::{Activity, Checkpoint, JobMut, Part, Phase, Run, ending};

pub fn place(job: &mut JobMut, placement: Placement) {
    let (shares, has_turn) = (placement.shares, placement.has_turn);
    job.live.turn_ends = has_turn.then_some(job.clock.elapsed + TURN);
    if job.displaced.is_some() {
        job.emit(EventKind::Resumed, "resumes: there is room for it");
    }
    let cores = total_cores(&shares);
    if job.shape.is_some() {
        roll_back(job);
    } else {
        match job.spec_with(job.resized).shape(cores) {
            Ok(shape) => job.edit().shape = Some(shape),
            Err(error) => return ending::fail(job, error.to_string()),
        }
    }
    let run = new_run(job, shares.clone(), job.world);
    let (hosts, activity) = (run.hosts(), Activity::Running);
    job.live.resizing = Default::default();
    job.edit().ran_past_checkpoint = true;
    job.edit().unpin_unless_on(&hosts);
    job.enter(Phase::Placed { run, activity });
    let describe = |share: &Share| {
        let place = format!("on host {} with {}", share.host, count(share.cores, "core"));
        match shares.len() {
            1 => place,
            _ => format!("{} {place}", name_ranks(&share.ranks)),
        }
    };
    let places: Vec<String> = shares.iter().map(describe).collect();
    let mut message = format!("placed {}", places.join(", "));
    if has_turn {
        message += ", for its turn after a long wait behind higher priorities";
    }
    let kind = EventKind::Placed {
        host: hosts.join(","),
        cores,
        placement: shares,
    };
    job.emit(kind, message);
}

/// Begins a new attempt from the last checkpoint, or from the start.
fn roll_back(job: &mut JobMut) {
    job.edit().attempt = job.attempt.next();
    job.edit().stored_measurements.usage = job.saved_usage(false);
    let ranks = job.checkpoint.iter().flat_map(|it| &it.ranks);
    let lengths = ranks.map(|rank| rank.output).collect();
    job.cut_logs(lengths);
    if job.ran_past_checkpoint {
        let [stdout, stderr] = job.checkpoint.as_ref().map_or([0; 2], Checkpoint::printed);
        let point = job.starting_point();
        let message = format!("goes back to {point}, with its output and files");
        job.emit(EventKind::RolledBack { stdout, stderr }, message);
    }
}

/// On hosts that are connected.
pub fn new_run(job: &JobMut, shares: Vec<Share>, world: u32) -> Run {
    let part = |Share { host, cores, ranks }| {
        let known = job.hosts.find(&host).expect("the host is connected");
        Part {
            agent_instance: known.hello.instance.clone(),
            host,
            ranks,
            cores,
            wanted_cores: cores,
            result: None,
        }
    };
    Run {
        number: job.events,
        parts: shares.into_iter().map(part).collect(),
        from_checkpoint: job.checkpoint_number(),
        precopy: Box::default(),
        world,
        started: false,
        resizing: false,
        request: 0,
        round: Default::default(),
    }
}
