//! Calls that all ranks of a communicator make together.

use std::ptr::null_mut;

use super::data::{bytes, bytes_mut, item_bytes};
use super::error::check;
use super::ffi::{self, BYTE, IN_PLACE};
use super::{Communicator, Data, Error, ErrorKind, Operation, Result};

/// Every rank must make the same collective calls, in the same order and with the same `root`.
///
/// A buffer for all ranks has their parts one after another, in the order of the ranks, and nothing
/// more. The parts are equally long, but in the `_varying` forms, where `counts` gives their lengths.
/// What only the root uses is ignored on other ranks, and may be empty there.
///
#[doc = example_on_rove!()]
/// # rove_guest::mpi::run(|world| {
/// let mine = vec![0.5; world.rank() + 1];
/// let mut counts = vec![0; world.size()];
/// world.all_gather(&mine.len(), &mut counts)?;
/// let mut all = vec![0.0; counts.iter().sum()];
/// world.all_gather_varying(&mine, &mut all, &counts)?;
/// assert!(all.iter().all(|&value| value == 0.5));
/// # rove_guest::mpi::Result::<()>::Ok(()) }).unwrap();
/// ```
impl Communicator<'_> {
    /// Returns once every rank has called it.
    pub fn barrier(&self) -> Result<()> {
        // SAFETY: it takes only a number.
        check(unsafe { ffi::MPI_Barrier(self.handle) })
    }

    /// Copies the root's `data` over everyone else's.
    pub fn broadcast<D: Data + ?Sized>(&self, data: &mut D, root: usize) -> Result<()> {
        let ((data, length), root) = (bytes_mut(data.items_mut()), self.member(root)?);
        // SAFETY: the buffer is borrowed until the call returns, and any bytes suit it.
        check(unsafe { ffi::MPI_Bcast(data, length, BYTE, root, self.handle) })
    }

    /// Puts each rank's `part` in the root's `all`.
    pub fn gather<D: Data + ?Sized>(
        &self,
        part: &D,
        all: &mut [D::Item],
        root: usize,
    ) -> Result<()> {
        let part = part.items();
        if self.rank() == root {
            self.holds_equal_parts(all, part)?;
        }
        let ((part, each), (all, _), root) = (bytes(part), bytes_mut(all), self.member(root)?);
        // SAFETY: `all` has room for every part, where it is used.
        check(unsafe { ffi::MPI_Gather(part, each, BYTE, all, each, BYTE, root, self.handle) })
    }

    /// Puts each rank's `part` in everyone's `all`.
    pub fn all_gather<D: Data + ?Sized>(&self, part: &D, all: &mut [D::Item]) -> Result<()> {
        let part = part.items();
        self.holds_equal_parts(all, part)?;
        let ((part, each), (all, _)) = (bytes(part), bytes_mut(all));
        // SAFETY: `all` has room for every part.
        check(unsafe { ffi::MPI_Allgather(part, each, BYTE, all, each, BYTE, self.handle) })
    }

    /// Gives each rank its `part` of the root's `all`.
    pub fn scatter<D: Data + ?Sized>(
        &self,
        all: &[D::Item],
        part: &mut D,
        root: usize,
    ) -> Result<()> {
        let part = part.items_mut();
        if self.rank() == root {
            self.holds_equal_parts(all, part)?;
        }
        let ((all, _), (part, each), root) = (bytes(all), bytes_mut(part), self.member(root)?);
        // SAFETY: `all` holds every part, where it is used.
        check(unsafe { ffi::MPI_Scatter(all, each, BYTE, part, each, BYTE, root, self.handle) })
    }

    /// Gives each rank its part of `sent`, and puts each rank's part for this one in `received`.
    pub fn all_to_all<D: Data + ?Sized>(&self, sent: &D, received: &mut [D::Item]) -> Result<()> {
        let sent = sent.items();
        let part = &sent[..sent.len() / self.size()];
        self.holds_equal_parts(sent, part)?;
        self.holds_equal_parts(received, part)?;
        let ((sent, _), (received, _), (_, each)) = (bytes(sent), bytes_mut(received), bytes(part));
        // SAFETY: both buffers hold a part for every rank.
        check(unsafe { ffi::MPI_Alltoall(sent, each, BYTE, received, each, BYTE, self.handle) })
    }

    /// [`gather`](Self::gather), with parts of different lengths.
    pub fn gather_varying<D: Data + ?Sized>(
        &self,
        part: &D,
        all: &mut [D::Item],
        counts: &[usize],
        root: usize,
    ) -> Result<()> {
        let parts = self.roots_parts(all, counts, root)?;
        let ((part, length), (all, _)) = (bytes(part.items()), bytes_mut(all));
        let ([lengths, starts], root) = (parts.arrays(), self.member(root)?);
        // SAFETY: the parts lie in `all`, where it is used.
        check(unsafe {
            ffi::MPI_Gatherv(
                part,
                length,
                BYTE,
                all,
                lengths,
                starts,
                BYTE,
                root,
                self.handle,
            )
        })
    }

    /// [`all_gather`](Self::all_gather), with parts of different lengths.
    pub fn all_gather_varying<D: Data + ?Sized>(
        &self,
        part: &D,
        all: &mut [D::Item],
        counts: &[usize],
    ) -> Result<()> {
        let parts = self.parts(all, counts)?;
        let ((part, length), (all, _)) = (bytes(part.items()), bytes_mut(all));
        let [lengths, starts] = parts.arrays();
        // SAFETY: the parts lie in `all`.
        check(unsafe {
            ffi::MPI_Allgatherv(part, length, BYTE, all, lengths, starts, BYTE, self.handle)
        })
    }

    /// [`scatter`](Self::scatter), with parts of different lengths.
    pub fn scatter_varying<D: Data + ?Sized>(
        &self,
        all: &[D::Item],
        counts: &[usize],
        part: &mut D,
        root: usize,
    ) -> Result<()> {
        let parts = self.roots_parts(all, counts, root)?;
        let ((all, _), (part, length)) = (bytes(all), bytes_mut(part.items_mut()));
        let ([lengths, starts], root) = (parts.arrays(), self.member(root)?);
        // SAFETY: the parts lie in `all`, where it is used.
        check(unsafe {
            ffi::MPI_Scatterv(
                all,
                lengths,
                starts,
                BYTE,
                part,
                length,
                BYTE,
                root,
                self.handle,
            )
        })
    }

    /// [`all_to_all`](Self::all_to_all), with parts of different lengths.
    pub fn all_to_all_varying<D: Data + ?Sized>(
        &self,
        sent: &D,
        sent_counts: &[usize],
        received: &mut [D::Item],
        received_counts: &[usize],
    ) -> Result<()> {
        let sent = sent.items();
        let parts = (
            self.parts(sent, sent_counts)?,
            self.parts(received, received_counts)?,
        );
        let ([sent_lengths, sent_starts], [lengths, starts]) = (parts.0.arrays(), parts.1.arrays());
        let ((sent, _), (received, _), comm) = (bytes(sent), bytes_mut(received), self.handle);
        // SAFETY: the parts lie in their buffers.
        check(unsafe {
            ffi::MPI_Alltoallv(
                sent,
                sent_lengths,
                sent_starts,
                BYTE,
                received,
                lengths,
                starts,
                BYTE,
                comm,
            )
        })
    }

    /// Combines all ranks' `data`, item by item, into the root's. The others' stays as it is.
    pub fn reduce<D: Data + ?Sized>(
        &self,
        data: &mut D,
        operation: impl Operation<D::Item>,
        root: usize,
    ) -> Result<()> {
        let ((data, count), (kind, op)) = (counted(data), operation.handles());
        let (sent, result) = match self.rank() == root {
            true => (IN_PLACE, data),
            false => (data.cast_const(), null_mut()),
        };
        let root = self.member(root)?;
        // SAFETY: the buffer holds `count` of the operation's values.
        check(unsafe { ffi::MPI_Reduce(sent, result, count, kind, op, root, self.handle) })
    }

    /// Combines all ranks' `data`, item by item, into everyone's. The bits do not depend on where
    /// the ranks run.
    #[inline]
    pub fn all_reduce<D: Data + ?Sized>(
        &self,
        data: &mut D,
        operation: impl Operation<D::Item>,
    ) -> Result<()> {
        let ((data, count), (kind, op)) = (counted(data), operation.handles());
        // SAFETY: the buffer holds `count` of the operation's values.
        check(unsafe { ffi::MPI_Allreduce(IN_PLACE, data, count, kind, op, self.handle) })
    }

    /// [`all_reduce`](Self::all_reduce), with the result in a buffer of its own.
    #[inline]
    pub fn all_reduce_into<D: Data + ?Sized>(
        &self,
        data: &D,
        result: &mut D,
        operation: impl Operation<D::Item>,
    ) -> Result<()> {
        let (data, result) = (data.items(), result.items_mut());
        has_length(result, data.len() as u64)?;
        let ((data, _), (result, count), (kind, op)) =
            (bytes(data), counted(result), operation.handles());
        // SAFETY: both buffers hold `count` of the operation's values.
        check(unsafe { ffi::MPI_Allreduce(data, result, count, kind, op, self.handle) })
    }

    /// Replaces each rank's `data` by the combination of the lower ranks' and its own.
    pub fn scan<D: Data + ?Sized>(
        &self,
        data: &mut D,
        operation: impl Operation<D::Item>,
    ) -> Result<()> {
        let ((data, count), (kind, op)) = (counted(data), operation.handles());
        // SAFETY: the buffer holds `count` of the operation's values.
        check(unsafe { ffi::MPI_Scan(IN_PLACE, data, count, kind, op, self.handle) })
    }

    /// Replaces each rank's `data` by the combination of the lower ranks' alone. Rank 0's stays.
    pub fn exclusive_scan<D: Data + ?Sized>(
        &self,
        data: &mut D,
        operation: impl Operation<D::Item>,
    ) -> Result<()> {
        let ((data, count), (kind, op)) = (counted(data), operation.handles());
        // SAFETY: the buffer holds `count` of the operation's values.
        check(unsafe { ffi::MPI_Exscan(IN_PLACE, data, count, kind, op, self.handle) })
    }

    /// Combines everyone's `all`, item by item, and gives each rank its `part` of the result.
    pub fn reduce_scatter<D: Data + ?Sized>(
        &self,
        all: &[D::Item],
        part: &mut D,
        operation: impl Operation<D::Item>,
    ) -> Result<()> {
        let part = part.items_mut();
        self.holds_equal_parts(all, part)?;
        let ((all, _), (part, count), (kind, op)) =
            (bytes(all), counted(part), operation.handles());
        // SAFETY: `part` holds `count` of the operation's values, and `all` as many for every rank.
        check(unsafe { ffi::MPI_Reduce_scatter_block(all, part, count, kind, op, self.handle) })
    }

    fn holds_equal_parts<T>(&self, all: &[T], part: &[T]) -> Result<()> {
        has_length(all, self.size() as u64 * part.len() as u64)
    }

    fn parts<T>(&self, all: &[T], counts: &[usize]) -> Result<Parts> {
        let (given, size) = (counts.len(), self.size());
        if given != size {
            let message = format_args!("there are {given} counts for {size} ranks");
            return Err(Error::new(ErrorKind::Count, message));
        }
        has_length(all, counts.iter().map(|&count| count as u64).sum())?;
        let (mut parts, mut start) = (Parts::default(), 0);
        for length in counts
            .iter()
            .map(|count| (count * item_bytes::<T>()) as i32)
        {
            parts.lengths.push(length);
            parts.starts.push(start);
            start += length;
        }
        Ok(parts)
    }

    fn roots_parts<T>(&self, all: &[T], counts: &[usize], root: usize) -> Result<Parts> {
        match self.rank() == root {
            true => self.parts(all, counts),
            false => Ok(Parts::default()),
        }
    }
}

fn has_length<T>(all: &[T], needed: u64) -> Result<()> {
    let length = all.len();
    if length as u64 != needed {
        let message = format_args!("the buffer has {length} items, but the call needs {needed}");
        return Err(Error::new(ErrorKind::Count, message));
    }
    Ok(())
}

/// A buffer, and how many items it has.
#[inline]
pub(super) fn counted<D: Data + ?Sized>(data: &mut D) -> (ffi::Out, i32) {
    let items = data.items_mut();
    let count = items.len() as i32;
    (bytes_mut(items).0, count)
}

/// Where each rank's part of a buffer lies, in bytes.
#[derive(Default)]
struct Parts {
    lengths: Vec<i32>,
    starts: Vec<i32>,
}

impl Parts {
    fn arrays(&self) -> [*const i32; 2] {
        [self.lengths.as_ptr(), self.starts.as_ptr()]
    }
}
