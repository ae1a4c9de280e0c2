use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rove_memory::{Mapping, PageMap, Span, Watch, read_vectored};
use rustix::mm::{MapFlags, ProtFlags, mmap};

use super::*;
use crate::Mirror;

const WINDOWS: usize = 80;

fn mapping() -> Mapping {
    Mapping::new(WINDOWS * CHUNK_BYTES).unwrap()
}

fn byte(memory: Span, offset: usize) -> Span {
    memory.slice(offset, 1).unwrap()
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
    let (mut held, copy) = (crate::Blob::default(), mapping());
    for (seed, windows) in [(1, 50), (2, 50), (3, WINDOWS), (4, WINDOWS)] {
        let memory = whole.span().split_at(windows * CHUNK_BYTES - (1 << 16)).0;
        let mut random = fastrand::Rng::with_seed(seed);
        let mut scribble =
            || byte(memory, random.usize(..memory.len() >> 18) << 18).fill(random.u8(..3));
        (0..200).for_each(|_| scribble());
        let (writer, is_done) = (directory.writer().unwrap(), AtomicBool::new(false));
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_done.load(Relaxed) {
                    scribble();
                    std::thread::sleep(std::time::Duration::from_millis(1));
                }
            });
            let copied = mirror.copy_ahead(&writer, memory.into(), &|| false);
            is_done.store(true, Relaxed);
            copied.unwrap();
        });
        let (blob, _) = mirror.capture(&writer, memory.into()).unwrap();
        // This one fails, and takes its chunks away.
        if seed == 3 {
            continue;
        }
        writer.commit(manifest(blob.clone())).unwrap();
        assert!(restored(folder.path()).unwrap() == memory.to_vec());
        directory.read_changes(&held, &blob, copy.span()).unwrap();
        assert!(copy.span().to_vec() == whole.span().to_vec());
        held = blob;
    }
}

#[test]
fn only_what_was_written_since_is_left_for_the_stop() {
    let ((folder, directory), mapping, mut mirror) =
        (new_directory(), mapping(), Mirror::default());
    let memory = mapping.span();
    for (index, window) in memory.chunks(CHUNK_BYTES).enumerate() {
        byte(window, 0).fill(index as u8 + 1);
    }
    let writer = directory.writer().unwrap();
    mirror
        .copy_ahead(&writer, memory.into(), &|| false)
        .unwrap();
    // The kernel's own writes count too.
    let (reader, mut pipe) = std::io::pipe().unwrap();
    std::io::Write::write_all(&mut pipe, b"x").unwrap();
    read_vectored(reader, &[byte(memory, 7 * CHUNK_BYTES + 9)], None).unwrap();
    let (blob, hot_bytes) = mirror.capture(&writer, memory.into()).unwrap();
    writer.commit(manifest(blob)).unwrap();
    assert!(restored(folder.path()).unwrap() == memory.to_vec());
    match Watch::get() {
        Some(_) => assert_eq!(hot_bytes, 4096),
        None => assert!(hot_bytes > WINDOWS as u64),
    }
}

#[test]
fn untouched_pages_of_a_full_memory_are_not_read() {
    const SIZE: usize = 4 << 30;
    for is_blind in [false, true] {
        let (mapping, places) = (Mapping::new(SIZE).unwrap(), [0, (3 << 30) + 4095, SIZE - 1]);
        let memory = mapping.span();
        for place in places {
            byte(memory, place).fill(1);
        }
        let ((_folder, directory), mut mirror) = (new_directory(), Mirror::default());
        mirror.is_blind = is_blind;
        let (blob, _) = mirror
            .capture(&directory.writer().unwrap(), memory.into())
            .unwrap();
        let offsets: Vec<_> = blob.chunks.iter().map(|c| c.offset as usize).collect();
        assert_eq!(offsets, places.map(|place| place / 4096 * 4096));
        let page_map = PageMap::covering(memory.into(), &Default::default())
            .expect("the kernel tells which pages are present");
        assert_eq!(
            page_map.touched(memory.slice(1 << 30, 1 << 30).unwrap().into()),
            None
        );
    }
}

#[test]
fn absent_pages_of_a_mapped_file_are_read() {
    const SIZE: usize = 8 << 20;
    let file = tempfile::tempfile().unwrap();
    std::os::unix::fs::FileExt::write_all_at(&file, &[1], SIZE as u64 - 1).unwrap();
    // SAFETY: a new mapping of a file that nothing else writes, and which is never unmapped.
    let bytes: &[u8] = unsafe {
        let start = mmap(
            std::ptr::null_mut(),
            SIZE,
            ProtFlags::READ,
            MapFlags::PRIVATE,
            &file,
            0,
        );
        std::slice::from_raw_parts(start.unwrap().cast(), SIZE)
    };
    let (folder, directory) = new_directory();
    let writer = directory.writer().unwrap();
    let (blob, _) = Mirror::default().capture(&writer, bytes.into()).unwrap();
    writer.commit(manifest(blob)).unwrap();
    assert_eq!(restored(folder.path()).unwrap()[SIZE - 1], 1);
}
