//! Bad profiles and bad questions.

use rove_test_cli::FAILED;
use rove_test_support::finish;

use crate::{measure, scene_with_shapes};

#[test]
fn a_damaged_empty_or_newer_profile_is_named_with_its_fault() {
    let scene = scene_with_shapes("teams");
    measure(&scene, "good.json", "--threads 2", "amdahl 1");
    let good = scene.read("good.json");
    let changed = |field: &str, value: serde_json::Value| {
        let mut json: serde_json::Value = serde_json::from_str(&good).unwrap();
        json[field] = value;
        json.to_string()
    };
    for (content, words) in [
        (String::new(), "is empty"),
        (good[..good.len() / 2].into(), "is damaged"),
        ("[1, 2]".into(), "not a profile"),
        (changed("version", 99.into()), "upgrade Rove"),
        (changed("seconds", (-1).into()), "is damaged"),
        (changed("seconds", 0.into()), "no running time"),
        (
            changed("world_size", 2.into()),
            "lacks some of the job's 2 ranks",
        ),
    ] {
        scene.write("bad.json", content);
        for line in ["profile bad.json", "predict bad.json --json"] {
            let refused = finish(&mut scene.command(line));
            refused.fails(FAILED, words);
            assert_eq!(refused.stdout, "");
        }
    }
    finish(&mut scene.command("profile missing.json")).fails(FAILED, "missing.json");
    finish(&mut scene.command("predict guest.wasm")).fails(FAILED, "not a profile");
}

#[test]
fn a_question_without_an_answer_is_a_usage_error() {
    let scene = scene_with_shapes("teams");
    measure(&scene, "run.json", "--threads 2", "amdahl 1");
    for (flags, words) in [
        ("--cores 0", "--cores must be a number from 1"),
        ("--cores -1", "--cores"),
        (
            "--ranks 1000000",
            "--ranks must be a number from 1 to 16384",
        ),
        ("--speed 0", "--speed must be"),
        ("--speed -2", "--speed must be"),
        ("--speed NaN", "--speed must be"),
        ("--latency 50", "is not a duration"),
        ("--latency 2h", "--latency must be at most"),
        ("--local-latency 90min", "--local-latency must be at most"),
        ("--bandwidth 0B", "--bandwidth must be"),
        ("--hosts 2", "a rank cannot span hosts"),
        ("--ranks 4", "passed no message"),
        ("run.json", "the same number of ranks"),
    ] {
        finish(&mut scene.command(&format!("predict run.json {flags}"))).fails(2, words);
    }
}
