//! Requests that name a file. `cap-std` resolves every path, and lets none leave its folder.

use std::collections::hash_map::Entry;
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, SystemTimeSpec};
use cap_std::fs::{Dir, Metadata, MetadataExt, OpenOptions};
use rove_abi::wasi::{Errno, Filestat};

use super::home::{Held, Home, Node, set_file_times};
use super::inodes::{ROOT, identity, stat};
use super::protocol::{Name, Opening, Time};
use crate::outcome::{Outcome, Result};
use crate::saved::{Device, Effect, Kind, Listed};
use crate::{Error, limits};

impl Home {
    fn resolve<'a>(&self, name: &'a Name) -> Result<(Arc<Dir>, &'a Path)> {
        match self.node(name.folder)? {
            Node::Folder(dir) => Ok((dir, checked(&name.path)?)),
            Node::RemovedFolder => Err(Errno::Noent.into()),
            Node::File(_) => Err(Errno::Notdir.into()),
        }
    }

    /// A device has its name only while the job has no file of that name.
    pub(super) fn device_at(&self, name: &Name) -> Result<Option<Device>> {
        let Some(device) = Device::named(&name.path).filter(|_| name.has_devices) else {
            return Ok(None);
        };
        match self.stat_named(name, false) {
            Err(Outcome::Done(_)) => Ok(Some(device)),
            found => found.map(|_| None),
        }
    }

    pub(super) fn open(&self, name: &Name, how: Opening) -> Result<Effect> {
        let (dir, path) = self.resolve(name)?;
        let mut inodes = self.inodes.lock();
        if self.open.read().len() >= self.most_open {
            return Err(self.too_many_files());
        }
        let file = open_untruncated(&dir, path, how)?;
        let metadata = Metadata::from_file(&file)?;
        let (inode, kind) = (inodes.number(&metadata), Kind::of(&metadata));
        let changes = how.writable || how.truncate;
        if kind == Kind::Folder && (changes || how.create) {
            return Err(Errno::Isdir.into());
        }
        let node = match kind {
            Kind::Folder => Node::Folder(Arc::new(Dir::from_std_file(file))),
            Kind::File | Kind::Link => Node::of_file(file, changes),
        };
        let mut loans = self.loans.lock();
        if changes {
            // A file that is lent is not new, so nothing has changed if this has to wait.
            loans.reclaim(inode, &self.connections)?;
        }
        self.hold(inode, node);
        drop((loans, inodes));

        // An exclusive file is new, and a call that failed here could not create it again.
        if how.truncate
            && !(how.create && how.exclusive)
            && let Err(error) = truncate(&self.file(inode)?.file)
        {
            self.close(inode)?;
            return Err(error.into());
        }
        Ok(Effect::Opened { inode, kind })
    }

    /// Only the limit that holds on every host is the guest's business.
    fn too_many_files(&self) -> Outcome {
        let (open, most) = (self.most_open + 1, self.most_open);
        match most as u64 {
            limits::OPEN_FILES => Errno::Nfile.into(),
            _ => Outcome::Failed(Error::TooManyFiles { open, most }.to_string()),
        }
    }

    fn hold(&self, inode: u64, node: Node) {
        match self.open.write().entry(inode) {
            _ if inode == ROOT => {}
            Entry::Vacant(entry) => {
                let descriptors = 1;
                entry.insert(Held { node, descriptors });
            }
            Entry::Occupied(entry) => {
                let held = entry.into_mut();
                held.descriptors = held.descriptors.saturating_add(1);
                if node.is_writable() && !held.node.is_writable() {
                    held.node = node;
                }
            }
        }
    }

    pub(super) fn stat_named(&self, name: &Name, follow: bool) -> Result<Filestat> {
        let ((dir, path), mut inodes) = (self.resolve(name)?, self.inodes.lock());
        let metadata = if follow {
            dir.metadata(path)?
        } else {
            dir.symlink_metadata(path)?
        };
        Ok(stat(&metadata, inodes.number(&metadata)))
    }

    pub(super) fn set_times_named(
        &self,
        name: &Name,
        follow: bool,
        times: [Time; 2],
    ) -> Result<()> {
        let (dir, path) = self.resolve(name)?;
        let [accessed, modified] = times.map(|time| match time {
            Time::Unchanged => None,
            Time::Now => Some(SystemTimeSpec::SymbolicNow),
            Time::Since1970Ns(ns) => {
                let time = SystemTime::UNIX_EPOCH + Duration::from_nanos(ns);
                Some(cap_std::time::SystemTime::from_std(time).into())
            }
        });
        if follow {
            Ok(dir.set_times(path, accessed, modified)?)
        } else {
            Ok(dir.set_symlink_times(path, accessed, modified)?)
        }
    }

    /// Sorted by name, after `.` and `..`. A descriptor cannot reach its parent, so both are itself.
    pub(super) fn list(&self, inode: u64) -> Result<Vec<Listed>> {
        let mut inodes = self.inodes.lock();
        let dir = match self.node(inode)? {
            Node::Folder(dir) if dir.dir_metadata()?.nlink() > 0 => dir,
            Node::Folder(_) | Node::RemovedFolder => return Ok(Vec::new()),
            Node::File(_) => return Err(Errno::Notdir.into()),
        };
        let mut found = Vec::new();
        for entry in dir.entries()? {
            let entry = entry?;
            found.push((entry.file_name().into_vec(), entry.metadata()?));
        }
        found.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let dots = [".", ".."].map(|name| Listed {
            name: name.into(),
            inode,
            kind: Kind::Folder,
        });
        let named = found.into_iter().map(|(name, metadata)| Listed {
            name,
            inode: inodes.number(&metadata),
            kind: Kind::of(&metadata),
        });
        Ok(dots.into_iter().chain(named).collect())
    }

    pub(super) fn make_folder(&self, name: &Name) -> Result<()> {
        let (dir, path) = self.resolve(name)?;
        Ok(dir.create_dir(path)?)
    }

    pub(super) fn rename(&self, from: &Name, to: &Name) -> Result<()> {
        let (from_dir, from) = self.resolve(from)?;
        self.take_name(to, |to_dir, to| from_dir.rename(from, to_dir, to))
    }

    /// Makes a change that takes a name from whatever has it.
    pub(super) fn take_name(
        &self,
        name: &Name,
        change: impl FnOnce(&Dir, &Path) -> io::Result<()>,
    ) -> Result<()> {
        let ((dir, path), mut inodes) = (self.resolve(name)?, self.inodes.lock());
        let before = dir.symlink_metadata(path);
        change(&dir, path)?;
        if let Ok(before) = before {
            let after = dir.symlink_metadata(path);
            if !after.is_ok_and(|after| identity(&after) == identity(&before))
                && let Some(nameless) = inodes.unlinked(&before)
            {
                // Nobody can open it for writing any more.
                self.loans.lock().files.remove(&nameless);
            }
        }
        Ok(())
    }

    pub(super) fn link(&self, from: &Name, follow: bool, to: &Name) -> Result<()> {
        let ((from_dir, from), (to_dir, to)) = (self.resolve(from)?, self.resolve(to)?);
        let _names = self.inodes.lock();
        let followed = follow.then(|| from_dir.canonicalize(from)).transpose()?;
        Ok(from_dir.hard_link(followed.as_deref().unwrap_or(from), &to_dir, to)?)
    }

    /// An absolute target is refused here. One that climbs out is refused when it is followed.
    pub(super) fn symlink(&self, target: &[u8], name: &Name) -> Result<()> {
        let (dir, path) = self.resolve(name)?;
        Ok(Dir::symlink(&dir, checked(target)?, path)?)
    }

    pub(super) fn read_link(&self, name: &Name) -> Result<Vec<u8>> {
        let (dir, path) = self.resolve(name)?;
        Ok(dir.read_link(path)?.into_os_string().into_vec())
    }
}

/// Any bytes but NUL will do, since the name of an input need not be UTF-8.
fn checked(path: &[u8]) -> Result<&Path, Errno> {
    match path {
        _ if path.len() > limits::PATH_BYTES => Err(Errno::Nametoolong),
        _ if path.contains(&0) => Err(Errno::Inval),
        _ => Ok(Path::new(OsStr::from_bytes(path))),
    }
}

/// No byte may change before other hosts have forgotten the file.
fn open_untruncated(dir: &Dir, path: &Path, how: Opening) -> Result<File> {
    let changes = how.create || how.truncate;
    if how.only_folder {
        return match (changes, how.follow) {
            (true, _) => Err(Errno::Inval.into()),
            (false, true) => Ok(dir.open_dir(path)?.into_std_file()),
            (false, false) => Ok(dir.open_dir_nofollow(path)?.into_std_file()),
        };
    }
    let mut options = OpenOptions::new();
    options
        .read(true)
        .write(how.writable || changes)
        .create(how.create)
        .create_new(how.create && how.exclusive)
        .follow(FollowSymlinks::follow(how.follow));
    Ok(dir.open_with(path, &options)?.into_std())
}

/// A new file is only touched: ext4 flushes a truncated one when it is closed.
fn truncate(file: &File) -> io::Result<()> {
    match file.metadata()?.len() {
        0 => set_file_times(file, [Time::Unchanged, Time::Now]),
        _ => file.set_len(0),
    }
}
