//! Runs a guest in this process, and takes it through checkpoints as agents would. Its parts are
//! joined by real connections on loopback.

pub mod measure;

use rove_abi::Rank;
use rove_checkpoint::{Directory, Manifest};
use rove_engine::{
    Endpoint, Error, Event, Group, HostResources, Job, Outcome, PartInfo, Preload, Stdin,
};
use rove_settings::Settings;
use rove_test_support::{GUEST_FLAGS, build_guest_with, scratch};
use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use tempfile::TempDir;

/// Only a hang takes this long.
pub const PATIENCE: Duration = Duration::from_secs(120);
pub const HOSTS: usize = 3;

type Detour<'a> = &'a dyn Fn(SocketAddr) -> SocketAddr;

pub struct Guest {
    pub wasm: Vec<u8>,
    /// The links between its parts.
    pub encrypted: bool,
    source: String,
    /// Where it has its work directories until it first moves, if not in the usual place.
    pub disk: Option<PathBuf>,
}

/// One host's ranks and cores.
#[derive(Clone, Debug)]
pub struct Share {
    pub ranks: Vec<u32>,
    pub cores: u32,
}

impl Guest {
    pub fn build(source: &Path) -> Self {
        let mut guest = Self {
            wasm: Vec::new(),
            encrypted: true,
            source: fs::read_to_string(source).unwrap(),
            disk: None,
        };
        let own = guest.directive("flags").unwrap_or("").split_whitespace();
        let flags = Vec::from_iter(GUEST_FLAGS.into_iter().chain(own));
        guest.wasm = fs::read(build_guest_with(source, &flags)).unwrap();
        guest
    }

    /// With no directives.
    pub fn of_module(module: &Path) -> Self {
        Self {
            wasm: fs::read(module).unwrap(),
            encrypted: true,
            source: String::new(),
            disk: None,
        }
    }

    pub fn directive(&self, name: &str) -> Option<&str> {
        let mut lines = self
            .source
            .lines()
            .map_while(|line| line.strip_prefix("// ").or(line.strip_prefix("! ")));
        lines.find_map(|line| Some(line.strip_prefix(name)?.trim_start_matches(": ")))
    }

    pub fn number(&self, name: &str) -> Option<u32> {
        self.directive(name).map(|text| text.parse().unwrap())
    }

    pub fn settings(&self) -> Settings {
        let elastic = self.directive("elastic").is_some();
        let variables = self.directive("env").unwrap_or("").split_whitespace();
        let pairs = variables.filter_map(|variable| variable.split_once('='));
        Settings {
            name: "guest".into(),
            env: pairs
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
            ranks: self.number("ranks").unwrap_or(1),
            threads: self
                .number("threads")
                .unwrap_or(if elastic { 64 } else { 4 }),
            elastic,
            memory_limit: self
                .number("memory")
                .map(|mebibytes| u64::from(mebibytes) << 20),
            ..Settings::default()
        }
    }

    /// Leaves the job on one host, paused before its first instruction.
    pub fn start(&self, cores: u32) -> Run {
        self.start_with(self.settings(), cores)
    }

    pub fn start_with(&self, settings: Settings, cores: u32) -> Run {
        let ranks = (0..settings.ranks).collect();
        self.start_on(settings, &[Share { ranks, cores }])
    }

    pub fn start_on(&self, settings: Settings, shares: &[Share]) -> Run {
        self.start_via(settings, shares, &|address| address)
    }

    /// The parts call each other at the addresses that `detour` gives.
    pub fn start_via(&self, settings: Settings, shares: &[Share], detour: Detour) -> Run {
        let folder = folder();
        let directory =
            |host| Directory::create(folder.path().join(format!("saved-{host}"))).unwrap();
        let directories = (0..HOSTS).map(directory).collect();
        let mut run = Run {
            parts: Vec::new(),
            encrypted: self.encrypted,
            warnings: Mutex::default(),
            directories,
            workdirs: Vec::new(),
            folder,
        };
        let hosts = run.hosts(shares, detour, self.disk.as_deref());
        run.parts = at_once(hosts, |host| {
            Job::load(self.wasm.clone(), settings.clone(), host).unwrap()
        });
        run
    }
}

pub struct Run {
    pub parts: Vec<Job>,
    encrypted: bool,
    pub warnings: Mutex<Vec<String>>,
    /// By host.
    directories: Vec<Directory>,
    workdirs: Vec<TempDir>,
    folder: TempDir,
}

/// In memory where there is room: these tests take thousands of checkpoints, and each syncs.
pub fn folder() -> TempDir {
    let roomy = rustix::fs::statvfs("/dev/shm").is_ok_and(|fs| fs.f_bavail * fs.f_frsize > 1 << 30);
    if roomy {
        TempDir::new_in("/dev/shm")
    } else {
        TempDir::new()
    }
    .unwrap()
}

/// Rebuilds a job of which nothing has been preloaded.
pub fn restore(from: &Directory, manifest: &Manifest, host: HostResources) -> Result<Job, Error> {
    let preload = Preload::examine(from.read_module(manifest)?, host.code_cache.as_deref())?;
    Job::restore(preload, from, manifest, host)
}

/// Saves a paused part.
pub fn save(part: &Job, directory: &Directory) -> Result<Manifest, Error> {
    Ok(part.copy_ahead(directory, &|| true).capture()?.commit()?.0)
}

/// Parts wait for each other while they load and pause.
fn at_once<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = items
            .into_iter()
            .map(|item| scope.spawn(|| work(item)))
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    })
}

fn stream(folder: &Path, rank: u32, descriptor: usize) -> PathBuf {
    folder.join(format!("output-{rank}-{descriptor}"))
}

impl Run {
    /// The first part, which is all of a job on one host.
    pub fn job(&self) -> &Job {
        &self.parts[0]
    }

    /// The first part's.
    pub fn workdir(&self) -> &Path {
        self.workdirs[0].path()
    }

    fn hosts(
        &mut self,
        shares: &[Share],
        detour: Detour,
        disk: Option<&Path>,
    ) -> Vec<HostResources> {
        let bind = |_| Endpoint::bind(Ipv4Addr::LOCALHOST.into()).unwrap();
        let endpoints: Vec<Endpoint> = shares.iter().map(bind).collect();
        let part = |(endpoint, share): (&Endpoint, &Share)| PartInfo {
            address: detour(endpoint.address()),
            ranks: share.ranks.iter().copied().map(Rank).collect(),
        };
        let parts: Vec<PartInfo> = endpoints.iter().zip(shares).map(part).collect();
        let secret = std::array::from_fn(|_| fastrand::u8(..));
        let workdir = |_| disk.map_or_else(folder, |disk| TempDir::new_in(disk).unwrap());
        self.workdirs = shares.iter().map(workdir).collect();
        let host = |(me, endpoint): (usize, Endpoint)| {
            let folder = self.folder.path().to_owned();
            let append = move |rank, descriptor| {
                let file = File::options()
                    .create(true)
                    .append(true)
                    .open(stream(&folder, rank, descriptor));
                Box::new(file.unwrap())
            };
            HostResources {
                workdir: rove_engine::Workdir::Private(self.workdirs[me].path().into()),
                cores: shares[me].cores,
                code_cache: Some(scratch("code")),
                stdin: Stdin::Empty,
                outputs: Box::new(move |Rank(rank)| Ok([append(rank, 0), append(rank, 1)])),
                terminal: [true, false],
                group: Some(Group {
                    endpoint,
                    secret,
                    parts: parts.clone(),
                    me,
                    encrypted: self.encrypted,
                }),
            }
        };
        endpoints.into_iter().enumerate().map(host).collect()
    }

    fn wait(&self, part: &Job, time: Duration) -> Option<Outcome> {
        let deadline = Instant::now() + time;
        loop {
            match part.wait(deadline - Instant::now())? {
                Event::Ended(outcome) => return Some(outcome),
                Event::Warning(warning) => self.warnings.lock().unwrap().push(warning),
                Event::CheckpointRequested => {}
            }
        }
    }

    /// Lets the job run, and returns its outcome if it ends within `time`.
    pub fn run_for(&self, time: Duration) -> Option<Outcome> {
        self.parts.iter().for_each(Job::resume);
        self.wait(self.job(), time)
    }

    /// Lets the job run until it has printed `words`.
    pub fn run_until(&self, words: &str) {
        let start = Instant::now();
        while !self.printed(0).contains(words) {
            let outcome = self.run_for(Duration::from_millis(1));
            let hopeful = outcome.is_none() && start.elapsed() < PATIENCE;
            assert!(
                hopeful || self.printed(0).contains(words),
                "no {words:?}: {outcome:?}"
            );
        }
    }

    /// What each rank has written to a descriptor, in the order of the ranks.
    pub fn printed(&self, descriptor: usize) -> String {
        let read = |rank| fs::read_to_string(stream(self.folder.path(), rank, descriptor)).ok();
        (0..).map_while(read).collect()
    }

    /// The outcome, on which all parts agree; stdout; and stderr with Rove's warnings.
    pub fn finish(&mut self) -> (Outcome, String, String) {
        let outcome = self.run_for(PATIENCE);
        let outcome = outcome.unwrap_or_else(|| panic!("the guest hangs: {}", self.printed(1)));
        for part in &self.parts {
            let own = self
                .wait(part, PATIENCE)
                .expect("every part ends with the job");
            assert_eq!(own.exit_code(), outcome.exit_code(), "{own}; {outcome}");
        }
        (
            outcome,
            self.printed(0),
            self.printed(1) + &self.warnings.lock().unwrap().join("\n"),
        )
    }

    /// False if the job has ended.
    pub fn pause(&self) -> bool {
        at_once(&self.parts, Job::pause)
            .into_iter()
            .all(|paused| paused)
    }

    pub fn checkpoint(&self) -> Manifest {
        let save = |(part, directory)| save(part, directory).unwrap();
        Manifest::merge(self.parts.iter().zip(&self.directories).map(save).collect()).unwrap()
    }

    /// Kills the job, cuts its output back, and rebuilds it on one host, paused.
    pub fn restore(&mut self, manifest: &Manifest, cores: u32) {
        let ranks = (0..manifest.ranks.len() as u32).collect();
        self.restore_on(manifest, &[Share { ranks, cores }]);
    }

    pub fn restore_on(&mut self, manifest: &Manifest, shares: &[Share]) {
        self.parts.iter().for_each(Job::cancel);
        for part in &self.parts {
            self.wait(part, PATIENCE).expect("a cancelled job ends");
        }
        for (index, rank) in (0..).zip(&manifest.ranks) {
            for (descriptor, length) in rank.output.into_iter().enumerate() {
                let path = stream(self.folder.path(), index, descriptor);
                File::options()
                    .create(true)
                    .append(true)
                    .open(path)
                    .unwrap()
                    .set_len(length)
                    .unwrap();
            }
        }
        let manifests: Vec<Manifest> = shares
            .iter()
            .map(|share| manifest.part(&share.ranks))
            .collect();
        for (part, directory) in manifests.iter().zip(&self.directories) {
            self.fetch(part, directory);
        }
        let hosts = self.hosts(shares, &|address| address, None);
        let parts = hosts.into_iter().zip(&manifests).zip(&self.directories);
        self.parts = at_once(parts, |((host, part), from)| {
            restore(from, part, host).unwrap()
        });
    }

    /// Copies the chunks that a host lacks from the others.
    pub fn fetch(&self, part: &Manifest, to: &Directory) {
        for digest in part
            .chunks()
            .iter()
            .filter(|digest| !to.chunks().contains(digest))
        {
            let from = self
                .directories
                .iter()
                .find(|from| from.chunks().contains(digest));
            let chunk = from.unwrap().chunks().read_encoded(digest).unwrap();
            to.chunks().write_encoded(digest, &chunk).unwrap();
        }
    }
}
