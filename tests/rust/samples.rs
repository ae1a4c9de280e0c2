//! The samples give the same output undisturbed, and when stopped and restored on changing cores.

use rove_test_cli::STOPPED;
use rove_test_cli::local::Scene;
use rove_test_support::finish;

use crate::scene_with;

/// Restores the job in `saved` again and again, until it ends. Returns all that it printed.
pub fn finish_in_pieces(scene: &Scene, mut printed: String, cores: &[u32]) -> String {
    for (piece, cores) in cores.iter().cycle().enumerate() {
        // Ever longer pieces, so that their number is small on a slow machine too.
        let line = format!(
            "restore saved --cores {cores} --stop-after {}ms",
            5 + 3 * piece
        );
        let finished = finish(&mut scene.command(&line));
        printed += &finished.stdout;
        if finished.code != Some(STOPPED) {
            finished.succeeds();
            assert!(piece >= 3, "it was restored only {piece} times");
            break;
        }
    }
    printed
}

fn check(name: &str, flags: &str, arguments: &str) -> Scene {
    let scene = scene_with(name);
    let reference = scene.run(&format!("run {name}.wasm --output whole -- {arguments}"), 0);
    assert!(reference.text().ends_with("verified\n"));

    let saving = "--cores 1 --checkpoint saved --stop-after 5ms";
    let first = scene.run(
        &format!("run {name}.wasm {flags} {saving} -- {arguments}"),
        STOPPED,
    );
    let printed = finish_in_pieces(&scene, first.text().into(), &[2, 1, 3]);
    assert_eq!(printed, reference.text());
    scene
        .run(&format!("run {name}.wasm -- many"), 1)
        .says("usage");
    scene
}

#[test]
fn waves_with_the_sdk() {
    let scene = check("waves", "--elastic", "200 8000");
    assert_eq!(scene.files("waves.out"), scene.files("whole"));
    assert!(scene.files("whole")["waves.pgm"].starts_with(b"P5 200 200 255\n"));
}

#[test]
fn transport_with_plain_threads() {
    check("transport", "--threads 4", "150 5");
}

#[test]
fn pendulums_with_rayon() {
    check("pendulums", "--threads 4", "800");
}
