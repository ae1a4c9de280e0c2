//! Adaptive importance sampling: each generation is drawn from a fit to the one before.
//!
//! The likelihood is brought in gradually, since hardly any draw from the prior would fit the data.

use crate::fin::{Material, TRUTH};
use crate::statistics::{Normal, Random};

const POPULATION: usize = 512;
/// The generations in which the likelihood's exponent, tripling each time, is still below 1.
const TEMPERED: u32 = 7;
/// Those, and two more for the proposal to settle. Their samples are not kept.
pub const WARM_UP: u32 = TEMPERED + 2;
/// A proposal must be wider than its target, or a few samples get all the weight.
const WIDENING: f64 = 1.4;

pub struct Inference {
    random: Random,
    proposal: Normal,
    /// The samples since the warm-up, and their weights within their generations.
    kept: (Vec<Material>, Vec<f64>),
}

impl Inference {
    pub fn new() -> Inference {
        Inference {
            random: Random(2),
            proposal: Normal::PRIOR,
            kept: Default::default(),
        }
    }

    pub fn propose(&mut self) -> Vec<Material> {
        (0..POPULATION)
            .map(|_| self.proposal.draw(&mut self.random))
            .collect()
    }

    pub fn learn(&mut self, generation: u32, samples: &[Material], log_likelihoods: &[f64]) {
        let exponent = 3_f64.powi(-(TEMPERED.saturating_sub(generation) as i32));
        let log_weight = |(&sample, log_likelihood): (&Material, &f64)| {
            exponent * log_likelihood + Normal::PRIOR.log_density(sample)
                - self.proposal.log_density(sample)
        };
        let logs: Vec<f64> = samples
            .iter()
            .zip(log_likelihoods)
            .map(log_weight)
            .collect();
        let largest = logs.iter().copied().fold(f64::MIN, f64::max);
        let weights = normalized(logs.iter().map(|log| (log - largest).exp()).collect());

        let fit = Normal::fit(samples, &weights);
        let Material { conduction, loss } = fit.mean;
        println!("generation {generation}: conduction {conduction}, loss {loss}");
        self.proposal = fit.widened(WIDENING);
        if generation >= WARM_UP {
            self.kept.0.extend(samples);
            self.kept.1.extend(weights);
        }
    }

    /// Prints the posterior, and says whether it is narrow, well sampled, and around the truth.
    pub fn report(self) -> bool {
        let (samples, weights) = (self.kept.0, normalized(self.kept.1));
        let posterior = Normal::fit(&samples, &weights);
        let effective = 1.0 / weights.iter().map(|weight| weight * weight).sum::<f64>();
        let unknowns = [
            (
                "conduction",
                posterior.mean.conduction,
                posterior.conduction_spread,
                TRUTH.conduction,
            ),
            (
                "loss",
                posterior.mean.loss,
                posterior.loss_spread(),
                TRUTH.loss,
            ),
        ];
        for (name, mean, spread, truth) in unknowns {
            println!("{name} {mean:.4} +- {spread:.4}, in truth {truth}");
        }
        println!("{effective:.0} effective samples of {}", samples.len());
        // 99.9% of a normal distribution in two dimensions lies within this contour.
        posterior.log_density(TRUTH) > 0.001_f64.ln()
            && unknowns.iter().all(|&(_, _, spread, _)| spread < 0.1)
            && effective > samples.len() as f64 / 2.0
    }
}

fn normalized(weights: Vec<f64>) -> Vec<f64> {
    let total: f64 = weights.iter().sum();
    weights.into_iter().map(|weight| weight / total).collect()
}
