//! What a call waits for when it needs another host or another thread.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use parking_lot::Mutex;

/// Something that another thread finishes, once. Clones stand for the same.
#[derive(Clone, Default)]
pub struct Completion(Arc<Shared>);

#[derive(Default)]
struct Shared {
    is_done: AtomicBool,
    waiters: Mutex<Vec<Box<dyn FnOnce() + Send>>>,
}

impl Completion {
    #[inline]
    pub fn is_done(&self) -> bool {
        self.0.is_done.load(SeqCst)
    }

    /// Has `wake` called when it is done, which may be at once.
    pub fn when_done(&self, wake: impl FnOnce() + Send + 'static) {
        self.0.waiters.lock().push(Box::new(wake));
        if self.is_done() {
            self.finish();
        }
    }

    /// Blocks the calling thread, which must not be one that runs guests.
    pub fn wait(&self) {
        let (sender, woken) = std::sync::mpsc::channel::<()>();
        self.when_done(|| drop(sender));
        let _ = woken.recv();
    }

    pub(crate) fn finish(&self) {
        self.0.is_done.store(true, SeqCst);
        let waiters = std::mem::take(&mut *self.0.waiters.lock());
        waiters.into_iter().for_each(|wake| wake());
    }
}

impl PartialEq for Completion {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Completion {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("Completion")
    }
}

/// Lets threads wait for the next change of something. It is kept under that thing's lock.
#[derive(Default)]
pub(crate) struct Changes(Option<Completion>);

impl Changes {
    pub(crate) fn next(&mut self) -> Completion {
        self.0.get_or_insert_default().clone()
    }

    pub(crate) fn announce(&mut self) {
        if let Some(awaited) = self.0.take() {
            awaited.finish();
        }
    }
}
