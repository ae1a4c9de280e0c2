//! What users are told of jobs and hosts is what holds.

use rove_protocol::rest::{HostState, RequestKind};

use super::*;

const SECOND: Duration = Duration::from_secs(1);

impl Grid {
    fn last_event(&self) -> &Event {
        &self.events.last().unwrap().1
    }
}

#[test]
fn a_job_lists_exactly_the_requests_that_its_state_allows() {
    use RequestKind::*;
    type Step = fn(&mut Grid, JobId);
    let outrank: Step = |grid, _| {
        grid.submit(r#"{"priority": 5, "host": "a"}"#);
        grid.obey(&["a"]);
    };
    let suspend: Step = |grid, id| {
        grid.ask(id, Request::Suspend).unwrap();
        grid.obey(&["a"]);
    };
    let stages: [(Step, &[RequestKind]); 8] = [
        (|_, _| {}, &[Migrate, Resize, Checkpoint, Suspend, Cancel]),
        (|grid, id| _ = grid.migrate(id, "b"), &[Cancel]),
        (|grid, id| _ = grid.ask(id, Request::Suspend), &[Cancel]),
        (suspend, &[Migrate, Resize, Resume, Cancel]),
        (outrank, &[Migrate, Resize, Suspend, Resume, Cancel]),
        (
            |grid, _| grid.pass(LEASE, &[]),
            &[Migrate, Resize, Suspend, Cancel],
        ),
        (
            |grid, _| _ = grid.finish(grid.order("a"), exited(3)),
            &[Resume, Remove],
        ),
        (
            |grid, _| _ = grid.finish(grid.order("a"), exited(0)),
            &[Remove],
        ),
    ];
    for (stage, allowed) in stages {
        for kind in RequestKind::ALL {
            let (mut grid, id) = Grid::with_job(&["a", "b"]);
            stage(&mut grid, id);
            assert_eq!(grid.job(id).requests, allowed);
            let refusal = match kind {
                Migrate => grid.migrate(id, "b").err(),
                Resize => grid.ask(id, Request::Resize { cores: 1 }).err(),
                Checkpoint => grid.ask(id, Request::Checkpoint).err(),
                Suspend => grid.ask(id, Request::Suspend).err(),
                Resume => grid.resume(id).err(),
                Cancel => grid.ask(id, Request::Cancel).err(),
                Remove => grid.core.remove(id).err().map(|problem| problem.code),
            };
            let is_allowed = refusal != Some(Code::WrongState);
            assert_eq!(
                is_allowed,
                allowed.contains(&kind),
                "{kind:?} in {allowed:?}"
            );
        }
    }
}

#[test]
fn a_job_says_at_once_that_its_host_is_unreachable_and_a_lost_host_holds_nothing() {
    let (mut grid, id) = Grid::with_job(&["a"]);
    grid.step(|core| core.disconnect("a", link("a")));
    grid.pass(5 * SECOND, &[]);
    let job = grid.job(id);
    assert_eq!(
        job.reason.unwrap(),
        "host a is unreachable: unless it returns within 10s, the job is placed anew from the \
         beginning"
    );
    assert_eq!(job.lease_end, Some(Timestamp::UNIX_EPOCH + LEASE));
    grid.connect("a");
    assert_eq!((grid.job(id).reason, grid.job(id).lease_end), (None, None));

    grid.pass(LEASE, &[]);
    let host = grid.core.host("a").unwrap();
    assert_eq!(
        (host.state, host.free_cores, host.jobs),
        (HostState::Lost, 2, vec![])
    );
    assert_eq!(grid.job(id).lease_end, None);

    grid.connect("a");
    grid.restart_server();
    assert!(grid.job(id).lease_end.is_some());
}

#[test]
fn an_agent_that_says_goodbye_has_left_and_had_no_reservation() {
    let mut grid = Grid::new(&["a", "b"]);
    let host = |grid: &Grid, name| {
        let host = grid.core.host(name).unwrap();
        (host.state, host.reason.unwrap(), host.reservation_end)
    };
    grid.say(
        "a",
        ToServer::Leaving {
            time_left: 20 * SECOND,
        },
    );
    assert_eq!(
        host(&grid, "a"),
        (HostState::Drained, "it is leaving".into(), None)
    );
    grid.say("a", ToServer::Goodbye);
    assert_eq!(
        host(&grid, "a"),
        (HostState::Left, "its agent was stopped".into(), None)
    );
    grid.step(|core| core.cut_off("b", link("b")));
    assert_eq!(host(&grid, "b").0, HostState::Lost);
}

#[test]
fn a_job_that_is_drained_away_with_no_room_is_pending_in_its_event_too() {
    let (mut grid, id) = Grid::with_job(&["a"]);
    grid.step(|core| core.drain("a")).unwrap();
    grid.obey(&["a"]);
    let (event, state) = (grid.last_event(), Some(JobState::Pending));
    assert_eq!(event.kind, EventKind::Suspended { state });
    assert_eq!(
        event.message,
        "pending until there is room: host a is drained, and no other has room now"
    );
    assert_eq!(Some(grid.job(id).state), state);
}

#[test]
fn a_resize_that_moves_ranks_tells_their_pause() {
    let mut grid = Grid::new(&["a", "b"]);
    let id = grid.submit(r#"{"ranks": 4, "threads": 1, "cores": 2}"#);
    grid.obey(&["a", "b"]);
    grid.ask(id, Request::Resize { cores: 4 }).unwrap();
    let report = Report {
        stage: Stage::Started,
        stands_still: true,
        ..Report::loading(grid.order("a"))
    };
    grid.step(|core| core.hear("a", link("a"), vec![report]));
    grid.pass(2 * SECOND, &["a", "b"]);
    grid.obey(&["a", "b"]);
    let EventKind::Resized { pause_seconds, .. } = grid.last_event().kind else {
        panic!("{:?}", grid.last_event());
    };
    assert_eq!(pause_seconds, Some(2.0));
}

#[test]
fn a_change_of_ranks_is_previewed_as_it_ends_and_told_as_ranks() {
    let mut grid = Grid::new(&["a", "b"]);
    let id = grid.submit(r#"{"name": "malleable", "ranks": 4, "threads": 1}"#);
    grid.obey(&["a", "b"]);
    let (ranks, cores) = (1, None);
    let preview = grid
        .core
        .dry_run(id, Request::Adapt { ranks, cores })
        .unwrap();
    grid.ask(id, Request::Adapt { ranks, cores }).unwrap();
    for _ in 0..2 {
        grid.obey(&["a", "b"]);
    }
    assert_eq!(preview.placement, grid.job(id).placement);
    assert_eq!(grid.last_event().message, "has 1 rank on 1 core");
}
