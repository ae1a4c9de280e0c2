//! What the `omp_get_*` and `omp_set_*` calls read and write.

use crate::environment::active_levels;
use crate::saved::{Place, Region};
use crate::{Call, Stall, Step, limits, task};
use rove_abi::openmp::{MONOTONIC, Property, ScheduleKind};
use std::sync::atomic::Ordering::Relaxed;

const READ_ONLY: Stall = Stall::Misuse("the module sets OpenMP state that is read-only");

/// A thread's number and its team's size. A league's members each count as a team of one.
fn position(place: Place, region: &Region) -> (u32, u32) {
    if region.is_league {
        (0, 1)
    } else {
        (place.number, region.size)
    }
}

/// `level` matters to the two properties of ancestors alone.
pub fn get(call: &mut Call, property: Property, level: i32) -> Step<usize> {
    if property == Property::CurrentTask {
        task::own_record(call)?;
    }
    let environment = &call.runtime.environment;
    let (member, frame) = (&call.thread.member, &call.thread.frame);
    let (region, controls) = (&member.region, &frame.controls);
    let value = match property {
        Property::ThreadNumber => position(member.place, region).0,
        Property::TeamSize => position(member.place, region).1,
        Property::MaxThreads => controls.threads,
        Property::Processors => environment.threads,
        Property::Dynamic => controls.dynamic.into(),
        Property::MaxActiveLevels => controls.max_active_levels.into(),
        Property::SupportedActiveLevels => limits::ACTIVE_LEVELS.into(),
        Property::Level => region.level,
        Property::ActiveLevel => region.active_level,
        Property::AncestorThreadNumber => ancestor(call, level).map_or(u32::MAX, |at| at.0),
        Property::AncestorTeamSize => ancestor(call, level).map_or(u32::MAX, |at| at.1),
        Property::ScheduleKind => {
            controls.schedule.kind as u32 | (u32::from(controls.schedule.monotonic) * MONOTONIC)
        }
        Property::ScheduleChunk => match controls.schedule.kind {
            ScheduleKind::Dynamic | ScheduleKind::Guided => controls.schedule.chunk.max(1) as u32,
            ScheduleKind::Static | ScheduleKind::Auto => controls.schedule.chunk as u32,
        },
        Property::ThreadLimit => controls.thread_limit,
        Property::Cancellation => environment.cancellation.into(),
        Property::InFinal => frame.is_final.into(),
        Property::InExplicitTask => call.thread.in_explicit_task().into(),
        Property::CurrentTask => frame.task,
        Property::MaxTaskPriority => environment.max_task_priority,
        Property::LeagueNumber => region.league_number,
        Property::LeagueSize => region.league_size,
        Property::MaxLeagueSize => league_size(call),
        Property::LeagueThreadLimit => league_thread_limit(call),
        Property::DefaultDevice => controls.default_device as u32,
        Property::DefaultAllocator => return Ok(controls.default_allocator),
        Property::StackSize => return Ok(environment.stack_bytes),
        Property::AllocatorAlignment => environment.allocator.alignment,
        Property::AllocatorPoolSize => return Ok(environment.allocator.pool_size),
        Property::AllocatorFallback => environment.allocator.fallback as u32,
    };
    Ok(value as usize)
}

/// A value out of range becomes the nearest one in range.
pub fn set(call: &mut Call, property: Property, bits: usize) -> Step<()> {
    let shared = &call.runtime.shared;
    let controls = &mut call.thread.frame.controls;
    let value = bits as i32;
    let natural = value.max(0) as u32;
    match property {
        Property::MaxThreads => controls.threads = natural.clamp(1, limits::TEAM_SIZE),
        Property::Dynamic => controls.dynamic = value != 0,
        Property::MaxActiveLevels if value < 0 => {}
        Property::MaxActiveLevels => controls.max_active_levels = active_levels(natural),
        Property::ScheduleKind => {
            controls.schedule.kind = (value as u32 & !MONOTONIC).try_into().unwrap_or_default();
            controls.schedule.monotonic = value as u32 & MONOTONIC != 0;
        }
        Property::ScheduleChunk => controls.schedule.chunk = natural.into(),
        Property::ThreadLimit => controls.thread_limit = natural.clamp(1, limits::TEAM_SIZE),
        Property::MaxLeagueSize => shared.league_size.store(natural, Relaxed),
        Property::LeagueThreadLimit => shared.league_thread_limit.store(natural, Relaxed),
        Property::DefaultDevice => controls.default_device = value,
        Property::DefaultAllocator => controls.default_allocator = bits,
        _ => return Err(READ_ONLY),
    }
    Ok(())
}

fn ancestor(call: &Call, level: i32) -> Option<(u32, u32)> {
    let (mut place, mut region) = (call.thread.member.place, call.thread.member.region);
    for _ in 0..region.level.checked_sub(u32::try_from(level).ok()?)? {
        place = region.parent;
        region = call.runtime.shared.teams[place.team].region.load();
    }
    Some(position(place, &region))
}

/// Zero stands for a clause or a setting that was not given.
pub(crate) fn given_or(given: u32, default: u32) -> u32 {
    if given > 0 { given } else { default }
}

pub(crate) fn league_size(call: &Call) -> u32 {
    let given = call.runtime.shared.league_size.load(Relaxed);
    given_or(given, call.runtime.environment.league_size)
}

pub(crate) fn league_thread_limit(call: &Call) -> u32 {
    let given = call.runtime.shared.league_thread_limit.load(Relaxed);
    given_or(given, call.runtime.environment.league_thread_limit)
}
