//! The time and the memory that the `rove` command takes for a job, and for one of ten times the size.

use rove_test_engine::measure::{median, show, verdict};
use rove_test_support::{Running, build_guest_with, repository, scratch, wait_until};
use rustix::process::Signal;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

const MIB: f64 = (1 << 20) as f64;
const ROUNDS: usize = 3;
/// Rove's own memory may be this much, and this share of the guest's.
const OWN_AT_MOST: (f64, f64) = (64.0 * MIB, 0.05);

#[derive(Clone, Copy)]
struct Size {
    mebibytes: u32,
    files: u32,
    threads: u32,
    ranks: u32,
    /// Copies of `ballast.c`, whose compiling then counts.
    ballast: u32,
}

const SMALLEST: Size = Size {
    mebibytes: 0,
    files: 0,
    threads: 2,
    ranks: 1,
    ballast: 0,
};

type Scale = fn(u32) -> Size;

#[rustfmt::skip]
const SCALES: [(&str, u32, Scale); 5] = [
    ("MiB", 300, |mebibytes| Size { mebibytes, ..SMALLEST }),
    ("threads", 32, |threads| Size { threads, ..SMALLEST }),
    ("ranks", 100, |ranks| Size { ranks, threads: 1, ..SMALLEST }),
    ("files", 2000, |files| Size { files, ..SMALLEST }),
    ("ballasts", 10, |ballast| Size { ballast, ..SMALLEST }),
];

/// Seconds to start, to take a checkpoint and to restore; and the most bytes that were held by then.
type Costs = [f64; 6];

fn module(ballast: u32) -> PathBuf {
    let object = build_guest_with(&repository("tests/bench/guests/ballast.c"), &["-O2", "-c"]);
    let copy = |number| {
        let copy = scratch("ballast").join(format!("{number}.o"));
        fs::copy(&object, &copy).unwrap();
        copy.to_str().unwrap().to_owned()
    };
    let copies: Vec<String> = (0..ballast).map(copy).collect();
    let flags = ["-O2", "-fopenmp"].into_iter();
    let flags: Vec<&str> = flags.chain(copies.iter().map(String::as_str)).collect();
    build_guest_with(&repository("tests/bench/guests/sized.c"), &flags)
}

/// With its page tables.
fn peak_bytes(job: &Running) -> f64 {
    let status = fs::read_to_string(format!("/proc/{}/status", job.child.id())).unwrap();
    let kibibytes = |line: &str| {
        let value = line
            .strip_prefix("VmHWM:")
            .or(line.strip_prefix("VmPTE:"))?;
        value.trim_end_matches("kB").trim().parse::<f64>().ok()
    };
    1024.0 * status.lines().filter_map(kibibytes).sum::<f64>()
}

fn until_it_prints(command: &mut Command) -> (Running, f64) {
    let start = Instant::now();
    let mut job = Running::start(command);
    wait_until("the job's first line", || {
        assert_eq!(job.code(), None);
        (!job.stdout_bytes().is_empty()).then_some(())
    });
    (job, start.elapsed().as_secs_f64())
}

fn costs(module: &Path, size: Size) -> Costs {
    let folder = tempfile::tempdir_in(scratch("sizes")).unwrap();
    let rove = |verb| {
        let mut command = Command::new(rove_test_support::rove());
        command.current_dir(&folder).env("TMPDIR", folder.path());
        if size.ballast > 0 {
            command.env("ROVE_CACHE", folder.path().join("cache"));
        }
        command.args([verb, "--cores", "2"]);
        command
    };
    let [mebibytes, files, threads, ranks] =
        [size.mebibytes, size.files, size.threads, size.ranks].map(|it| it.to_string());
    let (job, start) = until_it_prints(
        (rove("run").arg(module))
            .args(["--threads", &threads, "--ranks", &ranks])
            .args(["--checkpoint", "saved", "--", &mebibytes, &files]),
    );
    let (running, asked) = (peak_bytes(&job), Instant::now());
    job.signal(Signal::USR1);
    let manifest = folder.path().join("saved/manifest-00000001");
    wait_until("a checkpoint", || manifest.exists().then_some(()));
    let (checkpoint, saving) = (asked.elapsed().as_secs_f64(), peak_bytes(&job));
    drop(job);
    let (job, restore) = until_it_prints(rove("restore").arg("saved"));
    [
        start,
        checkpoint,
        restore,
        running,
        saving,
        peak_bytes(&job),
    ]
}

fn medians<const N: usize>(sizes: [Size; N]) -> [Costs; N] {
    let modules = sizes.map(|size| module(size.ballast));
    // This one compiles.
    costs(&module(0), SMALLEST);
    let round = |_| std::array::from_fn(|which| costs(&modules[which], sizes[which]));
    let rounds: Vec<[Costs; N]> = (0..ROUNDS).map(round).collect();
    let column = |which: usize, cost: usize| rounds.iter().map(|it| it[which][cost]).collect();
    std::array::from_fn(|which| std::array::from_fn(|cost| median(column(which, cost))))
}

pub fn tenfold() {
    println!("\nJobs of ten times the size: time, and peak memory in MiB");
    println!(
        "{:<18}{:>12}{:>12}{:>12}{:>9}{:>9}{:>9}",
        "", "start", "checkpoint", "restore", "running", "saving", "restored"
    );
    for (unit, usual, scale) in SCALES {
        let amounts = [usual, 10 * usual];
        for (amount, costs) in amounts.into_iter().zip(medians(amounts.map(scale))) {
            let label = match scale(amount).ballast {
                0 => format!("{amount} {unit}"),
                copies => {
                    let bytes = fs::metadata(module(copies)).unwrap().len();
                    format!("{:.1} MiB of code", bytes as f64 / MIB)
                }
            };
            print!("{label:<18}");
            (costs[..3].iter()).for_each(|&seconds| print!("{:>12}", show(seconds)));
            (costs[3..].iter()).for_each(|bytes| print!("{:>9.0}", bytes / MIB));
            println!();
        }
    }
}

pub fn own_memory() {
    println!("\nRove's own memory, beyond what the guest has filled, in MiB");
    println!(
        "{:<10}{:>9}{:>9}{:>9}{:>9}",
        "guest", "running", "saving", "restored", "at most"
    );
    let sizes = [1, 1024].map(|mebibytes| Size {
        mebibytes,
        ..SMALLEST
    });
    for (size, costs) in sizes.iter().zip(medians(sizes)) {
        let guest = f64::from(size.mebibytes) * MIB;
        let most = OWN_AT_MOST.0 + OWN_AT_MOST.1 * guest;
        print!("{:<10}", size.mebibytes);
        (costs[3..].iter()).for_each(|bytes| print!("{:>9.0}", (bytes - guest) / MIB));
        let is_met = costs[3..].iter().all(|bytes| bytes - guest <= most);
        println!("{:>9.0}  {}", most / MIB, verdict(is_met));
    }
}
