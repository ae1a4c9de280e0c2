use std::collections::BTreeSet;
use std::time::Duration;

use rove_abi::mpi::Change;
use rove_settings::Settings;
use rove_settings::limits::{MAX_MEMORY, MAX_RANKS};
use serde::{Deserialize, Serialize};

use crate::error::{Result, check_size};
use crate::{Blob, Digest, Error, FileTree, Inputs, limits};

/// The version that this release writes. It reads every earlier one.
pub const FORMAT_VERSION: u32 = 2;
const MAGIC: &[u8; 8] = b"ROVECKPT";
/// Far more than a manifest nests. Unknown fields are skipped by recursion.
const MOST_NESTING: usize = 32;

/// All of a paused job. Nothing in it depends on the host.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    pub settings: Settings,
    pub module_digest: Digest,
    /// As the user gave it, before any rewriting.
    pub module: Blob,
    pub running_time: Duration,
    pub stdin: Option<Blob>,
    /// The work directory.
    pub files: FileTree,
    pub open_files: OpenFiles,
    /// What the work directory held at the very start.
    pub inputs: Inputs,
    /// By number. Those from `settings.ranks` on are leaving the world, or have left it.
    pub ranks: Vec<Rank>,
    pub change: Option<Change>,
}

/// What the host with the work directory keeps for all ranks, beside the files.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenFiles {
    /// The engine's own MessagePack: inode numbers, and which files are open.
    pub state: Blob,
    /// The content of those that have no name.
    pub unlinked: Vec<Blob>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rank {
    pub memory: Blob,
    /// Bytes of stdout and stderr since the job's start.
    pub output: [u64; 2],
    /// The engine's own MessagePack: threads, OpenMP, MPI and descriptors. Empty if the rank has
    /// not started, or has exited.
    pub state: Blob,
    pub threads: u32,
    /// This manifest is one host's part, and another host has the rank's blobs.
    pub absent: bool,
    pub exit: Option<u8>,
    /// Core time spent working rather than waiting.
    pub busy: Duration,
    /// Its calls of `MPI_Probe_adapt`.
    pub probes: u64,
    /// The engine's own MessagePack: the summary of a rank that has exited, which has no `state`.
    #[serde(default, with = "serde_bytes")]
    pub summary: Vec<u8>,
}

impl Manifest {
    pub fn to_bytes(&self) -> Vec<u8> {
        let body = rmp_serde::to_vec_named(self).expect("plain data always encodes");
        [
            MAGIC.as_slice(),
            &FORMAT_VERSION.to_le_bytes(),
            &(body.len() as u64).to_le_bytes(),
            Digest::of(&body).as_bytes(),
            &body,
        ]
        .concat()
    }

    /// Trusts nothing: every size, offset and path in the result has been checked.
    pub fn from_bytes(bytes: &[u8]) -> Result<Manifest> {
        Ok(Self::with_format_version(bytes)?.0)
    }

    pub(crate) fn with_format_version(bytes: &[u8]) -> Result<(Manifest, u32)> {
        let (body, version) = verified_body(bytes)?;
        let mut decoder = rmp_serde::Deserializer::from_read_ref(body);
        decoder.set_max_depth(MOST_NESTING);
        let manifest = Manifest::deserialize(&mut decoder).map_err(|error| {
            Error::ManifestMalformed(error.to_string().escape_debug().to_string())
        })?;
        manifest.validate()?;
        Ok((manifest, version))
    }

    /// Every chunk that a restore needs.
    pub fn chunks(&self) -> BTreeSet<Digest> {
        let chunks = self.blobs().flat_map(|blob| &blob.chunks);
        chunks.map(|chunk| chunk.digest).collect()
    }

    pub(crate) fn blobs(&self) -> impl Iterator<Item = &Blob> {
        let of_ranks = (self.ranks.iter()).flat_map(|rank| [&rank.memory, &rank.state]);
        std::iter::once(&self.module)
            .chain(&self.stdin)
            .chain(self.files.blobs())
            .chain([&self.open_files.state])
            .chain(&self.open_files.unlinked)
            .chain(of_ranks)
    }

    pub(crate) fn validate(&self) -> Result<()> {
        if !(1..=MAX_RANKS as usize).contains(&self.ranks.len()) {
            let count = self.ranks.len();
            return Err(Error::ManifestInvalid(format!("it has {count} ranks")));
        }
        self.module.validate("the module", limits::MODULE_BYTES)?;
        if let Some(stdin) = &self.stdin {
            stdin.validate("the standard input", limits::FILE_BYTES)?;
        }
        for rank in &self.ranks {
            rank.memory.validate("a memory", MAX_MEMORY)?;
            rank.state
                .validate("a rank's state", limits::BUFFER_BYTES)?;
        }
        let OpenFiles { state, unlinked } = &self.open_files;
        state.validate("the list of open files", limits::BUFFER_BYTES)?;
        for file in unlinked {
            file.validate("an unlinked file", limits::FILE_BYTES)?;
        }
        self.files.validate()
    }
}

/// The version is read before all else, since a later one may lay out the rest differently.
fn verified_body(mut bytes: &[u8]) -> Result<(&[u8], u32)> {
    if !MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())]) {
        return Err(Error::BadMagic);
    }
    take::<8>(&mut bytes)?;
    let version = u32::from_le_bytes(take(&mut bytes)?);
    match version {
        0 => return Err(Error::BadMagic),
        1..=FORMAT_VERSION => {}
        newer => return Err(Error::NewerVersion(newer)),
    }
    let length = u64::from_le_bytes(take(&mut bytes)?);
    let digest: [u8; 32] = take(&mut bytes)?;
    check_size(
        "the manifest",
        bytes.len() as u64,
        limits::MANIFEST_BYTES as u64,
    )?;
    let intact = Digest::of(bytes).as_bytes() == &digest;
    match length.cmp(&(bytes.len() as u64)) {
        std::cmp::Ordering::Equal if intact => Ok((bytes, version)),
        std::cmp::Ordering::Greater if !intact => Err(Error::ManifestCutShort),
        _ => Err(Error::ManifestDamaged),
    }
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N]> {
    let (head, rest) = bytes.split_first_chunk().ok_or(Error::ManifestCutShort)?;
    *bytes = rest;
    Ok(*head)
}
