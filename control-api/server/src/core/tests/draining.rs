//! Hosts that are drained, leave, or come to the end of their reservation.

use rove_protocol::link::{Listener, Notice, Secret};
use rove_protocol::rest::{HostState, Offer};

use super::*;
use crate::core::limits::{LEAVING_TIME, LOST_HOST_KEPT_FOR};

const SECOND: Duration = Duration::from_secs(1);
const HOUR: Duration = Duration::from_secs(3600);

impl Grid {
    fn drain(&mut self, host: &str) {
        self.step(|core| core.drain(host)).unwrap();
    }

    fn host_state(&self, host: &str) -> HostState {
        self.core.host(host).unwrap().state
    }

    fn reserve(&mut self, host: &str, time: Duration) {
        self.connect_as(host, |hello| hello.time_left = Some(time));
    }

    fn report_size(&mut self, host: &str, bytes: u64) {
        let mut report = Report::loading(self.order(host));
        report.stage = Stage::Started;
        (report.status.data_bytes, report.status.usage.memory_bytes) = (bytes, bytes);
        self.step(|core| core.hear(host, link(host), vec![report]));
    }
}

#[test]
fn a_drained_host_s_job_moves_though_it_was_put_there() {
    let (mut grid, id) = Grid::with_job(&["a", "b"]);
    grid.drain("a");
    assert_eq!(grid.host_state("a"), HostState::Draining);
    grid.obey(&["a", "b"]);
    assert_eq!(grid.standing(id), "running [b] 2");
    assert_eq!(grid.planned(id), ["moves to host b: host a is drained"]);
    let told = &grid.events.last().unwrap().1.message;
    assert!(told.ends_with("because host a is drained"), "{told}");
    assert_eq!(grid.host_state("a"), HostState::Drained);
    assert_eq!(grid.migrate(id, "a"), Err(Code::HostUnavailable));
    assert_eq!(grid.core.drain("z").unwrap_err().code, Code::NoSuchHost);
}

#[test]
fn with_nowhere_to_go_a_job_waits_and_the_drain_outlives_the_server() {
    let (mut grid, id) = Grid::with_job(&["a"]);
    grid.drain("a");
    grid.obey(&["a"]);
    grid.restart_server();
    grid.connect("a");
    assert_eq!(grid.standing(id), "pending [] 1");
    assert_eq!(grid.job(id).reason.unwrap(), "host a is drained");
    grid.step(|core| core.undrain("a")).unwrap();
    assert_eq!(grid.order("a").origin, Origin::Checkpoint(1));
    assert!(!grid.has_lost_work());
}

#[test]
fn a_resized_job_takes_fewer_cores_elsewhere_and_grows_back() {
    let (mut grid, id) = Grid::with_job(&["a", "b"]);
    let other = grid.submit(r#"{"cores": 1, "host": "b"}"#);
    grid.ask(id, Request::Resize { cores: 2 }).unwrap();
    grid.obey(&["a", "b"]);
    grid.drain("a");
    grid.obey(&["a", "b"]);
    assert_eq!(
        (&*grid.standing(id), grid.job(id).cores),
        ("running [b] 2", 1)
    );
    grid.ask(other, Request::Cancel).unwrap();
    grid.obey(&["b"]);
    assert_eq!(grid.job(id).cores, 2);
}

#[test]
fn a_move_that_fails_becomes_a_stop_and_a_stop_that_fails_is_tried_later() {
    let (mut grid, id) = Grid::with_job(&["a", "b"]);
    grid.drain("a");
    grid.report("b", Stage::Broken("disk full".into()));
    assert_eq!(
        (grid.goals("a"), grid.goals("b")),
        (vec![Goal::Hold], vec![])
    );
    let (request, reason) = (grid.order("a").request, "disk full".into());
    let notice = Notice::CheckpointFailed {
        request,
        reason,
        is_lasting: false,
    };
    grid.step(|core| core.notice(id, Attempt(1), notice))
        .unwrap();
    grid.pass(SECOND, &["a", "b"]);
    assert_eq!(grid.goals("a"), [Goal::Run]);
    assert!(
        grid.core
            .host("a")
            .unwrap()
            .reason
            .unwrap()
            .contains("job 1 could not be saved")
    );
    grid.pass(SECOND, &["a", "b"]);
    grid.obey(&["a", "b"]);
    assert_eq!(grid.standing(id), "running [b] 2");
}

#[test]
fn draining_a_move_s_target_calls_it_off() {
    let (mut grid, id) = Grid::with_job(&["a", "b"]);
    grid.migrate(id, "b").unwrap();
    grid.drain("b");
    assert_eq!(grid.standing(id), "running [a] 1");
    assert_eq!(grid.host_state("b"), HostState::Drained);
}

#[test]
fn a_leaving_agent_is_let_go_once_its_job_has_moved() {
    let (mut grid, id) = Grid::with_job(&["a", "b"]);
    grid.say(
        "a",
        ToServer::Leaving {
            time_left: 20 * SECOND,
        },
    );
    assert_eq!(grid.messages, []);
    grid.obey(&["a", "b"]);
    assert_eq!(grid.messages, [(link("a"), ToAgent::Drained)]);
    grid.say("a", ToServer::Goodbye);
    assert_eq!(grid.standing(id), "running [b] 2");
    assert!(!grid.has_lost_work());
    grid.connect_as("a", |hello| hello.instance = "second".into());
    assert_eq!(grid.host_state("a"), HostState::Up);
}

#[test]
fn a_move_that_would_come_too_late_gives_way_to_a_stop() {
    for is_loading in [false, true] {
        let (mut grid, id) = Grid::with_job(&["a", "b"]);
        grid.say(
            "a",
            ToServer::Leaving {
                time_left: 20 * SECOND,
            },
        );
        if is_loading {
            grid.prepare_targets();
            grid.commit(grid.order("a")).unwrap();
        }
        grid.pass(10 * SECOND, &["a", "b"]);
        grid.obey(&["a"]);
        assert_eq!(grid.messages, [(link("a"), ToAgent::Drained)]);
        assert_eq!(grid.standing(id), "pending [b] 2");
        assert!(!grid.has_lost_work());
    }
}

#[test]
fn a_job_outlives_a_hundred_reservations() {
    let mut grid = Grid::new(&[]);
    let id = grid.submit("{}");
    for turn in 1..=101 {
        grid.connect_as("a", |it| {
            (it.instance, it.time_left) = (turn.to_string(), Some(HOUR))
        });
        grid.obey(&["a"]);
        grid.pass(HOUR - LEAVING_TIME - SECOND, &["a"]);
        assert_eq!(grid.standing(id), format!("running [a] {turn}"));
        grid.pass(SECOND, &["a"]);
        grid.obey(&["a"]);
        assert_eq!(
            grid.job(id).reason.unwrap(),
            "host a is at the end of its reservation"
        );
        grid.say("a", ToServer::Goodbye);
        assert_eq!(grid.core.hosts(), []);
    }
    assert!(!grid.has_lost_work());
}

#[test]
fn a_large_job_leaves_earlier_and_shuns_a_short_reservation() {
    let mut grid = Grid::new(&[]);
    grid.reserve("a", HOUR);
    let id = grid.submit("{}");
    grid.report_size("a", 4 << 30);
    grid.reserve("b", HOUR);
    grid.pass(HOUR - 200 * SECOND, &["a", "b"]);
    assert_eq!(grid.goals("a"), [Goal::Hold]);
    assert_eq!(
        grid.planned(id),
        ["stops: host a is at the end of its reservation, and no other has room now"]
    );
}

#[test]
fn demand_counts_a_reservation_that_is_about_to_end() {
    let mut grid = Grid::new(&[]);
    grid.submit(r#"{"host": "a"}"#);
    grid.reserve("a", HOUR);
    grid.obey(&["a"]);
    let offer = |cores, ahead_seconds| Offer {
        cores,
        ahead_seconds,
        ..Offer::default()
    };
    let agents = |ahead| grid.core.demand(&offer(2, ahead)).unwrap().agents;
    assert_eq!([agents(60), agents(3600)], [0, 1]);
    assert_eq!(grid.core.demand(&offer(2, 0)).unwrap().hosts, ["a"]);
    assert_eq!(
        grid.core.demand(&offer(0, 0)).unwrap_err().code,
        Code::BadRequest
    );
}

#[test]
fn long_lost_hosts_are_forgotten_unless_they_are_drained() {
    let mut grid = Grid::new(&["a", "b", "c"]);
    grid.drain("b");
    grid.pass(LOST_HOST_KEPT_FOR, &["c"]);
    assert!(grid.core.hosts().iter().map(|it| &it.name).eq(["b", "c"]));
}

#[test]
fn ranks_that_stay_are_counted_twice_during_a_move() {
    let mut grid = Grid::new(&["a", "b", "c"]);
    let id = grid.submit(r#"{"ranks": 2, "cores": 2, "host": ["a", "b"]}"#);
    for host in ["a", "b"] {
        grid.report_size(host, 5 << 30);
    }
    assert_eq!(grid.migrate(id, "b,c"), Err(Code::NoRoom));
    for host in ["a", "b"] {
        grid.report_size(host, 3 << 30);
    }
    grid.migrate(id, "b,c").unwrap();
    assert_eq!(grid.core.host("b").unwrap().free_memory_bytes, 2 << 30);
}

#[test]
fn hosts_of_one_site_measure_their_link_once() {
    let mut grid = Grid::new(&["a", "b"]);
    grid.connect_as("c", |hello| hello.site = "far".into());
    let listener = |port: u16| Listener {
        encrypted: true,
        address: ([127, 0, 0, 1], port).into(),
        secret: Secret([0; 32]),
    };
    for (host, port) in [("a", 1), ("c", 3), ("b", 2), ("b", 2)] {
        grid.say(host, ToServer::Answering(listener(port)));
    }
    let asked =
        [("b", 1), ("a", 2)].map(|(host, port)| (link(host), ToAgent::Measure(listener(port))));
    assert_eq!(grid.messages, asked);
    for (latency_seconds, is_taken) in [(f64::NAN, false), (1e-4, true)] {
        let measured = rest::Link {
            latency_seconds,
            bytes_per_second: 1e9,
        };
        grid.say("a", ToServer::Measured(measured));
        assert_eq!(grid.core.host("a").unwrap().link.is_some(), is_taken);
    }
}
