//! What the tests and benchmarks share.

mod postgres;
mod process;
mod rust;
mod s3;
mod service;
mod small_disk;
mod tap;
mod valve;

pub use postgres::Postgres;
pub use process::{Finished, Running, finish, wait_until};
pub use rust::build_rust_guest;
pub use s3::S3;
pub use service::Service;
pub use small_disk::{SmallDisk, fill};
pub use tap::{Piece, Tap};
pub use valve::Valve;

use rove_toolchain::Language;
use std::collections::HashMap;
use std::ffi::OsStr;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .join(path)
}

/// Where cargo has put this program's profile, such as `target/release`.
fn build_folder() -> PathBuf {
    let program = std::env::current_exe().unwrap();
    let folder = (program.ancestors()).find(|folder| folder.join("deps").is_dir());
    folder.expect("cargo built this program").into()
}

/// The binary, which cargo builds before the tests and benchmarks of its package.
pub fn rove() -> &'static str {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| build_folder().join("rove"));
    PATH.to_str().unwrap()
}

/// A folder in the build's own, for what is worth keeping from one run to the next.
pub fn scratch(name: &str) -> PathBuf {
    let folder = build_folder().join("scratch").join(name);
    std::fs::create_dir_all(&folder).unwrap();
    folder
}

pub const GUEST_FLAGS: [&str; 2] = ["-O2", "-fopenmp"];

/// `None` for a file that is not a guest's source, such as one that is only included.
pub fn language_of(source: &Path) -> Option<Language> {
    match source.extension()?.to_str()? {
        "c" => Some(Language::C),
        "cc" => Some(Language::Cxx),
        "f" | "F" | "f90" | "F90" => Some(Language::Fortran),
        _ => None,
    }
}

/// Compiles one source with OpenMP.
pub fn build_guest(source: &Path) -> PathBuf {
    build_guest_with(source, &GUEST_FLAGS)
}

/// Compiles one source as `rove cc` or `rove fc` would, once in each process. The module has its stem.
pub fn build_guest_with(source: &Path, flags: &[&str]) -> PathBuf {
    type Build = Arc<OnceLock<PathBuf>>;
    static BUILDS: LazyLock<Mutex<HashMap<u64, Build>>> = LazyLock::new(Mutex::default);

    let mut hasher = DefaultHasher::new();
    (source, flags).hash(&mut hasher);
    let key = hasher.finish();
    let build = Arc::clone(BUILDS.lock().unwrap().entry(key).or_default());
    let module = build.get_or_init(|| {
        let folder = scratch(&format!("guests/{key:016x}"));
        let name = Path::new(source.file_name().unwrap()).with_extension("wasm");
        // Another process may be reading the module, so it is replaced whole.
        let draft = tempfile::tempdir_in(&folder).unwrap();
        let output = draft.path().join(&name);
        let language = language_of(source).expect("a guest is in C, C++ or Fortran");
        let mut files = vec![source.as_os_str(), OsStr::new("-o"), output.as_os_str()];
        if language == Language::Fortran {
            files.extend([OsStr::new("-J"), draft.path().as_os_str()]);
        }
        rove_toolchain::compile(language, flags.iter().map(OsStr::new).chain(files))
            .unwrap_or_else(|error| panic!("{} does not build: {error:#}", source.display()));
        std::fs::rename(output, folder.join(&name)).unwrap();
        folder.join(name)
    });
    module.clone()
}
