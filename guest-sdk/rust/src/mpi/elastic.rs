//! Elastic MPI: a world that grows and shrinks when `rove resize --ranks` says so.

use std::io::{self, Write};
use std::ops::Deref;
use std::ptr::null_mut;

use super::error::check;
use super::start::{finish, start};
use super::{Communicator, Error, Result, ffi};

/// As [`run`](super::run), for a program whose number of ranks may change.
///
/// A rank that is added runs `main` from the start, and finds itself [`Start::Joining`]. The others
/// call [`ElasticWorld::pending_change`] regularly, and all of them equally often.
///
#[doc = example_on_rove!()]
/// use rove_guest::mpi::{self, Start};
///
/// mpi::run_elastic(|start| {
///     let mut step = 0_u32;
///     let mut world = match start {
///         Start::New(world) => world,
///         Start::Joining(joining) => joining.join(|new_world, _| new_world.broadcast(&mut step, 0))?.0,
///     };
///     while step < 100 {
///         world.barrier()?; // The work of one step.
///         step += 1;
///         if let Some(pending) = world.pending_change()? {
///             world.adapt(pending, |change| match change.new_world {
///                 Some(new_world) => new_world.broadcast(&mut step, 0),
///                 None => Ok(()), // Leaving: hand data over through `change.old_world`.
///             })?;
///         }
///     }
///     Ok::<_, mpi::Error>(())
/// })
/// .unwrap();
/// ```
pub fn run_elastic<T, E: From<Error>>(work: impl FnOnce(Start) -> Result<T, E>) -> Result<T, E> {
    let mut status = 0;
    // SAFETY: MPI needs no arguments of the program, and the result has its place.
    start(|| unsafe { ffi::MPI_Init_adapt(null_mut(), null_mut(), &mut status) })?;
    let world = ElasticWorld(Communicator::borrowed(ffi::COMM_WORLD)?);
    finish(work(match status {
        ffi::ADAPT_STATUS_JOINING => Start::Joining(Joining(world)),
        _ => Start::New(world),
    }))
}

/// How a rank has come to run.
#[derive(Debug)]
pub enum Start<'mpi> {
    /// With the job.
    New(ElasticWorld<'mpi>),
    /// Later. It has no world until it has joined.
    Joining(Joining<'mpi>),
}

/// A rank that the others are waiting for.
#[derive(Debug)]
#[must_use = "the other ranks wait until this one joins"]
pub struct Joining<'mpi>(ElasticWorld<'mpi>);

impl<'mpi> Joining<'mpi> {
    /// Runs `take_over` with the new world, while the old ranks run their [`ElasticWorld::adapt`].
    /// Returns that world, and what `take_over` returned.
    pub fn join<T, E: From<Error>>(
        mut self,
        take_over: impl FnOnce(&Communicator, Sizes) -> Result<T, E>,
    ) -> Result<(ElasticWorld<'mpi>, T), E> {
        let value = self.0.adapt(Pending(()), |change| {
            take_over(
                change.new_world.expect("a joining rank is in it"),
                change.sizes,
            )
        })?;
        Ok((self.0, value))
    }
}

/// The communicator of all ranks, which [`adapt`](Self::adapt) replaces.
#[derive(Debug)]
pub struct ElasticWorld<'mpi>(Communicator<'mpi>);

impl<'mpi> Deref for ElasticWorld<'mpi> {
    type Target = Communicator<'mpi>;

    fn deref(&self) -> &Communicator<'mpi> {
        &self.0
    }
}

impl ElasticWorld<'_> {
    /// Whether the world is to change. It waits for nobody, and yet all ranks learn of a change at the
    /// same call, counted from the start or the last change.
    pub fn pending_change(&self) -> Result<Option<Pending>> {
        let (mut pending, mut status, mut info) = (0, 0, ffi::NULL);
        // SAFETY: the results have their places.
        check(unsafe { ffi::MPI_Probe_adapt(&mut pending, &mut status, &mut info) })?;
        Ok((pending != 0).then_some(Pending(())))
    }

    /// Runs `hand_over` while both worlds exist, and then makes `self` the new one.
    ///
    /// On a rank that leaves it does not return: the rank ends, with success and without running
    /// destructors, so flush files in `hand_over`. Nothing made from the old world can be left:
    ///
    /// ```compile_fail,E0502
    /// # use rove_guest::mpi;
    /// # fn step(mut world: mpi::ElasticWorld, pending: mpi::Pending) -> mpi::Result<()> {
    /// let stale = world.duplicate()?;
    /// world.adapt(pending, |_| Ok::<_, mpi::Error>(()))?;
    /// stale.barrier()
    /// # }
    /// ```
    pub fn adapt<T, E: From<Error>>(
        &mut self,
        _pending: Pending,
        hand_over: impl FnOnce(Change) -> Result<T, E>,
    ) -> Result<T, E> {
        let [mut between, mut new, mut staying, mut leaving, mut joining] = [0; 5];
        // SAFETY: the results have their places.
        check(unsafe {
            ffi::MPI_Comm_adapt_begin(
                &mut between,
                &mut new,
                &mut staying,
                &mut leaving,
                &mut joining,
            )
        })?;
        let made = (
            Communicator::owned_if_any(between)?,
            Communicator::owned_if_any(new)?,
        );
        let value = hand_over(Change {
            old_world: &self.0,
            new_world: made.1.as_ref(),
            sizes: Sizes {
                staying: staying as usize,
                leaving: leaving as usize,
                joining: joining as usize,
            },
        })?;
        drop(made);
        io::stdout().flush().ok();
        // SAFETY: all that used either world has borrowed it, and so is gone.
        check(unsafe { ffi::MPI_Comm_adapt_commit() })?;
        self.0 = Communicator::borrowed(ffi::COMM_WORLD)?;
        Ok(value)
    }
}

/// Proof that a change has been announced, for [`ElasticWorld::adapt`].
#[derive(Debug)]
#[must_use = "the other ranks wait until this one adapts"]
pub struct Pending(());

/// The two worlds, as an old rank sees them during a change.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Change<'a> {
    /// The ranks that stay, and then those that leave.
    pub old_world: &'a Communicator<'a>,
    /// The ranks that stay, with the numbers that they had, and then those that join. `None` on a
    /// rank that leaves.
    pub new_world: Option<&'a Communicator<'a>>,
    /// How many there are of each.
    pub sizes: Sizes,
}

/// How many ranks a change concerns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sizes {
    /// In both worlds. Rank 0 always is.
    pub staying: usize,
    /// Only in the old world.
    pub leaving: usize,
    /// Only in the new world.
    pub joining: usize,
}
