mod moving;
mod properties;
mod ranks;
mod sharing;
mod world;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rove_protocol::CoreRange;

use super::*;

const GIB: u64 = 1 << 30;
static UNKNOWN: LazyLock<Scaling> = LazyLock::new(Scaling::default);

fn host(name: &str, cores: u32, free_cores: u32) -> HostInfo<'_> {
    HostInfo {
        name,
        site: "default",
        cores,
        free_cores,
        memory: 4 * GIB,
        free_memory: 4 * GIB,
        speed: 1.0,
        ..HostInfo::default()
    }
}

fn job(id: u64, cores: Cores) -> JobInfo<'static> {
    JobInfo {
        id: JobId(id),
        priority: 0,
        needs: Needs {
            cores,
            ranks: 1,
            rank_cores: 4096,
            rank_memory: 0,
            files_bytes: 0,
            by_admin: false,
        },
        past: Past::default(),
        allowed_hosts: &[],
        avoid: &[],
        breakdowns: 0,
        can_shrink: matches!(cores, Cores::Within(range) if range.min < range.max),
        throttle: None,
        wait: Wait::Brief,
        scaling: &UNKNOWN,
        used_memory: 0,
        reserves_memory: false,
        save_seconds: 1.0,
        seconds_left: None,
    }
}

fn within(min: u32, max: u32) -> Cores {
    Cores::Within(CoreRange { min, max })
}

/// With the ranks, unless there is only one.
fn describe(shares: &[Share]) -> String {
    let one = |share: &Share| format!("{} x{}", share.host, share.cores);
    let with_ranks = |share: &Share| format!("{} {:?}", one(share), share.ranks);
    match shares {
        [share] if share.ranks == [0] => one(share),
        _ => shares.iter().map(with_ranks).collect::<Vec<_>>().join(", "),
    }
}

/// One line a job, in the order of their ids.
fn outcome(hosts: &[HostInfo], pending: &[JobInfo]) -> Vec<String> {
    let plan = plan(&Snapshot {
        hosts: hosts.to_vec(),
        pending: pending.to_vec(),
        running: Vec::new(),
    });
    let placed = (plan.placements.iter()).map(|p| (p.job, describe(&p.shares)));
    let mut lines: Vec<_> = placed
        .chain(plan.waiting.iter().map(|(id, why)| (*id, why.to_string())))
        .collect();
    lines.sort();
    lines.into_iter().map(|(_, line)| line).collect()
}

#[test]
fn a_job_without_a_shape_takes_a_whole_idle_host() {
    let jobs = [job(1, Cores::WholeHost), job(2, Cores::WholeHost)];
    assert_eq!(
        outcome(&[host("a", 8, 7), host("b", 2, 2)], &jobs),
        [
            "b x2",
            "host a has 7 of its 8 cores free, and the job needs 8; \
             host b has 0 of its 2 cores free, and the job needs 2"
        ]
    );
}

#[test]
fn ranges_and_threads_get_the_most_that_there_is() {
    let hosts = [host("a", 2, 2), host("b", 8, 5)];
    assert_eq!(outcome(&hosts, &[job(1, within(2, 16))]), ["b x5"]);
    assert_eq!(outcome(&hosts, &[job(1, Cores::AtMost(4))]), ["b x4"]);
    assert_eq!(outcome(&hosts, &[job(1, Cores::AtMost(16))]), ["a x2"]);
}

#[test]
fn small_jobs_fill_a_host_before_they_break_into_another() {
    let jobs = [1, 2, 3].map(|id| job(id, within(1, 1)));
    let hosts = [host("a", 2, 2), host("b", 2, 2)];
    assert_eq!(outcome(&hosts, &jobs), ["a x1", "a x1", "b x1"]);
}

#[test]
fn memory_is_reserved() {
    let jobs = [(1, 3), (2, 3), (3, 5)].map(|(id, gib)| {
        let mut job = job(id, within(1, 1));
        job.needs.rank_memory = gib * GIB;
        job
    });
    assert_eq!(
        outcome(&[host("a", 8, 8)], &jobs),
        [
            "a x1",
            "host a has 1.0 GiB of memory free, and the job needs 3.0 GiB",
            "host a has only 4.0 GiB of the 5.0 GiB of memory needed"
        ]
    );
}

#[test]
fn named_hosts_bind_and_an_avoided_host_is_a_last_resort() {
    let (b, c) = (["b".to_string()], ["c".to_string()]);
    let mut jobs = [1, 2, 3, 4].map(|id| job(id, within(1, 1)));
    jobs[0].allowed_hosts = &b;
    jobs[1].allowed_hosts = &c;
    jobs[2].avoid = &b;
    jobs[3].avoid = &b;
    assert_eq!(
        outcome(&[host("a", 1, 1), host("b", 2, 2)], &jobs),
        ["b x1", "host c is not connected", "a x1", "b x1"]
    );
}

#[test]
fn a_higher_priority_goes_first_and_holds_a_host() {
    let mut jobs = [job(1, within(1, 1)), job(2, within(2, 2))];
    jobs[1].priority = 5;
    assert_eq!(outcome(&[host("a", 2, 2)], &jobs)[1], "a x2");
    assert_eq!(
        outcome(&[host("a", 2, 1)], &jobs)[0],
        "host a is held for job 2, which has a higher priority"
    );
}

#[test]
fn a_job_that_can_never_fit_holds_nothing() {
    let mut jobs = [job(1, within(64, 64)), job(2, within(1, 1))];
    jobs[0].priority = 5;
    assert_eq!(
        outcome(&[host("a", 2, 2)], &jobs),
        ["host a has only 2 of the 64 cores needed", "a x1"]
    );
}

#[test]
fn reasons_stay_short() {
    let jobs = [job(1, Cores::WholeHost)];
    assert!(outcome(&[], &jobs)[0].contains("rove agent"));
    let busy = vec![host("h", 2, 0); 1000];
    let reason = &outcome(&busy, &jobs)[0];
    assert!(
        reason.ends_with("996 more cannot take it either"),
        "{reason}"
    );
    assert!(reason.len() < 300);
}
