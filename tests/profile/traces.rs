//! `--trace`, read back by the rules of each format.

use std::collections::BTreeMap;

use rove_test_cli::local::Scene;
use serde_json::Value;

use crate::{read, scene_with};

struct Slice {
    name: String,
    start_ns: u64,
    end_ns: u64,
}

/// By thread: its states, and its regions.
type Rows = BTreeMap<u64, [Vec<Slice>; 2]>;

fn ns(microseconds: &Value) -> u64 {
    (microseconds.as_f64().unwrap() * 1e3).round() as u64
}

/// Checks that each row's states follow one another with no gap, and lie within their regions.
fn chrome(scene: &Scene) -> (Value, Rows) {
    let trace: Value = serde_json::from_str(&scene.read("t.json")).unwrap();
    let mut rows = Rows::new();
    for event in trace["traceEvents"].as_array().unwrap() {
        assert!(event["pid"].as_u64().unwrap() > 0);
        let [states, regions] = rows.entry(event["tid"].as_u64().unwrap()).or_default();
        if event["ph"] == "X" {
            let slices = if event["cat"] == "region" {
                regions
            } else {
                states
            };
            slices.push(Slice {
                name: event["name"].as_str().unwrap().into(),
                start_ns: ns(&event["ts"]),
                end_ns: ns(&event["ts"]) + ns(&event["dur"]) + 1,
            });
        }
    }
    for [states, regions] in rows.values() {
        assert!(states.is_sorted_by(|a, b| a.end_ns == b.start_ns));
        assert!(regions.is_sorted_by(|a, b| a.end_ns <= b.start_ns));
        for region in regions {
            assert!(states.iter().any(|state| state.start_ns == region.start_ns));
            assert!(states.iter().any(|state| state.end_ns == region.end_ns));
        }
    }
    (trace, rows)
}

fn phase<'a>(trace: &'a Value, phase: &str) -> Vec<&'a Value> {
    let events = trace["traceEvents"].as_array().unwrap().iter();
    events.filter(|event| event["ph"] == phase).collect()
}

#[test]
fn a_chrome_trace_has_every_region_and_agrees_with_the_summary() {
    let scene = scene_with("shapes.c");
    let flags = "--threads 4 --cores 2 --trace t.json --profile profile.json";
    let ended = scene.run(&format!("run guest.wasm {flags} -- 10"), 0);
    assert_eq!((ended.text(), ended.stderr.as_str()), ("done\n", ""));
    let (trace, rows) = chrome(&scene);
    assert_eq!(
        (rows.len(), &trace["otherData"]["complete"]),
        (4, &true.into())
    );
    for [_, regions] in rows.values() {
        let names = regions.iter().map(|it| it.name.split(' ').next().unwrap());
        let mut names: Vec<&str> = names.collect();
        // A worker that has finished its part comes back for tasks.
        names.dedup();
        assert_eq!(names, ["skewed", "in_turn", "mixed"].repeat(10));
        assert!(regions[0].name.contains("shapes.c:"));
    }
    let states = || rows.values().flat_map(|row| &row[0]);
    for name in [
        "task",
        "barrier",
        "waiting: barrier",
        "waiting for a core",
        "input or output",
    ] {
        assert!(states().any(|state| state.name == name), "no {name}");
    }
    let work = states().filter(|state| ["compute", "task"].contains(&state.name.as_str()));
    let work_ns: u64 = work.map(|state| state.end_ns - state.start_ns).sum();
    let useful = read(&scene).ranks[0].total().useful;
    crate::assert_about("work", work_ns as f64 / 1e9, useful);
}

#[test]
fn each_message_is_a_flow_from_its_send_to_its_receive() {
    let scene = scene_with("ring.c");
    scene.run("run guest.wasm -n 4 --cores 2 --trace t.json -- 5", 0);
    let (trace, rows) = chrome(&scene);
    let (starts, ends) = (phase(&trace, "s"), phase(&trace, "f"));
    assert_eq!((starts.len(), ends.len()), (40, 40));
    let bound = |event: &Value| {
        let states = rows[&event["tid"].as_u64().unwrap()][0].iter();
        let mut before = states.filter(|state| state.start_ns <= ns(&event["ts"]));
        // The system may have taken the core away during the call.
        let state = before.rfind(|state| state.name != "waiting for a core");
        state.unwrap().name.as_str()
    };
    let mut kinds = BTreeMap::<_, u32>::new();
    for (start, end) in starts.into_iter().zip(ends) {
        assert!(start["id"] == end["id"] && start["pid"] != end["pid"]);
        assert!(ns(&start["ts"]) <= ns(&end["ts"]));
        let bytes = start["args"]["bytes"].as_u64().unwrap();
        *kinds.entry((bytes, bound(start), bound(end))).or_default() += 1;
    }
    let most_often = |bytes: u64| {
        let of_size = kinds.iter().filter(|(kind, _)| kind.0 == bytes);
        *of_size.max_by_key(|(_, count)| **count).unwrap().0
    };
    assert_eq!(most_often(8), (8, "MPI_Send", "MPI_Recv"));
    assert_eq!(most_often(160_000), (160_000, "MPI_Isend", "MPI_Waitall"));
}

#[test]
fn a_full_trace_ends_early_on_every_row_and_says_so() {
    let scene = scene_with("shapes.c");
    let flags = "--threads 4 --cores 1 --trace t.json --trace-events 1000 --profile profile.json";
    let ended = scene.run(&format!("run guest.wasm {flags} -- 30"), 0);
    assert_eq!(ended.says("raise --trace-events").text(), "done\n");
    let (trace, rows) = chrome(&scene);
    assert_eq!(trace["otherData"]["complete"], false);
    assert!((500..1200).contains(&trace["traceEvents"].as_array().unwrap().len()));
    let notice = phase(&trace, "i")[0];
    assert!(
        notice["name"]
            .as_str()
            .unwrap()
            .contains("The trace is full")
    );
    for [states, _] in rows.values() {
        assert_eq!(states.last().unwrap().end_ns, ns(&notice["ts"]));
    }
    crate::regions::assert_counts(&read(&scene), 30);
}

#[test]
fn a_restored_jobs_trace_goes_on_from_its_checkpoint() {
    let scene = Scene::with("malleable");
    scene.stop_at_gate("run malleable.wasm --checkpoint saved --trace t.json");
    let states = || {
        chrome(&scene)
            .1
            .into_values()
            .next()
            .unwrap()
            .into_iter()
            .next()
            .unwrap()
    };
    let stopped_ns = states().last().unwrap().end_ns;
    scene.run("restore saved --trace t.json", 0);
    // The two are read from different clocks.
    assert!(states()[0].start_ns.abs_diff(stopped_ns) < stopped_ns / 2);
}

#[test]
fn a_paraver_trace_has_sorted_records_with_labels() {
    let scene = scene_with("ring.c");
    scene.run("run guest.wasm -n 4 --cores 2 --trace t.prv -- 5", 0);
    let (prv, pcf) = (scene.read("t.prv"), scene.read("t.pcf"));
    let (header, body) = prv.split_once('\n').unwrap();
    let (_, sizes) = header
        .strip_prefix("#Paraver (")
        .unwrap()
        .split_once("):")
        .unwrap();
    let (end_ns, objects) = sizes.split_once("_ns:").unwrap();
    assert_eq!(objects, "0:1:4(1:1,1:1,1:1,1:1)");
    let numbers = |line: &str| {
        line.split(':')
            .map(|field| field.parse().unwrap())
            .collect()
    };
    let records: Vec<Vec<u64>> = body.lines().map(numbers).collect();
    assert!(records.is_sorted_by_key(|record| record[5]));

    let label = |section: &str, value: u64| {
        let (_, rest) = pcf.split_once(section).unwrap();
        let mut lines = rest.lines().skip(1).take_while(|line| !line.is_empty());
        lines
            .find_map(|line| line.strip_prefix(&format!("{value} ")))
            .unwrap()
    };
    let (mut reached_ns, mut messages, mut reductions) = ([0; 5], 0, 0);
    for record in &records {
        match record[..] {
            [1, 0, 1, task @ 1..=4, 1, from, until, state] => {
                assert_eq!(
                    std::mem::replace(&mut reached_ns[task as usize], until),
                    from
                );
                assert!(from < until && until <= end_ns.parse().unwrap());
                label("\nSTATES", state);
            }
            [2, 0, 1, 1..=4, 1, _, kind, value] => {
                let name = label(&format!("{kind} MPI call"), value);
                reductions += u32::from(name == "MPI_Allreduce");
            }
            [
                3,
                0,
                1,
                from,
                1,
                sent,
                _,
                0,
                1,
                to,
                1,
                _,
                received,
                bytes,
                tag,
            ] => {
                let expected = if tag == 7 {
                    ((from + 1) % 4 + 1, 8)
                } else {
                    (from % 4 + 1, 160_000)
                };
                assert!((to, bytes) == expected && sent <= received, "{record:?}");
                messages += 1;
            }
            _ => panic!("{record:?} is no record"),
        }
    }
    assert_eq!((messages, reductions), (40, 20));
    assert!(scene.read("t.row").ends_with(
        "LEVEL THREAD SIZE 4\nrank 0 thread 0\nrank 1 thread 0\nrank 2 thread 0\nrank 3 thread 0\n"
    ));
}
