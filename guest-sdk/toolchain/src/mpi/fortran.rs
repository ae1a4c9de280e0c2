//! What a Fortran program is compiled against: `mpif.h`, and the modules `mpi` and `mpi_f08`.
//!
//! They only declare procedures, which `glue` defines in C. Every kind is explicit, so that a
//! program's `-fdefault-integer-8` or `-fdefault-real-8` does not change them.

use super::constants::{Constant, constants};
use super::description::{
    Argument, Binding, Call, HANDLES, Intent, Kind, Outcome, callbacks, calls_of,
};

const WRITTEN_FROM: &str = "! Written from Rove's guest-sdk/toolchain/src/mpi/calls.txt.\n";

/// The constants that are known by their addresses. `arguments.h` has the block for C.
const PLACES: &str = "\
integer(4) :: MPI_BOTTOM, MPI_IN_PLACE, MPI_UNWEIGHTED(1)
integer(4) :: MPI_WEIGHTS_EMPTY(1), MPI_ERRCODES_IGNORE(1)
character :: MPI_ARGV_NULL(1), MPI_ARGVS_NULL(1, 1)
common /rove_mpi_places/ MPI_BOTTOM, MPI_IN_PLACE, MPI_UNWEIGHTED
common /rove_mpi_places/ MPI_WEIGHTS_EMPTY, MPI_ERRCODES_IGNORE
common /rove_mpi_places/ MPI_ARGV_NULL, MPI_ARGVS_NULL
common /rove_mpi_ignored/ MPI_STATUS_IGNORE, MPI_STATUSES_IGNORE
";

/// It is valid in both source forms: each statement lies between columns 7 and 72 of one line.
pub fn include_file() -> String {
    let mut text = named_constants(Binding::Mpif) + &predefined_callbacks(Binding::Mpif);
    for call in calls_of(Binding::Mpif) {
        if let Outcome::Value(kind) = call.result {
            let ty = type_of(kind, Binding::Mpif);
            text += &format!("{ty}, external :: MPI_{0}, PMPI_{0}\n", call.name);
        } else if call.is_inquiry() {
            text += &interfaces(call, Binding::Mpi);
        }
    }
    let indented = text.lines().map(|line| match line.starts_with('!') {
        true => format!("{line}\n"),
        false => format!("      {line}\n"),
    });
    WRITTEN_FROM.to_owned() + &String::from_iter(indented)
}

/// The types of `mpi_f08` are in a module of their own, so that `mpi` can use one without reading all.
pub fn types_module() -> String {
    let mut declarations = String::from(
        "type, bind(c) :: MPI_Status\n\
         integer(4) :: MPI_SOURCE, MPI_TAG, MPI_ERROR\n\
         integer(4), private :: rest(3)\n\
         end type\n",
    );
    let mut procedures = String::new();
    for handle in HANDLES {
        declarations +=
            &format!("type, bind(c) :: MPI_{handle}\ninteger(4) :: MPI_VAL\nend type\n");
        for (operator, word) in [("==", "equals"), ("/=", "differs")] {
            let name = format!("{handle}_{word}");
            declarations += &format!(
                "private :: {name}\ninterface operator({operator})\nprocedure {name}\nend interface\n"
            );
            procedures += &format!(
                "elemental logical(4) function {name}(left, right)\n\
                 type(MPI_{handle}), intent(in) :: left, right\n\
                 {name} = left%MPI_VAL {operator} right%MPI_VAL\n\
                 end function\n"
            );
        }
    }
    let constants = named_constants(Binding::F08);
    format!(
        "{WRITTEN_FROM}module mpi_f08_types\nimplicit none\n\
         {declarations}{constants}contains\n{procedures}end module\n"
    )
}

/// As in Open MPI 4, it does not export the types of `mpi_f08`: programs have variables of those names.
pub fn mpi_module() -> String {
    let head = "use mpi_f08_types, only: MPI_Status\nimplicit none\nprivate :: MPI_Status\n";
    module(
        "mpi",
        Binding::Mpi,
        head.to_owned() + &named_constants(Binding::Mpi),
    )
}

pub fn f08_module() -> String {
    let bodies = callbacks().map(|it| body(it, &format!("MPI_{}", it.name), Binding::F08));
    let head = format!(
        "use mpi_f08_types\nimplicit none\nabstract interface\n{}end interface\n",
        String::from_iter(bodies)
    );
    module("mpi_f08", Binding::F08, head)
}

fn module(name: &str, binding: Binding, head: String) -> String {
    let procedures = predefined_callbacks(binding);
    let calls = String::from_iter(calls_of(binding).map(|call| interfaces(call, binding)));
    format!(
        "{WRITTEN_FROM}module {name}\nuse, intrinsic :: iso_c_binding, only: c_ptr\n\
         {head}private :: c_ptr\n{procedures}{calls}end module\n"
    )
}

fn named_constants(binding: Binding) -> String {
    let mut text = String::new();
    for Constant {
        name,
        handle,
        value,
    } in constants()
    {
        text += &match handle {
            Some(handle) if binding == Binding::F08 => {
                format!("type(MPI_{handle}), parameter :: {name} = MPI_{handle}({value})\n")
            }
            // It is passed as an offset.
            _ if name == "MPI_DISPLACEMENT_CURRENT" => {
                format!("integer(8), parameter :: {name} = {value}\n")
            }
            _ => format!("integer(4), parameter :: {name} = {value}\n"),
        };
    }
    for name in ["MPI_SUBARRAYS_SUPPORTED", "MPI_ASYNC_PROTECTS_NONBLOCKING"] {
        let value = binding != Binding::Mpif;
        text += &format!("logical(4), parameter :: {name} = .{value}.\n");
    }
    text += match binding {
        Binding::F08 => "type(MPI_Status) :: MPI_STATUS_IGNORE, MPI_STATUSES_IGNORE(1)\n",
        _ => {
            "integer(4) :: MPI_STATUS_IGNORE(MPI_STATUS_SIZE)\n\
             integer(4) :: MPI_STATUSES_IGNORE(MPI_STATUS_SIZE, 1)\n"
        }
    };
    text + PLACES
}

/// `callbacks.c` defines them.
fn predefined_callbacks(binding: Binding) -> String {
    let mut all = vec![("CONVERSION_FN_NULL".into(), "Datarep_conversion".into())];
    for (name, action) in [
        ("NULL_COPY", "copy"),
        ("DUP", "copy"),
        ("NULL_DELETE", "delete"),
    ] {
        for object in ["Comm", "Type", "Win"] {
            let name = format!("{}_{name}_FN", object.to_uppercase());
            all.push((name, format!("{object}_{action}_attr")));
        }
        if binding != Binding::F08 {
            all.push((format!("{name}_FN"), String::new()));
        }
    }
    let declare = |(name, interface): (String, String)| match binding {
        Binding::F08 => format!("procedure(MPI_{interface}_function) :: MPI_{name}\n"),
        _ => format!("external :: MPI_{name}\n"),
    };
    all.into_iter().map(declare).collect()
}

/// The standard's endings for the names of a call's specific procedures, which profilers rely on.
pub fn suffixes(call: &Call, binding: Binding) -> &'static [&'static str] {
    let gives_pointer = call.arguments.iter().any(|it| it.kind == Kind::Pointer);
    match (binding, call.takes_descriptors()) {
        (Binding::F08, true) => &["_f08ts"],
        (Binding::F08, false) => &["_f08"],
        (Binding::Mpi, true) => &["_fts"],
        (Binding::Mpi, false) if gives_pointer => &["", POINTER_SUFFIX],
        _ => &[""],
    }
}

/// `use mpi` gives an address as an integer, which may be a Cray pointer, or under this name as a `c_ptr`.
const POINTER_SUFFIX: &str = "_cptr";

fn interfaces(call: &Call, binding: Binding) -> String {
    let name = call.name;
    let (mut bodies, mut twins, mut twin_names) = (String::new(), String::new(), String::new());
    for suffix in suffixes(call, binding) {
        let mut call = call.clone();
        if binding == Binding::Mpi && *suffix != POINTER_SUFFIX {
            let pointers = call
                .arguments
                .iter_mut()
                .filter(|it| it.kind == Kind::Pointer);
            pointers.for_each(|it| it.kind = Kind::Aint);
        }
        let specific = format!("MPI_{name}{suffix}");
        bodies += &body(&call, &specific, binding);
        twins += &format!("procedure({specific}) :: P{specific}\n");
        twin_names += &format!("procedure P{specific}\n");
    }
    // A generic name would refuse `statuses(1, i)` for a status. This way only a scalar is refused.
    let has_status = (call.arguments.iter()).any(|it| it.kind == Kind::Status && !it.is_array);
    if has_status && suffixes(call, binding) == [""] {
        return format!("interface\n{bodies}end interface\n{twins}");
    }
    format!(
        "interface MPI_{name}\n{bodies}end interface\n\
         {twins}interface PMPI_{name}\n{twin_names}end interface\n"
    )
}

fn body(call: &Call, name: &str, binding: Binding) -> String {
    let mut names = Vec::from_iter(call.fortran_arguments().map(|it| it.name));
    let declare = |argument| declaration(call, argument, binding);
    let mut declarations = String::from_iter(call.fortran_arguments().map(declare));
    if call.result == Outcome::Error {
        names.push("ierror");
        declarations += match binding {
            _ if call.is_callback => "integer(4) :: ierror\n",
            Binding::F08 => "integer(4), optional, intent(out) :: ierror\n",
            _ => "integer(4), intent(out) :: ierror\n",
        };
    }
    let head = match call.result {
        Outcome::Value(kind) => type_of(kind, binding) + " function",
        _ => "subroutine".into(),
    };
    format!(
        "{head} {name}({})\nimport\n{declarations}end\n",
        names.join(", ")
    )
}

fn declaration(call: &Call, argument: &Argument, binding: Binding) -> String {
    let Argument { name, kind, .. } = *argument;
    let has_integers =
        kind == Kind::FortranStatus || (kind == Kind::Status && binding != Binding::F08);
    let is_choice = matches!(kind, Kind::Choice(_));
    let shape = match kind {
        Kind::Choice(_) if call.takes_descriptors() => "(..)",
        Kind::Choice(_) => "(*)",
        Kind::Range => "(3, *)",
        _ if has_integers && argument.is_array => "(MPI_STATUS_SIZE, *)",
        _ if has_integers => "(MPI_STATUS_SIZE)",
        _ if argument.is_array => "(*)",
        _ => "",
    };
    let attributes = match argument.intent {
        _ if call.is_callback && kind == Kind::Pointer => ", value",
        _ if call.is_callback || matches!(kind, Kind::Callback(_)) => "",
        Intent::In | Intent::Unchanged => ", intent(in)",
        // A constant such as MPI_IN_PLACE may stand for these, and the call may leave parts of them alone.
        _ if is_choice || matches!(kind, Kind::Status | Kind::Weight) => "",
        Intent::Out => ", intent(out)",
        Intent::InOut => ", intent(inout)",
    };
    let asynchronous = match is_choice && call.is_lasting {
        true => ", asynchronous",
        false => "",
    };
    let directive = match (shape, binding) {
        ("(*)", _) if is_choice => format!("!dir$ ignore_tkr {name}\n"),
        ("(..)", Binding::Mpi) => format!("!dir$ ignore_tkr(tk) {name}\n"),
        // Programs that grew up without interfaces pass an element or a matrix for a list.
        (_, Binding::Mpi) if argument.is_array => format!("!dir$ ignore_tkr(r) {name}\n"),
        _ => String::new(),
    };
    let ty = type_of(kind, binding);
    format!("{directive}{ty}{attributes}{asynchronous} :: {name}{shape}\n")
}

fn type_of(kind: Kind, binding: Binding) -> String {
    match (kind, binding) {
        (Kind::Handle(name), Binding::F08) => format!("type(MPI_{name})"),
        (Kind::Callback(name), Binding::F08) => format!("procedure(MPI_{name})"),
        (Kind::Callback(_), _) => "external".into(),
        (Kind::Status, Binding::F08) | (Kind::F08Status, _) => "type(MPI_Status)".into(),
        // The module `mpi` ignores its own type instead, since `type(*)` refuses one with procedures.
        (Kind::Choice(_), Binding::F08) => "type(*)".into(),
        (Kind::Aint | Kind::Offset | Kind::Count | Kind::Value, _) => "integer(8)".into(),
        (Kind::Logical, _) => "logical(4)".into(),
        (Kind::Double, _) => "real(8)".into(),
        (Kind::String | Kind::Text, _) => "character(*)".into(),
        (Kind::Pointer, _) => "type(c_ptr)".into(),
        _ => "integer(4)".into(),
    }
}
