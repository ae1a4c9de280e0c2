//! Notices damage in SQLite's write-ahead log. SQLite takes the first bad frame for the log's end,
//! says nothing, and writes over the transactions behind it.
//!
//! The layout is that of <https://www.sqlite.org/fileformat2.html#walformat>.

use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use sqlx::AnyConnection;

const HEADER_BYTES: usize = 32;
const FRAME_HEADER_BYTES: usize = 24;
/// One more stands for big-endian checksums.
const MAGIC: u32 = 0x377f_0682;
const PAGE_SIZES: std::ops::RangeInclusive<usize> = 512..=65536;

/// Before SQLite opens the database. True if its log has lost committed transactions.
pub fn copy_if_damaged(database: &Path) -> Result<bool> {
    let log = with_suffix(database, "-wal");
    let is_damaged = match File::open(&log) {
        Err(error) if error.kind() == ErrorKind::NotFound => false,
        file => (file.and_then(is_damaged)).with_context(|| format!("cannot read {log:?}"))?,
    };
    if is_damaged {
        let copy = with_suffix(
            database,
            &format!(".damaged-{}", Timestamp::now().as_second()),
        );
        (fs::copy(database, &copy).and_then(|_| fs::copy(&log, with_suffix(&copy, "-wal"))))
            .with_context(|| format!("{log:?} is damaged, and cannot be copied to {copy:?}"))?;
        tracing::error!(
            "{log:?} is damaged, so the database's latest changes are missing; the files as they \
             were are kept as {copy:?}. Tokens that were revoked lately may be valid again: see \
             `rove token ls`"
        );
    }
    Ok(is_damaged)
}

/// Part of what was lost may have reached the main file, and then does not fit the rest.
pub async fn check_what_is_left(connection: &mut AnyConnection) -> Result<()> {
    let check = sqlx::query_scalar::<_, String>("PRAGMA quick_check(1)");
    let verdict = (check.fetch_one(connection).await).unwrap_or_else(|error| error.to_string());
    ensure!(
        verdict == "ok",
        "it is damaged ({verdict}): put a backup in its place, or move it away; the store keeps all jobs' work"
    );
    Ok(())
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Whether a commit of the log's present run lies behind a bad frame. Frames of earlier runs have
/// another salt, and a transaction that a crash has cut short has no commit.
fn is_damaged(log: File) -> io::Result<bool> {
    let (mut log, mut header) = (BufReader::new(log), [0; HEADER_BYTES]);
    if !fill(&mut log, &mut header)? {
        return Ok(false);
    }
    let (magic, page_bytes) = (word(&header, 0), word(&header, 8) as usize);
    let mut sum = Checksum {
        is_big_endian: magic & 1 == 1,
        words: [0; 2],
    };
    sum.add(&header[..24]);
    if magic & !1 != MAGIC || !PAGE_SIZES.contains(&page_bytes) || !sum.is_at(&header[24..]) {
        return fill(&mut log, &mut [0]);
    }
    let (mut frame, mut is_intact) = (vec![0; FRAME_HEADER_BYTES + page_bytes], true);
    while fill(&mut log, &mut frame)? {
        let is_of_this_run = frame[8..16] == header[16..24];
        sum.add(&frame[..8]);
        sum.add(&frame[FRAME_HEADER_BYTES..]);
        is_intact &= is_of_this_run && sum.is_at(&frame[16..]);
        let is_commit = word(&frame, 4) != 0;
        if !is_intact && is_of_this_run && is_commit {
            return Ok(true);
        }
    }
    Ok(false)
}

/// False at the end of the file.
fn fill(from: &mut impl Read, buffer: &mut [u8]) -> io::Result<bool> {
    match from.read_exact(buffer) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(false),
        read => read.map(|()| true),
    }
}

fn word(bytes: &[u8], at: usize) -> u32 {
    u32::from_be_bytes(std::array::from_fn(|index| bytes[at + index]))
}

struct Checksum {
    is_big_endian: bool,
    words: [u32; 2],
}

impl Checksum {
    fn add(&mut self, bytes: &[u8]) {
        for pair in bytes.as_chunks::<8>().0 {
            let [x, y] = [0, 4].map(|at| match self.is_big_endian {
                true => word(pair, at),
                false => word(pair, at).swap_bytes(),
            });
            let [first, second] = &mut self.words;
            *first = first.wrapping_add(x).wrapping_add(*second);
            *second = second.wrapping_add(y).wrapping_add(*first);
        }
    }

    fn is_at(&self, bytes: &[u8]) -> bool {
        self.words == [word(bytes, 0), word(bytes, 4)]
    }
}
