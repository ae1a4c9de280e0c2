//! A job that is stopped and restored at random moments, on changing cores and ranks.

use fastrand::Rng;
use rove_test_cli::STOPPED;
use rove_test_cli::toolchain::Folder;
use rove_test_support::Finished;

pub struct Job<'a> {
    folder: &'a Folder,
    random: Rng,
    /// All its output so far, and its latest exit code.
    pub so_far: Finished,
}

impl<'a> Job<'a> {
    /// Runs to the first stop. The job's files will land in `disturbed`.
    pub fn start(folder: &'a Folder, seed: u64, job: &str, arguments: &str) -> Job<'a> {
        let flags = "--threads 2 --checkpoint saved --stop-after 1ms";
        let so_far = folder.rove(&format!("run {job} {flags} -- {arguments}"));
        assert_eq!(so_far.code, Some(STOPPED), "{so_far:?}");
        Job {
            folder,
            random: Rng::with_seed(seed),
            so_far,
        }
    }

    pub fn is_stopped(&self) -> bool {
        self.so_far.code == Some(STOPPED)
    }

    /// Runs to the next stop, or to the end.
    pub fn go_on(&mut self, flags: &str) {
        let (cores, time) = (self.random.u32(1..=2), self.random.u32(1..=12));
        self.restore(&format!("--cores {cores} --stop-after {time}ms {flags}"));
    }

    /// Returns all that it printed.
    pub fn finish(mut self) -> Finished {
        if self.is_stopped() {
            self.restore("");
        }
        self.so_far
    }

    pub fn finish_with_stops(mut self, stops: u32) -> Finished {
        for _ in 0..stops {
            if self.is_stopped() {
                self.go_on("");
            }
        }
        self.finish()
    }

    pub fn is_changing_world(&self) -> bool {
        let report = self.folder.rove("inspect saved --json").succeeds();
        let report: serde_json::Value = serde_json::from_str(&report).unwrap();
        !report.get("changing_from").unwrap().is_null()
    }

    fn restore(&mut self, flags: &str) {
        let part = self
            .folder
            .rove(&format!("restore saved --output disturbed {flags}"));
        self.so_far.code = part.code;
        self.so_far.stdout += &part.stdout;
        self.so_far.stderr += &part.stderr;
    }
}
