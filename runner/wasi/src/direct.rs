//! What a rank has of its caller's process, when a program is run directly.
//!
//! All ranks share one process of the host, where each would natively have its own. So each has its
//! own descriptors, current folder, umask and locks here, and none of them is the process's.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use rove_abi::Rank;
use rove_abi::files::FileSystemStatus;
use rove_abi::files::linux::*;
use rustix::fs::{Mode, OFlags, StatFs, fcntl_getfl, fcntl_setfl};
use rustix::process::{PidfdFlags, PidfdGetfdFlags, getpid, pidfd_getfd, pidfd_open, umask};

use crate::descriptor::{Descriptor, Object, Table};
use crate::outcome::Result;

/// Held while the process has a rank's umask in place of its own.
static UMASK: Mutex<()> = Mutex::new(());

/// A guest's flags of `open`, and the host's. `O_DIRECT` is not passed on, since a transfer is made
/// in slices that need not be aligned.
#[rustfmt::skip]
const OPEN_FLAGS: [(u32, OFlags); 15] = [
    (O_WRONLY, OFlags::WRONLY), (O_RDWR, OFlags::RDWR), (O_CREAT, OFlags::CREATE), (O_EXCL, OFlags::EXCL),
    (O_NOCTTY, OFlags::NOCTTY), (O_TRUNC, OFlags::TRUNC), (O_APPEND, OFlags::APPEND),
    (O_NONBLOCK, OFlags::NONBLOCK), (O_SYNC, OFlags::SYNC), (O_LARGEFILE, OFlags::LARGEFILE),
    (O_DIRECTORY, OFlags::DIRECTORY), (O_NOFOLLOW, OFlags::NOFOLLOW), (O_NOATIME, OFlags::NOATIME),
    (O_PATH, OFlags::PATH), (O_TMPFILE, OFlags::TMPFILE),
];

pub(crate) fn host_flags(flags: u32) -> OFlags {
    let given = OPEN_FLAGS.iter().filter(|(flag, _)| flags & flag == *flag);
    let synced = if flags & O_DSYNC == 0 {
        OFlags::empty()
    } else {
        OFlags::DSYNC
    };
    given.fold(synced, |all, &(_, flag)| all | flag)
}

pub(crate) struct Process {
    pub(crate) current_folder: RwLock<Arc<File>>,
    pub(crate) first_umask: u32,
    /// By device and inode, the description whose locks stand for the rank's `F_SETLK` ones. The
    /// kernel would give those to the process, and so to all ranks at once.
    lock_holders: Mutex<HashMap<(u64, u64), Arc<File>>>,
}

/// One of the host's files. The kernel keeps its offset and its flags.
pub(crate) struct DirectFile {
    pub(crate) file: Arc<File>,
    pub(crate) kind: DirectKind,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum DirectKind {
    /// Nothing on it waits for another process.
    Stored,
    /// A read may wait.
    Device,
    /// A pipe or a socket, on which a write may wait too.
    Pipe,
}

impl Process {
    /// Replaces the table's standard descriptors with those that the process was started with. Ranks
    /// that have company keep Rove's stdout and stderr, so that their lines do not mix.
    pub(crate) fn inherit(table: &mut Table, rank: Rank, has_company: bool) -> io::Result<Process> {
        table.remove(3).expect("the table is a standard one");
        let (stdin, stdout, stderr) = (io::stdin(), io::stdout(), io::stderr());
        let mut inherited = further_descriptors();
        for (number, stream) in (0..).zip([stdin.as_fd(), stdout.as_fd(), stderr.as_fd()]) {
            if (number == 0 && rank == Rank(0)) || (number > 0 && !has_company) {
                inherited.push((number, stream.try_clone_to_owned()?));
            }
        }
        for (number, fd) in inherited {
            if number < table.limit {
                table.place(number, DirectFile::descriptor(fd)?);
            }
        }
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let folder = File::from(rustix::fs::open(".", flags, Mode::empty())?);
        let _alone = UMASK.lock();
        let own = umask(Mode::RWXG | Mode::RWXO);
        umask(own);
        Ok(Process {
            current_folder: RwLock::new(folder.into()),
            first_umask: own.bits(),
            lock_holders: Mutex::default(),
        })
    }

    /// Makes a file under a rank's umask. `make` gets the mode to ask the kernel for.
    pub(crate) fn create<T>(&self, mode: u32, mask: u32, make: impl FnOnce(Mode) -> T) -> T {
        // The kernel takes the process's umask off too. Only if that would take too much is it set aside.
        let mode = mode & !mask;
        let bits = Mode::from_bits_truncate(mode);
        if mode & self.first_umask == 0 {
            return make(bits);
        }
        let _alone = UMASK.lock();
        let own = umask(Mode::from_bits_truncate(self.first_umask & mask));
        let made = make(bits);
        umask(own);
        made
    }

    pub(crate) fn lock_holder(&self, file: &File) -> io::Result<Arc<File>> {
        Ok(match self.lock_holders.lock().entry(identity(file)?) {
            Entry::Occupied(entry) => entry.get().clone(),
            Entry::Vacant(entry) => {
                // Later locks may need more access than this descriptor has.
                let open = |access| {
                    rustix::fs::open(own_path(file), access | OFlags::CLOEXEC, Mode::empty())
                };
                let own_access = fcntl_getfl(file)? & OFlags::RWMODE;
                let holder = open(OFlags::RDWR).or_else(|_| open(own_access))?;
                entry.insert(File::from(holder).into()).clone()
            }
        })
    }

    /// Closing any descriptor of a file ends the rank's locks on it.
    pub(crate) fn release_locks(&self, file: &File) {
        let mut holders = self.lock_holders.lock();
        if !holders.is_empty()
            && let Ok(identity) = identity(file)
        {
            holders.remove(&identity);
        }
    }

    pub(crate) fn release_all_locks(&self) {
        self.lock_holders.lock().clear();
    }
}

/// Those above 2 that the caller has left open, as in `./app 3< list`. All that Rove opens itself
/// are closed on exec. A container may forbid taking them, and the guest then finds them closed.
fn further_descriptors() -> Vec<(u32, OwnedFd)> {
    let (Ok(own), Ok(entries)) = (
        pidfd_open(getpid(), PidfdFlags::empty()),
        fs::read_dir("/proc/self/fdinfo"),
    ) else {
        return Vec::new();
    };
    let inherited = |entry: fs::DirEntry| {
        let number: u32 = entry.file_name().to_str()?.parse().ok()?;
        let facts = fs::read_to_string(entry.path()).ok()?;
        let flags = facts.lines().find_map(|line| line.strip_prefix("flags:"))?;
        let flags = OFlags::from_bits_retain(u32::from_str_radix(flags.trim(), 8).ok()?);
        let take = || pidfd_getfd(&own, number.cast_signed(), PidfdGetfdFlags::empty()).ok();
        let is_inherited = number > 2 && !flags.contains(OFlags::CLOEXEC);
        Some((number, is_inherited.then(take)??))
    };
    entries.flatten().filter_map(inherited).collect()
}

fn identity(file: &File) -> io::Result<(u64, u64)> {
    file.metadata().map(|it| (it.dev(), it.ino()))
}

/// A path that leads to an open file, whatever its name is by now.
pub(crate) fn own_path(file: &File) -> String {
    format!("/proc/self/fd/{}", file.as_raw_fd())
}

impl DirectFile {
    pub(crate) fn descriptor(fd: OwnedFd) -> io::Result<Descriptor> {
        let file = Arc::new(File::from(fd));
        let (metadata, flags) = (file.metadata()?, fcntl_getfl(&file)?);
        let kind = match metadata.file_type() {
            kind if kind.is_fifo() || kind.is_socket() => DirectKind::Pipe,
            kind if kind.is_char_device() => DirectKind::Device,
            _ => DirectKind::Stored,
        };
        let object = Object::Direct(DirectFile { file, kind });
        let readable = !flags.intersects(OFlags::WRONLY | OFlags::PATH);
        let writable = flags.intersects(OFlags::WRONLY | OFlags::RDWR);
        Ok(Descriptor::new(object, metadata.ino(), readable, writable))
    }

    /// As a guest's flags of `open`.
    pub(crate) fn flags(&self) -> Result<u32> {
        let flags = fcntl_getfl(&self.file)?;
        let set = OPEN_FLAGS.iter().filter(|(_, flag)| flags.contains(*flag));
        Ok(set.fold(0, |all, (flag, _)| all | flag))
    }

    pub(crate) fn set_flags(&self, flags: u32) -> Result<()> {
        Ok(fcntl_setfl(&self.file, host_flags(flags))?)
    }
}

pub(crate) fn file_system_status(host: &StatFs) -> FileSystemStatus {
    FileSystemStatus {
        kind: host.f_type as _,
        block_size: host.f_bsize as _,
        blocks: host.f_blocks as _,
        free_blocks: host.f_bfree as _,
        available_blocks: host.f_bavail as _,
        files: host.f_files as _,
        free_files: host.f_ffree as _,
        id: 0,
        name_bytes: host.f_namelen as _,
        fragment_size: host.f_frsize as _,
        flags: host.f_flags as _,
    }
}
