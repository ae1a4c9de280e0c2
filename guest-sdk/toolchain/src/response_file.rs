//! `@file` arguments, with GCC's quoting.

use std::fs;

use anyhow::Result;

use crate::limits::MAX_RESPONSE_FILE_DEPTH;
use crate::process::reject;

/// Replaces each `@file` by the words in that file.
pub fn expand(arguments: Vec<String>) -> Result<Vec<String>> {
    expand_within(arguments, MAX_RESPONSE_FILE_DEPTH)
}

fn expand_within(arguments: Vec<String>, depth: usize) -> Result<Vec<String>> {
    let mut expanded = Vec::new();
    for argument in arguments {
        match argument.strip_prefix('@') {
            None => expanded.push(argument),
            Some(path) if depth == 0 => {
                return Err(reject(format!("the response file {path} includes itself")));
            }
            Some(path) => {
                let text = fs::read_to_string(path).map_err(|error| {
                    reject(format!("cannot read the response file {path}: {error}"))
                })?;
                expanded.extend(expand_within(words(&text), depth - 1)?);
            }
        }
    }
    Ok(expanded)
}

pub fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => word.get_or_insert_default().extend(characters.next()),
            _ if quote == Some(character) => quote = None,
            '"' | '\'' if quote.is_none() => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            _ if quote.is_none() && character.is_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    words
}

/// The text of a response file that holds `arguments`.
pub fn write(arguments: &[String]) -> String {
    let quoted =
        |word: &String| format!("\"{}\"\n", word.replace('\\', "\\\\").replace('"', "\\\""));
    arguments.iter().map(quoted).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_escapes_keep_words_whole() {
        let expected = ["a b", "c\"d", "-DX='y z'", "e f", "\\"].map(String::from);
        assert_eq!(words("'a b'\n c\\\"d \"-DX='y z'\" e\\ f \\\\"), expected);
        assert_eq!(words(&write(&expected)), expected);
    }
}
