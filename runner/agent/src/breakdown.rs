//! Who is to blame when a run gives no result.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use rove_protocol::link::Blame;
use serde::{Deserialize, Serialize};

/// An error of any other type is the host's.
#[derive(Debug, Clone, Serialize, Deserialize, thiserror::Error)]
#[error("{cause}")]
pub struct Breakdown {
    pub blame: Blame,
    pub cause: String,
}

impl Breakdown {
    /// It may be the job's own doing. That counts only if the host then passes its check.
    pub fn of_job(cause: String) -> Self {
        let blame = Blame::Job;
        Self { blame, cause }
    }

    pub fn from_error(error: &anyhow::Error) -> Self {
        Self {
            blame: error
                .downcast_ref()
                .map_or(Blame::Host, |it: &Self| it.blame),
            cause: format!("{error:#}"),
        }
    }
}

/// Tells a process that the kernel has killed for memory from one that died otherwise.
pub struct OomWatch {
    earlier_oom_kills: Option<u64>,
}

impl OomWatch {
    /// Before the process starts.
    pub fn new() -> Self {
        Self {
            earlier_oom_kills: oom_kills(),
        }
    }

    pub fn examine(&self, process: &str, status: ExitStatus) -> Breakdown {
        match status.signal() == Some(libc::SIGKILL) && oom_kills() > self.earlier_oom_kills {
            true => Breakdown {
                blame: Blame::Memory,
                cause: format!("its {process} was killed for want of memory"),
            },
            false => Breakdown::of_job(format!("its {process} died ({status})")),
        }
    }
}

/// Over the whole machine, and so also by the limit of any cgroup.
fn oom_kills() -> Option<u64> {
    let counters = std::fs::read_to_string("/proc/vmstat").ok()?;
    let count = counters.lines().find_map(|it| it.strip_prefix("oom_kill "));
    count?.parse().ok()
}
