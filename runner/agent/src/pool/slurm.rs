//! Slurm, through its commands: from outside for a pool, and from inside for an agent.

use std::env;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use rove_checkpoint::Digest;
use rove_units::{format_duration, parse_duration};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::batch::{BatchSystem, Reservation, State};
use super::script;
use crate::limits::BATCH_TIMEOUT;

/// Options of sbatch that would take a reservation out of the pool's hands, with the cure.
const RESERVED: [(&str, Option<&str>, &str); 9] = [
    ("--time", Some("-t"), "give it to rove, before the `--`"),
    ("--cpus-per-task", Some("-c"), "give --cores to rove"),
    ("--job-name", Some("-J"), "give --name to rove"),
    ("--array", Some("-a"), "give --max to rove"),
    ("--output", Some("-o"), "logs go to the pool's --data"),
    ("--clusters", Some("-M"), "set SLURM_CLUSTERS instead"),
    ("--wait", Some("-W"), "the pool does not wait for an agent"),
    ("--wrap", None, "the pool writes the script"),
    ("--test-only", None, "it would start no agent"),
];

/// How the names of variables begin that Slurm's commands do not get. Sbatch hands its environment
/// to Slurm and to the nodes, and a pool is often started from the same shell as its server.
const SECRETS: [&str; 5] = [
    "ROVE_TOKEN",
    "ROVE_DATABASE",
    "ROVE_STORE",
    "PGPASSWORD",
    "AWS_",
];
/// These would filter what is listed or cancelled, or tell an agent of the job in which the pool runs.
const MISLEADING: [&str; 4] = ["SQUEUE_", "SCANCEL_", "SLURM_JOB_", "SLURM_MEM_"];

pub struct Slurm {
    /// By which the pool knows its own among this user's jobs.
    pub job_name: String,
    pub cores: u32,
    pub memory_bytes: Option<u64>,
    pub time: Duration,
    pub folder: PathBuf,
    /// The user's, for sbatch.
    pub options: Vec<String>,
}

/// Pools of one name that serve different servers must not take each other's agents.
pub fn job_name(pool: &str, server: &str) -> String {
    let server = Digest::of(server.as_bytes()).to_string();
    format!("rove-{pool}-{}", &server[..6])
}

/// Refuses options for sbatch that the pool cannot work with.
pub fn check_options(options: &[String]) -> Result<()> {
    if let Some(first) = options.first().filter(|first| !first.starts_with('-')) {
        bail!("{first:?} is not an option of sbatch: the pool writes the script itself");
    }
    for (index, option) in options.iter().enumerate() {
        let name = option.split('=').next().unwrap_or_default();
        if let Some(nodes) = (option.strip_prefix("-N")).or(option.strip_prefix("--nodes")) {
            let next = options.get(index + 1).filter(|_| nodes.is_empty());
            let nodes = next.map_or(nodes.trim_start_matches('='), String::as_str);
            ensure!(
                matches!(nodes, "1" | "1-1"),
                "an agent uses one node, so the others of --nodes={nodes} would stand idle: give \
                 --max to rove, and a job's ranks spread over that many agents"
            );
        }
        for (long, short, cure) in RESERVED {
            let is_it = name == long || short.is_some_and(|short| option.starts_with(short));
            ensure!(!is_it, "a pool cannot pass {long} to sbatch: {cure}");
        }
    }
    Ok(())
}

impl BatchSystem for Slurm {
    const OWN_ID: &str = "\"$SLURM_JOB_ID\"";

    async fn submit(&self, script: &str) -> Result<u64> {
        let folder = script::text(&self.folder)?;
        // After a backslash, sbatch would not fill in the job's id.
        ensure!(!folder.contains('\\'), "give --data a folder without `\\`");
        let mut sbatch = command("sbatch");
        // The user may override these, but not those after.
        sbatch.args(["--nodes=1", "--ntasks=1", "--no-requeue"]);
        sbatch.arg(format!("--chdir={folder}"));
        sbatch.args((self.memory_bytes).map(|bytes| format!("--mem={}M", bytes.div_ceil(1 << 20))));
        sbatch.args(&self.options).args([
            "--parsable".into(),
            format!("--job-name={}", self.job_name),
            format!("--cpus-per-task={}", self.cores),
            format!("--time={}", self.time.as_nanos().div_ceil(60_000_000_000)),
            format!("--output={}/%j.log", folder.replace('%', "%%")),
        ]);
        let said = run(sbatch, script).await?;
        // `ID` or `ID;CLUSTER`, after whatever a site's wrapper prints.
        let id = said.lines().last().and_then(|line| line.split(';').next());
        (id.and_then(|id| id.trim().parse().ok()))
            .with_context(|| format!("sbatch printed {said:?}, not a job's id"))
    }

    async fn list(&self) -> Result<Vec<Reservation>> {
        let mut squeue = command("squeue");
        // `--all` takes in hidden partitions.
        squeue.args(["--noheader", "--all", "--states=all", "--format=%A %T %r"]);
        squeue.arg(format!("--user={}", rustix::process::getuid().as_raw()));
        squeue.arg(format!("--name={}", self.job_name));
        Ok((run(squeue, "").await?.lines().filter_map(reservation)).collect())
    }

    async fn cancel_queued(&self, id: u64) -> Result<()> {
        let mut scancel = command("scancel");
        scancel.args(["--state=PENDING", &id.to_string()]);
        run(scancel, "").await.map(drop)
    }
}

/// None for a line that tells of no job, such as a cluster's name.
fn reservation(line: &str) -> Option<Reservation> {
    let mut words = line.trim().splitn(3, ' ');
    let id = words.next()?.parse().ok()?;
    let state = match words.next()? {
        "PENDING" | "REQUEUED" | "REQUEUE_HOLD" | "REQUEUE_FED" | "RESV_DEL_HOLD" => {
            State::Queued(words.next().unwrap_or_default().into())
        }
        "COMPLETING" | "COMPLETED" | "CANCELLED" | "TIMEOUT" | "PREEMPTED" | "REVOKED" => {
            State::Ended
        }
        state @ ("FAILED" | "NODE_FAIL" | "BOOT_FAIL" | "OUT_OF_MEMORY" | "DEADLINE"
        | "SPECIAL_EXIT") => State::Failed(state.into()),
        _ => State::Running,
    };
    Some(Reservation { id, state })
}

fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        let mut unwanted = SECRETS.iter().chain(&MISLEADING);
        if unwanted.any(|prefix| text.starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command
}

/// Gives its output.
async fn run(mut command: Command, input: &str) -> Result<String> {
    let program = command.as_std().get_program().display().to_string();
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = (piped.stderr(Stdio::piped()).kill_on_drop(true).spawn())
        .with_context(|| format!("cannot run {program}: are Slurm's commands on the PATH?"))?;
    let mut stdin = child.stdin.take().context("no pipe")?;
    let exchange = async move {
        // If it has not read its input, its status says why.
        let _ = stdin.write_all(input.as_bytes()).await;
        drop(stdin);
        child.wait_with_output().await
    };
    let output = (tokio::time::timeout(BATCH_TIMEOUT, exchange).await).with_context(|| {
        format!(
            "{program} gave no answer in {}",
            format_duration(BATCH_TIMEOUT)
        )
    })??;
    let complaint = String::from_utf8_lossy(&output.stderr);
    let complaint = complaint.lines().collect::<Vec<_>>().join("; ");
    ensure!(output.status.success(), "{program} failed: {complaint}");
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}

/// The Slurm job in which this process runs.
pub struct Allocation {
    pub id: u64,
    /// On this node, where Slurm says.
    pub cores: Option<u32>,
    pub memory_bytes: Option<u64>,
}

fn number(variable: &str) -> Option<u64> {
    (env::var(variable).ok()?.parse().ok()).filter(|&number| number > 0)
}

impl Allocation {
    pub fn current() -> Option<Self> {
        let cores = number("SLURM_CPUS_ON_NODE");
        let by_core = || number("SLURM_MEM_PER_CPU")?.checked_mul(cores?);
        let mebibytes = number("SLURM_MEM_PER_NODE").or_else(by_core);
        Some(Self {
            id: number("SLURM_JOB_ID")?,
            cores: cores.and_then(|cores| cores.try_into().ok()),
            memory_bytes: mebibytes.and_then(|size| size.checked_mul(1 << 20)),
        })
    }

    /// None if it has no limit, or if Slurm does not say.
    pub async fn end(&self) -> Option<Instant> {
        let asked = Instant::now();
        let left = self.time_left().await.inspect_err(|error| {
            tracing::warn!(
                "only --until can say when Slurm job {} ends: {error:#}",
                self.id
            );
        });
        Some(asked + left.ok()??)
    }

    async fn time_left(&self) -> Result<Option<Duration>> {
        // Slurm sets it from release 23.02 on.
        if let Some(end) = number("SLURM_JOB_END_TIME") {
            let now = SystemTime::UNIX_EPOCH.elapsed()?;
            let left = Duration::from_secs(end).saturating_sub(now);
            return Ok(Some(left).filter(|&left| left < NO_LIMIT));
        }
        let mut squeue = command("squeue");
        squeue.args(["--noheader", "--format=%L", &format!("--jobs={}", self.id)]);
        parse_time_left(&run(squeue, "").await?)
    }
}

/// Slurm lets a job without a limit end in a year.
const NO_LIMIT: Duration = Duration::from_secs(364 * 24 * 60 * 60);

fn parse_time_left(said: &str) -> Result<Option<Duration>> {
    // The first task of an array has the array's id, which lists them all.
    let times = said.lines().filter_map(|line| match line.trim() {
        "UNLIMITED" | "NOT_SET" => Some(NO_LIMIT),
        // It is past its end.
        "INVALID" => Some(Duration::ZERO),
        time => parse_duration(time).ok(),
    });
    let least = times.min();
    let least = least.with_context(|| format!("squeue printed {said:?}, not a time"))?;
    Ok(Some(least).filter(|&left| left < NO_LIMIT))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_as_squeue_prints_them() {
        let seconds = |said| parse_time_left(said).unwrap().map(|left| left.as_secs());
        assert_eq!(seconds("0:59"), Some(59));
        assert_eq!(seconds("1:02:03"), Some(3723));
        assert_eq!(seconds("CLUSTER: c\n2-00:00:01"), Some(172_801));
        assert_eq!(seconds("UNLIMITED"), None);
        assert!(parse_time_left("").is_err());
    }

    #[test]
    fn only_the_pool_s_own_options_are_refused() {
        let check =
            |words: &str| check_options(&words.split(' ').map(String::from).collect::<Vec<_>>());
        check("-p debug --time-min=5 --wait-all-nodes=1 -A x -C y --mem=4G").unwrap();
        check("-N1 -N 1 --nodes=1 --nodes 1-1 --nodelist=n7").unwrap();
        for words in ["-N4", "-N 4", "--nodes=1-4", "--nodes 2", "-N"] {
            assert!(check(words).is_err(), "{words}");
        }
        for words in ["-t5", "-p x --time 5", "--job-name=x", "--wrap=x", "job.sh"] {
            assert!(check(words).is_err(), "{words}");
        }
    }
}
