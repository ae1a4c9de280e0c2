//! Turns signals into requests, which are kept until they are taken.

use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use libc::{SIGINT, SIGTERM, SIGUSR1, SIGXFSZ};
use signal_hook::iterator::Signals;

use super::{EXIT_FAILURE, Say};
use crate::limits;

/// Signals that would kill the process, and that a terminal, a batch system or a limit may send.
/// The real-time signals count too.
const FATAL: [i32; 10] = [
    libc::SIGHUP,
    libc::SIGQUIT,
    libc::SIGUSR2,
    libc::SIGXCPU,
    libc::SIGALRM,
    libc::SIGVTALRM,
    libc::SIGPROF,
    libc::SIGIO,
    libc::SIGPWR,
    libc::SIGSTKFLT,
];

/// The kinds of request, as bits.
pub const STOP: u8 = 1;
pub const INTERRUPT: u8 = 2;
pub const CHECKPOINT: u8 = 4;

#[derive(Default)]
pub struct Requests {
    waiting: AtomicU8,
    ever_made: AtomicU8,
    wake: Mutex<Option<Box<dyn Fn() + Send>>>,
}

impl Requests {
    pub fn listen(say: Say) -> io::Result<Arc<Requests>> {
        // With SIGXFSZ caught, a write beyond `ulimit -f` fails as on a full disk.
        let mut signals = Signals::new([SIGTERM, SIGINT, SIGUSR1, SIGXFSZ])?;
        let fatal = FATAL.into_iter().chain(libc::SIGRTMIN()..=libc::SIGRTMAX());
        for signal in fatal.filter(|&signal| has_default_action(signal)) {
            // Emulators and debuggers keep some signals for themselves.
            let _ = signals.add_signal(signal);
        }
        let requests = Arc::new(Requests::default());
        let shared = requests.clone();
        let listener = std::thread::Builder::new().name("signals".into());
        listener.spawn(move || shared.receive(&mut signals, say))?;
        Ok(requests)
    }

    fn receive(&self, signals: &mut Signals, say: Say) {
        let mut first_interrupt = None;
        for signal in signals.forever() {
            if signal == SIGINT
                && first_interrupt.get_or_insert_with(Instant::now).elapsed()
                    > limits::SAME_INTERRUPT
            {
                say("interrupted again: leaving at once, without cleaning up");
                signal_hook::low_level::exit(EXIT_FAILURE.into());
            }
            let request = match signal {
                SIGXFSZ => continue,
                SIGUSR1 => CHECKPOINT,
                SIGINT => INTERRUPT,
                _ => STOP,
            };
            self.waiting.fetch_or(request, Ordering::SeqCst);
            self.ever_made.fetch_or(request, Ordering::SeqCst);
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

    /// Whether a request of one of these kinds was waiting.
    pub fn take(&self, kinds: u8) -> bool {
        self.waiting.fetch_and(!kinds, Ordering::SeqCst) & kinds != 0
    }

    pub fn has(&self, kinds: u8) -> bool {
        self.waiting.load(Ordering::SeqCst) & kinds != 0
    }

    pub fn has_ever_had(&self, kinds: u8) -> bool {
        self.ever_made.load(Ordering::SeqCst) & kinds != 0
    }
}

/// Not SIGHUP under `nohup`, nor SIGPROF under a profiler.
fn has_default_action(signal: i32) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and without a new action the call only fills it.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current);
        current.sa_sigaction == libc::SIG_DFL
    }
}
