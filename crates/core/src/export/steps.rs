//! The statements of a spec's test: one for each step, and one for the effects.

use super::expression::{Expressions, list, object, string};
use super::{SpecOptions, Unexported};
use crate::flow::template::{Bindings, Template};
use crate::flow::{
    Action, ActionKind, Allowances, Button, Claim, CodeRule, DataCheck, DataSource, DomChange, EffectKind, Flow,
    Literal, ReadBack, ScrollTo, Step,
};
use crate::input::Span;
use crate::project::authentication::configured_credentials;
use crate::text::phrase::Matching;
use crate::text::quoting::Dialect;
use crate::text::{excerpt, file_name};

/// The body of a test, as it is written.
pub(super) struct Body<'a> {
    pub write: Expressions,
    pub lines: Vec<String>,
    pub unexported: Vec<Unexported>,
    pub witnesses: bool,
    pub options: &'a SpecOptions,
    /// Whose window is the current one, and whose have been opened. The default user's name is empty.
    pub user: Option<String>,
    pub users: Vec<String>,
}

fn partial(step: &Step) -> Option<String> {
    (step.matching == Matching::Substring).then(|| "true".to_owned())
}

impl Body<'_> {
    pub fn leave_out(&mut self, reason: &str, span: Option<&Span>) {
        let reason = excerpt(&self.write.withheld.redact(reason), 300);
        let place = span.map(Span::location).map(|at| format!("{}:{}", at.file, at.line));
        self.unexported.push(Unexported { reason, place });
    }

    pub fn allowances(&mut self, allow: &Allowances) -> [(&'static str, String); 2] {
        let errors = list(allow.browser_errors.iter().map(|part| self.write.constant(part)));
        [("allow", list(allow.rules.iter().map(|rule| string(rule.name())))), ("allowErrors", errors)]
    }

    /// Writes the steps of `flow` at `indexes`. Tells whether the flow can go on after them.
    pub fn steps(&mut self, flow: &Flow, indexes: std::ops::Range<usize>) -> bool {
        let is_dialog = |step: &&Step| step.action.kind() == ActionKind::Answer;
        for index in indexes {
            let (step, later) = (&flow.steps[index], &flow.steps[index + 1..]);
            if index == 0 {
                self.note_old_mail(flow);
            }
            let mut in_window = flow.steps[..index].iter().rev().take_while(|earlier| earlier.action.name() != "as");
            if step.action.needs_page() && in_window.all(|it| it.action.kind() == ActionKind::Setup) {
                // A user's window may have been left on a page.
                let unless_open = if flow.users().next().is_some() { "ui.visit ?? " } else { "" };
                self.lines.push(format!(r#"await ui.step("open the app", () => {unless_open}ui.open(""));"#));
            }
            // A dialog blocks the action that opens it, so its answer is planned ahead.
            if step.action.is_input_or_open() {
                later.iter().take_while(is_dialog).for_each(|dialog| self.plan_dialog(dialog));
            } else if is_dialog(&step) {
                let before = flow.steps[..index].iter().rfind(|step| !is_dialog(step));
                if !before.is_some_and(|step| step.action.is_input_or_open()) {
                    self.plan_dialog(step);
                }
                // The next action may be the one that opens it; the end of the flow checks.
                if later.iter().find(|step| !is_dialog(step)).is_some_and(|step| step.action.is_input_or_open()) {
                    continue;
                }
            }
            if let Action::As { user } = &step.action {
                if !self.act_as(user, step) {
                    return false;
                }
                continue;
            }
            let fallback = string(&format!("{}-step-{}", self.write.withheld.redact(&file_name(&flow.id)), index + 1));
            self.witness(step);
            let call = self.call(step, &fallback);
            self.statement(step, &call);
            let is_question = step.action.properties().question.is_some();
            if let Some(name) = step.screenshot.as_ref().filter(|_| !is_question) {
                let name = self.write.text(name);
                let call = self.helper("screenshot", [name]);
                self.lines.push(format!("await ui.step(\"screenshot\", () => {call});"));
            }
            // The later steps rely on a state that nobody has seen, and would fail for the wrong reason.
            if is_question && step.action.kind() == ActionKind::Wait {
                if let Some(next) = later.first() {
                    self.leave_out("the steps after an `llm-wait`", Some(&next.span));
                }
                return false;
            }
        }
        true
    }

    /// Goes to a user's window, and signs in there the first time. Tells whether the flow can go on.
    fn act_as(&mut self, user: &Template, step: &Step) -> bool {
        let (options, written) = (self.options, user.unbound());
        let is_default = configured_credentials(&options.config)[0].as_ref().is_some_and(|it| it.unbound() == written);
        let own = options.user_logins.iter().find(|(name, _)| *name == written).map(|(_, login)| login);
        let (name, login) = if is_default { (String::new(), options.login.as_ref()) } else { (written, own) };
        self.users.extend(self.user.clone());
        let is_new = !self.users.contains(&name);
        if is_new && !login.is_some_and(|login| is_default || login.uses_credentials) {
            self.leave_out("the steps from an `as` on, since no login flow signs in that user", Some(&step.span));
            return false;
        }
        let left = self.user.replace(name.clone()).map_or_else(|| "null".to_owned(), |name| string(&name));
        let call = self.helper("switchUser", [left, string(&name)]);
        self.statement(step, &call);
        let Some(login) = login.filter(|_| is_new) else { return true };
        let is_whole = self.steps(login, 0..login.steps.len());
        self.lines.push(r#"await ui.step("the login has worked", () => ui.signedIn());"#.to_owned());
        is_whole
    }

    fn note_old_mail(&mut self, flow: &Flow) {
        if let Some((_, mail)) = flow.first_mail() {
            let mailbox = self.write.text(&mail.mailbox);
            let call = self.helper("noteOldMail", [mailbox]);
            self.lines.push(format!("await ui.step(\"note the old mail\", () => {call});"));
        }
    }

    fn witness(&mut self, step: &Step) {
        let (target, purpose) = match &step.action {
            _ if !self.witnesses => return,
            Action::Click { target, .. } => (target, "point"),
            Action::Fill { target, .. } | Action::Type { target: Some(target), .. } => (target, "fill"),
            Action::Select { target, .. } => (target, "select"),
            Action::Check { target, .. } => (target, "check"),
            _ => return,
        };
        let target = self.write.target(target);
        let call = self.helper("witness", [target, string(purpose)]);
        let terms = if partial(step).is_some() { ", { partial: true }" } else { "" };
        self.lines.push(format!("await ui.step(\"selector witness\", () => {call}{terms});"));
    }

    fn plan_dialog(&mut self, step: &Step) {
        if let Action::Dialog { accept, value, expected } = &step.action {
            let (value, expected) = (self.write.maybe(value), self.write.maybe(expected));
            let answer = object([
                ("accept", Some(accept.to_string())),
                ("value", value),
                ("expected", expected),
                ("partial", partial(step)),
            ]);
            self.lines.push(format!("ui.dialogs.push({answer});"));
        }
    }

    fn statement(&mut self, step: &Step, call: &str) {
        let allowed = self.allowances(&step.allow).map(|(key, list)| (key, Some(list).filter(|list| list != "[]")));
        let timeout = ("timeout", step.timeout.map(|timeout| timeout.as_millis().to_string()));
        let terms = object([timeout, ("partial", partial(step))].into_iter().chain(allowed));
        let terms = if terms == "{}" { String::new() } else { format!(", {terms}") };
        let title = string(&self.title(&step.action));
        let kind = if step.action.is_input() { "input" } else { "step" };
        self.lines.push(format!("await ui.{kind}({title}, () => {call}{terms});"));
    }

    pub fn title(&self, action: &Action) -> String {
        excerpt(&self.write.withheld.redact(&action.title()), 160).replace('"', "'")
    }

    fn helper(&mut self, name: &'static str, arguments: impl IntoIterator<Item = String>) -> String {
        self.write.helpers.insert(name);
        format!("{name}(ui, {})", arguments.into_iter().collect::<Vec<_>>().join(", "))
    }

    /// The expression that carries `step` out. `fallback` names its screenshot if it does not.
    fn call(&mut self, step: &Step, fallback: &str) -> String {
        let w = &mut self.write;
        let (name, arguments) = match &step.action {
            Action::Open { url } => return format!("ui.open({})", w.text(url)),
            Action::Reload => return "ui.reload()".to_owned(),
            Action::Travel { forward } => ("travel", vec![string(if *forward { "goForward" } else { "goBack" })]),
            Action::Advance { by } => ("advance", vec![by.as_millis().to_string()]),
            Action::Mock(mock) => ("mock", vec![w.mock(mock)]),
            // `act_as` writes it, with the login after it.
            Action::As { .. } => return String::new(),
            Action::Remember { target, name } => ("remember", vec![w.target(target), string(name)]),
            Action::AssertTitle { expected } => ("expectTitle", vec![w.text(expected)]),
            Action::AssertOrder { expected, target } => {
                ("expectOrder", vec![w.texts(expected), w.maybe_target(target)])
            }
            Action::AssertStorage(check) => {
                let exists = ("exists", Some(check.exists.to_string()));
                let wanted =
                    object([exists, ("equals", w.maybe(&check.equals)), ("contains", w.maybe(&check.contains))]);
                ("expectStored", vec![string(check.storage.name()), w.text(&check.key), wanted])
            }
            Action::AssertRequest(check) => {
                let count = check.count.map_or_else(|| "null".to_owned(), |count| count.to_string());
                ("expectRequest", vec![w.text(&check.request), count, self.claims(&check.expect)])
            }
            Action::Wait { duration } => return format!("ui.page.waitForTimeout({})", duration.as_millis()),
            Action::Viewport { size } => {
                return format!("ui.page.setViewportSize({{ width: {}, height: {} }})", size.width, size.height);
            }
            Action::Dialog { .. } => return "ui.until(() => ui.requireDialogs())".to_owned(),
            Action::Click { target, button, count, position } => {
                let button = match button {
                    Button::Left => None,
                    Button::Middle => Some(string("middle")),
                    Button::Right => Some(string("right")),
                };
                let how = object([
                    ("button", button),
                    ("clickCount", (*count > 1).then(|| count.to_string())),
                    ("position", position.map(|at| format!("{{ x: {}, y: {} }}", at.x, at.y))),
                ]);
                ("click", [w.target(target)].into_iter().chain((how != "{}").then_some(how)).collect())
            }
            Action::Hover { target } => ("hover", vec![w.target(target)]),
            Action::Fill { target, value } => ("fill", vec![w.target(target), w.text(value)]),
            Action::Type { target, value } => ("typeText", vec![w.maybe_target(target), w.text(value)]),
            Action::Press { target, key } => ("press", vec![w.maybe_target(target), w.text(key)]),
            Action::Select { target, options } => ("select", vec![w.target(target), w.texts(options)]),
            Action::Check { target, checked } => ("setChecked", vec![w.target(target), checked.to_string()]),
            Action::Upload { target, files } => ("upload", vec![w.target(target), w.texts(files)]),
            Action::Drag { target, to, hold } => {
                let hold = (!hold.is_zero()).then(|| hold.as_millis().to_string());
                ("drag", [w.target(target), w.target(to)].into_iter().chain(hold).collect())
            }
            Action::Scroll { target, to } => {
                let to = match to {
                    ScrollTo::Target => string("target"),
                    ScrollTo::Top => string("top"),
                    ScrollTo::Bottom => string("bottom"),
                    ScrollTo::By(pixels) => pixels.to_string(),
                };
                ("scroll", vec![w.maybe_target(target), to])
            }
            Action::Download { target, filename, contains } => {
                let wanted = object([("filename", w.maybe(filename)), ("contains", w.maybe(contains))]);
                ("download", vec![w.maybe_target(target), wanted])
            }
            Action::Tab { to, close } => {
                let to = w.maybe(to).unwrap_or_else(|| string(if *close { "last" } else { "new" }));
                ("switchTab", [to].into_iter().chain(close.then(|| "{ close: true }".to_owned())).collect())
            }
            Action::Eval { js, expected } => {
                ("evaluate", [w.code(Dialect::Script, js)].into_iter().chain(w.maybe(expected)).collect())
            }
            Action::AssertUrl { expected } => ("expectUrl", vec![w.text(expected)]),
            Action::AssertText { expected, target } => {
                let target = target.as_ref().map(|target| w.target(target));
                ("expectText", [w.text(expected)].into_iter().chain(target).collect())
            }
            Action::Assert { selector, expect, within } => {
                let within = within.as_ref().map(|within| w.selector(within));
                ("expectThat", [w.selector(selector), w.text(expect)].into_iter().chain(within).collect())
            }
            Action::Screenshot { filename } => {
                ("screenshot", vec![w.maybe(filename).unwrap_or_else(|| fallback.to_owned())])
            }
            Action::AssertScreenshot { filename, mask, threshold } => {
                let masks = list(mask.iter().map(|mask| w.selector(mask)));
                ("expectScreenshot", vec![w.text(filename), masks, threshold.to_string()])
            }
            Action::AssertLayout { widths, ignore } => {
                let request = [
                    ("minWidth", Some(widths.start().to_string())),
                    ("maxWidth", Some(widths.end().to_string())),
                    ("ignore", Some(list(ignore.iter().map(|selector| w.selector(selector))))),
                ];
                ("expectLayout", vec![object(request)])
            }
            Action::AssertAccessible(request) => {
                let request = [
                    ("within", request.within.as_ref().map(|within| w.selector(within))),
                    ("ignore", Some(list(request.ignore.iter().map(|selector| w.selector(selector))))),
                    ("skip", Some(w.texts(&request.skip))),
                ];
                ("expectAccessible", vec![object(request)])
            }
            Action::Mail(mail) => {
                let code = mail.code.as_ref().map(|rule| match rule {
                    CodeRule::Guess => "true".to_owned(),
                    CodeRule::Pattern(pattern) => string(pattern.as_str()),
                });
                let wanted = [
                    ("to", Some(w.text(&mail.to))),
                    ("subject", w.maybe(&mail.subject)),
                    ("contains", w.maybe(&mail.contains)),
                    ("follow", (!mail.follow.is_empty()).then(|| w.texts(&mail.follow))),
                    ("code", code),
                ];
                ("expectMail", vec![object(wanted)])
            }
            Action::ReadBack(read_back) => ("readBack", self.read_back(read_back)),
            Action::LlmCheck(question) | Action::LlmWait(question) => {
                let name = w.maybe(&step.screenshot).unwrap_or_else(|| fallback.to_owned());
                let criteria: Vec<_> = question.criteria.iter().map(|criterion| criterion.unbound()).collect();
                self.leave_out(&format!("a question for a judge: {}", criteria.join("; ")), Some(&step.span));
                ("screenshot", vec![name])
            }
        };
        self.helper(name, arguments)
    }

    fn read_back(&mut self, read_back: &ReadBack) -> Vec<String> {
        // Beside checks that code makes, the readings are only for the `judge` command.
        if let Some(shown) = read_back.shown.first().filter(|_| read_back.expect.is_empty()) {
            self.leave_out(&format!("a value for a judge to read: {}", shown.what), Some(shown.path.span()));
        }
        let w = &mut self.write;
        let source = match &read_back.source {
            DataSource::Http { url, headers } => {
                let names: Vec<_> = headers.iter().map(|(name, _)| w.label(name)).collect();
                let headers = names.iter().zip(headers).map(|(name, (_, value))| (name.as_str(), Some(w.text(value))));
                let headers = object(headers);
                object([("http", Some(w.text(url))), ("headers", Some(headers))])
            }
            DataSource::Command(command) => object([("command", Some(w.code(Dialect::Shell, command)))]),
            DataSource::Sqlite { file, query } => {
                object([("sqlite", Some(w.text(file))), ("query", Some(w.code(Dialect::Sql, query)))])
            }
        };
        vec![source, self.claims(&read_back.expect)]
    }

    fn claims(&mut self, claims: &[DataCheck]) -> String {
        let w = &mut self.write;
        let claims = claims.iter().map(|check| {
            let (key, value) = match &check.claim {
                Claim::Equals(Literal::Scalar(value)) => ("equals", w.text(value)),
                Claim::Equals(Literal::Json(value)) => ("equalsJson", w.constant(&value.to_string())),
                Claim::Contains(part) => ("contains", w.text(part)),
                Claim::Count(count) => ("count", count.to_string()),
                Claim::Exists(exists) => ("exists", exists.to_string()),
                Claim::CountOf(selector) => ("countOf", w.selector(selector)),
                Claim::TextOf(selector) => ("textOf", w.selector(selector)),
            };
            object([("path", Some(w.selector(&check.path))), (key, Some(value))])
        });
        list(claims)
    }

    /// Declares the effects of `flow`, which must come before its first step.
    pub fn effects(&mut self, flow: &Flow) {
        let env: Vec<_> = flow.env.iter().map(|(name, _)| name.clone()).collect();
        let mut declared = Vec::new();
        for effect in &flow.effects {
            let Some(kind) = effect.resolve(&Bindings::default()) else {
                self.leave_out(&format!("an effect that cannot be read; {}", effect.example()), Some(effect.span()));
                continue;
            };
            let (kind, fields) = match kind {
                EffectKind::Request { method, url, status } => {
                    let status = status.map(|status| status.to_string());
                    ("request", vec![("method", method), ("url", Some(url)), ("status", status)])
                }
                EffectKind::Dom { text, selector, change } => {
                    let kind = match change {
                        DomChange::Appears => "appears",
                        DomChange::Disappears => "disappears",
                        DomChange::Changes => "changes",
                    };
                    (kind, vec![("text", text), ("selector", selector)])
                }
                EffectKind::Url(url) => ("url", vec![("url", Some(url))]),
                EffectKind::Console(text) => ("console", vec![("text", Some(text))]),
            };
            let fields = fields.into_iter().map(|(key, text)| (key, text.map(|text| self.write.unbound(&text, &env))));
            declared.push(format!("  {},", object([("kind", Some(string(kind)))].into_iter().chain(fields))));
        }
        if !declared.is_empty() {
            let has_inputs = flow.steps.iter().any(|step| step.action.is_input());
            self.write.helpers.insert("expectEffects");
            self.lines.push(format!("expectEffects(ui, {{ hasInputs: {has_inputs} }}, ["));
            self.lines.extend(declared.into_iter().chain(["]);".to_owned()]));
        }
    }
}
