//! Decides where `verify` goes to make changed code run: which page next, and which control on it.
//!
//! Loading a page costs more than ten clicks, so moves are made one after another on the page as it is. Each is also
//! remembered with the short way to it, for a fresh start and for the report.

use std::collections::{BTreeMap, BTreeSet};

use uiproof_core::flow::{Line, Script};
use uiproof_core::observation::snapshot::Snapshot;
use uiproof_core::observation::survey::Survey;
use uiproof_core::pattern;

use super::change_moves::{Move, moves_on};
use super::crawl::{address_of, is_safe_to_follow, origin_of, route_of};
use super::search_terms::terms_on;
use crate::impact::pages::Page;
use crate::impact::route::path_of;

/// How many moves deep it follows what opens.
const MAX_DEPTH: usize = 4;
/// How often in a row a move is made that runs changed code. A toggle or a limit shows only after the first time.
const TIMES: usize = 3;
/// How many sessions are begun for one move. A screen that did not come back may be gone for good.
const MAX_STARTS: usize = 2;

/// Steps to take in a fresh session.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Way {
    /// The steps, with the keys of the flow that they begin in.
    pub script: Script,
    /// How many of them a flow has written. The rest are the explorer's.
    pub written: usize,
    /// The first step that works a control which may delete, pay or send.
    pub first_risky: Option<usize>,
}

impl Way {
    /// The whole of a flow.
    pub fn of_flow(script: Script) -> Self {
        Self { written: script.steps.len(), script, first_risky: None }
    }

    /// No steps yet, for a visitor who `signs_in` or does not.
    pub fn of_visitor(signs_in: bool) -> Self {
        let mut way = Self::default();
        way.script.keys.extend(signs_in.then(|| ("requires_auth".to_owned(), true.into())));
        way
    }

    /// Whether it begins signed in.
    pub fn signs_in(&self) -> bool {
        self.script.keys.get("requires_auth").is_some_and(|value| value == true)
    }

    /// Its first `count` steps.
    #[must_use]
    pub fn first(&self, count: usize) -> Self {
        let mut way = Self { written: self.written.min(count), ..self.clone() };
        way.script.steps.truncate(count);
        way
    }

    /// It without its checks, which only cost time on the way to somewhere else.
    #[must_use]
    pub fn without_checks(&self) -> Self {
        let is_needed = |step: &Line| !pattern!("^(?:assert|llm-|screenshot|read_back)").is_match(step.text("action"));
        let mut script = self.script.clone();
        // A first check opens the home page in passing.
        if let Some(first) = script.steps.first_mut().filter(|first| !is_needed(first)) {
            *first = Line::new("open").with("url", "/");
        }
        let dropped = script.steps[..self.written].iter().filter(|step| !is_needed(step)).count();
        let first_risky = self.first_risky.map(|at| at - dropped);
        let mut way = Self { script, written: self.written - dropped, first_risky };
        way.script.steps.retain(is_needed);
        way
    }

    /// A visit to `address`, as the same user and with the same settings.
    #[must_use]
    pub fn to_page(&self, address: &str) -> Self {
        let steps = vec![Line::new("open").with("url", address)];
        let mut script = Script { keys: self.script.keys.clone(), steps };
        script.keys.remove("mocks");
        Self { script, written: 0, first_risky: None }
    }

    /// Adds steps of the explorer's.
    pub fn extend(&mut self, steps: &[Line], is_risky: bool) {
        self.first_risky = self.first_risky.or(is_risky.then_some(self.script.steps.len()));
        self.script.steps.extend_from_slice(steps);
    }
}

/// The next steps on the page as it is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NextSteps {
    /// The steps.
    pub steps: Vec<Line>,
    /// Whether they work a control which may delete, pay or send.
    pub is_risky: bool,
    /// The short way to their end.
    pub way: Way,
}

/// A move that has been seen, and where.
#[derive(Debug, Clone)]
struct Known {
    offered: Move,
    route: String,
    /// The way to the screen that offers it.
    way: Way,
    /// The move that brought it up.
    parent: Option<usize>,
    depth: usize,
    /// How often another move was made to bring it up.
    tries: usize,
    /// How often a session was begun for its sake.
    starts: usize,
    is_done: bool,
}

/// The state of one search.
#[derive(Debug, Default)]
pub struct ChangeExplorer {
    /// The text of the changed files. A control whose name stands there goes first.
    source: String,
    known: Vec<Known>,
    /// For each route, how near the changed code is: 0 if none ran there.
    nearness: BTreeMap<String, i32>,
    /// The pages that use code which has yet to run. The others wait while there is work on these.
    wanted: Vec<Page>,
    /// The pages to open, each with whether it must be.
    pages: Vec<(Way, bool)>,
    routes: BTreeSet<String>,
    /// For each route, the words of its data as it first showed them.
    terms: BTreeMap<String, Vec<String>>,
    /// The moves that the present screen offers, by their index in `known`.
    present: BTreeMap<usize, Move>,
    /// The move that led to the present screen.
    last: Option<usize>,
    /// How often in a row that move has been made, if it runs changed code.
    times: Option<usize>,
    has_escaped: bool,
    stored: String,
    wants_reload: bool,
}

impl ChangeExplorer {
    /// A search for the code in `source`.
    pub fn new(source: String) -> Self {
        Self { source, ..Self::default() }
    }

    /// Has it open `way`'s page, whether or not a link leads there.
    pub fn must_open(&mut self, way: Way) {
        if !self.pages.contains(&(way.clone(), true)) {
            self.pages.push((way, true));
        }
    }

    /// Says which `pages` use the code that has yet to run.
    pub fn want(&mut self, pages: Vec<Page>) {
        self.wanted = pages;
    }

    fn is_wanted(&self, address: &str) -> bool {
        self.wanted.iter().any(|page| page.shows_at(&path_of(address)))
    }

    /// The index of the first wanted page that must still be opened.
    fn wanted_page(&self) -> Option<usize> {
        self.pages.iter().position(|(way, must)| *must && self.is_wanted(way.script.steps[0].text("url")))
    }

    /// The moves that are to be made, by their index in `known`, each with its worth.
    fn open_moves(&self, is_searching: bool, is_possible: impl Fn(&Known) -> bool) -> Vec<(usize, i32)> {
        let possible = self.known.iter().enumerate().filter(|(_, known)| is_possible(known));
        let open = possible.filter_map(|(at, known)| Some((at, self.worth(known, is_searching)?)));
        let mut open: Vec<_> = open.collect();
        // What is worth little is no reason to put other pages off.
        let is_due = |known: &Known| known.starts < MAX_STARTS && self.worth(known, false).is_some();
        let wanted: BTreeSet<_> = self.routes.iter().filter(|route| self.is_wanted(route)).collect();
        if self.wanted_page().is_some() || self.known.iter().any(|it| wanted.contains(&it.route) && is_due(it)) {
            open.retain(|(at, _)| wanted.contains(&self.known[*at].route));
        }
        open
    }

    /// Whether it has seen a page of the route of `address`.
    pub fn has_seen(&self, address: &str) -> bool {
        self.nearness.contains_key(&route_of(address))
    }

    /// Whether it knows of no page at all.
    pub fn has_seen_nothing(&self) -> bool {
        self.nearness.is_empty()
    }

    /// The next of the pages that must be opened.
    pub fn next_page(&mut self) -> Option<Way> {
        Some(self.pages.remove(self.pages.iter().position(|(_, must)| *must)?).0)
    }

    /// Says that a session has begun, so that the next screen follows from no move.
    pub fn begin_session(&mut self) {
        (self.last, self.times, self.has_escaped, self.wants_reload) = (None, None, false, false);
    }

    /// Says that the last move has run changed code.
    pub fn note_hit(&mut self) {
        self.times.get_or_insert(1);
    }

    /// Takes in the screen at the end of `way`. `nearness` is above 0 if changed code, or code around it, ran there.
    pub fn observe(&mut self, way: &Way, base_url: &str, page: &Survey, snapshot: &Snapshot, nearness: i32) {
        self.present.clear();
        if origin_of(&page.url) != origin_of(base_url) {
            return;
        }
        let route = route_of(&page.url);
        self.routes.insert(route.clone());
        let known = self.nearness.entry(route.clone()).or_default();
        *known = nearness.max(*known);
        self.learn_links(way, base_url, page);
        let own = self.terms.entry(route.clone()).or_default();
        if own.is_empty() {
            *own = terms_on(snapshot);
        }
        // A page for searches has no rows of its own before the first.
        let mut known_terms = [&self.terms[&route]].into_iter().chain(self.terms.values());
        let terms = known_terms.find(|terms| !terms.is_empty()).cloned().unwrap_or_default();
        self.wants_reload = self.last.is_some() && self.stored != snapshot.digests.storage && !self.wants_reload;
        self.stored.clone_from(&snapshot.digests.storage);

        let parent = self.last.filter(|last| self.known[*last].route == route);
        let depth = self.last.map_or(0, |last| self.known[last].depth + 1);
        for offered in moves_on(page, snapshot, &terms) {
            let at = self.known.iter().position(|it| it.route == route && it.offered.key == offered.key);
            let at = at.unwrap_or_else(|| {
                let (offered, route, way) = (offered.clone(), route.clone(), way.clone());
                let is_done = depth > MAX_DEPTH;
                self.known.push(Known { offered, route, way, parent, depth, tries: 0, starts: 0, is_done });
                self.known.len() - 1
            });
            self.present.entry(at).or_insert(offered);
        }
    }

    fn learn_links(&mut self, way: &Way, base_url: &str, page: &Survey) {
        let shown = page.controls.iter().filter_map(|it| Some((it.href.as_ref()?, &it.name, &it.hints, &it.classes)));
        let folded = page.folded_links.iter().map(|it| (&it.href, &it.name, &it.hints, &it.classes));
        for (href, name, hints, classes) in shown.chain(folded) {
            let is_new = origin_of(href) == origin_of(base_url) && !self.routes.contains(&route_of(href));
            if is_new && is_safe_to_follow(href, name, hints, classes) {
                self.routes.insert(route_of(href));
                self.pages.push((way.to_page(&address_of(href, base_url)), false));
            }
        }
    }

    fn is_named(&self, name: &str) -> bool {
        name.len() > 1 && self.source.contains(name)
    }

    /// How much `known` promises, unless it is not to be made. `is_searching` tells that some code has yet to run.
    fn worth(&self, known: &Known, is_searching: bool) -> Option<i32> {
        let nearness = self.nearness.get(&known.route).copied().filter(|near| *near > 0 && !known.is_done)?;
        let is_done_elsewhere = self.known.iter().any(|it| it.is_done && it.offered.key == known.offered.key);
        let is_link = known.offered.key.starts_with("follow");
        let named = if !self.is_named(&known.offered.name) {
            0
        } else if is_link {
            2
        } else {
            5
        };
        // A menu or a dialog is drawn outside the content, and is worth what opened it.
        let own = match known.parent.filter(|_| known.offered.worth >= -1) {
            Some(parent) => self.known[parent].offered.worth.max(known.offered.worth),
            None => known.offered.worth,
        };
        let worth = own + named - if is_done_elsewhere { 2 } else { 0 };
        (worth >= 0 || is_searching).then_some(worth + 3 * nearness)
    }

    /// The move to make here so as to get to `wanted`: itself, or the one that brings it up.
    fn first_move_to(&self, wanted: usize) -> Option<usize> {
        let mut lineage = std::iter::successors(Some(wanted), |at| self.known[*at].parent);
        lineage.find(|at| self.present.get(at).is_some_and(|offered| !offered.is_covered))
    }

    /// What to do on the present screen. `None` if a fresh start promises more.
    pub fn next_steps(&mut self, is_searching: bool) -> Option<NextSteps> {
        if let Some(last) = self.last.filter(|_| self.wants_reload) {
            return Some(self.after(last, Line::new("reload")));
        }
        if let Some(next) = self.again() {
            return Some(next);
        }
        let open = self.open_moves(is_searching, |_| true);
        let rank = |(wanted, worth): &(usize, i32)| {
            let (known, first) = (&self.known[*wanted], self.first_move_to(*wanted)?);
            let has_just_opened = known.parent.is_some() && known.parent == self.last && first == *wanted;
            let rank = (has_just_opened, *worth, std::cmp::Reverse((known.offered.turn, *wanted)));
            (first == *wanted || known.tries <= known.depth).then_some((rank, first))
        };
        let best = open.iter().filter_map(rank).max();
        let Some(((_, _, std::cmp::Reverse((_, wanted))), first)) = best else {
            let is_covered = open.iter().any(|(at, _)| self.present.contains_key(at));
            let last = self.last.filter(|_| is_covered && !std::mem::replace(&mut self.has_escaped, true))?;
            return Some(self.after(last, Line::new("press").with("key", "Escape")));
        };
        self.known[wanted].tries += 1;
        self.known[first].is_done = true;
        (self.last, self.times, self.has_escaped) = (Some(first), None, false);
        let Move { steps, is_risky, .. } = self.present[&first].clone();
        Some(NextSteps { steps, is_risky, way: self.way_through(first) })
    }

    /// The last move once more, if it is a click that runs changed code and can still be made.
    fn again(&mut self) -> Option<NextSteps> {
        let (last, times) = self.last.zip(self.times.filter(|times| *times < TIMES))?;
        let Move { steps, is_risky, .. } =
            self.present.get(&last).filter(|it| !it.is_covered && it.steps[0].is(&["click"]))?.clone();
        let mut way = self.way_through(last);
        (0..times).for_each(|_| way.extend(&steps, is_risky));
        self.times = Some(times + 1);
        Some(NextSteps { steps, is_risky, way })
    }

    fn way_through(&self, at: usize) -> Way {
        let Known { way, offered, .. } = &self.known[at];
        let mut way = way.clone();
        way.extend(&offered.steps, offered.is_risky);
        way
    }

    fn after(&self, last: usize, step: Line) -> NextSteps {
        let (mut way, steps) = (self.way_through(last), vec![step]);
        way.extend(&steps, false);
        NextSteps { steps, is_risky: false, way }
    }

    /// Where to start afresh. `is_lost` tells that some changed code may be on any page, so that links are followed.
    pub fn next_start(&mut self, is_searching: bool, is_lost: bool) -> Option<Way> {
        self.pages
            .retain(|(way, must)| *must || !self.nearness.contains_key(&route_of(way.script.steps[0].text("url"))));
        let best = |is_searching| {
            let open = self.open_moves(is_searching, |known| known.starts < MAX_STARTS).into_iter();
            open.max_by_key(|(at, worth)| (*worth, std::cmp::Reverse(*at))).map(|(at, _)| at)
        };
        let (usual, spare) = (best(false), best(is_searching));
        let needed = self.wanted_page().or_else(|| self.pages.iter().position(|(_, must)| *must));
        let linked = (is_lost && !self.pages.is_empty()).then_some(0);
        if let Some(at) = needed.or(linked.filter(|_| usual.is_none() || is_searching)) {
            return Some(self.pages.remove(at).0);
        }
        let Some(at) = usual.or(spare) else {
            return (is_searching && !self.pages.is_empty()).then(|| self.pages.remove(0).0);
        };
        let known = &mut self.known[at];
        (known.tries, known.starts) = (0, known.starts + 1);
        Some(known.way.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::impact::pages::Role;
    use serde_json::json;

    const BASE: &str = "http://shop.test";

    fn screen(names: &[&str], storage: &str) -> (Survey, Snapshot) {
        let control = |name: &&str| match name.strip_prefix('/') {
            Some(_) => json!({"role": "link", "name": name, "href": format!("{BASE}{name}"), "selector": name}),
            None => json!({"role": "button", "name": name, "target": name, "selector": name, "enabled": true,
                "place": {"group": name}}),
        };
        let page = json!({"url": format!("{BASE}/"), "controls": names.iter().map(control).collect::<Vec<_>>(),
            "digests": {"storage": storage}});
        (serde_json::from_value(page.clone()).unwrap(), serde_json::from_value(page).unwrap())
    }

    fn targets(way: &Way) -> String {
        let named = way.script.steps.iter().map(|step| [step.text("target"), step.text("url")].concat());
        named.collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn it_follows_what_opens_comes_back_for_the_rest_and_never_signs_out() {
        let (mut explorer, start) = (ChangeExplorer::new("<b>Sort</b>".into()), Way::default().to_page("/"));
        let closed = ["Menu", "Sort", "Sign out"];
        let (page, snapshot) = screen(&closed, "");
        explorer.observe(&start, BASE, &page, &snapshot, 1);
        let mut made = Vec::new();
        while let Some(next) = explorer.next_steps(false) {
            let is_open = next.steps[0].text("target") == "Menu";
            let (page, snapshot) = screen(if is_open { &["Edit", "Delete"] } else { &closed }, "");
            explorer.observe(&next.way, BASE, &page, &snapshot, 1);
            made.push((targets(&next.way), next.is_risky));
        }
        let wanted =
            [("/ Sort", false), ("/ Menu", false), ("/ Menu Edit", false), ("/ Menu", false), ("/ Menu Delete", true)];
        assert_eq!(made, wanted.map(|(way, is_risky)| (way.to_owned(), is_risky)));
        assert_eq!(explorer.next_start(false, false), None);
    }

    #[test]
    fn a_click_that_runs_changed_code_is_made_three_times() {
        let (mut explorer, (page, snapshot)) = (ChangeExplorer::default(), screen(&["Mute", "Help"], ""));
        let mut ways = vec![Way::default().to_page("/")];
        loop {
            explorer.observe(&ways[ways.len() - 1], BASE, &page, &snapshot, 1);
            let Some(next) = explorer.next_steps(false) else { break };
            if next.steps[0].text("target") == "Mute" {
                explorer.note_hit();
            }
            ways.push(next.way);
        }
        let made: Vec<_> = ways.iter().map(targets).collect();
        assert_eq!(made, ["/", "/ Mute", "/ Mute Mute", "/ Mute Mute Mute", "/ Help"]);
    }

    #[test]
    fn it_reloads_once_after_something_was_stored() {
        let (mut explorer, mut way) = (ChangeExplorer::default(), Way::default().to_page("/"));
        let mut actions = Vec::new();
        for storage in ["", "dark", "dark"] {
            let (page, snapshot) = screen(&["Theme"], storage);
            explorer.observe(&way, BASE, &page, &snapshot, 1);
            let Some(next) = explorer.next_steps(false) else { break };
            actions.push(next.steps[0].text("action").to_owned());
            way = next.way;
        }
        assert_eq!(actions, ["click", "reload"]);
    }

    #[test]
    fn a_page_whose_code_has_yet_to_run_goes_before_a_nearer_one() {
        let mut explorer = ChangeExplorer::default();
        let mut show = |path: &str, name: &str, nearness| {
            let (mut page, snapshot) = screen(&[name], "");
            page.url = format!("{BASE}{path}");
            explorer.observe(&Way::default().to_page(path), BASE, &page, &snapshot, nearness);
        };
        show("/account", "Pick a date", 1);
        show("/users", "Invite", 2);
        explorer.want(vec![Page { file: "account.tsx".into(), route: "/account".into(), role: Role::Page }]);
        assert_eq!(explorer.next_steps(true), None);
        assert_eq!(explorer.next_start(true, false).as_ref().map(targets).as_deref(), Some("/account"));
        explorer.want(Vec::new());
        assert_eq!(explorer.next_steps(false).map(|next| targets(&next.way)).as_deref(), Some("/users Invite"));
    }

    #[test]
    fn far_from_the_change_it_works_nothing_and_follows_only_safe_links() {
        let mut explorer = ChangeExplorer::default();
        let (page, snapshot) = screen(&["Sort", "/logout", "/notes/7/delete", "/cart"], "");
        explorer.observe(&Way::default().to_page("/"), BASE, &page, &snapshot, 0);
        assert_eq!((explorer.next_steps(true), explorer.next_start(false, false)), (None, None));
        assert_eq!(explorer.next_start(true, true).as_ref().map(targets).as_deref(), Some("/cart"));
        assert_eq!(explorer.next_start(true, true), None);
    }
}
