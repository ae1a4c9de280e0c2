//! A damaged state is refused, or else the job goes on from it without a panic or an endless call.

use super::collectives::Case;
use super::simulation::{Checkpoint, INT, SPARE, Script, Simulation, WORLD, ints, rows};
use super::stored::put;
use crate::{calls, saved};
use rove_abi::mpi::{Bounds, CollectiveKind, Mode, Predefined, Status, WindowAction};
use rove_abi::{Ptr, Width};
use rove_saved::{decode, encode};

const RANKS: u32 = 2;
/// Too many to be sent whole.
const LARGE_WORDS: u32 = 17_000;

/// Each rank has every kind of request and object at some time. No script checks its results.
fn scripts(width: Width) -> Vec<Script> {
    let program = |rank: u32| {
        let mut script = Script::new(RANKS, width);
        let (peer, small, large) = (1 - rank as i32, script.zeros(64), script.zeros(LARGE_WORDS));
        let inner = script.put(rows(Predefined::ShortInt.handle(), 1, 2, 16));
        let outer = script.put(rows(INT, 2, 2, 64));
        let nested = script.start(move |call, ram| {
            let part = calls::define_datatype(call, inner, 1, Bounds::Resized, [0, 32])?;
            ram.set(outer, rows(part, 2, 2, 64));
            let nested = calls::define_datatype(call, outer, 1, Bounds::Padded, [0; 2])?;
            calls::free_datatype(call, part)?;
            calls::commit_datatype(call, nested)?;
            calls::window(call, WindowAction::Create, WORLD, 0, 0)?;
            calls::window(call, WindowAction::Attach, WORLD, small.0 as usize, 16)?;
            Ok(nested)
        });
        let mut requests = Vec::new();
        for (is_send, mode) in [(true, Mode::SYNCHRONOUS), (false, Mode::default())] {
            let request = script.start(move |call, ram| {
                let (mut message, mode) = (ints(small, 1, peer, 1), mode | Mode::PERSISTENT);
                message.datatype = ram.get(nested);
                let request = match is_send {
                    true => calls::send(call, &message, mode)?,
                    false => calls::receive(call, &message, mode, Ptr::NULL)?,
                };
                calls::start(call, request)?;
                Ok(request)
            });
            requests.push(request);
        }
        for tag in [2, 3] {
            script.send(ints(small, 4, peer, tag));
        }
        let claimed = script.start(move |call, _| {
            calls::probe(
                call,
                peer,
                3,
                WORLD,
                Mode::BLOCKING | Mode::MATCHED,
                SPARE.cast(),
            )
        });
        let large = ints(large, LARGE_WORDS, peer, 4);
        requests.push(script.start(move |call, _| calls::send(call, &large, Mode::NONBLOCKING)));
        for is_users in [false, true] {
            let case = Case {
                kind: CollectiveKind::AllReduce,
                root: 0,
                datatype: INT,
                is_users,
                in_place: false,
                counts: vec![2, 0],
                inputs: vec![vec![1, 2]; 2],
            };
            let (arguments, _) = case.prepare(rank as usize, &mut script);
            requests.push(
                script.start(move |call, _| calls::collective(call, arguments, Mode::NONBLOCKING)),
            );
        }
        script.receive(large);
        let put = script.put(put(small + 16, 0, small, 4));
        script.then(move |call, _| {
            calls::window(call, WindowAction::LockExclusive, WORLD, 0, 0).map(drop)
        });
        script.then(move |call, _| calls::access(call, put).map(drop));
        for action in [WindowAction::Flush, WindowAction::Unlock] {
            script.then(move |call, _| calls::window(call, action, WORLD, 0, 0).map(drop));
        }
        script.receive(ints(small, 4, peer, 2));
        script.then(move |call, ram| {
            let message = ints(small, 4, ram.get(claimed).0 as i32, 0);
            calls::receive(call, &message, Mode::BLOCKING | Mode::MATCHED, SPARE.cast()).map(drop)
        });
        let marker = script.put(rows(Predefined::UpperBound.handle(), 1, 2, 16));
        let generalized = script.start(move |call, _| {
            calls::define_datatype(call, marker, 1, Bounds::Padded, [0; 2])?;
            let request = calls::begin_request(call, WORLD)?;
            Ok(calls::keep_request(call, request).map(|()| request)?)
        });
        let status = script.put(Status::EMPTY);
        script.then(move |call, ram| Ok(calls::end_request(call, ram.get(generalized), status)?));
        requests.push(generalized);
        for &request in &requests {
            script.finish(request, true, SPARE.cast());
        }
        script.then(move |call, ram| {
            calls::free_datatype(call, ram.get(nested))?;
            calls::free_request(call, ram.get(requests[0]))?;
            Ok(calls::free_request(call, ram.get(requests[1]))?)
        });
        script
    };
    (0..RANKS).map(program).collect()
}

/// Gives each rank a step, and delivers a packet. Returns whether any of that could be done.
fn round(simulation: &mut Simulation, step: impl Fn(&mut Simulation, usize)) -> bool {
    let ready: Vec<_> = (0..RANKS as usize)
        .filter(|&it| simulation.can_run(it))
        .collect();
    ready.iter().for_each(|&rank| step(simulation, rank));
    simulation.deliver_any() || !ready.is_empty()
}

/// The job after each round of an undamaged run.
fn moments(width: Width, placement: [usize; 2]) -> impl Iterator<Item = (usize, Checkpoint)> {
    let mut simulation = Simulation::new(scripts(width), placement.into(), 0);
    let next = move || round(&mut simulation, Simulation::step).then(|| simulation.save());
    std::iter::from_fn(next).enumerate()
}

#[test]
fn a_damaged_state_is_refused_or_harmless() {
    let (mut refused, mut accepted, mut seen) = (0, 0, String::new());
    for (width, placement) in [(Width::Bits32, [0, 1]), (Width::Bits64, [0, 0])] {
        for (rounds, mut checkpoint) in moments(width, placement) {
            let states =
                [0, 1].map(|rank| decode::<saved::Rank>(&checkpoint.states[rank]).unwrap());
            let threads: [saved::Thread; 2] = decode(&checkpoint.threads).unwrap();
            seen += &String::from_utf8_lossy(&encode(&states));
            let seeds = 150 * rounds as u64..150 * (rounds as u64 + 1);
            let tally = rove_damage::check(&(states, threads), seeds, |(states, threads)| {
                // Only its memories are kept, which hold the handles that the scripts have got.
                let mut simulation = Simulation::new(scripts(width), placement.into(), 0);
                (0..=rounds).for_each(|_| _ = round(&mut simulation, Simulation::step));
                checkpoint.states = states.map(|state| encode(&state).into()).into();
                checkpoint.threads = encode(&threads).into();
                simulation.load(&checkpoint)?;
                simulation.replay(&checkpoint);
                (0..100).all(|_| round(&mut simulation, |it, rank| _ = it.try_step(rank)));
                simulation.save();
                Ok::<_, rove_saved::Invalid>(())
            });
            (refused, accepted) = (refused + tally.refused, accepted + tally.accepted);
        }
    }
    assert!(refused > 1000 && accepted > 1000, "{refused}, {accepted}");
    for record in [
        "Posted",
        "Pulling",
        "Offered",
        "Schedule",
        "Access",
        "Locking",
        "Whole",
        "User",
        "Generalized",
        "Upper",
    ] {
        assert!(seen.contains(record), "no state had {record}");
    }
}

#[test]
fn a_refusal_says_what_is_wrong() {
    type Damage = fn(&mut saved::State);
    let cases: [(Damage, &str); 7] = [
        (|it| it.requests.vacant.push(0), "list of free entries"),
        (
            |it| it.datatypes.entries[1].as_mut().unwrap().blocks[0].datatype = 257,
            "contradicts its parts",
        ),
        (
            |it| it.datatypes.entries[0].as_mut().unwrap().users += 1,
            "other users",
        ),
        (
            |it| it.communicators[0].as_mut().unwrap().rank = RANKS,
            "impossible members",
        ),
        (
            |it| it.flow.pulled_bytes = 1 << 21,
            "no receive has asked for",
        ),
        (|it| it.schedules.ready.push_back(0), "its collectives"),
        (|it| it.allowance.used = 0, "another size"),
    ];
    for (damage, reason) in cases {
        let (_, mut checkpoint) = moments(Width::Bits32, [0, 1]).nth(4).unwrap();
        let mut rank: saved::Rank = decode(&checkpoint.states[1]).unwrap();
        damage(&mut rank.state);
        checkpoint.states[1] = encode(&rank).into();
        let mut simulation = Simulation::new(scripts(Width::Bits32), vec![0, 0], 0);
        let refusal = simulation.load(&checkpoint).unwrap_err().to_string();
        assert!(
            refusal.contains("rank 1 is damaged") && refusal.contains(reason),
            "{refusal}"
        );
    }
}
