//! Connections that break, and messages that no rank would send.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use rove_wasi::{Outcome, Volume};
use serde::{Deserialize, Serialize};

use crate::guest::errno::*;
use crate::guest::*;
use crate::job::*;

const WORK_DIRECTORY: u64 = 1;

#[derive(Serialize)]
enum Message<'a> {
    Request((u32, u32), u64, BTreeMap<u32, u64>, Request<'a>),
}

/// Some of the home's requests, by their names and the order of their fields.
#[derive(Serialize)]
enum Request<'a> {
    Close(u64, u64, bool),
    MakeFolder((u64, &'a serde_bytes::Bytes, &'a str), u32),
    Read(u64, u64, u64, bool),
    Resize(u64, u64),
}

#[derive(Deserialize)]
enum Reply {
    Effect(String),
}

#[derive(Deserialize)]
enum Refusal {
    Done(i32),
}

fn frame(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32).to_le_bytes(), body].concat()
}

fn ask(stream: &mut TcpStream, request: Request) -> Result<(), i32> {
    let message = Message::Request((1, 0), fastrand::u64(..), BTreeMap::new(), request);
    (stream.write_all(&frame(&rmp_serde::to_vec(&message).unwrap()))).unwrap();
    stream.read_exact(&mut [0; 4]).unwrap();
    let answer: Result<Reply, Refusal> = rmp_serde::from_read(stream).unwrap();
    let answer = answer.map(|Reply::Effect(effect)| assert_eq!(effect, "done"));
    answer.map_err(|Refusal::Done(errno)| errno)
}

fn is_disconnected(guest: &mut Guest, function: &str, words: &[u64]) -> bool {
    matches!(guest.step(function, words), Outcome::Disconnected(_))
}

#[test]
fn the_home_checks_every_request_itself() {
    let mut guest = Guest::on(HOME);
    guest.create("f", "kept");
    let fd = guest.open("f", "r").unwrap();
    let (inode, outside) = (guest.fstat(fd).inode, guest.job.outside.path().join("out"));
    let stream = &mut connect_to(&guest.job.volumes[HOME]);
    let mut make = |folder, path: &[u8]| {
        ask(
            stream,
            Request::MakeFolder((folder, path.into(), "Confined"), 0o755),
        )
    };
    assert_eq!(make(WORK_DIRECTORY, b"in"), Ok(()));
    assert_eq!(make(WORK_DIRECTORY, b"in/../../out"), Err(PERM));
    assert_eq!(
        make(WORK_DIRECTORY, outside.to_str().unwrap().as_bytes()),
        Err(PERM)
    );
    assert_eq!(make(WORK_DIRECTORY, b"a\0b"), Err(INVAL));
    assert_eq!(make(inode, b"d"), Err(NOTDIR));
    assert_eq!(make(99, b"d"), Err(BADF));
    assert_eq!(ask(stream, Request::Close(99, 0, false)), Err(BADF));
    assert_eq!(
        ask(stream, Request::Close(WORK_DIRECTORY, 0, false)),
        Ok(())
    );
    assert_eq!(ask(stream, Request::Resize(inode, 0)), Err(BADF));
    assert_eq!(
        ask(stream, Request::Read(inode, 0, u64::MAX, true)),
        Err(INVAL)
    );
    assert_eq!(
        ask(stream, Request::Read(inode, u64::MAX, 9, false)),
        Err(INVAL)
    );
    assert!(!outside.exists());
    assert_eq!(guest.stat("f").unwrap().size, 4);
}

#[test]
fn what_is_no_request_ends_only_its_own_connection() {
    let mut guest = Guest::on(AWAY);
    let nested = [
        b"\x81\xa7Request\x94\x92\x01\x00\x00\x80\x81\xa6Resize\x81\xa1x".as_slice(),
        &[0x91; 100_000],
    ]
    .concat();
    for bytes in [
        vec![0xff; 4],
        frame(b""),
        frame(b"\xa7Request"),
        frame(&nested),
    ] {
        let mut stream = connect_to(&guest.job.volumes[HOME]);
        stream.write_all(&bytes).unwrap();
        assert_eq!(stream.read(&mut [0]).unwrap(), 0);
        guest.create("f", "served");
    }
}

#[test]
fn a_lost_home_is_never_an_error_for_the_guest() {
    let mut guest = Guest::on(AWAY);
    let fd = guest.open("f", "rwc").unwrap();
    guest.job.volumes[HOME].disconnect();
    let count = guest.vectors(&[1]);
    assert!(is_disconnected(
        &mut guest,
        "fd_read",
        &[fd, VECTORS, count, RESULT]
    ));
    assert!(is_disconnected(
        &mut guest,
        "fd_write",
        &[fd, VECTORS, count, RESULT]
    ));
    guest.put(DATA, b"dev/null");
    assert!(is_disconnected(
        &mut guest,
        "path_filestat_get",
        &[ROOT, 0, DATA, 8, RESULT]
    ));
    assert!(is_disconnected(&mut guest, "fd_close", &[fd]));
}

#[test]
fn a_file_does_not_change_while_a_lost_host_may_have_it_cached() {
    let job = Job::new();
    fs::write(job.workdir().join("f"), "lent").unwrap();
    let (mut writer, mut reader) = (Guest::of(&job, HOME), Guest::of(&job, AWAY));
    let fd = reader.open("f", "r").unwrap();
    reader.read(fd, 9).unwrap();
    job.volumes[AWAY].disconnect();
    writer.put(DATA, b"f");
    let truncating = [ROOT, 0, DATA, 1, 8, 64, 0, 0, RESULT];
    assert!(is_disconnected(&mut writer, "path_open", &truncating));
    assert_eq!(writer.content("f"), "lent");
}

#[test]
fn ending_the_job_frees_a_thread_that_waits_for_a_silent_home() {
    for while_connecting in [false, true] {
        let (near, mut silent) = connection();
        let volume = Volume::remote(Arc::new(move || {
            if while_connecting {
                (&near).write_all(b"?")?;
                (&near).read_exact(&mut [0])?;
            }
            Ok(plain(near.try_clone()?))
        }));
        let mut guest = Guest::with(|config| config.workdir = volume.clone());
        std::thread::scope(|scope| {
            scope.spawn(|| {
                silent.read_exact(&mut [0]).unwrap();
                volume.disconnect();
            });
            assert!(is_disconnected(
                &mut guest,
                "fd_filestat_get",
                &[ROOT, RESULT]
            ));
        });
    }
}

#[test]
fn what_is_no_batch_is_refused() {
    let home = &Job::new().volumes[HOME].clone();
    let batch = |length: u64, bytes: u64, body: &[u8]| {
        let header = BTreeMap::from([("Batch", (length, bytes, false))]);
        [&rmp_serde::to_vec(&header).unwrap(), body].concat()
    };
    assert!(home.receive(1, &batch(3, 0, b"\x92\x80\x90")).is_ok());
    for message in [
        Vec::new(),
        b"\x81\xa7Applied\x01".to_vec(),
        batch(u64::MAX, 0, b"x"),
        batch(1, 0, b"too long"),
        batch(1, 2, b"x"),
        // It has a byte that is no change's.
        batch(4, 1, b"x\x92\x80\x90"),
    ] {
        assert!(home.receive(1, &message).is_err(), "{message:?}");
    }
}
