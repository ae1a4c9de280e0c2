use std::fs;

use rove_wasi::Outcome;

use crate::guest::errno::*;
use crate::guest::*;
use crate::job::*;

at_home_and_away! {
    files_behave_as_in_posix,
    links_and_times,
    a_name_need_not_be_utf_8,
    nothing_outside_can_be_reached,
    devices_open_unless_the_job_has_such_a_file,
    descriptors_run_out_cleanly_and_the_lowest_is_reused,
    a_bad_pointer_is_a_fault_that_names_the_call,
    a_large_transfer_is_whole_though_a_checkpoint_falls_within_it,
}

#[test]
fn all_of_preview_1_is_there() {
    let modules = rove_wasi::Function::all().map(|function| function.import().module);
    assert_eq!(
        modules.filter(|&it| it == rove_abi::wasi::MODULE).count(),
        46
    );
    assert_eq!(call!(Guest::on(HOME), sock_shutdown, 1, 1), Err(NOTSOCK));
}

#[test]
fn arguments_and_environment_arrive_as_given() {
    let mut guest = Guest::on(HOME);
    assert_eq!(
        call!(guest, args_sizes_get, RESULT, RESULT + 4),
        Ok(10 << 32 | 3)
    );
    call!(guest, args_get, VECTORS, DATA).unwrap();
    assert_eq!(guest.bytes(DATA, 10), "app\0\0é b\0".as_bytes());
    assert_eq!(guest.word(VECTORS + 4), (DATA + 5) << 32 | (DATA + 4));
    call!(guest, environ_get, VECTORS, DATA).unwrap();
    assert_eq!(guest.bytes(DATA, 6), b"K=a=b\0");
}

#[test]
fn pointers_and_sizes_have_the_guests_width() {
    let mut guest = Guest::on(HOME);
    guest.width = rove_abi::Width::Bits64;
    call!(guest, args_get, VECTORS, DATA).unwrap();
    assert_eq!(
        [guest.word(VECTORS), guest.word(VECTORS + 8)],
        [DATA, DATA + 4]
    );
    guest.put(
        VECTORS,
        [DATA, 2, DATA + 5, 4].map(u64::to_le_bytes).as_flattened(),
    );
    guest.put(RESULT, &[0xff; 8]);
    assert_eq!(
        guest.step("fd_write", &[1, VECTORS, 2, RESULT]),
        Outcome::Done(0)
    );
    assert_eq!(guest.word(RESULT), 6);
    assert_eq!(*guest.stdout.0.lock().unwrap(), "apé b".as_bytes());
    call!(guest, fd_prestat_get, ROOT, RESULT).unwrap();
    assert_eq!(guest.word(RESULT + 8), 1);
}

fn files_behave_as_in_posix(host: Host) {
    let mut guest = Guest::on(host);
    assert_eq!(guest.open("f", "r"), Err(NOENT));
    let fd = guest.open("f", "rwcx").unwrap();
    assert_eq!(guest.open("f", "wcx"), Err(EXIST));
    assert_eq!(guest.open("f", "rd"), Err(NOTDIR));
    for mode in ["w", "rw", "wd", "rwd"] {
        assert_eq!(guest.open(".", mode), Err(ISDIR), "{mode}");
    }
    assert_eq!(guest.open(".", "w"), Err(ISDIR));
    guest.write(fd, "hello world").unwrap();
    assert_eq!(call!(guest, fd_seek, fd, -5i64 as u64, 2, RESULT), Ok(6));
    assert_eq!(
        call!(guest, fd_seek, fd, -7i64 as u64, 1, RESULT),
        Err(INVAL)
    );
    assert_eq!(call!(guest, fd_seek, fd, 0, 9, RESULT), Err(INVAL));
    guest.put(DATA, b"J");
    let count = guest.vectors(&[1]);
    assert_eq!(
        call!(guest, fd_pwrite, fd, VECTORS, count, 0, RESULT),
        Ok(1)
    );
    assert_eq!(guest.read(fd, 99).unwrap(), "world");
    assert_eq!(guest.read(fd, 99).unwrap(), "");

    let (reader, appender) = (
        guest.open("f", "r").unwrap(),
        guest.open("f", "wa").unwrap(),
    );
    assert_eq!(guest.write(reader, "x"), Err(BADF));
    assert_eq!(guest.read(appender, 1), Err(BADF));
    call!(guest, fd_filestat_set_size, fd, 5).unwrap();
    guest.write(appender, "!").unwrap();
    assert_eq!(call!(guest, fd_tell, appender, RESULT), Ok(6));
    call!(guest, fd_allocate, fd, 0, 7).unwrap();
    assert_eq!(guest.content("f"), "Jello!\0");

    call!(guest, fd_renumber, appender, 1).unwrap();
    guest.write(1, "?").unwrap();
    assert_eq!(guest.content("f"), "Jello!\0?");
    assert_eq!(call!(guest, fd_close, appender), Err(BADF));
}

fn links_and_times(host: Host) {
    let mut guest = Guest::on(host);
    guest.create("f", "text");
    call!(guest, path_symlink, "f", ROOT, "soft").unwrap();
    call!(guest, path_link, ROOT, 1, "soft", ROOT, "hard").unwrap();
    assert_eq!(guest.open("soft", "rn"), Err(LOOP));
    assert_eq!(
        call!(guest, path_readlink, ROOT, "soft", DATA, 9, RESULT),
        Ok(1)
    );
    call!(guest, path_filestat_set_times, ROOT, 1, "soft", 0, 77, 4).unwrap();
    let stat = guest.stat("hard").unwrap();
    assert_eq!((stat.links, stat.size, stat.modified), (2, 4, 77));
    call!(guest, path_unlink_file, ROOT, "f").unwrap();
    call!(guest, path_rename, ROOT, "hard", ROOT, "hard").unwrap();
    assert_eq!(guest.stat("hard").unwrap().inode, stat.inode);
    call!(guest, fd_filestat_set_times, ROOT, 0, 88, 4).unwrap();
    assert_eq!(guest.fstat(ROOT).modified, 88);
    assert_eq!(
        call!(guest, fd_filestat_set_times, ROOT, 0, 0, 12),
        Err(INVAL)
    );
}

fn a_name_need_not_be_utf_8(host: Host) {
    let mut guest = Guest::on(host);
    let name = Arg::Text(b"caf\xe9");
    let fd = guest.open_at(ROOT, name, "wc").unwrap();
    guest.migrate();
    guest.write(fd, "x").unwrap();
    let fd = guest.open_at(ROOT, name, "r").unwrap();
    assert_eq!(guest.read(fd, 9).unwrap(), "x");
}

fn nothing_outside_can_be_reached(host: Host) {
    let mut guest = Guest::on(host);
    let secret = guest.job.outside.path().join("secret");
    fs::write(&secret, "mine").unwrap();
    let absolute = secret.to_str().unwrap();
    guest.create("f", "");
    call!(guest, path_create_directory, ROOT, "d").unwrap();
    call!(guest, path_symlink, "..", ROOT, "up").unwrap();
    call!(guest, path_symlink, "../secret", ROOT, "leak").unwrap();
    assert_eq!(call!(guest, path_symlink, absolute, ROOT, "abs"), Err(PERM));
    for path in ["../secret", "d/../../secret", "up/secret", "leak", absolute] {
        assert_eq!(guest.open(path, "r"), Err(PERM), "{path}");
        assert_eq!(guest.open(path, "wct"), Err(PERM), "{path}");
        assert_eq!(guest.stat(path), Err(PERM), "{path}");
        assert_eq!(
            call!(guest, path_link, ROOT, 1, path, ROOT, "copy"),
            Err(PERM)
        );
        assert_eq!(
            call!(guest, path_filestat_set_times, ROOT, 1, path, 0, 0, 4),
            Err(PERM)
        );
        if path != "leak" {
            assert_eq!(call!(guest, path_unlink_file, ROOT, path), Err(PERM));
            assert_eq!(call!(guest, path_rename, ROOT, "f", ROOT, path), Err(PERM));
            assert_eq!(call!(guest, path_rename, ROOT, path, ROOT, "g"), Err(PERM));
        }
    }
    assert_eq!(
        call!(guest, path_create_directory, ROOT, "up/new"),
        Err(PERM)
    );
    assert_eq!(guest.open("..", "rd"), Err(PERM));
    assert_eq!(fs::read_to_string(&secret).unwrap(), "mine");
    assert_eq!(fs::read_dir(guest.job.outside.path()).unwrap().count(), 2);
}

fn devices_open_unless_the_job_has_such_a_file(host: Host) {
    let mut guest = Guest::on(host);
    let [null, zero, stdout] =
        ["null", "zero", "stdout"].map(|n| guest.open(&format!("dev/{n}"), "rwct").unwrap());
    guest.migrate();
    assert_eq!(guest.write(null, "gone"), Ok(4));
    assert_eq!(guest.read(null, 2).unwrap(), "");
    assert_eq!(guest.read(zero, 2).unwrap(), "\0\0");
    guest.write(stdout, "seen").unwrap();
    assert_eq!(*guest.stdout.0.lock().unwrap(), b"seen");
    assert_eq!(fs::read_dir(guest.workdir()).unwrap().count(), 0);

    fs::create_dir(guest.workdir().join("dev")).unwrap();
    fs::write(guest.workdir().join("dev/random"), "a data set").unwrap();
    let fd = guest.open("dev/random", "r").unwrap();
    assert_eq!(guest.read(fd, 99).unwrap(), "a data set");
}

fn descriptors_run_out_cleanly_and_the_lowest_is_reused(host: Host) {
    let mut guest = Guest::on(host);
    guest.create("f", "kept");
    for expected in 4..MAX_DESCRIPTORS {
        assert_eq!(guest.open("f", "r"), Ok(expected.into()));
    }
    assert_eq!(guest.open("f", "wct"), Err(MFILE));
    assert_eq!(guest.content("f"), "kept");
    call!(guest, fd_close, 9).unwrap();
    call!(guest, fd_close, 7).unwrap();
    guest.migrate();
    assert_eq!([guest.open("f", "r"), guest.open("f", "r")], [Ok(7), Ok(9)]);
}

fn a_bad_pointer_is_a_fault_that_names_the_call(host: Host) {
    let mut guest = Guest::on(host);
    guest.vectors(&[(MEMORY_BYTES - DATA) as usize + 1]);
    for (function, words) in [
        ("fd_write", [1, VECTORS, 1, RESULT].as_slice()),
        ("fd_write", &[1, VECTORS + 1, 1, RESULT]),
        ("random_get", &[u32::MAX.into(), 2]),
        ("clock_time_get", &[0, 0, MEMORY_BYTES]),
        ("path_unlink_file", &[ROOT, MEMORY_BYTES - 1, 2]),
    ] {
        match guest.step(function, words) {
            Outcome::Fault(message) => assert!(message.starts_with(function), "{message}"),
            other => panic!("{function:?}: {other:?}"),
        }
    }
    assert_eq!(guest.wasi.output_offsets(), [0, 0]);
}

fn a_large_transfer_is_whole_though_a_checkpoint_falls_within_it(host: Host) {
    const SIZE: usize = 10 << 20;
    let mut guest = Guest::on(host);
    let fd = guest.open("big", "rwc").unwrap();
    call!(guest, random_get, DATA, SIZE as u64).unwrap();
    let expected = guest.bytes(DATA, SIZE).to_vec();
    assert!(expected[SIZE - 32..] != [0; 32]);
    let count = guest.vectors(&[0, 5, SIZE - 6, 0, 1]);
    let first = guest.step("fd_write", &[fd, VECTORS, count, RESULT]);
    assert_eq!(first, Outcome::Retry { at_ns: 0 });
    guest.migrate();
    assert_eq!(
        call!(guest, fd_write, fd, VECTORS, count, RESULT),
        Ok(SIZE as u64)
    );
    assert_eq!(guest.fstat(fd).size, SIZE as u64);

    guest.bytes(DATA, SIZE).fill(0);
    let count = guest.vectors(&[0, SIZE + 9]);
    assert_eq!(
        call!(guest, fd_pread, fd, VECTORS, count, 0, RESULT),
        Ok(SIZE as u64)
    );
    assert!(guest.bytes(DATA, SIZE) == expected);
}
