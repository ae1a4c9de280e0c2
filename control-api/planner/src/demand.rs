//! How many more hosts of one kind the jobs could use, found by planning as if there were many.

use std::collections::HashSet;

use rove_protocol::Share;
use rove_protocol::rest::Demand;

use crate::limits::MAX_DEMAND;
use crate::{Action, HostInfo, Plan, Snapshot, State, plan};

/// No real host's name begins so.
const OFFERED: &str = "#";
/// So slow that a job takes an offered host only if no real one has room.
const LAST_RESORT_SPEED: f64 = 1e-6;

/// `offer` is an idle host, whose name does not matter. Leaves the demand's `hosts` empty.
pub fn demand(snapshot: &Snapshot, offer: HostInfo) -> Demand {
    let jobs = (snapshot.pending.iter()).chain(snapshot.running.iter().map(|it| &it.job));
    let ranks: usize = jobs.map(|job| job.needs.ranks as usize).sum();
    let numbers = 0..ranks.min(MAX_DEMAND);
    let names: Vec<String> = numbers.map(|number| format!("{OFFERED}{number}")).collect();
    let offered = |speed| {
        (names.iter()).map(move |name| HostInfo {
            name,
            speed,
            ..offer
        })
    };

    let mut needy = snapshot.clone();
    needy.hosts.extend(offered(LAST_RESORT_SPEED));
    for running in needy.running.iter_mut().filter(|it| it.state.is_steady()) {
        running.state = State::Fresh;
    }
    let needy = plan(&needy);

    // Only more cores count as a gain here: the offer's speed is not known.
    let mut growing = Snapshot {
        hosts: snapshot.hosts.iter().copied().chain(offered(1.0)).collect(),
        pending: Vec::new(),
        running: snapshot.running.clone(),
    };
    growing.hosts.retain(|host| host.closed.is_none());
    for host in &mut growing.hosts {
        (host.speed, host.seconds_left) =
            (1.0, host.seconds_left.filter(|_| is_offered(host.name)));
    }
    let growing = plan(&growing);

    let (waiting_jobs, mut needed) = on_offer(needy.placements.iter().map(|it| &it.shares[..]));
    let (leaving_jobs, for_leaving) = on_offer(moves(&needy));
    let (growable_jobs, for_growth) = on_offer(moves(&growing));
    needed.extend(for_leaving);
    Demand {
        agents: (needed.len() + for_growth.len()) as u32,
        waiting_jobs,
        leaving_jobs,
        growable_jobs,
        hosts: Vec::new(),
    }
}

fn is_offered(host: &str) -> bool {
    host.starts_with(OFFERED)
}

/// How many of these placements use offered hosts, and which hosts those are.
fn on_offer<'a>(placements: impl Iterator<Item = &'a [Share]>) -> (u32, HashSet<&'a str>) {
    let (mut jobs, mut hosts) = (0, HashSet::new());
    for shares in placements {
        let offered = shares
            .iter()
            .map(|it| &*it.host)
            .filter(|it| is_offered(it));
        jobs += u32::from(offered.clone().next().is_some());
        hosts.extend(offered);
    }
    (jobs, hosts)
}

fn moves(plan: &Plan) -> impl Iterator<Item = &[Share]> {
    (plan.changes.iter()).filter_map(|change| match &change.action {
        Action::Move(shares) => Some(&shares[..]),
        _ => None,
    })
}
