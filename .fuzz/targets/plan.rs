//! The readers of pasted EXPLAIN output, and the review of what they read.

#![no_main]

use pxtune_advisor::plan_review::review;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for plan in pxtune_plan::read_plans(text).unwrap_or_default() {
        if let Some(advice) = review(&plan, 20).advice {
            assert!((1..=advice.rule_dop).contains(&advice.dop));
        }
    }
});
