//! What the planner does to running jobs by itself, and when it is asked.

use super::*;
use crate::core::limits::{OVERDUE_AFTER, PASSABLE_FOR, REST, TURN, UNPACED_GRID};

const SECOND: Duration = Duration::from_secs(1);

impl Grid {
    fn start(&mut self, spec: &str, hosts: &[&str]) -> JobId {
        let id = self.submit(spec);
        self.obey(hosts);
        id
    }

    fn end(&mut self, id: JobId) {
        let attempt = self.job(id).attempt;
        self.step(|core| core.finish((id, attempt), 0, exited(0)))
            .unwrap();
    }
}

#[test]
fn a_newcomer_gets_a_core_only_once_it_has_been_given_up() {
    let mut grid = Grid::new(&["a"]);
    let wide = grid.start(r#"{"cores": "1..2"}"#, &["a"]);
    let next = grid.submit(r#"{"cores": 1}"#);
    assert_eq!((grid.order("a").cores, grid.goals("a").len()), (1, 1));
    assert_eq!(
        grid.job(next).reason.unwrap(),
        "room is being made for it on host a"
    );
    grid.obey(&["a"]);
    assert_eq!(grid.standing(next), "running [a] 1");
    grid.end(next);
    grid.obey(&["a"]);
    assert_eq!((grid.job(wide).cores, grid.planned(wide).len()), (2, 2));
}

#[test]
fn a_user_s_resize_and_hosts_are_left_alone() {
    let mut grid = Grid::new(&["a"]);
    let id = grid.start(r#"{"cores": "1..2", "host": "a"}"#, &["a"]);
    for cores in [1, 2] {
        grid.ask(id, Request::Resize { cores }).unwrap();
        grid.obey(&["a"]);
        assert_eq!(grid.job(id).cores, cores);
    }
    grid.connect_as("b", |hello| hello.speed = 10.0);
    grid.submit(r#"{"cores": 1, "host": "a"}"#);
    grid.pass(REST * 100, &["a", "b"]);
    assert_eq!(grid.planned(id), [""; 0]);
}

#[test]
fn a_speedup_curve_moves_a_core_to_the_job_that_gains() {
    let mut grid = Grid::new(&[]);
    grid.connect_as("a", |hello| hello.cores = 4);
    let ids = [(); 2].map(|()| grid.start(r#"{"cores": "1..4"}"#, &["a"]));
    assert_eq!(ids.map(|id| grid.job(id).cores), [2, 2]);
    grid.step(|core| core.set_scaling(ids[0], vec![(1, 1.0), (4, 1.05)]));
    grid.obey(&["a"]);
    assert_eq!(ids.map(|id| grid.job(id).cores), [1, 3]);
    grid.end(ids[1]);
    grid.obey(&["a"]);
    assert_eq!(grid.job(ids[0]).cores, 1);
}

#[test]
fn an_outranked_job_loses_nothing_and_resumes_by_itself_also_after_a_restart() {
    for restarts_while_saving in [true, false] {
        let mut grid = Grid::new(&["a"]);
        let low = grid.start("{}", &["a"]);
        let high = grid.submit(r#"{"priority": 1}"#);
        if !restarts_while_saving {
            grid.obey(&["a"]);
        }
        grid.restart_server();
        grid.connect("a");
        grid.obey(&["a"]);
        assert_eq!(grid.standing(low), "suspended [] 1");
        assert!(
            grid.job(low)
                .reason
                .unwrap()
                .contains("job 2 has a higher priority")
        );
        grid.end(high);
        assert_eq!(grid.order("a").origin, Origin::Checkpoint(1));
        assert!(!grid.has_lost_work());
    }
}

#[test]
fn a_user_s_suspension_outlasts_the_planner_s() {
    for is_saved in [false, true] {
        let mut grid = Grid::new(&["a"]);
        let low = grid.start("{}", &["a"]);
        let high = grid.submit(r#"{"priority": 1}"#);
        if is_saved {
            grid.obey(&["a"]);
        }
        grid.ask(low, Request::Suspend).unwrap();
        grid.obey(&["a"]);
        grid.end(high);
        assert_eq!(grid.job(low).reason.unwrap(), "suspended by request");
    }
}

#[test]
fn a_job_that_is_still_loading_makes_way_at_once() {
    let mut grid = Grid::new(&["a"]);
    let low = grid.submit("{}");
    grid.report("a", Stage::Loading);
    let high = grid.submit(r#"{"priority": 1}"#);
    grid.pass(Duration::ZERO, &["a"]);
    assert_eq!(
        [low, high].map(|id| grid.standing(id)),
        ["suspended [] 1", "pending [a] 1"]
    );
}

#[test]
fn a_large_job_is_passed_only_for_a_while() {
    let mut grid = Grid::new(&["a"]);
    let first = grid.start(r#"{"cores": 1}"#, &["a"]);
    let large = grid.submit(r#"{"cores": 2}"#);
    grid.pass(PASSABLE_FOR, &["a"]);
    let late = grid.submit(r#"{"cores": 1}"#);
    assert!(grid.job(late).reason.unwrap().contains("held for job 2"));
    grid.end(first);
    assert_eq!(grid.standing(large), "pending [a] 1");
}

#[test]
fn a_job_that_higher_priorities_keep_passing_gets_a_turn() {
    let mut grid = Grid::new(&["a"]);
    let low = grid.start("{}", &["a"]);
    let high = [(); 3].map(|()| grid.start(r#"{"priority": 100}"#, &["a"]));
    grid.pass(OVERDUE_AFTER - SECOND, &["a"]);
    grid.end(high[0]);
    grid.pass(SECOND, &["a"]);
    assert_eq!(grid.standing(low), "suspended [] 1");
    grid.end(high[1]);
    for (time, standing) in [(TURN - SECOND, "running [a] 2"), (SECOND, "suspended [] 2")] {
        grid.pass(time, &["a"]);
        grid.obey(&["a"]);
        assert_eq!(grid.standing(low), standing);
    }
    assert_eq!(grid.standing(high[2]), "running [a] 1");
}

#[test]
fn a_job_rests_twice_as_long_after_each_move() {
    let mut grid = Grid::new(&["a"]);
    let id = grid.start("{}", &["a"]);
    let hosts = ["a", "b", "c"];
    for moves in 1..3 {
        let (up, rest) = (&hosts[..=moves], REST * moves as u32);
        grid.connect_as(hosts[moves], |hello| hello.speed = 2.0 * moves as f64);
        grid.pass(rest - SECOND, up);
        assert_eq!(grid.planned(id).len(), moves - 1);
        grid.pass(SECOND, up);
        grid.obey(up);
        assert_eq!(grid.job(id).hosts, [hosts[moves]]);
    }
}

#[test]
fn steady_reports_ticks_and_checkpoints_call_for_no_pass() {
    let (mut grid, id) = Grid::with_job(&["a", "b"]);
    grid.submit(r#"{"cores": 64}"#);
    grid.pass(PASSABLE_FOR, &["a", "b"]);
    let passes = grid.passes;
    for _ in 0..20 {
        grid.report("a", Stage::Started);
        grid.commit(grid.order("a")).unwrap();
        grid.step(|core| core.set_scaling(id, Vec::new()));
        grid.pass(LEASE / 2, &["a", "b"]);
    }
    assert_eq!(grid.passes, passes);
}

#[test]
fn a_large_grid_takes_its_changes_in_batches() {
    let mut grid = Grid::new(&["a"]);
    grid.submit(&format!(r#"{{"array": "0-{UNPACED_GRID}", "cores": 64}}"#));
    let passes = grid.passes;
    let ids = [(); 2].map(|()| grid.submit(r#"{"cores": 1}"#));
    grid.pass(SECOND / 10, &["a"]);
    assert_eq!(grid.passes, passes + 1);
    assert_eq!(ids.map(|id| grid.job(id).cores), [1, 1]);
}

#[test]
fn a_dry_run_changes_nothing_and_says_what_the_request_then_does() {
    let (mut grid, id) = Grid::with_job(&["a", "b"]);
    let (events, to) = (grid.events.len(), vec!["b".to_string()]);
    let resize = |cores| grid.core.dry_run(id, Request::Resize { cores });
    assert_eq!(resize(3).unwrap_err().code, Code::TooFewThreads);
    assert_eq!(
        resize(2).map(|it| (it.cores, it.move_seconds)),
        Ok((2, 0.0))
    );
    let preview = grid
        .step(|core| core.dry_run(id, Request::Migrate { to }))
        .unwrap();
    assert_eq!(preview.reason, "it would have 1 core on host b");
    assert_eq!(grid.events.len(), events);
    grid.migrate(id, "b").unwrap();
    grid.obey(&["a", "b"]);
    assert_eq!(grid.job(id).placement, preview.placement);
}

#[test]
fn a_late_report_on_a_job_that_has_ended_calls_for_no_pass() {
    let (mut grid, _) = Grid::with_job(&["a"]);
    let order = grid.order("a");
    grid.finish(order, exited(0)).unwrap();
    let passes = grid.passes;
    grid.report_on("a", order, Stage::Started);
    assert_eq!(grid.passes, passes);
}
