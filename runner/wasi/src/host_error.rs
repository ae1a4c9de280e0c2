//! Whose business an error of the host is. The guest hears only of those that it would meet on
//! any host, since a program takes an error for its own, and ends or goes on with data missing.

use std::io;

use rustix::io::Errno;

use crate::Outcome;

/// Of a device, a file server, or the resources of this process.
const FAULTS: [Errno; 13] = [
    Errno::IO,
    Errno::NXIO,
    Errno::NODEV,
    Errno::UCLEAN,
    Errno::ROFS,
    Errno::STALE,
    Errno::REMOTEIO,
    Errno::NOTCONN,
    Errno::SHUTDOWN,
    Errno::TIMEDOUT,
    Errno::NOMEM,
    Errno::MFILE,
    Errno::NFILE,
];

/// `None` if the guest is to get it as an error number.
pub(crate) fn outcome(error: &io::Error) -> Option<Outcome> {
    match error.kind() {
        _ if rove_units::is_disk_full(error) => Some(Outcome::DiskFull),
        _ => Errno::from_io_error(error)
            .filter(|errno| FAULTS.contains(errno))
            .map(|_| Outcome::Failed(error.to_string())),
    }
}
