//! One grid with OpenMP and MPI jobs, under faults and requests that overlap.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use std::{fs, thread};

use fastrand::Rng;
use rove_protocol::rest::{EventKind, Host, HostState, Job, JobState};
use rove_test_cli::grid::proxy::Proxy;
use rove_test_cli::grid::rounds::words;
use rove_test_cli::grid::{Grid, until};
use rustix::process::{Pid, Signal, kill_process};

use crate::disk::{fill_host, start_agent_on_small_disk};

const HOSTS: [&str; 4] = ["a", "b", "c", "d"];
const LEASE: &str = "2s";
/// Some faults are over within a lease, and some are not.
const LONGEST_FAULT_MS: u64 = 4000;
/// A lasting job reaches these limits every few seconds, and is resumed.
const TIME_SLICE_SECONDS: u64 = 5;
const MAX_LOG: &str = "--max-log=24K";
/// The `--job-disk` of the last host.
const SMALL_JOB_DISK: &str = "64K";
/// Stands before each host's runners, and fails while the host has a file that says so.
const LAUNCHER: &str = "test -e broken-$1 && exit 1\nshift\nexec \"$@\"\n";
const STORE: &str = "rove/server/store";
const STORE_ASIDE: &str = "store-aside";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Fault {
    KillAgent,
    StopAgent,
    FreezeAgent,
    KillRunner,
    FreezeRunner,
    Partition,
    Throttle,
    Drain,
    FillDisk,
    /// It loses its runners, and can start no others.
    BreakHost,
}

const FAULTS: [Fault; 10] = [
    Fault::KillAgent,
    Fault::StopAgent,
    Fault::FreezeAgent,
    Fault::KillRunner,
    Fault::FreezeRunner,
    Fault::Partition,
    Fault::Throttle,
    Fault::Drain,
    Fault::FillDisk,
    Fault::BreakHost,
];

pub struct Storm {
    grid: Grid,
    proxies: BTreeMap<&'static str, Proxy>,
    rng: Rng,
    start: Instant,
    /// The first is the MPI job, and those up to `LASTING` run until they are told to stop.
    jobs: Vec<String>,
    /// By host, with when it ends.
    faults: BTreeMap<&'static str, (Fault, Instant)>,
    store_returns: Option<Instant>,
    /// The kind of each fault that has struck something.
    struck: Vec<String>,
}

const LASTING: usize = 4;

impl Storm {
    pub fn gather(seed: u64) -> Self {
        let mut grid = Grid::unstarted(LEASE);
        grid.server_flags.push(MAX_LOG.into());
        grid.start_server();
        grid.write("launch", LAUNCHER);
        let mut storm = Self {
            proxies: BTreeMap::from(HOSTS.map(|host| (host, grid.proxy()))),
            grid,
            rng: Rng::with_seed(seed),
            start: Instant::now(),
            jobs: Vec::new(),
            faults: BTreeMap::new(),
            store_returns: None,
            struck: Vec::new(),
        };
        HOSTS.iter().for_each(|host| storm.start_agent(host));
        let grid = &storm.grid;
        let timed = |flags| format!("{flags} --time {TIME_SLICE_SECONDS}s");
        let stepping = |name, flags| grid.submit(name, &words(&timed(flags)), &[]);
        storm.jobs = vec![
            grid.start_rounds(&timed("-n 4 -c 2 --host a --host b --every 700ms"), &[]),
            stepping("steps", "--threads 4 --cores 1 --every 500ms"),
            stepping("pendulums", "--threads 4 --cores 1..2 --every 1s"),
            stepping("orbits", "--threads 4 --cores 1 --every 800ms"),
        ];
        storm.start = Instant::now();
        storm
    }

    /// Kills the host's agent first, if it has one.
    fn start_agent(&mut self, host: &str) {
        let (url, launcher) = (self.proxies[host].url(), format!("/bin/sh launch {host}"));
        let mut flags = vec!["--server", &url, "--launcher", &launcher];
        if HOSTS.last() == Some(&host) {
            flags.extend(["--job-disk", SMALL_JOB_DISK]);
        }
        let grid = &mut self.grid;
        grid.agents.remove(host);
        (grid.environment).insert("ROVE_TOKEN".into(), grid.token("agent-token"));
        start_agent_on_small_disk(grid, host, &flags);
        grid.environment.remove("ROVE_TOKEN");
    }

    fn tell(&self, what: std::fmt::Arguments) {
        println!("{:6.2} {what}", self.start.elapsed().as_secs_f64());
    }

    pub fn rage(&mut self, time: Duration) {
        while self.start.elapsed() < time {
            thread::sleep(Duration::from_millis(self.rng.u64(0..150)));
            self.end_faults(Instant::now());
            match self.rng.u32(0..60) {
                0..5 if self.store_returns.is_some() => {}
                0 => self.restart_server(),
                1 => self.take_the_store_away(),
                2..5 => self.submit_short_job(),
                5..20 => self.strike(),
                _ => self.ask(),
            }
        }
    }

    fn restart_server(&mut self) {
        let pause = Duration::from_millis(self.rng.u64(0..LONGEST_FAULT_MS));
        self.tell(format_args!("the server is killed, for {pause:.1?}"));
        self.struck.push("KillServer".into());
        self.grid.server = None;
        thread::sleep(pause);
        self.grid.start_server();
    }

    fn take_the_store_away(&mut self) {
        let time = Duration::from_millis(self.rng.u64(0..LONGEST_FAULT_MS));
        self.tell(format_args!("the store is away, for {time:.1?}"));
        self.struck.push("StoreAway".into());
        fs::rename(self.grid.path(STORE), self.grid.path(STORE_ASIDE)).unwrap();
        self.store_returns = Some(Instant::now() + time);
    }

    /// It ends by itself, so that results are handed in among the faults too.
    fn submit_short_job(&mut self) {
        let (steps, priority) = (self.rng.u32(1..2000), self.rng.u32(0..2));
        let flags = format!("--threads 4 --cores 1 --every 200ms --priority {priority}");
        let id = (self.grid).submit("steps", &words(&flags), &[&steps.to_string()]);
        self.tell(format_args!("job {id} is submitted, with {steps} steps"));
        self.jobs.push(id);
    }

    fn ask(&mut self) {
        let index = self.rng.usize(..LASTING);
        let (id, cores) = (&self.jobs[index], self.rng.u32(1..=2));
        let job = self.grid.job(id);
        let mut roomy: Vec<Host> = self.grid.json(&["hosts"]);
        roomy.retain(|host| {
            let is_shared = job.ranks > 1 && job.hosts.contains(&host.name);
            host.state == HostState::Up && (host.free_cores > 0 || is_shared)
        });
        let count = self.rng.usize(1..=job.ranks.min(3) as usize);
        let names = roomy.into_iter().map(|host| host.name);
        let hosts = self.rng.choose_multiple(names, count).join(",");
        let request = match self.rng.u32(0..13) {
            _ if job.resumable => resume(&job, TIME_SLICE_SECONDS),
            11 => format!("cancel {id} --no-wait"),
            0 => format!("suspend {id} --no-wait"),
            1..4 => format!("resize {id} --cores {cores} --no-wait"),
            4..11 if !hosts.is_empty() => format!("migrate {id} --to {hosts} --no-wait"),
            _ => format!("checkpoint {id} --no-wait"),
        };
        let answer = self.grid.rove(&words(&request));
        let refusal = answer.stderr.trim();
        self.tell(format_args!("{request}: {refusal}"));
        let is_orderly = answer.code == Some(0)
            || answer.code == Some(125) && !refusal.contains("the server failed");
        assert!(is_orderly, "{answer:?}");
    }

    fn strike(&mut self) {
        let host = HOSTS[self.rng.usize(..HOSTS.len())];
        let fault = FAULTS[self.rng.usize(..FAULTS.len())];
        let time = Duration::from_millis(self.rng.u64(0..LONGEST_FAULT_MS));
        // Jobs need some hosts to move among.
        let is_enough = self.faults.len() == HOSTS.len() / 2;
        let needs_a_runner = matches!(fault, Fault::KillRunner | Fault::FreezeRunner);
        let would_miss = || needs_a_runner && self.grid.runners(host).is_empty();
        if is_enough || self.faults.contains_key(host) || would_miss() {
            return;
        }
        self.struck.push(format!("{fault:?}"));
        self.tell(format_args!("{fault:?} on {host}, for {time:.1?}"));
        self.faults.insert(host, (fault, Instant::now() + time));
        match fault {
            Fault::KillAgent => drop(self.grid.agents.remove(host)),
            Fault::StopAgent => self.grid.agents[host].signal(Signal::TERM),
            Fault::FreezeAgent => self.grid.agents[host].signal(Signal::STOP),
            Fault::KillRunner => self.signal_runners(host, Signal::KILL),
            Fault::FreezeRunner => self.signal_runners(host, Signal::STOP),
            Fault::Partition => self.proxies[host].cut(),
            Fault::Throttle => self.proxies[host].throttle(500_000),
            // A server that has just started may not know the host yet.
            Fault::Drain => drop(self.grid.rove(&["drain", host, "--no-wait"])),
            Fault::FillDisk => drop(fill_host(&self.grid, host, 0)),
            Fault::BreakHost => {
                self.grid.write(&format!("broken-{host}"), "");
                self.signal_runners(host, Signal::KILL);
            }
        }
    }

    fn signal_runners(&self, host: &str, signal: Signal) {
        for runner in self.grid.runners(host) {
            // It may just have ended.
            let _ = kill_process(Pid::from_raw(runner as i32).unwrap(), signal);
        }
    }

    fn end_faults(&mut self, until_then: Instant) {
        if self
            .store_returns
            .take_if(|end| *end <= until_then)
            .is_some()
        {
            self.tell(format_args!("the store is back"));
            fs::rename(self.grid.path(STORE_ASIDE), self.grid.path(STORE)).unwrap();
        }
        let over = self.faults.extract_if(.., |_, (_, end)| *end <= until_then);
        for (host, (fault, _)) in over.collect::<Vec<_>>() {
            self.tell(format_args!("{fault:?} on {host} ends"));
            match fault {
                Fault::KillAgent | Fault::StopAgent => self.start_agent(host),
                Fault::FillDisk => {
                    fs::remove_file(self.grid.runs_folder(host).with_file_name("filler")).unwrap();
                }
                Fault::BreakHost => {
                    fs::remove_file(self.grid.path(&format!("broken-{host}"))).unwrap();
                }
                Fault::FreezeAgent => self.grid.agents[host].signal(Signal::CONT),
                Fault::KillRunner => {}
                Fault::FreezeRunner => self.signal_runners(host, Signal::CONT),
                Fault::Partition | Fault::Throttle => self.proxies[host].mend(),
                Fault::Drain => until("the host to be undrained", || {
                    (self.grid.rove(&["undrain", host]).code == Some(0)).then_some(())
                }),
            }
        }
    }

    /// Gives the kind of each fault that has struck.
    pub fn clear_and_verify(mut self) -> Vec<String> {
        self.end_faults(Instant::now() + Duration::from_millis(LONGEST_FAULT_MS));
        let grid = &self.grid;
        until("every job to succeed", || {
            let jobs: Vec<Job> = grid.json(&["ls"]);
            for job in jobs.iter().filter(|job| job.resumable) {
                grid.rove(&words(&resume(job, 3600)));
            }
            let running = jobs.iter().filter(|job| job.state == JobState::Running);
            running.for_each(|job| tell_to_stop(grid, job));
            let has_succeeded = |job: &Job| job.state == JobState::Succeeded;
            jobs.iter().all(has_succeeded).then_some(())
        });
        grid.stop_and_verify_rounds(&self.jobs[0]);
        for id in &self.jobs[1..] {
            grid.stop_and_verify(id);
        }
        let mut kinds = Vec::new();
        for id in &self.jobs {
            let events = grid.events(id);
            let ends = (events.iter()).filter(|it| matches!(it.kind, EventKind::Ended { .. }));
            let mut stops: Vec<&str> = ends.map(|it| cause_of_end(&it.message)).collect();
            assert_eq!(stops.pop(), Some("Success"), "{events:?}");
            let is_asked_for = |cause: &&str| !["Success", "Other"].contains(cause);
            assert!(stops.iter().all(is_asked_for), "{events:?}");
            self.struck.extend(stops.into_iter().map(String::from));
            kinds.extend(events.into_iter().map(|event| event.kind));
        }
        for host in HOSTS {
            grid.until_host(host, HostState::Up);
            grid.until_idle(host);
        }
        let hosts: Vec<Host> = grid.json(&["hosts"]);
        assert!(
            hosts.iter().all(|it| it.free_cores == it.cores),
            "{hosts:?}"
        );
        let count = |wanted: fn(&EventKind) -> bool| kinds.iter().filter(|it| wanted(it)).count();
        self.tell(format_args!(
            "{} jobs equal their references, after {} moves and {} interruptions",
            self.jobs.len(),
            count(|kind| matches!(kind, EventKind::Migrated { .. })),
            count(|kind| *kind == EventKind::Interrupted),
        ));
        self.struck
    }
}

/// Only the attempt that runs: one that is still restoring must find its work directory empty.
fn tell_to_stop(grid: &Grid, job: &Job) {
    let run = format!("/job{}-attempt{}-", job.id, job.attempt);
    let folders = grid.run_folders(&job.hosts[0]).into_iter();
    for folder in folders.filter(|it| it.to_string_lossy().contains(&run)) {
        // It may just have ended.
        let _ = fs::write(folder.join("work/stop"), "");
    }
}

/// The command that lets a job run for so much longer.
fn resume(job: &Job, seconds: u64) -> String {
    let limit = job.usage.running_seconds as u64 + seconds;
    format!("resume {} --time {limit}s", job.id)
}

/// Only a user or a limit may end a job before its program does.
fn cause_of_end(message: &str) -> &'static str {
    let causes = [
        ("succeeded", "Success"),
        ("cancelled", "Cancel"),
        ("reached its time limit", "TimeLimit"),
        ("stdout passed the limit", "LogLimit"),
        ("files passed the limit", "DiskLimit"),
    ];
    let known = causes.iter().find(|(words, _)| message.contains(words));
    known.map_or("Other", |(_, cause)| cause)
}
