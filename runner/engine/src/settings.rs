//! What a job's settings allow, and what they mean for its guest.

use crate::inspect::ModuleReport;
use crate::{Error, limits};
use rove_checkpoint::Settings;
use rove_openmp::Environment;

/// WASI cannot tell rayon how many processors there are, but this variable can.
const RAYON_THREADS: &str = "RAYON_NUM_THREADS";

/// Refuses settings that no host could run, such as a bad `OMP_SCHEDULE`.
pub fn check_settings(settings: &Settings) -> Result<(), Error> {
    environment(settings).map(drop)
}

fn check_range(what: &'static str, asked: u32, most: u32) -> Result<(), Error> {
    if (1..=most).contains(&asked) {
        Ok(())
    } else {
        Err(Error::OutOfRange { what, asked, most })
    }
}

pub fn environment(settings: &Settings) -> Result<Environment, Error> {
    check_range("threads", settings.threads, limits::THREADS)?;
    check_range(
        "ranks",
        settings.ranks,
        rove_checkpoint::limits::RANKS as u32,
    )?;
    Ok(Environment::new(
        settings.threads,
        settings.elastic,
        &settings.env,
    )?)
}

/// For a host that has `ranks` of the job's ranks.
pub fn check_cores(settings: &Settings, ranks: usize, cores: u32) -> Result<u32, Error> {
    check_range("cores", cores, limits::THREADS_ON_A_HOST)?;
    let threads = settings.threads.saturating_mul(ranks as u32);
    if cores > threads && !settings.elastic {
        return Err(Error::MoreCoresThanThreads {
            cores,
            threads,
            each: cores.div_ceil(ranks as u32),
        });
    }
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
