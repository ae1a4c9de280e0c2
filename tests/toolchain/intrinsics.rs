//! x86's intrinsics, beside the processor itself.

use rove_test_cli::toolchain::Folder;

fn sources() -> Folder {
    Folder::copy_of("tests/toolchain/intrinsics")
}

/// The lines that a program prints natively and as a guest, each sorted.
#[cfg(target_arch = "x86_64")]
fn on_both(native_compiler: &str, compiler: &str, source: &str) -> [Vec<String>; 2] {
    use rove_test_support::finish;
    let folder = sources();
    let flags = format!("-O1 -mavx2 -mfma -ffp-contract=off {source} -lm -o");
    finish(&mut folder.command(native_compiler, &format!("{flags} native"))).succeeds();
    let built = folder.rove(&format!("{compiler} -Wall -Werror {flags} guest.wasm"));
    built.succeeds();
    let native = finish(&mut folder.command(folder.path("native"), ""));
    [native, folder.rove("run guest.wasm")].map(|run| {
        let mut lines: Vec<_> = run.succeeds().lines().map(String::from).collect();
        lines.sort();
        lines
    })
}

#[test]
#[cfg(target_arch = "x86_64")]
fn every_intrinsic_gives_the_processors_bits_in_every_rounding_mode() {
    let [native, guest] = on_both("gcc", "cc", "all.c");
    assert!(native.len() > 900 && native.len() == guest.len());
    let wrong: Vec<_> = native.iter().zip(&guest).filter(|(a, b)| a != b).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_vector_types_and_the_control_register_behave_as_natively() {
    let [native, guest] = on_both("g++", "c++", "usage.cc");
    assert_eq!(guest, native);
}

#[test]
fn flags_define_the_macros_and_cpuid_names_what_is_fast() {
    let folder = sources();
    for (flags, macros) in [
        ("-msse4.1 -mno-sse4.1", " SSE2"),
        ("-march=native -msse4", " SSE2 SSE4.1"),
        ("-mavx2 -mfma -msse2", " SSE2 SSE4.1 AVX2"),
    ] {
        let built = folder.rove(&format!("cc {flags} dispatch.c -o dispatch.wasm"));
        built.succeeds();
        assert_eq!(
            folder.rove("run dispatch.wasm").succeeds(),
            format!("line 18: sse2 1, sse4.1 1, avx2 1, fma 0, avx512 0;{macros}")
        );
    }
    let defined = folder.rove("cc -march=native -dM -E dispatch.c").succeeds();
    assert!(!defined.contains("__SSE"));
}

#[test]
fn a_mode_that_cannot_be_set_says_so_once_and_reads_as_off() {
    let source = "#include <xmmintrin.h>\nint main(void) { for (int i = 0; i < 2; i++) \
                  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON); return _MM_GET_FLUSH_ZERO_MODE() != 0; }";
    let folder = Folder::with(&[("flush.c", source)]);
    folder.rove("cc flush.c -o flush.wasm").succeeds();
    let run = folder.rove("run flush.wasm");
    assert_eq!(run.stderr.matches("subnormal numbers are kept").count(), 1);
    run.succeeds();
}
