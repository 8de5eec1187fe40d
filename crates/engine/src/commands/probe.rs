//! `probe`: a quick look at whether claims about pages are true.

use futures_util::{StreamExt, TryStreamExt};
use uiproof_core::probe::{Confidence, Obstacle, ProbeCheck, ProbeResult, ProbeSpec};
use uiproof_core::project::desktop::{MainCheck, Transport};
use uiproof_core::text::duration::display;
use uiproof_core::text::phrase::Matching;
use uiproof_judge::Outcome;
use uiproof_judge::probe::{Claim, summarize};
use uiproof_judge::rules::review;
use uiproof_probe::{BrowserError, Patience, Session};

use crate::commands::prelude::*;
use crate::project::site::native_hand_off;
use crate::runner::observe;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);
const PAGES_AT_ONCE: usize = 3;
/// How long a page may overrun its limit before it counts as frozen.
const OVERRUN: Duration = Duration::from_secs(3);

/// How to probe.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ProbeOptions {
    /// How sure the analysis was before the probe.
    pub confidence: Confidence,
    /// Whether to leave out the pages behind a login.
    pub skip_auth: bool,
}

/// What came of one page.
#[derive(Default)]
struct PageReport {
    /// One for each of its checks; none if the page was skipped.
    outcomes: Vec<Outcome>,
    needs_login: bool,
    screenshot: Option<String>,
    notes: Vec<String>,
}

struct Prober<'a> {
    context: RunContext<'a>,
    limit: Duration,
    options: &'a ProbeOptions,
    /// Why the login flow cannot be used, should a page need it.
    login_errors: Vec<Diagnostic>,
}

impl Engine {
    /// Checks the claims of `spec` against the live app, starting it if it is down and the project says how.
    ///
    /// An app or a browser that does not start is told in the result, with the status `error`.
    pub async fn probe(&self, project: &Project, spec: &ProbeSpec, options: &ProbeOptions) -> Result<ProbeResult> {
        let started = Instant::now();
        if spec.checks.is_empty() && spec.main_checks.is_empty() {
            return Err(Diagnostic::error("this probe has no checks").into());
        }
        let mut command = CommandContext::new(self, project);
        let warnings = command.secrets.learn_config(&project.config, &mut command.bindings);
        for problem in [project.problems.clone(), warnings].concat() {
            self.emit(Event::ProblemFound(&command.secrets.publish(problem)));
        }
        let mut result = match probe(&mut command, spec, options).await {
            Ok(result) => result,
            Err(error @ Error::Input(_)) => return Err(error),
            Err(error) => {
                let mut result = summarize(&[], 0, options.confidence);
                result.obstacle = Some(if matches!(error, Error::Interrupted) {
                    Obstacle::Interrupted
                } else {
                    Obstacle::Infrastructure
                });
                result.reason = Some(command.secrets.redact(&error.to_string()));
                result
            }
        };
        result.execution_time_ms = started.elapsed().as_millis() as u64;
        Ok(result)
    }
}

async fn probe(command: &mut CommandContext<'_>, spec: &ProbeSpec, options: &ProbeOptions) -> Result<ProbeResult> {
    let (engine, project) = (command.engine, command.project);
    if let (Transport::Native(app), None, None) = (Transport::of(&project.file), &spec.base_url, &spec.electron) {
        let why = Outcome::Unobserved(native_hand_off(app));
        return Ok(summarize(
            &spec.checks.iter().map(|check| (check.into(), why.clone())).collect::<Vec<_>>(),
            0,
            options.confidence,
        ));
    }
    let site = project.probe_site(spec, &command.bindings)?;
    let login_errors = command
        .load_login()
        .into_iter()
        .filter(Diagnostic::is_error)
        .map(|error| command.secrets.publish(error))
        .collect();
    let running = command.start_at(&site).await?;
    let limit = spec
        .timeout
        .or(project.file.probe_timeout)
        .unwrap_or(DEFAULT_TIMEOUT * if running.app.is_desktop() { 2 } else { 1 });
    let prober = Prober { context: RunContext { command, app: &running.app }, limit, options, login_errors };
    let work = async {
        if project.config.build_stamp.is_some() {
            running.provenance(project).await?;
        }
        prober.all_pages(spec).await
    };
    let result = engine.unless_cancelled(work).await;
    running.stop(engine).await.and(result)
}

impl Prober<'_> {
    async fn all_pages(&self, spec: &ProbeSpec) -> Result<ProbeResult> {
        let checks_of = |page: &String| spec.checks.iter().filter(|check| check.page == *page).collect();
        let pages: Vec<Vec<_>> = spec.checks.iter().map(|check| &check.page).unique().map(checks_of).collect();
        let (reports, of_main) = if self.context.app.is_desktop() {
            self.in_window(&pages, &spec.main_checks).await?
        } else {
            let visits: Vec<_> =
                pages.iter().enumerate().map(|(index, checks)| Box::pin(self.page(index + 1, checks))).collect();
            (futures_util::stream::iter(visits).buffered(PAGES_AT_ONCE).try_collect().await?, Vec::new())
        };
        let shown = |text: &str| abridged(&self.context.secrets.redact(text), 600);
        let made = pages.iter().zip(&reports).flat_map(|(checks, report)| checks.iter().copied().zip(&report.outcomes));
        // Back into the order of the spec, whose list they all point into.
        let made = made.sorted_by_key(|(check, _)| std::ptr::from_ref(*check));
        let skipped = spec.checks.len() - made.len();
        let made = made.map(|(check, outcome)| (Claim::from(check), outcome));
        let made = made.chain(spec.main_checks.iter().map(Claim::from).zip(&of_main));
        let made: Vec<_> = made.map(|(claim, outcome)| (claim, outcome.reworded(shown))).collect();
        let mut result = summarize(&made, skipped, self.options.confidence);
        result.screenshots_captured = reports.iter().filter_map(|report| report.screenshot.clone()).collect();
        result.notes = reports.iter().flat_map(|report| &report.notes).map(|note| shown(note)).collect();
        Ok(result)
    }

    /// Visits the pages one after another in one instance of a desktop app, and then asks its main process.
    async fn in_window(
        &self,
        pages: &[Vec<&ProbeCheck>],
        of_main: &[MainCheck],
    ) -> Result<(Vec<PageReport>, Vec<Outcome>)> {
        let entry = if self.context.app.has_auth_helper() && !self.options.skip_auth {
            Entry::ByHelper
        } else {
            Entry::Stranger
        };
        let (session, base) = self.context.session(None, entry).await.map_err(Error::infrastructure)?;
        let (mut reports, mut outcomes) = (Vec::new(), Vec::new());
        for (index, checks) in pages.iter().enumerate() {
            let report = self.visit((&session, &base), index + 1, checks).await?;
            let why = "this needs a login. Which module can sign the window in? Name it as `authHelper`";
            reports.push(if report.needs_login { self.without_login(checks, why) } else { report });
        }
        for check in of_main {
            outcomes.push(match session.evaluate_main(&check.script, self.limit).await {
                Ok(value) => Outcome::of(check.expect.holds(&value), value.to_string()),
                Err(thrown) => Outcome::Missing(thrown.to_string()),
            });
        }
        session.close().await;
        Ok((reports, outcomes))
    }

    /// The report of a page whose login cannot be had: skipped if the user has said so, and otherwise undecided.
    fn without_login(&self, checks: &[&ProbeCheck], why: &str) -> PageReport {
        let page = &checks[0].page;
        if self.options.skip_auth {
            return PageReport {
                notes: vec![format!("{page} needs a login, and was skipped")],
                ..PageReport::default()
            };
        }
        PageReport {
            outcomes: vec![Outcome::Unobserved(format!("{page}: {why}")); checks.len()],
            ..PageReport::default()
        }
    }

    /// Visits a page as a stranger, and again with the login if it asks for one.
    async fn page(&self, number: usize, checks: &[&ProbeCheck]) -> Result<PageReport> {
        let report = self.in_browser(number, checks, Entry::Stranger).await?;
        if !report.needs_login {
            return Ok(report);
        }
        if self.options.skip_auth {
            return Ok(self.without_login(checks, ""));
        }
        if !self.login_errors.is_empty() {
            return Err(Error::Input(self.login_errors.clone()));
        }
        match Entry::signed_in(self.context, None).await {
            Ok(entry) => match self.in_browser(number, checks, entry).await? {
                report if report.needs_login => {
                    Err(Error::Infrastructure(format!("{} is out of reach even after a fresh login", checks[0].page)))
                }
                report => Ok(report),
            },
            Err(finding) if finding.rule == Rule::NeedsLogin => {
                Ok(self.without_login(checks, &format!("{}. {}", finding.message, finding.causes.join(" "))))
            }
            Err(finding) => Err(Error::Infrastructure(finding.reason())),
        }
    }

    async fn in_browser(&self, number: usize, checks: &[&ProbeCheck], entry: Entry) -> Result<PageReport> {
        let (session, base) = self.context.session(None, entry).await.map_err(Error::infrastructure)?;
        let report = self.visit((&session, &base), number, checks).await;
        // The answer need not wait for this: a probe's page has been given no input.
        tokio::spawn(session.close());
        report
    }

    async fn visit(
        &self,
        (session, base): (&Session, &str),
        number: usize,
        checks: &[&ProbeCheck],
    ) -> Result<PageReport> {
        let (context, page) = (self.context, &checks[0].page);
        let url = config::address(base, page)
            .map_err(|error| Diagnostic::error(format!("`{page}` is not an address: {error}")))?;
        // A desktop app has opened its own first page.
        let is_open = session.home().is_some() && number == 1 && page == "/";
        let mut report = PageReport::default();
        let everything = |why: String| vec![Outcome::Missing(why); checks.len()];
        // A dev server that has only just started still has its first page to compile.
        let to_load = if context.app.owner == ServerOwner::Started {
            self.limit.max(context.project.config.startup_timeout)
        } else {
            self.limit
        };
        let look = async {
            if !is_open {
                session.open(url.as_str(), to_load).await?;
            }
            tokio::time::timeout(self.limit + OVERRUN, self.look(session, url.as_str(), checks))
                .await
                .unwrap_or(Err(BrowserError::Unresponsive))
        };
        let mut answers = true;
        report.outcomes = match look.await {
            Ok(Some(outcomes)) => outcomes,
            Ok(None) => {
                report.needs_login = true;
                Vec::new()
            }
            Err(BrowserError::Refused(why)) => everything(format!("the page did not load: {why}")),
            Err(BrowserError::Unresponsive | BrowserError::Gone) => {
                answers = false;
                everything(format!("timeout: the page gave no answer within {}", display(self.limit)))
            }
            Err(BrowserError::BadSelector { selector, reason }) => {
                let problem = Diagnostic::error(format!("`{selector}` is not a valid selector: {reason}"));
                let span = checks.iter().find(|check| check.selector == selector).and_then(|check| check.span.as_ref());
                return Err(span.into_iter().fold(problem, Diagnostic::at).into());
            }
            Err(error) => return Err(Error::infrastructure(error)),
        };
        if answers && report.outcomes.iter().any(|outcome| !outcome.holds()) {
            match self.keep_picture(session, number, page).await {
                Ok(path) => report.screenshot = Some(path),
                Err(why) => report.notes.push(format!("{page}: there is no screenshot: {why}")),
            }
        }
        let rules = context.rules(base);
        let review = session.activity(|activity| review(activity, &rules));
        report.notes.extend(
            review
                .findings
                .iter()
                .filter(|finding| finding.rule != Rule::ErrorPage)
                .map(|finding| format!("{page}: {}", finding.reason())),
        );
        Ok(report)
    }

    /// Looks until every check holds or the page's time is up. `None` means that the page asks for a login.
    async fn look(
        &self,
        session: &Session,
        url: &str,
        checks: &[&ProbeCheck],
    ) -> Result<Option<Vec<Outcome>>, BrowserError> {
        let deadline = Instant::now() + self.limit;
        let patience = if checks.iter().any(|check| check.expect.needs_settled_page()) {
            Patience::Absence
        } else {
            Patience::Action
        };
        session.settle(patience, self.limit).await?;
        loop {
            let is_patient = Instant::now() < deadline;
            match self.look_once(session, url, checks, is_patient).await {
                Ok((Some(outcomes), false)) if is_patient && outcomes.iter().any(|outcome| !outcome.holds()) => {}
                Err(BrowserError::Gone) if is_patient => {}
                seen => return seen.map(|(outcomes, _)| outcomes),
            }
            tokio::time::sleep(Duration::from_millis(40)).await;
        }
    }

    /// The outcomes now, and whether waiting could not change them.
    async fn look_once(
        &self,
        session: &Session,
        url: &str,
        checks: &[&ProbeCheck],
        is_patient: bool,
    ) -> Result<(Option<Vec<Outcome>>, bool), BrowserError> {
        let status = session.activity(|activity| activity.page_status(0));
        let landed = session.url();
        if status == Some(401)
            || address::is_elsewhere(url, &landed)
                && address::led_to_login(url, &landed, session.screen().await?.has_login_form)
        {
            return Ok((None, true));
        }
        let mut outcomes = Vec::new();
        for check in checks {
            outcomes.push(
                observe(session, (&check.selector, None), &check.expect, (&[], Matching::OpenEnded), is_patient)
                    .await?
                    .0,
            );
        }
        let expected = checks.iter().map(|check| &check.expect);
        Ok(match uiproof_judge::probe::load_failure(status, expected.zip(&outcomes)) {
            Some(failure) => (Some(vec![failure; checks.len()]), true),
            None => (Some(outcomes), false),
        })
    }

    async fn keep_picture(&self, session: &Session, number: usize, page: &str) -> Result<String> {
        let context = self.context;
        let shot = session.screenshot(&context.secrets.redactor(), &[]).await.map_err(Error::infrastructure)?;
        let name =
            file_name(&format!("{number}{}", context.secrets.redact(address::short(page, &context.app.base_url))));
        let path = context.evidence.results.join("probe").join(format!("{name}.png"));
        context.evidence.prepare().and_then(|()| files::write(&path, shot.png)).map_err(Error::infrastructure)?;
        Ok(context.project.name_of(&path))
    }
}
