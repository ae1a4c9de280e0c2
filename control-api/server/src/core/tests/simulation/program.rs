//! The guests. Their ranks step together, and each prints a line at every step.
//!
//! The lines are random. So a line that a lost attempt has printed is not among those of the attempt
//! that ends the job, and a log that keeps it differs from the reference.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use fastrand::Rng;
use rove_protocol::JobId;
use rove_protocol::link::RunId;

use super::{STORM, TICK, now, struck};

pub const STEPS: usize = 40;

#[derive(Clone, Copy)]
pub struct Program {
    /// In seconds of one core of the reference speed.
    pub work: f64,
    /// The share of the work that only one core can do.
    pub serial: f64,
    pub rank_bytes: u64,
    /// What its files take at its end.
    pub files_bytes: u64,
    pub exit_code: u8,
    pub every: Duration,
}

impl Program {
    pub fn speedup(&self, cores: u32) -> f64 {
        1.0 / (self.serial + (1.0 - self.serial) / f64::from(cores))
    }
}

/// All that a checkpoint holds.
#[derive(Clone, Default, PartialEq)]
pub struct State {
    pub done: f64,
    pub running: Duration,
    /// By rank, all that it has printed.
    pub logs: Vec<Vec<u64>>,
    /// The ranks that take part, and those that will from the next step on.
    pub active: u32,
    pub wanted: u32,
}

impl State {
    pub fn with_world(mut self, world: u32) -> Self {
        if self.logs.is_empty() {
            self.active = world;
        }
        self.wanted = world;
        (self.logs).resize(self.logs.len().max(world as usize), Vec::new());
        self
    }

    pub fn living_ranks(&self) -> u32 {
        self.active.max(self.wanted)
    }

    pub fn has_ended(&self) -> bool {
        self.logs[0].len() == STEPS
    }
}

/// One part's share in a [`Computation`].
#[derive(Clone, Default)]
pub struct Seat {
    pub is_running: bool,
    /// It waits for its disk, or has reached a limit.
    pub is_stalled: bool,
    pub is_gone: bool,
    pub cores: u32,
    pub speed: f64,
    /// How often it has stopped for a checkpoint.
    pub stops: usize,
}

/// A run on all its hosts, which can reach each other whatever happens to their agents.
pub struct Computation {
    pub program: Program,
    pub state: State,
    pub seats: Vec<Seat>,
    /// One for each time that all the parts have stopped.
    pub snapshots: Vec<State>,
}

impl Computation {
    pub fn is_computing(&self) -> bool {
        let is_free = |seat: &Seat| {
            let is_held = seat.is_stalled || seat.stops != self.snapshots.len();
            seat.is_running && !seat.is_gone && !is_held
        };
        self.seats.iter().all(is_free) && !self.state.has_ended()
    }

    pub fn files_bytes(&self) -> u64 {
        (self.program.files_bytes as f64 * self.state.done) as u64
    }

    fn step(&mut self, rng: &mut Rng) {
        if (self.seats.iter()).all(|seat| seat.stops > self.snapshots.len()) {
            self.snapshots.push(self.state.clone());
        }
        if !self.is_computing() {
            return;
        }
        let cores = self.seats.iter().map(|seat| seat.cores).sum();
        let speed = (self.seats.iter()).fold(f64::MAX, |least, seat| least.min(seat.speed));
        let state = &mut self.state;
        state.running += TICK;
        state.done += TICK.as_secs_f64() * speed * self.program.speedup(cores) / self.program.work;
        while !state.has_ended() && state.logs[0].len() < (state.done * STEPS as f64) as usize {
            state.active = state.wanted;
            for log in &mut state.logs[..state.active as usize] {
                log.push(rng.u64(..));
            }
        }
    }
}

pub type Shared = Rc<RefCell<Computation>>;

pub struct Programs {
    rng: Rng,
    pub by_job: BTreeMap<JobId, Program>,
    computations: BTreeMap<RunId, Shared>,
    begun: BTreeSet<(RunId, usize)>,
    poisoned: BTreeSet<JobId>,
}

impl Programs {
    pub fn new(rng: Rng) -> Self {
        Self {
            rng,
            by_job: BTreeMap::new(),
            computations: BTreeMap::new(),
            begun: BTreeSet::new(),
            poisoned: BTreeSet::new(),
        }
    }

    pub fn poison_one(&mut self, rng: &mut Rng) {
        if let Some(run) = rng.choice(self.computations.keys())
            && self.poisoned.insert(run.job)
        {
            struck("job kills its runners", format_args!("job {}", run.job));
        }
    }

    pub fn is_poisoned(&self, id: JobId) -> bool {
        now() < STORM && self.poisoned.contains(&id)
    }

    /// Takes in a part that has loaded `state`.
    pub fn join(&mut self, run: RunId, (part, parts): (usize, usize), state: State) -> Shared {
        assert!(self.begun.insert((run, part)), "{run} is loaded twice");
        let program = self.by_job[&run.job];
        let shared = self.computations.entry(run).or_insert_with(|| {
            Rc::new(RefCell::new(Computation {
                program,
                state: state.clone(),
                seats: vec![Seat::default(); parts],
                snapshots: Vec::new(),
            }))
        });
        let agrees = shared.borrow().state == state;
        assert!(agrees, "the parts of {run} load different checkpoints");
        shared.clone()
    }

    pub fn compute(&mut self) {
        (self.computations).retain(|_, shared| Rc::strong_count(shared) > 1);
        for shared in self.computations.values() {
            shared.borrow_mut().step(&mut self.rng);
        }
    }
}
