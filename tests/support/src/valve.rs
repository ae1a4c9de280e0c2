//! A way to a server that a test can shut, so that the server is away for that test alone.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// How the way to the server is narrowed.
#[derive(Default)]
struct Narrowing {
    bytes_per_second: Option<u32>,
    stall_after: Option<usize>,
}

pub struct Valve {
    pub address: SocketAddr,
    /// The connections through it, or none while it is shut.
    connections: Arc<Mutex<Option<Vec<TcpStream>>>>,
    narrowing: Arc<Mutex<Narrowing>>,
}

impl Valve {
    pub fn to(server: SocketAddr) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let valve = Self {
            address: listener.local_addr().unwrap(),
            connections: Arc::new(Some(Vec::new()).into()),
            narrowing: Arc::default(),
        };
        let (connections, narrowing) = (valve.connections.clone(), valve.narrowing.clone());
        std::thread::spawn(move || {
            for near in listener.incoming().flatten() {
                if let Some(connections) = &mut *connections.lock().unwrap() {
                    let far = TcpStream::connect(server).unwrap();
                    pump(&near, &far, narrowing.clone());
                    pump(&far, &near, Arc::default());
                    connections.extend([near, far]);
                }
            }
        });
        valve
    }

    /// Breaks every connection, and each new one at once.
    pub fn shut(&self) {
        for connection in self.connections.lock().unwrap().take().iter().flatten() {
            let _ = connection.shutdown(Shutdown::Both);
        }
    }

    /// For what each connection sends to the server.
    pub fn throttle(&self, bytes_per_second: u32) {
        self.narrowing.lock().unwrap().bytes_per_second = Some(bytes_per_second);
    }

    /// The first connection that has sent so much gets no further, and neither end is told.
    pub fn stall_one_after(&self, bytes: usize) {
        self.narrowing.lock().unwrap().stall_after = Some(bytes);
    }

    pub fn has_stalled(&self) -> bool {
        self.narrowing.lock().unwrap().stall_after.is_none()
    }

    pub fn open(&self) {
        self.connections.lock().unwrap().get_or_insert_default();
    }
}

impl Drop for Valve {
    fn drop(&mut self) {
        self.shut();
    }
}

fn pump(from: &TcpStream, to: &TcpStream, narrowing: Arc<Mutex<Narrowing>>) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    let _ = to.set_nodelay(true);
    std::thread::spawn(move || {
        let (mut buffer, mut sent) = (vec![0; 1 << 16], 0);
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            sent += length;
            let mut narrowing = narrowing.lock().unwrap();
            if narrowing.stall_after.take_if(|it| sent > *it).is_some() {
                return;
            }
            let rate = narrowing.bytes_per_second;
            drop(narrowing);
            if let Some(rate) = rate {
                std::thread::sleep(Duration::from_secs(length as u64) / rate);
            }
            if to.write_all(&buffer[..length]).is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Both);
    });
}
