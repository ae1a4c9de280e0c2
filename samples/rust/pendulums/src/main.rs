//! Releases pendulums from many angles, up to nearly upside down, and times their swings.
//!
//! `pendulums [COUNT]`. It uses rayon, and knows nothing of Rove. Wide swings take longer, so the work
//! is uneven. It checks each period against the exact one, an elliptic integral.

use std::env;
use std::error::Error;
use std::f64::consts::TAU;

use rayon::prelude::*;

const WIDEST_ANGLE: f64 = 3.1;
/// A small swing takes 2π.
const TIME_STEP: f64 = 1e-4;

/// Four times the time to the lowest point, by velocity Verlet steps.
fn simulated_period(release: f64) -> f64 {
    let (mut angle, mut speed, mut steps) = (release, 0.0, 0.0);
    let mut pull = -angle.sin();
    while angle > 0.0 {
        speed += pull * TIME_STEP / 2.0;
        angle += speed * TIME_STEP;
        pull = -angle.sin();
        speed += pull * TIME_STEP / 2.0;
        steps += 1.0;
    }
    let overshoot = angle / speed;
    4.0 * (steps * TIME_STEP - overshoot)
}

/// By the arithmetic-geometric mean, which doubles its correct digits in each round.
fn exact_period(release: f64) -> f64 {
    let start = (1.0, (release / 2.0).cos());
    let (mean, _) = (0..10).fold(start, |(a, b), _| ((a + b) / 2.0, f64::sqrt(a * b)));
    TAU / mean
}

fn main() -> Result<(), Box<dyn Error>> {
    let numbers: Result<Vec<usize>, _> = env::args().skip(1).map(|word| word.parse()).collect();
    let count = match numbers.as_deref() {
        Ok([]) => 4000,
        Ok(&[count @ 1..=10_000_000]) => count,
        _ => return Err("usage: pendulums [COUNT (1 to 10000000)]".into()),
    };

    let angles: Vec<f64> = (1..=count)
        .map(|i| WIDEST_ANGLE * i as f64 / count as f64)
        .collect();
    let periods: Vec<f64> = angles.par_iter().copied().map(simulated_period).collect();
    for (angle, period) in angles.iter().zip(&periods).step_by(count.div_ceil(10)) {
        println!("from {:.2} degrees: {period}", angle.to_degrees());
    }

    let error = (angles.par_iter().zip(&periods))
        .map(|(&angle, period)| (period / exact_period(angle) - 1.0).abs())
        .reduce(|| 0.0, f64::max);
    println!("largest relative error {error:.1e}");
    if error > 1e-7 {
        return Err("the result is wrong".into());
    }
    println!("verified");
    Ok(())
}
