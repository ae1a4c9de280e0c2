//! Compiled code on disk. The cache only saves time, so whatever goes wrong with it is a miss.
//!
//! An entry is the SHA-256 of the rest, the layout and the module's description in MessagePack,
//! and wasmtime's own serialization.

use crate::compiler::Code;
use crate::limits;
use rove_checkpoint::Digest;
use rove_rewrite::Site;
use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use wasmtime::{Engine, Module};

const SUFFIX: &str = "code";

/// The place of one entry.
pub struct Cache {
    folder: PathBuf,
    path: PathBuf,
}

impl Cache {
    /// `None` unless only this user can write to the folder: its entries run as machine code.
    pub fn open(folder: &Path, engine: &Engine, module: &Digest, sites: &[Site]) -> Option<Self> {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(folder)
            .ok()?;
        let metadata = fs::metadata(folder).ok()?;
        if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o022 != 0 {
            return None;
        }
        // Another build of Rove may rewrite differently, or let other imports pause.
        let build = fs::metadata("/proc/self/exe").ok()?;
        let mut settings = DefaultHasher::new();
        (rove_rewrite::VERSION, build.size(), build.mtime(), sites).hash(&mut settings);
        engine.precompile_compatibility_hash().hash(&mut settings);
        let path = folder.join(format!("{module}-{:016x}.{SUFFIX}", settings.finish()));
        Some(Self {
            folder: folder.into(),
            path,
        })
    }

    pub fn load(&self, engine: &Engine) -> Option<Code> {
        let body = self.read()?;
        let mut rest = body.as_slice();
        let (layout, info) = rmp_serde::from_read(&mut rest).ok()?;
        // SAFETY: `store` wrote these bytes, as the digest and the folder's owner show.
        let module = unsafe { Module::deserialize(engine, rest) }.ok()?;
        Some(Code {
            module,
            layout,
            info,
        })
    }

    pub fn store(&self, code: &Code) {
        if let (Ok(mut body), Ok(module)) = (
            rmp_serde::to_vec(&(&code.layout, &code.info)),
            code.module.serialize(),
        ) {
            body.extend(module);
            let _ = self.write(&body);
        }
        let _ = self.evict();
    }

    pub fn copy_to(&self, other: &Cache) -> Option<()> {
        other.write(&self.read()?).ok()?;
        let _ = other.evict();
        Some(())
    }

    /// What follows the digest, if it is intact. That counts as a use.
    fn read(&self) -> Option<Vec<u8>> {
        let mut entry = fs::read(&self.path).ok()?;
        let (digest, body) = entry.split_first_chunk::<32>()?;
        if Digest::of(body).as_bytes() != digest {
            return None;
        }
        let _ = File::open(&self.path).and_then(|file| file.set_modified(SystemTime::now()));
        entry.drain(..32);
        Some(entry)
    }

    fn write(&self, body: &[u8]) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::with_suffix_in(format!(".{SUFFIX}"), &self.folder)?;
        file.write_all(Digest::of(body).as_bytes())?;
        file.write_all(body)?;
        file.persist(&self.path)?;
        Ok(())
    }

    fn evict(&self) -> io::Result<()> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(&self.folder)? {
            let path = entry?.path();
            if path.extension().is_some_and(|suffix| suffix == SUFFIX) {
                let metadata = fs::metadata(&path)?;
                entries.push((metadata.modified()?, metadata.len(), path));
            }
        }
        entries.sort_unstable();
        let mut kept = 0;
        for (_, size, path) in entries.into_iter().rev() {
            kept += size;
            if kept > limits::CODE_CACHE_BYTES && path != self.path {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}
