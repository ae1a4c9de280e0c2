//! Ranks with more than 4 GiB of memory. They touch little of it, so any host will do.

use rove_test_cli::local::*;

#[test]
fn checkpoints_before_and_after_the_growth_both_restore() {
    for watch in ["on", "off"] {
        let scene = Scene::with("sparse");
        let mut command = scene.command("run sparse.wasm --checkpoint saved -- 16");
        let mut job = Running::start(command.env("ROVE_WATCH_WRITES", watch));
        job.reach_gate(1);
        job.checkpoint(1);
        scene.copy(&scene.path("saved"), "early");
        job.go_on_to_gate(2);
        job.stop();
        for saved in ["early", "saved"] {
            assert_eq!(scene.run(&format!("restore {saved}"), 0).text(), "16 GiB\n");
        }
    }
}

#[test]
fn a_rank_grows_to_its_limit_of_a_tebibyte_and_is_saved() {
    let scene = Scene::with("sparse");
    let mut job = scene.start("run sparse.wasm --memory 1T --checkpoint saved -- 4096");
    job.reach_gate(1);
    job.go_on_to_gate(2);
    job.stop();
    // The program itself takes a little of the last one.
    assert_eq!(scene.run("restore saved", 0).text(), "1023 GiB\n");
}

#[test]
fn many_ranks_in_one_process_can_each_pass_4_gib() {
    let ended = Scene::with("sparse").run("run sparse.wasm -n 300 --memory 1T -- 6", 0);
    assert_eq!(ended.text(), "6 GiB\n".repeat(300));
}
