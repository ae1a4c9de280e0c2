//! Connections between the parts of one attempt, which prove to each other that they know its secret.
//!
//! Each begins with a [TLS handshake](super::tls), inside which the client says its purpose. The
//! listener then admits it with one byte. That byte is the first of the [`Stream`], so TLS cannot
//! have read past its own end when the rest is in the clear.

use super::stream::Stream;
use super::tls::Credentials;
use crate::limits;
use rustls::{ClientConnection, ServerConfig, ServerConnection};
use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::net::{IpAddr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

const ADMITTED: u8 = 1;
/// How long a listener waits when it has no room for a connection.
const ACCEPT_AGAIN: Duration = Duration::from_millis(200);

/// The purpose of a connection to the home's files. Any other is the index of the connecting part.
pub const FILES: u32 = u32::MAX;

/// A port that is bound, so that its address can be told to others before it accepts them.
pub struct Endpoint {
    socket: TcpListener,
    address: SocketAddr,
}

/// Accepts connections until it is dropped. It has the listening socket as a stream, since only
/// that type can shut it down.
pub struct Listener(TcpStream);

impl Endpoint {
    /// Takes a free port.
    pub fn bind(ip: IpAddr) -> io::Result<Self> {
        let socket = TcpListener::bind((ip, 0))?;
        Ok(Self {
            address: socket.local_addr()?,
            socket,
        })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Calls `admit` with the purpose of each client that knows the secret, on a thread of its own.
    pub fn open(
        self,
        credentials: Credentials,
        admit: impl Fn(u32, Stream) + Send + Sync + 'static,
    ) -> io::Result<Listener> {
        let config = credentials.server_config().map_err(io::Error::other)?;
        let listener = Listener(self.socket.as_fd().try_clone_to_owned()?.into());
        // The count of references is the number of clients that have not yet proved themselves.
        let (unproven, admit) = (Arc::new(()), Arc::new(admit));
        let thread = |name: &str| std::thread::Builder::new().name(name.into());
        thread("listener").spawn(move || {
            loop {
                let has_room = Arc::strong_count(&unproven) <= limits::UNPROVEN_CONNECTIONS;
                match has_room.then(|| self.socket.accept()) {
                    Some(Ok((socket, _))) => {
                        let (admit, ticket, config) =
                            (admit.clone(), unproven.clone(), config.clone());
                        let _ = thread("client").spawn(move || {
                            let accepted = handshake_as_server(socket, config);
                            drop(ticket);
                            accepted.map(|(purpose, stream)| admit(purpose, stream))
                        });
                    }
                    // The socket has been shut down.
                    Some(Err(error)) if error.kind() == ErrorKind::InvalidInput => return,
                    _ => std::thread::sleep(ACCEPT_AGAIN),
                }
            }
        })?;
        Ok(listener)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }
}

/// Connects to another part, which may still be loading.
pub fn connect(address: SocketAddr, credentials: Credentials, purpose: u32) -> io::Result<Stream> {
    let config = credentials.client_config().map_err(io::Error::other)?;
    let session = ClientConnection::new(config, address.ip().into()).map_err(io::Error::other)?;
    let socket = TcpStream::connect_timeout(&address, limits::HANDSHAKE)?;
    handshake_as_client(socket, session, purpose).map_err(explain)
}

fn handshake_as_client(
    socket: TcpStream,
    mut session: ClientConnection,
    purpose: u32,
) -> io::Result<Stream> {
    let mut handshake = Handshake::begin(&socket, limits::RENDEZVOUS)?;
    let mut tls = rustls::Stream::new(&mut session, &mut handshake);
    tls.write_all(&purpose.to_le_bytes())?;
    tls.flush()?;
    let (stream, mut answer) = (Stream::new(socket, session.into()), [0]);
    (&stream).read_exact(&mut answer)?;
    stream.socket().set_read_timeout(None)?;
    match answer {
        [ADMITTED] => Ok(stream),
        _ => Err(io::Error::other("it has refused this host")),
    }
}

fn handshake_as_server(socket: TcpStream, config: Arc<ServerConfig>) -> io::Result<(u32, Stream)> {
    let mut session = ServerConnection::new(config).map_err(io::Error::other)?;
    let (mut handshake, mut purpose) = (Handshake::begin(&socket, limits::HANDSHAKE)?, [0; 4]);
    rustls::Stream::new(&mut session, &mut handshake).read_exact(&mut purpose)?;
    socket.set_read_timeout(None)?;
    let stream = Stream::new(socket, session.into());
    (&stream).write_all(&[ADMITTED])?;
    Ok((u32::from_le_bytes(purpose), stream))
}

fn explain(error: io::Error) -> io::Error {
    let of_tls = error.get_ref().and_then(|cause| cause.downcast_ref());
    io::Error::other(match (of_tls, error.kind()) {
        (Some(rustls::Error::InvalidCertificate(_)), _) => {
            "it does not belong to this attempt of the job"
        }
        (_, ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset) => {
            "it hung up during the handshake: it has stopped, or runs another release of Rove"
        }
        (_, ErrorKind::WouldBlock | ErrorKind::TimedOut) => "it does not answer",
        _ => return error,
    })
}

/// A socket with a deadline for all its reads together, which a trickle of bytes cannot put off.
struct Handshake<'a> {
    socket: &'a TcpStream,
    deadline: Instant,
}

impl<'a> Handshake<'a> {
    fn begin(socket: &'a TcpStream, patience: Duration) -> io::Result<Self> {
        socket.set_nodelay(true)?;
        let deadline = Instant::now() + patience;
        Ok(Self { socket, deadline })
    }
}

impl Read for Handshake<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        if left.is_zero() {
            return Err(ErrorKind::TimedOut.into());
        }
        self.socket.set_read_timeout(Some(left))?;
        match self.socket.read(buffer) {
            // Rustls would take it for a socket that never blocks, and try again.
            Err(error) if error.kind() == ErrorKind::WouldBlock => Err(ErrorKind::TimedOut.into()),
            read => read,
        }
    }
}

impl Write for Handshake<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.socket.write(bytes)
    }

    fn write_vectored(&mut self, parts: &[IoSlice]) -> io::Result<usize> {
        self.socket.write_vectored(parts)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use std::net::Ipv4Addr;
    use std::sync::mpsc::{Receiver, channel};

    fn credentials(encrypted: bool) -> Credentials {
        Credentials {
            secret: [1; 32],
            listener: 0,
            encrypted,
        }
    }

    fn open(credentials: Credentials) -> (SocketAddr, Listener, Receiver<(u32, Stream)>) {
        let endpoint = Endpoint::bind(Ipv4Addr::LOCALHOST.into()).unwrap();
        let (address, (admit, admitted)) = (endpoint.address(), channel());
        let listener = endpoint.open(credentials, move |purpose, stream| {
            admit.send((purpose, stream)).unwrap()
        });
        (address, listener.unwrap(), admitted)
    }

    /// The client's end and the listener's, given whether each wants encryption.
    pub fn connection([client, listener]: [bool; 2]) -> [Stream; 2] {
        let (address, _listener, admitted) = open(credentials(listener));
        let near = connect(address, credentials(client), 0).unwrap();
        [near, admitted.recv().unwrap().1]
    }

    #[test]
    fn a_listener_that_is_dropped_ends_its_thread_and_refuses_clients() {
        let (address, listener, admitted) = open(credentials(true));
        drop(listener);
        assert!(admitted.recv().is_err());
        assert!(connect(address, credentials(true), 0).is_err());
    }

    #[test]
    fn a_connection_is_in_the_clear_only_if_both_ends_ask() {
        for wishes in [[true, true], [true, false], [false, true], [false, false]] {
            for end in connection(wishes) {
                assert_eq!(end.is_encrypted(), wishes.contains(&true));
            }
        }
    }

    #[test]
    fn a_client_refuses_a_listener_with_another_secret_or_number() {
        for own in [true, false].map(credentials) {
            let secret = [2; 32];
            for other in [
                Credentials { secret, ..own },
                Credentials { listener: 1, ..own },
            ] {
                let (address, _listener, admitted) = open(other);
                let refusal = connect(address, own, 5).err().unwrap();
                assert!(refusal.to_string().contains("does not belong"), "{refusal}");
                assert!(admitted.try_recv().is_err());
            }
        }
    }

    #[test]
    fn a_listener_admits_only_clients_with_the_secret() {
        for own in [true, false].map(credentials) {
            let (address, _listener, admitted) = open(own);
            let _silent = TcpStream::connect(address).unwrap();

            // It accepts the listener's key, and signs with one from another secret.
            let secret = [2; 32];
            let stranger = Credentials { secret, ..own }.client_config().unwrap();
            let mut config = Arc::unwrap_or_clone(own.client_config().unwrap());
            config.client_auth_cert_resolver = stranger.client_auth_cert_resolver.clone();
            let session = ClientConnection::new(config.into(), address.ip().into()).unwrap();
            assert!(handshake_as_client(TcpStream::connect(address).unwrap(), session, 6).is_err());

            connect(address, own, 7).unwrap();
            assert_eq!(admitted.recv().unwrap().0, 7);
            assert!(admitted.try_recv().is_err());
        }
    }
}
