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
        return print_facts([("now", "on no host".into()), ("change", change)]);
    }
    print_facts([
        ("now", describe(&preview.before)),
        ("then", describe(&preview.placement)),
        ("change", change),
        ("cost", cost),
        ("speed", speed.unwrap_or(unknown.into())),
    ])?;
    let assumptions = effect.iter().map(|effect| effect.assumptions.join("\n"));
    print_facts(
        assumptions
            .filter(|it| !it.is_empty())
            .map(|it| ("assuming", it)),
    )
}

fn describe(shares: &[Share]) -> String {
    let lines: Vec<String> = shares.iter().map(describe_share).collect();
    lines.join("\n")
}
