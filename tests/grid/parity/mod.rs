//! `rove submit` gives a job what `rove run` does: each case runs both ways, and all is compared.

mod saved;
mod uploads;

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::{Seek, SeekFrom, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rove_protocol::rest::Job;
use rove_test_cli::grid::{Grid, guest};
use rove_test_support::{Finished, finish};

/// Each file's content, time and mode, and each folder, by its path within `top`.
fn tree(top: &Path) -> BTreeMap<PathBuf, String> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(top).unwrap() {
        let entry = entry.unwrap();
        let (name, about) = (PathBuf::from(entry.file_name()), entry.metadata().unwrap());
        let description = if about.is_dir() {
            let within = tree(&entry.path()).into_iter();
            found.extend(within.map(|(path, it)| (name.join(path), it)));
            "folder".into()
        } else {
            let content = fs::read(entry.path()).unwrap().escape_ascii().to_string();
            let (seconds, nanos, mode) = (about.mtime(), about.mtime_nsec(), about.mode());
            format!("{content} at {seconds}.{nanos:09}, mode {mode:o}")
        };
        found.insert(name, description);
    }
    found
}

/// Without Rove's messages, and the lines of a backtrace that follow one.
fn guest_s_own(stderr: &str) -> Vec<&str> {
    let is_rove_s = |line: &str| line.starts_with("rove: ") || line.starts_with("    in ");
    Vec::from_iter(stderr.lines().filter(|line| !is_rove_s(line)))
}

fn pipe_with(text: &str) -> Stdio {
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(text.as_bytes()).unwrap();
    reader.into()
}

/// Runs `survey` both ways, with commands that `prepare` has finished, and gives the local run.
#[track_caller]
fn both_ways(grid: &Grid, flags: &[&str], prepare: impl Fn(&mut Command)) -> Finished {
    let module = guest("survey");
    let rove = |words: &[&str]| {
        let mut command = grid.command(&[words, &[&module, "--cores", "1"], flags].concat());
        prepare(command.stdin(Stdio::null()));
        finish(&mut command)
    };
    let here = rove(&["run", "--output", "here"]);
    let submitted = rove(&["submit"]);
    assert!(!submitted.stderr.contains("--stdin"), "{submitted:?}");
    let id = submitted.succeeds().trim().to_string();
    assert_eq!(grid.rove(&["wait", &id]).code, here.code);
    let logs = grid.rove(&["logs", &id]);
    assert_eq!(logs.stdout, here.stdout);
    assert_eq!(guest_s_own(&logs.stderr), guest_s_own(&here.stderr));
    grid.rove(&["fetch", &id, "--output", "there"]).succeeds();
    let files = tree(&grid.path("here"));
    assert!(files[Path::new("made/exact")].starts_with("made/exact at 1000000000.123456789"));
    assert_eq!(tree(&grid.path("there")), files);
    for folder in ["here", "there"] {
        fs::remove_dir_all(grid.path(folder)).unwrap();
    }
    here
}

fn touch(grid: &Grid, name: &str, time: &str) {
    let mut touch = Command::new("touch");
    finish(touch.args(["-h", "-d", time]).arg(grid.path(name))).succeeds();
}

#[track_caller]
fn assert_shows(run: &Finished, lines: &[&str]) {
    for line in lines {
        assert!(run.stdout.contains(line), "no {line:?} in {}", run.stdout);
    }
}

#[test]
fn inputs_keep_their_times_links_and_empty_folders() {
    let grid = Grid::new(&["a"]);
    let (long, deep) = ("l".repeat(150), format!("data/{}leaf", "d/".repeat(255)));
    for name in ["data/old", "data/locked", "elsewhere/single", &deep] {
        grid.write(name, name);
    }
    grid.write(&format!("data/{long}"), "long");
    fs::create_dir(grid.path("data/empty")).unwrap();
    fs::hard_link(grid.path("data/old"), grid.path("data/twin")).unwrap();
    fs::set_permissions(grid.path("data/locked"), Permissions::from_mode(0o500)).unwrap();
    symlink(".//empty/../old", grid.path("data/untidy")).unwrap();
    symlink(&long, grid.path("data/far")).unwrap();
    symlink("absent", grid.path("data/dangling")).unwrap();
    for (name, time) in [
        ("data/old", "@946684800.000000001"),
        ("data/locked", "@-1.5"),
        ("data/empty", "@1100000000"),
        ("data/untidy", "@1200000000.25"),
        ("data", "@1300000000.5"),
    ] {
        touch(&grid, name, time);
    }
    let run = both_ways(
        &grid,
        &["--input", "data", "--input", "elsewhere/single"],
        |_| (),
    );
    let expected = [
        "./data at 1300000000.500000000",
        "./data/old at 946684800.000000001",
        "./data/empty at 1100000000.000000000",
        "./data/untidy at 1200000000.250000000",
        "link to .//empty/../old",
        "d/d/leaf at",
        "elsewhere/single (16 bytes",
    ];
    assert_shows(&run, &expected);
}

#[test]
fn standard_input_is_the_same_however_it_is_given() {
    let grid = Grid::new(&["a"]);
    grid.write("deck", "title\ncards\n");
    let mut deck = File::open(grid.path("deck")).unwrap();
    for (offset, shown) in [(0, "titlecards (12"), (6, "cards (6"), (12, " (0")] {
        deck.seek(SeekFrom::Start(offset)).unwrap();
        let run = both_ways(&grid, &[], |it| _ = it.stdin(deck.try_clone().unwrap()));
        assert_shows(&run, &[&format!("stdin: {shown} bytes")]);
        assert_eq!(deck.stream_position().unwrap(), offset);
    }
    let named = both_ways(&grid, &["--stdin", "deck"], |it| {
        _ = it.stdin(pipe_with("other"))
    });
    assert_shows(&named, &["stdin: titlecards (12 bytes"]);
    let piped = both_ways(&grid, &["--stdin", "-"], |it| {
        _ = it.stdin(pipe_with("piped"))
    });
    assert_shows(&piped, &["stdin: piped (5 bytes"]);
    let idle = both_ways(&grid, &[], |it| _ = it.stdin(pipe_with("")));
    assert_shows(&idle, &["stdin:  (0 bytes"]);
}

#[test]
fn a_pipe_that_is_not_asked_for_is_left_unread_with_a_warning() {
    let grid = Grid::new(&[]);
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(b"cards").unwrap();
    let mut submit = grid.command(&["submit", &guest("survey")]);
    let submitted = finish(submit.stdin(reader.try_clone().unwrap()));
    assert!(submitted.stderr.contains("`--stdin -`"), "{submitted:?}");
    submitted.succeeds();
    assert_eq!(rustix::io::ioctl_fionread(&reader).unwrap(), 5);
}

#[test]
fn arguments_variables_and_exit_codes_are_the_same() {
    let grid = Grid::new(&["a"]);
    for (end, code) in [("0", 0), ("3", 3), ("-1", 255), ("256", 0), ("trap", 134)] {
        let flags = ["--env", "K=a=b c", "--", end, "", "-np", "é \"x\""];
        let run = both_ways(&grid, &flags, |command| {
            command.envs([("SECRET", "x"), ("OMP_NUM_THREADS", "3")]);
        });
        assert_eq!(run.code, Some(code));
        let expected = [
            "argument [survey]",
            "[]\nargument [-np]",
            "[K=a=b c]",
            "3 threads",
        ];
        assert_shows(&run, &expected);
        assert!(!run.stdout.contains("SECRET"));
    }
}

#[test]
fn only_the_command_line_makes_teams_elastic() {
    let grid = Grid::new(&["a"]);
    for (flags, team) in [
        (&[][..], "1 threads, dynamic 0"),
        (&["--elastic"], "dynamic 1"),
        (&["--env", "OMP_DYNAMIC=true"], "dynamic 1"),
    ] {
        let run = both_ways(&grid, flags, |it| _ = it.env("OMP_DYNAMIC", "true"));
        assert_shows(&run, &[team]);
    }
}

#[test]
fn hosts_may_be_named_in_one_list() {
    let grid = Grid::new(&["a", "b"]);
    let id = grid.submit("act", &["-n", "2", "--host", "a,b"], &["sleep"]);
    grid.until_job(&id, |job| job.hosts == ["a", "b"]);
    let module = format!("module=@{}", guest("act"));
    let spec = r#"spec={"host": "b, a"}"#;
    let job: Job = grid.curl("/jobs", &["-F", &module, "-F", spec]).json(201);
    assert_eq!(job.spec.host, ["b", "a"]);
    let mistaken = grid.rove(&["submit", &guest("act"), "--host", "A,b"]);
    let warning = "knows no host A (did you mean a?)";
    assert!(mistaken.stderr.contains(warning), "{mistaken:?}");
}
