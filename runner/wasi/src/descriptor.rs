//! The descriptor table. Offsets and listings are kept here and not in the kernel, so that they
//! can be saved.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU32, Ordering};

use parking_lot::Mutex;
use rove_abi::wasi::{Errno, Fdflags, Filetype};
use rove_saved::{Invalid, ensure};

use crate::direct::DirectFile;
use crate::saved::{self, Device, Kind, Listed};
use crate::volume::ROOT;

/// What POSIX calls an open file description. Several numbers may share one.
pub(crate) struct Descriptor {
    pub(crate) object: Object,
    /// As the guest knows it.
    pub(crate) inode: u64,
    pub(crate) readable: bool,
    pub(crate) writable: bool,
    flags: AtomicU16,
    /// Tells it from the rank's others, as the holder of locks.
    pub(crate) description: u64,
    /// How many numbers have it. It changes only under the table's lock.
    numbers: AtomicU32,
}

pub(crate) enum Object {
    Device(Device),
    File(OpenFile),
    Folder(Folder),
    /// The end to read from if the descriptor is readable, and else the other.
    Pipe,
    Direct(DirectFile),
}

pub(crate) struct OpenFile {
    pub(crate) content: Content,
    pub(crate) offset: Mutex<Offset>,
}

/// An append may return before the home has made it. The offset is then asked for when it is needed.
#[derive(Default)]
pub(crate) struct Offset {
    pub(crate) at: u64,
    /// How many such appends there have been, and how many of them `at` has followed.
    pub(crate) appends: u64,
    pub(crate) followed: u64,
}

impl Offset {
    pub(crate) fn set(&mut self, at: u64) {
        (self.at, self.followed) = (at, self.appends);
    }

    pub(crate) fn is_known(&self) -> bool {
        self.followed == self.appends
    }
}

pub(crate) enum Content {
    Volume { inode: u64, changing: AtomicBool },
    Stdin(File),
}

pub(crate) struct Folder {
    pub(crate) preopened: bool,
    /// The entries when the guest began to read. A cookie is an index into them, so it holds on
    /// any file system and whatever is removed meanwhile.
    pub(crate) listing: Mutex<Option<Vec<Listed>>>,
    /// The cookie at which `getdents64` goes on.
    pub(crate) position: Mutex<u64>,
}

impl Kind {
    pub(crate) fn of(metadata: &cap_std::fs::Metadata) -> Kind {
        if metadata.is_dir() {
            Kind::Folder
        } else if metadata.is_symlink() {
            Kind::Link
        } else {
            Kind::File
        }
    }

    pub(crate) fn filetype(self) -> Filetype {
        match self {
            Kind::File => Filetype::RegularFile,
            Kind::Folder => Filetype::Directory,
            Kind::Link => Filetype::SymbolicLink,
        }
    }
}

impl Device {
    /// wasi-libc drops a path's leading slash, so these are names within the work directory.
    pub(crate) fn named(path: &[u8]) -> Option<Device> {
        Some(match path {
            b"dev/stdin" => Device::Stdin,
            b"dev/stdout" => Device::Stdout,
            b"dev/stderr" => Device::Stderr,
            b"dev/null" => Device::Null,
            b"dev/zero" => Device::Zero,
            b"dev/random" | b"dev/urandom" => Device::Random,
            _ => return None,
        })
    }

    pub(crate) fn named_on_linux(path: &[u8]) -> Option<Device> {
        match path.strip_prefix(b"/")? {
            b"dev/full" => Some(Device::Full),
            path => Device::named(path),
        }
    }

    pub(crate) fn is_stream(self) -> bool {
        matches!(self, Device::Stdin | Device::Stdout | Device::Stderr)
    }

    pub(crate) fn inode(self) -> u64 {
        self as u64 + 1
    }
}

impl OpenFile {
    pub(crate) fn new(content: Content, offset: Offset) -> OpenFile {
        let offset = Mutex::new(offset);
        OpenFile { content, offset }
    }

    pub(crate) fn in_volume(inode: u64, offset: Offset) -> OpenFile {
        let changing = AtomicBool::new(false);
        OpenFile::new(Content::Volume { inode, changing }, offset)
    }
}

impl Folder {
    pub(crate) fn new(preopened: bool) -> Folder {
        Folder {
            preopened,
            listing: Mutex::default(),
            position: Mutex::default(),
        }
    }
}

impl Descriptor {
    pub(crate) fn new(object: Object, inode: u64, readable: bool, writable: bool) -> Descriptor {
        let flags = AtomicU16::new(0);
        Descriptor {
            object,
            inode,
            readable,
            writable,
            flags,
            description: 0,
            numbers: AtomicU32::new(0),
        }
    }

    pub(crate) fn of_device(device: Device, readable: bool, writable: bool) -> Descriptor {
        Descriptor::new(Object::Device(device), device.inode(), readable, writable)
    }

    fn save(&self, number: u32) -> saved::Descriptor {
        saved::Descriptor {
            number,
            inode: self.inode,
            readable: self.readable,
            writable: self.writable,
            flags: self.flags().0,
            object: match &self.object {
                Object::Device(device) => saved::Object::Device(*device),
                Object::File(open) => {
                    let offset = open.offset.lock();
                    saved::Object::File {
                        offset: offset.at,
                        follows_append: !offset.is_known(),
                    }
                }
                Object::Folder(folder) => saved::Object::Folder {
                    preopened: folder.preopened,
                    position: *folder.position.lock(),
                    listing: folder.listing.lock().clone(),
                },
                Object::Pipe => saved::Object::Pipe,
                Object::Direct(_) => unreachable!("a direct run is never saved"),
            },
            description: self.description,
        }
    }

    fn restore(it: saved::Descriptor) -> Result<Descriptor, Invalid> {
        let object = match it.object {
            saved::Object::Device(device) => Object::Device(device),
            saved::Object::File {
                offset,
                follows_append,
            } => {
                let offset = Offset {
                    at: offset,
                    appends: follows_append.into(),
                    followed: 0,
                };
                Object::File(OpenFile::in_volume(it.inode, offset))
            }
            saved::Object::Folder {
                preopened,
                listing,
                position,
            } => Object::Folder(Folder {
                preopened,
                listing: listing.into(),
                position: position.into(),
            }),
            saved::Object::Pipe => Object::Pipe,
        };
        let mut descriptor = Descriptor::new(object, it.inode, it.readable, it.writable);
        descriptor.description = it.description;
        let flags = Fdflags::try_from(it.flags);
        descriptor.set_flags(flags.map_err(|unknown| Invalid(unknown.to_string()))?);
        Ok(descriptor)
    }

    pub(crate) fn flags(&self) -> Fdflags {
        Fdflags(self.flags.load(Ordering::Relaxed))
    }

    pub(crate) fn set_flags(&self, flags: Fdflags) {
        self.flags.store(flags.0, Ordering::Relaxed);
    }

    /// The file that the home keeps open for it, and so must close with it. The work directory is
    /// always open, but may have locks.
    pub(crate) fn held_inode(&self) -> Option<u64> {
        let is_preopened = self.folder().is_ok_and(|folder| folder.preopened);
        (self.is_in_volume() && !is_preopened).then_some(self.inode)
    }

    /// Whether it still has a number. The table must be locked.
    pub(crate) fn is_open(&self) -> bool {
        self.numbers.load(Ordering::Relaxed) > 0
    }

    pub(crate) fn is_in_volume(&self) -> bool {
        matches!(self.object, Object::File(_) | Object::Folder(_))
    }

    pub(crate) fn folder(&self) -> Result<&Folder, Errno> {
        match &self.object {
            Object::Folder(folder) => Ok(folder),
            _ => Err(Errno::Notdir),
        }
    }
}

/// A descriptor that has lost one of its numbers.
pub(crate) struct Removed {
    pub(crate) descriptor: Arc<Descriptor>,
    /// Another number has it too.
    pub(crate) stays_open: bool,
}

#[derive(Default)]
pub(crate) struct Table {
    slots: Vec<Option<Arc<Descriptor>>>,
    /// The empty ones of `slots`.
    free: BTreeSet<u32>,
    /// A guest runs no other program, so this is only remembered.
    pub(crate) close_on_exec: BTreeSet<u32>,
    last_description: u64,
    pub(crate) limit: u32,
}

impl Table {
    /// With the standard streams and the work directory.
    pub(crate) fn standard(limit: u32) -> Table {
        let mut table = Table::default();
        for (number, device) in (0..).zip([Device::Stdin, Device::Stdout, Device::Stderr]) {
            let is_input = device == Device::Stdin;
            table.place(number, Descriptor::of_device(device, is_input, !is_input));
        }
        let folder = Object::Folder(Folder::new(true));
        table.place(3, Descriptor::new(folder, ROOT, true, false));
        Table { limit, ..table }
    }

    pub(crate) fn save(&self, state: &mut saved::Wasi) {
        let mut first_numbers = HashMap::new();
        for (number, descriptor) in self.iter() {
            let first = first_numbers.entry(std::ptr::from_ref(descriptor));
            match *first.or_insert(number) {
                of if of == number => state.descriptors.push(descriptor.save(number)),
                of => state.duplicates.push(saved::Duplicate { number, of }),
            }
        }
        state.close_on_exec = self.close_on_exec.iter().copied().collect();
        state.last_description = self.last_description;
    }

    /// An inode number needs no check here, since the home checks that of every request.
    pub(crate) fn restore(limit: u32, state: &mut saved::Wasi) -> Result<Table, Invalid> {
        let mut table = Table {
            limit,
            last_description: state.last_description,
            ..Table::default()
        };
        for it in std::mem::take(&mut state.descriptors) {
            table.place_restored(it.number, Descriptor::restore(it)?.into())?;
        }
        for &saved::Duplicate { number, of } in &state.duplicates {
            let missing = |_| Invalid("a duplicate has no original".into());
            table.place_restored(number, table.get(of).map_err(missing)?)?;
        }
        table.close_on_exec.extend(&state.close_on_exec);
        Ok(table)
    }

    fn place_restored(&mut self, number: u32, descriptor: Arc<Descriptor>) -> Result<(), Invalid> {
        ensure(number < self.limit, "a descriptor is beyond the limit")?;
        let earlier = self.place(number, descriptor);
        ensure(earlier.is_none(), "a descriptor is repeated")
    }

    pub(crate) fn get(&self, number: u32) -> Result<Arc<Descriptor>, Errno> {
        let slot = self.slots.get(number as usize);
        slot.and_then(Option::clone).ok_or(Errno::Badf)
    }

    /// The lowest that is not below `least`.
    pub(crate) fn lowest_free(&self, least: u32) -> Result<u32, Errno> {
        let beyond = least.max(self.slots.len() as u32);
        let number = *self.free.range(least..).next().unwrap_or(&beyond);
        (number < self.limit).then_some(number).ok_or(Errno::Mfile)
    }

    pub(crate) fn new_description(&mut self) -> u64 {
        self.last_description = self.last_description.wrapping_add(1);
        self.last_description
    }

    /// Gives back whatever had the number.
    pub(crate) fn place(
        &mut self,
        number: u32,
        descriptor: impl Into<Arc<Descriptor>>,
    ) -> Option<Removed> {
        while self.slots.len() <= number as usize {
            self.free.insert(self.slots.len() as u32);
            self.slots.push(None);
        }
        let descriptor = descriptor.into();
        descriptor.numbers.fetch_add(1, Ordering::Relaxed);
        let earlier = self.remove(number).ok();
        self.free.remove(&number);
        self.slots[number as usize] = Some(descriptor);
        earlier
    }

    pub(crate) fn set_close_on_exec(&mut self, number: u32, is_set: bool) {
        match is_set {
            true => self.close_on_exec.insert(number),
            false => self.close_on_exec.remove(&number),
        };
    }

    pub(crate) fn remove(&mut self, number: u32) -> Result<Removed, Errno> {
        let slot = self.slots.get_mut(number as usize);
        let descriptor = slot.and_then(Option::take).ok_or(Errno::Badf)?;
        self.free.insert(number);
        self.close_on_exec.remove(&number);
        let stays_open = descriptor.numbers.fetch_sub(1, Ordering::Relaxed) > 1;
        Ok(Removed {
            descriptor,
            stays_open,
        })
    }

    /// Gives the inode of each description that the home keeps a file open for.
    pub(crate) fn remove_all(&mut self) -> Vec<u64> {
        let removed = (0..self.slots.len() as u32).filter_map(|number| self.remove(number).ok());
        let closed = removed.filter(|it| !it.stays_open);
        closed.filter_map(|it| it.descriptor.held_inode()).collect()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (u32, &Descriptor)> {
        (0..)
            .zip(&self.slots)
            .filter_map(|(number, slot)| Some((number, slot.as_deref()?)))
    }
}
