//! `-lblas` and `-llapack`: their results, whose definition wins, and how build systems find them.

use std::fs;

use rove_test_cli::toolchain::Folder;
use rove_test_support::{finish, rove};

fn project() -> Folder {
    Folder::copy_of("tests/toolchain/blas")
}

#[test]
fn the_kernels_agree_with_plain_loops() {
    let folder = project();
    folder
        .rove("c++ -O1 kernels.cc -lopenblas -o kernels")
        .succeeds();
    assert_eq!(folder.rove("run kernels --threads 3").succeeds(), "right\n");
}

#[test]
fn c_calls_lapack_and_a_second_link_is_silent() {
    let folder = project();
    let link = || folder.rove("cc -fopenmp solve.c -llapacke -llapack -lcblas -lblas -o solve");
    link().succeeds();
    assert_eq!(link().stderr, "");
    assert_eq!(folder.rove("run solve").succeeds(), "solved\n");
}

#[test]
fn fortran_calls_both_and_has_its_own_xerbla() {
    let folder = project();
    folder
        .rove("fc solve.f90 -llapack -lblas -o solve")
        .succeeds();
    assert_eq!(folder.rove("run solve").succeeds(), "DGESV 4\nDGEMV 1\n");
}

const SCALES: &str = "#include <stdio.h>
void dscal_(), drscl_();
int main(void) {
    double x = 12;
    SCALE(&(int){1}, &(double){4}, &x, &(int){1});
    printf(\"%g\\n\", x);
}";
const OWN_DSCAL: &str =
    "void dscal_(int *n, double *alpha, double *x, int *step) { *x = -*alpha; }";

#[test]
fn the_users_own_routine_or_library_wins() {
    let folder = Folder::with(&[("main.c", SCALES), ("own.c", OWN_DSCAL)]);
    folder.rove("cc -c own.c").succeeds();
    for archive in ["libblas.a", "libown.a"] {
        finish(&mut folder.command("ar", &format!("crs {archive} own.o"))).succeeds();
    }
    // LAPACK's drscl divides by calling dscal.
    for (routine, inputs, printed) in [
        ("dscal_", "-lblas", "48\n"),
        ("dscal_", "-l:libblas.a", "48\n"),
        ("dscal_", "-L. -lblas", "-4\n"),
        ("dscal_", "-lblas libown.a", "-4\n"),
        ("drscl_", "-llapack", "3\n"),
        ("drscl_", "own.o -llapack -lblas", "-0.25\n"),
        ("drscl_", "-L. -llapack -lblas", "-0.25\n"),
    ] {
        folder
            .rove(&format!("cc -w -DSCALE={routine} main.c {inputs}"))
            .succeeds();
        assert_eq!(folder.rove("run a.out").succeeds(), printed, "{inputs}");
    }
}

#[test]
fn a_routine_can_be_replaced_without_the_others_in_its_file() {
    let source = "#include <cblas.h>
    double dlamch_(void) { return 2; }
    void openblas_set_num_threads(int threads) {}
    double dlamc3_(double *, double *);
    int main(void) {
        double x = dlamch_(), square;
        cblas_dsyrk(CblasColMajor, CblasUpper, CblasNoTrans, 1, 1, 1, &x, 1, 0, &square, 1);
        return dlamc3_(&x, &square);
    }";
    let folder = Folder::with(&[("main.c", source)]);
    folder.rove("cc main.c -llapack").succeeds();
    assert_eq!(folder.rove("run a.out").code, Some(6));
}

#[test]
fn the_hosts_library_and_a_shared_one_bring_roves() {
    let folder = Folder::with(&[("main.c", SCALES), ("own.c", OWN_DSCAL)]);
    finish(&mut folder.command("gcc", "-shared own.c -o libopenblas.so.0")).succeeds();
    folder
        .rove("cc -w -DSCALE=dscal_ -shared main.c libopenblas.so.0 -o libmain.so")
        .succeeds();
    folder.rove("cc -L. -lmain").succeeds();
    assert_eq!(folder.rove("run a.out").succeeds(), "48\n");
}

#[test]
fn a_program_that_calls_only_the_blas_compiles_only_that() {
    let folder = Folder::with(&[("main.c", SCALES)]);
    let cache = folder.path("cache/toolchain");
    let others = ["flang", "fortran", "openblas-objects", "lapack-objects"];
    crate::setup::borrow_entries(rove_toolchain::Language::C, &cache, &others);
    let mut link = folder.command(rove(), "cc -w -DSCALE=dscal_ main.c -lopenblas");
    let linked = finish(link.env("ROVE_CACHE", folder.path("cache")));
    assert!(linked.stderr.contains("compiling the routines of OpenBLAS"));
    linked.succeeds();

    let mut made = crate::setup::entries(&cache);
    made.retain(|name| others.iter().any(|start| name.starts_with(start)));
    assert_eq!(made.len(), 1, "{made:?}");
    let objects = fs::read_dir(cache.join(&made[0])).unwrap();
    assert_eq!(objects.count(), ["dscal", "dscal_k"].len());
}

#[test]
fn cmake_finds_them_with_the_toolchain_file_and_without() {
    let folder = project();
    let toolchain = folder.rove("setup --cmake").succeeds();
    let prefix = rove_toolchain::BlasPrefix::ensure().unwrap();
    let with_file = format!("-DCMAKE_TOOLCHAIN_FILE={}", toolchain.trim_end());
    for (build, setting) in [
        ("with", &*with_file),
        ("without", "-DCMAKE_C_COMPILER=rove-cc"),
    ] {
        let found = finish(folder.on_path(&format!("cmake -B {build}")).arg(setting)).succeeds();
        let expected = format!("LAPACK is {}/", prefix.libraries().display());
        assert!(found.contains(&expected), "{found}");
        finish(&mut folder.on_path(&format!("cmake --build {build}"))).succeeds();
        finish(&mut folder.on_path(&format!("ctest --test-dir {build}"))).succeeds();
    }
}

#[test]
fn the_probes_of_autoconf_get_true_answers() {
    let folder = project();
    for words in ["autoconf", "./configure CC=rove-cc"] {
        finish(&mut folder.on_path(words)).succeeds();
    }
}

#[test]
fn meson_finds_them() {
    let folder = project();
    let packages = folder.rove("setup --pkg-config").succeeds();
    for words in [
        "meson setup build",
        "meson test -C build --timeout-multiplier 0",
    ] {
        let mut command = folder.on_path(words);
        command.env("PKG_CONFIG_PATH", packages.trim_end());
        finish(command.env("CC", "rove-cc")).succeeds();
    }
}
