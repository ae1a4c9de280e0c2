//! Random grids, on which jobs come and go and hosts close and open.

use fastrand::Rng;

use super::world::*;
use super::*;

const NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];
const THROTTLE: (JobId, u32) = (JobId(0), 2);

fn random_host(random: &mut Rng, name: &'static str) -> HostInfo<'static> {
    HostInfo {
        site: ["near", "near", "far"][random.usize(..3)],
        speed: [1.0, 1.0, 0.5, 1.3, 2.0][random.usize(..5)],
        seconds_left: [None, None, Some(20.0), Some(900.0)][random.usize(..4)],
        ..idle(name, random.u32(1..=8))
    }
}

fn random_job<'a>(
    random: &mut Rng,
    id: u64,
    names: &'a [String],
    curves: &'a [Scaling],
) -> JobInfo<'a> {
    let (ranks, threads) = ([1, 1, 2, 3, 6][random.usize(..5)], random.u32(1..=6));
    let least = random.u32(1..=threads);
    let mut job = job(
        id,
        match random.u32(..6) {
            0 if ranks == 1 => Cores::WholeHost,
            0 | 1 => Cores::AtMost(ranks * threads),
            2 => within(least, least),
            _ => within(least, ranks * threads),
        },
    );
    job.needs.ranks = ranks;
    if job.needs.cores != Cores::WholeHost {
        job.needs.rank_cores = threads;
    }
    job.needs.rank_memory = random.u64(..3) * GIB / 2;
    job.used_memory = job.needs.rank_memory / 2;
    job.priority = random.i32(-1..=1);
    job.scaling = &curves[random.usize(..curves.len())];
    job.throttle = (random.u32(..5) == 0).then_some(THROTTLE);
    if random.u32(..6) == 0 {
        let first = random.usize(..names.len() - 1);
        job.allowed_hosts = &names[first..=first + random.usize(..2)];
    }
    job
}

fn check_shares(job: &JobInfo, shares: &[Share], hosts: &[HostInfo]) {
    let mut ranks: Vec<u32> = shares.iter().flat_map(|it| it.ranks.clone()).collect();
    assert_eq!(ranks[0], 0);
    ranks.sort_unstable();
    assert!(ranks.into_iter().eq(0..job.needs.ranks));
    let cores = total_cores(shares);
    assert!((job.range()).is_none_or(|range| (range.min..=range.max).contains(&cores)));
    let host = |share: &Share| hosts.iter().find(|it| it.name == share.host).unwrap();
    for share in shares {
        let usable = job.needs.rank_cores * share.ranks.len() as u32;
        assert!((1..=usable).contains(&share.cores));
        assert_eq!(
            (host(share).closed, host(share).site),
            (None, host(&shares[0]).site)
        );
        assert!(job.allowed_hosts.is_empty() || job.allowed_hosts.contains(&share.host));
    }
}

fn check_change(snapshot: &Snapshot, job: &JobInfo, change: &Change) {
    let is_closed =
        |host: &HostInfo| host.closed.is_some() && job.past.share_on(host.name).is_some();
    let must_leave = snapshot.hosts.iter().any(is_closed);
    let cores = total_cores(&job.past.shares);
    assert!(!change.reason.is_empty() && !change.reason.ends_with(' '));
    match &change.action {
        Action::Resize(shares) => {
            assert_eq!(rove_protocol::Move::between(&job.past.shares, shares), []);
            assert!(job.can_shrink || total_cores(shares) > cores);
            assert!(total_cores(shares) <= cores.max(job.scaling.useful_cores()));
        }
        Action::Move(_) => assert!(must_leave || job.allowed_hosts.is_empty()),
        Action::Suspend => assert!(snapshot.pending.iter().any(|it| it.priority > job.priority)),
        Action::Evict => assert!(must_leave),
    }
}

/// Everything that must hold of one plan.
fn check(snapshot: &Snapshot, plan: &Plan) {
    let placed = plan.placements.iter().map(|it| it.job);
    let mut answered: Vec<JobId> = placed.chain(plan.waiting.iter().map(|it| it.0)).collect();
    let mut pending: Vec<JobId> = snapshot.pending.iter().map(|it| it.id).collect();
    answered.sort();
    pending.sort();
    assert_eq!(answered, pending);
    assert!(plan.waiting.iter().all(|(_, reason)| !reason.is_empty()));

    let running = || snapshot.running.iter().map(|it| &it.job);
    let job = |id: JobId| {
        running()
            .chain(&snapshot.pending)
            .find(|it| it.id == id)
            .unwrap()
    };
    let mut grants: Vec<(&JobInfo, &[Share])> = Vec::new();
    grants.extend((plan.placements.iter()).map(|it| (job(it.job), &it.shares[..])));
    let on_hosts = running().chain(grants.iter().map(|it| it.0));
    assert!(on_hosts.filter(|it| it.throttle.is_some()).count() <= THROTTLE.1 as usize);
    for change in &plan.changes {
        check_change(snapshot, job(change.job), change);
        if let Action::Resize(shares) | Action::Move(shares) = &change.action {
            grants.push((job(change.job), shares));
        }
    }
    let mut hosts = snapshot.hosts.clone();
    for (job, shares) in grants {
        check_shares(job, shares, &snapshot.hosts);
        for share in shares {
            let held = job.past.share_on(&share.host);
            let cores = share.cores.saturating_sub(held.map_or(0, |it| it.cores));
            let memory =
                (job.memory_of(share)).saturating_sub(held.map_or(0, |it| job.memory_of(it)));
            let host = hosts.iter_mut().find(|it| it.name == share.host).unwrap();
            host.free_cores = host.free_cores.strict_sub(cores);
            host.free_memory = host.free_memory.strict_sub(memory);
        }
    }
}

/// No job rests here, so only the rules themselves keep it from thrashing.
fn settle_with_checks(world: &mut World, seed: u64, lines: &mut Vec<String>) {
    for _ in 0..40 {
        let snapshot = world.snapshot();
        let plan = plan(&snapshot);
        let checked = std::panic::catch_unwind(|| check(&snapshot, &plan));
        assert!(checked.is_ok(), "seed {seed}: {}\n{plan:?}", world.layout());
        match world.apply(plan) {
            more if more.is_empty() => return,
            more => lines.extend(more),
        }
    }
    panic!("seed {seed} thrashes: {:#?}", &lines[lines.len() - 12..]);
}

#[test]
fn every_plan_is_sound_and_the_grid_comes_to_rest() {
    let names = NAMES.map(String::from);
    let curves = [Scaling::default(), amdahl(0.02), amdahl(0.3), amdahl(0.95)];
    let mut lines = Vec::new();
    for seed in 0..300 {
        let random = &mut Rng::with_seed(seed);
        let mut world = World::of(&NAMES.map(|name| random_host(random, name)));
        for id in 1..40 {
            match random.u32(..8) {
                0 => {
                    let closed = &mut world.hosts[random.usize(..NAMES.len())].closed;
                    *closed = closed.xor(Some("is drained"));
                }
                1 | 2 if !world.running.is_empty() => {
                    world.running.remove(random.usize(..world.running.len()));
                }
                3 if !world.pending.is_empty() => {
                    let job = random.usize(..world.pending.len());
                    world.pending[job].wait = [Wait::Long, Wait::Overdue(id)][random.usize(..2)];
                }
                _ => world.pending.push(random_job(random, id, &names, &curves)),
            }
            if random.bool() {
                continue;
            }
            settle_with_checks(&mut world, seed, &mut lines);
            let mut closed = world.snapshot().hosts;
            closed.retain(|host| host.closed.is_some());
            assert!(
                closed.iter().all(|it| it.free_cores == it.cores),
                "seed {seed}"
            );
        }
    }
    for seen in [
        "grows",
        "shrinks",
        "needs room",
        "as much done",
        "higher priority (",
        "is drained",
    ] {
        let count = lines.iter().filter(|line| line.contains(seen)).count();
        assert!(count > 10, "{seen}: {count}");
    }
}

#[test]
fn no_job_starves_under_an_endless_stream_of_others() {
    const STEPS: u64 = 200;
    let names = NAMES.map(String::from);
    let curves = [Scaling::default()];
    for seed in 0..100 {
        let random = &mut Rng::with_seed(seed);
        let mut world = World::of(&NAMES.map(|name| random_host(random, name)));
        let mut subject = random_job(random, 1, &names, &curves);
        subject.throttle = None;
        if World::of(&world.hosts).submit(subject.clone()).is_empty() {
            continue;
        }
        let priority = subject.priority + i32::from(random.bool());
        let others =
            |first: u64, count| (first..first + count).map(|id| job(id, within(1, 1)).at(priority));
        world.pending.extend(others(2, 50));
        world.settle();
        subject.wait = if priority > subject.priority {
            Wait::Overdue(1)
        } else {
            Wait::Long
        };
        world.pending.push(subject);
        let has_started = (0..STEPS).any(|step| {
            world.pending.extend(others(100 + step, 1));
            world.running.remove(0);
            world.settle();
            world.running.iter().any(|it| it.job.id == JobId(1))
        });
        assert!(has_started, "seed {seed}: {}", world.reasons[&1]);
    }
}
