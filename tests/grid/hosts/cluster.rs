//! A real Slurm of one node on loopback, from a private configuration, run by whoever runs the test.

use std::fs::{self, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::{Duration, Instant};

use rove_test_cli::grid::{Grid, start, until};
use rove_test_support::Running;
use tempfile::TempDir;

pub struct Cluster {
    daemons: Vec<Running>,
    /// Munge wants every folder above its socket open to all, which the grid's is not.
    folder: TempDir,
}

/// Below the ports that the kernel hands out, so that no other test takes it meanwhile.
fn free_port() -> u16 {
    static TRIED: AtomicU16 = AtomicU16::new(0);
    let first = 20_000 + (std::process::id() % 500) as u16 * 20;
    until("a free port", || {
        let port = first + TRIED.fetch_add(1, Ordering::Relaxed);
        TcpListener::bind(("127.0.0.1", port)).ok().map(|_| port)
    })
}

fn search_path() -> String {
    format!("{}:/usr/sbin", std::env::var("PATH").unwrap())
}

fn configuration(folder: &Path) -> String {
    let user = start(Command::new("id").arg("-un")).finish().succeeds();
    let (user, folder) = (user.trim(), folder.display());
    let (controller, node) = (free_port(), free_port());
    format!(
        "ClusterName=test
         SlurmctldHost=localhost(127.0.0.1)
         SlurmctldPort={controller}
         SlurmdPort={node}
         CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
         SlurmUser={user}
         SlurmdUser={user}
         AuthInfo=socket={folder}/munge.socket
         StateSaveLocation={folder}/state
         SlurmdSpoolDir={folder}/spool
         SlurmctldPidFile={folder}/slurmctld.pid
         SlurmdPidFile={folder}/slurmd.pid
         MailProg=/bin/true
         MpiDefault=none
         ProctrackType=proctrack/linuxproc
         TaskPlugin=task/none
         SelectType=select/cons_tres
         SelectTypeParameters=CR_CPU
         SchedulerParameters=batch_sched_delay=0,sched_interval=1
         SlurmdParameters=config_overrides
         MessageTimeout=100
         KillWait=600
         ReturnToService=2
         NodeName=node NodeHostname=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=8192
         PartitionName=main Nodes=node Default=YES\n"
    )
}

impl Cluster {
    /// The grid's commands use it from now on.
    pub fn start(grid: &mut Grid) -> Self {
        let folder = TempDir::with_prefix_in("rove-slurm-", "/tmp").unwrap();
        fs::set_permissions(&folder, Permissions::from_mode(0o755)).unwrap();
        let daemons = Vec::new();
        let mut cluster = Self { daemons, folder };
        let (settings, key) = (cluster.path("slurm.conf"), cluster.path("munge.key"));
        fs::write(&settings, configuration(cluster.folder.path())).unwrap();
        cluster.run("mungekey", &["--keyfile", key.to_str().unwrap()]);

        let mut munge = cluster.command("munged");
        munge.args(["--foreground", "--origin=127.0.0.1"]);
        munge.arg("--socket").arg(cluster.path("munge.socket"));
        for kind in ["key", "pid", "seed"] {
            let file = cluster.path(&format!("munge.{kind}"));
            munge.arg(format!("--{kind}-file")).arg(file);
        }
        cluster.daemons.push(start(&mut munge));
        until("munge", || cluster.path("munge.pid").exists().then_some(()));

        let localhost = super::compile_c(grid, "localhost", &["-shared", "-fPIC"]);
        for (daemon, flags) in [
            ("slurmctld", &["-D"][..]),
            ("slurmd", &["-D", "-N", "node"]),
        ] {
            let mut command = cluster.command(daemon);
            let daemon = start(command.args(flags).env("LD_PRELOAD", &localhost));
            cluster.daemons.push(daemon);
        }
        until("Slurm's node", || {
            let node = start(cluster.command("sinfo").args(["-h", "-o", "%T"])).finish();
            (node.stdout.trim() == "idle").then_some(())
        });
        let temporary = grid.path("tmp");
        fs::create_dir(&temporary).unwrap();
        grid.environment.extend([
            ("PATH".into(), search_path()),
            ("SLURM_CONF".into(), settings.display().to_string()),
            ("TMPDIR".into(), temporary.display().to_string()),
        ]);
        cluster
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().current_dir(&self.folder);
        command.env("PATH", search_path());
        command.env("SLURM_CONF", self.path("slurm.conf"));
        command
    }

    #[track_caller]
    pub fn run(&self, program: &str, args: &[&str]) -> String {
        start(self.command(program).args(args)).finish().succeeds()
    }

    /// Of every job so far, oldest first.
    pub fn states(&self) -> Vec<String> {
        let listed = self.run("squeue", &["-h", "-t", "all", "-S", "i", "-o", "%T"]);
        listed.lines().map(String::from).collect()
    }

    #[track_caller]
    pub fn until_states(&self, wanted: &[&str]) {
        until(&format!("{wanted:?}"), || {
            (self.states() == wanted).then_some(())
        });
    }
}

impl Drop for Cluster {
    /// Jobs would outlive the daemons.
    fn drop(&mut self) {
        let run = |program, args: &[&str]| self.command(program).args(args).output().ok();
        let user = format!("--user={}", rustix::process::getuid().as_raw());
        let start = Instant::now();
        while start.elapsed() < Duration::from_secs(60)
            && run("squeue", &["-h"]).is_some_and(|listed| !listed.stdout.is_empty())
        {
            run("scancel", &[&user, "--state=PENDING"]);
            run("scancel", &[&user, "--signal=KILL"]);
            run("scancel", &[&user, "--signal=KILL", "--full"]);
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}
