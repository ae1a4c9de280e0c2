//! `-lblas`, `-llapack` and their kin.
//!
//! Together they have over 6,000 source files, of which a program uses a few dozen. So each routine is
//! compiled when a link first needs it, and is kept in the cache as an object of its own.

mod catalog;
mod lapack;
mod library;
mod openblas;
mod prefix;

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::Path;

use anyhow::Result;

pub use self::prefix::BlasPrefix;
use crate::archive;
use crate::driver::Build;
use crate::link::inputs::{Argument, Objects};
use crate::symbols::Object;
use crate::target::Target;

/// What may follow `-l`. The first names give the BLAS, and the others all that there is.
const OF_BLAS: [&str; 2] = ["blas", "cblas"];
const OF_LAPACK: [&str; 4] = ["lapack", "lapacke", "tmglib", "openblas"];

fn known(name: &str) -> Option<&'static str> {
    OF_BLAS.into_iter().chain(OF_LAPACK).find(|it| *it == name)
}

/// The library that a file such as `libblas.so.3` is named after.
fn named_by(file: &str) -> Option<&'static str> {
    known(file.strip_prefix("lib")?.split_once('.')?.0)
}

/// The library that a file stands for. Build systems name it by the path of a placeholder in the
/// [`BlasPrefix`], or of the host's own.
pub fn stood_for(path: &Path) -> Option<&'static str> {
    let name = named_by(path.file_name()?.to_str()?)?;
    let is_placeholder = (path.metadata()).is_ok_and(|it| it.len() == prefix::EMPTY.len() as u64);
    (is_placeholder || archive::is_native(path) || archive::holds_native(path)).then_some(name)
}

/// Replaces these libraries among the user's inputs by the routines that the others need. Those come
/// last, so that any other definition wins.
pub fn supply(build: &Build, mut inputs: Vec<Argument>) -> Result<Vec<Argument>> {
    let named = |input: &Argument| match input {
        Argument::Word(word) if let Some(file) = word.strip_prefix("-l:") => named_by(file),
        Argument::Word(word) => known(word.strip_prefix("-l")?),
        Argument::File(path) => stood_for(path),
    };
    let names: Vec<_> = inputs.iter().filter_map(named).collect();
    if names.is_empty() || build.line.target != Target::Linux64 {
        return Ok(inputs);
    }
    inputs.retain(|input| named(input).is_none());
    let mut libraries = vec![openblas::library()?];
    if names.iter().any(|name| OF_LAPACK.contains(name)) {
        libraries.extend(lapack::libraries()?);
    }

    let mut symbols = Symbols::of(&inputs)?;
    inputs.push(Argument::Word("--start-lib".into()));
    while !symbols.wanted.is_empty() {
        let mut wanted = symbols.take_wanted();
        for library in &mut libraries {
            let own = wanted.extract_if(.., |symbol| library.defines(symbol));
            for path in library.objects(build, &Vec::from_iter(own))? {
                symbols.note(&Object::parse(&fs::read(&path)?)?);
                inputs.push(Argument::File(path));
            }
        }
    }
    inputs.push(Argument::Word("--end-lib".into()));
    Ok(inputs)
}

/// The functions that some objects define, and those that they call.
#[derive(Default)]
struct Symbols {
    defined: HashSet<String>,
    wanted: BTreeSet<String>,
}

impl Symbols {
    fn of(inputs: &[Argument]) -> Result<Symbols> {
        let mut symbols = Symbols::default();
        for (_, object) in Objects::read(inputs)?.parse() {
            symbols.note(&object);
        }
        // The linker's options can ask for a symbol too, as `--undefined=dgemm_` and `--wrap dgemm_` do.
        for input in inputs {
            if let Argument::Word(word) = input {
                (symbols.wanted).extend(word.rsplit('=').next().map(String::from));
            }
        }
        Ok(symbols)
    }

    fn note(&mut self, object: &Object) {
        for function in object.functions.values().filter(|it| !it.is_local()) {
            match function.is_defined() {
                true => self.defined.insert(function.name.into()),
                false => self.wanted.insert(function.name.into()),
            };
        }
    }

    /// Those that have been called since the last time, and that nothing defines.
    fn take_wanted(&mut self) -> BTreeSet<String> {
        let mut wanted = std::mem::take(&mut self.wanted);
        wanted.retain(|symbol| !self.defined.contains(symbol));
        wanted
    }
}
