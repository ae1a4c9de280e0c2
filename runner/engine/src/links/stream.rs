//! A connection after its handshake: bytes in TLS records, or in the clear.
//!
//! One thread may read while another writes, if the socket never blocks. A small message takes one
//! system call at each end, as it does in the clear.

use super::tls::PLAINTEXT;
use parking_lot::Mutex;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// What is read from the socket at once. Rustls itself would read 4 KiB at a time.
const READ_BYTES: usize = 128 << 10;
/// What is encrypted at once: the largest packet of MPI's, with room for its frame.
const WRITE_BYTES: usize = rove_mpi::MOST_PACKET_BYTES + 1024;

pub struct Stream {
    socket: TcpStream,
    tls: Option<Box<Tls>>,
}

struct Tls {
    /// Locked before `session`, which is free for a writer while a reader polls the socket.
    input: Mutex<Input>,
    session: Mutex<rustls::Connection>,
    /// The session holds records that the socket has not taken.
    has_unsent: AtomicBool,
}

struct Input {
    bytes: Box<[u8]>,
    /// Those of `bytes` that the session has not taken.
    unread: Range<usize>,
    /// The next read may find something without the socket.
    has_more: bool,
}

impl Stream {
    /// The session must hold nothing that it has received, or has yet to send.
    pub(super) fn new(socket: TcpStream, mut session: rustls::Connection) -> Self {
        session.set_buffer_limit(Some(WRITE_BYTES));
        let tls = (session.alpn_protocol() != Some(PLAINTEXT)).then(|| {
            Box::new(Tls {
                input: Mutex::new(Input {
                    bytes: vec![0; READ_BYTES].into(),
                    unread: 0..0,
                    has_more: false,
                }),
                session: Mutex::new(session),
                has_unsent: AtomicBool::new(false),
            })
        });
        Self { socket, tls }
    }

    /// For its options, and to wait on.
    pub fn socket(&self) -> &TcpStream {
        &self.socket
    }

    pub(super) fn is_encrypted(&self) -> bool {
        self.tls.is_some()
    }

    /// Bytes have left the socket and not been read, so waiting on the socket would miss them.
    pub(super) fn has_unread(&self) -> bool {
        (self.tls.as_ref()).is_some_and(|tls| tls.input.lock().has_more)
    }

    /// Bytes have been written and have not reached the socket. Any write, even of nothing, sends them on.
    pub(super) fn has_unsent(&self) -> bool {
        (self.tls.as_ref()).is_some_and(|tls| tls.has_unsent.load(Relaxed))
    }
}

impl Tls {
    /// Returns false at the end of the stream.
    fn fill(input: &mut Input, mut socket: &TcpStream) -> io::Result<bool> {
        if !input.has_more {
            input.unread = 0..socket.read(&mut input.bytes)?;
            input.has_more = !input.unread.is_empty();
        }
        Ok(input.has_more)
    }

    fn read(&self, socket: &TcpStream, buffer: &mut [u8]) -> io::Result<usize> {
        let mut input = self.input.lock();
        while !buffer.is_empty() && Self::fill(&mut input, socket)? {
            if let count @ 1.. = self.decrypt(&mut input, buffer)? {
                return Ok(count);
            }
        }
        Ok(0)
    }

    /// After one failure it always fails, since the session keeps its error.
    fn decrypt(&self, input: &mut Input, buffer: &mut [u8]) -> io::Result<usize> {
        let (mut session, mut count) = (self.session.lock(), 0);
        loop {
            let state = session.process_new_packets().map_err(damaged)?;
            let ready = state.plaintext_bytes_to_read();
            let taken = ready.min(buffer.len() - count);
            session.reader().read_exact(&mut buffer[count..][..taken])?;
            count += taken;
            if count == buffer.len() || input.unread.is_empty() {
                input.has_more = taken < ready || !input.unread.is_empty();
                return Ok(count);
            }
            match session.read_tls(&mut &input.bytes[input.unread.clone()])? {
                0 => return Err(ErrorKind::UnexpectedEof.into()),
                fed => input.unread.start += fed,
            }
        }
    }

    fn write(&self, socket: &TcpStream, bytes: &[u8]) -> io::Result<usize> {
        let mut session = self.session.lock();
        self.send(&mut session, socket)?;
        let count = session.writer().write(bytes)?;
        match self.send(&mut session, socket) {
            Err(error) if !is_transient(&error) => Err(error),
            _ => Ok(count),
        }
    }

    fn send(&self, session: &mut rustls::Connection, mut socket: &TcpStream) -> io::Result<()> {
        let mut sent = Ok(());
        while sent.is_ok() && session.wants_write() {
            sent = match session.write_tls(&mut socket) {
                Err(error) if error.kind() != ErrorKind::Interrupted => Err(error),
                _ => Ok(()),
            };
        }
        (self.has_unsent).store(sent.as_ref().is_err_and(is_transient), Relaxed);
        sent
    }
}

fn damaged(cause: rustls::Error) -> io::Error {
    let text = format!("the traffic was damaged or altered on its way ({cause})");
    io::Error::new(ErrorKind::InvalidData, text)
}

/// The call may succeed later. A time-out of the socket's is `WouldBlock` too.
pub(super) fn is_transient(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}

/// The end of the stream is not authenticated: every protocol on it frames its own messages.
impl Read for &Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &self.tls {
            Some(tls) => tls.read(&self.socket, buffer),
            None => (&self.socket).read(buffer),
        }
    }
}

impl Write for &Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &self.tls {
            Some(tls) => tls.write(&self.socket, bytes),
            None => (&self.socket).write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match &self.tls {
            Some(tls) => tls.send(&mut tls.session.lock(), &self.socket),
            None => Ok(()),
        }
    }
}

impl rove_wasi::Connection for Stream {
    fn wait(&self) -> io::Result<()> {
        let Some(tls) = &self.tls else { return Ok(()) };
        loop {
            match Tls::fill(&mut tls.input.lock(), &self.socket) {
                Err(error) if is_transient(&error) => {}
                filled => return filled.map(drop),
            }
        }
    }

    fn receive(&self, buffer: &mut [u8]) -> io::Result<()> {
        (&mut &*self).read_exact(buffer)
    }

    fn send(&self, bytes: &[u8]) -> io::Result<()> {
        let mut stream = self;
        stream.write_all(bytes)?;
        stream.flush()
    }

    fn close(&self) {
        let _ = self.socket.shutdown(Shutdown::Both);
    }
}

#[cfg(test)]
mod tests {
    use super::super::listener::tests::connection;
    use super::*;
    use rove_wasi::Connection;
    use std::time::Duration;

    /// Rustls does so by itself every 2²⁴ records, which a busy link reaches within minutes.
    #[test]
    fn traffic_goes_on_over_changes_of_key() {
        let ends = connection([true; 2]);
        for round in 0..100 {
            let (from, to) = (&ends[round % 2], &ends[1 - round % 2]);
            if round % 3 == 0 {
                let mut session = from.tls.as_ref().unwrap().session.lock();
                session.refresh_traffic_keys().unwrap();
            }
            let mut message = [0; 20_000];
            from.send(&[round as u8; 20_000]).unwrap();
            to.receive(&mut message).unwrap();
            assert!(message == [round as u8; 20_000]);
        }
    }

    #[test]
    fn only_a_message_that_has_begun_can_time_out() {
        let [from, to] = connection([true; 2]);
        let patience = Duration::from_millis(1);
        to.socket.set_read_timeout(Some(patience)).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(50 * patience);
                // The head of a record of 256 bytes, which never come.
                (&from.socket).write_all(&[23, 3, 3, 1, 0]).unwrap();
            });
            to.wait().unwrap();
        });
        let error = to.receive(&mut [0]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::WouldBlock);
    }
}
