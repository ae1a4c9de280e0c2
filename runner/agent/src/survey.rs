//! Measures the link to another host of the site, and answers such measurements.
//!
//! A probe is a length and that many bytes, and its answer is one byte. Both ends first prove that
//! they know the secret which the answering agent gave to the server. Probes are encrypted if a job's link
//! between the two hosts would be, so the figures include what that costs.

use std::io::{self, Read, Write};
use std::net::IpAddr;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::Mutex;
use rove_engine::{Credentials, Endpoint, Stream};
use rove_protocol::link::Listener;
use rove_protocol::rest::Link;

use crate::limits::{LARGEST_PROBE_BYTES, PROBE_STAGE, SURVEY_TIMEOUT};

const PINGS: usize = 32;
const FIRST_PROBE_BYTES: u32 = 32 << 10;
/// The engine's listeners ask for one. This listener has no other.
const PURPOSE: u32 = 0;

/// Answers until it is dropped.
pub struct ProbeServer {
    pub listener: Listener,
    _open: rove_engine::Listener,
}

impl ProbeServer {
    pub fn open(address: IpAddr, encrypted: bool) -> Result<Self> {
        let endpoint = Endpoint::bind(address)?;
        let listener = Listener {
            address: endpoint.address(),
            secret: crate::new_secret()?,
            encrypted,
        };
        // Clients at the same time would each measure their share of the link.
        let one_at_a_time = Mutex::new(());
        let open = endpoint.open(credentials(listener, encrypted), move |_, stream| {
            if let Some(_turn) = one_at_a_time.try_lock_for(SURVEY_TIMEOUT) {
                let _ = answer(&stream);
            }
        })?;
        Ok(Self {
            listener,
            _open: open,
        })
    }
}

fn credentials(listener: Listener, encrypted: bool) -> Credentials {
    Credentials {
        secret: listener.secret.0,
        listener: 0,
        encrypted,
    }
}

fn limit_waits(stream: &Stream) -> io::Result<()> {
    stream.socket().set_write_timeout(Some(SURVEY_TIMEOUT))?;
    stream.socket().set_read_timeout(Some(SURVEY_TIMEOUT))
}

/// Ends with an error once the caller has gone, or has used up its bytes or its time.
fn answer(mut stream: &Stream) -> io::Result<()> {
    let deadline = Instant::now() + SURVEY_TIMEOUT;
    limit_waits(stream)?;
    let mut probes = stream.take(3 * u64::from(LARGEST_PROBE_BYTES));
    let mut buffer = vec![0; 256 << 10];
    loop {
        let mut length = [0; 4];
        probes.read_exact(&mut length)?;
        let mut left = u32::from_le_bytes(length) as usize;
        loop {
            if Instant::now() > deadline {
                return Err(io::ErrorKind::TimedOut.into());
            } else if left == 0 {
                break;
            }
            let most = left.min(buffer.len());
            match probes.read(&mut buffer[..most])? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                read => left -= read,
            }
        }
        stream.write_all(&[0])?;
    }
}

/// The best of several tries counts, since other work only ever slows one.
pub fn measure(peer: Listener, encrypted: bool) -> io::Result<Link> {
    let mut stream = &rove_engine::connect(peer.address, credentials(peer, encrypted), PURPOSE)?;
    limit_waits(stream)?;
    let mut probe = |bytes: u32| {
        let mut message = vec![0x5a; 4 + bytes as usize];
        message[..4].copy_from_slice(&bytes.to_le_bytes());
        let start = Instant::now();
        stream.write_all(&message)?;
        stream.read_exact(&mut [0])?;
        io::Result::<Duration>::Ok(start.elapsed())
    };

    // The first also waits for its turn.
    let mut round_trip = probe(0)?;
    let start = Instant::now();
    for _ in (0..PINGS).take_while(|_| start.elapsed() < PROBE_STAGE) {
        round_trip = round_trip.min(probe(0)?);
    }

    // Doubling lets TCP's window open, and stops early on a slow link.
    let (mut bytes, mut bytes_per_second) = (FIRST_PROBE_BYTES, 0_f64);
    loop {
        let time = probe(bytes)?;
        let sending = time.saturating_sub(round_trip).max(time / 2);
        bytes_per_second = bytes_per_second.max(f64::from(bytes) / sending.as_secs_f64());
        if bytes >= LARGEST_PROBE_BYTES || sending > PROBE_STAGE {
            return Ok(Link {
                latency_seconds: round_trip.as_secs_f64() / 2.0,
                bytes_per_second,
            });
        }
        bytes *= 2;
    }
}
