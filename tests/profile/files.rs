//! The summary as a file: where it may go, its size, and what reading it refuses.

use rove_profile::Summary;
use rove_test_cli::FAILED;
use serde_json::{Value, json};

use crate::{profile, read, scene_with};

#[test]
fn bad_paths_are_refused_before_the_job_runs() {
    let scene = scene_with("shapes.c");
    scene.write("folder.json/file", "");
    scene.write("t.row/file", "");
    scene.write("input.json", "kept");
    for (flags, code, words) in [
        (
            "--profile absent/p.json",
            FAILED,
            "choose another --profile",
        ),
        ("--profile folder.json", FAILED, "choose another --profile"),
        (
            "--profile guest.wasm/p.json",
            FAILED,
            "choose another --profile",
        ),
        ("--profile ./guest.wasm", 2, "would overwrite"),
        ("--trace absent/t.json", FAILED, "choose another --trace"),
        ("--trace t.prv", FAILED, "t.row"),
        ("--trace t.txt", 2, ".json for Perfetto"),
        (
            "--trace input.json --input input.json",
            2,
            "would overwrite",
        ),
        (
            "--trace same.json --profile ./same.json",
            2,
            "would overwrite",
        ),
        ("--trace-events 5000", 2, "--trace"),
        ("--trace t.json --trace-events 5", 2, "--trace-events"),
    ] {
        let ended = scene.run(&format!("run guest.wasm {flags} -- 1"), code);
        assert_eq!(ended.says(words).text(), "", "{flags}");
    }
    assert_eq!(scene.read("input.json"), "kept");
    assert!(
        ["t.prv", "t.pcf", "same.json"]
            .iter()
            .all(|name| !scene.path(name).exists())
    );
}

#[test]
fn a_file_that_cannot_be_written_in_the_end_is_a_failure() {
    let ended = scene_with("shapes.c").run("run guest.wasm --profile /dev/full -- 1", FAILED);
    assert_eq!(ended.says("cannot write the profile").text(), "done\n");
}

#[test]
fn a_job_that_is_cut_short_has_a_profile() {
    let scene = scene_with("shapes.c");
    scene.run(
        "run guest.wasm --time 50ms --profile profile.json -- 1000000",
        124,
    );
    let summary = read(&scene);
    assert!(!summary.finished && summary.seconds >= 0.05);
}

#[test]
fn its_size_does_not_grow_with_running_time() {
    let size = |rounds: u32| {
        let summary = profile("ring.c", &format!("-n 4 --cores 1 -- {rounds}"));
        summary.to_json().len()
    };
    let (short, long) = (size(6), size(96));
    assert!(long < short + short / 2, "{short} bytes, and then {long}");
}

#[test]
fn damaged_empty_and_newer_files_are_refused_by_name() {
    let summary = profile("ring.c", "-n 4 --cores 1 -- 2");
    let whole = summary.to_json();
    let refusal = |bytes: &[u8]| Summary::from_json(bytes).unwrap_err().to_string();
    for (bytes, words) in [
        (&b""[..], "is empty"),
        (b" \n", "is empty"),
        (b"\0asm", "not a profile"),
        (b"{\"traceEvents\":[]}", "not a profile"),
        (&whole[..whole.len() / 2], "damaged"),
        (b"{\"format\":\"rove-summary\",\"version\":1}", "damaged"),
        (
            b"{\"format\":\"rove-summary\",\"version\":2,\"ranks\":7}",
            "upgrade Rove",
        ),
    ] {
        assert!(refusal(bytes).contains(words), "{}", refusal(bytes));
    }
    for (pointer, value, words) in [
        ("/seconds", json!(-1), "running time"),
        ("/world_size", json!(0), "number of ranks"),
        ("/ranks", json!([]), "no ranks"),
        ("/ranks/1/rank", json!(0), "repeated"),
        ("/hosts/0/ranks/0", json!(9), "not listed"),
        ("/hosts/0/cores", json!(0), "cores"),
        ("/ranks/2/serial/useful", json!(1e300), "in rank 2, a time"),
        (
            "/ranks/0/mpi/sent/0/messages",
            json!(0),
            "count of messages",
        ),
        ("/ranks/0/mpi/collectives/0/size", json!(0), "communicator"),
        (
            "/ranks/0/mpi/collectives/0/kind",
            json!("local_copy"),
            "kind",
        ),
    ] {
        let mut damaged: Value = serde_json::from_slice(&whole).unwrap();
        *damaged.pointer_mut(pointer).unwrap() = value;
        let refusal = refusal(damaged.to_string().as_bytes());
        assert!(
            refusal.contains("damaged") && refusal.contains(words),
            "{refusal}"
        );
    }
}

#[test]
fn the_newer_of_two_parts_with_a_rank_stands() {
    let whole = profile("ring.c", "-n 4 --cores 1 -- 2");
    let part = |ranks: &[u32], seconds: f64| {
        let mut part = whole.clone();
        part.ranks.retain(|rank| ranks.contains(&rank.rank));
        part.ranks
            .iter_mut()
            .for_each(|rank| rank.serial.useful = seconds);
        (part.seconds, part.hosts[0].ranks) = (seconds, ranks.into());
        part
    };
    assert!(!part(&[0, 1], 1.0).is_whole());
    let parts = [
        part(&[0, 1], 1.0),
        part(&[1, 3], 3.0),
        part(&[2], 2.0),
        part(&[2], 0.5),
    ];
    let merged = Summary::merge(parts).unwrap();
    let useful: Vec<f64> = merged.ranks.iter().map(|rank| rank.serial.useful).collect();
    assert_eq!((merged.seconds, useful), (3.0, vec![1.0, 3.0, 2.0, 3.0]));
    let hosts: Vec<&[u32]> = merged.hosts.iter().map(|host| &host.ranks[..]).collect();
    assert_eq!(hosts, [&[0][..], &[1, 3], &[2]]);

    let mut other = whole.clone();
    other.program.digest.clear();
    assert!(Summary::merge([whole, other]).is_err() && Summary::merge([]).is_err());
}
