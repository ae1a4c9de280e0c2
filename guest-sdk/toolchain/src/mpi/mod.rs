//! MPI's interfaces for C and Fortran, written from one description of its calls: `calls.txt`.

mod c;
mod constants;
mod description;
mod fortran;
mod glue;

use crate::fortran::{Library, embedded};

pub use c::{RENAMING_HEADER, headers, name_in_c, with_public_names};
pub use glue::parameters_with_any_buffer;

/// `mpif.h`, the modules and the code behind them.
pub fn fortran_library() -> Library {
    let written = [
        ("include/mpif.h", fortran::include_file()),
        ("mpi_f08_types.f90", fortran::types_module()),
        ("mpi_module.f90", fortran::mpi_module()),
        ("mpi_f08.f90", fortran::f08_module()),
        ("calls.h", glue::source()),
    ];
    let mut files = embedded("mpi");
    files.extend(written.map(|(path, text)| (path.into(), text.into())));
    Library {
        name: "mpi",
        files,
        is_intrinsic: false,
    }
}
