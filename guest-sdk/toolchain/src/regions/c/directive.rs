//! The `#pragma omp` lines of preprocessed text, and what their clauses rule out.

use std::collections::HashMap;

use crate::regions::{NUM_THREADS, Verdict};

/// The directives that mention `parallel`, by file name (without its folder) and line.
pub struct Directives<'a>(HashMap<(String, u32), Vec<Directive<'a>>>);

impl<'a> Directives<'a> {
    pub fn parse(preprocessed: &'a str) -> Self {
        let mut directives = HashMap::<_, Vec<_>>::new();
        let (mut file, mut number) = ("", 1);
        for line in preprocessed.lines() {
            if let Some(marker) = line_marker(line) {
                (number, file) = marker;
                continue;
            }
            if let Some(text) = line.trim_start().strip_prefix("#pragma omp ")
                && text.contains("parallel")
            {
                let place = (file_name(&unescape(file)).to_owned(), number);
                directives
                    .entry(place)
                    .or_default()
                    .push(Directive::parse(text));
            }
            number = number.saturating_add(1);
        }
        Directives(directives)
    }

    /// `location` is `;file;function;line;column;;`.
    pub fn at(&self, location: &str) -> &[Directive<'a>] {
        let find = || {
            let mut fields = location.strip_prefix(';')?.rsplitn(6, ';').skip(3);
            let (line, _function, file) = (fields.next()?, fields.next()?, fields.next()?);
            self.0
                .get(&(file_name(file).to_owned(), line.parse().ok()?))
        };
        find().map_or(&[], Vec::as_slice)
    }
}

/// `# 12 "file.c" 1`
fn line_marker(line: &str) -> Option<(u32, &str)> {
    let (number, rest) = line.strip_prefix("# ")?.split_once(" \"")?;
    Some((number.parse().ok()?, rest.rsplit_once('"')?.0))
}

/// Flags such as -ffile-prefix-map change the folder in the IR alone.
fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn unescape(text: &str) -> String {
    let mut bytes = Vec::new();
    let mut rest = text;
    while let Some((plain, escaped)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let octal = escaped
            .get(..3)
            .and_then(|digits| u8::from_str_radix(digits, 8).ok());
        bytes.extend(octal.or(escaped.bytes().next()));
        rest = escaped
            .get(if octal.is_some() { 3 } else { 1 }..)
            .unwrap_or_default();
    }
    bytes.extend(rest.bytes());
    String::from_utf8_lossy(&bytes).into_owned()
}

/// The words of a directive's name, then its clauses, each with what it has in parentheses.
pub struct Directive<'a>(Vec<(&'a str, &'a str)>);

impl<'a> Directive<'a> {
    fn parse(text: &'a str) -> Self {
        let mut items = Vec::new();
        let mut rest = text.trim_start();
        while !rest.is_empty() {
            let end = rest.find([' ', '\t', ',', '(']).unwrap_or(rest.len());
            let (word, after) = (&rest[..end], rest[end..].trim_start());
            let (argument, after) = parenthesized(after).unwrap_or(("", after));
            items.push((word, argument));
            rest = after.trim_start_matches([' ', '\t', ',']);
        }
        Directive(items)
    }

    fn arguments(&self, clause: &'a str) -> impl Iterator<Item = &'a str> {
        self.0
            .iter()
            .filter(move |item| item.0 == clause)
            .map(|item| item.1)
    }

    fn variables(&self, clause: &'a str) -> impl Iterator<Item = &'a str> {
        self.arguments(clause)
            .flat_map(|list| list.split(','))
            .map(str::trim)
    }

    pub fn has_private_copies(&self) -> bool {
        let private = |text: &str| text.contains("private");
        self.0.iter().any(|item| private(item.0)) || self.arguments("default").any(private)
    }

    pub fn check(&self) -> Verdict {
        let clauses = match self.0.as_slice() {
            [("parallel", _), ("for", _), ("simd", _), clauses @ ..]
            | [("parallel", _), ("for" | "sections", _), clauses @ ..] => clauses,
            _ => return Err("it is not a combined `parallel for` or `parallel sections`".into()),
        };
        clauses
            .iter()
            .try_for_each(|(name, argument)| check_clause(name, argument))?;
        let is_lastprivate =
            |name: &&str| self.variables("lastprivate").any(|other| other == *name);
        match self.variables("firstprivate").find(is_lastprivate) {
            Some(name) => Err(format!("`{name}` is both firstprivate and lastprivate")),
            None => Ok(()),
        }
    }
}

fn check_clause(name: &str, argument: &str) -> Verdict {
    let modifier = argument
        .split_once([',', ':'])
        .map(|(first, _)| first.trim());
    match (name, modifier) {
        ("lastprivate", Some("conditional")) => Err("it has a conditional lastprivate".into()),
        ("reduction", Some(kind @ ("inscan" | "task"))) => {
            Err(format!("it has a reduction with the `{kind}` modifier"))
        }
        ("num_threads", _) => Err(NUM_THREADS.into()),
        ("copyin", _) => Err("it copies threadprivate variables with `copyin`".into()),
        (
            "aligned" | "collapse" | "default" | "firstprivate" | "if" | "lastprivate"
            | "nontemporal" | "order" | "private" | "proc_bind" | "reduction" | "safelen"
            | "schedule" | "shared" | "simdlen",
            _,
        ) => Ok(()),
        _ => Err(format!("it has the `{name}` clause")),
    }
}

/// Splits `(inside) after`. An unclosed parenthesis takes the rest.
fn parenthesized(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix('(')?;
    let mut depth = 0;
    for (index, character) in text.char_indices() {
        match character {
            '(' => depth += 1,
            ')' if depth == 0 => return Some((&text[..index], &text[index + 1..])),
            ')' => depth -= 1,
            _ => {}
        }
    }
    Some((text, ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directives_are_found_by_the_runtimes_location() {
        let text =
            "# 7 \"src/h\\303\\251;at.c\" 2\n\n#pragma omp parallel for if(f(a, b)),ordered\n";
        let directives = Directives::parse(text);
        assert!(directives.at(";hé;at.c;main;7;1;;").is_empty());
        let [directive] = directives.at(";/mapped/hé;at.c;main;8;1;;") else {
            panic!("not found")
        };
        assert_eq!(
            directive.0,
            [
                ("parallel", ""),
                ("for", ""),
                ("if", "f(a, b)"),
                ("ordered", "")
            ]
        );
    }
}
