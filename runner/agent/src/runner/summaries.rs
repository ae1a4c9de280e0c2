//! Leaves the summary of this host's part in the folder, from where the agent sends it.

use std::fs;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use rove_engine::Job;

use super::tell;
use crate::limits::{FIRST_SUMMARY, SUMMARY_PERIOD, SUMMARY_RESTS};
use crate::pipe::{News, Start};

pub struct Summaries {
    job: Arc<Job>,
    /// Locked while one is made, so that the last is the newest.
    start: Mutex<Start>,
}

impl Summaries {
    /// Goes on for as long as the process lives.
    pub fn begin(job: Arc<Job>, start: Start) -> Arc<Self> {
        let start = Mutex::new(start);
        let summaries = Arc::new(Self { job, start });
        let periodic = summaries.clone();
        std::thread::spawn(move || {
            let (mut pause, mut last) = (FIRST_SUMMARY, periodic.job.running_time());
            loop {
                std::thread::sleep(pause);
                let (now, began) = (periodic.job.running_time(), Instant::now());
                if std::mem::replace(&mut last, now) != now {
                    periodic.write();
                    let _ = tell(&News::Summarized);
                    pause = SUMMARY_PERIOD.max(began.elapsed() * SUMMARY_RESTS);
                }
            }
        });
        summaries
    }

    /// A job must not suffer for its summary, so a failure only leaves the last one.
    pub fn write(&self) {
        let start = self.start.lock();
        let mut summary = self.job.summary();
        if summary.ranks.is_empty() {
            return;
        }
        for host in &mut summary.hosts {
            (host.name, host.speed) = (start.host.clone(), start.speed);
        }
        let path = start.folder.summary();
        let partial = path.with_extension("partial");
        let _ = fs::write(&partial, summary.to_json()).and_then(|()| fs::rename(partial, path));
    }
}
