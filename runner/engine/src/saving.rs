//! A checkpoint in three steps, of which only the second needs the job to stand still.

use crate::{Error, Job, lines, snapshot};
use rove_checkpoint::{Blob, Committed, Directory, Manifest, Writer};
use std::sync::atomic::Ordering::SeqCst;

/// A checkpoint that has been begun.
pub struct Draft<'a> {
    job: &'a Job,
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

impl Job {
    /// Saves a paused part, or a job on one host that its time limit has ended. Whatever the
    /// result, the job is as it was.
    pub fn checkpoint(&self, directory: &Directory) -> Result<(Manifest, Committed), Error> {
        self.begin(directory).capture()?.commit()
    }

    /// Stores what it can while the job runs, or until `enough` says so, and returns when every
    /// part has done the same, or has paused. [`Job::pause`] must follow.
    pub fn copy_ahead<'a>(
        &'a self,
        directory: &'a Directory,
        enough: &dyn Fn() -> bool,
    ) -> Draft<'a> {
        let links = &self.part.links;
        let enough = || enough() || links.is_awaited();
        let mut draft = self.begin(directory);
        draft.begun = draft.begun.and_then(|(mut writer, module)| {
            if self.part.is_home {
                writer.copy_tree_ahead(&self.origin.workdir, &enough);
            }
            for rank in &self.ranks {
                let has_exited = || rank.has_exited.load(SeqCst);
                if !has_exited() {
                    (rank.memory).copy_ahead(&writer, &|| enough() || has_exited())?;
                }
            }
            Ok((writer, module))
        });
        links.await_ready();
        draft
    }

    fn begin<'a>(&'a self, directory: &'a Directory) -> Draft<'a> {
        let begun = directory.writer().and_then(|writer| {
            let module = writer.put_bytes(&self.origin.wasm)?;
            Ok((writer, module))
        });
        Draft {
            job: self,
            begun: begun.map_err(Error::from),
        }
    }
}

impl<'a> Draft<'a> {
    /// Stores the rest. The job must be paused.
    pub fn capture(self) -> Result<Captured<'a>, Error> {
        let job = self.job;
        let _steering = job.steering.lock();
        let (part, origin) = (&job.part, &job.origin);
        if !part.scheduler.is_paused() || !part.links.is_quiescent() {
            return Err(Error::NotPaused);
        }
        let (writer, module) = self.begun?;
        lines::show_before_saving(&job.ranks)?;
        let ranks = origin.manifest.ranks.iter();
        let mut ranks: Vec<_> = ranks.map(|rank| rank.without_blobs()).collect();
        for &index in &origin.placed {
            ranks[index as usize].absent = false;
        }
        let mut hot_bytes = 0;
        for (rank, mut saved) in job
            .ranks
            .iter()
            .zip(snapshot::save(part, &job.ranks, &writer)?)
        {
            if saved.exit.is_none() {
                // SAFETY: the part is paused and its links are quiescent, and stays so while `steering` is held.
                let (memory, hot) = unsafe { rank.memory.capture(&writer) }?;
                (saved.memory, hot_bytes) = (memory, hot_bytes + hot);
            }
            ranks[rank.index as usize] = saved;
        }
        let stdin = origin.stdin.as_ref().map(|file| writer.put_file(file));
        let manifest = Manifest {
            ranks,
            change: job.change(),
            settings: job.settings(),
            module_digest: origin.manifest.module_digest,
            module,
            running_time: part.scheduler.clock.now(),
            stdin: stdin.transpose()?,
            files: match part.is_home {
                true => writer.put_tree(&origin.workdir)?,
                false => Default::default(),
            },
            open_files: snapshot::save_open_files(part, &writer)?,
            inputs: origin.manifest.inputs.clone(),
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
