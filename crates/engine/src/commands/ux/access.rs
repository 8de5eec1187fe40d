//! What a run needs before it can look at the site: the user's flow, the secrets and the login.

use uiproof_core::flow::Script;
use uiproof_core::observation::survey::Page;
use uiproof_core::text::mentions;
use uiproof_probe::App;
use uiproof_strategy::explore::crawl::address_of;
use uiproof_strategy::explore::{login_steps, sign_in_prefix};

use super::{Intake, Run, Stop};
use crate::commands::prelude::*;
use crate::runner::crawl::{Bounds, crawl};
use crate::runner::login;

/// Messages of `console.error` that speak to developers, and say nothing of whether a person can do a task.
const CHATTER: [&str; 4] = ["slow", "performance", "deprecated", "warning:"];
pub(super) const LOGIN_FILE: &str = "flows/_login.yaml";

/// The flow that the user has given.
pub(super) struct Written {
    pub flow: Flow,
    pub script: Script,
}

/// The variable that stands for a password which is written out in step `index`.
fn variable(index: usize) -> String {
    format!("UIPROOF_STEP_{}", index + 1)
}

impl Written {
    fn typed(&self) -> impl Iterator<Item = (usize, String)> {
        let typed = |(index, step): (usize, &flow::Step)| {
            Some((index, step.action.properties().typed.filter(|value| value.is_constant())?.unbound()))
        };
        self.flow.steps.iter().enumerate().filter_map(typed)
    }

    /// Its script, with a variable in place of each password that is known so far.
    pub fn withheld(&self, secrets: &Secrets) -> Script {
        let mut script = self.script.clone();
        for (index, value) in self.typed() {
            let line = &mut script.steps[index];
            let is_secret = secrets.redact(&value) != value || mentions(line.text("target"), "password");
            if is_secret && !value.is_empty() && !line.text("value").contains("{credentials.") {
                line.0.insert("value".to_owned(), format!("${{{}}}", variable(index)).into());
            }
        }
        accept_chatter(&mut script);
        script
    }
}

pub(super) fn accept_chatter(script: &mut Script) {
    let own =
        script.keys.remove("allow_browser_errors").map(|own| own.as_array().cloned().unwrap_or_else(|| vec![own]));
    let all = [own.unwrap_or_default(), CHATTER.map(Into::into).to_vec()].concat();
    script.keys.insert("allow_browser_errors".to_owned(), all.into());
}

/// Reads the user's flow and all that the project says about signing in, and learns their secrets.
pub(super) fn prepare(command: &mut CommandContext<'_>, intake: &Intake) -> Result<Option<Written>> {
    let project = command.project;
    if let Some(name) = &intake.credentials {
        let password = std::env::var(name).unwrap_or_default();
        command.secrets.add(&password, &format!("${{{name}}}"));
        command.bindings.env.insert(name.clone(), password);
    }
    let mut problems =
        [project.problems.clone(), command.secrets.learn_config(&project.config, &mut command.bindings)].concat();
    let mut written = None;
    if let Some(path) = &intake.flow {
        let source = project.source(path)?;
        let parsed = flow::parse("flow-1", &source, &project.config, project);
        problems.extend(parsed.problems);
        if let Some(flow) = parsed.value {
            problems.extend(command.secrets.learn_flow(&flow, &mut command.bindings));
            let offline = flow
                .state
                .own_keys
                .iter()
                .filter(|(key, _)| *key == "offline" && flow.state.offline)
                .map(|(_, span)| span);
            let refuse = |span| {
                Diagnostic::error("`ux` never mocks").at(span).help("remove this, or run the flow with `uiproof run`")
            };
            problems.extend(flow.mocks().map(|mock| mock.url.span()).chain(offline).map(refuse));
            let script = Script::of(&source, project).filter(|script| script.steps.len() == flow.steps.len());
            let unusable = || Diagnostic::error(format!("{} cannot be taken apart into steps", source.name()));
            written = Some(Written { flow, script: script.ok_or_else(unusable)? });
        }
    }
    command.bindings.env.extend(written.iter().flat_map(Written::typed).map(|(index, value)| (variable(index), value)));
    let of_login = command.load_login();
    if intake.credentials.is_some() || written.as_ref().is_some_and(|written| written.flow.requires_auth) {
        problems.extend(of_login);
    }
    let password = intake.credentials.as_ref().and_then(|name| command.bindings.env.get(name));
    command.login.use_account(intake.username.as_deref(), password.map(String::as_str));
    let problems: Vec<_> = problems.into_iter().map(|problem| command.secrets.publish(problem)).collect();
    if problems.iter().any(Diagnostic::is_error) {
        return Err(Error::Input(problems));
    }
    problems.iter().for_each(|problem| command.engine.emit(Event::ProblemFound(problem)));
    Ok(written)
}

/// The first page that asks a stranger to sign in.
async fn login_page(context: RunContext<'_>, starts: Vec<String>) -> Result<Option<Page>> {
    let look = async |starts: Vec<String>| {
        let bounds = Bounds { max_pages: starts.len(), starts, time: Duration::from_secs(20), ..Bounds::default() };
        crawl(context, Entry::Stranger, &bounds).await
    };
    let mut pages = look(starts).await?.pages;
    if !pages.iter().any(|page| page.survey.has_login_form) {
        let links = pages.iter().flat_map(|page| &page.survey.controls).filter_map(|link| link.href.clone());
        pages = look(links.filter(|href| address::is_login(href)).take(1).collect()).await?.pages;
    }
    let is_own = |page: &Page| address::origin(&page.survey.url) == address::origin(&context.app.base_url);
    let page = pages.into_iter().find(|page| page.survey.has_login_form && is_own(page));
    // Asked for by its own address, it is not taken for a page that was out of reach.
    Ok(page.map(|page| Page { address: address_of(&page.survey.url, &context.app.base_url), ..page }))
}

/// Signs in, if the persona does. Tells whether flows start signed in.
///
/// The login is made a flow where that can be done, so that the specs and a kept suite can sign in too.
pub(super) async fn sign_in(
    command: &mut CommandContext<'_>,
    app: &App,
    run: &Run<'_>,
    written: Option<&Written>,
) -> Result<bool, Stop> {
    let own_login = written.filter(|written| !written.flow.requires_auth);
    let own_login = own_login.and_then(|written| sign_in_prefix(&written.withheld(&command.secrets)));
    let is_needed = run.intake.credentials.is_some() || written.is_some_and(|written| written.flow.requires_auth);
    if !is_needed && own_login.is_none() {
        return Ok(false);
    }
    let mut script = own_login;
    if let Some(name) = run.intake.credentials.as_ref().filter(|_| script.is_none() && command.login.is_undescribed()) {
        let first = written.and_then(|written| written.flow.opened().next()).map(|url| url.render(&command.bindings));
        let page = login_page(RunContext { command, app }, ["/".to_owned()].into_iter().chain(first).collect()).await?;
        let user = command.login.user().filter(|user| !user.contains('{'));
        script = page.and_then(|page| login_steps(&page, user, &format!("${{{name}}}")));
    }
    if let Some(script) = script {
        let name = run.store.write_clean(LOGIN_FILE, &run.store.manifest(&script))?;
        let source = Source::new(name, &script.to_yaml());
        command.login.flow = flow::parse("login", &source, &command.project.config, command.project).value;
    }
    match command.engine.cancel.run_until_cancelled(login::current(RunContext { command, app }, None)).await {
        None => Err(Error::Interrupted.into()),
        Some(Ok(_)) => Ok(true),
        // The literal flow will meet with the same failure, and say what it is.
        Some(Err(finding)) if !is_needed && finding.rule != Rule::BrowserFailed => Ok(false),
        Some(Err(finding)) => Err(Stop::of(&finding)),
    }
}
