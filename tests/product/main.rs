//! Tests that use the binary as a user does. Those marked `ignore` need a server, a browser or public data.

mod support;

mod advise;
mod capture;
mod command_line;
#[cfg(target_os = "linux")]
mod commands;
mod compare;
mod differential;
mod engine;
mod fit;
mod jobs;
#[cfg(target_os = "linux")]
mod manual;
mod parallel_rules;
mod queries;
mod report;
mod schemas;
mod servers;
mod sql_scripts;
mod sweep;
mod workloads;
