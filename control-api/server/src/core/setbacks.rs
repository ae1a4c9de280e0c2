//! What has gone wrong for a job since its last checkpoint. None of it ends the job: it decides
//! where the job goes next, and when.

use std::collections::BTreeSet;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use rove_protocol::{JobId, name_hosts};
use serde::{Deserialize, Serialize};

use crate::limits::{
    AVOIDED_HOSTS, FIRST_BACK_OFF, LEAST_CRASH_HOSTS, LONGEST_BACK_OFF, MOST_CRASHES,
};

/// The first release stored only `in_a_row` of these.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Setbacks {
    pub in_a_row: u32,
    /// Where they were, the latest last.
    pub hosts: Vec<String>,
    pub last_cause: Option<String>,
    /// The host of each time that its runner died though the host was well, the latest last.
    crashes: Vec<String>,
}

/// The pause between the starts of two tries of a job, after so many failures in a row. Jitter keeps
/// jobs that fail together from coming back together. Its seed is the job's id, so the core stays
/// deterministic.
pub fn back_off(job: JobId, failures: u32) -> Duration {
    // Jitter adds up to as much again, and the limits are to hold with it.
    let pauses = ExponentialBuilder::new()
        .with_min_delay(FIRST_BACK_OFF / 2)
        .with_max_delay(LONGEST_BACK_OFF / 2)
        .without_max_times()
        .with_jitter()
        .with_jitter_seed(job.0);
    let pause = (failures.checked_sub(2)).and_then(|it| pauses.build().nth(it as usize));
    pause.unwrap_or_default()
}

impl Setbacks {
    pub fn add(&mut self, host: Option<&str>, cause: &str) {
        self.in_a_row = self.in_a_row.saturating_add(1);
        self.last_cause = Some(cause.into());
        if let Some(host) = host {
            self.hosts.retain(|other| other != host);
            push_within(&mut self.hosts, host, AVOIDED_HOSTS);
        }
    }

    /// Blames the job for the last setback. Gives the evidence, once there is enough of it.
    pub fn add_crash(&mut self, host: &str) -> Option<String> {
        push_within(&mut self.crashes, host, MOST_CRASHES);
        let hosts: BTreeSet<&String> = self.crashes.iter().collect();
        let is_proven = self.crashes.len() == MOST_CRASHES && hosts.len() >= LEAST_CRASH_HOSTS;
        let last = self.last_cause.as_deref().filter(|_| is_proven)?;
        Some(format!(
            "it has killed its runner {MOST_CRASHES} times since its last checkpoint, on {}, \
             which are well; the last time {last}",
            name_hosts(hosts)
        ))
    }
}

fn push_within(hosts: &mut Vec<String>, host: &str, most: usize) {
    hosts.push(host.into());
    hosts.drain(..hosts.len().saturating_sub(most));
}
