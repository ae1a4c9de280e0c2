//! Neutrons enter a rod, and are scattered until they leave it or are absorbed: Monte Carlo transport.
//!
//! `transport [BATCHES [THREADS]]`. It uses `std::thread`, and knows nothing of Rove. Each batch has
//! random numbers of its own, so the tallies do not depend on who runs it. It checks them against the
//! exact solution of the rod model.

use std::error::Error;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc;
use std::{env, thread};

const BATCH_SIZE: u64 = 20_000;
/// In mean free paths.
const LENGTH: f64 = 5.0;
/// The chance that a collision scatters the neutron, forward or back alike, rather than absorbing it.
const ALBEDO: f64 = 0.95;

#[derive(Clone, Copy)]
enum Fate {
    Reflected,
    Transmitted,
    Absorbed,
}

/// Knuth's linear congruential generator, of which only the upper bits are used.
struct Random(u64);

impl Random {
    fn for_batch(batch: u32) -> Random {
        // Seeds in an arithmetic progression would give related streams.
        let spread = (u64::from(batch) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Random(spread ^ (spread >> 29))
    }

    /// In (0, 1].
    fn uniform(&mut self) -> f64 {
        self.0 = (self.0.wrapping_mul(6_364_136_223_846_793_005)).wrapping_add(1);
        ((self.0 >> 11) + 1) as f64 / (1_u64 << 53) as f64
    }
}

fn follow_neutron(random: &mut Random) -> Fate {
    let (mut position, mut direction) = (0.0, 1.0);
    loop {
        position -= direction * random.uniform().ln();
        match random.uniform() {
            _ if position < 0.0 => return Fate::Reflected,
            _ if position > LENGTH => return Fate::Transmitted,
            draw if draw > ALBEDO => return Fate::Absorbed,
            draw if draw > ALBEDO / 2.0 => direction = -direction,
            _ => {}
        }
    }
}

fn run_batch(batch: u32) -> [u64; 3] {
    let (mut random, mut tallies) = (Random::for_batch(batch), [0; 3]);
    for _ in 0..BATCH_SIZE {
        tallies[follow_neutron(&mut random) as usize] += 1;
    }
    tallies
}

fn exact_chances() -> [f64; 3] {
    let (decay, turning) = ((1.0 - ALBEDO).sqrt(), ALBEDO / 2.0);
    let (sinh, cosh) = ((decay * LENGTH).sinh(), (decay * LENGTH).cosh());
    let scale = decay * cosh + (1.0 - turning) * sinh;
    let (reflected, transmitted) = (turning * sinh / scale, decay / scale);
    [reflected, transmitted, 1.0 - reflected - transmitted]
}

fn main() -> Result<(), Box<dyn Error>> {
    let numbers: Result<Vec<u32>, _> = env::args().skip(1).map(|word| word.parse()).collect();
    let (batches, threads) = match numbers.as_deref() {
        Ok([]) => (1000, 8),
        Ok(&[batches @ 1..=1_000_000_000]) => (batches, 8),
        Ok(&[batches @ 1..=1_000_000_000, threads @ 1..=1000]) => (batches, threads),
        _ => return Err("usage: transport [BATCHES [THREADS (1 to 1000)]]".into()),
    };

    let (next_batch, mut totals) = (&AtomicU32::new(0), [0; 3]);
    thread::scope(|scope| {
        let (sender, results) = mpsc::sync_channel(4);
        for sender in vec![sender; threads as usize] {
            scope.spawn(move || {
                let taken = std::iter::repeat_with(|| next_batch.fetch_add(1, Ordering::Relaxed));
                for batch in taken.take_while(|&batch| batch < batches) {
                    sender
                        .send(run_batch(batch))
                        .expect("the main thread listens");
                }
            });
        }
        for (done, tallies) in (1..).zip(results) {
            totals = std::array::from_fn(|fate| totals[fate] + tallies[fate]);
            if done % batches.div_ceil(10) == 0 {
                println!("batch {done} of {batches}");
            }
        }
    });

    let neutrons = (u64::from(batches) * BATCH_SIZE) as f64;
    let names = ["reflected", "transmitted", "absorbed"];
    for ((name, total), exact) in names.into_iter().zip(totals).zip(exact_chances()) {
        let share = total as f64 / neutrons;
        println!("{name} {total}: {share:.5}, in theory {exact:.5}");
        let standard_error = (exact * (1.0 - exact) / neutrons).sqrt();
        if (share - exact).abs() > 5.0 * standard_error {
            return Err("the result is wrong".into());
        }
    }
    println!("verified");
    Ok(())
}
