//! A rank's MPI calls and traffic.

use super::is_default;
use rove_abi::mpi::CollectiveKind;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = SummaryMpi)]
#[serde(default)]
pub struct Mpi {
    pub calls: Vec<Calls>,
    /// The program's own messages, without those inside collectives.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sent: Vec<Flow>,
    /// Puts, gets and accumulates, by target.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub accessed: Vec<Flow>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub collectives: Vec<Collective>,
    /// The program's own messages that it has received, and their bytes.
    pub received: u64,
    pub received_bytes: u64,
    /// Runs of completed receives with no send or collective between them. Each can cost a latency.
    pub rounds: u64,
    pub bursts: Bursts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[schema(as = SummaryCallKind)]
#[serde(rename_all = "snake_case")]
pub enum CallKind {
    /// The blocking forms. `MPI_Sendrecv` is a post, a send and a wait.
    Send,
    Receive,
    /// `MPI_Isend`, `MPI_Irecv`, `MPI_Start` and their like.
    Post,
    /// `MPI_Wait` and its like, counted once for each request, and `MPI_Probe`.
    Wait,
    /// `MPI_Test`, `MPI_Iprobe` and their like.
    Test,
    Collective,
    /// Accesses to windows, and their locks and flushes.
    OneSided,
    /// Elastic MPI's changes of the world.
    Adapt,
}

impl CallKind {
    pub const ALL: [Self; 8] = {
        use CallKind::*;
        [Send, Receive, Post, Wait, Test, Collective, OneSided, Adapt]
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = SummaryCalls)]
pub struct Calls {
    pub kind: CallKind,
    pub calls: u64,
    /// This kind's part of the threads' `mpi` and `mpi_waiting`.
    pub busy: f64,
    pub waiting: f64,
}

/// Messages of one size class to one rank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = SummaryFlow)]
#[serde(default)]
pub struct Flow {
    /// A rank of the world. `None` stands for all the lightest flows, past the limit.
    pub to: Option<u32>,
    pub messages: u64,
    pub bytes: u64,
    /// Those sent by a blocking call.
    #[serde(skip_serializing_if = "is_default")]
    pub blocking: u64,
    /// Those sent when, since its last collective, the rank had received more messages from `to`
    /// than it had sent there. The answers of a ping-pong are, and the halves of an exchange are not.
    #[serde(skip_serializing_if = "is_default")]
    pub replies: u64,
}

/// Classes end at 16 bytes, 256 bytes, 4 KiB, 64 KiB, 1 MiB and so on, inclusive.
pub fn size_class(bytes: u64) -> u8 {
    (bytes.saturating_sub(1).max(1).ilog2() / 4) as u8
}

/// The kind under which a summary lists a collective.
#[inline]
pub fn listed_as(kind: CollectiveKind) -> CollectiveKind {
    match kind {
        CollectiveKind::ExclusiveScan => CollectiveKind::Scan,
        CollectiveKind::LocalReduce => CollectiveKind::Reduce,
        CollectiveKind::LocalCopy => CollectiveKind::AllToAll,
        kind => kind,
    }
}

/// The listed kinds, for the OpenAPI document.
struct SummaryCollectiveKind;

impl ToSchema for SummaryCollectiveKind {}

impl utoipa::PartialSchema for SummaryCollectiveKind {
    fn schema() -> RefOr<Schema> {
        let kinds = (0_u32..).map_while(|number| CollectiveKind::try_from(number).ok());
        let names = kinds.filter(|&it| listed_as(it) == it).map(|it| json!(it));
        let string = ObjectBuilder::new().schema_type(Type::String);
        string.enum_values(Some(names)).into()
    }
}

/// Calls of one collective, of one size class, on communicators of one shape. Those inside other
/// calls, such as `MPI_Comm_split` and `MPI_Finalize`, are among them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = SummaryCollective)]
pub struct Collective {
    #[schema(value_type = SummaryCollectiveKind)]
    pub kind: CollectiveKind,
    /// A v or w form.
    #[serde(default, skip_serializing_if = "is_default")]
    pub varied: bool,
    /// The communicator's size, its first member in the world, and the step to its second.
    pub size: u32,
    pub first: u32,
    pub stride: i32,
    pub calls: u64,
    /// Those that only started it. Their time to finish is that of a wait or a test.
    #[serde(default, skip_serializing_if = "is_default")]
    pub nonblocking: u64,
    /// Over all calls: the vector of a broadcast, reduction or scan; this rank's own part of a
    /// gather, scatter or all-gather; all that it sends to others in an all-to-all or to neighbours.
    pub bytes: u64,
    /// What this rank has sent to carry them out.
    pub sent_messages: u64,
    pub sent_bytes: u64,
    pub busy: f64,
    pub waiting: f64,
}

/// The useful time of the thread that communicates most, cut at each round and blocking collective.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = SummaryBursts)]
#[serde(default)]
pub struct Bursts {
    pub count: u64,
    pub seconds: f64,
    /// The standard deviation of one burst.
    pub deviation: f64,
    /// The seconds of each `span` bursts in turn; the last entry may have fewer. Set beside other
    /// ranks', it shows an imbalance that moves.
    pub course: Vec<f64>,
    pub span: u64,
}
