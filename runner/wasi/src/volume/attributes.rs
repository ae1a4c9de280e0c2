//! Modes and times of access. They are the home's own records, and never those of the host's files.
//! So no guest can lock Rove out of a file or make a setuid one, and every host shows the same.

use cap_std::fs::{Metadata, MetadataExt};
use rove_abi::files::{FILE_MODE, FOLDER_MODE};
use rove_abi::wasi::{Errno, Filestat, Filetype};

use super::home::Home;
use super::inodes::{Inodes, identity};
use super::protocol::Status;
use crate::outcome::Result;
use crate::saved::{Attributes, Kind};

const LINK_MODE: u32 = 0o777;
const OWNER_MAY_EXECUTE: u32 = 0o100;
/// The permissions, with the setuid, setgid and sticky bits.
pub(crate) const MODE_BITS: u32 = 0o7777;

fn usual_mode(filetype: Filetype) -> u32 {
    match filetype {
        Filetype::Directory => FOLDER_MODE,
        Filetype::SymbolicLink => LINK_MODE,
        _ => FILE_MODE,
    }
}

/// Whether a mode grants its owner all of `access`, which has the bits of `R_OK`, `W_OK` and `X_OK`.
pub(crate) fn permit(mode: u32, access: u32) -> Result<()> {
    match (mode >> 6) & access == access {
        true => Ok(()),
        false => Err(Errno::Acces.into()),
    }
}

/// Of an input's mode only this is kept, since the rest depends on the umask of whoever copied it.
pub(super) fn is_executable_file(metadata: &Metadata) -> bool {
    metadata.is_file() && metadata.mode() & OWNER_MAY_EXECUTE != 0
}

impl Home {
    fn attributes_of(&self, inode: u64) -> Attributes {
        let all = self.attributes.lock();
        all.get(&inode).copied().unwrap_or_default()
    }

    pub(super) fn change_attributes(&self, inode: u64, change: impl FnOnce(&mut Attributes)) {
        let mut all = self.attributes.lock();
        let mut attributes = all.remove(&inode).unwrap_or_default();
        change(&mut attributes);
        if attributes != Attributes::default() {
            all.insert(inode, attributes);
        }
    }

    pub(super) fn record_mode(&self, inode: u64, filetype: Filetype, mode: u32) {
        let unusual = Some(mode & MODE_BITS).filter(|&mode| mode != usual_mode(filetype));
        self.change_attributes(inode, |attributes| attributes.mode = unusual);
    }

    pub(super) fn mode_of(&self, inodes: &Inodes, metadata: &Metadata) -> u32 {
        let inode = inodes.numbers.get(&identity(metadata));
        let recorded = inode.and_then(|&inode| self.attributes_of(inode).mode);
        recorded.unwrap_or_else(|| usual_mode(Kind::of(metadata).filetype()))
    }

    pub(super) fn status_from(&self, stat: Filestat) -> Status {
        let Attributes { mode, accessed_ns } = self.attributes_of(stat.ino);
        Status {
            stat,
            mode: mode.unwrap_or_else(|| usual_mode(stat.filetype)),
            accessed_ns: accessed_ns.unwrap_or(stat.mtim),
        }
    }
}
