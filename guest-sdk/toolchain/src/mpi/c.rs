//! The C prototypes, and the two names of each call.
//!
//! The library's sources define and call `MPI_Send`, but are compiled so that this means the symbol
//! `PMPI_Send`. Each such definition then gets `MPI_Send` as a second, weak name. So a profiler's own
//! `MPI_Send` wins and sees none of the library's inner calls, and without one a call costs no more.

use anyhow::Result;
use rove_llvm::{Linkage, Llvm, Module};

use super::description::{Argument, Binding, Call, Intent, Kind, Outcome, callbacks, calls_of};

/// The header with which the library's sources are compiled.
pub const RENAMING_HEADER: &str = "__rove_mpi_renaming.h";

/// The file name and the text of each.
pub fn headers() -> [(String, String); 2] {
    let mut calls = String::from(
        "/* Part of <mpi.h>, written from Rove's guest-sdk/toolchain/src/mpi/calls.txt. */\n",
    );
    let mut renaming = String::from("/* For the sources of Rove's MPI library only. */\n");
    for callback in callbacks() {
        calls += &format!("typedef {};\n", prototype("MPI", callback));
    }
    for call in calls_of(Binding::C) {
        calls += &format!(
            "{};\n{};\n",
            prototype("MPI", call),
            prototype("PMPI", call)
        );
        renaming += &format!("#pragma redefine_extname MPI_{0} PMPI_{0}\n", call.name);
    }
    [
        ("__rove_mpi_calls.h".into(), calls),
        (RENAMING_HEADER.into(), renaming),
    ]
}

/// The bitcode of one of the library's files, with a weak `MPI_` name for each of its `PMPI_` functions.
pub fn with_public_names(llvm: Llvm, bitcode: &[u8]) -> Result<Vec<u8>> {
    let module = Module::parse(llvm, bitcode)?;
    for function in module.functions() {
        let name = function.name();
        if name.starts_with("PMPI_") && !function.is_declaration() {
            (module.add_alias(&name[1..], function)).set_linkage(Linkage::Weak);
        }
    }
    module.into_bitcode()
}

/// `MPI_Send` for `PMPI_Send`, and for Fortran's `mpi_send_` and `pmpi_send_`.
pub fn name_in_c(symbol: &str) -> Option<String> {
    let symbol = symbol.strip_prefix(['P', 'p']).unwrap_or(symbol);
    let of_fortran = || symbol.strip_prefix("mpi_")?.strip_suffix('_');
    let name = symbol.strip_prefix("MPI_").or_else(of_fortran)?;
    let (first, rest) = name.split_at_checked(1)?;
    Some(format!("MPI_{}{rest}", first.to_uppercase()))
}

fn prototype(prefix: &str, call: &Call) -> String {
    let result = match call.result {
        Outcome::Error => "int".into(),
        Outcome::Nothing => "void".into(),
        Outcome::Value(kind) => type_name(kind),
    };
    let parameters = match &call.arguments[..] {
        [] => "void".into(),
        all => Vec::from_iter(all.iter().map(parameter)).join(", "),
    };
    format!("{result} {prefix}_{}({parameters})", call.name)
}

pub fn parameter(argument: &Argument) -> String {
    let (name, ty) = (argument.name, type_name(argument.kind));
    let constant = match argument.intent {
        Intent::In => "const ",
        _ => "",
    };
    match argument.kind {
        Kind::Ellipsis => name.into(),
        Kind::Range => format!("{ty} {name}[][3]"),
        Kind::Pointer | Kind::Value | Kind::Callback(_) | Kind::Argc | Kind::Argv => {
            format!("{ty} *{name}")
        }
        _ if is_by_value(argument) => format!("{ty} {name}"),
        // An array parameter would make compilers warn of MPI_STATUSES_IGNORE and MPI_UNWEIGHTED.
        _ => format!("{constant}{ty} *{name}"),
    }
}

/// Whether C takes a number or a handle itself, where Fortran passes its address.
pub fn is_by_value(argument: &Argument) -> bool {
    use Kind::{Aint, Count, Fint, Handle, Integer, Logical, Offset, Value};
    let is_word = matches!(
        argument.kind,
        Integer | Logical | Fint | Aint | Offset | Count | Handle(_) | Value
    );
    is_word && argument.intent == Intent::In && !argument.is_array
}

pub fn type_name(kind: Kind) -> String {
    match kind {
        Kind::Integer | Kind::Logical | Kind::Index | Kind::Weight | Kind::Range | Kind::Argc => {
            "int".into()
        }
        Kind::Fint | Kind::FortranStatus => "MPI_Fint".into(),
        Kind::Aint => "MPI_Aint".into(),
        Kind::Offset => "MPI_Offset".into(),
        Kind::Count => "MPI_Count".into(),
        Kind::Double => "double".into(),
        Kind::Status => "MPI_Status".into(),
        Kind::F08Status => "MPI_F08_status".into(),
        Kind::String | Kind::Text => "char".into(),
        Kind::Argv => "char **".into(),
        Kind::Choice(_) | Kind::Pointer | Kind::Value | Kind::Ellipsis => "void".into(),
        Kind::Handle(name) | Kind::Callback(name) => format!("MPI_{name}"),
    }
}
