//! What the long-running commands share.

use std::io::IsTerminal;

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};
use tracing::Level;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum LogFormat {
    #[default]
    Text,
    /// One object a line
    Json,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum LogLevel {
    Error,
    Warn,
    #[default]
    Info,
    /// Also every request
    Debug,
}

#[derive(clap::Args)]
pub struct LogFlags {
    /// How the log is written to standard error
    #[arg(
        long,
        env = "ROVE_LOG_FORMAT",
        value_name = "FORMAT",
        value_enum,
        ignore_case = true,
        default_value_t
    )]
    log_format: LogFormat,
    /// The least that is logged
    #[arg(
        long,
        env = "ROVE_LOG_LEVEL",
        value_name = "LEVEL",
        value_enum,
        ignore_case = true,
        default_value_t
    )]
    log_level: LogLevel,
}

impl LogFlags {
    /// The log goes to a person, and not to a file or a journal.
    pub fn is_watched(&self) -> bool {
        self.log_format == LogFormat::Text && std::io::stderr().is_terminal()
    }

    pub fn serve(&self, service: impl Future<Output = Result<()>>) -> Result<()> {
        self.start_log();
        let runtime = tokio::runtime::Runtime::new()?;
        let result = runtime.block_on(service);
        // What is still being written is safe to cut off, and could take long.
        runtime.shutdown_background();
        result
    }

    fn start_log(&self) {
        let level = match self.log_level {
            LogLevel::Error => Level::ERROR,
            LogLevel::Warn => Level::WARN,
            LogLevel::Info => Level::INFO,
            LogLevel::Debug => Level::DEBUG,
        };
        // The libraries' finer levels could show headers, and so tokens.
        let filter = Targets::new()
            .with_default(level.min(Level::WARN))
            .with_target("rove", level)
            // It warns of a malformed line in `~/.pgpass` by quoting it, password and all.
            .with_target("sqlx_postgres::options::pgpass", LevelFilter::OFF);
        let output = tracing_subscriber::fmt::layer()
            .with_writer(std::io::stderr)
            .with_ansi(self.is_watched())
            .with_target(false)
            // Otherwise a closed stderr is reported on stderr, which panics.
            .log_internal_errors(false);
        let output = match self.log_format {
            LogFormat::Text => output.boxed(),
            LogFormat::Json => output
                .json()
                .flatten_event(true)
                .with_span_list(false)
                .boxed(),
        };
        tracing_subscriber::registry()
            .with(output)
            .with(filter)
            .init();
    }
}

pub fn stop_signal() -> Result<impl Future<Output = ()> + Send + 'static> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
