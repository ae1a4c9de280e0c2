//! The work directory where it really is. Nothing in a request is trusted.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use cap_std::fs::{Dir, Metadata, MetadataExt};
use parking_lot::{Mutex, RwLock};
use rove_abi::Rank;
use rove_abi::files::FileSystemStatus;
use rove_abi::wasi::{Errno, Filestat, Filetype};
use rustix::fs::{
    FallocateFlags, NFS_SUPER_MAGIC, Timespec, Timestamps, UTIME_NOW, UTIME_OMIT, fstatfs,
};

use super::behind::{Queue, Relay};
use super::cache::BLOCK_BYTES;
use super::connections::Connections;
use super::inodes::{Inodes, ROOT, WORK_DIRECTORY_DEVICE, bare_stat, stat};
use super::loans::Loans;
use super::locks::Locks;
use super::protocol::{
    self, Extent, Locking, Name, Placement, Reply, Request, Style, Subject, Time,
};
use super::room_for_files;
use crate::calls::since_1970;
use crate::direct::file_system_status;
use crate::outcome::{Outcome, Result};
use crate::saved::{Appender, Attributes, Caller, Effect, Holder, Receipt};
use crate::{Error, limits};

/// What `statfs` calls a work directory, whatever the host keeps it on.
const FILE_SYSTEM_KIND: u64 = u32::from_be_bytes(*b"ROVE") as u64;

/// Its locks are taken in the order of its fields.
pub(super) struct Home {
    pub(super) root: Arc<Dir>,
    /// Shared while another host's request or batch is carried out, and exclusive while the home is saved.
    pub(super) serving: RwLock<()>,
    /// Held through every call that uses a name. Otherwise a new file could get the host's inode
    /// of one that was just removed, and with it the old number.
    pub(super) inodes: Mutex<Inodes>,
    pub(super) loans: Mutex<Loans>,
    pub(super) locks: Mutex<Locks>,
    /// By inode number. The work directory itself is always open, and is not here.
    pub(super) open: RwLock<HashMap<u64, Held>>,
    /// By inode number.
    pub(super) attributes: Mutex<BTreeMap<u64, Attributes>>,
    /// Each is open. A rank that is not here is at the top. They change only under `inodes`.
    pub(super) current_folders: Mutex<BTreeMap<Rank, u64>>,
    pub(super) most_open: usize,
    is_on_nfs: bool,
    pub(super) receipts: Mutex<BTreeMap<Caller, Receipt>>,
    pub(super) append_ends: Mutex<BTreeMap<Appender, u64>>,
    pub(super) connections: Connections,
    pub(super) queue: Queue,
    pub(super) relay: OnceLock<Relay>,
}

pub(super) struct Held {
    pub(super) node: Node,
    /// In all ranks together.
    pub(super) descriptors: u64,
}

#[derive(Clone)]
pub(super) enum Node {
    File(Arc<HostFile>),
    Folder(Arc<Dir>),
    /// It had been removed when the job was saved.
    RemovedFolder,
}

pub(super) struct HostFile {
    /// Always open for reading, since a checkpoint must read it once it has no name.
    pub(super) file: Arc<File>,
    /// From the first descriptor that is, until the last of any kind is closed.
    pub(super) writable: bool,
    /// Held from finding the file's end until the write there, so that appends never overlap.
    appending: Mutex<()>,
    /// Shared while its bytes or its size change, and exclusive while a span of it is patched.
    pub(super) changing: RwLock<()>,
}

impl Node {
    pub(super) fn of_file(file: File, writable: bool) -> Node {
        Node::File(Arc::new(HostFile {
            file: Arc::new(file),
            writable,
            appending: Mutex::default(),
            changing: RwLock::default(),
        }))
    }

    fn is_nameless(&self) -> bool {
        let metadata = match self {
            Node::File(open) => Metadata::from_file(&open.file),
            Node::Folder(dir) => dir.dir_metadata(),
            Node::RemovedFolder => return true,
        };
        metadata.is_ok_and(|metadata| metadata.nlink() == 0)
    }

    pub(super) fn is_writable(&self) -> bool {
        matches!(self, Node::File(file) if file.writable)
    }
}

impl Home {
    pub(super) fn new(workdir: &Path) -> Result<Home, Error> {
        let root = Dir::open_ambient_dir(workdir, cap_std::ambient_authority())
            .and_then(|root| Ok((Inodes::new(&root.dir_metadata()?), root)));
        let (inodes, root) = root.map_err(Error::io("open", workdir))?;
        Ok(Home {
            is_on_nfs: fstatfs(&root).is_ok_and(|system| system.f_type == NFS_SUPER_MAGIC),
            root: Arc::new(root),
            inodes: Mutex::new(inodes),
            open: RwLock::default(),
            attributes: Mutex::default(),
            current_folders: Mutex::default(),
            locks: Mutex::default(),
            most_open: room_for_files(),
            serving: RwLock::default(),
            loans: Mutex::default(),
            receipts: Mutex::default(),
            append_ends: Mutex::default(),
            connections: Connections::default(),
            queue: Queue::default(),
            relay: OnceLock::new(),
        })
    }

    /// It never waits for another host.
    pub(super) fn answer(&self, caller: Caller, request: &Request) -> Result<Reply> {
        use Request::*;
        let rank = caller.0;
        if let Open { name, .. } | Stat(Subject::Named { name, .. }) = request
            && let Some(device) = self.device_at(rank, name)?
        {
            return Ok(Reply::Device(device));
        }
        let done = |()| Reply::Effect(Effect::Done);
        match request {
            Open { name, how } => self.open(rank, name, *how).map(Reply::Effect),
            &Close {
                inode,
                description,
                stays_open,
            } => (self.close_descriptor(rank, inode, description, stays_open)).map(done),
            Stat(subject) => Ok(Reply::Stat(self.status_from(self.examine(rank, subject)?))),
            Space(subject) => self.examine(rank, subject).and_then(|_| self.space()),
            Sizes(inodes) => {
                let sizes = inodes
                    .iter()
                    .map(|&inode| Ok((inode, self.stat(inode)?.size)));
                sizes.collect::<Result<_>>().map(Reply::Sizes)
            }
            SetTimes(subject, times) => self.set_times(rank, subject, *times).map(done),
            SetMode(subject, mode) => {
                let Filestat { ino, filetype, .. } = self.examine(rank, subject)?;
                self.record_mode(ino, filetype, *mode);
                Ok(done(()))
            }
            Enter(name) => self.enter(rank, name).map(done),
            CurrentPath => self.current_path(rank).map(Reply::Path),
            Lock(locking) => self.lock(caller, locking),
            List(inode) => self.list(*inode).map(Reply::Listing),
            MakeFolder(name, mode) => self.make_folder(rank, name, *mode).map(done),
            RemoveFolder(name) => (self.remove(rank, name, |dir, at| dir.remove_dir(at))).map(done),
            Unlink(name) => (self.remove(rank, name, |dir, at| dir.remove_file(at))).map(done),
            Rename {
                from,
                to,
                may_replace,
            } => self.rename(rank, from, to, *may_replace).map(done),
            Link { from, follow, to } => self.link(rank, from, *follow, to).map(done),
            Symlink { target, name } => self.symlink(rank, target, name).map(done),
            ReadLink(name) => self.read_link(rank, name).map(Reply::Path),
            &Resize { inode, size } => {
                let open = self.writable(inode)?;
                let _shared = open.changing.read();
                Ok(open.file.set_len(size).map(done)?)
            }
            &Allocate(inode, offset, length) => self.allocate(inode, offset, length).map(done),
            &Read {
                inode,
                offset,
                length,
                keep,
            } => self.read(inode, offset, length, keep),
            &Write { inode, at, bytes } => {
                let (offset, count) = self.write(inode, at, |file, at| file.write_at(bytes, at))?;
                Ok(Reply::Effect(Effect::Written { offset, count }))
            }
            &WritePieces {
                inode,
                base,
                ref pieces,
                bytes,
            } => self
                .write_pieces(inode, base, pieces, bytes.into())
                .map(done),
            &AppendEnd {
                description,
                appends,
                ..
            } => {
                let end =
                    *(self.append_ends.lock().get(&(rank, description))).ok_or(Errno::Badf)?;
                Ok(Reply::AppendEnd(protocol::AppendEnd {
                    description,
                    appends,
                    end,
                }))
            }
        }
    }

    /// The reply, if this request has been carried out already.
    pub(super) fn receipt(&self, caller: Caller, id: u64) -> Option<Reply> {
        let receipt = *self.receipts.lock().get(&caller)?;
        (receipt.request == id).then_some(Reply::Effect(receipt.effect))
    }

    pub(super) fn disconnect(&self, cause: impl std::fmt::Display) {
        self.connections.close(cause);
        self.loans.lock().borrowers.clear();
        self.queue.wake_callers();
    }

    pub(super) fn node(&self, inode: u64) -> Result<Node> {
        if inode == ROOT {
            return Ok(Node::Folder(self.root.clone()));
        }
        let open = self.open.read();
        Ok(open.get(&inode).ok_or(Errno::Badf)?.node.clone())
    }

    pub(super) fn file(&self, inode: u64) -> Result<Arc<HostFile>> {
        match self.node(inode)? {
            Node::File(file) => Ok(file),
            Node::Folder(_) | Node::RemovedFolder => Err(Errno::Isdir.into()),
        }
    }

    pub(super) fn writable(&self, inode: u64) -> Result<Arc<HostFile>> {
        let file = Some(self.file(inode)?).filter(|file| file.writable);
        Ok(file.ok_or(Errno::Badf)?)
    }

    fn lock(&self, caller: Caller, request: &Locking) -> Result<Reply> {
        // Under the lock, so that the file's last `close` cannot slip in between.
        let mut locks = self.locks.lock();
        locks.answer(caller, request, self.stat(request.inode)?.size)
    }

    fn close_descriptor(&self, rank: Rank, inode: u64, which: u64, stays_open: bool) -> Result<()> {
        let closed = if stays_open {
            Ok(())
        } else {
            self.append_ends.lock().remove(&(rank, which));
            self.close(inode)
        };
        self.locks.lock().release(inode, |lock| match lock.holder {
            _ if lock.rank != rank => false,
            Holder::Rank => true,
            Holder::Description(it) | Holder::WholeFile(it) => it == which && !stays_open,
        });
        closed
    }

    /// The rank has ended, so nobody is left to hear of an error.
    pub(super) fn end_rank(&self, rank: Rank, inodes: &[u64]) {
        let names = self.inodes.lock();
        let folder = self.current_folders.lock().remove(&rank);
        drop(names);
        (inodes.iter().chain(&folder)).for_each(|&inode| drop(self.close(inode)));
        self.locks.lock().end_rank(rank);
        self.append_ends.lock().retain(|by, _| by.0 != rank);
    }

    pub(super) fn close(&self, inode: u64) -> Result<()> {
        if inode == ROOT {
            return Ok(());
        }
        let mut open = self.open.write();
        let held = open.get_mut(&inode).ok_or(Errno::Badf)?;
        held.descriptors -= 1;
        // The host closes it after the table is unlocked: freeing a large file takes time.
        let last = (held.descriptors == 0).then(|| open.remove(&inode));
        drop(open);
        let last = last.flatten().map(|held| held.node);
        let has_attributes = || self.attributes.lock().contains_key(&inode);
        if last
            .as_ref()
            .is_some_and(|it| has_attributes() && it.is_nameless())
        {
            self.attributes.lock().remove(&inode);
        }
        match last {
            // Closing would flush it too, but nobody would hear of an error.
            Some(Node::File(open)) if open.writable && self.is_on_nfs => {
                (open.file.sync_data()).map_err(|error| self.late(error.into()))
            }
            _ => Ok(()),
        }
    }

    fn stat(&self, inode: u64) -> Result<Filestat> {
        Ok(match self.node(inode)? {
            Node::File(open) => stat(&Metadata::from_file(&open.file)?, inode),
            Node::Folder(dir) => stat(&dir.dir_metadata()?, inode),
            Node::RemovedFolder => bare_stat(inode, Filetype::Directory),
        })
    }

    fn examine(&self, rank: Rank, subject: &Subject) -> Result<Filestat> {
        match subject {
            Subject::Open(inode) => self.stat(*inode),
            Subject::Named { name, follow } => self.stat_named(rank, name, *follow),
        }
    }

    /// Only the amounts are the host's.
    fn space(&self) -> Result<Reply> {
        let host = fstatfs(&*self.root).map_err(io::Error::from)?;
        Ok(Reply::Space(FileSystemStatus {
            kind: FILE_SYSTEM_KIND,
            id: WORK_DIRECTORY_DEVICE,
            flags: 0,
            ..file_system_status(&host)
        }))
    }

    fn set_times(&self, rank: Rank, subject: &Subject, times: [Time; 2]) -> Result<()> {
        match *subject {
            Subject::Named { ref name, follow } => {
                self.set_times_named(rank, name, follow, times)?
            }
            Subject::Open(inode) => match self.node(inode)? {
                Node::File(open) => set_file_times(&open.file, times)?,
                _ => {
                    let itself = Name {
                        folder: inode,
                        path: b".".into(),
                        style: Style::Confined,
                    };
                    self.set_times_named(rank, &itself, true, times)?
                }
            },
        }
        let accessed_ns = match times[0] {
            Time::Unchanged => return Ok(()),
            Time::Now => since_1970(SystemTime::now()),
            Time::Since1970Ns(ns) => ns,
        };
        // Another rank may have removed it by now.
        if let Ok(Filestat { ino, .. }) = self.examine(rank, subject) {
            self.change_attributes(ino, |it| it.accessed_ns = Some(accessed_ns));
        }
        Ok(())
    }

    fn allocate(&self, inode: u64, offset: u64, length: u64) -> Result<()> {
        let open = self.writable(inode)?;
        let (file, _shared) = (&open.file, open.changing.read());
        match rustix::fs::fallocate(file, FallocateFlags::empty(), offset, length) {
            Err(rustix::io::Errno::OPNOTSUPP) => {
                let end = offset.saturating_add(length);
                Ok(file.set_len(end.max(file.metadata()?.len()))?)
            }
            result => Ok(result.map_err(io::Error::from)?),
        }
    }

    fn read(&self, inode: u64, offset: u64, length: usize, keep: bool) -> Result<Reply> {
        if length > limits::FORWARDED_BYTES + BLOCK_BYTES {
            return Err(Errno::Inval.into());
        }
        let (open, is_lent) = (self.file(inode)?, keep && self.lend(inode));
        let mut bytes = vec![0; length];
        let done = read_fully(&open.file, &mut bytes, offset)?;
        bytes.truncate(done);
        Ok(Reply::Extent(Extent {
            inode,
            offset,
            bytes,
            is_last: done < length,
            is_lent,
        }))
    }

    /// The loans stay locked meanwhile, so whoever makes the file writable next sees this one.
    fn lend(&self, inode: u64) -> bool {
        let mut loans = self.loans.lock();
        self.node(inode).is_ok_and(|node| !node.is_writable()) && loans.lend(inode)
    }

    /// `write` gets the offset for its bytes. Says where they went, and how many.
    pub(super) fn write(
        &self,
        inode: u64,
        at: Placement,
        write: impl FnOnce(&File, u64) -> io::Result<usize>,
    ) -> Result<(u64, usize)> {
        let open = self.writable(inode)?;
        let _shared = open.changing.read();
        let write = |offset| write(&open.file, offset).map_err(|error| self.late(error.into()));
        let total = match at {
            Placement::At(offset) => return Ok((offset, write(offset)?)),
            Placement::End(total) => total,
        };
        let _alone = open.appending.lock();
        let end = open.file.metadata()?.len();
        let count = write(end)?;
        if (1..total as usize).contains(&count) {
            // A call that fails may be repeated, so it must leave nothing behind.
            (open.file.set_len(end + u64::from(total)))
                .inspect_err(|_| drop(open.file.set_len(end)))?;
        }
        Ok((end, count))
    }

    /// NFS says that it has no room only after it has dropped bytes that it had accepted. Waiting
    /// would leave a hole in the file.
    pub(super) fn late(&self, outcome: Outcome) -> Outcome {
        match outcome {
            Outcome::DiskFull if self.is_on_nfs => {
                Outcome::Failed("the file server had no room for what was written before".into())
            }
            outcome => outcome,
        }
    }
}

/// Says how many bytes it has read, which are fewer only at the file's end.
pub(super) fn read_fully(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<usize> {
    let mut done = 0;
    while done < bytes.len() {
        match file.read_at(&mut bytes[done..], offset.saturating_add(done as u64)) {
            Ok(0) => break,
            Ok(count) => done += count,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(done)
}

pub(super) fn set_file_times(file: &File, times: [Time; 2]) -> io::Result<()> {
    const BILLION: u64 = 1_000_000_000;
    let [last_access, last_modification] = times.map(|time| {
        let (tv_sec, tv_nsec) = match time {
            Time::Unchanged => (0, UTIME_OMIT),
            Time::Now => (0, UTIME_NOW),
            Time::Since1970Ns(ns) => ((ns / BILLION) as _, (ns % BILLION) as _),
        };
        Timespec { tv_sec, tv_nsec }
    });
    let times = Timestamps {
        last_access,
        last_modification,
    };
    Ok(rustix::fs::futimens(file, &times)?)
}
