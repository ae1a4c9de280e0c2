//! What a user may still choose for a job that goes on from a checkpoint.

use std::time::Duration;

use super::JobSpec;
use crate::{Code, Problem};
use rove_units::format_duration;

impl JobSpec {
    /// Refuses, by name, what a job that has begun cannot change.
    pub fn check_for_saved_job(&self) -> Result<(), Problem> {
        let given = [
            (!self.args.is_empty(), "args", "arguments after `--`"),
            (!self.env.is_empty(), "env", "--env"),
            (self.threads.is_some(), "threads", "--threads"),
            (self.elastic, "elastic", "--elastic"),
            (self.array.is_some(), "array", "--array"),
        ];
        match given.into_iter().find(|(is_given, ..)| *is_given) {
            Some((_, field, flag)) => Err(Self::refusal_for_saved_job(flag).at(field)),
            None => Ok(()),
        }
    }

    pub fn refusal_for_saved_job(flag: &str) -> Problem {
        Code::BadSpec.because(format!(
            "{flag} cannot apply to a saved job, which goes on as it began: \
             leave that out, or submit the module to start anew"
        ))
    }

    /// Refuses a limit, its own or else the `saved` one, that the job has already reached.
    pub fn check_time_left(&self, saved: Option<Duration>, ran: Duration) -> Result<(), Problem> {
        let Some(limit) = self.time.or(saved).filter(|limit| *limit <= ran) else {
            return Ok(());
        };
        let ran = Duration::from_millis(ran.as_millis() as u64);
        let [ran, limit] = [ran, limit].map(format_duration);
        let detail = format!(
            "the job has run for {ran}, and its time limit is {limit}; give a longer --time"
        );
        Err(Code::BadSpec.because(detail).at("time"))
    }
}
