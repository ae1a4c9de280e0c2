//! Full disks, kills, damage, and other users of the folder.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;
use crate::Error;
use crate::disk::Step;

/// Writes two checkpoints, and then a third whose changes to the disk fail from the Nth on, for
/// every N. A killed process cannot even remove files.
fn fail_at_each_step(killed: bool) {
    let (old, new) = (
        noise(1, 5000),
        [noise(2, 5000), vec![0; CHUNK_BYTES], noise(3, 9)].concat(),
    );
    let (mut kept_old, mut got_new) = (0, 0);
    for allowed in 0.. {
        let (folder, mut directory) = new_directory();
        save(&directory, &noise(0, 5000)).unwrap();
        save(&directory, &old).unwrap();
        let before = listing(&directory);
        let steps = Arc::new(AtomicUsize::new(0));
        let counter = steps.clone();
        directory.chunks.disk.fault = Some(Arc::new(move |step| {
            counter.fetch_add(1, Ordering::Relaxed) >= allowed && (killed || step != Step::Remove)
        }));
        let result = save(&directory, &new);
        let found = restored(folder.path()).unwrap();
        if found == old {
            kept_old += 1;
            assert!(result.unwrap_err().to_string().contains("storage"));
            assert!(
                killed || listing(&directory) == before,
                "the space is given back"
            );
        } else {
            got_new += 1;
            assert!(found == new);
        }

        directory.chunks.disk.fault = None;
        if killed {
            drop(directory);
            directory = Directory::create(folder.path()).unwrap();
        }
        save(&directory, &new).unwrap();
        save(&directory, &new).unwrap();
        assert!(restored(folder.path()).unwrap() == new);
        assert_eq!(listing(&directory).len(), 6, "nothing is left behind");
        if steps.load(Ordering::Relaxed) <= allowed {
            break;
        }
    }
    assert!(kept_old >= 12 && got_new >= 3, "{kept_old}, {got_new}");
}

#[test]
fn a_full_disk_at_any_step_leaves_a_checkpoint() {
    fail_at_each_step(false);
}

#[test]
fn a_kill_at_any_step_leaves_a_checkpoint() {
    fail_at_each_step(true);
}

#[test]
fn a_damaged_or_lost_chunk_is_written_again() {
    let bytes = memory(&[1, 2]);
    for reopen in [false, true] {
        let (folder, mut directory) = new_directory();
        let (manifest, _) = save(&directory, &bytes).unwrap();
        flip_byte(&chunk_path(&directory, &manifest, 0), 99);
        fs::remove_file(chunk_path(&directory, &manifest, 1)).unwrap();
        if reopen {
            drop(directory);
            directory = Directory::open(folder.path()).unwrap();
        } else {
            let digest = manifest.ranks[0].memory.chunks[0].digest;
            assert!(directory.chunks().read_encoded(&digest).is_err());
        }
        save(&directory, &bytes).unwrap();
        assert!(restored(folder.path()).unwrap() == bytes);
    }
}

#[test]
fn the_fallback_is_the_checkpoint_that_was_restored() {
    let (folder, directory) = new_directory();
    save(&directory, &memory(&[1])).unwrap();
    let (newest, _) = save(&directory, &memory(&[2])).unwrap();
    flip_byte(&chunk_path(&directory, &newest, 0), 99);
    drop(directory);

    let directory = Directory::open(folder.path()).unwrap();
    let latest = directory.latest().unwrap();
    assert_eq!((latest.sequence, latest.passed_over[0].sequence), (1, 2));
    assert!(matches!(
        latest.passed_over[0].cause,
        Error::DamagedChunk(_)
    ));
    save(&directory, &memory(&[3])).unwrap();
    assert_eq!(directory.sequences().unwrap(), [3, 1]);
}

#[test]
fn a_second_writer_is_refused_but_a_reader_is_not() {
    let (folder, directory) = new_directory();
    save(&directory, b"one").unwrap();
    assert!(matches!(
        Directory::create(folder.path()),
        Err(Error::Locked(_))
    ));
    std::thread::scope(|scope| {
        let writer =
            scope.spawn(|| (0..30).for_each(|n| drop(save(&directory, &noise(n, 3)).unwrap())));
        while !writer.is_finished() {
            let latest = Directory::open(folder.path()).unwrap().latest().unwrap();
            assert!(latest.passed_over.is_empty());
        }
    });
}

#[test]
fn a_folder_with_other_files_is_left_alone() {
    for name in ["thesis.tex", "chunks/part-1"] {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, "mine").unwrap();
        let error = Directory::create(folder.path()).err().unwrap();
        assert!(matches!(&error, Error::ForeignFile { name: n, .. } if n == Path::new(name)));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}

#[test]
fn chunks_behind_a_link_are_never_collected() {
    let (_folder, original) = new_directory();
    save(&original, b"one").unwrap();
    let copy = TempDir::new().unwrap();
    std::os::unix::fs::symlink(original.chunks().path(), copy.path().join("chunks")).unwrap();
    let refused = save(&Directory::open(copy.path()).unwrap(), b"two");
    assert!(matches!(refused, Err(Error::ForeignFile { .. })));
}
