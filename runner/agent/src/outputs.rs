//! Hands in the files that a job has made. They are packed as they are sent, so that takes no room
//! on the disk, and they stay where they are until the server has them.

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rove_checkpoint::Output;
use rove_protocol::Code;
use rove_protocol::link::Finish;

use crate::api::Api;
use crate::breakdown::Breakdown;
use crate::limits::{MOST_OUTPUT_NAME_BYTES, OUTPUT_PIECE_BYTES};

/// Their paths within the work directory and their modes, as the runner has named them.
#[derive(Default)]
pub struct Outputs {
    files: Vec<Output>,
    name_bytes: usize,
}

impl Outputs {
    /// A runner is not trusted with the agent's memory.
    pub fn add(&mut self, names: Vec<(OsString, u32)>) -> Result<()> {
        let size = |(name, _): &(OsString, u32)| name.len() + size_of::<Output>();
        self.name_bytes += names.iter().map(size).sum::<usize>();
        let is_within = self.name_bytes <= MOST_OUTPUT_NAME_BYTES;
        ensure!(
            is_within,
            Breakdown::of_job("it has made too many files to name".into())
        );
        self.files.extend(names.into_iter().map(|(name, mode)| {
            let path = name.into();
            Output { path, mode }
        }));
        Ok(())
    }

    /// Gives the job's result. Running it again would not make its files acceptable, so that is a
    /// failure if the server refuses them.
    pub async fn send(self, api: &Api, work: PathBuf, finish: Finish) -> Result<Finish> {
        if self.files.is_empty() {
            return Ok(finish);
        }
        let write = move |to: &mut dyn Write| pack(&work, &self.files, to);
        match api.upload_stream("/files", write).await {
            Err(error) if matches!(error.code(), Some(Code::TooLarge | Code::BadPath)) => {
                Ok(Finish {
                    usage: finish.usage,
                    ..Finish::failed(format!("its files cannot be stored: {error}"))
                })
            }
            sent => sent.map(|()| finish).context("cannot send its files"),
        }
    }
}

fn pack(work: &Path, files: &[Output], to: &mut dyn Write) -> io::Result<()> {
    let files = files.iter().map(|Output { path, mode }| {
        let file = rove_checkpoint::open_output(work, path).map_err(io::Error::other)?;
        Ok((path.as_path(), *mode, file))
    });
    rove_archive::pack_files(files, BufWriter::with_capacity(OUTPUT_PIECE_BYTES, to))
}
