//! What a rank can make the host hold, or do in one step; and packets that make no sense.

use super::simulation::{INT, SPARE, Script, Simulation, ints};
use crate::abi::{Class, mode};
use crate::{Stall, limits};
use fastrand::Rng;

fn held_bytes(simulation: &Simulation) -> u32 {
    let saved = simulation.save();
    let packets = saved.in_flight.iter().map(|(_, packet)| packet);
    saved
        .states
        .iter()
        .chain(packets)
        .map(|bytes| bytes.len() as u32)
        .sum()
}

fn run_until_it_sleeps(simulation: &mut Simulation, rank: usize) {
    while simulation.can_run(rank) {
        simulation.step(rank);
    }
}

#[test]
fn a_fast_sender_is_held_to_its_credit() {
    for (placement, words) in [([0, 0], 0), ([0, 1], 0), ([0, 0], 4000), ([0, 1], 4000)] {
        let messages = 2 * limits::credit(2) / (4 * words + limits::MESSAGE_COST);
        let mut scripts = vec![Script::new(2), Script::new(2)];
        let sent = ints(scripts[0].zeros(words), words, 1, 0);
        let received = ints(scripts[1].zeros(words), words, 0, 0);
        for _ in 0..messages {
            scripts[0].then(move |call, _| call.send(&sent, mode::BLOCKING).map(drop));
            scripts[1]
                .then(move |call, _| call.receive(&received, mode::BLOCKING, SPARE).map(drop));
        }
        let mut simulation = Simulation::new(scripts, placement.into(), 0);
        run_until_it_sleeps(&mut simulation, 0);
        while simulation.deliver_any() {}
        assert_eq!(simulation.positions[0] as u32 - 1, messages / 2);
        assert!(held_bytes(&simulation) < limits::credit(2) + 4096);

        while simulation.can_run(0) || simulation.can_run(1) || simulation.deliver_any() {
            (0..2).for_each(|rank| run_until_it_sleeps(&mut simulation, rank));
        }
        assert_eq!(simulation.positions, [messages as usize + 1; 2]);
    }
}

#[test]
fn a_large_message_moves_a_bounded_amount_at_a_time() {
    const WORDS: u32 = 4 << 20;
    const PROBE_WORDS: u32 = 1 << 14;
    for placement in [[0, 0], [0, 1]] {
        let mut scripts = vec![Script::new(2), Script::new(2)];
        let sent = ints(scripts[0].data(1..=WORDS), WORDS, 1, 0);
        let received = ints(scripts[1].zeros(WORDS), WORDS, 0, 0);
        // The sender makes no call after it has started.
        scripts[0].start(move |call| call.send(&sent, 0));
        scripts[1].then(move |call, _| call.receive(&received, mode::BLOCKING, SPARE).map(drop));
        let mut simulation = Simulation::new(scripts, placement.into(), 0);
        run_until_it_sleeps(&mut simulation, 0);

        let mut arrived = 0;
        while simulation.positions[1] < 2 {
            match simulation.can_run(1) {
                true => simulation.step(1),
                false => assert!(simulation.deliver_any()),
            }
            let probes = (0..WORDS).step_by(PROBE_WORDS as usize);
            let written = probes
                .filter(|at| simulation.memories[1].read(received.address + 4 * at, 1) != [0]);
            let bytes = written.count() as u32 * 4 * PROBE_WORDS;
            assert!(bytes - arrived <= 2 * limits::PULL_WINDOW);
            assert!(held_bytes(&simulation) < limits::PULL_WINDOW + 4096);
            arrived = bytes;
        }
        assert!(
            simulation.memories[1]
                .read(received.address, WORDS)
                .into_iter()
                .eq(1..=WORDS)
        );
    }
}

#[test]
fn datatypes_cannot_fill_the_hosts_memory() {
    const BLOCKS: u32 = 1 << 19;
    let mut script = Script::new(1);
    let blocks = script.data((0..BLOCKS).flat_map(|index| [INT, 8 * index, 1, 1, 0]));
    script.then(move |call, _| {
        let made: Vec<_> = (0..100)
            .map_while(|_| call.define_datatype(blocks, BLOCKS, 0, 0, 0).ok())
            .collect();
        assert!((2..100).contains(&made.len()));
        assert_eq!(
            call.define_datatype(blocks, BLOCKS, 0, 0, 0),
            Err(Stall::Failed(Class::NO_MEM))
        );
        call.free_datatype(made[0])?;
        call.define_datatype(blocks, BLOCKS, 0, 0, 0).map(drop)
    });
    run_until_it_sleeps(&mut Simulation::new(vec![script], vec![0], 0), 0);
}

#[test]
fn nonsense_from_another_host_reaches_no_memory_that_was_not_offered() {
    let mut random = Rng::with_seed(0);
    let mut refused = 0;
    for _ in 0..300 {
        let mut script = Script::new(2);
        let (before, buffer, after) = (script.zeros(64), script.zeros(4), script.zeros(64));
        script.start(move |call| call.receive(&ints(buffer, 4, -1, -1), 0, 0));
        script.start(move |call| call.send(&ints(buffer, 4, 1, 0), mode::SYNCHRONOUS));
        let mut simulation = Simulation::new(vec![script, Script::new(2)], vec![0, 1], 0);
        run_until_it_sleeps(&mut simulation, 0);
        for _ in 0..100 {
            let mut word = || {
                *random
                    .choice(&[0, 0, 0, 1, 1, 2, 16, buffer, u32::MAX])
                    .unwrap()
            };
            let (from, fields): (u32, [u32; 16]) = (word(), std::array::from_fn(|_| word()));
            let mut packet = from.to_le_bytes().to_vec();
            packet.push(random.u8(..19));
            packet.extend(fields.iter().flat_map(|field| field.to_le_bytes()));
            packet.truncate(random.usize(..100));
            refused += u32::from(simulation.deliver(0, &packet).is_err());
        }
        assert!(
            [before, after]
                .iter()
                .all(|&at| simulation.memories[0].read(at, 64) == [0; 64])
        );
    }
    assert!((1000..20_000).contains(&refused));
}
