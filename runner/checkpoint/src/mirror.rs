//! Stores a memory that is in use: most of it while its threads run, and the rest once they stop.
//!
//! A window is write-protected *before* it is read, and any write from then on marks it as stale
//! again. So a copy that a write has torn is never the one that a checkpoint names.

use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

use crate::error::Result;
use crate::limits::CHUNK_BYTES;
use crate::pages::GRAIN;
use crate::watch::Watch;
use crate::{Blob, Chunk, Writer};

/// Windows copied between two looks at what has been written meanwhile.
const BATCH: usize = 32;
const MOST_PASSES: usize = 4;

/// What has been stored of one memory, which may grow but never moves, and whose pages are never
/// given back to the system.
#[derive(Default)]
pub struct Mirror {
    windows: Vec<Window>,
    length: usize,
    /// Writes cannot be noticed, so every window has to be hashed while the threads stand still.
    is_blind: bool,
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

/// Memory that other threads may write.
#[derive(Clone, Copy)]
struct Live<'a>(&'a [AtomicU64]);

impl<'a> Live<'a> {
    /// `None` unless it is whole pages of a private mapping, as a guest's memory is.
    fn new(memory: &'a [UnsafeCell<u8>]) -> Option<Self> {
        let (start, page) = (memory.as_ptr(), rustix::param::page_size());
        let is_whole = start.addr().is_multiple_of(page) && memory.len().is_multiple_of(page);
        // SAFETY: it is aligned, and the cells allow shared writes, as atomics do.
        let words = || unsafe { std::slice::from_raw_parts(start.cast(), memory.len() / 8) };
        is_whole.then(|| Self(words()))
    }

    fn copy(self, window: usize, buffer: &mut Vec<[u8; 8]>) {
        let words = self.0[window * CHUNK_BYTES / 8..].iter();
        buffer.clear();
        buffer.extend(
            (words.take(CHUNK_BYTES / 8)).map(|it| it.load(Ordering::Relaxed).to_ne_bytes()),
        );
    }
}

impl Mirror {
    /// Stores what it can while the threads run, so that [`Self::capture`] has little left to do.
    /// What they keep writing is left for that. It stops early once `enough` says so.
    pub fn copy_ahead(
        &mut self,
        writer: &Writer,
        memory: &[UnsafeCell<u8>],
        enough: &dyn Fn() -> bool,
    ) -> Result<()> {
        let Some(live) = Live::new(memory) else {
            return Ok(());
        };
        let addresses = memory.as_ptr_range();
        let addresses = addresses.start.addr()..addresses.end.addr();
        self.note_writes(writer, addresses.clone());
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
            for batch in stale.chunks(BATCH) {
                if enough() {
                    return Ok(());
                }
                let cold = batch.iter().copied().filter(|&it| !self.windows[it].is_hot);
                let cold: Vec<usize> = cold.collect();
                if cold.is_empty() {
                    continue;
                }
                let copies = cold.par_iter().map_init(Vec::new, |buffer, &index| {
                    live.copy(index, buffer);
                    writer.put_window(index * CHUNK_BYTES, buffer.as_flattened())
                });
                self.replace(&cold, copies.collect::<Result<_>>()?);
                self.note_writes(writer, addresses.clone());
            }
        }
        Ok(())
    }

    /// Stores the rest of a memory that nothing writes now. Also gives how many bytes that were.
    pub fn capture(&mut self, writer: &Writer, memory: &[u8]) -> Result<(Blob, u64)> {
        let addresses = memory.as_ptr_range();
        self.note_writes(writer, addresses.start.addr()..addresses.end.addr());
        if self.is_blind {
            let written = writer.bytes_written();
            let blob = writer.put_bytes(memory)?;
            return Ok((blob, writer.bytes_written() - written));
        }
        self.note_lost_chunks(writer);
        let stale = self.stale();
        let chunks = stale.par_iter().map(|&index| {
            let rest = &memory[index * CHUNK_BYTES..];
            writer.put_window(index * CHUNK_BYTES, &rest[..rest.len().min(CHUNK_BYTES)])
        });
        let chunks: Vec<Option<Chunk>> = chunks.collect::<Result<_>>()?;
        let bytes = chunks.iter().flatten().map(|it| u64::from(it.length)).sum();
        self.replace(&stale, chunks);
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

    fn replace(&mut self, indices: &[usize], chunks: Vec<Option<Chunk>>) {
        for (&index, chunk) in indices.iter().zip(chunks) {
            (self.windows[index].chunk, self.windows[index].is_stale) = (chunk, false);
        }
    }

    fn note_writes(&mut self, writer: &Writer, memory: std::ops::Range<usize>) {
        if self.is_blind || memory.is_empty() {
            return;
        }
        if std::mem::replace(&mut self.length, memory.len()) == 0 {
            self.is_blind = !writer.mappings.are_private_and_anonymous(memory.clone());
        }
        (self.windows).resize(memory.len().div_ceil(CHUNK_BYTES), Window::default());
        let mark = |written: std::ops::Range<usize>, is_zero: bool| {
            for offset in written.step_by(GRAIN).map(|it| it - memory.start) {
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
        let noted = Watch::get().map(|watch| watch.take_written(memory.clone(), mark));
        self.is_blind |= !matches!(noted, Some(Ok(())));
    }

    /// A checkpoint that failed has taken its chunks away, or this one goes to another folder.
    fn note_lost_chunks(&mut self, writer: &Writer) {
        let saved = self.windows.par_iter_mut().filter(|it| !it.is_stale);
        saved.for_each(|window| window.is_stale = window.chunk.is_some_and(|it| !writer.has(&it)));
    }
}
