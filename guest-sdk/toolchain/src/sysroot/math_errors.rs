//! Has musl's mathematical functions set `errno`, as glibc's do.
//!
//! Each source is compiled inside one of ours, which renames its function and inlines that into one that
//! checks the result. So the check costs no call.

use std::path::Path;

/// Functions, their parameters, and how `NOTE_ERROR` checks them. `T` is their type, and `@` its suffix.
#[rustfmt::skip]
pub const CHECKS: [(&str, &str, &str); 12] = [
    (
        "acos@ acosh@ asin@ atanh@ cos@ cosh@ expm1@ log@ log10@ log1p@ log2@ sin@ sinh@ sqrt@ tan@ y0@ y1@",
        "T x",
        "x, x, 0",
    ),
    ("erfc@ exp@ exp10@ exp2@ tgamma@", "T x", "x, x, result == 0"),
    ("j1@", "T x", "x, x, result == 0 && x != 0"),
    ("fdim@ fmod@ hypot@ remainder@", "T x, T y", "x, y, 0"),
    ("atan2@ pow@", "T x, T y", "x, y, result == 0 && x != 0"),
    ("nextafter@", "T x, T y", "x, (T)(isnan(y) ? y : 0), x != 0 && x != y"),
    ("nexttoward@", "T x, long double y", "x, (T)(isnan(y) ? y : 0), x != 0 && x != y"),
    ("scalbn@", "T x, int n", "x, x, result == 0 && x != 0"),
    ("jn@", "int n, T x", "x, x, result == 0 && x != 0"),
    ("yn@", "int n, T x", "x, x, 0"),
    ("__lgamma@_r", "T x, int *sign", "x, x, 0"),
    ("ilogb@ sincos@", "", ""),
];

const TYPES: [(&str, &str); 3] = [("float", "f"), ("double", ""), ("long double", "l")];

/// The source to compile in place of one in musl's `src/math`, if that has such functions.
pub fn checked(source: &Path) -> Option<String> {
    let stem = source.file_stem()?.to_str()?;
    let (mut renamings, mut definitions) = (String::new(), String::new());
    for (functions, parameters, check) in CHECKS {
        for (function, (kind, suffix)) in functions
            .split(' ')
            .flat_map(|it| TYPES.map(|kind| (it, kind)))
        {
            let name = function.replace('@', suffix);
            if file_of(&name) == stem {
                let definition = definition(function, parameters, check);
                let definition = definition
                    .replace("T ", &format!("{kind} "))
                    .replace("(T)", &format!("({kind})"));
                renamings += &format!("#define {name} __plain_{name}\n");
                definitions += &format!(
                    "#undef {name}\n__attribute__((flatten)) {}\n",
                    definition.replace('@', suffix)
                );
            }
        }
    }
    let path = source.display();
    (!renamings.is_empty()).then(|| {
        format!("{renamings}#include \"{path}\"\n#include \"math_errors.h\"\n{definitions}")
    })
}

/// `erfc` is with `erf`, and the Bessel functions of the second kind are with those of the first.
fn file_of(name: &str) -> String {
    let name = name.trim_start_matches('_').replace("erfc", "erf");
    name.strip_prefix('y')
        .map_or(name.clone(), |rest| format!("j{rest}"))
}

fn definition(function: &str, parameters: &str, check: &str) -> String {
    let names = parameters
        .split(", ")
        .filter_map(|it| it.rsplit([' ', '*']).next());
    let arguments = Vec::from_iter(names).join(", ");
    match function {
        "ilogb@" => "int ilogb@(T x) { if (x == 0 || !isfinite(x)) errno = EDOM; return __plain_ilogb@(x); }".into(),
        "sincos@" => "void sincos@(T x, T *s, T *c) { if (isinf(x)) errno = EDOM; __plain_sincos@(x, s, c); }".into(),
        _ => format!(
            "T {function}({parameters}) {{ T result = __plain_{function}({arguments}); NOTE_ERROR(result, {check}) return result; }}"
        ),
    }
}
