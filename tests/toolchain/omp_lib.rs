//! Fortran's OpenMP API, in each way in which a program may get at it.

use rove_test_cli::toolchain::Folder;

#[test]
fn the_module_the_include_file_and_plain_externals_work_with_any_default_kinds() {
    let folder = Folder::copy_of("tests/toolchain/omp_lib");
    for flags in [
        "-O1",
        "-fdefault-integer-8 -fdefault-real-8",
        "-fno-underscoring",
    ] {
        let built = folder.rove(&format!(
            "fc -fopenmp {flags} module.F90 old.f declared.f -o app"
        ));
        assert!(!built.stderr.contains("warning"), "{built:?}");
        built.succeeds();
        assert_eq!(folder.rove("run app --threads 3").succeeds(), "right\n");
    }
}

#[test]
fn what_is_missing_is_refused_by_name() {
    let affinity = "use omp_lib\ncall omp_display_affinity('')\nend\n";
    let reduction = "!$omp taskloop reduction(+: n)\ndo i = 1, 9\nn = n + i\nend do\nend\n";
    let folder = Folder::with(&[("affinity.f90", affinity), ("reduction.f90", reduction)]);
    (folder.rove("fc -fopenmp affinity.f90")).fails(1, "`omp_display_affinity_` is not available");
    (folder.rove("fc -fopenmp reduction.f90")).fails(1, "Unhandled clause reduction");
}
