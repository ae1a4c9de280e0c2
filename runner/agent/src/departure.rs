//! When the agent leaves, and how long its jobs then have to get away.

use std::future::pending;
use std::io;
use std::time::Duration;

use anyhow::{Result, bail};
use rove_units::format_duration;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::Config;
use crate::limits::{LAST_MOMENT, SIGNAL_ECHO};

/// What the link knows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Presence {
    pub is_linked: bool,
    pub was_linked: bool,
    pub has_runs: bool,
}

pub struct Signals([Signal; 2]);

impl Signals {
    pub fn listen() -> io::Result<Self> {
        Ok(Self([
            signal(SignalKind::terminate())?,
            signal(SignalKind::interrupt())?,
        ]))
    }

    async fn next(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    }

    /// One request often comes twice: `timeout` and `sudo` pass on what the whole group has got.
    async fn skip_echoes(&mut self) {
        let echoes = async {
            loop {
                self.next().await;
            }
        };
        tokio::select! {
            biased;
            () = echoes => {}
            () = sleep(SIGNAL_ECHO) => {}
        }
    }
}

/// Sets `deadline` when the jobs are to leave, and returns when the agent can wait no longer.
pub async fn oversee(
    config: &Config,
    mut signals: Signals,
    mut presence: watch::Receiver<Presence>,
    deadline: &watch::Sender<Option<Instant>>,
) -> Result<()> {
    let (why, is_signalled) = tokio::select! {
        () = signals.next() => ("it was told to stop".into(), true),
        () = reservation_closes(config) => ("its reservation ends".into(), false),
        idle = idles(config.idle, presence.clone()) => {
            let idle = format_duration(idle);
            if !presence.borrow().was_linked {
                bail!("could not reach the server at {} in {idle}", config.client.url());
            }
            (format!("it has had no job for {idle}"), false)
        }
    };
    let now = Instant::now();
    let last_moment = |end: std::time::Instant| Instant::from_std(end) - LAST_MOMENT;
    let ends = config.reservation_end.map(last_moment).into_iter();
    let end = ends.fold(now + config.grace, Instant::min);
    deadline.send_replace(Some(end));
    tracing::info!("host {} is leaving: {why}", config.name);
    if presence.borrow().has_runs {
        let seconds = end.saturating_duration_since(now).as_secs_f64();
        tracing::info!("its jobs have {seconds:.0}s to move; a second signal stops them at once");
    }
    let second_signal = async {
        if !is_signalled {
            signals.next().await;
        }
        signals.skip_echoes().await;
        signals.next().await;
    };
    tokio::select! {
        () = second_signal => {}
        () = sleep_until(end) => {}
        _ = presence.wait_for(|now| !now.is_linked && !now.has_runs) => {}
    }
    if presence.borrow().has_runs {
        tracing::warn!("stopping jobs that have not moved: they go back to their last checkpoints");
    }
    Ok(())
}

/// The server moves jobs earlier if they need longer. This is for those that remain.
async fn reservation_closes(config: &Config) {
    let Some(end) = config.reservation_end.map(Instant::from_std) else {
        return pending().await;
    };
    let whole = end.saturating_duration_since(Instant::now());
    sleep_until(end - config.grace.min(whole / 3)).await;
}

async fn idles(limit: Option<Duration>, mut presence: watch::Receiver<Presence>) -> Duration {
    let Some(limit) = limit else {
        return pending().await;
    };
    loop {
        let is_gone = presence.wait_for(|now| !now.has_runs).await.is_err();
        let work = timeout(limit, presence.wait_for(|now| now.has_runs));
        if is_gone || work.await.is_err() {
            return limit;
        }
    }
}
