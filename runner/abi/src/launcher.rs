//! The launcher: the text in front of a module that lets the system run the file as a program.

const MODULE_MAGIC: &[u8] = b"\0asm";

/// How much of a file's start [`length`] may need. It has room for a path of any length, quoted.
pub const SEARCHED_BYTES: usize = 20 << 10;

/// Where the module begins in a file that starts with these bytes: 0 if it has no launcher.
pub fn length(start: &[u8]) -> usize {
    let searched = &start[..start.len().min(SEARCHED_BYTES)];
    (searched.starts_with(b"#!"))
        .then(|| searched.iter().position(|&byte| byte == 0))
        .flatten()
        .filter(|&end| searched[end..].starts_with(MODULE_MAGIC))
        .unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::length;

    #[test]
    fn only_a_script_that_a_module_follows_is_a_launcher() {
        assert_eq!(length(b"#!/bin/rove exec\n\0asm\x01\0\0\0"), 17);
        assert_eq!(length(b"#!/bin/sh\nexec rove\n\0asm"), 20);
        for other in [
            &b"\0asm\x01\0\0\0"[..],
            b"#!/bin/sh\necho\n",
            b"#!/bin/sh\n\0\0asm",
            b"text\n\0asm",
            b"",
        ] {
            assert_eq!(length(other), 0);
        }
    }
}
