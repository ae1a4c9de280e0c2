//! Driving `guests/rounds.c`, and checking it against an undisturbed run.

use rove_protocol::rest::{Job, JobState};

use super::{Grid, guest, until};

pub fn sorted_lines(text: &str) -> Vec<&str> {
    let mut lines: Vec<&str> = text.lines().collect();
    lines.sort_unstable();
    lines
}

pub fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

impl Grid {
    /// Returns once `guests/rounds.c` is under way.
    pub fn start_rounds(&self, flags: &str, args: &[&str]) -> String {
        self.write("seed.txt", "read by every rank\n");
        let id = self.submit("rounds", &words(&format!("{flags} --input seed.txt")), args);
        self.until_job(&id, |job| job.state == JobState::Running);
        self.until_more_output(&id);
        id
    }

    #[track_caller]
    pub fn until_attempt_runs(&self, id: &str, attempt: u32) -> Job {
        self.until_job(id, |job| {
            job.state == JobState::Running && job.attempt.0 >= attempt
        })
    }

    #[track_caller]
    pub fn rank_log(&self, id: &str, rank: u32) -> String {
        self.rove(&["logs", id, "--rank", &rank.to_string()])
            .succeeds()
    }

    /// Compares each rank's output, and the files, with those of an undisturbed run on one host.
    #[track_caller]
    pub fn stop_and_verify_rounds(&self, id: &str) -> String {
        let ranks = self.stop(id).ranks;
        self.rove(&["wait", id]).succeeds();
        let first = self.rank_log(id, 0);
        let count = first.trim_end().rsplit_once("rounds: ").unwrap().1;
        let flags = format!("-n {ranks} -c 1 --input seed.txt --output reference -- {count}");
        let reference = self
            .rove(&[&["run", &guest("rounds")], &words(&flags)[..]].concat())
            .succeeds();
        assert_eq!(sorted_lines(&self.logs(id)), sorted_lines(&reference));
        self.rove(&["fetch", id]).succeeds();
        let same_file = |name: &str| {
            let read = |folder| self.read(&format!("{folder}/shared/{name}.txt"));
            assert_eq!(read("rounds.out"), read("reference"), "{name}");
        };
        same_file("turns");
        for rank in 0..ranks {
            let is_its = |line: &&str| line.starts_with(&format!("rank {rank} "));
            assert!(
                self.rank_log(id, rank)
                    .lines()
                    .eq(reference.lines().filter(is_its))
            );
            same_file(&format!("rank{rank}"));
        }
        reference
    }

    /// Waits for `count` more lines from a rank.
    #[track_caller]
    pub fn until_more_lines(&self, id: &str, rank: u32, count: usize) -> String {
        let enough = self.rank_log(id, rank).lines().count() + count;
        until("more lines", || {
            Some(self.rank_log(id, rank)).filter(|log| log.lines().count() >= enough)
        })
    }
}
