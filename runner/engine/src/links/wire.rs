//! Frames over a socket that never blocks: a length, an addressee, and that many bytes.

use super::stream::{Stream, is_transient};
use rove_memory::{Source, write_vectored};
use std::io::{self, Read, Write};

const HEAD: usize = 8;
const MOST_BODY: usize = rove_mpi::MOST_PACKET_BYTES;
/// A longer frame is read to its end and no further, so that little is ever moved to the front.
const READ_AHEAD: usize = 64 << 10;

/// What the socket has not taken yet. MPI's own credits bound it, and the window of writes.
#[derive(Default)]
pub struct Outbox {
    bytes: Vec<u8>,
    /// Those before it have been taken.
    start: usize,
    /// The stream holds some too, which it has encrypted.
    is_held_up: bool,
}

impl Outbox {
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty() && !self.is_held_up
    }

    /// In the clear, a frame goes straight from the guest's memory to the socket, and only what does
    /// not fit is copied. TLS needs a copy that no guest can write.
    pub fn send(&mut self, stream: &Stream, to: u32, header: &[u8], payload: Source) {
        let head = (u64::from(to) << 32 | (header.len() + payload.len()) as u64).to_le_bytes();
        let parts = [head.as_slice().into(), header.into(), payload];
        let (is_next, mut skip) = (self.is_empty(), 0);
        if is_next && !stream.is_encrypted() {
            skip = taken(write_vectored(stream.socket(), &parts, None));
        }
        for part in parts {
            let (written, rest) = part.split_at(skip);
            rest.append_to(&mut self.bytes);
            skip -= written.len();
        }
        if is_next && stream.is_encrypted() {
            self.flush(stream);
        }
    }

    pub fn flush(&mut self, mut stream: &Stream) {
        let rest = &self.bytes[self.start..];
        self.start += taken(stream.write(rest)).min(rest.len());
        // So no more is moved to the front than has been sent.
        if 2 * self.start >= self.bytes.len() {
            self.bytes.drain(..std::mem::take(&mut self.start));
        }
        self.is_held_up = stream.has_unsent();
    }
}

/// A broken stream swallows everything. Its reader finds out, after the frames that came first.
fn taken(written: io::Result<usize>) -> usize {
    written.unwrap_or_else(|error| if is_transient(&error) { 0 } else { usize::MAX })
}

/// Bytes that have been read, up to a frame that is not whole yet.
pub struct Inbox {
    bytes: Box<[u8]>,
    start: usize,
    end: usize,
}

impl Inbox {
    pub fn new() -> Self {
        Self {
            bytes: vec![0; 2 * (HEAD + MOST_BODY)].into(),
            start: 0,
            end: 0,
        }
    }

    /// Reads once, when [`Inbox::next_frame`] has no more. Returns whether anything came.
    pub fn fill(&mut self, mut stream: &Stream) -> io::Result<bool> {
        if self.start == self.end || self.start > HEAD + MOST_BODY {
            self.bytes.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        let frame_end = self.start + self.head().map_or(0, |(_, length)| HEAD + length);
        let until = match frame_end > self.start + READ_AHEAD {
            true => frame_end,
            false => self.end + READ_AHEAD,
        };
        let until = until.min(self.bytes.len());
        match stream.read(&mut self.bytes[self.end..until]) {
            Ok(0) => Err(io::Error::other("it closed the connection")),
            Ok(count) => {
                self.end += count;
                Ok(true)
            }
            Err(error) if is_transient(&error) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// The next frame's addressee and length.
    fn head(&self) -> Option<(u32, usize)> {
        let head = u64::from_le_bytes(*self.bytes[self.start..self.end].first_chunk()?);
        Some(((head >> 32) as u32, head as u32 as usize))
    }

    pub fn next_frame(&mut self) -> io::Result<Option<(u32, &[u8])>> {
        let Some((to, length)) = self.head() else {
            return Ok(None);
        };
        if length > MOST_BODY {
            return Err(io::Error::other("it sent a frame that is too long"));
        }
        let body = self.bytes[self.start + HEAD..self.end].get(..length);
        self.start += body.map_or(0, |body| HEAD + body.len());
        Ok(body.map(|body| (to, body)))
    }
}

#[cfg(test)]
mod tests {
    use super::super::listener::tests::connection;
    use super::*;

    #[test]
    fn frames_of_any_size_arrive_whole_and_in_order_through_a_full_socket() {
        for encrypted in [true, false] {
            send_frames(connection([encrypted; 2]));
        }
    }

    fn send_frames([sender, receiver]: [Stream; 2]) {
        for stream in [&sender, &receiver] {
            stream.socket().set_nonblocking(true).unwrap();
        }
        let mut random = fastrand::Rng::with_seed(1);
        let body = |index: usize| {
            let length = [
                0,
                1,
                random.usize(..5000),
                random.usize(..MOST_BODY),
                MOST_BODY,
            ];
            vec![index as u8; length[random.usize(..5)]]
        };
        let bodies: Vec<Vec<u8>> = (0..400).map(body).collect();

        let (mut outbox, mut inbox, mut received) = (Outbox::default(), Inbox::new(), 0);
        for (to, body) in (0..).zip(&bodies) {
            let (header, payload) = body.split_at(body.len().min(24));
            outbox.send(&sender, to, header, payload.into());
        }
        assert!(!outbox.is_empty());
        while received < bodies.len() {
            if !outbox.is_empty() {
                outbox.flush(&sender);
            }
            inbox.fill(&receiver).unwrap();
            while let Some((to, body)) = inbox.next_frame().unwrap() {
                assert!(to as usize == received && body == bodies[received]);
                received += 1;
            }
        }
    }
}
