//! Oracle's rules and syntax.

use pxtune_plan::ReadPlan;
use pxtune_plan::signs::WriteKind;

use super::{EngineRules, degree, note_names_obstacle, parallel_hint};
use crate::findings::{WhySerial, WriteObstacle};
use crate::plan_review::Caution;

pub struct Oracle;

impl EngineRules for Oracle {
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
        if plan.signs.write == WriteKind::Definition {
            WriteObstacle::NoParallelClause
        } else if note_names_obstacle(plan) {
            WriteObstacle::NamedByServer
        } else {
            WriteObstacle::NotEnabled
        }
    }

    /// For a table's hint the note says "because of table property".
    fn has_statement_hint(&self, plan: &ReadPlan) -> bool {
        plan.notes.iter().any(|note| note.ends_with("because of hint"))
    }

    fn ask_for_dop(&self, plan: &ReadPlan, dop: Option<u32>) -> Vec<String> {
        vec![match self.write_obstacle(plan) {
            WriteObstacle::NoParallelClause if dop == Some(1) => "NOPARALLEL".into(),
            WriteObstacle::NoParallelClause => format!("PARALLEL {}", degree(dop)),
            obstacle => {
                parallel_hint(dop, plan.facts.parallel_write.is_some() && obstacle == WriteObstacle::NotEnabled)
            }
        }]
    }

    fn cautions(&self, plan: &ReadPlan, dop: u32) -> Vec<Caution> {
        Vec::from_iter((plan.signs.write == WriteKind::Definition && dop > 1).then_some(Caution::ClauseStays))
    }

    fn make_write_parallel(&self, plan: &ReadPlan, dop: Option<u32>) -> Vec<String> {
        let for_the_session = match self.write_obstacle(plan) {
            WriteObstacle::NotEnabled => "ALTER SESSION ENABLE PARALLEL DML;  -- or this, before 12c too".into(),
            WriteObstacle::NoParallelClause => {
                format!("ALTER SESSION FORCE PARALLEL DDL PARALLEL {};  -- or this", degree(dop))
            }
            WriteObstacle::NamedByServer | WriteObstacle::Upsert | WriteObstacle::NeverParallel => return Vec::new(),
        };
        [self.ask_for_dop(plan, dop), vec![for_the_session]].concat()
    }

    fn allow_workers(&self, _: &ReadPlan, _: u32, _: Option<u32>) -> Vec<String> {
        vec![
            "SHOW PARAMETER parallel_max_servers".into(),
            "SELECT * FROM v$px_process_sysstat;  -- servers in use".into(),
        ]
    }

    fn join_by_hash(&self) -> Option<String> {
        Some("/*+ PQ_DISTRIBUTE(inner_table HASH, HASH) */  -- or scan by blocks".into())
    }

    fn declare_function_safe(&self) -> Vec<String> {
        vec!["CREATE OR REPLACE FUNCTION ... RETURN ... PARALLEL_ENABLE IS ...".into()]
    }

    fn gather_statistics(&self) -> &'static str {
        "EXEC DBMS_STATS.GATHER_TABLE_STATS('schema', 'table')  -- if it is larger"
    }

    fn show_dop(&self) -> &'static str {
        "SELECT DBMS_SQLTUNE.REPORT_SQL_MONITOR(sql_id => '...') FROM dual;"
    }
}
