//! Stands in for `wasm-ld` under rustc, so that `rove cc` links a Rust guest with Rove's runtime.

use std::path::PathBuf;

use anyhow::Result;

use super::{TARGET, process_id};
use crate::runtime::Runtime;
use crate::target::Target;
use crate::toolchain::Toolchain;
use crate::{Language, cache, compile, response_file};

/// The variable that tells the script which binary to call.
pub const ROVE_BINARY: &str = "ROVE_BINARY";

/// What rustc asks of every link, and `rove cc` decides otherwise or by itself. The C library has to
/// follow Rove's runtime, which replaces parts of it.
const REPLACED: [&[&str]; 7] = [
    &["-flavor", "wasm"],
    &["--rsp-quoting=posix"],
    &["-z", "stack-size=1048576"],
    &["--max-memory=1073741824"],
    &["--allow-undefined"],
    &["--no-demangle"],
    &["-l", "c"],
];

/// A program that calls [`link_rust`]. Its path changes with the runtime, so that cargo links again.
pub fn script() -> Result<PathBuf> {
    let toolchain = Toolchain::find()?;
    let runtime = Runtime::ensure(&toolchain, Target::Wasi32)?;
    let text = format!("#!/bin/sh\nexec \"${ROVE_BINARY}\" link-rust \"$@\"\n");
    let archive = runtime.archive.as_os_str().as_encoded_bytes();
    let name = cache::keyed_name("rust-linker", [text.as_bytes(), archive]);
    let folder = cache::ensure(&name, |workshop| workshop.write("link", text.as_bytes()))?;
    Ok(folder.join("link"))
}

/// Links a module from the arguments that rustc gives to `wasm-ld`.
pub fn link_rust(arguments: Vec<String>) -> Result<()> {
    let (words, folder) = (response_file::expand(arguments)?, tempfile::tempdir()?);
    let mut arguments = for_clang(&words);
    let replacement = process_id::replacement(&arguments, folder.path())?;
    arguments.extend(replacement.iter().map(String::as_str));
    arguments.extend(["-target", TARGET]);
    compile(Language::C, arguments)
}

fn for_clang(mut words: &[String]) -> Vec<&str> {
    let mut arguments = Vec::new();
    let mut replaced = REPLACED.to_vec();
    while let [word, rest @ ..] = words {
        let comes_next = |ours: &&[&str]| words.get(..ours.len()).is_some_and(|next| next == *ours);
        words = match (replaced.iter().position(comes_next), &**word, rest) {
            // Only once: a second time it is the user who asks.
            (Some(index), ..) => &words[replaced.swap_remove(index).len()..],
            (None, "-o" | "-L" | "-l", [value, rest @ ..]) => {
                arguments.extend([&**word, value]);
                rest
            }
            _ if !word.starts_with('-') && (word.ends_with(".o") || word.ends_with(".rlib")) => {
                arguments.push(word);
                rest
            }
            _ => {
                arguments.extend(["-Xlinker", word]);
                rest
            }
        };
    }
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rustcs_defaults_go_and_the_users_options_stay() {
        let words = "-flavor wasm -z stack-size=1048576 --allow-undefined a.o b.rlib -l c -l m \
                     -o out -z stack-size=1048576";
        let words: Vec<_> = words.split(' ').map(String::from).collect();
        assert_eq!(
            for_clang(&words).join(" "),
            "a.o b.rlib -l m -o out -Xlinker -z -Xlinker stack-size=1048576"
        );
    }
}
