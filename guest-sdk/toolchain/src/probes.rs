//! What it takes for build systems to get true answers when they look for a function.

use std::fs;
use std::path::Path;

use crate::command_line::CommandLine;

/// Functions that link, so that a mention of them stops no build, but that always fail.
#[rustfmt::skip]
const ALWAYS_FAIL: &[&str] = &[
    "fork", "vfork", "_Fork", "forkpty", "daemon", "execl", "execle", "execlp", "execv", "execve", "execvp",
    "execvpe", "fexecve", "posix_spawn", "posix_spawnp", "system", "popen", "ptrace", "shmget", "shmat", "semget",
    "msgget", "mq_open", "shm_open", "sem_open", "socket", "socketpair", "dlopen", "dladdr", "getcontext",
    "setcontext", "makecontext", "swapcontext", "backtrace", "backtrace_symbols", "backtrace_symbols_fd",
];

/// glibc marks such functions with these macros, and the probes of autoconf and Meson look for them.
pub fn stub_macros() -> impl Iterator<Item = String> {
    ALWAYS_FAIL.iter().map(|name| format!("-D__stub_{name}"))
}

/// CMake's probes only link. So for them, which have names of their own, such functions are undefined.
pub fn linker_options(line: &CommandLine) -> Vec<String> {
    let mut names = line.files().filter_map(|path| Path::new(path).file_name());
    let is_probe = names.any(|name| {
        let stem = name.to_str().and_then(|name| name.split('.').next());
        matches!(stem, Some("CheckFunctionExists" | "CheckSymbolExists"))
    });
    let hidden = ALWAYS_FAIL.iter().filter(|_| is_probe);
    hidden.map(|name| format!("--wrap={name}")).collect()
}

/// Whether a source could be a probe for `setjmp` or `longjmp`: it or a flag names one, but not their header.
pub fn may_probe_for_jumps(source: &Path, flags: &[String]) -> bool {
    // A pipe can be read only once.
    if !source.is_file() {
        return false;
    }
    let text = fs::read(source).unwrap_or_default();
    let text = String::from_utf8_lossy(&text);
    let mut texts = flags.iter().map(String::as_str).chain([&*text]);
    texts.any(|text| text.contains("setjmp") || text.contains("longjmp"))
        && !text.contains("<setjmp.h>")
}

/// LLVM turns calls of these into exceptions, and crashes on a probe's, which have no arguments. It leaves
/// their `sig` forms alone, which the library has too.
pub fn hide_jumps(mut ir: String) -> String {
    for name in ["setjmp", "_setjmp", "longjmp", "_longjmp"] {
        if ir.contains(&format!("@{name}()")) {
            let other = format!("@sig{}(", name.trim_start_matches('_'));
            ir = ir.replace(&format!("@{name}("), &other);
        }
    }
    ir
}
