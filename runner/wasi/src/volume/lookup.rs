//! From a name to a place in the work directory, and back.
//!
//! `cap-std` opens everything, and lets no path leave the folder that it starts from. That is all
//! that WASI needs. A Linux path may also climb, so it is walked one name at a time. Only the step
//! to a parent is outside the care of `cap-std`: it is refused at the top, and no folder can move
//! meanwhile, since every call that uses a name holds [`Home::inodes`].

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_fs_ext::DirExt;
use cap_std::fs::{Dir, Metadata, MetadataExt};
use rove_abi::Rank;
use rove_abi::files::TEMPORARY_FOLDER;
use rove_abi::files::linux::{W_OK, X_OK};
use rove_abi::wasi::{Errno, Filetype};

use super::attributes::permit;
use super::home::{Home, Node};
use super::inodes::{Inodes, ROOT, identity};
use super::protocol::{CURRENT_FOLDER, Name, Style};
use crate::limits;
use crate::outcome::Result;

const TEMPORARY: &str = "tmp";
const TEMPORARY_MODE: u32 = 0o1777;
/// Another name for `/`, and the one that `getcwd` gives. An absolute path that a program makes for
/// its own `tmp` must not lead to `/tmp`, whose files are not delivered.
const TOP_ALIAS: &str = ".work";

/// A path for `cap-std`. From a Linux name, it has one part, so `dir` is its parent.
pub(super) struct Location {
    pub(super) dir: Arc<Dir>,
    pub(super) path: PathBuf,
}

impl Home {
    /// `follow` is about a link at the end of a Linux path. For WASI, the caller sees to that.
    pub(super) fn locate(
        &self,
        inodes: &mut Inodes,
        rank: Rank,
        name: &Name,
        follow: bool,
    ) -> Result<Location> {
        let is_linux = name.style == Style::Linux;
        let dir = match name.folder {
            _ if is_linux && name.path.starts_with(b"/") => self.root.clone(),
            CURRENT_FOLDER => self.folder(self.current_folder(rank))?,
            inode => self.folder(inode)?,
        };
        let path = checked(&name.path)?.into();
        match is_linux {
            true => self.walk(inodes, dir, &name.path, follow),
            false => Ok(Location { dir, path }),
        }
    }

    fn folder(&self, inode: u64) -> Result<Arc<Dir>> {
        match self.node(inode)? {
            Node::Folder(dir) => Ok(dir),
            Node::RemovedFolder => Err(Errno::Noent.into()),
            Node::File(_) => Err(Errno::Notdir.into()),
        }
    }

    fn current_folder(&self, rank: Rank) -> u64 {
        let all = self.current_folders.lock();
        all.get(&rank).copied().unwrap_or(ROOT)
    }

    fn walk(
        &self,
        inodes: &mut Inodes,
        mut dir: Arc<Dir>,
        path: &[u8],
        follow: bool,
    ) -> Result<Location> {
        if path.is_empty() {
            return Err(Errno::Noent.into());
        }
        let (mut parts, mut wants_folder) = (parts_backwards(path), path.ends_with(b"/"));
        let starts_at =
            |name: &str| path[0] == b'/' && parts.last().is_some_and(|it| it == name.as_bytes());
        let is_temporary = starts_at(TEMPORARY);
        if starts_at(TOP_ALIAS) {
            parts.pop();
        } else if is_temporary {
            self.make_temporary_folder(inodes)?;
            parts.pop();
            parts.push(TEMPORARY_FOLDER.into());
        }
        let (mut links, mut may_be_hidden) = (0, is_temporary);
        while let Some(mut part) = parts.pop() {
            let (metadata, is_last) = (dir.dir_metadata()?, parts.is_empty());
            permit(self.mode_of(inodes, &metadata), X_OK)?;
            let is_top = inodes.is_root(&metadata);
            let is_hidden = is_top && part == TEMPORARY_FOLDER.as_bytes();
            let is_forbidden = is_hidden && !std::mem::take(&mut may_be_hidden);
            let name = OsStr::from_bytes(&part);
            if is_forbidden || (is_top && name == ".." && !is_last) {
                return Err(Errno::Perm.into());
            } else if name == "." {
                continue;
            } else if name == ".." && !is_top {
                dir = dir.open_parent_dir(cap_std::ambient_authority())?.into();
                continue;
            }
            let obstacle = match (!is_last).then(|| dir.open_dir_nofollow(name)) {
                Some(Ok(next)) => {
                    dir = next.into();
                    continue;
                }
                entered => entered.and_then(Result::err),
            };
            if (follow || !is_last)
                && let Ok(target) = dir.read_link_contents(name)
            {
                links += 1;
                if links > limits::LINKS_IN_A_PATH {
                    return Err(Errno::Loop.into());
                } else if target.is_absolute() {
                    return Err(Errno::Perm.into());
                }
                let target = target.as_os_str().as_bytes();
                wants_folder |= is_last && target.ends_with(b"/");
                parts.extend(parts_backwards(target));
            } else if let Some(error) = obstacle {
                return Err(error.into());
            } else {
                part.extend(wants_folder.then_some(b'/'));
                let path = OsStr::from_bytes(&part).into();
                return Ok(Location { dir, path });
            }
        }
        let path = ".".into();
        Ok(Location { dir, path })
    }

    /// On first use, so that most work directories never have it.
    fn make_temporary_folder(&self, inodes: &mut Inodes) -> Result<()> {
        match self.root.create_dir(TEMPORARY_FOLDER) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(()),
            made => made?,
        }
        let inode = inodes.number(&self.root.symlink_metadata(TEMPORARY_FOLDER)?);
        self.record_mode(inode, Filetype::Directory, TEMPORARY_MODE);
        Ok(())
    }

    /// Refuses to add or remove a name in a folder that the guest has protected. If the call would
    /// fail anyway because the name `exists`, or does not, Linux gives that error instead.
    pub(super) fn permit_change(&self, inodes: &Inodes, at: &Location, exists: bool) -> Result<()> {
        match permit(self.mode_of(inodes, &at.dir.dir_metadata()?), W_OK) {
            Err(_) if at.dir.symlink_metadata(&at.path).is_ok() != exists => Ok(()),
            verdict => verdict,
        }
    }

    /// It is found anew each time, so no rename needs tracking.
    pub(super) fn current_path(&self, rank: Rank) -> Result<Vec<u8>> {
        let inodes = self.inodes.lock();
        let (mut dir, mut names) = (self.folder(self.current_folder(rank))?, Vec::new());
        loop {
            let metadata = dir.dir_metadata()?;
            if inodes.is_root(&metadata) {
                break;
            } else if metadata.nlink() == 0 {
                return Err(Errno::Noent.into());
            }
            dir = dir.open_parent_dir(cap_std::ambient_authority())?.into();
            names.push(name_within(&dir, &metadata)?);
        }
        match names.last_mut() {
            Some(first) if first == TEMPORARY_FOLDER.as_bytes() => *first = TEMPORARY.into(),
            _ => names.push(TOP_ALIAS.into()),
        }
        names.reverse();
        Ok([b"/".to_vec(), names.join(&b'/')].concat())
    }
}

/// Any bytes but NUL will do, since the name of an input need not be UTF-8.
pub(super) fn checked(path: &[u8]) -> Result<&Path, Errno> {
    match path {
        _ if path.len() > limits::PATH_BYTES => Err(Errno::Nametoolong),
        _ if path.contains(&0) => Err(Errno::Inval),
        _ => Ok(Path::new(OsStr::from_bytes(path))),
    }
}

fn parts_backwards(path: &[u8]) -> Vec<Vec<u8>> {
    let parts = path.rsplit(|&byte| byte == b'/');
    Vec::from_iter(parts.filter(|part| !part.is_empty()).map(Vec::from))
}

fn name_within(parent: &Dir, folder: &Metadata) -> Result<Vec<u8>> {
    for entry in parent.entries()? {
        let entry = entry?;
        if identity(&entry.metadata()?) == identity(folder) {
            return Ok(entry.file_name().into_vec());
        }
    }
    Err(Errno::Noent.into())
}
