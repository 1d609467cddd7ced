//! The `--target` URL. It is cut by hand, as people paste users like `root@tenant#cluster` and passwords unescaped.
//! No message repeats a part of it, since a stray character can move a password into any part.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use percent_encoding::percent_decode_str;
use regex::Regex;

use crate::dialect::{DIALECTS, Dialect};

/// How a kind of server's URLs are read.
pub struct UrlRules {
    /// The first is the one that examples show.
    pub schemes: &'static [&'static str],
    pub port: u16,
    pub password_variable: &'static str,
    /// A parameter's name, and the variable from which the server's own client takes it if the URL leaves it out.
    pub variables: &'static [(&'static str, &'static str)],
    /// The parameters that only this server has, each with the values that it takes; no values means any.
    pub parameters: &'static [(&'static str, &'static [&'static str])],
    /// Below the home directory, the CA file that the server's own client uses if there is one.
    pub root_certificate: Option<&'static str>,
}

/// Not `Debug`, to keep the password out of messages.
#[derive(Clone)]
pub struct Address {
    pub dialect: &'static dyn Dialect,
    pub host: String,
    /// Whether `host` is the user's choice, and not the default.
    pub names_host: bool,
    pub port: u16,
    /// A socket file or its directory, as the server's own client takes it.
    pub socket: Option<String>,
    pub user: String,
    pub password: Option<String>,
    pub database: Option<String>,
    pub tls: Tls,
    parameters: BTreeMap<&'static str, String>,
}

/// What `sslmode` and `sslrootcert` ask for.
#[derive(Clone)]
pub struct Tls {
    pub usage: TlsUse,
    /// The least that the server's certificate must earn.
    pub trust: Trust,
    /// `None` stands for the system's roots.
    pub root_certificate: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum TlsUse {
    Never,
    IfDemanded,
    IfOffered,
    Always,
}

/// What is known of a certificate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trust {
    /// Anyone could have made it.
    Anyone,
    /// A trusted CA signed it, maybe for another host.
    Issuer,
    IssuerAndHost,
}

impl Trust {
    /// What to tell the user of a connection whose certificate earned only this.
    pub fn caveat(self) -> Option<String> {
        let doubt = match self {
            Self::Anyone => "is not verified",
            Self::Issuer => "is not verified to be for this host",
            Self::IssuerAndHost => return None,
        };
        Some(format!(
            "the connection is encrypted, but the server's certificate {doubt}, so another machine could pose as the \
             server; ?sslmode=verify-full&sslrootcert=FILE rules that out"
        ))
    }
}

/// The kind of server that a URL's scheme names.
pub fn dialect_of(url: &str) -> Option<&'static dyn Dialect> {
    let scheme = url.trim().split_once("://")?.0.to_lowercase();
    DIALECTS.iter().copied().find(|dialect| dialect.url_rules().schemes.contains(&scheme.trim_start_matches("jdbc:")))
}

fn examples() -> String {
    let example = |rules: &UrlRules| format!("{}://USER@HOST:{}/DATABASE", rules.schemes[0], rules.port);
    DIALECTS.iter().map(|dialect| example(dialect.url_rules())).join(" or ")
}

/// A URL's parts and parameters, by their names in libpq.
type Parts = BTreeMap<&'static str, String>;

/// The parameters that every server takes, each with its other spellings.
const PARAMETERS: [(&str, &[&str]); 8] = [
    ("socket", &["unixsocket"]),
    ("host", &[]),
    ("port", &[]),
    ("user", &[]),
    ("password", &[]),
    ("dbname", &["database"]),
    ("sslmode", &[]),
    ("sslrootcert", &["sslca"]),
];
/// Common in pasted URLs, and set by pxtune itself.
const IGNORED: [&str; 3] = ["applicationname", "connecttimeout", "charset"];

impl Address {
    pub fn parse(url: &str, environment: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let dialect = dialect_of(url).with_context(|| format!("--target is not a URL like {}", examples()))?;
        let rules = dialect.url_rules();
        let mut parts = cut(url.trim().split_once("://").unwrap_or_default().1, rules)?;
        for (part, variable) in
            [("password", rules.password_variable)].iter().chain(rules.variables).chain(&[("user", "USER")])
        {
            if let Some(value) = environment(variable).filter(|value| !value.is_empty()) {
                parts.entry(part).or_insert(value);
            }
        }
        for (name, values) in rules.parameters {
            if parts.get(name).is_some_and(|value| !values.is_empty() && !values.contains(&value.as_str())) {
                bail!("{name} in --target must be one of {}", values.join(", "));
            }
        }

        let port = match parts.remove("port") {
            Some(port) => port.parse().ok().context("the port in --target is not a number up to 65535")?,
            None => rules.port,
        };
        let mut host = parts.remove("host");
        let socket = parts.remove("socket").or(host.take_if(|host| host.starts_with('/')));
        let (names_host, host) = (host.is_some(), host.unwrap_or("localhost".into()));
        if !host.chars().all(|c| c.is_alphanumeric() || "._-:".contains(c)) {
            bail!("the host in --target is not one host's name or address");
        }
        let is_loopback = host == "localhost" || host.parse().is_ok_and(|ip: std::net::IpAddr| ip.is_loopback());
        let usual_root =
            environment("HOME").zip(rules.root_certificate).map(|(home, file)| PathBuf::from(home).join(file));
        let mut tls = Tls::read(&mut parts, is_loopback, usual_root.filter(|file| file.is_file()))?;
        if socket.is_some() {
            tls.usage = TlsUse::Never;
        }
        if tls.usage != TlsUse::Never && tls.root_certificate.as_ref().is_some_and(|file| !file.is_file()) {
            bail!("the file that sslrootcert in --target names does not exist");
        }
        let user =
            parts.remove("user").with_context(|| format!("--target names no user; write it like {}", examples()))?;
        let (password, database) = (parts.remove("password"), parts.remove("dbname"));
        Ok(Self { dialect, host, names_host, port, socket, user, password, database, tls, parameters: parts })
    }

    /// One of the `UrlRules::parameters`.
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters.get(name).map(String::as_str)
    }
}

impl Tls {
    /// The modes mean what they do in libpq, where a CA file makes even `require` check the issuer.
    fn read(parts: &mut Parts, is_loopback: bool, usual_root: Option<PathBuf>) -> Result<Self> {
        let named_root = parts.remove("sslrootcert");
        let (root_certificate, unasked) = match named_root.as_deref() {
            Some("system") => (None, Trust::IssuerAndHost),
            Some(file) => (Some(file.into()), Trust::Issuer),
            None if usual_root.is_some() => (usual_root, Trust::Issuer),
            None => (None, Trust::Anyone),
        };
        let (usage, trust) = match parts.remove("sslmode").map(|mode| mode.to_lowercase().replace('_', "-")).as_deref()
        {
            Some("disable" | "disabled") => (TlsUse::Never, unasked),
            Some("allow") => (TlsUse::IfDemanded, unasked),
            Some("prefer" | "preferred") => (TlsUse::IfOffered, unasked),
            Some("require" | "required") => (TlsUse::Always, unasked),
            // Anyone can get a certificate from the system's roots, so with those only the host's name proves anything.
            Some("verify-ca") if root_certificate.is_some() => (TlsUse::Always, Trust::Issuer),
            Some("verify-ca" | "verify-full" | "verify-identity") => (TlsUse::Always, Trust::IssuerAndHost),
            Some(_) => bail!("sslmode in --target must be disable, allow, prefer, require, verify-ca or verify-full"),
            None if named_root.is_some() => (TlsUse::Always, unasked),
            None if is_loopback => (TlsUse::IfDemanded, unasked),
            None => (TlsUse::IfOffered, unasked),
        };
        Ok(Self { usage, trust, root_certificate })
    }
}

/// Cuts what follows the scheme.
fn cut(rest: &str, rules: &UrlRules) -> Result<Parts> {
    let query_start = Regex::new(r"\?([A-Za-z_-]+=|$)")?.find(rest).map(|found| found.start());
    let (body, query) = query_start.map_or((rest, ""), |at| (&rest[..at], &rest[at + 1..]));
    let (credentials, place) = body.rsplit_once('@').unwrap_or(("", body));
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (authority, database) = place.split_once('/').unwrap_or((place, ""));
    let (host, port) = match authority.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((host, port)) => (host, port.trim_start_matches(':')),
        None => authority.split_once(':').unwrap_or((authority, "")),
    };
    let database = database.trim_end_matches('/');
    let mut given = vec![("host", host), ("port", port), ("user", user), ("password", password), ("dbname", database)];

    let plain = |name: &str| name.to_lowercase().replace(['-', '_'], "");
    let known = || PARAMETERS.into_iter().chain(rules.parameters.iter().map(|(name, _)| (*name, &[][..])));
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        let (key, value) = parameter.split_once('=').unwrap_or((parameter, ""));
        let key = plain(key);
        match known().find(|(name, spellings)| plain(name) == key || spellings.contains(&key.as_str())) {
            Some((name, _)) => given.push((name, value)),
            None if IGNORED.contains(&key.as_str()) => {}
            None => bail!("--target has an unknown parameter; it takes {}", known().map(|(name, _)| name).join(", ")),
        }
    }
    given.retain(|(_, value)| !value.is_empty());
    Ok(given
        .into_iter()
        .map(|(name, value)| (name, percent_decode_str(value).decode_utf8_lossy().into_owned()))
        .collect())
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
            ("mysql://root@localhost/test?socket=/tmp/a@b/sql.sock", "/tmp/a@b/sql.sock", TlsUse::Never),
            ("postgresql://me@/db?host=/run/postgresql&sslmode=require", "/run/postgresql", TlsUse::Never),
            ("postgres://me@%2Frun/db", "/run", TlsUse::Never),
            ("postgres://me@[::1]:6000", "[::1]:6000", TlsUse::IfDemanded),
            ("postgres://me@db.example", "db.example:5432", TlsUse::IfOffered),
            ("MySQL://me@localhost?ssl-mode=VERIFY_IDENTITY", "localhost:2881", TlsUse::Always),
            ("mysql://me@localhost?ssl-ca=Cargo.toml", "localhost:2881", TlsUse::Always),
        ] {
            let address = parse(url).unwrap();
            assert_eq!((address.to_string().as_str(), address.tls.usage), (place, tls));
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
