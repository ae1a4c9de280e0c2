//! All of a volume's connections, so that they can be ended while threads wait on them.

use std::fmt::Display;
use std::io;
use std::net::{Shutdown, TcpStream};
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;

#[derive(Default)]
pub(super) struct Connections {
    streams: Mutex<Vec<Weak<TcpStream>>>,
    closed_because: OnceLock<String>,
}

impl Connections {
    pub(super) fn add(&self, stream: TcpStream) -> io::Result<Arc<TcpStream>> {
        stream.set_nodelay(true)?;
        let (stream, mut streams) = (Arc::new(stream), self.streams.lock());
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
            let _ = stream.shutdown(Shutdown::Both);
        }
    }
}
