//! Asks Linux which pages of a memory have been written since it was last asked.
//!
//! The pages are write-protected through a userfaultfd in asynchronous mode, in which the kernel
//! lifts the protection by itself at the first write, also at one of its own. `PAGEMAP_SCAN` lists
//! those pages and protects them again, atomically for each. Both came with Linux 6.7.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::OnceLock;

use crate::{Mapping, Source};
use rustix::mm::{self, UserfaultfdFlags};

// From linux/userfaultfd.h and linux/fs.h.
const UFFD_USER_MODE_ONLY: u32 = 1;
const UFFD_API: u64 = 0xAA;
const UFFD_FEATURE_WP_ASYNC: u64 = 1 << 15;
const UFFDIO_REGISTER_MODE_WP: u64 = 1 << 1;
const UFFDIO_API: libc::Ioctl = libc::_IOWR::<[u64; 3]>(0xAA, 0x3F);
const UFFDIO_REGISTER: libc::Ioctl = libc::_IOWR::<[u64; 4]>(0xAA, 0x00);
const PM_SCAN_WP_MATCHING: u64 = 1 << 0;
const PM_SCAN_CHECK_WPASYNC: u64 = 1 << 1;

const REGIONS_A_CALL: usize = 1024;

/// One serves all the memories of a process.
pub struct Watch {
    faults: OwnedFd,
    page_map: File,
}

impl Watch {
    /// `None` if this system cannot watch writes, or `ROVE_WATCH_WRITES` is `off`.
    pub fn get() -> Option<&'static Watch> {
        static WATCH: OnceLock<Option<Watch>> = OnceLock::new();
        let is_off = || std::env::var_os("ROVE_WATCH_WRITES").is_some_and(|value| value == "off");
        let open = || Watch::open().ok().filter(|it| it.works().unwrap_or(false));
        (WATCH.get_or_init(|| if is_off() { None } else { open() })).as_ref()
    }

    fn open() -> io::Result<Watch> {
        let unprivileged = UserfaultfdFlags::from_bits_retain(UFFD_USER_MODE_ONLY);
        // SAFETY: the descriptor is only used in asynchronous mode, which changes no memory.
        let faults = unsafe { mm::userfaultfd(UserfaultfdFlags::CLOEXEC | unprivileged) }?;
        let mut handshake = [UFFD_API, UFFD_FEATURE_WP_ASYNC, 0];
        // SAFETY: the array has the layout of `uffdio_api`.
        checked(unsafe { libc::ioctl(faults.as_raw_fd(), UFFDIO_API, &mut handshake) })?;
        let page_map = File::open("/proc/self/pagemap")?;
        Ok(Watch { faults, page_map })
    }

    /// A write that went unnoticed would spoil a checkpoint, so an emulator's word is not taken.
    fn works(&self) -> io::Result<bool> {
        let mapping = Mapping::new(rustix::param::page_size())?;
        let is_noticed = |write: bool| {
            if write {
                mapping.span().fill(1);
            }
            let mut noticed = false;
            let scanned = self.take_written(mapping.span().into(), |_, _| noticed = true);
            scanned.is_ok() && noticed == write
        };
        Ok([true, false, true].into_iter().all(is_noticed))
    }

    /// Gives the offsets that were written since the last call, and at the first call all that
    /// were ever touched. `memory` is whole pages of a private anonymous mapping, and may grow.
    ///
    /// A page that was merely read for the first time is given too, with `true`: it shows the
    /// kernel's shared page of zeros.
    pub fn take_written(
        &self,
        memory: Source,
        mut written: impl FnMut(Range<usize>, bool),
    ) -> io::Result<()> {
        let first = memory.start.expose_provenance() as u64;
        let (mut start, end) = (first, first + memory.len() as u64);
        let mut registration = [start, end - start, UFFDIO_REGISTER_MODE_WP, 0];
        // SAFETY: the array has the layout of `uffdio_register`. Registering twice is harmless.
        checked(unsafe {
            libc::ioctl(self.faults.as_raw_fd(), UFFDIO_REGISTER, &mut registration)
        })?;
        // Each is a `page_region`: start, end and categories.
        let mut regions = [[0_u64; 3]; REGIONS_A_CALL];
        while start < end {
            let mut scan = libc::pm_scan_arg {
                size: size_of::<libc::pm_scan_arg>() as u64,
                flags: PM_SCAN_WP_MATCHING | PM_SCAN_CHECK_WPASYNC,
                start,
                end,
                walk_end: 0,
                vec: regions.as_mut_ptr().expose_provenance() as u64,
                vec_len: REGIONS_A_CALL as u64,
                max_pages: 0,
                category_inverted: 0,
                category_mask: libc::PAGE_IS_WRITTEN.into(),
                // Protecting a page that was never touched would cost page tables.
                category_anyof_mask: (libc::PAGE_IS_PRESENT | libc::PAGE_IS_SWAPPED).into(),
                return_mask: libc::PAGE_IS_PFNZERO.into(),
            };
            // SAFETY: the kernel writes to `scan`, and at most `vec_len` regions.
            let count = checked(unsafe {
                libc::ioctl(self.page_map.as_raw_fd(), libc::PAGEMAP_SCAN, &mut scan)
            })?;
            for [from, to, categories] in &regions[..count] {
                written(
                    (from - first) as usize..(to - first) as usize,
                    *categories != 0,
                );
            }
            start = scan.walk_end;
        }
        Ok(())
    }
}

fn checked(result: libc::c_int) -> io::Result<usize> {
    usize::try_from(result).map_err(|_| io::Error::last_os_error())
}
