//! What the name of a Fortran source says about it.

use std::path::Path;

use crate::command_line::Source;

const FIXED_FORM: [&str; 5] = ["f", "for", "ftn", "f77", "fpp"];
const FREE_FORM: [&str; 5] = ["f90", "f95", "f03", "f08", "f18"];

/// As gfortran's `-x` names it. A suffix in capitals asks for the preprocessor.
pub fn language_of(suffix: &str) -> Option<&'static str> {
    let lower = suffix.to_ascii_lowercase();
    let is_preprocessed = lower != suffix || suffix == "fpp";
    match (FIXED_FORM.contains(&&*lower), is_preprocessed) {
        (true, false) => Some("f77"),
        (true, true) => Some("f77-cpp-input"),
        _ if !FREE_FORM.contains(&&*lower) => None,
        (false, false) => Some("f95"),
        (false, true) => Some("f95-cpp-input"),
    }
}

impl Source {
    pub fn is_fortran(&self) -> bool {
        self.language.starts_with("f77") || self.language.starts_with("f95")
    }

    /// `-x f95` leaves the form to the suffix.
    pub(super) fn has_fixed_form(&self) -> bool {
        let suffix = Path::new(&self.path).extension().unwrap_or_default();
        let by_suffix = language_of(&suffix.to_string_lossy()).unwrap_or_default();
        self.language.starts_with("f77") || by_suffix.starts_with("f77")
    }

    pub(super) fn asks_for_preprocessor(&self) -> bool {
        self.language.ends_with("-cpp-input")
    }
}
