//! What a job's settings allow, and what they mean for its guest.

use crate::inspect::ModuleReport;
use crate::{Error, limits};
use rove_openmp::Environment;
use rove_settings::{BadSetting, Settings, Shape, check_count, refuse};

/// WASI cannot tell rayon how many processors there are, but this variable can.
const RAYON_THREADS: &str = "RAYON_NUM_THREADS";

/// As [`Settings::validate`], but it also knows the OpenMP variables, such as `OMP_SCHEDULE`.
pub fn check_settings(settings: &Settings) -> Result<(), BadSetting> {
    environment(settings).map(drop)
}

pub fn environment(settings: &Settings) -> Result<Environment, BadSetting> {
    settings.validate()?;
    Environment::new(settings.threads, settings.elastic, &settings.env)
        .or_else(|bad| refuse("env", bad.to_string()))
}

/// For a host that has `ranks` of the job's ranks.
pub fn check_cores(settings: &Settings, ranks: usize, cores: u32) -> Result<u32, Error> {
    let here = Shape {
        ranks: ranks as u32,
        cores: check_count("cores", cores, limits::THREADS_ON_A_HOST)?,
        ..settings.shape()
    };
    here.check_cores()?;
    Ok(cores)
}

pub fn guest_environment(settings: &Settings, wasm: &[u8]) -> Vec<(String, String)> {
    let mut env = settings.env.clone();
    let uses_rayon = memchr::memmem::find(wasm, RAYON_THREADS.as_bytes()).is_some();
    if uses_rayon && env.iter().all(|(name, _)| name != RAYON_THREADS) {
        env.push((RAYON_THREADS.into(), settings.threads.to_string()));
    }
    env
}

/// What the user should hear once, when an OpenMP job starts.
pub fn notices(
    report: &ModuleReport,
    settings: &Settings,
    environment: &Environment,
) -> Vec<String> {
    if !report.uses_openmp {
        return Vec::new();
    }
    let mut notices = environment.ignored.clone();
    if settings.elastic && report.asks_about_team {
        notices.push(
            "the program asks about its team, and an elastic job's teams change size between \
             regions: if it relies on one size, use --threads without --elastic"
                .into(),
        );
    }
    if environment.display {
        notices.push(format!(
            "OMP_DISPLAY_ENV is set\n{}",
            environment.to_string().trim_end()
        ));
    }
    notices
}
