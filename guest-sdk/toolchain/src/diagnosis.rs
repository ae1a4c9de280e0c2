//! Says why a program cannot be linked, in terms of the program.

use std::collections::BTreeSet;

const MAIN: &str = "a program needs `int main(void)` or `int main(int, char **)`";

/// Functions that a guest cannot have, and why. A trailing `*` matches any ending.
#[rustfmt::skip]
const IMPOSSIBLE: &[(&[&str], &str)] = &[
    (&["fork", "vfork", "execl*", "execv*", "posix_spawn*", "wait", "waitpid", "daemon", "pipe", "pipe2", "mkfifo"],
        "a job is one process in a sandbox, and cannot start others"),
    (&["socket", "socketpair", "connect", "bind", "listen", "sendto", "recvfrom", "setsockopt", "getaddrinfo",
        "freeaddrinfo", "getnameinfo", "gethostbyname", "getifaddrs"],
        "a job has no network, since connections could not move with it"),
    (&["dlopen", "dlsym", "dlclose", "dlerror", "dladdr"],
        "a job is one module, and cannot load libraries: link them statically"),
    (&["alarm", "ualarm", "setitimer", "timer_create", "pause", "sigsuspend", "sigwait", "sigprocmask",
        "pthread_sigmask", "pthread_kill"],
        "nothing sends signals to a guest: check the time or a flag instead"),
    (&["getcontext", "setcontext", "makecontext", "swapcontext", "backtrace*"],
        "WebAssembly code cannot look at its call stack, or switch it"),
    (&["shm_open", "shmget", "shmat", "sem_open", "mq_open"],
        "a job has no other process to share with"),
    (&["dup", "dup2", "dup3"], "WASI cannot duplicate a descriptor: use freopen to redirect a stream"),
    (&["syscall", "ptrace", "prctl"], "a guest cannot call the kernel"),
    (&["MPI_*", "PMPI_*"], "Rove has no MPI yet: build the program without it"),
    (&["GOMP_*"], "the object was compiled by gcc: compile it with `rove cc`"),
    (&["__kmpc_*", "__tgt_*", "omp_*", "kmp_*"], "Rove's OpenMP runtime does not have this call"),
    (&["__ubsan_*"], "guests have no sanitizer runtime: add -fsanitize-trap=undefined"),
    (&["main"], MAIN),
    (&["__cxa_*", "operator new*", "operator delete*", "std::*"],
        "it looks like part of the C++ library, which `rove c++` links and `rove cc` does not"),
];

pub fn mismatch(function: &str) -> String {
    if function == "main" || function == "__main_argc_argv" {
        return MAIN.into();
    }
    format!(
        "`{function}` is called with other argument or result types than it is defined with, which \
         traps in WebAssembly: include its header, or correct its declaration"
    )
}

/// A note for each of wasm-ld's complaints that has a cause we know.
pub fn explain_linker(messages: &str) -> BTreeSet<String> {
    messages.lines().filter_map(explain_line).collect()
}

fn explain_line(line: &str) -> Option<String> {
    if let Some((_, function)) = line.split_once("function signature mismatch: ") {
        return Some(mismatch(function));
    }
    if line.contains("unknown file type")
        || line.contains("is neither Wasm object file nor LLVM bitcode")
    {
        return Some("an object was built for another machine: clean the build, and compile it all with `rove cc`".into());
    }
    if let Some((_, library)) = line.split_once("unable to find library ") {
        return Some(format!(
            "{library}: the host's libraries cannot be used; build this one with `rove cc`, and name its folder with -L"
        ));
    }
    let (_, symbol) = line.split_once("undefined symbol: ")?;
    let (_, reason) = IMPOSSIBLE.iter().find(|(patterns, _)| {
        patterns
            .iter()
            .any(|pattern| crate::flags::matches(pattern, symbol))
    })?;
    Some(format!("`{symbol}` is not available: {reason}"))
}
