//! Starting, running and ending parallel regions and leagues.

use crate::query::{self, given_or};
use crate::saved::{Frame, Member, Place, Region, Stage, TeamId};
use crate::team::Tally;
use crate::{Call, Observer, Stall, Step, limits, queue, slices};
use rove_abi::Address;
use rove_abi::openmp::{Action, ForkKind};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

const NO_REGION: Stall = Stall::Misuse("a parallel region ended that had not begun");

/// Starts a team with this thread as its leader, which then calls [`advance`].
/// `construct` is an address that no other construct has. It is `redividable` if the compiler found
/// that it may be sliced.
pub fn fork(
    call: &mut Call,
    kind: ForkKind,
    closure: Address,
    construct: Address,
    redividable: bool,
) -> Step<()> {
    let shared = &call.runtime.shared;
    let mut region = match kind {
        ForkKind::League => describe_league(call, closure),
        _ => describe(call, kind, closure, redividable.then_some(construct)),
    };
    region.lineage = call.thread.lineage_of(construct, region.size);
    let id = choose_team(call, &region)?;
    let team = &shared.teams[id];
    call.thread.owed_workers += shared.add_seats(id, seats_wanted(call, &region))?;

    let leader = team.seat(0);
    if leader.thread.load(Relaxed) != call.thread.id.0 {
        leader.thread.store(call.thread.id.0, SeqCst);
    }
    let epoch = Tally(team.started.load(Relaxed)).epoch() + 1;
    let tally = Tally::new(epoch, region.size);
    // An unchanged value stays in the workers' caches.
    if team.region.load() != region {
        team.region.store(region);
    }
    team.unfinished.word.store(tally.0, Relaxed);
    team.started.store(tally.0, SeqCst);
    team.wake(region.size, call.scheduler);

    if call.thread.outer_members.is_empty() {
        shared.open_regions.fetch_add(1, Relaxed);
    }
    let place = Place {
        team: id,
        number: 0,
    };
    call.thread.take_seat(place, leader.task, epoch, region);
    if kind == ForkKind::Serialized {
        call.thread.member.stage = Stage::Running;
    }
    Ok(())
}

/// `redividable` is the construct, if it may be sliced.
fn describe(
    call: &mut Call,
    kind: ForkKind,
    closure: Address,
    redividable: Option<Address>,
) -> Region {
    let environment = &call.runtime.environment;
    let requested = std::mem::take(&mut call.thread.requested_size);
    let outer = &call.thread.member.region;
    let mut region = Region {
        closure,
        size: 1,
        level: outer.level + 1,
        parent: call.thread.member.place,
        is_league: false,
        controls: call.thread.frame.controls,
        sliced_from: None,
        ..*outer
    };
    let controls = region.controls;
    if kind == ForkKind::Parallel && outer.active_level < controls.max_active_levels.into() {
        let wanted = given_or(requested, controls.threads);
        region.size = wanted.min(controls.thread_limit / outer.breadth).max(1);
        if environment.elastic && controls.dynamic {
            let share = call.scheduler.cores() / outer.breadth / outer.league_size;
            region.size = region.size.min(share).max(1);
            if let Some(construct) = redividable
                && call.thread.outer_members.is_empty()
            {
                let now_ns = call.scheduler.now_ns();
                region.sliced_from = Some(call.thread.history.begin(construct, now_ns));
            }
        }
    }
    region.active_level += u32::from(region.size > 1);
    region.breadth *= region.size;
    if let Some(&threads) = environment.nested_threads.get(region.level as usize - 1) {
        region.controls.threads = threads;
    }
    region
}

fn describe_league(call: &mut Call, closure: Address) -> Region {
    let requested = std::mem::take(&mut call.thread.requested_size);
    let requested_limit = std::mem::take(&mut call.thread.requested_thread_limit);
    let most = limits::LEAGUE_SIZE.max(call.runtime.environment.threads);
    let size = given_or(requested, query::league_size(call)).clamp(1, most.min(limits::TEAM_SIZE));
    let mut controls = call.thread.frame.controls;
    let limit = given_or(requested_limit, query::league_thread_limit(call));
    controls.threads = given_or(limit, controls.threads / size).clamp(1, controls.threads);
    controls.thread_limit = given_or(limit, controls.thread_limit).min(limits::TEAM_SIZE);
    Region {
        closure,
        size,
        is_league: true,
        league_size: size,
        ..Region::initial(controls)
    }
}

fn choose_team(call: &mut Call, region: &Region) -> Step<TeamId> {
    let shared = &call.runtime.shared;
    if !has_workers(region) {
        return shared.teams.take(&mut call.thread.solo_teams);
    }
    let idle = (call.thread.idle_teams.pop()).or_else(|| shared.orphaned_teams.lock().pop());
    idle.map_or_else(|| shared.teams.add(), Ok)
}

/// A sliced region keeps one worker in reserve, so that a new core has a thread at once.
pub(crate) fn seats_wanted(call: &Call, region: &Region) -> u32 {
    match region.sliced_from {
        None => region.size,
        Some(_) => (call.scheduler.cores() + 1)
            .min(most_slicers(region))
            .max(region.size),
    }
}

/// Makes a new thread the worker of an empty seat. It then calls [`advance`] for ever.
pub fn serve(call: &mut Call) -> Step<()> {
    let shared = &call.runtime.shared;
    let vacancy = shared.vacancies.lock().pop();
    let place = vacancy.ok_or(Stall::Misuse("a worker started that no team asked for"))?;
    let seat = shared.teams[place.team].seat(place.number);
    seat.thread.store(call.thread.id.0, SeqCst);
    let region = Region::initial(call.thread.frame.controls);
    call.thread.take_seat(place, seat.task, 0, region);
    call.thread.member.stage = Stage::Finished;
    Ok(())
}

/// Takes a member through its region. Only a leader is ever [`Action::DONE`].
pub fn advance(call: &mut Call, observer: &mut impl Observer) -> Step<Action> {
    if call.thread.outer_members.is_empty() || call.thread.in_explicit_task() {
        return Err(NO_REGION);
    }
    loop {
        if call.thread.owed_workers > 0 {
            call.thread.owed_workers -= 1;
            return Ok(Action::SPAWN_WORKER);
        }
        let stage = call.thread.member.stage;
        call.thread.member.stage = match stage {
            Stage::Starting => {
                call.thread.member.stage = Stage::Running;
                return Ok(Action::RUN_REGION.with(call.thread.member.region.closure));
            }
            Stage::Running if slices::wants_another(call) => Stage::Starting,
            Stage::Running => Stage::Draining,
            Stage::Draining if !call.task().is_drained() => return queue::help(call),
            Stage::Draining => {
                let team = call.team();
                if call.thread.is_in_outermost_region() {
                    observer.arriving(&team.unfinished.observed);
                }
                if Tally(team.unfinished.word.fetch_sub(1, SeqCst)).threads() == 1 {
                    call.scheduler.wake(team.seat(0).thread());
                }
                Stage::Finished
            }
            Stage::Finished if call.thread.member.place.number == 0 => return join(call, observer),
            Stage::Finished if enter_new_region(call)? => Stage::Starting,
            Stage::Finished => return queue::help(call),
        };
    }
}

/// For an idle worker: takes its part in the team's newest region, if it has one.
fn enter_new_region(call: &mut Call) -> Step<bool> {
    let team = call.team();
    let started = Tally(team.started.load(SeqCst));
    let member = &call.thread.member;
    let invited = started.epoch() != member.epoch && member.place.number < started.threads();
    if !invited && !slices::join(call, started.epoch())? {
        return Ok(false);
    }
    let region = team.region.load();
    let (place, frame_depth) = (call.thread.member.place, call.thread.member.frame_depth);
    call.thread.member = Member::new(place, started.epoch(), region, frame_depth);
    call.thread.frame = Frame::implicit(call.thread.frame.task, region.controls);
    Ok(true)
}

/// For a leader that has finished: ends the region once every member has.
fn join(call: &mut Call, observer: &mut impl Observer) -> Step<Action> {
    let (shared, team) = (&call.runtime.shared, call.team());
    if Tally(team.unfinished.word.load(SeqCst)).threads() > 0 {
        return queue::help(call);
    }
    if call.thread.is_in_outermost_region() {
        observer.all_arrived(&team.unfinished.observed, false);
    }
    let thread = &mut *call.thread;
    let (Some(member), Some(frame)) = (thread.outer_members.pop(), thread.outer_frames.pop())
    else {
        return Err(NO_REGION);
    };
    let ended = std::mem::replace(&mut thread.member, member);
    thread.frame = frame;
    team.reset(ended.loops);
    if ended.region.sliced_from.is_some() {
        team.sliced.reset();
        thread.history.end(call.scheduler.now_ns());
    }
    if has_workers(&ended.region) {
        thread.idle_teams.push(ended.place.team);
    } else {
        shared.teams.give(&mut thread.solo_teams, ended.place.team);
    }
    if thread.outer_members.is_empty() {
        shared.open_regions.fetch_sub(1, Relaxed);
    }
    Ok(Action::DONE)
}

fn has_workers(region: &Region) -> bool {
    region.size > 1 || region.sliced_from.is_some()
}

/// The most threads that may work on a sliced region at once.
pub(crate) fn most_slicers(region: &Region) -> u32 {
    region.controls.threads.min(region.controls.thread_limit)
}
