//! A runner that the kernel really kills for memory. This needs the right to make a cgroup.

use std::fs;
use std::path::PathBuf;

use rove_protocol::rest::JobState;
use rove_test_cli::grid::Grid;

/// Below this process's own, so that it lifts no limit.
struct Cgroup(PathBuf);

impl Cgroup {
    fn with_memory(bytes: u64) -> Self {
        let own = fs::read_to_string("/proc/self/cgroup").unwrap();
        let path_of = |controller: &str| {
            let mut lines = own.lines().filter_map(|line| line.split_once(':'));
            lines.find_map(|(_, rest)| rest.strip_prefix(controller)?.strip_prefix(':'))
        };
        let (parent, limit) = match path_of("memory") {
            Some(path) => (format!("memory{path}"), "memory.limit_in_bytes"),
            None => (path_of("").unwrap().into(), "memory.max"),
        };
        let path = format!("/sys/fs/cgroup/{parent}/rove-{}", std::process::id());
        let made = fs::create_dir(&path).map(|()| Self(path.clone().into()));
        let limited =
            made.and_then(|it| fs::write(it.0.join(limit), bytes.to_string()).map(|()| it));
        limited.unwrap_or_else(|error| panic!("cannot make the memory cgroup {path}: {error}"))
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        let _ = fs::remove_dir(&self.0);
    }
}

#[test]
fn a_job_that_is_killed_for_memory_waits_for_a_larger_host() {
    let cgroup = Cgroup::with_memory(150 << 20);
    let mut grid = Grid::new(&[]);
    let procs = cgroup.0.join("cgroup.procs");
    grid.write("launch", format!("echo $$ > {procs:?}\nexec \"$@\"\n"));
    grid.start_agent_with("small", &["--launcher", "/bin/sh launch"]);
    let id = grid.submit("large", &["-c", "1"], &["300", "0"]);
    let job = grid.until_job(&id, |job| {
        (job.reason.as_ref()).is_some_and(|it| it.contains("waits for a larger host"))
    });
    assert_eq!((job.state, job.attempt.0), (JobState::Pending, 1));

    grid.start_agent_with("large", &["--memory", "8G"]);
    grid.until_running_on(&id, "large");
    assert_eq!(grid.stop(&id).state, JobState::Succeeded);
    assert!(grid.logs(&id).ends_with("every word is right\n"));
}
