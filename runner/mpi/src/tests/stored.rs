//! A job that version 1 saved in the middle of its traffic must go on in every later release.

use super::collectives::{ALL_REDUCE, Case};
use super::simulation::{Checkpoint, INT, SPARE, Script, Simulation, WORLD, ints};
use crate::Memory;
use crate::abi::mode;
use crate::combine::Op;

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/version-1.msgpack");

/// Each rank leaves a strided send, a small one, a put and an allreduce under way, and then waits.
fn scripts() -> Vec<Script> {
    let case = Case {
        kind: ALL_REDUCE,
        root: 0,
        datatype: INT,
        is_users: false,
        in_place: false,
        counts: vec![1, 0, 0],
        inputs: vec![vec![1], vec![20], vec![300]],
    };
    let program = |rank: u32| {
        let mut script = Script::new(3);
        let (next, previous) = ((rank + 1) % 3, (rank + 2) % 3);
        let (out, into) = (script.data([rank, 7, 8]), script.zeros(4));
        let block = script.data([INT, 0, 1, 2, 8]);
        let (arguments, sum) = case.prepare(rank as usize, &mut script);
        let put = script.data([
            WORLD,
            rank,
            Op::Replace.handle(),
            0,
            into + 12,
            4,
            out + 4,
            1,
            INT,
            0,
            0,
            0,
            into + 12,
            1,
            INT,
        ]);
        script.then(move |call, _| {
            call.window(0, WORLD, 0, 0)?;
            call.window(2, WORLD, into + 12, 4)?;
            call.access(put).map(drop)
        });
        let strided = script.start(move |call| {
            let mut message = ints(out, 1, next as i32, 1);
            message.datatype = call.define_datatype(block, 1, 0, 0, 0)?;
            call.commit_datatype(message.datatype)?;
            call.send(&ints(out + 4, 1, next as i32, 2), mode::BLOCKING)?;
            call.send(&message, mode::SYNCHRONOUS)
        });
        let reduction = script.start(move |call| call.collective(arguments, false));
        for (tag, address, count) in [(1, into, 2), (2, into + 8, 1)] {
            let message = ints(address, count, previous as i32, tag);
            script.then(move |call, _| call.receive(&message, mode::BLOCKING, SPARE).map(drop));
        }
        script.finish(strided, true, SPARE);
        script.finish(reduction, true, SPARE);
        script.then(move |call, ram| {
            call.window(7, WORLD, 0, 0)?;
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
    let bytes = std::fs::read(FIXTURE).unwrap();
    for seed in 0..10 {
        let (checkpoint, memories): (Checkpoint, Vec<Vec<u32>>) =
            rmp_serde::from_slice(&bytes).unwrap();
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
#[ignore = "it made the fixture, which must not change once it is released"]
fn write_the_fixture() {
    let mut simulation = Simulation::new(scripts(), vec![0, 0, 1], 0);
    for rank in [0, 1, 2].repeat(5) {
        simulation.step(rank);
    }
    let memories = simulation.memories.iter();
    let memories: Vec<_> = memories
        .map(|ram| ram.read(SPARE, (ram.cells().len() as u32 - SPARE) / 4))
        .collect();
    std::fs::write(
        FIXTURE,
        rmp_serde::to_vec_named(&(simulation.save(), memories)).unwrap(),
    )
    .unwrap();
}
