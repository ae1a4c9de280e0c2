//! Follows all that a region may call, looking for what could tell its threads apart.

use std::collections::HashSet;

use super::ir::{self, Function, Instruction, Module};
use super::{Demangler, Verdict};
use crate::flags::matches;

/// Each also stands for its `float` and `long double` forms.
#[rustfmt::skip]
const MATHEMATICS: &[&str] = &[
    "acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "ceil", "copysign", "cos", "cosh",
    "erf", "erfc", "exp", "exp10", "exp2", "expm1", "fabs", "fdim", "floor", "fma", "fmax", "fmin", "fmod",
    "frexp", "hypot", "ilogb", "j0", "j1", "jn", "ldexp", "lgamma", "llrint", "llround", "log", "log10",
    "log1p", "log2", "logb", "lrint", "lround", "modf", "nan", "nearbyint", "nextafter", "pow", "remainder",
    "remquo", "rint", "round", "scalbn", "sin", "sincos", "sinh", "sqrt", "tan", "tanh", "tgamma", "trunc",
    "y0", "y1", "yn", "cabs", "cacos", "carg", "casin", "catan", "ccos", "ccosh", "cexp", "cimag", "clog",
    "conj", "cpow", "creal", "csin", "csinh", "csqrt", "ctan", "ctanh", "__fpclassify", "__signbit",
];

/// Functions that do the same on any thread, and call nothing of the program's.
#[rustfmt::skip]
const SAME_ON_ANY_THREAD: &[&str] = &[
    "llvm.*", "__atomic_*", "__muldc3", "__mulsc3", "__multc3", "__divdc3", "__divsc3", "__divtc3",
    "abs", "labs", "llabs", "div", "ldiv", "lldiv", "atof", "atoi", "atol", "strtod", "strtol", "strtoul",
    "memchr", "memcmp", "memcpy", "memmove", "memset", "strcat", "strchr", "strcmp", "strcpy", "strlen",
    "strncmp", "strncpy", "strrchr", "strstr", "isalnum", "isalpha", "isdigit", "islower", "isspace",
    "isupper", "tolower", "toupper", "rand_r", "erand48", "nrand48", "jrand48", "__errno_location",
    "malloc", "calloc", "realloc", "free", "aligned_alloc", "posix_memalign",
    "printf", "fprintf", "sprintf", "snprintf", "puts", "fputs", "putchar", "fputc", "fflush",
    "abort", "exit", "__assert_fail", "__ubsan_handle_*", "clock_gettime", "gettimeofday", "nanosleep", "usleep",
    "omp_get_wtime", "omp_get_wtick", "omp_set_lock", "omp_unset_lock", "omp_test_lock",
    "__kmpc_critical*", "__kmpc_end_critical", "__kmpc_flush", "__kmpc_global_thread_num",
    // C++: new and delete, statics, throwing and catching, and the standard exceptions.
    "_Znw*", "_Zna*", "_Zdl*", "_Zda*", "__cxa_guard_*", "__cxa_allocate_exception", "__cxa_free_exception",
    "__cxa_throw", "__cxa_rethrow", "__cxa_begin_catch", "__cxa_end_catch", "_ZSt9terminatev",
    "_ZNSt11logic_error*", "_ZNSt12length_error*", "_ZNSt12out_of_range*",
    "_ZNSt13runtime_error*", "_ZNSt20bad_array_new_length*", "_ZSt21__glibcxx_assert_fail*",
];

/// What the region's own function calls for its own loop.
#[rustfmt::skip]
const OWN_LOOP: &[&str] = &["__kmpc_for_static_*", "__kmpc_dispatch_*", "__kmpc_reduce*", "__kmpc_end_reduce*"];

#[rustfmt::skip]
const CONSTRUCTS: &[(&[&str], &str)] = &[
    (&["__kmpc_fork*", "__kmpc_serialized_parallel", "__kmpc_push_*"], "has a nested parallel region"),
    (&["__kmpc_omp_task*", "__kmpc_task*", "__kmpc_omp_wait_deps"], "uses tasks"),
    (&["__kmpc_cancel*"], "uses cancellation"),
    (&["__kmpc_ordered", "__kmpc_doacross_*"], "has an ordered construct"),
    (&["__kmpc_threadprivate_*"], "uses a threadprivate variable"),
    (&["__kmpc_barrier"], "has a barrier"),
    (&["__kmpc_*"], "has a nested OpenMP construct"),
];

pub fn starts_loop(instruction: &Instruction) -> bool {
    instruction.calls("__kmpc_for_static_init") || instruction.calls("__kmpc_dispatch_init")
}

pub fn check(module: &Module, body: &Function, demangle: Demangler) -> Verdict {
    if body
        .instructions
        .iter()
        .filter(|instruction| starts_loop(instruction))
        .count()
        != 1
    {
        return Err("it does not have exactly one worksharing loop".into());
    }
    let mut seen = HashSet::from([body.name]);
    let mut pending = vec![body];
    while let Some(function) = pending.pop() {
        let is_body = function.name == body.name;
        let blame = |fault: String| match is_body {
            true => format!("it {fault}"),
            false => format!(
                "it reaches `{}`, which {fault}",
                demangle(ir::bare(function.name))
            ),
        };
        for instruction in &function.instructions {
            if instruction.is_call()
                && instruction
                    .callee()
                    .and_then(|name| module.function(name))
                    .is_none()
            {
                return Err(blame(
                    "calls through a pointer, or into code that cannot be followed".into(),
                ));
            }
            // A function whose address is taken counts as called.
            for name in ir::names(instruction.operands) {
                let symbol = ir::bare(name);
                if module.thread_locals.contains(name) {
                    return Err(blame(thread_local(symbol, demangle)));
                }
                match module.function(name) {
                    // The accessor of a C++ thread_local.
                    _ if name.starts_with("@_ZTW") => {
                        return Err(blame(thread_local(
                            &symbol.replacen("_ZTW", "_Z", 1),
                            demangle,
                        )));
                    }
                    Some(callee) if !callee.is_known => {
                        check_external(symbol, is_body, demangle).map_err(blame)?
                    }
                    Some(callee) if seen.insert(callee.name) => pending.push(callee),
                    _ => {}
                }
            }
        }
    }
    Ok(())
}

fn thread_local(symbol: &str, demangle: Demangler) -> String {
    format!(
        "uses the threadprivate or thread-local variable `{}`",
        demangle(symbol)
    )
}

fn check_external(symbol: &str, from_body: bool, demangle: Demangler) -> Verdict {
    let is_among = |patterns: &[&str]| patterns.iter().any(|pattern| matches(pattern, symbol));
    let is_mathematics = MATHEMATICS.iter().any(|name| {
        symbol
            .strip_prefix(name)
            .is_some_and(|suffix| ["", "f", "l"].contains(&suffix))
    });
    // Such as `std::__throw_length_error`, whose name has its length before it.
    let throws = (symbol.strip_prefix("_ZSt")).is_some_and(|name| {
        name.trim_start_matches(char::is_numeric)
            .starts_with("__throw_")
    });
    if is_mathematics || throws || is_among(SAME_ON_ANY_THREAD) || (from_body && is_among(OWN_LOOP))
    {
        return Ok(());
    }
    Err(
        match CONSTRUCTS.iter().find(|(patterns, _)| is_among(patterns)) {
            Some((_, fault)) => fault.to_string(),
            None if is_among(&["omp_get_*", "omp_in_*"]) => {
                format!("asks about its team with `{symbol}`")
            }
            None => format!(
                "calls `{}`, whose code is not known from this file",
                demangle(symbol)
            ),
        },
    )
}
