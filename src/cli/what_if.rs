//! The flags that restate the built-in engine's work, which `sweep` and `report` share.

use anyhow::Result;
use pxtune_advisor::model::WhatIf;

use super::{Usage, values};
use crate::input::costs;

#[derive(clap::Args)]
#[command(next_help_heading = "Built-in engine")]
pub struct WhatIfFlags {
    /// Price the work at a server's costs: a file from `pxtune calibrate`, or the word oceanbase for the built-in calibration of OceanBase's single-node engine
    #[arg(long, value_name = "oceanbase|FILE")]
    like: Option<String>,
    /// Advise for tables N times as large
    #[arg(long, value_name = "N", value_parser = values::growth)]
    grow: Option<f64>,
}

impl WhatIfFlags {
    /// What is not given stays as `before` has it.
    pub fn change(&self, before: WhatIf) -> Result<WhatIf> {
        let like =
            self.like.as_deref().map(costs::open).transpose().map_err(|error| Usage(format!("--like: {error:#}")))?;
        Ok(WhatIf { like: like.or(before.like), grow: self.grow.or(before.grow) })
    }

    /// The names of the flags that were given.
    pub fn given(&self) -> impl Iterator<Item = &'static str> {
        self.like.as_ref().map(|_| "--like").into_iter().chain(self.grow.map(|_| "--grow"))
    }
}
