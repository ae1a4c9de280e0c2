//! What the `omp_get_*` and `omp_set_*` calls read and write.

use crate::schedule::Kind;
use crate::team::{Place, Region};
use crate::{Call, Stall, Step, limits};
use std::sync::atomic::Ordering::Relaxed;

/// The flag of `omp_sched_t`.
const MONOTONIC: u32 = 1 << 31;

macro_rules! properties {
    ($($name:ident = $code:literal,)*) => {
        /// The codes are part of the guest ABI, in `guest-sdk/c/openmp/host.h`, and never change.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Property { $($name,)* }

        impl Property {
            pub fn decode(code: u32) -> Step<Self> {
                match code {
                    $($code => Ok(Self::$name),)*
                    _ => Err(Stall::Misuse("the module asks about OpenMP state that this release lacks")),
                }
            }
        }
    };
}

properties! {
    ThreadNumber = 0,
    TeamSize = 1,
    MaxThreads = 2,
    Processors = 3,
    Dynamic = 4,
    MaxActiveLevels = 5,
    SupportedActiveLevels = 6,
    Level = 7,
    ActiveLevel = 8,
    AncestorThreadNumber = 9,
    AncestorTeamSize = 10,
    ScheduleKind = 11,
    ScheduleChunk = 12,
    ThreadLimit = 13,
    Cancellation = 14,
    InFinal = 15,
    InExplicitTask = 16,
    Task = 17,
    MaxTaskPriority = 18,
    LeagueNumber = 19,
    LeagueSize = 20,
    MaxLeagueSize = 21,
    LeagueThreadLimit = 22,
    DefaultDevice = 23,
    DefaultAllocator = 24,
    StackSize = 25,
    AllocatorAlignment = 26,
    AllocatorPoolSize = 27,
    AllocatorFallback = 28,
}

/// A thread's number and its team's size. A league's members each count as a team of one.
fn position(place: Place, region: &Region) -> (u32, u32) {
    if region.is_league {
        (0, 1)
    } else {
        (place.number, region.size)
    }
}

impl Call<'_> {
    /// `level` matters to the two properties of ancestors alone.
    pub fn get(&mut self, property: Property, level: i32) -> Step<i32> {
        if matches!(property, Property::Task) {
            self.own_record()?;
        }
        let environment = &self.runtime.environment;
        let (member, frame) = (&self.thread.member, &self.thread.frame);
        let (region, controls) = (&member.region, &frame.controls);
        let value = match property {
            Property::ThreadNumber => position(member.place, region).0,
            Property::TeamSize => position(member.place, region).1,
            Property::MaxThreads => controls.threads,
            Property::Processors => environment.threads,
            Property::Dynamic => controls.dynamic.into(),
            Property::MaxActiveLevels => controls.max_active_levels,
            Property::SupportedActiveLevels => limits::ACTIVE_LEVELS,
            Property::Level => region.level,
            Property::ActiveLevel => region.active_level,
            Property::AncestorThreadNumber => self.ancestor(level).map_or(u32::MAX, |at| at.0),
            Property::AncestorTeamSize => self.ancestor(level).map_or(u32::MAX, |at| at.1),
            Property::ScheduleKind => {
                let flag = if controls.schedule.monotonic {
                    MONOTONIC
                } else {
                    0
                };
                (controls.schedule.kind as u32 + 1) | flag
            }
            Property::ScheduleChunk => match controls.schedule.kind {
                Kind::Dynamic | Kind::Guided => controls.schedule.chunk.max(1) as u32,
                Kind::Static | Kind::Auto => controls.schedule.chunk as u32,
            },
            Property::ThreadLimit => controls.thread_limit,
            Property::Cancellation => environment.cancellation.into(),
            Property::InFinal => frame.is_final.into(),
            Property::InExplicitTask => self.thread.in_explicit_task().into(),
            Property::Task => frame.task,
            Property::MaxTaskPriority => environment.max_task_priority,
            Property::LeagueNumber => region.league_number,
            Property::LeagueSize => region.league_size,
            Property::MaxLeagueSize => self.league_size(),
            Property::LeagueThreadLimit => self.league_thread_limit(),
            Property::DefaultDevice => controls.default_device as u32,
            Property::DefaultAllocator => controls.default_allocator,
            Property::StackSize => environment.stack_bytes,
            Property::AllocatorAlignment => environment.allocator.alignment,
            Property::AllocatorPoolSize => environment.allocator.pool_size,
            Property::AllocatorFallback => environment.allocator.fallback,
        };
        Ok(value as i32)
    }

    /// A value out of range becomes the nearest one in range.
    pub fn set(&mut self, property: Property, value: i32) -> Step<()> {
        let shared = &self.runtime.shared;
        let controls = &mut self.thread.frame.controls;
        let natural = value.max(0) as u32;
        match property {
            Property::MaxThreads => controls.threads = natural.clamp(1, limits::TEAM_SIZE),
            Property::Dynamic => controls.dynamic = value != 0,
            Property::MaxActiveLevels if value < 0 => {}
            Property::MaxActiveLevels => {
                controls.max_active_levels = natural.min(limits::ACTIVE_LEVELS)
            }
            Property::ScheduleKind => {
                let index = (value as u32 & !MONOTONIC).wrapping_sub(1) as usize;
                controls.schedule.kind = Kind::ALL.get(index).copied().unwrap_or_default();
                controls.schedule.monotonic = value as u32 & MONOTONIC != 0;
            }
            Property::ScheduleChunk => controls.schedule.chunk = natural.into(),
            Property::ThreadLimit => controls.thread_limit = natural.clamp(1, limits::TEAM_SIZE),
            Property::MaxLeagueSize => shared.league_size.store(natural, Relaxed),
            Property::LeagueThreadLimit => shared.league_thread_limit.store(natural, Relaxed),
            Property::DefaultDevice => controls.default_device = value,
            Property::DefaultAllocator => controls.default_allocator = value as u32,
            _ => {
                return Err(Stall::Misuse(
                    "the module sets OpenMP state that is read-only",
                ));
            }
        }
        Ok(())
    }

    fn ancestor(&self, level: i32) -> Option<(u32, u32)> {
        let (mut place, mut region) = (self.thread.member.place, self.thread.member.region);
        for _ in 0..region.level.checked_sub(u32::try_from(level).ok()?)? {
            place = region.parent;
            region = self.runtime.shared.teams[place.team].region.read();
        }
        Some(position(place, &region))
    }

    pub(crate) fn league_size(&self) -> u32 {
        match self.runtime.shared.league_size.load(Relaxed) {
            0 => self.runtime.environment.league_size,
            size => size,
        }
    }

    pub(crate) fn league_thread_limit(&self) -> u32 {
        match self.runtime.shared.league_thread_limit.load(Relaxed) {
            0 => self.runtime.environment.league_thread_limit,
            limit => limit,
        }
    }
}
