//! Writes archives. An entry has its name, content, time and mode, and nothing of this machine's users.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, MetadataExt};
use jiff::Timestamp;
use tar::{Builder, EntryType, Header};

use super::times;

/// Packs everything in a folder, in an order that depends only on the names. Links stay links.
/// Of a file's mode it keeps only whether the file is executable, which no umask has changed.
pub fn pack_folder(folder: &Path, to: impl Write) -> io::Result<()> {
    let root = Dir::open_ambient_dir(folder, cap_std::ambient_authority())?;
    let mut packer = Packer(Builder::new(to));
    let mut folders = vec![PathBuf::new()];
    while let Some(folder) = folders.pop() {
        let entries = root.read_dir(Path::new(".").join(&folder))?;
        let mut entries = entries.collect::<io::Result<Vec<_>>>()?;
        entries.sort_by_cached_key(|entry| entry.file_name());
        for entry in entries {
            let (path, metadata) = (folder.join(entry.file_name()), entry.metadata()?);
            let time = Timestamp::try_from(metadata.modified()?.into_std()).unwrap_or_default();
            if metadata.is_dir() {
                let header = header(EntryType::Directory, 0o755, 0);
                packer.entry(header, &path, time, io::empty())?;
                folders.push(path);
            } else if metadata.is_symlink() {
                packer.link(&path, &root.read_link_contents(&path)?, time)?;
            } else if metadata.is_file() {
                let is_executable = metadata.mode() & 0o100 != 0;
                let mode = if is_executable { 0o755 } else { 0o644 };
                packer.file(&path, mode, entry.open()?.into_std())?;
            } else {
                return Err(io::Error::other(super::Error::Special(path)));
            }
        }
    }
    packer.finish()
}

/// Packs open files under the given names, with the permissions of the given modes.
pub fn pack_files<'a>(
    files: impl Iterator<Item = io::Result<(&'a Path, u32, File)>>,
    to: impl Write,
) -> io::Result<()> {
    let mut packer = Packer(Builder::new(to));
    for file in files {
        let (path, mode, file) = file?;
        packer.file(path, mode & 0o777, file)?;
    }
    packer.finish()
}

/// Packs bytes as files that only their user may read. The same bytes give the same archive.
pub fn pack_contents(
    files: impl Iterator<Item = io::Result<(PathBuf, Vec<u8>)>>,
    to: impl Write,
) -> io::Result<()> {
    let mut packer = Packer(Builder::new(to));
    for file in files {
        let (path, content) = file?;
        let header = header(EntryType::Regular, 0o600, content.len() as u64);
        packer.entry(header, &path, Timestamp::UNIX_EPOCH, &content[..])?;
    }
    packer.finish()
}

fn header(kind: EntryType, mode: u32, size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size);
    header.set_uid(0);
    header.set_gid(0);
    header
}

struct Packer<W: Write>(Builder<W>);

impl<W: Write> Packer<W> {
    /// A running job may change the file meanwhile. The entry has the length that it had at first.
    fn file(&mut self, path: &Path, mode: u32, file: File) -> io::Result<()> {
        let metadata = file.metadata()?;
        let time = Timestamp::try_from(metadata.modified()?).unwrap_or_default();
        let mut content = file.take(metadata.len());
        let header = header(EntryType::Regular, mode, metadata.len());
        self.entry(header, path, time, &mut content)?;
        match content.limit() {
            0 => Ok(()),
            _ => Err(io::Error::new(
                ErrorKind::UnexpectedEof,
                format!("{path:?} shrank while it was read"),
            )),
        }
    }

    fn link(&mut self, path: &Path, target: &Path, time: Timestamp) -> io::Result<()> {
        let mut header = header(EntryType::Symlink, 0o777, 0);
        let field = &mut header.as_old_mut().linkname;
        self.name(field, target, EntryType::GNULongLink)?;
        self.entry(header, path, time, io::empty())
    }

    fn entry(
        &mut self,
        mut header: Header,
        path: &Path,
        time: Timestamp,
        content: impl Read,
    ) -> io::Result<()> {
        if let Some((key, value)) = times::record(time) {
            self.0.append_pax_extensions([(key, value.as_bytes())])?;
        }
        self.name(&mut header.as_old_mut().name, path, EntryType::GNULongName)?;
        header.set_mtime(time.as_second().max(0) as u64);
        header.set_cksum();
        self.0.append(&header, content)
    }

    /// Stores a name byte for byte. The tar crate would tidy the target of a link, and refuses a
    /// long name that does not begin as UTF-8.
    fn name(&mut self, field: &mut [u8; 100], name: &Path, kind: EntryType) -> io::Result<()> {
        let name = name.as_os_str().as_bytes();
        let fitting = name.len().min(field.len());
        field[..fitting].copy_from_slice(&name[..fitting]);
        if fitting == name.len() {
            return Ok(());
        }
        let mut long = header(kind, 0o644, name.len() as u64 + 1);
        long.set_path("@LongLink")?;
        long.set_cksum();
        self.0.append(&long, name.chain(&[0][..]))
    }

    fn finish(self) -> io::Result<()> {
        self.0.into_inner()?.flush()
    }
}
