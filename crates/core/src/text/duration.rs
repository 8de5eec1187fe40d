//! Durations as people write them.

use std::time::Duration;

const DAY_MS: f64 = 86_400_000.0;

/// Reads `500ms`, `1.5s`, `2 minutes` or `1m30s`. A bare number is milliseconds. The longest is a day.
pub fn parse(text: &str) -> Option<Duration> {
    let text = text.trim().to_ascii_lowercase();
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let (mut rest, mut total) = (text.as_str(), None);
    while !rest.is_empty() {
        let (number, after) = rest.split_at(rest.find(|c| !is_numeric(c)).unwrap_or(rest.len()));
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let unit_ms = match unit.trim() {
            "" if total.is_none() && after.is_empty() => 1.0,
            "ms" | "msec" | "millisecond" | "milliseconds" => 1.0,
            "s" | "sec" | "secs" | "second" | "seconds" => 1e3,
            "m" | "min" | "mins" | "minute" | "minutes" => 6e4,
            "h" | "hour" | "hours" => 3.6e6,
            _ => return None,
        };
        total = Some(total.unwrap_or(0.0) + number.parse::<f64>().ok()? * unit_ms);
        rest = after;
    }
    total.filter(|ms| *ms <= DAY_MS).map(|ms| Duration::from_millis(ms.round() as u64))
}

/// The short form for messages: `250ms`, `5s`, `1.5s`, `2m 5s`.
pub fn display(duration: Duration) -> String {
    match duration.as_millis() {
        ms @ ..1000 => format!("{ms}ms"),
        ms @ ..60_000 => format!("{}s", (ms as f64 / 100.0).round() / 10.0),
        ms => format!("{}m {}s", ms / 60_000, ms % 60_000 / 1000),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn units_and_bare_numbers() {
        for (text, ms) in [("1500", 1500), ("1.5s", 1500), ("2 Minutes", 120_000), ("1m30s", 90_000), ("0", 0)] {
            assert_eq!(parse(text), Some(Duration::from_millis(ms)), "{text}");
        }
        for text in ["", "s", "-1s", "1,5s", "1m30", "1 500", "5 days", "25h", "1.2.3s"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn what_is_displayed_reads_back_within_a_second(ms in 0..86_400_000u64) {
            let original = Duration::from_millis(ms);
            prop_assert!(parse(&display(original)).unwrap().abs_diff(original) < Duration::from_secs(1));
        }

        #[test]
        fn no_text_gives_more_than_a_day(text in "[0-9.emsh é]{0,30}") {
            prop_assert!(parse(&text).is_none_or(|read| read.as_secs() <= 86_400));
        }
    }
}
