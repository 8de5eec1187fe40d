//! The first suite: a flow for each page that a crawl finds, tried before it is written.

use std::collections::BTreeSet;
use std::path::PathBuf;

use uiproof_core::event::Event;
use uiproof_core::flow::{self, Flow};
use uiproof_core::input::Source;
use uiproof_core::result::{FlowResult, Status};
use uiproof_core::rule::Rule;
use uiproof_core::survey::{Page, SiteMap};
use uiproof_core::text::{counted, excerpt};
use uiproof_judge::address;
use uiproof_strategy::crawl::{address_of, is_safe_link, origin_of, route_of};
use uiproof_strategy::route::opened_paths;
use uiproof_strategy::starter;

use crate::crawl::{Bounds, crawl};
use crate::rig::{Entry, Rig};
use crate::{Error, walk};

/// How many of a page's texts are tried, since one may differ from visit to visit.
const LANDMARKS_TRIED: usize = 3;
const DRAFTS: &str = "_drafts";

pub(super) struct Draft {
    pub path: PathBuf,
    pub text: String,
    pub run: FlowResult,
}

struct Subject {
    id: String,
    address: String,
    landmarks: Vec<String>,
    requires_auth: bool,
}

/// Crawls as a stranger, and signed in if the app has a sign-in page and the project a login.
pub(super) async fn draft(rig: Rig<'_>, max_pages: usize, notes: &mut Vec<String>) -> Result<Vec<Draft>, Error> {
    let project = rig.project;
    let manifests = project.manifests();
    let flows = manifests.iter().filter_map(|manifest| manifest.parsed.value.as_ref());
    let mut found = Found {
        rig,
        routes: flows.flat_map(opened_paths).map(|path| route_of(&path)).collect(),
        ids: manifests.iter().map(|manifest| manifest.id.to_lowercase()).collect(),
        subjects: Vec::new(),
        notes: Vec::new(),
    };
    if rig.app.is_desktop() {
        // Its pages are no addresses to follow.
        found.add("/".to_owned(), Vec::new(), false);
    } else {
        let mut bounds = Bounds { max_pages, ..Bounds::default() };
        let declared = crate::gate::page_addresses(project).await;
        bounds.starts.extend(declared.into_iter().filter(|path| is_safe_link(&format!("http://app{path}"), "", "")));
        rig.engine.emit(Event::Preparing("crawling the app"));
        let map = crawl(rig, Entry::Stranger, &bounds).await?;
        found.take(&map, false);
        if map.pages.iter().any(|page| page.survey.has_login_form || page.survey.status == Some(401)) {
            match Entry::signed_in(rig, None).await {
                Ok(entry) => {
                    rig.engine.emit(Event::Preparing("crawling the app signed in"));
                    bounds.max_pages += map.pages.len();
                    found.take(&crawl(rig, entry, &bounds).await?, true);
                }
                Err(finding) if finding.rule == Rule::NeedsLogin => found.notes.push(
                    "the app has a sign-in page; set `credentials` in _config.yaml and run `uiproof init` again, for \
                     the pages behind it"
                        .to_owned(),
                ),
                Err(finding) => found.notes.push(format!("pages behind the login are left out: {}", finding.reason())),
            }
        }
    }
    found.notes.dedup();
    notes.extend(found.notes.iter().map(|note| excerpt(&rig.secrets.redact(note), 400)));
    try_out(rig, &found.subjects).await
}

struct Found<'a> {
    rig: Rig<'a>,
    /// Those that a flow opens.
    routes: BTreeSet<String>,
    ids: BTreeSet<String>,
    subjects: Vec<Subject>,
    notes: Vec<String>,
}

impl Found<'_> {
    fn take(&mut self, map: &SiteMap, requires_auth: bool) {
        let redactor = self.rig.secrets.redactor();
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
        if map.unvisited > 0 {
            self.notes.retain(|note| !note.contains("--max-pages"));
            self.notes
                .push(format!("the crawl left out {}; --max-pages raises its limit", counted(map.unvisited, "page")));
        }
    }

    fn add(&mut self, address: String, landmarks: Vec<String>, requires_auth: bool) {
        let route = route_of(&address).trim_end_matches("index.html").to_owned();
        // The anchors of one long page are no pages of their own.
        let document = |address: &str| address.split('#').next().unwrap_or_default().to_owned();
        let is_twin = |other: &Subject| {
            document(&other.address) == document(&address) && other.landmarks.first() == landmarks.first()
        };
        if !self.subjects.iter().any(is_twin) && self.routes.insert(route.clone()) {
            let stem = starter::id_of(&route);
            let ids = (1..).map(|number| if number == 1 { stem.clone() } else { format!("{stem}-{number}") });
            let id = ids.into_iter().find(|id| self.ids.insert(id.clone())).unwrap_or_default();
            self.subjects.push(Subject { id, address, landmarks, requires_auth });
        }
    }
}

/// Runs a flow for each subject, with another landmark while its check is what fails.
async fn try_out(rig: Rig<'_>, subjects: &[Subject]) -> Result<Vec<Draft>, Error> {
    let project = rig.project;
    let text = |subject: &Subject, round: usize, depth| {
        starter::flow(&subject.address, subject.landmarks.get(round).map(String::as_str), subject.requires_auth, depth)
    };
    let place = |subject: &Subject, dir: &str| project.suite_dir.join(dir).join(format!("{}.yaml", subject.id));
    let (mut drafts, mut open) = (Vec::new(), subjects.iter().collect::<Vec<_>>());
    if !open.is_empty() {
        rig.engine.emit(Event::Preparing(&format!("trying {}", counted(open.len(), "flow"))));
        rig.evidence.prepare().map_err(Error::infrastructure)?;
    }
    for round in 0..LANDMARKS_TRIED {
        let parse = |subject: &&Subject| {
            // Named for where it goes if it fails, which is when its lines are cited.
            let source = Source::new(project.name_of(&place(subject, DRAFTS)), &text(subject, round, 1));
            let parsed = flow::parse(&subject.id, &source, &project.config, project);
            parsed.value.ok_or(Error::Input(parsed.problems))
        };
        let flows: Vec<Flow> = open.iter().map(parse).collect::<Result<_, _>>()?;
        let runs = rig.in_turns(&flows.iter().collect::<Vec<_>>(), None, |at| walk::run(rig, &flows[at])).await;
        for (subject, run) in std::mem::take(&mut open).into_iter().zip(runs) {
            let is_our_guess = run.finding.as_ref().is_some_and(|finding| finding.rule == Rule::CheckFailed);
            if is_our_guess && round + 1 < LANDMARKS_TRIED.min(subject.landmarks.len()) {
                open.push(subject);
            } else {
                let (dir, depth) = if run.status == Status::Pass { ("", 0) } else { (DRAFTS, 1) };
                drafts.push(Draft { path: place(subject, dir), text: text(subject, round, depth), run });
            }
        }
    }
    Ok(drafts)
}
