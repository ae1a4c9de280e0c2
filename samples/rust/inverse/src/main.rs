//! Infers how well a cooling fin conducts and loses heat, from noisy readings: a Bayesian inverse problem.
//!
//! `inverse [GENERATIONS]`, on any number of ranks, which may change while it runs. Rank 0 proposes
//! materials, and hands them in batches to whichever worker is free. It alone draws random numbers and
//! adds things up, so the output is the same whoever simulates what.

mod fin;
mod inference;
mod statistics;

use std::env;
use std::error::Error;

use rove_guest::mpi::{self, ANY_SOURCE, ANY_TAG, Communicator, Start};

use fin::{Material, Measurements};
use inference::{Inference, WARM_UP};

const MASTER: usize = 0;
const BATCH: usize = 16;

fn evaluate(measurements: &Measurements, batch: &[Material]) -> Vec<f64> {
    rove_guest::parallel(batch)
        .map(|&material| measurements.log_likelihood(material))
        .collect()
}

/// A message's tag is its batch's number. An empty message ends the generation.
fn distribute(world: &Communicator, samples: &[Material]) -> mpi::Result<Vec<f64>> {
    let mut results = vec![0.0; samples.len()];
    let mut batches = samples.chunks(BATCH).zip(0..);
    let mut employ = |worker| {
        let (batch, number) = batches.next().unwrap_or((&[], 0));
        world.send(batch, worker, number)
    };
    (1..world.size()).try_for_each(&mut employ)?;
    for _ in samples.chunks(BATCH) {
        let answer = world.probe(ANY_SOURCE, ANY_TAG)?;
        let place = &mut results[answer.tag as usize * BATCH..];
        world.receive_into(place, answer.source, answer.tag)?;
        employ(answer.source)?;
    }
    Ok(results)
}

fn serve(world: &Communicator, measurements: &Measurements) -> mpi::Result<()> {
    loop {
        let (batch, status) = world.receive_vec(MASTER, ANY_TAG)?;
        if batch.is_empty() {
            return Ok(());
        }
        world.send(&evaluate(measurements, &batch), MASTER, status.tag)?;
    }
}

fn infer(start: Start, generations: u32) -> Result<(), Box<dyn Error>> {
    let (measurements, mut inference) = (Measurements::take(), Inference::new());
    // Workers keep nothing between generations, so this is all that a change has to hand over.
    let mut generation = 0_u32;
    let mut world = match start {
        Start::New(world) => world,
        Start::Joining(rank) => {
            rank.join(|world, _| world.broadcast(&mut generation, MASTER))?
                .0
        }
    };
    while generation < generations {
        if world.rank() == MASTER {
            let samples = inference.propose();
            let log_likelihoods = match world.size() {
                1 => evaluate(&measurements, &samples),
                _ => distribute(&world, &samples)?,
            };
            inference.learn(generation, &samples, &log_likelihoods);
            rove_guest::progress((generation + 1).into(), generations.into());
        } else {
            serve(&world, &measurements)?;
        }
        generation += 1;

        if let Some(pending) = world.pending_change()? {
            world.adapt(pending, |change| match change.new_world {
                Some(new_world) => new_world.broadcast(&mut generation, MASTER),
                None => Ok(()),
            })?;
            if world.rank() == MASTER {
                eprintln!("{} ranks from generation {generation} on", world.size());
            }
        }
    }
    if world.rank() == MASTER {
        if !inference.report() {
            return Err("the result is wrong".into());
        }
        println!("verified");
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let numbers: Result<Vec<u32>, _> = env::args().skip(1).map(|word| word.parse()).collect();
    let generations = match numbers.as_deref() {
        Ok([]) => 100,
        Ok(&[generations]) if generations > WARM_UP => generations,
        _ => return Err(format!("usage: inverse [GENERATIONS (over {WARM_UP})]").into()),
    };
    mpi::run_elastic(|start| infer(start, generations))
}
