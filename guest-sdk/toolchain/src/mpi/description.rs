//! Reads `calls.txt`, whose head explains its notation.

use std::sync::LazyLock;

pub const HANDLES: [&str; 10] = [
    "Comm",
    "Datatype",
    "Errhandler",
    "File",
    "Group",
    "Info",
    "Message",
    "Op",
    "Request",
    "Win",
];

/// The calls and the types of callbacks. Each type comes before the calls that take it.
pub static CALLS: LazyLock<Vec<Call>> = LazyLock::new(|| {
    let mut entries: Vec<&str> = Vec::new();
    let (text, mut start) = (include_str!("calls.txt"), 0);
    for (end, _) in text.match_indices('\n') {
        if !text[end..].starts_with("\n ") {
            entries.push(&text[start..end]);
            start = end + 1;
        }
    }
    entries.retain(|entry| !entry.is_empty() && !entry.starts_with('#'));
    entries.into_iter().flat_map(calls).collect()
});

/// The calls that a binding has, without the types of callbacks.
pub fn calls_of(binding: Binding) -> impl Iterator<Item = &'static Call> {
    (CALLS.iter()).filter(move |call| !call.is_callback && call.bindings.contains(&binding))
}

pub fn callbacks() -> impl Iterator<Item = &'static Call> {
    CALLS.iter().filter(|call| call.is_callback)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binding {
    C,
    Mpif,
    Mpi,
    F08,
}

#[derive(Clone)]
pub struct Call {
    pub name: &'static str,
    pub bindings: Vec<Binding>,
    pub arguments: Vec<Argument>,
    pub result: Outcome,
    pub is_callback: bool,
    /// Its buffers are used after it has returned.
    pub is_lasting: bool,
    pub is_own: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Error,
    Nothing,
    Value(Kind),
}

#[derive(Clone, Copy)]
pub struct Argument {
    pub name: &'static str,
    pub kind: Kind,
    pub intent: Intent,
    pub is_array: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    In,
    /// An input to which C takes a pointer that is not `const`.
    Unchanged,
    Out,
    InOut,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Integer,
    Logical,
    /// It counts from 1 in Fortran. An array of them has `outcount` entries.
    Index,
    /// An array of them may be `MPI_UNWEIGHTED` or `MPI_WEIGHTS_EMPTY`.
    Weight,
    /// Three integers.
    Range,
    Fint,
    Aint,
    Offset,
    Count,
    Double,
    Handle(&'static str),
    Status,
    /// A status as `mpif.h` has it, whatever the binding.
    FortranStatus,
    /// A status as `mpi_f08` has it, whatever the binding.
    F08Status,
    /// Blanks at either end of Fortran's do not count.
    String,
    /// Only blanks at the end of Fortran's do not count.
    Text,
    /// Data of any type and rank.
    Choice(Choice),
    /// An address, which is a `type(c_ptr)` in Fortran.
    Pointer,
    /// The program's own word: a pointer in C, and an integer of that size in Fortran.
    Value,
    Callback(&'static str),
    // Only C has these three.
    Argc,
    Argv,
    Ellipsis,
}

/// What a call does with data. That decides what becomes of an array section which is not contiguous.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    /// The next two arguments are its count and its datatype. A lasting call gets a datatype for the section.
    Items,
    /// A lasting call gets a copy of the section.
    Buffer,
    /// Only the first element matters.
    Location,
    /// The library keeps it, so it must be contiguous.
    Memory,
    /// The call asks about the variable itself, and so has an interface even in `mpif.h`.
    Variable,
}

impl Call {
    pub fn fortran_arguments(&self) -> impl Iterator<Item = &Argument> {
        let is_of_c = |kind| matches!(kind, Kind::Argc | Kind::Argv | Kind::Ellipsis);
        self.arguments.iter().filter(move |it| !is_of_c(it.kind))
    }

    /// Whether the modules pass it descriptors. For any other call, the compiler's own temporary copy of a
    /// section does, and an address costs less.
    pub fn takes_descriptors(&self) -> bool {
        self.arguments.iter().any(|argument| match argument.kind {
            Kind::Choice(Choice::Items | Choice::Buffer) => self.is_lasting,
            kind => matches!(kind, Kind::Choice(_)),
        })
    }

    pub fn is_inquiry(&self) -> bool {
        (self.arguments.iter()).any(|it| it.kind == Kind::Choice(Choice::Variable))
    }
}

/// The calls of one entry. The file is part of the program, so a mistake in it is a panic.
fn calls(entry: &'static str) -> Vec<Call> {
    let marked = entry.strip_prefix('[').and_then(|it| it.split_once(']'));
    let (marks, entry) = marked.unwrap_or(("", entry));
    let (names, rest) = entry.split_once('(').expect("an entry has arguments");
    let (arguments, result) = rest.split_once(')').expect("its arguments end");
    let arguments = arguments.split(',').filter(|text| !text.is_empty());
    let mut blocking = Call {
        name: "",
        bindings: Vec::new(),
        arguments: arguments.map(argument).collect(),
        result: match result.trim_start_matches([' ', '-', '>']) {
            "" => Outcome::Error,
            "Void" => Outcome::Nothing,
            name => Outcome::Value(kind(name)),
        },
        is_callback: false,
        is_lasting: false,
        is_own: false,
    };
    for mark in marks.split_whitespace() {
        match mark {
            "c" => blocking.bindings.push(Binding::C),
            "mpif" => blocking.bindings.push(Binding::Mpif),
            "mpi" => blocking.bindings.push(Binding::Mpi),
            "f08" => blocking.bindings.push(Binding::F08),
            "callback" => blocking.is_callback = true,
            "lasting" => blocking.is_lasting = true,
            "own" => blocking.is_own = true,
            _ => panic!("calls.txt has an unknown mark: {mark}"),
        }
    }
    if blocking.bindings.is_empty() {
        blocking.bindings = vec![Binding::C, Binding::Mpif, Binding::Mpi, Binding::F08];
    }

    let mut starting = blocking.clone();
    starting.is_lasting = true;
    starting.arguments.pop_if(|last| last.kind == Kind::Status);
    starting.arguments.push(argument("out request"));
    let (before, after) = names.split_once('|').unwrap_or((names, ""));
    let named = |(names, call): (&'static str, Call)| {
        (names.split_whitespace()).map(move |name| Call {
            name,
            ..call.clone()
        })
    };
    let both = [(before, blocking), (after, starting)];
    both.into_iter().flat_map(named).collect()
}

fn argument(text: &'static str) -> Argument {
    let mut words = text.split_whitespace();
    let last = words.next_back().expect("an argument has a name");
    let name = last.trim_end_matches("[]");
    let handle = HANDLES.iter().find(|it| it.eq_ignore_ascii_case(name));
    let mut argument = Argument {
        name,
        kind: match name {
            "status" => Kind::Status,
            "..." => Kind::Ellipsis,
            _ => handle.map_or(Kind::Integer, |name| Kind::Handle(name)),
        },
        intent: Intent::In,
        is_array: name != last,
    };
    for word in words {
        match word {
            "unchanged" => argument.intent = Intent::Unchanged,
            "out" => argument.intent = Intent::Out,
            "inout" => argument.intent = Intent::InOut,
            _ => argument.kind = kind(word),
        }
    }
    argument
}

fn kind(name: &'static str) -> Kind {
    match name {
        "Integer" => Kind::Integer,
        "Logical" => Kind::Logical,
        "Index" => Kind::Index,
        "Weight" => Kind::Weight,
        "Range" => Kind::Range,
        "Fint" => Kind::Fint,
        "Aint" => Kind::Aint,
        "Offset" => Kind::Offset,
        "Count" => Kind::Count,
        "Double" => Kind::Double,
        "Status" => Kind::Status,
        "FortranStatus" => Kind::FortranStatus,
        "F08Status" => Kind::F08Status,
        "String" => Kind::String,
        "Text" => Kind::Text,
        "Items" => Kind::Choice(Choice::Items),
        "Buffer" => Kind::Choice(Choice::Buffer),
        "Location" => Kind::Choice(Choice::Location),
        "Memory" => Kind::Choice(Choice::Memory),
        "Variable" => Kind::Choice(Choice::Variable),
        "Pointer" => Kind::Pointer,
        "Value" => Kind::Value,
        "Argc" => Kind::Argc,
        "Argv" => Kind::Argv,
        _ if HANDLES.contains(&name) => Kind::Handle(name),
        _ if name.ends_with("_function") => Kind::Callback(name),
        _ => panic!("calls.txt has an unknown kind: {name}"),
    }
}
