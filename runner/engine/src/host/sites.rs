//! Reads where a parallel construct is in the source, as the guest gives it.

use crate::location::split_location;
use crate::rank::Rank;
use rove_abi::{Ptr, openmp::Location, sdk::LoopSite};
use rove_memory::Memory;
use rove_timing::{Site, printable};

/// More than any such text is long.
const LONGEST_LOCATION: usize = 1 << 16;

pub fn location_text(
    memory: Memory,
    location: Ptr<Location>,
) -> Result<Vec<u8>, rove_memory::Error> {
    let text = memory.read(location)?.text;
    memory.c_string(text, LONGEST_LOCATION)
}

#[cold]
pub fn of_region(rank: &Rank, location: Ptr<Location>) -> Site {
    let bytes = location_text(rank.memory.view(), location).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let known = split_location(&text).filter(|&(.., line)| line > 0);
    let (file, function, line) = known.unwrap_or(("", "(unknown)", 0));
    Site {
        function: printable(function.as_bytes()),
        file: printable(file.as_bytes()),
        line,
        redividable: rank.services.redividable.contains(&bytes),
    }
}

#[cold]
pub fn of_loop(memory: Memory, site: Ptr<LoopSite>) -> Site {
    let site = memory.read(site).unwrap_or_default();
    let text = |start, length: usize| {
        (memory.c_string(start, length.min(LONGEST_LOCATION))).unwrap_or_default()
    };
    let body = text(site.body, site.body_length);
    let end = memchr::memmem::find(&body, b"::{{closure}}").unwrap_or(body.len());
    Site {
        function: printable(if end > 0 { &body[..end] } else { b"(unknown)" }),
        file: printable(&text(site.file, site.file_length)),
        line: site.line as u32,
        redividable: true,
    }
}
