//! The flags that only gfortran and flang have. Every driver takes them, since builds also give them to a link.

use anyhow::Result;

use super::locals::Locals;
use crate::flags::matches;
use crate::limits::{LOCAL_ARRAY_BYTES, REENTRANT_LOCAL_ARRAY_BYTES, SMALL_LOCAL_BYTES};
use crate::process::reject;

/// Flang has these under the same names.
#[rustfmt::skip]
const OF_FLANG: &[&str] = &[
    "-fdefault-real-*", "-fdefault-double-8", "-fdefault-integer-*", "-fconvert=*", "-fbackslash", "-fno-backslash",
    "-funderscoring", "-fno-underscoring", "-fno-automatic", "-fimplicit-none*", "-fno-implicit-none*",
    "-ffixed-line-length=*", "-fd-lines-as-*", "-frealloc-lhs", "-fno-realloc-lhs", "-frepack-arrays*",
    "-fno-repack-arrays", "-fstack-repack-arrays", "-fno-stack-repack-arrays", "-flarge-sizes",
    "-falternative-parameter-statement", "-flogical-abbreviations", "-fno-logical-abbreviations", "-fxor-operator",
    "-fno-xor-operator", "-fsave-main-program", "-fno-save-main-program", "-finit-global-zero",
    "-fno-init-global-zero", "-funsafe-cray-pointers", "-fno-unsafe-cray-pointers", "-fhermetic-module-files",
    "-fversion-loops-for-stride", "-fno-version-loops-for-stride", "-fdo-concurrent-to-openmp=*", "-ffast-real-mod",
    "-fno-fast-real-mod", "-funsigned", "-fno-unsigned",
];

/// These ask for what flang does anyway, or choose among gfortran's diagnostics and optimizations.
#[rustfmt::skip]
const WITHOUT_EFFECT: &[&str] = &[
    "-std=legacy", "-std=gnu", "-std=f95", "-std=f20*", "-fallow-argument-mismatch", "-fallow-invalid-boz",
    "-fall-intrinsics", "-frange-check", "-fno-range-check", "-fdollar-ok", "-ffree-line-length-*",
    "-fmax-identifier-length=*", "-fmax-array-constructor=*", "-fpad-source", "-fdec-structure", "-fdec-math",
    "-fdec-include", "-fdec-intrinsic-ints", "-fdec-static", "-fdec-char-conversions", "-fdec-format-defaults",
    "-fdec-blank-format-item", "-fno-second-underscore", "-fno-f2c", "-fsign-zero", "-frecord-marker=4",
    "-fautomatic", "-fprotect-parens", "-fno-protect-parens", "-ffrontend-*", "-fno-frontend-*",
    "-faggressive-function-elimination", "-finline-matmul-limit=*", "-fblas-matmul-limit=*", "-fexternal-blas",
    "-finline-arg-packing", "-fno-inline-arg-packing", "-ftail-call-workaround*", "-fcx-fortran-rules", "-fbacktrace",
    "-fno-backtrace", "-ffpe-summary=*", "-fdump-core", "-fcheck=no-*", "-fno-bounds-check", "-fcoarray=none",
    "-fcoarray=single", "-finit-derived", "-fpreprocessed", "-shared-libflangrt",
    // Old releases of CMake and Meson take flang for its predecessor, which had these.
    "-Minform=*", "-Kieee", "-Mbackslash", "-lflang", "-lflangrti", "-lpgmath",
];

#[rustfmt::skip]
const TRANSLATED: &[(&str, &[&str])] = &[
    ("-r8", &["-fdefault-real-8", "-fdefault-double-8"]),
    ("-Mextend", &["-ffixed-line-length=132"]),
    ("-i8", &["-fdefault-integer-8"]),
    // Old code has pointers to its own variables.
    ("-fcray-pointer", &["-funsafe-cray-pointers"]),
    ("-fdec", &["-funsafe-cray-pointers", "-fd-lines-as-comments"]),
];

#[rustfmt::skip]
const ZEROING: &[&str] = &[
    "-finit-local-zero", "-finit-real=zero", "-finit-integer=0", "-finit-logical=false", "-finit-character=0",
];

/// Aids to debugging, without which a right program does the same. Each gets a warning.
#[rustfmt::skip]
const IGNORED: &[(&[&str], &str)] = &[
    (&["-fcheck=*", "-fbounds-check", "-fcheck-array-temporaries"], "flang has no checks at run time"),
    (&["-ffpe-trap=*"], "floating-point exceptions cannot trap in a guest"),
    (&["-finit-real=*", "-finit-integer=*"], "local variables can only be set to zero, by -finit-local-zero"),
];

#[rustfmt::skip]
const REFUSED: &[(&[&str], &str)] = &[
    (&["-freal-*", "-finteger-4-integer-8"],
        "flang cannot change explicit kinds: -fdefault-real-8 and -fdefault-integer-8 change the default ones"),
    (&["-fdefault-real-10", "-fdefault-real-16"], "flang's default real has 4 bytes, or 8 with -fdefault-real-8"),
    (&["-ff2c", "-fsecond-underscore"], "flang does not have the conventions of f2c and g77: leave it out"),
    (&["-fno-align-commons", "-fpack-derived"], "flang always aligns variables: order them by size, and leave it out"),
    (&["-frecord-marker=*", "-fmax-subrecord-length=*"], "records always have gfortran's default markers: leave it out"),
    (&["-fno-sign-zero"], "flang always keeps the sign of a zero, as Fortran 95 does: leave it out"),
    (&["-fno-pad-source"], "flang always pads lines in fixed form: leave it out"),
    (&["-fmodule-private"], "flang lacks it: put a PRIVATE statement in each module"),
    (&["-finit-logical=*", "-finit-character=*"], "local variables can only be set to zero, by -finit-local-zero"),
    (&["-fcoarray*"], "Rove has no coarrays: use MPI"),
    (&["-fopenacc"], "Rove has no OpenACC: leave it out to run the loops in order, or use OpenMP"),
];

#[derive(Debug, Default)]
pub struct Options {
    /// For flang as they are.
    pub(super) flags: Vec<String>,
    pub(super) warnings: Vec<String>,
    pub(super) has_fixed_form: Option<bool>,
    pub(super) is_preprocessed: Option<bool>,
    pub(super) module_folder: Option<String>,
    asks_for_stack_arrays: bool,
    zeroes_locals: bool,
    is_recursive: bool,
    largest_on_stack: Option<u64>,
}

impl Options {
    /// Returns whether `flag` is one of Fortran's. `value` takes the next argument.
    pub fn take(&mut self, flag: &str, mut value: impl FnMut() -> Result<String>) -> Result<bool> {
        let is_among = |patterns: &[&str]| patterns.iter().any(|it| matches(it, flag));
        let reason = |table: &[(&[&str], &'static str)]| {
            table
                .iter()
                .find(|(patterns, _)| is_among(patterns))
                .map(|it| it.1)
        };
        match flag {
            "-ffixed-form" | "-Mfixed" => self.has_fixed_form = Some(true),
            "-ffree-form" | "-Mfreeform" | "-Mfree" => self.has_fixed_form = Some(false),
            "-cpp" | "-Mpreprocess" | "-nocpp" => self.is_preprocessed = Some(flag != "-nocpp"),
            "-fstack-arrays" | "-fno-stack-arrays" => {
                self.asks_for_stack_arrays = flag == "-fstack-arrays"
            }
            "-frecursive" | "-Mrecursive" | "-fno-recursive" => {
                self.is_recursive = flag != "-fno-recursive"
            }
            "-J" | "-module-dir" | "-module" => self.module_folder = Some(value()?),
            "-Xflang" | "-mmlir" | "-fintrinsic-modules-path" => {
                self.flags.extend([flag.into(), value()?])
            }
            _ if let Some(folder) =
                flag.strip_prefix("-J").or(flag.strip_prefix("-module-dir")) =>
            {
                self.module_folder = Some(folder.into())
            }
            _ if let Some(folder) = flag.strip_prefix("-fintrinsic-modules-path=") => {
                self.flags.push(format!("-I{folder}"))
            }
            // That is gfortran's own meaning.
            "-fmax-stack-var-size=0" => self.flags.push("-fno-automatic".into()),
            _ if let Some(length) = flag.strip_prefix("-ffixed-line-length-") => {
                self.flags.push(format!("-ffixed-line-length={length}"))
            }
            _ if let Some(bytes) = flag.strip_prefix("-fmax-stack-var-size=") => {
                let bytes = bytes
                    .parse()
                    .map_err(|_| reject(format!("{flag}: give a number of bytes")))?;
                self.largest_on_stack = Some(bytes);
            }
            _ if is_among(ZEROING) => self.zeroes_locals = true,
            _ if is_among(WITHOUT_EFFECT) => {}
            _ if let Some((_, others)) = TRANSLATED.iter().find(|it| it.0 == flag) => {
                self.flags.extend(others.iter().map(|&it| it.into()))
            }
            _ if let Some(reason) = reason(IGNORED) => {
                self.warnings.push(format!("{flag} is ignored: {reason}"))
            }
            _ if let Some(reason) = reason(REFUSED) => {
                return Err(reject(format!("{flag}: {reason}")));
            }
            _ if is_among(OF_FLANG) => self.flags.push(flag.into()),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// An array on the stack could not be told from flang's temporaries, and so not be zeroed.
    pub(super) fn has_stack_arrays(&self) -> bool {
        self.asks_for_stack_arrays && !self.zeroes_locals
    }

    pub(super) fn locals(&self, has_openmp: bool) -> Locals {
        let usual = match has_openmp || self.is_recursive {
            true => REENTRANT_LOCAL_ARRAY_BYTES,
            false => LOCAL_ARRAY_BYTES,
        };
        let asked = self
            .largest_on_stack
            .map(|it| it.clamp(SMALL_LOCAL_BYTES, REENTRANT_LOCAL_ARRAY_BYTES));
        Locals {
            largest_on_stack: asked.unwrap_or(usual),
            are_zeroed: self.zeroes_locals,
        }
    }
}
