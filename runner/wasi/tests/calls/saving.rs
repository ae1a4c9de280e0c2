//! What descriptors keep when their job moves.

use std::collections::HashSet;

use crate::guest::errno::*;
use crate::guest::*;
use crate::job::*;

at_home_and_away! {
    descriptors_follow_renames_of_files_and_of_their_folders,
    an_unlinked_file_stays_shared_between_its_descriptors,
    a_file_opened_under_a_name_that_is_gone_is_found_by_its_other,
    a_removed_folder_is_empty_before_and_after,
    a_listing_goes_on_through_moves_and_removals,
    what_stat_says_does_not_betray_a_move,
}

fn descriptors_follow_renames_of_files_and_of_their_folders(host: Host) {
    let mut guest = Guest::on(host);
    call!(guest, path_create_directory, ROOT, "a").unwrap();
    guest.create("a/f", "0123");
    let folder = guest.open("a", "rd").unwrap();
    let (reader, appender) = (
        guest.open("a/f", "r").unwrap(),
        guest.open("a/f", "wa").unwrap(),
    );
    assert_eq!(guest.read(reader, 2).unwrap(), "01");
    call!(guest, path_rename, folder, "f", folder, "g").unwrap();
    call!(guest, path_rename, ROOT, "a", ROOT, "b").unwrap();
    call!(guest, path_create_directory, ROOT, "a").unwrap();
    guest.create("a/f", "impostor");
    guest.migrate();
    guest.write(appender, "4").unwrap();
    assert_eq!(guest.read(reader, 9).unwrap(), "234");
    assert_eq!(guest.write(reader, "x"), Err(BADF));
    assert!(guest.open_at(folder, "g", "r").is_ok());
    assert_eq!(
        [guest.content("b/g"), guest.content("a/f")],
        ["01234", "impostor"]
    );
}

fn an_unlinked_file_stays_shared_between_its_descriptors(host: Host) {
    let mut guest = Guest::on(host);
    let writer = guest.open("f", "wc").unwrap();
    let reader = guest.open("f", "r").unwrap();
    guest.write(writer, "ab").unwrap();
    guest.read(reader, 1).unwrap();
    guest.create("new", "replacement");
    call!(guest, path_rename, ROOT, "new", ROOT, "f").unwrap();
    let before = guest.fstat(reader);
    assert_eq!(guest.job.unlinked_files(), 1);
    guest.migrate();
    guest.migrate();
    assert_eq!((before.links, guest.fstat(writer)), (0, before));
    guest.write(writer, "c").unwrap();
    assert_eq!(guest.read(reader, 9).unwrap(), "bc");
    assert_eq!(guest.content("f"), "replacement");
}

fn a_file_opened_under_a_name_that_is_gone_is_found_by_its_other(host: Host) {
    let mut guest = Guest::on(host);
    let fd = guest.open("first", "wc").unwrap();
    call!(guest, path_link, ROOT, 0, "first", ROOT, "second").unwrap();
    call!(guest, path_unlink_file, ROOT, "first").unwrap();
    guest.migrate();
    guest.write(fd, "x").unwrap();
    assert_eq!(guest.content("second"), "x");
}

fn a_removed_folder_is_empty_before_and_after(host: Host) {
    let mut guest = Guest::on(host);
    call!(guest, path_create_directory, ROOT, "d").unwrap();
    let fd = guest.open("d", "r").unwrap();
    call!(guest, path_remove_directory, ROOT, "d").unwrap();
    let inode = guest.fstat(fd).inode;
    for _ in 0..2 {
        assert_eq!(guest.open_at(fd, "f", "wc"), Err(NOENT));
        assert_eq!(guest.next_entry(fd, &mut 0), None);
        assert_eq!(guest.fstat(fd).inode, inode);
        guest.migrate();
    }
}

fn a_listing_goes_on_through_moves_and_removals(host: Host) {
    let mut guest = Guest::on(host);
    for name in ["c", "a", "d", "b"] {
        guest.create(name, "");
    }
    let (fd, mut cookie, mut names) = (guest.open(".", "rd").unwrap(), 0, Vec::new());
    while let Some((name, inode)) = guest.next_entry(fd, &mut cookie) {
        guest.migrate();
        if !name.starts_with('.') {
            assert_eq!(guest.stat(&name).unwrap().inode, inode);
            call!(guest, path_unlink_file, ROOT, name.as_str()).unwrap();
        }
        names.push(name);
    }
    assert_eq!(names, [".", "..", "a", "b", "c", "d"]);
}

fn what_stat_says_does_not_betray_a_move(host: Host) {
    let observe = |moves: bool| {
        let (mut guest, mut inodes) = (Guest::on(host), Vec::new());
        for name in ["a", "b", "c"] {
            guest.create(name, name);
            guest.create("scratch", "");
            inodes.push(guest.stat("scratch").unwrap().inode);
            call!(guest, path_unlink_file, ROOT, "scratch").unwrap();
            let before = [name, "a", "."].map(|name| guest.stat(name).unwrap());
            if moves {
                guest.migrate();
            }
            assert_eq!(
                [name, "a", "."].map(|name| guest.stat(name).unwrap()),
                before
            );
            inodes.push(before[0].inode);
        }
        inodes
    };
    let inodes = observe(true);
    assert_eq!(inodes, observe(false));
    assert_eq!(inodes.iter().collect::<HashSet<_>>().len(), inodes.len());
}
