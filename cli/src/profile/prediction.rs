//! A prediction as text.

use anyhow::Result;
use rove_profile::Prediction;
use rove_units::{approximate_duration as duration, approximate_size as size, count, percent};

use super::{print_facts, print_list};
use crate::terminal::{self, print};

pub fn show(prediction: &Prediction) -> Result<()> {
    let (target, time) = (&prediction.target, &prediction.time);
    let site = (target.site.as_ref()).map_or(String::new(), |it| format!(" of site {it}"));
    print(&terminal::line(&format!(
        "{} for {} of {}, on {} of {}{site}",
        duration(prediction.seconds),
        count(target.ranks, "rank"),
        count(target.threads, "thread"),
        count(target.cores, "core"),
        count(target.hosts, "host"),
    )))?;
    let baseline = duration(prediction.baseline_seconds);
    let mut facts = vec![
        (
            "speedup",
            format!(
                "{:.2} over the {baseline} predicted for the profiled setting",
                prediction.baseline_speedup
            ),
        ),
        (
            "the profiled run took",
            duration(prediction.profiled_seconds),
        ),
        (
            "parallel efficiency",
            percent(prediction.parallel_efficiency),
        ),
        ("computing", duration(time.compute_seconds)),
        (
            "communicating or waiting",
            duration(time.communication_seconds),
        ),
        ("waiting for a core", duration(time.core_wait_seconds)),
        (
            "speed of a core",
            format!("{:.2} times the profiled", target.speed),
        ),
    ];
    if prediction.messages > 0 {
        let bytes = size(prediction.bytes);
        facts.push((
            "traffic",
            format!("{bytes} in {}", count(prediction.messages, "message")),
        ));
    }
    if target.hosts > 1 {
        let [bytes, rate] = [
            prediction.bytes_between_hosts,
            target.bytes_per_second as u64,
        ];
        let [bytes, rate] = [bytes, rate].map(size);
        let latency = duration(target.latency_seconds);
        facts.push((
            "between hosts",
            format!("{bytes}, at {rate}/s with a latency of {latency}"),
        ));
    }
    print_facts(facts)?;
    print_list("Assumed", &prediction.assumptions)?;
    print_list("Not modelled", &prediction.not_modelled)
}
