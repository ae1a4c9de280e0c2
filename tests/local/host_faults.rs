//! What the host refuses is never the program's own failure: a grid would end the job for that.

use std::fs;

use rove_test_cli::FAILED;
use rove_test_cli::local::*;
use rustix::process::{Resource, Rlimit, getrlimit, prlimit};

/// Runs a job that asks for `need` once its process has `room` more of `resource` than it uses.
/// `usage` is the line of /proc/PID/status that counts it.
fn starve(need: &str, resource: Resource, usage: Option<&str>, room: u64) -> Ended {
    let scene = Scene::with("needs");
    let mut job = scene.start(&format!("run needs.wasm -- {need}"));
    job.reach_gate(1);
    let status = fs::read_to_string(format!("/proc/{}/status", job.child.id())).unwrap();
    let used_kib = usage.map_or(0, |name| {
        let rest = status.split_once(name).unwrap().1;
        rest.split_whitespace().next().unwrap().parse().unwrap()
    });
    let limit = Rlimit {
        current: Some(used_kib * 1024 + room),
        ..getrlimit(resource)
    };
    prlimit(Some(job.pid()), resource, limit).unwrap();
    job.finish(FAILED)
}

#[test]
fn a_thread_that_the_host_refuses_fails_the_host() {
    let ended = starve("thread", Resource::As, Some("VmSize:"), 256 << 20);
    ended.says("cannot create a thread").says("ulimit -v");
}

#[test]
fn memory_that_the_host_refuses_fails_the_host_but_the_jobs_own_limit_does_not() {
    let ended = starve("memory", Resource::Data, Some("VmData:"), 256 << 20);
    ended.says("cannot grow the job's memory").says("ulimit -d");
    Scene::with("needs").run("run needs.wasm --memory 100M -- memory", 1);
}

#[test]
fn a_descriptor_that_the_host_refuses_fails_the_host() {
    starve("file", Resource::Nofile, None, 3).says("files_openat: Too many open files");
}
