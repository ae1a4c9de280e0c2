//! A disk that really fills up: a tmpfs in a mount namespace of its own, which needs no privileges
//! where the kernel allows user namespaces.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::{Running, wait_until};

const MOUNT: &str = r#"mount -t tmpfs -o size=8m,nr_inodes=64 none "$0" && echo mounted && read _"#;

pub struct SmallDisk {
    /// Its namespace ends with it.
    holder: Running,
    mount_point: TempDir,
}

impl SmallDisk {
    pub fn mount() -> SmallDisk {
        let mount_point = TempDir::new().unwrap();
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-c", MOUNT]);
        let mut holder = Running::start(command.arg(mount_point.path()).stdin(Stdio::piped()));
        wait_until("the disk to be mounted", || {
            assert_eq!(holder.code(), None, "{}", holder.stderr());
            holder.stdout().contains("mounted").then_some(())
        });
        SmallDisk {
            holder,
            mount_point,
        }
    }

    /// For any process of this user.
    pub fn path(&self) -> PathBuf {
        let (holder, path) = (self.holder.child.id(), self.mount_point.path().display());
        format!("/proc/{holder}/root{path}").into()
    }

    /// Leaves no room for another file, and `left_bytes` for those that there are.
    pub fn fill(&self, left_bytes: u64) {
        let folder = self.path().join("filler");
        fs::create_dir(&folder).unwrap();
        fill(&folder, left_bytes);
        let full = (0..).find_map(|name: u32| File::create(folder.join(name.to_string())).err());
        assert_eq!(full.unwrap().kind(), ErrorKind::StorageFull);
    }

    /// Undoes [`SmallDisk::fill`].
    pub fn make_room(&self) {
        fs::remove_dir_all(self.path().join("filler")).unwrap();
    }
}

/// Fills the disk of `folder` but for `left_bytes`, and gives the file that takes up the room.
pub fn fill(folder: &Path, left_bytes: u64) -> PathBuf {
    let path = folder.join("filler");
    let mut file = File::create(&path).unwrap();
    let full = io::copy(&mut io::repeat(1).take(1 << 30), &mut file).unwrap_err();
    assert_eq!(full.kind(), ErrorKind::StorageFull);
    let length = file.metadata().unwrap().len();
    file.set_len(length.saturating_sub(left_bytes)).unwrap();
    path
}
