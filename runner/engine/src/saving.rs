//! A checkpoint in three steps, of which only the second needs the job to stand still.

use crate::part::Part;
use crate::{Error, output, snapshot};
use rove_checkpoint::{Blob, Committed, Directory, Manifest, Writer};

/// A checkpoint that has been begun.
pub struct Draft<'a> {
    part: &'a Part,
    /// With the module. An error waits here, since every part must still pause with the others.
    begun: Result<(Writer<'a>, Blob), Error>,
}

/// All of a part at one moment. The job may go on while it is committed.
pub struct Captured<'a> {
    manifest: Manifest,
    writer: Writer<'a>,
    /// The memory that had to be stored while the job stood still.
    pub hot_bytes: u64,
}

impl<'a> Draft<'a> {
    pub(crate) fn begin(part: &'a Part, directory: &'a Directory) -> Self {
        let begun = part.workdir.path().and_then(|_| {
            let writer = directory.writer()?;
            let module = writer.put_bytes(&part.programs.wasm)?;
            Ok((writer, module))
        });
        Self { part, begun }
    }

    pub(crate) fn copy_ahead(self, enough: &dyn Fn() -> bool) -> Self {
        let (part, links) = (self.part, &self.part.services.links);
        let enough = || enough() || links.is_awaited();
        let begun = self.begun.and_then(|(mut writer, module)| {
            if part.services.is_home {
                writer.copy_tree_ahead(part.workdir.path()?, &enough);
            }
            for rank in part.live_ranks() {
                (rank.memory).copy_ahead(&writer, &|| enough() || rank.has_exited())?;
            }
            Ok((writer, module))
        });
        links.await_ready();
        Self { part, begun }
    }

    /// Stores the rest. The job must be paused.
    pub fn capture(self) -> Result<Captured<'a>, Error> {
        let (part, services) = (self.part, &self.part.services);
        let _transition = part.transition.lock();
        if !services.scheduler.is_paused() || !services.links.is_quiescent() {
            return Err(Error::NotPaused);
        }
        let (writer, module) = self.begun?;
        output::show_before_saving(part)?;
        let ranks = part.manifest.ranks.iter();
        let mut ranks: Vec<_> = ranks.map(|rank| rank.without_blobs()).collect();
        for id in &part.placed {
            ranks[id.index()].absent = false;
        }
        let (mut threads, mut hot_bytes) = (snapshot::threads(part)?, 0);
        for rank in &part.ranks {
            let threads = threads.remove(&rank.id).unwrap_or_default();
            let mut saved = snapshot::rank(rank, threads, &writer)?;
            if saved.exit.is_none() {
                // No thread runs and no packet is delivered while `transition` is held.
                let (memory, hot) = rank.memory.capture(&writer)?;
                (saved.memory, hot_bytes) = (memory, hot_bytes + hot);
            }
            ranks[rank.id.index()] = saved;
        }
        let stdin = part.stdin.as_ref().map(|file| writer.put_file(file));
        let (files, open_files) = snapshot::files(part, &writer)?;
        let manifest = Manifest {
            ranks,
            change: part.change(),
            settings: part.settings(),
            module_digest: part.manifest.module_digest,
            module,
            running_time: services.scheduler.clock.now(),
            stdin: stdin.transpose()?,
            files,
            open_files,
            inputs: part.manifest.inputs.clone(),
        };
        Ok(Captured {
            manifest,
            writer,
            hot_bytes,
        })
    }
}

impl Captured<'_> {
    /// Makes it the folder's newest checkpoint.
    pub fn commit(self) -> Result<(Manifest, Committed), Error> {
        let committed = self.writer.commit(&self.manifest)?;
        Ok((self.manifest, committed))
    }
}
