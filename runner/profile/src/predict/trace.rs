//! A synthetic trace: compute bursts and matched messages, rebuilt from totals.
//!
//! The run is taken to be a number of like steps: a burst, a round of point-to-point messages, and
//! collectives. The trace holds a few of them, its *period*. What happens in only some steps is
//! spread evenly over the period, and weighted so that its total cost stays the same.
//!
//! Every rank starts its sends and receives before it waits, and all take collectives in one
//! order, so no trace deadlocks.

use std::collections::HashSet;

use super::collectives;
use crate::figures::largest;
use crate::workload::{Flow, Workload};
use crate::{Error, limits};

/// It has many divisors, so that most rhythms fit.
const LONGEST_PERIOD: usize = 24;
/// Beyond this many flows in all, each rank's are bundled to about `BUNDLES` partners.
const MOST_FLOWS: usize = 1 << 16;
const BUNDLES: usize = 16;

#[derive(Clone, Copy, Debug)]
pub enum Action {
    /// One step's share of the rank's burst.
    Compute,
    /// These start a message of that index.
    Send(u32),
    Receive(u32),
    /// For all that the rank has started.
    Wait,
    /// A reduction's work on this many bytes.
    Combine(f64),
}

#[derive(Clone, Copy, Debug)]
pub struct Message {
    pub from: u32,
    pub to: u32,
    /// Of one real message.
    pub bytes: f64,
    /// The real messages that it stands for, and how many of them go one after another.
    pub count: f64,
    pub trips: f64,
}

#[derive(Debug, Default)]
pub struct Trace {
    /// By rank, for one period.
    pub actions: Vec<Vec<Action>>,
    pub messages: Vec<Message>,
    pub period: usize,
    /// Of the whole run.
    pub steps: f64,
}

impl Trace {
    /// With about `budget` messages and bursts of threads in its period, if one step has no more.
    pub fn rebuild(workload: &Workload, threads: usize, budget: usize) -> Result<Self, Error> {
        let flows = bundled(&workload.flows, workload.ranks.len() as u32);
        let rounds = rounds(workload);
        let calls = largest(workload.collectives.iter().map(|it| it.calls));
        let steps = rounds.max(calls).max(1.0).ceil();
        let build = |period: usize| Self::of_period(workload, &flows, rounds, steps, period);
        let one_step = build(1)?;
        let affordable = budget / (one_step.messages.len() + threads);
        match affordable.min(LONGEST_PERIOD).min(steps as usize) {
            0 | 1 => Ok(one_step),
            period => build(period),
        }
    }

    fn of_period(
        workload: &Workload,
        flows: &[Flow],
        rounds: f64,
        steps: f64,
        period: usize,
    ) -> Result<Self, Error> {
        let mut trace = Self {
            actions: vec![Vec::new(); workload.ranks.len()],
            messages: Vec::new(),
            period,
            steps,
        };
        let in_period = |total: f64| total * period as f64 / steps;
        let exchanges = Rhythm::new(in_period(rounds), period, 0.0);
        let rhythms = flow_rhythms(flows, rounds, exchanges);
        let mut round = 0;
        for step in 0..period {
            (trace.actions.iter_mut()).for_each(|actions| actions.push(Action::Compute));
            if exchanges.falls_on(step) {
                trace.exchange(flows, &rhythms, round, exchanges.weight);
                round += 1;
            }
            for calls in &workload.collectives {
                let rhythm = Rhythm::new(in_period(calls.calls), period, 0.0);
                if rhythm.falls_on(step) {
                    collectives::add(&mut trace, calls, rhythm.weight);
                }
                if trace.messages.len() > limits::MESSAGES {
                    return Err(Error::TooLarge);
                }
            }
        }
        Ok(trace)
    }

    fn exchange(&mut self, flows: &[Flow], rhythms: &[Rhythm], round: usize, round_weight: f64) {
        for is_reply in [false, true] {
            for (flow, rhythm) in flows.iter().zip(rhythms) {
                if flow.is_reply == is_reply && rhythm.falls_on(round) {
                    // Messages beyond one in each round go side by side.
                    let most_trips = round_weight * rhythm.slots as f64 / rhythm.beats as f64;
                    self.add(Message {
                        from: flow.from,
                        to: flow.to,
                        bytes: flow.bytes,
                        count: rhythm.weight,
                        trips: rhythm.weight.min(most_trips),
                    });
                }
            }
            (0..self.actions.len() as u32).for_each(|rank| self.wait(rank));
        }
    }

    pub fn add(&mut self, message: Message) {
        let index = self.messages.len() as u32;
        self.actions[message.from as usize].push(Action::Send(index));
        self.actions[message.to as usize].push(Action::Receive(index));
        self.messages.push(message);
    }

    pub fn wait(&mut self, rank: u32) {
        let actions = &mut self.actions[rank as usize];
        if matches!(actions.last(), Some(Action::Send(_) | Action::Receive(_))) {
            actions.push(Action::Wait);
        }
    }

    /// How many periods the whole run has.
    pub fn repeats(&self) -> f64 {
        self.steps / self.period as f64
    }
}

/// `beats` spread evenly over `slots`, each of which stands for `weight` real ones.
#[derive(Clone, Copy)]
struct Rhythm {
    beats: usize,
    slots: usize,
    shift: usize,
    weight: f64,
}

impl Rhythm {
    /// `lead` is how far it is ahead, as a share of the time between beats.
    fn new(wanted: f64, slots: usize, lead: f64) -> Self {
        let beats = (wanted.round() as usize).clamp(1, slots);
        Self {
            beats,
            slots,
            shift: (lead * slots as f64).round() as usize,
            weight: wanted / beats as f64,
        }
    }

    fn falls_on(&self, slot: usize) -> bool {
        let passed = |slot: usize| (slot * self.beats + self.shift) / self.slots;
        self.weight > 0.0 && passed(slot + 1) > passed(slot)
    }
}

/// A rank's flows take turns where each is in only some rounds, as the shifts of a halo exchange by
/// `MPI_Sendrecv` do. The flows are by sender, and then by direction.
fn flow_rhythms(flows: &[Flow], rounds: f64, exchanges: Rhythm) -> Vec<Rhythm> {
    let mut rhythms = Vec::with_capacity(flows.len());
    for own in flows.chunk_by(|a, b| (a.from, a.is_reply) == (b.from, b.is_reply)) {
        let mut lead = 0.0;
        for flow in own {
            let wanted = flow.messages / rounds * exchanges.weight * exchanges.beats as f64;
            let slots = exchanges.beats;
            let mut rhythm = Rhythm::new(flow.messages / rounds * slots as f64, slots, lead);
            rhythm.weight = wanted / rhythm.beats as f64;
            lead = (lead + rhythm.beats as f64 / slots as f64).fract();
            rhythms.push(rhythm);
        }
    }
    rhythms
}

/// A stream that nothing answers has a round for each message, though nobody waits between them.
fn rounds(workload: &Workload) -> f64 {
    let pairs: HashSet<(u32, u32)> = workload.flows.iter().map(|it| (it.from, it.to)).collect();
    let streams = (workload.flows.iter()).filter(|flow| !pairs.contains(&(flow.to, flow.from)));
    largest(streams.map(|flow| flow.messages)).max(workload.rounds.max(1.0))
}

fn bundled(flows: &[Flow], world: u32) -> Vec<Flow> {
    let mut flows = flows.to_vec();
    flows.sort_by_key(|it| (it.from, it.is_reply, (it.to + world - it.from) % world));
    if flows.len() <= MOST_FLOWS {
        return flows;
    }
    let bundle = |flows: &[Flow]| {
        let messages: f64 = flows.iter().map(|flow| flow.messages).sum();
        let bytes: f64 = flows.iter().map(|flow| flow.messages * flow.bytes).sum();
        Flow {
            messages,
            bytes: bytes / messages,
            ..flows[flows.len() / 2]
        }
    };
    (flows.chunk_by(|a, b| (a.from, a.is_reply) == (b.from, b.is_reply)))
        .flat_map(|own| own.chunks(own.len().div_ceil(BUNDLES)).map(bundle))
        .collect()
}
