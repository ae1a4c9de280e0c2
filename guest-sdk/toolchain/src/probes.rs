//! What it takes for build systems to get true answers when they look for a function.

use std::path::Path;

use rove_llvm::Module;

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

/// LLVM turns calls of these into exceptions, and crashes on a probe's, which have no arguments. It leaves
/// their `sig` forms alone, which the library has too.
pub fn hide_jumps(module: &Module) {
    for name in ["setjmp", "_setjmp", "longjmp", "_longjmp"] {
        let Some(function) = module.function(name).filter(|it| it.is_declaration()) else {
            continue;
        };
        let calls = function.calls();
        let is_probed = calls.iter().any(|call| call.arguments().is_empty())
            || (calls.is_empty() && function.signature().parameters.is_empty());
        let other = format!("sig{}", name.trim_start_matches('_'));
        match module.function(&other) {
            _ if !is_probed => {}
            Some(other) => function.replace_with(*other),
            None => function.set_name(&other),
        }
    }
}
