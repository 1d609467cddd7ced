//! A plan's hash joins: how hints address them, which go by partition, and which the audit shows to be skewed.

use std::collections::BTreeSet;

use itertools::Itertools;
use pxtune_advisor::findings::{Finding, FromWorkers, NamedActor, Unevenness};
use pxtune_advisor::job::PlannedJoin;
use pxtune_advisor::measurements::Planned;
use pxtune_plan::{Actor, PlanNode, Role};
use regex::Regex;

use super::OceanBase;
use crate::Failure;
use crate::dialect::Syntax;
use crate::link::{Link, optional};

/// A DFO whose busiest worker has less of the run's time holds nobody up.
const LEAST_SHARE_OF_TIME: f64 = 0.2;

/// A hash join in the plan's table. Operators are known by their ids.
struct Site {
    dfo: Actor,
    id: usize,
    input_ids: [usize; 2],
    right_aliases: BTreeSet<String>,
}

#[derive(Default)]
struct Walk {
    sites: Vec<Site>,
    operators: usize,
    dfos: usize,
}

impl Walk {
    /// Returns the node's id, and the aliases that are scanned below it.
    fn visit(&mut self, node: &PlanNode) -> (usize, BTreeSet<String>) {
        let (id, first_site) = (self.operators, self.sites.len());
        self.operators += 1;
        let inputs = node.children.iter().map(|child| self.visit(child)).collect_vec();
        match (&node.role, inputs.as_slice()) {
            (Role::Scan { alias }, _) => return (id, [alias.to_lowercase()].into()),
            (Role::Join, [(left, _), (right, aliases)]) if node.operator.contains("HASH") => {
                self.sites.push(Site {
                    dfo: Actor::Coordinator,
                    id,
                    input_ids: [*left, *right],
                    right_aliases: aliases.clone(),
                });
            }
            (Role::ExchangeOut { .. }, _) => {
                let own = self.sites[first_site..].iter_mut().filter(|site| site.dfo == Actor::Coordinator);
                own.for_each(|site| site.dfo = Actor::Dfo(self.dfos));
                self.dfos += 1;
            }
            _ => {}
        }
        (id, inputs.into_iter().flat_map(|(_, aliases)| aliases).collect())
    }
}

fn sites(explained: &str) -> Vec<Site> {
    let mut walk = Walk::default();
    if let Some(tree) = pxtune_plan::read_plan(explained).ok().and_then(|plan| plan.tree) {
        walk.visit(&tree);
    }
    walk.sites
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

fn first_capture<'t>(text: &'t str, wanted: &str) -> Option<&'t str> {
    Some(pattern(wanted).captures(text)?.get(1)?.as_str())
}

/// By the plan's outline, which has the server's own names for its query blocks and inputs. In a plain query, the first
/// block goes without saying.
pub fn joins(extended: &str, is_query: bool) -> Vec<PlannedJoin> {
    let outline = extended.split_once("BEGIN_OUTLINE_DATA").map_or("", |(_, outline)| outline);
    // A hint must not name the scratch database.
    let outline = pattern(r#""[^"]*"\.""#).replace_all(outline, "\"");
    let outline = pattern(r#""([A-Za-z_][\w$]*)""#).replace_all(&outline, "$1");
    let (sites, alias) = (sites(extended), pattern(r#"([\w$]+|"[^"]*")@"#));
    let distribution = pattern(r"PQ_DISTRIBUTE\(@(\S+) +(.*?) +(\w+) +(\w+)\)");
    let rows = |id: usize| first_capture(extended, &format!(r"(?m)^\|{id} *\|[^|]*\|[^|]*\| *(\d+)"))?.parse().ok();
    let join = |found: regex::Captures| {
        let (_, [block, tables, left, right]) = found.extract();
        let aliases: BTreeSet<String> =
            alias.captures_iter(tables).map(|name| name[1].trim_matches('"').to_lowercase()).collect();
        let site = sites.iter().find(|site| site.right_aliases == aliases)?;
        let plainly = |arguments: &str| {
            let arguments = pattern(&format!(r"@{}\b", regex::escape(block))).replace_all(arguments, "").into_owned();
            if is_query && block == "SEL$1" { arguments } else { format!("@{block} {arguments}") }
        };
        let order = first_capture(&outline, &format!(r"(?m)LEADING\(@{} +\((.*)\)\)\s*$", regex::escape(block)))?;
        Some(PlannedJoin {
            dfo: site.dfo,
            right_input: plainly(tables),
            methods: format!("{left} {right}"),
            rows: [rows(site.input_ids[0])?, rows(site.input_ids[1])?],
            pins: vec![format!("LEADING({})", plainly(order)), format!("USE_HASH({})", plainly(tables))],
        })
    };
    distribution.captures_iter(&outline).filter_map(join).collect()
}

/// A join that goes partition by partition gets no more workers than there are partitions.
pub fn few_partitions(extended: &str, planned: &Planned, dop: u32) -> Option<Finding> {
    let is_narrow = |dfo: &&pxtune_plan::Dfo| dfo.dop < Some(dop);
    planned.dfos.iter().find(is_narrow)?;
    let by_partition = joins(extended, false).into_iter().filter(PlannedJoin::goes_by_partition).collect_vec();
    let mut narrow = planned.dfos.iter().filter(is_narrow);
    let partitions = narrow.find(|dfo| by_partition.iter().any(|join| join.dfo == Actor::Dfo(dfo.id)))?.dop?;
    Some(FromWorkers::JoinByPartition { dop, partitions }.into())
}

/// The audit has a row for each worker of a traced run. Its time is elapsed time, so its waits are taken off.
pub fn skew(link: &mut Link, trace: &str, planned: &Planned, seconds: f64) -> Result<Option<Finding>, Failure> {
    let workers: Vec<[String; 2]> = optional(link.texts(&format!(
        "SELECT DFO_ID, GREATEST(EXECUTE_TIME - TOTAL_WAIT_TIME_MICRO, 0) FROM oceanbase.GV$OB_SQL_AUDIT \
         WHERE TRACE_ID = {} AND IS_EXECUTOR_RPC = 1",
        OceanBase.literal(trace)
    )))?
    .unwrap_or_default();
    let times = workers
        .iter()
        .filter_map(|[dfo, micros]| Some((dfo.parse::<usize>().ok()?, micros.parse::<f64>().ok()? / 1e6)));
    let uneven = times.into_group_map().into_iter().filter_map(|(dfo, times)| {
        let busiest = times.iter().copied().fold(0.0, f64::max);
        Some((busiest, Actor::Dfo(dfo), Unevenness::of(&times).filter(|_| busiest >= seconds * LEAST_SHARE_OF_TIME)?))
    });
    let Some((_, dfo, load)) = uneven.max_by(|a, b| a.0.total_cmp(&b.0)) else { return Ok(None) };
    let condition =
        |site: &Site| first_capture(&planned.text, &format!(r"(?ms)^ *{} - .*?equal_conds\(\[(.*?)\]", site.id));
    let column = sites(&planned.text).iter().filter(|site| site.dfo == dfo).find_map(condition).map(String::from);
    let (dop, dfo) = (planned.facts.max_dop.unwrap_or(1), NamedActor::new(dfo, &planned.dfos));
    Ok(Some(FromWorkers::UnevenTimes { dop, dfo, column, load }.into()))
}
