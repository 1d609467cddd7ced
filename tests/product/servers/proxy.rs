//! Two scripted OBProxy processes behind a balancer that takes turns, in front of a private seekdb.
//!
//! As in OBProxy (ob_mysql_client_session.cpp, ob_show_session_handler.cpp, ob_kill_op_handler.cpp), each numbers its
//! own clients, gives that number in the handshake, and answers SHOW PROCESSLIST and KILL by it. A test can also rewrite
//! statements, to make the single node answer as a cluster does.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::{Arc, Mutex};

use super::private::Server;

const COM_QUERY: u8 = 3;

pub struct Proxies {
    pub url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// For each proxy, the server's ids of its clients. A client's id on the proxy is its place here, from 1.
    sessions: [Vec<u32>; 2],
    received: Vec<String>,
    killed: Vec<u32>,
}

type Rewrite = Arc<dyn Fn(&str) -> String + Send + Sync>;

impl Proxies {
    pub fn start(server: &Server, rewrite: impl Fn(&str) -> String + Send + Sync + 'static) -> Self {
        let (front, back) = (server.directory.path().join("proxy.sock"), server.socket());
        let _ = std::fs::remove_file(&front);
        let listener = UnixListener::bind(&front).unwrap();
        let (state, rewrite): (Arc<Mutex<State>>, Rewrite) = (Arc::default(), Arc::new(rewrite));
        let shared = state.clone();
        std::thread::spawn(move || {
            for (turn, client) in listener.incoming().enumerate() {
                let (state, rewrite, server) = (shared.clone(), rewrite.clone(), UnixStream::connect(&back).unwrap());
                std::thread::spawn(move || {
                    let _ = relay(client.unwrap(), &server, turn % 2, &state, &rewrite);
                    let _ = server.shutdown(Shutdown::Both);
                });
            }
        });
        Self { url: format!("mysql://root@localhost/test?socket={}", front.display()), state }
    }

    /// The statements as the clients sent them.
    pub fn received(&self) -> Vec<String> {
        self.state.lock().unwrap().received.clone()
    }

    /// The server's ids of the sessions that a KILL reached.
    pub fn killed(&self) -> Vec<u32> {
        self.state.lock().unwrap().killed.clone()
    }
}

pub fn read_packet(mut from: impl Read) -> io::Result<(u8, Vec<u8>)> {
    let mut header = [0; 4];
    from.read_exact(&mut header)?;
    let mut body = vec![0; u32::from_le_bytes([header[0], header[1], header[2], 0]) as usize];
    from.read_exact(&mut body).map(|()| (header[3], body))
}

pub fn write_packet(mut to: impl Write, sequence: u8, body: &[u8]) -> io::Result<()> {
    to.write_all(&[&(body.len() as u32).to_le_bytes()[..3], &[sequence], body].concat())
}

fn relay(
    client: UnixStream,
    server: &UnixStream,
    proxy: usize,
    state: &Mutex<State>,
    rewrite: &Rewrite,
) -> io::Result<()> {
    let (sequence, mut greeting) = read_packet(server)?;
    let id_start = greeting.iter().position(|byte| *byte == 0).unwrap() + 1;
    let id = &mut greeting[id_start..id_start + 4];
    {
        let sessions = &mut state.lock().unwrap().sessions[proxy];
        sessions.push(u32::from_le_bytes((&*id).try_into().unwrap()));
        id.copy_from_slice(&(sessions.len() as u32).to_le_bytes());
    }
    write_packet(&client, sequence, &greeting)?;
    let (mut answers, mut to_client) = (server.try_clone()?, client.try_clone()?);
    std::thread::spawn(move || io::copy(&mut answers, &mut to_client));
    loop {
        let (sequence, mut body) = read_packet(&client)?;
        if sequence == 0 && body[0] == COM_QUERY {
            let sql = String::from_utf8_lossy(&body[1..]).into_owned();
            let own_answer = state.lock().unwrap().answer(proxy, &sql);
            body = [&[COM_QUERY], own_answer.unwrap_or_else(|| rewrite(&sql)).as_bytes()].concat();
        }
        write_packet(server, sequence, &body)?;
    }
}

impl State {
    /// For a statement that a proxy handles by itself, one that makes the server give the proxy's answer.
    fn answer(&mut self, proxy: usize, sql: &str) -> Option<String> {
        self.received.push(sql.to_owned());
        if sql == "SHOW PROCESSLIST" {
            let row = |(at, session)| {
                format!("SELECT {at} + 1 AS Id, 'sys' AS Tenant, 'root' AS User, 'client:{session}' AS Host")
            };
            return Some(self.sessions[proxy].iter().enumerate().map(row).collect::<Vec<_>>().join(" UNION ALL "));
        }
        let id: usize = sql.strip_prefix("KILL QUERY ")?.parse().unwrap();
        let session = self.sessions[proxy].get(id - 1).copied().unwrap_or(0);
        self.killed.push(session);
        Some(format!("KILL QUERY {session}"))
    }
}
