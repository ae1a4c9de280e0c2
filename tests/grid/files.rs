//! Inputs and outputs, and paths that lead out.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use rove_protocol::rest::{File, Job};
use rove_test_cli::grid::{Grid, guest};

use crate::access::new_token;

/// An archive of one file, whose name the tar crate would refuse.
fn archive_of(name: &str) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_size(1);
    header.set_cksum();
    let mut builder = tar::Builder::new(Vec::new());
    builder.append(&header, &b"x"[..]).unwrap();
    builder.into_inner().unwrap()
}

#[test]
fn folders_go_in_and_only_changes_come_out() {
    let grid = Grid::new(&["a"]);
    grid.write("data/deep/one \"é\n.txt", "one\n");
    grid.write("data/changed", "before");
    grid.write("elsewhere/two", "two\n");
    fs::create_dir(grid.path("data/empty")).unwrap();
    symlink("deep/one \"é\n.txt", grid.path("data/link")).unwrap();
    let id = grid.submit(
        "act",
        &[
            "--input",
            "data",
            "--input",
            "elsewhere/two",
            "--name",
            "../up",
        ],
        &[
            "show",
            "data/link",
            "show",
            "two",
            "write",
            "data/changed",
            "after",
            "write",
            "data/empty/new é",
            "new",
        ],
    );
    assert_eq!(grid.rove(&["logs", "-f", &id]).succeeds(), "one\ntwo\n");
    let files: Vec<File> = grid.json(&["fetch", &id]);
    let listed: Vec<_> = files
        .iter()
        .map(|file| (file.path.as_str(), file.size))
        .collect();
    assert_eq!(listed, [("data/changed", 5), ("data/empty/new é", 3)]);
    assert_eq!(grid.read(".._up.out/data/changed"), "after");
    assert_eq!(fs::read_dir(grid.path(".._up.out")).unwrap().count(), 1);
    assert_eq!(grid.read("data/changed"), "before");

    let file = |path| grid.curl(&format!("/jobs/{id}/files/{path}"), &[]);
    assert_eq!(file("data/empty/new%20%C3%A9").body, "new");
    for path in ["two", "../stdout", "..%2F..%2F..%2Ftoken"] {
        file(path).is_problem(404, "no_such_file", "made no file");
    }
}

#[test]
fn modes_go_in_and_come_out_and_temporary_files_stay_behind() {
    let grid = Grid::new(&["a"]);
    grid.write("script", "");
    fs::set_permissions(grid.path("script"), fs::Permissions::from_mode(0o700)).unwrap();
    let words =
        "mode script write /tmp/scratch x write key x chmod key 400 write run x chmod run 4700";
    let id = grid.submit(
        "act",
        &["--input", "script"],
        &Vec::from_iter(words.split(' ')),
    );
    assert_eq!(grid.rove(&["logs", "-f", &id]).succeeds(), "100755\n");
    let files: Vec<File> = grid.json(&["fetch", &id]);
    assert_eq!(
        Vec::from_iter(files.iter().map(|it| it.path.as_str())),
        ["key", "run"]
    );
    let mode = |name| grid.path(name).metadata().unwrap().permissions().mode() & 0o7777;
    assert_eq!([mode("act.out/key"), mode("act.out/run")], [0o600, 0o700]);
}

#[test]
fn uploads_that_lead_out_are_refused() {
    let grid = Grid::new(&[]);
    let module = format!("module=@{}", guest("act"));
    let upload = |part: &str| grid.curl("/jobs", &["-F", &module, "-F", part]);
    grid.write("data/file", "x");
    for name in [
        "../escaped",
        "a/../../escaped",
        grid.path("escaped").to_str().unwrap(),
    ] {
        upload(&format!("input=@data/file;filename={name}")).is_problem(
            400,
            "bad_path",
            "not a path within",
        );
        grid.write("bad.tar", archive_of(name));
        upload("inputs=@bad.tar").is_problem(400, "bad_path", "not a path within");
    }

    grid.write("secret", "x");
    symlink("../../secret", grid.path("data/link")).unwrap();
    grid.rove(&["submit", &guest("act"), "--input", "data"])
        .fails(125, "leads out");
    let packed = fs::File::create(grid.path("link.tar")).unwrap();
    rove_archive::pack_folder(&grid.path("data"), packed).unwrap();
    upload("inputs=@link.tar").is_problem(400, "bad_path", "leads out");

    assert!(!grid.path("escaped").exists());
    assert_eq!(fs::read_dir(grid.on_disk("uploads")).unwrap().count(), 0);
    assert_eq!(grid.json::<Vec<Job>>(&["ls"]), []);
}

#[test]
fn outputs_that_lead_out_are_not_delivered() {
    let grid = Grid::new(&["a"]);
    let id = grid.submit(
        "act",
        &[],
        &[
            "mkdir", "sub", "write", "sub/file", "x", "say", "ready", "sleep",
        ],
    );
    grid.until_log_exceeds(&id, 0);
    grid.write("secret", "x");
    symlink(
        grid.path("secret"),
        grid.run_folders("a")[0].join("work/link"),
    )
    .unwrap();

    grid.write("bad.tar", archive_of("../escaped"));
    let path = format!("/agent/v1/jobs/{id}/attempts/1/files");
    let token = new_token(&grid, "rack", &["--role", "agent", "--host", "a"]);
    let reply = grid.curl_as(&token, &path, &["-T", "bad.tar"]);
    reply.is_problem(400, "bad_path", "not a path within");

    grid.rove(&["cancel", &id]).succeeds();
    let files: Vec<File> = grid.json(&["fetch", &id]);
    assert_eq!(
        files.iter().map(|file| &file.path).collect::<Vec<_>>(),
        ["sub/file"]
    );
    grid.rove(&["wait", &id])
        .fails(125, "the link \"link\" leads to no file");

    fs::create_dir_all(grid.path("out")).unwrap();
    fs::create_dir_all(grid.path("outside")).unwrap();
    symlink("../outside", grid.path("out/sub")).unwrap();
    grid.rove(&["fetch", &id, "--output", "out"])
        .fails(125, "sub/file");
    assert!(!grid.path("outside/file").exists());
}
