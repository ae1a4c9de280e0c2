//! A job's settings, and the rules for them. Whether they come from flags, from a REST request or
//! from a checkpoint, this is where they are judged.

#![forbid(unsafe_code)]

pub mod limits;

use std::time::Duration;

use rove_units::{format_duration, format_size};
use serde::{Deserialize, Serialize};

use crate::limits::{MAX_CORES, MAX_MEMORY, MAX_RANKS, MAX_THREADS, MIN_MEMORY};

/// How a job runs, with every default applied. Checkpoints store this.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    /// The guest's `argv[0]`.
    pub name: String,
    /// The arguments after `argv[0]`.
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    /// The size of the world, or the size that it is changing to.
    pub ranks: u32,
    /// For each rank.
    pub threads: u32,
    pub elastic: bool,
    pub memory_limit: Option<u64>,
    pub time_limit: Option<Duration>,
    pub every: Option<Duration>,
    /// What the job last had.
    pub cores: u32,
    /// Tells the job from others: its id on a grid, or else the process id of `rove run`.
    /// Its ranks' process ids derive from it.
    #[serde(default)]
    pub number: u64,
}

impl Settings {
    /// Refuses what no host could run. Cores are judged where the job is placed, by its [`Shape`].
    pub fn validate(&self) -> Result<(), BadSetting> {
        check_count("ranks", self.ranks, MAX_RANKS)?;
        check_count("threads", self.threads, MAX_THREADS)?;
        check_duration("time", self.time_limit)?;
        check_duration("every", self.every)?;
        if (self.memory_limit).is_some_and(|bytes| !(MIN_MEMORY..=MAX_MEMORY).contains(&bytes)) {
            let (least, most) = (format_size(MIN_MEMORY), format_size(MAX_MEMORY));
            let cause = format!("--memory must be from {least} to {most} a rank");
            return refuse("memory", cause);
        }
        let mut names = self.env.iter().map(|(name, _)| name);
        if let Some(name) = names.find(|name| name.is_empty() || name.contains(['=', '\0'])) {
            let cause = format!("{name:?} cannot name an environment variable");
            return refuse("env", cause);
        }
        let args = self.args.iter().map(|value| ("args", value));
        let mut values = args.chain(self.env.iter().map(|(_, value)| ("env", value)));
        if let Some((field, value)) = values.find(|(_, value)| value.contains('\0')) {
            let cause = format!("{value:?} holds a NUL, where C would cut it short");
            return refuse(field, cause);
        }
        Ok(())
    }

    pub fn shape(&self) -> Shape {
        Shape {
            ranks: self.ranks,
            cores: self.cores,
            threads: self.threads,
            elastic: self.elastic,
        }
    }
}

/// Those of the [`Settings`] whose defaults depend on the hosts. `threads` and `elastic` are fixed
/// once the job has started.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    pub ranks: u32,
    /// For the whole job.
    pub cores: u32,
    /// For each rank.
    pub threads: u32,
    pub elastic: bool,
}

impl Shape {
    /// The most cores that the job's threads can use.
    pub fn usable_cores(&self) -> u32 {
        if self.elastic {
            MAX_CORES
        } else {
            self.ranks.saturating_mul(self.threads)
        }
    }

    /// Refuses cores that the job's threads could not use.
    pub fn check_cores(&self) -> Result<(), BadSetting> {
        if self.elastic || self.cores <= self.usable_cores() {
            return Ok(());
        }
        let (cores, each) = (self.cores, self.cores.div_ceil(self.ranks.max(1)));
        let threads = match self.ranks {
            1 => self.threads.to_string(),
            ranks => format!("{} in each of {ranks} ranks", self.threads),
        };
        let cause = format!(
            "{cores} cores are more than the job's threads ({threads}): \
             start it with --threads {each}, or with --elastic"
        );
        refuse("cores", cause)
    }
}

/// Why a setting is refused, with the cure.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct BadSetting {
    /// The flag that is at fault, without its dashes. A REST request's field has the same name.
    pub field: &'static str,
    pub cause: String,
}

pub fn refuse<T>(field: &'static str, cause: String) -> Result<T, BadSetting> {
    Err(BadSetting { field, cause })
}

pub fn check_count(field: &'static str, count: u32, most: u32) -> Result<u32, BadSetting> {
    if (1..=most).contains(&count) {
        return Ok(count);
    }
    let cause = format!("--{field} must be a number from 1 to {most}");
    refuse(field, cause)
}

pub fn check_duration(field: &'static str, value: Option<Duration>) -> Result<(), BadSetting> {
    if value != Some(Duration::ZERO) {
        return Ok(());
    }
    let cause = format!("--{field} must be longer than zero, such as 30s");
    refuse(field, cause)
}

/// Refuses a time limit that the job has already reached.
pub fn check_time_left(limit: Option<Duration>, ran: Duration) -> Result<(), BadSetting> {
    let Some(limit) = limit.filter(|limit| *limit <= ran) else {
        return Ok(());
    };
    let [ran, limit] = [Duration::from_millis(ran.as_millis() as u64), limit].map(format_duration);
    let cause =
        format!("the job has run for {ran}, and its time limit is {limit}; give a longer --time");
    refuse("time", cause)
}
