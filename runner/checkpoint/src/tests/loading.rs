//! Each way to fail a load has its own error.

use super::*;
use crate::{Blob, Chunk, Entry, EntryKind, Error, RawPath, Timestamp};

fn small_manifest() -> Manifest {
    save(&new_directory().1, b"memory").unwrap().0
}

/// A manifest with a right header, whatever its body.
fn sealed(body: &[u8]) -> Vec<u8> {
    let length = (body.len() as u64).to_le_bytes();
    [
        b"ROVECKPT\x01\0\0\0".as_slice(),
        &length,
        Digest::of(body).as_bytes(),
        body,
    ]
    .concat()
}

#[test]
fn every_flipped_or_missing_byte_of_a_manifest_is_noticed() {
    let bytes = small_manifest().to_bytes();
    for index in 0..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[index] ^= 0x10;
        match (index, Manifest::from_bytes(&flipped)) {
            (0..8, Err(Error::BadMagic))
            | (8..12, Err(Error::NewerVersion(_)))
            | (12.., Err(Error::ManifestDamaged)) => {}
            other => panic!("{other:?}"),
        }
        let cut = Manifest::from_bytes(&bytes[..index]);
        assert!(
            matches!(cut, Err(Error::ManifestCutShort)),
            "{index}: {cut:?}"
        );
    }
}

#[test]
fn a_body_that_is_no_manifest_is_refused() {
    let endless_list = b"\x81\xa5ranks\xdd\xff\xff\xff\xff".to_vec();
    let deep_unknown_field = [b"\x81\xa1x".as_slice(), &[0x91; 100_000]].concat();
    for body in [vec![], b"\xc0".to_vec(), endless_list, deep_unknown_field] {
        let result = Manifest::from_bytes(&sealed(&body));
        assert!(
            matches!(result, Err(Error::ManifestMalformed(_))),
            "{result:?}"
        );
    }
}

#[test]
fn a_later_release_may_add_fields() {
    let manifest = small_manifest();
    let mut body = rmp_serde::to_vec_named(&manifest).unwrap();
    body[0] += 1;
    body.extend(b"\xa3new\x92\x01\x02");
    assert_eq!(Manifest::from_bytes(&sealed(&body)).unwrap(), manifest);
}

#[test]
fn sizes_and_offsets_are_checked() {
    let chunk = |offset, length| Chunk {
        offset,
        length,
        digest: Digest::default(),
    };
    for (length, chunks, cause) in [
        (3 << 40, vec![], "the limit is 2199023255552"),
        (10, vec![chunk(5, 6)], "misplaced"),
        (10, vec![chunk(u64::MAX, 2)], "misplaced"),
        (10, vec![chunk(0, 5), chunk(4, 1)], "misplaced"),
        (10, vec![chunk(0, 0)], "misplaced"),
        (1 << 30, vec![chunk(0, 2 << 20)], "misplaced"),
    ] {
        let mut manifest = small_manifest();
        manifest.ranks[0].memory = Blob { length, chunks };
        let error = Manifest::from_bytes(&manifest.to_bytes()).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn paths_that_could_lead_out_are_refused() {
    let file = || EntryKind::File {
        content: Blob::default(),
    };
    let link = |target| EntryKind::SymbolicLink {
        target: RawPath::new(target),
    };
    let hard_link = |to| EntryKind::HardLink {
        to: RawPath::new(to),
    };
    let mut manifest = small_manifest();
    for (entries, cause) in [
        (vec![("../x", file())], "not a path within"),
        (vec![("/x", file())], "not a path within"),
        (vec![("", file())], "not a path within"),
        (vec![("a\0b", file())], "not a path within"),
        (
            vec![("a", EntryKind::Folder), ("a/../../x", file())],
            "not a path within",
        ),
        (vec![("a", link("..")), ("a/x", file())], "not in a folder"),
        (vec![("a", link("../x")), ("a", file())], "listed twice"),
        (vec![("a", hard_link("../x"))], "hard link to no file"),
        (
            vec![("a", link("..")), ("b", hard_link("a/x"))],
            "hard link to no file",
        ),
    ] {
        let modified = Timestamp::default();
        let entry = |(path, kind)| Entry {
            path: RawPath::new(path),
            modified,
            kind,
        };
        manifest.files.entries = entries.into_iter().map(entry).collect();
        let error = Manifest::from_bytes(&manifest.to_bytes()).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_bad_chunk_is_named() {
    let (folder, directory) = new_directory();
    assert!(matches!(directory.latest(), Err(Error::NoCheckpoint(_))));
    let (manifest, _) = save(&directory, &noise(1, 5000)).unwrap();
    let (path, digest) = (
        chunk_path(&directory, &manifest, 0),
        manifest.ranks[0].memory.chunks[0].digest,
    );
    let is_damaged =
        || matches!(restored(folder.path()), Err(Error::DamagedChunk(d)) if d == digest);

    flip_byte(&path, 4000);
    assert!(is_damaged());
    fs::remove_file(&path).unwrap();
    assert!(matches!(restored(folder.path()), Err(Error::MissingChunk(d)) if d == digest));
    rustix::fs::mkfifoat(rustix::fs::CWD, &path, rustix::fs::Mode::RWXU).unwrap();
    assert!(is_damaged(), "and the read does not block");
}

#[test]
fn a_chunk_never_unpacks_beyond_its_limit() {
    let (_folder, directory) = new_directory();
    let bytes = vec![1; CHUNK_BYTES + 1];
    let bomb = [vec![1], zstd::bulk::compress(&bytes, 1).unwrap()].concat();
    let refused = directory.chunks().write_encoded(&Digest::of(&bytes), &bomb);
    assert!(matches!(refused, Err(Error::DamagedChunk(_))));
}

#[test]
fn a_manifest_that_misstates_its_content_is_refused() {
    let (_folder, directory) = new_directory();
    let (mut manifest, _) = save(&directory, b"memory").unwrap();
    manifest.module_digest = Digest::of(b"another");
    assert!(matches!(
        directory.read_module(&manifest),
        Err(Error::ManifestInvalid(_))
    ));
    manifest.module.chunks[0].length -= 1;
    assert!(matches!(
        directory.read_vec(&manifest.module),
        Err(Error::ManifestInvalid(_))
    ));
    let too_small = directory.read_into(&manifest.ranks[0].memory, [0; 3].as_mut_slice().into());
    assert!(matches!(too_small, Err(Error::TooLarge { .. })));
}
