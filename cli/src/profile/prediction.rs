//! A prediction as text.

use anyhow::Result;
use rove_profile::Prediction;
use rove_units::{approximate_duration as duration, approximate_size as size, count, percent};

use super::{LABEL_WIDTH, describe_setting, print_list};
use crate::grid::report::print_facts;
use crate::terminal::{self, print};

pub fn show(it: &Prediction) -> Result<()> {
    let (target, time, seconds) = (&it.target, &it.time, duration(it.seconds));
    let setting = describe_setting(target.ranks, target.threads, target.cores, target.hosts);
    let site = (target.site.as_ref()).map_or(String::new(), |it| format!(" of site {it}"));
    print(&terminal::line(&format!("{seconds} for {setting}{site}")))?;
    let (gain, baseline) = (it.baseline_speedup, duration(it.baseline_seconds));
    let speedup = format!("{gain:.2} over the {baseline} predicted for the profiled setting");
    let communicating = duration(time.communication_seconds);
    let speed = format!("{:.2} times the profiled", target.speed);
    let mut facts = vec![
        ("speedup", speedup),
        ("the profiled run took", duration(it.profiled_seconds)),
        ("parallel efficiency", percent(it.parallel_efficiency)),
        ("computing", duration(time.compute_seconds)),
        ("communicating or waiting", communicating),
        ("waiting for a core", duration(time.core_wait_seconds)),
        ("speed of a core", speed),
    ];
    if it.messages > 0 {
        let (bytes, messages) = (size(it.bytes), count(it.messages, "message"));
        facts.push(("traffic", format!("{bytes} in {messages}")));
    }
    if target.hosts > 1 {
        let [bytes, rate] = [it.bytes_between_hosts, target.bytes_per_second as u64].map(size);
        let latency = duration(target.latency_seconds);
        let traffic = format!("{bytes}, at {rate}/s with a latency of {latency}");
        facts.push(("between hosts", traffic));
    }
    print("")?;
    print_facts::<LABEL_WIDTH>(facts)?;
    print_list("Assumed", &it.assumptions)?;
    print_list("Not modelled", &it.not_modelled)
}
