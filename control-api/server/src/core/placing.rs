//! Starts attempts.

use rove_planner::Placement;
use rove_protocol::rest::EventKind;
use rove_protocol::{JobId, Share, name_ranks};

use super::limits::TURN;
use super::{Activity, Checkpoint, Core, Part, Phase, Run, count};

impl Core {
    pub(super) fn place(&mut self, placement: Placement) {
        let (id, shares) = (placement.job, placement.shares);
        self.annotate(id).notes.turn_ends = placement.has_turn.then_some(self.clock + TURN);
        if self.jobs[&id].displaced.is_some() {
            self.record(id, EventKind::Resumed, "resumes: there is room for it");
        }
        let cores = rove_planner::total_cores(&shares);
        if self.jobs[&id].shape.is_some() {
            self.roll_back(id);
        } else {
            let job = &self.jobs[&id];
            let shape = job.spec_with(job.resized).shape(cores);
            match shape {
                Ok(shape) => self.change(id).shape = Some(shape),
                Err(error) => return self.fail(id, error.to_string()),
            }
        }
        let run = self.new_run(id, shares.clone(), self.jobs[&id].world);
        let (job, hosts) = (self.change(id), run.hosts());
        job.ran_past_checkpoint = true;
        job.notes.resizing = Default::default();
        job.unpin_unless_on(&hosts);
        let describe = |share: &Share| {
            let place = format!("on host {} with {}", share.host, count(share.cores, "core"));
            match shares.len() {
                1 => place,
                _ => format!("{} {place}", name_ranks(&share.ranks)),
            }
        };
        let places: Vec<String> = shares.iter().map(describe).collect();
        let activity = Activity::Running;
        self.enter(id, Phase::Placed { run, activity });
        let kind = EventKind::Placed {
            host: hosts.join(","),
            cores,
            placement: shares,
        };
        let mut message = format!("placed {}", places.join(", "));
        if placement.has_turn {
            message += ", for its turn after a long wait behind higher priorities";
        }
        self.record(id, kind, message);
    }

    /// Begins a new attempt from the last checkpoint, or from the start.
    fn roll_back(&mut self, id: JobId) {
        let job = self.change(id);
        job.attempt = job.attempt.next();
        let was_interrupted = job.ran_past_checkpoint;
        let point = job.starting_point();
        let (output, usage) = match job.checkpoint.clone() {
            Some(saved) => (
                saved.ranks.iter().map(|rank| rank.output).collect(),
                saved.usage,
            ),
            None => {
                let beginning = job.submission.saved.clone().unwrap_or_default();
                (Vec::new(), beginning.usage)
            }
        };
        job.usage = usage;
        let [stdout, stderr] = job.checkpoint.as_ref().map_or([0; 2], Checkpoint::printed);
        self.effects.cuts.push((id, output));
        if was_interrupted {
            let message = format!("goes back to {point}, with its output and files");
            self.record(id, EventKind::RolledBack { stdout, stderr }, message);
        }
    }

    pub(super) fn new_run(&self, id: JobId, shares: Vec<Share>, world: u32) -> Run {
        let part = |Share { host, cores, ranks }| Part {
            agent_instance: self.hosts[&host].hello.instance.clone(),
            host,
            ranks,
            cores,
            wanted_cores: cores,
            result: None,
            report: None,
        };
        Run {
            number: self.jobs[&id].events,
            parts: shares.into_iter().map(part).collect(),
            from_checkpoint: self.jobs[&id].checkpoint_number(),
            supply: Box::default(),
            world,
            started: false,
            resizing: false,
            request: 0,
            round: Default::default(),
        }
    }
}
