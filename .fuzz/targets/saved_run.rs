//! The reader of run.json, and the comparison of a run that it accepts.

#![no_main]

use pxtune_advisor::compare::compare;
use pxtune_fuzz::input::saved_run::parse_run;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(run) = parse_run(text) else { return };
    let saved_again = serde_json::to_string(&run).unwrap();
    assert!(parse_run(&saved_again).unwrap() == run);
    let _ = compare(&run, &run, 10.0);
});
