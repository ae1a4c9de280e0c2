//! Follows all that a region may call, looking for what could tell its threads apart.

use std::collections::HashSet;

use rove_llvm::{Call, Function, Instruction, Value};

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
    "omp_get_wtime*", "omp_get_wtick*", "omp_set_lock*", "omp_unset_lock*", "omp_test_lock*",
    "__kmpc_critical*", "__kmpc_end_critical", "__kmpc_flush", "__kmpc_global_thread_num",
    // C++: new and delete, statics, throwing and catching, and the standard exceptions.
    "_Znw*", "_Zna*", "_Zdl*", "_Zda*", "__cxa_guard_*", "__cxa_allocate_exception", "__cxa_free_exception",
    "__cxa_throw", "__cxa_rethrow", "__cxa_begin_catch", "__cxa_end_catch", "_ZSt9terminatev",
    "_ZNSt11logic_error*", "_ZNSt12length_error*", "_ZNSt12out_of_range*",
    "_ZNSt13runtime_error*", "_ZNSt20bad_array_new_length*", "_ZSt21__glibcxx_assert_fail*",
];

/// What the region's own function calls for its own loop.
#[rustfmt::skip]
const OWN_LOOP: &[&str] = &[
    "__kmpc_for_static_*", "__kmpc_dispatch_init*", "__kmpc_dispatch_next*", "__kmpc_dispatch_deinit",
    "__kmpc_reduce*", "__kmpc_end_reduce*",
];

/// A thread would keep what these set for its next iteration.
const SETS_ROUNDING: &[&str] = &["llvm.set.*", "llvm.reset.*"];

#[rustfmt::skip]
const CONSTRUCTS: &[(&[&str], &str)] = &[
    (&["__kmpc_fork*", "__kmpc_serialized_parallel", "__kmpc_push_*"], "has a nested parallel region"),
    (&["__kmpc_omp_task*", "__kmpc_task*", "__kmpc_omp_wait_deps"], "uses tasks"),
    (&["__kmpc_cancel*"], "uses cancellation"),
    (&["__kmpc_ordered", "__kmpc_doacross_*", "__kmpc_dispatch_fini*"], "has an ordered construct"),
    (&["__kmpc_threadprivate_*"], "uses a threadprivate variable"),
    (&["__kmpc_barrier"], "has a barrier"),
    (&["__kmpc_*"], "has a nested OpenMP construct"),
];

/// A language's own opinion of a call, if it has one. `Err` completes "it …".
pub type Exceptions<'a, 'm> = &'a dyn Fn(Call<'m>) -> Option<Verdict>;

pub fn is_among(patterns: &[&str], symbol: &str) -> bool {
    patterns.iter().any(|pattern| matches(pattern, symbol))
}

pub fn is_call_of(instruction: Instruction, patterns: &[&str]) -> bool {
    let callee = (instruction.as_call()).and_then(|call| call.callee().as_function());
    callee.is_some_and(|callee| is_among(patterns, &callee.name()))
}

pub fn starts_loop(instruction: Instruction) -> bool {
    is_call_of(
        instruction,
        &["__kmpc_for_static_init*", "__kmpc_dispatch_init*"],
    )
}

/// The call that starts the region's loop.
pub fn only_loop(body: Function<'_>) -> Result<Instruction<'_>, String> {
    match Vec::from_iter(
        body.instructions()
            .into_iter()
            .filter(|it| starts_loop(*it)),
    )[..]
    {
        [start] => Ok(start),
        _ => Err("it does not have exactly one worksharing loop".into()),
    }
}

pub fn check<'m>(
    body: Function<'m>,
    exceptions: Exceptions<'_, 'm>,
    demangle: Demangler,
) -> Verdict {
    let mut seen = HashSet::from([body]);
    let mut pending = vec![body];
    while let Some(function) = pending.pop() {
        let is_body = function == body;
        let blame = |fault: String| match is_body {
            true => format!("it {fault}"),
            false => format!("it reaches `{}`, which {fault}", demangle(&function.name())),
        };
        for instruction in function.instructions() {
            if let Some(verdict) = instruction.as_call().and_then(exceptions) {
                verdict.map_err(blame)?;
                continue;
            }
            let reached = functions_reached(instruction, is_body, demangle).map_err(blame)?;
            pending.extend(reached.into_iter().filter(|it| seen.insert(*it)));
        }
    }
    Ok(())
}

/// Those of this file, if the instruction is harmless in itself. A function whose address is taken counts
/// as called.
fn functions_reached<'m>(
    instruction: Instruction<'m>,
    is_in_body: bool,
    demangle: Demangler,
) -> Result<Vec<Function<'m>>, String> {
    if (instruction.as_call()).is_some_and(|call| function_behind(call.callee()).is_none()) {
        return Err("calls through a pointer, or into code that cannot be followed".into());
    }
    let mut reached = Vec::new();
    for global in instruction.operands().into_iter().flat_map(Value::globals) {
        let symbol = global.name();
        if global.as_variable().is_some_and(|it| it.is_thread_local()) {
            return Err(thread_local(&symbol, demangle));
        }
        // The accessor of a C++ thread_local.
        if let Some(name) = symbol.strip_prefix("_ZTW") {
            return Err(thread_local(&format!("_Z{name}"), demangle));
        }
        match function_behind(global.value()) {
            Some(function) if function.is_declaration() || function.is_replaceable() => {
                check_external(&symbol, is_in_body, demangle)?;
            }
            function => reached.extend(function),
        }
    }
    Ok(reached)
}

/// The function itself, or the one that an alias stands for.
fn function_behind(value: Value<'_>) -> Option<Function<'_>> {
    let aliased = (value.as_global().filter(|it| !it.is_replaceable())).and_then(|it| it.aliased());
    aliased.unwrap_or(value).as_function()
}

pub fn thread_local(symbol: &str, demangle: Demangler) -> String {
    format!(
        "uses the threadprivate or thread-local variable `{}`",
        demangle(symbol)
    )
}

pub fn is_mathematics(symbol: &str) -> bool {
    let mut suffixes = MATHEMATICS
        .iter()
        .filter_map(|name| symbol.strip_prefix(name));
    suffixes.any(|suffix| ["", "f", "l"].contains(&suffix))
}

fn check_external(symbol: &str, from_body: bool, demangle: Demangler) -> Verdict {
    let is_among = |patterns| is_among(patterns, symbol);
    if is_among(SETS_ROUNDING) {
        return Err("sets the thread's floating-point modes".into());
    }
    // Such as `std::__throw_length_error`, whose name has its length before it.
    let throws = (symbol.strip_prefix("_ZSt")).is_some_and(|name| {
        name.trim_start_matches(char::is_numeric)
            .starts_with("__throw_")
    });
    let is_own = from_body && is_among(OWN_LOOP);
    if is_mathematics(symbol) || throws || is_among(SAME_ON_ANY_THREAD) || is_own {
        return Ok(());
    }
    Err(
        match CONSTRUCTS.iter().find(|(patterns, _)| is_among(patterns)) {
            Some((_, fault)) => fault.to_string(),
            None if is_among(&["omp_get_*", "omp_in_*"]) => {
                format!("asks about its team with `{}`", demangle(symbol))
            }
            None => format!(
                "calls `{}`, whose code is not known from this file",
                demangle(symbol)
            ),
        },
    )
}
