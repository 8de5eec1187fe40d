//! What steps have changed on a page, and the checks that would pin that.

use std::cmp::Reverse;

use itertools::Itertools;
use uiproof_core::flow::Line;
use uiproof_core::observation::snapshot::{Place, Snapshot};
use uiproof_core::observation::survey::{Control, Survey};

use crate::prelude::*;
use crate::proof::compare::of_screens;
use crate::proof::literals::Literals;
use crate::proof::paste::{check_for, literal};
use crate::proof::writes::{RequestKind, read_request};
use crate::proof::{Difference, DifferenceKind, route_of};

/// How many checks of the screen are proposed.
const MAX_PROPOSED: usize = 2;

/// How the texts and the states of a page have changed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Changes {
    /// The texts that have come.
    pub new: Vec<String>,
    /// The texts and the controls that have gone.
    pub gone: Vec<String>,
    /// The texts and the states that are now others, each as `old -> new`.
    pub changed: Vec<String>,
}

/// A page on another route has little in common with the last, so only what it brings is of interest.
pub fn is_elsewhere(before: &Snapshot, after: &Snapshot) -> bool {
    before.address.is_empty() || route_of(&before.address) != route_of(&after.address)
}

/// Whether `place` is in the page's `<main>`, or is that of an alert.
pub fn is_content(place: &Place) -> bool {
    place.group == "alert" || pattern!(r"/main\d").is_match(&place.group)
}

/// The differences, without a field that only holds what was `typed`.
fn differences(before: &Snapshot, after: &Snapshot, typed: &[String]) -> Vec<Difference> {
    let mut found = of_screens(before, after, &Literals::default());
    found.retain(|it| it.kind != DifferenceKind::State || !typed.contains(&it.now));
    found
}

/// What has changed from `before` to `after`. New controls are left to [`new_controls`].
pub fn between(before: &Snapshot, after: &Snapshot, typed: &[String]) -> Changes {
    let (mut changes, is_elsewhere) = (Changes::default(), is_elsewhere(before, after));
    let mut found = differences(before, after, typed);
    // A side bar comes first in a document, and would use up the reader's patience.
    found.sort_by_key(|it| is_elsewhere && !is_content(&it.place));
    for Difference { kind, subject, base, now, place, .. } in found {
        let now = if place.group == "title" && !now.is_empty() { format!("title \"{now}\"") } else { now };
        match kind {
            DifferenceKind::Text if !now.is_empty() && (base.is_empty() || is_elsewhere) => changes.new.push(now),
            _ if is_elsewhere => {}
            DifferenceKind::Text | DifferenceKind::GoneControl if now.is_empty() => changes.gone.push(base),
            DifferenceKind::Text => changes.changed.push(format!("{base} -> {now}")),
            DifferenceKind::State => {
                let [base, now] = [base, now].map(|it| if it.is_empty() { "empty".to_owned() } else { it });
                changes.changed.push(format!("\"{subject}\": {base} -> {now}"));
            }
            DifferenceKind::Order => changes.changed.push(format!("moved: {now}")),
            _ => {}
        }
    }
    changes
}

/// The controls of `after` that `before` lacks.
pub fn new_controls<'a>(before: &Survey, after: &'a Survey) -> Vec<&'a Control> {
    let identity = |it: &Control| (it.role, it.name.clone(), it.row.as_ref().map(|row| row.text.clone()));
    let mut old: Vec<_> = before.controls.iter().map(identity).collect();
    let is_new = |control: &&Control| {
        let own = identity(control);
        old.iter().position(|other| *other == own).map(|at| old.swap_remove(at)).is_none()
    };
    after.controls.iter().filter(is_new).collect()
}

/// `path` with `*` for each id, which the next run would not get again.
fn with_any_id(path: &str) -> String {
    let is_id = pattern!(r"^(?:\d+|[\w-]*\d[\w-]*\d[\w-]*\d[\w-]*|[\w-]{12,}\d[\w-]*)$");
    path.split('/').map(|part| if is_id.is_match(part) { "*" } else { part }).join("/")
}

/// `request` as `assert_request` names it, if it is a write that an input has sent to the app.
pub fn write_of(request: &Request, activity: &Activity, rules: &RuleContext) -> Option<String> {
    let (kind, write) = read_request(&request.method, &request.url, request.body.as_deref().unwrap_or_default());
    let is_sent = request.trigger == Trigger::Input && !request.background && request.resource != Resource::Stream;
    (kind == RequestKind::Write && is_sent && activity.is_own(&rules.origins, &request.url))
        .then(|| format!("{} {}", write.method, literal(&with_any_id(&write.path))))
}

/// The check that the page has sent `write`.
pub fn request_check(write: &str) -> Line {
    Line::new("assert_request").with("request", write)
}

/// Checks that hold on `after` and not on `before`, the most telling first. None has a masked secret in it.
pub fn proposals(before: &Snapshot, after: &Snapshot, headings: &[String], typed: &[String]) -> Vec<Line> {
    let shows = |page: &Snapshot, text: &str| page.lines.iter().any(|line| Matching::Words.finds(&line.text, text));
    let is_elsewhere = is_elsewhere(before, after);
    let mut found = differences(before, after, typed);
    found.retain(|it| match it.kind {
        DifferenceKind::Text if it.place.group == "title" => false,
        DifferenceKind::Text if it.base.contains(&it.now) => !is_elsewhere && !shows(after, &it.base),
        DifferenceKind::Text => it.now.contains(char::is_alphanumeric) && !shows(before, &literal(&it.now)),
        DifferenceKind::GoneControl => !is_elsewhere && !shows(after, &it.subject),
        DifferenceKind::State | DifferenceKind::Order => !is_elsewhere,
        kind => kind == DifferenceKind::NewControl,
    });
    found.sort_by_key(|it| {
        let is_text = it.kind == DifferenceKind::Text && !it.now.is_empty();
        let has_typed = typed.iter().any(|typed| Matching::Words.finds(&it.now, typed));
        let is_heading = headings.contains(&it.now);
        let is_worded = it.now.split(' ').count() < 12 && it.now.contains(char::is_alphabetic);
        let is_rewritten = !it.base.is_empty() && !is_elsewhere;
        let of_text = [has_typed, it.place.group == "alert", is_rewritten, is_heading, is_worded, true];
        Reverse((of_text.map(|holds| holds && is_text), it.kind == DifferenceKind::Order))
    });
    let is_masked = pattern!(r"\[(?:secret|token|password|[\w.]*pass\w*)\]|\$\{\w+\}|\{mail\.|HH:MM:SS");
    let checks = found.iter().filter(|it| !is_masked.is_match(&it.now) && !is_masked.is_match(&it.base));
    let mut checks: Vec<_> = checks.filter_map(|it| check_for(it, after)).unique_by(ToString::to_string).collect();
    // A chain of positions breaks with the next edit.
    if checks.iter().any(|check| !check.text("selector").contains(":nth-")) {
        checks.retain(|check| !check.text("selector").contains(":nth-"));
    }
    checks.truncate(MAX_PROPOSED);
    if is_elsewhere && !before.address.is_empty() && !is_masked.is_match(&after.address) {
        let path = after.address.split('?').next().unwrap_or_default();
        checks.push(Line::new("assert_url").with("expected", literal(&with_any_id(path))));
    }
    checks
}

#[cfg(test)]
mod tests {
    use uiproof_core::observation::snapshot::TextLine;

    use super::*;
    use crate::fixtures::{rules, sent};

    fn page(address: &str, items: &[&str]) -> Snapshot {
        let line = |(group, text): (&str, &str)| TextLine {
            text: text.into(),
            place: Place { group: group.into(), part: String::new() },
        };
        let lines = items.iter().filter_map(|item| item.split_once('=')).map(line).collect();
        Snapshot { address: address.into(), lines, ..Snapshot::default() }
    }

    fn proposed(before: &Snapshot, after: &Snapshot, typed: &[&str]) -> Vec<String> {
        let typed: Vec<_> = typed.iter().map(ToString::to_string).collect();
        proposals(before, after, &["Order".to_owned()], &typed).iter().map(ToString::to_string).collect()
    }

    #[test]
    fn only_what_has_changed_is_told_and_of_another_page_only_what_it_brings() {
        let before = page("/cart", &["h1=Cart", "p=Total $3", "i=Empty", "nav=Shop"]);
        let after = page("/cart", &["h1=Cart", "p=Total $5", "nav=Shop", "alert=Added"]);
        let Changes { new, gone, changed } = between(&before, &after, &[]);
        assert_eq!([new, gone, changed], [["Added"], ["Empty"], ["Total $3 -> Total $5"]]);
        let elsewhere = between(&before, &page("/pay", &["a=Help", "nav=Shop", "/main1/h1=Pay"]), &[]);
        assert_eq!(elsewhere, Changes { new: vec!["Pay".into(), "Help".into()], ..Changes::default() });
    }

    #[test]
    fn what_was_typed_comes_first_and_no_proposal_held_before() {
        let before = page("/", &["h1=Boats in port", "nav=Shop"]);
        let after = page("/", &["h1=Boats in port", "h2=Boats", "p=Welcome", "nav=Shop", "li=Berth for Tern"]);
        assert_eq!(
            proposed(&before, &after, &["Tern"]),
            [
                r#"{ action: assert_text, expected: "Berth for Tern" }"#,
                r#"{ action: assert_text, expected: "Welcome" }"#
            ]
        );
        assert_eq!(
            proposed(&after, &before, &[])[0],
            r#"{ action: assert, selector: "text=\"Welcome\"", expect: absent }"#
        );
    }

    #[test]
    fn a_text_that_was_rewritten_comes_before_a_new_heading() {
        let (before, after) = (page("/", &["p=2 of 9 shown"]), page("/", &["h2=Order", "p=9 of 9 shown"]));
        assert_eq!(proposed(&before, &after, &[])[0], r#"{ action: assert_text, expected: "9 of 9 shown" }"#);
    }

    #[test]
    fn ids_and_masked_secrets_stay_out_of_proposals() {
        let after = page("/v2/orders/1207?tab=1", &["p=Key: [token]", "b=For ${NAME}", "h1=Order"]);
        assert_eq!(
            proposed(&page("/new", &["h2=New"]), &after, &[]),
            [r#"{ action: assert_text, expected: "Order" }"#, r#"{ action: assert_url, expected: "/v2/orders/*" }"#]
        );
    }

    #[test]
    fn a_write_is_one_that_an_input_sends_to_the_app() {
        let write = |request: Request| write_of(&request, &Activity::default(), &rules());
        let at = |path: &str| Request { url: format!("{}{path}", rules().base_url), ..sent("POST", 200) };
        assert_eq!(write(at("/api/boats/17?x=1")).as_deref(), Some("POST /api/boats/*"));
        let on_load = Request { trigger: Trigger::Load, ..at("/a") };
        assert_eq!([sent("GET", 200), at("/analytics"), on_load].map(write), [None, None, None]);
    }
}
