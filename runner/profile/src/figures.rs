//! Arithmetic that stays finite on empty lists and idle threads.

/// 0 if there are none.
pub fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(0.0, f64::max)
}

/// 0 if there are none.
pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let add = |(sum, count): (f64, f64), value: f64| (sum + value, count + 1.0);
    let (sum, count) = values.into_iter().fold((0.0, 0.0), add);
    ratio(sum, count, 0.0)
}

/// `otherwise` if the whole is no more than a clock could measure.
pub fn ratio(part: f64, whole: f64, otherwise: f64) -> f64 {
    if whole > 1e-12 {
        part / whole
    } else {
        otherwise
    }
}

/// A ratio from 0 to 1.
pub fn share(part: f64, whole: f64, otherwise: f64) -> f64 {
    ratio(part, whole, otherwise).clamp(0.0, 1.0)
}

/// Mean ÷ maximum.
pub fn balance(times: &[f64]) -> f64 {
    let times = times.iter().copied();
    share(mean(times.clone()), largest(times), 1.0)
}

/// Adds element by element, and makes `sums` as long as `values`.
pub fn add_each(sums: &mut Vec<f64>, values: &[f64], scale: f64) {
    sums.resize(sums.len().max(values.len()), 0.0);
    (sums.iter_mut().zip(values)).for_each(|(sum, value)| *sum += value * scale);
}
