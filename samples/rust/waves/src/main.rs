//! A square membrane vibrates, clamped at its edges: the wave equation by leapfrog steps.
//!
//! `waves [SIZE [STEPS]]`. It starts as a sum of standing waves, whose motion under this very scheme
//! is known exactly. It checks itself against that, and that it keeps its energy, and writes the last
//! state to `waves.pgm`. The output is the same on any cores.

use std::error::Error;
use std::f64::consts::PI;
use std::{env, fs, mem};

use rove_guest::{defer_checkpoints, parallel, progress, sections};

/// The square of the distance that a wave travels in a step, in cells. Above 0.5 the scheme diverges.
const COURANT_SQUARED: f64 = 0.4;

/// Half-waves across, half-waves down, and amplitude.
const MODES: [(f64, f64, f64); 3] = [(1.0, 2.0, 0.5), (5.0, 3.0, 0.3), (7.0, 11.0, 0.2)];

struct Membrane {
    size: usize,
    before: Vec<f64>,
    now: Vec<f64>,
}

impl Membrane {
    fn step(&mut self) {
        let (size, now) = (self.size, &self.now);
        let inner_rows = &mut self.before[size..size * (size - 1)];
        parallel(inner_rows)
            .chunks(size)
            .enumerate()
            .for_each(|(y, row)| {
                let [above, here, below] = [0, 1, 2].map(|down| &now[(y + down) * size..][..size]);
                for x in 1..size - 1 {
                    let curvature = above[x] + below[x] + here[x - 1] + here[x + 1] - 4.0 * here[x];
                    row[x] = 2.0 * here[x] - row[x] + COURANT_SQUARED * curvature;
                }
            });
        mem::swap(&mut self.before, &mut self.now);
    }

    /// Twice the energy, in the form that leapfrog steps conserve.
    fn energy(&self) -> f64 {
        let Membrane { size, before, now } = self;
        let strain = |a: usize, b: usize| (now[a] - now[b]) * (before[a] - before[b]);
        let of_cell = |i: usize| {
            let speed = now[i] - before[i];
            speed * speed + COURANT_SQUARED * (strain(i, i + 1) + strain(i, i + size))
        };
        parallel(0..size * (size - 1)).map(of_cell).sum()
    }

    fn picture(&self) -> Vec<u8> {
        let header = format!("P5 {0} {0} 255\n", self.size).into_bytes();
        let greys = parallel(&self.now).map(|height| (127.5 * (1.0 + height)) as u8);
        [header, greys.collect()].concat()
    }
}

fn exact_heights(size: usize, step: f64) -> Vec<f64> {
    let mut heights = vec![0.0; size * size];
    for (across, down, amplitude) in MODES {
        let [kx, ky] = [across, down].map(|halves| halves * PI / (size - 1) as f64);
        let frequency = (1.0 - COURANT_SQUARED * (2.0 - kx.cos() - ky.cos())).acos();
        let swing = amplitude * (frequency * step).cos();
        parallel(&mut heights)
            .chunks(size)
            .enumerate()
            .for_each(|(y, row)| {
                let peak = swing * (ky * y as f64).sin();
                for (x, height) in row.iter_mut().enumerate() {
                    *height += peak * (kx * x as f64).sin();
                }
            });
    }
    heights
}

fn main() -> Result<(), Box<dyn Error>> {
    let numbers: Result<Vec<u32>, _> = env::args().skip(1).map(|word| word.parse()).collect();
    let (size, steps) = match numbers.as_deref() {
        Ok([]) => (512, 10_000),
        Ok(&[size @ 16..=8192]) => (size as usize, 10_000),
        Ok(&[size @ 16..=8192, steps]) => (size as usize, steps),
        _ => return Err("usage: waves [SIZE (16 to 8192) [STEPS]]".into()),
    };

    let (before, now) = sections((|| exact_heights(size, -1.0), || exact_heights(size, 0.0)));
    let mut membrane = Membrane { size, before, now };
    let initial_energy = membrane.energy();
    for step in 1..=steps {
        membrane.step();
        progress(step.into(), steps.into());
        if step % steps.div_ceil(10) == 0 {
            println!("step {step} of {steps}: energy {}", membrane.energy());
        }
    }
    // The copies are not worth a place in a checkpoint.
    defer_checkpoints(|| fs::write("waves.pgm", membrane.picture()))?;

    let exact = exact_heights(size, steps.into());
    let errors = parallel(&membrane.now)
        .zip(&exact)
        .map(|(a, b)| (a - b).abs());
    let error = errors.reduce(f64::max).unwrap_or_default();
    let drift = (membrane.energy() / initial_energy - 1.0).abs();
    println!("largest error {error:.1e}, drift of the energy {drift:.1e}");
    if !(error < 1e-6 && drift < 1e-9) {
        return Err("the result is wrong".into());
    }
    println!("verified");
    Ok(())
}
