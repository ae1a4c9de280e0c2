//! Whatever a prediction prints can be asked for.

use rove_units::approximate_duration;
use rove_units::{approximate_size, parse_count, parse_factor, parse_latency, parse_rate};

use crate::assert_within;

#[test]
fn printed_times_and_rates_read_back() {
    for power in -8..=6 {
        let seconds = 1.234 * 10f64.powi(power);
        let printed = approximate_duration(seconds);
        let with_mu = printed.replace('\u{b5}', "\u{3bc}");
        for text in [&printed, &with_mu, &printed.replace(' ', "")] {
            assert_within(parse_latency(text).unwrap() / seconds, 0.97, 1.01);
        }
    }
    for power in 0..=12 {
        let bytes = 3 * 10u64.pow(power);
        let printed = format!("{}/s", approximate_size(bytes));
        assert_within(parse_rate(&printed).unwrap() / bytes as f64, 0.95, 1.05);
    }
    assert_eq!(parse_latency("1 h 2 min 3\u{a0}s"), Ok(3723.0));
}

#[test]
fn counts_and_factors_read_as_they_are_printed_and_no_looser() {
    assert_eq!(parse_count(" 1,024 "), Ok(1024));
    assert_eq!(parse_count("99999999999999999999"), Ok(u32::MAX));
    for text in ["", "1,5", ",100", "1.5", "-1", "1e3", "many"] {
        assert!(parse_count(text).is_err(), "{text}");
    }
    for text in ["1.5", "1.5×", "1.5 x"] {
        assert_eq!(parse_factor(text), Ok(1.5));
    }
    for text in ["", "×", "1,5"] {
        assert!(parse_factor(text).is_err(), "{text}");
    }
}
