//! Real servers: OceanBase and PostgreSQL.
//!
//! `script` decides, before anything is sent, what a workload may do (by the rules in `safety`). `session` then runs
//! it over a `link`, which can cancel any statement. What differs between the servers is their SQL text, in `flavor`,
//! and the `Engine` and `Driver` in the folder of each.

mod address;
mod checksum;
mod dry_run;
mod engine;
mod flavor;
mod link;
mod load;
mod oceanbase;
mod postgresql;
mod safety;
mod scratch;
mod script;
mod session;

use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::Target;
use crate::workload::DataOptions;
use address::Address;
pub use dry_run::dry_run;
use flavor::Flavor;
use link::{Link, Refused};
use pxtune_sql::Quoting;
use session::ServerSession;

#[derive(Debug, Clone)]
pub struct ServerOptions {
    pub allow_dml: bool,
    pub timeout: Option<Duration>,
    pub data: DataOptions,
    pub interrupt: Arc<AtomicBool>,
}

/// How the server at `url` reads a workload file. What is wrong with a URL, `connect` says.
pub fn quoting(url: &str) -> Quoting {
    if Flavor::of_url(url) == Some(Flavor::PostgreSql) { Quoting::PostgreSql } else { Quoting::MySql }
}

/// Connects to `--target`. No error holds the password.
pub fn connect(url: &str, options: ServerOptions) -> anyhow::Result<Box<dyn Target>> {
    let mut address = Address::parse(url, |name| std::env::var(name).ok())?;
    let mut opened = Link::open(&address, &options.interrupt);
    if matches!(opened, Err(Refused::Credentials(_))) && address.password.is_none() && std::io::stdin().is_terminal() {
        address.password = Some(rpassword::prompt_password(format!("Password for {}: ", address.user))?);
        opened = Link::open(&address, &options.interrupt);
    }
    let mut link = opened.map_err(|refused| refused.explained(&address))?;
    let engine: Box<dyn engine::Engine> = match address.flavor {
        Flavor::OceanBase => Box::new(oceanbase::OceanBase::recognise(&mut link)?),
        Flavor::PostgreSql => Box::new(postgresql::PostgreSql::recognise(&mut link)?),
    };
    Ok(Box::new(ServerSession::new(engine, link, options)))
}
