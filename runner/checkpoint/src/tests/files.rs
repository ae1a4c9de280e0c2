//! The work directory: its checkpoint, its inputs and its outputs.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, symlink};
use std::time::{Duration, SystemTime};

use super::*;
use crate::{Error, Output, changed_files, copy_inputs, export, fingerprint, skipped_links};

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    folder
}

fn paths(names: &[&str]) -> Vec<PathBuf> {
    names.iter().map(PathBuf::from).collect()
}

#[test]
fn a_tree_comes_back_with_its_links_holes_names_and_times() {
    const FAR: u64 = 1 << 40;
    let source = folder_with(&[("a/b/c.txt", "deep"), ("a.txt", "beside"), ("empty", "")]);
    let (at, latin) = (source.path(), OsStr::from_bytes(b"caf\xe9\n"));
    fs::create_dir(at.join("vacant")).unwrap();
    fs::write(at.join(latin), "not UTF-8").unwrap();
    fs::hard_link(at.join("a/b/c.txt"), at.join("same")).unwrap();
    symlink("../nowhere", at.join("link")).unwrap();
    fs::hard_link(at.join("link"), at.join("link2")).unwrap();
    let sparse = File::create(at.join("sparse")).unwrap();
    sparse.write_all_at(b"far", FAR).unwrap();
    sparse.set_len(2 * FAR).unwrap();
    let long_ago = SystemTime::UNIX_EPOCH + Duration::new(1_000_000, 123);
    File::open(at.join("a"))
        .unwrap()
        .set_modified(long_ago)
        .unwrap();

    let (_folder, directory) = new_directory();
    let writer = directory.writer().unwrap();
    let tree = writer.put_tree(at).unwrap();
    let target = TempDir::new().unwrap();
    directory.restore_tree(&tree, target.path()).unwrap();

    assert_eq!(writer.put_tree(target.path()).unwrap(), tree);
    let stat = |name| fs::symlink_metadata(target.path().join(name)).unwrap();
    assert_eq!(fs::read(target.path().join(latin)).unwrap(), b"not UTF-8");
    assert_eq!(fs::read(target.path().join("same")).unwrap(), b"deep");
    assert_eq!(stat("same").ino(), stat("a/b/c.txt").ino());
    assert_eq!(stat("a").modified().unwrap(), long_ago);
    assert!(stat("vacant").is_dir() && stat("link2").is_symlink());
    assert!(stat("sparse").len() == 2 * FAR && stat("sparse").blocks() < 100);
    let mut far = [0; 3];
    let sparse = File::open(target.path().join("sparse")).unwrap();
    sparse.read_exact_at(&mut far, FAR).unwrap();
    assert_eq!(&far, b"far");
}

#[test]
fn storing_an_open_file_keeps_its_offset() {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all_at(b"content", 0).unwrap();
    file.seek(SeekFrom::Start(3)).unwrap();
    let (_folder, directory) = new_directory();
    let writer = directory.writer().unwrap();
    let blob = writer.put_file(&file).unwrap();
    assert_eq!(directory.read_vec(&blob).unwrap(), b"content");
    assert_eq!(file.stream_position().unwrap(), 3);
}

#[test]
fn a_file_that_is_no_longer_read_each_time_is_still_saved_right() {
    let work = folder_with(&[("data", "one")]);
    let (path, (_folder, directory)) = (work.path().join("data"), new_directory());
    let (mut manifest, _) = save(&directory, b"memory").unwrap();
    let mut saved_content = || {
        let writer = directory.writer().unwrap();
        manifest.files = writer.put_tree(work.path()).unwrap();
        writer.commit(&manifest).unwrap();
        directory
            .read_vec(manifest.files.blobs().next().unwrap())
            .unwrap()
    };
    std::thread::sleep(crate::writer::STAMP_SETTLES + Duration::from_secs(1));
    assert_eq!(saved_content(), b"one");
    assert_eq!(directory.history.lock().len(), 1);
    directory.chunks().remove(&Digest::of(b"one")).unwrap();
    assert_eq!(saved_content(), b"one");

    let time = fs::metadata(&path).unwrap().modified().unwrap();
    for content in ["two", "six", "ten"] {
        fs::write(&path, content).unwrap();
        File::open(&path).unwrap().set_modified(time).unwrap();
        assert_eq!(saved_content(), content.as_bytes());
    }
}

fn plain(paths: Vec<std::path::PathBuf>) -> Vec<Output> {
    let mode = rove_abi::files::FILE_MODE;
    paths
        .into_iter()
        .map(|path| Output { path, mode })
        .collect()
}

#[test]
fn outputs_are_what_the_job_made_or_changed() {
    let user = folder_with(&[
        ("in/kept", "1"),
        ("in/edited", "2"),
        ("in/gone", "3"),
        ("x/alone", "4"),
    ]);
    symlink("kept", user.path().join("in/alias")).unwrap();
    let work = TempDir::new().unwrap();
    let at = work.path();
    copy_inputs(&[user.path().join("in/"), user.path().join("x/alone")], at).unwrap();
    let inputs = fingerprint(at).unwrap();
    assert_eq!(changed_files(at, &inputs).unwrap(), paths(&[]));

    fs::write(at.join("alone"), "4").unwrap();
    fs::write(at.join("in/edited"), "5").unwrap();
    fs::remove_file(at.join("in/gone")).unwrap();
    fs::write(at.join("new"), "6").unwrap();
    let temporary = at.join(rove_abi::files::TEMPORARY_FOLDER);
    fs::create_dir(&temporary).unwrap();
    fs::write(temporary.join("scratch"), "7").unwrap();
    symlink("absent", temporary.join("dangling")).unwrap();
    symlink("new", at.join("latest")).unwrap();
    symlink(user.path().join("in/kept"), at.join("out")).unwrap();
    symlink("..", at.join("up")).unwrap();
    let changed = changed_files(at, &inputs).unwrap();
    assert_eq!(changed, paths(&["in/edited", "latest", "new"]));
    assert_eq!(skipped_links(at).unwrap(), paths(&["out", "up"]));

    let output = user.path().join("results/run");
    export(at, &plain(changed), &output).unwrap();
    let read = |name| fs::read_to_string(output.join(name)).unwrap();
    assert_eq!(
        [read("in/edited"), read("latest"), read("new")],
        ["5", "6", "6"]
    );
    assert_eq!(
        fs::read_to_string(user.path().join("in/edited")).unwrap(),
        "2"
    );
    assert!(export(at, &plain(paths(&["out"])), &output).is_err());
}

#[test]
fn an_export_writes_through_no_link() {
    let work = folder_with(&[("file", "new"), ("folder/file", "new")]);
    let user = folder_with(&[("private/file", "mine"), ("out/other", "")]);
    let output = user.path().join("out");
    symlink("../private/file", output.join("file")).unwrap();
    symlink("../private", output.join("folder")).unwrap();
    export(work.path(), &plain(paths(&["file"])), &output).unwrap();
    assert!(export(work.path(), &plain(paths(&["folder/file"])), &output).is_err());
    assert_eq!(fs::read_to_string(output.join("file")).unwrap(), "new");
    assert_eq!(
        fs::read_to_string(user.path().join("private/file")).unwrap(),
        "mine"
    );
}

#[test]
fn bad_inputs_are_refused() {
    let user = folder_with(&[("a/data", ""), ("b/data", ""), ("secret", "")]);
    symlink("../secret", user.path().join("a/leak")).unwrap();
    symlink(user.path().join("secret"), user.path().join("b/leak")).unwrap();
    let copy = |names: &[&str]| {
        let paths: Vec<_> = names.iter().map(|name| user.path().join(name)).collect();
        copy_inputs(&paths, TempDir::new().unwrap().path())
    };
    assert!(matches!(
        copy(&["a/data", "b/data"]),
        Err(Error::DuplicateInput(_))
    ));
    assert!(matches!(copy(&["absent"]), Err(Error::Io { .. })));
    assert!(matches!(copy(&["b"]), Err(Error::LinkLeadsOut(_))));
    // This link stays within the work directory, where it leads to nothing.
    copy(&["a"]).unwrap();
    symlink("../../secret", user.path().join("a/climb")).unwrap();
    assert!(matches!(copy(&["a"]), Err(Error::LinkLeadsOut(_))));
}
