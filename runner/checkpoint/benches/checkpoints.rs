//! Times checkpoints of one memory beside a plain write and sync of the same bytes, which is what
//! `dd conv=fsync` does. The runs alternate, and the peer runs twice as a control.

use std::fs::File;
use std::io::Write;
use std::time::Instant;

use rove_checkpoint::{Directory, Manifest, Rank};
use tempfile::TempDir;

const MEMORY_BYTES: usize = 512 << 20;
const ROUNDS: usize = 5;
const CASES: [&str; 7] = [
    "write and sync (the peer)",
    "write and sync (the control)",
    "first checkpoint",
    "1% of the chunks changed",
    "nothing changed",
    "verify and restore",
    "4 GiB with one page in use",
];

fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

fn write_and_sync(folder: &TempDir, name: &str, memory: &[u8]) {
    let mut file = File::create(folder.path().join(name)).unwrap();
    file.write_all(memory).unwrap();
    file.sync_all().unwrap();
}

fn save(directory: &Directory, memory: &[u8]) {
    let writer = directory.writer().unwrap();
    let memory = writer.put_bytes(memory).unwrap();
    let ranks = vec![Rank {
        memory,
        ..Rank::default()
    }];
    writer
        .commit(Manifest {
            ranks,
            ..Manifest::default()
        })
        .unwrap();
}

fn round(memory: &mut [u8]) -> [f64; CASES.len()] {
    let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let directory = Directory::create(folder.path().join("saved")).unwrap();
    let peer = seconds(|| write_and_sync(&folder, "peer", memory));
    let first = seconds(|| save(&directory, memory));
    let control = seconds(|| write_and_sync(&folder, "control", memory));
    memory
        .iter_mut()
        .step_by(100 << 20)
        .for_each(|byte| *byte ^= 1);
    let changed = seconds(|| save(&directory, memory));
    let unchanged = seconds(|| save(&directory, memory));
    let mut restored = vec![0; memory.len()];
    let restore = seconds(|| {
        let manifest = directory.latest().unwrap().manifest;
        directory
            .read_into(&manifest.ranks[0].memory, &mut restored)
            .unwrap();
    });
    assert!(restored == memory);
    let mut vast = vec![0; 4 << 30];
    vast[3 << 30] = 1;
    let directory = Directory::create(folder.path().join("vast")).unwrap();
    let sparse = seconds(|| save(&directory, &vast));
    [peer, control, first, changed, unchanged, restore, sparse]
}

fn main() {
    let field = (0..MEMORY_BYTES / 8).map(|cell| (cell as f64).sqrt().sin().to_le_bytes());
    let mut memory = Vec::from_iter(field).into_flattened();
    let rounds: Vec<_> = (0..ROUNDS).map(|_| round(&mut memory)).collect();
    let median = |case: usize| {
        let mut times: Vec<f64> = rounds.iter().map(|round| round[case]).collect();
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2]
    };
    println!(
        "Checkpoints of {} MiB of doubles, medians of {ROUNDS}",
        MEMORY_BYTES >> 20
    );
    for (case, name) in CASES.iter().enumerate() {
        let (time, peer) = (median(case), median(0));
        println!(
            "{name:30} {:7.1} ms {:6.2}x the peer",
            time * 1e3,
            time / peer
        );
    }
}
