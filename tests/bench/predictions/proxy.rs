//! A slow link on loopback: a proxy that holds back whatever passes through it.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::channel;
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

/// It takes connections until it is dropped.
pub struct Proxy {
    pub address: SocketAddr,
    is_closed: Arc<AtomicBool>,
}

impl Proxy {
    pub fn to(target: SocketAddr, delay: Duration) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self {
            address: listener.local_addr().unwrap(),
            is_closed: Arc::default(),
        };
        let is_closed = proxy.is_closed.clone();
        spawn(move || {
            let callers = listener.incoming().map(Result::unwrap);
            for near in callers.take_while(|_| !is_closed.load(Ordering::SeqCst)) {
                let far = TcpStream::connect(target).unwrap();
                forward(near.try_clone().unwrap(), far.try_clone().unwrap(), delay);
                forward(far, near, delay);
            }
        });
        proxy
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.is_closed.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(self.address);
    }
}

/// Reading goes on while earlier bytes are held, so the delay is a latency and not a rate.
fn forward(mut from: TcpStream, mut to: TcpStream, delay: Duration) {
    to.set_nodelay(true).unwrap();
    let (hold, held) = channel::<(Instant, Vec<u8>)>();
    spawn(move || {
        let mut buffer = vec![0; 1 << 18];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let _ = hold.send((Instant::now() + delay, buffer[..length].to_vec()));
        }
    });
    spawn(move || {
        for (due, bytes) in held {
            sleep(due.saturating_duration_since(Instant::now()));
            if to.write_all(&bytes).is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Write);
    });
}
