//! The links between a job's hosts, each of which a test can hold up.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use rove_wasi::{Parts, Peers, Volume};

use crate::job::{HOME, HOSTS, Host};

#[derive(Default)]
struct Link {
    messages: VecDeque<Vec<u8>>,
    is_held: bool,
    sent: usize,
}

/// By sender and receiver.
type Table = Arc<Mutex<[[Link; HOSTS]; HOSTS]>>;

struct End {
    host: Host,
    table: Table,
    /// Wakes the thread that delivers.
    bell: std::sync::mpsc::Sender<()>,
}

impl Peers for End {
    fn send(&self, part: u32, header: &[u8], payload: &[u8]) {
        let link = &mut self.table.lock().unwrap()[self.host][part as usize];
        link.messages.push_back([header, payload].concat());
        link.sent += 1;
        _ = self.bell.send(());
    }
}

/// Delivers messages one at a time, so that those of a link keep their order.
struct Carrier {
    table: Table,
    volumes: Mutex<[Volume; HOSTS]>,
}

impl Carrier {
    fn deliver(&self) {
        let volumes = self.volumes.lock().unwrap();
        while let Some((from, to, message)) = self.next() {
            volumes[to].receive(from as u32, &message).unwrap();
        }
    }

    fn next(&self) -> Option<(Host, Host, Vec<u8>)> {
        let mut table = self.table.lock().unwrap();
        pairs().find_map(|(from, to)| {
            let link = &mut table[from][to];
            Some((
                from,
                to,
                (!link.is_held).then(|| link.messages.pop_front())??,
            ))
        })
    }
}

pub fn pairs() -> impl Iterator<Item = (Host, Host)> {
    let all = (0..HOSTS).flat_map(|from| (0..HOSTS).map(move |to| (from, to)));
    all.filter(|(from, to)| from != to)
}

pub struct Links {
    carrier: Arc<Carrier>,
    volumes: [Volume; HOSTS],
    _ends: [Arc<End>; HOSTS],
}

impl Links {
    pub fn between(volumes: &[Volume; HOSTS]) -> Links {
        let (table, (bell, rung)) = (Table::default(), std::sync::mpsc::channel());
        let ends = std::array::from_fn(|host| {
            let (table, bell) = (table.clone(), bell.clone());
            let end = Arc::new(End { host, table, bell });
            let [count, own, home] = [HOSTS, host, HOME].map(|it| it as u32);
            volumes[host].join(Parts { count, own, home }, Arc::<End>::downgrade(&end));
            end
        });
        let carrier = Arc::new(Carrier {
            table,
            volumes: Mutex::new(volumes.clone()),
        });
        let shared = carrier.clone();
        std::thread::spawn(move || rung.iter().for_each(|()| shared.deliver()));
        Links {
            carrier,
            volumes: volumes.clone(),
            _ends: ends,
        }
    }

    pub fn hold(&self, from: Host, to: Host, is_held: bool) {
        self.carrier.table.lock().unwrap()[from][to].is_held = is_held;
        self.carrier.deliver();
    }

    pub fn release_all(&self) {
        pairs().for_each(|(from, to)| self.hold(from, to, false));
    }

    /// What the engine does for a message. It has arrived afterwards, unless its link is held.
    pub fn tell(&self, from: Host, to: Host) {
        self.volumes[from].precede(to as u32);
        self.carrier.deliver();
    }

    pub fn tell_all(&self, from: Host) {
        (0..HOSTS)
            .filter(|&to| to != from)
            .for_each(|to| self.tell(from, to));
    }

    pub fn sent(&self, from: Host, to: Host) -> usize {
        self.carrier.table.lock().unwrap()[from][to].sent
    }
}
