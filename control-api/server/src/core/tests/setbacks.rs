use rove_protocol::link::Blame;
use rove_protocol::rest::{HostState, Resume};
use rove_units::approximate_duration;

use super::*;
use crate::core::setbacks::back_off;
use crate::limits::{LARGER_HOST_PATIENCE, LONGEST_BACK_OFF, MOST_CRASHES};

impl Grid {
    /// Breaks the job's run, wherever it is. Gives the host.
    fn break_run(&mut self, id: JobId, blame: Blame) -> String {
        let host = self.job(id).hosts[0].clone();
        let report = Report {
            stage: Stage::Broken("its runner died".into()),
            blame,
            ..Report::loading(self.order(&host))
        };
        self.step(|core| core.hear(&host, link(&host), vec![report]));
        host
    }

    fn reason(&self, id: JobId) -> String {
        self.job(id).reason.unwrap()
    }
}

#[test]
fn no_number_of_a_host_s_faults_ends_a_job() {
    for checkpoints in [false, true] {
        let (mut grid, id) = Grid::with_job(&["a"]);
        for _ in 0..200 {
            if checkpoints {
                grid.commit(grid.order("a")).unwrap();
            }
            grid.break_run(id, Blame::Host);
            grid.pass(LONGEST_BACK_OFF, &["a"]);
        }
        assert_eq!(grid.standing(id), "pending [a] 201");
    }
}

#[test]
fn no_number_of_lost_hosts_ends_a_job() {
    let (mut grid, id) = Grid::with_job(&["a"]);
    for round in 0..200 {
        grid.pass(LEASE, &[]);
        grid.connect_as("a", |hello| hello.instance = round.to_string());
    }
    assert_eq!(grid.standing(id), "pending [a] 201");
}

#[test]
fn failing_attempts_are_spaced_out_until_a_host_comes() {
    let (mut grid, id) = Grid::with_job(&["a"]);
    grid.break_run(id, Blame::Host);
    for (attempt, seconds) in [(2, 1), (3, 2), (4, 4)] {
        assert_eq!(grid.standing(id), format!("pending [a] {attempt}"));
        grid.break_run(id, Blame::Host);
        let reason = grid.reason(id);
        let (pause, longest) = (back_off(id, attempt), Duration::from_secs(seconds));
        assert!((longest / 2..=longest).contains(&pause), "{pause:?}");
        let told = format!("pause of {}", approximate_duration(pause.as_secs_f64()));
        assert!(reason.contains(&told), "{reason}");
        assert!(reason.ends_with("on host a, its runner died"), "{reason}");
        grid.pass(pause - Duration::from_millis(1), &["a"]);
        assert_eq!(grid.standing(id), format!("pending [] {attempt}"));
        grid.pass(Duration::from_millis(1), &["a"]);
    }
    grid.break_run(id, Blame::Host);
    grid.connect("b");
    assert_eq!(grid.standing(id), "pending [a] 6");
}

#[test]
fn jobs_that_fail_together_come_back_apart_and_within_the_longest_pause() {
    let pauses: BTreeSet<Duration> = (1..=100).map(|id| back_off(JobId(id), 1000)).collect();
    assert_eq!(pauses.len(), 100);
    let allowed = LONGEST_BACK_OFF / 2..=LONGEST_BACK_OFF;
    assert!(pauses.iter().all(|pause| allowed.contains(pause)));
}

#[test]
fn a_job_tries_every_host_before_any_twice_and_is_suspended_if_it_kills_its_runner_on_them() {
    let hosts = ["a", "b", "c"];
    let mut grid = Grid::new(&hosts);
    let id = grid.submit(r#"{"cores": 1}"#);
    let mut tried = String::new();
    for _ in 0..MOST_CRASHES {
        tried += &grid.break_run(id, Blame::Job);
        grid.pass(LONGEST_BACK_OFF, &hosts);
    }
    assert_eq!(tried, "abcab");
    grid.restart_server();
    assert_eq!(grid.standing(id), "suspended [] 5");
    assert_eq!(
        grid.reason(id),
        "it has killed its runner 5 times since its last checkpoint, on hosts a,b,c, which are \
         well; the last time on host b, its runner died"
    );
    grid.connect("a");
    grid.resume(id).unwrap();
    grid.break_run(id, Blame::Job);
    assert_eq!(grid.standing(id), "pending [a] 7");
}

#[test]
fn crashes_on_one_host_prove_nothing() {
    let (mut grid, id) = Grid::with_job(&["a"]);
    for _ in 0..3 * MOST_CRASHES {
        grid.break_run(id, Blame::Job);
        grid.pass(LONGEST_BACK_OFF, &["a"]);
    }
    assert_eq!(grid.standing(id), "pending [a] 16");
}

#[test]
fn a_job_that_is_killed_for_memory_waits_for_a_larger_host() {
    let (mut grid, id) = Grid::with_job(&["a"]);
    grid.break_run(id, Blame::Memory);
    grid.pass(LARGER_HOST_PATIENCE / 2, &["a"]);
    assert_eq!(grid.standing(id), "pending [] 1");
    assert!(grid.reason(id).contains("waits for a larger host"));
    grid.pass(LARGER_HOST_PATIENCE / 2, &["a"]);
    assert_eq!(grid.standing(id), "pending [a] 2");
    grid.break_run(id, Blame::Memory);
    grid.connect("b");
    assert_eq!(grid.standing(id), "pending [] 2");
    grid.connect_as("c", |hello| hello.memory_bytes *= 2);
    assert_eq!(grid.standing(id), "pending [c] 3");
}

#[test]
fn an_ailing_host_keeps_its_jobs_and_takes_no_others() {
    let (mut grid, id) = Grid::with_job(&["a"]);
    grid.say("a", ToServer::Health(Some("its disk is full".into())));
    let queued = grid.submit(r#"{"cores": 1}"#);
    let host = grid.core.host("a").unwrap();
    assert_eq!(host.state, HostState::Closed);
    assert_eq!(host.reason.unwrap(), "its disk is full");
    assert_eq!(grid.reason(queued), "host a is closed: its disk is full");
    assert_eq!(
        (grid.standing(id), grid.planned(id).len()),
        ("running [a] 1".into(), 0)
    );
    grid.say("a", ToServer::Health(None));
    assert_eq!(grid.standing(queued), "pending [a] 1");
}

#[test]
fn a_host_that_cannot_confine_takes_only_admins_jobs() {
    let (mut grid, id) = Grid::with_job(&["a"]);
    grid.connect_as("b", |hello| hello.admins_only = true);
    assert_eq!(grid.migrate(id, "b"), Err(Code::HostUnavailable));
    let users = grid.submit(r#"{"cores": 2}"#);
    assert!(grid.reason(users).contains("host b cannot confine jobs"));
    let by_admin = Submission {
        by_admin: true,
        ..Submission::default()
    };
    let admins = grid.step(|core| core.submit(by_admin));
    assert_eq!(grid.standing(admins), "pending [b] 1");
}

#[test]
fn a_job_whose_last_checkpoint_is_damaged_keeps_it_until_its_user_gives_it_up() {
    let (mut grid, id) = Grid::with_job(&["a"]);
    grid.commit(grid.order("a")).unwrap();
    grid.break_run(id, Blame::Host);
    grid.step(|core| core.fall_back(id, Attempt(2), "a chunk is damaged"))
        .unwrap();
    assert_eq!(grid.standing(id), "suspended [] 2");
    assert!(grid.reason(id).contains("--from-start"));
    assert_eq!(grid.job(id).last_checkpoint, Some(1));
    let from_start = Resume {
        from_start: true,
        time: None,
    };
    grid.ask(id, Request::Resume(from_start)).unwrap();
    assert_eq!(grid.order("a").origin, Origin::Beginning);
    assert_eq!(grid.cuts.last(), Some(&[0, 0]));
}

#[test]
fn jobs_that_outgrow_their_host_s_memory_leave_it_youngest_first() {
    let mut grid = Grid::new(&[]);
    grid.connect_as("a", |hello| hello.cores = 4);
    let specs = [r#"{"cores": 1}"#, r#"{"cores": 1}"#, r#"{"cores": 1}"#];
    let ids = specs.map(|spec| grid.submit(spec));
    let reserved = grid.submit(r#"{"cores": 1, "memory": "1G"}"#);
    let report = |&order: &Order| {
        let mut report = Report::loading(order);
        (report.stage, report.status.usage.memory_bytes) = (Stage::Started, 4 << 30);
        report.status.resident_bytes = Some(3 << 30);
        report
    };
    let reports = grid.orders[&link("a")].iter().map(report).collect();
    grid.step(|core| core.hear("a", link("a"), reports));
    let cause = "stops: the jobs of host a use more than its 8.0 GiB of memory";
    assert_eq!(grid.planned(ids[2]).len(), 1);
    assert!(grid.planned(ids[2])[0].starts_with(cause));
    for staying in [ids[0], ids[1], reserved] {
        assert_eq!(grid.planned(staying), [""; 0]);
    }
}
