//! Resource limits, and giving up what a process has inherited.

use std::io;

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::{CapabilitySet, CapabilitySets, capabilities, set_capabilities};

use crate::limits::{RUNNER_DESCRIPTORS, SPOOL_BYTES};

pub fn limit(disk_bytes: u64, memory_bytes: Option<u64>) -> io::Result<()> {
    // Whoever started the agent may have left some open. A kernel before 5.9 lacks the call.
    // SAFETY: it takes no pointer, and nothing in this process owns such a descriptor yet.
    unsafe { libc::syscall(libc::SYS_close_range, 3, libc::c_uint::MAX, 0) };
    // When memory runs out, the kernel is to take a job, not the agent with all its jobs.
    let _ = std::fs::write("/proc/self/oom_score_adj", "500");
    for (resource, most) in [
        (Resource::Core, 0),
        (Resource::Data, memory_bytes.unwrap_or(libc::RLIM_INFINITY)),
        (Resource::Fsize, disk_bytes.saturating_add(SPOOL_BYTES)),
        (Resource::Nofile, RUNNER_DESCRIPTORS),
    ] {
        let now = getrlimit(resource);
        let lower = |limit: Option<u64>| Some(limit.unwrap_or(most).min(most));
        let (current, maximum) = (lower(now.current), lower(now.maximum));
        setrlimit(resource, Rlimit { current, maximum })?;
    }
    // Root could raise the limits again. It may need these two to reach its data folder.
    let to_files = CapabilitySet::DAC_OVERRIDE | CapabilitySet::DAC_READ_SEARCH;
    let kept = capabilities(None)?.effective & to_files;
    let sets = CapabilitySets {
        effective: kept,
        permitted: kept,
        inheritable: CapabilitySet::empty(),
    };
    Ok(set_capabilities(None, sets)?)
}
