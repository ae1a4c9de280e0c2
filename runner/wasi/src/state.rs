//! Saving and restoring a rank's descriptors. They name files by inode, and the volume keeps those
//! open, so neither direction needs the home.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::abi::types::Fdflags;
use crate::descriptor::{Descriptor, Device, Folder, Listed, Object, OpenFile};
use crate::stdio::Input;
use crate::{Config, Error, Wasi};

/// Part of the checkpoint format: a field may be added with a default, but never renamed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct State {
    descriptors: Vec<SavedDescriptor>,
    stdin_offset: u64,
    /// The format has this field, but a restore goes by the lengths in the manifest alone.
    output_offsets: [u64; 2],
    unfinished_lines: [ByteBuf; 2],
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
        offset: u64,
    },
    Folder {
        preopened: bool,
        listing: Option<Vec<Listed>>,
    },
}

impl Wasi {
    /// Every thread must be paused.
    pub fn save(&self) -> State {
        let describe = |(number, descriptor): (u32, &Descriptor)| SavedDescriptor {
            number,
            inode: descriptor.inode,
            readable: descriptor.readable,
            writable: descriptor.writable,
            flags: descriptor.flags().bits(),
            object: match &descriptor.object {
                Object::Device(device) => SavedObject::Device(*device),
                Object::File(open) => SavedObject::File {
                    offset: *open.offset.lock(),
                },
                Object::Folder(folder) => SavedObject::Folder {
                    preopened: folder.preopened,
                    listing: folder.listing.lock().clone(),
                },
            },
        };
        State {
            descriptors: self.table.read().iter().map(describe).collect(),
            stdin_offset: match &self.stdin {
                Input::File(open) => *open.offset.lock(),
                Input::Empty | Input::Stream(_) => 0,
            },
            output_offsets: self.output_offsets(),
            unfinished_lines: self.outputs.each_ref().map(|output| output.held().into()),
            terminal: self.outputs.each_ref().map(|output| output.terminal),
        }
    }

    /// The home's volume must come from the same checkpoint.
    pub fn restore(mut config: Config, state: State) -> Result<Wasi, Error> {
        config.terminal = state.terminal;
        let mut wasi = Wasi::without_descriptors(config)?;
        for (output, held) in wasi.outputs.iter_mut().zip(state.unfinished_lines) {
            output.restore(held.into_vec(), (wasi.monotonic_ns)());
        }
        if let Input::File(open) = &mut wasi.stdin {
            *open.offset.get_mut() = state.stdin_offset;
        }
        let table = wasi.table.get_mut();
        for saved in state.descriptors {
            if saved.number >= table.limit {
                let (number, limit) = (saved.number, table.limit);
                let flaw = format!("descriptor {number} is beyond the limit of {limit}");
                return Err(Error::InvalidState(flaw));
            }
            let object = match saved.object {
                SavedObject::Device(device) => Object::Device(device),
                SavedObject::File { offset } => {
                    Object::File(OpenFile::in_volume(saved.inode, offset))
                }
                SavedObject::Folder { preopened, listing } => {
                    Object::Folder(Folder::new(preopened, listing))
                }
            };
            let descriptor = Descriptor::new(object, saved.inode, saved.readable, saved.writable);
            descriptor.set_flags(Fdflags::from_bits_truncate(saved.flags));
            table.place(saved.number, descriptor);
        }
        Ok(wasi)
    }
}
