//! Files and output, through stops, crashes and moves.

use std::fs::{self, File};
use std::os::unix::fs::symlink;

use rove_test_cli::local::*;
use rove_test_cli::{FAILED, TIME_LIMIT};

#[test]
fn records_equal_the_reference_after_a_crash() {
    let scene = Scene::with("steps");
    scene.run("run steps.wasm --output reference", 0);
    let mut job = scene.start("run steps.wasm --checkpoint saved");
    job.reach_gate(1);
    job.checkpoint(1);
    job.go_on_to_gate(2);
    job.go_on_to_gate(3);
    job.crash();
    scene.run("restore saved", 0);
    assert_eq!(scene.files("steps.out"), scene.files("reference"));
    assert_eq!(scene.files("reference").len(), 3);
    assert!(
        scene
            .read("steps.out/in-place.txt")
            .starts_with("0000088\n")
    );
}

#[test]
fn renamed_deleted_and_unlinked_files_and_a_half_read_folder_survive_a_crash() {
    let scene = Scene::with("names");
    let mut job = scene.start("run names.wasm --checkpoint saved");
    job.reach_gate(1);
    job.checkpoint(1);
    job.go_on_to_gate(2);
    job.crash();
    scene.run("restore saved", 0);
    let expected = [("new/third", "before after"), ("recovered", "hidden still")];
    let expected = expected.map(|(name, text)| (name.to_string(), text.into()));
    assert_eq!(scene.files("names.out"), expected.into());
}

#[test]
fn each_line_comes_once_through_three_moves_and_a_crash() {
    let scene = Scene::with("steps");
    let reference = scene.run("run steps.wasm", 0).stdout;
    let mut log = scene.stop_at_gate("run steps.wasm --checkpoint at1").stdout;
    assert!(log.ends_with(b"step 1 line 149\n"));
    for gate in [2, 3] {
        fs::rename(
            scene.path(&format!("at{}", gate - 1)),
            scene.path(&format!("at{gate}")),
        )
        .unwrap();
        let mut job = scene.start(&format!("restore at{gate}"));
        job.go_on_to_gate(gate);
        log.extend(job.stop().stdout);
    }
    let mut job = scene.start("restore at3");
    job.go_on_to_gate(4);
    assert!(!job.crash().stdout.is_empty());
    assert_eq!(scene.inspect("at3")["ranks"][0]["stdout_bytes"], log.len());
    log.extend(scene.run("restore at3", 0).stdout);
    assert_eq!(String::from_utf8(log), String::from_utf8(reference));
}

#[test]
fn a_worker_thread_moves_a_mebibyte_with_empty_first_vectors() {
    let scene = Scene::with("bulk");
    let data: Vec<u8> = (0..1u32 << 20).map(|i| (i ^ i >> 11) as u8).collect();
    scene.write("data", &data);
    assert!(scene.run("run bulk.wasm --stdin data", 0).stdout == data);
    assert!(scene.files("bulk.out")["copy"] == data);
    let mut piped = scene.start("run bulk.wasm");
    piped.feed(&data);
    assert!(piped.wait(0).stdout == data);
}

#[test]
fn a_job_reaches_nothing_outside_before_or_after_a_restore() {
    let scene = Scene::with("probe");
    scene.write("secret", "private");
    let absolute = scene.path("secret");
    let paths = format!(
        "../../secret up/../secret leak ../new {}",
        absolute.display()
    );
    let before = scene.stop_at_gate(&format!(
        "run probe.wasm --checkpoint saved -- links {paths} gate {paths}"
    ));
    let after = scene.run("restore saved", 0);
    assert_eq!(
        [before.text(), after.text()].concat(),
        "[unreadable] unwritable\n".repeat(10)
    );
    after.says("are not delivered");
    assert_eq!(scene.read("secret"), "private");
    assert!(!scene.path("probe.out").exists());
    assert_eq!(scene.work_directories(), 0);

    scene.write("data/fine", "");
    symlink(absolute, scene.path("data/leak")).unwrap();
    scene
        .run("run probe.wasm --input data -- data/leak", FAILED)
        .says("leads out");
}

#[test]
fn inputs_are_copies_and_only_changes_are_delivered() {
    let scene = Scene::with("probe");
    scene.write("some/where/edited", "one");
    scene.write("data/kept", "two");
    scene.write("data/edited", "three");
    let inputs = "--input some/where/edited --input data";
    let before = scene.stop_at_gate(&format!(
        "run probe.wasm {inputs} --checkpoint saved -- gate edited /data/edited /dev/null"
    ));
    assert!(before.stdout.is_empty() && !scene.path("probe.out").exists());
    let after = scene.run("restore saved --output results/first", 0);
    assert_eq!(after.text(), "[one] written\n[three] written\n[] written\n");
    assert_eq!(
        Vec::from_iter(scene.files("results/first").into_keys()),
        ["data/edited", "edited"]
    );
    assert_eq!(
        [
            scene.read("results/first/edited"),
            scene.read("some/where/edited")
        ],
        ["one+", "one"]
    );
}

#[test]
fn the_guest_gets_its_name_and_only_the_variables_meant_for_it() {
    let scene = Scene::with("probe");
    let mut command = scene.command("run probe.wasm --env K=a=b -- $K $SECRET $OMP_SCHEDULE");
    let ended = Running::start(command.env("SECRET", "x").env("OMP_SCHEDULE", "guided")).finish(0);
    assert_eq!(
        ended.text(),
        "probe $K=a=b\nprobe $SECRET=unset\nprobe $OMP_SCHEDULE=guided\n"
    );
    assert_eq!(ended.stderr, "");
}

#[test]
fn a_file_on_stdin_is_part_of_the_checkpoint() {
    let scene = Scene::with("probe");
    let lines = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";
    for (folder, flag) in [("named", " --stdin input"), ("redirected", "")] {
        scene.write("input", lines);
        let line = format!("run probe.wasm --checkpoint {folder}{flag} --time 250ms -- echo");
        let mut command = scene.command(&line);
        if flag.is_empty() {
            command.stdin(File::open(scene.path("input")).unwrap());
        }
        let before = Running::start(&mut command).wait(TIME_LIMIT);
        fs::remove_file(scene.path("input")).unwrap();
        let after = scene.run(&format!("restore {folder} --time 1h"), 0);
        assert_eq!([before.text(), after.text()].concat(), lines);
    }
}

#[test]
fn descriptors_run_out_at_the_stated_limit_and_all_are_restored() {
    let scene = Scene::with("probe");
    scene.stop_at_gate("run probe.wasm --checkpoint saved -- descriptors");
    let limit = rove_engine::limits::DESCRIPTORS;
    assert_eq!(scene.run("restore saved", 0).text(), format!("{limit}\n"));
}

#[test]
fn results_are_kept_when_they_cannot_be_delivered() {
    let scene = Scene::with("steps");
    scene.write("taken", "");
    let early = scene.run("run steps.wasm --output taken/results", FAILED);
    assert!(early.says("another --output").stdout.is_empty());

    let mut job = scene.start("run steps.wasm --output results");
    job.reach_gate(1);
    scene.write("results", "now a file");
    let late = job.finish(FAILED);
    let kept = late.says("are kept in").stderr.rsplit('"').nth(1).unwrap();
    scene.run("run steps.wasm --output later", 0);
    assert_eq!(scene.files(kept).len(), 3);
}

#[test]
fn a_module_named_a_out_is_not_overwritten_by_its_results() {
    let scene = Scene::with("steps");
    fs::rename(scene.path("steps.wasm"), scene.path("a.out")).unwrap();
    scene.run("run a.out", 0).says("3 files to \"a.out.d\"");
    assert!(scene.path("a.out").is_file());
}
