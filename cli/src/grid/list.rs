//! `rove ls` and `rove hosts`.

use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use rove_protocol::JobId;
use rove_protocol::listing::{JobQuery, Sort, States};
use rove_protocol::rest::{Host, HostState, Job};
use rove_units::{approximate_size, format_duration};

use super::report::{ListArgs, print_rows};
use super::target::list_jobs;
use crate::terminal::print_json;

#[derive(clap::Args)]
pub struct LsArgs {
    /// Only jobs whose name holds this text, in any case
    text: Option<String>,
    /// Only jobs in these states, such as running,pending
    #[arg(long, value_name = "STATE")]
    state: Vec<States>,
    /// Only this user's jobs
    #[arg(long, value_name = "NAME")]
    owner: Option<String>,
    /// Only the jobs of this array
    #[arg(long, value_name = "ID")]
    array: Option<JobId>,
    /// By id, name, state, owner, cores or running_seconds; -id is newest first [default: id]
    #[arg(long, value_name = "KEY", allow_hyphen_values = true)]
    sort: Option<Sort>,
    /// At most this many [default: all]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Skip this many
    #[arg(long, value_name = "N")]
    offset: Option<usize>,
    #[command(flatten)]
    common: ListArgs,
}

impl LsArgs {
    pub async fn run(self) -> Result<()> {
        let states: Vec<_> = self.state.into_iter().flat_map(|it| it.0).collect();
        let query = JobQuery {
            state: (!states.is_empty()).then_some(States(states)),
            q: self.text,
            owner: self.owner,
            array: self.array,
            sort: self.sort,
            limit: self.limit,
            offset: self.offset,
        };
        let jobs = list_jobs(&self.common.server.client()?, &query).await?;
        self.common.show(&jobs[..], print_jobs)
    }
}

/// A heading, whether it is shown, and each item's cell.
type Column<T> = (&'static str, bool, fn(&T) -> String);

fn print_columns<T>(items: &[T], columns: &[Column<T>]) -> Result<()> {
    let shown = || columns.iter().filter(|(_, is_shown, _)| *is_shown);
    let rows = (items.iter()).map(|item| shown().map(|(.., cell)| cell(item)).collect());
    print_rows(shown().map(|(heading, ..)| *heading).collect(), rows)
}

pub fn print_jobs(jobs: &[Job]) -> Result<()> {
    let has_arrays = jobs.iter().any(|job| job.array.is_some());
    let has_owners = jobs.iter().any(|job| job.owner != jobs[0].owner);
    let columns: [Column<Job>; _] = [
        ("ID", true, |job| job.id.to_string()),
        ("NAME", true, |job| job.name.clone()),
        ("STATE", true, |job| job.state.to_string()),
        ("OWNER", has_owners, |job| job.owner.clone()),
        ("ARRAY", has_arrays, |job| {
            job.array
                .map_or(String::new(), |array| array.id.to_string())
        }),
        ("HOSTS", true, |job| job.hosts.join(",")),
        ("RANKS", true, |job| job.ranks.to_string()),
        ("CORES", true, |job| job.cores.to_string()),
        ("TIME", true, |job| {
            format_duration(Duration::from_secs(job.usage.running_seconds as u64))
        }),
        ("STORED", true, |job| approximate_size(job.stored_bytes)),
        ("REASON", true, |job| {
            let reason = job.reason.as_deref().unwrap_or_default();
            reason.lines().next().unwrap_or_default().into()
        }),
    ];
    print_columns(jobs, &columns)
}

pub async fn hosts(args: ListArgs) -> Result<()> {
    let hosts: Vec<Host> = args.server.client()?.get("/hosts").await?;
    if args.json {
        return Ok(print_json(&hosts)?);
    }
    let has_reservations = hosts.iter().any(|host| host.reservation_end.is_some());
    let has_reasons = hosts.iter().any(|it| it.reason.is_some() || it.admins_only);
    let columns: [Column<Host>; _] = [
        ("NAME", true, |host| host.name.clone()),
        ("STATE", true, |host| host.state.to_string()),
        ("ARCH", true, |host| host.arch.clone()),
        ("SITE", true, |host| host.site.clone()),
        ("FREE CORES", true, |host| {
            free_of(host, [host.free_cores, host.cores].map(|it| it.to_string()))
        }),
        ("FREE MEMORY", true, |host| {
            free_of(
                host,
                [host.free_memory_bytes, host.memory_bytes].map(approximate_size),
            )
        }),
        ("SPEED", true, |host| format!("{:.2}", host.speed)),
        ("RESERVATION", has_reservations, |host| {
            host.reservation_end.map_or(String::new(), time_left)
        }),
        ("JOBS", true, |host| {
            let jobs: Vec<_> = host.jobs.iter().map(JobId::to_string).collect();
            jobs.join(",")
        }),
        ("REASON", has_reasons, |host| {
            let unconfined = || "it cannot confine jobs, and runs only admins'".into();
            let reason = host.reason.clone();
            (reason.or_else(|| host.admins_only.then(unconfined))).unwrap_or_default()
        }),
    ];
    print_columns(&hosts, &columns)
}

/// Nothing is free or in use on a host that is gone.
fn free_of(host: &Host, [free, all]: [String; 2]) -> String {
    match host.state {
        HostState::Lost | HostState::Left => format!("- of {all}"),
        _ => format!("{free} of {all}"),
    }
}

fn time_left(end: Timestamp) -> String {
    match u64::try_from(end.duration_since(Timestamp::now()).as_secs()) {
        Ok(left @ 1..) => format!("{} left", format_duration(Duration::from_secs(left))),
        _ => "ended".into(),
    }
}
