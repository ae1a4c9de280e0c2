//! Messages from one rank to another.

use std::mem::MaybeUninit;
use std::slice;

use super::communicator::label;
use super::data::{bytes, bytes_mut, item_bytes};
use super::error::check;
use super::ffi::{self, BYTE};
use super::{Communicator, Data, Error, ErrorKind, Plain, Result};

/// In place of a rank to receive from.
pub const ANY_SOURCE: Option<usize> = None;
/// In place of a tag to receive.
pub const ANY_TAG: Option<u32> = None;

/// Describes a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// The rank that sent it.
    pub source: usize,
    /// The tag that it was sent with.
    pub tag: u32,
    /// Its length.
    pub bytes: usize,
}

impl Status {
    /// How many whole items of the type `T` the message holds.
    pub fn count<T: Plain>(&self) -> usize {
        self.bytes / item_bytes::<T>()
    }

    #[inline]
    fn from_mpi(status: &ffi::Status) -> Status {
        Status {
            source: status.source as usize,
            tag: status.tag as u32,
            bytes: status.bytes,
        }
    }

    /// A message that ends in the middle of an item was sent as another type.
    #[inline]
    pub(super) fn of_items<T: Plain>(status: &ffi::Status) -> Result<Status> {
        let status = Status::from_mpi(status);
        match status.bytes % item_bytes::<T>() {
            0 => Ok(status),
            _ => Err(status.is_not::<T>("a whole number of")),
        }
    }

    #[cold]
    fn is_not<T>(&self, amount: &str) -> Error {
        let (Status { source, bytes, .. }, name) = (self, std::any::type_name::<T>());
        let message =
            format_args!("rank {source} sent {bytes} bytes, which is not {amount} `{name}`");
        Error::new(ErrorKind::Count, message)
    }
}

/// Messages between two ranks arrive in the order in which they were sent. A receiver chooses by
/// source and tag, either of which may be left open with [`ANY_SOURCE`] and [`ANY_TAG`].
impl Communicator<'_> {
    /// Returns once `data` may be changed, which for a large message is when it has been received.
    #[inline]
    pub fn send<D: Data + ?Sized>(&self, data: &D, to: usize, tag: u32) -> Result<()> {
        let ((data, length), (to, tag)) = (bytes(data.items()), self.address(to, tag)?);
        // SAFETY: the buffer is borrowed until the call returns.
        check(unsafe { ffi::MPI_Send(data, length, BYTE, to, tag, self.handle) })
    }

    /// Returns only once the other rank has begun to receive.
    pub fn send_synchronously<D: Data + ?Sized>(
        &self,
        data: &D,
        to: usize,
        tag: u32,
    ) -> Result<()> {
        let ((data, length), (to, tag)) = (bytes(data.items()), self.address(to, tag)?);
        // SAFETY: the buffer is borrowed until the call returns.
        check(unsafe { ffi::MPI_Ssend(data, length, BYTE, to, tag, self.handle) })
    }

    /// Waits for a message, and puts it at the start of `data`. A longer one is an error.
    #[inline]
    pub fn receive_into<D: Data + ?Sized>(
        &self,
        data: &mut D,
        from: impl Into<Option<usize>>,
        tag: impl Into<Option<u32>>,
    ) -> Result<Status> {
        let (from, tag) = self.pattern(from.into(), tag.into())?;
        let ((data, length), mut status) = (bytes_mut(data.items_mut()), ffi::Status::default());
        // SAFETY: the buffer is borrowed until the call returns, and any bytes suit it.
        check(unsafe { ffi::MPI_Recv(data, length, BYTE, from, tag, self.handle, &mut status) })?;
        Status::of_items::<D::Item>(&status)
    }

    /// Waits for a message of exactly one value.
    pub fn receive<T: Plain>(
        &self,
        from: impl Into<Option<usize>>,
        tag: impl Into<Option<u32>>,
    ) -> Result<(T, Status)> {
        // SAFETY: any bits are a value.
        let mut value: T = unsafe { MaybeUninit::zeroed().assume_init() };
        match self.receive_into(slice::from_mut(&mut value), from, tag)? {
            status if status.bytes == 0 => Err(status.is_not::<T>("one")),
            status => Ok((value, status)),
        }
    }

    /// Waits for a message of any length.
    pub fn receive_vec<T: Plain>(
        &self,
        from: impl Into<Option<usize>>,
        tag: impl Into<Option<u32>>,
    ) -> Result<(Vec<T>, Status)> {
        let (from, tag) = self.pattern(from.into(), tag.into())?;
        let (mut message, mut status) = (ffi::NULL, ffi::Status::default());
        // SAFETY: the results have their places.
        check(unsafe { ffi::MPI_Mprobe(from, tag, self.handle, &mut message, &mut status) })?;
        let length = status.bytes;
        let mut items = Vec::<T>::with_capacity(length.div_ceil(item_bytes::<T>()));
        let room = items.as_mut_ptr().cast();
        // SAFETY: the vector has room for the message.
        check(unsafe { ffi::MPI_Mrecv(room, length as i32, BYTE, &mut message, &mut status) })?;
        let status = Status::of_items::<T>(&status)?;
        // SAFETY: the message has filled that many items, and any bytes suit them.
        unsafe { items.set_len(status.count::<T>()) };
        Ok((items, status))
    }

    /// Sends and receives at once, under one tag, so that ranks in a ring do not wait for one another.
    ///
    #[doc = example_on_rove!()]
    /// # rove_guest::mpi::run(|world| {
    /// let (rank, size) = (world.rank(), world.size());
    /// let (next, previous) = ((rank + 1) % size, (rank + size - 1) % size);
    /// let mut theirs = [0; 2];
    /// world.exchange(&[rank, size], next, &mut theirs, previous, 0)?;
    /// assert_eq!(theirs, [previous, size]);
    /// # rove_guest::mpi::Result::<()>::Ok(()) }).unwrap();
    /// ```
    pub fn exchange<S: Data + ?Sized, D: Data + ?Sized>(
        &self,
        sent: &S,
        to: usize,
        data: &mut D,
        from: impl Into<Option<usize>>,
        tag: u32,
    ) -> Result<Status> {
        let ((to, tag), (from, _)) = (self.address(to, tag)?, self.pattern(from.into(), None)?);
        let ((sent, sent_length), (data, length)) =
            (bytes(sent.items()), bytes_mut(data.items_mut()));
        let mut status = ffi::Status::default();
        // SAFETY: the buffers are borrowed until the call returns, and any bytes suit `data`.
        check(unsafe {
            let comm = self.handle;
            ffi::MPI_Sendrecv(
                sent,
                sent_length,
                BYTE,
                to,
                tag,
                data,
                length,
                BYTE,
                from,
                tag,
                comm,
                &mut status,
            )
        })?;
        Status::of_items::<D::Item>(&status)
    }

    /// Waits for a message, and describes it without receiving it.
    pub fn probe(
        &self,
        from: impl Into<Option<usize>>,
        tag: impl Into<Option<u32>>,
    ) -> Result<Status> {
        let (from, tag) = self.pattern(from.into(), tag.into())?;
        let mut status = ffi::Status::default();
        // SAFETY: the result has its place.
        check(unsafe { ffi::MPI_Probe(from, tag, self.handle, &mut status) })?;
        Ok(Status::from_mpi(&status))
    }

    /// Describes a message that could be received now, if there is one.
    pub fn try_probe(
        &self,
        from: impl Into<Option<usize>>,
        tag: impl Into<Option<u32>>,
    ) -> Result<Option<Status>> {
        let (from, tag) = self.pattern(from.into(), tag.into())?;
        let (mut found, mut status) = (0, ffi::Status::default());
        // SAFETY: the results have their places.
        check(unsafe { ffi::MPI_Iprobe(from, tag, self.handle, &mut found, &mut status) })?;
        Ok((found != 0).then(|| Status::from_mpi(&status)))
    }

    #[inline]
    pub(super) fn address(&self, to: usize, tag: u32) -> Result<(i32, i32)> {
        Ok((self.member(to)?, label("tag", tag)?))
    }

    #[inline]
    pub(super) fn pattern(&self, from: Option<usize>, tag: Option<u32>) -> Result<(i32, i32)> {
        Ok((
            from.map_or(Ok(ffi::ANY_SOURCE), |rank| self.member(rank))?,
            tag.map_or(Ok(ffi::ANY_TAG), |tag| label("tag", tag))?,
        ))
    }
}
