//! All of a volume's connections, so that they can be ended while threads wait on them.

use std::fmt::Display;
use std::io;
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;

/// A stream of bytes to another host. One thread uses it, and any may close it.
pub trait Connection: Send + Sync {
    /// Comes before each message, so that a connection which limits how long `receive` may take
    /// can wait for the first byte without a limit.
    fn wait(&self) -> io::Result<()>;
    /// Fills the whole buffer.
    fn receive(&self, buffer: &mut [u8]) -> io::Result<()>;
    fn send(&self, bytes: &[u8]) -> io::Result<()>;
    /// Makes the calls that are under way fail, and all later ones.
    fn close(&self);
}

#[derive(Default)]
pub(super) struct Connections {
    streams: Mutex<Vec<Weak<dyn Connection>>>,
    closed_because: OnceLock<String>,
}

impl Connections {
    pub(super) fn add(&self, stream: Box<dyn Connection>) -> io::Result<Arc<dyn Connection>> {
        let (stream, mut streams) = (Arc::from(stream), self.streams.lock());
        self.check()?;
        streams.retain(|stream| stream.strong_count() > 0);
        streams.push(Arc::downgrade(&stream));
        Ok(stream)
    }

    /// Fails with the first cause that [`Connections::close`] was given.
    pub(super) fn check(&self) -> io::Result<()> {
        match self.closed_because.get() {
            Some(cause) => Err(io::Error::other(cause.as_str())),
            None => Ok(()),
        }
    }

    pub(super) fn close(&self, cause: impl Display) {
        self.closed_because.get_or_init(|| cause.to_string());
        for stream in self.streams.lock().iter().filter_map(Weak::upgrade) {
            stream.close();
        }
    }
}
