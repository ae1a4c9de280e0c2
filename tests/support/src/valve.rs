//! A way to a server that a test can shut, so that the server is away for that test alone.

use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

pub struct Valve {
    pub address: SocketAddr,
    /// The connections through it, or none while it is shut.
    connections: Arc<Mutex<Option<Vec<TcpStream>>>>,
}

impl Valve {
    pub fn to(server: SocketAddr) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let valve = Self {
            address: listener.local_addr().unwrap(),
            connections: Arc::new(Some(Vec::new()).into()),
        };
        let connections = valve.connections.clone();
        std::thread::spawn(move || {
            for near in listener.incoming().flatten() {
                if let Some(connections) = &mut *connections.lock().unwrap() {
                    let far = TcpStream::connect(server).unwrap();
                    pump(&near, &far);
                    pump(&far, &near);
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

    pub fn open(&self) {
        self.connections.lock().unwrap().get_or_insert_default();
    }
}

impl Drop for Valve {
    fn drop(&mut self) {
        self.shut();
    }
}

fn pump(from: &TcpStream, to: &TcpStream) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    let _ = to.set_nodelay(true);
    std::thread::spawn(move || {
        let _ = std::io::copy(&mut from, &mut to);
        let _ = to.shutdown(Shutdown::Both);
    });
}
