//! Real processes under random faults, and on really full disks. `make chaos` runs it.
//!
//! `ROVE_CHAOS_TIME=10m` sets how long the faults go on, and `ROVE_CHAOS_SEED` repeats a choice of
//! faults. How they interleave with the jobs still differs from run to run.

mod disk;
mod full_disk;
mod memory;
mod storm;

use std::collections::BTreeMap;
use std::env;
use std::time::Duration;

use storm::Storm;

/// Then the jobs are checked, and a new grid gets the next seed.
const LONGEST_STORM: Duration = Duration::from_secs(25);

#[test]
fn every_job_reaches_its_result_with_the_reference_s_logs_and_files() {
    let time = env::var("ROVE_CHAOS_TIME").unwrap_or("50s".into());
    let time = rove_units::parse_duration(&time).expect("ROVE_CHAOS_TIME must be a duration");
    assert!(!time.is_zero(), "ROVE_CHAOS_TIME must be above zero");
    let first: u32 = env::var("ROVE_CHAOS_SEED").map_or_else(
        |_| fastrand::u32(..1_000_000),
        |seed| seed.parse().expect("ROVE_CHAOS_SEED must be a number"),
    );
    let storms = time.div_duration_f64(LONGEST_STORM).ceil() as u32;
    let mut tally: BTreeMap<String, usize> = BTreeMap::new();
    for seed in (0..storms).map(|index| first.wrapping_add(index)) {
        println!("ROVE_CHAOS_SEED={seed}");
        let mut storm = Storm::gather(seed.into());
        storm.rage(time / storms);
        for fault in storm.clear_and_verify() {
            *tally.entry(fault).or_default() += 1;
        }
    }
    let total: usize = tally.values().sum();
    println!("{storms} storms, {total} faults: {tally:#?}");
}
