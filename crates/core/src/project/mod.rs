//! `project.json`, read leniently: real files stray far from their schema, and most of their keys are not ours.

use crate::prelude::*;
use crate::project::config::AppStart;

pub mod audit;
pub mod authentication;
pub mod config;
pub mod desktop;
mod gate;
pub mod notification;

pub use gate::{StepKind, VerificationSettings, WorkflowStep};

/// Variables that hosting services set to the address of a preview, strongest first.
const PREVIEW_VARIABLES: [&str; 4] = ["VERCEL_URL", "NEXT_PUBLIC_VERCEL_URL", "DEPLOY_URL", "DEPLOY_PRIME_URL"];

/// What uiproof reads from `project.json`.
#[derive(Debug, Clone, Default)]
pub struct ProjectFile {
    /// The apps, in the file's order.
    pub apps: Vec<App>,
    /// `agents.verification.testBaseUrl`.
    pub test_base_url: Option<String>,
    /// `environments.staging.url`.
    pub staging_url: Option<String>,
    /// The port of the dev server, where it is not given for one app.
    pub port: Option<u16>,
    /// `commands.dev`.
    pub dev_command: Option<String>,
    /// `agents.analysisProbeTimeoutMs`.
    pub probe_timeout: Option<Duration>,
    /// `commands.build`.
    pub build_command: Option<String>,
    /// `git.defaultBranch`.
    pub default_branch: Option<String>,
    /// The whole file, for the modules that read a part of their own.
    pub(crate) node: Option<Node>,
}

/// One app of a project.
#[derive(Debug, Clone, Default)]
pub struct App {
    /// Its key or `name`.
    pub name: String,
    /// Its folder, relative to the project; empty for the root.
    pub path: String,
    /// `frontend`, `desktop` and so on, in lower case.
    pub kind: String,
    /// The port of its dev server.
    pub port: Option<u16>,
    /// Its own `commands.dev`.
    pub dev_command: Option<String>,
    /// Its own `commands.build`.
    pub build_command: Option<String>,
    /// Its own `commands.test`.
    pub test_command: Option<String>,
    /// `nextjs`, `electron`, `swiftui` and so on, in lower case.
    pub framework: String,
    /// `bundled`, `remote` or `hybrid`, in lower case.
    pub web_content: Option<String>,
    /// The address that a desktop or mobile shell loads.
    pub remote_url: Option<String>,
    /// Its entry, for the modules that read a part of their own.
    pub(crate) node: Option<Node>,
}

impl App {
    /// The one app of a project that lists none: a web app in the project's own folder.
    pub fn implied() -> Self {
        Self { name: "app".to_owned(), kind: "frontend".to_owned(), ..Self::default() }
    }

    /// Whether it is built with one of Apple's own UI frameworks.
    pub fn is_apple(&self) -> bool {
        ["swiftui", "appkit", "uikit", "swiftui-appkit", "swiftui-uikit"].contains(&self.framework.as_str())
    }

    /// Whether it runs in Electron, as a desktop app that names no framework is taken to.
    pub fn is_electron(&self) -> bool {
        match self.kind.as_str() {
            "desktop" => self.framework.is_empty() || self.framework.contains("electron"),
            kind => kind == "electron" || kind.is_empty() && self.framework == "electron",
        }
    }

    /// Whether a browser shows it.
    pub fn is_web(&self) -> bool {
        matches!(self.kind.as_str(), "frontend" | "fullstack" | "web" | "static-site")
    }
}

impl ProjectFile {
    /// Reads `project.json`.
    pub fn parse(source: &Arc<Source>) -> Result<Self, Diagnostic> {
        let root = read_json(source)?;
        if root.entries().is_none() {
            return Err(Diagnostic::error("this file must hold a JSON object").at(&root.span));
        }
        let apps = match root.get("apps") {
            Some(apps) => match (apps.entries(), apps.items()) {
                (Some(entries), _) => entries.iter().map(|(name, app)| read_app(name.text(), app)).collect(),
                (_, Some(items)) => {
                    items.iter().map(|app| read_app(app.get("name").and_then(Node::text), app)).collect()
                }
                _ => Err(Diagnostic::error("`apps` must be an object or a list").at(&apps.span)),
            }?,
            None => Vec::new(),
        };
        let services = root.get("environments.development.services");
        let named = services.and_then(Node::entries).unwrap_or_default().iter().map(|(_, service)| service);
        let mut services = named.chain(services.and_then(Node::items).unwrap_or_default());
        let service_port = services.find_map(|service| port(service, &["port"]).transpose()).transpose()?;
        Ok(Self {
            apps,
            test_base_url: text(&root, "agents.verification.testBaseUrl"),
            staging_url: text(&root, "environments.staging.url"),
            port: port(&root, &["devPort", "devServer.port", "environments.development.port"])?.or(service_port),
            dev_command: text(&root, "commands.dev").or_else(|| text(&root, "devServer.command")),
            probe_timeout: text(&root, "agents.analysisProbeTimeoutMs")
                .and_then(|ms| crate::text::duration::parse(&ms)),
            build_command: text(&root, "commands.build"),
            default_branch: text(&root, "git.defaultBranch").or_else(|| text(&root, "git.agentWorkflow.defaultBranch")),
            node: Some(root.clone()),
        })
    }

    /// The address to test `app` at: the explicit one, a preview's, staging, or the dev server's.
    pub fn base_url(&self, app: Option<&App>, env: impl Fn(&str) -> Option<String>) -> Option<String> {
        let preview = || {
            let url = PREVIEW_VARIABLES.into_iter().find_map(|name| env(name).filter(|url| !url.is_empty()))?;
            Some(if url.contains("://") { url } else { format!("https://{url}") })
        };
        let port = || app.and_then(|app| app.port.or_else(|| self.service_port(app))).or(self.port);
        let local = || Some(format!("http://localhost:{}", port()?));
        self.test_base_url.clone().or_else(preview).or_else(|| self.staging_url.clone()).or_else(local)
    }

    /// The port of the development service that has the name of `app`.
    fn service_port(&self, app: &App) -> Option<u16> {
        let services = self.node.as_ref()?.get("environments.development.services")?;
        let listed = || services.items()?.iter().find(|service| text(service, "name").as_ref() == Some(&app.name));
        port(services.get(&app.name).or_else(listed)?, &["port"]).ok()?
    }

    /// How to start the dev server of `app`.
    pub fn start(&self, app: Option<&App>) -> Option<AppStart> {
        let own = app.and_then(|app| Some(AppStart::new(app.dev_command.as_ref()?, &app.path)));
        own.or_else(|| Some(AppStart::new(self.dev_command.as_ref()?, "")))
    }

    /// The app that a browser is pointed at when nothing says which.
    pub fn web_app(&self) -> Option<&App> {
        self.apps.iter().find(|app| app.is_web())
    }
}

/// `written` with `/` between its parts, if it names a folder that cannot lie outside the project.
pub fn folder_inside(written: &str) -> Option<String> {
    let path = written.trim().replace('\\', "/");
    let is_inside = !path.starts_with('/') && !path.contains(':') && path.split('/').all(|part| part != "..");
    (is_inside && !path.is_empty()).then_some(path)
}

fn read_app(name: Option<&str>, node: &Node) -> Result<App, Diagnostic> {
    let path = text(node, "path").unwrap_or_default().replace('\\', "/");
    let path: Vec<_> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    Ok(App {
        name: name.unwrap_or("app").to_owned(),
        path: path.join("/"),
        kind: text(node, "type").unwrap_or_default().to_lowercase(),
        port: port(node, &["port", "devPort", "devServer.port"])?,
        dev_command: text(node, "commands.dev"),
        build_command: text(node, "commands.build"),
        test_command: text(node, "commands.test").or_else(|| text(node, "testing.command")),
        framework: text(node, "framework").unwrap_or_default().to_lowercase(),
        web_content: text(node, "webContent").map(|content| content.to_lowercase()),
        remote_url: text(node, "remoteUrl"),
        node: Some(node.clone()),
    })
}

fn text(node: &Node, path: &str) -> Option<String> {
    node.get(path)?.filled().map(|text| text.trim().to_owned())
}

fn port(node: &Node, paths: &[&str]) -> Result<Option<u16>, Diagnostic> {
    let Some(node) = paths.iter().find_map(|path| node.get(path)) else { return Ok(None) };
    let port = node.text().and_then(|text| text.trim().parse().ok());
    port.map(Some).ok_or_else(|| Diagnostic::error("a port must be a whole number up to 65535").at(&node.span))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<ProjectFile, Diagnostic> {
        ProjectFile::parse(&Source::new("project.json", text))
    }

    #[test]
    fn the_port_is_found_wherever_people_put_it() {
        for text in [
            r#"{"apps": [{"name": "web", "type": "web", "port": "4100"}]}"#,
            r#"{"apps": {"web": {"type": "web"}}, "environments": {"development": {"services":
                [{"name": "api", "port": 1}, {"name": "web", "port": 4100}]}}}"#,
            r#"{"devPort": 4100}"#,
            r#"{"devServer": {"port": 4100}}"#,
            r#"{"environments": {"development": {"services": {"web": {"port": 4100}}}}}"#,
        ] {
            let file = parse(text).unwrap();
            assert_eq!(file.base_url(file.web_app(), |_| None).as_deref(), Some("http://localhost:4100"), "{text}");
        }
    }

    #[test]
    fn a_preview_beats_staging_and_loses_to_the_explicit_address() {
        let preview = |name: &str| (name == "DEPLOY_URL").then(|| "pr.example.test".to_owned());
        let mut file = parse(r#"{"devPort": 1, "environments": {"staging": {"url": "https://stage.test"}}}"#).unwrap();
        assert_eq!(file.base_url(None, |_| None).unwrap(), "https://stage.test");
        assert_eq!(file.base_url(None, preview).unwrap(), "https://pr.example.test");
        file.test_base_url = Some("http://explicit.test".into());
        assert_eq!(file.base_url(None, preview).unwrap(), "http://explicit.test");
    }

    #[test]
    fn errors_have_a_line() {
        assert_eq!(parse("{\n  \"devPort\": 1,\n}").unwrap_err().location.unwrap().line, 3);
        assert_eq!(parse("{\n  \"devPort\": 70000\n}").unwrap_err().location.unwrap().line, 2);
    }
}
