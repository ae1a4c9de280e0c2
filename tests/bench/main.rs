//! The runtime's speed, beside its peers. Arguments choose sections by name. It needs two idle cores.

mod blas;
mod mpi;
mod native;
mod openmp;
mod size;
mod steering;

const SECTIONS: &[(&str, fn())] = &[
    ("stop", steering::stop),
    ("grow", steering::grow),
    ("start", native::start),
    ("kernels", native::kernels),
    ("samples", openmp::samples),
    ("constructs", openmp::constructs),
    ("malloc", openmp::allocation),
    ("mpi", mpi::beside_open_mpi),
    ("halo", mpi::halo),
    ("writes", mpi::writes),
    ("mpi-io", mpi::files),
    ("rust", mpi::rust_beside_c),
    ("bindings", mpi::fortran_beside_c),
    ("blas", blas::beside_openblas),
    ("memory", size::own_memory),
    ("tenfold", size::tenfold),
];

fn main() {
    let chosen: Vec<String> = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    for &(name, section) in SECTIONS {
        if chosen.is_empty() || chosen.iter().any(|word| word == name) {
            section();
        }
    }
}
