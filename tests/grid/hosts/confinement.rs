//! That an agent's real runners are confined, and what it says when they cannot be.

use std::fs;
use std::os::unix::fs::symlink;

use rove_test_cli::grid::{Grid, guest};
use rove_test_support::{build_guest, repository};

#[test]
fn a_runner_is_confined_and_knows_no_secret() {
    let mut grid = Grid::new(&[]);
    let token = grid.token("agent-token");
    (grid.environment).insert("ROVE_TOKEN".into(), token.clone());
    (grid.environment).insert("AWS_SECRET_ACCESS_KEY".into(), token.clone());
    grid.start_agent_with("a", &["--confine", "required"]);
    grid.environment.clear();
    let id = grid.start_steps(&[]);

    let runner = grid.runners("a")[0];
    let about = |name: &str| fs::read_to_string(format!("/proc/{runner}/{name}")).unwrap();
    assert!(!about("environ").contains(&token) && !about("cmdline").contains(&token));
    let status = about("status");
    assert!(status.contains("NoNewPrivs:\t1") && status.contains("Seccomp:\t2"));
    let limits = about("limits");
    let files = limits.lines().find(|line| line.contains("Max file size"));
    assert!(!files.unwrap().contains("unlimited"), "{limits}");

    // The runner writes its manifest through this link, unless Landlock stops it.
    grid.write("outside", "untouched");
    let manifest = grid.run_folders("a")[0].join("manifest");
    symlink(grid.path("outside"), manifest).unwrap();
    grid.rove(&["checkpoint", &id])
        .fails(125, "Permission denied");
    assert_eq!(grid.read("outside"), "untouched");
}

#[test]
fn the_guards_leave_a_guest_all_its_threads_and_file_calls() {
    let grid = Grid::new(&["a", "b"]);
    for (name, flags) in [
        ("threads_limit", &["--memory", "256M"][..]),
        ("mpi_files", &["-n", "4", "--host", "a", "--host", "b"]),
    ] {
        let module = build_guest(&repository(&format!("tests/guests/{name}.c")));
        let submit = ["submit", module.to_str().unwrap()];
        let id = grid.rove(&[&submit, flags].concat()).succeeds();
        grid.rove(&["wait", id.trim()]).succeeds();
    }
}

#[test]
fn a_runner_changes_only_its_own_copy_of_the_code() {
    let mut grid = Grid::new(&[]);
    let cache = grid.path("cache");
    (grid.environment).insert("ROVE_CACHE".into(), cache.display().to_string());
    grid.start_agent("a");
    let id = grid.submit("act", &[], &["say", "ready", "sleep"]);
    grid.until_log_exceeds(&id, 0);
    let only_file = |folder: &std::path::Path| {
        let files: Vec<_> = fs::read_dir(folder).unwrap().flatten().collect();
        assert_eq!(files.len(), 1);
        files[0].path()
    };
    let shared = only_file(&cache.join("code"));
    let own = only_file(&grid.run_folders("a")[0].join("code"));
    let code = fs::read(&shared).unwrap();
    assert!(fs::read(&own).unwrap() == code);
    fs::write(own, "poison").unwrap();
    grid.rove(&["cancel", &id]).succeeds();
    grid.until_idle("a");
    assert!(fs::read(&shared).unwrap() == code);

    // This agent has no time to compile, so it runs what the first has filed.
    grid.start_agent_with("b", &["--compile-time", "1ms"]);
    let id = grid.submit("act", &["--host", "b"], &["say", "cached"]);
    assert_eq!(grid.rove(&["logs", "-f", &id]).succeeds(), "cached\n");

    fs::write(&shared, &code[..code.len() / 2]).unwrap();
    let id = grid.submit("act", &["--host", "a"], &["say", "mended"]);
    assert_eq!(grid.rove(&["logs", "-f", &id]).succeeds(), "mended\n");
    assert_eq!(fs::read(&shared).unwrap().len(), code.len());
}

#[test]
fn an_agent_names_the_guards_that_its_runners_lack() {
    let mut grid = Grid::new(&[]);
    let launcher = super::compile_c(&grid, "old_kernel", &[]);
    let launcher = launcher.to_str().unwrap();
    let strict = ["--launcher", launcher, "--confine", "required"];
    let refusal = grid.rove(&[&["agent", "--name", "a"], &strict[..]].concat());
    grid.start_agent_with("a", &["--launcher", launcher]);
    for missing in ["Landlock is missing", "seccomp is missing"] {
        refusal.fails(125, missing);
        assert!(grid.agents["a"].stderr().contains(missing));
    }
    let id = grid.submit("act", &[], &["say", "runs"]);
    assert_eq!(grid.rove(&["logs", "-f", &id]).succeeds(), "runs\n");
}

#[test]
fn a_launcher_starts_every_process_and_a_wrong_one_is_refused() {
    let mut grid = Grid::new(&[]);
    grid.write("launch", "echo $3 >> $1\nshift\nexec \"$@\"\n");
    let cache = grid.path("cache").display().to_string();
    grid.environment.insert("ROVE_CACHE".into(), cache);
    grid.start_agent_with("a", &["--launcher", " /bin/sh  launch started "]);
    let id = grid.rove(&["submit", &guest("act")]).succeeds();
    grid.rove(&["wait", id.trim()]).succeeds();
    let started = grid.read("started");
    let mut roles: Vec<&str> = started.lines().collect();
    roles.sort_unstable();
    assert_eq!(roles, ["runner", "runner-compile", "runner-trial"]);

    for launcher in ["./missing", "./launch", "/bin/true", "/bin/false"] {
        grid.rove(&["agent", "--name", "b", "--launcher", launcher])
            .fails(125, "cannot start a runner with --launcher");
    }
}
