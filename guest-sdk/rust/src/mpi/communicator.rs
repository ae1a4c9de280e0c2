//! Groups of ranks.

use std::marker::PhantomData;

use super::error::check;
use super::{Error, ErrorKind, Result, ffi};

/// A group of ranks, whose messages and collective calls are apart from every other group's.
///
/// One that is made from another borrows it, so none outlives MPI, or a change of the world:
///
/// ```compile_fail
/// # use rove_guest::mpi;
/// let escaped = mpi::run(|world| world.duplicate());
/// ```
#[derive(Debug)]
pub struct Communicator<'parent> {
    pub(super) handle: ffi::Handle,
    rank: usize,
    size: usize,
    is_owned: bool,
    parent: PhantomData<&'parent ()>,
}

impl Communicator<'_> {
    /// One that MPI frees by itself.
    pub(super) fn borrowed(handle: ffi::Handle) -> Result<Self> {
        let (mut rank, mut size) = (0, 0);
        // SAFETY: the results have their places, and MPI checks handles.
        unsafe {
            check(ffi::MPI_Comm_set_errhandler(handle, ffi::ERRORS_RETURN))?;
            check(ffi::MPI_Comm_rank(handle, &mut rank))?;
            check(ffi::MPI_Comm_size(handle, &mut size))?;
        }
        Ok(Communicator {
            handle,
            rank: rank as usize,
            size: size as usize,
            is_owned: false,
            parent: PhantomData,
        })
    }

    fn owned(handle: ffi::Handle) -> Result<Self> {
        let mut new = Self::borrowed(handle)?;
        new.is_owned = true;
        Ok(new)
    }

    pub(super) fn owned_if_any(handle: ffi::Handle) -> Result<Option<Self>> {
        (handle != ffi::NULL)
            .then(|| Self::owned(handle))
            .transpose()
    }

    /// The caller's number in the group, from 0.
    #[inline]
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// How many ranks the group has.
    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    /// The same ranks, with messages of their own. Every rank must call it.
    pub fn duplicate(&self) -> Result<Communicator<'_>> {
        let mut handle = ffi::NULL;
        // SAFETY: the result has its place.
        check(unsafe { ffi::MPI_Comm_dup(self.handle, &mut handle) })?;
        Communicator::owned(handle)
    }

    /// The ranks that give the same `colour`, ordered by `key` and then as here. Every rank must call
    /// it; one whose colour is `None` joins no group.
    pub fn split(&self, colour: Option<u32>, key: i32) -> Result<Option<Communicator<'_>>> {
        let colour = colour.map_or(Ok(ffi::UNDEFINED), |colour| label("colour", colour))?;
        let mut handle = ffi::NULL;
        // SAFETY: the result has its place.
        check(unsafe { ffi::MPI_Comm_split(self.handle, colour, key, &mut handle) })?;
        Communicator::owned_if_any(handle)
    }

    /// Ends the whole job at once, with this exit code.
    pub fn abort(&self, exit_code: u8) -> ! {
        // SAFETY: it takes only numbers.
        unsafe { ffi::MPI_Abort(self.handle, exit_code.into()) };
        unreachable!("MPI_Abort has returned")
    }

    /// Checked here, since a large number would turn into one of MPI's negative wildcards.
    #[inline]
    pub(super) fn member(&self, rank: usize) -> Result<i32> {
        let size = self.size;
        if rank >= size {
            let message = format_args!("there is no rank {rank} among {size}");
            return Err(Error::new(ErrorKind::Rank, message));
        }
        Ok(rank as i32)
    }
}

/// A tag or a colour, as MPI takes it.
#[inline]
pub(super) fn label(what: &str, value: u32) -> Result<i32> {
    i32::try_from(value).map_err(|_| {
        let message = format_args!("the {what} {value} is above {}", i32::MAX);
        Error::new(ErrorKind::Argument, message)
    })
}

impl Drop for Communicator<'_> {
    fn drop(&mut self) {
        if self.is_owned {
            // SAFETY: the handle is this value's alone.
            unsafe { ffi::MPI_Comm_free(&mut self.handle) };
        }
    }
}
