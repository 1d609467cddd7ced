//! Sweeps of real OceanBase and PostgreSQL servers.

/// Makes a test for each server of functions that take the engine.
macro_rules! on_both {
    ($($test:ident),+ $(,)?) => {
        mod oceanbase {
            $(#[test]
            #[ignore = "needs seekdb"]
            fn $test() {
                super::$test(super::Engine::OceanBase)
            })+
        }

        mod postgresql {
            $(#[test]
            #[ignore = "needs PostgreSQL"]
            fn $test() {
                super::$test(super::Engine::PostgreSql)
            })+
        }
    };
}

mod calibrating;
mod cluster;
mod connecting;
mod dry_run;
mod frozen;
mod guards;
mod harness;
mod history;
mod jobs;
mod lessons;
mod pooler;
pub mod private;
mod proxy;
mod replication;
mod settings;
mod stored_code;
mod tls;
mod truth;
mod undoing;
mod workloads;
