//! Jobs' summaries: agents store them, users ask about them, and the planner learns from them.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::{Path, Query, State};
use bytes::Bytes;
use parking_lot::Mutex;
use rove_profile::predict::{self, GridHost};
use rove_profile::{Prediction, Question, Report, Summary, summary};
use rove_protocol::rest::{Effect, Host};
use rove_protocol::{Attempt, Code, JobId, Problem, Share};
use rove_units::{UnitError, parse_count, parse_factor, parse_latency, parse_rate};
use serde::Deserialize;
use tokio::sync::Semaphore;
use utoipa::IntoParams;

use super::App;
use super::agents::{After, Caller};
use super::error::{Result, blocking, internal};
use super::jobs::Id;

/// Users' questions that are worked on at once. Others wait.
static ANSWERING: Semaphore = Semaphore::const_new(2);
/// One curve is made at a time. A job that finds it taken tries again with its next summary.
static PLOTTING: Semaphore = Semaphore::const_new(1);
/// The attempt and the running time that each running job's curve was made from.
static PLOTTED: Mutex<BTreeMap<JobId, (Attempt, f64)>> = Mutex::new(BTreeMap::new());
/// A curve is made anew when the job's running time has grown by this factor.
const STALE_GROWTH: f64 = 1.1;
/// Jobs that are killed send no last summary, so the oldest entries go.
const MOST_PLOTTED: usize = 1 << 16;

/// Where a job's time goes, how it would scale, and advice
#[utoipa::path(
    get, path = "/jobs/{id}/profile",
    responses((status = 200, description = "As `rove profile --json` prints it", body = Report)),
)]
pub async fn job_profile(State(app): State<App>, Id(id): Id) -> Result<Json<Report>> {
    let report = study(&app, id, |summary, grid| Report::of(&summary, &grid));
    Ok(Json(report.await?))
}

/// The summary that a job's profile and predictions are made from
#[utoipa::path(
    get, path = "/jobs/{id}/summary",
    responses((status = 200, description = "As `rove run --profile` writes it", body = Summary)),
)]
pub async fn job_summary(State(app): State<App>, Id(id): Id) -> Result<Json<Summary>> {
    Ok(Json(study(&app, id, |summary, _| Ok(summary)).await?))
}

/// What is left out stays as it was in the job's run. Numbers are taken as text, so that the error
/// for a bad one can name its field.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct Target {
    /// For the whole job.
    #[param(value_type = Option<u32>)]
    cores: Option<String>,
    #[param(value_type = Option<u32>)]
    ranks: Option<String>,
    /// For each rank.
    #[param(value_type = Option<u32>)]
    threads: Option<String>,
    #[param(value_type = Option<u32>)]
    hosts: Option<String>,
    /// Of a core, ÷ that of the job's or the site's.
    #[param(value_type = Option<f64>)]
    speed: Option<String>,
    /// One way between hosts, such as `50us`.
    latency: Option<String>,
    /// Between hosts, in a second, such as `1GiB`.
    bandwidth: Option<String>,
    /// The same two between the ranks of one host.
    local_latency: Option<String>,
    local_bandwidth: Option<String>,
    /// Take the hosts of this site, with their measured speeds and links.
    site: Option<String>,
}

impl Target {
    fn question(self) -> Result<Question> {
        let question = Question {
            cores: read("cores", self.cores, parse_count)?,
            ranks: read("ranks", self.ranks, parse_count)?,
            threads: read("threads", self.threads, parse_count)?,
            hosts: read("hosts", self.hosts, parse_count)?,
            speed: read("speed", self.speed, parse_factor)?,
            latency_seconds: read("latency", self.latency, parse_latency)?,
            bytes_per_second: read("bandwidth", self.bandwidth, parse_rate)?,
            local_latency_seconds: read("local_latency", self.local_latency, parse_latency)?,
            local_bytes_per_second: read("local_bandwidth", self.local_bandwidth, parse_rate)?,
            site: self.site,
            grid: Vec::new(),
        };
        question.check().map_err(as_problem)?;
        Ok(question)
    }
}

fn read<T>(
    field: &str,
    text: Option<String>,
    parse: fn(&str) -> std::result::Result<T, UnitError>,
) -> Result<Option<T>> {
    let parsed = text.as_deref().map(parse).transpose();
    Ok(parsed.map_err(|error| Code::BadRequest.because(error).at(field))?)
}

/// How long a job's work so far would take on another machine
#[utoipa::path(
    get, path = "/jobs/{id}/prediction", params(Target),
    responses((status = 200, description = "As `rove predict --json` prints it", body = Prediction)),
)]
pub async fn job_prediction(
    State(app): State<App>,
    Id(id): Id,
    Query(target): Query<Target>,
) -> Result<Json<Prediction>> {
    let question = target.question()?;
    let answer = move |summary, grid| predict::predict(&[summary], &Question { grid, ..question });
    Ok(Json(study(&app, id, answer).await?))
}

/// None if the job has no profile yet, or is on no host.
pub async fn expected_effect(
    app: &App,
    id: JobId,
    now: &[Share],
    then: &[Share],
) -> Option<Effect> {
    let placed = |share: &Share| summary::Part {
        name: share.host.clone(),
        speed: None,
        cores: share.cores,
        ranks: share.ranks.clone(),
    };
    let [now, then]: [Vec<_>; 2] = [now, then].map(|it| it.iter().map(placed).collect());
    let answer = move |summary, grid: Vec<_>| predict::effect(&summary, &grid, [&now, &then]);
    study(app, id, answer).await.ok()
}

/// Takes the summary of one part's ranks.
pub async fn put_summary(
    State(app): State<App>,
    Path((id, attempt, part)): After<usize>,
    body: Bytes,
) -> Result<()> {
    let caller = Caller { id, attempt };
    let parts = caller.as_reader(&app, |_, _, run| run.parts.len());
    if part >= parts.await? {
        let cause = format!("attempt {attempt} of job {id} has no part {part}");
        return Err(Code::BadRequest.because(cause).into());
    }
    let checked = blocking(move || {
        let summary = Summary::from_json(&body).map_err(|error| Code::BadRequest.because(error))?;
        let stored = [format!("{attempt}\n").as_bytes(), &body].concat();
        Ok((summary.seconds, summary.finished, stored))
    });
    let (seconds, has_finished, stored) = checked.await?;
    caller.may_write(&app).await?;
    // Successive attempts have places of their own. So a write that is under way when its attempt
    // is fenced replaces nothing newer, and the last summary stands until the new one is whole.
    let place = 2 * part + attempt.0 as usize % 2;
    app.store.results.put_summary(id, place, stored).await?;
    if has_finished {
        PLOTTED.lock().remove(&id);
    } else if is_curve_stale(caller, seconds)
        && let Ok(permit) = PLOTTING.try_acquire()
    {
        tokio::spawn(async move {
            if let Err(failure) = plot(&app, caller).await {
                tracing::debug!("job {id} gets no speedup curve: {}", failure.0);
            }
            drop(permit);
        });
    }
    Ok(())
}

fn is_curve_stale(Caller { id, attempt }: Caller, seconds: f64) -> bool {
    let plotted = PLOTTED.lock().get(&id).copied();
    plotted.is_none_or(|(of, until)| of != attempt || seconds > STALE_GROWTH * until)
}

/// Tells the planner how the job's speed goes with its cores.
async fn plot(app: &App, Caller { id, attempt }: Caller) -> Result<()> {
    let curve = work_on(app, id, |summary, grid| {
        Ok((summary.seconds, predict::scaling(&summary, &grid)))
    });
    let (seconds, curve) = curve.await?;
    {
        let mut plotted = PLOTTED.lock();
        if plotted.len() >= MOST_PLOTTED {
            plotted.pop_first();
        }
        plotted.insert(id, (attempt, seconds));
    }
    let curve = curve.map_err(as_problem)?;
    let told = app.owner.observe(move |owned| {
        owned.core.jobs().writer(id, attempt)?;
        owned.core.set_scaling(id, curve);
        Ok(())
    });
    Ok(told.await?)
}

/// Answers a user's question when its turn comes, and keeps the turn even if the user hangs up.
async fn study<T: Send + 'static>(
    app: &App,
    id: JobId,
    work: impl FnOnce(Summary, Vec<GridHost>) -> Answer<T> + Send + 'static,
) -> Result<T> {
    let permit = ANSWERING.acquire().await.map_err(internal)?;
    let with_permit = move |summary, grid| {
        let _permit = permit;
        work(summary, grid)
    };
    work_on(app, id, with_permit).await
}

type Answer<T> = std::result::Result<T, rove_profile::Error>;

async fn work_on<T: Send + 'static>(
    app: &App,
    id: JobId,
    work: impl FnOnce(Summary, Vec<GridHost>) -> Answer<T> + Send + 'static,
) -> Result<T> {
    let known = app.owner.look_at(id, |owned, job| {
        (job.state().has_ended(), job.given_up, owned.core.hosts())
    });
    let (has_ended, given_up, hosts) = known.await?;
    let stored = app.store.results.summaries(id).await?;
    blocking(move || {
        let summary = newest_whole(&stored, given_up).ok_or_else(|| {
            Code::NoProfile.because(match has_ended {
                true => format!("job {id} has no profile: it ended before its hosts sent one"),
                false => format!("job {id} has no profile yet: ask when it has run a few seconds"),
            })
        })?;
        Ok(work(summary, hosts.into_iter().map(grid_host).collect()).map_err(as_problem)?)
    })
    .await
}

/// Of the newest attempt for which every part has sent its summary. Attempts up to `given_up` are of
/// a run from before the job was started again.
fn newest_whole(stored: &[(usize, Vec<u8>)], given_up: Option<Attempt>) -> Option<Summary> {
    let mut by_attempt: BTreeMap<u32, Vec<&[u8]>> = BTreeMap::new();
    for (_, bytes) in stored {
        let (heading, json) = bytes.split_at(bytes.iter().position(|&it| it == b'\n').unwrap_or(0));
        if let Ok(attempt) = String::from_utf8_lossy(heading).parse()
            && given_up.is_none_or(|last| attempt > last.0)
        {
            by_attempt.entry(attempt).or_default().push(json);
        }
    }
    by_attempt.values().rev().find_map(|parts| {
        let parts = parts
            .iter()
            .filter_map(|json| Summary::from_json(json).ok());
        Summary::merge(parts).ok().filter(Summary::is_whole)
    })
}

fn grid_host(host: Host) -> GridHost {
    GridHost {
        name: host.name,
        site: host.site,
        state: host.state.to_string(),
        cores: host.cores,
        speed: host.speed,
        link: host.link,
    }
}

fn as_problem(error: rove_profile::Error) -> Problem {
    use rove_profile::Error::{NoTime, OutOfRange, Partial, Question, TooLarge};
    match error {
        OutOfRange { field, .. }
        | Question {
            field: Some(field), ..
        } => Code::BadRequest.because(error).at(field),
        Question { .. } | TooLarge => Code::BadRequest.because(error),
        Partial(_) | NoTime => Code::NoProfile.because(error),
    }
}
