//! Replaces the inline assembly by which a program asks for `cpuid` with calls of the runtime.
//!
//! Programs that choose among several forms of their vector code have it, and often under no `#if`.
//! Any other assembly stays as it is, for clang to refuse.

/// The numbers that `__rove_cpuid` knows the registers by.
const EAX: usize = 0;
const EBX: usize = 1;
const ECX: usize = 2;

/// Preprocessed text without such statements, if it has any.
pub fn replace_assembly(preprocessed: &[u8]) -> Option<Vec<u8>> {
    let mut replaced = Vec::new();
    for chunk in preprocessed.utf8_chunks() {
        let mut rest = chunk.valid();
        while let Some((before, calls, after)) = next_statement(rest) {
            replaced.extend([before, &calls].map(str::as_bytes).concat());
            rest = after;
        }
        replaced.extend([rest.as_bytes(), chunk.invalid()].concat());
    }
    (replaced != preprocessed).then_some(replaced)
}

/// The text before the first such statement, its replacement, and the text after it.
fn next_statement(text: &str) -> Option<(&str, String, &str)> {
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    text.match_indices("asm").find_map(|(at, _)| {
        let before = text[..at].trim_end_matches(is_in_word);
        let is_in_head = |letter: char| is_in_word(letter) || letter.is_whitespace();
        let body = text[at..].trim_start_matches(is_in_head);
        let head = text[before.len()..text.len() - body.len()].split_whitespace();
        let head: Vec<_> = head.map(|word| word.trim_matches('_')).collect();
        if !matches!(head[..], ["asm"] | ["asm", "volatile"]) {
            return None;
        }
        let (inside, after) = split_outermost(body.strip_prefix('(')?, ')')?;
        // What follows keeps its line numbers.
        let lines = text[at..text.len() - after.len()].matches('\n').count();
        let calls = calls_for(&inside.replace('\n', " "))? + &"\n".repeat(lines);
        Some((before, calls, after))
    })
}

/// Splits at the first `separator` that is in no string and no parentheses.
fn split_outermost(text: &str, separator: char) -> Option<(&str, &str)> {
    let (mut depth, mut in_string) = (0, false);
    let at = text.find(|letter| {
        let is_found = letter == separator && depth == 0 && !in_string;
        in_string ^= letter == '"';
        depth += i32::from(letter == '(' && !in_string) - i32::from(letter == ')' && !in_string);
        is_found
    })?;
    Some((&text[..at], &text[at + 1..]))
}

fn split_all(mut text: &str, separator: char) -> Vec<&str> {
    let mut parts = Vec::new();
    while let Some((part, rest)) = split_outermost(text, separator) {
        parts.push(part);
        text = rest;
    }
    parts.extend(Some(text).filter(|last| !last.trim().is_empty()));
    parts
}

/// Each operand's constraint and expression.
fn operands(list: &str) -> Option<Vec<(&str, &str)>> {
    let operands = split_all(list, ',').into_iter();
    (operands.map(|operand| operand.trim().strip_prefix('"')?.split_once('"'))).collect()
}

fn calls_for(statement: &str) -> Option<String> {
    let [template, outputs, ref more @ ..] = split_all(statement, ':')[..] else {
        return None;
    };
    let template = (template.replace('"', " ").replace("\\t", " ")).replace("\\n", ";");
    let instructions = template.split(';').map(str::trim);
    // 32-bit code must keep ebx, and so moves the answer to another register.
    let keeps_ebx = |instruction: &&str| {
        let names = ["xchg", "mov", "push", "pop"];
        instruction.contains("bx") && names.iter().any(|name| instruction.starts_with(name))
    };
    let (moves, others): (Vec<_>, Vec<_>) =
        (instructions.filter(|it| !it.is_empty())).partition(keeps_ebx);
    if others != ["cpuid"] {
        return None;
    }
    let register = |constraint: &str| match constraint.trim_start_matches(['=', '+', '&']) {
        "r" | "S" | "D" if !moves.is_empty() => Some(EBX),
        name => ["a", "b", "c", "d"].iter().position(|it| *it == name),
    };

    let outputs = operands(outputs)?;
    let updated = outputs.iter().filter(|it| it.0.starts_with('+')).copied();
    let mut given = ["0"; 4];
    for (constraint, value) in updated.chain(operands(more.first().unwrap_or(&""))?) {
        let constraint = match constraint.parse::<usize>() {
            Ok(tied) => outputs.get(tied)?.0,
            Err(_) => constraint,
        };
        given[register(constraint)?] = value;
    }
    let mut calls = format!(
        "do {{ extern unsigned __rove_cpuid(unsigned, unsigned, int) __asm__(\"__rove_cpuid\"); \
         unsigned __leaf = {}, __subleaf = {}; ",
        given[EAX], given[ECX]
    );
    for (constraint, place) in outputs {
        let number = register(constraint)?;
        calls += &format!("{place} = __rove_cpuid(__leaf, __subleaf, {number}); ");
    }
    Some(calls + "} while (0)")
}
