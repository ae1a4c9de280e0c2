//! What a rank can make the host hold, or do in one step; and packets that make no sense.

use super::simulation::{INT, SPARE, Script, Simulation, ints, rows};
use crate::{calls, limits};
use fastrand::Rng;
use rove_abi::Width::{Bits32, Bits64};
use rove_abi::mpi::{Block, Bounds, Class, Measures, Mode, Predefined, Status};
use rove_abi::{Ptr, Rank};

fn held_bytes(simulation: &Simulation) -> usize {
    let saved = simulation.save();
    let packets = saved.in_flight.iter().map(|(_, packet)| packet);
    saved
        .states
        .iter()
        .chain(packets)
        .map(|bytes| bytes.len())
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
        let messages = 2 * limits::credit(2) / (4 * words as usize + limits::MESSAGE_COST);
        let mut scripts = vec![Script::new(2, Bits32), Script::new(2, Bits32)];
        let sent = ints(scripts[0].zeros(words), words, 1, 0);
        let received = ints(scripts[1].zeros(words), words, 0, 0);
        for _ in 0..messages {
            scripts[0].send(sent);
            scripts[1].receive(received);
        }
        let mut simulation = Simulation::new(scripts, placement.into(), 0);
        run_until_it_sleeps(&mut simulation, 0);
        while simulation.deliver_any() {}
        assert_eq!(simulation.positions[0] - 1, messages / 2);
        assert!(held_bytes(&simulation) < limits::credit(2) + 4096);

        while simulation.can_run(0) || simulation.can_run(1) || simulation.deliver_any() {
            (0..2).for_each(|rank| run_until_it_sleeps(&mut simulation, rank));
        }
        assert_eq!(simulation.positions, [messages + 1; 2]);
    }
}

#[test]
fn a_large_message_moves_a_bounded_amount_at_a_time() {
    const WORDS: u32 = 4 << 20;
    const PROBE_WORDS: u32 = 1 << 14;
    for placement in [[0, 0], [0, 1]] {
        let mut scripts = vec![Script::new(2, Bits32), Script::new(2, Bits32)];
        let sent = ints(scripts[0].data(1..=WORDS), WORDS, 1, 0);
        let received = ints(scripts[1].zeros(WORDS), WORDS, 0, 0);
        // The sender makes no call after it has started.
        scripts[0].start(move |call, _| calls::send(call, &sent, Mode::NONBLOCKING));
        scripts[1].receive(received);
        let mut simulation = Simulation::new(scripts, placement.into(), 0);
        run_until_it_sleeps(&mut simulation, 0);

        let mut arrived = 0;
        while simulation.positions[1] < 2 {
            match simulation.can_run(1) {
                true => simulation.step(1),
                false => assert!(simulation.deliver_any()),
            }
            let probes = (0..WORDS).step_by(PROBE_WORDS as usize);
            let written = probes.filter(|at| {
                simulation.memories[1].read(received.address + 4 * u64::from(*at), 1) != [0]
            });
            let bytes = written.count() * 4 * PROBE_WORDS as usize;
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
    let mut script = Script::new(1, Bits32);
    let blocks = script.zeros(0).cast();
    for displacement in (0..).step_by(8).take(BLOCKS as usize) {
        script.put(Block {
            displacement,
            ..rows(INT, 1, 1, 0)
        });
    }
    script.then(move |call, _| {
        let define =
            |call: &mut _| calls::define_datatype(call, blocks, BLOCKS, Bounds::Natural, [0; 2]);
        let made: Vec<_> = (0..100).map_while(|_| define(call).ok()).collect();
        assert!((2..100).contains(&made.len()));
        assert_eq!(define(call), Err(Class::NO_MEM));
        calls::free_datatype(call, made[0])?;
        Ok(define(call).map(drop)?)
    });
    run_until_it_sleeps(&mut Simulation::new(vec![script], vec![0], 0), 0);
}

#[test]
fn nonsense_from_another_host_reaches_no_memory_that_was_not_offered() {
    let mut random = Rng::with_seed(0);
    let mut refused = 0;
    for _ in 0..300 {
        let mut script = Script::new(2, Bits32);
        let (before, buffer, after) = (script.zeros(64), script.zeros(4), script.zeros(64));
        script.start(move |call, _| {
            calls::receive(call, &ints(buffer, 4, -1, -1), Mode::NONBLOCKING, Ptr::NULL)
        });
        script.start(move |call, _| calls::send(call, &ints(buffer, 4, 1, 0), Mode::SYNCHRONOUS));
        let mut simulation = Simulation::new(vec![script, Script::new(2, Bits32)], vec![0, 1], 0);
        run_until_it_sleeps(&mut simulation, 0);
        for _ in 0..100 {
            let mut word = || {
                *random
                    .choice(&[0, 0, 0, 1, 1, 2, 16, buffer.0 as u32, u32::MAX])
                    .unwrap()
            };
            let (from, fields): (u32, [u32; 16]) = (word(), std::array::from_fn(|_| word()));
            let mut packet = from.to_le_bytes().to_vec();
            packet.push(random.u8(..19));
            packet.extend(fields.iter().flat_map(|field| field.to_le_bytes()));
            packet.truncate(random.usize(..100));
            refused += u32::from(simulation.deliver(Rank(0), &packet).is_err());
        }
        assert!(
            [before, after]
                .iter()
                .all(|&at| simulation.memories[0].read(at, 64) == [0; 64])
        );
    }
    assert!((1000..20_000).contains(&refused));
}

#[test]
fn only_a_64_bit_guest_has_messages_over_4_gib() {
    const ROW_WORDS: u32 = 1 << 16;
    const ROWS: i32 = (1 << 14) + 1;
    // Every row lies on the same bytes, so the message needs little memory.
    let huge = rows(INT, ROW_WORDS as i32, ROWS, 0);
    let mut narrow = Script::new(1, Bits32);
    let block = narrow.put(huge);
    narrow.then(move |call, _| {
        let made = calls::define_datatype(call, block, 1, Bounds::Natural, [0; 2]);
        assert_eq!(made, Err(Class::COUNT));
        Ok(())
    });
    Simulation::run(vec![narrow], 0);

    let mut scripts = vec![Script::new(2, Bits64), Script::new(2, Bits64)];
    let buffers = [scripts[0].data(1..=ROW_WORDS), scripts[1].zeros(ROW_WORDS)];
    for ((rank, script), buffer) in (0..).zip(&mut scripts).zip(buffers) {
        let block = script.put(huge);
        let datatype = script.start(move |call, _| {
            let datatype = calls::define_datatype(call, block, 1, Bounds::Natural, [0; 2])?;
            calls::commit_datatype(call, datatype)?;
            Ok(datatype)
        });
        script.then(move |call, ram| {
            let mut message = ints(buffer, 1, 1 - rank, 0);
            message.datatype = ram.get(datatype);
            match rank {
                0 => calls::send(call, &message, Mode::BLOCKING).map(drop),
                _ => calls::receive(call, &message, Mode::BLOCKING, SPARE.cast()).map(drop),
            }
        });
    }
    let mut simulation = Simulation::new(scripts, vec![0, 1], 0);
    while simulation.can_run(0) || simulation.can_run(1) || simulation.deliver_any() {
        (0..2).for_each(|rank| run_until_it_sleeps(&mut simulation, rank));
    }
    let memory = &simulation.memories[1];
    assert_eq!(
        memory.get::<Status>(SPARE.cast()).bytes,
        (4 << 30) + (1 << 18)
    );
    assert!(
        memory
            .read(buffers[1], ROW_WORDS)
            .into_iter()
            .eq(1..=ROW_WORDS)
    );
}

#[test]
fn the_datatypes_of_long_grow_with_the_pointers() {
    use Predefined::*;
    for (width, long) in [(Bits32, 4), (Bits64, 8)] {
        let mut script = Script::new(1, width);
        for (datatype, size, extent) in [
            (Long, long, long),
            (UnsignedLong, long, long),
            (Aint, long, long),
            (LongInt, long + 4, 2 * long),
            (Int, 4, 4),
        ] {
            script.then(move |call, ram| {
                calls::measure_datatype(call, datatype.handle(), 0, SPARE.cast())?;
                let measures: Measures = ram.get(SPARE.cast());
                assert_eq!((measures.size, measures.extent), (size, extent));
                Ok(())
            });
        }
        Simulation::run(vec![script], 0);
    }
}
