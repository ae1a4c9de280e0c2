//! Between agents and the server: links, which keep order, and requests, which do not.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use fastrand::Rng;
use rove_protocol::Problem;
use rove_protocol::link::{Commit, Finish, Notice, RunId, ToAgent, ToServer};

use super::program::State;
use super::{Chance, Fault, Faults, STORM, now, struck};

/// Shorter than the longest delay, so that a request can arrive twice, and after later ones.
const RETRY_PAUSE: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub enum Call {
    Assignment,
    Fetch(u64),
    Group,
    /// By rank, lines and the offset of the first.
    Append(Vec<(u32, usize, Vec<u64>)>),
    Commit(Commit, State),
    Notice(Notice),
    /// With the part, and the log that each of its ranks has printed in all.
    Finish(usize, Finish, Vec<(u32, Vec<u64>)>),
}

#[derive(Default)]
pub struct Assignment {
    /// The ranks that the world is to have, and those of each part.
    pub world: u32,
    pub parts: Vec<Vec<u32>>,
    /// For each rank.
    pub reserved_bytes: u64,
    pub time_limit: Option<Duration>,
}

pub enum Answer {
    Assignment(Assignment),
    Checkpoint(State),
    Whether(bool),
    Done,
}

pub struct Request {
    pub ticket: u64,
    pub host: String,
    pub run: RunId,
    pub call: Call,
}

/// One direction of a link. `None` closes it.
struct Pipe<T>(VecDeque<(Duration, Option<T>)>);

impl<T> Pipe<T> {
    fn take(&mut self) -> Option<Option<T>> {
        Some(self.0.pop_front_if(|(due, _)| *due <= now())?.1)
    }
}

struct Link {
    host: String,
    up: Pipe<ToServer>,
    down: Pipe<ToAgent>,
    agent_listens: bool,
    server_listens: bool,
}

pub struct Network {
    rng: Rng,
    is_slow: bool,
    is_lossy: bool,
    /// By host, until when.
    partitions: BTreeMap<String, Duration>,
    last_number: u64,
    links: BTreeMap<u64, Link>,
    requests: Vec<(Duration, Request)>,
    answers: BTreeMap<u64, (Duration, Result<Answer, Problem>)>,
}

impl Network {
    pub fn new(rng: Rng, faults: &Faults) -> Self {
        Self {
            rng,
            is_slow: faults.has(Fault::Delay),
            is_lossy: faults.has(Fault::Loss),
            partitions: BTreeMap::new(),
            last_number: 0,
            links: BTreeMap::new(),
            requests: Vec::new(),
            answers: BTreeMap::new(),
        }
    }

    pub fn cut_off(&mut self, host: &str, time: Duration) {
        struck("partition", format_args!("{host}, for {time:?}"));
        self.partitions.insert(host.into(), now() + time);
    }

    /// What is sent into a partition arrives when that ends, as over TCP.
    fn arrival(&mut self, host: &str) -> Duration {
        let is_late = self.is_slow && now() < STORM && self.rng.u32(0..6) == 0;
        let delay = self.rng.seconds(0..if is_late { 6 } else { 1 });
        let mended = self.partitions.get(host).copied().unwrap_or_default();
        now().max(mended) + if is_late { delay } else { delay / 3 }
    }

    fn loses(&mut self) -> bool {
        self.is_lossy && now() < STORM && self.rng.u32(0..8) == 0
    }

    fn number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    pub fn dial(&mut self, host: &str) -> u64 {
        (self.links).retain(|_, link| link.agent_listens || link.server_listens);
        let link = Link {
            host: host.into(),
            up: Pipe(VecDeque::new()),
            down: Pipe(VecDeque::new()),
            agent_listens: true,
            server_listens: true,
        };
        let number = self.number();
        self.links.insert(number, link);
        number
    }

    fn with_link(&mut self, number: u64, act: impl FnOnce(&mut Link, Duration)) {
        if let Some(mut link) = self.links.remove(&number) {
            let due = self.arrival(&link.host);
            act(&mut link, due);
            self.links.insert(number, link);
        }
    }

    pub fn send_up(&mut self, link: u64, message: ToServer) {
        self.with_link(link, |link, due| link.up.0.push_back((due, Some(message))));
    }

    pub fn send_down(&mut self, link: u64, message: ToAgent) {
        self.with_link(link, |link, due| {
            link.down.0.push_back((due, Some(message)));
        });
    }

    /// A machine that loses its power closes nothing.
    pub fn agent_hangs_up(&mut self, link: u64, is_noticed: bool) {
        self.with_link(link, |link, due| {
            link.agent_listens = false;
            link.up.0.extend(is_noticed.then_some((due, None)));
        });
    }

    pub fn server_hangs_up(&mut self, link: u64, is_noticed: bool) {
        self.with_link(link, |link, due| {
            link.server_listens = false;
            link.down.0.extend(is_noticed.then_some((due, None)));
        });
    }

    /// Nothing that was sent to one server reaches the next.
    pub fn server_is_down(&mut self, is_noticed: bool) {
        self.requests.clear();
        let open = self.links.iter().filter(|(_, link)| link.server_listens);
        for link in open.map(|(number, _)| *number).collect::<Vec<_>>() {
            self.server_hangs_up(link, is_noticed);
        }
    }

    pub fn next_for_agent(&mut self, link: u64) -> Option<Option<ToAgent>> {
        self.links.get_mut(&link)?.down.take()
    }

    pub fn next_for_server(&mut self) -> Option<(u64, String, Option<ToServer>)> {
        let mut open = (self.links.iter_mut()).filter(|(_, link)| link.server_listens);
        open.find_map(|(number, link)| {
            let message = link.up.take()?;
            Some((*number, link.host.clone(), message))
        })
    }

    pub fn next_request(&mut self) -> Option<Request> {
        let index = self.requests.iter().position(|(due, _)| *due <= now())?;
        Some(self.requests.swap_remove(index).1)
    }

    pub fn answer(&mut self, request: &Request, answer: Result<Answer, Problem>) {
        if !self.loses() {
            let due = self.arrival(&request.host);
            self.answers.entry(request.ticket).or_insert((due, answer));
        }
    }
}

/// Makes one request at a time, and repeats it until it is answered.
pub struct Asker {
    host: String,
    run: RunId,
    /// With its ticket, and when it is to be sent again.
    pending: Option<(u64, Call, Duration)>,
}

impl Asker {
    pub fn new(host: &str, run: RunId) -> Self {
        Self {
            host: host.into(),
            run,
            pending: None,
        }
    }

    pub fn is_waiting(&self) -> bool {
        self.pending.is_some()
    }

    pub fn give_up(&mut self) {
        self.pending = None;
    }

    /// `call` is used only if no request is under way.
    pub fn poll(
        &mut self,
        network: &mut Network,
        call: impl FnOnce() -> Call,
    ) -> Option<Result<Answer, Problem>> {
        let (ticket, call, again) =
            (self.pending).get_or_insert_with(|| (network.number(), call(), now()));
        if (network.answers.get(ticket)).is_some_and(|(due, _)| *due <= now()) {
            let (_, answer) = network.answers.remove(ticket)?;
            self.pending = None;
            return Some(answer);
        }
        if *again <= now() {
            *again = now() + RETRY_PAUSE;
            let request = Request {
                ticket: *ticket,
                host: self.host.clone(),
                run: self.run,
                call: call.clone(),
            };
            if !network.loses() {
                let due = network.arrival(&self.host);
                network.requests.push((due, request));
            }
        }
        None
    }
}
