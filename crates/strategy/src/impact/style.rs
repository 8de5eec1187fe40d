//! Which elements a change to a style sheet is for.

use crate::impact::markup::Mark;
use crate::pattern;

/// The classes that the rules which differ between two style sheets are for. None if one of those is for no class.
pub(crate) fn changed_classes(before: &str, after: &str) -> Vec<Mark> {
    fn rules(sheet: &str) -> Vec<(&str, &str)> {
        let rules = pattern!(r"([^{};]*)\{([^{}]*)").captures_iter(sheet);
        rules.map(|found| found.extract()).map(|(_, [selector, body])| (selector.trim(), body.trim())).collect()
    }
    let [before, after] = [before, after].map(|sheet| pattern!(r"(?s)/\*.*?\*/").replace_all(sheet, ""));
    let (before, mut classes) = (rules(&before), Vec::new());
    let after = rules(&after);
    let changed = after.iter().filter(|rule| !before.contains(rule) && !rule.0.starts_with("@media"));
    for selector in changed.flat_map(|(selectors, _)| selectors.split(',')) {
        let plain = selector.split(['(', '[']).next().unwrap_or_default();
        let Some(class) = pattern!(r"\.([A-Za-z_][A-Za-z0-9_-]*)").captures_iter(plain).last() else {
            return Vec::new();
        };
        classes.push(Mark::Class(class[1].to_owned()));
    }
    classes.sort();
    classes.dedup();
    classes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_changed_rule_names_its_class() {
        let before = "body { margin: 0 } .a .b { top: 0 }";
        assert_eq!(changed_classes(before, "body { margin: 0 } .a .b { top: 1px }"), [Mark::Class("b".into())]);
        assert_eq!(changed_classes(before, "body { margin: 1px } .a .b { top: 1px }"), []);
    }
}
