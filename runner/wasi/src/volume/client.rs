//! The volume on a host that is not the home. One failure ends it for good.

use std::fmt::Display;
use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::cache::{BLOCK_BYTES, Cache};
use super::connections::{Connection, Connections};
use super::protocol::{Answer, Reply, Request, receive, send};
use super::{Connect, Result, lost};
use crate::abi::Stop;
use crate::calls::Buffers;
use crate::{Outcome, limits};

const ENDING_CHECK: Duration = Duration::from_millis(20);

pub(super) struct Client {
    connect: Connect,
    pool: Mutex<Pool>,
    returned: Condvar,
    listening: Mutex<bool>,
    // These two are shared with the thread that listens for recalls.
    connections: Arc<Connections>,
    cache: Arc<Mutex<Cache>>,
}

#[derive(Default)]
struct Pool {
    idle: Vec<Arc<dyn Connection>>,
    busy: usize,
}

impl Client {
    pub(super) fn new(connect: Connect) -> Client {
        Client {
            connect,
            pool: Mutex::default(),
            returned: Condvar::new(),
            listening: Mutex::new(false),
            connections: Arc::default(),
            cache: Arc::default(),
        }
    }

    pub(super) fn disconnect(&self, cause: impl Display) {
        self.connections.close(cause);
    }

    fn fail(&self, cause: io::Error) -> Stop {
        self.disconnect(&cause);
        lost(self.connections.check().err().unwrap_or(cause))
    }

    /// On another thread, since a home that is slow to answer must not keep the job from ending.
    fn open_connection(&self) -> io::Result<Arc<dyn Connection>> {
        self.connections.check()?;
        let (connect, (sender, opened)) = (self.connect.clone(), mpsc::channel());
        let caller = std::thread::Builder::new().name("connect".into());
        caller.spawn(move || sender.send(connect()))?;
        loop {
            match opened.recv_timeout(ENDING_CHECK) {
                Err(RecvTimeoutError::Timeout) => self.connections.check()?,
                stream => return self.connections.add(stream.map_err(io::Error::other)??),
            }
        }
    }

    pub(super) fn ask(&self, request: &Request) -> Result<Reply> {
        let mut pool = self.pool.lock();
        self.returned
            .wait_while(&mut pool, |pool| pool.busy == limits::CONNECTIONS);
        pool.busy += 1;
        let idle = pool.idle.pop();
        drop(pool);

        let stream = idle.map_or_else(|| self.open_connection(), Ok);
        let answered = stream.and_then(|stream| Ok((exchange(&*stream, request)?, stream)));
        let answered = answered.map_err(|cause| self.fail(cause));

        let mut pool = self.pool.lock();
        pool.busy -= 1;
        self.returned.notify_one();
        let (answer, stream) = answered?;
        pool.idle.push(stream);
        Err(Stop(match answer {
            Ok(Reply::DiskFull) => Outcome::DiskFull,
            Ok(Reply::Failed(cause)) => Outcome::Failed(format!("on the host of rank 0: {cause}")),
            Ok(reply) => return Ok(reply),
            Err(errno) => Outcome::Done(errno),
        }))
    }

    pub(super) fn read(
        &self,
        inode: u64,
        offset: u64,
        buffers: &Buffers,
        changing: &AtomicBool,
    ) -> Result<usize> {
        let length = buffers.len();
        if changing.load(Relaxed) {
            return Ok(buffers.scatter(&self.fetch(inode, offset, length, false)?.0));
        }
        // Without its connections this host would miss a recall.
        self.connections.check().map_err(lost)?;
        let mut done = 0;
        while done < length {
            let at = offset.saturating_add(done as u64);
            let (index, within) = (at / BLOCK_BYTES as u64, (at % BLOCK_BYTES as u64) as usize);
            let cached = self.cache.lock().get(inode, index);
            let (bytes, blocks) = match cached {
                Some(block) => (block, 1),
                None => {
                    let wanted = (within + length - done).min(limits::FORWARDED_BYTES);
                    let blocks = wanted.div_ceil(BLOCK_BYTES);
                    (self.borrow(inode, index, blocks, changing)?, blocks)
                }
            };
            let rest = buffers.clone().slice(done, length);
            done += rest.scatter(bytes.get(within..).unwrap_or_default());
            if bytes.len() < blocks * BLOCK_BYTES {
                break;
            }
        }
        Ok(done)
    }

    /// Fetches whole blocks, and keeps them if the home allows it.
    fn borrow(
        &self,
        inode: u64,
        first: u64,
        blocks: usize,
        changing: &AtomicBool,
    ) -> Result<Arc<Vec<u8>>> {
        self.listen().map_err(|cause| self.fail(cause))?;
        let recalls = self.cache.lock().recalls;
        let offset = first * BLOCK_BYTES as u64;
        let (bytes, lent) = self.fetch(inode, offset, blocks * BLOCK_BYTES, true)?;
        let mut cache = self.cache.lock();
        if !lent {
            changing.store(true, Relaxed);
        } else if cache.recalls == recalls {
            cache.keep(inode, first, blocks, &bytes);
        }
        Ok(Arc::new(bytes))
    }

    fn fetch(&self, inode: u64, offset: u64, length: usize, keep: bool) -> Result<(Vec<u8>, bool)> {
        let request = Request::Read {
            inode,
            offset,
            length,
            keep,
        };
        match self.ask(&request)? {
            Reply::Read { bytes, lent } => Ok((bytes, lent)),
            _ => Err(lost("it answered another question")),
        }
    }

    /// Starts the thread that obeys recalls, unless it runs already.
    fn listen(&self) -> io::Result<()> {
        let mut listening = self.listening.lock();
        if *listening {
            return Ok(());
        }
        let stream = self.open_connection()?;
        exchange(&*stream, &Request::Listen)?.map_err(|_| io::Error::other("it lends nothing"))?;
        let (connections, cache) = (self.connections.clone(), self.cache.clone());
        let obey = move || {
            let inode: u64 = receive(&*stream, &mut Vec::new(), limits::REQUEST_BYTES)?;
            cache.lock().forget(inode);
            send(&*stream, &inode)
        };
        let listener = std::thread::Builder::new().name("recalls".into());
        listener.spawn(move || {
            loop {
                if let Err(cause) = obey() {
                    return connections.close(cause);
                }
            }
        })?;
        *listening = true;
        Ok(())
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.disconnect("the job has ended");
    }
}

fn exchange(stream: &dyn Connection, request: &Request) -> io::Result<Answer> {
    send(stream, request)?;
    receive(stream, &mut Vec::new(), limits::REPLY_BYTES)
}
