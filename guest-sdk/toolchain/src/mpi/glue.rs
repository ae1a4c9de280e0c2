//! The C functions behind Fortran's calls. Their helpers are in `guest-sdk/fortran/mpi`.
//!
//! A handle and a status have the same bytes in all three bindings, so one function serves them all:
//!
//! ```c
//! static void fortran_Cancel(MPI_Request *request, MPI_Fint *ierror) {
//!     int error = CALL(Cancel)(request);
//!     give_error(ierror, error);
//! }
//! NAME(fortran_Cancel, cancel);
//! NAME(fortran_Cancel, cancel_f08);
//! ```
//!
//! A call that the modules pass descriptors to has a second one for that.

use std::collections::BTreeSet;

use super::c::{is_by_value, name_in_c, parameter, type_name};
use super::description::{Argument, Binding, Call, Choice, Intent, Kind, Outcome, calls_of};
use super::fortran::suffixes;

/// The names are weak, so that a profiler can define them.
const HEAD: &str = "\
/* Written from Rove's guest-sdk/toolchain/src/mpi/calls.txt. */
#include \"own.h\"
#define NAME(function, name) extern __typeof(function) SYMBOL(name) __attribute__((weak, alias(#function)))
";

pub fn source() -> String {
    let mut text = HEAD.to_owned();
    for call in super::description::CALLS
        .iter()
        .filter(|it| !it.is_callback)
    {
        for has_descriptors in [false, true] {
            let endings = endings(call, has_descriptors);
            let Some(first) = endings.first() else {
                continue;
            };
            let name = format!("fortran_{}{first}", call.name);
            text += &function(call, &name, has_descriptors);
            for ending in endings {
                text += &format!("NAME({name}, {}{ending});\n", call.name.to_lowercase());
            }
        }
    }
    text
}

/// Those of the call's names that get descriptors, or those that do not.
fn endings(call: &Call, has_descriptors: bool) -> BTreeSet<&'static str> {
    let bindings = call.bindings.iter().filter(|&&binding| match binding {
        Binding::C => false,
        Binding::Mpif => !has_descriptors && !call.is_inquiry(),
        Binding::Mpi | Binding::F08 => has_descriptors == call.takes_descriptors(),
    });
    (bindings
        .flat_map(|&binding| suffixes(call, binding))
        .copied())
    .collect()
}

/// How many parameters the function `symbol` has, if `mpif.h` lets programs pass it data of any type.
///
/// A `character` buffer adds a hidden length, which comes after those that the function takes.
pub fn parameters_with_any_buffer(symbol: &str) -> Option<usize> {
    let name = name_in_c(symbol).filter(|_| symbol.ends_with('_'))?;
    let call = calls_of(Binding::Mpif).find(|it| name.strip_prefix("MPI_") == Some(it.name))?;
    let has_buffer = (call.arguments.iter()).any(|it| matches!(it.kind, Kind::Choice(_)));
    has_buffer.then(|| parameters(call, false).len())
}

fn parameters(call: &Call, has_descriptors: bool) -> Vec<String> {
    let declare = |argument: &Argument| match argument.kind {
        Kind::Choice(_) if has_descriptors => format!("const CFI_cdesc_t *{}", argument.name),
        Kind::Callback(_) => format!("void *{}", argument.name),
        Kind::Value if argument.intent == Intent::In => {
            format!("const MPI_Aint *{}", argument.name)
        }
        kind if is_by_value(argument) => format!("const {} *{}", type_name(kind), argument.name),
        _ => parameter(argument),
    };
    let mut parameters = Vec::from_iter(call.fortran_arguments().map(declare));
    parameters.extend((call.result == Outcome::Error).then(|| "MPI_Fint *ierror".into()));
    let strings = (call.arguments.iter()).filter(|it| matches!(it.kind, Kind::String | Kind::Text));
    parameters.extend(strings.map(|it| format!("size_t {}_length", it.name)));
    parameters
}

/// The statements around a C call, and what it is passed.
#[derive(Default)]
struct Body {
    before: String,
    passed: Vec<String>,
    after: String,
    has_sections: bool,
}

fn function(call: &Call, name: &str, has_descriptors: bool) -> String {
    let mut body = Body::default();
    while let Some(rest @ [argument, ..]) = call.arguments.get(body.passed.len()..) {
        match argument.kind {
            Kind::Choice(choice) if has_descriptors => body.pass_descriptor(choice, rest),
            Kind::Ellipsis => break,
            _ => body.pass(call, argument),
        }
    }
    let Body {
        mut before, after, ..
    } = body;
    let passed = body.passed.join(", ");
    let mut made = match call.is_own {
        true => format!("own_{}({passed})", call.name),
        false => format!("CALL({})({passed})", call.name),
    };
    if body.has_sections {
        before.insert_str(0, "    struct sections sections = {0};\n");
        made = with_sections(call, &made);
    }
    let (result, statements) = match call.result {
        Outcome::Value(kind) => (type_name(kind), format!("    return {made};\n")),
        Outcome::Nothing => ("void".into(), format!("    {made};\n")),
        Outcome::Error => (
            "void".into(),
            format!("    int error = {made};\n{after}    give_error(ierror, error);\n"),
        ),
    };
    let parameters = match &parameters(call, has_descriptors)[..] {
        [] => "void".into(),
        all => all.join(", "),
    };
    format!("static {result} {name}({parameters}) {{\n{before}{statements}}}\n")
}

/// The call is made only if its sections are sound, and they are then released or handed to its request.
fn with_sections(call: &Call, made: &str) -> String {
    let has_handler = |it: &&Argument| {
        matches!(it.kind, Kind::Handle("Comm" | "Win" | "File")) && it.intent == Intent::In
    };
    let scope = (call.arguments.iter().find(has_handler)).map(|it| format!("*{}", it.name));
    let request = call.arguments.last().filter(|it| it.name == "request");
    format!(
        "end_sections(&sections, sections.error ? handle_error({}, sections.error, \"MPI_{}\") : {made}, {})",
        scope.as_deref().unwrap_or("WORLD"),
        call.name,
        request.map_or("NULL", |it| it.name),
    )
}

impl Body {
    fn pass(&mut self, call: &Call, argument: &Argument) {
        let name = argument.name;
        self.passed.push(match argument.kind {
            Kind::Argc | Kind::Argv => "NULL".into(),
            Kind::Choice(_) => format!("buffer_of({name})"),
            Kind::Status => format!("status_of({name})"),
            Kind::Weight => format!("weights_of({name})"),
            Kind::String | Kind::Text if argument.intent == Intent::In => {
                let convert = match argument.kind {
                    Kind::Text => "text_of",
                    _ => "string_of",
                };
                self.before +=
                    &format!("    TEMPORARY char *{name}_in_c = {convert}({name}, {name}_length);\n");
                format!("{name}_in_c")
            }
            Kind::String | Kind::Text => {
                let has_flag = call.arguments.iter().any(|it| it.name == "flag");
                let if_found = if has_flag { " && *flag" } else { "" };
                self.before += &format!("    char {name}_in_c[STRING_BYTES];\n");
                self.after += &format!(
                    "    if (!error{if_found})\n        give_string({name}, {name}_length, {name}_in_c);\n"
                );
                format!("{name}_in_c")
            }
            // A call that reports a request's error has completed requests all the same.
            Kind::Index => {
                let count = match argument.is_array {
                    true => "!error || error == MPI_ERR_IN_STATUS ? *outcount : 0",
                    false => "1",
                };
                self.after += &format!("    count_from_one({name}, {count});\n");
                name.into()
            }
            _ if is_by_value(argument) => format!("*{name}"),
            _ => name.into(),
        });
    }

    /// The first of `arguments` is the descriptor.
    fn pass_descriptor(&mut self, choice: Choice, arguments: &[Argument]) {
        let Argument { name, intent, .. } = arguments[0];
        let pointer = match choice {
            Choice::Variable => return self.passed.push(name.into()),
            Choice::Location => return self.passed.push(format!("buffer_of({name}->base_addr)")),
            Choice::Memory => format!("memory_of(&sections, {name})"),
            Choice::Buffer => format!(
                "lasting_copy_of(&sections, {name}, {})",
                intent != Intent::In
            ),
            Choice::Items => return self.pass_items(name, arguments[1].name, arguments[2].name),
        };
        self.has_sections = true;
        self.before += &format!("    void *{name}_in_c = {pointer};\n");
        self.passed.push(format!("{name}_in_c"));
    }

    fn pass_items(&mut self, name: &str, count: &str, datatype: &str) {
        self.has_sections = true;
        self.before += &format!(
            "    struct items {name}_in_c = items_of(&sections, {name}, *{count}, *{datatype});\n"
        );
        self.passed.extend([
            format!("(void *){name}_in_c.address"),
            format!("{name}_in_c.count"),
            format!("{name}_in_c.type"),
        ]);
    }
}
