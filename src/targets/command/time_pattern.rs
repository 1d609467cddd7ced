//! `--time-pattern`: the time that a program prints of itself.

use std::str::FromStr;
use std::sync::LazyLock;

use regex::{Regex, RegexBuilder};

use super::passwords::Passwords;

#[derive(Debug, Clone)]
pub struct TimePattern(Regex);

/// A clock's `1:02:03.5`, or one amount such as `12.5 ms`. The amounts of `1m 2.5s` follow each other.
static AMOUNT: LazyLock<Regex> = LazyLock::new(|| {
    let number = r"[0-9]+(?:[.,][0-9]+)*(?:e[-+]?[0-9]+)?|\.[0-9]+";
    Regex::new(&format!(r"(?i)(?<clock>(?:[0-9]+:){{1,2}})?(?<number>{number})[ \t]*(?<unit>[a-zµμ]*)"))
        .expect("the pattern is valid")
});

impl FromStr for TimePattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        RegexBuilder::new(text).multi_line(true).crlf(true).build().map(Self).map_err(|error| error.to_string())
    }
}

impl TimePattern {
    pub fn text(&self) -> &str {
        self.0.as_str()
    }

    /// The seconds of the last match, and the number of matches. An error follows the words "the command".
    pub(super) fn read(&self, passwords: &Passwords, output: &str) -> Result<(f64, usize), String> {
        let (earlier_matches, found) =
            self.0.captures_iter(output).enumerate().last().ok_or("printed nothing that --time-pattern matches")?;
        let whole = found.get_match();
        let groups: Vec<_> = found.iter().skip(1).flatten().collect();
        let (start, end) = match groups[..] {
            // Groups for the hours, minutes and seconds of one time are read as the text that they span.
            [first, ..] => (first.start(), groups.iter().map(|group| group.end()).fold(0, usize::max)),
            [] if AMOUNT.is_match(whole.as_str()) => (whole.start(), whole.end()),
            // A bare label, such as `Elapsed:`, stands before its time.
            [] => (whole.end(), whole.end() + output[whole.end()..].lines().next().map_or(0, str::len)),
        };
        let shown = || passwords.hide_in_output(output[start..end].trim()).chars().take(60).collect::<String>();
        match seconds(&output[start..], end - start) {
            Ok(seconds) if seconds > 0.0 && seconds.is_finite() => Ok((seconds, earlier_matches + 1)),
            Ok(_) => Err(format!("printed the time `{}`, which is not above zero; give it more work", shown())),
            Err(cause) => Err(format!("printed `{}` for --time-pattern, {cause}", shown())),
        }
    }
}

/// The first time that begins within `length` bytes. Its unit may stand after them.
fn seconds(text: &str, length: usize) -> Result<f64, &'static str> {
    let first = AMOUNT.find(text).filter(|first| first.start() < length).ok_or("which is no time")?;
    if text[..first.start()].ends_with('-') {
        return Err("which is below zero");
    }
    let (mut total, mut end, mut last_unit) = (0.0, first.start(), f64::INFINITY);
    for amount in AMOUNT.captures_iter(text) {
        let (whole, unit) = (amount.get_match(), seconds_in(&amount["unit"]));
        let follows = text[end..whole.start()].trim_matches(' ').is_empty();
        if whole != first && !(follows && unit.is_some_and(|unit| unit < last_unit)) {
            break;
        }
        let number = number(&amount["number"])?;
        if let Some(clock) = amount.name("clock") {
            let parts = clock.as_str().split_terminator(':').filter_map(|part| part.parse::<f64>().ok());
            return Ok(parts.fold(0.0, |sum, part| (sum + part) * 60.0) + number);
        }
        (end, last_unit) = (whole.end(), unit.unwrap_or(0.0));
        total += number * unit.unwrap_or(1.0);
    }
    Ok(total)
}

fn number(text: &str) -> Result<f64, &'static str> {
    let plain = match text.split_once(',') {
        None => text.to_owned(),
        Some((_, rest)) if rest.contains(['.', ',']) => text.replace(',', ""),
        Some((whole, rest)) if rest.len() == 3 && whole.len() <= 3 && !whole.starts_with('0') => {
            return Err("whose comma may mark decimals or thousands; run it with LC_ALL=C");
        }
        Some(_) => text.replace(',', "."),
    };
    plain.parse().map_err(|_| "which is no time")
}

fn seconds_in(unit: &str) -> Option<f64> {
    Some(match unit.to_lowercase().as_str() {
        "ns" | "nsec" | "nanoseconds" => 1e-9,
        "us" | "µs" | "μs" | "usec" | "microseconds" => 1e-6,
        "ms" | "msec" | "msecs" | "millis" | "millisecond" | "milliseconds" => 1e-3,
        "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
        "m" | "min" | "mins" | "minute" | "minutes" => 60.0,
        "h" | "hr" | "hrs" | "hour" | "hours" => 3600.0,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(pattern: &str, output: &str) -> Result<f64, String> {
        pattern.parse::<TimePattern>()?.read(&Passwords::find(""), output).map(|(seconds, _)| seconds)
    }

    #[test]
    fn times_are_read_as_clients_print_them() {
        let cases = [
            (r"Elapsed: (\S+)", "1 row\r\nElapsed: 01:02:03.50\r\n", 3723.5),
            (r"Elapsed: (\d+):(\d+):([\d.]+)", "Elapsed: 00:01:02.50", 62.5),
            ("Elapsed:", "Elapsed: 00:00:00.25\n7 rows", 0.25),
            (r"^Time: ([\d.]+)", "Time: 1500.000 ms (00:01.500)", 1.5),
            (r"Time: (.*)$", "Time: 1500.000 ms (00:01.500)", 1.5),
            (r"real ([\d.]+)", "Run Time (s): real 0.750 user 1.4 sys 0.01", 0.75),
            (r"real\s+(\S+)", "real\t1m2,5s\nuser\t0m9s", 62.5),
            (r"\((.*)\)", "3 rows in set (1 min 2.50 sec)", 62.5),
            (r"elapsed time = \d+", "CPU time = 900 ms,  elapsed time = 250 ms.", 0.25),
            (r"took (\S+)", "took 9 s\ntook 1,250.5 ms", 1.2505),
            (r"took (\S+)", "took 2.5e-1 2 threads", 0.25),
        ];
        for (pattern, output, seconds) in cases {
            assert!((read(pattern, output).unwrap() - seconds).abs() < 1e-9, "{output}");
        }
    }

    #[test]
    fn what_is_no_time_is_named() {
        let cases =
            [("took 1,250 ms", "comma"), ("took 0.00", "zero"), ("took -3", "zero"), ("took long\n5", "no time")];
        for (output, cause) in cases.into_iter().chain([("done", "nothing")]) {
            assert!(read(r"took (\S+)", output).unwrap_err().contains(cause), "{output}");
        }
    }
}
