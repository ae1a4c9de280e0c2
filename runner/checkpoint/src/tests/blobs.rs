//! What a checkpoint costs, and that bytes come back as they went in.

use std::collections::BTreeSet;

use super::*;
use crate::{ChunkStore, Error};

#[test]
fn any_mix_of_zeros_and_data_comes_back() {
    let (_folder, directory) = new_directory();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..40 {
        let sizes = [
            0,
            1,
            4096,
            4097,
            CHUNK_BYTES,
            2 * CHUNK_BYTES + 5,
            5 * CHUNK_BYTES,
        ];
        let mut bytes = vec![0; random.choice(sizes).unwrap()];
        for _ in 0..random.usize(..6) {
            let start = random.usize(..=bytes.len());
            let end = bytes.len().min(start + random.usize(..300_000));
            match random.bool() {
                true => random.fill(&mut bytes[start..end]),
                false => bytes[start..end].fill(7),
            }
        }
        let writer = directory.writer().unwrap();
        let blob = writer.put_bytes(&bytes).unwrap();
        assert!(directory.read_vec(&blob).unwrap() == bytes);

        let file = tempfile::tempfile().unwrap();
        directory.read_to_file(&blob, &file).unwrap();
        assert_eq!(writer.put_file(&file).unwrap(), blob);
    }
}

#[test]
fn only_changed_chunks_are_written_and_zeros_never() {
    let (_folder, directory) = new_directory();
    let mut bytes = memory(&[1, 2, 2, 3]);
    bytes.resize(40 * CHUNK_BYTES, 0);
    let written = |bytes: &[u8]| save(&directory, bytes).unwrap().1.bytes_written as usize;
    assert_eq!(written(&bytes) / CHUNK_BYTES, 3);
    assert!(written(&bytes) < 1000);
    bytes[5] ^= 1;
    assert_eq!(written(&bytes) / CHUNK_BYTES, 1);
    bytes[20 * CHUNK_BYTES..].fill(9);
    assert!(written(&bytes) < 4000, "equal and compressible chunks");
}

#[test]
fn the_folder_keeps_two_checkpoints_and_no_more() {
    let (folder, mut directory) = new_directory();
    for generation in 1..=6 {
        if generation == 4 {
            drop(directory);
            directory = Directory::create(folder.path()).unwrap();
        }
        let (_, committed) = save(&directory, &memory(&[0, generation])).unwrap();
        assert_eq!(committed.sequence, generation);
    }
    assert_eq!(directory.sequences().unwrap(), [6, 5]);
    // The chunks' folder, two manifests, the module, the shared chunk, and one of each.
    assert_eq!(listing(&directory).len(), 7);
}

#[test]
fn a_checkpoint_travels_through_a_store() {
    let (_source_folder, source) = new_directory();
    let bytes = [memory(&[1]), vec![3; 9000]].concat();
    let (manifest, _) = save(&source, &bytes).unwrap();
    let middle = TempDir::new().unwrap();
    let store = ChunkStore::open(middle.path().join("new")).unwrap();
    let (target_folder, target) = new_directory();
    assert!(matches!(
        target.install(&manifest),
        Err(Error::MissingChunk(_))
    ));

    for digest in manifest.chunks() {
        let encoded = source.chunks().read_encoded(&digest).unwrap();
        let cut = store.write_encoded(&digest, &encoded[..encoded.len() - 1]);
        assert!(matches!(cut, Err(Error::DamagedChunk(_))) && !store.contains(&digest));
        store.write_encoded(&digest, &encoded).unwrap();
        let encoded = store.read_encoded(&digest).unwrap();
        target.chunks().write_encoded(&digest, &encoded).unwrap();
    }
    target
        .install(&Manifest::from_bytes(&manifest.to_bytes()).unwrap())
        .unwrap();
    assert!(restored(target_folder.path()).unwrap() == bytes);

    let kept = BTreeSet::from([manifest.module_digest]);
    store.retain(&kept).unwrap();
    let left = manifest.chunks().into_iter().filter(|d| store.contains(d));
    assert_eq!(left.collect::<BTreeSet<_>>(), kept);
}
