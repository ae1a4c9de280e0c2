//! Whatever can be read as a summary gets finite figures, or an error.

use rove_profile::summary::{CollectiveKind, Summary};
use rove_profile::{Error, Question, Report, predict};
use serde_json::Value;

use crate::summaries::*;

fn hybrid() -> Summary {
    let mut ranks = with_collective(ring(3, 1.0, 4, 100), CollectiveKind::AllToAll, 2, 8);
    for rank in &mut ranks {
        rank.regions.push(region(5, &[1.0, 2.0]));
        rank.own_threads.push(useful(0.5));
        rank.mpi.bursts.course = vec![0.5, 0.5];
    }
    on_one_core(2, ranks)
}

fn numbers<'a>(value: &'a mut Value, found: &mut Vec<&'a mut Value>) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|it| numbers(it, found)),
        Value::Object(fields) => fields.values_mut().for_each(|it| numbers(it, found)),
        Value::Number(_) => found.push(value),
        _ => {}
    }
}

/// JSON has `null` for what is not finite, which does not read back as a number.
#[track_caller]
fn assert_finite<T: serde::Serialize + serde::de::DeserializeOwned>(answer: &T, summary: &str) {
    let json = serde_json::to_string(answer).unwrap();
    let is_sound = serde_json::from_str::<T>(&json).is_ok() && !json.contains("NaN");
    assert!(is_sound && !json.contains("inf "), "{json}\nfrom {summary}");
}

#[test]
fn extreme_numbers_in_a_summary_give_no_panic_and_no_nan() {
    let mut random = fastrand::Rng::with_seed(6);
    let mut answered = 0;
    for _ in 0..300 {
        let mut json = serde_json::to_value(hybrid()).unwrap();
        let mut places = Vec::new();
        numbers(&mut json, &mut places);
        for _ in 0..random.usize(1..8) {
            let index = random.usize(..places.len());
            *places[index] = match places[index].is_f64() {
                true => [0.0, 1e-300, 1e-9, 1e15][random.usize(..4)].into(),
                false => [0, 1, 2, 7, u64::MAX][random.usize(..5)].into(),
            };
        }
        let json = json.to_string();
        let Ok(summary) = Summary::from_json(json.as_bytes()) else {
            continue;
        };
        if let Ok(report) = Report::of(&summary, &[]) {
            assert_finite(&report, &json);
            answered += 1;
        }
        let question = Question {
            ranks: Some(random.u32(1..12)),
            speed: Some([1e-6, 1.0, 1e6][random.usize(..3)]),
            ..network(random.u32(1..4), [0.0, 3600.0][random.usize(..2)], 1.0)
        };
        if let Ok(prediction) = predict(&[summary], &question) {
            assert_finite(&prediction, &json);
        }
    }
    assert!(answered > 100, "only {answered} were answered");
}

#[test]
fn a_summary_without_time_or_without_all_ranks_is_refused() {
    let (mut instant, mut part) = (hybrid(), hybrid());
    instant.seconds = 0.0;
    part.ranks.remove(1);
    assert_eq!(Report::of(&instant, &[]).unwrap_err(), Error::NoTime);
    assert_eq!(Report::of(&part, &[]).unwrap_err(), Error::Partial(3));
}

#[test]
fn a_target_too_large_to_model_is_refused_at_once() {
    let mut summary = hybrid();
    let wide = |ranks, threads| Question {
        ranks: Some(ranks),
        threads: Some(threads),
        ..Question::default()
    };
    let error = predict(&[summary.clone()], &wide(16384, 4096)).unwrap_err();
    assert!(
        error.to_string().contains("fewer ranks or threads"),
        "{error}"
    );
    (summary.ranks.iter_mut()).for_each(|rank| rank.regions = vec![region(1, &[1.0, 1.0]); 100]);
    assert_eq!(
        predict(&[summary], &wide(1024, 1024)).unwrap_err(),
        Error::TooLarge
    );
}
