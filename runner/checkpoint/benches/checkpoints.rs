//! Times checkpoints of 1 GiB that does not compress, beside `dd` and `openssl`. The runs alternate,
//! and each peer runs twice as a control.

use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Instant;

use rove_checkpoint::{Directory, Manifest, Mirror, Rank};
use rove_memory::{Mapping, Span};
use tempfile::TempDir;

const BYTES: usize = 1 << 30;
const PIECE: usize = 1 << 20;
const ROUNDS: usize = 5;
/// A name, and the most that it may be.
const RATIOS: [(&str, Option<f64>); 6] = [
    ("first checkpoint ÷ dd conv=fsync", Some(2.0)),
    ("  control", None),
    ("next, 1% changed ÷ first, in time", Some(0.1)),
    ("  in bytes", Some(0.05)),
    ("verified restore ÷ openssl dgst", Some(1.5)),
    ("  control", None),
];

fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::fill(&mut bytes);
    bytes
}

fn timed<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let start = Instant::now();
    let result = work();
    (start.elapsed().as_secs_f64(), result)
}

fn run(folder: &TempDir, line: &str) -> f64 {
    let mut words = line.split(' ');
    let mut command = Command::new(words.next().unwrap());
    command
        .args(words)
        .current_dir(folder)
        .stdout(Stdio::null());
    timed(|| assert!(command.status().unwrap().success())).0
}

/// Gives the bytes that it wrote.
fn save(directory: &Directory, mirror: &mut Mirror, memory: Span) -> f64 {
    let writer = directory.writer().unwrap();
    let memory = mirror.capture(&writer, memory.into()).unwrap().0;
    let ranks = vec![Rank {
        memory,
        ..Rank::default()
    }];
    let manifest = Manifest {
        ranks,
        ..Manifest::default()
    };
    writer.commit(manifest).unwrap().bytes_written as f64
}

/// Both sides of each ratio.
fn round(folder: &TempDir, memory: Span) -> [(f64, f64); RATIOS.len()] {
    let dd = || {
        let seconds = run(folder, "dd if=data of=copy bs=1M conv=fsync status=none");
        std::fs::remove_file(folder.path().join("copy")).unwrap();
        seconds
    };
    let openssl = || run(folder, "openssl dgst -sha256 data");
    let saved = TempDir::new_in(folder).unwrap();
    let (directory, mut mirror) = (Directory::create(&saved).unwrap(), Mirror::default());
    let peer = dd();
    let (first, first_bytes) = timed(|| save(&directory, &mut mirror, memory));
    let control = dd();
    memory
        .split_at(BYTES / 3)
        .1
        .copy_from(&noise(BYTES / 100)[..]);
    let (next, next_bytes) = timed(|| save(&directory, &mut mirror, memory));
    let hashing = openssl();
    let (restored, directory) = (
        Mapping::new(BYTES).unwrap(),
        Directory::open(&saved).unwrap(),
    );
    let load =
        |manifest: &Manifest| directory.read_into(&manifest.ranks[0].memory, restored.span());
    let (restore, _) = timed(|| directory.latest_with(load).unwrap());
    let mut pieces = restored.span().chunks(PIECE).zip(memory.chunks(PIECE));
    assert!(pieces.all(|(restored, saved)| restored.to_vec() == saved.to_vec()));
    [
        (first, peer),
        (control, peer),
        (next, first),
        (next_bytes / 1e9, first_bytes / 1e9),
        (restore, hashing),
        (openssl(), hashing),
    ]
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() {
    let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let mut data = std::fs::File::create(folder.path().join("data")).unwrap();
    data.write_all(&noise(BYTES)).unwrap();
    data.sync_all().unwrap();
    let rounds = [(); ROUNDS].map(|()| {
        let memory = Mapping::new(BYTES).unwrap();
        for piece in memory.span().chunks(PIECE) {
            piece.copy_from(&noise(PIECE)[..]);
        }
        round(&folder, memory.span())
    });
    println!("\nCheckpoints of 1 GiB, in seconds or GB: medians of {ROUNDS}");
    for (line, (name, at_most)) in RATIOS.into_iter().enumerate() {
        let pairs = || rounds.iter().map(|round| round[line]);
        let (own, peer) = (
            median(pairs().map(|it| it.0)),
            median(pairs().map(|it| it.1)),
        );
        let ratio = median(pairs().map(|it| it.0 / it.1));
        let verdict = at_most.map_or(String::new(), |most| {
            format!(
                "at most {most}: {}",
                if ratio <= most { "met" } else { "MISSED" }
            )
        });
        println!("{name:36}{own:7.3}{peer:7.3}{ratio:7.3}  {verdict}");
    }
}
