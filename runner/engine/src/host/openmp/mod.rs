//! The OpenMP imports of `guest-sdk/c/openmp/host.h`: arguments in, one runtime call, results out.

mod loops;
mod regions;

use super::{Context, HostFunction, Reply, Stop, sites};
use crate::limits;
use crate::memory::BadAddress;
use rove_openmp::{Access, Action, Call, Chunk, Dependence, NewTask, Property, Stall, Step};
use rove_timing::{Reason, Share};

const DEPENDENCE_BYTES: u32 = 12;

/// A result as the guest reads it.
trait Word {
    fn word(self) -> u32;
}

impl Word for () {
    fn word(self) -> u32 {
        0
    }
}

impl Word for bool {
    fn word(self) -> u32 {
        self.into()
    }
}

impl Word for u32 {
    fn word(self) -> u32 {
        self
    }
}

impl Word for Action {
    fn word(self) -> u32 {
        match self {
            Action::Done => 0,
            Action::Cancelled => 1,
            Action::RunRegion(closure) => closure | 2,
            Action::RunTask(task) => task | 3,
            Action::DiscardTask(task) => task | 4,
            Action::SpawnWorker => 5,
        }
    }
}

impl From<Stall> for Stop {
    fn from(stall: Stall) -> Self {
        match stall {
            Stall::Misuse(cause) => Self::fault(format!("OpenMP: {cause}")),
            Stall::Wait => Self::fault("OpenMP: a call that cannot wait has had to"),
        }
    }
}

impl Context {
    #[inline(always)]
    fn openmp(&mut self, parking: bool) -> Result<Call<'_>, Stop> {
        let (runtime, scheduler) = (&self.rank.openmp, &*self.rank);
        let thread = match &mut self.state.openmp {
            Some(thread) => thread,
            absent => absent.insert(Box::new(runtime.adopt(self.state.id)?)),
        };
        Ok(Call {
            runtime,
            thread,
            scheduler,
            path: self.state.recorder.path(),
            parking,
        })
    }

    /// Makes a call that never waits.
    #[inline(always)]
    fn now<T: Word>(&mut self, call: impl FnOnce(&mut Call) -> Step<T>) -> Reply {
        Ok(call(&mut self.openmp(false)?)?.word())
    }

    #[inline(always)]
    fn eventually<T: Word>(&mut self, call: impl Fn(&mut Call) -> Step<T>) -> Reply {
        let result = self.until_done(Reason::Construct, call)?;
        self.resume_program();
        Ok(result.word())
    }

    #[inline(always)]
    fn until_done<T>(
        &mut self,
        reason: Reason,
        call: impl Fn(&mut Call) -> Step<T>,
    ) -> Result<T, Stop> {
        self.wait_within_rank(None, |context, parking| {
            let mut attempt = context.openmp(parking)?;
            match call(&mut attempt) {
                Err(Stall::Wait) if reason == Reason::Region && attempt.thread.is_idle() => {
                    context.state.recorder.rest();
                }
                Err(Stall::Wait) => {}
                step => return Ok(Some(step?)),
            }
            context.state.recorder.wait(reason);
            Ok(None)
        })
    }

    /// Makes a call that never waits, and that programs may make every few nanoseconds.
    #[inline(always)]
    fn quickly<T>(&mut self, call: impl FnOnce(&mut Call) -> Step<T>) -> Result<T, Stop> {
        let began_ns = self.state.recorder.begin_quick_call();
        let result = call(&mut self.openmp(false)?)?;
        self.state.recorder.end_quick_call(began_ns);
        Ok(result)
    }

    /// As [`Self::quickly`], for a call that may begin or end a task.
    #[inline(always)]
    fn among_tasks<T: Word>(&mut self, call: impl FnOnce(&mut Call) -> Step<T>) -> Reply {
        let result = self.quickly(call)?;
        self.resume_program();
        Ok(result.word())
    }

    /// The thread goes back to the program's code, which may be a task's.
    #[inline(always)]
    fn resume_program(&mut self) {
        let in_task = (self.state.openmp.as_ref()).is_some_and(|thread| thread.in_explicit_task());
        self.state.recorder.set_in_task(in_task);
        self.state.recorder.resume();
    }

    /// Whether the constructs that it meets are those of an outermost region.
    #[inline(always)]
    fn is_in_outermost_region(&self) -> bool {
        (self.state.openmp.as_ref()).is_some_and(|thread| thread.is_in_outermost_region())
    }

    #[inline(always)]
    fn take_share(&mut self, share: Share) {
        if self.is_in_outermost_region() {
            self.state.recorder.take_share(share);
        }
    }

    fn write_chunk(&self, address: u64, chunk: Chunk) -> Reply {
        let flags = u64::from(chunk.has_last) | u64::from(chunk.is_slice) << 32;
        let words = [
            chunk.base,
            chunk.iterations.start,
            chunk.iterations.end,
            chunk.stride,
            flags,
        ];
        self.rank.memory.store_u64s(address as u32, &words)?;
        Ok(1)
    }

    /// Reads `count` items of `stride` bytes.
    fn list<T>(
        &self,
        address: u64,
        count: u64,
        stride: u32,
        item: impl Fn(u32) -> Result<T, BadAddress>,
    ) -> Result<Vec<T>, Stop> {
        if count > limits::OPENMP_LIST.into() {
            return Err(Stop::fault(
                "OpenMP: a depend clause has more than 16,777,216 items",
            ));
        }
        let addresses =
            (0..count as u32).map(|index| (address as u32).saturating_add(index * stride));
        Ok(addresses.map(item).collect::<Result<_, _>>()?)
    }

    #[inline(always)]
    fn dependences(&self, address: u64, count: u64) -> Result<Vec<Dependence>, Stop> {
        if count == 0 {
            return Ok(Vec::new());
        }
        let memory = &self.rank.memory;
        self.list(address, count, DEPENDENCE_BYTES, |at| {
            let address = memory.load_u32(at)?;
            let access = match memory.load_u32(at.saturating_add(8))? as u8 {
                1 => Access::In,
                0x80.. => Access::All,
                _ => Access::Out,
            };
            Ok(Dependence { address, access })
        })
    }

    /// The numbers that name an iteration of the running doacross nest.
    fn iteration(&mut self, address: u64) -> Result<Vec<i64>, Stop> {
        let depth = self.openmp(false)?.doacross_depth()?;
        self.list(address, depth as u64, 8, |at| {
            Ok(self.rank.memory.load_u64(at)? as i64)
        })
    }

    fn is_redividable(&mut self, location: u32) -> Result<bool, BadAddress> {
        if !self.rank.openmp.environment().elastic {
            return Ok(false);
        }
        if let Some(&verdict) = self.verdicts.get(&location) {
            return Ok(verdict);
        }
        let text = sites::location_text(&self.rank.memory, location)?;
        let verdict = self.rank.services.redividable.contains(&text);
        self.verdicts.insert(location, verdict);
        Ok(verdict)
    }
}

pub fn functions() -> Vec<HostFunction> {
    [
        regions::functions(),
        loops::functions(),
        tasks(),
        properties(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn tasks() -> Vec<HostFunction> {
    let import = HostFunction::rove;
    vec![
        import(
            "omp_submit",
            "iiii>i",
            |cx, &[data, flags, list, count, ..]| {
                let dependences = &cx.dependences(list, count)?;
                let (is_final, undeferred) = (flags & 1 != 0, flags & 2 != 0);
                cx.state.recorder.count_task();
                cx.among_tasks(|call| {
                    call.submit(NewTask {
                        data: data as u32,
                        is_final,
                        undeferred,
                        dependences,
                    })
                })
            },
        ),
        import("omp_end_task", "i>i", |cx, args| {
            cx.among_tasks(|call| call.end_task(args[0] != 0))
        }),
        import("omp_fulfil", "i", |cx, args| {
            cx.now(|call| call.fulfil(args[0] as u32))
        }),
        import("omp_await_children", ">i", |cx, _| {
            cx.eventually(|call| call.await_children())
        })
        .pausing(),
        import("omp_await_dependences", "ii>i", |cx, args| {
            let dependences = cx.dependences(args[0], args[1])?;
            cx.eventually(|call| call.await_dependences(&dependences))
        })
        .pausing(),
        import("omp_yield_task", ">i", |cx, _| {
            cx.among_tasks(|call| call.yield_task())
        }),
        import("omp_begin_group", "", |cx, _| {
            cx.now(|call| call.begin_group())
        }),
        import("omp_end_group", ">i", |cx, _| {
            cx.eventually(|call| call.end_group())
        })
        .pausing(),
        import("omp_group_reductions", "i>i", |cx, args| {
            cx.now(|call| Ok(call.group_reductions(args[0] as u32)))
        }),
    ]
}

fn properties() -> Vec<HostFunction> {
    let import = HostFunction::rove;
    vec![
        import("omp_get", "ii>i", |cx, args| {
            cx.now(|call| Ok(call.get(Property::decode(args[0] as u32)?, args[1] as i32)? as u32))
        }),
        import("omp_set", "ii", |cx, args| {
            cx.now(|call| call.set(Property::decode(args[0] as u32)?, args[1] as i32))
        }),
        import("omp_thread_number", ">i", |cx, _| {
            cx.now(|call| Ok(call.get(Property::ThreadNumber, 0)? as u32))
        }),
        import("omp_team_size", ">i", |cx, _| {
            cx.now(|call| Ok(call.get(Property::TeamSize, 0)? as u32))
        }),
        import(
            "omp_describe_environment",
            "ii>i",
            |Context { rank, .. }, args| {
                let text = rank.openmp.environment().to_string();
                let fitting = &text.as_bytes()[..text.len().min(args[1] as usize)];
                rank.memory.store_bytes(args[0] as u32, fitting)?;
                Ok(text.len() as u32)
            },
        ),
    ]
}
