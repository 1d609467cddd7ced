//! Reaches the server and logs in, trying with and without TLS in the order that libpq does.

use std::io;
use std::path::Path;

use fallible_iterator::FallibleIterator;
use postgres_protocol::authentication::{md5_hash, sasl};
use postgres_protocol::message::backend::Message;
use postgres_protocol::message::frontend;

use super::ServerError;
use super::certificate::Verifier;
use super::wire::{Encryption, Endpoint, Wire};
use crate::address::{Address, TlsUse, Trust};
use crate::driver::Refused;
use crate::postgresql::options::StartOptions;

/// Where builds of libpq look for the socket when no host is named.
const SOCKET_DIRECTORIES: [&str; 2] = ["/var/run/postgresql", "/tmp"];
const INVALID_PASSWORD: &str = "28P01";
const INVALID_AUTHORIZATION: &str = "28000";

pub struct LoggedIn {
    pub wire: Wire,
    pub cancel_key: CancelKey,
    pub caveat: Option<String>,
}

#[derive(Clone)]
pub struct CancelKey {
    endpoint: Endpoint,
    encryption: Option<Encryption>,
    pub process: i32,
    secret: i32,
}

impl CancelKey {
    pub fn cancel(&self) -> io::Result<()> {
        let mut wire = self.endpoint.connect()?;
        if let Some(encryption) = &self.encryption {
            wire = wire.encrypt(encryption)?;
            if !wire.is_encrypted {
                return Err(io::Error::other("the server no longer offers TLS"));
            }
        }
        frontend::cancel_request(self.process, self.secret, &mut wire.outgoing);
        wire.send()?;
        // The server answers by closing. PgBouncer 1.18 crashes if the client closes first.
        wire.receive().map(drop)
    }
}

/// Why one attempt failed.
enum Setback {
    Unreachable(io::Error),
    /// The other choice of TLS may still work.
    Rejected(Refused),
    Final(Refused),
}

impl From<io::Error> for Setback {
    fn from(error: io::Error) -> Self {
        Self::Final(Refused::Other(error.to_string()))
    }
}

pub fn log_in(address: &Address) -> Result<LoggedIn, Refused> {
    let socket_in = |directory: &str| Path::new(directory).join(format!(".s.PGSQL.{}", address.port));
    if let Some(directory) = &address.socket {
        return at_any(address, vec![Endpoint::Socket(socket_in(directory))]);
    }
    // Any local user may have made a socket in /tmp, so none is guessed at where the server is to prove who it is.
    let may_guess = !address.names_host && tls_usage(address) != TlsUse::Always;
    let local = SOCKET_DIRECTORIES.map(socket_in).into_iter().find(|socket| may_guess && socket.exists());
    let over_tcp = || {
        at_any(
            address,
            Endpoint::resolve(&address.host, address.port).map_err(|error| Refused::Other(error.to_string()))?,
        )
    };
    match local.map(|socket| at_any(address, vec![Endpoint::Socket(socket)])) {
        Some(Ok(logged_in)) => Ok(logged_in),
        Some(Err(refused @ Refused::Credentials(_))) => over_tcp().map_err(|_| refused),
        // Where the socket admits only the system's own users, a password still works over TCP.
        Some(Err(_)) | None => over_tcp(),
    }
}

/// Channel binding needs TLS.
fn tls_usage(address: &Address) -> TlsUse {
    let needs_tls = address.parameter("channel_binding") == Some("require") && address.tls.usage != TlsUse::Never;
    if needs_tls { TlsUse::Always } else { address.tls.usage }
}

fn at_any(address: &Address, endpoints: Vec<Endpoint>) -> Result<LoggedIn, Refused> {
    let mut cause = "the host has no address".to_owned();
    for endpoint in endpoints {
        match at(address, &endpoint) {
            Ok(logged_in) => return Ok(logged_in),
            Err(Setback::Unreachable(error)) => cause = error.to_string(),
            Err(Setback::Rejected(refused) | Setback::Final(refused)) => return Err(refused),
        }
    }
    Err(Refused::Other(cause))
}

fn at(address: &Address, endpoint: &Endpoint) -> Result<LoggedIn, Setback> {
    let usage = if matches!(endpoint, Endpoint::Socket(_)) { TlsUse::Never } else { tls_usage(address) };
    let wants_tls = usage >= TlsUse::IfOffered;
    match (attempt(address, endpoint, wants_tls), usage) {
        (Err(Setback::Rejected(_)), TlsUse::IfDemanded) => attempt(address, endpoint, true),
        (Err(Setback::Rejected(first)), TlsUse::IfOffered) => match attempt(address, endpoint, false) {
            Ok(plain) => {
                let caveat = "the server refused a login with TLS, so the connection is not encrypted".into();
                Ok(LoggedIn { caveat: Some(caveat), ..plain })
            }
            Err(Setback::Final(second @ Refused::Credentials(_))) => Err(Setback::Final(second)),
            Err(_) => Err(Setback::Final(first)),
        },
        (outcome, _) => outcome,
    }
}

fn attempt(address: &Address, endpoint: &Endpoint, wants_tls: bool) -> Result<LoggedIn, Setback> {
    let mut wire = endpoint.connect().map_err(Setback::Unreachable)?;
    let (mut encryption, mut caveat) = (None, None);
    if wants_tls {
        let verifier = Verifier::new(&address.tls).map_err(io::Error::other)?;
        let config = verifier.clone().config().map_err(io::Error::other)?.into();
        let chosen = Encryption { config, host: address.host.clone().try_into().map_err(io::Error::other)? };
        wire = wire.encrypt(&chosen).map_err(|error| match verifier.earned.get() {
            Some(earned) if *earned < address.tls.trust => Setback::Final(Refused::Certificate(error.to_string())),
            _ => Setback::Rejected(Refused::Other(format!("TLS failed: {error}"))),
        })?;
        if address.tls.usage == TlsUse::Always && !wire.is_encrypted {
            return Err(io::Error::other("the server does not offer TLS").into());
        }
        encryption = wire.is_encrypted.then_some(chosen);
        caveat = verifier.earned.get().copied().and_then(Trust::caveat);
    }

    let database = address.database.as_ref().unwrap_or(&address.user);
    let options = StartOptions::of(address).at_login;
    // An application name given here would stay with a pooled backend.
    let parameters =
        [("client_encoding", "UTF8"), ("user", &address.user), ("database", database), ("options", &options)];
    frontend::startup_message(parameters.into_iter().filter(|(_, value)| !value.is_empty()), &mut wire.outgoing)?;
    authenticate(&mut wire, address)?;
    let mut cancel_key = CancelKey { endpoint: endpoint.clone(), encryption, process: 0, secret: 0 };
    loop {
        match exchange(&mut wire)? {
            Message::BackendKeyData(key) => {
                (cancel_key.process, cancel_key.secret) = (key.process_id(), key.secret_key())
            }
            Message::ReadyForQuery(_) => return Ok(LoggedIn { wire, cancel_key, caveat }),
            _ => {}
        }
    }
}

/// Sends what is waiting, and returns the next message unless it is an error.
fn exchange(wire: &mut Wire) -> Result<Message, Setback> {
    wire.send()?;
    match wire.receive()? {
        Message::ErrorResponse(body) => {
            let error = ServerError::read(&body)?;
            Err(match error.code.as_str() {
                INVALID_PASSWORD => Setback::Final(Refused::Credentials(error.to_string())),
                INVALID_AUTHORIZATION => Setback::Rejected(Refused::Other(error.to_string())),
                _ => Setback::Final(Refused::Other(error.to_string())),
            })
        }
        message => Ok(message),
    }
}

fn authenticate(wire: &mut Wire, address: &Address) -> Result<(), Setback> {
    let missing = || Setback::Final(Refused::Credentials("the server asks for a password".into()));
    let password = || address.password.as_ref().map(String::as_bytes).ok_or_else(missing);
    let request = exchange(wire)?;
    let offers_binding = match &request {
        Message::AuthenticationSasl(offer) => offer.mechanisms().any(|name| Ok(name == sasl::SCRAM_SHA_256_PLUS))?,
        _ => false,
    };
    let binding = address.parameter("channel_binding");
    let hash = wire.binding_hash.clone().filter(|_| binding != Some("disable"));
    if binding == Some("require") && !(offers_binding && hash.is_some()) {
        return Err(io::Error::other(
            "channel_binding=require needs TLS and a SCRAM login, which the server does not offer",
        )
        .into());
    }
    match request {
        Message::AuthenticationOk => return Ok(()),
        Message::AuthenticationCleartextPassword => frontend::password_message(password()?, &mut wire.outgoing)?,
        Message::AuthenticationMd5Password(challenge) => {
            let hashed = md5_hash(address.user.as_bytes(), password()?, challenge.salt());
            frontend::password_message(hashed.as_bytes(), &mut wire.outgoing)?;
        }
        Message::AuthenticationSasl(_) => {
            let (mechanism, binding) = match hash {
                Some(hash) if offers_binding => {
                    (sasl::SCRAM_SHA_256_PLUS, sasl::ChannelBinding::tls_server_end_point(hash))
                }
                Some(_) => (sasl::SCRAM_SHA_256, sasl::ChannelBinding::unrequested()),
                None => (sasl::SCRAM_SHA_256, sasl::ChannelBinding::unsupported()),
            };
            prove_password(wire, mechanism, sasl::ScramSha256::new(password()?, binding))?;
        }
        _ => return Err(unsupported_login()),
    }
    if matches!(exchange(wire)?, Message::AuthenticationOk) { Ok(()) } else { Err(unsupported_login()) }
}

fn prove_password(wire: &mut Wire, mechanism: &str, mut scram: sasl::ScramSha256) -> Result<(), Setback> {
    frontend::sasl_initial_response(mechanism, scram.message(), &mut wire.outgoing)?;
    let Message::AuthenticationSaslContinue(challenge) = exchange(wire)? else { return Err(unsupported_login()) };
    scram.update(challenge.data())?;
    frontend::sasl_response(scram.message(), &mut wire.outgoing)?;
    let Message::AuthenticationSaslFinal(proof) = exchange(wire)? else { return Err(unsupported_login()) };
    Ok(scram.finish(proof.data())?)
}

fn unsupported_login() -> Setback {
    io::Error::other("the server asks for another kind of login than a password").into()
}
