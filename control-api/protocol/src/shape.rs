//! From what a job asks for and what a host has, to cores and threads.

use serde::{Deserialize, Serialize};

use crate::limits::{ELASTIC_THREADS, MAX_CORES, MAX_RANKS, MAX_THREADS};
use crate::spec::{JobSpec, SpecError, refuse};

/// How a job runs. `threads` and `elastic` are fixed once it has started.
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
    pub fn check_cores(&self) -> Result<(), SpecError> {
        if self.elastic || self.cores <= self.usable_cores() {
            return Ok(());
        }
        let (cores, each) = (self.cores, self.cores.div_ceil(self.ranks.max(1)));
        let threads = match self.ranks {
            1 => self.threads.to_string(),
            ranks => format!("{} in each of {ranks} ranks", self.threads),
        };
        refuse(
            "cores",
            format!(
                "{cores} cores are more than the job's threads ({threads}): \
             start it with --threads {each}, or with --elastic"
            ),
        )
    }
}

impl JobSpec {
    /// Validates the spec and applies the defaults. Cores that are asked for by number are
    /// granted even beyond `available_cores`, but not those left over when they do not divide
    /// evenly into the ranks' threads.
    pub fn shape(&self, available_cores: u32) -> Result<Shape, SpecError> {
        self.validate()?;
        self.shape_if_valid(available_cores)
    }

    /// The same for a spec that has been validated, without reading all its text again.
    pub fn shape_if_valid(&self, available_cores: u32) -> Result<Shape, SpecError> {
        let (ranks, available) = (self.rank_count(), available_cores.max(1));
        let elastic = self.is_elastic()?;
        let asked_threads = self.asked_threads()?;
        let cores = match (self.cores, asked_threads) {
            (Some(range), _) => available.clamp(range.min, range.max),
            (None, Some(threads)) => ranks.saturating_mul(threads).min(available),
            (None, None) if ranks > 1 => ranks.min(available),
            (None, None) => available,
        };
        let most_cores = self.cores.map_or(cores, |range| range.max);
        let least_threads = if elastic { ELASTIC_THREADS } else { 1 };
        let shape = Shape {
            ranks,
            cores,
            threads: asked_threads.unwrap_or((most_cores / ranks).max(least_threads)),
            elastic,
        };
        Ok(Shape {
            cores: cores.min(shape.usable_cores()),
            ..shape
        })
    }

    /// How many ranks the job starts with.
    pub fn rank_count(&self) -> u32 {
        self.ranks.unwrap_or(1)
    }

    /// `--threads`, or else the outermost level of `OMP_NUM_THREADS`.
    pub fn asked_threads(&self) -> Result<Option<u32>, SpecError> {
        let (field, source, threads) = match (self.threads, self.variable("OMP_NUM_THREADS")) {
            (Some(threads), _) => ("threads", "--threads".to_string(), Some(threads)),
            (None, Some(list)) => {
                let outermost = list.split(',').next().unwrap_or(list);
                let source = format!("OMP_NUM_THREADS={list:?}");
                ("env", source, outermost.trim().parse().ok())
            }
            (None, None) => return Ok(None),
        };
        match threads {
            Some(1..=MAX_THREADS) => Ok(threads),
            _ => refuse(
                field,
                format!("{source} must be a number from 1 to {MAX_THREADS}"),
            ),
        }
    }

    /// `--elastic` or `OMP_DYNAMIC=true`.
    pub fn is_elastic(&self) -> Result<bool, SpecError> {
        let Some(value) = self.variable("OMP_DYNAMIC").filter(|_| !self.elastic) else {
            return Ok(self.elastic);
        };
        match value.to_ascii_lowercase().as_str() {
            "true" | "1" => Ok(true),
            "false" | "0" => Ok(false),
            _ => refuse(
                "env",
                format!("OMP_DYNAMIC={value:?} must be true or false"),
            ),
        }
    }

    pub(crate) fn validate_shape(&self) -> Result<(), SpecError> {
        let (ranks, elastic) = (self.rank_count(), self.is_elastic()?);
        if !(1..=MAX_RANKS).contains(&ranks) {
            return refuse(
                "ranks",
                format!("--ranks must be a number from 1 to {MAX_RANKS}"),
            );
        }
        match (self.cores, self.asked_threads()?) {
            (Some(range), _) if range.min == 0 || range.min > range.max => {
                refuse("cores", format!("--cores {range} holds no number of cores"))
            }
            (Some(range), Some(threads)) => Shape {
                ranks,
                cores: range.max,
                threads,
                elastic,
            }
            .check_cores(),
            _ => Ok(()),
        }
    }

    /// An empty variable counts as unset.
    fn variable(&self, name: &str) -> Option<&str> {
        let value = self.env.get(name)?.trim();
        (!value.is_empty()).then_some(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape_on_8_cores(json: &str) -> Result<(u32, u32, bool), SpecError> {
        let shape = serde_json::from_str::<JobSpec>(json).unwrap().shape(8)?;
        Ok((shape.cores, shape.threads, shape.elastic))
    }

    #[test]
    fn defaults() {
        for (json, expected) in [
            ("{}", (8, 8, false)),
            (r#"{"cores": 2}"#, (2, 2, false)),
            (r#"{"cores": 12}"#, (12, 12, false)),
            (r#"{"cores": "2..16"}"#, (8, 16, false)),
            (r#"{"threads": 4}"#, (4, 4, false)),
            (r#"{"threads": 32}"#, (8, 32, false)),
            (r#"{"env": {"OMP_NUM_THREADS": "3,2"}}"#, (3, 3, false)),
            (
                r#"{"threads": 2, "env": {"OMP_NUM_THREADS": "3"}}"#,
                (2, 2, false),
            ),
            (r#"{"cores": 1, "elastic": true}"#, (1, 64, true)),
            (r#"{"cores": 100, "elastic": true}"#, (100, 100, true)),
            (
                r#"{"cores": 4, "threads": 2, "elastic": true}"#,
                (4, 2, true),
            ),
            (r#"{"env": {"OMP_DYNAMIC": "TRUE"}}"#, (8, 64, true)),
            (r#"{"ranks": 4}"#, (4, 1, false)),
            (r#"{"ranks": 3, "cores": 8}"#, (6, 2, false)),
            (r#"{"ranks": 256}"#, (8, 1, false)),
            (r#"{"ranks": 2, "threads": 3}"#, (6, 3, false)),
            (r#"{"ranks": 4, "cores": 2}"#, (2, 1, false)),
            (r#"{"ranks": 2, "cores": 5}"#, (4, 2, false)),
            (r#"{"ranks": 4, "cores": "1..16"}"#, (8, 4, false)),
            (r#"{"ranks": 3, "elastic": true}"#, (3, 64, true)),
        ] {
            assert_eq!(shape_on_8_cores(json), Ok(expected), "{json}");
        }
    }

    #[test]
    fn refusals_name_the_cure() {
        for (json, cure) in [
            (
                r#"{"cores": 4, "threads": 2}"#,
                "--threads 4, or with --elastic",
            ),
            (r#"{"ranks": 2, "cores": 5, "threads": 2}"#, "--threads 3,"),
            (r#"{"ranks": 5000}"#, "from 1 to 4096"),
            (r#"{"env": {"OMP_NUM_THREADS": "many"}}"#, "OMP_NUM_THREADS"),
            (r#"{"env": {"OMP_DYNAMIC": "maybe"}}"#, "true or false"),
        ] {
            let error = shape_on_8_cores(json).unwrap_err().to_string();
            assert!(error.contains(cure), "{json}: {error}");
        }
    }
}
