//! A socket to PostgreSQL, plain or encrypted, that carries whole messages.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::Arc;

use bytes::BytesMut;
use postgres_protocol::message::backend::Message;
use postgres_protocol::message::frontend;
use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection, StreamOwned};
use socket2::{SockRef, TcpKeepalive};

use super::certificate;
use crate::driver::{CONNECT_TIME, KEEPALIVE};

const READ_BYTES: usize = 64 << 10;

trait Stream: Read + Write + Send {}

impl<T: Read + Write + Send> Stream for T {}

/// One server process's address. A cancel must reach the same one, whatever the host's name resolves to by then.
#[derive(Clone)]
pub enum Endpoint {
    Socket(PathBuf),
    Tcp(SocketAddr),
}

#[derive(Clone)]
pub struct Encryption {
    pub config: Arc<ClientConfig>,
    pub host: ServerName<'static>,
}

pub struct Wire {
    stream: Box<dyn Stream>,
    chunk: Vec<u8>,
    received: BytesMut,
    /// Messages that `send` is yet to write.
    pub outgoing: BytesMut,
    pub is_encrypted: bool,
    pub binding_hash: Option<Vec<u8>>,
}

impl Endpoint {
    pub fn resolve(host: &str, port: u16) -> io::Result<Vec<Self>> {
        Ok((host, port).to_socket_addrs()?.map(Self::Tcp).collect())
    }

    pub fn connect(&self) -> io::Result<Wire> {
        let stream: Box<dyn Stream> = match self {
            #[cfg(unix)]
            Self::Socket(path) => Box::new(std::os::unix::net::UnixStream::connect(path)?),
            #[cfg(not(unix))]
            Self::Socket(_) => return Err(io::Error::other("this system has no unix sockets")),
            Self::Tcp(address) => {
                let stream = TcpStream::connect_timeout(address, CONNECT_TIME)?;
                stream.set_nodelay(true)?;
                SockRef::from(&stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE))?;
                Box::new(stream)
            }
        };
        let (received, outgoing) = Default::default();
        Ok(Wire { stream, chunk: vec![0; READ_BYTES], received, outgoing, is_encrypted: false, binding_hash: None })
    }
}

impl Wire {
    /// Stays plain if the server offers no TLS.
    pub fn encrypt(mut self, encryption: &Encryption) -> io::Result<Self> {
        frontend::ssl_request(&mut self.outgoing);
        self.send()?;
        let mut answer = [0];
        self.stream.read_exact(&mut answer)?;
        if answer != *b"S" {
            return Ok(self);
        }
        let mut tls =
            ClientConnection::new(encryption.config.clone(), encryption.host.clone()).map_err(io::Error::other)?;
        while tls.is_handshaking() {
            tls.complete_io(&mut self.stream)?;
        }
        let binding_hash = tls.peer_certificates().and_then(<[_]>::first).and_then(certificate::binding_hash);
        Ok(Self { stream: Box::new(StreamOwned::new(tls, self.stream)), is_encrypted: true, binding_hash, ..self })
    }

    pub fn send(&mut self) -> io::Result<()> {
        self.stream.write_all(&self.outgoing.split())?;
        self.stream.flush()
    }

    /// The next message, leaving out those that the server may send at any time.
    pub fn receive(&mut self) -> io::Result<Message> {
        loop {
            match Message::parse(&mut self.received)? {
                Some(Message::NoticeResponse(_) | Message::ParameterStatus(_) | Message::NotificationResponse(_)) => {}
                Some(message) => return Ok(message),
                None => match self.stream.read(&mut self.chunk) {
                    Ok(0) => return Err(io::Error::other("the server closed the connection")),
                    Ok(length) => self.received.extend_from_slice(&self.chunk[..length]),
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    Err(error) => return Err(error),
                },
            }
        }
    }
}
