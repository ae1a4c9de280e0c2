//! One job's stdout and stderr. They are always read and written on the server's disk; with a
//! bucket, that is a copy, which is fetched when it is needed and sent on as it grows.
//!
//! A rollback's [`Cut`] is stored in the database, and made here before the logs are next used.
//! The file `cut` says for which attempt that was last done.

mod cache;
mod shipping;

use std::collections::HashMap;
use std::fs;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::time::Instant;

use bytes::Bytes;
use parking_lot::Mutex;
use rove_protocol::rest::Stream;
use rove_protocol::{Attempt, JobId};
use tempfile::TempDir;

pub use self::cache::LogCache;
use self::shipping::Head;
use super::blobs::Blobs;
use super::folder::{Folder, blocking, sync};
use super::job_key;
use crate::core::JobRecord;
use crate::limits::LOG_IDLE_TIME;
use crate::logs::{Appended, Cut, Index, Journal, Lengths, Lines, Log, Window};

const CUT_FILE: &str = "cut";
/// What any job's logs count for in the cache, which bounds their number too.
const LEAST_CACHED_BYTES: u64 = 16 << 10;

/// What all jobs' logs use.
struct Shared {
    blobs: Arc<Blobs>,
    local: Arc<Folder>,
    cuts: Mutex<HashMap<JobId, Arc<Cut>>>,
}

pub struct Logs {
    id: JobId,
    shared: Arc<Shared>,
    is_journal: bool,
    /// Its job has ended, so it takes nothing more unless that is resumed.
    is_sealed: AtomicBool,
    open: Arc<tokio::sync::Mutex<Option<Open>>>,
    indexes: [Mutex<(Attempt, Index)>; 2],
    last_use: Mutex<Instant>,
    /// Counts what may have made the disk differ from the bucket.
    changes: AtomicU64,
    shipped_changes: AtomicU64,
    /// What the bucket has, if that is known.
    shipped: tokio::sync::Mutex<Option<Head>>,
    /// As they were last fetched or sent.
    bytes: AtomicU64,
    /// What was added since the job's stored bytes were last brought up to date.
    uncounted: AtomicU64,
}

struct Open {
    streams: [Log; 2],
    /// No earlier attempt may add to them.
    cut: Attempt,
    has_synced_names: bool,
}

pub enum Text {
    Plain(PathBuf),
    Journal(Lines),
}

impl Logs {
    fn new(id: JobId, is_journal: bool, shared: Arc<Shared>) -> Self {
        Self {
            id,
            shared,
            is_journal,
            is_sealed: true.into(),
            open: Arc::default(),
            indexes: [(); 2].map(|()| (Attempt(0), Index::default()).into()),
            last_use: Instant::now().into(),
            changes: 0.into(),
            shipped_changes: 0.into(),
            shipped: None.into(),
            bytes: 0.into(),
            uncounted: 0.into(),
        }
    }

    pub(super) fn follow_state(&self, job: &JobRecord) {
        self.is_sealed.store(job.state().has_ended(), SeqCst);
    }

    pub(super) fn seal(&self) {
        self.is_sealed.store(true, SeqCst);
    }

    fn is_idle(&self) -> bool {
        self.last_use.lock().elapsed() > LOG_IDLE_TIME
    }

    fn cached_bytes(&self) -> u64 {
        self.bytes.load(SeqCst).max(LEAST_CACHED_BYTES)
    }

    /// Gives the bytes that were added since the last call.
    pub fn take_uncounted(&self) -> u64 {
        self.uncounted.swap(0, SeqCst)
    }

    fn folder(&self) -> PathBuf {
        self.shared.local.path(&job_key(self.id, ""))
    }

    async fn with<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self, &mut Open) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let mut slot = self.open.clone().lock_owned().await;
        *self.last_use.lock() = Instant::now();
        let (local, key) = (&self.shared.local, job_key(self.id, ""));
        let fetched =
            match slot.is_none() && self.shared.blobs.is_remote() && local.size(&key)?.is_none() {
                true => Some(self.fetch().await?),
                false => None,
            };
        let logs = self.clone();
        blocking(move || {
            logs.shared.local.while_present(|| {
                // After a failure, only the files can tell what they hold, so they are opened anew.
                let mut open = match slot.take() {
                    Some(open) => open,
                    None => logs.open_files(fetched)?,
                };
                let cut = logs.shared.cuts.lock().get(&logs.id).cloned();
                if let Some(cut) = cut.filter(|cut| cut.attempt > open.cut) {
                    logs.changes.fetch_add(1, SeqCst);
                    open.cut_back(&cut, &logs.shared.local, logs.id)?;
                }
                let done = work(&logs, &mut open)?;
                *slot = Some(open);
                Ok(done)
            })
        })
        .await
    }

    fn open_files(&self, fetched: Option<TempDir>) -> io::Result<Open> {
        match fetched {
            Some(fetched) => fs::rename(fetched.path(), self.folder())?,
            // The last server may not have sent all of it.
            None => drop(self.changes.fetch_add(1, SeqCst)),
        }
        self.shared.local.make_folder(&self.folder())?;
        let log = |stream| Log::open(&self.folder(), stream, self.is_journal);
        let cut = self.shared.local.get(&job_key(self.id, CUT_FILE))?;
        let cut = cut.map(|json| serde_json::from_slice(&json)).transpose()?;
        Ok(Open {
            streams: [log(Stream::Stdout)?, log(Stream::Stderr)?],
            cut: cut.unwrap_or(Attempt(0)),
            has_synced_names: false,
        })
    }

    /// Makes sure that the bucket will get what the disk has.
    pub async fn take_up(self: &Arc<Self>) -> io::Result<()> {
        self.with(|_, _| Ok(())).await
    }

    /// None if the job has ended or gone back since the attempt passed the fence.
    pub async fn append(
        self: &Arc<Self>,
        attempt: Attempt,
        stream: Stream,
        pieces: Bytes,
    ) -> io::Result<Option<Appended>> {
        self.with(move |logs, open| {
            if attempt < open.cut || logs.is_sealed.load(SeqCst) {
                return Ok(None);
            }
            logs.changes.fetch_add(1, SeqCst);
            let appended = open.streams[stream as usize].append(&pieces)?;
            logs.uncounted.fetch_add(appended.stored_bytes, SeqCst);
            Ok(Some(appended))
        })
        .await
    }

    /// The attempt for which they were last cut back, and their lengths.
    pub(super) async fn extent(self: &Arc<Self>) -> io::Result<(Attempt, [Lengths; 2])> {
        self.with(|_, open| {
            let [stdout, stderr] = &mut open.streams;
            Ok((open.cut, [stdout.lengths()?, stderr.lengths()?]))
        })
        .await
    }

    /// Makes the logs durable, and gives lengths that are.
    pub async fn sync(self: &Arc<Self>) -> io::Result<[Lengths; 2]> {
        let look = self.with(|logs, open| {
            let [stdout, stderr] = &mut open.streams;
            let mut paths = vec![stdout.path().to_owned(), stderr.path().to_owned()];
            if !open.has_synced_names {
                paths.extend([logs.folder(), logs.shared.local.path("jobs")]);
            }
            Ok(([stdout.lengths()?, stderr.lengths()?], paths))
        });
        let (lengths, paths) = look.await?;
        let syncs = paths.into_iter().map(|path| {
            let local = self.shared.local.clone();
            blocking(move || local.while_present(|| sync(&path)))
        });
        tokio::try_join!(futures_util::future::try_join_all(syncs), self.ship())?;
        if let Some(open) = &mut *self.open.lock().await {
            open.has_synced_names = true;
        }
        Ok(lengths)
    }

    /// The text from the window's offset on, and its whole length now. Hold `self` while reading.
    pub async fn read(self: &Arc<Self>, stream: Stream, window: Window) -> io::Result<(Text, u64)> {
        let look = self.with(move |_, open| {
            let path = open.streams[stream as usize].path();
            let journal = Journal::open(path)?;
            Ok((journal.size()?, journal, open.cut))
        });
        let (size, journal, cut) = look.await?;
        if !self.is_journal {
            return Ok((Text::Plain(journal.path().into()), size));
        }
        let logs = self.clone();
        // Outside the files' lock: the first reader of a long journal must not hold up its job.
        blocking(move || {
            let mut index = logs.indexes[stream as usize].lock();
            if index.0 != cut {
                *index = (cut, Index::default());
            }
            let (lines, length) = index.1.open(journal, size, window)?;
            Ok((Text::Journal(lines), length))
        })
        .await
    }
}

impl Open {
    /// Ranks beyond the cut's lengths keep nothing.
    fn cut_back(&mut self, cut: &Cut, local: &Folder, id: JobId) -> io::Result<()> {
        for (stream, log) in self.streams.iter_mut().enumerate() {
            log.cut(|rank| cut.lengths.get(rank as usize).map_or(0, |it| it[stream]))?;
        }
        local.put(&job_key(id, CUT_FILE), cut.attempt.to_string().as_bytes())?;
        local.settle(&job_key(id, ""))?;
        self.cut = cut.attempt;
        Ok(())
    }
}
