//! Stores a memory that is in use: most of it while its threads run, and the rest once they stop.
//!
//! A window is write-protected *before* it is read, and any write from then on marks it as stale
//! again. So a copy that a write has torn is never the one that a checkpoint names.

use rayon::prelude::*;
use rove_memory::{PageMap, Source, Watch};

use crate::error::Result;
use crate::limits::CHUNK_BYTES;
use crate::pages::{GRAIN, trim_zeros};
use crate::{Blob, Chunk, Writer};

/// Windows copied between two chances to stop.
const BATCH: usize = 32;
/// How often a pass looks at what has been written meanwhile. Each look walks the whole memory.
const MOST_LOOKS: usize = 128;
const MOST_PASSES: usize = 4;

/// What has been stored of one memory, which may grow but never moves, and whose pages are never
/// given back to the system.
#[derive(Default)]
pub struct Mirror {
    windows: Vec<Window>,
    /// So many windows at the start cannot be read, and count as zeros.
    guarded: usize,
    /// Writes cannot be noticed, so every window has to be hashed while the threads stand still.
    pub(crate) is_blind: bool,
}

#[derive(Clone, Copy, Default)]
struct Window {
    /// `None` for zeros.
    chunk: Option<Chunk>,
    is_stale: bool,
    /// Written since the present pass began, and so probably again before the stop.
    is_hot: bool,
    /// A bit for each grain that has ever had a page of its own.
    used: [u64; CHUNK_BYTES / GRAIN / 64],
}

impl Mirror {
    /// For a memory whose first `bytes`, which are whole chunks, must not be touched.
    pub fn with_null_guard(bytes: usize) -> Self {
        assert!(bytes.is_multiple_of(CHUNK_BYTES));
        Self {
            guarded: bytes / CHUNK_BYTES,
            ..Self::default()
        }
    }

    /// Stores what it can while the threads run, so that [`Self::capture`] has little left to do.
    /// What they keep writing is left for that. It stops early once `enough` says so.
    pub fn copy_ahead(
        &mut self,
        writer: &Writer,
        memory: Source,
        enough: &dyn Fn() -> bool,
    ) -> Result<()> {
        self.note_writes(writer, memory);
        if self.is_blind {
            return Ok(());
        }
        self.note_lost_chunks(writer);
        let mut before = usize::MAX;
        for _ in 0..MOST_PASSES {
            let stale = self.stale();
            if stale.len() <= BATCH || stale.len() > before / 2 {
                break;
            }
            before = stale.len();
            self.windows.iter_mut().for_each(|it| it.is_hot = false);
            for stretch in stale.chunks(stale.len().div_ceil(MOST_LOOKS).max(BATCH)) {
                let cold = stretch
                    .iter()
                    .copied()
                    .filter(|&it| !self.windows[it].is_hot);
                let cold: Vec<usize> = cold.collect();
                for batch in cold.chunks(BATCH) {
                    if enough() {
                        return Ok(());
                    }
                    self.store(writer, memory, batch, None)?;
                }
                if !cold.is_empty() {
                    self.note_writes(writer, memory);
                }
            }
        }
        Ok(())
    }

    /// Stores the rest of a memory that nothing writes now. Also gives how many bytes that were.
    pub fn capture(&mut self, writer: &Writer, memory: Source) -> Result<(Blob, u64)> {
        self.note_writes(writer, memory);
        let bytes = if self.is_blind {
            let (all, before) = (
                Vec::from_iter(self.guarded..self.windows.len()),
                writer.bytes_written(),
            );
            let page_map = PageMap::covering(memory, &writer.mappings);
            self.store(writer, memory, &all, page_map.as_ref())?;
            writer.bytes_written() - before
        } else {
            self.note_lost_chunks(writer);
            let stale = self.stale();
            self.store(writer, memory, &stale, None)?;
            let chunks = stale.iter().filter_map(|&index| self.windows[index].chunk);
            chunks.map(|it| u64::from(it.length)).sum()
        };
        let blob = Blob {
            length: memory.len() as u64,
            chunks: self.windows.iter().filter_map(|it| it.chunk).collect(),
        };
        Ok((blob, bytes))
    }

    fn stale(&self) -> Vec<usize> {
        let indices = 0..self.windows.len();
        indices.filter(|&it| self.windows[it].is_stale).collect()
    }

    /// Each window is copied out first, so that the bytes that are hashed are those that are stored.
    fn store(
        &mut self,
        writer: &Writer,
        memory: Source,
        indices: &[usize],
        page_map: Option<&PageMap>,
    ) -> Result<()> {
        let chunks = indices.par_iter().map_init(Vec::new, |buffer, &index| {
            let window = memory
                .split_at(index * CHUNK_BYTES)
                .1
                .split_at(CHUNK_BYTES)
                .0;
            let touched = page_map.map_or(Some(0..window.len()), |it| it.touched(window))?;
            let data = trim_zeros(window.slice(touched.start, touched.len())?)?;
            let start = touched.start + data.start;
            buffer.clear();
            window.slice(start, data.len())?.append_to(buffer);
            writer
                .put_window(index * CHUNK_BYTES + start, buffer)
                .transpose()
        });
        let chunks: Vec<Option<Chunk>> = chunks.map(Option::transpose).collect::<Result<_>>()?;
        for (&index, chunk) in indices.iter().zip(chunks) {
            (self.windows[index].chunk, self.windows[index].is_stale) = (chunk, false);
        }
        Ok(())
    }

    fn note_writes(&mut self, writer: &Writer, memory: Source) {
        if self.windows.is_empty() && !memory.is_empty() {
            self.is_blind |= !writer.mappings.are_private_and_anonymous(memory);
        }
        (self.windows).resize(memory.len().div_ceil(CHUNK_BYTES), Window::default());
        if self.is_blind || memory.is_empty() {
            return;
        }
        let mark = |written: std::ops::Range<usize>, is_zero: bool| {
            for offset in written.step_by(GRAIN) {
                let (window, grain) = (
                    &mut self.windows[offset / CHUNK_BYTES],
                    offset % CHUNK_BYTES / GRAIN,
                );
                let (word, bit) = (&mut window.used[grain / 64], 1 << (grain % 64));
                // Copying a window reads its untouched pages, which must not make it stale. But the
                // kernel may also swap a page that the guest has cleared for its shared one.
                if !is_zero || *word & bit != 0 {
                    *word |= bit;
                    (window.is_stale, window.is_hot) = (true, true);
                }
            }
        };
        let noted = Watch::get().map(|watch| watch.take_written(memory, mark));
        self.is_blind |= !matches!(noted, Some(Ok(())));
    }

    /// A checkpoint that failed has taken its chunks away, or this one goes to another folder.
    fn note_lost_chunks(&mut self, writer: &Writer) {
        let saved = self.windows.par_iter_mut().filter(|it| !it.is_stale);
        saved.for_each(|window| window.is_stale = window.chunk.is_some_and(|it| !writer.has(&it)));
    }
}
