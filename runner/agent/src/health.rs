//! Whether this host can start jobs. One that cannot must say so, or it would attract every job
//! that waits, since it is always the idle one.

use std::convert::Infallible;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::sync::{Mutex, watch};
use tokio::task::spawn_blocking;

use crate::limits::{HEALTH_PERIOD, LEAST_FREE_BYTES};
use crate::{Config, RUNS, confine};

pub struct Health {
    config: Arc<Config>,
    fault: watch::Sender<Option<String>>,
    /// Runs that fail together must not each take the room that the other's check needs.
    turn: Mutex<()>,
}

impl Health {
    pub fn new(config: Arc<Config>) -> Arc<Self> {
        Arc::new(Self {
            config,
            fault: watch::Sender::new(None),
            turn: Mutex::new(()),
        })
    }

    /// Why the host cannot start jobs, if it cannot.
    pub fn fault(&self) -> watch::Receiver<Option<String>> {
        self.fault.subscribe()
    }

    /// Does what starting a job does. Gives whether that works.
    pub async fn check(&self) -> bool {
        let _turn = self.turn.lock().await;
        let fault = self.start_up().await.err().map(|it| format!("{it:#}"));
        let is_well = fault.is_none();
        if *self.fault.borrow() != fault {
            match &fault {
                Some(cause) => tracing::warn!("this host takes no jobs for now: {cause}"),
                None => tracing::info!("this host takes jobs again"),
            }
            self.fault.send_replace(fault);
        }
        is_well
    }

    async fn start_up(&self) -> Result<()> {
        let runs = self.config.data.join(RUNS);
        let folder = runs.clone();
        let written = spawn_blocking(move || write_trial_file(&folder)).await?;
        written.with_context(|| format!("cannot write to {runs:?}"))?;
        confine::find_gaps(&self.config, &runs).await.map(drop)
    }

    /// Checks the host if its disk looks full, or if it has a fault.
    pub async fn check_if_suspect(&self) {
        let (data, is_faulty) = (self.config.data.clone(), self.fault.borrow().is_some());
        if is_faulty || (spawn_blocking(move || looks_full(&data)).await).unwrap_or(true) {
            self.check().await;
        }
    }

    pub async fn watch(&self) -> Infallible {
        loop {
            tokio::time::sleep(HEALTH_PERIOD).await;
            self.check_if_suspect().await;
        }
    }
}

/// Only a real write meets a quota, or a disk that has become read-only.
fn write_trial_file(folder: &Path) -> io::Result<()> {
    crate::make_private_folder(folder)?;
    let mut file = tempfile::tempfile_in(folder)?;
    file.write_all(&vec![1; LEAST_FREE_BYTES])?;
    file.sync_data()
}

fn looks_full(folder: &Path) -> bool {
    rustix::fs::statvfs(folder).map_or(true, |disk| {
        let lacks_inodes = disk.f_files > 0 && disk.f_favail == 0;
        lacks_inodes || disk.f_bavail.saturating_mul(disk.f_frsize) < LEAST_FREE_BYTES as u64
    })
}
