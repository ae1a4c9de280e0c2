//! The places in the source that clang gives OpenMP's constructs: `;file;function;line;column;;`.

/// The file, the function and the line.
pub fn split_location(location: &str) -> Option<(&str, &str, u32)> {
    let mut fields = location.trim_matches(';').rsplitn(4, ';').skip(1);
    let (line, function, file) = (fields.next()?, fields.next()?, fields.next()?);
    Some((file, function, line.parse().unwrap_or(0)))
}
