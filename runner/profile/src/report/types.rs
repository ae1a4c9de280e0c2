//! What `rove profile --json` prints, and `GET /jobs/{id}/profile` answers.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Where a job's time went, how it would scale, and what to do about it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Report {
    pub name: String,
    /// The running time that the profile covers.
    pub seconds: f64,
    /// Whether the program had run to its end.
    pub finished: bool,
    /// The running time with a core for each thread. It is `seconds`, unless threads shared cores.
    pub unshared_seconds: f64,
    pub rank_count: u32,
    /// The most threads that worked in one rank.
    pub threads: u32,
    pub cores: u32,
    pub hosts: u32,
    /// The share of the run's wall time outside parallel regions.
    pub serial_fraction: f64,
    /// The share of all useful work that more cores cannot divide. Amdahl's bound follows from it.
    pub serial_work_fraction: f64,
    /// The runtimes' share of the time that threads were busy.
    pub overhead_fraction: f64,
    #[serde(flatten)]
    pub efficiency: Efficiency,
    /// Over all threads.
    pub time: TimeSplit,
    /// The longest first.
    pub regions: Vec<RegionReport>,
    /// At most 256 rows. Beyond that, each is the mean of several neighbouring ranks.
    pub ranks: Vec<RankReport>,
    /// The longest first.
    pub mpi_calls: Vec<CallReport>,
    pub collectives: Vec<CollectiveReport>,
    /// Absent if no rank has sent a point-to-point message.
    pub communication: Option<CommunicationMatrix>,
    /// By rising cores, from 1.
    pub speedup: Vec<SpeedupPoint>,
    /// The largest gain first.
    pub advice: Vec<Advice>,
    /// What to know in reading these figures.
    pub notes: Vec<String>,
}

/// The POP metrics, each from 0 to 1.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Efficiency {
    /// Mean ÷ maximum useful time.
    pub load_balance: f64,
    /// Maximum useful time ÷ run time, which is serialization × transfer.
    pub communication_efficiency: f64,
    /// Load balance × communication efficiency.
    pub parallel_efficiency: f64,
    /// Maximum useful time ÷ the run time if communication cost nothing.
    pub serialization_efficiency: f64,
    /// The run time if communication cost nothing ÷ the run time.
    pub transfer_efficiency: f64,
}

/// Threads' time, in parts that do not overlap.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TimeSplit {
    /// The program's own work outside parallel regions.
    pub serial_seconds: f64,
    /// Its own work inside them.
    pub parallel_seconds: f64,
    /// In the OpenMP runtime.
    pub overhead_seconds: f64,
    /// In MPI calls, with the wait for other ranks.
    pub mpi_seconds: f64,
    /// For other threads, a timer or input.
    pub waiting_seconds: f64,
    /// Ready to run, but without a core.
    pub core_wait_seconds: f64,
}

/// One parallel region, over all ranks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RegionReport {
    pub name: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// On the rank that called it most.
    pub calls: u64,
    /// Wall time, as the mean over the ranks that ran it.
    pub seconds: f64,
    /// Of the run's wall time.
    pub share: f64,
    pub serial_before_seconds: f64,
    /// The runtime's share of the time that its threads were busy.
    pub overhead_fraction: f64,
    pub load_balance: f64,
    pub communication_efficiency: f64,
    pub parallel_efficiency: f64,
    /// Over all its threads.
    pub time: TimeSplit,
    /// By thread number, summed over the ranks. At most the first 256.
    pub threads: Vec<TimeSplit>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RankReport {
    /// The first rank that the row stands for.
    pub rank: u32,
    /// How many ranks it is the mean of.
    pub count: u32,
    /// Over a rank's threads.
    pub time: TimeSplit,
    pub mpi_calls: Vec<CallReport>,
    pub messages_sent: u64,
    pub bytes_sent: u64,
}

/// One kind of MPI call, of one rank or summed over all.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CallReport {
    pub name: String,
    pub calls: u64,
    pub seconds: f64,
}

/// One kind of collective, summed over the ranks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CollectiveReport {
    pub name: String,
    pub calls: u64,
    pub bytes: u64,
}

/// Point-to-point traffic, by sender and then by receiver. It has at most 64 rows and columns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CommunicationMatrix {
    /// Row or column `i` sums the ranks from `i * ranks_per_cell` on.
    pub ranks_per_cell: u32,
    pub messages: Vec<Vec<u64>>,
    pub bytes: Vec<Vec<u64>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SpeedupPoint {
    pub cores: u32,
    pub seconds: f64,
    /// Over one core.
    pub speedup: f64,
    /// The most that the serial work allows.
    pub amdahl: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Advice {
    pub kind: AdviceKind,
    /// The index in `regions` of the region that it is about.
    pub region: Option<usize>,
    /// The share of the running time that following it could save.
    pub gain: f64,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AdviceKind {
    UnbalancedRegion,
    UnbalancedRanks,
    SerialPart,
    RuntimeOverhead,
    Communication,
    MoreCores,
    FewerCores,
}
