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

use rustix::mm::{self, MapFlags, ProtFlags, UserfaultfdFlags};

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
pub(crate) struct Watch {
    faults: OwnedFd,
    page_map: File,
}

impl Watch {
    /// `None` if this system cannot watch writes, or `ROVE_WATCH_WRITES` is `off`.
    pub(crate) fn get() -> Option<&'static Watch> {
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
        let (size, access) = (
            rustix::param::page_size(),
            ProtFlags::READ | ProtFlags::WRITE,
        );
        // SAFETY: the mapping is new.
        let page =
            unsafe { mm::mmap_anonymous(std::ptr::null_mut(), size, access, MapFlags::PRIVATE) }?;
        let range = page.addr()..page.addr() + size;
        let is_noticed = |write: bool| {
            if write {
                // SAFETY: the page is mapped, and this function's own.
                unsafe { page.cast::<u8>().write_volatile(1) };
            }
            let mut noticed = false;
            let scanned = self.take_written(range.clone(), |_, _| noticed = true);
            scanned.is_ok() && noticed == write
        };
        let works = [true, false, true].into_iter().all(is_noticed);
        // SAFETY: nothing refers to the page any more.
        unsafe { mm::munmap(page, size) }?;
        Ok(works)
    }

    /// Gives the addresses that were written since the last call, and at the first call all that
    /// were ever touched. `range` is whole pages of a private anonymous mapping, and may grow.
    ///
    /// A page that was merely read for the first time is given too, with `true`: it shows the
    /// kernel's shared page of zeros.
    pub(crate) fn take_written(
        &self,
        range: Range<usize>,
        mut written: impl FnMut(Range<usize>, bool),
    ) -> io::Result<()> {
        let (mut start, end) = (range.start as u64, range.end as u64);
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
                written(*from as usize..*to as usize, *categories != 0);
            }
            start = scan.walk_end;
        }
        Ok(())
    }
}

fn checked(result: libc::c_int) -> io::Result<usize> {
    usize::try_from(result).map_err(|_| io::Error::last_os_error())
}
