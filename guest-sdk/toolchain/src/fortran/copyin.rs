//! Gives each COMMON block in a `copyin` a clause that ends with it.
//!
//! Flang silently skips all that follows a block in such a list.

const SENTINEL: &str = "!$omp";

/// `flang -E` continues a line with `&` after this column, which suits both source forms.
pub const COLUMNS: usize = 72;

/// Whether a source has threadprivate variables and a parallel region. Bitcode has its symbols as text.
pub fn may_be_in(bitcode: &[u8]) -> bool {
    let has = |symbol: &[u8]| bitcode.windows(symbol.len()).any(|it| it == symbol);
    has(b"__kmpc_threadprivate_cached") && has(b"__kmpc_fork_call")
}

/// The output of `flang -E` with its lists split, if any of them needs that.
pub fn split_lists(preprocessed: &[u8]) -> Option<Vec<u8>> {
    // A character for each byte, so that literals keep whatever encoding they have.
    let preprocessed = String::from_iter(preprocessed.iter().copied().map(char::from));
    let (mut text, mut has_changed) = (String::new(), false);
    let (mut file, mut number) = ("", 1);
    let mut lines = preprocessed.lines();
    while let Some(line) = lines.next() {
        let mut group = vec![line];
        if is_directive(line) {
            while group.last().is_some_and(|it| it.ends_with('&'))
                && let Some(next) = lines.next()
            {
                group.push(next);
            }
        }
        number += group.len();
        if let Some((name, next)) = line
            .strip_prefix("#line ")
            .and_then(|it| it.rsplit_once(' '))
        {
            (file, number) = (name, next.parse().unwrap_or(number));
        }
        match is_directive(line).then(|| split(&joined(&group))).flatten() {
            Some(directive) => {
                text += &format!("{}\n#line {file} {number}\n", wrapped(&directive));
                has_changed = true;
            }
            None => text += &(group.join("\n") + "\n"),
        }
    }
    has_changed.then(|| text.chars().map(|it| it as u8).collect())
}

fn is_directive(line: &str) -> bool {
    (line.trim_start().get(..SENTINEL.len())).is_some_and(|it| it.eq_ignore_ascii_case(SENTINEL))
}

/// Without sentinels and ampersands.
fn joined(lines: &[&str]) -> String {
    let rests = lines
        .iter()
        .filter_map(|it| it.trim_start().get(SENTINEL.len()..));
    rests.map(|it| it.trim_matches('&')).collect()
}

fn split(directive: &str) -> Option<String> {
    let (mut text, mut is_in_list, mut slashes) = (String::new(), false, 0);
    for character in directive.chars() {
        match character {
            '(' => is_in_list = text.trim_end().to_ascii_lowercase().ends_with("copyin"),
            ')' => is_in_list = false,
            '/' if is_in_list => slashes += 1,
            ',' if is_in_list && slashes > 0 => {
                text += ") copyin(";
                slashes = 0;
                continue;
            }
            _ => {}
        }
        if !is_in_list {
            slashes = 0;
        }
        text.push(character);
    }
    (text != directive).then_some(text)
}

fn wrapped(directive: &str) -> String {
    let characters = Vec::from_iter(directive.trim().chars());
    let pieces = characters
        .chunks(COLUMNS - SENTINEL.len() - 1)
        .map(String::from_iter);
    format!(
        "{SENTINEL} {}",
        Vec::from_iter(pieces).join(&format!("&\n{SENTINEL}&"))
    )
}

#[cfg(test)]
mod tests {
    use super::split_lists;

    #[test]
    fn a_list_is_split_after_each_block_and_later_lines_keep_their_numbers() {
        let text = "#line \"./a.f\" 7\n      x = 1\n!$OMP PARALLEL IF(F(A/2,B)) COPY&\n!$OMP&IN(X,/A/,/B/,Y)\n      x = 2\n";
        let expected = "#line \"./a.f\" 7\n      x = 1\n\
                        !$omp PARALLEL IF(F(A/2,B)) COPYIN(X,/A/) copyin(/B/) copyin(Y)\n\
                        #line \"./a.f\" 10\n      x = 2\n";
        assert_eq!(split_lists(text.as_bytes()), Some(expected.into()));
        assert_eq!(
            split_lists(b"!$omp parallel copyin(x, /a/) private(/b/, y)\n"),
            None
        );
    }
}
