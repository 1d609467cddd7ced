//! Follows a statement into all the stored code that it may run, and refuses what a rollback may not undo.
//!
//! Names are matched in any schema and letter case, so more may be followed than would run, but never less.

use std::collections::BTreeSet;

use sqlparser::tokenizer::Token;

use super::PostgreSql;
use super::audit::text_array;
use crate::Failure;
use crate::link::Link;
use crate::safety::Tokens;

/// Volatile, yet they change nothing, or only a sequence, which is warned of and which a read-only transaction guards.
const HARMLESS: &str = "random random_normal setseed gen_random_uuid gen_random_bytes uuidv4 uuidv7 uuid_generate_v1 \
    uuid_generate_v4 clock_timestamp timeofday pg_sleep pg_sleep_for nextval currval lastval system bernoulli \
    pg_relation_size pg_total_relation_size pg_table_size";

/// The commands that act on files, statistics or the session in spite of a rollback, or that run or define more code.
const LASTING_COMMANDS: [&str; 17] = [
    "COPY",
    "ANALYZE",
    "ANALYSE",
    "VACUUM",
    "CLUSTER",
    "REINDEX",
    "REPACK",
    "REFRESH",
    "CHECKPOINT",
    "LOAD",
    "DO",
    "PREPARE",
    "DEALLOCATE",
    "DISCARD",
    "IMPORT",
    "CREATE",
    "ALTER",
];

/// What a piece of code may lead to, by names in lower case.
#[derive(Clone, Default, PartialEq)]
pub struct Reach {
    pub calls: BTreeSet<String>,
    /// Any of them may be a table, a view or a type.
    pub names: BTreeSet<String>,
    pub written: BTreeSet<String>,
    /// Each run of operator characters.
    pub operators: BTreeSet<String>,
    /// Whether it makes a table or an index, which fires event triggers.
    pub creates: bool,
}

pub struct Followed {
    pub reach: Reach,
    /// Each as `name on table`.
    pub triggers: BTreeSet<String>,
}

impl Reach {
    pub fn of(tokens: &Tokens) -> Self {
        let mut reach = Self::default();
        reach.add(tokens);
        reach
    }

    fn add(&mut self, tokens: &Tokens) {
        self.calls.extend(tokens.calls());
        self.names.extend(tokens.names());
        self.written.extend(tokens.written_names());
        let runs = tokens.text().split(|c| !"+-*/<>=~!@#%^&|`?".contains(c));
        self.operators.extend(runs.filter(|run| !run.is_empty()).map(String::from));
    }
}

pub fn follow(link: &mut Link, mut reach: Reach, is_pooled: bool) -> Result<Followed, Failure> {
    let (mut asked, mut triggers) = (Reach::default(), BTreeSet::new());
    while asked != reach {
        asked = reach.clone();
        for [kind, name, text] in link.texts(&next_code(&asked))? {
            let refuse = |cause: &str| Failure::Statement(format!("it may run {name}, which {cause}"));
            let read = || Tokens::read(&text, &PostgreSql).map_err(|_| refuse("pxtune cannot read"));
            match kind.as_str() {
                "special table" => {
                    let cause = format!("{name} is a foreign or system table, so a rollback may not undo a write");
                    return Err(Failure::Statement(cause));
                }
                "volatile" if is_pooled && name == "setseed" => {
                    let cause = "it may call setseed, and the pooler would hand that seed on to its other clients";
                    return Err(Failure::Statement(cause.into()));
                }
                "volatile" if HARMLESS.split_whitespace().any(|harmless| harmless == name) => {}
                "volatile" => {
                    return Err(Failure::Statement(format!(
                        "it may call {name}, whose work a rollback is not sure to undo"
                    )));
                }
                "other language" => return Err(refuse(&format!("is written in {text}, so pxtune cannot judge it"))),
                "call" => drop(reach.calls.insert(text.to_lowercase())),
                "write" => drop(reach.written.insert(text.to_lowercase())),
                "type" => drop(reach.names.insert(text.to_lowercase())),
                "trigger" => {
                    reach.add(&read()?);
                    triggers.insert(name);
                }
                "body" => {
                    let tokens = read()?;
                    check_body(&tokens).map_err(|cause| refuse(&cause))?;
                    reach.add(&tokens);
                }
                _ => reach.add(&read()?),
            }
        }
    }
    Ok(Followed { reach, triggers })
}

fn check_body(tokens: &Tokens) -> Result<(), String> {
    for at in tokens.positions() {
        let is_assigned = matches!(tokens.token(at + 1), Token::Assignment | Token::Eq | Token::Period);
        if tokens.is(at, &["EXECUTE"]) && !is_assigned {
            return Err("builds SQL as it runs (EXECUTE), so pxtune cannot judge it".into());
        }
        if tokens.is(at, &["U"]) && *tokens.token(at + 1) == Token::Ampersand && tokens.name(at + 2).is_some() {
            return Err("spells a name with escapes, so pxtune cannot judge it".into());
        }
        let before = at.wrapping_sub(1);
        let starts_statement = matches!(tokens.before(at), Token::EOF | Token::SemiColon)
            || tokens.is(before, &["BEGIN", "ATOMIC", "THEN", "ELSE", "LOOP"]);
        // After THEN or ELSE it may be a column in a CASE expression.
        let is_column = tokens.is(at + 1, &["END", "WHEN", "ELSE"]);
        let makes_temporary_table = tokens.is(at + 1, &["TEMP", "TEMPORARY"]) && tokens.is(at + 2, &["TABLE"]);
        let is_command = starts_statement && !is_assigned && !is_column;
        if is_command && tokens.is(at, &LASTING_COMMANDS) && !(tokens.is(at, &["CREATE"]) && makes_temporary_table) {
            return Err(format!(
                "uses {}, and a rollback is not sure to undo that",
                tokens.token(at).to_string().to_uppercase()
            ));
        }
    }
    Ok(())
}

/// Lists, as kind, name and text, the code and the tables that are one step from what has been reached.
fn next_code(reach: &Reach) -> String {
    let Reach { calls, names, written, operators, creates } = reach;
    let [calls, names, written, operators] = [calls, names, written, operators].map(text_array);
    format!(
        r"WITH called AS (
  SELECT p.oid AS id, proname, prosrc, prokind, provolatile, prorettype, pronargdefaults, lanname
  FROM pg_proc p JOIN pg_language l ON l.oid = prolang WHERE lower(proname) = ANY({calls})
), written AS (
  SELECT oid, relname, relkind, relnamespace FROM pg_class WHERE lower(relname) = ANY({written})
), named AS (
  SELECT oid, relname FROM pg_class WHERE lower(relname) = ANY({names}) AND relkind IN ('r', 'p', 'v', 'f')
    AND relnamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)
  UNION SELECT oid, relname FROM written
), types AS (
  SELECT oid, typname, typbasetype, typelem FROM pg_type
  WHERE lower(typname) = ANY({names}) OR oid IN (SELECT atttypid FROM pg_attribute JOIN written ON oid = attrelid)
)
SELECT 'special table', oid::regclass::text, '' FROM written WHERE relkind = 'f' OR relnamespace = 'pg_catalog'::regnamespace
UNION ALL SELECT 'volatile', proname::text, '' FROM called
  WHERE lanname IN ('c', 'internal') AND provolatile = 'v' AND NOT (lanname = 'internal' AND prorettype = 'trigger'::regtype)
UNION ALL SELECT 'other language', proname::text, lanname::text FROM called WHERE lanname NOT IN ('c', 'internal', 'sql', 'plpgsql')
UNION ALL SELECT 'body', proname::text, prosrc FROM called WHERE lanname IN ('sql', 'plpgsql')
UNION ALL SELECT 'definition', proname::text, pg_get_functiondef(id) FROM called WHERE lanname = 'sql' AND prosrc = ''
UNION ALL SELECT 'definition', proname::text, pg_get_function_arguments(id) FROM called WHERE pronargdefaults > 0
UNION ALL SELECT 'call', '', p.proname::text FROM called JOIN pg_aggregate ON aggfnoid = id JOIN pg_proc p
  ON p.oid IN (aggtransfn, aggfinalfn, aggcombinefn, aggmtransfn, aggminvtransfn, aggmfinalfn)
  WHERE pronamespace <> 'pg_catalog'::regnamespace OR p.provolatile = 'v'
UNION ALL SELECT 'call', '', proname::text FROM pg_operator JOIN pg_proc p ON p.oid = oprcode
  WHERE oprnamespace <> 'pg_catalog'::regnamespace AND EXISTS (SELECT FROM unnest({operators}) run WHERE strpos(run, oprname) > 0)
UNION ALL SELECT 'call', '', proname::text FROM types t JOIN pg_cast ON casttarget = t.oid JOIN pg_proc p ON p.oid = castfunc
  WHERE pronamespace <> 'pg_catalog'::regnamespace AND provolatile = 'v'
UNION ALL SELECT 'call', '', proname::text FROM pg_event_trigger JOIN pg_proc p ON p.oid = evtfoid
  WHERE {creates} AND evtenabled <> 'D' AND evtevent LIKE 'ddl%' AND (evttags IS NULL OR evttags && ARRAY['CREATE TABLE AS', 'SELECT INTO', 'CREATE INDEX'])
UNION ALL SELECT 'type', '', base.typname::text FROM types t JOIN pg_type base ON base.oid IN (t.typbasetype, t.typelem)
UNION ALL SELECT 'definition', typname::text, pg_get_constraintdef(c.oid) FROM types t JOIN pg_constraint c ON contypid = t.oid
UNION ALL SELECT 'definition', t.typname::text, typdefault FROM types t JOIN pg_type USING (oid) WHERE typdefault IS NOT NULL
UNION ALL SELECT 'definition', relname::text, pg_get_viewdef(n.oid) FROM named n JOIN pg_rewrite ON ev_class = n.oid AND ev_type = '1'
UNION ALL SELECT 'definition', relname::text, concat(pg_get_expr(polqual, polrelid), ' ', pg_get_expr(polwithcheck, polrelid))
  FROM named n JOIN pg_policy ON polrelid = n.oid
UNION ALL SELECT 'definition', relname::text, pg_get_ruledef(r.oid) FROM written w JOIN pg_rewrite r ON ev_class = w.oid AND ev_type <> '1'
UNION ALL SELECT 'definition', relname::text, pg_get_expr(adbin, adrelid) FROM written w JOIN pg_attrdef ON adrelid = w.oid
UNION ALL SELECT 'definition', relname::text, pg_get_constraintdef(c.oid)
  FROM written w JOIN pg_constraint c ON conrelid = w.oid AND contype = 'c'
UNION ALL SELECT 'definition', relname::text, pg_get_indexdef(indexrelid)
  FROM written w JOIN pg_index ON indrelid = w.oid AND (indexprs IS NOT NULL OR indpred IS NOT NULL)
UNION ALL SELECT 'trigger', tgname || ' on ' || relname, pg_get_triggerdef(t.oid)
  FROM written w JOIN pg_trigger t ON tgrelid = w.oid AND NOT tgisinternal AND tgenabled <> 'D'
UNION ALL SELECT 'write', '', c.relname::text FROM written w JOIN (
  SELECT inhparent, inhrelid FROM pg_inherits
  UNION ALL SELECT confrelid, conrelid FROM pg_constraint WHERE confdeltype IN ('c', 'n', 'd') OR confupdtype IN ('c', 'n', 'd')
  UNION ALL SELECT ev_class, refobjid FROM pg_rewrite r JOIN pg_depend ON classid = 'pg_rewrite'::regclass AND objid = r.oid
    WHERE refclassid = 'pg_class'::regclass AND ev_type = '1' AND ev_class IN (SELECT oid FROM written)
) edge(parent, child) ON parent = w.oid JOIN pg_class c ON c.oid = child
UNION ALL SELECT 'write', '', c.relname::text FROM written w JOIN pg_constraint ON confrelid = w.oid JOIN pg_class c ON c.oid = conrelid
  WHERE 'truncate' = ANY({names})"
    )
}
