//! The only module that knows `wasi-common`. It takes the typed call layer from there, and
//! forwards each function to the method of [`Call`] that has its name.

use std::cell::UnsafeCell;
use std::future::ready;
use std::io;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

pub(crate) use wasi_common::snapshots::preview_1::types;
use wasi_common::snapshots::preview_1::wasi_snapshot_preview1 as generated;
pub(crate) use wiggle::{GuestMemory, GuestPtr};

use self::types::*;
use crate::calls::Call;
use crate::{Outcome, host_error};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueType {
    I32,
    I64,
}

/// How a call ends, unless it simply succeeds.
pub(crate) struct Stop(pub(crate) Outcome);

impl From<Errno> for Stop {
    fn from(errno: Errno) -> Stop {
        Stop(Outcome::Done(u16::from(errno).into()))
    }
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Stop {
        match host_error::outcome(&error) {
            Some(outcome) => Stop(outcome),
            None => Error::from(error).downcast().unwrap_or(Errno::Io).into(),
        }
    }
}

impl From<wiggle::GuestError> for Stop {
    fn from(error: wiggle::GuestError) -> Stop {
        use wiggle::GuestError::*;
        let fault = |flaw: String| Stop(Outcome::Fault(flaw));
        match error {
            InFunc { err, .. } => Stop::from(*err),
            PtrOverflow => fault("a pointer beyond 4 GiB".into()),
            PtrOutOfBounds(at) => fault(format!(
                "{} bytes at {:#x} lie outside the memory",
                at.len, at.start
            )),
            PtrNotAligned(at, to) => fault(format!(
                "the pointer {:#x} is not aligned to {to} bytes",
                at.start
            )),
            _ => Errno::Inval.into(),
        }
    }
}

macro_rules! value {
    (I32, $word:expr) => {
        $word as i32
    };
    (I64, $word:expr) => {
        $word as i64
    };
}

/// One line a function: its Wasm parameters, and then its typed signature.
macro_rules! functions {
    ($($variant:ident [$($wasm:ident)*] $name:ident($($arg:ident: $type:ty),*) -> $result:ty;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Function {
            ProcExit,
            $($variant,)*
        }

        impl Function {
            pub const ALL: &[Function] = &[Function::ProcExit, $(Function::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    Function::ProcExit => "proc_exit",
                    $(Function::$variant => stringify!($name),)*
                }
            }

            pub fn params(self) -> &'static [ValueType] {
                match self {
                    Function::ProcExit => &[ValueType::I32],
                    $(Function::$variant => &[$(ValueType::$wasm),*],)*
                }
            }
        }

        impl generated::WasiSnapshotPreview1 for Forward<'_, '_> {
            fn proc_exit(&mut self, _: &mut GuestMemory<'_>, code: u32) -> impl Future<Output = wiggle::error::Error> {
                self.outcome = Some(Outcome::Exit(code as i32));
                ready(Errno::Success.into())
            }

            $(fn $name(&mut self, _: &mut GuestMemory<'_>, $($arg: $type),*) -> impl Future<Output = Result<$result, Error>> {
                ready(self.call.$name($($arg),*).map_err(|Stop(outcome)| {
                    self.outcome = Some(outcome);
                    Errno::Canceled.into()
                }))
            })*
        }

        impl Forward<'_, '_> {
            fn run(&mut self, function: Function, args: &[u64], memory: &mut GuestMemory) -> wiggle::error::Result<i32> {
                let mut args = args.iter().copied();
                let mut next = || args.next().expect("a word for each parameter");
                match function {
                    Function::ProcExit => finish(generated::proc_exit(self, memory, next() as i32)).map(|()| 0),
                    $(Function::$variant => finish(generated::$name(self, memory, $(value!($wasm, next())),*)),)*
                }
            }
        }
    };
}

type Text = GuestPtr<str>;
type Bytes = GuestPtr<u8>;

functions! {
    ArgsGet [I32 I32] args_get(pointers: GuestPtr<Bytes>, buffer: Bytes) -> ();
    ArgsSizesGet [I32 I32] args_sizes_get() -> (u32, u32);
    EnvironGet [I32 I32] environ_get(pointers: GuestPtr<Bytes>, buffer: Bytes) -> ();
    EnvironSizesGet [I32 I32] environ_sizes_get() -> (u32, u32);
    ClockResGet [I32 I32] clock_res_get(clock: Clockid) -> u64;
    ClockTimeGet [I32 I64 I32] clock_time_get(clock: Clockid, precision: u64) -> u64;
    FdAdvise [I32 I64 I64 I32] fd_advise(fd: Fd, offset: u64, length: u64, advice: Advice) -> ();
    FdAllocate [I32 I64 I64] fd_allocate(fd: Fd, offset: u64, length: u64) -> ();
    FdClose [I32] fd_close(fd: Fd) -> ();
    FdDatasync [I32] fd_datasync(fd: Fd) -> ();
    FdFdstatGet [I32 I32] fd_fdstat_get(fd: Fd) -> Fdstat;
    FdFdstatSetFlags [I32 I32] fd_fdstat_set_flags(fd: Fd, flags: Fdflags) -> ();
    FdFdstatSetRights [I32 I64 I64] fd_fdstat_set_rights(fd: Fd, base: Rights, inheriting: Rights) -> ();
    FdFilestatGet [I32 I32] fd_filestat_get(fd: Fd) -> Filestat;
    FdFilestatSetSize [I32 I64] fd_filestat_set_size(fd: Fd, size: u64) -> ();
    FdFilestatSetTimes [I32 I64 I64 I32] fd_filestat_set_times(fd: Fd, accessed: u64, modified: u64, which: Fstflags) -> ();
    FdPread [I32 I32 I32 I64 I32] fd_pread(fd: Fd, buffers: IovecArray, offset: u64) -> u32;
    FdPrestatGet [I32 I32] fd_prestat_get(fd: Fd) -> Prestat;
    FdPrestatDirName [I32 I32 I32] fd_prestat_dir_name(fd: Fd, buffer: Bytes, length: u32) -> ();
    FdPwrite [I32 I32 I32 I64 I32] fd_pwrite(fd: Fd, buffers: CiovecArray, offset: u64) -> u32;
    FdRead [I32 I32 I32 I32] fd_read(fd: Fd, buffers: IovecArray) -> u32;
    FdReaddir [I32 I32 I32 I64 I32] fd_readdir(fd: Fd, buffer: Bytes, length: u32, cookie: u64) -> u32;
    FdRenumber [I32 I32] fd_renumber(from: Fd, to: Fd) -> ();
    FdSeek [I32 I64 I32 I32] fd_seek(fd: Fd, offset: i64, whence: Whence) -> u64;
    FdSync [I32] fd_sync(fd: Fd) -> ();
    FdTell [I32 I32] fd_tell(fd: Fd) -> u64;
    FdWrite [I32 I32 I32 I32] fd_write(fd: Fd, buffers: CiovecArray) -> u32;
    PathCreateDirectory [I32 I32 I32] path_create_directory(fd: Fd, path: Text) -> ();
    PathFilestatGet [I32 I32 I32 I32 I32] path_filestat_get(fd: Fd, lookup: Lookupflags, path: Text) -> Filestat;
    PathFilestatSetTimes [I32 I32 I32 I32 I64 I64 I32] path_filestat_set_times(fd: Fd, lookup: Lookupflags, path: Text, accessed: u64, modified: u64, which: Fstflags) -> ();
    PathLink [I32 I32 I32 I32 I32 I32 I32] path_link(from_fd: Fd, lookup: Lookupflags, from: Text, to_fd: Fd, to: Text) -> ();
    PathOpen [I32 I32 I32 I32 I32 I64 I64 I32 I32] path_open(fd: Fd, lookup: Lookupflags, path: Text, how: Oflags, rights: Rights, inheriting: Rights, flags: Fdflags) -> Fd;
    PathReadlink [I32 I32 I32 I32 I32 I32] path_readlink(fd: Fd, path: Text, buffer: Bytes, length: u32) -> u32;
    PathRemoveDirectory [I32 I32 I32] path_remove_directory(fd: Fd, path: Text) -> ();
    PathRename [I32 I32 I32 I32 I32 I32] path_rename(from_fd: Fd, from: Text, to_fd: Fd, to: Text) -> ();
    PathSymlink [I32 I32 I32 I32 I32] path_symlink(target: Text, fd: Fd, path: Text) -> ();
    PathUnlinkFile [I32 I32 I32] path_unlink_file(fd: Fd, path: Text) -> ();
    PollOneoff [I32 I32 I32 I32] poll_oneoff(subscriptions: GuestPtr<Subscription>, events: GuestPtr<Event>, count: u32) -> u32;
    ProcRaise [I32] proc_raise(signal: Signal) -> ();
    SchedYield [] sched_yield() -> ();
    RandomGet [I32 I32] random_get(buffer: Bytes, length: u32) -> ();
    SockAccept [I32 I32 I32] sock_accept(fd: Fd, flags: Fdflags) -> Fd;
    SockRecv [I32 I32 I32 I32 I32 I32] sock_recv(fd: Fd, buffers: IovecArray, flags: Riflags) -> (u32, Roflags);
    SockSend [I32 I32 I32 I32 I32] sock_send(fd: Fd, buffers: CiovecArray, flags: Siflags) -> u32;
    SockShutdown [I32 I32] sock_shutdown(fd: Fd, how: Sdflags) -> ();
}

impl Function {
    pub fn named(name: &str) -> Option<Function> {
        Function::ALL.iter().copied().find(|f| f.name() == name)
    }

    /// Whether it has a result, which is then one `i32`.
    pub fn returns_errno(self) -> bool {
        self != Function::ProcExit
    }

    /// Whether it can answer [`Outcome::Retry`], [`Outcome::DiskFull`] or [`Outcome::Yield`].
    pub fn may_pause(self) -> bool {
        use Function::*;
        let waits = matches!(self, FdRead | FdPread | PollOneoff | RandomGet | SchedYield);
        waits || self.may_need_room()
    }

    /// On a file system that copies on write, even removing a file does.
    fn may_need_room(self) -> bool {
        use Function::*;
        matches!(
            self,
            FdAllocate
                | FdDatasync
                | FdFilestatSetSize
                | FdFilestatSetTimes
                | FdPwrite
                | FdSync
                | FdWrite
                | PathCreateDirectory
                | PathFilestatSetTimes
                | PathLink
                | PathOpen
                | PathRemoveDirectory
                | PathRename
                | PathSymlink
                | PathUnlinkFile
        )
    }
}

/// Carries an [`Outcome`] past the generated code, which knows only error numbers and traps.
struct Forward<'a, 'b> {
    call: &'a mut Call<'b>,
    outcome: Option<Outcome>,
}

pub(crate) fn dispatch(
    call: &mut Call,
    function: Function,
    args: &[u64],
    memory: &[UnsafeCell<u8>],
) -> Outcome {
    let mut forward = Forward {
        call,
        outcome: None,
    };
    let result = forward.run(function, args, &mut GuestMemory::Shared(memory));
    let outcome = forward.outcome.unwrap_or_else(|| match result {
        Ok(errno) => Outcome::Done(errno),
        Err(error) => match error.downcast::<wiggle::GuestError>() {
            Ok(error) => Stop::from(error).0,
            Err(error) => Outcome::Fault(error.to_string()),
        },
    });
    match outcome {
        Outcome::Fault(flaw) => Outcome::Fault(format!("{}: {flaw}", function.name())),
        Outcome::Failed(cause) => Outcome::Failed(format!("{}: {cause}", function.name())),
        Outcome::DiskFull if !function.may_need_room() => {
            Outcome::Failed(format!("{}: the disk is full", function.name()))
        }
        outcome => outcome,
    }
}

/// The generated calls are async in form only.
fn finish<T>(future: impl Future<Output = T>) -> T {
    match pin!(future).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => value,
        Poll::Pending => unreachable!("no call awaits anything"),
    }
}
