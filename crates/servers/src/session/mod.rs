//! A sweep's time on one server: connect, prepare a workload, run its statements and undo them, clean up.

mod chain;
mod history;
mod runs;

use std::collections::{BTreeMap, HashMap};
use std::io::IsTerminal;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;
use pxtune_advisor::measurements::Undo;
use pxtune_advisor::record::TargetInfo;

use crate::address::Address;
use crate::driver::{Connector, Refused};
use crate::link::{EarlierStep, Link, Route};
use crate::recorder::Transcript;
use crate::script::{Script, Subject, WorkloadText};
use crate::server::{Prepared, Server};
use crate::set_up::{SettingUp, StepListener};
use crate::{Failure, ServerOptions, scratch};
pub use runs::Variant;

pub struct Session {
    server: Box<dyn Server>,
    link: Link,
    options: ServerOptions,
    /// In a dry run, where the statements go instead.
    transcript: Option<Transcript>,
    /// `--timeout`, or else the limit that the workload or the DBA has set.
    limit: Option<Duration>,
    /// The limit on the statements of other applications.
    usual_limit: Option<Duration>,
    scratch: Option<String>,
    /// In a chain on the user's own tables.
    earlier_steps: Vec<EarlierStep>,
    has_looked_for_leftovers: bool,
    has_warned_of_workers: bool,
    /// By name: each measured statement, or why it is left out.
    subjects: HashMap<String, Result<Arc<Subject>, String>>,
    /// By the statement's name, its DOP, its tables' own DOPs and its join hints.
    prepared: HashMap<runs::VariantKey, Arc<Prepared>>,
    times_run: BTreeMap<String, u64>,
    last_seconds: HashMap<String, f64>,
}

impl Session {
    /// Connects to `--target`. No error holds the password.
    pub fn connect(url: &str, options: ServerOptions) -> Result<Self, Failure> {
        Self::open(url, options, None)
    }

    /// A session that connects to nothing, and writes down what it would send.
    pub fn dry_run(url: &str, options: ServerOptions, transcript: &Transcript) -> Result<Self, Failure> {
        Self::open(url, options, Some(transcript.clone()))
    }

    fn open(url: &str, options: ServerOptions, transcript: Option<Transcript>) -> Result<Self, Failure> {
        let address = Address::parse(url, |name| std::env::var(name).ok());
        let address = address.map_err(|error| Failure::Fatal(format!("{error:#}")))?;
        let connector: Connector = match &transcript {
            Some(transcript) => {
                transcript.remark(&format!("Dry run for {} at {address}: nothing was sent.", address.dialect.id()));
                transcript.connector()
            }
            None => Arc::new(|address| address.dialect.connect(address)),
        };
        let mut route = Route {
            address,
            connector,
            interrupt: options.interrupt.clone(),
            patience: options.timeout,
            warn: options.warn.clone(),
            caveats_told: Arc::default(),
        };
        let mut connected = route.connect();
        if matches!(connected, Err(Refused::Credentials(_)))
            && route.address.password.is_none()
            && std::io::stdin().is_terminal()
        {
            let typed = rpassword::prompt_password(format!("Password for {}: ", route.address.user));
            route.address.password = Some(typed.map_err(|error| match error.kind() {
                std::io::ErrorKind::Interrupted => Failure::Interrupted,
                _ => Failure::Fatal(format!("cannot read the password: {error}")),
            })?);
            connected = route.connect();
        }
        let connected = connected.map_err(|refused| refused.explained(&route.address))?;
        let mut link = Link::new(route, connected.driver);
        Ok(Self {
            server: link.dialect().recognise(&mut link)?,
            link,
            limit: options.timeout,
            usual_limit: None,
            options,
            transcript,
            scratch: None,
            earlier_steps: Vec::new(),
            has_looked_for_leftovers: false,
            has_warned_of_workers: false,
            subjects: HashMap::new(),
            prepared: HashMap::new(),
            times_run: BTreeMap::new(),
            last_seconds: HashMap::new(),
        })
    }

    pub fn info(&self) -> TargetInfo {
        self.server.info()
    }

    pub fn work_area_bytes(&mut self) -> Result<Option<u64>, Failure> {
        self.server.work_area_bytes(&mut self.link)
    }

    pub fn undo(&self) -> Undo {
        self.link.dialect().undo()
    }

    /// The cores that these workloads can use, where the server tells.
    pub fn count_cores<'a>(&mut self, workloads: &'a [WorkloadText<'a>]) -> Result<Option<u32>, Failure> {
        // A workload that is refused says why when it is prepared.
        let scripts =
            workloads.iter().filter_map(|workload| Script::new(workload, self.link.dialect(), &self.options).ok());
        let subjects = scripts.flat_map(|script| script.subjects).filter_map(|(_, subject)| subject.ok());
        let words = subjects.filter(|subject| subject.is_live).flat_map(|subject| subject.tokens.names()).collect();
        self.server.count_cores(&mut self.link, &words)
    }

    /// Runs a workload's set-up in place of the previous one's. Returns warnings to show before measuring.
    pub fn prepare<'a>(
        &mut self,
        workload: &'a WorkloadText<'a>,
        progress: StepListener,
    ) -> Result<Vec<String>, Failure> {
        let script = Script::new(workload, self.link.dialect(), &self.options)?;
        self.finish()?;
        if let Some(transcript) = &self.transcript {
            transcript.heading(&format!("Workload {}", workload.name));
        }
        // A new connection has none of the previous workload's settings.
        self.link.renew()?;
        let is_first = !std::mem::replace(&mut self.has_looked_for_leftovers, true);
        let mut warnings = if is_first { scratch::leftovers(&mut self.link)? } else { Vec::new() };
        warnings.extend(self.set_up(&script, progress)?);
        warnings.extend(script.warnings);
        self.server.read_settings(&mut self.link)?;
        for (name, subject) in script.subjects {
            let admitted = subject.map_err(Failure::Statement).and_then(|subject| {
                warnings.extend(self.admit(&subject)?);
                Ok(Arc::new(subject))
            });
            let subject = match admitted {
                Ok(subject) => Ok(subject),
                Err(Failure::Statement(cause)) => Err(cause),
                Err(failure) => return Err(failure),
            };
            self.subjects.insert(name.to_owned(), subject);
        }
        Ok(warnings.into_iter().unique().collect())
    }

    /// Returns warnings.
    fn set_up(&mut self, script: &Script, progress: StepListener) -> Result<Vec<String>, Failure> {
        let (dialect, server, transcript) = (self.link.dialect(), self.server.as_ref(), self.transcript.as_ref());
        let mut setting_up = SettingUp { server, link: &mut self.link, script, progress, transcript };
        setting_up.check_calls()?;
        if script.needs_scratch && self.scratch.is_none() {
            if let Some(warning) = server.check_replicas(setting_up.link)? {
                (self.options.warn)(warning);
            }
            // Noted first, as an interrupted CREATE may still have worked.
            let name = self.scratch.insert(scratch::new_name()).clone();
            match setting_up.create_scratch(&name) {
                Err(Failure::Statement(cause)) => {
                    self.scratch = None;
                    return Err(Failure::Fatal(format!(
                        "cannot create a scratch {} for the workload's set-up: {cause}; without the CREATE privilege, \
                         use a workload that has no set-up",
                        dialect.namespace()
                    )));
                }
                outcome => outcome?,
            }
            setting_up.link.set(&dialect.enter_scratch(&name))?;
        }
        setting_up.send_all()?;
        let own_limit = setting_up.link.value(&dialect.own_statement_limit())?.map(Duration::from_micros);
        self.limit = self.options.timeout.or(own_limit);
        setting_up.link.set_patience(self.limit);
        self.usual_limit = setting_up.link.value(dialect.usual_statement_limit())?.map(Duration::from_micros);
        // The workload's own SETs must not lift the bounds on waits.
        setting_up.link.set(&dialect.bounds())?;
        self.scratch.as_ref().map_or(Ok(Vec::new()), |name| setting_up.gather_statistics(name))
    }

    /// Returns the warnings that the statement calls for.
    fn admit(&mut self, subject: &Subject) -> Result<Vec<String>, Failure> {
        self.link.confirm_reading(&subject.text)?;
        self.server.check_calls(&mut self.link, &subject.tokens)?;
        let warnings = if subject.is_live { self.server.audit(&mut self.link, subject)? } else { Vec::new() };
        Ok(subject.traces().into_iter().chain(warnings).collect())
    }

    /// Whether the statement reads the user's own tables, which others may be changing.
    pub fn has_live_tables(&self, name: &str) -> bool {
        self.scratch.is_none() || self.subjects.get(name).into_iter().flatten().any(|subject| subject.is_live)
    }

    /// How to let this many workers run at once, as text to paste.
    pub fn worker_budget_sql(&self, workers: u64) -> String {
        self.server.worker_budget_sql(workers)
    }

    /// By name, how often the server has run each statement to its end.
    pub fn times_run(&self) -> &BTreeMap<String, u64> {
        &self.times_run
    }

    /// Removes whatever `prepare` made.
    pub fn finish(&mut self) -> Result<(), Failure> {
        self.subjects.clear();
        self.earlier_steps.clear();
        self.prepared.clear();
        let Some(name) = self.scratch.take() else { return Ok(()) };
        if let Some(transcript) = &self.transcript {
            transcript.heading(&format!("A new connection removes {name}."));
        }
        scratch::remove(&mut self.link, &name)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // What cannot be removed now is reported by the next run.
        let _ = self.finish();
    }
}
