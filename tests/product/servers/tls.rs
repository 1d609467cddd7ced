//! `sslmode` means what it does in libpq, and a weak check of a certificate is never silent.

use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{MetadataExt, chown};
use std::process::Command;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::connecting::{PASSWORD, sweep, with_reader};
use super::harness::{Ended, Sweep, assert_has, wait_until};
use super::private::{Engine, Server};
use super::proxy::{read_packet, write_packet};

const IS_ENCRYPTED: &str = "SELECT 1 FROM pg_stat_ssl WHERE pid = pg_backend_pid() AND ssl;";
const NEW_KEY: &str = "-new -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1";

struct TlsServer {
    server: Server,
    port: u16,
}

#[derive(Debug, PartialEq)]
enum Outcome {
    Verified,
    Warned,
    Refused,
}

impl TlsServer {
    fn start() -> Self {
        let (server, port) = with_reader(Engine::PostgreSql);
        Self { server, port }
    }

    fn openssl(&self, arguments: &str) {
        let output =
            Command::new("openssl").args(arguments.split(' ')).current_dir(&self.server.directory).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    /// The recipe in PostgreSQL's manual: a CA certificate that names its host only in the CN.
    fn self_signed(&self, name: &str, extras: &str) {
        self.openssl(&format!(
            "req -x509 {NEW_KEY} -days 1 -subj /CN=localhost -keyout {name}.key -out {name}.crt{extras}"
        ));
    }

    fn serve(&self, name: &str) {
        let directory = self.server.directory.path();
        chown(directory.join(format!("{name}.key")), Some(directory.metadata().unwrap().uid()), None).unwrap();
        let file = directory.join(name).display().to_string();
        for setting in
            [format!("ssl_key_file = '{file}.key'"), "ssl = on".into(), format!("ssl_cert_file = '{file}.crt'")]
        {
            self.server.sql(&format!("ALTER SYSTEM SET {setting}"));
        }
        self.server.sql("SELECT pg_reload_conf()");
        wait_until("it is served", || self.server.sql("SHOW ssl_cert_file") == [format!("{file}.crt")]);
    }

    fn sweep(&self, host: &str, query: &str, script: &str) -> Ended {
        let query = query.replace("sslrootcert=", &format!("sslrootcert={}/", self.server.directory.path().display()));
        sweep(
            script,
            &format!("postgres://reader:{PASSWORD}@{host}:{}/postgres?{query}", self.port),
            "--dop 1 --timeout 2s",
        )
    }

    #[track_caller]
    fn expect(&self, host: &str, query: &str, expected: Outcome) {
        let ended = self.sweep(host, query, IS_ENCRYPTED);
        let outcome = match (ended.status, ended.stderr.contains("certificate")) {
            (Some(0), false) => Outcome::Verified,
            (Some(0), true) => Outcome::Warned,
            (Some(1), true) => Outcome::Refused,
            _ => panic!("{query}: {}", ended.stderr),
        };
        assert_eq!(outcome, expected, "{host} {query}: {}", ended.stderr);
        assert!(outcome == Outcome::Refused || ended.statements()[0]["rows"] == 1, "{query} is not encrypted");
    }
}

#[test]
#[ignore = "needs PostgreSQL and openssl"]
fn each_mode_checks_what_it_does_in_libpq() {
    let tls = TlsServer::start();
    assert_has(tls.sweep("localhost", "sslmode=require", IS_ENCRYPTED).cause(), "does not offer TLS");
    assert_has(tls.sweep("localhost", "channel_binding=require", IS_ENCRYPTED).cause(), "channel_binding");
    tls.self_signed("other", "");
    tls.self_signed("manual", "");
    tls.self_signed("modern", " -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE");
    for name in ["manual", "modern"] {
        tls.serve(name);
        for (host, query, outcome) in [
            ("localhost", "sslmode=verify-full&sslrootcert=OWN&channel_binding=require", Outcome::Verified),
            ("127.0.0.1", "sslmode=verify-full&sslrootcert=OWN", Outcome::Refused),
            ("127.0.0.1", "sslmode=verify-ca&sslrootcert=OWN", Outcome::Warned),
            ("localhost", "sslmode=verify-ca&sslrootcert=other.crt", Outcome::Refused),
            ("localhost", "sslmode=require&sslrootcert=other.crt", Outcome::Refused),
            ("localhost", "sslmode=verify-full", Outcome::Refused),
            ("localhost", "sslmode=require", Outcome::Warned),
            ("localhost", "sslmode=prefer", Outcome::Warned),
        ] {
            tls.expect(host, &query.replace("OWN", &format!("{name}.crt")), outcome);
        }
    }
    assert_has(&tls.sweep("localhost", "sslmode=require", "SELECT pg_sleep(600);").errors()[0], "timed out");

    for (kind, mode, encrypted_sessions) in [("hostssl", "allow", 1), ("hostnossl", "prefer", 0)] {
        let rules = format!("local all all trust\n{kind} all all 127.0.0.1/32 scram-sha-256\n");
        std::fs::write(tls.server.directory.path().join("data/pg_hba.conf"), rules).unwrap();
        let loaded = tls.server.sql("SELECT pg_conf_load_time() FROM pg_reload_conf()");
        wait_until("the rules are loaded", || tls.server.sql("SELECT pg_conf_load_time()") != loaded);
        let ended = tls.sweep("127.0.0.1", &format!("sslmode={mode}"), IS_ENCRYPTED).with_status(0);
        assert_eq!(ended.statements()[0]["rows"], encrypted_sessions);
        assert_has(&ended.stderr, "encrypted");
    }
}

#[test]
#[ignore = "needs PostgreSQL and openssl"]
fn a_version_1_certificate_counts_if_a_trusted_authority_signed_it() {
    let tls = TlsServer::start();
    let sign = |name: &str, subject: &str, issuer: &str, extras: &str| {
        tls.openssl(&format!("req {NEW_KEY} -subj /CN={subject} -keyout {name}.key -out {name}.csr"));
        tls.openssl(&format!(
            "x509 -req -in {name}.csr -CA {issuer}.crt -CAkey {issuer}.key -CAcreateserial -out {name}.crt {extras}"
        ));
        let file = |name: &str| tls.server.directory.path().join(format!("{name}.crt"));
        let chain = [name, issuer].map(|name| std::fs::read_to_string(file(name)).unwrap()).concat();
        std::fs::write(file(name), chain).unwrap();
    };
    tls.openssl(&format!("req -x509 {NEW_KEY} -days 1 -subj /CN=root -keyout root.key -out root.crt"));
    tls.openssl(&format!("req -x509 {NEW_KEY} -days 1 -subj /CN=root -keyout namesake.key -out namesake.crt"));
    std::fs::write(tls.server.directory.path().join("authority.cnf"), "basicConstraints=CA:TRUE").unwrap();
    sign("middle", "middle", "root", "-days 1 -extfile authority.cnf");
    sign("good", "localhost", "middle", "-days 1");
    sign("expired", "localhost", "root", "-days -1");
    sign("by_namesake", "localhost", "namesake", "-days 1");
    sign("neighbour", "neighbour", "root", "-days 1");
    sign("by_neighbour", "localhost", "neighbour", "-days 1");
    for name in ["good", "expired", "by_namesake", "neighbour", "by_neighbour"] {
        tls.serve(name);
        let expected = if name == "good" { Outcome::Verified } else { Outcome::Refused };
        tls.expect("localhost", "sslmode=verify-full&sslrootcert=root.crt", expected);
    }
}

/// seekdb has no TLS. This speaks enough of its protocol to log a client in over TLS, and answers every query with 1024.
fn answer_as_mysql(mut socket: TcpStream, config: Arc<rustls::ServerConfig>) -> std::io::Result<()> {
    const CAPABILITIES: &[u8] = b"\x01\x8a\x2d\x02\x00\x08\x00";
    const OK: &[u8] = b"\x00\x00\x00\x02\x00\x00\x00";
    const END: &[u8] = b"\xfe\x00\x00\x02\x00";
    const COLUMN: &[u8] = b"\x03def\x00\x00\x00\x01c\x00\x0c\x2d\x00\x10\x00\x00\x00\xfd\x00\x00\x00\x00\x00";
    let greeting = [
        b"\x0a5.7.25\0\x01\0\0\0saltsalt\0",
        CAPABILITIES,
        b"\x15",
        &[0; 10],
        b"saltsaltsalt\0mysql_native_password\0",
    ];
    write_packet(&mut socket, 0, &greeting.concat())?;
    read_packet(&mut socket)?;
    let mut stream = rustls::StreamOwned::new(rustls::ServerConnection::new(config).unwrap(), socket);
    let (sequence, _login) = read_packet(&mut stream)?;
    write_packet(&mut stream, sequence + 1, OK)?;
    loop {
        read_packet(&mut stream)?;
        for (sequence, packet) in (1..).zip([b"\x01", COLUMN, END, b"\x041024", END]) {
            write_packet(&mut stream, sequence, packet)?;
        }
    }
}

#[test]
#[ignore = "needs openssl"]
fn the_mysql_protocol_has_the_same_modes_and_trusts_the_systems_roots() {
    let directory = tempfile::tempdir().unwrap();
    let file = |name: &str| directory.path().join(name);
    let extensions = "-addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE";
    let arguments = format!("req -x509 {NEW_KEY} -subj /CN=own -keyout key -out crt {extensions}");
    assert!(
        Command::new("openssl").args(arguments.split(' ')).current_dir(&directory).output().unwrap().status.success()
    );
    let (certificate, key) =
        (CertificateDer::from_pem_file(file("crt")).unwrap(), PrivateKeyDer::from_pem_file(file("key")).unwrap());
    #[expect(deprecated, reason = "ring is the only provider that is built")]
    let config = Arc::new(
        rustls::ServerConfig::builder().with_no_client_auth().with_single_cert(vec![certificate], key).unwrap(),
    );
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        listener.incoming().for_each(|socket| drop(answer_as_mysql(socket.unwrap(), config.clone())))
    });

    let named = format!("&sslrootcert={}", file("crt").display());
    for (host, query, is_system_root, expected) in [
        ("localhost", format!("verify-full{named}"), false, Outcome::Verified),
        ("localhost", "verify-full".into(), true, Outcome::Verified),
        ("localhost", "verify-full".into(), false, Outcome::Refused),
        ("127.0.0.1", format!("verify-full{named}"), false, Outcome::Refused),
        ("127.0.0.1", format!("verify-ca{named}"), false, Outcome::Warned),
        ("localhost", "require".into(), false, Outcome::Warned),
    ] {
        let mut sweep = Sweep::of("SELECT 1;");
        sweep.command.envs(is_system_root.then(|| ("SSL_CERT_FILE", file("crt"))));
        let stderr = sweep.start(&format!("mysql://me@{host}:{port}/db?sslmode={query}"), "").end().stderr;
        let outcome = match (stderr.contains("not OceanBase"), stderr.contains("certificate")) {
            (true, false) => Outcome::Verified,
            (true, true) => Outcome::Warned,
            (false, true) => Outcome::Refused,
            (false, false) => panic!("{stderr}"),
        };
        assert_eq!(outcome, expected, "{host} {query}: {stderr}");
    }
}
