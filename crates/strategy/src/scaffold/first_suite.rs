//! Which of the pages that a crawl has found get a first flow.

use std::collections::BTreeSet;

use itertools::Itertools;
use uiproof_core::flow::Flow;
use uiproof_core::observation::survey::{Page, SiteMap};
use uiproof_core::redact::Redactor;
use uiproof_core::text::counted;
use uiproof_judge::checks::address;

use crate::explore::crawl::{address_of, origin_of, route_of};
use crate::impact::route::opened_paths;
use crate::scaffold::starter;

/// How many links one note names.
const MAX_NAMED: usize = 6;

/// A page to write a flow for.
#[derive(Debug)]
pub struct StarterPage {
    /// The flow's id.
    pub id: String,
    /// What it opens.
    pub address: String,
    /// The texts that it may check, the best first.
    pub landmarks: Vec<String>,
    /// Whether the page was found signed in.
    pub requires_auth: bool,
}

/// The pages so far.
#[derive(Debug, Default)]
pub struct FirstSuite {
    /// Those that a flow opens.
    routes: BTreeSet<String>,
    ids: BTreeSet<String>,
    /// What the notes name as skipped.
    skipped: BTreeSet<String>,
    /// The pages that get a flow.
    pub pages: Vec<StarterPage>,
    /// What is left out, and why.
    pub notes: Vec<String>,
}

impl FirstSuite {
    /// An empty one, which leaves out the pages that `flows` open and takes none of `ids`.
    pub fn beside<'a>(flows: impl Iterator<Item = &'a Flow>, ids: impl Iterator<Item = &'a str>) -> Self {
        let routes = flows.flat_map(opened_paths).map(|path| route_of(&path)).collect();
        Self { routes, ids: ids.map(str::to_lowercase).collect(), ..Self::default() }
    }

    /// Takes in the pages of a crawl. No address or text with a secret in it gets into a flow.
    pub fn take(&mut self, map: &SiteMap, requires_auth: bool, redactor: &Redactor) {
        for Page { address, survey, .. } in &map.pages {
            // After a redirect, the page at the end is the one to check.
            let is_moved =
                !survey.url.is_empty() && address::is_elsewhere(&format!("{}{address}", map.base_url), &survey.url);
            let is_login = survey.has_login_form || address::is_login(&survey.url);
            let address = if is_moved { address_of(&survey.url, &map.base_url) } else { address.clone() };
            // What a redirect has added to the address tells where the visitor came from.
            let address =
                if is_moved && is_login { address.split('?').next().unwrap_or_default().to_owned() } else { address };
            match survey.status {
                _ if is_moved && origin_of(&survey.url) != origin_of(&map.base_url) => {}
                _ if is_login && (requires_auth || !is_moved && !address::is_login(&survey.url) && address != "/") => {}
                _ if redactor.redact(&address) != address => {}
                Some(401 | 403) => {}
                Some(status @ 400..500) => self.notes.push(format!("{address} returned {status}, and gets no flow")),
                _ => {
                    let mut landmarks = starter::landmarks(survey);
                    landmarks.retain(|text| redactor.redact(text) == *text);
                    self.add(address, landmarks, requires_auth);
                }
            }
        }
        let news: Vec<_> = map.skipped.iter().filter(|one| self.skipped.insert(one.what.clone())).collect();
        for reason in news.iter().map(|one| &one.reason).unique() {
            let all: Vec<_> = news.iter().filter(|one| one.reason == *reason).map(|one| &one.what).collect();
            let more =
                all.len().checked_sub(MAX_NAMED).filter(|more| *more > 0).map(|more| format!(" and {more} more"));
            let named = all.iter().take(MAX_NAMED).join(", ");
            self.notes.push(format!("skipped, since {reason}: {named}{}", more.unwrap_or_default()));
        }
        if map.unvisited > 0 {
            self.notes.retain(|note| !note.contains("--max-pages"));
            self.notes
                .push(format!("the crawl left out {}; --max-pages raises its limit", counted(map.unvisited, "page")));
        }
    }

    /// Adds a page, unless its route has a flow.
    pub fn add(&mut self, address: String, landmarks: Vec<String>, requires_auth: bool) {
        let route = route_of(&address).trim_end_matches("index.html").to_owned();
        // The anchors of one long page are no pages of their own.
        let document = |address: &str| address.split('#').next().unwrap_or_default().to_owned();
        let is_twin = |other: &StarterPage| {
            document(&other.address) == document(&address) && other.landmarks.first() == landmarks.first()
        };
        if !self.pages.iter().any(is_twin) && self.routes.insert(route.clone()) {
            let stem = starter::id_of(&route);
            let ids = (1..).map(|number| if number == 1 { stem.clone() } else { format!("{stem}-{number}") });
            let id = ids.into_iter().find(|id| self.ids.insert(id.clone())).unwrap_or_default();
            self.pages.push(StarterPage { id, address, landmarks, requires_auth });
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fixtures::parsed;

    #[test]
    fn each_new_route_of_the_site_gets_one_flow_under_a_free_id() {
        let page = |address: &str, landed: &str, status: u16| {
            let url = if landed.starts_with('/') { format!("http://a.test{landed}") } else { landed.to_owned() };
            json!({"address": address, "route": address, "depth": 1, "survey": {"url": url, "status": status}})
        };
        let pages = [
            page("/cart", "/cart", 200),
            page("/help", "/help", 200),
            page("/orders/1", "/orders/1", 200),
            page("/orders/2", "/orders/2", 200),
            page("/account", "/login?next=/account", 200),
            page("/blog", "http://b.test/", 200),
            page("/q?key=hunter22", "/q?key=hunter22", 200),
            page("/admin", "/admin", 403),
            page("/old", "/old", 404),
        ];
        let map = serde_json::from_value(json!({"base_url": "http://a.test", "pages": pages})).unwrap();
        let cart = parsed("help", "steps: [{action: open, url: /cart}]");
        let mut suite = FirstSuite::beside([&cart].into_iter(), ["Help"].into_iter());
        let mut redactor = Redactor::default();
        redactor.add("hunter22", "${KEY}");
        suite.take(&map, false, &redactor);
        let flows: Vec<_> = suite.pages.iter().map(|page| (&*page.id, &*page.address)).collect();
        assert_eq!(flows, [("help-2", "/help"), ("orders-id", "/orders/1"), ("login", "/login")]);
        assert_eq!(suite.notes, ["/old returned 404, and gets no flow"]);
    }
}
