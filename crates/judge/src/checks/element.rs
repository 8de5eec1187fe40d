//! Whether the matches of a selector meet an expectation.

use uiproof_core::observation::{ElementState, Matches};

use crate::prelude::*;

/// Judges `expectation` on what the selector matches.
pub fn judge(expectation: &Expectation, matches: &Matches, matching: Matching) -> Outcome {
    if matches.scope_missing {
        return Outcome::Missing("nothing on the page matches `within`".to_owned());
    }
    let all = &matches.elements;
    let showing: Vec<_> = all.iter().filter(|element| element.shows()).collect();
    let visible: Vec<_> = all.iter().filter(|element| element.hidden.is_none()).collect();
    let unless_blind = |seen: String| match matches.blind_spots.first() {
        Some(spot) => Outcome::Unobserved(format!("{seen} where uiproof can look, but {spot}")),
        None => Outcome::Held(seen),
    };
    let unseen = |first: &ElementState| {
        format!("{} is there, but {}", first.description, first.hidden.as_deref().unwrap_or("hidden"))
    };
    match (expectation, all.first(), showing.first()) {
        (Expectation::Absent, _, Some(shown)) => Outcome::Missing(format!("{} is visible", shown.description)),
        (Expectation::Absent, ..) => unless_blind("absent".to_owned()),
        (Expectation::Count(count), ..) if *count == showing.len() => unless_blind(format!("{count} visible")),
        (Expectation::Count(_), ..) => Outcome::Wrong(format!("{} visible", showing.len())),
        (_, None, _) => Outcome::Missing("nothing matches".to_owned()),
        (Expectation::Exists, ..) => Outcome::Held("exists".to_owned()),
        (Expectation::Hidden, _, Some(shown)) => Outcome::Wrong(format!("{} is visible", shown.description)),
        (Expectation::Hidden, ..) => Outcome::Held("hidden".to_owned()),
        (Expectation::Focused, Some(first), _) => match all.iter().any(|element| element.focused) {
            true => Outcome::Held("focused".to_owned()),
            false => Outcome::Wrong(format!("{} does not have the focus", first.description)),
        },
        (Expectation::Visible, Some(first), _) if visible.is_empty() => Outcome::Missing(unseen(first)),
        (Expectation::Visible, ..) => Outcome::Held("visible".to_owned()),
        (Expectation::Checked | Expectation::Unchecked, ..) => {
            let state = |element: &ElementState| {
                element.checked.map_or("no checkbox", |on| if on { "checked" } else { "unchecked" })
            };
            // A styled checkbox hides its input.
            all_in_state(expectation, if showing.is_empty() { all.iter().collect() } else { showing }, state)
        }
        (Expectation::Invalid | Expectation::Attribute(..) | Expectation::Style(..), ..) => {
            let judged = if showing.is_empty() { all.iter().collect() } else { showing };
            match judged.into_iter().find_map(|one| Some((&one.description, mismatch(expectation, one)?))) {
                Some((description, mismatch)) => Outcome::Wrong(format!("{description} {mismatch}")),
                None => Outcome::Held(expectation.to_string()),
            }
        }
        (Expectation::Value(wanted), ..) => {
            any_reads(all.iter().map(|one| one.value.as_deref().unwrap_or("(no field)")), |value| {
                value == normalize(wanted)
            })
        }
        (_, Some(first), None) => Outcome::Missing(unseen(first)),
        (Expectation::Enabled | Expectation::Disabled, ..) => {
            all_in_state(expectation, showing, |one| if one.enabled { "enabled" } else { "disabled" })
        }
        (_, Some(first), _) if visible.is_empty() => Outcome::Missing(unseen(first)),
        (Expectation::TextContains(part), ..) => {
            // The lines tell where a clause ends, and the text where an icon or a margin parts a word.
            let says =
                |one: &&&ElementState| [&one.text, &one.lines].iter().any(|text| matching.finds_in_case(text, part));
            match visible.iter().find(says) {
                Some(one) => Outcome::Held(format!("\"{}\"", one.text)),
                None => any_reads(visible.iter().map(|one| one.text.as_str()), |_| false),
            }
        }
        (Expectation::TextEquals(whole), ..) => {
            any_reads(visible.iter().map(|one| one.text.as_str()), |text| text == normalize(whole))
        }
        (Expectation::TextDiffers(old), ..) => {
            match visible.iter().find(|one| normalize(&one.text) == normalize(old)) {
                Some(one) => Outcome::Wrong(format!("it is still \"{}\"", one.text)),
                None => Outcome::Held(format!("\"{}\"", visible[0].text)),
            }
        }
        (Expectation::InView, ..) if visible.iter().any(|one| one.in_view) => unless_blind("in view".to_owned()),
        (Expectation::InView, ..) => {
            Outcome::Wrong(format!("{} is out of view without scrolling", visible[0].description))
        }
        (other, ..) => Outcome::Unobserved(format!("`{other}` cannot be checked here")),
    }
}

/// How `element` differs from the state, the attribute or the style that is expected of it.
fn mismatch(expectation: &Expectation, element: &ElementState) -> Option<String> {
    let plain = |value: &str| value.replace([' ', '"', '\''], "").to_lowercase();
    match (expectation, element.property.as_deref()) {
        (Expectation::Invalid, _) if element.invalid => None,
        (Expectation::Attribute(_, wanted), Some(found)) if wanted.as_ref().is_none_or(|it| it == found.trim()) => None,
        (Expectation::Attribute(name, Some(wanted)), Some(found))
            if name == "class" && found.split_whitespace().any(|one| one == wanted) =>
        {
            None
        }
        (Expectation::Style(_, wanted), Some(found)) if plain(wanted) == plain(found) => None,
        (Expectation::Attribute(name, _) | Expectation::Style(name, _), found) => {
            Some(found.map_or_else(|| format!("has no {name}"), |found| format!("has {name}=\"{found}\"")))
        }
        _ => Some("is not refused".to_owned()),
    }
}

fn all_in_state(
    wanted: &Expectation,
    elements: Vec<&ElementState>,
    state: impl Fn(&ElementState) -> &'static str,
) -> Outcome {
    match elements.iter().find(|element| state(element) != wanted.to_string()) {
        Some(other) => Outcome::Wrong(format!("{} is {}", other.description, state(other))),
        None => Outcome::Held(wanted.to_string()),
    }
}

fn any_reads<'t>(texts: impl Iterator<Item = &'t str> + Clone, fits: impl Fn(&str) -> bool) -> Outcome {
    match texts.clone().find(|text| fits(&normalize(text))) {
        Some(text) => Outcome::Held(format!("\"{text}\"")),
        None => Outcome::Wrong(texts.take(3).map(|text| format!("\"{text}\"")).collect::<Vec<_>>().join(", ")),
    }
}

/// Whether the text of each match is needed to judge `expectation`.
pub fn needs_text(expectation: &Expectation) -> bool {
    matches!(
        expectation,
        Expectation::TextContains(_) | Expectation::TextEquals(_) | Expectation::TextDiffers(_) | Expectation::Value(_)
    )
}

/// An absence needs an anchor: it does not count on a page that is blank. While `is_patient`, it does not count on
/// one that still shows a loading indicator either.
pub fn anchor_absence(outcome: Outcome, screen: &Screen, is_patient: bool) -> Outcome {
    match screen.spinners.first() {
        _ if !outcome.holds() => outcome,
        _ if !screen.has_content => {
            Outcome::Missing("the page shows nothing yet, so absence proves nothing".to_owned())
        }
        Some(spinner) if is_patient => Outcome::Unobserved(format!("the page is still loading: {spinner}")),
        _ => outcome,
    }
}

/// `assert`: fails unless `outcome` holds.
pub fn check(outcome: &Outcome, expected: String) -> Checked {
    super::unless_held(outcome, Rule::CheckFailed, "the check does not hold", expected)
}

#[cfg(test)]
mod tests {
    use super::*;

    const ALL: [&str; 14] = [
        "visible",
        "absent",
        "hidden",
        "exists",
        "enabled",
        "disabled",
        "checked",
        "unchecked",
        "focused",
        "text-contains:Pay",
        "text-equals:Pay",
        "value:Pay",
        "count:0",
        "count:1",
    ];

    fn holding(matches: &Matches) -> String {
        let holds = |name: &&str| judge(&Expectation::parse(name).unwrap(), matches, Matching::Words).holds();
        ALL.into_iter().filter(holds).collect::<Vec<_>>().join(" ")
    }

    fn of(elements: &[ElementState]) -> Matches {
        Matches { elements: elements.to_vec(), ..Matches::default() }
    }

    #[test]
    fn what_holds_for_each_kind_of_match() {
        let button = ElementState { enabled: true, text: "Pay now".into(), ..ElementState::default() };
        let hidden = ElementState { hidden: Some("it is transparent".into()), ..button.clone() };
        let covered = ElementState { covered: true, ..hidden.clone() };
        let disabled = ElementState { enabled: false, ..button.clone() };
        let ticked = ElementState { checked: Some(true), focused: true, text: String::new(), ..hidden.clone() };
        assert_eq!(holding(&of(&[])), "absent count:0");
        assert_eq!(holding(&of(std::slice::from_ref(&button))), "visible exists enabled text-contains:Pay count:1");
        assert_eq!(holding(&of(&[hidden])), "absent hidden exists count:0");
        assert_eq!(holding(&of(&[covered])), "exists enabled count:1");
        assert_eq!(holding(&of(&[button, disabled])), "visible exists text-contains:Pay");
        assert_eq!(holding(&of(&[ticked])), "absent hidden exists checked focused count:0");
    }

    #[test]
    fn absence_is_not_claimed_over_a_blind_spot_or_a_missing_scope() {
        let blind = Matches { blind_spots: vec!["a frame has not loaded".into()], ..Matches::default() };
        assert!(matches!(judge(&Expectation::Absent, &blind, Matching::Words), Outcome::Unobserved(_)));
        assert_eq!(holding(&Matches { scope_missing: true, ..Matches::default() }), "");
    }

    #[test]
    fn absence_counts_only_on_a_page_that_has_finished() {
        let sound = crate::fixtures::sound_screen();
        let loading = Screen { spinners: vec!["div".into()], ..sound.clone() };
        for (screen, is_patient, rule) in [
            (&sound, true, None),
            (&Screen::default(), false, Some(Rule::CheckFailed)),
            (&loading, true, Some(Rule::Uncertain)),
            (&loading, false, None),
        ] {
            let outcome = anchor_absence(Outcome::Held(String::new()), screen, is_patient);
            assert_eq!(check(&outcome, String::new()).err().map(|finding| finding.rule), rule, "{screen:?}");
        }
    }

    #[test]
    fn a_state_an_attribute_or_a_style_must_be_there_to_hold() {
        let plain = ElementState { text: "5".into(), ..ElementState::default() };
        let rich = ElementState { invalid: true, in_view: true, property: Some("1px 2px".into()), ..plain.clone() };
        let hidden = ElementState { hidden: Some("gone".into()), ..rich.clone() };
        for (expect, elements, holds) in [
            ("text-differs:4", vec![plain.clone()], true),
            ("text-differs:5", vec![plain.clone()], false),
            ("text-differs:4", vec![], false),
            ("text-differs:4", vec![hidden.clone()], false),
            ("invalid", vec![rich.clone()], true),
            ("invalid", vec![rich.clone(), plain.clone()], false),
            ("in-view", vec![plain.clone(), rich.clone()], true),
            ("in-view", vec![plain.clone(), hidden.clone()], false),
            ("attribute:a", vec![hidden], true),
            ("attribute:a=1px", vec![rich.clone()], false),
            ("attribute:class=1px", vec![rich.clone()], true),
            ("attribute:class=px", vec![rich.clone()], false),
            ("attribute:a=", vec![plain.clone()], false),
            ("style:margin: 1PX  2px", vec![rich], true),
            ("style:margin=0", vec![plain], false),
        ] {
            assert_eq!(
                judge(&Expectation::parse(expect).unwrap(), &of(&elements), Matching::Words).holds(),
                holds,
                "{expect}"
            );
        }
    }
}
