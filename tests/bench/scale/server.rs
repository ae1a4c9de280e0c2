//! A real server whose simulated agents are all busy, with a long queue behind them.

use std::process::Command;
use std::time::Duration;

use rove_test_cli::grid::{Grid, until};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::runtime::Runtime;

use crate::agents::{Agent, CORES};
use crate::{SIZES, compare, heading};

/// The queue has this many kinds of job.
const ARRAYS: usize = 20;
const RUNNING_ON_A_HOST: usize = 2;

struct Loaded {
    grid: Grid,
    /// It has no memory, so no job fits it, but draining it calls for a pass.
    spare: Agent,
}

impl Loaded {
    fn with(queued: usize, runtime: &Runtime) -> Self {
        let (grid, hosts) = (Grid::new(&[]), queued / 10);
        let spare = runtime.block_on(Agent::connect(&grid, "spare".into(), 0));
        for host in 0..hosts {
            let agent = runtime.block_on(Agent::connect(&grid, format!("h{host}"), 32 << 30));
            runtime.spawn(agent.work());
        }
        let submit = |count: usize, flags: &str| {
            let flags = format!("--array 1-{count} {flags}");
            grid.submit("act", &flags.split(' ').collect::<Vec<_>>(), &["sleep"]);
        };
        let (running, cores) = (
            RUNNING_ON_A_HOST * hosts,
            CORES as usize / RUNNING_ON_A_HOST,
        );
        submit(
            running,
            &format!("--cores {cores} --memory 1G --priority 9"),
        );
        until("the hosts to be busy", || {
            let counts: serde_json::Value = grid.curl("/job-counts", &[]).json(200);
            (counts["running"] == running).then_some(())
        });
        for array in 0..ARRAYS {
            let shape = ["--cores 1", "--cores 2..8", "--threads 4", "--ranks 16"][array % 4];
            let flags = format!("{shape} --memory {}M --priority {}", 100 + array, array % 5);
            submit(queued / ARRAYS, &flags);
        }
        Self { grid, spare }
    }

    /// How many passes the server has made, and their time.
    fn passes(&self) -> [f64; 2] {
        let metrics = (self
            .grid
            .curl_as(&self.grid.token("token"), "/metrics", &[]))
        .body;
        ["count", "sum"].map(|part| {
            let name = format!("rove_planning_seconds_{part} ");
            let value = metrics.lines().find_map(|line| line.strip_prefix(&name));
            value.unwrap().parse().unwrap()
        })
    }

    /// The snapshot, the plan and its carrying out, by the server's own clock.
    fn time_a_pass(&self) -> Duration {
        let [passes, seconds] = self.passes();
        for action in ["drain", "undrain"] {
            self.grid.rove(&[action, "spare"]).succeeds();
        }
        let later = until("a pass", || {
            Some(self.passes()).filter(|now| now[0] > passes)
        });
        Duration::from_secs_f64((later[1] - seconds) / (later[0] - passes))
    }

    /// Until the last byte has come.
    fn time_to_get(&self, path: &str) -> Duration {
        let bearer = format!("Authorization: Bearer {}", self.grid.token("token"));
        let mut curl = Command::new("curl");
        curl.args([
            "-qsSf",
            "--noproxy",
            "*",
            "-o",
            "/dev/null",
            "-w",
            "%{time_total}",
        ]);
        curl.args(["-H", &bearer, &format!("{}/api/v1{path}", self.grid.url)]);
        let seconds = rove_test_support::finish(&mut curl).succeeds();
        Duration::from_secs_f64(seconds.parse().unwrap())
    }
}

pub fn under_load() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    let current = maximum;
    setrlimit(Resource::Nofile, Rlimit { current, maximum }).unwrap();
    let runtime = Runtime::new().unwrap();
    let mut grids = SIZES.map(|queued| Loaded::with(queued, &runtime));
    heading("a server; queued jobs/agents");
    compare("a planning pass", Some(100), |size| {
        grids[size].time_a_pass()
    });
    for (name, path, at_most_ms) in [
        ("listing all jobs", "/jobs", Some(50)),
        (
            "listing a page of 100, searched and sorted",
            "/jobs?limit=100&sort=-name&q=act",
            Some(50),
        ),
        ("listing the hosts", "/hosts", None),
        ("a pool's demand", "/demand?cores=8", None),
    ] {
        compare(name, at_most_ms, |size| grids[size].time_to_get(path));
    }
    compare("answering an agent's report", None, |size| {
        runtime.block_on(grids[size].spare.round_trip())
    });
}
