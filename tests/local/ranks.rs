//! Jobs of several ranks.

use std::io::Read;
use std::time::Duration;

use rove_test_cli::local::*;
use rove_test_cli::{FAILED, STOPPED, TRAPPED};

const USAGE: i32 = 2;

#[test]
fn ranks_are_saved_together_and_go_on_with_other_cores() {
    let scene = Scene::with("world");
    scene.stop_at_gate("run world.wasm -np 4 --cores 1 --checkpoint saved -- sum");
    let saved = scene.inspect("saved");
    assert_eq!(
        (&saved["world_size"], &saved["ranks"][3]["rank"]),
        (&4.into(), &3.into())
    );
    scene
        .run("restore saved --cores 5", USAGE)
        .says("1 in each of 4 ranks");
    scene
        .run("restore saved --ranks 5", USAGE)
        .says("does not use Elastic MPI");
    assert_eq!(
        scene.run("restore saved --cores 3", 0).text(),
        "4 ranks, sum 6\n"
    );
    assert_eq!(
        scene.files("world.out").into_values().collect::<Vec<_>>(),
        [b"6"; 4]
    );
}

#[test]
fn two_cores_and_few_descriptors_are_enough_for_256_ranks() {
    let scene = Scene::with("world");
    let start = |line: &str| {
        let mut command = scene.command(line);
        limit_descriptors(&mut command, 400);
        Running::start(&mut command)
    };
    let mut job = start("run world.wasm -n 256 --cores 2 --checkpoint saved -- sum");
    job.reach_gate(1);
    job.stop();
    assert_eq!(
        start("restore saved").finish(0).text(),
        "256 ranks, sum 32640\n"
    );
    assert_eq!(scene.files("world.out").len(), 256);
}

#[test]
fn too_many_open_files_are_the_hosts_failure_and_a_restores_refusal() {
    let scene = Scene::with("world");
    let run = |line: &str, code: i32| {
        let mut command = scene.command(line);
        limit_descriptors(&mut command, 80);
        Running::start(&mut command).finish(code)
    };
    run("run world.wasm -n 64 -- sum", FAILED).says("61 files open, and this host allows 60");
    scene.stop_at_gate("run world.wasm -n 64 --checkpoint saved -- sum");
    run("restore saved", FAILED).says("64 files open, and this host allows 60");
}

fn limit_descriptors(command: &mut std::process::Command, most: u64) {
    use rustix::process::{Resource, Rlimit, setrlimit};
    use std::os::unix::process::CommandExt;
    let limit = Rlimit {
        current: Some(most / 2),
        maximum: Some(most),
    };
    // SAFETY: the closure makes one system call, and allocates nothing.
    unsafe { command.pre_exec(move || Ok(setrlimit(Resource::Nofile, limit)?)) };
}

/// Each line is of one letter, and each of the four ranks has `count`.
#[track_caller]
fn assert_unmixed(output: &str, count: usize) {
    let mut counts = [0; 4];
    for line in output.lines().filter(|line| !line.starts_with("rove: ")) {
        let letter = line.as_bytes()[0];
        assert!(line.bytes().all(|byte| byte == letter), "{line}");
        counts[usize::from(letter - b'a')] += 1;
    }
    assert_eq!(counts, [count; 4]);
}

#[test]
fn lines_do_not_mix_in_a_file_or_across_restores() {
    let scene = Scene::with("world");
    let (mut stdout, mut stderr) = (String::new(), String::new());
    let mut line = "run world.wasm -n 4 --checkpoint saved --stop-after 1ms -- lines";
    loop {
        let part = rove_test_support::finish(&mut scene.command(line));
        stdout += &part.stdout;
        stderr += &part.stderr;
        if part.code != Some(STOPPED) {
            part.succeeds();
            break;
        }
        line = "restore saved --stop-after 5ms";
    }
    assert_unmixed(&stdout, 30);
    assert_unmixed(&stderr, 10);
}

#[test]
fn lines_do_not_mix_in_a_slow_pipe() {
    let scene = Scene::with("world");
    let (mut reader, writer) = std::io::pipe().unwrap();
    rustix::pipe::fcntl_setpipe_size(&writer, 4096).unwrap();
    let mut command = scene.command("run world.wasm -n 4 --cores 2 -- lines");
    let mut job = (command.stdout(writer.try_clone().unwrap()).stderr(writer))
        .spawn()
        .unwrap();
    drop(command);
    let (mut output, mut piece) = (Vec::new(), [0; 2000]);
    while let count @ 1.. = reader.read(&mut piece).unwrap() {
        output.extend(&piece[..count]);
        std::thread::sleep(Duration::from_millis(2));
    }
    assert!(job.wait().unwrap().success());
    assert_unmixed(str::from_utf8(&output).unwrap(), 40);
}

#[test]
fn an_unfinished_line_is_shown_in_time() {
    let scene = Scene::with("world");
    let mut job = scene.start("run world.wasm -n 2 -- think");
    job.until_it_prints();
    assert_eq!(job.crash().text(), "thinking...");
}

#[test]
fn only_rank_0_has_the_input_and_its_prompt_is_shown() {
    let scene = Scene::with("world");
    let mut job = scene.start("run world.wasm -n 3 -- echo");
    job.until_it_prints();
    job.feed(b"one\ntwo\nthree\n");
    let ended = job.finish(0);
    let answers = ended.text().strip_prefix("rank 0 asks: ").unwrap();
    let mut lines: Vec<&str> = answers.lines().collect();
    lines.sort();
    assert_eq!(
        lines,
        [
            "rank 0 read one",
            "rank 1 read nothing",
            "rank 2 read nothing"
        ]
    );
}

#[test]
fn the_exit_code_is_the_lowest_failing_ranks() {
    let scene = Scene::with("world");
    scene.run("run world.wasm -n 4 -- exit 0 0 0 0", 0);
    scene.run("run world.wasm -n 4 -- exit 0 5 3 200", 5);
    scene
        .run("run world.wasm -n 4 -- quit", 9)
        .says("rank 3 exited with code 9");
    scene
        .run("run world.wasm -n 4 -- trap", TRAPPED)
        .says("rank 3");
    let aborted = scene.run("run world.wasm -n 4 -- abort", 255);
    aborted.says("last words").says("rank 3").says("MPI_Abort");
}

#[test]
fn a_deadlock_says_who_waits_for_whom() {
    let ended = Scene::with("world").run("run world.wasm -n 3 -- deadlock", TRAPPED);
    ended.says("deadlock");
    for (rank, sender) in [(0, 1), (1, 2), (2, 0)] {
        ended.says(&format!(
            "rank {rank} waits in MPI_Recv for a message from rank {sender} with tag 7"
        ));
    }
}

#[test]
fn a_restore_changes_the_world_of_a_malleable_program() {
    let scene = Scene::with("malleable");
    let module = scene.inspect("malleable.wasm");
    assert_eq!(
        (&module["uses_mpi"], &module["malleable"]),
        (&true.into(), &true.into())
    );
    let first = scene.stop_at_gate("run malleable.wasm -n 2 --checkpoint saved");
    let mut printed = first.text().to_owned();

    // It stands at its gate, so it cannot have adapted.
    scene
        .start("restore saved --ranks 5 --stop-after 1ms")
        .wait(STOPPED);
    assert_eq!(scene.inspect("saved")["changing_from"], 2);
    scene
        .run("restore saved --ranks 3", USAGE)
        .says("not yet adapted to 5");

    for (gate, ranks) in [(2, 5), (3, 1)] {
        let mut job = scene.start(&format!("restore saved --ranks {ranks}"));
        job.go_on_to_gate(gate);
        printed += job.stop().text();
        let saved = scene.inspect("saved");
        assert!(
            saved["world_size"] == ranks && saved["changing_from"].is_null(),
            "{saved}"
        );
    }
    printed += scene.run("restore saved -np 3", 0).text();
    assert_eq!(printed, "2 ranks\n5 ranks\n1 ranks\n3 ranks\n");
}
