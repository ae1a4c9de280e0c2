//! Saving and restoring, under programs that make random calls.

use crate::saved::{self, Stage};
use crate::{Call, Environment, Observer, Runtime, Scheduler, Step, Thread};
use crate::{barrier, doacross, group, loops, query, region, task};
use fastrand::Rng;
use rove_abi::openmp::*;
use rove_abi::{Address, ThreadId};
use rove_saved::{Invalid, decode, encode};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;

type State = (saved::Shared, Vec<(ThreadId, saved::Thread)>);

/// Every thread is tried again and again, so none needs waking, and nothing is timed.
struct Polling;

impl Scheduler for Polling {
    fn wake(&self, _: ThreadId) {}

    fn wake_all(&self, threads: &mut dyn Iterator<Item = ThreadId>) {
        threads.for_each(drop);
    }

    fn cores(&self) -> u32 {
        3
    }

    fn now_ns(&self) -> u64 {
        0
    }
}

impl Observer for Polling {
    fn arriving(&mut self, _: &AtomicU64) {}
    fn all_arrived(&mut self, _: &AtomicU64, _: bool) {}
}

fn environment() -> Environment {
    let variables = [("OMP_CANCELLATION", "true"), ("OMP_NUM_THREADS", "3,2")];
    let variables = variables.map(|(name, value)| (name.into(), value.into()));
    Environment::new(3, true, &variables).unwrap()
}

struct Rank {
    runtime: Runtime,
    threads: BTreeMap<ThreadId, Thread>,
}

impl Rank {
    fn new() -> Self {
        let runtime = Runtime::new(environment());
        let threads = [0, 1].map(|id| (ThreadId(id), runtime.adopt(ThreadId(id)).unwrap()));
        let threads = threads.into();
        Self { runtime, threads }
    }

    fn restore((shared, threads): State) -> Result<Self, Invalid> {
        let (runtime, threads) = Runtime::restore(environment(), shared, threads)?;
        Ok(Self { runtime, threads })
    }

    fn save(&self) -> State {
        let threads = self.threads.iter().map(|(&id, thread)| (id, thread.save()));
        (self.runtime.save(), threads.collect())
    }

    /// One thread makes one call, or now and then exits wherever it is.
    fn step(&mut self, rng: &mut Rng) {
        let Some(&id) = rng.choice(self.threads.keys()) else {
            return;
        };
        if rng.u16(..400) == 0 {
            return self.runtime.retire(self.threads.remove(&id).unwrap());
        }
        let (runtime, scheduler) = (&self.runtime, &Polling);
        let (thread, parking) = (self.threads.get_mut(&id).unwrap(), true);
        if random_call(
            &mut Call {
                runtime,
                thread,
                scheduler,
                parking,
            },
            rng,
        ) == Ok(Action::SPAWN_WORKER)
        {
            let id = (0..)
                .map(ThreadId)
                .find(|id| !self.threads.contains_key(id))
                .unwrap();
            let thread = self.threads.entry(id).or_insert(runtime.adopt(id).unwrap());
            region::serve(&mut Call {
                runtime,
                thread,
                scheduler,
                parking,
            })
            .unwrap();
        }
    }
}

/// A call that the guest's library could make next. The members of a team need not agree.
fn random_call(call: &mut Call, rng: &mut Rng) -> Step<Action> {
    let (thread, done) = (&*call.thread, |()| Action::DONE);
    let (member, in_task) = (&thread.member, thread.in_explicit_task());
    let inherited = match (in_task, thread.frame.is_bare) {
        (false, _) => None,
        (true, true) => thread.outer_frames.last().unwrap().group,
        (true, false) => call.task().group(),
    };
    let (has_group, is_outside) = (
        thread.frame.group != inherited,
        thread.outer_members.is_empty(),
    );
    if !in_task && member.arrived_in.is_some() {
        return barrier::wait(call, &mut Polling);
    } else if !in_task && !is_outside && member.stage != Stage::Running {
        return region::advance(call, &mut Polling);
    }
    let dependence = |_| Dependence {
        address: Address(rng.u64(..3)),
        length: 1,
        flags: [DEPEND_IN, DEPEND_IN, 3, 3, DEPEND_ALL][rng.usize(..5)],
    };
    let dependences: Vec<_> = (0..2).map(dependence).collect();
    let (data, position) = (Address(8), [rng.i64(-1..9), rng.i64(-1..9)]);
    match rng.u8(..24) {
        0..=3 => task::submit(
            call,
            data,
            TaskFlags(rng.u32(..8).saturating_sub(4)),
            &dependences[rng.usize(..3)..],
        ),
        4 => task::await_children(call),
        5 => task::await_dependences(call, &dependences),
        6 => task::fulfil(call, rng.u32(..24)).map(done),
        7 => group::begin(call).map(done),
        8 if thread.outer_members.len() < 3 => {
            let kind = ForkKind::try_from(rng.u32(..5).saturating_sub(2)).unwrap();
            region::fork(call, kind, data, data, rng.bool()).map(done)
        }
        9 => {
            let property = Property::try_from(rng.u32(..=Property::AllocatorFallback as u32));
            query::get(call, Property::AncestorTeamSize, 0)?;
            query::get(call, property.unwrap(), 1).map(|_| Action::DONE)
        }
        10 if rng.u8(..4) == 0 => {
            barrier::cancel(call, Construct::try_from(rng.u32(1..5)).unwrap());
            Ok(Action::DONE)
        }
        11 if !in_task && rng.u8(..4) == 0 => barrier::wait(call, &mut Polling),
        12 if !in_task => {
            barrier::single(call);
            loops::static_loop(call, 100, rng.u64(..3));
            loops::distribute(call, 100, 0);
            barrier::begin_reduction(call)?;
            barrier::end_reduction(call);
            Ok(Action::DONE)
        }
        13 | 14 if member.dispatch.is_some() => {
            loops::next_chunk(call)?;
            loops::end_ordered_iteration(call).map(done)
        }
        13 if !in_task => {
            let clause = ScheduleKind::try_from(rng.u32(..5))
                .ok()
                .map(|kind| (kind, 2));
            loops::begin_dispatch(call, clause, rng.bool(), 0, 6).map(|_| Action::DONE)
        }
        15 if member.doacross.is_some() => {
            doacross::post(call, &position)?;
            doacross::wait(call, &position)?;
            doacross::end(call).map(done)
        }
        15 if !in_task => doacross::begin(call, &[8, 8]).map(done),
        _ if has_group => group::end(call),
        _ if in_task => task::end(call, rng.u8(..16) == 0).map(|_| Action::DONE),
        _ if is_outside => task::yield_task(call),
        _ => region::advance(call, &mut Polling),
    }
}

#[test]
fn every_state_that_a_program_reaches_is_restored_as_it_was() {
    let (mut queued, mut blocked, mut sliced) = (0, 0, 0);
    for seed in 0..60 {
        let (mut rank, mut rng) = (Rank::new(), Rng::with_seed(seed));
        for step in 0..150 {
            (0..rng.u8(1..6)).for_each(|_| rank.step(&mut rng));
            let state = rank.save();
            rank = Rank::restore(state.clone())
                .unwrap_or_else(|error| panic!("seed {seed}, step {step}: {error}"));
            assert!(
                step % 10 > 0 || encode(&rank.save()) == encode(&state),
                "seed {seed}, step {step}"
            );
        }
        let shared = rank.runtime.save();
        let seats = shared.teams.records.iter().flat_map(|team| &team.seats);
        queued += seats.map(|seat| seat.queue.length).sum::<u32>();
        let graphs = shared.tasks.records.iter().flat_map(|task| &task.graph);
        blocked += graphs
            .flat_map(|graph| graph.unfinished.values())
            .map(|node| node.blockers)
            .sum::<u32>();
        sliced += shared
            .teams
            .records
            .iter()
            .filter(|team| team.region.sliced_from.is_some())
            .count();
    }
    assert!(
        queued > 0 && blocked > 0 && sliced > 0,
        "{queued} {blocked} {sliced}"
    );
}

const STORED: &[u8] = include_bytes!("../fixtures/held.bin");

/// The runtime's share of a rank's state, as the first release stored it.
fn stored() -> State {
    #[derive(Deserialize)]
    struct Rank {
        threads: Threads,
        openmp: saved::Shared,
    }
    #[derive(Deserialize)]
    struct Threads {
        list: Vec<Entry>,
    }
    #[derive(Deserialize)]
    struct Entry {
        state: ThreadState,
    }
    #[derive(Deserialize)]
    struct ThreadState {
        id: ThreadId,
        openmp: saved::Thread,
    }
    let Rank { threads, openmp } = decode(STORED).unwrap();
    let threads = threads
        .list
        .into_iter()
        .map(|it| (it.state.id, it.state.openmp));
    (openmp, threads.collect())
}

#[test]
fn the_first_releases_state_is_restored_and_saved_to_the_same_bytes() {
    let is_stored = |bytes: Vec<u8>| STORED.windows(bytes.len()).any(|part| part == bytes);
    let (shared, threads) = Rank::restore(stored()).unwrap().save();
    assert!(is_stored(encode(&shared)));
    assert_eq!(threads.len(), 10);
    for (id, thread) in threads {
        assert!(is_stored(encode(&thread)), "thread {id}");
    }
}

#[test]
fn a_worker_that_was_stored_with_a_region_of_zeros_is_restored() {
    let (shared, mut threads) = stored();
    let (id, worker) = threads
        .iter_mut()
        .find(|(_, it)| it.member.place.number > 0)
        .unwrap();
    (worker.member.region, worker.member.stage) = (Default::default(), Stage::Finished);
    let id = *id;
    assert_eq!(
        Rank::restore((shared, threads)).unwrap().threads[&id]
            .member
            .region
            .size,
        1
    );
}

#[test]
fn a_damaged_state_is_refused_or_can_be_used() {
    let generated = (0..6).map(|seed| {
        let (mut rank, mut rng) = (Rank::new(), Rng::with_seed(seed));
        (0..200).for_each(|_| rank.step(&mut rng));
        (rank.save(), 0..400)
    });
    for (state, seeds) in generated.chain([(stored(), 0..2000)]) {
        let mut rng = Rng::with_seed(0);
        let tally = rove_damage::check(&state, seeds, |state| {
            let mut rank = Rank::restore(state)?;
            (0..400).for_each(|_| rank.step(&mut rng));
            Ok::<_, Invalid>(())
        });
        assert!(tally.refused > 0 && tally.accepted > 0, "{tally:?}");
    }
}

#[test]
fn the_search_for_a_cancelled_group_ends_in_a_ring_of_groups() {
    let mut rank = Rank::new();
    let call = &mut Call {
        runtime: &rank.runtime,
        thread: rank.threads.get_mut(&ThreadId(0)).unwrap(),
        scheduler: &Polling,
        parking: true,
    };
    group::begin(call).unwrap();
    let ended = call.thread.frame.group;
    group::end(call).unwrap();
    // A task outlives its group, and begins one that gets the same record.
    call.thread.frame.group = ended;
    group::begin(call).unwrap();
    assert_eq!(call.thread.frame.group, ended);
    assert!(!group::is_cancelled(call, ended));
}

#[test]
fn each_kind_of_damage_is_named() {
    type Damage = fn(&mut State);
    fn queue(shared: &mut saved::Shared) -> &mut saved::Queue {
        let seats = shared
            .teams
            .records
            .iter_mut()
            .flat_map(|team| &mut team.seats);
        seats
            .map(|seat| &mut seat.queue)
            .find(|queue| queue.length > 1)
            .unwrap()
    }
    let cases: [(Damage, &str); 7] = [
        (|it| it.1[0].1.member.place.team = 1000, "is missing"),
        (|it| it.1[0].1.member.region.size = 0, "size or level"),
        (|it| it.1[0].1.owed_workers = u32::MAX, "more workers"),
        (
            |it| queue(&mut it.0).tasks[1] = queue(&mut it.0).tasks[0],
            "in two places",
        ),
        (
            |it| {
                it.0.tasks
                    .records
                    .iter_mut()
                    .for_each(|task| task.children = 0)
            },
            "wrong count of its children",
        ),
        (
            |it| {
                it.0.tasks
                    .records
                    .iter_mut()
                    .for_each(|task| task.depth *= 2)
            },
            "below its parent",
        ),
        (
            |it| {
                (1..)
                    .zip(&mut it.0.groups.records)
                    .for_each(|(own, group)| group.outer = own)
            },
            "in two places",
        ),
    ];
    for (damage, cause) in cases {
        let mut state = stored();
        damage(&mut state);
        let refusal = Rank::restore(state).err().expect(cause).to_string();
        assert!(refusal.contains(cause), "{refusal}");
    }
}
