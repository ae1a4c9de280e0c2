//! Saving and restoring the home. An open file is saved under the name that it has now, which is
//! found by its inode, so no rename of it or of a folder above it needs tracking.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::{Dir, Metadata, OpenOptions};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::home::{Held, Home, Node, set_file_times};
use super::inodes::{Identity, identity, stat};
use super::protocol::Time;
use crate::Error;

pub struct SavedVolume {
    pub state: VolumeState,
    /// Files that are open but have no name. They can be read, and must come back in this order.
    pub unlinked: Vec<Arc<File>>,
}

/// Part of the checkpoint format: a field may be added with a default, but never renamed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct VolumeState {
    /// The numbers that guests have seen.
    inodes: Vec<SavedInode>,
    last_inode: u64,
    open: Vec<SavedOpen>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct SavedInode {
    path: ByteBuf,
    number: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct SavedOpen {
    inode: u64,
    descriptors: u64,
    writable: bool,
    node: SavedNode,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedNode {
    File {
        path: ByteBuf,
    },
    /// Its content is the next of the unlinked files.
    UnlinkedFile {
        modified_ns: u64,
    },
    Folder {
        path: ByteBuf,
    },
    RemovedFolder,
}

type Names = HashMap<Identity, ByteBuf>;

impl Home {
    pub(super) fn save(&self) -> Result<SavedVolume, Error> {
        let (known, held) = (self.inodes.lock(), self.open.read());
        let names = names(&self.root).map_err(Error::io("list", "the work directory"))?;
        let mut inodes: Vec<SavedInode> = (known.numbers.iter())
            .filter_map(|(identity, &number)| {
                let path = names.get(identity)?.clone();
                Some(SavedInode { path, number })
            })
            .collect();
        inodes.sort_unstable_by_key(|inode| inode.number);

        let mut held: Vec<_> = held.iter().collect();
        held.sort_unstable_by_key(|(inode, _)| **inode);
        let (mut open, mut unlinked) = (Vec::new(), Vec::new());
        for (&inode, Held { node, descriptors }) in held {
            open.push(SavedOpen {
                inode,
                descriptors: *descriptors,
                writable: node.is_writable(),
                node: describe(node, &names, &mut unlinked)
                    .map_err(Error::io("save", "an open file"))?,
            });
        }
        let state = VolumeState {
            inodes,
            last_inode: known.last,
            open,
        };
        Ok(SavedVolume { state, unlinked })
    }

    pub(super) fn restore(
        workdir: &Path,
        state: VolumeState,
        unlinked: Vec<File>,
    ) -> Result<Home, Error> {
        let mut home = Home::new(workdir)?;
        let inodes = home.inodes.get_mut();
        inodes.last = state.last_inode;
        for SavedInode { path, number } in &state.inodes {
            let path = as_path(path);
            let metadata = home.root.symlink_metadata(path);
            let metadata = metadata.map_err(Error::io("find", path))?;
            inodes.numbers.insert(identity(&metadata), *number);
        }
        if state.open.len() > home.most_open {
            let (open, most) = (state.open.len(), home.most_open);
            return Err(Error::TooManyFiles { open, most });
        }
        let mut unlinked = unlinked.into_iter();
        for saved in state.open {
            let (inode, descriptors) = (saved.inode, saved.descriptors);
            if descriptors == 0 || inode > state.last_inode {
                return Err(Error::InvalidState(format!("file {inode} cannot be open")));
            }
            let node = reopen(saved, &home.root, &mut unlinked)?;
            home.open
                .get_mut()
                .insert(inode, Held { node, descriptors });
        }
        Ok(home)
    }
}

fn describe(node: &Node, names: &Names, unlinked: &mut Vec<Arc<File>>) -> io::Result<SavedNode> {
    let name = |metadata: &Metadata| names.get(&identity(metadata)).cloned();
    Ok(match node {
        Node::RemovedFolder => SavedNode::RemovedFolder,
        Node::Folder(dir) => match name(&dir.dir_metadata()?) {
            Some(path) => SavedNode::Folder { path },
            None => SavedNode::RemovedFolder,
        },
        Node::File(open) => {
            let metadata = Metadata::from_file(&open.file)?;
            if let Some(path) = name(&metadata) {
                return Ok(SavedNode::File { path });
            }
            unlinked.push(open.file.clone());
            let modified_ns = stat(&metadata, 0).modified_ns;
            SavedNode::UnlinkedFile { modified_ns }
        }
    })
}

/// One path for each file of the work directory.
fn names(root: &Dir) -> io::Result<Names> {
    let bytes = |path: &Path| ByteBuf::from(path.as_os_str().as_bytes());
    let mut folders = vec![PathBuf::from(".")];
    let mut names = HashMap::from([(identity(&root.dir_metadata()?), bytes(&folders[0]))]);
    while let Some(folder) = folders.pop() {
        for entry in root.read_dir(&folder)? {
            let entry = entry?;
            let path = folder
                .strip_prefix(".")
                .unwrap_or(&folder)
                .join(entry.file_name());
            let metadata = entry.metadata()?;
            names.insert(identity(&metadata), bytes(&path));
            if metadata.is_dir() {
                folders.push(path);
            }
        }
    }
    Ok(names)
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

fn reopen(
    saved: SavedOpen,
    root: &Dir,
    unlinked: &mut impl Iterator<Item = File>,
) -> Result<Node, Error> {
    let SavedOpen { writable, node, .. } = saved;
    Ok(match node {
        SavedNode::File { path } => {
            let path = as_path(&path);
            let file = root.open_with(path, OpenOptions::new().read(true).write(writable));
            let file = file.map_err(Error::io("reopen", path))?;
            Node::of_file(file.into_std(), writable)
        }
        SavedNode::UnlinkedFile { modified_ns } => {
            let missing = || Error::InvalidState("an unlinked file is missing".into());
            let file = unlinked.next().ok_or_else(missing)?;
            set_file_times(&file, [Time::Unchanged, Time::Since1970Ns(modified_ns)])
                .map_err(Error::io("reopen", "an unlinked file"))?;
            Node::of_file(file, writable)
        }
        SavedNode::Folder { path } => {
            let path = as_path(&path);
            let dir = root.open_dir(path).map_err(Error::io("reopen", path))?;
            Node::Folder(Arc::new(dir))
        }
        SavedNode::RemovedFolder => Node::RemovedFolder,
    })
}
