//! Passwords, privileges and the parameters of a URL.

use std::net::TcpListener;
use std::path::Path;

use super::harness::{Ended, Sweep, assert_has};
use super::private::{Engine, Server};

on_both!(refusals_have_a_cause_and_no_password);

pub const PASSWORD: &str = "hu:sh@/9x";
const QUERY: &str = "SELECT SUM(balance) FROM accounts;";

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

fn without_password(ended: Ended) -> Ended {
    assert!(!format!("{ended:?}").contains("hu:sh"), "{ended:?}");
    ended
}

pub fn sweep(script: &str, url: &str, flags: &str) -> Ended {
    without_password(Sweep::of(script).start(url, flags).end())
}

/// A server with the user `reader`, who may only read `accounts`, and PostgreSQL's port.
pub fn with_reader(engine: Engine) -> (Server, u16) {
    let port = free_port();
    let server = Server::start_on(engine, (engine == Engine::PostgreSql).then_some(port));
    server.add_accounts();
    server.sql(&format!("CREATE USER reader {} '{PASSWORD}'", server.pick("IDENTIFIED BY", "PASSWORD")));
    server.sql("GRANT SELECT ON accounts TO reader");
    (server, port)
}

fn refusals_have_a_cause_and_no_password(engine: Engine) {
    let (server, port) = with_reader(engine);
    let url = |user: &str| {
        server.pick(
            format!("mysql://{user}@localhost/test?socket={}", server.socket().display()),
            format!("postgres://{user}@127.0.0.1:{port}/postgres?sslmode=disable"),
        )
    };
    let variable = server.pick("MYSQL_PWD", "PGPASSWORD");
    let right = url(&format!("reader:{PASSWORD}"));
    assert_has(&sweep(QUERY, &right, "").with_status(0).saved, "SUM(balance)");
    sweep(QUERY, &format!("{}&password={PASSWORD}", url("reader")), "--format table").with_status(0);
    let mut from_environment = Sweep::of(QUERY);
    from_environment.command.env(variable, PASSWORD);
    without_password(from_environment.start(&url("reader"), "").end()).with_status(0);

    assert_has(sweep(QUERY, &url(&format!("reader:{PASSWORD}wrong")), "").cause(), variable);
    assert_has(sweep(QUERY, &url("reader"), "").cause(), variable);
    assert_has(sweep("CREATE TABLE t (a INT); SELECT * FROM t;", &right, "").cause(), "CREATE privilege");
    assert_has(&sweep("DELETE FROM accounts;", &right, "--allow-dml").with_status(1).errors()[0], "denied");
}

#[test]
fn a_closed_port_is_named() {
    for scheme in ["mysql", "postgres"] {
        let place = format!("127.0.0.1:{}", free_port());
        let ended = sweep(QUERY, &format!("{scheme}://root@tenant#cluster:{PASSWORD}@{place}/db"), "");
        assert_has(ended.cause(), &place);
        assert_has(ended.cause(), "refused");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn libpq_parameters_choose_the_server() {
    let (server, port) = with_reader(Engine::PostgreSql);
    let asking_for = |kind: &str| sweep(QUERY, &format!("{}&target_session_attrs={kind}", server.url), "");
    asking_for("read-write").with_status(0);
    assert_has(asking_for("standby").cause(), "target_session_attrs");
    assert_has(asking_for("fastest").cause(), "prefer-standby");

    // With no host it is the socket, which here needs no password.
    let name = format!(".s.PGSQL.{port}");
    let socket = tempfile::TempPath::try_from_path(Path::new("/tmp").join(&name)).unwrap();
    std::os::unix::fs::symlink(server.directory.path().join(name), &socket).unwrap();
    sweep(QUERY, &format!("postgres://reader@/postgres?port={port}"), "").with_status(0);
}
