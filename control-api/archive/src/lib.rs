//! Inputs and outputs travel as tar archives. Whoever made one, reading it touches nothing outside
//! the folder that it is unpacked into.

mod pack;
mod times;

use std::cell::Cell;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use jiff::Timestamp;
use tar::EntryType;

pub use self::pack::{pack_contents, pack_files, pack_folder};
use rove_protocol::limits::{MAX_ARCHIVE_HEADER_BYTES, MAX_FILES};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0:?} is not a path within the work directory: use a relative one, without `..`")]
    Outside(PathBuf),
    #[error("the link {0:?} leads out of the work directory: replace it with a copy of its target")]
    LinkLeadsOut(PathBuf),
    #[error("{0:?} is not a plain file, a folder or a symbolic link")]
    Special(PathBuf),
    #[error("{0:?} is given twice, or lies inside a file: rename one of the two")]
    Clash(PathBuf),
    #[error("the name {0:?} is too long, or holds a NUL")]
    BadName(PathBuf),
    #[error("a path in {0:?} is more than {1} folders deep: give the inner ones instead")]
    TooDeep(PathBuf, usize),
    #[error("a time is given for {0:?}, which is not among the files")]
    Absent(PathBuf),
    #[error("there are more than {MAX_FILES} files and folders: pack small ones together")]
    TooMany,
    #[error("the archive is cut short, or is not an uncompressed tar: {0}")]
    Malformed(io::Error),
    #[error("cannot write {0:?}: {1}")]
    Io(PathBuf, io::Error),
}

/// Fills a folder from any number of files and archives, and keeps their modification times. A file
/// gets the permissions of its entry, less the umask, but its owner can always read and write it.
pub struct Unpacker {
    root: Dir,
    most_depth: usize,
    entries: usize,
    files: Vec<PathBuf>,
    /// Made last, so that nothing is written through one.
    links: Vec<(PathBuf, PathBuf)>,
    /// Set after that, since making an entry touches its folder.
    times: Vec<(PathBuf, Timestamp)>,
}

impl Unpacker {
    pub fn new(folder: &Path) -> Result<Self, Error> {
        let root = std::fs::create_dir_all(folder)
            .and_then(|()| Dir::open_ambient_dir(folder, cap_std::ambient_authority()))
            .map_err(|error| Error::Io(folder.into(), error))?;
        Ok(Self {
            root,
            most_depth: usize::MAX,
            entries: 0,
            files: Vec::new(),
            links: Vec::new(),
            times: Vec::new(),
        })
    }

    /// Refuses folders within more folders than this, before it makes any of them.
    pub fn at_most_deep(self, most_depth: usize) -> Self {
        Self { most_depth, ..self }
    }

    /// Makes a new, empty file and the folders above it.
    pub fn create_file(&mut self, name: &Path) -> Result<File, Error> {
        self.create_with_mode(name, 0o666)
    }

    fn create_with_mode(&mut self, name: &Path, mode: u32) -> Result<File, Error> {
        let (path, mut options) = (self.admit(name)?, OpenOptions::new());
        (options.write(true).create_new(true)).mode(mode & 0o777 | 0o600);
        let file = (self.root.open_with(&path, &options)).map_err(|error| blame(name, error))?;
        self.files.push(path);
        Ok(file.into_std())
    }

    /// For an entry that has come, or is still to come.
    pub fn set_modified(&mut self, name: &Path, time: Timestamp) -> Result<(), Error> {
        if self.times.len() == MAX_FILES {
            return Err(Error::TooMany);
        }
        self.times.push((within(name)?, time));
        Ok(())
    }

    pub fn unpack(&mut self, from: impl Read) -> Result<(), Error> {
        let budget = Cell::new(MAX_ARCHIVE_HEADER_BYTES);
        let mut archive = tar::Archive::new(Budgeted(from, &budget));
        for entry in archive.entries().map_err(Error::Malformed)? {
            let mut entry = entry.map_err(Error::Malformed)?;
            budget.set(entry.size().saturating_add(MAX_ARCHIVE_HEADER_BYTES));
            self.unpack_entry(&mut entry)?;
        }
        Ok(())
    }

    fn unpack_entry(&mut self, entry: &mut tar::Entry<impl Read>) -> Result<(), Error> {
        let name = PathBuf::from(OsStr::from_bytes(&entry.path_bytes()));
        match entry.header().entry_type() {
            EntryType::Regular => {
                let mode = entry.header().mode().unwrap_or(0o666);
                let mut file = self.create_with_mode(&name, mode)?;
                let copied = io::copy(entry, &mut file);
                if copied.map_err(|error| Error::Io(name.clone(), error))? < entry.size() {
                    return Err(Error::Malformed(ErrorKind::UnexpectedEof.into()));
                }
            }
            _ if entry.size() > MAX_ARCHIVE_HEADER_BYTES => return Err(Error::Special(name)),
            EntryType::XGlobalHeader => return Ok(()),
            EntryType::Directory if name == Path::new(".") => return Ok(()),
            EntryType::Directory => self.create_folders(&within(&name)?, &name)?,
            EntryType::Symlink => {
                let target = entry.link_name_bytes().unwrap_or_default();
                let link = (self.admit(&name)?, OsStr::from_bytes(&target).into());
                self.links.push(link);
            }
            _ => return Err(Error::Special(name)),
        }
        times::of_entry(entry).map_or(Ok(()), |time| self.set_modified(&name, time))
    }

    /// Checks and counts a name, and makes the folders above it.
    fn admit(&mut self, name: &Path) -> Result<PathBuf, Error> {
        let path = within(name)?;
        self.count()?;
        self.create_folders(path.parent().unwrap_or(Path::new("")), name)?;
        Ok(path)
    }

    fn count(&mut self) -> Result<(), Error> {
        self.entries += 1;
        match self.entries > MAX_FILES {
            true => Err(Error::TooMany),
            false => Ok(()),
        }
    }

    /// Goes down from folder to folder, where `create_dir_all` would begin at the top for each.
    fn create_folders(&mut self, path: &Path, name: &Path) -> Result<(), Error> {
        let Some(top) = path.iter().next() else {
            return Ok(());
        };
        if path.iter().count() > self.most_depth {
            return Err(Error::TooDeep(top.into(), self.most_depth));
        }
        let blame = |error| blame(name, error);
        match self.root.open_dir(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            opened => return opened.map(drop).map_err(blame),
        }
        let mut folder = self.root.try_clone().map_err(blame)?;
        for part in path {
            match folder.create_dir(part) {
                Ok(()) => self.count()?,
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(error) => return Err(blame(error)),
            }
            folder = folder.open_dir(part).map_err(blame)?;
        }
        Ok(())
    }

    /// Makes the links, and gives the paths of the plain files.
    pub fn finish(self) -> Result<Vec<PathBuf>, Error> {
        for (path, target) in &self.links {
            (self.root.symlink_contents(target, path)).map_err(|error| blame(path, error))?;
        }
        // Only now, since one link may lead through another.
        for (path, _) in self.links {
            let followed = self.root.metadata(&path);
            if followed.is_err_and(|error| error.kind() == ErrorKind::PermissionDenied) {
                return Err(Error::LinkLeadsOut(path));
            }
        }
        for (path, time) in self.times {
            match times::set(&self.root, &path, time) {
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    return Err(Error::Absent(path));
                }
                // Some shared file systems let nobody set a time.
                _ => {}
            }
        }
        Ok(self.files)
    }
}

/// Where a file's bytes lie in an archive.
#[derive(Debug, PartialEq, Eq)]
pub struct Member {
    pub path: PathBuf,
    pub start: u64,
    pub size: u64,
}

/// Lists an archive of outputs, which may hold only plain files.
pub fn list_files(from: File) -> Result<Vec<Member>, Error> {
    let length = from.metadata().map_err(Error::Malformed)?.len();
    let budget = Cell::new(MAX_ARCHIVE_HEADER_BYTES);
    let mut archive = tar::Archive::new(Budgeted(from, &budget));
    let mut members = Vec::new();
    for entry in archive.entries_with_seek().map_err(Error::Malformed)? {
        let entry = entry.map_err(Error::Malformed)?;
        budget.set(MAX_ARCHIVE_HEADER_BYTES);
        let path = within(Path::new(OsStr::from_bytes(&entry.path_bytes())))?;
        let (start, size) = (entry.raw_file_position(), entry.size());
        if entry.header().entry_type() != EntryType::Regular {
            return Err(Error::Special(path));
        } else if start.saturating_add(size) > length {
            return Err(Error::Malformed(ErrorKind::UnexpectedEof.into()));
        } else if members.len() == MAX_FILES {
            return Err(Error::TooMany);
        }
        members.push(Member { path, start, size });
    }
    Ok(members)
}

fn within(name: &Path) -> Result<PathBuf, Error> {
    let path: PathBuf = (name.components())
        .filter(|part| *part != Component::CurDir)
        .collect();
    let plain = (path.components()).all(|part| matches!(part, Component::Normal(_)));
    if plain && path.file_name().is_some() {
        Ok(path)
    } else {
        Err(Error::Outside(name.into()))
    }
}

/// Tells the sender's mistakes from the receiver's troubles.
fn blame(name: &Path, error: io::Error) -> Error {
    match error.kind() {
        ErrorKind::AlreadyExists | ErrorKind::NotADirectory | ErrorKind::IsADirectory => {
            Error::Clash(name.into())
        }
        ErrorKind::InvalidFilename | ErrorKind::InvalidInput => Error::BadName(name.into()),
        _ => Error::Io(name.into(), error),
    }
}

/// Reads no more than its budget. The tar crate reads a long name into memory, however long.
struct Budgeted<'a, R>(R, &'a Cell<u64>);

impl<R: Read> Read for Budgeted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.0.read(buffer)?;
        let left = self.1.get().checked_sub(read as u64);
        self.1
            .set(left.ok_or_else(|| io::Error::other("an entry's header is too long"))?);
        Ok(read)
    }
}

impl<R: Seek> Seek for Budgeted<'_, R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// Writes names straight into the headers, since the tar crate refuses to make bad ones.
    fn archive(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
        let mut builder = tar::Builder::new(Vec::new());
        for &(kind, name, text) in entries {
            let mut header = tar::Header::new_gnu();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_entry_type(kind);
            let is_link = kind.is_symlink() || kind.is_hard_link();
            let content = if is_link { "" } else { text };
            if is_link {
                header.set_link_name_literal(text).unwrap();
            }
            header.set_size(content.len() as u64);
            header.set_cksum();
            builder.append(&header, content.as_bytes()).unwrap();
        }
        builder.into_inner().unwrap()
    }

    fn unpack(bytes: &[u8], folder: &Path) -> Result<Vec<PathBuf>, Error> {
        let mut unpacker = Unpacker::new(folder)?;
        unpacker.unpack(bytes)?;
        unpacker.finish()
    }

    #[test]
    fn a_folder_arrives_whole() {
        let (from, to) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let odd = format!("a/{}\n\"é", "x".repeat(200));
        fs::create_dir_all(from.path().join("a/empty")).unwrap();
        fs::write(from.path().join(&odd), "content").unwrap();
        std::os::unix::fs::symlink(&odd, from.path().join("link")).unwrap();
        let mut bytes = Vec::new();
        pack_folder(from.path(), &mut bytes).unwrap();
        assert_eq!(unpack(&bytes, to.path()).unwrap(), [PathBuf::from(&odd)]);
        assert!(to.path().join("a/empty").is_dir());
        assert_eq!(fs::read(to.path().join("link")).unwrap(), b"content");
    }

    #[test]
    fn nothing_leaves_the_folder() {
        use EntryType::{Fifo, GNULongName, Link, Regular, Symlink};
        let outer = tempfile::tempdir().unwrap();
        let absolute = outer.path().join("out").display().to_string();
        let long = "x".repeat(100_000);
        let cases: [(&[_], &str); 10] = [
            (&[(Regular, "../out", "x")], "not a path within"),
            (&[(Regular, "a/../../out", "x")], "not a path within"),
            (&[(Regular, &absolute, "x")], "not a path within"),
            (&[(Symlink, "l", "../out")], "leads out"),
            (&[(Symlink, "l", &absolute)], "leads out"),
            (
                &[(Symlink, "a/up", ".."), (Symlink, "l", "a/up/..")],
                "leads out",
            ),
            (&[(Symlink, "l", ".."), (Regular, "l/out", "x")], "twice"),
            (&[(Link, "l", "../out")], "not a plain file"),
            (&[(Fifo, "f", "")], "not a plain file"),
            (&[(GNULongName, "n", &long), (Regular, "f", "")], "too long"),
        ];
        for (entries, cause) in cases {
            let inner = tempfile::tempdir_in(outer.path()).unwrap();
            let error = unpack(&archive(entries), inner.path()).unwrap_err();
            assert!(error.to_string().contains(cause), "{cause}: {error}");
            assert_eq!(fs::read_dir(outer.path()).unwrap().count(), 1);
        }
    }

    #[test]
    fn a_file_that_is_cut_short_is_noticed() {
        let folder = tempfile::tempdir().unwrap();
        let bytes = archive(&[(EntryType::Regular, "f", "0123456789")]);
        let cut = folder.path().join("cut.tar");
        fs::write(&cut, &bytes[..517]).unwrap();
        let unpacked = unpack(&bytes[..517], folder.path());
        assert!(matches!(unpacked, Err(Error::Malformed(_))));
        let listed = list_files(File::open(cut).unwrap());
        assert!(matches!(listed, Err(Error::Malformed(_))));
    }
}
