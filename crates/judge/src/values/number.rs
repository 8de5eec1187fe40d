//! Numbers as pages format them: `$1,234.50`, `1.234,50 €`, `1 234,5`, `(12.00)`.

use std::sync::LazyLock;

use regex::Regex;
use uiproof_core::text::normalize;

pub(crate) const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];

static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
    crate::pattern(r"[0-9]{1,3}(?:[ '][0-9]{3})+(?-u:\b)(?:[.,][0-9]+)?|[0-9]+(?:[.,][0-9]+)*|\.[0-9]+")
});

/// Whether `text` has just one number in it, and not as in `7k` or `7 million`.
pub(crate) fn is_alone(text: &str) -> bool {
    const MAGNITUDES: [&str; 8] = ["k", "m", "b", "bn", "hundred", "thousand", "million", "billion"];
    let text = normalize(text).to_lowercase();
    let [found] = NUMBER.find_iter(&text).collect::<Vec<_>>()[..] else { return false };
    let unit = text[found.end()..].trim_start().split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
    !MAGNITUDES.contains(&unit)
}

/// Whether `text` shows `value`: exactly, or rounded to two decimals or more.
pub(crate) fn shows(text: &str, value: f64) -> bool {
    let text = normalize(text);
    NUMBER.find_iter(&text).any(|found| {
        let (before, after) = (&text[..found.start()], &text[found.end()..]);
        // A currency may have letters before its sign, as in `-CA$5`.
        let lettered = |rest| str::trim_end_matches(rest, |c: char| c.is_ascii_uppercase());
        let signed = before.strip_suffix(CURRENCIES).map_or(before, lettered);
        let has_minus = signed.strip_suffix('-').is_some_and(|rest| !rest.ends_with(char::is_alphanumeric));
        // Brackets mean a minus only in accounts; "Cart (3)" has three items.
        let in_brackets = signed.ends_with('(') && after.starts_with(')');
        let fits_sign = if value < 0.0 { has_minus || in_brackets } else { !has_minus || value == 0.0 };
        let fits = |(shown, decimals): (f64, i32)| {
            (shown - value.abs()).abs() <= if decimals >= 2 { 0.500_001 * 10f64.powi(-decimals) } else { 1e-9 }
        };
        fits_sign && ['.', ','].into_iter().filter_map(|point| reading(found.as_str(), point)).any(fits)
    })
}

/// The value and the number of decimals, if `point` can be the decimal mark of `written`.
fn reading(written: &str, point: char) -> Option<(f64, i32)> {
    let (whole, fraction) = written.split_once(point).unwrap_or((written, ""));
    let groups: Vec<_> = whole.split(|c: char| !c.is_ascii_digit()).collect();
    // Groups have three digits, or two in front of the last as in India.
    let is_grouped = match groups[..] {
        [first, ref middle @ .., last] => {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && last.len() == 3
                && middle.iter().all(|group| matches!(group.len(), 2 | 3))
        }
        _ => true,
    };
    let is_valid = is_grouped && fraction.chars().all(|c| c.is_ascii_digit());
    Some((format!("0{}.{fraction}0", groups.concat()).parse().ok().filter(|_| is_valid)?, fraction.len() as i32))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn formats_are_read_and_near_misses_are_not() {
        for (text, value) in [
            ("Total $1,234.50", 1234.5),
            ("1.234,50 €", 1234.5),
            ("1\u{202f}234,5", 1234.5),
            ("−$5", -5.0),
            ("(5.00)", -5.0),
            ("Cart (3)", 3.0),
            ("0.33", 1.0 / 3.0),
            ("1,00,000", 1e5),
            ("ID-7", 7.0),
            ("0 items", 0.0),
        ] {
            assert!(shows(text, value), "{text}");
        }
        for (text, value) in [
            ("$1,243.50", 1234.5),
            ("17 items", 7.0),
            ("7.5", 7.0),
            ("$12.50", 1250.0),
            ("-5", 5.0),
            ("-CA$5.00", 5.0),
            ("5", -5.0),
            ("$13", 12.6),
            ("1 234", 234.0),
            ("NaN", 0.0),
        ] {
            assert!(!shows(text, value), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::fixtures::seeded())]
        #[test]
        fn an_amount_matches_itself_and_not_the_next_cent(thousands in 1..999u32, cents in 0..100_000u32) {
            let value = f64::from(thousands) * 1000.0 + f64::from(cents) / 100.0;
            for (group, point) in [(',', '.'), ('.', ','), (' ', ',')] {
                let text = format!("Sum: {thousands}{group}{:03}{point}{:02}", cents / 100, cents % 100);
                prop_assert!(shows(&text, value) && !shows(&text, value + 0.01));
            }
        }
    }
}
