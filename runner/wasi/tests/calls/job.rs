//! A work directory with its home, which other hosts reach over loopback.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, RwLock};

use rove_checkpoint::Directory;
use rove_wasi::{Connection, Error, Volume};
use tempfile::TempDir;

use crate::links::Links;

/// Makes two tests of each function: one whose guest starts at the home, and one on another host.
macro_rules! at_home_and_away {
    ($($test:ident,)*) => {
        mod at_home {
            $(#[test] fn $test() { super::$test($crate::job::HOME) })*
        }
        mod away {
            $(#[test] fn $test() { super::$test($crate::job::AWAY) })*
        }
    };
}
pub(crate) use at_home_and_away;

pub type Host = usize;
pub const HOME: Host = 0;
pub const AWAY: Host = 1;
pub const HOSTS: usize = 3;

pub struct Job {
    /// Holds the work directory, `work`, and whatever a test keeps outside it.
    pub outside: TempDir,
    pub volumes: [Volume; HOSTS],
    pub connections: Arc<AtomicUsize>,
    /// No host sends a request to the home while a test has this for writing.
    pub network: Arc<RwLock<()>>,
    /// Without them, every write is a request, as some always are.
    pub links: Option<Links>,
}

fn make_workdir() -> (TempDir, PathBuf) {
    let outside = TempDir::new().unwrap();
    let workdir = outside.path().join("work");
    std::fs::create_dir(&workdir).unwrap();
    (outside, workdir)
}

/// The two ends of a new connection.
pub fn connection() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let near = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let far = listener.accept().unwrap().0;
    near.set_nodelay(true).and(far.set_nodelay(true)).unwrap();
    (near, far)
}

pub fn connect_to(home: &Volume) -> TcpStream {
    let ((near, far), home) = (connection(), home.clone());
    std::thread::spawn(move || home.serve(plain(far)));
    near
}

/// It sends nothing while the lock is held for writing.
pub struct Stallable(TcpStream, Arc<RwLock<()>>);

pub fn plain(stream: TcpStream) -> Box<Stallable> {
    Box::new(Stallable(stream, Arc::default()))
}

impl Connection for Stallable {
    fn wait(&self) -> io::Result<()> {
        Ok(())
    }

    fn receive(&self, buffer: &mut [u8]) -> io::Result<()> {
        (&self.0).read_exact(buffer)
    }

    fn send(&self, bytes: &[u8]) -> io::Result<()> {
        drop(self.1.read());
        (&self.0).write_all(bytes)
    }

    fn close(&self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}

impl Job {
    pub fn new() -> Arc<Job> {
        let (outside, workdir) = make_workdir();
        Job::around(outside, Volume::local(&workdir).unwrap(), true)
    }

    pub fn without_links() -> Arc<Job> {
        let (outside, workdir) = make_workdir();
        Job::around(outside, Volume::local(&workdir).unwrap(), false)
    }

    fn around(outside: TempDir, home: Volume, has_links: bool) -> Arc<Job> {
        let connections = Arc::new(AtomicUsize::new(0));
        let network = Arc::<RwLock<()>>::default();
        let volumes = std::array::from_fn(|host| {
            let (home, connections) = (home.clone(), connections.clone());
            if host == HOME {
                return home;
            }
            let network = network.clone();
            Volume::remote(Arc::new(move || {
                connections.fetch_add(1, Ordering::Relaxed);
                Ok(Box::new(Stallable(connect_to(&home), network.clone())))
            }))
        });
        Arc::new(Job {
            links: has_links.then(|| Links::between(&volumes)),
            outside,
            volumes,
            connections,
            network,
        })
    }

    pub fn workdir(&self) -> PathBuf {
        self.outside.path().join("work")
    }

    pub fn unlinked_files(&self) -> usize {
        self.volumes[HOME].freeze().unwrap().save().unwrap().1.len()
    }

    /// Goes through a real checkpoint to a new work directory.
    pub fn moved(&self) -> Arc<Job> {
        if let Some(links) = &self.links {
            links.release_all();
            (0..HOSTS).for_each(|host| links.tell_all(host));
        }
        let frozen = self.volumes[HOME].freeze().unwrap();
        let (state, unlinked) = frozen.save().unwrap();
        let (outside, workdir) = make_workdir();
        let directory = Directory::create(outside.path().join("checkpoint")).unwrap();
        let writer = directory.writer().unwrap();
        let tree = writer.put_tree(self.workdir()).unwrap();
        directory.restore_tree(&tree, &workdir).unwrap();
        let unlinked = unlinked.iter().map(|file| {
            let (blob, copy) = (
                writer.put_file(file).unwrap(),
                tempfile::tempfile().unwrap(),
            );
            directory.read_to_file(&blob, &copy).unwrap();
            Ok::<_, Error>(copy)
        });
        let state = rmp_serde::from_slice(&rmp_serde::to_vec_named(&state).unwrap()).unwrap();
        Job::around(
            outside,
            Volume::restore(&workdir, state, unlinked).unwrap(),
            self.links.is_some(),
        )
    }
}
