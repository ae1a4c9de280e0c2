//! The MPI imports: arguments in, one runtime call, an answer out.

use super::{Context, Reply, Stop};
use rove_abi::mpi::{
    Access, Block, Bounds, CALL_BACK, Callback, Change, Class, Collective, Completion, DISMISSED,
    Handle, Imports, Measures, Mode, NEEDS_SCRATCH, NOT_YET, Place, Prospect, Run, Status,
    WindowAction,
};
use rove_abi::{Address, Never, Ptr, Rank};
use rove_mpi::calls::{self, Message};
use rove_mpi::{Call, Record, Spinner, Stall, Step};
use rove_profile::summary::CallKind;
use rove_profile::summary::limits::NAME_BYTES;
use rove_scheduler::Turn;

const LONGEST_MESSAGE: usize = 1024;

impl Imports for Context {
    fn init(&mut self, place: Ptr<Place>) -> Reply<i32> {
        at_once(self, |call| calls::init(call, place))
    }

    fn finalize(&mut self) -> Reply<i32> {
        calls::finalize(&mut attempt(self, false, Ptr::NULL));
        Ok(SUCCESS)
    }

    /// The message is the guest's text, and ends up on a terminal.
    fn abort(&mut self, code: i32, message: Ptr<u8>) -> Reply<Never> {
        if message.is_null() {
            return Err(Stop::Abort(code, None));
        }
        let bytes = self.rank.memory.view().c_string(message, LONGEST_MESSAGE)?;
        let text = String::from_utf8_lossy(&bytes).replace(char::is_control, " ");
        Err(Stop::Abort(code, Some(text.into())))
    }

    fn define_comm(
        &mut self,
        comm: Handle,
        context: u64,
        members: Ptr<Rank>,
        size: u32,
        remote: Ptr<Rank>,
        remote_size: u32,
    ) -> Reply<i32> {
        let groups = [(members, size), (remote, remote_size)];
        at_once(self, |call| {
            calls::define_communicator(call, comm, context, groups)
        })
    }

    fn free_comm(&mut self, comm: Handle) -> Reply<i32> {
        at_once(self, |call| calls::free_communicator(call, comm))
    }

    fn define_type(
        &mut self,
        blocks: Ptr<Block>,
        count: u32,
        bounds: Bounds,
        lb: isize,
        extent: isize,
    ) -> Reply<i32> {
        make(self, |call| {
            calls::define_datatype(call, blocks, count, bounds, [lb as i64, extent as i64])
        })
    }

    fn commit_type(&mut self, datatype: Handle) -> Reply<i32> {
        at_once(self, |call| calls::commit_datatype(call, datatype))
    }

    fn free_type(&mut self, datatype: Handle) -> Reply<i32> {
        at_once(self, |call| calls::free_datatype(call, datatype))
    }

    fn measure_type(&mut self, of: Handle, bytes: usize, out: Ptr<Measures>) -> Reply<i32> {
        at_once(self, |call| calls::measure_datatype(call, of, bytes, out))
    }

    fn list_runs(
        &mut self,
        of: Handle,
        first: i64,
        bytes: i64,
        runs: Ptr<Run>,
        count: Ptr<u32>,
    ) -> Reply<i32> {
        at_once(self, |call| {
            calls::list_runs(call, of, [first, bytes], runs, count)
        })
    }

    fn send(
        &mut self,
        address: Address,
        count: i32,
        datatype: Handle,
        peer: i32,
        tag: i32,
        comm: Handle,
        mode: Mode,
        name: Ptr<u8>,
    ) -> Reply<i32> {
        let message = Message {
            address,
            count,
            datatype,
            peer,
            tag,
            comm,
        };
        if message.is_small() {
            self.state.recorder.expect_small_send();
        }
        let kind = by_mode(mode, CallKind::Send, CallKind::Post);
        eventually(self, kind, name, |call| calls::send(call, &message, mode))
    }

    fn receive(
        &mut self,
        address: Address,
        count: i32,
        datatype: Handle,
        peer: i32,
        tag: i32,
        comm: Handle,
        mode: Mode,
        status: Ptr<Status>,
        name: Ptr<u8>,
    ) -> Reply<i32> {
        let message = Message {
            address,
            count,
            datatype,
            peer,
            tag,
            comm,
        };
        let kind = by_mode(mode, CallKind::Receive, CallKind::Post);
        eventually(self, kind, name, |call| {
            calls::receive(call, &message, mode, status)
        })
    }

    fn probe(
        &mut self,
        source: i32,
        tag: i32,
        comm: Handle,
        mode: Mode,
        status: Ptr<Status>,
        name: Ptr<u8>,
    ) -> Reply<i32> {
        let kind = by_mode(mode, CallKind::Wait, CallKind::Test);
        test(self, kind, name, mode, |call| {
            calls::probe(call, source, tag, comm, mode, status)
        })
    }

    fn await_requests(
        &mut self,
        requests: Ptr<Handle>,
        count: u32,
        mode: Mode,
        out: Ptr<Completion>,
        name: Ptr<u8>,
    ) -> Reply<i32> {
        let kind = by_mode(mode, CallKind::Wait, CallKind::Test);
        test(self, kind, name, mode, |call| {
            calls::await_requests(call, requests, count, mode, out)
        })
    }

    fn begin_request(&mut self, scope: Handle) -> Reply<i32> {
        make(self, |call| calls::begin_request(call, scope))
    }

    fn end_request(&mut self, request: Handle, status: Ptr<Status>) -> Reply<i32> {
        at_once(self, |call| calls::end_request(call, request, status))
    }

    fn keep_request(&mut self, request: Handle) -> Reply<i32> {
        at_once(self, |call| calls::keep_request(call, request))
    }

    fn start(&mut self, request: Handle) -> Reply<i32> {
        eventually(self, CallKind::Post, Ptr::NULL, |call| {
            calls::start(call, request)?;
            Ok(Handle::NULL)
        })
    }

    fn cancel(&mut self, request: Handle) -> Reply<i32> {
        at_once(self, |call| calls::cancel(call, request))
    }

    fn free_request(&mut self, request: Handle) -> Reply<i32> {
        at_once(self, |call| calls::free_request(call, request))
    }

    fn collective(&mut self, at: Ptr<Collective>, mode: Mode, name: Ptr<u8>) -> Reply<i32> {
        eventually(self, CallKind::Collective, name, |call| {
            calls::collective(call, at, mode)
        })
    }

    fn describe_callback(&mut self, out: Ptr<Callback>) -> Reply<i32> {
        at_once(self, |call| calls::describe_callback(call, out))
    }

    fn end_callback(&mut self) -> Reply<i32> {
        at_once(self, calls::end_callback)
    }

    fn window(
        &mut self,
        action: WindowAction,
        comm: Handle,
        subject: usize,
        size: usize,
        name: Ptr<u8>,
    ) -> Reply<i32> {
        test(self, CallKind::OneSided, name, Mode::BLOCKING, |call| {
            calls::window(call, action, comm, subject, size)
        })
    }

    fn access(&mut self, at: Ptr<Access>, name: Ptr<u8>) -> Reply<i32> {
        eventually(self, CallKind::OneSided, name, |it| calls::access(it, at))
    }

    fn adapt_probe(&mut self, out: Ptr<Prospect>) -> Reply<i32> {
        at_once(self, |call| calls::probe_change(call, out))
    }

    fn adapt_begin(&mut self, out: Ptr<Change>, name: Ptr<u8>) -> Reply<i32> {
        eventually(self, CallKind::Adapt, name, |call| {
            calls::begin_change(call, out)
        })
    }

    fn adapt_commit(&mut self, name: Ptr<u8>) -> Reply<i32> {
        match eventually(self, CallKind::Adapt, name, calls::commit_change)? {
            DISMISSED => Err(Stop::Exit(0)),
            answer => Ok(answer),
        }
    }
}

const SUCCESS: i32 = Class::SUCCESS.0 as i32;

#[inline(always)]
fn attempt(cx: &mut Context, parking: bool, name: Ptr<u8>) -> Call<'_> {
    let services = &*cx.rank.services;
    Call {
        world: &services.mpi,
        platform: services,
        rank: cx.rank.id,
        thread_id: cx.state.id,
        thread: &mut cx.state.mpi,
        parking,
        spinner: Spinner {
            may_spin: !services.scheduler.is_contended(),
            observer: &mut cx.state.recorder,
        },
        name,
        record: Record::default(),
    }
}

/// Makes a call that never waits.
fn at_once(cx: &mut Context, call: impl FnOnce(&mut Call) -> Result<(), Class>) -> Reply<i32> {
    let result = call(&mut attempt(cx, false, Ptr::NULL));
    Ok(result.map_or_else(|class| class.0 as i32, |()| SUCCESS))
}

/// The same, for a call that makes an object.
fn make(cx: &mut Context, call: impl FnOnce(&mut Call) -> Result<Handle, Class>) -> Reply<i32> {
    let made = call(&mut attempt(cx, false, Ptr::NULL));
    Ok(made.map_or_else(|class| class.0, |handle| handle.0) as i32)
}

/// Makes a call that may wait.
#[inline(always)]
fn eventually(
    cx: &mut Context,
    kind: CallKind,
    name: Ptr<u8>,
    call: impl Fn(&mut Call) -> Step<Handle>,
) -> Reply<i32> {
    timed(cx, kind, name, |cx| until_answered(cx, name, call))
}

/// Makes a call that may only test. The program will most likely test again, so one that finds
/// nothing lets other threads have the core first.
fn test(
    cx: &mut Context,
    kind: CallKind,
    name: Ptr<u8>,
    mode: Mode,
    call: impl Fn(&mut Call) -> Step<Handle>,
) -> Reply<i32> {
    timed(cx, kind, name, |cx| {
        let has_yielded = std::mem::take(&mut cx.has_yielded);
        let answer = until_answered(cx, name, call)?;
        if answer != NOT_YET {
            return Ok(answer);
        }
        cx.state.recorder.found_nothing();
        if !mode.contains(Mode::QUIET) && !has_yielded {
            cx.poll_links();
            cx.has_yielded = cx.spin();
            if cx.has_yielded {
                return Err(Stop::Block(Turn::Ready));
            }
        }
        Ok(answer)
    })
}

/// Charges the time of `work`, over all its repeats, to one call of the program's.
#[inline(always)]
fn timed(
    cx: &mut Context,
    kind: CallKind,
    name: Ptr<u8>,
    work: impl FnOnce(&mut Context) -> Reply<i32>,
) -> Reply<i32> {
    let text = || cx.rank.memory.view().c_string(name, NAME_BYTES);
    let read = || rove_timing::printable(&text().unwrap_or_default());
    cx.state.recorder.begin_mpi(kind, name.address(), read);
    let answer = work(cx)?;
    cx.state
        .recorder
        .end_mpi(matches!(answer, CALL_BACK | NEEDS_SCRATCH));
    Ok(answer)
}

#[inline(always)]
fn until_answered(
    cx: &mut Context,
    name: Ptr<u8>,
    call: impl Fn(&mut Call) -> Step<Handle>,
) -> Reply<i32> {
    cx.wait_for(None, |cx, parking| {
        loop {
            let mut attempt = attempt(cx, parking, name);
            let step = call(&mut attempt);
            let Record { has_worked, event } = attempt.record;
            (cx.state.recorder).tried_mpi(has_worked, event, step == Err(Stall::Wait));
            return Ok(Some(match step {
                Ok(handle) => handle.0 as i32,
                Err(Stall::Failed(class)) => class.0 as i32,
                Err(Stall::NotYet) => NOT_YET,
                Err(Stall::CallBack) => CALL_BACK,
                Err(Stall::Scratch) => NEEDS_SCRATCH,
                Err(Stall::Dismissed) => DISMISSED,
                Err(Stall::Wait) => return Ok(None),
                // Long work keeps the core for its time slice.
                Err(Stall::Busy) => {
                    cx.poll_links();
                    cx.spin();
                    if cx.control.is_asked_to_pause() {
                        return Err(Stop::Block(Turn::Ready));
                    }
                    continue;
                }
            }));
        }
    })
}

/// `blocking` if the mode says so, and else `other`.
#[inline(always)]
fn by_mode(mode: Mode, blocking: CallKind, other: CallKind) -> CallKind {
    match mode.contains(Mode::BLOCKING) {
        true => blocking,
        false => other,
    }
}
