//! The home's end of connections. Whatever is not a well-formed request ends its connection.

use std::io;
use std::sync::Arc;

use super::connections::Connection;
use super::home::Home;
use super::protocol::{Answer, Reply, Request, receive, send};
use super::{Result, lost};
use crate::abi::Stop;
use crate::{Outcome, limits};

impl Home {
    pub(super) fn serve(&self, stream: Box<dyn Connection>) {
        // The other host reports the failure, since it is one of its guests that waits.
        let _ = (self.connections.add(stream)).and_then(|stream| self.converse(stream));
    }

    fn converse(&self, stream: Arc<dyn Connection>) -> io::Result<()> {
        let mut frame = Vec::new();
        loop {
            let request = receive(&*stream, &mut frame, limits::REQUEST_BYTES)?;
            self.connections.check()?;
            if let Request::Listen = request {
                // Locked first, so that the reply comes before any recall and misses none.
                let mut listeners = self.listeners.lock();
                send(&*stream, &Answer::Ok(Reply::Done))?;
                listeners.push(stream);
                return Ok(());
            }
            let answer: Answer = match self.answer(request) {
                Ok(reply) => Ok(reply),
                Err(Stop(Outcome::Done(errno))) => Err(errno),
                Err(Stop(Outcome::DiskFull)) => Ok(Reply::DiskFull),
                Err(Stop(Outcome::Failed(cause))) => Ok(Reply::Failed(cause)),
                Err(_) => return Ok(()),
            };
            send(&*stream, &answer)?;
        }
    }

    /// Returns once no other host has any bytes of the file.
    pub(super) fn recall(&self, inode: u64) -> Result<()> {
        let listeners = self.listeners.lock();
        for stream in listeners.iter() {
            send(&**stream, &inode).map_err(lost)?;
        }
        for stream in listeners.iter() {
            let confirmed: io::Result<u64> =
                receive(&**stream, &mut Vec::new(), limits::REQUEST_BYTES);
            if confirmed.map_err(lost)? != inode {
                return Err(lost("a host confirmed another recall"));
            }
        }
        self.lent.lock().remove(&inode);
        Ok(())
    }
}
