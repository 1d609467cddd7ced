//! What a workload will do on a server, settled before anything is sent.

use super::ServerOptions;
use super::flavor::Flavor;
use super::postgresql::{isolation, translate};
use super::safety::{Effects, SetUp, Tokens};
use crate::targets::Failure;
use crate::workload::{Load, NamedStatement, Step, Workload};

pub struct Script<'a> {
    pub workload: &'a Workload,
    pub actions: Vec<Action<'a>>,
    pub needs_scratch: bool,
    pub warnings: Vec<String>,
    /// Each measured statement, or why it is left out.
    pub subjects: Vec<(&'a NamedStatement, Result<Subject, String>)>,
}

pub enum Action<'a> {
    Send { sql: String, line: u64, kind: SetUp, calls: std::collections::BTreeSet<String> },
    Load(&'a Load),
}

/// A statement that may be measured.
#[derive(Clone)]
pub struct Subject {
    pub name: String,
    pub text: String,
    pub tokens: Tokens,
    pub effects: Effects,
    /// Whether it may touch the user's own tables.
    pub is_live: bool,
    /// Whether its transaction is read-only, which also stops a write hidden in a function.
    pub is_read_only: bool,
}

impl<'a> Script<'a> {
    /// Fails if any set-up would reach outside a scratch database.
    pub fn new(workload: &'a Workload, flavor: Flavor, options: &ServerOptions) -> Result<Self, Failure> {
        let translates = workload.bundled && flavor == Flavor::PostgreSql;
        let (mut actions, mut warnings) = (Vec::new(), Vec::new());
        // Where the first measured statement stands among the actions, and where the last.
        let (mut first_measured, mut last_measured) = (None, 0);
        for step in &workload.steps {
            let source = match step {
                Step::SetUp(source) => source,
                Step::Load(load) => {
                    actions.push(Action::Load(load));
                    continue;
                }
                Step::Measure(_) => {
                    last_measured = actions.len();
                    first_measured.get_or_insert(last_measured);
                    continue;
                }
            };
            let line = source.position.line;
            let refuse = |cause| {
                let namespace = flavor.namespace();
                Failure::Fatal(format!(
                    "{}:{line}: set-up runs in a scratch {namespace}, and this is refused: {cause}",
                    workload.name
                ))
            };
            let sql = if translates { translate::set_up(&source.text) } else { source.text.clone() };
            let tokens = Tokens::read(&sql, flavor).map_err(refuse)?;
            let kind = SetUp::of(&tokens).map_err(refuse)?;
            let sql = if flavor == Flavor::PostgreSql { isolation::without_session(&sql, &tokens) } else { sql };
            if flavor == Flavor::PostgreSql && isolation::temporary_keyword(&tokens).is_some() {
                warnings.push(format!(
                    "{}:{line}: this is made as an ordinary scratch object, since a pooler would hand a temporary one to \
                     other clients; PostgreSQL never scans a real temporary table in parallel",
                    workload.name
                ));
            }
            if kind != SetUp::Needless {
                actions.push(Action::Send { sql, line, kind, calls: tokens.calls() });
            }
        }
        let needs_scratch = actions.iter().any(|action| matches!(action, Action::Load(_)) || action.is(SetUp::Scratch));
        // What follows the last measured statement and its loads, such as a closing DROP, must not come before it.
        let loads = actions[last_measured..].iter().take_while(|action| matches!(action, Action::Load(_))).count();
        actions.truncate(last_measured + loads);
        let warning = actions.iter().skip(first_measured.unwrap_or(0)).find_map(|action| match action {
            Action::Send { line, kind, .. } if !matches!(kind, SetUp::Begin | SetUp::Commit | SetUp::Rollback) => {
                Some(format!(
                    "{}:{line}: on a server all set-up runs first, so the statements above this line see it too",
                    workload.name
                ))
            }
            _ => None,
        });
        warnings.extend(warning);
        actions.retain(|action| needs_scratch || action.is(SetUp::Setting) || action.is(SetUp::Computed));

        let subject = |measured: &NamedStatement| {
            let text = &measured.source.text;
            let text = if translates { translate::measured(text)? } else { text.clone() };
            Subject::new(&measured.name, text, flavor, needs_scratch, options.allow_dml)
        };
        let subjects = workload.measured().map(|measured| (measured, subject(measured))).collect();
        Ok(Self { workload, actions, needs_scratch, warnings, subjects })
    }
}

impl Action<'_> {
    pub fn is(&self, wanted: SetUp) -> bool {
        matches!(self, Self::Send { kind, .. } if *kind == wanted)
    }
}

impl Subject {
    fn new(name: &str, text: String, flavor: Flavor, in_scratch: bool, allow_dml: bool) -> Result<Self, String> {
        let tokens = Tokens::read(&text, flavor)?;
        let effects = Effects::of(&tokens)?;
        let escape = in_scratch.then(|| tokens.reaches_outside()).flatten();
        let is_live = !in_scratch || escape.is_some();
        if is_live && !effects.is_read_only() && !allow_dml {
            let verb = if effects.writes { "writes to" } else { "locks rows of" };
            let because = escape.map(|cause| format!("{cause}, and ")).unwrap_or_default();
            return Err(format!(
                "{because}it {verb} {}; pass --allow-dml to run it in transactions that are rolled back",
                effects.targets()
            ));
        }
        let is_read_only = effects.is_read_only() && !allow_dml;
        Ok(Self { name: name.into(), text, tokens, effects, is_live, is_read_only })
    }

    /// What its runs do to the user's tables although they are rolled back.
    pub fn traces(&self) -> Option<String> {
        let traces = match self.tokens.flavor {
            _ if !self.effects.writes => "",
            Flavor::OceanBase => ", and uses up memory, log space and any auto-increment values that it takes",
            Flavor::PostgreSql => {
                ", leaves dead rows (bloat) until a VACUUM, and uses up any sequence values that it takes"
            }
        };
        (self.is_live && !self.effects.is_read_only()).then(|| {
            format!(
                "{}: each run is rolled back, but holds locks on {} that block other writers while it runs{traces}",
                self.name,
                self.effects.targets()
            )
        })
    }
}
