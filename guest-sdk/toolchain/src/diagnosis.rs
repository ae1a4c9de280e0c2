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
    (&["thrd_*"], "C11 threads are missing: use pthread_create and its kin"),
    (&["syscall", "ptrace", "prctl"], "a guest cannot call the kernel"),
    (&["MPI_File_*", "MPI_Register_datarep"],
        "Rove has no MPI-IO: use the C library's files, which all ranks share"),
    (&["MPI_Comm_spawn*", "MPI_Open_port", "MPI_Close_port", "MPI_Comm_accept", "MPI_Comm_connect",
        "MPI_Comm_disconnect", "MPI_Comm_join", "MPI_Publish_name", "MPI_Unpublish_name", "MPI_Lookup_name"],
        "a job cannot start or contact others: to change its ranks, use MPI_Init_adapt"),
    (&["MPI_Win_allocate_shared", "MPI_Win_shared_query"],
        "ranks share no memory, so that each can move alone: use MPI_Win_allocate, or OpenMP"),
    (&["MPI_Grequest_*"], "Rove has no generalized requests"),
    (&["MPI_Pack_external*", "MPI_Unpack_external"],
        "Rove has no external32 representation: use MPI_Pack, whose format is the same on every host"),
    (&["MPI_Type_create_f90_*", "MPI_Status_c2f", "MPI_Status_f2c"], "Rove has no Fortran"),
    (&["MPI_T_*"], "Rove has no MPI tool interface"),
    (&["PMPI_*"], "Rove has no MPI profiling interface: intercept a call with -Wl,--wrap=NAME"),
    (&["MPI_*"], "it is not in MPI 3.1, which is what Rove has"),
    (&["ompi_*", "MPI::*", "MPIR_*"],
        "the object was compiled with another library's mpi.h: take out the -I that names its folder"),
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
