//! Text that others wrote, made safe to print.

use std::io::{self, ErrorKind, Write};

use serde::Serialize;

/// Control characters, and those that reorder text.
fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape(text: &str, keep_lines: bool, escaped: fn(char) -> String) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) && !(keep_lines && c == '\n') {
            safe += &escaped(c);
        } else {
            safe.push(c);
        }
    }
    safe
}

/// As one line.
pub fn line(text: &str) -> String {
    escape(text, false, |c| c.escape_default().to_string())
}

/// With its line breaks, for messages.
pub fn lines(text: &str) -> String {
    escape(text, true, |c| c.escape_default().to_string())
}

/// Unlike `eprintln!`, this survives a closed terminal, which is just when a job must be saved.
pub fn say(message: &str) {
    let _ = io::stderr().write_all(format!("rove: {}\n", lines(message)).as_bytes());
}

/// Like `println!`, but a reader that has had enough is no error.
pub fn print(text: &str) -> io::Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    // JSON itself escapes only the controls below the space.
    let json = serde_json::to_string_pretty(value)?;
    print(&escape(&json, true, |c| format!("\\u{:04x}", u32::from(c))))
}
