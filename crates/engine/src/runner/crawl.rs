//! A bounded crawl of the live app. It follows links and opens menus, but none that looks as if it would change something.

use std::time::{Duration, Instant};

use uiproof_core::observation::survey::{Page, SiteMap, Survey};
use uiproof_core::result::rule::Rule;
use uiproof_judge::rules::review;
use uiproof_probe::{BrowserError, Patience, Session};
use uiproof_strategy::explore::crawl::{Frontier, address_of, route_of};

use crate::Error;
use crate::runner::context::{Entry, RunContext};
use crate::runner::layout::glance_at_layout;
use crate::runner::menus::follow_menus;

/// How long one page may take to arrive. A dev server compiles a route when it is first asked for.
pub(super) const PAGE_LIMIT: Duration = Duration::from_secs(30);
/// How long its animations and the scrolling through it may take.
pub(super) const REVEAL_LIMIT: Duration = Duration::from_secs(6);

/// Where a crawl starts, and when it stops.
pub(crate) struct Bounds {
    /// Paths or addresses.
    pub starts: Vec<String>,
    /// The paths that the app's files declare, which may have no link to them.
    pub declared: Vec<String>,
    /// Words in lower case. Links that mention one are followed sooner.
    pub topics: Vec<String>,
    pub max_pages: usize,
    /// No page is begun after this long.
    pub time: Duration,
    /// How much more time may go into looking for layout faults.
    pub layout_time: Duration,
}

impl Default for Bounds {
    fn default() -> Self {
        Self {
            starts: vec!["/".to_owned()],
            declared: Vec::new(),
            topics: Vec::new(),
            max_pages: 40,
            time: Duration::from_secs(60),
            layout_time: Duration::ZERO,
        }
    }
}

/// The survey of the current tab, once it has settled. It is not redacted.
pub(crate) async fn settled_survey(session: &Session, limit: Duration) -> Result<Survey, BrowserError> {
    let deadline = Instant::now() + limit;
    loop {
        session.settle(Patience::Action, limit).await?;
        match session.survey().await {
            // The page has moved on by itself, or has yet to render.
            Err(BrowserError::Gone) if Instant::now() < deadline => {}
            Ok(survey) if survey.text.is_empty() && survey.controls.is_empty() && Instant::now() < deadline => {
                session.settle(Patience::Absence, limit).await?;
                return session.survey().await;
            }
            done => return done,
        }
    }
}

/// Likewise, after short timers and entry animations, and with what scrolling reveals.
pub(crate) async fn full_survey(session: &Session, limit: Duration) -> Result<Survey, BrowserError> {
    session.settle(Patience::Absence, limit).await?;
    match session.reveal(REVEAL_LIMIT).await {
        Ok(()) | Err(BrowserError::Gone) => settled_survey(session, limit).await,
        Err(error) => Err(error),
    }
}

/// Visits one page for each route, as `entry`. The map is not redacted.
pub(crate) async fn crawl(context: RunContext<'_>, entry: Entry, bounds: &Bounds) -> Result<SiteMap, Error> {
    context.engine.unless_cancelled(visit_all(context, entry, bounds)).await
}

async fn visit_all(context: RunContext<'_>, entry: Entry, bounds: &Bounds) -> Result<SiteMap, Error> {
    let open = async || context.session(None, entry.clone()).await.map_err(Error::infrastructure);
    let (started, (mut session, base_url)) = (Instant::now(), open().await?);
    let mut frontier = Frontier::new(&base_url, &bounds.starts, &bounds.topics);
    frontier.declare(&base_url, &bounds.declared);
    let (mut pages, mut on_layout) = (Vec::new(), Duration::ZERO);
    while pages.len() < bounds.max_pages
        && (pages.is_empty() || started.elapsed() < bounds.time + on_layout)
        && let Some(visit) = frontier.take()
    {
        let (address, route) = (address_of(&visit.url, &base_url), route_of(&visit.url));
        let mut page = Page { address, route, depth: visit.depth, ..Page::default() };
        session.enter_step(pages.len() + 1);
        let look = async {
            session.open(&visit.url, PAGE_LIMIT).await?;
            full_survey(&session, context.project.config.step_timeout).await
        };
        match tokio::time::timeout(PAGE_LIMIT, look).await.unwrap_or(Err(BrowserError::Unresponsive)) {
            Ok(survey) => {
                frontier.follow(&visit, &survey);
                (page.errors, page.survey) = (errors_of(context, &session, &base_url, pages.len() + 1), survey);
                let mut is_usable = true;
                if on_layout < bounds.layout_time && page.errors.is_empty() {
                    let began = Instant::now();
                    page.layout_faults = glance_at_layout(&session, bounds.layout_time - on_layout).await;
                    on_layout += began.elapsed();
                    is_usable = page.layout_faults.is_some();
                }
                if pages.len() + 1 < bounds.max_pages {
                    if !is_usable {
                        std::mem::replace(&mut session, open().await?.0).close().await;
                    }
                    let menus = follow_menus(&session, &visit, &page.survey, is_usable, &mut frontier);
                    if !matches!(tokio::time::timeout(PAGE_LIMIT, menus).await, Ok(Ok(()))) {
                        std::mem::replace(&mut session, open().await?.0).close().await;
                    }
                }
            }
            Err(error) => {
                if let Some(why) = context.app.why_down().await {
                    return Err(Error::Infrastructure(
                        context.secrets.redact(&format!("the app no longer answers: {why}")),
                    ));
                }
                page.errors.push(format!("it did not load: {error}"));
                // A page that hangs would hold up all later ones.
                std::mem::replace(&mut session, open().await?.0).close().await;
            }
        }
        pages.push(page);
    }
    session.close().await;
    Ok(SiteMap { base_url, pages, unvisited: frontier.waiting(), skipped: frontier.skipped() })
}

fn errors_of(context: RunContext<'_>, session: &Session, base_url: &str, step: usize) -> Vec<String> {
    let rules = context.rules(base_url);
    let findings = session.activity(|activity| review(activity, &rules)).findings.into_iter();
    findings
        .filter(|finding| {
            finding.step == Some(step) && matches!(finding.rule, Rule::RequestFailed | Rule::UncaughtError)
        })
        .filter_map(|finding| finding.actual)
        .collect()
}
