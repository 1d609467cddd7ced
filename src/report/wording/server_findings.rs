//! A server's findings in words.

use pxtune_advisor::findings::FromServer;

pub fn message(figures: &FromServer) -> String {
    match figures {
        FromServer::OtherStatements => "Other connections were running statements during the sweep. They take cores and \
                                        workers, and waiting for workers looks like slowness: measure again when the \
                                        server is idle."
            .into(),
        FromServer::OpenResult => "The statement may rightly give other values on each run, as one with LIMIT, a clock or \
                                   a window function may, so only its row count was checked."
            .into(),
        FromServer::HintReplaced { hints } => {
            format!("The statement's own {} gave way to the DOP under test; remove it too.", hints.join(" "))
        }
        FromServer::ParallelDmlRefused { notes } => {
            let cause = if notes.is_empty() {
                "The server gives no reason; REPLACE and a trigger on the target are known causes.".into()
            } else {
                format!("The server notes: \"{}\".", notes.join("; "))
            };
            format!(
                "The write runs serially in the coordinator despite ENABLE_PARALLEL_DML, so a higher DOP can speed up \
                 only the read. {cause} Remove the cause, or split the statement by key range over several connections."
            )
        }
        FromServer::SerialDespiteHint => "The server plans DOP 1 despite the PARALLEL hint. Known causes are a trigger on \
                                          the target, a stored function, and a statement that scans no table."
            .into(),
        FromServer::HintsUnused { hints } => format!(
            "The server's plan does not follow {}. Check the spelling and the aliases, and that all hints stand in one \
             /*+ */ comment straight after the keyword.",
            hints.join(", ")
        ),
        FromServer::ServersTargetTooLow { planned, granted, peak_workers, target } => format!(
            "At DOP {planned} the plan reserves {peak_workers} workers, and parallel_servers_target = {target} is \
             predicted to leave it DOP {granted}, with no warning and no change in EXPLAIN. If the cores allow more, a \
             DBA can SET GLOBAL parallel_servers_target = {peak_workers}, which takes some seconds to apply."
        ),
        FromServer::WritesNeverParallel => "PostgreSQL never runs INSERT, UPDATE, DELETE or MERGE in parallel, nor the \
                                            query that feeds one. CREATE TABLE AS runs its query in parallel; else split \
                                            the write over several connections."
            .into(),
        FromServer::NoWorkersAtZeroCost => "PostgreSQL plans no workers for it even at zero parallel costs. Known causes \
                                            are a function that is not marked PARALLEL SAFE, FOR UPDATE, a temporary \
                                            table, or an index that makes it cheap."
            .into(),
        FromServer::WorkersByTableSize { asked, planned, workers } => {
            let cure = workers.map(|workers| {
                format!(" With the option parallel_workers = {workers} on the scanned tables, and the settings of the fix, it launches {workers}.")
            });
            format!(
                "At DOP {asked} PostgreSQL plans DOP {planned}: it picks workers by the table's size, and \
                 max_parallel_workers_per_gather is only a ceiling.{}",
                cure.unwrap_or_default()
            )
        }
        FromServer::WorkerProcessesTooFew { planned, granted } => format!(
            "At DOP {planned} the server's max_parallel_workers and max_worker_processes are predicted to leave DOP \
             {granted}, without an error. Any session may raise the first; the second takes a DBA and a restart."
        ),
        FromServer::CompilationDiffers { dop } => format!(
            "The plan's cost at DOP {dop} lies across a JIT threshold from the serial plan's, so their times differ in \
             compiling as well as in workers. Put SET jit = off in the workload to compare the workers alone."
        ),
        FromServer::WorkersPerCpuTooFew { planned, granted, per_cpu } => format!(
            "A DFO gets at most {per_cpu} workers for each of the tenant's CPUs, whatever parallel_servers_target is, so \
             DOP {planned} is predicted to run as DOP {granted}."
        ),
        FromServer::LeadersHaveOtherCores { cores, nodes, sweep_cores } => format!(
            "The leaders of its tables have {cores} cores on {nodes} of the nodes, while those of the whole sweep have \
             {sweep_cores}. Sweep it alone, with --only, to get the DOPs and the rule DOP for {cores}."
        ),
        FromServer::OutlineBypassed => "An outline applies to this statement in production. The hint changes the text, so \
                                        the sweep ran without it: copy the outline's hints into the statement, and sweep \
                                        again."
            .into(),
        FromServer::AboveUsualLimit { limit_seconds } => format!(
            "Some runs took longer than the {limit_seconds} s that the server allows a statement. The sweep lifted that \
             limit; an application that keeps it fails at every DOP whose time is above it."
        ),
        FromServer::HintsNotRead => {
            "PostgreSQL itself reads no hints, so the /*+ */ comment does nothing; use the SET lines.".into()
        }
    }
}
