//! What to type into a search field, so that a search which has changed shows other rows.

use itertools::Itertools;
use uiproof_core::observation::snapshot::Snapshot;
use uiproof_core::pattern;

/// Words of the longest list on `page`. The first is spelled as it shows. The others try case, the middle of a word, and
/// another column. Empty if the page has no list.
pub(super) fn terms_on(page: &Snapshot) -> Vec<String> {
    let cells = page.lines.iter().filter(|line| !line.place.part.is_empty() && !line.place.group.contains("nav"));
    let is_content = |group: &str| group.contains("/main");
    let sizes = cells.clone().counts_by(|line| &line.place.group);
    let Some(list) = sizes.into_iter().max_by_key(|(group, size)| (is_content(group), *size, *group)) else {
        return Vec::new();
    };
    let cells: Vec<_> = cells.filter(|line| line.place.group == *list.0).collect();
    let mut columns: Vec<_> = cells.iter().map(|line| &line.place.part).unique().collect();
    columns.sort_by_key(|part| !pattern!(r"/h[1-6]").is_match(part));
    // A word that only one row has tells that row from the others.
    let rare_word = |part: &String| {
        let column = || cells.iter().filter(|line| line.place.part == *part).map(|line| line.text.as_str());
        let mut words = column().rev().flat_map(|text| pattern!(r"\p{L}[\p{L}\d-]{2,}").find_iter(text));
        words.find(|word| column().filter(|text| text.contains(word.as_str())).count() == 1).map(|it| it.as_str())
    };
    let any_word = || cells.iter().find_map(|line| pattern!(r"\p{L}{2,}").find(&line.text)).map(|it| it.as_str());
    let mut words = columns.into_iter().filter_map(rare_word);
    let Some(first) = words.next().or_else(any_word) else { return Vec::new() };
    let spellings = [first.to_owned(), first.to_uppercase(), first.chars().skip(1).collect(), first.to_lowercase()];
    spellings.into_iter().chain(words.next().map(str::to_owned)).unique().collect()
}

#[cfg(test)]
mod tests {
    use uiproof_core::observation::snapshot::{Place, TextLine};

    use super::*;

    fn page(cells: &[(&str, &str, &str)]) -> Snapshot {
        let line = |(group, part, text): &(&str, &str, &str)| TextLine {
            text: (*text).into(),
            place: Place { group: (*group).into(), part: (*part).into() },
        };
        Snapshot { lines: cells.iter().map(line).collect(), ..Snapshot::default() }
    }

    #[test]
    fn the_terms_name_one_row_by_its_title_in_several_spellings() {
        let card = |title, about| {
            [("/main1/*", "li/button1", "Connect"), ("/main1/*", "li/h21", title), ("/main1/*", "li/p1", about)]
        };
        let menu = [("/nav1/*", "li", "Settings"); 9];
        let cells = [&menu[..], &card("Notion", "Sync your pages"), &card("Zoom", "Sync your calls")].concat();
        assert_eq!(terms_on(&page(&cells)), ["Zoom", "ZOOM", "oom", "zoom", "calls"]);
        assert_eq!(terms_on(&page(&menu)), [""; 0]);
    }
}
