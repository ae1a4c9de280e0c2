//! Jobs of several ranks.

use rove_protocol::Move;

use super::*;

fn ranks(count: u32, threads: u32, cores: Cores) -> JobInfo<'static> {
    let mut job = job(1, cores);
    (job.needs.ranks, job.needs.rank_cores) = (count, threads);
    job
}

fn placed(hosts: &[HostInfo], job: JobInfo) -> String {
    outcome(hosts, &[job]).remove(0)
}

fn holding(shares: &[(&str, u32, &[u32])]) -> Past<'static> {
    let share = |&(host, cores, ranks): &(&str, u32, &[u32])| Share {
        host: host.into(),
        cores,
        ranks: ranks.into(),
    };
    Past {
        shares: shares.iter().map(share).collect(),
        ..Past::default()
    }
}

#[test]
fn one_host_if_the_job_fits_and_else_the_fewest() {
    let hosts = [host("a", 2, 2), host("b", 4, 4), host("c", 1, 1)];
    for (job, expected) in [
        (ranks(3, 1, within(2, 2)), "a x2 [0, 1, 2]"),
        (ranks(4, 1, Cores::AtMost(4)), "b x4 [0, 1, 2, 3]"),
        (ranks(3, 2, within(6, 6)), "b x4 [0, 1], a x2 [2]"),
        (
            ranks(9, 1, within(6, 6)),
            "b x4 [0, 1, 2, 3, 4, 5], a x2 [6, 7, 8]",
        ),
        (ranks(2, 3, Cores::AtMost(6)), "b x3 [0], a x2 [1]"),
        (
            ranks(2, 3, within(6, 6)),
            "site default can give the job's 2 ranks 5 of the 6 cores needed",
        ),
    ] {
        assert_eq!(placed(&hosts, job), expected);
    }
}

#[test]
fn ranks_share_one_site() {
    let mut hosts = [host("a", 2, 2), host("b", 1, 1), host("c", 3, 3)];
    hosts[2].site = "far";
    assert_eq!(placed(&hosts, ranks(3, 1, within(3, 3))), "c x3 [0, 1, 2]");
    assert!(placed(&hosts, ranks(4, 1, within(4, 4))).contains("site far can give"));
    let named = ["a".to_string(), "c".to_string()];
    let mut job = ranks(2, 1, within(2, 2));
    job.allowed_hosts = &named;
    assert!(placed(&hosts, job).contains("share one site"));
}

#[test]
fn named_hosts_are_all_used_or_waited_for() {
    let named = ["a".to_string(), "b".to_string()];
    let mut job = ranks(4, 1, Cores::AtMost(4));
    job.allowed_hosts = &named;
    for (other, expected) in [
        (host("b", 8, 8), "a x2 [0, 1], b x2 [2, 3]"),
        (host("b", 8, 0), "host b has no free core"),
        (host("c", 8, 8), "host b is not connected"),
    ] {
        assert_eq!(placed(&[host("a", 8, 8), other], job.clone()), expected);
    }
}

#[test]
fn memory_spreads_a_job_whose_cores_would_fit() {
    let hosts = [host("a", 8, 8), host("b", 8, 8)];
    let mut job = ranks(4, 1, within(2, 2));
    job.needs.rank_memory = 2 * GIB;
    assert_eq!(placed(&hosts, job.clone()), "a x1 [0, 1], b x1 [2, 3]");
    job.needs.rank_memory = 3 * GIB;
    assert!(placed(&hosts, job).contains("3.0 GiB of memory for each of 4 ranks"));
}

#[test]
fn a_waiting_job_holds_all_the_hosts_that_it_needs() {
    let mut wide = ranks(4, 1, within(4, 4));
    wide.priority = 1;
    let lines = outcome(
        &[host("a", 2, 2), host("b", 2, 1)],
        &[wide, job(2, within(1, 1))],
    );
    assert_eq!(
        lines[1].matches("is held for job 1").count(),
        2,
        "{lines:?}"
    );
}

#[test]
fn a_resize_moves_only_the_ranks_that_have_to() {
    let hosts = [host("a", 2, 1), host("b", 2, 1), host("c", 8, 8)];
    let past = holding(&[("a", 1, &[0, 1, 2]), ("b", 1, &[3, 4, 5])]);
    let needs = ranks(6, 1, within(2, 2)).needs;
    for (cores, expected) in [
        (4, "a x2 [0, 1, 2], b x2 [3, 4, 5]"),
        (1, "a x1 [0, 1, 2, 3, 4, 5]"),
        (6, "a x2 [0, 1], c x2 [2, 5], b x2 [3, 4]"),
    ] {
        let shares = resize(needs, &past, &hosts, cores).unwrap();
        assert_eq!(describe(&shares), expected);
    }
}

#[test]
fn load_decides_which_ranks_move_and_who_gets_a_core() {
    let loads = BTreeMap::from([(0, 0.7), (1, 0.1), (2, 0.1), (3, 0.1)]);
    let needs = ranks(4, 1, within(2, 2)).needs;
    let hosts = [host("a", 2, 0), host("b", 4, 3)];
    let mut past = holding(&[("a", 2, &[0, 1, 2, 3])]);
    past.loads = Some(&loads);
    let shares = spread_over(needs, &past, &hosts).unwrap();
    assert_eq!(describe(&shares), "b x1 [0], a x1 [1, 2, 3]");

    past.shares = holding(&[("a", 2, &[2, 3]), ("b", 1, &[0, 1])]).shares;
    let shares = resize(needs, &past, &hosts, 3).unwrap();
    assert_eq!(describe(&shares), "a x1 [2, 3], b x2 [0, 1]");
}

/// Each rank has one host, and no host gives more than it has or than its ranks can use.
fn assert_sound(shares: &[Share], needs: Needs, hosts: &[HostInfo]) {
    let mut all: Vec<u32> = shares
        .iter()
        .flat_map(|share| share.ranks.clone())
        .collect();
    assert_eq!(all[0], 0);
    all.sort_unstable();
    assert!(all.into_iter().eq(0..needs.ranks), "{shares:?}");
    for share in shares {
        let host = hosts.iter().find(|host| host.name == share.host).unwrap();
        let count = share.ranks.len() as u32;
        let most = host.free_cores.min(count * needs.rank_cores);
        assert!((1..=most).contains(&share.cores), "{shares:?}");
        assert!(u64::from(count) * needs.rank_memory <= host.free_memory);
    }
}

#[test]
fn random_jobs_are_placed_and_resized_soundly() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut resized = 0;
    for _ in 0..3000 {
        let idle = ["a", "b", "c", "d"].map(|name| host(name, 6, random.u32(0..=6)));
        let mut needs = ranks(
            random.u32(2..12),
            random.u32(1..4),
            within(1, random.u32(1..20)),
        )
        .needs;
        needs.rank_memory = random.u64(0..2) * GIB;
        let Ok(shares) = spread_anywhere(needs, &Past::default(), &idle) else {
            continue;
        };
        assert_sound(&shares, needs, &idle);
        let mut hosts = idle;
        for share in &shares {
            let host = hosts
                .iter_mut()
                .find(|host| host.name == share.host)
                .unwrap();
            host.free_cores -= share.cores;
            host.free_memory -= share.ranks.len() as u64 * needs.rank_memory;
        }
        let loads = (0..needs.ranks)
            .map(|rank| (rank, random.f32().powi(3)))
            .collect();
        let (loads, leaving) = (Some(&loads), Vec::new());
        let past = Past {
            shares,
            loads,
            leaving,
        };
        let same = resize(needs, &past, &hosts, total_cores(&past.shares)).unwrap();
        assert_eq!(Move::between(&past.shares, &same), []);
        let cores = random.u32(1..=needs.ranks * needs.rank_cores);
        if let Ok(shares) = resize(needs, &past, &hosts, cores) {
            assert_sound(&shares, needs, &idle);
            assert_eq!(total_cores(&shares), cores);
            resized += 1;
        }
    }
    assert!(resized > 1000, "{resized}");
}
