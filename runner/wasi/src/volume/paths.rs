//! Requests that name a file.

use std::collections::hash_map::Entry;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use cap_fs_ext::{DirExt, FollowSymlinks, OpenOptionsFollowExt, SystemTimeSpec};
use cap_std::fs::{Dir, Metadata, MetadataExt, OpenOptions};
use rove_abi::Rank;
use rove_abi::files::TEMPORARY_FOLDER;
use rove_abi::files::linux::{R_OK, W_OK, X_OK};
use rove_abi::wasi::{Errno, Filestat, Filetype};

use super::attributes::permit;
use super::home::{Held, Home, HostFile, Node, set_file_times};
use super::inodes::{Inodes, ROOT, identity, stat};
use super::lookup::{Location, checked};
use super::protocol::{Name, Opening, Style, Time};
use crate::outcome::{Outcome, Result};
use crate::saved::{Device, Effect, Kind, Listed};
use crate::{Error, limits};

impl Home {
    /// A device has its name only while the job has no file of that name.
    pub(super) fn device_at(&self, rank: Rank, name: &Name) -> Result<Option<Device>> {
        let Some(device) = (match name.style {
            Style::Confined => None,
            Style::Preopened => Device::named(&name.path),
            Style::Linux => Device::named_on_linux(&name.path),
        }) else {
            return Ok(None);
        };
        match self.stat_named(rank, name, false) {
            Err(Outcome::Done(_)) => Ok(Some(device)),
            found => found.map(|_| None),
        }
    }

    pub(super) fn open(&self, rank: Rank, name: &Name, how: Opening) -> Result<Effect> {
        let mut inodes = self.inodes.lock();
        let is_exclusive = how.create && how.exclusive;
        let at = self.locate(&mut inodes, rank, name, how.follow && !is_exclusive)?;
        self.check_room()?;
        let needs_mode = name.style == Style::Linux && self.permit_opening(&inodes, &at, how)?;
        let file = open_untruncated(&at.dir, &at.path, how)?;
        let metadata = Metadata::from_file(&file)?;
        let (inode, kind) = (inodes.number(&metadata), Kind::of(&metadata));
        let changes = how.writable || how.truncate;
        if kind == Kind::Folder && (changes || how.create) {
            return Err(Errno::Isdir.into());
        } else if needs_mode {
            self.record_mode(inode, kind.filetype(), how.mode);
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
            && !is_exclusive
            && let Err(error) = truncate(&*self.file(inode)?)
        {
            self.close(inode)?;
            return Err(error.into());
        }
        Ok(Effect::Opened { inode, kind })
    }

    /// Says whether the file is yet to be made. An open that must fail for a weightier reason than
    /// its mode is left to do so.
    fn permit_opening(&self, inodes: &Inodes, at: &Location, how: Opening) -> Result<bool> {
        let Ok(metadata) = at.dir.symlink_metadata(&at.path) else {
            return match how.create {
                true => self.permit_change(inodes, at, false).map(|()| true),
                false => Ok(false),
            };
        };
        let changes = how.writable || how.truncate;
        let is_doomed = match metadata.is_dir() {
            true => changes || how.create,
            false => how.only_folder || (how.create && how.exclusive),
        };
        if !is_doomed {
            let access = (R_OK * u32::from(how.readable)) | (W_OK * u32::from(changes));
            permit(self.mode_of(inodes, &metadata), access)?;
        }
        Ok(false)
    }

    pub(super) fn enter(&self, rank: Rank, name: &Name) -> Result<()> {
        let mut inodes = self.inodes.lock();
        let at = self.locate(&mut inodes, rank, name, true)?;
        self.check_room()?;
        let dir = at.dir.open_dir(at.path)?;
        let metadata = dir.dir_metadata()?;
        permit(self.mode_of(&inodes, &metadata), X_OK)?;
        // A removed folder has given up its number, though its descriptor still has that.
        let inode = match metadata.nlink() {
            0 => return Err(Errno::Noent.into()),
            _ => inodes.number(&metadata),
        };
        self.hold(inode, Node::Folder(Arc::new(dir)));
        let left = self.current_folders.lock().insert(rank, inode);
        left.map_or(Ok(()), |left| self.close(left))
    }

    fn check_room(&self) -> Result<()> {
        match self.open.read().len() < self.most_open {
            true => Ok(()),
            false => Err(self.too_many_files()),
        }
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

    pub(super) fn stat_named(&self, rank: Rank, name: &Name, follow: bool) -> Result<Filestat> {
        let mut inodes = self.inodes.lock();
        let follow = follow || (name.style == Style::Linux && name.path.ends_with(b"/"));
        let Location { dir, path } = self.locate(&mut inodes, rank, name, follow)?;
        let metadata = if name.style == Style::Linux && path == Path::new("..") {
            // Programs examine every entry that they list, also this one at the top.
            dir.dir_metadata()?
        } else if follow {
            dir.metadata(path)?
        } else {
            dir.symlink_metadata(path)?
        };
        Ok(stat(&metadata, inodes.number(&metadata)))
    }

    pub(super) fn set_times_named(
        &self,
        rank: Rank,
        name: &Name,
        follow: bool,
        times: [Time; 2],
    ) -> Result<()> {
        let mut inodes = self.inodes.lock();
        let Location { dir, path } = self.locate(&mut inodes, rank, name, follow)?;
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
            if inode != ROOT || entry.file_name() != TEMPORARY_FOLDER {
                found.push((entry.file_name().into_vec(), entry.metadata()?));
            }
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

    /// Where a name is to be added, or removed if it `exists`.
    fn locate_change(
        &self,
        inodes: &mut Inodes,
        rank: Rank,
        name: &Name,
        exists: bool,
    ) -> Result<Location> {
        let at = self.locate(inodes, rank, name, false)?;
        self.permit_change(inodes, &at, exists).map(|()| at)
    }

    pub(super) fn make_folder(&self, rank: Rank, name: &Name, mode: u32) -> Result<()> {
        let mut inodes = self.inodes.lock();
        let Location { dir, path } = self.locate_change(&mut inodes, rank, name, false)?;
        dir.create_dir(&path)?;
        if name.style == Style::Linux {
            let inode = inodes.number(&dir.symlink_metadata(path)?);
            self.record_mode(inode, Filetype::Directory, mode);
        }
        Ok(())
    }

    pub(super) fn remove(
        &self,
        rank: Rank,
        name: &Name,
        remove: impl FnOnce(&Dir, &Path) -> io::Result<()>,
    ) -> Result<()> {
        let mut inodes = self.inodes.lock();
        let at = self.locate_change(&mut inodes, rank, name, true)?;
        self.take_name(&mut inodes, &at, remove)
    }

    pub(super) fn rename(&self, rank: Rank, from: &Name, to: &Name, replaces: bool) -> Result<()> {
        let mut inodes = self.inodes.lock();
        let from = self.locate_change(&mut inodes, rank, from, true)?;
        let to = self.locate(&mut inodes, rank, to, false)?;
        let exists = to.dir.symlink_metadata(&to.path).is_ok();
        if exists && !replaces {
            return Err(Errno::Exist.into());
        }
        self.permit_change(&inodes, &to, exists)?;
        self.take_name(&mut inodes, &to, |dir, to| {
            from.dir.rename(from.path, dir, to)
        })
    }

    /// Makes a change that takes a name from whatever has it.
    fn take_name(
        &self,
        inodes: &mut Inodes,
        Location { dir, path }: &Location,
        change: impl FnOnce(&Dir, &Path) -> io::Result<()>,
    ) -> Result<()> {
        let before = dir.symlink_metadata(path);
        change(dir, path)?;
        if let Ok(before) = before {
            let after = dir.symlink_metadata(path);
            if !after.is_ok_and(|after| identity(&after) == identity(&before))
                && let Some(nameless) = inodes.unlinked(&before)
            {
                // Nobody can open it for writing any more.
                self.loans.lock().files.remove(&nameless);
                if !self.open.read().contains_key(&nameless) {
                    self.attributes.lock().remove(&nameless);
                }
            }
        }
        Ok(())
    }

    pub(super) fn link(&self, rank: Rank, from: &Name, follow: bool, to: &Name) -> Result<()> {
        let mut inodes = self.inodes.lock();
        let Location { dir, path } = self.locate(&mut inodes, rank, from, follow)?;
        let to = self.locate_change(&mut inodes, rank, to, false)?;
        let followed = follow.then(|| dir.canonicalize(&path)).transpose()?;
        Ok(dir.hard_link(followed.unwrap_or(path), &to.dir, to.path)?)
    }

    /// An absolute target is refused here. One that climbs out is refused when it is followed.
    pub(super) fn symlink(&self, rank: Rank, target: &[u8], name: &Name) -> Result<()> {
        let mut inodes = self.inodes.lock();
        let Location { dir, path } = self.locate_change(&mut inodes, rank, name, false)?;
        Ok(Dir::symlink(&dir, checked(target)?, path)?)
    }

    pub(super) fn read_link(&self, rank: Rank, name: &Name) -> Result<Vec<u8>> {
        let mut inodes = self.inodes.lock();
        let Location { dir, path } = self.locate(&mut inodes, rank, name, false)?;
        Ok(dir.read_link(path)?.into_os_string().into_vec())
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
fn truncate(open: &HostFile) -> io::Result<()> {
    let (file, _shared) = (&open.file, open.changing.read());
    match file.metadata()?.len() {
        0 => set_file_times(file, [Time::Unchanged, Time::Now]),
        _ => file.set_len(0),
    }
}
