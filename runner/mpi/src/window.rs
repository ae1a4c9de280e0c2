//! One-sided windows: the memory that a rank exposes, its lock, and flushing. The guest builds
//! fences and the other epochs from these and from messages.

use crate::abi::{Class, Handle};
use crate::call::{Attempt, Wanted};
use crate::packet::Packet;
use crate::request::{Owner, Request, RequestId, Work};
use crate::session::Session;
use crate::{Call, GuestPtr, Rank, Stall, Step, Thread};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, VecDeque};

/// `enum window_action`.
const CREATE: u32 = 0;
const FREE: u32 = 1;
const ATTACH: u32 = 2;
const DETACH: u32 = 3;
const LOCK_SHARED: u32 = 4;
const LOCK_EXCLUSIVE: u32 = 5;
const UNLOCK: u32 = 6;
const FLUSH: u32 = 7;
const SYNC: u32 = 8;

/// In entries of the allowance.
const WINDOW_COST: usize = 4;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Claim {
    from: Rank,
    request: RequestId,
    exclusive: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Window {
    /// The length of each exposed region, by its address.
    regions: BTreeMap<GuestPtr, u32>,
    holders: u32,
    is_exclusive: bool,
    claims: VecDeque<Claim>,
    /// This rank's accesses that are not complete,
    pub unfinished: u32,
    /// and the first failure among them since the last flush.
    pub error: Class,
}

impl Window {
    pub fn exposes(&self, address: GuestPtr, length: u32) -> bool {
        let region = self.regions.range(..=address).next_back();
        region.is_some_and(|(&start, &size)| {
            u64::from(address - start) + u64::from(length) <= size.into()
        })
    }

    /// Readers may pass a waiting writer: making them queue could deadlock `MPI_Win_lock_all`.
    fn grant(&mut self) -> Option<Claim> {
        let fits = |claim: &Claim| self.holders == 0 || !(self.is_exclusive || claim.exclusive);
        let index = self.claims.iter().position(fits)?;
        let claim = self.claims.remove(index)?;
        self.holders = self.holders.saturating_add(1);
        self.is_exclusive = claim.exclusive;
        Some(claim)
    }
}

impl Session<'_> {
    pub fn window(&mut self, context: u64) -> Result<&mut Window, Class> {
        self.state.windows.get_mut(&context).ok_or(Class::WIN)
    }

    fn answer_lock(&mut self, to: Rank, request: RequestId, error: Class) {
        self.post(
            to,
            Packet::Answer {
                request,
                offset: 0,
                length: 0,
                error,
            },
            &[],
        );
    }

    fn grant_locks(&mut self, context: u64) {
        while let Some(claim) = self.window(context).ok().and_then(Window::grant) {
            self.answer_lock(claim.from, claim.request, Class::SUCCESS);
        }
    }

    pub fn on_lock(&mut self, from: Rank, context: u64, request: RequestId, exclusive: bool) {
        match self.window(context) {
            Ok(window) => window.claims.push_back(Claim {
                from,
                request,
                exclusive,
            }),
            Err(error) => self.answer_lock(from, request, error),
        }
        self.grant_locks(context);
    }

    pub fn on_unlock(&mut self, from: Rank, context: u64, request: RequestId) {
        let released = self.window(context).and_then(|window| {
            window.holders = window.holders.checked_sub(1).ok_or(Class::RMA_SYNC)?;
            Ok(())
        });
        self.answer_lock(from, request, released.err().unwrap_or_default());
        self.grant_locks(context);
    }

    fn attach(&mut self, context: u64, address: GuestPtr, size: u32) -> Result<(), Class> {
        Class::BASE.unless(self.memory.range(address, size).is_some())?;
        Class::BASE.unless(address != 0 || size == 0)?;
        let window = self.window(context)?;
        let last = address.saturating_add(size.saturating_sub(1));
        let overlaps =
            window.exposes(address, 1) || window.regions.range(address..=last).count() > 0;
        Class::RMA_ATTACH.unless(!overlaps)?;
        self.state.allowance.take(1)?;
        self.window(context)?.regions.insert(address, size);
        Ok(())
    }

    fn change_lock(
        &mut self,
        thread: &mut Thread,
        action: u32,
        comm: Handle,
        target: i32,
    ) -> Attempt<Handle> {
        let communicator = self.state.communicators.get(comm)?;
        let (context, target) = (communicator.context, communicator.peer(target)?);
        self.check_room_for_request()?;
        let request = self.add_request(Request {
            work: Work::Locking { target },
            ..Request::new(Owner::Call, comm)
        });
        let exclusive = action == LOCK_EXCLUSIVE;
        let packet = match action {
            UNLOCK => Packet::Unlock { context, request },
            _ => Packet::Lock {
                context,
                request,
                exclusive,
            },
        };
        self.post(target, packet, &[]);
        self.finish_plainly(thread, request)
    }
}

impl Call<'_> {
    /// Acts on the window whose own communicator is `comm`. `subject` is an address or a rank.
    pub fn window(&mut self, action: u32, comm: Handle, subject: u32, size: u32) -> Step<()> {
        let result = self.attempt(true, |session, thread| {
            if let Some(id) = thread.request {
                return session.finish_plainly(thread, id);
            }
            session.progress();
            let state = &mut *session.state;
            let context = state.communicators.get(comm)?.context;
            match action {
                CREATE => {
                    Class::WIN.unless(!state.windows.contains_key(&context))?;
                    state.allowance.take(WINDOW_COST)?;
                    state.windows.insert(context, Window::default());
                }
                FREE => {
                    let window = state.windows.remove(&context).ok_or(Class::WIN)?;
                    state
                        .allowance
                        .give_back(WINDOW_COST + window.regions.len());
                }
                ATTACH => session.attach(context, subject, size)?,
                DETACH => {
                    (session.window(context)?.regions.remove(&subject)).ok_or(Class::BASE)?;
                    session.state.allowance.give_back(1);
                }
                LOCK_SHARED | LOCK_EXCLUSIVE | UNLOCK => {
                    return session.change_lock(thread, action, comm, subject as i32);
                }
                FLUSH => {
                    let window = session.window(context)?;
                    if window.unfinished > 0 {
                        return Ok(Err(Wanted::Answers));
                    }
                    std::mem::take(&mut window.error).into_result()?;
                }
                // Taking the rank's lock has ordered its memory. The caller is most likely polling.
                SYNC => return Err(Stall::NotYet),
                _ => return Err(Class::ARG.into()),
            }
            Ok(Ok(0))
        });
        result.map(|_| ())
    }
}
