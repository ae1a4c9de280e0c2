//! MPI's interfaces for C and Fortran, written from one description of its calls: `calls.txt`.

mod c;
#[allow(dead_code)]
mod description;

pub use c::{RENAMING_HEADER, headers, name_in_c, with_public_names};
