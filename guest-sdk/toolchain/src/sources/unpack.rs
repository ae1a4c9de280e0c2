//! Takes some parts out of an archive that has not been verified yet, and digests them.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufReader, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, bail, ensure};
use flate2::bufread::MultiGzDecoder;
use lzma_rust2::XzReader;
use sha2::{Digest, Sha256};

use crate::limits::MAX_SOURCE_BYTES;
use crate::process::text;

/// Debian's archive of GCC holds no sources, but another archive, whose name ends like this.
const INNER_ARCHIVE: &str = "-dfsg.tar.xz";

/// Writes the plain files among `parts` to `folder`, and returns their [`super::Source::digest`].
pub fn unpack(archive: &Path, parts: &[&str], folder: &Path) -> Result<String> {
    let mut tree = Tree {
        parts,
        folder,
        digests: BTreeMap::new(),
        bytes: 0,
    };
    tree.take_from(
        &mut *decompressed(text(archive)?, File::open(archive)?)?,
        true,
    )?;
    let mut listing = Sha256::new();
    for (path, digest) in &tree.digests {
        listing.update(format!("{digest}  {path}\n"));
    }
    Ok(hex::encode(listing.finalize()))
}

fn decompressed<'a>(name: &str, bytes: impl Read + 'a) -> Result<Box<dyn Read + 'a>> {
    let bytes = BufReader::new(bytes);
    Ok(match name.rsplit_once(".tar.") {
        Some((_, "gz")) => Box::new(MultiGzDecoder::new(bytes)),
        Some((_, "xz")) => Box::new(XzReader::new(bytes, true)),
        _ => bail!("it is neither a .tar.gz nor a .tar.xz"),
    })
}

struct Tree<'a> {
    parts: &'a [&'a str],
    folder: &'a Path,
    digests: BTreeMap<String, String>,
    bytes: u64,
}

impl Tree<'_> {
    fn take_from(&mut self, tar: &mut dyn Read, is_outermost: bool) -> Result<()> {
        for entry in tar::Archive::new(tar).entries()? {
            let mut entry = entry?;
            // No link is made, so nothing can be written through one.
            if !entry.header().entry_type().is_file() {
                continue;
            }
            let path: PathBuf = entry.path()?.components().skip(1).collect();
            if is_outermost && path.to_string_lossy().ends_with(INNER_ARCHIVE) {
                self.take_from(&mut *decompressed(INNER_ARCHIVE, entry)?, false)?;
            } else if self.parts.iter().any(|part| path.starts_with(part)) {
                self.bytes = self.bytes.saturating_add(entry.size());
                ensure!(
                    self.bytes <= MAX_SOURCE_BYTES,
                    "it is far larger than it should be"
                );
                let mut contents = Vec::new();
                entry.read_to_end(&mut contents)?;
                self.add(&path, &contents)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, path: &Path, contents: &[u8]) -> Result<()> {
        let stays_inside = path
            .components()
            .all(|part| matches!(part, Component::Normal(_)));
        ensure!(stays_inside, "the path {path:?} leads out of it");
        let file = self.folder.join(path);
        file.parent().map(fs::create_dir_all).transpose()?;
        // The digest does not cover modes, so they follow from the contents.
        let mode = if contents.starts_with(b"#!") {
            0o755
        } else {
            0o644
        };
        File::options()
            .write(true)
            .create_new(true)
            .mode(mode)
            .open(file)?
            .write_all(contents)?;
        self.digests
            .insert(text(path)?.into(), hex::encode(Sha256::digest(contents)));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use flate2::write::GzEncoder;
    use tar::{EntryType, Header};

    use super::*;

    /// Unpacks the part `src` of an archive of these entries into the folder `out`.
    fn unpacked(entries: &[(&str, EntryType)]) -> (tempfile::TempDir, Result<String>) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.tar.gz");
        let file = GzEncoder::new(File::create(&path).unwrap(), Default::default());
        let mut archive = tar::Builder::new(file);
        for (name, kind) in entries {
            let mut header = Header::new_old();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_entry_type(*kind);
            header.set_link_name(folder.path()).unwrap();
            header.set_size(0);
            header.set_cksum();
            archive.append(&header, &[][..]).unwrap();
        }
        archive.into_inner().unwrap().finish().unwrap();
        let digest = unpack(&path, &["src"], &folder.path().join("out"));
        (folder, digest)
    }

    #[test]
    fn the_digest_covers_the_parts_whatever_their_order_and_top_folder() {
        let digest = |names: &[&str]| {
            let files: Vec<_> = names
                .iter()
                .map(|name| (*name, EntryType::Regular))
                .collect();
            unpacked(&files).1.unwrap()
        };
        let plain = digest(&["top/src/a", "top/src/b"]);
        assert_eq!(digest(&["v1/src/b", "v1/src2/c", "v1/src/a"]), plain);
        assert_ne!(digest(&["top/src/a", "top/src/c"]), plain);
        assert_ne!(digest(&["top/src/a"]), plain);
    }

    #[test]
    fn nothing_is_written_outside_the_folder() {
        let (folder, outcome) = unpacked(&[("top/src/../../escaped", EntryType::Regular)]);
        assert!(outcome.unwrap_err().to_string().contains("leads out"));
        assert!(!folder.path().join("escaped").exists());

        let link = ("top/src/link", EntryType::Symlink);
        let (folder, _) = unpacked(&[link, ("top/src/link/escaped", EntryType::Regular)]);
        assert!(folder.path().join("out/src/link/escaped").is_file());
        assert!(!folder.path().join("escaped").exists());
    }
}
