//! Connections between the parts of one attempt, which prove to each other that they know its secret.
//!
//! The caller sends a greeting with its purpose and a nonce. The answer is a second nonce and an
//! HMAC-SHA-256 of both, and the caller replies with one of its own. The secret never travels.

use crate::limits;
use hmac::{Hmac, KeyInit, Mac};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use sha2::Sha256;
use std::io::{self, Read, Write};
use std::net::{IpAddr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// Its last byte is the version of everything that links carry.
const MAGIC: &[u8; 8] = b"ROVELNK1";
const NONCE: usize = 16;
const GREETING: usize = MAGIC.len() + 4 + NONCE;
const PROOF: usize = 32;
/// For a connection to open, and for a caller to prove itself.
const PROMPTLY: Duration = Duration::from_secs(20);
const CLOSING_CHECK: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 200_000_000,
};

/// The purpose of a connection to the home's files. Any other is the index of the calling part.
pub const FILES: u32 = u32::MAX;

pub type Secret = [u8; 32];

/// Where a part listens for the others.
pub struct Endpoint {
    listener: TcpListener,
    address: SocketAddr,
}

/// Accepts connections until it is dropped.
pub struct Door {
    closed: Arc<AtomicBool>,
}

impl Endpoint {
    /// Takes a free port.
    pub fn bind(ip: IpAddr) -> io::Result<Self> {
        let listener = TcpListener::bind((ip, 0))?;
        listener.set_nonblocking(true)?;
        Ok(Self {
            address: listener.local_addr()?,
            listener,
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Calls `admit` with the purpose of each caller that knows `secret`, on a thread of its own.
    pub fn open(
        self,
        secret: Secret,
        admit: impl Fn(u32, TcpStream) + Send + Sync + 'static,
    ) -> io::Result<Door> {
        let (closed, admit) = (Arc::new(AtomicBool::new(false)), Arc::new(admit));
        let door = Door {
            closed: Arc::clone(&closed),
        };
        // Its count of references is the number of callers that have not yet proved themselves.
        let strangers = Arc::new(());
        std::thread::Builder::new()
            .name("door".into())
            .spawn(move || {
                while !closed.load(Relaxed) {
                    let room = Arc::strong_count(&strangers) <= limits::UNPROVEN_CONNECTIONS;
                    let Some(Ok((mut stream, _))) = room.then(|| self.listener.accept()) else {
                        let wanted = if room {
                            PollFlags::IN
                        } else {
                            PollFlags::empty()
                        };
                        let _ = poll(
                            &mut [PollFd::new(&self.listener, wanted)],
                            Some(&CLOSING_CHECK),
                        );
                        continue;
                    };
                    let (admit, stranger) = (Arc::clone(&admit), Arc::clone(&strangers));
                    let _ = std::thread::Builder::new()
                        .name("caller".into())
                        .spawn(move || {
                            let purpose = answer(&mut stream, &secret);
                            drop(stranger);
                            purpose.map(|purpose| admit(purpose, stream))
                        });
                }
            })?;
        Ok(door)
    }
}

impl Drop for Door {
    fn drop(&mut self) {
        self.closed.store(true, Relaxed);
    }
}

/// Connects to another part, which may still be loading.
pub fn call(address: SocketAddr, secret: &Secret, purpose: u32) -> io::Result<TcpStream> {
    let mut stream = TcpStream::connect_timeout(&address, PROMPTLY)?;
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(limits::GATHERING))?;
    let greeting = [MAGIC.as_slice(), &purpose.to_le_bytes(), &nonce()?].concat();
    stream.write_all(&greeting)?;
    let nonce: [u8; NONCE] = read(&mut stream)?;
    verify(
        proof(secret, b"answer", &greeting, &nonce),
        &read(&mut stream)?,
    )?;
    stream.write_all(
        &proof(secret, b"caller", &greeting, &nonce)
            .finalize()
            .into_bytes(),
    )?;
    stream.set_read_timeout(None)?;
    Ok(stream)
}

fn answer(stream: &mut TcpStream, secret: &Secret) -> io::Result<u32> {
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(PROMPTLY))?;
    let greeting: [u8; GREETING] = read(stream)?;
    let purpose = greeting.strip_prefix(MAGIC).and_then(<[u8]>::first_chunk);
    let purpose = u32::from_le_bytes(*purpose.ok_or(io::ErrorKind::InvalidData)?);
    let nonce = nonce()?;
    let own = proof(secret, b"answer", &greeting, &nonce)
        .finalize()
        .into_bytes();
    stream.write_all(&[nonce.as_slice(), &own].concat())?;
    verify(proof(secret, b"caller", &greeting, &nonce), &read(stream)?)?;
    stream.set_read_timeout(None)?;
    Ok(purpose)
}

fn nonce() -> io::Result<[u8; NONCE]> {
    let mut nonce = [0; NONCE];
    getrandom::fill(&mut nonce).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(nonce)
}

fn read<const N: usize>(stream: &mut TcpStream) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    stream.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn proof(secret: &Secret, role: &[u8], greeting: &[u8], nonce: &[u8]) -> Hmac<Sha256> {
    let mac = Hmac::new_from_slice(secret).expect("HMAC takes a key of any length");
    mac.chain_update(role)
        .chain_update(greeting)
        .chain_update(nonce)
}

fn verify(expected: Hmac<Sha256>, given: &[u8; PROOF]) -> io::Result<()> {
    let stranger = |_| io::Error::other("it does not belong to this attempt of the job");
    expected.verify_slice(given).map_err(stranger)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::net::Ipv4Addr;
    use std::sync::mpsc::channel;

    #[test]
    fn only_a_caller_with_the_secret_is_admitted() {
        let endpoint = Endpoint::bind(Ipv4Addr::LOCALHOST.into()).unwrap();
        let (address, (admitted, purposes)) = (endpoint.address(), channel());
        let _door = endpoint
            .open([1; 32], move |purpose, _| admitted.send(purpose).unwrap())
            .unwrap();

        let refusal = call(address, &[2; 32], 5).unwrap_err();
        assert!(refusal.to_string().contains("does not belong"), "{refusal}");

        // Sending the answer's own proof back does not pass for the caller's.
        let mut echo = TcpStream::connect(address).unwrap();
        echo.write_all(&[MAGIC.as_slice(), &[6; 4 + NONCE]].concat())
            .unwrap();
        let reply: [u8; NONCE + PROOF] = read(&mut echo).unwrap();
        echo.write_all(&reply[NONCE..]).unwrap();
        assert_eq!(echo.read(&mut [0]).unwrap(), 0, "the door hangs up");

        let _silent = TcpStream::connect(address).unwrap();
        call(address, &[1; 32], 7).unwrap();
        assert_eq!(purposes.recv().unwrap(), 7);
        assert!(purposes.try_recv().is_err());
    }
}
