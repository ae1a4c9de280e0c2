//! What a checkpoint holds of a rank's ledger and of each thread's recorder.
//!
//! It is all plain data, and times are in nanoseconds. The names of fields and variants are those of
//! checkpoint format 1.

use crate::limits;
use crate::totals::Total;
use rove_abi::{Address, Rank};
use rove_openmp::Role;
use rove_profile::summary::{CallKind, CollectiveKind, limits as bounds};
use rove_saved::{Invalid, ensure};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// What a thread is doing. The order is that of the fields of the summary's `Times`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Activity {
    #[default]
    Useful,
    Overhead,
    Waiting,
    Mpi,
    MpiWaiting,
    Io,
    Asleep,
    WaitingForCore,
}

/// Why a thread that is not doing useful work has called the host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reason {
    #[default]
    Region,
    Barrier,
    /// Tasks, `ordered`, and the turn in a reduction.
    Construct,
    Futex,
    Spin,
    Mpi(CallKind),
}

/// How the work that a thread is doing was shared out to it.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Share {
    /// Every thread runs this code.
    #[default]
    Plain,
    Single,
    Static,
    Dynamic,
    Guided,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Place {
    #[default]
    Outside,
    /// A worker between regions. Its time is in no total.
    Idle,
    Region(Role),
}

/// One thread's part in finding the critical path, in nanoseconds of work.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Path {
    /// Its work since it last arrived at a barrier, or at a region's end. Arriving takes it.
    pub stretch: u64,
    /// The longest stretch of each arrival that it has completed, summed, and the barriers among them.
    pub slowest: u64,
    pub barriers: u64,
    /// The stretch that it last arrived with. The stored aarch64 checkpoint lacks it.
    #[serde(default)]
    pub brought: u64,
}

/// Where a thread is. Its totals are in the ledger by the time that it is saved.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Recorder {
    pub(crate) activity: Activity,
    #[serde(rename = "errand")]
    pub(crate) reason: Reason,
    /// All its useful time. The fields that end in `_at_ns` are earlier values of it.
    pub(crate) worked_ns: u64,
    pub(crate) share: Share,
    pub(crate) in_task: bool,
    pub(crate) path: Path,
    #[serde(rename = "accounts")]
    pub(crate) regions: Regions,
    pub(crate) messages: Messages,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Regions {
    pub place: Place,
    /// When the thread last left a region, and when its outermost critical block began.
    pub left_at_ns: u64,
    pub critical_at_ns: u64,
    pub critical_depth: u32,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Messages {
    /// By partner: messages received less those sent, since the last collective.
    pub balances: Vec<i32>,
    /// The thread has received, and not sent since.
    pub in_round: bool,
    /// The collective that the running call carries out.
    pub collective: Option<CollectiveKey>,
    pub bursts: Bursts,
    /// When the running burst began.
    pub burst_at_ns: u64,
}

/// A rank's totals.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Ledger {
    /// By thread id, outside regions.
    pub(crate) outside: Vec<Times>,
    pub(crate) regions: BTreeMap<RegionKey, Region>,
    pub(crate) sites: BTreeMap<Address, Site>,
    pub(crate) traffic: Traffic,
    pub(crate) bursts: Bursts,
    /// The latest is last.
    pub(crate) stays: Vec<(Setting, u64)>,
}

/// By [`Activity`].
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Times(pub [u64; 8]);

/// A number whose total is the largest, and not the sum.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Largest(pub u64);

/// Structs that add up field by field. The fields mean what those of the summary do.
macro_rules! totals {
    ($($name:ident { $($(#[$meta:meta])* $field:ident: $type:ty),* $(,)? })*) => {$(
        #[derive(Clone, Default, Serialize, Deserialize)]
        pub(crate) struct $name {
            $($(#[$meta])* pub $field: $type),*
        }

        impl Total for $name {
            #[inline]
            fn add(&mut self, other: &Self) {
                $(self.$field.add(&other.$field);)*
            }
        }
    )*};
}

totals! {
    Loops { chunk_size: Largest, runs: u64, iterations: u64, chunks: u64, ns: u64 }
    Work {
        calls: u64, serial_before: u64, critical_path: u64, barriers: u64, slices: u64,
        tasks: u64, task_ns: u64, single_ns: u64, critical_ns: u64,
        fixed: Loops, dynamic: Loops, guided: Loops,
        // The first release did not count these.
        #[serde(default)]
        sections: u64,
    }
    Region { work: Work, threads: Vec<Times> }
    Calls { calls: u64, busy: u64, waiting: u64 }
    Flow { messages: u64, bytes: u64, blocking: u64, replies: u64 }
    Collective { time: Calls, nonblocking: u64, bytes: u64, sent_messages: u64, sent_bytes: u64 }
    Traffic {
        calls: BTreeMap<CallKind, Calls>,
        sent: BTreeMap<FlowKey, Flow>,
        accessed: BTreeMap<FlowKey, Flow>,
        collectives: BTreeMap<CollectiveKey, Collective>,
        received: u64, received_bytes: u64, rounds: u64,
    }
}

/// The address that names a construct in its module, and the size of its team.
pub(crate) type RegionKey = (Address, u32);
/// The partner, and the size class.
pub(crate) type FlowKey = (Option<Rank>, u8);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct CollectiveKey {
    pub kind: CollectiveKind,
    pub varied: bool,
    pub size: u32,
    pub first: Rank,
    pub stride: i32,
    pub class: u8,
}

/// Where a construct is in the source. Its texts come from [`printable`].
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Site {
    pub function: String,
    pub file: String,
    pub line: u32,
    pub redividable: bool,
}

/// Stretches of useful time between communications.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Bursts {
    pub count: u64,
    pub squares: f64,
    /// Each entry is the sum of `1 << doublings` bursts.
    pub course: Vec<u64>,
    pub doublings: u8,
}

/// The cores, hosts and ranks that a job runs with. The fields are those of the summary's `Stay`.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub cores: u32,
    pub sharers: u32,
    pub hosts: u32,
    pub world_size: u32,
}

impl Recorder {
    /// Any role is allowed, since a guest can give any. Reports bring it within the limits.
    pub(crate) fn check(&self) -> Result<(), Invalid> {
        let fits = [0, limits::BALANCES].contains(&self.messages.balances.len());
        ensure(fits, "a thread has a wrong number of message balances")?;
        self.messages.bursts.check()
    }
}

impl Bursts {
    fn check(&self) -> Result<(), Invalid> {
        let fits = self.course.len() <= bounds::COURSE && self.doublings < 64;
        let is_sum = (0.0..f64::INFINITY).contains(&self.squares);
        ensure(fits && is_sum, "the summary's bursts are out of range")
    }
}

impl Ledger {
    /// Reads what a manifest holds for a rank that has exited. That is not worth failing a restore
    /// for, so a damaged ledger starts again.
    pub fn decode(bytes: &[u8]) -> Self {
        let ledger = rove_saved::decode::<Self>(bytes).ok();
        ledger.filter(|it| it.check().is_ok()).unwrap_or_default()
    }

    pub(crate) fn check(&self) -> Result<(), Invalid> {
        let fit = |threads: &[Times]| threads.len() <= limits::THREADS as usize;
        // One more entry stands for the regions past the limit.
        let is_short = self.regions.len().max(self.sites.len()) <= limits::TIMED_REGIONS + 1
            && self.stays.len() <= bounds::STAYS
            && fit(&self.outside);
        ensure(is_short, "a list in the summary is too long")?;
        for (&(_, team), region) in &self.regions {
            let is_team = (1..=limits::THREADS).contains(&team) && fit(&region.threads);
            ensure(is_team, "a team in the summary is too large or empty")?;
        }
        for text in self.sites.values().flat_map(|it| [&it.function, &it.file]) {
            let fits = printable(text.as_bytes()) == *text;
            ensure(fits, "a name in the summary is too long or unprintable")?;
        }
        self.bursts.check()
    }
}

/// The guest's text, fit for a terminal and for a line of a file. A long name keeps its end.
pub fn printable(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes).replace(char::is_control, " ");
    text[text.ceil_char_boundary(text.len().saturating_sub(bounds::NAME_BYTES))..].into()
}
