//! Runs scripted ranks on simulated hosts, one random step at a time: a call, a delivery, or a
//! checkpoint that is restored under a new placement. A rank that waits sleeps until it is woken,
//! so a lost wake-up shows as a stall.

use crate::abi::{Handle, Kind, mode};
use crate::cells::Cells;
use crate::datatype::INT as INT_ID;
use crate::{
    Call, GuestPtr, LocalRank, Memory, Message, Platform, Rank, Setup, Stall, Step, Thread,
    ThreadId, World,
};
use fastrand::Rng;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::cell::UnsafeCell;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

pub const WORLD: Handle = Kind::Comm.handle(0);
pub const INT: Handle = Kind::Datatype.handle(INT_ID);
/// For results that a script does not keep.
pub const SPARE: GuestPtr = 16;
const HOSTS: usize = 3;

pub struct Ram(Box<[UnsafeCell<u8>]>);

// SAFETY: a simulation has one thread.
unsafe impl Sync for Ram {}

impl Memory for Ram {
    fn cells(&self) -> &[UnsafeCell<u8>] {
        &self.0
    }
}

impl Ram {
    fn new(bytes: &[u8]) -> Arc<Self> {
        Arc::new(Self(bytes.iter().copied().map(UnsafeCell::new).collect()))
    }

    pub fn read(&self, address: GuestPtr, count: u32) -> Vec<u32> {
        Cells(&self.0)
            .array(address, count)
            .unwrap()
            .iter()
            .collect()
    }

    pub fn write(&self, address: GuestPtr, values: &[u32]) {
        let words = Cells(&self.0).array(address, values.len() as u32).unwrap();
        (0..)
            .zip(values)
            .for_each(|(at, &word)| words.set(at, word));
    }
}

/// A user's operation that does not commute: each half of a word is a factor and an offset, and
/// two such maps are composed.
pub fn compose(first: u32, second: u32) -> u32 {
    let factor = second >> 16;
    (first >> 16).wrapping_mul(factor) << 16
        | (first.wrapping_mul(factor).wrapping_add(second) & 0xffff)
}

type Instruction = Box<dyn Fn(&mut Call, &Ram) -> Step<()>>;

/// One rank's program, and its memory at the start.
pub struct Script {
    instructions: Vec<Instruction>,
    memory: Vec<u8>,
}

impl Script {
    pub fn new(size: u32) -> Self {
        let mut script = Self {
            instructions: Vec::new(),
            memory: vec![0; 128],
        };
        let members = script.data(0..size);
        script.then(move |call, _| call.define_communicator(WORLD, 2, [(members, size), (0, 0)]));
        script
    }

    pub fn data(&mut self, words: impl IntoIterator<Item = u32>) -> GuestPtr {
        let address = self.memory.len() as GuestPtr;
        self.memory
            .extend(words.into_iter().flat_map(u32::to_le_bytes));
        address
    }

    pub fn zeros(&mut self, words: u32) -> GuestPtr {
        let address = self.memory.len() as GuestPtr;
        self.memory
            .resize(self.memory.len() + 4 * words as usize, 0);
        address
    }

    pub fn then(&mut self, instruction: impl Fn(&mut Call, &Ram) -> Step<()> + 'static) {
        self.instructions.push(Box::new(instruction));
    }

    /// Returns where the request's handle is kept.
    pub fn start(&mut self, call: impl Fn(&mut Call) -> Step<Handle> + 'static) -> GuestPtr {
        let slot = self.zeros(1);
        self.then(move |it, ram| call(it).map(|handle| ram.write(slot, &[handle])));
        slot
    }

    /// Waits, or tests until the request is complete.
    pub fn finish(&mut self, request: GuestPtr, blocking: bool, completion: GuestPtr) {
        let how = if blocking { mode::BLOCKING } else { 0 };
        self.then(move |call, _| call.await_requests(request, 1, how, completion));
    }
}

pub fn ints(address: GuestPtr, count: u32, peer: i32, tag: i32) -> Message {
    Message {
        address,
        count: count as i32,
        datatype: INT,
        peer,
        tag,
        comm: WORLD,
    }
}

#[derive(Default)]
struct Network {
    /// By the sending and the receiving host.
    links: BTreeMap<(usize, usize), VecDeque<(Rank, ByteBuf)>>,
    asleep: Vec<bool>,
    placement: Vec<usize>,
}

struct Port<'a>(&'a Mutex<Network>, usize);

impl Platform for Port<'_> {
    fn wake(&self, rank: Rank, _: ThreadId) {
        self.0.lock().asleep[rank as usize] = false;
    }

    fn send(&self, to: Rank, header: &[u8], payload: &[u8]) {
        assert!(header.len() + payload.len() <= crate::MOST_PACKET_BYTES);
        let mut network = self.0.lock();
        let link = (self.1, network.placement[to as usize]);
        assert_ne!(link.0, link.1);
        (network.links.entry(link).or_default()).push_back((to, [header, payload].concat().into()));
    }
}

/// All but the ranks' memory.
#[derive(Serialize, Deserialize)]
pub struct Checkpoint {
    pub states: Vec<ByteBuf>,
    threads: ByteBuf,
    positions: Vec<usize>,
    pub in_flight: Vec<(Rank, ByteBuf)>,
}

pub struct Simulation {
    scripts: Vec<Vec<Instruction>>,
    pub memories: Vec<Arc<Ram>>,
    threads: Vec<Thread>,
    pub positions: Vec<usize>,
    worlds: Vec<World>,
    network: Mutex<Network>,
    random: Rng,
}

impl Simulation {
    pub fn new(scripts: Vec<Script>, placement: Vec<usize>, seed: u64) -> Self {
        let mut simulation = Self {
            memories: scripts.iter().map(|it| Ram::new(&it.memory)).collect(),
            threads: scripts.iter().map(|_| Thread::default()).collect(),
            positions: vec![0; scripts.len()],
            scripts: scripts.into_iter().map(|it| it.instructions).collect(),
            worlds: Vec::new(),
            network: Mutex::default(),
            random: Rng::with_seed(seed),
        };
        simulation.place(placement, &[]);
        simulation
    }

    /// Runs the scripts to their end from a random placement, and returns the memories.
    pub fn run(scripts: Vec<Script>, seed: u64) -> Vec<Arc<Ram>> {
        let placement = scatter(scripts.len(), &mut Rng::with_seed(!seed));
        let mut simulation = Self::new(scripts, placement, seed);
        simulation.finish();
        simulation.memories
    }

    fn place(&mut self, placement: Vec<usize>, states: &[ByteBuf]) {
        let size = placement.len();
        let world = |host| {
            let here = (0..size).filter(|&rank| placement[rank] == host);
            let ranks = here.map(|rank| LocalRank {
                rank: rank as Rank,
                memory: self.memories[rank].clone(),
                state: states
                    .get(rank)
                    .map(|it| rmp_serde::from_slice(it).unwrap()),
            });
            let setup = Setup {
                size: size as u32,
                change: None,
                ranks: ranks.collect(),
                ended: Vec::new(),
            };
            World::new(setup).unwrap()
        };
        self.worlds = (0..HOSTS).map(world).collect();
        *self.network.lock() = Network {
            links: BTreeMap::new(),
            asleep: vec![false; size],
            placement,
        };
    }

    pub fn save(&self) -> Checkpoint {
        let network = self.network.lock();
        let state = |(rank, &host): (Rank, &usize)| {
            ByteBuf::from(rmp_serde::to_vec_named(&self.worlds[host].save(rank)).unwrap())
        };
        Checkpoint {
            states: (0..).zip(&network.placement).map(state).collect(),
            threads: rmp_serde::to_vec_named(&self.threads).unwrap().into(),
            positions: self.positions.clone(),
            in_flight: network.links.values().flatten().cloned().collect(),
        }
    }

    pub fn restore(&mut self, checkpoint: Checkpoint) {
        let placement = scatter(self.scripts.len(), &mut self.random);
        self.place(placement, &checkpoint.states);
        self.threads = rmp_serde::from_slice(&checkpoint.threads).unwrap();
        self.positions = checkpoint.positions;
        for (to, packet) in checkpoint.in_flight {
            self.deliver(to, &packet).unwrap();
        }
    }

    pub fn deliver(&self, to: Rank, packet: &[u8]) -> Result<(), crate::Error> {
        let host = self.network.lock().placement[to as usize];
        self.worlds[host].deliver(to, packet, &Port(&self.network, host))
    }

    /// Delivers one packet, if any is in flight.
    pub fn deliver_any(&mut self) -> bool {
        let mut network = self.network.lock();
        let busy: Vec<_> = network
            .links
            .values_mut()
            .filter(|link| !link.is_empty())
            .collect();
        let next = self.random.choice(busy).and_then(VecDeque::pop_front);
        drop(network);
        next.map(|(to, packet)| self.deliver(to, &packet).unwrap())
            .is_some()
    }

    pub fn can_run(&self, rank: usize) -> bool {
        self.positions[rank] < self.scripts[rank].len() && !self.network.lock().asleep[rank]
    }

    /// Makes, or repeats, the rank's next call.
    pub fn step(&mut self, rank: usize) {
        let (host, parking) = (self.network.lock().placement[rank], self.random.bool());
        self.network.lock().asleep[rank] = parking;
        let ram = &self.memories[rank];
        let mut call = Call {
            world: &self.worlds[host],
            rank: rank as Rank,
            thread_id: 0,
            thread: &mut self.threads[rank],
            host: &Port(&self.network, host),
            parking,
            may_spin: false,
            observer: None,
            record: Default::default(),
            name: 0,
        };
        match self.scripts[rank][self.positions[rank]](&mut call, ram) {
            Ok(()) => self.positions[rank] += 1,
            Err(Stall::Wait) => return,
            Err(Stall::Busy | Stall::NotYet) => {}
            Err(Stall::CallBack) => {
                call.describe_callback(SPARE).unwrap();
                let [_, from, into, count, _] = ram.read(SPARE, 5)[..] else {
                    unreachable!()
                };
                let pairs = ram.read(from, count).into_iter().zip(ram.read(into, count));
                ram.write(into, &pairs.map(|(a, b)| compose(a, b)).collect::<Vec<_>>());
                call.end_callback().unwrap();
            }
            Err(stall) => panic!("rank {rank} at {}: {stall:?}", self.positions[rank]),
        }
        self.network.lock().asleep[rank] = false;
    }

    pub fn finish(&mut self) {
        let size = self.scripts.len();
        // Some runs have slow links, and some fast.
        let promptness = self.random.u32(1..10);
        for _ in 0..1_000_000 {
            if (0..size).all(|rank| self.positions[rank] == self.scripts[rank].len()) {
                return;
            }
            if self.random.usize(..20 * size) == 0 {
                self.restore(self.save());
            }
            let ready: Vec<usize> = (0..size).filter(|&rank| self.can_run(rank)).collect();
            match self.random.choice(ready) {
                Some(_) if self.random.u32(..10) < promptness && self.deliver_any() => {}
                Some(rank) => self.step(rank),
                None => assert!(self.deliver_any(), "all sleep, at {:?}", self.positions),
            }
        }
        panic!("it spins, at {:?}", self.positions);
    }
}

fn scatter(size: usize, random: &mut Rng) -> Vec<usize> {
    let hosts = random.usize(1..=HOSTS);
    (0..size).map(|_| random.usize(..hosts)).collect()
}
