//! A network between one agent and its server, on loopback, that a test can slow, stall and cut.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use super::{Grid, until};

#[derive(Default)]
struct Conditions {
    /// What to stall a connection at, after letting it pass so often.
    trap: Option<(Vec<u8>, usize)>,
    is_holding: bool,
    is_cut: bool,
    bytes_per_second: Option<u32>,
    is_closed: bool,
}

pub struct Proxy {
    address: SocketAddr,
    conditions: Arc<Mutex<Conditions>>,
}

impl Proxy {
    fn before(server: SocketAddr) -> Self {
        let listener = TcpListener::bind((server.ip(), 0)).unwrap();
        let proxy = Self {
            address: listener.local_addr().unwrap(),
            conditions: Arc::default(),
        };
        let conditions = proxy.conditions.clone();
        thread::spawn(move || {
            for near in listener.incoming().flatten() {
                if conditions.lock().unwrap().is_closed {
                    return;
                }
                let Ok(far) = TcpStream::connect(server) else {
                    continue;
                };
                for (from, to) in [(&near, &far), (&far, &near)] {
                    let (from, to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                    let conditions = conditions.clone();
                    thread::spawn(move || relay(from, to, &conditions));
                }
            }
        });
        proxy
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    fn set(&self, change: impl FnOnce(&mut Conditions)) {
        change(&mut self.conditions.lock().unwrap());
    }

    /// Stalls one connection just before `bytes`, once they have passed `skipped` times.
    pub fn hold_at(&self, bytes: &[u8], skipped: usize) {
        self.set(|it| it.trap = Some((bytes.into(), skipped)));
    }

    #[track_caller]
    pub fn until_holding(&self) {
        let is_holding = || self.conditions.lock().unwrap().is_holding;
        until("the proxy to hold", || is_holding().then_some(()));
    }

    /// For each connection.
    pub fn throttle(&self, bytes_per_second: u32) {
        self.set(|it| it.bytes_per_second = Some(bytes_per_second));
    }

    /// Nothing passes, and neither end is told.
    pub fn cut(&self) {
        self.set(|it| it.is_cut = true);
    }

    pub fn mend(&self) {
        self.set(|it| *it = Conditions::default());
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.mend();
        self.set(|it| it.is_closed = true);
        let _wakes_the_listener = TcpStream::connect(self.address);
    }
}

impl Conditions {
    /// A request's head and a link's message are each written at once, and so read at once.
    fn catches(&mut self, piece: &[u8]) -> bool {
        let Some((bytes, skipped)) = &mut self.trap else {
            return false;
        };
        if !piece.windows(bytes.len()).any(|window| window == bytes) {
            return false;
        }
        match skipped.checked_sub(1) {
            Some(fewer) => *skipped = fewer,
            None => (self.trap, self.is_holding) = (None, true),
        }
        self.trap.is_none()
    }
}

fn relay(mut from: TcpStream, mut to: TcpStream, conditions: &Mutex<Conditions>) {
    let _ = to.set_nodelay(true);
    let mut buffer = vec![0; 1 << 16];
    loop {
        let length = from.read(&mut buffer).unwrap_or(0);
        let is_caught = conditions.lock().unwrap().catches(&buffer[..length]);
        let stalls = |it: &Conditions| it.is_cut || is_caught && it.is_holding;
        while stalls(&conditions.lock().unwrap()) {
            thread::sleep(Duration::from_millis(5));
        }
        let rate = conditions.lock().unwrap().bytes_per_second;
        if let Some(rate) = rate {
            thread::sleep(Duration::from_secs(length as u64) / rate);
        }
        if length == 0 || to.write_all(&buffer[..length]).is_err() {
            let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
            return;
        }
    }
}

impl Grid {
    pub fn proxy(&self) -> Proxy {
        Proxy::before(self.url.trim_start_matches("http://").parse().unwrap())
    }

    /// Kills the host's agent first, if it has one.
    pub fn start_agent_behind(&mut self, name: &str, proxy: &Proxy) {
        self.agents.remove(name);
        let token = self.token("agent-token");
        self.environment.insert("ROVE_TOKEN".into(), token);
        self.start_agent_with(name, &["--server", &proxy.url()]);
        self.environment.remove("ROVE_TOKEN");
    }
}
