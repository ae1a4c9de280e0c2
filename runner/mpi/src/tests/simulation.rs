//! Runs scripted ranks on simulated hosts, one random step at a time: a call, a delivery, or a
//! checkpoint that is restored under a new placement. A rank that waits sleeps until it is woken,
//! so a lost wake-up shows as a stall.

use crate::calls::{self, Message};
use crate::{
    Call, LocalRank, Observer, Platform, RankMemory, Record, Setup, Spinner, Stall, Step, Thread,
    World, saved,
};
use fastrand::Rng;
use parking_lot::Mutex;
use rove_abi::mpi::{Block, Callback, Completion, Handle, Kind, Mode, Predefined};
use rove_abi::{Address, Ptr, Rank, ThreadId, Value, Width};
use rove_memory::{Mapping, Memory, Source};
use rove_saved::{Invalid, decode, encode};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

pub const WORLD: Handle = Kind::Comm.handle(0);
pub const INT: Handle = Predefined::Int.handle();
/// For results that a script does not keep.
pub const SPARE: Address = Address(16);
const HOSTS: usize = 3;

/// Half of all seeds have 64-bit guests.
pub fn width_for(seed: u64) -> Width {
    [Width::Bits32, Width::Bits64][seed as usize % 2]
}

/// Where a script's data begin. No address of a 64-bit guest's data fits 32 bits.
fn base(width: Width) -> Address {
    Address(width.pick(128, 5 << 30))
}

pub struct Ram(Mapping, Width);

impl RankMemory for Ram {
    fn view(&self) -> Memory<'_> {
        Memory::new(self.0.span(), self.1)
    }
}

impl Ram {
    fn new(script: &Script) -> Arc<Self> {
        let (start, length) = (base(script.width), script.memory.len());
        let ram = Self(
            Mapping::new(start.0 as usize + length).unwrap(),
            script.width,
        );
        (ram.view().span(start, length).unwrap()).copy_from(&script.memory[..]);
        Arc::new(ram)
    }

    pub fn get<T: Value>(&self, at: Ptr<T>) -> T {
        self.view().read(at).unwrap()
    }

    pub fn set<T: Value>(&self, at: Ptr<T>, value: T) {
        self.view().write(at, value).unwrap();
    }

    pub fn read(&self, address: Address, count: u32) -> Vec<u32> {
        let bytes = self
            .view()
            .span(address, 4 * count as usize)
            .unwrap()
            .to_vec();
        (bytes
            .as_chunks()
            .0
            .iter()
            .map(|&word| u32::from_le_bytes(word)))
        .collect()
    }

    pub fn write(&self, address: Address, values: &[u32]) {
        let bytes: Vec<u8> = values.iter().flat_map(|word| word.to_le_bytes()).collect();
        (self.view().span(address, bytes.len()).unwrap()).copy_from(&bytes[..]);
    }

    /// Runs [`compose`], unless the operands are outside the memory.
    fn call_back(
        &self,
        Callback {
            from, into, count, ..
        }: Callback,
    ) {
        let is_inside = |at| self.view().span(at, 4 * count as u32 as usize).is_ok();
        if is_inside(from) && is_inside(into) {
            let [left, right] = [from, into].map(|at| self.read(at, count as u32));
            let pairs = left.into_iter().zip(right);
            self.write(into, &pairs.map(|(a, b)| compose(a, b)).collect::<Vec<_>>());
        }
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

/// One rank's program, and its data at the start.
pub struct Script {
    width: Width,
    instructions: Vec<Instruction>,
    memory: Vec<u8>,
}

impl Script {
    pub fn new(size: u32, width: Width) -> Self {
        let mut script = Self {
            width,
            instructions: Vec::new(),
            memory: Vec::new(),
        };
        let groups = [(script.data(0..size).cast(), size), (Ptr::NULL, 0)];
        script.then(move |call, _| Ok(calls::define_communicator(call, WORLD, 2, groups)?));
        script
    }

    pub fn width(&self) -> Width {
        self.width
    }

    fn end(&self) -> Address {
        base(self.width) + self.memory.len() as u64
    }

    pub fn put<T: Value>(&mut self, value: T) -> Ptr<T> {
        let (at, start) = (self.end(), self.memory.len());
        self.memory.resize(start + T::size(self.width), 0);
        value.encode(&mut self.memory[start..], self.width);
        at.cast()
    }

    pub fn data(&mut self, words: impl IntoIterator<Item = u32>) -> Address {
        let at = self.end();
        (self.memory).extend(words.into_iter().flat_map(u32::to_le_bytes));
        at
    }

    pub fn zeros(&mut self, words: u32) -> Address {
        let at = self.end();
        self.memory
            .resize(self.memory.len() + 4 * words as usize, 0);
        at
    }

    pub fn then(&mut self, instruction: impl Fn(&mut Call, &Ram) -> Step<()> + 'static) {
        self.instructions.push(Box::new(instruction));
    }

    /// Returns where the handle that the call gives is kept.
    pub fn start(
        &mut self,
        call: impl Fn(&mut Call, &Ram) -> Step<Handle> + 'static,
    ) -> Ptr<Handle> {
        let slot = self.put(Handle::NULL);
        self.then(move |it, ram| call(it, ram).map(|handle| ram.set(slot, handle)));
        slot
    }

    /// Waits, or tests until the request is complete.
    pub fn finish(&mut self, request: Ptr<Handle>, blocking: bool, out: Ptr<Completion>) {
        let mode = mode_for(blocking);
        self.then(move |call, _| calls::await_requests(call, request, 1, mode, out).map(drop));
    }

    pub fn send(&mut self, message: Message) {
        self.then(move |call, _| calls::send(call, &message, Mode::BLOCKING).map(drop));
    }

    pub fn receive(&mut self, message: Message) {
        self.then(move |call, _| {
            calls::receive(call, &message, Mode::BLOCKING, SPARE.cast()).map(drop)
        });
    }
}

pub fn mode_for(blocking: bool) -> Mode {
    if blocking {
        Mode::BLOCKING
    } else {
        Mode::NONBLOCKING
    }
}

pub fn ints(address: Address, count: u32, peer: i32, tag: i32) -> Message {
    Message {
        address,
        count: count as i32,
        datatype: INT,
        peer,
        tag,
        comm: WORLD,
    }
}

/// `repeats` rows of `length` items, `stride` bytes apart.
pub fn rows(datatype: Handle, length: i32, repeats: i32, stride: isize) -> Block {
    Block {
        datatype,
        displacement: 0,
        length,
        repeats,
        stride,
    }
}

struct Nobody;

impl Observer for Nobody {
    fn looked_in_vain(&mut self, _: bool) {}

    fn found_while_spinning(&mut self) {}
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
        self.0.lock().asleep[rank.index()] = false;
    }

    fn send(&self, to: Rank, header: &[u8], payload: Source) {
        assert!(header.len() + payload.len() <= crate::MOST_PACKET_BYTES);
        let mut network = self.0.lock();
        let link = (self.1, network.placement[to.index()]);
        assert_ne!(link.0, link.1);
        (network.links.entry(link).or_default())
            .push_back((to, [header, &payload.to_vec()].concat().into()));
    }
}

/// All but the ranks' memory.
#[derive(Serialize, Deserialize)]
pub struct Checkpoint {
    pub states: Vec<ByteBuf>,
    pub threads: ByteBuf,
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
            memories: scripts.iter().map(Ram::new).collect(),
            threads: scripts.iter().map(|_| Thread::default()).collect(),
            positions: vec![0; scripts.len()],
            scripts: scripts.into_iter().map(|it| it.instructions).collect(),
            worlds: Vec::new(),
            network: Mutex::default(),
            random: Rng::with_seed(seed),
        };
        simulation.place(placement, &[]).unwrap();
        simulation
    }

    /// Runs the scripts to their end from a random placement, and returns the memories.
    pub fn run(scripts: Vec<Script>, seed: u64) -> Vec<Arc<Ram>> {
        let placement = scatter(scripts.len(), &mut Rng::with_seed(!seed));
        let mut simulation = Self::new(scripts, placement, seed);
        simulation.finish();
        simulation.memories
    }

    fn place(&mut self, placement: Vec<usize>, states: &[saved::Rank]) -> Result<(), crate::Error> {
        let size = placement.len();
        let world = |host| {
            let here = (0..size).filter(|&rank| placement[rank] == host);
            let ranks = here.map(|rank| LocalRank {
                rank: Rank(rank as u32),
                memory: self.memories[rank].clone(),
                state: states.get(rank).cloned(),
            });
            World::new(Setup {
                size: size as u32,
                width: self.memories[0].1,
                change: None,
                ranks: ranks.collect(),
                ended: Vec::new(),
            })
        };
        self.worlds = (0..HOSTS).map(world).collect::<Result<_, _>>()?;
        *self.network.lock() = Network {
            links: BTreeMap::new(),
            asleep: vec![false; size],
            placement,
        };
        Ok(())
    }

    pub fn save(&self) -> Checkpoint {
        let network = self.network.lock();
        let state =
            |(rank, &host): (u32, &usize)| encode(&self.worlds[host].save(Rank(rank))).into();
        Checkpoint {
            states: (0..).zip(&network.placement).map(state).collect(),
            threads: encode(&Vec::from_iter(self.threads.iter().map(Thread::save))).into(),
            positions: self.positions.clone(),
            in_flight: network.links.values().flatten().cloned().collect(),
        }
    }

    /// Restores all but the packets in flight, under a new placement.
    pub fn load(&mut self, checkpoint: &Checkpoint) -> Result<(), Invalid> {
        let states = checkpoint.states.iter().map(|state| decode(state));
        let states: Vec<saved::Rank> = states.collect::<Result<_, _>>()?;
        let placement = scatter(self.scripts.len(), &mut self.random);
        (self.place(placement, &states)).map_err(|error| Invalid(error.to_string()))?;
        let threads = decode::<Vec<saved::Thread>>(&checkpoint.threads)?.into_iter();
        let threads = threads
            .zip(&states)
            .map(|(it, rank)| Thread::restore(it, rank));
        self.threads = threads.collect::<Result<_, _>>()?;
        self.positions = checkpoint.positions.clone();
        Ok(())
    }

    pub fn replay(&self, checkpoint: &Checkpoint) {
        for (to, packet) in &checkpoint.in_flight {
            self.deliver(*to, packet).unwrap();
        }
    }

    pub fn restore(&mut self, checkpoint: Checkpoint) {
        self.load(&checkpoint).unwrap();
        self.replay(&checkpoint);
    }

    pub fn deliver(&self, to: Rank, packet: &[u8]) -> Result<(), crate::Error> {
        let host = self.network.lock().placement[to.index()];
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

    pub fn step(&mut self, rank: usize) {
        if let Err(stall) = self.try_step(rank) {
            panic!("rank {rank} at {}: {stall:?}", self.positions[rank] - 1);
        }
    }

    /// Makes, or repeats, the rank's next call. The rank goes on even if that fails.
    pub fn try_step(&mut self, rank: usize) -> Step<()> {
        let (host, parking) = (self.network.lock().placement[rank], self.random.bool());
        self.network.lock().asleep[rank] = parking;
        let ram = &self.memories[rank];
        let mut call = Call {
            world: &self.worlds[host],
            platform: &Port(&self.network, host),
            rank: Rank(rank as u32),
            thread_id: ThreadId(0),
            thread: &mut self.threads[rank],
            parking,
            spinner: Spinner {
                may_spin: !parking,
                observer: &mut Nobody,
            },
            name: Ptr::NULL,
            record: Record::default(),
        };
        let result = match self.scripts[rank][self.positions[rank]](&mut call, ram) {
            Err(Stall::Wait) => return Ok(()),
            Err(Stall::Busy | Stall::NotYet) => Ok(()),
            Err(Stall::CallBack) => {
                let described = calls::describe_callback(&mut call, SPARE.cast());
                described
                    .inspect(|()| ram.call_back(ram.get(SPARE.cast())))
                    .and(calls::end_callback(&mut call))
                    .map_err(Stall::from)
            }
            result => {
                self.positions[rank] += 1;
                result
            }
        };
        self.network.lock().asleep[rank] = false;
        result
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
