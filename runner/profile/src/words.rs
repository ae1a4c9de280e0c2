//! Figures as people read them.

/// Three digits and a unit, such as `1.25 s` or `40.0 µs`.
pub fn duration(seconds: f64) -> String {
    let (value, unit) = match seconds {
        ..=0.0 => return "0 s".into(),
        ..1e-6 => (seconds * 1e9, "ns"),
        ..1e-3 => (seconds * 1e6, "µs"),
        ..1.0 => (seconds * 1e3, "ms"),
        ..600.0 => (seconds, "s"),
        ..36e3 => (seconds / 60.0, "min"),
        _ => (seconds / 3600.0, "h"),
    };
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$} {unit}")
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// `1 core`, or `2 cores`.
pub fn count(number: impl Into<u64>, noun: &str) -> String {
    match number.into() {
        1 => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}
