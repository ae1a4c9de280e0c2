//! A job's files, in each of its states.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, symlink};
use std::path::{Path, PathBuf};

use rove_protocol::rest::{File, JobState};
use rove_test_cli::grid::Grid;

use super::{Storage, flood, get, grid_on};
use crate::access::new_token;

super::on_both!(a_checkpoint_gives_the_files_that_a_result_would);

/// Gives its id and its work directory, in which the test can stand in for it.
fn start_sleeper(grid: &Grid, flags: &[&str]) -> (String, PathBuf) {
    let id = grid.submit(
        "act",
        flags,
        &["write", "made", "first", "say", "ready", "sleep"],
    );
    grid.until_log_exceeds(&id, 0);
    grid.until_job(&id, |job| job.state == JobState::Running);
    (id, grid.run_folders("a")[0].join("work"))
}

fn content_of(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut content = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = PathBuf::from(entry.file_name());
        if entry.file_type().unwrap().is_dir() {
            let inner = content_of(&entry.path()).into_iter();
            content.extend(inner.map(|(path, bytes)| (name.join(path), bytes)));
        } else {
            content.insert(name, fs::read(entry.path()).unwrap());
        }
    }
    content
}

fn a_checkpoint_gives_the_files_that_a_result_would(storage: Storage) {
    let grid = grid_on(storage, &["a"]);
    // Two of them take several chunks.
    for (name, lines) in [
        ("same", 1),
        ("large", 20_000),
        ("edited", 20_000),
        ("empty", 0),
    ] {
        grid.write(&format!("in/{name}"), flood(lines));
    }
    let (id, work) = start_sleeper(&grid, &["--input", "in"]);
    let open = |name| {
        fs::File::options()
            .write(true)
            .create(true)
            .truncate(false)
            .open(work.join(name))
    };
    open("in/edited")
        .unwrap()
        .write_all_at(b"x", 1 << 20)
        .unwrap();
    let sparse = open("sparse").unwrap();
    sparse.write_all_at(b"island", 1_500_000).unwrap();
    sparse.set_len(3_000_001).unwrap();
    let long = format!("in/{}", "n".repeat(200));
    fs::write(work.join(&long), "").unwrap();
    fs::hard_link(work.join("made"), work.join("twin")).unwrap();
    for (link, target) in [
        ("folder", "in"),
        ("link", "folder/../folder/same"),
        ("circle", "circle"),
        ("out", "../made"),
        ("root", "/made"),
    ] {
        symlink(target, work.join(link)).unwrap();
    }

    let saved = grid.rove(&["fetch", &id, "--output", "saved", "--json"]);
    saved.fails(0, "those of checkpoint 1");
    let saved: Vec<File> = serde_json::from_str(&saved.stdout).unwrap();
    let paths: Vec<&str> = saved.iter().map(|file| &*file.path).collect();
    assert_eq!(
        paths,
        ["in/edited", &long, "link", "made", "sparse", "twin"]
    );
    let (headers, body) = get(&grid, &format!("/jobs/{id}/files/link?checkpoint=1"));
    assert!(
        headers.contains("x-checkpoint: 1\r") && body == flood(1),
        "{headers}"
    );

    grid.rove(&["cancel", &id]).succeeds();
    let delivered: Vec<File> = grid.json(&["fetch", &id, "--output", "delivered"]);
    assert_eq!(delivered, saved);
    assert!(content_of(&grid.path("saved")) == content_of(&grid.path("delivered")));
    assert!(
        !get(&grid, &format!("/jobs/{id}/files"))
            .0
            .contains("x-checkpoint")
    );
}

#[test]
fn a_job_gives_its_newest_files_in_each_state() {
    let mut grid = Grid::new(&[]);
    let waiting = grid.submit("act", &["--cores", "64"], &[]);
    grid.rove(&["fetch", &waiting]).fails(0, "has no files yet");
    (grid.rove(&["fetch", &waiting, "--checkpoint"])).fails(125, "pending, and has no checkpoint");
    assert!(!grid.path("act.out").exists());

    grid.start_agent("a");
    let (id, work) = start_sleeper(&grid, &[]);
    let route = format!("/jobs/{id}/files/made");
    assert_eq!(get(&grid, &route).1, "first");
    fs::write(work.join("made"), "second").unwrap();
    // A viewer cannot have a checkpoint taken.
    let viewer = new_token(&grid, "watcher", &["--role", "viewer"]);
    assert_eq!(
        grid.curl_as(&viewer, &format!("/api/v1{route}"), &[]).body,
        "first"
    );
    grid.rove(&["fetch", &id]).fails(0, "those of checkpoint 2");
    assert_eq!(grid.read("act.out/made"), "second");
    assert_eq!(get(&grid, &format!("{route}?checkpoint=1")).1, "first");
    assert_eq!(grid.job(&id).state, JobState::Running);

    fs::write(work.join("made"), "third").unwrap();
    grid.rove(&["suspend", &id]).succeeds();
    assert_eq!(get(&grid, &route).1, "third");
    (grid.curl(&format!("{route}?checkpoint=1"), &[])).is_problem(
        404,
        "no_such_file",
        "newest two",
    );
    grid.rove(&["cancel", &id]).succeeds();
    grid.rove(&["fetch", &id]).fails(0, "those of checkpoint 3");
    assert_eq!(grid.read("act.out/made"), "third");
}

#[test]
fn names_that_differ_only_in_bytes_that_are_not_utf_8_are_each_their_own() {
    let grid = Grid::new(&["a"]);
    let (id, work) = start_sleeper(&grid, &[]);
    // Each file's name, that name in a list, and the two in an address.
    let names: [(&[u8], _, _); 4] = [
        (b"a\\xFE", "a\\xFE", ["a%5CxFE"; 2]),
        ("a\u{fffd}".as_bytes(), "a\u{fffd}", ["a%EF%BF%BD"; 2]),
        (b"a\xFE", "a\\xFE~", ["a%FE", "a%5CxFE~"]),
        (b"a\xFF", "a\\xFF", ["a%ff", "a%5CxFF"]),
    ];
    for (name, listed, _) in names {
        fs::write(work.join(OsStr::from_bytes(name)), listed).unwrap();
    }
    for change in ["suspend", "resume"] {
        grid.rove(&[change, &id]).succeeds();
        if change == "resume" {
            grid.until_job(&id, |job| job.state == JobState::Running);
            grid.rove(&["cancel", &id]).succeeds();
        }
        let files: Vec<File> = grid.curl(&format!("/jobs/{id}/files"), &[]).json(200);
        assert_eq!(grid.json::<Vec<File>>(&["fetch", &id, "-o", change]), files);
        for ((name, listed, addresses), file) in names.iter().zip(&files) {
            assert_eq!(file.path, *listed);
            let fetched = grid.path(change).join(OsStr::from_bytes(name));
            assert_eq!(fs::read_to_string(fetched).unwrap(), *listed);
            for address in addresses {
                assert_eq!(
                    get(&grid, &format!("/jobs/{id}/files/{address}")).1,
                    *listed
                );
            }
        }
        (grid.curl(&format!("/jobs/{id}/files/a%FD"), &[])).is_problem(404, "no_such_file", "a%FD");
    }
}
