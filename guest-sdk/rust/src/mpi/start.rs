//! Starting and ending MPI.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, Ordering};

use super::error::check;
use super::{Communicator, Error, ErrorKind, Result, ffi};

/// Starts MPI, runs `work` with the communicator of all ranks, and ends MPI. It can be called once.
///
/// If `work` fails, MPI is left as it is, since other ranks may be waiting for this one. Return the
/// error from `main`, and the whole job ends.
pub fn run<T, E: From<Error>>(work: impl FnOnce(&Communicator) -> Result<T, E>) -> Result<T, E> {
    // SAFETY: MPI needs no arguments of the program.
    start(|| unsafe {
        ffi::MPI_Init_thread(null_mut(), null_mut(), ffi::THREAD_MULTIPLE, &mut 0)
    })?;
    finish(work(&Communicator::borrowed(ffi::COMM_WORLD)?))
}

pub(super) fn start(initialize: impl FnOnce() -> i32) -> Result<()> {
    static STARTED: AtomicBool = AtomicBool::new(false);
    if !cfg!(target_os = "wasi") {
        let cure =
            "a native build has no MPI: build with `rove cargo`, and start with `rove run -n N`";
        return Err(Error::new(ErrorKind::Unavailable, cure));
    }
    if STARTED.swap(true, Ordering::Relaxed) {
        return Err(Error::new(
            ErrorKind::Unavailable,
            "MPI can be started only once",
        ));
    }
    check(initialize())?;
    // Errors that belong to no communicator go to one of these.
    Communicator::borrowed(ffi::COMM_WORLD).and(Communicator::borrowed(ffi::COMM_SELF))?;
    Ok(())
}

pub(super) fn finish<T, E: From<Error>>(result: Result<T, E>) -> Result<T, E> {
    let value = result?;
    // SAFETY: all that could use MPI has borrowed the world, and so is gone.
    check(unsafe { ffi::MPI_Finalize() })?;
    Ok(value)
}

#[cfg(all(test, not(target_os = "wasi")))]
mod tests {
    use crate::mpi::{ErrorKind, Result, run, run_elastic};

    #[test]
    fn a_native_build_says_that_it_has_no_mpi() {
        let results: [Result<()>; 2] = [run(|_| panic!()), run_elastic(|_| panic!())];
        for error in results.map(Result::unwrap_err) {
            assert_eq!(error.kind(), ErrorKind::Unavailable);
            assert!(error.to_string().contains("build with `rove cargo`"));
        }
    }
}
