use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use rove_checkpoint::{Digest, Directory, Latest};
use rove_engine::ModuleReport;
use rove_job::local::{read_module, tell_of_fallback};
use rove_units::{approximate_duration, approximate_size, format_duration};
use serde::Serialize;

use crate::terminal;

#[derive(clap::Args)]
pub struct InspectArgs {
    /// A module, or a checkpoint folder
    path: PathBuf,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Report {
    Module(ModuleReport),
    Checkpoint(Box<CheckpointReport>),
}

/// Labels and their values.
type Rows = Vec<(&'static str, String)>;

impl InspectArgs {
    pub fn run(self) -> Result<ExitCode> {
        let report = if self.path.is_dir() {
            let report = CheckpointReport::of(&self.path).map(Box::new);
            Report::Checkpoint(report.with_context(|| format!("cannot restore {:?}", self.path))?)
        } else {
            let report = rove_engine::inspect(&read_module(&self.path)?);
            Report::Module(report.with_context(|| format!("cannot run {:?}", self.path))?)
        };
        match &report {
            _ if self.json => terminal::print_json(&report)?,
            Report::Module(module) => terminal::print(&table(module_rows(module)))?,
            Report::Checkpoint(checkpoint) => terminal::print(&table(checkpoint.rows()))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn table(rows: Rows) -> String {
    let line = |(label, value): (&str, String)| format!("{label:16}{}", terminal::line(&value));
    rows.into_iter().map(line).collect::<Vec<_>>().join("\n")
}

fn module_rows(module: &ModuleReport) -> Rows {
    let (initial, most) = (
        approximate_size(module.initial_memory),
        approximate_size(module.maximum_memory),
    );
    let threads = match (module.uses_openmp, module.uses_threads) {
        (true, _) if module.asks_about_team => {
            "OpenMP; it asks about its team, so --elastic may break it"
        }
        (true, _) => "OpenMP",
        (false, true) => "its own",
        (false, false) => "one",
    };
    let mpi = match (module.uses_mpi, module.malleable) {
        (_, true) => "yes, and malleable: its number of ranks can change",
        (true, false) => "yes, with a fixed number of ranks",
        (false, false) => "no",
    };
    let others_checked = module.checks_thread_stacks || !module.uses_threads;
    let overflow = match (module.checks_main_stack, others_checked) {
        (true, true) => "caught",
        (true, false) => "caught on the main thread only",
        (false, true) if module.uses_threads => "caught on all threads but the main one",
        (false, _) => "not caught",
    };
    let mut rows = vec![
        ("module", module.digest.clone()),
        ("size", approximate_size(module.bytes)),
        ("memory", format!("{initial} at first, {most} at most")),
        ("threads", threads.into()),
        ("MPI", mpi.into()),
        ("stack overflow", overflow.into()),
    ];
    let mut import_counts = BTreeMap::new();
    for import in &module.imports {
        *import_counts
            .entry(import.split('.').next().unwrap_or(import))
            .or_insert(0) += 1;
    }
    rows.extend(
        import_counts
            .iter()
            .map(|(from, count)| ("imports", format!("{count} from {from}"))),
    );
    for region in &module.regions {
        let verdict = if region.redividable {
            "can be re-divided"
        } else {
            "keeps its team"
        };
        rows.push((
            "region",
            format!("{}:{} in {}", region.file, region.line, region.function),
        ));
        rows.push(("", format!("  {verdict}: {}", region.reason)));
    }
    rows
}

#[derive(Serialize)]
struct CheckpointReport {
    format_version: u32,
    sequence: u64,
    written: Option<jiff::Timestamp>,
    passed_over: Vec<Unusable>,
    name: String,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    module_digest: Digest,
    threads: u32,
    cores: u32,
    elastic: bool,
    memory_limit_bytes: Option<u64>,
    time_limit_seconds: Option<f64>,
    every_seconds: Option<f64>,
    running_seconds: f64,
    /// The size of the world, or the size that it is changing to.
    world_size: u32,
    changing_from: Option<u32>,
    ranks: Vec<RankReport>,
    files: usize,
    file_bytes: u64,
    chunks: usize,
    stored_bytes: u64,
}

#[derive(Serialize)]
struct Unusable {
    sequence: u64,
    cause: String,
}

#[derive(Serialize)]
struct RankReport {
    rank: u32,
    exit_code: Option<u8>,
    started: bool,
    busy_seconds: f64,
    threads: u32,
    memory_bytes: u64,
    memory_used_bytes: u64,
    stdout_bytes: u64,
    stderr_bytes: u64,
}

impl RankReport {
    fn summary(&self) -> String {
        let (all, used) = (self.memory_bytes, self.memory_used_bytes);
        let state = match self.exit_code {
            Some(code) => format!("exited with {code}"),
            None if !self.started => "not started".into(),
            None => format!(
                "{} of memory, {} in use",
                approximate_size(all),
                approximate_size(used)
            ),
        };
        let [stdout, stderr] = [self.stdout_bytes, self.stderr_bytes].map(approximate_size);
        format!(
            "{}: {state}; {stdout} on stdout, {stderr} on stderr",
            self.rank
        )
    }
}

impl CheckpointReport {
    fn of(path: &Path) -> Result<CheckpointReport> {
        let directory = Directory::open(path)?;
        let Latest {
            manifest,
            sequence,
            written,
            passed_over,
        } = directory
            .latest()
            .inspect(|it| tell_of_fallback(it, terminal::say))?;
        let (chunks, settings) = (manifest.chunks(), manifest.settings);
        let passed_over = passed_over.into_iter().map(|newer| Unusable {
            sequence: newer.sequence,
            cause: newer.cause.to_string(),
        });
        let ranks = (0..).zip(&manifest.ranks).map(|(index, rank)| RankReport {
            rank: index,
            exit_code: rank.exit,
            started: rank.state.length > 0 || rank.exit.is_some(),
            busy_seconds: rank.busy.as_secs_f64(),
            threads: rank.threads,
            memory_bytes: rank.memory.length,
            memory_used_bytes: rank.memory.data_bytes(),
            stdout_bytes: rank.output[0],
            stderr_bytes: rank.output[1],
        });
        Ok(CheckpointReport {
            // The only version so far.
            format_version: rove_checkpoint::FORMAT_VERSION,
            sequence,
            written: written.and_then(|time| time.try_into().ok()),
            passed_over: passed_over.collect(),
            name: settings.name,
            args: settings.args,
            env: settings.env.into_iter().collect(),
            module_digest: manifest.module_digest,
            threads: settings.threads,
            cores: settings.cores,
            elastic: settings.elastic,
            memory_limit_bytes: settings.memory_limit,
            time_limit_seconds: settings.time_limit.map(|limit| limit.as_secs_f64()),
            every_seconds: settings.every.map(|every| every.as_secs_f64()),
            running_seconds: manifest.running_time.as_secs_f64(),
            world_size: settings.ranks,
            changing_from: manifest.change.map(|change| change.from),
            ranks: ranks.collect(),
            files: manifest.files.blobs().count(),
            file_bytes: manifest
                .files
                .blobs()
                .fold(0, |sum, file| file.length.saturating_add(sum)),
            chunks: chunks.len(),
            stored_bytes: chunks
                .iter()
                .filter_map(|d| directory.chunks().encoded_size(d))
                .sum(),
        })
    }

    fn rows(&self) -> Rows {
        let (time, size) = (approximate_duration, approximate_size);
        let exactly = |seconds| {
            format_duration(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
        };
        let written = self
            .written
            .map(|at| format!(", written {at:.0}"))
            .unwrap_or_default();
        let elastic = if self.elastic { ", elastic" } else { "" };
        let mut rows = vec![
            (
                "checkpoint",
                format!(
                    "{}, verified, format {}{written}",
                    self.sequence, self.format_version
                ),
            ),
            ("job", self.name.clone()),
            ("module", self.module_digest.to_string()),
        ];
        rows.extend(self.args.iter().map(|arg| ("argument", arg.clone())));
        rows.extend(
            self.env
                .iter()
                .map(|(key, value)| ("variable", format!("{key}={value}"))),
        );
        let changing = self
            .changing_from
            .map(|from| format!(", changing from {from}"));
        rows.push((
            "ranks",
            format!("{}{}", self.world_size, changing.unwrap_or_default()),
        ));
        rows.push(("threads", format!("{}{elastic}", self.threads)));
        rows.push(("cores", self.cores.to_string()));
        rows.push(("running time", time(self.running_seconds)));
        rows.extend(
            self.time_limit_seconds
                .map(|limit| ("time limit", exactly(limit))),
        );
        rows.extend(
            self.every_seconds
                .map(|every| ("saved", format!("every {}", exactly(every)))),
        );
        rows.extend(
            self.memory_limit_bytes
                .map(|limit| ("memory limit", size(limit))),
        );
        rows.extend(self.ranks.iter().map(|rank| ("rank", rank.summary())));
        rows.push((
            "files",
            format!("{}, of {}", self.files, size(self.file_bytes)),
        ));
        rows.push((
            "on disk",
            format!("{} in {} chunks", size(self.stored_bytes), self.chunks),
        ));
        rows
    }
}
