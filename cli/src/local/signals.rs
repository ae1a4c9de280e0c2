//! Turns signals into requests, which are kept until they are taken.

use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGXFSZ};
use signal_hook::iterator::Signals;

use super::{limits, say};

#[derive(Default)]
pub struct Requests {
    stop: AtomicBool,
    checkpoint: AtomicBool,
    wake: Mutex<Option<Box<dyn Fn() + Send>>>,
}

impl Requests {
    pub fn listen() -> io::Result<Arc<Requests>> {
        // With SIGXFSZ caught, a write beyond `ulimit -f` fails as on a full disk.
        let mut signals = Signals::new([SIGTERM, SIGINT, SIGUSR1, SIGXFSZ])?;
        if !is_ignored(SIGHUP) {
            signals.add_signal(SIGHUP)?;
        }
        let requests = Arc::new(Requests::default());
        let shared = requests.clone();
        let listener = std::thread::Builder::new().name("signals".into());
        listener.spawn(move || shared.receive(&mut signals))?;
        Ok(requests)
    }

    fn receive(&self, signals: &mut Signals) {
        let mut first_interrupt = None;
        for signal in signals.forever() {
            if signal == SIGINT
                && first_interrupt.get_or_insert_with(Instant::now).elapsed()
                    > limits::SAME_INTERRUPT
            {
                say("interrupted again: leaving at once, without cleaning up");
                signal_hook::low_level::exit(crate::EXIT_FAILURE.into());
            }
            match signal {
                SIGXFSZ => continue,
                SIGUSR1 => self.checkpoint.store(true, Ordering::SeqCst),
                _ => self.stop.store(true, Ordering::SeqCst),
            }
            if let Some(wake) = &*self.wake.lock().expect("waking does not panic") {
                wake();
            }
            if signal == SIGINT && io::stderr().is_terminal() {
                say("stopping; another interrupt would leave at once, and save nothing");
            }
        }
    }

    /// Has `wake` called after each later request.
    pub fn on_request(&self, wake: impl Fn() + Send + 'static) {
        *self.wake.lock().expect("waking does not panic") = Some(Box::new(wake));
    }

    pub fn take_stop(&self) -> bool {
        self.stop.swap(false, Ordering::SeqCst)
    }

    pub fn take_checkpoint(&self) -> bool {
        self.checkpoint.swap(false, Ordering::SeqCst)
    }
}

/// As SIGHUP is under `nohup`.
fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and without a new action the call only fills it.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current);
        current.sa_sigaction == libc::SIG_IGN
    }
}
