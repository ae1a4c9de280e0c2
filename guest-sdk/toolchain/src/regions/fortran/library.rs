//! What the functions of flang's runtime do, as far as it matters to a verdict.

use rove_llvm::{Call, Kind, Opcode, Value};

use crate::regions::Verdict;
use crate::regions::calls::is_among;

const PREFIX: &str = "_FortranA";

/// These compute a result. If they write anything, it is through their first argument.
#[rustfmt::skip]
const COMPUTE: &[&str] = &[
    "Adjust*", "All", "AllDim", "Any*", "Bessel*", "Character*", "Count*", "Cpp*", "Cshift*", "DotProduct*",
    "Eoshift*", "ErfcScaled*", "Exponent*", "Findloc*", "Fraction*", "IAll*", "IAny*", "IParity*", "Index*",
    "IsContiguous*", "Lbound*", "Matmul*", "Maxloc*", "Maxval*", "Minloc*", "Minval*", "Mod*", "Nearest*",
    "Norm2*", "Pack", "Parity*", "Product*", "RRSpacing*", "Repeat", "Reshape", "Scale*", "Scan*",
    "SetExponent*", "ShallowCopy*", "Size*", "Spacing*", "Spread", "Sum*", "Transfer*", "Transpose", "Trim",
    "Unpack", "Verify*", "cpow*", "zpow*", "FPow*",
];

/// These change their first argument, and run the procedures of its type if that is a derived one.
#[rustfmt::skip]
const CHANGE: &[&str] = &[
    "Allocatable*", "Assign*", "CopyInAssign", "CopyOutAssign", "Destroy*", "Initialize*", "Pointer*",
];

/// A statement holds its unit until it ends, so any thread may run it.
#[rustfmt::skip]
const SAME_ON_ANY_THREAD: &[&str] = &[
    "io*", "Abort", "Exit", "ReportFatalUserError", "Stop*", "SystemClock*",
];

/// The fields of a descriptor up to its dimensions. That of a derived type has more.
const PLAIN_DESCRIPTOR_FIELDS: usize = 7;

fn name(call: Call) -> Option<String> {
    let symbol = call.callee().as_function()?.name();
    Some(symbol.strip_prefix(PREFIX)?.to_owned())
}

/// `None` for a function that is not known here.
pub fn judge(call: Call) -> Option<Verdict> {
    let (name, arguments) = (name(call)?, call.arguments());
    let is_among = |patterns| is_among(patterns, &name);
    let runs_no_procedure = if is_among(CHANGE) {
        // `CopyOutAssign` has only its second argument if nothing is to be copied back.
        let first = arguments.iter().find(|it| !it.is_null());
        first.is_some_and(|it| is_plain_descriptor(*it))
    } else if is_among(&["ioInputDescriptor", "ioOutputDescriptor"]) {
        is_plain_descriptor(arguments[1])
    } else if is_among(COMPUTE) || is_among(SAME_ON_ANY_THREAD) {
        !name.ends_with("DerivedType") && !name.ends_with("Namelist")
    } else {
        return None;
    };
    Some(runs_no_procedure.then_some(()).ok_or_else(|| {
        "assigns, allocates or transfers what may be of a derived type with procedures of its own".into()
    }))
}

/// Whether all that a call changes is reached through its first argument.
pub fn changes_only_first(call: Call) -> bool {
    name(call).is_some_and(|name| is_among(COMPUTE, &name) || is_among(CHANGE, &name))
}

pub fn is_output(call: Call) -> bool {
    name(call).is_some_and(|name| name.starts_with("ioOutput"))
}

/// Whether it is the address of a local descriptor for an intrinsic type.
fn is_plain_descriptor(address: Value) -> bool {
    let Some(instruction) = address.as_instruction() else {
        return false;
    };
    if let [only] = instruction.operands()[..]
        && instruction.is(Opcode::Phi)
    {
        return is_plain_descriptor(only);
    }
    let fields = instruction
        .allocated_type()
        .map_or(Vec::new(), |it| it.parts());
    match fields.get(PLAIN_DESCRIPTOR_FIELDS..) {
        Some([]) => true,
        Some([(dimensions, _)]) => dimensions.kind() == Kind::Array,
        _ => false,
    }
}
