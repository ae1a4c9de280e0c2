//! The settings that a sample runs in, and how a prediction is asked for one.

use std::cell::RefCell;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use rove_engine::{Job, Outcome};
use rove_profile::{Question, Summary};
use rove_settings::Settings;
use rove_test_engine::measure::{guest, parse, settings};
use rove_test_engine::{Guest, Share};

use crate::proxy::Proxy;

/// Of the large message of `messages.c`.
const LARGE_BYTES: f64 = (1 << 20) as f64;

#[derive(Clone, Copy)]
pub enum Place {
    /// Of one host.
    Cores(u32),
    /// With a rank and a core each, and perhaps with a proxy of this delay between them.
    TwoHosts(Option<Duration>),
}

#[derive(Clone, Copy)]
pub struct Setting {
    pub ranks: u32,
    pub threads: u32,
    pub place: Place,
}

pub struct Ran {
    /// By this program's own clock.
    pub seconds: f64,
    pub summary: Summary,
    pub stdout: String,
}

impl Setting {
    pub fn run(&self, guest: &Guest, args: &str) -> Ran {
        let share = |ranks: Vec<u32>, cores: u32| Share { ranks, cores };
        let (shares, delay) = match self.place {
            Place::Cores(cores) => (vec![share((0..self.ranks).collect(), cores)], None),
            Place::TwoHosts(delay) => (vec![share(vec![0], 1), share(vec![1], 1)], delay),
        };
        let proxies = RefCell::new(Vec::new());
        let detour = |address: SocketAddr| {
            let proxy = delay.map(|delay| Proxy::to(address, delay));
            let address = proxy.as_ref().map_or(address, |proxy| proxy.address);
            proxies.borrow_mut().push(proxy);
            address
        };
        let settings = Settings {
            ranks: self.ranks,
            ..settings(guest, self.threads, &args.split(' ').collect::<Vec<_>>())
        };
        let mut run = guest.start_via(settings, &shares, &detour);
        let start = Instant::now();
        let outcome = run.run_for(Duration::from_secs(60));
        let seconds = start.elapsed().as_secs_f64();
        let (_, stdout, stderr) = run.finish();
        assert_eq!(outcome, Some(Outcome::Exited(0)), "{stdout}{stderr}");
        Ran {
            seconds,
            summary: Summary::merge(run.parts.iter().map(Job::summary)).unwrap(),
            stdout,
        }
    }

    /// It measures the link, if there is one.
    pub fn question(&self) -> Question {
        let delay = match self.place {
            Place::TwoHosts(delay) => delay,
            Place::Cores(cores) => {
                return Question {
                    cores: Some(cores),
                    threads: Some(self.threads),
                    ..Question::default()
                };
            }
        };
        let trips = if delay.is_some() { "50 10" } else { "3000 20" };
        let times = parse(
            &self
                .run(&guest("tests/bench/guests/messages.c"), trips)
                .stdout,
        );
        let (latency, large) = (times[0].1 / 2.0, times[1].1 / 2.0);
        // A large message is offered and asked for before it is sent.
        let passing = (large - 3.0 * latency).max(large / 10.0);
        Question {
            cores: Some(2),
            hosts: Some(2),
            latency_seconds: Some(latency),
            bytes_per_second: Some(LARGE_BYTES / passing),
            ..Question::default()
        }
    }
}
