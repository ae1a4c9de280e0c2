//! What a user may still choose for a job that goes on from a checkpoint.

use rove_settings::{BadSetting, refuse};

use super::JobSpec;

impl JobSpec {
    /// Refuses, by name, what a job that has begun cannot change.
    pub fn check_for_saved_job(&self) -> Result<(), BadSetting> {
        let given = [
            (!self.args.is_empty(), "args", "arguments after `--`"),
            (!self.env.is_empty(), "env", "--env"),
            (self.threads.is_some(), "threads", "--threads"),
            (self.elastic, "elastic", "--elastic"),
            (self.array.is_some(), "array", "--array"),
        ];
        match given.into_iter().find(|(is_given, ..)| *is_given) {
            Some((_, field, flag)) => Self::refuse_for_saved_job(field, flag),
            None => Ok(()),
        }
    }

    pub fn refuse_for_saved_job(field: &'static str, flag: &str) -> Result<(), BadSetting> {
        let cause = format!(
            "{flag} cannot apply to a saved job, which goes on as it began: \
             leave that out, or submit the module to start anew"
        );
        refuse(field, cause)
    }
}
