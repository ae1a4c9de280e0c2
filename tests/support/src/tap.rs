//! A proxy on loopback that records what passes, and lets a test change it.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::spawn;

/// What one read gave, on its way through.
pub struct Piece {
    /// From 0, in the order in which they were opened.
    pub connection: usize,
    pub is_from_caller: bool,
    /// From 0, among those of its connection and direction.
    pub number: usize,
    pub bytes: Vec<u8>,
    /// Set it to close the connection after these bytes.
    pub is_last: bool,
}

/// It takes connections until it is dropped.
pub struct Tap {
    pub address: SocketAddr,
    shared: Arc<Shared>,
}

struct Shared {
    edit: Box<dyn Fn(&mut Piece) + Send + Sync>,
    /// All the bytes of each direction of each connection.
    recordings: Mutex<Vec<[Vec<u8>; 2]>>,
    is_closed: AtomicBool,
}

impl Tap {
    pub fn to(target: SocketAddr) -> Self {
        Self::editing(target, |_| {})
    }

    pub fn editing(target: SocketAddr, edit: impl Fn(&mut Piece) + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind((target.ip(), 0)).unwrap();
        let shared = Arc::new(Shared {
            edit: Box::new(edit),
            recordings: Mutex::default(),
            is_closed: AtomicBool::new(false),
        });
        let tap = Self {
            address: listener.local_addr().unwrap(),
            shared: shared.clone(),
        };
        spawn(move || {
            let callers = listener.incoming().flatten();
            let callers = callers.take_while(|_| !shared.is_closed.load(Ordering::SeqCst));
            let pairs = callers.filter_map(|near| Some([TcpStream::connect(target).ok()?, near]));
            for (connection, ends) in pairs.map(Arc::new).enumerate() {
                shared.recordings.lock().unwrap().push(Default::default());
                for from in [0, 1] {
                    let (shared, ends) = (shared.clone(), ends.clone());
                    spawn(move || shared.relay(connection, &ends, from));
                }
            }
        });
        tap
    }

    pub fn has_seen(&self, text: &str) -> bool {
        let recordings = self.shared.recordings.lock().unwrap();
        let mut texts = recordings.iter().flatten();
        texts.any(|bytes| String::from_utf8_lossy(bytes).contains(text))
    }

    pub fn bytes_seen(&self) -> usize {
        let recordings = self.shared.recordings.lock().unwrap();
        recordings.iter().flatten().map(Vec::len).sum()
    }
}

impl Shared {
    /// The second end is the caller's.
    fn relay(&self, connection: usize, ends: &[TcpStream; 2], from: usize) {
        let (mut source, mut sink, mut buffer) = (&ends[from], &ends[1 - from], vec![0; 1 << 16]);
        let _ = sink.set_nodelay(true);
        for number in 0.. {
            let Ok(length @ 1..) = source.read(&mut buffer) else {
                break;
            };
            self.recordings.lock().unwrap()[connection][from].extend_from_slice(&buffer[..length]);
            let mut piece = Piece {
                connection,
                is_from_caller: from == 1,
                number,
                bytes: buffer[..length].to_vec(),
                is_last: false,
            };
            (self.edit)(&mut piece);
            if sink.write_all(&piece.bytes).is_err() || piece.is_last {
                break;
            }
        }
        let _ = sink.shutdown(Shutdown::Write);
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        self.shared.is_closed.store(true, Ordering::SeqCst);
        let _wakes_the_listener = TcpStream::connect(self.address);
    }
}
