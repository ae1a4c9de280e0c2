//! The planner alone, on queues in which no two jobs are alike.

use std::time::Instant;

use fastrand::Rng;
use rove_planner::{
    Cores, HostInfo, JobInfo, Needs, Past, Running, Scaling, Snapshot, State, Wait, plan,
};
use rove_protocol::{CoreRange, JobId};

use crate::{SIZES, compare, heading};

const HOST_MEMORY: u64 = 32 << 30;

fn host<'a>(random: &mut Rng, name: &'a str) -> HostInfo<'a> {
    let cores = [4, 8, 16][random.usize(..3)];
    HostInfo {
        name,
        site: ["near", "far"][random.usize(..2)],
        cores,
        free_cores: cores,
        memory: HOST_MEMORY,
        free_memory: HOST_MEMORY,
        speed: 0.9 + random.f64() / 2.0,
        ..HostInfo::default()
    }
}

/// One in ten has several ranks, and one in three a core range.
fn job<'a>(random: &mut Rng, id: usize, scaling: &'a Scaling) -> JobInfo<'a> {
    let ranks = if id.is_multiple_of(10) {
        random.u32(2..=32)
    } else {
        1
    };
    let min = random.u32(1..=4).max(ranks);
    let max = if id.is_multiple_of(3) { 2 * min } else { min };
    JobInfo {
        id: JobId(id as u64),
        priority: random.i32(0..5),
        needs: Needs {
            cores: Cores::Within(CoreRange { min, max }),
            ranks,
            rank_cores: max.div_ceil(ranks),
            rank_memory: random.u64(1 << 20..2 << 30),
            files_bytes: 0,
            by_admin: false,
        },
        can_shrink: min < max,
        past: Past::default(),
        allowed_hosts: &[],
        avoid: &[],
        breakdowns: 0,
        throttle: None,
        wait: Wait::Long,
        scaling,
        used_memory: 0,
        reserves_memory: true,
        save_seconds: 1.0,
        seconds_left: None,
    }
}

/// The grid once the plan for `idle` is carried out, with a new queue that partly outranks it.
fn filled<'a>(idle: &Snapshot<'a>) -> Snapshot<'a> {
    let mut full = idle.clone();
    for placement in plan(idle).placements {
        let mut job = idle.pending[placement.job.0 as usize].clone();
        for share in &placement.shares {
            let host = full
                .hosts
                .iter_mut()
                .find(|it| it.name == share.host)
                .unwrap();
            host.free_cores -= share.cores;
            host.free_memory -= job.needs.rank_memory * share.ranks.len() as u64;
        }
        job.past.shares = placement.shares;
        full.running.push(Running {
            job,
            state: State::Settled,
            has_turn: false,
        });
    }
    for job in &mut full.pending {
        job.id.0 += idle.pending.len() as u64;
        job.priority += 2;
    }
    full
}

pub fn hardest_passes() {
    let (random, scaling) = (&mut Rng::with_seed(1), Scaling::default());
    let names: Vec<String> = (0..SIZES[1] / 10).map(|it| format!("h{it}")).collect();
    let idle = SIZES.map(|jobs| Snapshot {
        hosts: names[..jobs / 10]
            .iter()
            .map(|it| host(random, it))
            .collect(),
        pending: (0..jobs).map(|id| job(random, id, &scaling)).collect(),
        running: Vec::new(),
    });
    let full = idle.each_ref().map(filled);
    heading("the planner alone; queued jobs/hosts");
    for (name, snapshots) in [
        ("filling an idle grid", idle),
        ("making room on a full one", full),
    ] {
        compare(name, Some(100), |size| {
            let start = Instant::now();
            let plan = plan(&snapshots[size]);
            assert_eq!(plan.placements.len() + plan.waiting.len(), SIZES[size]);
            start.elapsed()
        });
    }
}
