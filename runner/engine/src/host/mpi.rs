//! The MPI imports of `guest-sdk/c/mpi/host.h`: arguments in, one runtime call, an answer out.

use super::{Args, Context, HostFunction, Reply, Stop};
use rove_mpi::abi::mode;
use rove_mpi::{Call, Message, Record, Stall, Step};
use rove_profile::summary::CallKind;
use rove_profile::summary::limits::NAME_BYTES;
use rove_scheduler::Turn;

/// The answers that are neither a handle nor an error class.
const NOT_YET: i32 = -1;
const CALL_BACK: i32 = -2;
const NEEDS_SCRATCH: i32 = -3;
const DISMISSED: i32 = -4;

const LONGEST_MESSAGE: usize = 1024;

#[inline(always)]
fn answer(step: Step<u32>) -> Reply {
    Ok(match step {
        Ok(handle) => handle,
        Err(Stall::Failed(class)) => class.0,
        Err(Stall::NotYet) => NOT_YET as u32,
        Err(Stall::CallBack) => CALL_BACK as u32,
        Err(Stall::Scratch) => NEEDS_SCRATCH as u32,
        Err(Stall::Wait | Stall::Busy) => {
            return Err(Stop::fault("MPI: a call that cannot wait has had to"));
        }
    })
}

impl Context {
    #[inline(always)]
    fn mpi(&mut self, parking: bool, name: u64) -> Call<'_> {
        Call {
            world: &self.rank.services.mpi,
            rank: self.rank.index,
            thread_id: self.state.id,
            thread: &mut self.state.mpi,
            host: &*self.rank.services,
            parking,
            may_spin: !self.rank.services.scheduler.is_contended(),
            observer: Some(&mut self.state.recorder),
            record: Record::default(),
            name: name as u32,
        }
    }

    /// Makes a call that never waits.
    fn mpi_now(&mut self, call: impl FnOnce(&mut Call) -> Step<()>) -> Reply {
        answer(call(&mut self.mpi(false, 0)).map(|()| 0))
    }

    /// Charges the time of `work`, over all its repeats, to one call of the program's.
    #[inline(always)]
    fn timed(&mut self, kind: CallKind, name: u64, work: impl FnOnce(&mut Self) -> Reply) -> Reply {
        let (memory, name) = (&self.rank.memory, name as u32);
        let read =
            || rove_timing::printable(&memory.c_string(name, NAME_BYTES).unwrap_or_default());
        self.state.recorder.begin_mpi(kind, name, read);
        let reply = work(self)?;
        (self.state.recorder).end_mpi(matches!(reply as i32, CALL_BACK | NEEDS_SCRATCH));
        Ok(reply)
    }

    #[inline(always)]
    fn mpi_eventually(
        &mut self,
        kind: CallKind,
        name: u64,
        call: impl Fn(&mut Call) -> Step<u32>,
    ) -> Reply {
        self.timed(kind, name, |context| context.until_answered(name, call))
    }

    #[inline(always)]
    fn until_answered(&mut self, name: u64, call: impl Fn(&mut Call) -> Step<u32>) -> Reply {
        self.wait_for(None, |context, parking| {
            loop {
                let mut attempt = context.mpi(parking, name);
                let step = call(&mut attempt);
                let Record { has_worked, event } = attempt.record;
                (context.state.recorder).tried_mpi(has_worked, event, step == Err(Stall::Wait));
                match step {
                    Err(Stall::Wait) => return Ok(None),
                    Err(Stall::Busy) => context.between_steps()?,
                    step => return answer(step).map(Some),
                }
            }
        })
    }

    /// Long work keeps the core for its time slice.
    fn between_steps(&mut self) -> Result<(), Stop> {
        self.poll_links();
        self.spin();
        if self.control.is_asked_to_pause() {
            return Err(Stop::Block(Turn::Ready));
        }
        Ok(())
    }

    /// Makes a call that may only test. The program will most likely test again, so one that finds
    /// nothing lets other threads have the core first.
    fn mpi_test(
        &mut self,
        kind: CallKind,
        name: u64,
        how: u32,
        call: impl Fn(&mut Call) -> Step<u32>,
    ) -> Reply {
        self.timed(kind, name, |context| {
            let has_yielded = std::mem::take(&mut context.has_yielded);
            let reply = context.until_answered(name, call)?;
            if reply != NOT_YET as u32 {
                return Ok(reply);
            }
            context.state.recorder.found_nothing();
            if how & mode::QUIET == 0 && !has_yielded {
                context.poll_links();
                context.has_yielded = context.spin();
                if context.has_yielded {
                    return Err(Stop::Block(Turn::Ready));
                }
            }
            Ok(reply)
        })
    }
}

/// `blocking` if the mode says so, and else `other`.
#[inline(always)]
fn by_mode(how: u32, blocking: CallKind, other: CallKind) -> CallKind {
    if how & mode::BLOCKING != 0 {
        blocking
    } else {
        other
    }
}

#[inline(always)]
fn message(&[address, count, datatype, peer, tag, comm, ..]: &Args) -> Message {
    Message {
        address: address as u32,
        count: count as i32,
        datatype: datatype as u32,
        peer: peer as i32,
        tag: tag as i32,
        comm: comm as u32,
    }
}

#[inline(always)]
fn words(args: &Args) -> [u32; super::MOST_PARAMS] {
    args.map(|arg| arg as u32)
}

pub fn functions() -> Vec<HostFunction> {
    let waiting = communication().into_iter().map(HostFunction::pausing);
    waiting.chain(bookkeeping()).collect()
}

fn communication() -> Vec<HostFunction> {
    let import = HostFunction::rove;
    vec![
        import("mpi_send", "iiiiiiii>i", |cx, args| {
            let (message, how) = (message(args), args[6] as u32);
            let kind = by_mode(how, CallKind::Send, CallKind::Post);
            if message.is_small() {
                cx.state.recorder.expect_small_send();
            }
            cx.mpi_eventually(kind, args[7], |call| call.send(&message, how))
        }),
        import("mpi_receive", "iiiiiiiii>i", |cx, args| {
            let (message, how, status) = (message(args), args[6] as u32, args[7] as u32);
            let kind = by_mode(how, CallKind::Receive, CallKind::Post);
            cx.mpi_eventually(kind, args[8], |call| call.receive(&message, how, status))
        }),
        import("mpi_probe", "iiiiii>i", |cx, args| {
            let [source, tag, comm, how, status, ..] = words(args);
            let kind = by_mode(how, CallKind::Wait, CallKind::Test);
            cx.mpi_test(kind, args[5], how, |call| {
                call.probe(source as i32, tag as i32, comm, how, status)
            })
        }),
        import("mpi_await", "iiiii>i", |cx, args| {
            let [requests, count, how, out, ..] = words(args);
            let kind = by_mode(how, CallKind::Wait, CallKind::Test);
            cx.mpi_test(kind, args[4], how, |call| {
                call.await_requests(requests, count, how, out).map(|()| 0)
            })
        }),
        import("mpi_collective", "iii>i", |cx, args| {
            let [arguments, how, ..] = words(args);
            cx.mpi_eventually(CallKind::Collective, args[2], |call| {
                call.collective(arguments, how & mode::BLOCKING != 0)
            })
        }),
        import("mpi_window", "iiiii>i", |cx, args| {
            let [action, comm, subject, size, ..] = words(args);
            cx.mpi_test(CallKind::OneSided, args[4], 0, |call| {
                call.window(action, comm, subject, size).map(|()| 0)
            })
        }),
        import("mpi_access", "ii>i", |cx, args| {
            cx.mpi_eventually(CallKind::OneSided, args[1], |call| {
                call.access(args[0] as u32)
            })
        }),
        import("mpi_adapt_begin", "ii>i", |cx, args| {
            cx.mpi_eventually(CallKind::Adapt, args[1], |call| {
                call.begin_change(args[0] as u32).map(dismissed_unless)
            })
        }),
        import("mpi_adapt_commit", "i>i", |cx, args| {
            let reply = cx.mpi_eventually(CallKind::Adapt, args[0], |call| {
                call.commit_change().map(dismissed_unless)
            })?;
            if reply == DISMISSED as u32 {
                return Err(Stop::Exit(0));
            }
            Ok(reply)
        }),
    ]
}

fn dismissed_unless(stays: bool) -> u32 {
    if stays { 0 } else { DISMISSED as u32 }
}

fn bookkeeping() -> Vec<HostFunction> {
    let import = HostFunction::rove;
    vec![
        import("mpi_init", "i>i", |cx, args| {
            cx.mpi_now(|call| call.init(args[0] as u32))
        }),
        import("mpi_finalize", ">i", |cx, _| {
            cx.mpi_now(|call| call.finalize())
        }),
        import("mpi_abort", "ii", abort),
        import("mpi_adapt_probe", "i>i", |cx, args| {
            cx.mpi_now(|call| call.probe_change(args[0] as u32))
        }),
        import("mpi_start", "i>i", |cx, args| {
            cx.mpi_eventually(CallKind::Post, 0, |call| {
                call.start(args[0] as u32).map(|()| 0)
            })
        }),
        import("mpi_cancel", "i>i", |cx, args| {
            cx.mpi_now(|call| call.cancel(args[0] as u32))
        }),
        import("mpi_free_request", "i>i", |cx, args| {
            cx.mpi_now(|call| call.free_request(args[0] as u32))
        }),
        import("mpi_describe_callback", "i>i", |cx, args| {
            cx.mpi_now(|call| call.describe_callback(args[0] as u32))
        }),
        import("mpi_end_callback", ">i", |cx, _| {
            cx.mpi_now(|call| call.end_callback())
        }),
        import("mpi_define_comm", "iliiii>i", |cx, args| {
            let [comm, _, members, size, remote, remote_size, ..] = words(args);
            let groups = [(members, size), (remote, remote_size)];
            cx.mpi_now(|call| call.define_communicator(comm, args[1], groups))
        }),
        import("mpi_free_comm", "i>i", |cx, args| {
            cx.mpi_now(|call| call.free_communicator(args[0] as u32))
        }),
        import("mpi_define_type", "iiiii>i", |cx, args| {
            let [blocks, count, bounds, lower, extent, ..] = words(args);
            answer(cx.mpi(false, 0).define_datatype(
                blocks,
                count,
                bounds,
                lower as i32,
                extent as i32,
            ))
        }),
        import("mpi_commit_type", "i>i", |cx, args| {
            cx.mpi_now(|call| call.commit_datatype(args[0] as u32))
        }),
        import("mpi_free_type", "i>i", |cx, args| {
            cx.mpi_now(|call| call.free_datatype(args[0] as u32))
        }),
        import("mpi_measure_type", "iii>i", |cx, args| {
            let [datatype, bytes, out, ..] = words(args);
            cx.mpi_now(|call| call.measure_datatype(datatype, bytes, out))
        }),
    ]
}

/// The message is the guest's text, and ends up on a terminal.
fn abort(context: &mut Context, &[code, message, ..]: &Args) -> Reply {
    if message == 0 {
        return Err(Stop::Abort(code as i32, None));
    }
    let bytes = context
        .rank
        .memory
        .c_string(message as u32, LONGEST_MESSAGE)?;
    let text = String::from_utf8_lossy(&bytes).replace(char::is_control, " ");
    Err(Stop::Abort(code as i32, Some(text.into())))
}
