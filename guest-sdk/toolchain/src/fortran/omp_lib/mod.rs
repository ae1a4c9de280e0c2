//! Writes Fortran's OpenMP API from `omp.h`: the modules, `omp_lib.h`, and the procedures behind them.
//!
//! The procedures are plain external ones, so a program may also declare them itself. One that takes
//! a default integer or logical has a twin for 8-byte ones, whose name ends in `_8`.

mod header;

use rove_llvm::{Kind, Module};

use header::{Constant, Declaration, Header, Routine, Shape};

use super::library::Library;

const KINDS: &str = include_str!("../../../../fortran/openmp/kinds.inc");

/// What `omp.h` has in place of `int` where Fortran has a logical.
const LOGICAL: &str = "ROVE_OMP_LOGICAL";

const WRAPPERS_HEAD: &str = "#include <limits.h>\n#include <omp.h>\n\
    static int narrow(int64_t n) { return n > INT_MAX ? INT_MAX : n < INT_MIN ? INT_MIN : n; }\n";

/// The size of the integers, logicals and simple locks that a procedure takes.
#[derive(Clone, Copy, PartialEq)]
enum Width {
    Four = 4,
    Eight = 8,
}

pub fn library() -> Library {
    let header = Header::read();
    let constants: String = header.constants.iter().map(constant).collect();
    let interfaces: String = header.routines.iter().map(interface).collect();
    let wrappers: String = (header.routines.iter())
        .filter(|routine| !is_bound_to_c(routine))
        .flat_map(|routine| widths(routine).iter().map(|width| wrapper(routine, *width)))
        .collect();
    let modules = format!(
        "module omp_lib_kinds\n{KINDS}{constants}end module\n\
         module omp_lib\nuse omp_lib_kinds\n{interfaces}end module\n"
    );
    // The directive lets fixed-form sources include it too.
    let include = format!("!dir$ free\n{KINDS}{constants}{interfaces}");
    let files = [
        ("omp_lib.f90", modules),
        ("include/omp_lib.h", include),
        ("wrappers.c", WRAPPERS_HEAD.to_owned() + &wrappers),
    ];
    Library {
        name: "openmp",
        is_intrinsic: true,
        files: files.map(|(path, text)| (path.into(), text.into())).into(),
    }
}

/// Under `-fno-underscoring` the procedures would have the names of C's functions, which take values.
pub fn restore_underscores(module: &Module) {
    for routine in Header::read()
        .routines
        .iter()
        .filter(|it| !is_bound_to_c(it))
    {
        for name in widths(routine).iter().map(|it| specific_name(routine, *it)) {
            if let Some(function) = module.function(&name).filter(|it| it.is_declaration())
                && (function.parameters().iter()).all(|it| it.kind().kind() == Kind::Pointer)
            {
                function.set_name(&(name + "_"));
            }
        }
    }
}

/// The standard has Fortran call C's own function where that takes or gives an address.
fn is_bound_to_c(routine: &Routine) -> bool {
    let mut all = routine.parameters.iter().chain([&routine.head]);
    all.any(|it| it.ty == "void" && it.shape == Shape::Pointer)
}

/// A simple lock has 4 bytes with gfortran and 8 with other compilers, and programs spell out both.
fn has_either_width(parameter: &Declaration) -> bool {
    ["int", LOGICAL, "omp_lock_t"].contains(&parameter.ty.as_str())
}

fn widths(routine: &Routine) -> &'static [Width] {
    match !is_bound_to_c(routine) && routine.parameters.iter().any(has_either_width) {
        true => &[Width::Four, Width::Eight],
        false => &[Width::Four],
    }
}

fn specific_name(routine: &Routine, width: Width) -> String {
    let suffix = if width == Width::Eight { "_8" } else { "" };
    format!("{}{suffix}", routine.head.name)
}

fn fortran_type(c_type: &str, width: Width) -> String {
    match c_type {
        "int" | "omp_lock_t" => format!("integer({})", width as u8),
        LOGICAL => format!("logical({})", width as u8),
        "double" => "real(8)".into(),
        "size_t" => "integer(8)".into(),
        "void" => "type(c_ptr)".into(),
        "omp_alloctrait_t" => "type(omp_alloctrait)".into(),
        "omp_alloctrait_value_t" => "integer(omp_alloctrait_val_kind)".into(),
        _ => format!("integer({}_kind)", c_type.trim_end_matches("_t")),
    }
}

fn constant(Constant { name, ty, value }: &Constant) -> String {
    let value = match value.strip_prefix("0x") {
        Some(digits) => format!("int(z'{}', 4)", digits.trim_end_matches('u')),
        None => value.clone(),
    };
    let ty = fortran_type(ty, Width::Four);
    format!("{ty}, parameter :: {name} = {value}\n")
}

fn interface(routine: &Routine) -> String {
    let widths = widths(routine);
    let generic = if widths.len() > 1 {
        &routine.head.name[..]
    } else {
        ""
    };
    let bodies: String = widths
        .iter()
        .map(|it| interface_body(routine, *it))
        .collect();
    format!("interface {generic}\n{bodies}end interface\n")
}

fn interface_body(routine: &Routine, width: Width) -> String {
    let Routine { head, parameters } = routine;
    let (name, is_bound) = (specific_name(routine, width), is_bound_to_c(routine));
    let is_function = head.ty != "void" || head.shape == Shape::Pointer;
    let keyword = if is_function {
        "function"
    } else {
        "subroutine"
    };
    let names: Vec<_> = parameters.iter().map(|it| it.name.as_str()).collect();
    let mut text = format!("  {keyword} {name}({})", names.join(", &\n      "));
    if is_bound {
        text += " bind(c)\n    use, intrinsic :: iso_c_binding, only: c_ptr";
    }
    text += "\n    import\n";
    if is_function {
        text += &format!("    {} :: {name}\n", fortran_type(&head.ty, Width::Four));
    }
    for parameter in parameters {
        let attribute = match parameter.shape {
            Shape::Array => ", dimension(*)",
            _ if is_bound => ", value",
            Shape::Value => ", intent(in)",
            Shape::Pointer => "",
        };
        let ty = fortran_type(&parameter.ty, width);
        text += &format!("    {ty}{attribute} :: {}\n", parameter.name);
    }
    text + &format!("  end {keyword}\n")
}

/// It is weak, because some programs bring stubs of their own for a few of these.
fn wrapper(routine: &Routine, width: Width) -> String {
    let c_type = |declaration: &Declaration| declaration.ty.replace(LOGICAL, "int");
    let (mut parameters, mut arguments) = (Vec::new(), Vec::new());
    let (mut before, mut after) = (String::new(), String::new());
    for parameter in &routine.parameters {
        let name = &parameter.name;
        let is_wide = width == Width::Eight && c_type(parameter) == "int";
        let ty = if is_wide {
            "int64_t".into()
        } else {
            c_type(parameter)
        };
        parameters.push(format!("{ty} *{name}"));
        arguments.push(match (parameter.shape, is_wide) {
            (Shape::Value, false) => format!("*{name}"),
            (Shape::Value, true) => format!("narrow(*{name})"),
            (Shape::Pointer, true) => {
                before += &format!("int narrow_{name}; ");
                after += &format!(" *{name} = narrow_{name};");
                format!("&narrow_{name}")
            }
            // The arrays of integers are lists of places, which are always empty.
            (Shape::Array, true) => "NULL".into(),
            (_, false) => name.clone(),
        });
    }
    let result = c_type(&routine.head);
    format!(
        "__attribute__((weak)) {result} {}_({}) {{ {before}{}{}({});{after} }}\n",
        specific_name(routine, width),
        if parameters.is_empty() {
            "void".into()
        } else {
            parameters.join(", ")
        },
        if result == "void" { "" } else { "return " },
        routine.head.name,
        arguments.join(", "),
    )
}
