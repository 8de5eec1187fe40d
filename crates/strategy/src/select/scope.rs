//! Which flows a run takes, and in which order.

use std::collections::HashMap;

use uiproof_core::flow::{Flow, Priority};
use uiproof_core::result::ScopeReport;
use uiproof_core::result::shard::Durations;
use uiproof_core::text::mentions;

use crate::impact::coverage::Reach;
use crate::impact::route;

/// What a run is about.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Scope {
    /// Every flow.
    All,
    /// The flows that any of these words selects.
    Filter(Vec<String>),
    /// The flows that have failed lately.
    Regressions,
    /// The flows that cover these files, relative to the project, and the regressions.
    Changed(Vec<String>),
    /// The flows that start on these routes.
    Routes(Vec<String>),
}

/// One manifest of a suite.
#[derive(Debug, Clone, Copy)]
pub struct SuiteFlow<'a> {
    /// Its id.
    pub id: &'a str,
    /// `None` if it has errors.
    pub flow: Option<&'a Flow>,
    /// What the changed files mean to it, by the code that it ran last time.
    pub reach: Reach,
}

/// The flows to run.
#[derive(Debug, Clone)]
pub struct Selection {
    /// Indexes into the suite, in the order of running.
    pub order: Vec<usize>,
    /// What to tell the user of it.
    pub report: ScopeReport,
    /// The words of a filter that select nothing.
    pub unmatched: Vec<String>,
}

/// Selects from `suite`. `regressions` has the ids of the flows that failed lately, the latest failure first.
///
/// A manifest with errors cannot say what it covers, so a selection by files or routes always has it.
pub fn select(suite: &[SuiteFlow<'_>], scope: &Scope, regressions: &[String]) -> Selection {
    let ranks: HashMap<_, _> = regressions.iter().enumerate().rev().map(|(rank, id)| (id.as_str(), rank)).collect();
    let regression_rank = |entry: &SuiteFlow<'_>| ranks.get(entry.id).copied();
    let (mut report, mut unmatched) = (ScopeReport::default(), Vec::new());
    let by = |wanted: &dyn Fn(&SuiteFlow<'_>) -> bool| -> Vec<usize> {
        (0..suite.len()).filter(|at| wanted(&suite[*at])).collect()
    };
    let (kind, mut order) = match scope {
        Scope::All => ("all", by(&|_| true)),
        Scope::Regressions => ("regressions", by(&|entry| regression_rank(entry).is_some())),
        Scope::Filter(words) => {
            let mut order = Vec::new();
            for word in words {
                // An id means that flow or folder alone, even if others have it in their names.
                let found = Some(by(&|entry| is_named(entry, word))).filter(|named| !named.is_empty());
                let found = found.unwrap_or_else(|| by(&|entry| is_about(entry, word)));
                unmatched.extend(found.is_empty().then(|| word.clone()));
                order.extend(found);
            }
            ("filter", order)
        }
        Scope::Changed(files) => {
            let is_covered =
                |file: &String| suite.iter().any(|entry| live(entry).is_some_and(|flow| verifies(flow, file)));
            let is_covering = |flow: &Flow| files.iter().any(|file| verifies(flow, file));
            let affected = by(&|entry| entry.reach == Reach::Runs || entry.flow.is_none_or(is_covering));
            let is_pointless = affected.iter().all(|at| live(&suite[*at]).is_none());
            report.widened_because = match files.iter().find(|file| !is_covered(file) && !is_prose(file)) {
                Some(file) => Some(format!("no flow covers {file}")),
                None if is_pointless => Some("no changed file points to a flow".to_owned()),
                None => None,
            };
            let login = suite.iter().find(|entry| live(entry).is_some_and(signs_in)).map(|entry| entry.id);
            let may_run_it = |entry: &SuiteFlow<'_>| entry.reach == Reach::Unknown || login == Some(entry.id);
            let is_added =
                |entry: &SuiteFlow<'_>| report.widened_because.is_some() && (is_pointless || may_run_it(entry));
            let added = by(&|entry| is_added(entry) || regression_rank(entry).is_some());
            ("diff", [affected, added].concat())
        }
        Scope::Routes(routes) => {
            let starts_on = |entry: &SuiteFlow<'_>, route: &str| {
                live(entry).is_some_and(|flow| route::covers(route, &route::entry_path(flow)))
            };
            report.uncovered_routes =
                routes.iter().filter(|route| !suite.iter().any(|entry| starts_on(entry, route))).cloned().collect();
            ("from-audit", by(&|entry| entry.flow.is_none() || routes.iter().any(|route| starts_on(entry, route))))
        }
    };
    let severity_rank = |entry: &SuiteFlow<'_>| match (scope, entry.flow) {
        (Scope::Routes(routes), Some(flow)) => {
            routes.iter().position(|route| route::covers(route, &route::entry_path(flow)))
        }
        _ => None,
    };
    order.sort_by_cached_key(|at| {
        let entry = &suite[*at];
        (
            regression_rank(entry).unwrap_or(usize::MAX),
            severity_rank(entry),
            entry.flow.map_or(Priority::High, |flow| flow.priority),
            entry.id,
        )
    });
    order.dedup();
    (report.kind, report.selected_total, report.full_suite_total) = (kind.to_owned(), order.len(), suite.len());
    Selection { order, report, unmatched }
}

/// The durations to start flows by, the longest first. The likeliest to fail count as the longest: the regressions, and
/// then the flows that cover an `edited` file or are written in one.
pub fn start_order(
    suite: &[SuiteFlow<'_>],
    recorded: &Durations,
    regressions: &[String],
    edited: &[String],
) -> Durations {
    let weighed = suite.iter().map(|entry| {
        let is_edited = live(entry).is_some_and(|flow| edited.iter().any(|file| verifies(flow, file)));
        let lead = if is_edited { u64::MAX / 2 } else { 0 };
        (entry.id.to_owned(), recorded.of(entry.id).unwrap_or(0).saturating_add(lead))
    });
    weighed.chain(regressions.iter().map(|id| (id.clone(), u64::MAX))).collect()
}

/// Whether `flow` must run while no other does: it says so, it could take another's mail for its own, or it would
/// end the session that the others share.
pub fn runs_alone(flow: &Flow) -> bool {
    flow.serial
        || flow.first_mail().is_some()
        || signs_in(flow) && flow.steps.iter().any(|step| step.action.signs_out())
}

/// Whether `flow` needs a login. That has a session of its own, so no flow's coverage has its code.
pub fn signs_in(flow: &Flow) -> bool {
    flow.requires_auth || flow.users().next().is_some()
}

fn live<'a>(entry: &SuiteFlow<'a>) -> Option<&'a Flow> {
    entry.flow.filter(|flow| !flow.deprecated)
}

/// Whether `file` is one that `flow` covers or is written in.
pub fn verifies(flow: &Flow, file: &str) -> bool {
    flow.covers.is_match(file) || flow.files.iter().any(|own| own == file)
}

/// Files that no page is built from. Markdown in general may be a site's content.
pub fn is_prose(file: &str) -> bool {
    let name = file.rsplit('/').next().unwrap_or(file).to_uppercase();
    let (stem, suffix) = name.split_once('.').unwrap_or((&name, "MD"));
    ["README", "CHANGELOG", "CONTRIBUTING", "LICENSE", "AUTHORS"].contains(&stem)
        && ["MD", "TXT", "RST"].contains(&suffix)
}

fn is_named(entry: &SuiteFlow<'_>, word: &str) -> bool {
    let word = word.replace('\\', "/");
    let word = word.trim_start_matches("./").trim_start_matches("visual-tests/").trim_start_matches("e2e-tests/");
    let word = word.trim_end_matches(".yaml").trim_end_matches(".yml").trim_end_matches('/');
    entry.id.strip_prefix(word).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        || entry.flow.is_some_and(|flow| flow.tags.iter().any(|tag| tag == word))
}

fn is_about(entry: &SuiteFlow<'_>, words: &str) -> bool {
    let about = entry
        .flow
        .map(|flow| format!("{} {} {}", flow.name, flow.description, flow.tags.join(" ")))
        .unwrap_or_default();
    !words.trim().is_empty() && words.split_whitespace().all(|word| mentions(entry.id, word) || mentions(&about, word))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::parsed;
    use proptest::prelude::*;

    const SUITE: [(&str, &str, &str); 5] = [
        ("cart", "/cart", "covers: [src/cart/**]\npriority: low"),
        ("cart-empty", "{base_url}/cart/empty?x=1", "name: Empty basket\ntags: [smoke]"),
        ("home", "{base_url}", "covers: [src/Home.tsx]"),
        ("old", "/old", "covers: [src/old.ts]\ndeprecated: true"),
        ("orders/view", "http://shop.test/orders/7", "priority: high"),
    ];

    fn selection(scope: Scope, regressions: &[&str]) -> (String, Selection) {
        let flows =
            SUITE.map(|(id, url, keys)| parsed(id, &format!("{keys}\nsteps: [{{action: open, url: '{url}'}}]")));
        let suite = flows.each_ref().map(|flow| SuiteFlow { id: &flow.id, flow: Some(flow), reach: Reach::Unknown });
        let selection = select(&suite, &scope, &strings(regressions));
        (selection.order.iter().map(|at| suite[*at].id).collect::<Vec<_>>().join(" "), selection)
    }

    fn strings(texts: &[&str]) -> Vec<String> {
        texts.iter().map(ToString::to_string).collect()
    }

    #[test]
    fn regressions_start_first_then_what_covers_an_edit_then_the_longest() {
        let flows = SUITE.map(|(id, _, keys)| parsed(id, &format!("{keys}\nsteps: [{{action: reload}}]")));
        let suite = flows.each_ref().map(|flow| SuiteFlow { id: &flow.id, flow: Some(flow), reach: Reach::Unknown });
        let recorded = [("cart".to_owned(), 9000), ("cart-empty".to_owned(), 2000)].into_iter().collect();
        let order =
            start_order(&suite, &recorded, &strings(&["orders/view"]), &strings(&["src/Home.tsx", "src/old.ts"]));
        let mut ids = suite.map(|entry| entry.id);
        ids.sort_by_key(|id| std::cmp::Reverse(order.of(id)));
        assert_eq!(ids, ["orders/view", "home", "cart", "cart-empty", "old"]);
    }

    #[test]
    fn regressions_come_first_and_then_priority() {
        assert_eq!(selection(Scope::All, &["home", "cart", "removed"]).0, "home cart orders/view cart-empty old");
        assert_eq!(selection(Scope::Regressions, &["home", "cart"]).0, "home cart");
    }

    #[test]
    fn a_filter_takes_an_id_a_folder_a_file_a_tag_or_words() {
        let filtered = |word| selection(Scope::Filter(strings(&[word])), &[]).0;
        let words = ["cart", "car", "orders", "visual-tests/home.yaml", "smoke", "basket empty"];
        assert_eq!(words.map(filtered), ["cart", "cart-empty cart", "orders/view", "home", "cart-empty", "cart-empty"]);
        assert_eq!(selection(Scope::Filter(strings(&["home", "hmoe"])), &[]).1.unmatched, ["hmoe"]);
    }

    #[test]
    fn a_diff_adds_the_regressions_and_widens_for_what_no_live_flow_covers() {
        let changed = |files| selection(Scope::Changed(strings(files)), &["home"]);
        assert_eq!(changed(&["src/cart/a.ts", "README.md"]).0, "home cart");
        assert_eq!(changed(&["visual-tests/cart-empty.yaml"]).0, "home cart-empty");
        assert_eq!(
            changed(&["src/cart/a.ts", "src/old.ts"]).1.report.widened_because.unwrap(),
            "no flow covers src/old.ts"
        );
        assert_eq!(changed(&[]).1.order.len(), 5);
    }

    #[test]
    fn a_diff_leaves_out_only_the_flows_that_are_on_record_as_out_of_reach() {
        let known =
            [("a", Reach::Runs), ("b", Reach::Loads), ("c", Reach::Unknown), ("d", Reach::None), ("e", Reach::None)];
        let text = |id| format!("requires_auth: {}\nsteps: [{{action: open, url: /}}]", id == "e");
        let flows = known.map(|(id, reach)| (parsed(id, &text(id)), reach));
        let suite = flows.each_ref().map(|(flow, reach)| SuiteFlow { id: &flow.id, flow: Some(flow), reach: *reach });
        assert_eq!(select(&suite, &Scope::Changed(strings(&["src/a.ts"])), &[]).order, [0, 2, 4]);
    }

    #[test]
    fn an_audit_selects_by_route_and_lists_what_is_left() {
        let (order, selection) = selection(Scope::Routes(strings(&["/cart", "/orders/:id", "/old", "/admin"])), &[]);
        assert_eq!(
            (order.as_str(), selection.report.uncovered_routes),
            ("cart-empty cart orders/view", strings(&["/old", "/admin"]))
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, ..crate::seeded() })]
        #[test]
        fn an_unmapped_source_file_leaves_no_flow_out(name in "lib/[a-z]{1,6}\\.(ts|css|md)", also in prop::sample::select(vec!["src/Home.tsx", "README.md"])) {
            prop_assert_eq!(selection(Scope::Changed(vec![also.into(), name]), &[]).1.order.len(), SUITE.len());
        }
    }
}
