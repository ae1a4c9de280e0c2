//! What programs written for x86's vector extensions need from the driver. The intrinsics themselves
//! are in `guest-sdk/c/x86`.

pub mod cpuid;
pub mod simde;

/// The extensions that a flag can ask for, and their macros. Each includes those before it.
///
/// None is on by default, or with `-march`, since a program's portable code is as fast here as its
/// intrinsics are. FMA is left out, since it is done in software.
const EXTENSIONS: [(&str, &[&str]); 9] = [
    ("mmx", &["-D__MMX__"]),
    ("sse", &["-D__SSE__"]),
    ("sse2", &["-D__SSE2__"]),
    ("sse3", &["-D__SSE3__"]),
    ("ssse3", &["-D__SSSE3__"]),
    ("sse4.1", &["-D__SSE4_1__"]),
    ("sse4.2", &["-D__SSE4_2__", "-D__POPCNT__"]),
    ("avx", &["-D__AVX__"]),
    ("avx2", &["-D__AVX2__"]),
];

/// How many of [`EXTENSIONS`] the flags so far have turned on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extensions(usize);

impl Extensions {
    /// Takes note of a flag such as `-msse4.1` or `-mno-avx`, and ignores any other.
    pub fn note(&mut self, flag: &str) {
        let position = |name| EXTENSIONS.iter().position(|(known, _)| *known == name);
        let flag = match flag {
            "-msse4" => "-msse4.2",
            "-mno-sse4" => "-mno-sse4.1",
            flag => flag,
        };
        if let Some(index) = flag.strip_prefix("-mno-").and_then(position) {
            self.0 = self.0.min(index);
        } else if let Some(index) = flag.strip_prefix("-m").and_then(position) {
            self.0 = self.0.max(index + 1);
        }
    }

    pub fn any(self) -> bool {
        self.0 > 0
    }

    pub fn definitions(self) -> impl Iterator<Item = &'static str> {
        EXTENSIONS[..self.0].iter().flat_map(|it| it.1).copied()
    }
}
