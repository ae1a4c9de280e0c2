//! One grid with OpenMP and MPI jobs, under faults and requests that overlap.

use std::collections::BTreeMap;
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use rove_protocol::rest::{EventKind, Host, HostState, Job, JobState};
use rustix::process::{Pid, Signal, kill_process};

use crate::harness::{Grid, until};
use crate::proxy::Proxy;
use crate::steps::rounds::words;

const HOSTS: [&str; 4] = ["a", "b", "c", "d"];
const LEASE: &str = "2s";
/// Some faults are over within a lease, and some are not.
const LONGEST_FAULT_MS: u64 = 4000;
/// The server gives a job up after five. Faults that are under way may add to these.
const MOST_INTERRUPTIONS_IN_A_ROW: usize = 2;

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
}

const FAULTS: [Fault; 8] = [
    Fault::KillAgent,
    Fault::StopAgent,
    Fault::FreezeAgent,
    Fault::KillRunner,
    Fault::FreezeRunner,
    Fault::Partition,
    Fault::Throttle,
    Fault::Drain,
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
}

const LASTING: usize = 3;

impl Storm {
    pub fn gather(seed: u64) -> Self {
        let mut grid = Grid::with_lease(LEASE, &[]);
        let proxies = BTreeMap::from(HOSTS.map(|host| (host, grid.proxy())));
        for (host, proxy) in &proxies {
            grid.start_agent_behind(host, proxy);
        }
        let stepping = |name, flags| grid.submit(name, &words(flags), &[]);
        let jobs = vec![
            grid.start_rounds("-n 4 -c 2 --host a --host b --every 700ms", &[]),
            stepping("steps", "--threads 4 --cores 1 --every 500ms"),
            stepping("pendulums", "--threads 4 --cores 1..2 --every 1s"),
        ];
        Self {
            grid,
            proxies,
            rng: Rng::with_seed(seed),
            start: Instant::now(),
            jobs,
            faults: BTreeMap::new(),
        }
    }

    fn tell(&self, what: std::fmt::Arguments) {
        println!("{:6.2} {what}", self.start.elapsed().as_secs_f64());
    }

    pub fn rage(&mut self, time: Duration) {
        while self.start.elapsed() < time {
            thread::sleep(Duration::from_millis(self.rng.u64(0..150)));
            self.end_faults(Instant::now());
            match self.rng.u32(0..60) {
                0 => self.restart_server(),
                1..4 => self.submit_short_job(),
                4..16 => self.strike(),
                _ => self.ask(),
            }
        }
    }

    fn restart_server(&mut self) {
        let pause = Duration::from_millis(self.rng.u64(0..LONGEST_FAULT_MS));
        self.tell(format_args!("the server is killed, for {pause:.1?}"));
        self.grid.server = None;
        thread::sleep(pause);
        self.grid.start_server();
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
        let request = match self.rng.u32(0..12) {
            _ if job.state == JobState::Suspended => format!("resume {id}"),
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
        if is_enough || self.faults.contains_key(host) || self.is_a_job_in_danger() {
            return;
        }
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
        }
    }

    fn signal_runners(&self, host: &str, signal: Signal) {
        for runner in self.grid.runners(host) {
            // It may just have ended.
            let _ = kill_process(Pid::from_raw(runner as i32).unwrap(), signal);
        }
    }

    fn is_a_job_in_danger(&self) -> bool {
        let jobs: Vec<Job> = self.grid.json(&["ls"]);
        jobs.iter().filter(|job| !job.state.has_ended()).any(|job| {
            let events = self.grid.events(&job.id.to_string()).into_iter().rev();
            let lately = events.take_while(|it| !matches!(it.kind, EventKind::Checkpointed { .. }));
            let interruptions = lately.filter(|it| it.kind == EventKind::Interrupted);
            interruptions.count() >= MOST_INTERRUPTIONS_IN_A_ROW
        })
    }

    fn end_faults(&mut self, until_then: Instant) {
        let over = self.faults.extract_if(.., |_, (_, end)| *end <= until_then);
        for (host, (fault, _)) in over.collect::<Vec<_>>() {
            self.tell(format_args!("{fault:?} on {host} ends"));
            match fault {
                Fault::KillAgent | Fault::StopAgent => {
                    self.grid.start_agent_behind(host, &self.proxies[host]);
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

    pub fn clear_and_verify(mut self) {
        self.end_faults(Instant::now() + Duration::from_millis(LONGEST_FAULT_MS));
        let grid = &self.grid;
        until("every job to end", || {
            let jobs: Vec<Job> = grid.json(&["ls"]);
            for job in jobs.iter().filter(|job| job.state == JobState::Suspended) {
                grid.rove(&["resume", &job.id.to_string()]);
            }
            HOSTS.iter().for_each(|host| grid.tell_to_stop(host));
            jobs.iter().all(|job| job.state.has_ended()).then_some(())
        });
        grid.stop_and_verify_rounds(&self.jobs[0]);
        for id in &self.jobs[1..] {
            grid.stop_and_verify(id);
        }
        let mut kinds = Vec::new();
        for id in &self.jobs {
            let events = grid.events(id);
            let ends = (events.iter()).filter(|it| matches!(it.kind, EventKind::Ended { .. }));
            assert_eq!(ends.count(), 1, "{events:?}");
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
    }
}
