//! Dials the server and supervises a process for each job.

use rove_checkpoint::Settings;
use rove_protocol::{JobSpec, Shape};

/// What the engine needs to know of a spec.
pub fn settings(spec: &JobSpec, shape: Shape) -> Settings {
    Settings {
        name: spec.name.clone().unwrap_or_default(),
        args: spec.args.clone(),
        env: spec.env.clone().into_iter().collect(),
        threads: shape.threads,
        elastic: shape.elastic,
        memory_limit: spec.memory,
        time_limit: spec.time,
        every: spec.every,
        cores: shape.cores,
    }
}
