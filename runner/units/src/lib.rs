//! Sizes, durations and other figures as users write them, which includes all that Rove prints.

use std::fmt::Display;
use std::io;
use std::time::Duration;

/// The longest duration, in days.
pub const MAX_DURATION_DAYS: u64 = 3650;

const SECOND: u128 = 1_000_000_000;
const MINUTE: u128 = 60 * SECOND;
const HOUR: u128 = 60 * MINUTE;
const DAY: u128 = 24 * HOUR;

/// Largest first, in nanoseconds.
const TIME_UNITS: [(&str, u128); 7] = [
    ("d", DAY),
    ("h", HOUR),
    ("m", MINUTE),
    ("s", SECOND),
    ("ms", 1_000_000),
    ("us", 1_000),
    ("ns", 1),
];
/// Read, but not written by [`format_duration`]. The micro sign and the Greek mu look the same.
const TIME_ALIASES: [(&str, u128); 3] = [("min", MINUTE), ("\u{b5}s", 1_000), ("\u{3bc}s", 1_000)];
const SIZE_UNITS: [(&str, u32); 4] = [("T", 40), ("G", 30), ("M", 20), ("K", 10)];

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnitError {
    #[error("{0:?} is not a size: write a number and a unit, such as 512M or 4GiB")]
    Size(String),
    #[error(
        "{0:?} is not a duration: write a number and a unit, such as 300ms, 90s or 1h30m, \
         or Slurm's 1-02:00:00"
    )]
    Duration(String),
    #[error("{0:?} is too long: the limit is {MAX_DURATION_DAYS} days")]
    TooLong(String),
    #[error("{0:?} is not a duration: write a number and a unit, such as 50us or 2ms")]
    Latency(String),
    #[error("{0:?} is not a rate: write a number and a unit, such as 100MiB/s or 1GiB/s")]
    Rate(String),
    #[error("{0:?} is not a count: write a whole number, such as 8")]
    Count(String),
    #[error("{0:?} is not a factor: write a number, such as 1.5")]
    Factor(String),
}

/// Parses `4G`, `4GiB`, `512m` or `100B`. All units are binary.
pub fn parse_size(text: &str) -> Result<u64, UnitError> {
    let size = || {
        let (number, unit) = split_number(text.trim());
        let unit = unit.trim_start().to_ascii_uppercase();
        let shift = match unit.as_str() {
            "B" => 0,
            unit => SIZE_UNITS.iter().find_map(|&(letter, shift)| {
                matches!(unit.strip_prefix(letter)?, "" | "B" | "IB").then_some(shift)
            })?,
        };
        u64::try_from(scale(number, 1 << shift)?).ok()
    };
    size().ok_or_else(|| UnitError::Size(text.into()))
}

/// The exact size, in the largest unit that divides it. [`parse_size`] reads it back.
pub fn format_size(bytes: u64) -> String {
    SIZE_UNITS
        .iter()
        .find(|(_, shift)| bytes.trailing_zeros() >= *shift && bytes > 0)
        .map_or_else(
            || format!("{bytes}B"),
            |(letter, shift)| format!("{}{letter}iB", bytes >> shift),
        )
}

/// A size for people to read, such as `1.5 GiB`.
pub fn approximate_size(bytes: u64) -> String {
    match SIZE_UNITS.iter().find(|(_, shift)| bytes >> shift > 0) {
        Some((letter, shift)) => format!("{:.1} {letter}iB", bytes as f64 / (1u64 << shift) as f64),
        None => format!("{bytes} B"),
    }
}

/// Parses `300ms`, `1.5s`, `50 µs`, `1h30m`, `1 h 30 min`, or any of Slurm's forms but bare minutes.
pub fn parse_duration(text: &str) -> Result<Duration, UnitError> {
    let trimmed = text.trim();
    let nanos = if trimmed.contains([':', '-']) {
        slurm_nanos(trimmed)
    } else {
        unit_nanos(trimmed)
    };
    match nanos {
        None => Err(UnitError::Duration(text.into())),
        Some(nanos) if nanos > u128::from(MAX_DURATION_DAYS) * DAY => {
            Err(UnitError::TooLong(text.into()))
        }
        Some(nanos) => Ok(Duration::from_nanos(nanos as u64)),
    }
}

/// The exact duration, such as `1h30m`. [`parse_duration`] reads it back.
pub fn format_duration(duration: Duration) -> String {
    let mut rest = duration.as_nanos();
    if rest == 0 {
        return "0s".into();
    }
    let mut text = String::new();
    for (unit, nanos) in TIME_UNITS {
        if rest >= nanos {
            text += &format!("{}{unit}", rest / nanos);
            rest %= nanos;
        }
    }
    text
}

/// Three digits and a unit, for people to read, such as `1.25 s` or `40.0 µs`.
pub fn approximate_duration(seconds: f64) -> String {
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
pub fn count(number: impl Display, noun: &str) -> String {
    match number.to_string().as_str() {
        "1" => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}

/// `rank 3`, `ranks 0-2,5` or `no rank`, of numbers in rising order.
pub fn name_numbers(noun: &str, rising: impl IntoIterator<Item: Into<u64>>) -> String {
    let numbers: Vec<u64> = rising.into_iter().map(Into::into).collect();
    let name = |run: &[u64]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let runs: Vec<String> = numbers.chunk_by(|a, b| a + 1 == *b).map(name).collect();
    match numbers[..] {
        [] => format!("no {noun}"),
        [number] => format!("{noun} {number}"),
        _ => format!("{noun}s {}", runs.join(",")),
    }
}

/// Whether a full disk or a quota is the cause.
pub fn is_disk_full(error: &io::Error) -> bool {
    use io::ErrorKind::{QuotaExceeded, StorageFull};
    matches!(error.kind(), StorageFull | QuotaExceeded)
}

/// Parses a duration into seconds. Its error has examples of a network's size.
pub fn parse_latency(text: &str) -> Result<f64, UnitError> {
    match parse_duration(text) {
        Err(UnitError::Duration(text)) => Err(UnitError::Latency(text)),
        parsed => Ok(parsed?.as_secs_f64()),
    }
}

/// Parses `1GiB` or `1.2 GiB/s` into bytes a second.
pub fn parse_rate(text: &str) -> Result<f64, UnitError> {
    let size = parse_size(text.trim().trim_end_matches("/s"));
    Ok(size.map_err(|_| UnitError::Rate(text.into()))? as f64)
}

/// Parses `1024` or `1,024`. What is too large becomes the largest, for the caller's own limit.
pub fn parse_count(text: &str) -> Result<u32, UnitError> {
    let groups: Vec<&str> = text.trim().trim_start_matches('+').split(',').collect();
    let is_grouped = groups[1..].iter().all(|group| group.len() == 3);
    let plain = groups.concat();
    match is_grouped && !groups[0].is_empty() && plain.bytes().all(|it| it.is_ascii_digit()) {
        true => Ok(plain.parse().unwrap_or(u32::MAX)),
        false => Err(UnitError::Count(text.into())),
    }
}

/// Parses `1.5`, `1.5×` or `1.5x`.
pub fn parse_factor(text: &str) -> Result<f64, UnitError> {
    let number = text.trim().trim_end_matches(['×', 'x']).trim_end();
    number.parse().map_err(|_| UnitError::Factor(text.into()))
}

fn unit_nanos(mut text: &str) -> Option<u128> {
    let mut total = 0u128;
    loop {
        let (number, rest) = split_number(text);
        let unit_length = rest.find(|c: char| c.is_ascii_digit() || c == '.');
        let (unit, rest) = rest.split_at(unit_length.unwrap_or(rest.len()));
        let mut units = TIME_UNITS.iter().chain(&TIME_ALIASES);
        let (_, nanos) = units.find(|(name, _)| *name == unit.trim())?;
        total = total.checked_add(scale(number, *nanos)?)?;
        if rest.is_empty() {
            return Some(total);
        }
        text = rest;
    }
}

/// `M:S`, `H:M:S`, `D-H`, `D-H:M` and `D-H:M:S`.
fn slurm_nanos(text: &str) -> Option<u128> {
    let (days, clock) = match text.split_once('-') {
        Some((days, clock)) => (Some(digits(days)?), clock),
        None => (None, text),
    };
    let fields: Vec<u128> = clock.split(':').map(digits).collect::<Option<_>>()?;
    let units: &[u128] = match (days, fields.len()) {
        (None, 2) => &[MINUTE, SECOND],
        (_, 1..=3) => &[HOUR, MINUTE, SECOND],
        _ => return None,
    };
    let clock: u128 = fields.iter().zip(units).map(|(n, unit)| n * unit).sum();
    Some(days.unwrap_or(0) * DAY + clock)
}

fn split_number(text: &str) -> (&str, &str) {
    let end = text.find(|c: char| !c.is_ascii_digit() && c != '.');
    text.split_at(end.unwrap_or(text.len()))
}

fn digits(text: &str) -> Option<u128> {
    let plain = text.bytes().all(|byte| byte.is_ascii_digit());
    text.parse::<u64>().ok().filter(|_| plain).map(u128::from)
}

/// A decimal number times `unit`, without the rounding of floats.
fn scale(number: &str, unit: u128) -> Option<u128> {
    let (whole, fraction) = match number.split_once('.') {
        Some(("", fraction)) => ("0", fraction),
        Some(parts) => parts,
        None => (number, "0"),
    };
    let divisor = 10u128.checked_pow(u32::try_from(fraction.len()).ok()?)?;
    Some(digits(whole)? * unit + digits(fraction)? * unit / divisor)
}

/// Defines a serde adapter for an optional value that is written as text with a unit.
macro_rules! as_text {
    ($module:ident, $type:ty, $format:ident, $parse:ident) => {
        pub mod $module {
            use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

            pub fn serialize<S: Serializer>(
                value: &Option<$type>,
                serializer: S,
            ) -> Result<S::Ok, S::Error> {
                value.map(super::$format).serialize(serializer)
            }

            pub fn deserialize<'de, D: Deserializer<'de>>(
                deserializer: D,
            ) -> Result<Option<$type>, D::Error> {
                Option::<super::Text>::deserialize(deserializer)?
                    .map(|text| super::$parse(&text.0).map_err(D::Error::custom))
                    .transpose()
            }
        }
    };
}
as_text!(size_text, u64, format_size, parse_size);
as_text!(
    duration_text,
    std::time::Duration,
    format_duration,
    parse_duration
);

/// A string, or a number read as one, so that one parser judges both.
pub struct Text(pub String);

impl<'de> serde::Deserialize<'de> for Text {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Text(match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => text,
            other => other.to_string(),
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_named_by_their_runs() {
        assert_eq!(name_numbers("rank", [3_u32]), "rank 3");
        assert_eq!(
            name_numbers("rank", [0_u32, 1, 2, 5, 7, 8]),
            "ranks 0-2,5,7-8"
        );
    }

    #[test]
    fn sizes_are_binary() {
        for (text, bytes) in [
            ("4G", 4 << 30),
            ("4GiB", 4 << 30),
            ("4 gb", 4 << 30),
            ("512m", 512 << 20),
            ("1.5k", 1536),
            ("100B", 100),
            ("0B", 0),
        ] {
            assert_eq!(parse_size(text), Ok(bytes), "{text}");
            assert_eq!(parse_size(&format_size(bytes)), Ok(bytes));
        }
    }

    #[test]
    fn bad_sizes_are_refused_with_an_example() {
        for text in ["4", "", "G", "-1G", "1X", "1.2.3G", "4Gi", "99999999999T"] {
            let error = parse_size(text).unwrap_err().to_string();
            assert!(error.contains("512M"), "{text}: {error}");
        }
    }

    #[test]
    fn durations_take_units_or_slurm_forms() {
        for (text, micros) in [
            ("50us", 50),
            ("300ms", 300_000),
            ("0.3s", 300_000),
            ("90s", 90_000_000),
            ("1h30m", 5_400_000_000),
            ("1-02:00:00", 93_600_000_000),
            ("1-2", 93_600_000_000),
            ("0-1:30", 5_400_000_000),
            ("01:30:00", 5_400_000_000),
            ("1:30", 90_000_000),
        ] {
            let duration = Duration::from_micros(micros);
            assert_eq!(parse_duration(text), Ok(duration), "{text}");
            assert_eq!(parse_duration(&format_duration(duration)), Ok(duration));
        }
    }

    #[test]
    fn bad_durations_are_refused_with_an_example() {
        for text in ["5", "", "s", "-5s", "1h30", "5x", "1:2:3:4", "1-", "+1:00"] {
            let error = parse_duration(text).unwrap_err().to_string();
            assert!(error.contains("90s"), "{text}: {error}");
        }
        assert!(matches!(
            parse_duration("9999d"),
            Err(UnitError::TooLong(_))
        ));
    }
}
