//! The BLAS and LAPACK on one thread, beside the system's OpenBLAS with the kernels that it picks for this host.

use rove_test_engine::measure::{alternate, compare, parse, run_native};
use rove_test_support::{build_guest_with, repository, rove, scratch};
use std::process::Command;

const ROUNDS: usize = 5;
const DGEMM_AT_MOST: f64 = 2.5;

pub fn beside_openblas() {
    let source = repository("tests/bench/guests/dense.c");
    let module = build_guest_with(&source, &["-O2", "-lopenblas"]);
    let program = scratch("native").join("dense");
    let mut compiler = Command::new("gcc");
    run_native(
        compiler
            .args(["-O2", "-o"])
            .args([&program, &source])
            .arg("-lopenblas"),
    );

    for (part, at_most) in [("dgemm", Some(DGEMM_AT_MOST)), ("others", None)] {
        let times = |command: &mut Command| parse(&run_native(command.arg(part)).0);
        let own = || {
            times(
                Command::new(rove())
                    .arg("run")
                    .arg(&module)
                    .args(["--cores", "1", "--"]),
            )
        };
        let native = || times(Command::new(&program).env("OPENBLAS_NUM_THREADS", "1"));
        let times = alternate(ROUNDS, [&own, &native, &native]);
        compare(
            &format!("{part} ÷ native OpenBLAS, on one thread"),
            times.each_ref(),
            at_most,
        );
    }
}
