//! What a pool hands to Slurm.

use std::process::Command;

use rove_test_cli::grid::{Grid, start};

use super::cluster::Cluster;

#[test]
fn slurm_gets_none_of_the_server_s_secrets_and_a_successor_that_waits() {
    let mut grid = Grid::new(&[]);
    let slurm = Cluster::start(&mut grid);
    grid.submit("act", &["-c", "1"], &["say", "done"]);
    let secrets = [
        ("ROVE_DATABASE", "postgres://rove:first-secret@db/rove"),
        ("ROVE_STORE", "s3://second-secret/grid"),
        ("PGPASSWORD", "third-secret"),
        ("AWS_SECRET_ACCESS_KEY", "fourth-secret"),
    ];
    let mut pool = grid.command(&["pool", "slurm", "--cores", "1", "--ahead", "20m"]);
    pool.args(["--", "--hold"]).envs(secrets);
    let _pool = start(pool.env("SITE_MODULES", "passed-on"));
    slurm.until_states(&["PENDING"]);

    let is_kept = |text: &str| {
        let mut grep = Command::new("grep");
        let grep = grep.args(["-rqF", "-e", text]).arg(slurm.path("state"));
        start(grep).finish().code == Some(0)
    };
    assert!(is_kept("SITE_MODULES=passed-on") && is_kept("--idle=20m"));
    for (name, value) in secrets {
        assert!(!is_kept(value), "{name}");
    }
}

#[test]
fn a_pool_refuses_nodes_that_would_stand_idle() {
    let grid = Grid::new(&[]);
    grid.rove(&["pool", "slurm", "--cores", "1", "--", "-N", "4"])
        .fails(2, "an agent uses one node");
}
