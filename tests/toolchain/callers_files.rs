//! The files of a program that is run directly.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};

use rove_test_cli::toolchain::Folder;
use rove_test_support::{finish, repository};

const CALLERS: &str = r#"
#include "files_check.h"
#include <dirent.h>
#include <sys/file.h>
int main(int argc, char **argv) {
  CHECK(strcmp(getcwd(NULL, 0), argv[1]) == 0 && holds("absolute link", "outside"));
  CHECK(status_of("app").st_uid == geteuid() && access("app", X_OK) == 0 && opendir("/proc/self"));
  CHECK(reads(3, "outside") && reads(open("/dev/fd/3", O_RDONLY), "outside") && lseek(0, 3, SEEK_SET) == 3);
  create("masked", "");
  CHECK(umask(0) == 027);
  create("unmasked", "");
  CHECK(flock(open("locked", O_RDONLY), LOCK_EX | LOCK_NB) == -1 && errno == EWOULDBLOCK);
  CHECK(write(open("/dev/full", O_WRONLY), "x", 1) == -1 && errno == ENOSPC);
  CHECK(mkfifo("fifo", 0600) == 0 && S_ISFIFO(status_of("fifo").st_mode));
}
"#;

const RANKS: &str = r#"
#include "files_check.h"
#include <mpi.h>
int main(void) {
  int rank, file = open("counter", O_RDWR | O_CREAT, 0666);
  char own[9];
  MPI_Init(0, 0);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  sprintf(own, "%d", rank);
  CHECK(mkdir(own, 0777) == 0 && chdir(own) == 0 && dup2(open("log", O_WRONLY | O_CREAT, 0666), 1) == 1);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int round = 0; round < 20; round++) {
    char count = '0';
    CHECK(lockf(file, F_LOCK, 0) == 0 && pread(file, &count, 1, 0) >= 0 && usleep(100) == 0);
    count++;
    CHECK(pwrite(file, &count, 1, 0) == 1 && lockf(file, F_ULOCK, 0) == 0);
  }
  printf("rank %d", rank);
  return MPI_Finalize();
}
"#;

const COPY: &str = r#"
#include <unistd.h>
int main(void) {
  static char bytes[200000];
  for (long count; (count = read(0, bytes, sizeof bytes)) > 0;)
    if (write(1, bytes, count) != count) return 1;
}
"#;

fn with_app(source: &str) -> Folder {
    let folder = Folder::with(&[("app.c", source)]);
    let mut command = folder.on_path("mpicc -O1 app.c -o app -I");
    finish(command.arg(repository("tests/guests"))).succeeds();
    folder
}

fn shell(folder: &Folder, script: &str) -> String {
    finish(folder.command("bash", "-c").arg(script)).succeeds()
}

#[test]
fn the_guests_about_files_pass_on_the_callers_own() {
    for name in ["paths", "descriptors", "pipes"] {
        let source = repository(&format!("tests/guests/files_{name}.c"));
        let folder = with_app(&fs::read_to_string(source).unwrap());
        finish(&mut folder.command("./app", "")).succeeds();
    }
}

#[test]
fn it_has_the_callers_folder_links_umask_descriptors_and_locks() {
    let (folder, outside) = (with_app(CALLERS), Folder::with(&[("file", "outside")]));
    symlink(outside.path("file"), folder.path("absolute link")).unwrap();
    let locked = File::create(folder.path("locked")).unwrap();
    locked.lock().unwrap();
    let script =
        r#"umask 027; exec < "absolute link"; ./app "$(pwd -P)" 3< "absolute link" && cat"#;
    assert_eq!(shell(&folder, script), "side");
    let mode = |name| folder.path(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!([mode("masked"), mode("unmasked")], [0o640, 0o666]);
}

#[test]
fn each_rank_has_its_own_folder_descriptors_and_locks() {
    let folder = with_app(RANKS);
    finish(&mut folder.on_path("mpirun -n 3 ./app")).succeeds();
    assert_eq!(folder.read("counter").as_bytes(), [b'0' + 3 * 20]);
    for rank in 0..3 {
        assert_eq!(folder.read(&format!("{rank}/log")), format!("rank {rank}"));
    }
}

#[test]
fn it_works_in_a_pipeline_and_ends_with_its_reader() {
    let folder = with_app(COPY);
    shell(&folder, "seq 500000 | ./app | cmp - <(seq 500000)");
    let script = "yes | ./app | head -n 1; echo ${PIPESTATUS[1]}";
    assert_eq!(shell(&folder, script), "y\n141\n");
}
