//! The reader of timings, and the advice from what it reads.

#![no_main]

use pxtune_advisor::fit::fit;
use pxtune_advisor::goal::Goal;
use pxtune_fuzz::input::timings::{self, Selection};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(timings) = timings::read("timings", text.into(), &Selection::default()) else { return };
    assert!(timings.samples.values().flatten().all(|sample| sample.is_finite() && *sample > 0.0));
    let fit = fit(&timings, Some(20), Goal::within(5.0));
    assert!(timings.samples.contains_key(&fit.choice.dop));
    assert!(
        fit.next_dop.is_none_or(|next| !timings.samples.contains_key(&next) && !timings.unfinished.contains_key(&next))
    );
});
