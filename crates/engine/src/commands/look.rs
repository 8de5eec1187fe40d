//! `look`: a page's text, and its controls as steps that a flow can use as they stand.

use uiproof_core::observation::survey::{Control, Region, Role, Survey};
use uiproof_strategy::scaffold::starter;

use crate::commands::prelude::*;
use crate::runner::PageSurvey;

const MAX_TEXT_CHARS: usize = 1500;
/// How many links, and how many other controls, the text lists for each part of a page.
const MAX_LINKS: usize = 25;
const MAX_CONTROLS: usize = 60;

/// What to look at.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum LookAt {
    /// An address, or a path in the project's app.
    Page(String),
    /// The page that a flow's steps lead to. The flow is named by its id, or by its path in the project.
    After(PathBuf),
}

/// How to look.
#[derive(Debug, Clone, derive_new::new)]
#[non_exhaustive]
pub struct LookOptions {
    /// What to look at.
    pub at: LookAt,
    /// Whether to sign in first. Without this, that is done only if the page asks for it.
    #[new(default)]
    pub signed_in: bool,
    /// The window's size.
    #[new(default)]
    pub viewport: Option<Viewport>,
}

/// What a page offers. It is no verdict on the page.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct LookResult {
    /// The page, unless it could not be read.
    pub page: Option<Survey>,
    /// For each of its controls, the step that uses it.
    pub steps: Vec<String>,
    /// Whether it was seen signed in, so that a flow for it needs `requires_auth`.
    pub signed_in: bool,
    /// Its screenshot, relative to the project.
    pub screenshot: Option<String>,
    /// What a flow would fail for on it, and what else its writer should know.
    pub notes: Vec<String>,
    /// Why the page did not load, or the steps did not reach their end.
    pub obstacle: Option<Finding>,
}

impl LookResult {
    /// How the command ends.
    pub fn exit(&self) -> Exit {
        self.obstacle.as_ref().map_or(Exit::Proven, |finding| finding.rule.exit())
    }
}

impl Engine {
    /// Surveys a page of the live app, starting the app if it is down and the project says how.
    pub async fn look(&self, project: &Project, options: &LookOptions) -> Result<LookResult> {
        let mut command = CommandContext::new(self, project);
        let mut flow = read_flow(&mut command, &options.at)?;
        flow.viewport = options.viewport.or(flow.viewport);
        flow.requires_auth |= options.signed_in;
        let site = match &options.at {
            LookAt::Page(url) if url.contains("://") => {
                Site::Web(project.app_plan(Some(&address::base_of(url)), &command.bindings)?)
            }
            _ => project.site(None, &command.bindings)?,
        };
        let login_problems = command.load_login();
        let login_error = login_problems.into_iter().find(Diagnostic::is_error);
        let running = command.start_at(&site).await?;
        let context = RunContext { command: &command, app: &running.app };
        let result = self.unless_cancelled(look(context, &flow, &options.at, login_error)).await;
        running.stop(self).await.and(result)
    }
}

fn read_flow(command: &mut CommandContext<'_>, at: &LookAt) -> Result<Flow> {
    let project = command.project;
    let Parsed { value, mut problems } = match at {
        LookAt::Page(url) => {
            let text = json!({"steps": [{"action": "open", "url": url.replace('{', "%7B")}]}).to_string();
            flow::parse("_look", &Source::new("look", &text), &project.config, project)
        }
        LookAt::After(name) => {
            let in_suite = crate::project::yaml_file(&project.suite_dir.join(name));
            project.flow_at("_look", &in_suite.unwrap_or_else(|| project.root.join(name)))
        }
    };
    problems.extend(command.secrets.learn_config(&project.config, &mut command.bindings));
    problems.extend(value.iter().flat_map(|flow| command.secrets.learn_flow(flow, &mut command.bindings)));
    let problems: Vec<_> = problems.into_iter().map(|problem| command.secrets.publish(problem)).collect();
    let flow = value.filter(|_| !problems.iter().any(Diagnostic::is_error)).ok_or(Error::Input(problems.clone()))?;
    problems.iter().for_each(|problem| command.engine.emit(Event::ProblemFound(problem)));
    Ok(flow)
}

async fn look(
    context: RunContext<'_>,
    flow: &Flow,
    at: &LookAt,
    login_error: Option<Diagnostic>,
) -> Result<LookResult> {
    let signed_in = async || match &login_error {
        Some(error) => Err(Error::from(context.secrets.publish(error.clone()))),
        None => Ok(Entry::signed_in(context, None).await),
    };
    let (mut is_signed_in, mut notes) = (flow.requires_auth, Vec::new());
    let entry = if is_signed_in { signed_in().await? } else { Ok(Entry::Stranger) };
    let mut surveyed = match entry {
        Ok(entry) => runner::look(context, flow, entry).await,
        Err(finding) => PageSurvey { obstacle: Some(*finding), ..PageSurvey::default() },
    };
    let is_turned_away = surveyed.survey.as_ref().is_some_and(|page| {
        page.status == Some(401) || address::led_to_login(&surveyed.asked, &page.url, page.has_login_form)
    });
    // A flow's steps may have written, so they are not run again.
    if is_turned_away && !is_signed_in && matches!(at, LookAt::Page(_)) {
        match signed_in().await? {
            Ok(entry) => (surveyed, is_signed_in) = (runner::look(context, flow, entry).await, true),
            Err(finding) => {
                notes.push("this is the sign-in page, in place of the page that was asked for".to_owned());
                surveyed.obstacle = Some(*finding);
            }
        }
    }
    let redactor = surveyed.redactor.unwrap_or_else(|| context.secrets.redactor());
    let flashes = surveyed.flashes.iter().map(|text| excerpt(&redactor.redact(text), 200));
    notes.extend(flashes.map(|text| format!("\"{text}\" showed for a moment")));
    let faults = surveyed.faults.into_iter().take(8).map(|fault| fault.published(&redactor).reason());
    notes.extend(faults.map(|reason| format!("a flow would fail here: {reason}")));
    match surveyed.layout_faults {
        Some(faults) => {
            notes.extend(faults.iter().take(8).map(|fault| format!("layout: {}", fault.describe(&redactor))))
        }
        None => notes.extend(surveyed.survey.is_some().then(|| "the layout could not be inspected".to_owned())),
    }
    let path = context.evidence.results.join("look.png");
    let stored = surveyed.png.map(|png| context.evidence.prepare().and_then(|()| files::write(&path, png)));
    notes.extend(stored.iter().filter_map(|stored| stored.as_ref().err()).map(ToString::to_string));
    let page = surveyed.survey.map(|survey| uiproof_core::observation::survey::published(survey, &redactor));
    let mut obstacle = surveyed.obstacle.map(|finding| finding.published(&redactor));
    if let Some(finding) = &mut obstacle {
        // The one step of a page's look is no line of the user's.
        finding.location.take_if(|location| location.file == "look");
    }
    Ok(LookResult {
        steps: page.iter().flat_map(|page| &page.controls).map(starter::step).collect(),
        page,
        signed_in: is_signed_in,
        screenshot: stored.is_some_and(|stored| stored.is_ok()).then(|| context.project.name_of(&path)),
        notes,
        obstacle,
    })
}

fn list_controls(f: &mut Formatter<'_>, page: &Survey, steps: &[String]) -> fmt::Result {
    let origin = address::origin(&page.url).unwrap_or_default();
    let regions = [
        (Region::Dialog, "dialog"),
        (Region::Main, "controls"),
        (Region::Navigation, "navigation"),
        (Region::Footer, "footer"),
    ];
    for (region, title) in regions {
        let all: Vec<(&Control, _)> = page.controls.iter().zip(steps).filter(|(one, _)| one.region == region).collect();
        if all.is_empty() {
            continue;
        }
        writeln!(f, "{title}:")?;
        let (mut links, mut others, mut left_out) = (0, 0, 0);
        for (control, step) in all {
            let (count, max) =
                if control.role == Role::Link { (&mut links, MAX_LINKS) } else { (&mut others, MAX_CONTROLS) };
            *count += 1;
            match starter::remarks(control, &origin) {
                _ if *count > max => left_out += 1,
                remarks if remarks.is_empty() => writeln!(f, "  - {step}")?,
                remarks => writeln!(f, "  - {step}  # {remarks}")?,
            }
        }
        if left_out > 0 {
            writeln!(f, "  # and {left_out} more, which --json lists")?;
        }
    }
    if !page.on_hover.is_empty() {
        let names = page.on_hover.iter().map(|name| format!("\"{}\"", excerpt(name, 40))).join(", ");
        writeln!(f, "note: rows have transparent controls, which may show after a `hover` on the row's text: {names}")?;
    }
    if page.omitted > 0 {
        writeln!(f, "note: {} over the limit", counted(page.omitted, "more control"))
    } else {
        Ok(())
    }
}

impl Display for LookResult {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(page) = &self.page {
            let status = page.status.filter(|status| *status != 200).map(|status| format!(" ({status})"));
            writeln!(f, "page: {}{}", excerpt(&page.url, 300), status.unwrap_or_default())?;
            let rows = [
                ("title", &page.title, 200),
                ("headings", &page.headings.join(" | "), 400),
                ("text", &page.text, MAX_TEXT_CHARS),
            ];
            for (label, text, max) in rows.into_iter().filter(|(_, text, _)| !text.is_empty()) {
                writeln!(f, "{label}: {}", excerpt(text, max))?;
            }
            list_controls(f, page, &self.steps)?;
            if self.signed_in {
                writeln!(f, "note: seen signed in, so a flow for it needs `requires_auth: true`")?;
            }
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "note: {note}"))?;
        self.screenshot.iter().try_for_each(|path| writeln!(f, "screenshot: {path}"))?;
        if let Some(finding) = &self.obstacle {
            writeln!(f, "error: {}", finding.reason())?;
            finding.location.iter().try_for_each(|location| f.write_str(&location.snippet()))?;
            finding.causes.iter().try_for_each(|cause| writeln!(f, "  note: {cause}"))?;
            writeln!(f, "  next: {}", finding.rule.advice())?;
        }
        Ok(())
    }
}
