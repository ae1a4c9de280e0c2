//! Migrating and resizing jobs that are on no host.

use rove_protocol::rest::Preview;

use super::*;

impl Grid {
    fn preview(&self, id: JobId, request: Request) -> Preview {
        self.core.dry_run(id, request).unwrap()
    }
}

fn to(host: &str) -> Request {
    let to = vec![host.into()];
    Request::Migrate { to }
}

#[test]
fn a_job_that_has_outgrown_its_host_says_so_and_can_be_sent_to_another() {
    let mut grid = Grid::new(&["a"]);
    grid.connect_as("b", |hello| hello.cores = 4);
    let id = grid.submit(r#"{"cores": 1, "threads": 4, "host": "a"}"#);
    grid.ask(id, Request::Suspend).unwrap();
    grid.obey(&["a"]);

    let preview = grid.preview(id, Request::Resize { cores: 4 });
    assert_eq!(
        preview.reason,
        "once it is resumed, it would wait for 4 cores on host a"
    );
    grid.ask(id, Request::Resize { cores: 4 }).unwrap();
    grid.resume(id).unwrap();
    let reason = grid.job(id).reason;
    assert_eq!(reason, preview.obstacle);
    assert!(reason.unwrap().ends_with("so migrate or resize it"));

    assert_eq!(grid.ask(id, to("a")), Err(Code::NoRoom));
    let preview = grid.preview(id, to("b"));
    assert_eq!(
        (&*preview.reason, preview.obstacle),
        ("it would have 4 cores on host b", None)
    );
    grid.ask(id, to("b")).unwrap();
    grid.obey(&["b"]);
    assert_eq!(
        (&*grid.standing(id), grid.job(id).cores),
        ("running [b] 2", 4)
    );
    assert!(grid.has_event(&EventKind::Pinned {
        hosts: vec!["b".into()]
    }));
    assert!(!grid.has_lost_work());
}

#[test]
fn a_suspended_job_waits_for_the_busy_host_that_it_was_sent_to() {
    let (mut grid, id) = Grid::with_job(&["a", "b"]);
    grid.submit(r#"{"host": "b"}"#);
    grid.ask(id, Request::Suspend).unwrap();
    grid.obey(&["a", "b"]);
    let obstacle = grid.preview(id, to("b")).obstacle.unwrap();
    assert!(obstacle.starts_with("host b has 0 of its 2 cores free"));
    grid.ask(id, to("b")).unwrap();
    assert_eq!(grid.standing(id), "suspended [] 1");
    grid.resume(id).unwrap();
    assert_eq!(grid.job(id).reason.unwrap(), obstacle);
    grid.finish(grid.order("b"), exited(0)).unwrap();
    assert_eq!(grid.standing(id), "pending [b] 2");
}

#[test]
fn a_job_whose_lost_host_returns_first_goes_on_there_though_it_was_migrated() {
    let (mut grid, id) = Grid::with_job(&["a", "b"]);
    grid.submit(r#"{"host": "b"}"#);
    grid.pass(LEASE, &["b"]);
    grid.ask(id, to("b")).unwrap();
    grid.connect("a");
    assert_eq!(grid.standing(id), "running [a] 1");
    assert!(grid.job(id).pinned_hosts.is_empty());
}

#[test]
fn a_job_that_is_resized_before_it_starts_is_as_if_it_had_asked_for_those_cores() {
    for (spec, threads) in [
        (r#"{"cores": 64}"#, 2),
        (r#"{"cores": 1}"#, 2),
        (r#"{"cores": 8, "threads": 8}"#, 8),
        (r#"{"cores": 64, "ranks": 2}"#, 1),
    ] {
        let mut grid = Grid::new(&[]);
        let id = grid.submit(spec);
        grid.ask(id, Request::Resize { cores: 2 }).unwrap();
        grid.restart_server();
        grid.connect("a");
        let job = grid.job(id);
        assert_eq!((job.cores, job.threads), (2, Some(threads)), "{spec}");
    }
    let mut grid = Grid::new(&[]);
    let id = grid.submit(r#"{"threads": 1}"#);
    assert_eq!(
        grid.ask(id, Request::Resize { cores: 2 }),
        Err(Code::TooFewThreads)
    );
}
