//! What `--dry-run` prints.

use anyhow::Result;
use rove_protocol::Share;
use rove_protocol::rest::DryRun;
use rove_units::approximate_duration;

use super::report::{describe_share, print_facts};

pub fn print(DryRun { preview, effect }: &DryRun) -> Result<()> {
    let cost = match preview.move_seconds > 0.0 {
        true => format!(
            "about {} to move",
            approximate_duration(preview.move_seconds)
        ),
        false => "none, since it needs no checkpoint".into(),
    };
    let speed = effect
        .as_ref()
        .map(|it| format!("{:.2} times what it is now", it.speedup));
    let unknown = "not known, since the job has no profile yet";
    let change = match &preview.obstacle {
        Some(obstacle) => format!("{}: {obstacle}", preview.reason),
        None => preview.reason.clone(),
    };
    if preview.before.is_empty() {
        return print_facts::<13>(vec![("now", "on no host".into()), ("change", change)]);
    }
    let mut facts = vec![
        ("now", describe(&preview.before)),
        ("then", describe(&preview.placement)),
        ("change", change),
        ("cost", cost),
        ("speed", speed.unwrap_or(unknown.into())),
    ];
    if let Some(effect) = effect.as_ref().filter(|it| !it.assumptions.is_empty()) {
        facts.push(("assuming", effect.assumptions.join("\n")));
    }
    print_facts::<13>(facts)
}

fn describe(shares: &[Share]) -> String {
    let lines: Vec<String> = shares.iter().map(describe_share).collect();
    lines.join("\n")
}
