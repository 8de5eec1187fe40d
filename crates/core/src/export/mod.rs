//! Flows as specs that stock Playwright Test runs. Start at [`playwright_spec`].
//!
//! ```
//! use uiproof_core::export::{SpecOptions, playwright_spec};
//! use uiproof_core::{flow::{self, NoIncludes}, input::Source, project::config::Config};
//!
//! let source = Source::new("cart.yaml", "steps: [{action: assert_text, expected: Your cart}]");
//! let flow = flow::parse("cart", &source, &Config::default(), &NoIncludes).value.unwrap();
//! let mut options = SpecOptions::default();
//! options.base_url = Some("http://localhost:3000".into());
//! let spec = playwright_spec(&flow, &options);
//! assert!(spec.text.contains(r#"expectText(ui, "Your cart")"#) && spec.unexported.is_empty());
//! ```

mod expression;
mod header;
mod runtime;
mod secrets;
mod state;
mod steps;
#[cfg(test)]
mod tests;

use std::fmt;
use std::time::Duration;

use url::Url;

use crate::flow::Flow;
use crate::project::config::Config;
use crate::redact::Redactor;
use expression::{Expressions, list, string};
use secrets::Withheld;
use steps::Body;

/// The variable that overrides a spec's base URL.
pub const BASE_URL_VARIABLE: &str = "UIPROOF_BASE_URL";

/// The variable that names a storage-state file, for a spec that needs a login and has no login flow.
pub const STORAGE_STATE_VARIABLE: &str = "UIPROOF_STORAGE_STATE";

/// In every file that is exported. A file without it is someone's own.
pub const SIGNATURE: &str = "written by uiproof";

/// What a test gets beyond its flow's limit, for starting the browser and for the rules at the end.
const MARGIN: Duration = Duration::from_secs(15);

/// How a spec finds the element that a target means.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum SelectorStrategy {
    /// Test ids first. A control without one is still found, and noted in the test's annotations.
    Strict,
    /// Roles, labels and text first.
    #[default]
    Flexible,
}

/// What a spec needs to know beside its flow.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct SpecOptions {
    /// How targets are found.
    pub selectors: SelectorStrategy,
    /// The address of the app. [`BASE_URL_VARIABLE`] overrides it, and Playwright's `baseURL` stands in for it.
    pub base_url: Option<String>,
    /// The header's `@component`; the flow's name by default.
    pub component: Option<String>,
    /// The header's `@location`: the source file under test.
    pub location: Option<String>,
    /// The header's `@generated-at`.
    pub generated_at: Option<String>,
    /// Where screenshots go, relative to the project; `ai-tmp/verification/screenshots` by default.
    pub screenshot_dir: Option<String>,
    /// The way from the spec's folder to the project, such as `../..`; Playwright's working directory by default.
    pub project_root: Option<String>,
    /// The suite's folder, relative to the project, where uploads are looked for too; `visual-tests` by default.
    pub suite_dir: Option<String>,
    /// The flow that signs in, for a flow with `requires_auth`.
    pub login: Option<Flow>,
    /// The same flow for each of the config's `users` that an `as` step names.
    pub user_logins: Vec<(String, Flow)>,
    /// The config that the flow was parsed with: its credentials to withhold, allowances, origins and limits.
    pub config: Config,
    /// More secrets to withhold, such as what a run has typed into password fields.
    pub secrets: Redactor,
    /// Whether each action is preceded by assertions that its control is visible and enabled.
    pub witnesses: bool,
    /// How the spec imports the file of [`shared_helpers`], such as `./helpers`. Without it, the spec holds its own.
    pub helpers: Option<String>,
}

/// A `.spec.ts` file.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Spec {
    /// Its text.
    pub text: String,
    /// What it cannot check. With any, its test ends as `fixme` and never passes.
    pub unexported: Vec<Unexported>,
    /// The environment variables that it needs, those for withheld secrets included.
    pub env: Vec<String>,
}

/// A part of a flow that a spec cannot check.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Unexported {
    /// What it is.
    pub reason: String,
    /// Its file and line.
    pub place: Option<String>,
}

impl fmt::Display for Unexported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)?;
        self.place.iter().try_for_each(|place| write!(f, " ({place})"))
    }
}

/// `flow` as a spec that needs only `@playwright/test`.
pub fn playwright_spec(flow: &Flow, options: &SpecOptions) -> Spec {
    let write = Expressions::new(Withheld::of(flow, options));
    let mut body = Body {
        write,
        lines: Vec::new(),
        unexported: Vec::new(),
        witnesses: options.witnesses,
        options,
        users: Vec::new(),
        user: None,
    };
    let login = options.login.as_ref().filter(|_| flow.requires_auth);
    let mut uses = body.write.context_options(&flow.state);
    let viewport = flow.viewport.or(flow.state.device.is_none().then_some(options.config.viewport));
    uses.extend(viewport.map(|size| format!("viewport: {{ width: {}, height: {} }}", size.width, size.height)));
    let mut uses = uses.join(", ");
    let logins = flow.users().filter_map(|_| options.login.as_ref()).chain(login);
    let limit =
        logins.chain([flow]).map(|flow| flow.time_limit(options.config.flow_timeout)).sum::<Duration>() + MARGIN;
    body.lines.push(format!("test.setTimeout({});", limit.as_millis()));
    if flow.deprecated {
        body.lines.push(r#"test.skip(true, "the flow is deprecated");"#.to_owned());
    }
    if flow.requires_auth && login.is_none() {
        let reason = format!("the login, which no flow describes; set {STORAGE_STATE_VARIABLE} to a saved one");
        uses.push_str(&format!(", storageState: process.env.{STORAGE_STATE_VARIABLE}"));
        body.lines.push(format!("test.fixme(!process.env.{STORAGE_STATE_VARIABLE}, {});", string(&reason)));
        body.leave_out(&reason, None);
    }
    let remediable = body.unexported.len();
    watch(&mut body, flow, options);
    if let Some(reset) = options.config.reset.as_ref().filter(|_| flow.may_write()) {
        body.write.helpers.insert("resetApp");
        let [command, folder] = [&reset.command, &reset.root].map(|text| body.write.constant(text));
        body.lines.push(format!("await ui.step(\"reset the app\", () => resetApp(ui, {command}, {folder}));"));
    }
    if let Some(state) = body.write.start_state(&flow.state) {
        body.write.helpers.insert("startIn");
        body.lines.push(format!("await startIn(ui, {state});"));
    }
    write_steps(&mut body, flow, login);
    if let reasons @ [_, ..] = &body.unexported[remediable..] {
        let reasons: Vec<_> = reasons.iter().map(ToString::to_string).collect();
        body.lines
            .push(format!("test.fixme(true, {});", body.write.label(&format!("not checked: {}", reasons.join("; ")))));
    }

    let (imports, helpers) = match &options.helpers {
        Some(path) => {
            let names = body.write.helpers.iter().copied().collect::<Vec<_>>().join(", ");
            let own = format!("import {{ {names} }} from {};", string(path));
            (format!("import {{ test }} from \"@playwright/test\";\n{own}\n"), String::new())
        }
        None => (String::new(), format!("\n{HELPERS}\n{}", runtime::code())),
    };
    let group = body.write.label(&format!("{} verification", options.component.as_ref().unwrap_or(&flow.name)));
    let statements: String = body.lines.iter().map(|line| format!("    {line}").trim_end().to_owned() + "\n").collect();
    let text = [
        preamble(),
        header::header(flow, options, &body),
        imports,
        format!("\ntest.describe({group}, () => {{\n  test.use({{ {uses} }});\n\n"),
        format!(
            "  test({}, async ({{ page, baseURL }}) => {{\n{statements}  }});\n}});\n",
            body.write.label(&flow.name)
        ),
        helpers,
    ];
    Spec { text: text.concat(), unexported: body.unexported, env: body.write.env.into_iter().collect() }
}

/// The file that specs with [`SpecOptions::helpers`] import. It is the same for every project.
pub fn shared_helpers() -> String {
    preamble() + &runtime::code()
}

const HELPERS: &str = "// ═══ HELPERS ═══";

/// A project's compiler and linter have settings of their own, and may not know Playwright's types.
fn preamble() -> String {
    format!(
        "/* eslint-disable */\n// @ts-nocheck\n// This file is {SIGNATURE}. Change the flow and export it again, rather than this file.\n"
    )
}

/// The statement that starts listening to the browser, with the spec's settings.
fn watch(body: &mut Body<'_>, flow: &Flow, options: &SpecOptions) {
    let config = &options.config;
    let is_public = |url: &&String| {
        body.write.withheld.redact(url) == **url && Url::parse(url).is_ok_and(|url| url.password().is_none())
    };
    let base_url = options.base_url.as_ref().filter(is_public).map_or_else(|| "baseURL".to_owned(), |url| string(url));
    let selectors = match options.selectors {
        SelectorStrategy::Strict => "strict",
        SelectorStrategy::Flexible => "flexible",
    };
    let mut path = |path: &Option<String>, default: &str| body.write.constant(path.as_deref().unwrap_or(default));
    let settings = [
        ("baseUrl", format!("process.env.{BASE_URL_VARIABLE} || {base_url}")),
        ("selectors", string(selectors)),
        ("timeout", config.step_timeout.as_millis().to_string()),
        ("root", options.project_root.as_deref().map_or_else(|| "null".to_owned(), string)),
        ("suite", path(&options.suite_dir, "visual-tests")),
        ("screenshots", path(&options.screenshot_dir, "ai-tmp/verification/screenshots")),
        ("report", path(&config.report_path, "visual-tests/_results/report.md")),
        ("origins", list(config.origins.iter().map(|origin| body.write.constant(origin)))),
    ];
    let settings = settings.into_iter().chain(body.allowances(&config.allow.with(&flow.allow)));
    body.lines.push("const ui = await Ui.watch(page, {".to_owned());
    body.lines.extend(settings.map(|(key, value)| format!("  {key}: {value},")).chain(["});".to_owned()]));
}

fn write_steps(body: &mut Body<'_>, flow: &Flow, login: Option<&Flow>) {
    let heading = |body: &mut Body<'_>, title: &str| body.lines.extend([String::new(), format!("// ═══ {title} ═══")]);
    heading(body, "PREREQUISITES");
    if let Some(login) = login {
        if !body.steps(login, 0..login.steps.len()) {
            return;
        }
        body.lines.push(r#"await ui.step("the login has worked", () => ui.signedIn());"#.to_owned());
    }
    body.user = flow.requires_auth.then(String::new);
    body.effects(flow);
    let first_check = flow.steps.iter().position(|step| step.action.properties().is_check).unwrap_or(flow.steps.len());
    body.steps(flow, 0..first_check);
    heading(body, "FEATURE ASSERTIONS");
    if body.steps(flow, first_check..flow.steps.len()) {
        body.lines.push("await ui.end();".to_owned());
    }
}
