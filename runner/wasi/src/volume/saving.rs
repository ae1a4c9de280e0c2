//! Starting, saving and restoring the home. An open file is saved under the name that it has now, which is
//! found by its inode, so no rename of it or of a folder above it needs tracking.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cap_std::fs::{Dir, Metadata, OpenOptions};
use parking_lot::RwLockWriteGuard;
use rove_abi::files::FILE_MODE;
use rove_abi::wasi::Filetype;
use rove_saved::{Invalid, ensure};
use serde_bytes::ByteBuf;

use super::attributes::is_executable_file;
use super::home::{Held, Home, Node, set_file_times};
use super::inodes::{Identity, identity, stat};
use super::protocol::Time;
use crate::{Error, Outcome, saved};

type Names = HashMap<Identity, ByteBuf>;

/// The home, while no request can change it. The work directory must be saved meanwhile too.
pub struct Frozen<'a> {
    home: &'a Home,
    _serving: RwLockWriteGuard<'a, ()>,
}

impl<'a> Frozen<'a> {
    pub(super) fn new(home: &'a Home) -> Self {
        // What cannot be written now is saved, and a failure shows then.
        _ = home.queue.await_rest();
        let _serving = home.serving.write();
        Self { home, _serving }
    }

    /// Also gives the files that are open but have no name. They must come back in this order.
    pub fn save(&self) -> Result<(saved::Volume, Vec<Arc<File>>), Error> {
        let home = self.home;
        let queue = home.queue.save().map_err(io::Error::other);
        let queue = queue.map_err(Error::io("save", "the work directory"))?;
        let (known, locks) = (home.inodes.lock(), home.locks.lock().save());
        let held = home.open.read();
        let names = names(&home.root).map_err(Error::io("list", "the work directory"))?;
        let mut inodes: Vec<saved::Inode> = (known.numbers.iter())
            .filter_map(|(identity, &number)| {
                let path = names.get(identity)?.clone();
                Some(saved::Inode { path, number })
            })
            .collect();
        inodes.sort_unstable_by_key(|inode| inode.number);

        let mut held: Vec<_> = held.iter().collect();
        held.sort_unstable_by_key(|(inode, _)| **inode);
        let (mut open, mut unlinked) = (Vec::new(), Vec::new());
        for (&inode, Held { node, descriptors }) in held {
            open.push(saved::Open {
                inode,
                descriptors: *descriptors,
                writable: node.is_writable(),
                node: describe(node, &names, &mut unlinked)
                    .map_err(Error::io("save", "an open file"))?,
            });
        }
        let state = saved::Volume {
            inodes,
            last_inode: known.last,
            open,
            receipts: home.receipts.lock().clone().into_iter().collect(),
            attributes: home.attributes.lock().clone().into_iter().collect(),
            current_folders: home.current_folders.lock().clone().into_iter().collect(),
            locks,
            queue,
            append_ends: home.append_ends.lock().clone().into_iter().collect(),
        };
        Ok((state, unlinked))
    }
}

pub(super) fn restore(
    workdir: &Path,
    state: saved::Volume,
    unlinked: Vec<File>,
) -> Result<Arc<Home>, Error> {
    state.check()?;
    let mut home = Home::new(workdir)?;
    home.receipts.get_mut().extend(state.receipts);
    home.attributes.get_mut().extend(state.attributes);
    home.current_folders.get_mut().extend(state.current_folders);
    home.append_ends.get_mut().extend(state.append_ends);
    home.locks.get_mut().restore(state.locks);
    let inodes = home.inodes.get_mut();
    inodes.last = state.last_inode;
    for saved::Inode { path, number } in &state.inodes {
        let path = as_path(path);
        let metadata = home.root.symlink_metadata(path);
        let metadata = metadata.map_err(blame(path))?;
        inodes.numbers.insert(identity(&metadata), *number);
    }
    if state.open.len() > home.most_open {
        let (open, most) = (state.open.len(), home.most_open);
        return Err(Error::TooManyFiles { open, most });
    }
    let mut unlinked = unlinked.into_iter();
    for file in state.open {
        let (inode, descriptors) = (file.inode, file.descriptors);
        let node = reopen(file, &home.root, &mut unlinked)?;
        (home.open.get_mut()).insert(inode, Held { node, descriptors });
    }
    ensure(unlinked.len() == 0, "an unlinked file is not open")?;
    let home = Arc::new(home);
    (state.queue.into_iter()).for_each(|batch| home.enqueue_own(batch));
    Ok(home)
}

fn describe(node: &Node, names: &Names, unlinked: &mut Vec<Arc<File>>) -> io::Result<saved::Node> {
    let name = |metadata: &Metadata| names.get(&identity(metadata)).cloned();
    Ok(match node {
        Node::RemovedFolder => saved::Node::RemovedFolder,
        Node::Folder(dir) => match name(&dir.dir_metadata()?) {
            Some(path) => saved::Node::Folder { path },
            None => saved::Node::RemovedFolder,
        },
        Node::File(open) => {
            let metadata = Metadata::from_file(&open.file)?;
            if let Some(path) = name(&metadata) {
                return Ok(saved::Node::File { path });
            }
            unlinked.push(open.file.clone());
            let modified_ns = stat(&metadata, 0).mtim;
            saved::Node::UnlinkedFile { modified_ns }
        }
    })
}

/// One path for each file of the work directory.
fn names(root: &Dir) -> io::Result<Names> {
    let bytes = |path: &Path| ByteBuf::from(path.as_os_str().as_bytes());
    let mut names = HashMap::from([(identity(&root.dir_metadata()?), bytes(Path::new(".")))]);
    visit_all(root, |path, metadata| {
        names.insert(identity(&metadata), bytes(path));
    })?;
    Ok(names)
}

/// The home of a new job, whose work directory has its inputs.
pub(super) fn start(workdir: &Path) -> Result<Home, Error> {
    let (home, mut executables) = (Home::new(workdir)?, BTreeMap::new());
    let found = visit_all(&home.root, |path, metadata| {
        if is_executable_file(&metadata) {
            executables.insert(path.to_owned(), metadata);
        }
    });
    found.map_err(Error::io("list", workdir))?;
    for metadata in executables.values() {
        let inode = home.inodes.lock().number(metadata);
        home.record_mode(inode, Filetype::RegularFile, FILE_MODE | 0o111);
    }
    Ok(home)
}

fn visit_all(root: &Dir, mut visit: impl FnMut(&Path, Metadata)) -> io::Result<()> {
    let mut folders = vec![PathBuf::from(".")];
    while let Some(folder) = folders.pop() {
        for entry in root.read_dir(&folder)? {
            let entry = entry?;
            let path = folder
                .strip_prefix(".")
                .unwrap_or(&folder)
                .join(entry.file_name());
            let metadata = entry.metadata()?;
            let is_folder = metadata.is_dir();
            visit(&path, metadata);
            folders.extend(is_folder.then_some(path));
        }
    }
    Ok(())
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// An error that every host would give shows that the state does not fit the restored files.
fn blame(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| {
        let text = cause.to_string();
        match Outcome::from(cause) {
            Outcome::Done(_) => Invalid(format!("{path:?} cannot be opened: {text}")).into(),
            _ => Error::io("reopen", path)(io::Error::other(text)),
        }
    }
}

fn reopen(
    file: saved::Open,
    root: &Dir,
    unlinked: &mut impl Iterator<Item = File>,
) -> Result<Node, Error> {
    let saved::Open { writable, node, .. } = file;
    Ok(match node {
        saved::Node::File { path } => {
            let path = as_path(&path);
            let file = root.open_with(path, OpenOptions::new().read(true).write(writable));
            let file = file.map_err(blame(path))?;
            Node::of_file(file.into_std(), writable)
        }
        saved::Node::UnlinkedFile { modified_ns } => {
            let missing = || Invalid("an unlinked file is missing".into());
            let file = unlinked.next().ok_or_else(missing)?;
            set_file_times(&file, [Time::Unchanged, Time::Since1970Ns(modified_ns)])
                .map_err(Error::io("reopen", "an unlinked file"))?;
            Node::of_file(file, writable)
        }
        saved::Node::Folder { path } => {
            let path = as_path(&path);
            let dir = root.open_dir(path).map_err(blame(path))?;
            Node::Folder(Arc::new(dir))
        }
        saved::Node::RemovedFolder => Node::RemovedFolder,
    })
}
