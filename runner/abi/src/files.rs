//! The file calls of Linux, for the C library of LP64 guests.
//!
//! Each import has the meaning of the system call that its comment names, with the flags, the
//! struct layouts and the error numbers of x86-64. It gives its result, or the negated error number.
//! A path ends with a NUL. Where a comment allows a null path, that stands for the descriptor itself.

use crate::{Address, Ptr, ROVE};
use serde::{Deserialize, Serialize};

/// The user and the group of a sandboxed guest, and of all its files.
pub const OWNER: u32 = 1000;
/// The folder at the top of a work directory that a guest sees as `/tmp`. It holds no outputs.
pub const TEMPORARY_FOLDER: &str = ".rove-tmp";
/// The modes of a file and of a folder, unless a guest has asked for others.
pub const FILE_MODE: u32 = 0o644;
pub const FOLDER_MODE: u32 = 0o755;

describe! {
    /// `struct timespec`
    #[derive(Default)]
    struct FileTime { seconds: i64, nanos: i64 }
    /// The start of `struct stat`.
    #[derive(Default)]
    struct FileStatus {
        device: u64, inode: u64, links: u64, mode: u32, user: u32, group: u32, special_device: u64,
        size: u64, block_size: u64, blocks: u64, accessed: FileTime, modified: FileTime, changed: FileTime,
    }
    /// The start of `struct statfs`.
    #[derive(Serialize, Deserialize)]
    struct FileSystemStatus {
        kind: u64, block_size: u64, blocks: u64, free_blocks: u64, available_blocks: u64, files: u64,
        free_files: u64, id: u64, name_bytes: u64, fragment_size: u64, flags: u64,
    }
    /// `struct flock`
    struct FileLock { kind: u16, whence: u16, start: i64, length: i64, process: i32 }
    /// Bytes of a file, from an offset that is given apart.
    #[derive(Eq, Serialize, Deserialize)]
    struct FilePiece { offset: u32, length: u32 }
    /// `struct pollfd`
    struct PollRequest { fd: i32, events: u16, happened: u16 }
    /// `struct winsize`
    struct TerminalSize { rows: u16, columns: u16, width: u16, height: u16 }

    /// What needs no file system.
    trait Streams in ROVE, "files_" {
        /// `preadv`, or `readv` if the offset is -1.
        fn readv(fd: u32, list: Address as const, count: usize, offset: i64) -> i64, pauses;
        /// `pwritev`, or `writev` if the offset is -1.
        fn writev(fd: u32, list: Address as const, count: usize, offset: i64) -> i64, pauses;
        /// One whole `pwrite` for each piece, in order, of the next bytes of `packed`. It gives 0. A
        /// call takes at most 1 MiB in 65,536 pieces, and no descriptor that appends.
        fn write_pieces(
            fd: u32, base: u64, packed: Address as const, pieces: Ptr<FilePiece> as const,
            count: usize,
        ) -> i64, pauses;
        fn close(fd: u32) -> i64, pauses;
        fn dup3(fd: u32, to: u32, flags: u32) -> i64, pauses;
        /// Its commands that duplicate a descriptor, or get or set flags.
        fn fcntl(fd: u32, command: u32, argument: u32) -> i64;
        fn pipe2(ends: Ptr<u32>, flags: u32) -> i64;
        /// A negative time-out is none.
        fn poll(requests: Ptr<PollRequest>, count: usize, timeout_ns: i64) -> i64, pauses;
        fn umask(mask: u32) -> i64;
    }

    trait OpenFiles in ROVE, "files_" {
        fn lseek(fd: u32, offset: i64, whence: u32) -> i64, pauses;
        fn getdents64(fd: u32, buffer: Address, capacity: usize) -> i64, pauses;
        fn ftruncate(fd: u32, size: u64) -> i64, pauses;
        /// With the mode 0.
        fn fallocate(fd: u32, offset: u64, length: u64) -> i64, pauses;
        fn fsync(fd: u32) -> i64, pauses;
        /// The commands of `fcntl` for locks. Others learn of `process` as the holder.
        fn lock(fd: u32, command: u32, lock: Ptr<FileLock>, process: i32) -> i64, pauses;
        fn flock(fd: u32, operation: u32) -> i64, pauses;
        /// The `ioctl` `TIOCGWINSZ`.
        fn terminal_size(fd: u32, result: Ptr<TerminalSize>) -> i64;
        /// The `ioctl` `FIONREAD`, which gives its count.
        fn unread_bytes(fd: u32) -> i64, pauses;
    }

    trait Names in ROVE, "files_" {
        fn openat(folder: u32, path: Ptr<u8> as const, flags: u32, mode: u32) -> i64, pauses;
        /// The path may be null.
        fn fstatat(folder: u32, path: Ptr<u8> as const, result: Ptr<FileStatus>, flags: u32) -> i64, pauses;
        /// The path may be null.
        fn statfs(folder: u32, path: Ptr<u8> as const, result: Ptr<FileSystemStatus>) -> i64, pauses;
        fn faccessat(folder: u32, path: Ptr<u8> as const, access: u32, flags: u32) -> i64, pauses;
        /// The path may be null.
        fn fchmodat(folder: u32, path: Ptr<u8> as const, mode: u32) -> i64, pauses;
        /// The path may be null.
        fn fchownat(folder: u32, path: Ptr<u8> as const, user: u32, group: u32, flags: u32) -> i64, pauses;
        /// The path may be null.
        fn utimensat(folder: u32, path: Ptr<u8> as const, times: Ptr<FileTime> as const, flags: u32) -> i64, pauses;
        fn mkdirat(folder: u32, path: Ptr<u8> as const, mode: u32) -> i64, pauses;
        fn mkfifoat(folder: u32, path: Ptr<u8> as const, mode: u32) -> i64;
        fn unlinkat(folder: u32, path: Ptr<u8> as const, flags: u32) -> i64, pauses;
        fn renameat2(from_folder: u32, from: Ptr<u8> as const, to_folder: u32, to: Ptr<u8> as const, flags: u32) -> i64, pauses;
        fn linkat(from_folder: u32, from: Ptr<u8> as const, to_folder: u32, to: Ptr<u8> as const, flags: u32) -> i64, pauses;
        fn symlinkat(target: Ptr<u8> as const, folder: u32, path: Ptr<u8> as const) -> i64, pauses;
        fn readlinkat(folder: u32, path: Ptr<u8> as const, buffer: Address, capacity: usize) -> i64, pauses;
        fn chdir(folder: u32, path: Ptr<u8> as const) -> i64, pauses;
        fn getcwd(buffer: Address, capacity: usize) -> i64, pauses;
        /// `geteuid`
        fn user() -> u32;
        /// `getegid`
        fn group() -> u32;
    }
}

/// The numbers of x86-64 Linux, which a guest has from its own headers. Some differ on other hosts.
pub mod linux {
    macro_rules! numbers {
        ($($type:ty { $($name:ident = $value:expr),* $(,)? })*) => { $($(pub const $name: $type = $value;)*)* };
    }

    numbers! {
        u32 {
            O_WRONLY = 1, O_RDWR = 2, O_ACCMODE = 3, O_CREAT = 0o100, O_EXCL = 0o200, O_NOCTTY = 0o400,
            O_TRUNC = 0o1000, O_APPEND = 0o2000, O_NONBLOCK = 0o4000, O_DSYNC = 0o10000, O_DIRECT = 0o40000,
            O_LARGEFILE = 0o100000, O_DIRECTORY = 0o200000, O_NOFOLLOW = 0o400000, O_NOATIME = 0o1000000,
            O_CLOEXEC = 0o2000000, O_SYNC = 0o4010000, O_PATH = 0o10000000, O_TMPFILE = 0o20200000,

            AT_FDCWD = (-100_i32).cast_unsigned(), AT_SYMLINK_NOFOLLOW = 0x100, AT_REMOVEDIR = 0x200,
            AT_SYMLINK_FOLLOW = 0x400, RENAME_NOREPLACE = 1,

            F_DUPFD = 0, F_GETFD = 1, F_SETFD = 2, F_GETFL = 3, F_SETFL = 4, F_DUPFD_CLOEXEC = 1030, FD_CLOEXEC = 1,
            F_GETLK = 5, F_SETLK = 6, F_SETLKW = 7, F_OFD_GETLK = 36, F_OFD_SETLK = 37, F_OFD_SETLKW = 38,
            LOCK_SH = 1, LOCK_EX = 2, LOCK_NB = 4, LOCK_UN = 8,

            SEEK_SET = 0, SEEK_CUR = 1, SEEK_END = 2, SEEK_DATA = 3, SEEK_HOLE = 4,
            X_OK = 1, W_OK = 2, R_OK = 4,
            S_IFMT = 0o170000, S_IFIFO = 0o10000, S_IFCHR = 0o20000, S_IFDIR = 0o40000, S_IFREG = 0o100000,
            S_IFLNK = 0o120000,
        }
        u16 {
            F_RDLCK = 0, F_WRLCK = 1, F_UNLCK = 2,
            POLLIN = 1, POLLOUT = 4, POLLERR = 8, POLLHUP = 0x10, POLLNVAL = 0x20, POLLRDNORM = 0x40, POLLWRNORM = 0x100,
        }
        i64 { UTIME_NOW = (1 << 30) - 1, UTIME_OMIT = (1 << 30) - 2 }
    }
}
