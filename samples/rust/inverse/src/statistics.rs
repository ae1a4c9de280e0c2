//! Random numbers, and normal distributions of materials.

use std::f64::consts::TAU;

use crate::fin::Material;

/// Knuth's linear congruential generator, of which only the upper bits are used.
pub struct Random(pub u64);

impl Random {
    /// By the Box-Muller transform.
    pub fn normal(&mut self) -> f64 {
        let [radius, angle] = [(); 2].map(|()| {
            self.0 = self.0.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
            ((self.0 >> 11) + 1) as f64 / 2_f64.powi(53)
        });
        (-2.0 * radius.ln()).sqrt() * (TAU * angle).cos()
    }
}

/// The loss is told by its line of regression on the conduction, and its spread around that.
#[derive(Clone, Copy)]
pub struct Normal {
    pub mean: Material,
    pub conduction_spread: f64,
    slope: f64,
    residual_spread: f64,
}

impl Normal {
    pub const PRIOR: Normal = Normal {
        mean: Material {
            conduction: 0.0,
            loss: 0.0,
        },
        conduction_spread: 0.7,
        slope: 0.0,
        residual_spread: 0.7,
    };

    /// With the moments of samples whose weights add up to 1.
    pub fn fit(samples: &[Material], weights: &[f64]) -> Normal {
        let expect = |of: &dyn Fn(&Material) -> f64| -> f64 {
            samples
                .iter()
                .zip(weights)
                .map(|(sample, weight)| weight * of(sample))
                .sum()
        };
        let (conduction, loss) = (expect(&|m| m.conduction), expect(&|m| m.loss));
        let variance = expect(&|m| (m.conduction - conduction).powi(2));
        let slope = expect(&|m| (m.conduction - conduction) * (m.loss - loss)) / variance;
        let residual = expect(&|m| (m.loss - loss - slope * (m.conduction - conduction)).powi(2));
        Normal {
            mean: Material { conduction, loss },
            conduction_spread: variance.sqrt(),
            slope,
            residual_spread: residual.sqrt(),
        }
    }

    pub fn widened(mut self, factor: f64) -> Normal {
        self.conduction_spread *= factor;
        self.residual_spread *= factor;
        self
    }

    pub fn loss_spread(&self) -> f64 {
        self.residual_spread
            .hypot(self.slope * self.conduction_spread)
    }

    pub fn draw(&self, random: &mut Random) -> Material {
        let offset = self.conduction_spread * random.normal();
        Material {
            conduction: self.mean.conduction + offset,
            loss: self.mean.loss + self.slope * offset + self.residual_spread * random.normal(),
        }
    }

    /// Up to a constant: 0 at the mean.
    pub fn log_density(&self, material: Material) -> f64 {
        let offset = material.conduction - self.mean.conduction;
        let residual = material.loss - self.mean.loss - self.slope * offset;
        -0.5 * ((offset / self.conduction_spread).powi(2)
            + (residual / self.residual_spread).powi(2))
    }
}
