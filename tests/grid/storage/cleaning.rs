//! What is no longer needed goes, and nothing that is in use.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Command, Stdio};

use rove_checkpoint::{Blob, Chunk, Digest, Manifest};
use rove_protocol::rest::Job;
use rove_test_cli::grid::until;
use rove_test_support::Running;

use super::{Storage, get, grid_on, unpack, until_gone};
use crate::access::new_token;

super::on_both!(
    uploads_are_shared_and_go_with_their_last_job,
    leftovers_of_crashes_and_of_rm_go_and_results_stay,
    a_slow_upload_keeps_its_chunks,
    a_slow_download_outlasts_newer_checkpoints_and_the_job_s_removal
);

fn uploads_are_shared_and_go_with_their_last_job(storage: Storage) {
    let mut grid = grid_on(storage, &[]);
    grid.write("data", "shared by all\n");
    let array = grid.submit(
        "act",
        &["--array", "0-499", "--input", "data"],
        &["show", "data"],
    );
    assert_eq!(grid.blobs("parts").len(), 2);
    let last = grid.submit("act", &["--input", "data"], &["show", "data"]);
    let other = grid.submit("steps", &[], &[]);
    let module = std::fs::read(rove_test_cli::grid::guest("steps")).unwrap();
    let module = format!("parts/{}", Digest::of(&module));
    assert!(grid.blobs("parts").contains(&module));

    grid.server = None;
    grid.start_server();
    for id in [&array, &other] {
        grid.rove(&["cancel", id]).succeeds();
        grid.rove(&["rm", id]).succeeds();
    }
    until("the other module to go", || {
        grid.blob(&module).is_none().then_some(())
    });
    grid.start_agent("a");
    assert_eq!(
        grid.rove(&["logs", "-f", &last]).succeeds(),
        "shared by all\n"
    );
    until_gone(&grid, "parts");
}

fn leftovers_of_crashes_and_of_rm_go_and_results_stay(storage: Storage) {
    let mut grid = grid_on(storage, &["a"]);
    let [kept, removed] = [(); 2].map(|()| {
        let id = grid.submit("act", &[], &["say", "said", "write", "file", "made"]);
        grid.rove(&["wait", &id]).succeeds();
        id
    });
    grid.rove(&["rm", &removed]).succeeds();
    until_gone(&grid, &format!("jobs/{removed}"));
    let on_disk = grid.on_disk(&format!("jobs/{removed}"));
    until("its copy to go", || (!on_disk.exists()).then_some(()));

    grid.server = None;
    let digest = Digest::of(b"leftover");
    let leftovers = [
        format!("parts/{digest}"),
        format!("jobs/{kept}/files-7.tar"),
        format!("jobs/{kept}/live/chunks/{digest}"),
        format!("jobs/{removed}/files-1.tar"),
    ];
    leftovers
        .iter()
        .for_each(|key| grid.put_blob(key, "leftover"));
    std::fs::write(grid.on_disk("uploads/half"), "leftover").unwrap();
    grid.start_server();
    until("the leftovers to go", || {
        leftovers
            .iter()
            .all(|key| grid.blob(key).is_none())
            .then_some(())
    });
    assert!(!grid.on_disk("uploads/half").exists());
    assert_eq!(grid.logs(&kept), "said\n");
    assert_eq!(get(&grid, &format!("/jobs/{kept}/files/file")).1, "made");
    let ids: Vec<String> = (grid
        .json::<Vec<Job>>(&["ls"])
        .iter()
        .map(|it| it.id.to_string()))
    .collect();
    assert_eq!(ids, [kept]);
    assert_ne!(grid.submit("act", &[], &[]), removed);
}

fn a_slow_upload_keeps_its_chunks(storage: Storage) {
    let grid = grid_on(storage, &["a"]);
    let id = grid.submit("act", &[], &["say", "ready", "sleep"]);
    grid.until_log_exceeds(&id, 0);
    grid.rove(&["checkpoint", &id]).succeeds();

    // The test plays the agent, which has sent one chunk of its next checkpoint.
    let chunk = Chunk {
        offset: 0,
        length: 4,
        digest: Digest::of(b"slow"),
    };
    let next = Manifest {
        stdin: Some(Blob {
            length: 4,
            chunks: vec![chunk],
        }),
        ..grid.stored_manifests(&id).unwrap().remove(0)
    };
    grid.write("manifest", next.to_bytes());
    grid.write("chunk", "\0slow");
    let token = new_token(&grid, "rack", &["--role", "agent", "--host", "a"]);
    let send = |path: &str, args: &[&str]| {
        let reply = grid.curl_as(
            &token,
            &format!("/agent/v1/jobs/{id}/attempts/1/{path}"),
            args,
        );
        assert_eq!(reply.status, 200, "{reply:?}");
    };
    send("missing/9", &["--data-binary", "@manifest"]);
    send(&format!("chunks/{}", chunk.digest), &["-T", "chunk"]);

    let key = |digest: Digest| format!("jobs/{id}/live/chunks/{digest}");
    grid.put_blob(&key(Digest::of(b"unused")), "unused");
    // The end of a download is an occasion to collect.
    get(&grid, &format!("/jobs/{id}/checkpoints/1"));
    until("a collection", || {
        grid.blob(&key(Digest::of(b"unused")))
            .is_none()
            .then_some(())
    });
    assert!(
        next.chunks()
            .into_iter()
            .all(|it| grid.blob(&key(it)).is_some())
    );

    // It gives that one up.
    grid.write(
        "manifest",
        Manifest {
            stdin: None,
            ..next
        }
        .to_bytes(),
    );
    send("missing/10", &["--data-binary", "@manifest"]);
    until("its chunk to go", || {
        grid.blob(&key(chunk.digest)).is_none().then_some(())
    });
}

fn a_slow_download_outlasts_newer_checkpoints_and_the_job_s_removal(storage: Storage) {
    let grid = grid_on(storage, &["a"]);
    // More than the sockets and the server hold on its way.
    let id = grid.submit("large", &["--cores", "1"], &["40", "40"]);
    grid.until_more_output(&id);
    grid.rove(&["checkpoint", &id]).succeeds();
    let mut curl = Command::new("curl");
    curl.args([
        "-qfsS",
        "--noproxy",
        "*",
        "--oauth2-bearer",
        &grid.token("token"),
    ]);
    curl.arg(format!("{}/api/v1/jobs/{id}/checkpoints/1", grid.url));
    let mut download = Running::start_with(&mut curl, Some(Stdio::piped()));
    let (mut body, mut start) = (download.child.stdout.take().unwrap(), [0]);
    body.read_exact(&mut start).unwrap();

    let manifests = || grid.blobs(&format!("jobs/{id}/live/manifests"));
    let first = manifests().remove(0);
    grid.rove(&["checkpoint", &id]).succeeds();
    let second = manifests().into_iter().find(|key| *key != first).unwrap();
    grid.rove(&["checkpoint", &id]).succeeds();
    grid.rove(&["checkpoint", &id]).succeeds();
    until("the second to go", || {
        grid.blob(&second).is_none().then_some(())
    });
    assert!(grid.blob(&first).is_some());
    grid.rove(&["cancel", &id]).succeeds();
    grid.rove(&["rm", &id]).succeeds();
    until_gone(&grid, "parts");

    let mut archive = File::create(grid.path("slow.tar")).unwrap();
    archive.write_all(&start).unwrap();
    std::io::copy(&mut body, &mut archive).unwrap();
    download.finish().succeeds();
    let restored = grid.rove(&[
        "restore",
        &unpack(&grid, "slow.tar", &id, 1),
        "--stop-after",
        "1ms",
    ]);
    assert_eq!(restored.code, Some(75), "{restored:?}");
    until_gone(&grid, "jobs");
}
