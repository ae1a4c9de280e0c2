//! Modes and `/tmp`, from the inputs through a checkpoint to the outputs.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use rove_test_cli::local::*;

#[test]
fn outputs_have_their_modes_and_nothing_from_the_temporary_folder() {
    let scene = Scene::with("modes");
    for (name, mode) in [("in/script", 0o700), ("in/tmp/own", 0o400)] {
        scene.write(name, "");
        fs::set_permissions(scene.path(name), Permissions::from_mode(mode)).unwrap();
    }
    scene.stop_at_gate(
        "run modes.wasm --input in/script --input in/tmp --checkpoint saved -- \
         script tmp/own setuid locked tmp /tmp/scratch",
    );
    let restored = scene.run("restore saved", 0);
    assert_eq!(restored.text(), "755 644 6755 0 500 644 ");

    let delivered = Vec::from_iter(scene.files("modes.out").into_keys());
    assert_eq!(
        delivered,
        ["locked", "plain", "private", "setuid", "tmp/same"]
    );
    assert_eq!(scene.read("modes.out/tmp/same"), "tmp/same");
    let mode = |name: &str| scene.path(name).metadata().unwrap().permissions().mode() & 0o7777;
    fs::create_dir(scene.path("allowed by the umask")).unwrap();
    let allowed = mode("allowed by the umask") & 0o777;
    for (name, wanted) in [
        ("plain", 0o666),
        ("private", 0o600),
        ("setuid", 0o755),
        ("locked", 0o600),
    ] {
        assert_eq!(
            mode(&format!("modes.out/{name}")),
            wanted & allowed,
            "{name}"
        );
    }
}
