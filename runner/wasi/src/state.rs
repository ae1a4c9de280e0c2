//! Saving and restoring. An open file is saved under the name that it has now, which is found by
//! its inode, so no rename of it or of a folder above it needs tracking.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use cap_std::fs::{Dir, Metadata, OpenOptions};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::abi::types::Fdflags;
use crate::descriptor::{Descriptor, Device, Folder, Listed, Object, OpenFile};
use crate::inodes::{Identity, identity};
use crate::stdio::Input;
use crate::{Config, Error, Wasi, calls};

pub struct Saved {
    pub state: State,
    /// Files that are open but have no name. They can be read, and must come back in this order.
    pub unlinked: Vec<File>,
}

/// Part of the checkpoint format: a field may be added with a default, but never renamed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct State {
    descriptors: Vec<SavedDescriptor>,
    /// The inode numbers that the guest has seen.
    inodes: Vec<SavedInode>,
    last_inode: u64,
    stdin_offset: u64,
    output_offsets: [u64; 2],
    terminal: [bool; 2],
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct SavedDescriptor {
    number: u32,
    inode: u64,
    readable: bool,
    writable: bool,
    /// WASI's `fdflags`.
    flags: u16,
    object: SavedObject,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedObject {
    Device(Device),
    File {
        path: ByteBuf,
        offset: u64,
    },
    UnlinkedFile {
        attachment: u32,
        offset: u64,
        modified_ns: u64,
    },
    /// A removed folder has no path.
    Folder {
        path: Option<ByteBuf>,
        preopened: bool,
        listing: Option<Vec<Listed>>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct SavedInode {
    path: ByteBuf,
    number: u64,
}

impl Wasi {
    /// Every thread must be paused. Output needs no flush, being written through.
    pub fn save(&self) -> Result<Saved, Error> {
        let mut saver = Saver {
            names: names(&self.root).map_err(Error::io("list", "the work directory"))?,
            unlinked: Vec::new(),
            attachments: HashMap::new(),
        };
        let descriptors = (self.table.read().iter())
            .map(|(number, descriptor)| saver.descriptor(number, descriptor))
            .collect::<io::Result<_>>()
            .map_err(Error::io("save", "an open file"))?;
        let known = self.inodes.lock();
        let mut inodes: Vec<SavedInode> = (known.numbers.iter())
            .filter_map(|(identity, &number)| {
                let path = saver.names.get(identity)?.clone();
                Some(SavedInode { path, number })
            })
            .collect();
        inodes.sort_unstable_by_key(|inode| inode.number);
        let state = State {
            descriptors,
            inodes,
            last_inode: known.last,
            stdin_offset: match &self.stdin {
                Input::File(open) => *open.offset.lock(),
                Input::Empty | Input::Stream(_) => 0,
            },
            output_offsets: self.output_offsets(),
            terminal: self.outputs.each_ref().map(|output| output.terminal),
        };
        let unlinked = saver.unlinked;
        Ok(Saved { state, unlinked })
    }

    /// The work directory must be restored already, and `unlinked` open to read and write.
    pub fn restore(mut config: Config, state: State, unlinked: Vec<File>) -> Result<Wasi, Error> {
        config.terminal = state.terminal;
        let mut wasi = Wasi::without_descriptors(config)?;
        for (output, offset) in wasi.outputs.iter_mut().zip(state.output_offsets) {
            output.set_offset(offset);
        }
        if let Input::File(open) = &mut wasi.stdin {
            *open.offset.get_mut() = state.stdin_offset;
        }
        let inodes = wasi.inodes.get_mut();
        inodes.last = state.last_inode;
        for SavedInode { path, number } in &state.inodes {
            let path = as_path(path);
            let metadata = wasi
                .root
                .symlink_metadata(path)
                .map_err(Error::io("find", path))?;
            inodes.numbers.insert(identity(&metadata), *number);
        }
        let table = wasi.table.get_mut();
        for saved in state.descriptors {
            if saved.number >= table.limit {
                let (number, limit) = (saved.number, table.limit);
                let flaw = format!("descriptor {number} is beyond the limit of {limit}");
                return Err(Error::InvalidState(flaw));
            }
            let object = reopen(saved.object, saved.writable, &wasi.root, &unlinked)?;
            let descriptor = Descriptor::new(object, saved.inode, saved.readable, saved.writable);
            descriptor.set_flags(Fdflags::from_bits_truncate(saved.flags));
            table.place(saved.number, descriptor);
        }
        Ok(wasi)
    }
}

struct Saver {
    names: HashMap<Identity, ByteBuf>,
    unlinked: Vec<File>,
    /// Several descriptors may share one unlinked file.
    attachments: HashMap<Identity, u32>,
}

impl Saver {
    fn descriptor(&mut self, number: u32, descriptor: &Descriptor) -> io::Result<SavedDescriptor> {
        let object = match &descriptor.object {
            Object::Device(device) => SavedObject::Device(*device),
            Object::File(open) => self.file(open)?,
            Object::Folder(folder) => SavedObject::Folder {
                path: match &folder.dir {
                    Some(dir) => self.names.get(&identity(&dir.dir_metadata()?)).cloned(),
                    None => None,
                },
                preopened: folder.preopened,
                listing: folder.listing.lock().clone(),
            },
        };
        Ok(SavedDescriptor {
            number,
            inode: descriptor.inode,
            readable: descriptor.readable,
            writable: descriptor.writable,
            flags: descriptor.flags().bits(),
            object,
        })
    }

    fn file(&mut self, open: &OpenFile) -> io::Result<SavedObject> {
        let (metadata, offset) = (Metadata::from_file(&open.file)?, *open.offset.lock());
        let identity = identity(&metadata);
        if let Some(path) = self.names.get(&identity).cloned() {
            return Ok(SavedObject::File { path, offset });
        }
        let next = self.unlinked.len() as u32;
        let attachment = *self.attachments.entry(identity).or_insert(next);
        if attachment == next {
            self.unlinked.push(open.file.try_clone()?);
        }
        let modified_ns = calls::since_1970(metadata.modified()?.into_std());
        Ok(SavedObject::UnlinkedFile {
            attachment,
            offset,
            modified_ns,
        })
    }
}

/// One path for each file of the work directory.
fn names(root: &Dir) -> io::Result<HashMap<Identity, ByteBuf>> {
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
    saved: SavedObject,
    writable: bool,
    root: &Dir,
    unlinked: &[File],
) -> Result<Object, Error> {
    Ok(match saved {
        SavedObject::Device(device) => Object::Device(device),
        SavedObject::File { path, offset } => {
            let path = as_path(&path);
            let file = root.open_with(path, OpenOptions::new().read(true).write(writable));
            let file = file.map_err(Error::io("reopen", path))?;
            Object::File(OpenFile::new(file.into_std(), offset))
        }
        SavedObject::UnlinkedFile {
            attachment,
            offset,
            modified_ns,
        } => {
            let Some(file) = unlinked.get(attachment as usize) else {
                return Err(Error::InvalidState(format!(
                    "attachment {attachment} is missing"
                )));
            };
            let modified = SystemTime::UNIX_EPOCH + Duration::from_nanos(modified_ns);
            let file = file.set_modified(modified).and_then(|()| file.try_clone());
            let file = file.map_err(Error::io("reopen", "an unlinked file"))?;
            Object::File(OpenFile::new(file, offset))
        }
        SavedObject::Folder {
            path,
            preopened,
            listing,
        } => {
            let dir = path.map(|path| {
                let path = as_path(&path);
                root.open_dir(path).map_err(Error::io("reopen", path))
            });
            let mut folder = Folder::new(dir.transpose()?, preopened);
            *folder.listing.get_mut() = listing;
            Object::Folder(folder)
        }
    })
}
