//! The forward model: a cooling fin whose base is suddenly heated, with three thermometers on it.

use rove_guest::mpi;

use crate::statistics::Random;

const CELLS: usize = 24;
const STEPS: usize = 3000;
const READINGS: usize = 10;
const THERMOMETERS: [usize; 3] = [4, 10, 20];
/// The standard deviation of a reading.
const NOISE: f64 = 0.01;

mpi::plain! {
    /// The unknowns, as logarithms of their ratios to typical values.
    pub struct Material {
        pub conduction: f64,
        pub loss: f64,
    }
}

/// What the measurements are made from, and the inference has to find.
pub const TRUTH: Material = Material {
    conduction: 0.3,
    loss: -0.4,
};

fn readings(material: Material) -> Vec<f64> {
    // The limit keeps the explicit steps stable, far out in the prior's tail.
    let conduction = (0.05 * material.conduction.exp()).min(0.45);
    let loss = (0.001 * material.loss.exp()).min(0.1);
    let (mut temperatures, mut readings) = ([0.0; CELLS + 2], Vec::new());
    temperatures[0] = 1.0;
    for step in 1..=STEPS {
        temperatures[CELLS + 1] = temperatures[CELLS]; // The tip is insulated.
        let old = temperatures;
        for x in 1..=CELLS {
            temperatures[x] +=
                conduction * (old[x - 1] - 2.0 * old[x] + old[x + 1]) - loss * old[x];
        }
        if step % (STEPS / READINGS) == 0 {
            readings.extend(THERMOMETERS.map(|x| temperatures[x]));
        }
    }
    readings
}

pub struct Measurements(Vec<f64>);

impl Measurements {
    /// The same on every rank.
    pub fn take() -> Measurements {
        let mut random = Random(1);
        let noisy = readings(TRUTH)
            .into_iter()
            .map(|exact| exact + NOISE * random.normal());
        Measurements(noisy.collect())
    }

    /// Up to a constant.
    pub fn log_likelihood(&self, material: Material) -> f64 {
        let residuals = readings(material).into_iter().zip(&self.0);
        let squares = residuals.map(|(model, measured)| ((model - measured) / NOISE).powi(2));
        -0.5 * squares.sum::<f64>()
    }
}
