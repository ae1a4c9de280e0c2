//! What guests import, and what is compared once they have ended.
//!
//! Besides WASI and the file calls there is the module `test`:
//! - `tick() -> i32` counts a step, may ask for a pause, and answers 1 when the steps are used up.
//! - `note(i64)` adds a value to the trace.
//! - `block(i64) -> i64` does that too, but blocks first if it can.

use std::cell::UnsafeCell;
use std::fmt::Debug;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use rove_abi::float;
use rove_abi::sdk::Process;
use rove_abi::threads::REWRITTEN;
use rove_abi::{Args, Import, Rank, ThreadId, ValueType, Width};
use rove_memory::Memory;
use rove_wasi::{Function, Stdin, Volume, Wasi};
use tempfile::{NamedTempFile, TempDir};
use wasmtime::{Caller, Error, FuncType, Linker, Module, SharedMemory, Trap, Val, ValType, WasmTy};

use crate::Poll;

/// What the C library learns about its process. Time stands still, and numbers round to nearest.
const ANSWERS: [(&str, i64); 5] = [
    ("process_id", 2),
    ("process_time", 0),
    ("thread_time", 0),
    ("memory_limit", crate::MEMORY_BYTES as i64),
    ("float_rounding", 0),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum End {
    Exited(i32),
    Trapped(Trap),
    Threw,
    /// By the rewritten module's own check.
    StackOverflow,
}

/// All that a run has done. Equal programs give equal outcomes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub end: End,
    pub ticks: u64,
    pub trace: Vec<i64>,
    pub stdout: String,
    pub memory_digest: u64,
}

#[derive(Default)]
pub struct Host {
    /// After this many ticks, `tick` answers 1.
    pub tick_limit: Option<u64>,
    /// Asks for a pause at this tick.
    pub pause_at: Option<u64>,
    /// Asks for a pause at every multiple of this tick.
    pub pause_every: Option<u64>,
    /// Whether each call that may block does so, once.
    pub blocks: bool,
    pub(crate) memory: Option<SharedMemory>,
    /// The memory of the form that the guest has last left.
    pub(crate) spare_memory: Option<SharedMemory>,
    pub(crate) poll: Option<Poll>,
    ticks: u64,
    pub(crate) trace: Vec<i64>,
    /// The call that has blocked, and must now be repeated.
    blocked: Option<(&'static str, Vec<u64>)>,
    system: Option<System>,
}

struct System {
    wasi: Wasi,
    progress: Option<rove_wasi::saved::Progress>,
    stdout: NamedTempFile,
    _workdir: TempDir,
}

#[derive(Debug)]
struct Exit(i32);

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "exit({})", self.0)
    }
}

impl std::error::Error for Exit {}

pub(crate) fn may_pause(module: &str, name: &str) -> bool {
    let is_it = |import: &Import| (import.module, import.name) == (module, name) && import.pauses;
    (module, name) == ("test", "block") || Function::all().any(|it| is_it(it.import()))
}

impl Host {
    /// A host with WASI, whose monotonic clock stands still.
    pub fn with_arguments(arguments: &[&str]) -> Host {
        let (workdir, stdout) = (TempDir::new().unwrap(), NamedTempFile::new().unwrap());
        let arguments = ["guest"].iter().chain(arguments);
        let wasi = Wasi::new(rove_wasi::Config {
            rank: Rank(0),
            args: arguments.map(|&it| it.to_owned()).collect(),
            env: Vec::new(),
            workdir: Volume::local(workdir.path()).unwrap(),
            stdin: Stdin::Empty,
            stdout: Box::new(stdout.reopen().unwrap()),
            stderr: Box::new(std::io::sink()),
            terminal: [false; 2],
            whole_lines: false,
            max_descriptors: 16,
            monotonic_ns: Arc::new(|| 0),
        });
        let system = System {
            wasi: wasi.unwrap(),
            progress: None,
            stdout,
            _workdir: workdir,
        };
        Host {
            system: Some(system),
            ..Host::default()
        }
    }

    pub(crate) fn outcome(&self, end: End, memory: &[u8]) -> Outcome {
        let mut digest = DefaultHasher::new();
        memory.hash(&mut digest);
        let read = |system: &System| std::fs::read_to_string(&system.stdout).unwrap();
        let stdout = self.system.as_ref().map(read);
        Outcome {
            end,
            ticks: self.ticks,
            trace: self.trace.clone(),
            stdout: stdout.unwrap_or_default(),
            memory_digest: digest.finish(),
        }
    }

    fn tick(&mut self) -> i32 {
        self.ticks += 1;
        let is_due = self.pause_at == Some(self.ticks)
            || (self.pause_every).is_some_and(|period| self.ticks.is_multiple_of(period));
        if let Some(poll) = self.poll.filter(|_| is_due) {
            poll.set(true);
        }
        (self.tick_limit.is_some_and(|limit| self.ticks > limit)).into()
    }

    /// Blocks the first time, and checks the second time that the call is the same.
    fn block_once(&mut self, name: &'static str, arguments: &[u64]) -> bool {
        let Some(poll) = self.poll.filter(|_| self.blocks) else {
            return false;
        };
        let call = (name, arguments.to_vec());
        if let Some(blocked) = self.blocked.take() {
            assert_eq!(blocked, call, "a call that blocked is not repeated");
            return false;
        }
        self.blocked = Some(call);
        poll.unwind();
        true
    }

    /// No other thread runs, so a wait can only time out.
    fn wait(&mut self, address: u64, expected: &[u8], timeout: i64) -> Result<i32, Error> {
        let is_expected = self.atomic(address, expected.len())? == expected;
        if is_expected && self.block_once("wait", &[address, timeout as u64]) {
            return Ok(-1);
        }
        Ok(if is_expected { 2 } else { 1 })
    }

    fn grow(&mut self, pages: u64, width: Width) -> u64 {
        if width == Width::Bits64 && self.block_once("grow", &[pages]) {
            return 0;
        }
        let grown = self.memory.as_ref().unwrap().grow(pages);
        grown.unwrap_or(width.last_address().0)
    }

    fn atomic(&self, address: u64, bytes: usize) -> Result<&[u8], Error> {
        let memory = contents(self.memory.as_ref().unwrap());
        let cell = memory
            .get(address as usize..)
            .and_then(|it| it.get(..bytes));
        let aligned = cell.filter(|_| (address as usize).is_multiple_of(bytes));
        Ok(aligned.ok_or(Trap::MemoryOutOfBounds)?)
    }

    fn call_wasi(
        &mut self,
        function: Function,
        arguments: &Args,
        width: Width,
    ) -> Result<i64, Error> {
        let import = function.import();
        if import.pauses && self.block_once(import.name, arguments) {
            return Ok(-1);
        }
        let System { wasi, progress, .. } = self.system.as_mut().unwrap();
        let memory = Memory::new(self.memory.as_ref().unwrap().data(), width);
        loop {
            return match wasi.call(function, arguments, memory, ThreadId(0), progress) {
                rove_wasi::Outcome::Done(errno) => Ok(errno.into()),
                rove_wasi::Outcome::Returned(result) => Ok(result),
                rove_wasi::Outcome::Yield => Ok(0),
                rove_wasi::Outcome::Retry { at_ns: 0 } => continue,
                rove_wasi::Outcome::Exit(code) => Err(Exit(code).into()),
                other => panic!("{} gave {other:?}", import.name),
            };
        }
    }
}

pub(crate) fn contents(memory: &SharedMemory) -> &[u8] {
    let cells = memory.data();
    // SAFETY: each memory belongs to one guest thread, which is not running while the host looks.
    unsafe { std::slice::from_raw_parts(cells.as_ptr().cast(), cells.len()) }
}

/// Gives `target` the size and the contents of `source`.
pub(crate) fn copy_memory(source: &SharedMemory, target: &SharedMemory) {
    target.grow(source.size() - target.size()).unwrap();
    let (bytes, start) = (
        contents(source),
        UnsafeCell::raw_get(target.data().as_ptr()),
    );
    // SAFETY: the memories are distinct and of one size, and no guest is running on either.
    unsafe { std::ptr::copy_nonoverlapping(bytes.as_ptr(), start, bytes.len()) };
}

pub(crate) fn end_of(error: &Error) -> End {
    match (error.downcast_ref(), error.downcast_ref()) {
        (Some(&Exit(code)), _) => End::Exited(code),
        // An atomic access can be both, and which is reported is not specified.
        (_, Some(Trap::HeapMisaligned)) => End::Trapped(Trap::MemoryOutOfBounds),
        // `throw_ref` of null.
        (_, Some(Trap::NullReference)) => End::Trapped(Trap::UnreachableCodeReached),
        (_, Some(&trap)) => End::Trapped(trap),
        _ if error.is::<wasmtime::ThrownException>() => End::Threw,
        _ => panic!("{error:?}"),
    }
}

type Guest<'a> = Caller<'a, Host>;

pub(crate) fn linker(module: &Module, width: Width) -> Result<Linker<Host>, Error> {
    let mut linker = Linker::new(module.engine());
    linker.func_wrap("test", "tick", |mut guest: Guest| guest.data_mut().tick())?;
    linker.func_wrap("test", "note", |mut guest: Guest, value: i64| {
        guest.data_mut().trace.push(value);
    })?;
    linker.func_wrap("test", "block", |mut guest: Guest, value: i64| {
        if guest.data_mut().block_once("block", &[value as u64]) {
            return -1;
        }
        guest.data_mut().trace.push(value);
        value.wrapping_mul(3)
    })?;

    match width {
        Width::Bits32 => link_instructions::<u32>(&mut linker, width)?,
        Width::Bits64 => link_instructions::<u64>(&mut linker, width)?,
    }

    for function in Function::all() {
        link(
            &mut linker,
            function.import(),
            width,
            move |host, arguments| host.call_wasi(function, arguments, width),
        )?;
    }
    for import in Process.iter().chain(float::Imports) {
        if let Some(&(_, answer)) = ANSWERS.iter().find(|it| it.0 == import.name) {
            link(&mut linker, import, width, move |_, _| Ok(answer))?;
        }
    }
    Ok(linker)
}

fn link(
    linker: &mut Linker<Host>,
    import: &Import,
    width: Width,
    answer: impl Fn(&mut Host, &Args) -> Result<i64, Error> + Send + Sync + 'static,
) -> Result<(), Error> {
    let value_type = |ty| match ty {
        ValueType::I32 => ValType::I32,
        ValueType::I64 => ValType::I64,
    };
    let result = import.result(width);
    let ty = FuncType::new(
        linker.engine(),
        import.params(width).map(value_type),
        result.map(value_type),
    );
    let call = move |mut guest: Guest, params: &[Val], results: &mut [Val]| {
        let bits = |value: &Val| match *value {
            Val::I32(value) => u64::from(value as u32),
            _ => value.unwrap_i64() as u64,
        };
        let arguments = std::array::from_fn(|index| params.get(index).map_or(0, bits));
        let answer = answer(guest.data_mut(), &arguments)?;
        results.fill(match result {
            Some(ValueType::I64) => Val::I64(answer),
            _ => Val::I32(answer as i32),
        });
        Ok(())
    };
    linker
        .func_new(import.module, import.name, ty, call)
        .map(drop)
}

/// `P` holds a pointer.
fn link_instructions<P>(linker: &mut Linker<Host>, width: Width) -> Result<(), Error>
where
    P: WasmTy + Into<u64> + TryFrom<u64, Error: Debug> + 'static,
{
    let wait32 = |mut guest: Guest, address: P, expected: u32, timeout: i64| {
        (guest.data_mut()).wait(address.into(), &expected.to_le_bytes(), timeout)
    };
    let wait64 = |mut guest: Guest, address: P, expected: u64, timeout: i64| {
        (guest.data_mut()).wait(address.into(), &expected.to_le_bytes(), timeout)
    };
    let notify =
        |guest: Guest, address: P, _: u32| guest.data().atomic(address.into(), 4).map(|_| 0);
    let grow = move |mut guest: Guest, pages: P| {
        P::try_from(guest.data_mut().grow(pages.into(), width)).unwrap()
    };
    linker.func_wrap(REWRITTEN, "wait32", wait32)?;
    linker.func_wrap(REWRITTEN, "wait64", wait64)?;
    linker.func_wrap(REWRITTEN, "notify", notify)?;
    linker.func_wrap(REWRITTEN, "grow", grow)?;
    Ok(())
}
