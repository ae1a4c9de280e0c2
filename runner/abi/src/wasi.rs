//! WASI preview 1: all of its functions, and as much of its types as Rove uses.
//!
//! Every function but `proc_exit` returns an error number, and gives its results through pointers.
//! Any call on a file may pause, since the file may be on another host.

use crate::{Address, Never, Ptr};
use serde::{Deserialize, Serialize};

pub const MODULE: &str = "wasi_snapshot_preview1";

describe! {
    enum Errno: u16 {
        Success, TooBig, Acces, Again = 6, Badf = 8, Busy = 10, Connreset = 15, Exist = 20, Fault, Fbig,
        Ilseq = 25, Intr = 27, Inval, Io, Isdir = 31, Loop, Mfile, Mlink, Nametoolong = 37, Nfile = 41,
        Noent = 44, Notdir = 54, Notempty, Notsock = 57, Notsup, Overflow = 61, Perm = 63, Pipe, Spipe = 70,
    }
    enum Signal: u8 {
        None, Hup, Int, Quit, Ill, Trap, Abrt, Bus, Fpe, Kill, Usr1, Segv, Usr2, Pipe, Alrm, Term, Chld,
        Cont, Stop, Tstp, Ttin, Ttou, Urg, Xcpu, Xfsz, Vtalrm, Prof, Winch, Poll, Pwr, Sys,
    }
    enum Clockid: u32 { Realtime, Monotonic, ProcessCputime, ThreadCputime }
    enum Whence: u8 { Set, Cur, End }
    enum Advice: u8 { Normal, Sequential, Random, Willneed, Dontneed, Noreuse }
    #[derive(Serialize, Deserialize)]
    enum Filetype: u8 { Unknown, CharacterDevice = 2, Directory, RegularFile, SymbolicLink = 7 }
    enum Eventtype: u8 { Clock, FdRead, FdWrite }

    flags Fdflags: u16 { APPEND = 1, DSYNC = 2, NONBLOCK = 4, RSYNC = 8, SYNC = 16 }
    flags Fstflags: u16 { ATIM = 1, ATIM_NOW = 2, MTIM = 4, MTIM_NOW = 8 }
    flags Lookupflags: u32 { SYMLINK_FOLLOW = 1 }
    flags Oflags: u16 { CREAT = 1, DIRECTORY = 2, EXCL = 4, TRUNC = 8 }
    flags Subclockflags: u16 { ABSTIME = 1 }
    flags Eventrwflags: u16 { HANGUP = 1 }
    flags Rights: u64 {
        FD_DATASYNC = 1, FD_READ = 1 << 1, FD_SEEK = 1 << 2, FD_FDSTAT_SET_FLAGS = 1 << 3, FD_SYNC = 1 << 4,
        FD_TELL = 1 << 5, FD_WRITE = 1 << 6, FD_ADVISE = 1 << 7, FD_ALLOCATE = 1 << 8,
        FD_FILESTAT_GET = 1 << 21, FD_FILESTAT_SET_SIZE = 1 << 22, FD_FILESTAT_SET_TIMES = 1 << 23,
        POLL_FD_READWRITE = 1 << 27,
        /// `fd_readdir` and all the `path_` rights.
        OF_FOLDERS = 0xfff << 9 | 0b111 << 24,
        ALL = (1 << 30) - 1,
    }

    struct Iovec { buf: Address, buf_len: usize }
    struct Fdstat { filetype: Filetype, flags: Fdflags, rights_base: Rights, rights_inheriting: Rights }
    #[derive(Serialize, Deserialize)]
    struct Filestat { dev: u64, ino: u64, filetype: Filetype, nlink: u64, size: u64, atim: u64, mtim: u64, ctim: u64 }
    /// The name follows it.
    struct Dirent { next: u64, ino: u64, namlen: u32, filetype: Filetype }
    /// The only tag is 0, for a folder.
    struct Prestat { tag: u8, name_len: usize }
    /// A union. Unless it is for a clock, `id` is a descriptor and the other fields are undefined.
    struct SubscriptionDetails { id: u32, timeout: u64, precision: u64, flags: u16 }
    struct Subscription { userdata: u64, kind: Eventtype, details: SubscriptionDetails }
    struct Event { userdata: u64, error: Errno, kind: Eventtype, nbytes: u64, flags: Eventrwflags }

    trait Process in MODULE, "" {
        fn args_get(pointers: Ptr<Address>, buffer: Address) -> Errno;
        fn args_sizes_get(count: Ptr<usize>, bytes: Ptr<usize>) -> Errno;
        fn environ_get(pointers: Ptr<Address>, buffer: Address) -> Errno;
        fn environ_sizes_get(count: Ptr<usize>, bytes: Ptr<usize>) -> Errno;
        fn proc_exit(code: i32) -> Never;
        fn proc_raise(signal: Signal) -> Errno;
        fn sched_yield() -> Errno, pauses;
    }

    trait Clocks in MODULE, "" {
        fn clock_res_get(clock: Clockid, result: Ptr<u64>) -> Errno;
        fn clock_time_get(clock: Clockid, precision: u64, result: Ptr<u64>) -> Errno;
        fn poll_oneoff(subscriptions: Ptr<Subscription>, events: Ptr<Event>, count: usize, result: Ptr<usize>) -> Errno, pauses;
    }

    trait Descriptors in MODULE, "" {
        fn fd_advise(fd: u32, offset: u64, length: u64, advice: Advice) -> Errno;
        fn fd_allocate(fd: u32, offset: u64, length: u64) -> Errno, pauses;
        fn fd_close(fd: u32) -> Errno, pauses;
        fn fd_datasync(fd: u32) -> Errno, pauses;
        fn fd_fdstat_get(fd: u32, result: Ptr<Fdstat>) -> Errno;
        fn fd_fdstat_set_flags(fd: u32, flags: Fdflags) -> Errno;
        fn fd_fdstat_set_rights(fd: u32, base: Rights, inheriting: Rights) -> Errno;
        fn fd_filestat_set_size(fd: u32, size: u64) -> Errno, pauses;
        fn fd_prestat_get(fd: u32, result: Ptr<Prestat>) -> Errno;
        fn fd_prestat_dir_name(fd: u32, buffer: Address, capacity: usize) -> Errno;
        fn fd_renumber(from: u32, to: u32) -> Errno, pauses;
        fn fd_seek(fd: u32, delta: i64, whence: Whence, result: Ptr<u64>) -> Errno, pauses;
        fn fd_sync(fd: u32) -> Errno, pauses;
        fn fd_tell(fd: u32, result: Ptr<u64>) -> Errno, pauses;
        fn sock_accept(fd: u32, flags: Fdflags, result: Ptr<u32>) -> Errno;
        fn sock_recv(fd: u32, list: Ptr<Iovec>, count: usize, flags: u16, result: Ptr<usize>, result_flags: Ptr<u16>) -> Errno;
        fn sock_send(fd: u32, list: Ptr<Iovec>, count: usize, flags: u16, result: Ptr<usize>) -> Errno;
        fn sock_shutdown(fd: u32, how: u8) -> Errno;
    }

    trait Transfers in MODULE, "" {
        fn fd_read(fd: u32, list: Ptr<Iovec>, count: usize, result: Ptr<usize>) -> Errno, pauses;
        fn fd_pread(fd: u32, list: Ptr<Iovec>, count: usize, offset: u64, result: Ptr<usize>) -> Errno, pauses;
        fn fd_write(fd: u32, list: Ptr<Iovec>, count: usize, result: Ptr<usize>) -> Errno, pauses;
        fn fd_pwrite(fd: u32, list: Ptr<Iovec>, count: usize, offset: u64, result: Ptr<usize>) -> Errno, pauses;
        fn random_get(buffer: Address, length: usize) -> Errno, pauses;
    }

    trait Metadata in MODULE, "" {
        fn fd_filestat_get(fd: u32, result: Ptr<Filestat>) -> Errno, pauses;
        fn fd_filestat_set_times(fd: u32, accessed: u64, modified: u64, which: Fstflags) -> Errno, pauses;
        fn fd_readdir(fd: u32, buffer: Address, capacity: usize, cookie: u64, result: Ptr<usize>) -> Errno, pauses;
        fn path_filestat_get(fd: u32, lookup: Lookupflags, path: Address, length: usize, result: Ptr<Filestat>) -> Errno, pauses;
        fn path_filestat_set_times(
            fd: u32, lookup: Lookupflags, path: Address, length: usize, accessed: u64, modified: u64, which: Fstflags,
        ) -> Errno, pauses;
    }

    trait Paths in MODULE, "" {
        fn path_create_directory(fd: u32, path: Address, length: usize) -> Errno, pauses;
        fn path_link(
            from_fd: u32, lookup: Lookupflags, from: Address, from_length: usize, to_fd: u32, to: Address, to_length: usize,
        ) -> Errno, pauses;
        fn path_open(
            fd: u32, lookup: Lookupflags, path: Address, length: usize, how: Oflags, rights: Rights, inheriting: Rights,
            flags: Fdflags, result: Ptr<u32>,
        ) -> Errno, pauses;
        fn path_readlink(fd: u32, path: Address, length: usize, buffer: Address, capacity: usize, result: Ptr<usize>) -> Errno, pauses;
        fn path_remove_directory(fd: u32, path: Address, length: usize) -> Errno, pauses;
        fn path_rename(from_fd: u32, from: Address, from_length: usize, to_fd: u32, to: Address, to_length: usize) -> Errno, pauses;
        fn path_symlink(target: Address, target_length: usize, fd: u32, path: Address, length: usize) -> Errno, pauses;
        fn path_unlink_file(fd: u32, path: Address, length: usize) -> Errno, pauses;
    }
}
