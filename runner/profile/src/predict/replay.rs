//! Replays a trace on a machine, event by event.
//!
//! As in the engine, a thread keeps its core until it waits or its time slice ends, and a free
//! core goes to the thread that has waited longest.

use std::collections::VecDeque;

use super::agenda::Agenda;
use super::bursts::{Burst, Phase, SLICE_SECONDS, SWITCH_SECONDS, bursts, crowding};
use super::machine::Machine;
use super::network::{Network, Stage};
use super::trace::{Action, Trace};
use crate::Error;
use crate::figures::{largest, mean};
use crate::workload::Workload;

/// However long a thread's work in one step is, it is replayed in at most this many slices.
const MOST_SLICES: usize = 32;

/// What a whole run comes to.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    pub seconds: f64,
    /// Of the mean rank, with a core for each thread.
    pub compute_seconds: f64,
    /// Some host has more threads than cores.
    pub is_crowded: bool,
    pub threads: usize,
    /// The messages and bursts of threads that were replayed one by one.
    pub effort: usize,
    pub messages: f64,
    pub bytes: f64,
    pub bytes_between_hosts: f64,
}

/// `budget` is about how many messages and bursts of threads it may replay one by one.
pub fn simulate(workload: &Workload, machine: &Machine, budget: usize) -> Result<Outcome, Error> {
    let bursts = bursts(workload, machine)?;
    let crowding = crowding(&bursts, machine);
    let is_crowded = crowding.contains(&true);
    let threads: usize = bursts.iter().map(Burst::width).sum();
    let replayed = if is_crowded { threads } else { bursts.len() };
    let trace = Trace::rebuild(workload, replayed, budget)?;
    let slices = (budget / (trace.period * replayed)).clamp(1, MOST_SLICES) as f64;
    let plan = |(burst, &host): (&Burst, &usize)| match crowding[host] {
        true => StepPlan::crowded(burst, trace.steps, slices, machine.hosts[host].ranks > 1),
        false => StepPlan::unhindered(burst, trace.steps),
    };
    let plans: Vec<StepPlan> = bursts.iter().zip(&machine.placement).map(plan).collect();

    // The second period shows the steady rate, without what it takes to fill pipelines.
    let run = |periods: usize| Replay::new(&trace, &plans, machine, periods).run();
    let mut seconds = run(1);
    if trace.repeats() > 1.0 {
        seconds += (trace.repeats() - 1.0) * (run(2) - seconds).max(0.0);
    }
    let total = |of: &dyn Fn(f64, bool) -> f64| {
        let host = |rank: u32| machine.placement[rank as usize];
        let messages = trace.messages.iter();
        let sum = messages.map(|it| it.count * of(it.bytes, host(it.from) != host(it.to)));
        trace.repeats() * sum.sum::<f64>()
    };
    let spans = bursts.iter().map(|burst| burst.busy_span() + burst.asleep);
    Ok(Outcome {
        seconds: seconds.max(largest(spans.clone())),
        compute_seconds: mean(spans),
        is_crowded,
        threads,
        effort: trace.messages.len() + trace.period * replayed,
        messages: total(&|_, _| 1.0),
        bytes: total(&|bytes, _| bytes),
        bytes_between_hosts: total(&|bytes, is_remote| bytes * f64::from(is_remote)),
    })
}

/// A thread's work until it next waits.
#[derive(Clone, Copy)]
struct Task {
    seconds: f64,
    slice_seconds: f64,
    /// What it costs to get a core back.
    switch_seconds: f64,
}

impl Task {
    fn whole(seconds: f64) -> Self {
        Self {
            seconds,
            slice_seconds: f64::INFINITY,
            switch_seconds: SWITCH_SECONDS,
        }
    }
}

/// A rank's burst in one step: a sleep, and then groups of tasks one after another.
struct StepPlan {
    asleep: f64,
    groups: Vec<Vec<Task>>,
}

impl StepPlan {
    fn unhindered(burst: &Burst, steps: f64) -> Self {
        Self {
            asleep: burst.asleep / steps,
            groups: vec![vec![Task::whole(burst.busy_span() / steps)]],
        }
    }

    fn crowded(burst: &Burst, steps: f64, slices: f64, has_neighbours: bool) -> Self {
        // The phase is replayed `parts` times in a step, and stands for all its intervals.
        let group = |phase: &Phase, parts: f64, is_sliced: bool| -> Vec<Task> {
            let intervals = phase.intervals / steps / parts;
            let longest = largest(phase.loads.first().copied()) / steps / parts;
            let slice_seconds = match is_sliced {
                true => (SLICE_SECONDS * intervals).max(longest / slices),
                false => f64::INFINITY,
            };
            let task = |load: &f64| Task {
                seconds: load / steps / parts,
                slice_seconds,
                switch_seconds: SWITCH_SECONDS * intervals,
            };
            phase.loads.iter().map(task).collect()
        };
        let serial = Phase {
            loads: vec![burst.serial],
            intervals: steps,
        };
        // Other ranks' threads get their turns between the intervals.
        let parts = match has_neighbours {
            true => (burst.fine.intervals / steps).floor().clamp(1.0, slices),
            false => 1.0,
        };
        let mut groups = vec![group(&burst.fine, parts, false); parts as usize];
        groups.extend([group(&burst.coarse, 1.0, true), group(&serial, 1.0, true)]);
        groups.retain(|tasks| !tasks.is_empty());
        Self {
            asleep: burst.asleep / steps,
            groups,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    /// A task of this rank gives up its core. The index is into `Replay::running`.
    SliceEnded(u32),
    /// This rank's sleep is over.
    Woke(u32),
    Message(u32, Stage),
}

#[derive(Clone, Copy, Default)]
struct RankState {
    /// The next action, counted through all periods, and how much of it is done.
    action: usize,
    stage: usize,
    tasks: usize,
    /// Messages that it has started and that have not ended.
    open: u32,
    is_waiting: bool,
    /// The work of receiving, which it does when its wait ends.
    owed_seconds: f64,
}

#[derive(Default)]
struct Cores {
    free: u32,
    ready: VecDeque<(u32, Task)>,
}

struct Replay<'a> {
    trace: &'a Trace,
    plans: &'a [StepPlan],
    machine: &'a Machine,
    periods: usize,
    agenda: Agenda<Event>,
    network: Network<'a>,
    ranks: Vec<RankState>,
    /// By host.
    cores: Vec<Cores>,
    /// Tasks that have a core, each with its rank and with what its slice will leave of it.
    running: Vec<(u32, Task)>,
    vacant: Vec<u32>,
}

impl<'a> Replay<'a> {
    fn new(trace: &'a Trace, plans: &'a [StepPlan], machine: &'a Machine, periods: usize) -> Self {
        let cores = machine.hosts.iter().map(|host| Cores {
            free: host.cores,
            ..Cores::default()
        });
        Self {
            trace,
            plans,
            machine,
            periods,
            agenda: Agenda::new(),
            network: Network::new(machine, &trace.messages, periods),
            ranks: vec![RankState::default(); plans.len()],
            cores: cores.collect(),
            running: Vec::new(),
            vacant: Vec::new(),
        }
    }

    /// Returns when the last rank ends.
    fn run(mut self) -> f64 {
        (0..self.ranks.len() as u32).for_each(|rank| self.go_on(rank));
        while let Some(event) = self.agenda.advance() {
            match event {
                Event::SliceEnded(index) => self.end_slice(index),
                Event::Woke(rank) => self.go_on(rank),
                Event::Message(id, stage) => {
                    if let Some(rank) = self.network.proceed(id, stage, &mut self.agenda) {
                        let state = &mut self.ranks[rank as usize];
                        state.open -= 1;
                        if state.open == 0 && std::mem::take(&mut state.is_waiting) {
                            self.go_on(rank);
                        }
                    }
                }
            }
        }
        let is_done = |(state, actions): (&RankState, &Vec<Action>)| {
            state.action == self.periods * actions.len()
        };
        assert!(
            self.ranks.iter().zip(&self.trace.actions).all(is_done),
            "a synthetic trace cannot deadlock"
        );
        self.agenda.now
    }

    /// Carries out a rank's actions until one takes time.
    fn go_on(&mut self, rank: u32) {
        let index = rank as usize;
        let (actions, plan) = (&self.trace.actions[index], &self.plans[index]);
        while self.ranks[index].action < self.periods * actions.len() {
            let state = &mut self.ranks[index];
            let first_id = (state.action / actions.len() * self.trace.messages.len()) as u32;
            let stage = state.stage;
            state.stage += 1;
            let work = match (actions[state.action % actions.len()], stage) {
                (Action::Compute, 0) if plan.asleep > 0.0 => {
                    return self.agenda.after(plan.asleep, Event::Woke(rank));
                }
                (Action::Compute, 0) => continue,
                (Action::Compute, _) if stage <= plan.groups.len() => {
                    return self.start(rank, &plan.groups[stage - 1]);
                }
                (Action::Combine(bytes), 0) => bytes / self.machine.within.bytes_per_second,
                (Action::Send(id), 0) => self.network.sending_seconds(id),
                (Action::Send(id), 1) => {
                    state.open += u32::from(self.network.send(first_id + id, &mut self.agenda));
                    self.network.lingering_seconds(id)
                }
                (Action::Receive(id), 0) => {
                    state.open += u32::from(self.network.receive(first_id + id, &mut self.agenda));
                    state.owed_seconds += self.network.receiving_seconds(id);
                    continue;
                }
                (Action::Wait, 0) if state.open > 0 => return state.is_waiting = true,
                (Action::Wait, 0) => continue,
                (Action::Wait, 1) => std::mem::take(&mut state.owed_seconds),
                _ => {
                    (state.action, state.stage) = (state.action + 1, 0);
                    continue;
                }
            };
            if work > 0.0 {
                return self.start(rank, &[Task::whole(work)]);
            }
        }
    }

    fn start(&mut self, rank: u32, tasks: &[Task]) {
        self.ranks[rank as usize].tasks = tasks.len();
        let host = self.machine.placement[rank as usize];
        for &task in tasks {
            match self.cores[host].free {
                0 => self.cores[host].ready.push_back((rank, task)),
                _ => self.begin_slice(host, rank, task, 0.0),
            }
        }
    }

    fn begin_slice(&mut self, host: usize, rank: u32, mut task: Task, delay: f64) {
        self.cores[host].free -= 1;
        // Rounding must not leave a sliver that queues once more.
        let length = match task.seconds > 1.001 * task.slice_seconds {
            true => task.slice_seconds,
            false => task.seconds,
        };
        task.seconds -= length;
        let index = self.vacant.pop().unwrap_or_else(|| {
            self.running.push((rank, task));
            self.running.len() as u32 - 1
        });
        self.running[index as usize] = (rank, task);
        self.agenda.after(delay + length, Event::SliceEnded(index));
    }

    fn end_slice(&mut self, index: u32) {
        let (rank, task) = self.running[index as usize];
        self.vacant.push(index);
        let host = self.machine.placement[rank as usize];
        self.cores[host].free += 1;
        if task.seconds > 0.0 && self.cores[host].ready.is_empty() {
            self.begin_slice(host, rank, task, 0.0);
        } else if task.seconds > 0.0 {
            self.cores[host].ready.push_back((rank, task));
        } else {
            self.ranks[rank as usize].tasks -= 1;
            if self.ranks[rank as usize].tasks == 0 {
                self.go_on(rank);
            }
        }
        while self.cores[host].free > 0
            && let Some((rank, task)) = self.cores[host].ready.pop_front()
        {
            self.begin_slice(host, rank, task, task.switch_seconds);
        }
    }
}
