//! The `--target` URL. It is cut by hand, as people paste users like `root@tenant#cluster` and passwords unescaped.
//! No message repeats a part of it, since a stray character can move a password into any part.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use percent_encoding::percent_decode_str;
use regex::Regex;

use super::flavor::Flavor;

const EXAMPLE: &str = "mysql://USER@HOST:2881/DATABASE or postgres://USER@HOST:5432/DATABASE";

/// Not `Debug`, to keep the password out of messages.
#[derive(Clone)]
pub struct Address {
    pub flavor: Flavor,
    pub host: String,
    pub port: u16,
    /// OceanBase's socket file, or the directory of PostgreSQL's.
    pub socket: Option<String>,
    pub user: String,
    pub password: Option<String>,
    pub database: Option<String>,
    pub tls: Tls,
    pub root_certificate: Option<PathBuf>,
    /// PostgreSQL's start-up options, such as `-csearch_path=sales`.
    pub options: Option<String>,
}

/// Whenever TLS is used, the certificate and its host name are checked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tls {
    Off,
    IfOffered,
    Required,
}

#[derive(Default)]
struct Parts {
    host: Option<String>,
    port: Option<String>,
    socket: Option<String>,
    user: Option<String>,
    password: Option<String>,
    database: Option<String>,
    tls: Option<String>,
    root_certificate: Option<String>,
    options: Option<String>,
}

impl Address {
    pub fn parse(url: &str, environment: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let Some(flavor) = Flavor::of_url(url) else { bail!("--target is not a URL like {EXAMPLE}") };
        let (_, rest) = url.trim().split_once("://").unwrap_or_default();
        let mut parts = Parts::cut(rest)?;
        parts.fill_in(flavor, &environment);

        let port = match &parts.port {
            Some(port) => port.parse().ok().context("the port in --target is not a number up to 65535")?,
            None if flavor == Flavor::OceanBase => 2881,
            None => 5432,
        };
        let socket = parts.socket.or(parts.host.take_if(|host| host.starts_with('/')));
        let host = parts.host.unwrap_or("localhost".into());
        if !host.chars().all(|c| c.is_alphanumeric() || "._-:".contains(c)) {
            bail!("the host in --target is not one host's name or address");
        }
        let is_loopback = host == "localhost" || host.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback());
        let tls = match parts.tls.map(|mode| mode.to_lowercase().replace('_', "-")).as_deref() {
            Some("disable" | "disabled") => Tls::Off,
            Some("prefer" | "preferred" | "allow") => Tls::IfOffered,
            Some("require" | "required" | "verify-ca" | "verify-full" | "verify-identity") => Tls::Required,
            Some(_) => bail!("sslmode in --target must be disable, prefer, require, verify-ca or verify-full"),
            None if parts.root_certificate.is_some() => Tls::Required,
            None if is_loopback => Tls::Off,
            None => Tls::IfOffered,
        };
        Ok(Self {
            flavor,
            host,
            port,
            tls: if socket.is_some() { Tls::Off } else { tls },
            socket,
            user: parts.user.with_context(|| format!("--target names no user; write it like {EXAMPLE}"))?,
            password: parts.password,
            database: parts.database,
            root_certificate: parts.root_certificate.filter(|path| path != "system").map(PathBuf::from),
            options: parts.options,
        })
    }
}

impl Parts {
    /// Cuts what follows the scheme.
    fn cut(rest: &str) -> Result<Self> {
        let query_start = Regex::new(r"\?([A-Za-z_-]+=|$)")?.find(rest).map(|found| found.start());
        let (body, query) = query_start.map_or((rest, ""), |at| (&rest[..at], &rest[at + 1..]));
        let (credentials, place) = body.rsplit_once('@').unwrap_or(("", body));
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        let (authority, database) = place.split_once('/').unwrap_or((place, ""));
        let (host, port) = match authority.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            Some((host, port)) => (host, port.trim_start_matches(':')),
            None => authority.split_once(':').unwrap_or((authority, "")),
        };
        let mut parts = Self {
            host: decoded(host),
            port: decoded(port),
            user: decoded(user),
            password: decoded(password),
            database: decoded(database.trim_end_matches('/')),
            ..Self::default()
        };
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            let (key, value) = parameter.split_once('=').unwrap_or((parameter, ""));
            *match key.to_lowercase().replace(['-', '_'], "").as_str() {
                "host" => &mut parts.host,
                "port" => &mut parts.port,
                "socket" | "unixsocket" => &mut parts.socket,
                "user" => &mut parts.user,
                "password" => &mut parts.password,
                "dbname" | "database" => &mut parts.database,
                "sslmode" => &mut parts.tls,
                "sslrootcert" | "sslca" => &mut parts.root_certificate,
                "options" => &mut parts.options,
                // Common in pasted URLs, and set by pxtune itself.
                "applicationname" | "connecttimeout" | "charset" => continue,
                _ => bail!(
                    "--target has an unknown parameter; it takes socket, host, port, user, password, dbname, sslmode, \
                     sslrootcert and options"
                ),
            } = decoded(value);
        }
        Ok(parts)
    }

    /// Takes what the URL leaves out from the variables that the server's own client reads.
    fn fill_in(&mut self, flavor: Flavor, environment: impl Fn(&str) -> Option<String>) {
        let mut wanted = vec![(&mut self.password, flavor.password_variable())];
        if flavor == Flavor::PostgreSql {
            wanted.extend([
                (&mut self.host, "PGHOST"),
                (&mut self.port, "PGPORT"),
                (&mut self.user, "PGUSER"),
                (&mut self.database, "PGDATABASE"),
                (&mut self.tls, "PGSSLMODE"),
                (&mut self.root_certificate, "PGSSLROOTCERT"),
                (&mut self.options, "PGOPTIONS"),
            ]);
        }
        for (part, variable) in wanted {
            *part = part.take().or_else(|| environment(variable).filter(|value| !value.is_empty()));
        }
        self.user = self.user.take().or_else(|| environment("USER"));
    }
}

fn decoded(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| percent_decode_str(text).decode_utf8_lossy().into_owned())
}

/// Where the server listens.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.socket {
            Some(socket) => f.write_str(socket),
            None if self.host.contains(':') => write!(f, "[{}]:{}", self.host, self.port),
            None => write!(f, "{}:{}", self.host, self.port),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(url: &str) -> Result<Address> {
        Address::parse(url, |_| None)
    }

    #[test]
    fn users_and_passwords_need_no_escaping() {
        for (url, password) in [
            ("mysql://root@tenant#cluster:p@s/s:w?d#@db.example:2883/shop", "p@s/s:w?d#"),
            ("mysql://root%40tenant%23cluster:a%20b%@db.example:2883/shop", "a b%"),
            ("mysql://db.example:2883/shop?user=root@tenant#cluster&password=x@y", "x@y"),
        ] {
            let address = parse(url).unwrap();
            assert_eq!(address.user, "root@tenant#cluster");
            assert_eq!(address.password.as_deref(), Some(password));
            assert_eq!(address.to_string(), "db.example:2883");
            assert_eq!(address.database.as_deref(), Some("shop"));
        }
    }

    #[test]
    fn sockets_hosts_and_tls_are_told() {
        for (url, place, tls) in [
            ("mysql://root@localhost/test?socket=/tmp/a@b/sql.sock", "/tmp/a@b/sql.sock", Tls::Off),
            ("postgresql://me@/db?host=/run/postgresql&sslmode=require", "/run/postgresql", Tls::Off),
            ("postgres://me@%2Frun/db", "/run", Tls::Off),
            ("postgres://me@[::1]:6000", "[::1]:6000", Tls::Off),
            ("postgres://me@db.example", "db.example:5432", Tls::IfOffered),
            ("MySQL://me@localhost?ssl-mode=VERIFY_IDENTITY", "localhost:2881", Tls::Required),
            ("mysql://me@localhost?ssl-ca=ca.pem", "localhost:2881", Tls::Required),
        ] {
            let address = parse(url).unwrap();
            assert_eq!((address.to_string().as_str(), address.tls), (place, tls));
        }
    }

    #[test]
    fn the_url_outranks_the_environment() {
        let password = |url| Address::parse(url, |name| (name == "MYSQL_PWD").then(|| "set".into())).unwrap().password;
        assert_eq!(password("mysql://me@h").as_deref(), Some("set"));
        assert_eq!(password("mysql://me:typed@h").as_deref(), Some("typed"));
        assert_eq!(password("postgres://me@h"), None);
    }

    #[test]
    fn no_error_repeats_the_url() {
        for url in [
            "me:secret@host",
            "oracle://me:secret@host",
            "mysql://me:secret/db",
            "mysql://me:1?secret=secret@host",
            "mysql://me@host?pwd=secret",
            "mysql://me@host?password=a&secret",
            "mysql://me@host?sslmode=secret",
            "mysql://me@host;password=secret",
        ] {
            assert!(!format!("{:#}", parse(url).err().expect(url)).contains("secret"), "{url}");
        }
    }
}
