//! A rank's memory, and what its checkpoints have stored of it.
//!
//! It never moves. When it is to grow past what narrow code can address, it is marked as outgrown.
//! From then on no thread begins a turn in narrow code, and none begins one in wide code until the
//! last narrow turn has ended. So narrow code never meets a pointer that it would cut short.

use crate::{Error, limits};
use parking_lot::Mutex;
use rove_abi::Width;
use rove_abi::limits::{NARROW_MEMORY_BYTES, NULL_GUARD_BYTES, PAGE_BYTES};
use rove_backend::{Program, SharedMemory};
use rove_checkpoint::{Blob, Directory, Mirror, Writer};
use rove_memory::{Memory, Reservation};
use rove_rewrite::{Addressing, ModuleInfo};
use rustix::process::{Resource, getrlimit};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};

/// How far a memory may grow, in bytes.
#[derive(Clone, Copy)]
pub struct Allowance {
    pub most: u64,
    /// In one request.
    pub at_once: u64,
}

impl Allowance {
    /// For one of the `ranks` in this process. What narrow code can address is the same on every host.
    pub fn on_this_host(limit: Option<u64>, ranks: usize) -> Self {
        let system = rustix::system::sysinfo();
        let host = (system.totalram + system.totalswap) * u64::from(system.mem_unit);
        let host = host.max(NARROW_MEMORY_BYTES);
        let permitted = getrlimit(Resource::As).current.unwrap_or(u64::MAX);
        let share = limits::ADDRESS_SPACE_BYTES.min(permitted / 2) / ranks.max(1) as u64;
        let wanted = limit.unwrap_or(host.saturating_mul(limits::OVERCOMMIT));
        Self {
            most: wanted.min(share.max(NARROW_MEMORY_BYTES)),
            // Linux, too, refuses a request that its memory and swap together could not meet.
            at_once: limit.unwrap_or(host),
        }
    }
}

/// The answer to `memory.grow`.
pub enum Growth {
    /// The size before, in pages.
    From(u64),
    Refused,
    /// The request must be repeated in wide code.
    Outgrown,
}

pub struct GuestMemory {
    pages: Arc<Reservation>,
    width: Width,
    null_guard: u32,
    allowance: Allowance,
    /// What the newest instances have imported. The lock also keeps requests to grow apart.
    imported: Mutex<Option<(Addressing, SharedMemory)>>,
    is_outgrown: AtomicBool,
    narrow_turns: AtomicU32,
    mirror: Mutex<Mirror>,
}

impl GuestMemory {
    /// It starts empty.
    pub fn new(module: &ModuleInfo, mut allowance: Allowance) -> Result<Self, Error> {
        allowance.most -= allowance.most % PAGE_BYTES;
        let null_guard = if module.null_guard {
            NULL_GUARD_BYTES as u32
        } else {
            0
        };
        let pages = rove_backend::reserve(allowance.most, null_guard);
        Ok(Self {
            pages: Arc::new(pages.map_err(Error::mapping("reserve the job's memory"))?),
            width: module.width,
            null_guard,
            allowance,
            imported: Mutex::default(),
            is_outgrown: AtomicBool::new(false),
            narrow_turns: AtomicU32::new(0),
            mirror: Mutex::new(Mirror::with_null_guard(null_guard as usize)),
        })
    }

    pub fn can_become(&self, bytes: u64) -> bool {
        (self.size()..=self.allowance.most).contains(&bytes)
    }

    /// For a memory that no instance has imported yet.
    pub fn extend_to(&self, bytes: u64) -> Result<(), Error> {
        self.is_outgrown.store(bytes > NARROW_MEMORY_BYTES, SeqCst);
        (self.pages.extend_to(bytes as usize)).map_err(Error::mapping("reserve the job's memory"))
    }

    /// Turns the content `held` into `wanted`. Only what differs is read.
    pub fn load(&self, directory: &Directory, held: &Blob, wanted: &Blob) -> Result<(), Error> {
        if (wanted.chunks.iter()).any(|chunk| chunk.offset < self.null_guard.into()) {
            return Err(Error::invalid("its memory has data in the null guard"));
        }
        self.extend_to(wanted.length)?;
        Ok(directory.read_changes(held, wanted, self.view().all())?)
    }

    /// `memory.grow`. An error is the host's.
    pub fn grow(&self, pages: u64) -> Result<Growth, Error> {
        let imported = self.imported.lock();
        let (addressing, shared) = imported.as_ref().expect("only an instance asks for more");
        let (before, more) = (self.size(), pages.saturating_mul(PAGE_BYTES));
        if more > self.allowance.at_once || !self.can_become(before.saturating_add(more)) {
            return Ok(Growth::Refused);
        }
        if *addressing == Addressing::Narrow && before + more > NARROW_MEMORY_BYTES {
            self.is_outgrown.store(true, SeqCst);
            return Ok(Growth::Outgrown);
        }
        (shared.grow(pages)).map_err(Error::mapping("grow the job's memory"))?;
        Ok(Growth::From(before / PAGE_BYTES))
    }

    /// The form of code that its threads are in, or are changing to.
    pub fn addressing(&self) -> Addressing {
        match self.is_outgrown.load(SeqCst) {
            true => Addressing::Wide,
            false => Addressing::Narrow,
        }
    }

    /// False if it is outgrown. Otherwise [`Self::end_narrow_turn`] must follow.
    pub fn begin_narrow_turn(&self) -> bool {
        self.narrow_turns.fetch_add(1, SeqCst);
        let may_run = self.addressing() == Addressing::Narrow;
        if !may_run {
            self.end_narrow_turn();
        }
        may_run
    }

    pub fn end_narrow_turn(&self) {
        self.narrow_turns.fetch_sub(1, SeqCst);
    }

    pub fn has_narrow_turns(&self) -> bool {
        self.narrow_turns.load(SeqCst) > 0
    }

    /// For an instance of `program`, whose form is `addressing`.
    pub fn import<T>(
        &self,
        program: &Program<T>,
        addressing: Addressing,
    ) -> Result<SharedMemory, rove_backend::Error> {
        let mut imported = self.imported.lock();
        if let Some((_, shared)) = imported.as_ref().filter(|(form, _)| *form == addressing) {
            return Ok(shared.clone());
        }
        let shared = SharedMemory::new(program, &self.pages)?;
        *imported = Some((addressing, shared.clone()));
        Ok(shared)
    }

    /// The bytes that a program may count on.
    pub fn limit(&self) -> u64 {
        self.allowance.at_once.min(self.allowance.most)
    }

    /// In bytes.
    pub fn size(&self) -> u64 {
        self.view().size()
    }

    #[inline(always)]
    pub fn width(&self) -> Width {
        self.width
    }

    #[inline(always)]
    pub fn view(&self) -> Memory<'_> {
        Memory::new(self.pages.span(), self.width).with_null_guard(self.null_guard)
    }

    /// Stores what it can while threads run.
    pub fn copy_ahead(&self, writer: &Writer, enough: &dyn Fn() -> bool) -> Result<(), Error> {
        Ok((self.mirror.lock()).copy_ahead(writer, self.view().all().into(), enough)?)
    }

    /// Stores the rest, and also gives how many bytes that were. The threads must stand still.
    pub fn capture(&self, writer: &Writer) -> Result<(Blob, u64), Error> {
        Ok((self.mirror.lock()).capture(writer, self.view().all().into())?)
    }
}

impl rove_mpi::RankMemory for GuestMemory {
    fn view(&self) -> Memory<'_> {
        self.view()
    }
}
