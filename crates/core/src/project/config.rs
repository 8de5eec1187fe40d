//! A project's settings: `_config.yaml`, with the gaps filled from `project.json`.

use std::rc::Rc;

use globset::GlobSet;
use url::Url;

use crate::flow::template::{Scope, Template};
use crate::flow::{ALLOW, Allowances, STATE, StartState, Viewport};
use crate::judging::{self, JudgeSettings};
use crate::prelude::*;

const APP: Shape = &[
    Key::text("start", "A shell command. `{port}` becomes a free port, which `$PORT` holds too.").checks(),
    Key::text("reset", "A shell command that restores the app's data. It runs before each flow that may write.")
        .checks(),
    Key::text("root", "The folder that `start` and `reset` run in."),
    Key::text("healthcheck", "A path that answers below 500 once the app is ready."),
    Key::new("startup_timeout_ms", Kind::Duration, "How long to wait for that. 30000 by default.")
        .or(&["startup_timeout"]),
    Key::text("build_stamp", "A path whose response must name the checked-out commit, to rule out a stale build.")
        .checks(),
    Key::text("type", "The kind of app. Not used."),
];

const VERIFY: Shape = &[
    Key::new("ignore", Kind::Texts, "Globs of files that need no proof.").checks(),
    Key::new("compare", Kind::Flag, "`false` skips the comparison with the base.").checks(),
];

pub(crate) const KEYS: Shape = &[
    Key::text("base_url", "The address of the app. It may contain `{port}`."),
    Key::new("app", Kind::Object(APP), "How to start the app if it is down."),
    Key::new("credentials", Kind::Any, "`username`, `password` and others, for `{credentials.NAME}`."),
    Key::new("users", Kind::Any, "More accounts for `as` steps: each name with `username` and `password`.").checks(),
    Key::new("data", Kind::Any, "Values for `{data.NAME}` in every flow.").or(&["test_data"]),
    Key::text("mailpit_url", "Mailpit's address, for `mail` steps. It may contain `user:password@`.").checks(),
    Key::text("screenshots_dir", "Where screenshots go, relative to the project."),
    Key::text("report_path", "Where the Markdown report goes, relative to the project."),
    Key::new("verify", Kind::Object(VERIFY), "What `verify` asks of a change.").checks(),
    Key::text("default_branch", "The branch that `verify` compares with, if git cannot tell."),
    Key::text("test_dir", "A folder for exported Playwright specs. It turns on the export in `verify`."),
    Key::new("origins", Kind::Texts, "Other origins that belong to the app, such as its API or its CDN.").checks(),
    Key::new("timeout", Kind::Duration, "The time limit for a flow, plus its steps' own waits. 60s by default."),
    Key::new("step_timeout", Kind::Duration, "How long a step waits. 5s by default."),
    Key::text("viewport", "The window's size. 1280x720 by default."),
    Key::new("workers", Kind::Number, "How many flows run at once. By default one for each core, from 2 to 6."),
    Key::new("judge", Kind::Object(judging::KEYS), "Who answers questions about screens.").checks(),
    Key::text("version", "The version of the config format: 1 or 2."),
    Key::text("build_command", "ShipGuard's. Not used."),
    Key::text("agent_browser_path", "ShipGuard's. Not used."),
    Key::new("crawl", Kind::Any, "ShipGuard's. Not used."),
    Key::new("profiles", Kind::Any, "ShipGuard's. Not used."),
];

/// How to start the app.
#[derive(Debug, Clone, PartialEq, Eq, derive_new::new)]
pub struct AppStart {
    /// A shell command. `{port}` in it stands for the port to listen on.
    #[new(into)]
    pub command: String,
    /// The folder to run it in, relative to the project.
    #[new(into)]
    pub root: String,
}

/// The config's `verify`.
#[derive(Debug, Clone, smart_default::SmartDefault)]
#[non_exhaustive]
pub struct VerifyConfig {
    /// The files that need no proof.
    #[default(GlobSet::empty())]
    pub ignore: GlobSet,
    /// Whether a change is compared with its base.
    #[default = true]
    pub compares: bool,
}

/// A project's settings.
#[derive(Debug, Clone, smart_default::SmartDefault)]
pub struct Config {
    /// The address of the app, as written.
    pub base_url: Option<Template>,
    /// How to start the app if it is down.
    pub start: Option<AppStart>,
    /// The command that restores the app's data.
    pub reset: Option<AppStart>,
    /// The state that every browser starts in.
    pub state: StartState,
    /// The environment variables that this state names, with the first place of each.
    pub state_env: Vec<(String, Span)>,
    /// The path or address that tells whether the app is ready.
    pub healthcheck: Option<String>,
    /// How long the app may take to get ready.
    #[default(Duration::from_secs(30))]
    pub startup_timeout: Duration,
    /// A path whose answer names the commit that the app was built from.
    pub build_stamp: Option<String>,
    /// The credentials other than the user's name, by key. Those of `users` are under keys such as `users.bob.password`.
    pub secrets: Vec<(String, Template)>,
    /// Where screenshots go, relative to the project.
    pub screenshots_dir: Option<String>,
    /// Where the Markdown report goes, relative to the project.
    pub report_path: Option<String>,
    /// What `verify` asks of a change.
    pub verify: VerifyConfig,
    /// The branch that changes are compared with.
    pub default_branch: Option<String>,
    /// The folder that `verify` exports specs to, relative to the project.
    pub test_dir: Option<String>,
    /// Other origins that belong to the app.
    pub origins: Vec<String>,
    /// The limit for a flow that names none.
    #[default(Duration::from_secs(60))]
    pub flow_timeout: Duration,
    /// How long a step waits for what it needs.
    #[default(Duration::from_secs(5))]
    pub step_timeout: Duration,
    /// The window's size.
    pub viewport: Viewport,
    /// How many flows run at once.
    pub workers: Option<usize>,
    /// The built-in rules that are lifted for every flow.
    pub allow: Allowances,
    /// Who answers questions about screens.
    pub judge: Option<JudgeSettings>,
    data: Option<Node>,
    credentials: Option<Node>,
    users: Option<Node>,
    mailpit_url: Option<Node>,
}

impl Config {
    /// Reads `_config.yaml`, and reports all its problems at once.
    pub fn parse(source: &Arc<Source>) -> Parsed<Self> {
        let root = match read_yaml(source) {
            Ok(root) if root.is_null() => return Parsed { value: Some(Self::default()), problems: Vec::new() },
            Ok(root) => root,
            Err(problem) => return problem.into(),
        };
        let problems = Problems::default();
        let config =
            Fields::read(&root, "the config", &[KEYS, STATE, ALLOW], &problems).map(|fields| Self::read(&fields));
        problems.finish(config)
    }

    pub(crate) fn read(fields: &Fields<'_>) -> Self {
        let (default, problems) = (Self::default(), fields.problems);
        fields.parsed("version", "1 or 2, or a newer uiproof", |text| {
            text.parse().ok().filter(|version: &f64| *version < 3.0)
        });
        let mapping = |name: &str| match fields.node(name) {
            Some(node) if node.entries().is_none() => {
                problems.refuse(&node.span, format!("`{name}` must be a mapping"), "write `key: value` pairs below it")
            }
            node => node.cloned(),
        };
        let app = fields.object("app");
        let app_text = |name| app.as_ref().and_then(|app| app.text(name));
        let origin = |node: &Node| match base_url(node.text()?) {
            Ok(url) => Some(Url::parse(&url).ok()?.origin().ascii_serialization()),
            Err(problem) => problems.refuse(&node.span, problem.message, "write it as in https://api.example.test"),
        };
        let mut config = Self {
            start: app_text("start").map(|command| AppStart::new(command, app_text("root").unwrap_or_default())),
            reset: app_text("reset").map(|command| AppStart::new(command, app_text("root").unwrap_or_default())),
            users: mapping("users"),
            healthcheck: app_text("healthcheck"),
            startup_timeout: app
                .as_ref()
                .and_then(|app| app.timeout("startup_timeout_ms"))
                .unwrap_or(default.startup_timeout),
            build_stamp: app_text("build_stamp"),
            screenshots_dir: fields.text("screenshots_dir"),
            report_path: fields.text("report_path"),
            verify: fields.object("verify").map_or(default.verify.clone(), |verify| VerifyConfig {
                ignore: crate::flow::globs(&verify, "ignore"),
                compares: verify.flag("compare").unwrap_or(true),
            }),
            default_branch: fields.text("default_branch"),
            test_dir: fields.parsed("test_dir", "a folder inside the project", crate::project::folder_inside),
            origins: fields.text_nodes("origins").into_iter().filter_map(origin).collect(),
            flow_timeout: fields.timeout("timeout").unwrap_or(default.flow_timeout),
            step_timeout: fields.timeout("step_timeout").unwrap_or(default.step_timeout),
            viewport: fields.parsed("viewport", Viewport::WANTED, Viewport::parse).unwrap_or_default(),
            workers: fields.parsed("workers", "a whole number from 1", |text| text.parse().ok().filter(|n| *n > 0)),
            allow: Allowances::read(fields),
            judge: fields.object("judge").and_then(|judge| JudgeSettings::read(&judge)),
            data: mapping("data"),
            credentials: mapping("credentials"),
            mailpit_url: fields.text_node("mailpit_url").cloned(),
            ..default
        };
        let scope = config.scope(None, problems);
        let state = config.state.with(fields, &scope);
        let state_env = scope.env_named();
        let base = fields.text_node("base_url").filter(|node| node.filled().is_some()).map(|node| scope.template(node));
        if let Some(base) = base.as_ref().filter(|base| base.is_constant()) {
            let written = base.unbound();
            if let Err(problem) = base_url(&written) {
                problems.report(base.span(), problem);
            } else if written.contains("{port}") && config.start.is_none() {
                problems.refuse::<()>(
                    base.span(),
                    "`{port}` has no value without `app.start`",
                    "write the port, or add `app.start`",
                );
            }
        }
        let is_secret = |key: &str| {
            !["user", "mail", "login", "name"].iter().any(|public| key.to_lowercase().contains(public))
                || key.to_lowercase().contains("pass")
        };
        let mut secrets = Vec::new();
        let mut unread: Vec<_> = config.credentials.iter().map(|node| (String::new(), node)).collect();
        for (name, account) in config.users.iter().filter_map(Node::entries).flatten() {
            if username_in(account).is_none() {
                let message = format!("the user `{}` needs `username`", name.text().unwrap_or_default());
                problems.refuse::<()>(
                    &name.span,
                    message,
                    "write it as in bob: {username: bob, password: '${BOB_PASSWORD}'}",
                );
            }
            unread.insert(0, (format!("users.{}.", name.text().unwrap_or_default()), account));
        }
        while let Some((prefix, node)) = unread.pop() {
            for (key, value) in node.entries().unwrap_or_default() {
                match key.text().zip(value.filled()) {
                    Some((key, _)) if is_secret(key) => secrets.push((format!("{prefix}{key}"), scope.template(value))),
                    _ => unread.push((prefix.clone(), value)),
                }
            }
        }
        (config.base_url, config.secrets) = (base, secrets);
        (config.state, config.state_env) = (state, state_env);
        config
    }

    /// Whether it lifts a rule, accepts an error or mocks a request that `other` does not.
    pub fn accepts_more_than(&self, other: &Self) -> bool {
        self.allow.rules.iter().any(|rule| !other.allow.lifts(*rule))
            || self.allow.browser_errors.iter().any(|error| !other.allow.browser_errors.contains(error))
            || self.state.mocks.len() > other.state.mocks.len()
    }

    /// These settings with the account of the user `name` as their `credentials`.
    pub fn as_user(&self, name: &str) -> Option<Self> {
        let (_, account) = self.users.as_ref()?.entries()?.iter().find(|(key, _)| key.text() == Some(name))?;
        Some(Self { credentials: Some(account.clone()), ..self.clone() })
    }

    /// The variables for a file whose own `data` is `data`.
    pub(crate) fn scope<'a>(&'a self, data: Option<&'a Node>, problems: &'a Problems) -> Scope<'a> {
        let data = data.into_iter().chain(&self.data).collect();
        let (credentials, mailpit_url) = (self.credentials.as_ref(), self.mailpit_url.as_ref());
        Scope {
            data,
            credentials,
            problems,
            env: Rc::default(),
            mailpit_url,
            from_mail: Rc::default(),
            remembered: Rc::default(),
            users: self.users.as_ref(),
            uses_credentials: Rc::default(),
        }
    }
}

/// The user's name in a mapping such as `credentials`.
pub(crate) fn username_in(account: &Node) -> Option<&Node> {
    ["username", "email", "user", "login"]
        .iter()
        .find_map(|key| account.get(key).filter(|node| node.filled().is_some()))
}

/// A base URL in its one form: with a scheme, and without a slash at its end. `{port}` in it stays.
pub fn base_url(written: &str) -> Result<String, Diagnostic> {
    with_any_port(written, |url| Ok(url.as_str().trim_end_matches('/').to_owned()))
}

/// What `show` makes of the address `written`. It gets a number for `{port}`, which is put back in what it gives.
pub fn with_any_port(
    written: &str,
    show: impl FnOnce(&Url) -> Result<String, Diagnostic>,
) -> Result<String, Diagnostic> {
    let written = written.trim();
    let mut ports = (10_000..=u16::MAX).rev().map(|port| port.to_string());
    let port = ports.find(|port| !written.contains(port)).unwrap_or_default();
    let is_local = ["localhost", "127.", "[::1]", "0.0.0.0"].iter().any(|host| written.starts_with(host));
    let complete = if is_local { format!("http://{written}") } else { written.to_owned() };
    match Url::parse(&complete.replace("{port}", &port)) {
        Ok(url) if matches!(url.scheme(), "http" | "https" | "file") => Ok(show(&url)?.replace(&port, "{port}")),
        _ => {
            Err(Diagnostic::error(format!("`{written}` is not a web address"))
                .help("write it as in http://localhost:3000"))
        }
    }
}

/// The address that `written` means for an app at `base`. A path lies below the base's own path.
pub fn address(base: &str, written: &str) -> Result<Url, url::ParseError> {
    let written = written.trim();
    let has_scheme = written.contains("://") && Url::parse(written).is_ok()
        || written.starts_with("about:")
        || written.starts_with("data:");
    if has_scheme {
        return Url::parse(written);
    }
    // An app that is one HTML file has its routes in the fragment, and its other files beside it.
    if base.ends_with(".html") {
        let is_route =
            written.starts_with('/') && written.len() > 1 && !written.contains(".html") && !written.starts_with("/#");
        return Url::parse(base)?.join(&if is_route {
            format!("#{written}")
        } else {
            written.trim_start_matches('/').to_owned()
        });
    }
    let base_path = Url::parse(base)?.path().trim_end_matches('/').to_owned();
    let below = written
        .strip_prefix(&base_path)
        .filter(|rest| rest.is_empty() || rest.starts_with(['/', '?', '#']))
        .unwrap_or(written);
    let separator = if below.is_empty() || below.starts_with(['/', '?', '#']) { "" } else { "/" };
    Url::parse(&format!("{base}{separator}{below}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Parsed<Config> {
        Config::parse(&Source::new("_config.yaml", text))
    }

    #[test]
    fn every_problem_is_reported_at_once() {
        let parsed = parse(
            "base_url: shop\nworkers: 0\ncredentials: ada\napp:\n  strat: npm start\nviewport: big\nbase_ulr: x\n",
        );
        insta::assert_snapshot!(parsed.problems.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"));
    }

    #[test]
    fn null_settings_are_absent() {
        let config = parse("base_url: localhost:3000\ncredentials: null\nbuild_command: null\napp:\n").value.unwrap();
        assert!(config.secrets.is_empty() && config.start.is_none());
    }

    #[test]
    fn every_credential_but_the_name_is_a_secret() {
        let config =
            parse("credentials: {username: ada, password: pw, admin: {email: a@b.test, pin: 1234}}").value.unwrap();
        assert_eq!(config.secrets.iter().map(|(key, _)| key.as_str()).collect::<Vec<_>>(), ["password", "pin"]);
    }

    #[test]
    fn a_port_that_is_still_to_be_chosen_stays_and_no_other_becomes_one() {
        let read =
            ["localhost:{port}/", "http://localhost:65534", "localhost:{port}/65535"].map(|url| base_url(url).unwrap());
        assert_eq!(read, ["http://localhost:{port}", "http://localhost:65534", "http://localhost:{port}/65535"]);
    }

    #[test]
    fn paths_lie_below_the_base() {
        let at = |written| address("http://h.test/shop", written).unwrap().to_string();
        assert_eq!(at("/cart?next=http://x"), "http://h.test/shop/cart?next=http://x");
        assert_eq!([at("cart"), at("/shop/cart")], ["http://h.test/shop/cart"; 2]);
        assert_eq!(at("/shopping"), "http://h.test/shop/shopping");
        let in_file = |written| address("file:///app/index.html", written).unwrap().to_string();
        assert_eq!(
            [in_file("/"), in_file("/cart"), in_file("/b.html")],
            ["file:///app/index.html", "file:///app/index.html#/cart", "file:///app/b.html"]
        );
        assert_eq!(at("https://other.test/"), "https://other.test/");
    }
}
