//! Agents and pools under a real Slurm.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use jiff::{SignedDuration, Timestamp};
use rove_protocol::rest::JobState;
use rove_test_cli::grid::{Grid, guest, start, until};
use rove_test_support::Running;

use super::cluster::Cluster;
use super::{host_named, lost_no_work, until_logged};

fn start_pool(grid: &Grid, flags: &[&str]) -> Running {
    let usual = ["pool", "slurm", "--cores", "1", "--poll", "200ms"];
    let pool = grid.spawn(&[&usual, flags].concat());
    until_logged(&pool, "is up");
    pool
}

/// The job sleeps for longer than Slurm's shortest reservation, and takes no periodic checkpoint.
/// So it ends only if it leaves a reservation in time, and the pool finds it another.
#[test]
fn a_job_outlives_its_reservations() {
    let mut grid = Grid::new(&[]);
    let slurm = Cluster::start(&mut grid);
    let pool = start_pool(&grid, &["--time", "1m", "--max", "2"]);
    let id = grid.submit("ticks", &["-c", "1", "--every", "1h"], &["61", "1000"]);
    let reference = grid.rove(&["run", &guest("ticks"), "--", "61", "0"]);

    grid.rove(&["wait", &id]).succeeds();
    assert_eq!(grid.logs(&id), reference.succeeds());
    assert!(grid.job(&id).attempt.0 >= 2);
    let limits = slurm.run("squeue", &["-h", "-t", "all", "-o", "%l"]);
    assert!(limits.lines().count() >= 2 && limits.lines().all(|limit| limit == "1:00"));
    let log = pool.stderr();
    assert!(log.contains("leaving_jobs=1"), "no successor: {log}");
}

#[test]
fn an_agent_learns_its_share_from_slurm_and_saves_its_job_from_scancel() {
    let mut grid = Grid::new(&[]);
    let slurm = Cluster::start(&mut grid);
    let agent = grid.command(&[]);
    let mut sbatch = slurm.command("sbatch");
    sbatch.envs(agent.get_envs().map(|(name, value)| (name, value.unwrap())));
    sbatch.env("ROVE", agent.get_program());
    sbatch.args(["--time=10", "--cpus-per-task=1", "--mem=5G"]);
    let before = Timestamp::now();
    start(sbatch.arg("--wrap=exec \"$ROVE\" agent --grace 10m"))
        .finish()
        .succeeds();

    let name = format!("{}-1", rove_agent::host_name());
    let host = until("the agent", || host_named(&grid, &name));
    assert_eq!((host.cores, host.memory_bytes), (1, 5 << 30));
    let began = host.reservation_end.unwrap() - SignedDuration::from_mins(10);
    let now = Timestamp::now();
    // Slurm rounds, and the agent counts from before it asked.
    let slack = SignedDuration::from_secs(2) + now.duration_since(before);
    assert!((before - slack..now + slack).contains(&began), "{host:?}");

    let id = grid.submit("steps", &["--threads", "4", "--cores", "1"], &[]);
    grid.until_log_exceeds(&id, 0);
    assert_eq!(fs::read_dir(grid.path("tmp")).unwrap().count(), 1);
    slurm.run("scancel", &["1"]);
    slurm.until_states(&["CANCELLED"]);
    assert_eq!(fs::read_dir(grid.path("tmp")).unwrap().count(), 0);
    grid.until_job(&id, |job| job.state == JobState::Pending);
    grid.start_agent("a");
    grid.stop_and_verify(&id);
    lost_no_work(&grid, &id);
}

#[test]
fn a_pool_follows_the_demand_across_a_restart() {
    let mut grid = Grid::new(&[]);
    let slurm = Cluster::start(&mut grid);
    let token = grid.token("agent-token");
    let data = "it's 100%j $HOME";
    let flags = ["--max", "2", "--idle", "2s", "--data", data, "--", "--hold"];
    grid.environment.insert("ROVE_TOKEN".into(), token.clone());
    let pool = start_pool(&grid, &flags);
    grid.environment.remove("ROVE_TOKEN");
    assert_eq!(slurm.states().len(), 0);

    let jobs = [(); 3].map(|()| grid.submit("act", &["-c", "1"], &["say", "done"]));
    slurm.until_states(&["PENDING", "PENDING"]);
    until_logged(&pool, "an agent waits: JobHeldUser");
    let kept = |text: &str| {
        let mut grep = Command::new("grep");
        start(grep.args(["-rqF", "-e", text]).arg(slurm.path("state")))
            .finish()
            .code
            == Some(0)
    };
    assert!(kept("--idle=2s") && kept("ROVE_SPEED=1") && !kept(&token));
    let file = fs::metadata(grid.path(data).join("token")).unwrap();
    assert_eq!(file.permissions().mode() & 0o777, 0o600);
    grid.rove(&["pool", "slurm", "--cores", "1", "--data", data])
        .fails(125, "another pool is using");

    drop(pool);
    let pool = start_pool(&grid, &flags);
    assert!(pool.stderr().contains("takes up 2 agents"));
    for id in &jobs[1..] {
        grid.rove(&["cancel", id]).succeeds();
    }
    slurm.until_states(&["PENDING", "CANCELLED"]);

    // On a busy machine an agent may leave before the job reaches it, and another is submitted.
    until("the job to run", || {
        for held in slurm.run("squeue", &["-h", "-t", "PD", "-o", "%A"]).lines() {
            start(slurm.command("scontrol").args(["release", held])).finish();
        }
        grid.job(&jobs[0]).state.has_ended().then_some(())
    });
    assert_eq!(grid.logs(&jobs[0]), "done\n");
    until("the idle agent to leave", || {
        slurm.run("squeue", &["-h"]).is_empty().then_some(())
    });
    assert!(grid.read(&format!("{data}/1.log")).contains(" 2s"));
}

#[test]
fn a_pool_reports_failures_and_backs_off() {
    let mut grid = Grid::new(&[]);
    let slurm = Cluster::start(&mut grid);
    let id = grid.submit("act", &["-c", "1"], &["say", "done"]);

    let broken = start_pool(&grid, &["--name", "broken", "--program", "missing"]);
    until_logged(&broken, "the agent of reservation 1 failed (FAILED)");
    until_logged(&broken, "/missing: ");
    drop(broken);

    let pool = start_pool(&grid, &["--", "--partition", "later"]);
    let pauses = until("two failures", || {
        let log = pool.stderr();
        let pause = |line: &str| {
            let (_, pause) = line.split_once("Invalid partition name specified; next try in ")?;
            Some(rove_units::parse_duration(pause).ok()?.as_millis())
        };
        let pauses: Vec<u128> = log.lines().filter_map(pause).collect();
        (pauses.len() >= 2).then_some(pauses)
    });
    assert!((400..=800).contains(&pauses[0]), "{pauses:?}");
    assert!((800..=1600).contains(&pauses[1]), "{pauses:?}");
    slurm.run("scontrol", &["create", "PartitionName=later", "Nodes=node"]);
    assert_eq!(grid.rove(&["logs", "-f", &id]).succeeds(), "done\n");
}

#[test]
fn a_pool_refuses_what_cannot_work() {
    let mut grid = Grid::new(&[]);
    grid.environment.insert("PATH".into(), "/nowhere".into());
    for (flags, code, words) in [
        ("--time 30s", 2, "at least 1m"),
        ("--max 0", 2, "--max"),
        ("-- --time=5", 2, "give it to rove"),
        ("-- job.sh", 2, "not an option of sbatch"),
        ("--agent-flag --colour", 2, "'--colour'"),
        ("--agent-flag=--cores=2", 2, "multiple times"),
        ("--max 1", 125, "are Slurm's commands on the PATH"),
    ] {
        let line = format!("pool slurm --cores 1 {flags}");
        grid.rove(&line.split(' ').collect::<Vec<_>>())
            .fails(code, words);
    }
    let admin = grid.token("token");
    grid.environment.insert("ROVE_TOKEN".into(), admin);
    let refusal = grid.rove(&["pool", "slurm", "--cores", "1", "--data", "pool"]);
    refusal.fails(125, "needs an agents' token");
    refusal.fails(125, "only this machine can reach");
    assert!(!grid.path("pool/token").exists());
}
