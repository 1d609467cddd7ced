//! The nodes and cores that a statement can use. It runs where its tables' leaders are, and those may be in any zone.

use std::collections::BTreeSet;

use super::audit::is_named;
use crate::Failure;
use crate::link::{Link, optional};

/// The streams from 1001 up hold the users' tables.
const ALL_LEADERS: &str = "oceanbase.DBA_OB_LS_LOCATIONS WHERE LS_ID > 1000";

#[derive(Clone, Copy)]
pub struct Nodes {
    pub count: u32,
    pub cores: u32,
}

impl Nodes {
    pub fn of_seekdb(link: &mut Link) -> Result<Option<Self>, Failure> {
        Self::read(link, "SELECT CPU_CAPACITY, 1 FROM oceanbase.V$OB_SERVER_STAT")
    }

    /// Those that lead the tables that these words name, or if they name none, any of the tenant's.
    pub fn of_tenant(link: &mut Link, words: &BTreeSet<String>) -> Result<Option<Self>, Failure> {
        match Self::of_tables(link, words)? {
            None => Self::leading(link, ALL_LEADERS),
            nodes => Ok(nodes),
        }
    }

    pub fn of_tables(link: &mut Link, words: &BTreeSet<String>) -> Result<Option<Self>, Failure> {
        Self::leading(
            link,
            &format!("oceanbase.DBA_OB_TABLE_LOCATIONS WHERE {}", is_named("DATABASE_NAME", "TABLE_NAME", words)),
        )
    }

    fn leading(link: &mut Link, replicas: &str) -> Result<Option<Self>, Failure> {
        let units = format!(
            "SELECT SUM(MIN_CPU), COUNT(*) FROM oceanbase.GV$OB_UNITS WHERE TENANT_ID = effective_tenant_id() \
             AND (SVR_IP, SVR_PORT) IN (SELECT SVR_IP, SVR_PORT FROM {replicas} AND ROLE = 'LEADER')"
        );
        Self::read(link, &units)
    }

    fn read(link: &mut Link, query: &str) -> Result<Option<Self>, Failure> {
        let [cpus, count] = optional(link.texts(query))?.and_then(|mut rows| rows.pop()).unwrap_or_default();
        let found = cpus.parse::<f64>().ok().zip(count.parse::<u32>().ok());
        Ok(found.map(|(cpus, count)| Self { count: count.max(1), cores: cpus.round().max(1.0) as u32 }))
    }
}
