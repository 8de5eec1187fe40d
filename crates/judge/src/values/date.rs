//! Dates as pages format them: `2026-03-04`, `4 March 2026`, `Mar 4, 2026, 2:05 PM`, `04.03.26`.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::prelude::*;

/// In English, French, German and Spanish. Any start of three letters or more names the month.
const MONTHS: [&str; 12] = [
    "january janvier januar enero",
    "february février februar febrero",
    "march mars märz marzo",
    "april avril abril",
    "may mai mayo",
    "june juin juni junio",
    "july juillet juli julio",
    "august août agosto",
    "september septembre septiembre",
    "october octobre oktober octubre",
    "november novembre noviembre",
    "december décembre dezember diciembre",
];

const FORMS: [&str; 4] = [
    r"(?<y>[0-9]{4})[-/.年] ?(?<m>[0-9]{1,2})[-/.月] ?(?<d>[0-9]{1,2})",
    r"(?<d>[0-9]{1,2})(?<mark>[-/.])(?<m>[0-9]{1,2})[-/.](?<y>[0-9]{4}|[0-9]{2})",
    r"(?<d>[0-9]{1,2})(?:st|nd|rd|th|er|\.)?[ -](?:of |de )?(?<m>[a-zéäû]{3,10})\.?(?:,?[ -](?:de )?(?<y>[0-9]{4})|[ -]'?(?<yy>[0-9]{2})(?:$|[ ,]))?",
    r"(?<m>[a-zéäû]{3,10})\.? (?<d>[0-9]{1,2})(?:st|nd|rd|th)?(?:,? (?<y>[0-9]{4})|,? '?(?<yy>[0-9]{2})$)?",
];

fn number(found: &Captures<'_>, name: &str) -> Option<u32> {
    found.name(name)?.as_str().parse().ok()
}

/// The data's date, and its hour, minute and second if it has a time.
struct Moment {
    date: [u32; 3],
    time: Option<[u32; 3]>,
}

impl Moment {
    fn parse(iso: &str) -> Option<Self> {
        let form = pattern!(concat!(
            r"^(?<y>[0-9]{4})-(?<m>[0-9]{2})-(?<d>[0-9]{2})",
            r"(?:[T ](?<h>[0-9]{2}):(?<min>[0-9]{2})(?::(?<s>[0-9]{2}))?[-+:.0-9Z ]*)?$"
        ));
        let found = form.captures(iso.trim())?;
        let [date, time] = [["y", "m", "d"], ["h", "min", "s"]].map(|names| names.map(|name| number(&found, name)));
        Some(Self {
            date: date.map(Option::unwrap_or_default),
            time: time[0].map(|_| time.map(Option::unwrap_or_default)),
        })
    }

    /// `None` if what was found is no date after all.
    fn is(&self, found: &Captures<'_>) -> Option<bool> {
        let named = |word: &str| MONTHS.iter().position(|names| names.split(' ').any(|name| name.starts_with(word)));
        let month = number(found, "m").or_else(|| Some(named(&found["m"])? as u32 + 1))?;
        let ([year, true_month, true_day], day) = (self.date, number(found, "d")?);
        let has_year = number(found, "y")
            .or(number(found, "yy"))
            .is_none_or(|shown| shown == year || shown < 100 && shown == year % 100);
        // With slashes, America puts the month first and Britain the day. With dots, the day always leads.
        let may_swap = found.name("mark").is_some_and(|mark| mark.as_str() != ".");
        Some(has_year && ((month, day) == (true_month, true_day) || may_swap && (day, month) == (true_month, true_day)))
    }

    fn has_time_of(&self, text: &str) -> bool {
        let clock = pattern!(r"(?<h>[0-9]{1,2}):(?<min>[0-9]{2})(?::(?<s>[0-9]{2}))?(?: ?(?<half>[ap])\.?m)?");
        let (Some([hour, minute, second]), Some(found)) = (self.time, clock.captures(text)) else { return true };
        let shown_hour = number(&found, "h").map(|shown| match found.name("half").map(|half| half.as_str()) {
            Some("a") => shown % 12,
            Some(_) => shown % 12 + 12,
            None => shown,
        });
        shown_hour == Some(hour)
            && number(&found, "min") == Some(minute)
            && number(&found, "s").is_none_or(|shown| shown == second)
    }
}

/// Whether `text` shows the date `iso` and no other, with its time if both have one.
pub(crate) fn shows(text: &str, iso: &str) -> bool {
    static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| FORMS.map(pattern));
    let Some(moment) = Moment::parse(iso) else { return false };
    let (mut rest, mut dates) = (normalize(text).to_lowercase(), Vec::new());
    for form in PATTERNS.iter() {
        let text = rest.clone();
        for found in form.captures_iter(&text) {
            let range = found.get_match().range();
            let is_digit = |c: char| c.is_ascii_digit();
            let splits_number = |at: usize| text[..at].ends_with(is_digit) && text[at..].starts_with(is_digit);
            if !splits_number(range.start)
                && !splits_number(range.end)
                && let Some(agrees) = moment.is(&found)
            {
                dates.push(agrees);
                // Its parts must not be read again as another date.
                rest.replace_range(range.clone(), &"|".repeat(range.len()));
            }
        }
    }
    !dates.is_empty() && !dates.contains(&false) && moment.has_time_of(&rest)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const AT: &str = "2026-03-04T14:05:09Z";

    #[test]
    fn formats_are_read_and_near_misses_are_not() {
        for text in [
            "2026-03-04",
            "2026/3/4 14:05:09",
            "2026年3月4日",
            "Wed, 4 March 2026",
            "March 4th, 2026 at 2:05 PM",
            "Due Mar. 4",
            "04.03.26",
            "3/4/2026",
            "04/03/2026",
            "4. März 2026",
            "4 de marzo de 2026",
            "04-Mar-2026",
            "04-Mar-26 14:05",
            "4 Mar 14:05",
        ] {
            assert!(shows(text, AT), "{text}");
        }
        for text in [
            "2026-04-03",
            "03.04.2026",
            "March 14, 2026",
            "14 March 2026",
            "March 4, 2025",
            "3/4/25",
            "04-Mar-25",
            "4 Mar 25 14:05",
            "Mar 4, '25",
            "May 4, 2026",
            "March 2026",
            "March 4, 2026 2:05 AM",
            "March 4, 2026 14:06",
            "2026-03-04 14:05:10",
            "March 4 or March 5",
            "Invalid Date",
            "4 items",
        ] {
            assert!(!shows(text, AT), "{text}");
        }
        assert!(shows("Mar 4, 12:30 am", "2026-03-04 00:30") && shows("Mar 4, 9:00", "2026-03-04"));
        assert!(!shows("2026-03-04", "order 2026-03-04"));
    }

    proptest! {
        #![proptest_config(crate::fixtures::seeded())]
        #[test]
        fn a_date_matches_itself_and_not_the_next_day(year in 1990..2090u32, month in 1..=12usize, day in 1..28u32) {
            let (name, iso) = (&MONTHS[month - 1][..3], |day| format!("{year}-{month:02}-{day:02}"));
            for text in [format!("{name} {day}, {year}"), format!("{day} {name} {year}"), format!("{month}/{day}/{year}")] {
                prop_assert!(shows(&text, &iso(day)) && !shows(&text, &iso(day + 1)), "{text}");
            }
        }
    }
}
