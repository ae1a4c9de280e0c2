//! What predictions are compared with.
//!
//! A measured time holds whatever disturbed the run, and no prediction does. So a change is judged
//! against the model's own time for the profiled setting, and the same setting is exactly as fast.

use super::model::{Model, core_wait, was_resized};
use crate::Error;
use crate::summary::Summary;
use rove_units::approximate_duration;

/// A user is told if the shorter of the two times is less than this share of the longer.
const NOTABLY_LESS: f64 = 0.8;

pub struct Baseline {
    /// For the setting that the job had last, on idle cores.
    pub seconds: f64,
    /// Why the run took much more or less, if it did.
    pub discrepancy: Option<String>,
}

impl Baseline {
    /// `model` is that of `summary`.
    pub fn of(summary: &Summary, model: &Model, budget: usize) -> Result<Self, Error> {
        let seconds = model.run(&model.profiled, budget)?.seconds;
        let differs = seconds.min(summary.seconds) < NOTABLY_LESS * seconds.max(summary.seconds);
        Ok(Self {
            seconds,
            discrepancy: differs.then(|| explain(summary, seconds)),
        })
    }
}

fn explain(summary: &Summary, seconds: f64) -> String {
    let excess = summary.seconds - seconds;
    let lacked_cores = excess > 0.0 && core_wait(summary) >= excess / 2.0;
    let times = format!(
        "about {} and not {}",
        approximate_duration(seconds),
        approximate_duration(summary.seconds)
    );
    match (was_resized(summary), lacked_cores) {
        (false, true) => format!(
            "The profiled run waited for cores, as it does beside other programs. On idle ones it \
             would take {times}, and predictions are for idle cores."
        ),
        (true, true) => format!(
            "The job was resized or moved, and it waited for cores. All in its last setting and on \
             idle cores it would take {times}, and predictions start from that."
        ),
        (true, false) => format!(
            "The job was resized or moved. All in its last setting it would take {times}, and \
             predictions start from that."
        ),
        (false, false) => format!(
            "The model gives the profiled run {times}, and the profile does not show why. Trust \
             the ratios of predictions more than their times."
        ),
    }
}
