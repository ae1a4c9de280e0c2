//! Finding or fetching LLVM and the sources, the cache, and the libraries of the release archive.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;

use rove_test_cli::FAILED;
use rove_test_cli::toolchain::Folder;
use rove_test_support::{Finished, Running, finish, rove};
use rove_toolchain::Language;
use rove_toolchain::sources::MUSL;

const MAIN: (&str, &str) = ("main.c", "int main(void) { return 7; }");
const CACHE: &str = "cache/toolchain";

/// Runs `program` with the folder's own cache, and with no origin but its `mirror`.
fn isolated(folder: &Folder, program: impl AsRef<Path>, words: &str) -> Command {
    let mut command = folder.command(program, words);
    command.env("ROVE_CACHE", folder.path("cache"));
    command.env("ROVE_MIRROR", folder.path("mirror"));
    command
}

/// The names of the whole entries in a cache.
pub fn entries(cache: &Path) -> Vec<String> {
    let all = fs::read_dir(cache)
        .into_iter()
        .flatten()
        .map(Result::unwrap);
    let names = all.map(|entry| entry.file_name().into_string().unwrap());
    names
        .filter(|name| !name.ends_with(".lock") && !name.ends_with(".build"))
        .collect()
}

/// Links the real cache's entries into `place`, but for those whose names begin with one of `but`.
pub fn borrow_entries(language: Language, place: &Path, but: &[&str]) {
    rove_toolchain::setup(language).unwrap();
    let cache = rove_toolchain::cache_dir().unwrap().join("toolchain");
    fs::create_dir_all(place).unwrap();
    for name in entries(&cache) {
        if !but.iter().any(|start| name.starts_with(start)) {
            symlink(cache.join(&name), place.join(name)).unwrap();
        }
    }
}

/// Makes `llvm` a copy of the installation in use, in which `tool` fails.
fn llvm_with_failing(folder: &Folder, tool: &str) -> PathBuf {
    let clang = rove_toolchain::setup(Language::C).unwrap().clang;
    let (real, bin) = (clang.parent().unwrap(), folder.path("llvm/bin"));
    fs::create_dir_all(&bin).unwrap();
    symlink(real.join("../lib"), folder.path("llvm/lib")).unwrap();
    for name in entries(real).into_iter().filter(|name| name != tool) {
        symlink(real.join(&name), bin.join(name)).unwrap();
    }
    fs::write(
        bin.join(tool),
        "#!/bin/sh\necho the disk is full >&2\nexit 1\n",
    )
    .unwrap();
    fs::set_permissions(bin.join(tool), fs::Permissions::from_mode(0o755)).unwrap();
    real.to_owned()
}

fn set_up_with_own_llvm(folder: &Folder) -> Command {
    let mut command = isolated(folder, rove(), "setup --c-only");
    command.env("ROVE_LLVM", folder.path("llvm"));
    command
}

#[test]
fn concurrent_builds_share_one_runtime() {
    let folder = Folder::with(&[MAIN]);
    borrow_entries(Language::C, &folder.path(CACHE), &["runtime"]);
    let before = entries(&folder.path(CACHE)).len();
    let start = |n| {
        Running::start(&mut isolated(
            &folder,
            rove(),
            &format!("cc main.c -o {n}.wasm"),
        ))
    };
    for build in [1, 2, 3].map(start) {
        build.finish().succeeds();
    }
    assert_eq!(folder.rove("run 3.wasm").code, Some(7));
    assert_eq!(entries(&folder.path(CACHE)).len(), before + 1);
}

#[test]
fn a_failed_build_leaves_a_log_and_no_entry_and_can_be_tried_again() {
    let folder = Folder::with(&[]);
    borrow_entries(Language::C, &folder.path(CACHE), &["runtime"]);
    let real = llvm_with_failing(&folder, "llvm-ar");

    let attempt = finish(&mut set_up_with_own_llvm(&folder));
    attempt.fails(FAILED, "failed to archive");
    let (_, rest) = attempt.stderr.split_once("see ").unwrap();
    let log = Path::new(rest.split_once("; ").unwrap().0);
    assert!(
        fs::read_to_string(log)
            .unwrap()
            .contains("the disk is full")
    );
    let entry = log.parent().unwrap().with_extension("");
    assert!(!entry.exists());

    let archiver = folder.path("llvm/bin/llvm-ar");
    fs::remove_file(&archiver).unwrap();
    symlink(real.join("llvm-ar"), archiver).unwrap();
    finish(&mut set_up_with_own_llvm(&folder)).succeeds();
    assert!(entry.join("librove.a").is_file() && !log.exists());
}

#[test]
fn an_llvm_without_its_library_is_refused() {
    let folder = Folder::with(&[]);
    let real = llvm_with_failing(&folder, "clang");
    fs::remove_file(folder.path("llvm/lib")).unwrap();
    fs::create_dir(folder.path("llvm/lib")).unwrap();
    symlink(real.join("../lib/clang"), folder.path("llvm/lib/clang")).unwrap();
    finish(&mut set_up_with_own_llvm(&folder)).fails(FAILED, "has no libLLVM");
}

#[test]
fn a_named_llvm_that_will_not_do_is_refused_in_one_line() {
    let folder = Folder::with(&[]);
    llvm_with_failing(&folder, "clang");
    for (removed, reason) in [
        ("llvm/lib", "is of another release"),
        ("llvm/bin/wasm-ld", "has no wasm-ld"),
    ] {
        fs::remove_file(folder.path(removed)).unwrap();
        let attempt = finish(&mut set_up_with_own_llvm(&folder));
        attempt.fails(FAILED, "ROVE_LLVM must name a whole LLVM 22");
        attempt.fails(FAILED, reason);
        assert_eq!(attempt.stderr.lines().count(), 1);
    }
}

#[test]
fn a_micromamba_of_another_digest_is_not_run() {
    let folder = Folder::with(&[MAIN]);
    fs::create_dir(folder.path("mirror")).unwrap();
    for platform in ["64", "aarch64"] {
        let path = folder.path(&format!("mirror/micromamba-linux-{platform}"));
        fs::write(path, format!("#!/bin/sh\n: >{:?}\n", folder.path("ran"))).unwrap();
    }
    let mut command = isolated(&folder, rove(), "cc main.c");
    let attempt = finish(
        command
            .env("PATH", folder.path("nothing"))
            .env_remove("ROVE_LLVM"),
    );
    attempt.fails(
        FAILED,
        "cannot fetch LLVM 22 (you can also install clang, lld",
    );
    attempt.fails(FAILED, "its contents have the digest");
    assert!(!folder.path("ran").exists() && entries(&folder.path(CACHE)).is_empty());
}

#[test]
fn an_installed_rove_builds_no_library_and_fetches_llvm_and_flang_at_their_first_use() {
    let source = "#include <vector>\nint main() { return std::vector<long>(7).size(); }";
    let quad = "use ieee_arithmetic\nreal(16) :: x = 2\nprint '(f33.31, l2)', sqrt(x), ieee_is_finite(x)\nend";
    let folder = Folder::with(&[("main.cc", source), ("quad.f90", quad)]);
    let not_shipped = ["source", "llvm", "fortran"];
    borrow_entries(Language::Fortran, &folder.path("lib/rove"), &not_shipped);
    fs::create_dir(folder.path("bin")).unwrap();
    // Not `fs::copy`: another test's child could inherit the open file, which then cannot be run.
    finish(folder.command("cp", "-t bin").arg(rove())).succeeds();
    let micromamba = rove_toolchain::micromamba().unwrap();
    symlink(micromamba, folder.path("bin/micromamba")).unwrap();
    let build = |words| {
        let mut command = isolated(&folder, folder.path("bin/rove"), words);
        command.env("PATH", folder.path("bin"));
        finish(command.env_remove("ROVE_LLVM")).succeeds();
    };

    build("c++ main.cc -o app.wasm");
    assert_eq!(folder.rove("run app.wasm").code, Some(7));
    let arch = std::env::consts::ARCH;
    assert_eq!(entries(&folder.path(CACHE)), [format!("llvm-22-{arch}")]);

    build("fc quad.f90 -o app.wasm");
    let printed = folder.rove("run app.wasm").succeeds();
    assert_eq!(printed, "1.4142135623730950488016887242097 T\n");
    let mut fetched = entries(&folder.path(CACHE));
    fetched.retain(|name| !name.starts_with("fortran-"));
    fetched.sort();
    assert_eq!(
        fetched,
        [format!("llvm-22-{arch}"), format!("llvm-flang-22-{arch}")]
    );
}

/// Packs musl's files as a release of it, with `extra` at the end of one.
fn pack_musl(folder: &Folder, extra: &str) -> Vec<u8> {
    let mut copy = folder.command("cp", "-rT");
    finish(copy.arg(MUSL.unpacked().unwrap()).arg("musl")).succeeds();
    fs::write(
        folder.path("musl/VERSION"),
        folder.read("musl/VERSION") + extra,
    )
    .unwrap();
    finish(&mut folder.command("tar", "-czf musl.tar.gz musl")).succeeds();
    fs::read(folder.path("musl.tar.gz")).unwrap()
}

/// The folder's clang fails, so a set-up that gets as far as compiling has accepted the source.
#[track_caller]
fn assert_accepted(attempt: Finished) {
    attempt.fails(FAILED, "failed to compile lib/libc.a");
}

#[test]
fn a_source_is_taken_from_a_folder_only_if_it_has_the_pinned_digest() {
    let folder = Folder::with(&[]);
    llvm_with_failing(&folder, "clang");
    let set_up = || finish(&mut set_up_with_own_llvm(&folder));
    set_up().fails(
        FAILED,
        "musl-1.2.5.tar.gz in a folder, and name that in ROVE_MIRROR",
    );

    fs::create_dir(folder.path("mirror")).unwrap();
    let (upstream, debian) = ("mirror/musl-1.2.5.tar.gz", "mirror/musl_1.2.5.orig.tar.gz");
    let whole = pack_musl(&folder, "");
    fs::write(folder.path(upstream), pack_musl(&folder, "changed")).unwrap();
    fs::write(folder.path(debian), &whole[..whole.len() / 2]).unwrap();
    set_up().fails(FAILED, &format!("not {}", MUSL.digest));
    assert!(entries(&folder.path(CACHE)).is_empty());

    fs::write(folder.path(debian), whole).unwrap();
    assert_accepted(set_up());
}

#[test]
fn a_source_comes_from_debians_mirror_although_that_fails_at_first() {
    let folder = Folder::with(&[]);
    llvm_with_failing(&folder, "clang");
    let archive = pack_musl(&folder, "");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mirror = format!("http://{}/debian/", listener.local_addr().unwrap());
    let server = thread::spawn(move || {
        let whole = archive.len();
        [
            ("503 Busy", whole),
            ("200 OK", whole / 2),
            ("200 OK", whole),
        ]
        .map(|(status, sent)| {
            let mut stream = listener.accept().unwrap().0;
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let head = format!("HTTP/1.1 {status}\r\nContent-Length: {whole}\r\n\r\n");
            // Rove need not read the body of an error.
            stream
                .write_all(&[head.as_bytes(), &archive[..sent]].concat())
                .ok();
            request[0].clone()
        })
    });
    let mut command = set_up_with_own_llvm(&folder);
    command
        .env_remove("ROVE_MIRROR")
        .env("ROVE_DEBIAN_MIRROR", mirror);
    assert_accepted(finish(command.env("NO_PROXY", "127.0.0.1")));
    let request = "GET /debian/pool/main/m/musl/musl_1.2.5.orig.tar.gz HTTP/1.1";
    assert_eq!(server.join().unwrap(), [request; 3]);
}
