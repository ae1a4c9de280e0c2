//! Says why a program cannot be linked, in terms of the program.

use std::collections::BTreeSet;

/// Functions that a guest cannot have, and why. A trailing `*` matches any ending.
#[rustfmt::skip]
const IMPOSSIBLE: &[(&[&str], &str)] = &[
    // Only the C library of Rust jobs lacks these three groups.
    (&["fork", "vfork", "execl*", "execv*", "posix_spawn*", "wait", "waitpid", "daemon"],
        "a job is one process in a sandbox, and cannot start others"),
    (&["socket", "socketpair", "connect", "bind", "listen", "getaddrinfo", "gethostbyname"],
        "a job has no network, since connections could not move with it"),
    (&["dlopen", "dlsym", "dlclose", "dlerror"],
        "a job is one module, and cannot load libraries: link them statically"),
    (&["MPI_Comm_spawn*", "MPI_Open_port", "MPI_Close_port", "MPI_Comm_accept", "MPI_Comm_connect",
        "MPI_Comm_disconnect", "MPI_Comm_join", "MPI_Publish_name", "MPI_Unpublish_name", "MPI_Lookup_name"],
        "a job cannot start or contact others: to change its ranks, use MPI_Init_adapt"),
    (&["MPI_T_*"], "Rove has no MPI tool interface"),
    (&["MPI_*"], "it is not in MPI 3.1, which is what Rove has"),
    (&["ompi_*", "MPI::*", "MPIR_*"],
        "the object was compiled with another library's mpi.h: compile it with `rove cc`, and Rove's own"),
    (&["_gfortran_*"], "it is part of gfortran's library, and Rove has flang's"),
    (&["_QM*"], "it belongs to a Fortran module, whose object must be linked too"),
    (&["alarm_", "chmod_", "ctime_", "fget_", "fgetc_", "fput_", "fputc_", "fstat_", "kill_", "link_", "mclock8_",
        "symlnk_", "ttynam_", "umask_"],
        "flang lacks this extension of gfortran's: call the C library through BIND(C)"),
    (&["GOMP_*"], "the object was compiled by gcc: compile it with `rove cc`"),
    (&["omp_set_affinity*", "omp_get_affinity*", "omp_display_affinity*", "omp_capture_affinity*"],
        "Rove moves threads between cores, so they have no affinity"),
    (&["__kmpc_*", "__tgt_*", "omp_*", "kmp_*"], "Rove's OpenMP runtime does not have this call"),
    (&["main"], "a program needs `int main(void)` or `int main(int, char **)`, or a main program in Fortran"),
    (&["__cxa_*", "operator new*", "operator delete*", "std::*"],
        "it looks like part of the C++ library, which `rove c++` links and `rove cc` does not"),
];

pub fn wrong_address(function: &str) -> String {
    format!(
        "the address of `{function}` is taken where its declaration and its definition disagree on \
         whether it has variable arguments: include its header, or correct its declaration"
    )
}

pub fn mismatch(function: &str) -> String {
    let function = function.trim_end_matches(crate::prototypes::BY_POINTER);
    format!(
        "`{function}` is called with other argument or result types than it is defined with, and \
         would get or give nonsense: include its header, or correct its declaration"
    )
}

pub fn missing_library(name: &str) -> String {
    format!(
        "-l{name}: the host's libraries cannot be used; build this one with `rove cc`, and name its folder with -L"
    )
}

/// A note for each of wasm-ld's complaints that has a cause we know.
pub fn explain_linker(messages: &str) -> BTreeSet<String> {
    messages.lines().filter_map(explain_line).collect()
}

fn explain_line(line: &str) -> Option<String> {
    if line.contains("unknown file type")
        || line.contains("is neither Wasm object file nor LLVM bitcode")
    {
        return Some("an object was built for another machine: clean the build, and compile it all with `rove cc`".into());
    }
    if let Some((_, name)) = line.split_once("unable to find library -l") {
        return Some(missing_library(name));
    }
    let (_, symbol) = line.split_once("undefined symbol: ")?;
    let name = crate::mpi::name_in_c(symbol).unwrap_or(symbol.into());
    if let Some(other) = symbol
        .strip_suffix('_')
        .and_then(crate::fortran::synonyms::of)
    {
        return Some(format!(
            "`{symbol}` is not available: flang has this function of gfortran's as `{other}`"
        ));
    }
    let (_, reason) = IMPOSSIBLE.iter().find(|(patterns, _)| {
        patterns
            .iter()
            .any(|pattern| crate::flags::matches(pattern, &name))
    })?;
    Some(format!("`{symbol}` is not available: {reason}"))
}
