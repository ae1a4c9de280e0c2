//! Modification times. A tar header holds whole seconds, and a PAX record before it the rest.

use std::io::{self, Read};
use std::path::Path;

use cap_std::fs::Dir;
use jiff::{SignedDuration, Timestamp};
use rustix::fs::{AtFlags, Timespec, Timestamps, UTIME_OMIT, utimensat};

const PAX_KEY: &str = "mtime";

/// The PAX record, for a time that the header cannot hold.
pub(super) fn record(time: Timestamp) -> Option<(&'static str, String)> {
    let (sign, since) = (time.signum(), time.as_duration().unsigned_abs());
    let minus = if sign < 0 { "-" } else { "" };
    let text = format!("{minus}{}.{:09}", since.as_secs(), since.subsec_nanos());
    (sign < 0 || since.subsec_nanos() > 0).then_some((PAX_KEY, text))
}

pub(super) fn of_entry(entry: &mut tar::Entry<impl Read>) -> Option<Timestamp> {
    let records = entry.pax_extensions().ok().flatten().into_iter().flatten();
    let exact = (records.flatten().find(|record| record.key() == Ok(PAX_KEY)))
        .and_then(|record| parse(record.value().ok()?));
    exact.or_else(|| Timestamp::from_second(entry.header().mtime().ok()? as i64).ok())
}

fn parse(seconds: &str) -> Option<Timestamp> {
    let since: SignedDuration = format!("{seconds}s").parse().ok()?;
    Timestamp::from_duration(since).ok()
}

/// The last name of `path` is not followed.
pub(super) fn set(root: &Dir, path: &Path, time: Timestamp) -> io::Result<()> {
    let folder = root.open_dir(Path::new(".").join(path.parent().unwrap_or(path)))?;
    let nanos = time.as_nanosecond();
    let times = Timestamps {
        last_access: Timespec {
            tv_sec: 0,
            tv_nsec: UTIME_OMIT,
        },
        last_modification: Timespec {
            tv_sec: nanos.div_euclid(1_000_000_000) as i64,
            tv_nsec: nanos.rem_euclid(1_000_000_000) as _,
        },
    };
    let name = path.file_name().unwrap_or_default();
    Ok(utimensat(folder, name, &times, AtFlags::SYMLINK_NOFOLLOW)?)
}
