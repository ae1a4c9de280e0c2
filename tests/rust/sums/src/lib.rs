//! Reductions whose bits show the order of their terms. The tests also run this natively.

use rove_guest::parallel;

pub fn sums() -> String {
    let term = |i: u64| {
        let scrambled = i.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (scrambled >> 8) as i32 as f64 * (1_u64 << (scrambled >> 59)) as f64 / 3.0
    };
    let mut text = String::new();
    for count in [5, 4097, 3_000_017] {
        let terms = parallel(0..count).map(term).collect();
        let sum: f64 = parallel(&terms).sum();
        let of_rows = parallel(&terms)
            .chunks(1000)
            .map(|row| parallel(row).sum::<f64>());
        let nested: f64 = of_rows.sum();
        let skewed = parallel(&terms)
            .grain(7)
            .fold(|| 0.0, |a, b| a + *b as f32, |a, b| a - b);
        text += &format!("{sum:?} {nested:?} {skewed:?}\n");
    }
    text
}
