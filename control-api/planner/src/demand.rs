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

    let count = |all: Vec<&[Share]>| {
        let uses_offer = |shares: &&&[Share]| shares.iter().any(|it| is_offered(&it.host));
        let hosts = all
            .iter()
            .copied()
            .flatten()
            .map(|share| share.host.as_str());
        let used: HashSet<String> = hosts
            .filter(|it| is_offered(it))
            .map(String::from)
            .collect();
        (all.iter().filter(uses_offer).count() as u32, used)
    };
    let (waiting_jobs, mut needed) =
        count(needy.placements.iter().map(|it| &it.shares[..]).collect());
    let (leaving_jobs, for_leaving) = count(moves(&needy));
    let (growable_jobs, for_growth) = count(moves(&growing));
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

fn moves(plan: &Plan) -> Vec<&[Share]> {
    let targets = plan
        .changes
        .iter()
        .filter_map(|change| match &change.action {
            Action::Move(shares) => Some(&shares[..]),
            _ => None,
        });
    targets.collect()
}
