//! OceanBase's rules and syntax.

use pxtune_plan::ReadPlan;
use pxtune_plan::signs::WriteKind;

use super::{EngineRules, note_names_obstacle, parallel_hint};
use crate::findings::{WhySerial, WriteObstacle};
use crate::plan_review::Caution;

pub struct OceanBase;

impl EngineRules for OceanBase {
    fn leader_works(&self, _: &ReadPlan) -> bool {
        false
    }

    fn has_one_set_of_workers(&self) -> bool {
        false
    }

    fn highest_dop(&self) -> Option<u32> {
        None
    }

    fn why_serial(&self) -> WhySerial {
        WhySerial::DopOne
    }

    fn write_obstacle(&self, plan: &ReadPlan) -> WriteObstacle {
        if plan.signs.write == WriteKind::Upsert {
            WriteObstacle::Upsert
        } else if note_names_obstacle(plan) {
            WriteObstacle::NamedByServer
        } else {
            WriteObstacle::NotEnabled
        }
    }

    /// Its note says "because of hint" for a table's hint too.
    fn has_statement_hint(&self, _: &ReadPlan) -> bool {
        false
    }

    fn ask_for_dop(&self, plan: &ReadPlan, dop: Option<u32>) -> Vec<String> {
        let can_be_parallel = self.write_obstacle(plan) == WriteObstacle::NotEnabled;
        vec![parallel_hint(dop, plan.facts.parallel_write.is_some() && can_be_parallel)]
    }

    fn cautions(&self, _: &ReadPlan, _: u32) -> Vec<Caution> {
        Vec::new()
    }

    fn make_write_parallel(&self, plan: &ReadPlan, dop: Option<u32>) -> Vec<String> {
        if self.write_obstacle(plan) != WriteObstacle::NotEnabled {
            return Vec::new();
        }
        vec![parallel_hint(dop, true), "SET _enable_parallel_dml = 1;  -- or for the session".into()]
    }

    fn allow_workers(&self, _: &ReadPlan, asked: u32, _: Option<u32>) -> Vec<String> {
        vec![format!("SET GLOBAL parallel_servers_target = {asked};  -- at least")]
    }

    fn join_by_hash(&self) -> Option<String> {
        Some("/*+ PQ_DISTRIBUTE(inner_table HASH HASH) */  -- or scan by blocks".into())
    }

    fn declare_function_safe(&self) -> Vec<String> {
        Vec::new()
    }

    fn gather_statistics(&self) -> &'static str {
        "CALL DBMS_STATS.GATHER_TABLE_STATS('schema', 'table');  -- if it is larger"
    }

    fn show_dop(&self) -> &'static str {
        "EXPLAIN EXTENDED ...;"
    }
}
