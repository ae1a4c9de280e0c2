//! The descriptor table. Offsets and listings are kept here and not in the kernel, so that they
//! can be saved.

use std::collections::BTreeSet;
use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU16, Ordering};

use parking_lot::Mutex;
use rove_abi::wasi::{Errno, Fdflags, Filetype};
use rove_saved::{Invalid, ensure};

use crate::saved::{self, Device, Kind, Listed};
use crate::volume::ROOT;

pub(crate) struct Descriptor {
    pub(crate) object: Object,
    /// As the guest knows it.
    pub(crate) inode: u64,
    pub(crate) readable: bool,
    pub(crate) writable: bool,
    flags: AtomicU16,
}

pub(crate) enum Object {
    Device(Device),
    File(OpenFile),
    Folder(Folder),
}

pub(crate) struct OpenFile {
    pub(crate) content: Content,
    pub(crate) offset: Mutex<u64>,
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

    pub(crate) fn is_stream(self) -> bool {
        matches!(self, Device::Stdin | Device::Stdout | Device::Stderr)
    }

    pub(crate) fn inode(self) -> u64 {
        self as u64 + 1
    }
}

impl OpenFile {
    pub(crate) fn new(content: Content, offset: u64) -> OpenFile {
        let offset = Mutex::new(offset);
        OpenFile { content, offset }
    }

    pub(crate) fn in_volume(inode: u64, offset: u64) -> OpenFile {
        let changing = AtomicBool::new(false);
        OpenFile::new(Content::Volume { inode, changing }, offset)
    }
}

impl Folder {
    pub(crate) fn new(preopened: bool, listing: Option<Vec<Listed>>) -> Folder {
        let listing = Mutex::new(listing);
        Folder { preopened, listing }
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
        }
    }

    pub(crate) fn of_device(device: Device, readable: bool, writable: bool) -> Descriptor {
        Descriptor::new(Object::Device(device), device.inode(), readable, writable)
    }

    pub(crate) fn flags(&self) -> Fdflags {
        Fdflags(self.flags.load(Ordering::Relaxed))
    }

    pub(crate) fn set_flags(&self, flags: Fdflags) {
        self.flags.store(flags.0, Ordering::Relaxed);
    }

    /// The file that the home keeps open for it, and so must close with it.
    pub(crate) fn held_inode(&self) -> Option<u64> {
        (!matches!(self.object, Object::Device(_)) && self.inode != ROOT).then_some(self.inode)
    }

    pub(crate) fn folder(&self) -> Result<&Folder, Errno> {
        match &self.object {
            Object::Folder(folder) => Ok(folder),
            _ => Err(Errno::Notdir),
        }
    }
}

#[derive(Default)]
pub(crate) struct Table {
    slots: Vec<Option<Arc<Descriptor>>>,
    /// The empty ones of `slots`.
    free: BTreeSet<u32>,
    limit: u32,
}

impl Table {
    /// With the standard streams and the work directory.
    pub(crate) fn standard(limit: u32) -> Table {
        let mut table = Table::default();
        for (number, device) in (0..).zip([Device::Stdin, Device::Stdout, Device::Stderr]) {
            let is_input = device == Device::Stdin;
            table.place(number, Descriptor::of_device(device, is_input, !is_input));
        }
        let folder = Object::Folder(Folder::new(true, None));
        table.place(3, Descriptor::new(folder, ROOT, true, false));
        Table { limit, ..table }
    }

    pub(crate) fn save(&self) -> Vec<saved::Descriptor> {
        let save = |(number, descriptor): (u32, &Descriptor)| saved::Descriptor {
            number,
            inode: descriptor.inode,
            readable: descriptor.readable,
            writable: descriptor.writable,
            flags: descriptor.flags().0,
            object: match &descriptor.object {
                Object::Device(device) => saved::Object::Device(*device),
                Object::File(open) => saved::Object::File {
                    offset: *open.offset.lock(),
                },
                Object::Folder(folder) => saved::Object::Folder {
                    preopened: folder.preopened,
                    listing: folder.listing.lock().clone(),
                },
            },
        };
        self.iter().map(save).collect()
    }

    /// An inode number needs no check here, since the home checks that of every request.
    pub(crate) fn restore(limit: u32, all: Vec<saved::Descriptor>) -> Result<Table, Invalid> {
        let mut table = Table::default();
        for it in all {
            ensure(it.number < limit, "a descriptor is beyond the limit")?;
            let object = match it.object {
                saved::Object::Device(device) => Object::Device(device),
                saved::Object::File { offset } => {
                    Object::File(OpenFile::in_volume(it.inode, offset))
                }
                saved::Object::Folder { preopened, listing } => {
                    Object::Folder(Folder::new(preopened, listing))
                }
            };
            let descriptor = Descriptor::new(object, it.inode, it.readable, it.writable);
            let flags = Fdflags::try_from(it.flags);
            descriptor.set_flags(flags.map_err(|unknown| Invalid(unknown.to_string()))?);
            let earlier = table.place(it.number, descriptor);
            ensure(earlier.is_none(), "a descriptor is repeated")?;
        }
        Ok(Table { limit, ..table })
    }

    pub(crate) fn get(&self, number: u32) -> Result<Arc<Descriptor>, Errno> {
        let slot = self.slots.get(number as usize);
        slot.and_then(Option::clone).ok_or(Errno::Badf)
    }

    pub(crate) fn lowest_free(&self) -> Result<u32, Errno> {
        let number = self
            .free
            .first()
            .copied()
            .unwrap_or(self.slots.len() as u32);
        (number < self.limit).then_some(number).ok_or(Errno::Mfile)
    }

    /// Gives back whatever had the number.
    pub(crate) fn place(
        &mut self,
        number: u32,
        descriptor: impl Into<Arc<Descriptor>>,
    ) -> Option<Arc<Descriptor>> {
        while self.slots.len() <= number as usize {
            self.free.insert(self.slots.len() as u32);
            self.slots.push(None);
        }
        self.free.remove(&number);
        self.slots[number as usize].replace(descriptor.into())
    }

    pub(crate) fn remove(&mut self, number: u32) -> Result<Arc<Descriptor>, Errno> {
        let slot = self.slots.get_mut(number as usize);
        let descriptor = slot.and_then(Option::take).ok_or(Errno::Badf)?;
        self.free.insert(number);
        Ok(descriptor)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (u32, &Descriptor)> {
        (0..)
            .zip(&self.slots)
            .filter_map(|(number, slot)| Some((number, slot.as_deref()?)))
    }
}
