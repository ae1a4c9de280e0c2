//! What checkpoint format 1 has stored must go on in every later release. The fixtures never change.

use super::collectives::Case;
use super::simulation::{Checkpoint, INT, SPARE, Script, Simulation, WORLD, ints, rows};
use crate::packet::Packet;
use crate::{calls, saved};
use rove_abi::mpi::{Access, AccessFlags, Bounds, CollectiveKind, Items, Mode, Op, WindowAction};
use rove_abi::{Address, Width};
use rove_saved::{decode, encode};
use serde_bytes::ByteBuf;

/// The [`scripts`] after five steps each, with rank 2 on a host of its own, and their memories.
const JOB: &[u8] = include_bytes!("../../fixtures/version-1.msgpack");
/// Ranks and threads that hold every kind of record, and each kind of packet in both encodings.
const RECORDS: &[u8] = include_bytes!("../../fixtures/version-1-records.msgpack");

/// Puts `count` ints into the target's window, which is just large enough.
pub fn put(from: Address, target: u32, into: Address, count: i32) -> Access {
    let items = |address| Items {
        address,
        count,
        datatype: INT,
    };
    Access {
        comm: WORLD,
        target: target as i32,
        op: Op::Replace.handle(),
        flags: AccessFlags::default(),
        window_base: into,
        window_size: 4 * count as usize,
        origin: items(from),
        result: items(Address::NULL),
        place: items(into),
    }
}

/// Each rank leaves a strided send, a small one, a put and an allreduce under way, and then waits.
fn scripts() -> Vec<Script> {
    let case = Case {
        kind: CollectiveKind::AllReduce,
        root: 0,
        datatype: INT,
        is_users: false,
        in_place: false,
        counts: vec![1, 0, 0],
        inputs: vec![vec![1], vec![20], vec![300]],
    };
    let program = |rank: u32| {
        let mut script = Script::new(3, Width::Bits32);
        let (next, previous) = ((rank + 1) % 3, (rank + 2) % 3);
        let (out, into) = (script.data([rank, 7, 8]), script.zeros(4));
        let block = script.put(rows(INT, 1, 2, 8));
        let (arguments, sum) = case.prepare(rank as usize, &mut script);
        let put = script.put(put(out + 4, rank, into + 12, 1));
        script.then(move |call, _| {
            calls::window(call, WindowAction::Create, WORLD, 0, 0)?;
            calls::window(call, WindowAction::Attach, WORLD, into.0 as usize + 12, 4)?;
            calls::access(call, put).map(drop)
        });
        let strided = script.start(move |call, _| {
            let mut message = ints(out, 1, next as i32, 1);
            message.datatype = calls::define_datatype(call, block, 1, Bounds::Natural, [0; 2])?;
            calls::commit_datatype(call, message.datatype)?;
            calls::send(call, &ints(out + 4, 1, next as i32, 2), Mode::BLOCKING)?;
            calls::send(call, &message, Mode::SYNCHRONOUS)
        });
        let reduction =
            script.start(move |call, _| calls::collective(call, arguments, Mode::NONBLOCKING));
        for (tag, address, count) in [(1, into, 2), (2, into + 8, 1)] {
            script.receive(ints(address, count, previous as i32, tag));
        }
        script.finish(strided, true, SPARE.cast());
        script.finish(reduction, true, SPARE.cast());
        script.then(move |call, ram| {
            calls::window(call, WindowAction::Flush, WORLD, 0, 0)?;
            assert_eq!(ram.read(into, 4), [previous, 8, 7, 7]);
            assert_eq!(ram.read(sum, 1), [321]);
            Ok(())
        });
        script
    };
    (0..3).map(program).collect()
}

#[test]
fn version_1_goes_on() {
    for seed in 0..10 {
        let (checkpoint, memories): (Checkpoint, Vec<Vec<u32>>) = decode(JOB).unwrap();
        assert!(!checkpoint.in_flight.is_empty());
        let mut simulation = Simulation::new(scripts(), vec![0; 3], seed);
        for (memory, words) in simulation.memories.iter().zip(memories) {
            memory.write(SPARE, &words);
        }
        simulation.restore(checkpoint);
        simulation.finish();
    }
}

#[test]
fn a_restored_job_is_saved_as_the_same_bytes() {
    let (stored, _): (Checkpoint, Vec<Vec<u32>>) = decode(JOB).unwrap();
    let mut simulation = Simulation::new(scripts(), vec![0; 3], 0);
    simulation.load(&stored).unwrap();
    let saved = simulation.save();
    assert_eq!(
        (saved.states, saved.threads),
        (stored.states, stored.threads)
    );
}

#[test]
fn every_record_and_packet_keeps_its_encoding() {
    type Records = (Vec<saved::Rank>, Vec<saved::Thread>, Vec<(Packet, ByteBuf)>);
    let records: Records = decode(RECORDS).unwrap();
    assert!(encode(&records) == RECORDS);
    assert_eq!(records.2.len(), 17);
    for (packet, wire) in records.2 {
        let (from, decoded, _) = Packet::decode(wire[..].into(), Width::Bits32).unwrap();
        assert_eq!(decoded, packet);
        assert_eq!(packet.encode(from, Width::Bits32).bytes(), &wire[..]);
    }
}
