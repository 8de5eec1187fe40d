//! The first suite: a flow for each page that a crawl finds, tried before it is written.

use uiproof_core::observation::survey::SiteMap;
use uiproof_strategy::scaffold::first_suite::{FirstSuite, StarterPage};
use uiproof_strategy::scaffold::starter;

use crate::commands::prelude::*;
use crate::runner::crawl::{Bounds, crawl};

/// How many of a page's texts are tried, since one may differ from visit to visit.
const LANDMARKS_TRIED: usize = 3;
/// How long each crawl may look for layout faults.
const LAYOUT_TIME: Duration = Duration::from_secs(15);
/// How long the crawl may take for each page that it is allowed.
const PAGE_TIME: Duration = Duration::from_secs(10);
const DRAFTS: &str = "_drafts";

pub(super) struct Draft {
    pub path: PathBuf,
    pub text: String,
    pub run: FlowResult,
}

/// Crawls as a stranger, and signed in if the app has a sign-in page and the project a login.
pub(super) async fn draft(context: RunContext<'_>, max_pages: usize, notes: &mut Vec<String>) -> Result<Vec<Draft>> {
    let project = context.project;
    let manifests = project.manifests();
    let flows = manifests.iter().filter_map(|manifest| manifest.parsed.value.as_ref());
    let mut found = FirstSuite::beside(flows, manifests.iter().map(|manifest| manifest.id.as_str()));
    if context.app.is_desktop() {
        // Its pages are no addresses to follow.
        found.add("/".to_owned(), Vec::new(), false);
    } else {
        let mut bounds = Bounds { max_pages, layout_time: LAYOUT_TIME, ..Bounds::default() };
        bounds.time = bounds.time.max(PAGE_TIME.saturating_mul(max_pages.try_into().unwrap_or(u32::MAX)));
        bounds.declared = crate::commands::gate::page_addresses(project).await;
        context.engine.emit(Event::Preparing("crawling the app"));
        let map = crawl(context, Entry::Stranger, &bounds).await?;
        found.take(&map, false, &context.secrets.redactor());
        note_layout(context, &map, &mut found.notes);
        if map.pages.iter().any(|page| page.survey.has_login_form || page.survey.status == Some(401)) {
            match Entry::signed_in(context, None).await {
                Ok(entry) => {
                    context.engine.emit(Event::Preparing("crawling the app signed in"));
                    bounds.max_pages += map.pages.len();
                    let map = crawl(context, entry, &bounds).await?;
                    found.take(&map, true, &context.secrets.redactor());
                    note_layout(context, &map, &mut found.notes);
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
    notes.extend(found.notes.iter().map(|note| excerpt(&context.secrets.redact(note), 400)));
    try_out(context, &found.pages).await
}

/// Notes the first layout faults of each page. One that many pages share is noted once.
fn note_layout(context: RunContext<'_>, map: &SiteMap, notes: &mut Vec<String>) {
    let secrets = context.secrets.redactor();
    for page in &map.pages {
        for fault in page.layout_faults.iter().flatten().take(3).map(|fault| fault.describe(&secrets)) {
            if !notes.iter().any(|note| note.ends_with(&fault)) {
                notes.push(format!("layout of {}: {fault}", page.address));
            }
        }
    }
    let left = map.pages.iter().filter(|page| page.is_sound() && page.layout_faults.is_none()).count();
    if left > 0 {
        notes.push(format!("the layout of {} was not inspected; `uiproof look` does that", counted(left, "page")));
    }
}

/// Runs a flow for each page, with another landmark while its check is what fails.
async fn try_out(context: RunContext<'_>, pages: &[StarterPage]) -> Result<Vec<Draft>> {
    let project = context.project;
    let text = |page: &StarterPage, round: usize, depth| {
        starter::flow(&page.address, page.landmarks.get(round).map(String::as_str), page.requires_auth, depth)
    };
    let place = |page: &StarterPage, dir: &str| project.suite_dir.join(dir).join(format!("{}.yaml", page.id));
    let (mut drafts, mut open) = (Vec::new(), pages.iter().collect::<Vec<_>>());
    if !open.is_empty() {
        context.engine.emit(Event::Preparing(&format!("trying {}", counted(open.len(), "flow"))));
        context.evidence.prepare().map_err(Error::infrastructure)?;
    }
    for round in 0..LANDMARKS_TRIED {
        let parse = |page: &&StarterPage| {
            // Named for where it goes if it fails, which is when its lines are cited.
            let source = Source::new(project.name_of(&place(page, DRAFTS)), &text(page, round, 1));
            let parsed = flow::parse(&page.id, &source, &project.config, project);
            parsed.value.ok_or(Error::Input(parsed.problems))
        };
        let flows: Vec<Flow> = open.iter().map(parse).collect::<Result<_, _>>()?;
        let runs =
            context.in_turns(&flows.iter().collect::<Vec<_>>(), None, |at| runner::run(context, &flows[at])).await;
        for (page, run) in std::mem::take(&mut open).into_iter().zip(runs) {
            let is_our_guess = run.finding.as_ref().is_some_and(|finding| finding.rule == Rule::CheckFailed);
            if is_our_guess && round + 1 < LANDMARKS_TRIED.min(page.landmarks.len()) {
                open.push(page);
            } else {
                let (dir, depth) = if run.status == Status::Pass { ("", 0) } else { (DRAFTS, 1) };
                drafts.push(Draft { path: place(page, dir), text: text(page, round, depth), run });
            }
        }
    }
    Ok(drafts)
}
