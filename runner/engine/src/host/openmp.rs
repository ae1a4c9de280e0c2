//! The OpenMP imports of `guest-sdk/c/openmp/host.h`: arguments in, one runtime call, results out.

use super::{Args, Context, HostFunction, Reply, Stop};
use crate::limits;
use crate::memory::BadAddress;
use rove_openmp::{
    Access, Action, Call, Chunk, Construct, Dependence, Fork, LoopKind, NewTask, Property, Stall,
    Step,
};

/// Where clang's `ident_t` points at its text, and more than any such text is long.
const LOCATION_TEXT: u32 = 16;
const LONGEST_LOCATION: usize = 1 << 16;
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
        self.wait_within_rank(None, |context, parking| {
            match call(&mut context.openmp(parking)?) {
                Err(Stall::Wait) => Ok(None),
                step => Ok(Some(step?.word())),
            }
        })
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
        if self.rank.part.redividable.is_empty() {
            return Ok(false);
        }
        if let Some(&verdict) = self.verdicts.get(&location) {
            return Ok(verdict);
        }
        let memory = &self.rank.memory;
        let text = memory.load_u32(location.saturating_add(LOCATION_TEXT))?;
        let verdict = self
            .rank
            .part
            .redividable
            .contains(&memory.c_string(text, LONGEST_LOCATION)?);
        self.verdicts.insert(location, verdict);
        Ok(verdict)
    }
}

pub fn functions() -> Vec<HostFunction> {
    [regions(), loops(), tasks(), properties()]
        .into_iter()
        .flatten()
        .collect()
}

fn regions() -> Vec<HostFunction> {
    let import = HostFunction::rove;
    vec![
        import("omp_request", "ii", |cx, args| {
            cx.openmp(false)?.request(args[0] as u32, args[1] as u32);
            Ok(0)
        }),
        import("omp_fork", "iii", fork),
        import("omp_serve", "", |cx, _| cx.now(|call| call.serve())),
        import("omp_advance", ">i", |cx, _| {
            cx.eventually(|call| call.advance())
        })
        .pausing(),
        import("omp_barrier", ">i", |cx, _| {
            cx.eventually(|call| call.barrier())
        })
        .pausing(),
        import("omp_single", ">i", |cx, _| cx.now(|call| Ok(call.single()))),
        import("omp_broadcast", "i>i", |cx, args| {
            cx.now(|call| Ok(call.broadcast(args[0] as u32)))
        }),
        import("omp_begin_reduction", "", |cx, _| {
            cx.eventually(|call| call.begin_reduction())
        })
        .pausing(),
        import("omp_end_reduction", "", |cx, _| {
            cx.openmp(false)?.end_reduction();
            Ok(0)
        }),
        import("omp_cancel", "i>i", |cx, args| {
            cx.now(|call| Ok(call.cancel(construct(args[0])?)))
        }),
        import("omp_is_cancelled", "i>i", |cx, args| {
            cx.now(|call| Ok(call.is_cancelled(construct(args[0])?)))
        }),
    ]
}

fn fork(context: &mut Context, &[kind, closure, location, ..]: &Args) -> Reply {
    let (closure, location) = (closure as u32, location as u32);
    let fork = match kind {
        0 => {
            let redividable = context.is_redividable(location)?.then_some(location);
            Fork::Parallel {
                closure,
                redividable,
            }
        }
        1 => Fork::Serialized,
        2 => Fork::League { closure },
        _ => return Err(Stall::Misuse("a region is of a kind that this release lacks").into()),
    };
    context.now(|call| call.fork(fork))
}

fn construct(code: u64) -> Step<Construct> {
    match code {
        1 => Ok(Construct::Parallel),
        2 | 3 => Ok(Construct::Loop),
        4 => Ok(Construct::TaskGroup),
        _ => Err(Stall::Misuse(
            "cancel names a construct that this release lacks",
        )),
    }
}

fn loops() -> Vec<HostFunction> {
    let import = HostFunction::rove;
    vec![
        import("omp_static_loop", "lli", |cx, args| {
            let share = cx.openmp(false)?.static_loop(args[0], args[1]);
            cx.write_chunk(args[2], share)
        }),
        import("omp_distribute", "lli", |cx, args| {
            let share = cx.openmp(false)?.distribute(args[0], args[1]);
            cx.write_chunk(args[2], share)
        }),
        import("omp_end_slice", "", |cx, _| {
            cx.openmp(false)?.end_slice();
            Ok(0)
        }),
        import(
            "omp_begin_dispatch",
            "illl",
            |cx, &[kind, base, count, chunk, ..]| {
                let kind = LoopKind::decode(kind as u32, chunk).ok_or(Stall::Misuse(
                    "a loop has a schedule that this release lacks",
                ))?;
                cx.eventually(|call| call.begin_dispatch(kind, base, count))
            },
        )
        .pausing(),
        import("omp_next_chunk", "i>i", |cx, args| {
            match cx.openmp(false)?.next_chunk()? {
                Some(chunk) => cx.write_chunk(args[0], chunk),
                None => Ok(0),
            }
        }),
        import("omp_begin_ordered", "", |cx, _| {
            cx.eventually(|call| call.begin_ordered())
        })
        .pausing(),
        import("omp_end_ordered", "", |cx, _| {
            cx.openmp(false)?.end_ordered();
            Ok(0)
        }),
        import("omp_end_ordered_iteration", "", |cx, _| {
            cx.eventually(|call| call.end_ordered_iteration())
        })
        .pausing(),
        import("omp_begin_doacross", "ii", |cx, args| {
            let extents = cx.list(args[0], args[1], 8, |at| cx.rank.memory.load_u64(at))?;
            cx.eventually(|call| call.begin_doacross(&extents))
        })
        .pausing(),
        import("omp_await_iteration", "i", |cx, args| {
            let iteration = cx.iteration(args[0])?;
            cx.eventually(|call| call.await_iteration(&iteration))
        })
        .pausing(),
        import("omp_post_iteration", "i", |cx, args| {
            let iteration = cx.iteration(args[0])?;
            cx.now(|call| call.post_iteration(&iteration))
        }),
        import("omp_end_doacross", "", |cx, _| {
            cx.now(|call| call.end_doacross())
        }),
    ]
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
                cx.now(|call| {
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
            cx.now(|call| call.end_task(args[0] != 0))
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
            cx.now(|call| call.yield_task())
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
            cx.now(|call| Ok(call.get(Property::decode(args[0] as u32)?, args[1] as i32) as u32))
        }),
        import("omp_set", "ii", |cx, args| {
            cx.now(|call| call.set(Property::decode(args[0] as u32)?, args[1] as i32))
        }),
        import("omp_thread_number", ">i", |cx, _| {
            cx.now(|call| Ok(call.get(Property::ThreadNumber, 0) as u32))
        }),
        import("omp_team_size", ">i", |cx, _| {
            cx.now(|call| Ok(call.get(Property::TeamSize, 0) as u32))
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
