//! Jobs over several hosts.

use rove_protocol::link::{Listener, Secret};

use super::*;
use crate::limits::DISCONNECTION_TIMEOUT;

impl Grid {
    /// With ranks 0 and 1 on one core of host a, and ranks 2 and 3 on one of b.
    fn spread() -> (Self, JobId) {
        let mut grid = Self::new(&["a", "b", "c"]);
        let id =
            grid.submit(r#"{"name": "malleable", "ranks": 4, "cores": 2, "host": ["a", "b"]}"#);
        grid.all(Stage::Started);
        (grid, id)
    }

    /// On each host that has one, the order of the newest attempt.
    fn newest(&self) -> Vec<(&'static str, Order)> {
        let orders = |host| {
            self.orders[&link(host)]
                .iter()
                .map(move |order| (host, *order))
        };
        let mut all: Vec<_> = ["a", "b", "c"].into_iter().flat_map(orders).collect();
        let attempt = all.iter().map(|(_, order)| order.run.attempt).max();
        all.retain(|(_, order)| Some(order.run.attempt) == attempt);
        all
    }

    fn all(&mut self, stage: Stage) {
        for (host, order) in self.newest() {
            self.report_on(host, order, stage.clone());
        }
    }

    fn tell(&mut self, host: &str, change: impl FnOnce(&mut Report)) {
        let mut report = Report::loading(self.order(host));
        report.stage = Stage::Started;
        change(&mut report);
        self.step(|core| core.hear(host, link(host), vec![report]));
    }

    /// Takes a migration through this many of its three phases.
    fn proceed(&mut self, steps: std::ops::Range<usize>) {
        for step in steps {
            match step {
                0 => self.commit(self.order("a")).unwrap(),
                1 => self.all(Stage::Ready),
                _ => self.all(Stage::Started),
            }
        }
    }

    fn placement(&self, id: JobId) -> String {
        let shares = self.job(id).placement.into_iter();
        shares
            .map(|it| format!("{}x{}{:?}", it.host, it.cores, it.ranks))
            .collect()
    }

    fn serials(&self) -> [u64; 2] {
        ["a", "b"].map(|host| self.order(host).round.unwrap().serial)
    }
}

fn lost_the_other() -> Stage {
    Stage::Disconnected("lost the other part".into())
}

#[test]
fn parts_gather_with_the_home_s_secret_which_is_not_stored() {
    let (mut grid, id) = Grid::spread();
    for (host, byte) in [("b", 222), ("a", 111)] {
        assert!(!grid.order("a").gathered);
        let (address, secret) = (([127, 0, 0, 1], byte.into()).into(), Secret([byte; 32]));
        grid.tell(host, |report| {
            report.listener = Some(Listener {
                address,
                secret,
                encrypted: true,
            })
        });
    }
    assert!(grid.order("a").gathered && grid.order("b").gathered);
    let job = grid.core.job(id).unwrap();
    let group = job.group(job.run_of(Attempt(1)).unwrap()).unwrap();
    assert_eq!(
        (group.secret, group.addresses[1].port()),
        (Secret([111; 32]), 222)
    );
    assert!(!serde_json::to_string(job.record()).unwrap().contains("111"));
    assert_eq!(format!("{:?}", group.secret), "Secret(..)");
}

#[test]
fn the_next_round_waits_for_every_part_and_serves_all_requests() {
    let (mut grid, id) = Grid::spread();
    grid.tell("b", |report| report.checkpoint_due = true);
    assert_eq!(grid.serials(), [1, 1]);
    let requests = [(); 3].map(|()| grid.ask(id, Request::Checkpoint).unwrap());
    grid.tell("a", |report| report.rounds_over = 1);
    grid.restart_server();
    for host in ["a", "b"] {
        grid.connect(host);
    }
    grid.tell("a", |report| report.rounds_over = 1);
    assert_eq!(grid.serials(), [1, 1]);
    grid.tell("b", |report| report.rounds_over = 1);
    assert_eq!(grid.serials(), [2, 2]);
    assert_eq!(grid.order("a").round.unwrap().request, requests[2]);
    for host in ["a", "b"] {
        grid.tell(host, |report| report.rounds_over = 2);
    }
    assert_eq!(grid.serials(), [2, 2]);
}

#[test]
fn the_point_of_no_return_waits_for_every_target() {
    let (mut grid, id) = Grid::spread();
    grid.migrate(id, "b,c").unwrap();
    grid.proceed(0..1);
    assert_eq!(grid.goals("b"), [Goal::Hold, Goal::Load]);
    assert_eq!(grid.free_cores(), [1, 1, 1]);
    grid.report("c", Stage::Ready);
    assert_eq!(grid.standing(id), "migrating [ab] 1");
    grid.proceed(1..3);
    assert_eq!(grid.standing(id), "running [cb] 2");
    let told = &grid.events.last().unwrap().1.message;
    assert!(
        told.starts_with("ranks 0-1 moved from host a to host c; ranks 2-3 stayed"),
        "{told}"
    );
}

#[test]
fn the_job_outlives_any_host_at_any_step_of_a_move() {
    for (steps, dead) in (0..3).flat_map(|steps| ["a", "b", "c"].map(|dead| (steps, dead))) {
        let (mut grid, id) = Grid::spread();
        grid.migrate(id, "b,c").unwrap();
        grid.proceed(0..steps);
        grid.restart_server();
        for host in ["a", "b", "c"] {
            grid.connect(host);
        }
        let mut alive = vec!["a", "b", "c"];
        alive.retain(|host| *host != dead);
        grid.pass(LEASE, &alive);
        grid.orders.insert(link(dead), Vec::new());
        grid.all(Stage::Started);
        let job = grid.job(id);
        let is_unharmed = (steps < 2 && dead == "c") || (steps == 2 && dead == "a");
        assert_eq!(
            (job.state, job.cores),
            (JobState::Running, 2),
            "{steps} {dead}"
        );
        assert!(!job.hosts.contains(&dead.into()));
        assert_eq!(grid.cuts.is_empty(), is_unharmed, "{steps} {dead}");
    }
}

#[test]
fn a_disconnection_is_blamed_on_the_part_that_is_silent() {
    let silences: [fn(&mut Grid); 2] = [
        |grid| grid.step(|core| core.disconnect("a", link("a"))),
        |grid| grid.pass(DISCONNECTION_TIMEOUT, &["a", "b", "c"]),
    ];
    for silence in silences {
        let (mut grid, id) = Grid::spread();
        let order = grid.order("b");
        grid.report("b", lost_the_other());
        assert_eq!(grid.ask(id, Request::Checkpoint), Err(Code::WrongState));
        silence(&mut grid);
        grid.report_on("b", order, lost_the_other());
        assert_eq!(grid.job(id).attempt, Attempt(2));
        assert!(
            grid.events
                .iter()
                .any(|(_, it)| it.message == "its other hosts lost host a")
        );
    }
}

#[test]
fn the_job_ends_once_every_part_has_handed_in_its_output() {
    let (mut grid, id) = Grid::spread();
    grid.finish(grid.order("a"), exited(255)).unwrap();
    grid.report("a", Stage::Broken("its supervisor has stopped".into()));
    grid.pass(LEASE, &["b", "c"]);
    assert_eq!(grid.standing(id), "running [ab] 1");
    grid.report("b", lost_the_other());
    assert_eq!(grid.standing(id), "failed [ab] 1");
    assert_eq!(grid.job(id).exit_code, Some(255));
}

#[test]
fn the_home_is_cancelled_first_and_a_refusal_elsewhere_is_the_result() {
    let (mut grid, id) = Grid::spread();
    grid.ask(id, Request::Cancel).unwrap();
    assert_eq!(
        [grid.goals("a"), grid.goals("b")],
        [[Goal::Cancel], [Goal::Hold]]
    );
    for host in ["a", "b"] {
        assert_eq!(grid.goals(host), [Goal::Cancel]);
        grid.finish(grid.order(host), Finish::cancelled()).unwrap();
    }
    assert_eq!(grid.job(id).state, JobState::Cancelled);

    let (mut grid, id) = Grid::spread();
    grid.finish(grid.order("b"), Finish::failed("too many threads"))
        .unwrap();
    grid.finish(grid.order("a"), Finish::cancelled()).unwrap();
    assert_eq!(grid.job(id).reason.unwrap(), "too many threads");
}

#[test]
fn a_stranded_job_may_have_its_own_cores_again() {
    let mut grid = Grid::new(&["a", "b"]);
    let id = grid.submit(r#"{"ranks": 4, "cores": 4}"#);
    grid.pass(LEASE, &["b"]);
    assert_eq!(grid.standing(id), "pending [] 1");
    grid.connect("c");
    assert_eq!(grid.placement(id), "cx2[0, 1]bx2[2, 3]");
}

#[test]
fn leaving_ranks_keep_their_host_until_they_have_left() {
    let (mut grid, id) = Grid::spread();
    let adapt = |ranks| Request::Adapt { ranks, cores: None };
    grid.ask(id, adapt(1)).unwrap();
    grid.proceed(0..2);
    grid.tell("a", |_| {});
    grid.tell("b", |report| report.status.is_adapting = true);
    assert_eq!(
        (grid.job(id).ranks, &*grid.placement(id)),
        (4, "ax1[0, 1]bx1[2, 3]")
    );
    assert_eq!(grid.ask(id, adapt(3)), Err(Code::WrongState));

    // The checkpoint has all four, so they need a host again after a breakdown.
    grid.report("b", Stage::Broken("its runner died".into()));
    assert_eq!(grid.placement(id), "ax1[0, 1, 2, 3]");
    grid.all(Stage::Started);
    assert_eq!((grid.job(id).ranks, &*grid.placement(id)), (1, "ax1[0]"));
    assert!(grid.has_event(&EventKind::Adapted { ranks: 1 }));
}

#[test]
fn impossible_changes_of_ranks_and_hosts_are_refused() {
    let (mut grid, id) = Grid::spread();
    let adapt = |ranks, cores| Request::Adapt { ranks, cores };
    assert_eq!(grid.migrate(id, "b,a,b"), Err(Code::WrongState));
    assert_eq!(grid.migrate(id, "a,b,c,d,e"), Err(Code::TooFewRanks));
    assert_eq!(grid.ask(id, adapt(2, Some(3))), Err(Code::TooFewThreads));
    assert_eq!(grid.ask(id, adapt(8, Some(7))), Err(Code::NoRoom));
    let rigid = grid.submit(r#"{"ranks": 2}"#);
    assert_eq!(grid.ask(rigid, adapt(3, None)), Err(Code::NotMalleable));
}

#[test]
fn a_failed_move_s_target_is_not_taken_for_the_next_attempt() {
    let (mut grid, id) = Grid::spread();
    grid.migrate(id, "b,c").unwrap();
    grid.proceed(0..1);
    let target = grid.order("c").run;
    grid.say("a", ToServer::Goodbye);
    let next = ["b", "c"]
        .iter()
        .find_map(|host| grid.orders[&link(host)].first())
        .unwrap()
        .run;
    assert_eq!(next.attempt, target.attempt);
    assert_ne!(next, target);
}
