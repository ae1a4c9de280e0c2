//! Calls that go on while the program does something else.
//!
//! A request may be forgotten, so its buffer cannot rely on its destructor. The scope keeps the
//! handles, and its caller cannot return before they have all been waited for.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::mem;
use std::ptr::NonNull;

use super::collectives::counted;
use super::data::{bytes, bytes_mut};
use super::error::check;
use super::ffi::{self, BYTE, IN_PLACE};
use super::{Communicator, Data, Error, Operation, Result, Status};

impl Communicator<'_> {
    /// Runs `work`, which may start calls that do not wait, and then waits for all of them. Their
    /// buffers stay borrowed until then. If `work` fails, its messages are cancelled where they can be.
    ///
    #[doc = example_on_rove!()]
    /// # use rove_guest::mpi;
    /// # mpi::run(|world| {
    /// let (rank, size) = (world.rank(), world.size());
    /// let (edge, mut halo) = ([rank; 100], [usize::MAX; 100]);
    /// world.scope(|scope| {
    ///     scope.receive_into(&mut halo, (rank + 1) % size, 0)?;
    ///     scope.send(&edge, (rank + size - 1) % size, 0)?;
    ///     // Work on the interior here.
    ///     Ok::<_, mpi::Error>(())
    /// })?;
    /// assert_eq!(halo, [(rank + 1) % size; 100]);
    /// # mpi::Result::<()>::Ok(()) }).unwrap();
    /// ```
    ///
    /// A buffer cannot be used before that, even if its request is forgotten:
    ///
    /// ```compile_fail,E0503
    /// # use rove_guest::mpi;
    /// # mpi::run(|world| {
    /// let mut halo = [0; 100];
    /// world.scope(|scope| {
    ///     std::mem::forget(scope.receive_into(&mut halo, 1, 0)?);
    ///     Ok::<_, mpi::Error>(halo[0])
    /// })
    /// # });
    /// ```
    ///
    /// Nor can it be changed while it is sent:
    ///
    /// ```compile_fail,E0506
    /// # use rove_guest::mpi;
    /// # mpi::run(|world| {
    /// let mut edge = [0; 100];
    /// world.scope(|scope| {
    ///     scope.send(&edge, 1, 0)?;
    ///     Ok::<_, mpi::Error>(edge[0] = 1)
    /// })
    /// # });
    /// ```
    ///
    /// And it must outlive the scope:
    ///
    /// ```compile_fail,E0597
    /// # use rove_guest::mpi;
    /// # mpi::run(|world| {
    /// world.scope(|scope| {
    ///     let mut short_lived = vec![0; 100];
    ///     scope.receive_into(&mut short_lived, 1, 0).map(std::mem::forget)
    /// })
    /// # });
    /// ```
    pub fn scope<'env, T, E: From<Error>>(
        &'env self,
        work: impl for<'scope> FnOnce(&'scope Scope<'scope, 'env>) -> Result<T, E>,
    ) -> Result<T, E> {
        let table = Table::default();
        let scope = Scope {
            communicator: self,
            table: &table,
            marker: PhantomData,
        };
        let value = work(&scope)?;
        table.wait_for_all()?;
        Ok(value)
    }
}

/// Starts calls that do not wait: see [`Communicator::scope`].
pub struct Scope<'scope, 'env: 'scope> {
    communicator: &'scope Communicator<'env>,
    table: &'scope Table,
    /// Neither lifetime may shrink, or a buffer could end before the scope.
    marker: PhantomData<(&'scope mut &'scope (), &'env mut &'env ())>,
}

impl<'scope> Scope<'scope, '_> {
    /// Starts [`Communicator::send`].
    pub fn send<D: Data + ?Sized>(
        &self,
        data: &'scope D,
        to: usize,
        tag: u32,
    ) -> Result<Request<'scope>> {
        let ((data, length), (to, tag)) =
            (bytes(data.items()), self.communicator.address(to, tag)?);
        // SAFETY: the buffer is borrowed until the scope has waited.
        self.start(Kind::Send, |comm, request| unsafe {
            ffi::MPI_Isend(data, length, BYTE, to, tag, comm, request)
        })
    }

    /// Starts [`Communicator::receive_into`].
    pub fn receive_into<D: Data + ?Sized>(
        &self,
        data: &'scope mut D,
        from: impl Into<Option<usize>>,
        tag: impl Into<Option<u32>>,
    ) -> Result<Incoming<'scope, D::Item>> {
        let (from, tag) = self.communicator.pattern(from.into(), tag.into())?;
        let items = data.items_mut();
        let (data, length) = bytes_mut(items);
        let kind = Kind::Receive(Status::of_items::<D::Item>);
        // SAFETY: the buffer is borrowed until the scope has waited, and any bytes suit it.
        let request = self.start(kind, |comm, request| unsafe {
            ffi::MPI_Irecv(data, length, BYTE, from, tag, comm, request)
        })?;
        Ok(Incoming {
            request,
            start: NonNull::new(data.cast()).expect("a slice is never null"),
            marker: PhantomData,
        })
    }

    /// Starts [`Communicator::barrier`].
    pub fn barrier(&self) -> Result<Request<'scope>> {
        // SAFETY: the result has its place.
        self.start(Kind::Collective, |comm, request| unsafe {
            ffi::MPI_Ibarrier(comm, request)
        })
    }

    /// Starts [`Communicator::broadcast`].
    pub fn broadcast<D: Data + ?Sized>(
        &self,
        data: &'scope mut D,
        root: usize,
    ) -> Result<Request<'scope>> {
        let ((data, length), root) = (bytes_mut(data.items_mut()), self.communicator.member(root)?);
        // SAFETY: the buffer is borrowed until the scope has waited, and any bytes suit it.
        self.start(Kind::Collective, |comm, request| unsafe {
            ffi::MPI_Ibcast(data, length, BYTE, root, comm, request)
        })
    }

    /// Starts [`Communicator::all_reduce`].
    pub fn all_reduce<D: Data + ?Sized>(
        &self,
        data: &'scope mut D,
        operation: impl Operation<D::Item> + 'scope,
    ) -> Result<Request<'scope>> {
        let ((data, count), (kind, op)) = (counted(data), operation.handles());
        // SAFETY: the buffer and the operation are borrowed until the scope has waited.
        self.start(Kind::Collective, |comm, request| unsafe {
            ffi::MPI_Iallreduce(IN_PLACE, data, count, kind, op, comm, request)
        })
    }

    fn start(
        &self,
        kind: Kind,
        call: impl FnOnce(ffi::Handle, *mut ffi::Handle) -> i32,
    ) -> Result<Request<'scope>> {
        let mut handle = ffi::NULL;
        check(call(self.communicator.handle, &mut handle))?;
        let (table, slot) = (self.table, self.table.insert(handle, kind));
        Ok(Request { table, slot })
    }
}

/// A call that has been started. If nobody waits for it, its scope does.
pub struct Request<'scope> {
    table: &'scope Table,
    slot: usize,
}

impl Request<'_> {
    /// Whether [`wait`](Self::wait) would return at once.
    pub fn is_done(&self) -> Result<bool> {
        let (mut done, mut status) = (0, ffi::Status::default());
        // SAFETY: the results have their places.
        check(unsafe { ffi::MPI_Request_get_status(self.handle(), &mut done, &mut status) })?;
        Ok(done != 0)
    }

    /// Waits for the call to end.
    pub fn wait(self) -> Result<()> {
        wait(self.into_handle()).map(drop)
    }

    fn handle(&self) -> ffi::Handle {
        self.table.slots.borrow()[self.slot].0
    }

    fn into_handle(self) -> ffi::Handle {
        self.table.free.borrow_mut().push(self.slot);
        mem::replace(&mut self.table.slots.borrow_mut()[self.slot].0, ffi::NULL)
    }
}

/// A receive that has been started. If nobody waits for it, its scope does.
pub struct Incoming<'scope, T> {
    request: Request<'scope>,
    start: NonNull<T>,
    marker: PhantomData<&'scope mut [T]>,
}

impl<'scope, T: super::Plain> Incoming<'scope, T> {
    /// Whether [`wait`](Self::wait) would return at once.
    pub fn is_done(&self) -> Result<bool> {
        self.request.is_done()
    }

    /// Waits for the message, and returns the part of the buffer that it has filled.
    pub fn wait(self) -> Result<(&'scope mut [T], Status)> {
        let status = wait(self.request.into_handle())?;
        // SAFETY: the receive into this buffer has ended so.
        unsafe { filled(self.start, &status) }
    }

    /// Waits for whichever ends first, and takes it out of the list. `None` if that is empty.
    pub fn wait_any(list: &mut Vec<Self>) -> Result<Option<(&'scope mut [T], Status)>> {
        let mut handles: Vec<_> = list.iter().map(|one| one.request.handle()).collect();
        let (count, mut index, mut status) =
            (list.len() as i32, ffi::UNDEFINED, ffi::Status::default());
        // SAFETY: there are `count` handles, and the results have their places.
        let code =
            unsafe { ffi::MPI_Waitany(count, handles.as_mut_ptr(), &mut index, &mut status) };
        // MPI has freed the one that ended, even if that was with an error.
        let Some(ended) = handles.iter().position(|&handle| handle == ffi::NULL) else {
            return check(code).map(|()| None);
        };
        let Incoming { request, start, .. } = list.remove(ended);
        request.into_handle();
        check(code)?;
        // SAFETY: the receive into this buffer has ended so.
        unsafe { filled(start, &status) }.map(Some)
    }
}

/// # Safety
/// `status` is that of a receive that has succeeded, into a buffer at `start` that is borrowed for 'a.
unsafe fn filled<'a, T: super::Plain>(
    start: NonNull<T>,
    status: &ffi::Status,
) -> Result<(&'a mut [T], Status)> {
    let status = Status::of_items::<T>(status)?;
    // SAFETY: the message was no longer than the buffer, and MPI is done with that.
    let items = unsafe { NonNull::slice_from_raw_parts(start, status.count::<T>()).as_mut() };
    Ok((items, status))
}

fn wait(mut handle: ffi::Handle) -> Result<ffi::Status> {
    let mut status = ffi::Status::default();
    // SAFETY: the results have their places.
    check(unsafe { ffi::MPI_Wait(&mut handle, &mut status) })?;
    Ok(status)
}

#[derive(Clone, Copy)]
enum Kind {
    Send,
    /// With the check of the message's length.
    Receive(fn(&ffi::Status) -> Result<Status>),
    Collective,
}

/// A scope's requests. Slots are used again, so that a scope can last as long as the program.
#[derive(Default)]
struct Table {
    slots: RefCell<Vec<(ffi::Handle, Kind)>>,
    free: RefCell<Vec<usize>>,
}

impl Table {
    fn insert(&self, handle: ffi::Handle, kind: Kind) -> usize {
        let mut slots = self.slots.borrow_mut();
        let slot = self.free.borrow_mut().pop().unwrap_or(slots.len());
        match slots.get_mut(slot) {
            Some(place) => *place = (handle, kind),
            None => slots.push((handle, kind)),
        }
        slot
    }

    /// Returns the first error, but only once every call has ended.
    fn wait_for_all(&self) -> Result<()> {
        let mut result = Ok(());
        for (handle, kind) in self.slots.take() {
            result = result.and(match kind {
                _ if handle == ffi::NULL => Ok(()),
                Kind::Receive(measure) => {
                    wait(handle).and_then(|status| measure(&status)).map(drop)
                }
                Kind::Send | Kind::Collective => wait(handle).map(drop),
            });
        }
        result
    }
}

/// Finds requests only if the scope's work has failed, and then their partners may never come.
impl Drop for Table {
    fn drop(&mut self) {
        for (handle, kind) in self.slots.get_mut() {
            if *handle != ffi::NULL && !matches!(kind, Kind::Collective) {
                // SAFETY: the request is alive, and is waited for below.
                unsafe { ffi::MPI_Cancel(handle) };
            }
        }
        self.wait_for_all().ok();
    }
}
