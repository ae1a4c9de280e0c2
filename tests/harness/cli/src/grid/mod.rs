//! A server and its agents in a temporary folder, and the ways in which users reach them.

pub mod proxy;
pub mod rounds;
pub mod steps;
mod storage;
mod wrapping;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use rove_protocol::rest::{Event, Host, HostState, Job, JobState};
use rove_test_support::{Finished, Running};
use rustix::process::{Pid, Signal, kill_process};
use serde::de::DeserializeOwned;
use tempfile::TempDir;

pub use self::storage::Storage;

/// Only against hangs.
const PATIENCE: Duration = Duration::from_secs(120);
/// For tests in which no lease may run out, however busy the machine is.
pub const LONG_LEASE: &str = "10m";

pub fn guest(name: &str) -> String {
    let path =
        |ending| rove_test_support::repository(&format!("tests/grid/guests/{name}.{ending}"));
    let source = ["c", "f90"].map(path).into_iter().find(|it| it.exists());
    let source = source.unwrap_or_else(|| panic!("there is no guest `{name}`"));
    rove_test_support::build_guest(&source)
        .display()
        .to_string()
}

#[track_caller]
pub fn until<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

pub fn is_alive(pid: u32) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

pub fn start(command: &mut Command) -> Running {
    Running::start(command.stdin(Stdio::null()))
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub content_type: String,
    pub body: String,
}

impl Reply {
    #[track_caller]
    pub fn json<T: DeserializeOwned>(&self, status: u16) -> T {
        assert_eq!(self.status, status, "{self:?}");
        serde_json::from_str(&self.body).unwrap()
    }

    #[track_caller]
    pub fn is_problem(&self, status: u16, code: &str, cause: &str) {
        let problem: serde_json::Value = self.json(status);
        assert_eq!(self.content_type, "application/problem+json");
        assert_eq!(problem["code"], code, "{self:?}");
        assert!(
            problem["detail"].as_str().unwrap().contains(cause),
            "wanted {cause:?}: {self:?}"
        );
    }
}

pub struct Grid {
    pub agents: BTreeMap<String, Running>,
    pub server: Option<Running>,
    pub url: String,
    /// For the server's next start.
    pub server_flags: Vec<String>,
    /// For every command.
    pub environment: BTreeMap<String, String>,
    /// For the server's first start.
    pub storage: Storage,
    lease: &'static str,
    /// The users' home and working folder. It goes last, after the processes.
    home: TempDir,
}

impl Grid {
    /// With hosts of two cores each.
    pub fn new(hosts: &[&str]) -> Self {
        Self::with_lease(LONG_LEASE, hosts)
    }

    pub fn with_lease(lease: &'static str, hosts: &[&str]) -> Self {
        let mut grid = Self::unstarted(lease);
        grid.start_server();
        hosts.iter().for_each(|host| grid.start_agent(host));
        grid
    }

    pub fn unstarted(lease: &'static str) -> Self {
        // An address of its own, so that no other test takes the port while the server is down.
        static GRIDS: AtomicU32 = AtomicU32::new(0);
        let number = GRIDS.fetch_add(1, Ordering::Relaxed);
        Self {
            agents: BTreeMap::new(),
            server: None,
            url: format!("http://127.0.{}.{}:0", number / 250, 2 + number % 250),
            server_flags: Vec::new(),
            environment: BTreeMap::new(),
            storage: Storage::chosen(),
            lease,
            home: tempfile::tempdir().unwrap(),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn token(&self, file: &str) -> String {
        self.read(&format!("rove/server/{file}")).trim().into()
    }

    /// The server has the default data folder, so commands need no setting.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(rove_test_support::rove());
        command.args(args).current_dir(&self.home).env_clear();
        command.env("XDG_DATA_HOME", self.home.path());
        command.env("ROVE_CACHE", rove_test_support::scratch("grid"));
        // Noise in measuring a host's speed must move no job.
        command.env("ROVE_SPEED", "1");
        command.envs(&self.environment);
        command
    }

    pub fn spawn(&self, args: &[&str]) -> Running {
        start(&mut self.command(args))
    }

    #[track_caller]
    pub fn rove(&self, args: &[&str]) -> Finished {
        self.spawn(args).finish()
    }

    #[track_caller]
    pub fn json<T: DeserializeOwned>(&self, args: &[&str]) -> T {
        serde_json::from_str(&self.rove(&[args, &["--json"]].concat()).succeeds()).unwrap()
    }

    pub fn start_server(&mut self) {
        let (_, address) = self.url.split_once("://").unwrap();
        let usual = ["server", "--listen", address, "--lease", self.lease];
        let mut command = self.command(&usual);
        command
            .envs(self.storage.environment())
            .envs(&self.environment);
        let mut server = start(command.args(&self.server_flags));
        until("the server", || {
            assert_eq!(server.code(), None, "the server has exited");
            server.stderr().contains("listening").then_some(())
        });
        self.url = self.read("rove/server/url").trim().into();
        self.server = Some(server);
    }

    pub fn start_agent(&mut self, name: &str) {
        self.start_agent_with(name, &[]);
    }

    pub fn start_agent_with(&mut self, name: &str, flags: &[&str]) {
        let usual = ["agent", "--name", name, "--cores", "2", "--memory", "4G"];
        let kept = usual[1..].chunks(2).filter(|it| !flags.contains(&it[0]));
        let args = usual[..1].iter().chain(kept.flatten()).chain(flags);
        let agent = self.spawn(&args.copied().collect::<Vec<_>>());
        until("an agent", || {
            agent.stderr().contains("is connected").then_some(())
        });
        self.agents.insert(name.into(), agent);
    }

    #[track_caller]
    pub fn until_host(&self, name: &str, state: HostState) {
        let is_it = |host: &Host| host.name == name && host.state == state;
        until("a host's state", || {
            self.json::<Vec<Host>>(&["hosts"]).into_iter().find(is_it)
        });
    }

    /// Calls any path of the server with curl.
    pub fn curl_as(&self, token: &str, path: &str, args: &[&str]) -> Reply {
        let mut curl = Command::new("curl");
        curl.current_dir(&self.home)
            .args(["-qsS", "--noproxy", "*", "--path-as-is"]);
        curl.args(["-w", "%{stderr}%{http_code} %{content_type}"])
            .args(args);
        if !token.is_empty() {
            curl.args(["-H", &format!("Authorization: Bearer {token}")]);
        }
        let ran = start(curl.arg(format!("{}{path}", self.url))).finish();
        let (status, content_type) = ran.stderr.split_once(' ').unwrap();
        Reply {
            status: status.parse().unwrap_or_else(|_| panic!("{ran:?}")),
            content_type: content_type.into(),
            body: ran.stdout,
        }
    }

    pub fn curl(&self, path: &str, args: &[&str]) -> Reply {
        self.curl_as(&self.token("token"), &format!("/api/v1{path}"), args)
    }

    #[track_caller]
    pub fn submit(&self, guest_name: &str, flags: &[&str], args: &[&str]) -> String {
        let module = guest(guest_name);
        let id = self
            .rove(&[&["submit", &module], flags, &["--"], args].concat())
            .succeeds();
        id.trim_end().into()
    }

    #[track_caller]
    pub fn job(&self, id: &str) -> Job {
        self.json(&["status", id])
    }

    #[track_caller]
    pub fn until_job(&self, id: &str, wanted: impl Fn(&Job) -> bool) -> Job {
        until("a job's state", || {
            let job = self.job(id);
            assert!(
                wanted(&job) || !job.state.has_ended(),
                "it has ended: {job:?}"
            );
            wanted(&job).then_some(job)
        })
    }

    #[track_caller]
    pub fn until_running_on(&self, id: &str, host: &str) -> Job {
        self.until_job(id, |job| {
            job.state == JobState::Running && job.hosts == [host]
        })
    }

    #[track_caller]
    pub fn logs(&self, id: &str) -> String {
        self.rove(&["logs", id]).succeeds()
    }

    pub fn events(&self, id: &str) -> Vec<Event> {
        self.curl(&format!("/jobs/{id}/events"), &[]).json(200)
    }

    /// The runner processes of a host's agent.
    pub fn runners(&self, host: &str) -> Vec<u32> {
        let parent = self.agents[host].child.id().to_string();
        let child = |entry: fs::DirEntry| {
            let stat = fs::read_to_string(entry.path().join("stat")).ok()?;
            let its_parent = stat.rsplit_once(") ")?.1.split(' ').nth(1)?;
            let pid = entry.file_name().to_str()?.parse().ok()?;
            let is_runner =
                || fs::read(entry.path().join("cmdline")).is_ok_and(|it| it.ends_with(b"runner\0"));
            (its_parent == parent && is_alive(pid) && is_runner()).then_some(pid)
        };
        fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(child)
            .collect()
    }

    /// The folder of a host's runs, which may be on a disk that only its agent has mounted.
    pub fn runs_folder(&self, host: &str) -> PathBuf {
        let path = self.path(&format!("rove/agents/{host}/agent-runs"));
        match self.agents.get(host).filter(|_| !path.exists()) {
            Some(agent) => format!("/proc/{}/root{}", agent.child.id(), path.display()).into(),
            None => path,
        }
    }

    /// The folders of the runs on a host.
    pub fn run_folders(&self, host: &str) -> Vec<PathBuf> {
        let runs = fs::read_dir(self.runs_folder(host)).unwrap();
        runs.map(|entry| entry.unwrap().path()).collect()
    }

    #[track_caller]
    pub fn until_idle(&self, host: &str) {
        let is_idle = || self.runners(host).is_empty() && self.run_folders(host).is_empty();
        until("a host to hold nothing", || is_idle().then_some(()));
    }
}
