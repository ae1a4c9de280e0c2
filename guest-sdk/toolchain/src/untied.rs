//! Compiles `untied` tasks as tied ones, as OpenMP allows and gcc's runtime does.
//!
//! Clang cuts an untied task into parts and moves its variables into the task's record. With a
//! variable-length array among them it crashes, or silently overwrites the record's neighbours.

const CLAUSE: &[u8] = b"untied";

/// Preprocessed text with its `untied` clauses blanked out, if it has any.
pub fn tie_tasks(preprocessed: &[u8]) -> Option<Vec<u8>> {
    let mut text = preprocessed.to_vec();
    for line in text.split_mut(|byte| *byte == b'\n') {
        if line.trim_ascii_start().starts_with(b"#pragma omp ") {
            blank_clause(line);
        }
    }
    (text != preprocessed).then_some(text)
}

fn blank_clause(directive: &mut [u8]) {
    let ends_word = |byte: Option<&u8>| byte.is_none_or(|byte| b" \t\r,)".contains(byte));
    let mut depth = 0;
    for start in 1..directive.len() {
        depth += i32::from(directive[start] == b'(') - i32::from(directive[start] == b')');
        let end = start + CLAUSE.len();
        // Within parentheses it is a variable's name.
        if depth == 0
            && directive[start..].starts_with(CLAUSE)
            && ends_word(directive.get(start - 1))
            && ends_word(directive.get(end))
        {
            // One comma goes too: the one after it, or at the end of the line the one before.
            let after = directive[end..].trim_ascii_start();
            let before = directive[..start].trim_ascii_end();
            let range = match after.first() {
                Some(b',') => start..directive.len() - after.len() + 1,
                None if before.ends_with(b",") => before.len() - 1..end,
                _ => start..end,
            };
            directive[range].fill(b' ');
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_clause_goes() {
        let tie = |text: &str| {
            let text = String::from_utf8(super::tie_tasks(text.as_bytes())?).unwrap();
            Some(text.split_whitespace().collect::<Vec<_>>().join(" "))
        };
        assert_eq!(
            tie("int untied;\n#pragma omp task shared(a, untied) if(untied)\n"),
            None
        );
        for (clauses, rest) in [
            ("untied", ""),
            ("untied , if(a)", " if(a)"),
            ("if(a),untied", " if(a)"),
            ("if(a)untied final(b)", " if(a) final(b)"),
        ] {
            assert_eq!(
                tie(&format!("#pragma omp task {clauses}")),
                Some(format!("#pragma omp task{rest}"))
            );
        }
    }
}
