//! Cancels a statement with KILL QUERY from another connection.
//!
//! OBProxy numbers its own clients, so behind a load balancer the same id is another session on another proxy. A KILL
//! is therefore sent only over a connection that can see this very session under that id.

use std::sync::{Arc, Mutex, PoisonError};

use mysql::prelude::Queryable;
use mysql::{Conn, OptsBuilder, Row};

use crate::driver::{CONNECT_TIME, Canceller};

/// New connections for each cancel. A balancer that takes turns reaches the right proxy within so many.
const TRIES: usize = 8;

/// `None` if the session cannot be told from others, so that no KILL is safe.
pub fn canceller(connection: &mut Conn, options: OptsBuilder) -> Option<Canceller> {
    let id = connection.connection_id();
    let client = client_of(connection, id);
    // Where the nodes themselves know the session by this id, it means the same on any connection.
    if client.is_none() && connection.query_first("SELECT CONNECTION_ID()").ok()? != Some(u64::from(id)) {
        return None;
    }
    let options = options.read_timeout(Some(CONNECT_TIME));
    let kept: Mutex<Option<Conn>> = Mutex::default();
    Some(Arc::new(move || {
        let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
        let new = std::iter::repeat_with(|| Conn::new(options.clone())).take(TRIES).map_while(Result::ok);
        let sees_session = |mut other: Conn| (client.is_none() || client_of(&mut other, id) == client).then_some(other);
        *kept = kept.take().into_iter().chain(new).find_map(sees_session);
        if let Some(other) = kept.as_mut() {
            // The caller sends it again for as long as the statement runs.
            let _ = other.query_drop(format!("KILL QUERY {id}"));
        }
    }))
}

/// The address and port from which the session with this id came, as the proxy or node at the other end lists it.
fn client_of(connection: &mut Conn, id: u32) -> Option<String> {
    let sessions: Vec<Row> = connection.query("SHOW PROCESSLIST").ok()?;
    let session = sessions.iter().find(|session| session.get_opt("Id").and_then(Result::ok) == Some(u64::from(id)))?;
    session.get_opt("Host")?.ok()
}
