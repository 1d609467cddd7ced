//! What pxtune's own words mean, short enough to stand beside them.

use pxtune_advisor::findings::Code;
use pxtune_plan::Shape;

pub const DFO: &str = "A DFO is a piece of the plan that gets DOP workers of its own.";
pub const UNSTABLE: &str = "Unstable means that the runs cannot tell whether the time changed.";

pub fn shape(shape: Shape) -> &'static str {
    match shape {
        Shape::SingleTable => "reads one table",
        Shape::Join => "joins tables",
        Shape::GlobalIndex => "a write that keeps up a global index",
        Shape::RightDeep => "joins that hold three sets of workers",
    }
}

/// Empty for a code from a later release.
pub fn finding(code: &str) -> &'static str {
    let Ok(code) = code.parse() else { return "" };
    match code {
        Code::NoRows => "it touches no rows",
        Code::RowsChanged => "the data changed meanwhile",
        Code::SeveralTimes => "several times were printed",
        Code::Projected => "not measured",
        Code::TodayNotSwept => "today's DOP was not timed",
        Code::MaySpill => "a join may spill to disk",
        Code::DeadlineMissed => "no DOP is fast enough",
        Code::CutShort => "the plan's text is incomplete",
        Code::Flattened => "the plan lost its indentation",
        Code::SerialPlan => "one thread runs it all",
        Code::SerialWrite => "one thread does the write",
        Code::Downgraded => "fewer workers than asked for",
        Code::WorkerBudget => "the server lacks the workers",
        Code::CommandFailed => "it failed at some DOP",
        Code::Timeout => "a run took too long",
        Code::TooWide => "too many threads for this machine",
        Code::ServerTimeout => "slower than the server allows",
        Code::ServerLoad => "others used the server",
        Code::BusyMachine => "others used the cores",
        Code::OtherCores => "its nodes have other cores",
        Code::SerialStep => "one thread runs a step",
        Code::SeveralCoordinators => "several parallel parts",
        Code::FewPartitions => "more workers than partitions",
        Code::Skew => "one worker gets far more rows",
        Code::SendBlocked => "workers wait for a slower step",
        Code::LeaderBound => "one process reads every row",
        Code::DopTooHigh => "too many workers for the cores",
        Code::DopNotShown => "the plan's text lacks the DOP",
        Code::HintIgnored => "a hint had no effect",
        Code::OutlineBypassed => "the hint bypasses an outline",
        Code::PlanChanged => "the plan differs by DOP",
        Code::JitChanged => "compiling differs by DOP",
        Code::TooSmall => "too little data to judge by",
        Code::Noisy => "the runs vary much",
        Code::HintReplaced => "its own DOP hint gave way",
        Code::Unrepeatable => "its results were not compared",
        Code::RangeTooLow => "the best may lie higher",
        Code::RangeTooHigh => "the best may lie lower",
        Code::PoorFit => "the curve misses the timings",
        Code::Superlinear => "faster than the workers explain",
        Code::AboveCores => "more workers than cores",
    }
}
