//! What the MPI library of `guest-sdk/c/mpi` asks of its host, and the numbers of `mpi.h` that the
//! host knows.

use crate::{Address, Never, Ptr, ROVE, Rank};
use serde::{Deserialize, Serialize};

describe! {
    /// A test has found nothing.
    const NOT_YET: i32 = -1;
    /// Run a user's operation, and repeat the call.
    const CALL_BACK: i32 = -2;
    /// Repeat the collective with `scratch_size` bytes.
    const NEEDS_SCRATCH: i32 = -3;
    /// The program has ended without admitting this rank.
    const DISMISSED: i32 = -4;
    const FIRST_HANDLE: i32 = 1 << 24;

    const ANY_SOURCE: i32 as MPI_ANY_SOURCE = -1;
    const PROC_NULL: i32 as MPI_PROC_NULL = -2;
    const ROOT: i32 as MPI_ROOT = -3;
    const ANY_TAG: i32 as MPI_ANY_TAG = -1;
    const UNDEFINED: i32 as MPI_UNDEFINED = -32766;

    // Only the Rust SDK needs these, to call the C library.
    const COMM_WORLD: i32 as MPI_COMM_WORLD = 0x0100_0000;
    const COMM_SELF: i32 as MPI_COMM_SELF = 0x0100_0001;
    const ERRORS_RETURN: i32 as MPI_ERRORS_RETURN = 0x0700_0001;
    const THREAD_MULTIPLE: i32 as MPI_THREAD_MULTIPLE = 3;
    const MAX_ERROR_STRING: i32 as MPI_MAX_ERROR_STRING = 256;

    /// An error class.
    #[derive(Serialize, Deserialize)]
    newtype Class: u32 {
        SUCCESS as MPI_SUCCESS = 0, BUFFER as MPI_ERR_BUFFER = 1, COUNT as MPI_ERR_COUNT = 2,
        TYPE as MPI_ERR_TYPE = 3, TAG as MPI_ERR_TAG = 4, COMM as MPI_ERR_COMM = 5,
        RANK as MPI_ERR_RANK = 6, REQUEST as MPI_ERR_REQUEST = 7, ROOT as MPI_ERR_ROOT = 8,
        OP as MPI_ERR_OP = 10, ARG as MPI_ERR_ARG = 13, TRUNCATE as MPI_ERR_TRUNCATE = 15,
        OTHER as MPI_ERR_OTHER = 16, INTERN as MPI_ERR_INTERN = 17, NO_MEM as MPI_ERR_NO_MEM = 21,
        BASE as MPI_ERR_BASE = 22, WIN as MPI_ERR_WIN = 27, RMA_SYNC as MPI_ERR_RMA_SYNC = 33,
        RMA_RANGE as MPI_ERR_RMA_RANGE = 34, RMA_ATTACH as MPI_ERR_RMA_ATTACH = 35,
    }

    /// The top byte of a handle. The rest is an index.
    enum Kind: u32 {
        Comm = 1, Group, Type, Op, Request, Message, Handler, Info, Window, OpenFile, Key, Code,
    }

    #[derive(Serialize, Deserialize)]
    newtype Handle: u32 {
        NULL as MPI_REQUEST_NULL = 0,
        /// The handles of real messages follow it.
        NO_MESSAGE as MPI_MESSAGE_NO_PROC = 0x0600_0000,
        /// An operation whose origin is two items: the new value, and the expected one.
        COMPARE_AND_SWAP = 0x0400_00ff,
    }

    /// The handles of the predefined datatypes.
    enum Predefined: u32 {
        Char as MPI_CHAR = 0x0300_0000, SignedChar as MPI_SIGNED_CHAR,
        UnsignedChar as MPI_UNSIGNED_CHAR, Byte as MPI_BYTE, WideChar as MPI_WCHAR,
        Short as MPI_SHORT, UnsignedShort as MPI_UNSIGNED_SHORT, Int as MPI_INT,
        Unsigned as MPI_UNSIGNED, Long as MPI_LONG, UnsignedLong as MPI_UNSIGNED_LONG,
        LongLong as MPI_LONG_LONG_INT, UnsignedLongLong as MPI_UNSIGNED_LONG_LONG,
        Float as MPI_FLOAT, Double as MPI_DOUBLE, LongDouble as MPI_LONG_DOUBLE, Bool as MPI_C_BOOL,
        Int8 as MPI_INT8_T, Int16 as MPI_INT16_T, Int32 as MPI_INT32_T, Int64 as MPI_INT64_T,
        Uint8 as MPI_UINT8_T, Uint16 as MPI_UINT16_T, Uint32 as MPI_UINT32_T,
        Uint64 as MPI_UINT64_T, FloatComplex as MPI_C_FLOAT_COMPLEX,
        DoubleComplex as MPI_C_DOUBLE_COMPLEX, LongDoubleComplex as MPI_C_LONG_DOUBLE_COMPLEX,
        Aint as MPI_AINT, Offset as MPI_OFFSET, Count as MPI_COUNT, Packed as MPI_PACKED,
        FloatInt as MPI_FLOAT_INT, DoubleInt as MPI_DOUBLE_INT, LongInt as MPI_LONG_INT,
        IntInt as MPI_2INT, ShortInt as MPI_SHORT_INT, LongDoubleInt as MPI_LONG_DOUBLE_INT,
        CxxBool as MPI_CXX_BOOL, CxxFloatComplex as MPI_CXX_FLOAT_COMPLEX,
        CxxDoubleComplex as MPI_CXX_DOUBLE_COMPLEX,
        CxxLongDoubleComplex as MPI_CXX_LONG_DOUBLE_COMPLEX,
        Integer as MPI_INTEGER, Real as MPI_REAL, DoublePrecision as MPI_DOUBLE_PRECISION,
        Complex as MPI_COMPLEX, DoublePrecisionComplex as MPI_DOUBLE_COMPLEX,
        Logical as MPI_LOGICAL, Character as MPI_CHARACTER, Integer1 as MPI_INTEGER1,
        Integer2 as MPI_INTEGER2, Integer4 as MPI_INTEGER4, Integer8 as MPI_INTEGER8,
        Integer16 as MPI_INTEGER16, Real4 as MPI_REAL4, Real8 as MPI_REAL8, Real16 as MPI_REAL16,
        Complex8 as MPI_COMPLEX8, Complex16 as MPI_COMPLEX16, Complex32 as MPI_COMPLEX32,
        Logical1 as MPI_LOGICAL1, Logical2 as MPI_LOGICAL2, Logical4 as MPI_LOGICAL4,
        Logical8 as MPI_LOGICAL8, TwoIntegers as MPI_2INTEGER, TwoReals as MPI_2REAL,
        TwoDoublePrecisions as MPI_2DOUBLE_PRECISION, LowerBound as MPI_LB, UpperBound as MPI_UB,
    }

    /// The handles of the predefined operations.
    #[derive(Serialize, Deserialize)]
    enum Op: u32 {
        Max as MPI_MAX = 0x0400_0000, Min as MPI_MIN, Sum as MPI_SUM, Product as MPI_PROD,
        And as MPI_LAND, BitAnd as MPI_BAND, Or as MPI_LOR, BitOr as MPI_BOR, Xor as MPI_LXOR,
        BitXor as MPI_BXOR, MaxLocation as MPI_MAXLOC, MinLocation as MPI_MINLOC,
        Replace as MPI_REPLACE, Keep as MPI_NO_OP,
    }

    /// How to send, receive, probe or await.
    flags Mode: u32 {
        /// The call starts a request, or tests.
        NONBLOCKING = 0,
        BLOCKING = 1,
        PERSISTENT = 2,
        SYNCHRONOUS = 4,
        /// A probe takes its message out of matching. A receive's source is such a message.
        MATCHED = 8,
        /// Await every request and complete none.
        ALL = 16,
        /// Leave the completed request as it is.
        KEEP = 32,
        /// A test that finds nothing keeps the core.
        QUIET = 64,
    }

    #[derive(Serialize, Deserialize)]
    struct Status as MPI_Status {
        source: i32 = MPI_SOURCE,
        tag: i32 = MPI_TAG,
        error: Class = MPI_ERROR,
        cancelled: bool = __cancelled,
        bytes: usize = __bytes,
    }

    /// Of the first request that is done. `index` is `UNDEFINED` if none is active.
    struct Completion { status: Status, index: i32, comm: Handle as MPI_Comm, scratch: Address }

    /// `repeats` rows, `stride` bytes apart, each of `length` items.
    struct Block {
        datatype: Handle as MPI_Datatype = type,
        displacement: isize,
        length: i32,
        repeats: i32,
        stride: isize,
    }

    /// How a new datatype gets its bounds.
    enum Bounds: u32 { Natural, Padded, Resized }

    struct Measures {
        size: i64, lb: i64, extent: i64, true_lb: i64, true_extent: i64,
        elements: i64, is_committed: i64,
    }

    /// Consecutive bytes of a datatype's items. The offset is from the address of the first item.
    struct Run { offset: i64, length: i64 }

    #[derive(PartialOrd, Ord, Serialize, Deserialize)]
    #[serde(rename_all = "snake_case")]
    enum CollectiveKind: u32 {
        Barrier, Broadcast, Gather, Scatter, AllGather, AllToAll, NeighbourGather,
        NeighbourExchange, Reduce, AllReduce, ReduceScatter, Scan, ExclusiveScan,
        /// These two involve no other rank. They are collectives so that they go in bounded steps.
        LocalReduce, LocalCopy,
    }

    /// How a buffer is divided among the peers.
    enum Layout: u32 {
        /// `count` items each, one after the other.
        Even,
        /// The v forms: `count` is an array, and displacements are in items.
        Varied,
        /// The w forms: `datatype` is an array too, and displacements are in bytes.
        Typed,
    }

    /// Each member of a union fills all of it, so that equal arguments have equal bits.
    struct Side {
        layout: Layout,
        address: Address as const,
        count: usize as "union { intptr_t count; const int *counts; }" = counts,
        datatype: usize as "union { intptr_t type; const MPI_Datatype *types; }" = types,
        displacements: Address as const,
    }

    struct Collective {
        kind: CollectiveKind,
        comm: Handle as MPI_Comm,
        root: i32,
        op: Handle as MPI_Op,
        /// A user's operation, in place of `op`, unless it is null.
        function: Address as "MPI_User_function *",
        scratch: Address,
        scratch_size: usize,
        send: Side,
        receive: Side,
        sources: Ptr<i32> as const,
        source_count: u32 as int,
        destinations: Ptr<i32> as const,
        destination_count: u32 as int,
        /// Neighbours come in pairs, and what is sent to one of a pair arrives as from the other.
        is_cartesian: bool,
    }

    /// A call of a user's operation.
    struct Callback {
        function: Address as "MPI_User_function *",
        from: Address = in,
        into: Address = inout,
        count: i32,
        datatype: Handle as MPI_Datatype = type,
    }

    enum WindowAction: u32 {
        Create, Free, Attach, Detach, LockShared, LockExclusive, Unlock, Flush, Sync,
    }

    flags AccessFlags: u32 { FETCHES = 1, IS_ATOMIC = 2, HAS_REQUEST = 4 }

    struct Items { address: Address as const, count: i32, datatype: Handle as MPI_Datatype = type }

    /// A put replaces, and a get fetches with `MPI_NO_OP`.
    struct Access {
        comm: Handle as MPI_Comm,
        target: i32,
        op: Handle as MPI_Op,
        flags: AccessFlags,
        window_base: Address as uintptr_t,
        window_size: usize,
        origin: Items,
        result: Items,
        place: Items,
    }

    enum AdaptStatus: i32 {
        New as MPI_ADAPT_STATUS_NEW = 2, Joining as MPI_ADAPT_STATUS_JOINING,
        Staying as MPI_ADAPT_STATUS_STAYING, Leaving as MPI_ADAPT_STATUS_LEAVING,
    }

    /// The rank's first world is the ranks from `first` up to, but without, `end`.
    struct Place {
        joined_at_probe: u64, rank: Rank, first: Rank, end: Rank, adapt_status: AdaptStatus as int,
    }

    struct Prospect { is_pending: bool, status: AdaptStatus as int }

    /// A change of the world's size that the program has not yet committed.
    #[derive(Eq, Serialize, Deserialize)]
    struct Change {
        /// The call of `MPI_Probe_adapt`, counted from 1, that is the first to report it.
        at_probe: u64,
        from: u32 as int,
        to: u32 as int,
    }

    /// Each answers with `MPI_SUCCESS`, an error class, a handle, or one of the negative numbers
    /// above. `call` is the name of the program's call, for traces and the report of a deadlock.
    trait Imports in ROVE, "mpi_" {
        fn init(place: Ptr<Place>) -> i32;
        fn finalize() -> i32;
        fn abort(code: i32, message: Ptr<u8> as "const char *") -> Never;

        /// The lowest bit of the context is the host's.
        fn define_comm(
            comm: Handle as MPI_Comm, context: u64, members: Ptr<Rank> as const, size: u32,
            remote: Ptr<Rank> as const, remote_size: u32,
        ) -> i32;
        fn free_comm(comm: Handle as MPI_Comm) -> i32;

        /// The last two are for `Bounds::Resized`.
        fn define_type(
            blocks: Ptr<Block> as const, count: u32, bounds: Bounds, lb: isize, extent: isize,
        ) -> i32;
        fn commit_type(datatype: Handle as MPI_Datatype) -> i32;
        fn free_type(datatype: Handle as MPI_Datatype) -> i32;
        /// The count of elements is that of a message of `bytes`.
        fn measure_type(datatype: Handle as MPI_Datatype, bytes: usize, out: Ptr<Measures>) -> i32;
        /// Lists the first runs of `bytes` packed bytes from `first`, in items that go on for ever.
        /// `count` is the room for runs, and becomes their number. They may hold fewer bytes.
        fn list_runs(
            datatype: Handle as MPI_Datatype, first: i64, bytes: i64, runs: Ptr<Run>,
            count: Ptr<u32> as "int *",
        ) -> i32;

        fn send(
            buffer: Address as const, count: i32, datatype: Handle as MPI_Datatype, dest: i32,
            tag: i32, comm: Handle as MPI_Comm, mode: Mode, call: Ptr<u8> as "const char *",
        ) -> i32, pauses;
        fn receive(
            buffer: Address, count: i32, datatype: Handle as MPI_Datatype, source: i32, tag: i32,
            comm: Handle as MPI_Comm, mode: Mode, status: Ptr<Status>,
            call: Ptr<u8> as "const char *",
        ) -> i32, pauses;
        fn probe(
            source: i32, tag: i32, comm: Handle as MPI_Comm, mode: Mode, status: Ptr<Status>,
            call: Ptr<u8> as "const char *",
        ) -> i32, pauses;

        fn await_requests(
            requests: Ptr<Handle> as "MPI_Request *", count: u32, mode: Mode, out: Ptr<Completion>,
            call: Ptr<u8> as "const char *",
        ) -> i32 = "mpi_await", pauses;
        /// Makes a request that is done once the guest ends it. `scope` comes back as the `comm` of
        /// its completion.
        fn begin_request(scope: Handle as int) -> i32;
        /// The request may have been freed meanwhile.
        fn end_request(request: Handle as MPI_Request, status: Ptr<Status> as const) -> i32;
        /// Its handle then outlives its completion, until it is freed.
        fn keep_request(request: Handle as MPI_Request) -> i32;
        fn start(request: Handle as MPI_Request) -> i32;
        fn cancel(request: Handle as MPI_Request) -> i32;
        fn free_request(request: Handle as MPI_Request) -> i32;

        fn collective(
            collective: Ptr<Collective>, mode: Mode, call: Ptr<u8> as "const char *",
        ) -> i32, pauses;
        fn describe_callback(out: Ptr<Callback>) -> i32;
        fn end_callback() -> i32;

        /// A window is named by a communicator of its own. `subject` is an address or a rank.
        fn window(
            action: WindowAction, comm: Handle as MPI_Comm, subject: usize, size: usize,
            call: Ptr<u8> as "const char *",
        ) -> i32, pauses;
        fn access(access: Ptr<Access> as const, call: Ptr<u8> as "const char *") -> i32, pauses;

        fn adapt_probe(out: Ptr<Prospect>) -> i32;
        fn adapt_begin(out: Ptr<Change>, call: Ptr<u8> as "const char *") -> i32, pauses;
        /// A rank that leaves ends in it.
        fn adapt_commit(call: Ptr<u8> as "const char *") -> i32, pauses;
    }
}

impl Class {
    /// Keeps the first error.
    #[inline]
    pub fn record(&mut self, later: Self) {
        if *self == Self::SUCCESS {
            *self = later;
        }
    }

    #[inline]
    pub fn into_result(self) -> Result<(), Self> {
        self.unless(self == Self::SUCCESS)
    }

    /// This error, unless all is well.
    #[inline]
    pub fn unless(self, well: bool) -> Result<(), Self> {
        if well { Ok(()) } else { Err(self) }
    }
}

impl Kind {
    #[inline]
    pub const fn handle(self, index: u32) -> Handle {
        Handle((self as u32) << 24 | index)
    }

    #[inline]
    pub fn index(self, handle: Handle) -> Option<u32> {
        (handle.0 >> 24 == self as u32).then_some(handle.0 & 0xff_ffff)
    }
}

impl Predefined {
    pub const fn handle(self) -> Handle {
        Handle(self as u32)
    }

    pub const fn index(self) -> u32 {
        self as u32 - Self::Char as u32
    }
}

impl Op {
    pub const fn handle(self) -> Handle {
        Handle(self as u32)
    }

    #[inline]
    pub fn from_handle(handle: Handle) -> Result<Self, Class> {
        Self::try_from(handle.0).map_err(|_| Class::OP)
    }
}

impl Status {
    pub const EMPTY: Self = Self::empty(ANY_SOURCE, Class::SUCCESS, false);
    pub const CANCELLED: Self = Self::empty(ANY_SOURCE, Class::SUCCESS, true);
    pub const FROM_NOBODY: Self = Self::empty(PROC_NULL, Class::SUCCESS, false);

    #[inline]
    pub const fn with_error(error: Class) -> Self {
        Self::empty(ANY_SOURCE, error, false)
    }

    #[inline]
    const fn empty(source: i32, error: Class, cancelled: bool) -> Self {
        Self {
            source,
            tag: ANY_TAG,
            error,
            cancelled,
            bytes: 0,
        }
    }
}
