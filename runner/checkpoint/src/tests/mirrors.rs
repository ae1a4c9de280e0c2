use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};

use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous};

use super::*;
use crate::Mirror;
use crate::watch::Watch;

const WINDOWS: usize = 80;

/// Never unmapped, like a guest's memory while its job lives.
fn mapping() -> &'static [AtomicU8] {
    let (length, access) = (WINDOWS * CHUNK_BYTES, ProtFlags::READ | ProtFlags::WRITE);
    // SAFETY: the mapping is new, zeroed, and only reached through the slice.
    unsafe {
        let start = mmap_anonymous(std::ptr::null_mut(), length, access, MapFlags::PRIVATE);
        std::slice::from_raw_parts(start.unwrap().cast(), length)
    }
}

fn cells(memory: &[AtomicU8]) -> &[UnsafeCell<u8>] {
    // SAFETY: the two have one layout.
    unsafe { std::slice::from_raw_parts(memory.as_ptr().cast(), memory.len()) }
}

fn at_rest(memory: &[AtomicU8]) -> &[u8] {
    // SAFETY: the tests' writers have ended whenever this is called.
    unsafe { std::slice::from_raw_parts(memory.as_ptr().cast(), memory.len()) }
}

fn manifest(memory: crate::Blob) -> Manifest {
    let ranks = vec![Rank {
        memory,
        ..Rank::default()
    }];
    Manifest {
        ranks,
        ..Manifest::default()
    }
}

#[test]
fn a_memory_that_is_written_and_grows_while_it_is_copied_is_saved_as_it_ends_up() {
    let ((folder, directory), whole, mut mirror) = (new_directory(), mapping(), Mirror::default());
    let (mut held, mut copy) = (crate::Blob::default(), vec![0; whole.len()]);
    for (seed, windows) in [(1, 50), (2, 50), (3, WINDOWS), (4, WINDOWS)] {
        let memory = &whole[..windows * CHUNK_BYTES - (1 << 16)];
        let mut random = fastrand::Rng::with_seed(seed);
        let mut scribble =
            || memory[random.usize(..memory.len() >> 18) << 18].store(random.u8(..3), Relaxed);
        (0..200).for_each(|_| scribble());
        let (writer, is_done) = (directory.writer().unwrap(), AtomicBool::new(false));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_done.load(Relaxed) {
                    scribble();
                    std::thread::sleep(std::time::Duration::from_millis(1));
                }
            });
            let copied = mirror.copy_ahead(&writer, cells(memory), &|| false);
            is_done.store(true, Relaxed);
            copied.unwrap();
        });
        let (blob, _) = mirror.capture(&writer, at_rest(memory)).unwrap();
        // This one fails, and takes its chunks away.
        if seed == 3 {
            continue;
        }
        writer.commit(manifest(blob.clone())).unwrap();
        assert!(restored(folder.path()).unwrap() == at_rest(memory));
        directory.read_changes(&held, &blob, &mut copy).unwrap();
        assert!(copy == at_rest(whole));
        held = blob;
    }
}

#[test]
fn only_what_was_written_since_is_left_for_the_stop() {
    let ((folder, directory), memory, mut mirror) = (new_directory(), mapping(), Mirror::default());
    for (index, window) in memory.chunks(CHUNK_BYTES).enumerate() {
        window[0].store(index as u8 + 1, Relaxed);
    }
    let writer = directory.writer().unwrap();
    mirror
        .copy_ahead(&writer, cells(memory), &|| false)
        .unwrap();
    // The kernel's own writes count too.
    let (reader, mut pipe) = std::io::pipe().unwrap();
    std::io::Write::write_all(&mut pipe, b"x").unwrap();
    let target = memory[7 * CHUNK_BYTES + 9].as_ptr();
    // SAFETY: the byte is mapped, and nothing else uses it now.
    rustix::io::read(reader, unsafe { std::slice::from_raw_parts_mut(target, 1) }).unwrap();
    let (blob, hot_bytes) = mirror.capture(&writer, at_rest(memory)).unwrap();
    writer.commit(manifest(blob)).unwrap();
    assert!(restored(folder.path()).unwrap() == at_rest(memory));
    match Watch::get() {
        Some(_) => assert_eq!(hot_bytes, 4096),
        None => assert!(hot_bytes > WINDOWS as u64),
    }
}
