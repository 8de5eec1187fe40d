//! Which page a crawl visits next, and which it never does.

use std::collections::{BTreeMap, BTreeSet};

use uiproof_core::observation::survey::{Control, Region, Role, Skipped, Survey};
use uiproof_core::project::config;
use uiproof_core::text::words;
use uiproof_judge::checks::address;

use crate::explore::caution::{Risk, telling_classes};
use crate::impact::route::{decoded, path_of};
use crate::pattern;

/// Of the pages that differ only in their last segment, this many are visited before any other page has to wait.
const SIBLINGS: usize = 8;
/// The distance from a page to one that it links to.
const LINK_COST: i32 = 12;

/// A page to visit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Visit {
    /// Its full address.
    pub url: String,
    /// How many links lie between it and a start.
    pub depth: usize,
    /// How far it is from the starts. Lower goes first.
    cost: i32,
}

/// The pages that a crawl knows of. It visits one page for each route, those nearest to its starts first.
#[derive(Debug, Clone, Default)]
pub struct Frontier {
    origin: String,
    starts: Vec<String>,
    topics: Vec<String>,
    waiting: Vec<Visit>,
    routes: BTreeSet<String>,
    /// The declared routes that wait, and that no link has led to yet.
    unlinked: BTreeSet<String>,
    siblings: BTreeMap<String, usize>,
    /// The menus that have been opened or passed over. One of the app's frame is on every page.
    menus: BTreeSet<String>,
    /// By route, or by the key of a menu.
    skipped: BTreeMap<String, Skipped>,
}

impl Frontier {
    /// A crawl of the app at `base` from `starts`, which are paths or addresses. Links that mention one of `topics`,
    /// words in lower case, are followed sooner.
    pub fn new(base: &str, starts: &[String], topics: &[String]) -> Self {
        let mut frontier = Self { origin: origin_of(base).to_owned(), topics: topics.to_vec(), ..Self::default() };
        for url in starts.iter().filter_map(|start| config::address(base, start).ok()).map(String::from) {
            if origin_of(&url) == frontier.origin && frontier.routes.insert(route_of(&url)) {
                frontier.starts.push(path_of(&url));
                frontier.waiting.push(Visit { url, depth: 0, cost: 0 });
            }
        }
        frontier
    }

    /// Adds the `paths` that the app's files declare. Each comes after the pages that a start links to, unless it is one.
    pub fn declare(&mut self, base: &str, paths: &[String]) {
        for url in paths.iter().filter_map(|path| config::address(base, path).ok()).map(String::from) {
            let route = route_of(&url);
            if origin_of(&url) != self.origin || self.routes.contains(&route) {
                continue;
            }
            if let Some(reason) = why_not_follow(&url, "", "", "") {
                self.skipped.insert(route.clone(), Skipped { what: route, reason });
                continue;
            }
            let cost = LINK_COST + 1 - self.appeal(&url, "");
            self.routes.insert(route.clone());
            self.unlinked.insert(route);
            self.waiting.push(Visit { url, depth: 1, cost });
        }
    }

    /// How many routes wait.
    pub fn waiting(&self) -> usize {
        self.waiting.len()
    }

    /// Takes the next page to visit.
    pub fn take(&mut self) -> Option<Visit> {
        let (at, _) = self.waiting.iter().enumerate().min_by_key(|(_, visit)| visit.cost)?;
        self.unlinked.remove(&route_of(&self.waiting[at].url));
        Some(self.waiting.remove(at))
    }

    /// Takes in the links of the page that `visit` found.
    pub fn follow(&mut self, visit: &Visit, survey: &Survey) {
        if origin_of(&survey.url) != self.origin {
            return;
        }
        // What only a page on the topic links to belongs to the topic.
        let last = words(path_of(&survey.url).rsplit('/').next().unwrap_or_default());
        let is_topical = visit.depth > 0 && self.topics.iter().any(|topic| last.contains(topic));
        let shown = survey.controls.iter().filter_map(|link| {
            let cost = if link.region == Region::Footer { 30 } else { 0 };
            Some((link.href.as_ref()?, &link.name, &link.hints, &link.classes, cost))
        });
        let folded = survey.folded_links.iter().map(|link| (&link.href, &link.name, &link.hints, &link.classes, 3));
        for (href, name, hints, classes, cost) in shown.chain(folded) {
            let route = route_of(href);
            if origin_of(href) != self.origin || self.routes.contains(&route) && !self.unlinked.contains(&route) {
                continue;
            }
            // A link tells more of a declared route: how near it is, or that it acts.
            let declared =
                self.unlinked.remove(&route).then(|| self.waiting.iter().position(|it| route_of(&it.url) == route));
            let known_cost = declared.flatten().map_or(i32::MAX, |at| self.waiting.remove(at).cost);
            if let Some(reason) = why_not_follow(href, name, hints, classes) {
                // The route alone, since the address of such a link often has a token in it.
                self.skipped.entry(route.clone()).or_insert(Skipped { what: route, reason });
                continue;
            }
            self.skipped.remove(&route);
            let siblings = self.siblings.entry(route.rsplit_once('/').unwrap_or_default().0.to_owned()).or_default();
            *siblings += 1;
            let crowd = siblings.saturating_sub(SIBLINGS).min(20) as i32;
            let step = if is_topical { 4 } else { LINK_COST } + crowd - self.appeal(href, name);
            let cost = known_cost.min(visit.cost + cost + step.max(1));
            self.routes.insert(route);
            self.waiting.push(Visit { url: href.clone(), depth: visit.depth + 1, cost });
        }
    }

    /// The first of `controls` that opens a menu which the crawl has not seen, and that is safe to click.
    pub fn next_menu<'s>(&mut self, mut controls: impl Iterator<Item = &'s Control>) -> Option<&'s Control> {
        controls.find(|control| {
            if !opens_menu(control) || !self.menus.insert(menu_key(control)) {
                return false;
            }
            let risk = Risk::of_link("", &[&control.name, &control.hints], &control.classes);
            risk.inspect(|risk| self.skip_menu(control, format!("it may {}", risk.deed()))).is_none()
        })
    }

    /// Notes that the menu of `control` was not opened.
    pub fn skip_menu(&mut self, control: &Control, reason: String) {
        self.skipped.insert(menu_key(control), Skipped { what: format!("the menu \"{}\"", control.name), reason });
    }

    /// The links and menus that were left alone.
    pub fn skipped(&self) -> Vec<Skipped> {
        self.skipped.values().cloned().collect()
    }

    /// How near a link is to what the crawl is about.
    fn appeal(&self, href: &str, name: &str) -> i32 {
        let path = path_of(href);
        let shared = |start: &String| {
            start.split('/').zip(path.split('/')).skip(1).take_while(|(own, other)| own == other).count()
        };
        let text = words(&format!("{path} {name}"));
        let is_topical = self.topics.iter().any(|topic| text.contains(topic));
        let has_form =
            pattern!(r"(?-u:\b)(new|create|add|settings|preferences|profile|search)$").is_match(&words(&path));
        let is_setting = !has_form && pattern!(r"^/(settings|preferences)/[^/]+/?$").is_match(&path);
        2 * self.starts.iter().map(shared).max().unwrap_or(0).min(3) as i32
            + 8 * i32::from(is_topical)
            + 9 * i32::from(has_form)
            + 2 * i32::from(is_setting)
            // It tells that there are more pages behind a login.
            + 2 * i32::from(address::is_login(href) && path.matches('/').count() == 1)
    }
}

/// Whether a click on `control` only shows more of the page, by its markup, its icon or its name.
fn opens_menu(control: &Control) -> bool {
    let has_icon = pattern!("^(menu|bars|hamburger|ellipsis|dots|more|kebab)( |$)").is_match(&control.icon);
    let is_named = pattern!(r"(?i)^((open|toggle|show|main|user) )*(menu|navigation)$|^more$|^[☰⋯⋮…]$|\w ?[▾⌄]$");
    let has_arrow = control.icon.is_empty() && pattern!("(chevron|caret|angle)-down").is_match(&control.classes);
    let is_opener = control.opens || has_icon || is_named.is_match(&control.name) || has_arrow && control.row.is_none();
    is_opener && control.role == Role::Button && control.enabled && !control.submits && !control.needs_scroll
}

/// The same for the menus of all rows of a list.
fn menu_key(control: &Control) -> String {
    let name = pattern!(r"\d+").replace_all(&control.name, "0");
    match &control.row {
        Some(row) if row.tag == "tr" => format!("menu of a row {}", control.classes),
        _ => format!("menu {name} {:?}", control.region),
    }
}

/// `scheme://host:port`.
pub fn origin_of(url: &str) -> &str {
    let host = url.find("://").map_or(0, |at| at + 3);
    &url[..url[host..].find(['/', '?', '#']).map_or(url.len(), |at| host + at)]
}

/// Whether opening an address only shows a page.
pub fn is_safe_address(url: &str) -> bool {
    is_safe_to_follow(url, "", "", "")
}

/// Whether the address of a read says that it deletes, signs out or toggles something.
pub fn may_change_data(url: &str) -> bool {
    let path = words(&path_of(url));
    let acts =
        pattern!(r"(?-u:\b)(toggle|vote|upvote|(un)?like|(un)?star|(un)?follow|approve|reject|accept|cancel)(?-u:\b)");
    acts.is_match(&path) || Risk::of(&path, &[Risk::Pay, Risk::Send, Risk::Administer]).is_some()
}

/// Whether following a link only shows a page. Many small apps delete, toggle or sign out on a GET.
pub(crate) fn is_safe_to_follow(href: &str, name: &str, hints: &str, classes: &str) -> bool {
    why_not_follow(href, name, hints, classes).is_none()
}

fn why_not_follow(href: &str, name: &str, hints: &str, classes: &str) -> Option<String> {
    let place = place_of(href);
    let is_file = pattern!(
        r"(?i)\.(zip|gz|tgz|tar|bundle|pdf|csv|xlsx?|docx?|png|jpe?g|gif|svg|webp|ico|mp[34]|rss|atom|xml|json|txt|ics|exe|dmg|patch|diff)$"
    );
    let acts = pattern!(
        r"(?-u:\b)(toggle|vote|upvote|like|star|follow|unfollow|approve|reject|accept|complete|cancel|download|export|raw|lang|locale|confirm)(?-u:\b)"
    );
    let is_marked = pattern!(r"(?i)download|confirm|(?-u:\b)(post|put|patch)(?-u:\b)").is_match(hints)
        || telling_classes(classes).any(|name| name.contains("download") || name.contains("confirm"));
    match Risk::of_link(&place, &[name, hints], classes) {
        Some(risk) => Some(format!("it may {}", risk.deed())),
        None if is_file.is_match(&path_of(href)) => Some("it is a file".to_owned()),
        None if is_marked || acts.is_match(&words(&place)) => Some("it may change or download something".to_owned()),
        None => None,
    }
}

/// Where `link` leads, if following it only shows a page.
pub(super) fn safe_href(link: &Control) -> Option<&str> {
    link.href.as_deref().filter(|href| is_safe_to_follow(href, &link.name, &link.hints, &link.classes))
}

/// All of an address that can tell what it does: its path and its query, decoded.
pub(crate) fn place_of(url: &str) -> String {
    decoded(&url[origin_of(url).len()..]).to_string()
}

/// The pattern of an address: `/orders/17?sort=up` is `/orders/:id`. A query counts only where it names the page.
pub fn route_of(url: &str) -> String {
    let is_id = |part: &str| {
        let digits = part.chars().filter(char::is_ascii_digit).count();
        digits > 0 && digits == part.len() || digits >= 2 && part.len() >= 8 && !part.contains('.')
    };
    let path = path_of(&url.replace("#!/", "#/"));
    let parts: Vec<_> =
        path.split('/').filter(|part| !part.is_empty()).map(|part| if is_id(part) { ":id" } else { part }).collect();
    let named = pattern!(r"[?&]((?:page|p|view|tab|route|action|section)=[A-Za-z][^&#]*)").captures(url);
    format!("/{}{}", parts.join("/"), named.map(|found| format!("?{}", &found[1])).unwrap_or_default())
}

/// What a flow opens to get to `url`: its path if it lies below `base`, so that the flow holds on another host too.
pub fn address_of(url: &str, base: &str) -> String {
    let path = url.strip_prefix(origin_of(base)).filter(|path| path.starts_with('/'));
    let path = path.filter(|path| config::address(base, path).is_ok_and(|meant| meant.as_str() == url));
    // Braces would be read as a variable.
    path.unwrap_or(url).replace('{', "%7B").replace('}', "%7D")
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    const BASE: &str = "http://shop.test";

    #[test]
    fn addresses_become_routes() {
        for (url, route) in [
            ("/orders/17?sort=up", "/orders/:id"),
            ("/commit/9f86d081884c/", "/commit/:id"),
            ("/#/notes/3", "/notes/:id"),
            ("/index.php?page=help&x=1", "/index.php?page=help"),
            ("/list?page=2#top", "/list"),
            ("/v2/settings", "/v2/settings"),
        ] {
            assert_eq!(route_of(&format!("{BASE}{url}")), route);
        }
        assert_eq!(["http://a/b", "https://a:81?b"].map(origin_of), ["http://a", "https://a:81"]);
    }

    #[test]
    fn a_link_is_followed_whatever_classes_style_it() {
        let is_safe = |classes| is_safe_to_follow("http://shop.test/news", "News", "", classes);
        assert_eq!(["block px-4", "post-title", "js-confirm", "text-danger"].map(is_safe), [true, true, false, false]);
    }

    #[test]
    fn a_page_outside_the_base_keeps_its_whole_address() {
        let below = |path: &str| address_of(&format!("{BASE}{path}"), "http://shop.test/app");
        assert_eq!([below("/app/cart?q={date}"), below("/help")], ["/app/cart?q=%7Bdate%7D", "http://shop.test/help"]);
    }

    #[test]
    fn a_crawl_takes_each_route_once_stays_on_the_site_and_acts_on_nothing() {
        let links = ["/about", "/orders/1", "/orders/2", "/logout", "/orders/1/delete", "/todo/1/toggle", "/a.pdf"];
        let mut links = links.map(|path| json!({"href": format!("{BASE}{path}")})).to_vec();
        links.push(json!({"href": "http://shop.test.example/"}));
        links.push(json!({"href": format!("{BASE}/x"), "name": "Remove"}));
        let survey = serde_json::from_value(json!({"url": BASE, "controls": links})).unwrap();
        let mut frontier = Frontier::new(BASE, &["/".into()], &["order".into()]);
        let start = frontier.take().unwrap();
        frontier.follow(&start, &survey);
        let rest: Vec<_> = std::iter::from_fn(|| frontier.take()).map(|visit| address_of(&visit.url, BASE)).collect();
        assert_eq!(rest, ["/orders/1", "/about"]);
        let skipped = frontier.skipped().into_iter().map(|one| format!("{}: {}", one.what, one.reason));
        assert_eq!(
            skipped.collect::<Vec<_>>(),
            [
                "/a.pdf: it is a file",
                "/logout: it may sign out",
                "/orders/:id/delete: it may delete",
                "/todo/:id/toggle: it may change or download something",
                "/x: it may delete"
            ]
        );
    }

    #[test]
    fn a_declared_route_waits_for_the_pages_that_a_person_would_find() {
        let link = |(path, name)| json!({"href": format!("{BASE}{path}"), "name": name});
        let links = [("/tasks", "Tasks"), ("/settings/display", "Display"), ("/bye", "Log out")].map(link);
        let survey = serde_json::from_value(json!({"url": BASE, "controls": links})).unwrap();
        let mut frontier = Frontier::new(BASE, &["/".into()], &[]);
        frontier.declare(BASE, &["/", "/otp", "/bye", "/tasks", "/login", "/logout"].map(String::from));
        let start = frontier.take().unwrap();
        frontier.follow(&start, &survey);
        let rest: Vec<_> = std::iter::from_fn(|| frontier.take()).map(|visit| address_of(&visit.url, BASE)).collect();
        assert_eq!(rest, ["/settings/display", "/login", "/tasks", "/otp"]);
    }

    #[test]
    fn each_menu_is_opened_once_and_no_other_button_is_pressed() {
        let controls = [
            json!({"name": "Billing", "opens": true}),
            json!({"name": "Billing", "opens": true}),
            json!({"name": "ellipsis icon", "icon": "ellipsis"}),
            json!({"name": "Products", "classes": "lucide lucide-chevron-down"}),
            json!({"name": "Open menu"}),
            json!({"name": "chevron down icon", "icon": "chevron down", "classes": "lucide-chevron-down"}),
            json!({"name": "Add to menu"}),
            json!({"name": "More", "submits": true}),
            json!({"name": "Delete", "opens": true}),
        ];
        let button = |mut control: serde_json::Value| {
            (control["role"], control["enabled"]) = (json!("button"), json!(true));
            serde_json::from_value::<Control>(control).unwrap()
        };
        let (controls, mut frontier) = (controls.map(button), Frontier::default());
        let opened: Vec<_> = std::iter::from_fn(|| Some(&*frontier.next_menu(controls.iter())?.name)).collect();
        assert_eq!(opened, ["Billing", "ellipsis icon", "Products", "Open menu"]);
        assert_eq!(frontier.skipped()[0].what, "the menu \"Delete\"");
    }
}
