//! Stored checkpoints of each format, in the middle of things. `fixtures/held/make.sh` made them.

use rove_test_cli::local::*;

fn stored(name: &str) -> [Scene; 2] {
    [1, 2].map(|version| {
        let scene = Scene::empty();
        scene.copy(
            &source(&format!("fixtures/held/v{version}/{name}")),
            "saved",
        );
        assert_eq!(scene.inspect("saved")["format_version"], version);
        scene
    })
}

#[test]
fn running_queued_and_dependent_tasks_go_on() {
    for cores in [1, 3] {
        for scene in stored("tasks") {
            let ended = scene.run(&format!("restore saved --cores {cores}"), 0);
            assert_eq!(ended.text(), "chain 91234567, sum 204, 18 tasks\n");
        }
    }
}

#[test]
fn messages_in_flight_arrive() {
    for cores in [1, 3] {
        for scene in stored("messages") {
            let ended = scene.run(&format!("restore saved --cores {cores}"), 0);
            assert_eq!(ended.text(), "order 123, reply 576, total 111\n");
        }
    }
}

const REST_OF_FILES: &str = "input: lower\nstdin: back\nunlinked: name\nentry: b\nentry: c\n";

#[track_caller]
fn assert_files_are_finished(scene: &Scene) {
    let expected = [
        ("folder/a", "written across the middle"),
        ("folder/b", "first, second, third"),
        ("folder/c", "draft, final"),
    ];
    let expected = expected.map(|(path, content)| (path.into(), content.into()));
    assert_eq!(scene.files("files.out"), expected.into());
}

#[test]
fn open_files_go_on_where_they_were() {
    for scene in stored("files") {
        assert_eq!(scene.run("restore saved", 0).text(), REST_OF_FILES);
        assert_files_are_finished(&scene);
    }
}

#[test]
fn the_checkpoint_before_the_newest_restores_too() {
    for scene in stored("files") {
        scene.write("saved/manifest-00000002", "damaged");
        let ended = scene.run("restore saved", 0);
        assert_eq!(ended.text(), format!("saved\n{REST_OF_FILES}"));
        assert_files_are_finished(&scene);
    }
}
