//! When a figure becomes a finding. A code has one threshold, whichever command finds it.

/// `skew`: the busiest worker's rows over an even share.
pub const SKEW: f64 = 1.5;
/// `send-blocked`: the share of their time that producers wait for their consumer.
pub const SEND_BLOCKED: f64 = 0.6;
/// `too-small`: the share of the time that does not grow with the data.
pub const TOO_SMALL: f64 = 0.2;
/// `too-small`, where only a plan is known: the serial time in which starting workers takes about that share.
pub const TOO_SMALL_SECONDS: f64 = 0.1;
/// `leader-bound`: the rows that pass through one Gather.
pub const LEADER_BOUND_ROWS: f64 = 100_000.0;
/// `noisy`: how much single runs vary.
pub const NOISY: f64 = 0.2;
/// Less noise than `NOISY` is still named from here on, if it is what leaves the verdict open.
pub const NOISE_WORTH_NAMING: f64 = 0.08;
/// `busy-machine`: the share of the cores that other processes held.
pub const BUSY_MACHINE: f64 = 0.15;
/// `poor-fit`: the model's residual standard error, as a share of the highest throughput.
pub const POOR_FIT: f64 = 0.1;
/// `superlinear`: the gain in speed over the gain in workers.
pub const SUPERLINEAR: f64 = 1.3;
