//! gfortran's own names for intrinsic functions that flang has under another.
//!
//! Under `IMPLICIT NONE`, flang refuses a source that uses one without declaring it. That source is compiled again,
//! with the name as a macro. No other is, since there the name may be the program's own.

use std::collections::BTreeSet;

const UNDECLARED: &str = "error: No explicit type declared for '";

/// Each of flang's names, and gfortran's others for it.
#[rustfmt::skip]
const SYNONYMS: &[(&str, &[&str])] = &[
    ("command_argument_count", &["iargc"]),
    ("gamma", &["dgamma"]), ("log_gamma", &["algama", "dlgama", "lgamma"]),
    ("acosh", &["dacosh"]), ("asinh", &["dasinh"]), ("atanh", &["datanh"]),
    ("bessel_j0", &["besj0", "dbesj0"]), ("bessel_j1", &["besj1", "dbesj1"]), ("bessel_jn", &["besjn", "dbesjn"]),
    ("bessel_y0", &["besy0", "dbesy0"]), ("bessel_y1", &["besy1", "dbesy1"]), ("bessel_yn", &["besyn", "dbesyn"]),
    ("cosd", &["dcosd"]), ("sind", &["dsind"]), ("tand", &["dtand"]),
    ("acosd", &["dacosd"]), ("asind", &["dasind"]), ("atand", &["datand"]), ("atan2d", &["datan2d"]),
    ("cos", &["zcos"]), ("exp", &["zexp"]), ("log", &["zlog"]), ("sin", &["zsin"]), ("sqrt", &["zsqrt"]),
    ("real", &["realpart"]), ("aimag", &["imagpart"]), ("rand", &["ran"]), ("time", &["time8"]),
];

/// Flang's name for a function of gfortran's.
pub fn of(name: &str) -> Option<&'static str> {
    let entry = SYNONYMS.iter().find(|(_, others)| others.contains(&name));
    entry.map(|(own, _)| *own)
}

/// The `-D` flags for the names that flang's `messages` complain of. A macro has one spelling, so each is
/// defined as the quoted lines and the `source` spell it where they call it.
pub fn definitions(messages: &str, source: &[u8]) -> BTreeSet<String> {
    let undeclared = messages.split(UNDECLARED).skip(1);
    let names = Vec::from_iter(undeclared.filter_map(|rest| rest.split('\'').next()));
    let text = messages.to_owned() + &String::from_utf8_lossy(source);
    let before_brackets = text.rsplit('(').skip(1).map(str::trim_end);
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let called = before_brackets.filter_map(|it| it.rsplit(|c| !is_in_name(c)).next());
    let define = |spelling: &str| {
        let name = spelling.to_ascii_lowercase();
        let own = of(&name).filter(|_| names.contains(&name.as_str()))?;
        Some(format!("-D{spelling}={own}"))
    };
    called.filter_map(define).collect()
}
