//! Seccomp: the system calls that a process may make. Any other fails with `ENOSYS`, from which
//! libraries fall back, as glibc does from `clone3`, whose flags a filter cannot see.

use std::collections::BTreeMap;

use anyhow::Result;
use libc::*;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::Gaps;

/// Landlock decides on which files. Absent are those that it does not cover, such as `chmod`.
#[rustfmt::skip]
const FILES: &[c_long] = &[
    SYS_openat, SYS_openat2, SYS_close, SYS_dup, SYS_dup3, SYS_lseek, SYS_getdents64, SYS_getcwd,
    SYS_read, SYS_readv, SYS_pread64, SYS_preadv, SYS_preadv2,
    SYS_write, SYS_writev, SYS_pwrite64, SYS_pwritev, SYS_pwritev2,
    SYS_copy_file_range, SYS_sendfile, SYS_ftruncate, SYS_fallocate, SYS_fadvise64, SYS_flock,
    SYS_fsync, SYS_fdatasync, SYS_syncfs, SYNC_FILE_RANGE,
    SYS_fstat, SYS_newfstatat, SYS_statx, SYS_fstatfs, SYS_faccessat, SYS_faccessat2,
    SYS_mkdirat, SYS_unlinkat, RENAMEAT, SYS_renameat2, SYS_linkat, SYS_symlinkat, SYS_readlinkat,
    SYS_utimensat, SYS_pipe2, SYS_eventfd2, SYS_ppoll,
];

#[rustfmt::skip]
const MEMORY: &[c_long] = &[
    SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_mincore,
    SYS_membarrier, SYS_memfd_create, SYS_sysinfo,
];

#[rustfmt::skip]
const THREADS: &[c_long] = &[
    SYS_futex, SYS_set_robust_list, SYS_rseq, SYS_sched_yield, SYS_sched_getaffinity, SYS_getcpu,
    SYS_getpriority, SYS_getpid, SYS_gettid, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid,
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_sigaltstack, SYS_restart_syscall,
    SYS_clock_gettime, SYS_clock_getres, SYS_gettimeofday, SYS_getrusage,
    SYS_nanosleep, SYS_clock_nanosleep, SYS_getrandom, SYS_uname, SYS_exit, SYS_exit_group,
];

/// They can only narrow what it may do.
#[rustfmt::skip]
const LANDLOCK: &[c_long] = &[
    SYS_landlock_create_ruleset, SYS_landlock_add_rule, SYS_landlock_restrict_self,
];

#[rustfmt::skip]
const TCP: &[c_long] = &[
    SYS_bind, SYS_listen, SYS_accept4, SYS_connect, SYS_shutdown, SYS_recvfrom, SYS_recvmsg,
    SYS_getsockname, SYS_getpeername, SYS_getsockopt, SYS_setsockopt,
];

/// Forms that newer architectures have dropped.
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const OLD_FORMS: &[c_long] = &[
    SYS_open, SYS_stat, SYS_lstat, SYS_access, SYS_mkdir, SYS_rmdir, SYS_unlink, SYS_rename,
    SYS_link, SYS_symlink, SYS_readlink, SYS_poll, SYS_dup2, SYS_time,
];
#[cfg(target_arch = "x86_64")]
const RENAMEAT: c_long = SYS_renameat;
#[cfg(target_arch = "x86_64")]
const SYNC_FILE_RANGE: c_long = SYS_sync_file_range;

#[cfg(target_arch = "aarch64")]
const OLD_FORMS: &[c_long] = &[];
// The libc crate has no names for these two on aarch64.
#[cfg(target_arch = "aarch64")]
const RENAMEAT: c_long = 38;
#[cfg(target_arch = "aarch64")]
const SYNC_FILE_RANGE: c_long = 84;

const PR_GET_AUXV: c_int = 0x4155_5856;
const UFFD_USER_MODE_ONLY: c_int = 1;
/// The byte of an `ioctl` request that names its family, and its value for userfaultfd.
const IOCTL_FAMILY: c_int = 0xff00;
const UFFDIO: c_int = 0xaa00;
const PAGEMAP_SCAN: c_int = 0xc060_6610_u32 as c_int;
const SOCKET_KIND: c_int = !(SOCK_CLOEXEC | SOCK_NONBLOCK);

/// An argument's place, the bits of it that count, and their value.
#[derive(Clone, Copy)]
struct Argument(u8, c_int, c_int);

const fn is(place: u8, value: c_int) -> Argument {
    Argument(place, !0, value)
}

/// By call, its allowed forms. A call without any is allowed in all.
#[derive(Default)]
struct Allowed(BTreeMap<i64, Vec<SeccompRule>>);

impl Allowed {
    fn any_form(&mut self, calls: &[c_long]) {
        self.0.extend(calls.iter().map(|&call| (call, Vec::new())));
    }

    fn form(&mut self, call: c_long, arguments: &[Argument]) -> Result<()> {
        let condition = |&Argument(place, mask, value): &Argument| {
            let test = SeccompCmpOp::MaskedEq(mask.cast_unsigned().into());
            let value = value.cast_unsigned().into();
            SeccompCondition::new(place, SeccompCmpArgLen::Dword, test, value)
        };
        let conditions = arguments.iter().map(condition).collect::<Result<_, _>>()?;
        (self.0.entry(call).or_default()).push(SeccompRule::new(conditions)?);
        Ok(())
    }

    fn for_any_job(&mut self) -> Result<()> {
        for calls in [FILES, MEMORY, THREADS, LANDLOCK, OLD_FORMS] {
            self.any_form(calls);
        }
        // Threads, but no processes and no namespaces.
        let kinds = CLONE_THREAD | CLONE_NEWNS | CLONE_NEWNET | CLONE_NEWUTS | CLONE_NEWIPC;
        let kinds = kinds | CLONE_NEWCGROUP | CLONE_NEWUSER | CLONE_NEWPID;
        self.form(SYS_clone, &[Argument(0, kinds, CLONE_THREAD)])?;
        // On itself only.
        self.form(SYS_tgkill, &[is(0, std::process::id().cast_signed())])?;
        for call in [SYS_prlimit64, SYS_sched_setaffinity, SYS_sched_setscheduler] {
            self.form(call, &[is(0, 0)])?;
        }
        self.form(SYS_setpriority, &[is(0, PRIO_PROCESS as c_int), is(1, 0)])?;
        for option in [
            PR_SET_NAME,
            PR_GET_NAME,
            PR_GET_AUXV,
            PR_SET_TIMERSLACK,
            PR_SET_NO_NEW_PRIVS,
        ] {
            self.form(SYS_prctl, &[is(0, option)])?;
        }
        // Not F_SETOWN, which has signals sent to another process.
        for command in [
            F_GETFD,
            F_SETFD,
            F_GETFL,
            F_SETFL,
            F_DUPFD_CLOEXEC,
            F_ADD_SEALS,
        ] {
            self.form(SYS_fcntl, &[is(1, command)])?;
        }
        for request in [FIONBIO as c_int, FIONREAD as c_int, PAGEMAP_SCAN] {
            self.form(SYS_ioctl, &[is(1, request)])?;
        }
        // Live migration finds changed pages so. Stalling the kernel's own faults aids attacks.
        let user_mode = Argument(0, UFFD_USER_MODE_ONLY, UFFD_USER_MODE_ONLY);
        self.form(SYS_userfaultfd, &[user_mode])?;
        self.form(SYS_ioctl, &[Argument(1, IOCTL_FAMILY, UFFDIO)])
    }

    /// Without multipath TCP and fast open, both of which connect past Landlock.
    fn for_a_job_that_spans_hosts(&mut self) -> Result<()> {
        self.any_form(TCP);
        for family in [AF_INET, AF_INET6] {
            let stream = Argument(1, SOCKET_KIND, SOCK_STREAM);
            self.form(SYS_socket, &[is(0, family), stream, is(2, 0)])?;
        }
        self.form(SYS_sendto, &[Argument(3, MSG_FASTOPEN, 0)])?;
        self.form(SYS_sendmsg, &[Argument(2, MSG_FASTOPEN, 0)])
    }
}

pub fn filter(uses_tcp: bool, gaps: &mut Gaps) -> Result<()> {
    let mut allowed = Allowed::default();
    allowed.for_any_job()?;
    if uses_tcp {
        allowed.for_a_job_that_spans_hosts()?;
    }
    let refuse = SeccompAction::Errno(ENOSYS.cast_unsigned());
    let arch = std::env::consts::ARCH.try_into()?;
    let filter = SeccompFilter::new(allowed.0, refuse, SeccompAction::Allow, arch)?;
    match seccompiler::apply_filter(&BpfProgram::try_from(filter)?) {
        Err(seccompiler::Error::Seccomp(cause) | seccompiler::Error::Prctl(cause)) => {
            gaps.guards.push(format!(
                "seccomp is missing ({cause}), so an intruder could make any system call"
            ));
            Ok(())
        }
        applied => Ok(applied?),
    }
}
