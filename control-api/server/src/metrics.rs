//! What the server counts for Prometheus. No label holds anything that a client chose.

use std::sync::LazyLock;
use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use rove_protocol::listing::JobCounts;
use rove_protocol::rest::{Event, EventKind, Host, HostState};

type Labels = Vec<(&'static str, String)>;
type Durations = Family<Labels, Histogram, fn() -> Histogram>;

#[derive(Clone)]
struct Totals {
    events: Family<Labels, Counter>,
    pauses: Durations,
    planning: Histogram,
    requests: Family<Labels, Counter>,
    answers: Durations,
}

static TOTALS: LazyLock<Totals> = LazyLock::new(|| {
    // From a millisecond to a minute.
    let histogram = || Histogram::new(exponential_buckets(0.001, 4.0, 9));
    let durations = || Durations::new_with_constructor(histogram);
    Totals {
        events: Family::default(),
        pauses: durations(),
        planning: histogram(),
        requests: Family::default(),
        answers: durations(),
    }
});

fn label(name: &'static str, value: impl ToString) -> Labels {
    vec![(name, value.to_string())]
}

pub fn count(event: &Event) {
    let json = serde_json::to_value(&event.kind).unwrap_or_default();
    let kind = label("kind", json["kind"].as_str().unwrap_or_default());
    TOTALS.events.get_or_create(&kind).inc();
    let pause = match &event.kind {
        EventKind::Checkpointed { checkpoint, .. } => Some(checkpoint.pause_seconds),
        EventKind::Migrated { pause_seconds, .. } => *pause_seconds,
        _ => None,
    };
    if let Some(seconds) = pause {
        TOTALS.pauses.get_or_create(&kind).observe(seconds);
    }
}

pub fn count_planning(took: Duration) {
    TOTALS.planning.observe(took.as_secs_f64());
}

/// `route` is the router's pattern, not the request's path.
pub fn count_request(method: &str, route: &str, status: u16, took: Duration) {
    let is_known = ["GET", "HEAD", "POST", "PUT", "DELETE"].contains(&method);
    let mut labels = label("method", if is_known { method } else { "other" });
    labels.extend(label("route", route));
    (TOTALS.answers.get_or_create(&labels)).observe(took.as_secs_f64());
    labels.extend(label("status", status));
    TOTALS.requests.get_or_create(&labels).inc();
}

pub struct Room {
    pub disk_free_bytes: u64,
    pub stored_bytes: u64,
    pub set_aside_jobs: u64,
}

fn by_state(counts: impl IntoIterator<Item = (impl ToString, u64)>) -> Family<Labels, Gauge> {
    let gauges = Family::<Labels, Gauge>::default();
    for (state, count) in counts {
        (gauges.get_or_create(&label("state", state))).inc_by(count as i64);
    }
    gauges
}

/// The OpenMetrics text of the totals so far, and of the grid as it is now.
pub fn render(jobs: &JobCounts, hosts: &[Host], room: Room) -> String {
    use HostState::*;
    let mut registry = Registry::with_prefix("rove");
    registry.register("jobs", "Jobs by state", by_state(jobs.by_state()));
    // A series that is absent would keep an alert on it from firing.
    let usual = [Up, Draining, Drained, Closed, Unreachable, Lost, Left].map(|state| (state, 0));
    let states = (hosts.iter().map(|host| (host.state, 1))).chain(usual);
    registry.register("hosts", "Hosts by state", by_state(states));

    let up = hosts.iter().filter(|host| host.state == Up);
    let sum = |of: fn(&Host) -> u32| up.clone().map(|host| u64::from(of(host))).sum();
    let mut gauge = |name, help, value: u64| registry.register(name, help, ConstGauge::new(value));
    let (cores, free_cores) = (sum(|it| it.cores), sum(|it| it.free_cores));
    let (free, stored, set_aside) = (room.disk_free_bytes, room.stored_bytes, room.set_aside_jobs);
    gauge("cores", "Cores of the hosts that are up", cores);
    gauge("free_cores", "Those that no job has", free_cores);
    gauge("disk_free_bytes", "Room on the data folder's disk", free);
    gauge("stored_bytes", "What the store has of all jobs", stored);
    gauge("set_aside_jobs", "Jobs only in the store", set_aside);

    let totals = TOTALS.clone();
    registry.register("events", "Events of jobs", totals.events);
    registry.register("pause_seconds", "How long jobs stood still", totals.pauses);
    registry.register("http_requests", "Requests answered", totals.requests);
    registry.register("http_response_seconds", "Time to an answer", totals.answers);
    registry.register("planning_seconds", "The planner's passes", totals.planning);
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry)
        .expect("a string takes any text");
    text
}
