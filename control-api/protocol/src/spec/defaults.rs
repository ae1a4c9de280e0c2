//! From what a job asks for and what a host has, to its settings.

use rove_settings::limits::{MAX_RANKS, MAX_THREADS};
use rove_settings::{BadSetting, Settings, Shape, check_count, refuse};

use super::JobSpec;
use crate::limits::ELASTIC_THREADS;

impl JobSpec {
    /// The settings of the job with this `number`.
    pub fn settings(&self, shape: Shape, number: u64) -> Settings {
        Settings {
            name: self.name.clone().unwrap_or_default(),
            args: self.args.clone(),
            env: self.env.clone().into_iter().collect(),
            ranks: shape.ranks,
            threads: shape.threads,
            elastic: shape.elastic,
            memory_limit: self.memory,
            time_limit: self.time,
            every: self.every,
            cores: shape.cores,
            number,
        }
    }

    /// Cores that are asked for by number are granted even beyond `available_cores`, but not those
    /// left over when they do not divide evenly into the ranks' threads.
    pub fn shape(&self, available_cores: u32) -> Result<Shape, BadSetting> {
        let ranks = check_count("ranks", self.rank_count(), MAX_RANKS)?;
        let (elastic, asked_threads) = (self.is_elastic()?, self.asked_threads()?);
        let available = available_cores.max(1);
        let cores = match (self.cores, asked_threads) {
            (Some(range), _) => available.min(range.max).max(range.min),
            (None, Some(threads)) => (ranks * threads).min(available),
            (None, None) if ranks > 1 => ranks.min(available),
            (None, None) => available,
        };
        let most_cores = self.cores.map_or(cores, |range| range.max);
        let least_threads = if elastic { ELASTIC_THREADS } else { 1 };
        let widest = Shape {
            ranks,
            cores: most_cores,
            threads: asked_threads.unwrap_or((most_cores / ranks).max(least_threads)),
            elastic,
        };
        if asked_threads.is_some() {
            widest.check_cores()?;
        }
        let cores = cores.min(widest.usable_cores());
        Ok(Shape { cores, ..widest })
    }

    /// How many ranks the job starts with.
    pub fn rank_count(&self) -> u32 {
        self.ranks.unwrap_or(1)
    }

    /// `--threads`, or else the outermost level of `OMP_NUM_THREADS`.
    pub fn asked_threads(&self) -> Result<Option<u32>, BadSetting> {
        let (None, Some(list)) = (self.threads, self.variable("OMP_NUM_THREADS")) else {
            let check = |threads| check_count("threads", threads, MAX_THREADS);
            return self.threads.map(check).transpose();
        };
        match list.split(',').next().unwrap_or(list).trim().parse() {
            Ok(threads @ 1..=MAX_THREADS) => Ok(Some(threads)),
            _ => refuse(
                "env",
                format!("OMP_NUM_THREADS={list:?} must be a number from 1 to {MAX_THREADS}"),
            ),
        }
    }

    /// `--elastic` or `OMP_DYNAMIC=true`.
    pub fn is_elastic(&self) -> Result<bool, BadSetting> {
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

    /// An empty variable counts as unset.
    fn variable(&self, name: &str) -> Option<&str> {
        let value = self.env.get(name)?.trim();
        (!value.is_empty()).then_some(value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape_on_8_cores(json: &str) -> Result<(u32, u32, bool), BadSetting> {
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
