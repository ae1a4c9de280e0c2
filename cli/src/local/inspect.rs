use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use rove_checkpoint::{Digest, Directory};
use rove_engine::ModuleReport;
use rove_job::local::{read_module, tell_of_fallback};
use rove_units::{approximate_duration, approximate_size as size, format_duration};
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
    let (initial, most) = (size(module.initial_memory), size(module.maximum_memory));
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
        ("size", size(module.bytes)),
        ("pointers", format!("{} bits", module.pointer_bits)),
        ("memory", format!("{initial} at first, {most} at most")),
        ("threads", threads.into()),
        ("MPI", mpi.into()),
        ("stack overflow", overflow.into()),
    ];
    let mut imports = BTreeMap::<&str, u32>::new();
    for import in &module.imports {
        let from = import.split('.').next().unwrap_or(import);
        *imports.entry(from).or_default() += 1;
    }
    for (from, count) in imports {
        rows.push(("imports", format!("{count} from {from}")));
    }
    for region in &module.regions {
        let place = format!("{}:{} in {}", region.file, region.line, region.function);
        let verdict = if region.redividable {
            "can be re-divided"
        } else {
            "keeps its team"
        };
        rows.push(("region", place));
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
            None => format!("{} of memory, {} in use", size(all), size(used)),
        };
        let [stdout, stderr] = [self.stdout_bytes, self.stderr_bytes].map(size);
        format!(
            "{}: {state}; {stdout} on stdout, {stderr} on stderr",
            self.rank
        )
    }
}

impl CheckpointReport {
    fn of(path: &Path) -> Result<CheckpointReport> {
        let directory = Directory::open(path)?;
        let latest = directory.latest()?;
        tell_of_fallback(&latest, terminal::say);
        let manifest = latest.manifest;
        let (chunks, settings) = (manifest.chunks(), manifest.settings);
        let lengths = manifest.files.blobs().map(|file| file.length);
        let sizes = chunks.iter().map(|it| directory.chunks().encoded_size(it));
        let passed_over = latest.passed_over.into_iter().map(|newer| Unusable {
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
            format_version: latest.format_version,
            sequence: latest.sequence,
            written: latest.written.and_then(|time| time.try_into().ok()),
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
            file_bytes: lengths.fold(0, u64::saturating_add),
            chunks: chunks.len(),
            stored_bytes: sizes.flatten().sum(),
        })
    }

    fn rows(&self) -> Rows {
        let exactly =
            |it| format_duration(Duration::try_from_secs_f64(it).unwrap_or(Duration::MAX));
        let written = self.written.map(|at| format!(", written {at:.0}"));
        let changing = (self.changing_from).map(|from| format!(", changing from {from}"));
        let [written, changing] = [written, changing].map(Option::unwrap_or_default);
        let elastic = if self.elastic { ", elastic" } else { "" };
        let (sequence, version) = (self.sequence, self.format_version);
        let [files, stored] = [self.file_bytes, self.stored_bytes].map(size);
        let checkpoint = format!("{sequence}, verified, format {version}{written}");
        let mut rows = vec![
            ("checkpoint", checkpoint),
            ("job", self.name.clone()),
            ("module", self.module_digest.to_string()),
        ];
        rows.extend(self.args.iter().map(|arg| ("argument", arg.clone())));
        rows.extend((self.env.iter()).map(|(key, value)| ("variable", format!("{key}={value}"))));
        rows.push(("ranks", format!("{}{changing}", self.world_size)));
        rows.push(("threads", format!("{}{elastic}", self.threads)));
        rows.push(("cores", self.cores.to_string()));
        rows.push(("running time", approximate_duration(self.running_seconds)));
        rows.extend((self.time_limit_seconds).map(|it| ("time limit", exactly(it))));
        rows.extend((self.every_seconds).map(|it| ("saved", format!("every {}", exactly(it)))));
        rows.extend(self.memory_limit_bytes.map(|it| ("memory limit", size(it))));
        rows.extend(self.ranks.iter().map(|rank| ("rank", rank.summary())));
        rows.push(("files", format!("{}, of {files}", self.files)));
        rows.push(("on disk", format!("{stored} in {} chunks", self.chunks)));
        rows
    }
}
