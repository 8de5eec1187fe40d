//! Desktop apps: how to launch an Electron app, and what to expect of its main process.

use crate::prelude::*;
use crate::project::{App, ProjectFile};

const MAIN_CHECK: Shape = &[
    Key::text("evaluate", "A script for the main process, as in electronApp.evaluate(({app}) => app.isReady()).")
        .required(),
    Key::text("expect", "truthy, falsy, equals:X, contains:X, greater-than:N or less-than:N.")
        .or(&["expected"])
        .required(),
    Key::text("description", "The claim in words."),
];

/// The keys of a probe spec for the Electron transport.
pub(crate) const SPEC_KEYS: Shape = &[
    Key::text("executablePath", "The installed app, or the Electron binary for a dev build."),
    Key::new("launchTarget", Kind::Choice(&["installed-app", "dev-build"]), "Which of the two to launch."),
    Key::new("devLaunchArgs", Kind::Texts, "The arguments of a dev build, such as its main script."),
    Key::text("authHelper", "A JavaScript module that signs the window in."),
    Key::text("window", "A part of the title or the address of the window to use."),
    Key::new("electronChecks", Kind::List(MAIN_CHECK), "What must be true in the main process.").checks(),
];

/// How to launch an Electron app. Paths are relative to the project.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ElectronLaunch {
    /// The app's folder, in which it runs.
    pub dir: String,
    /// The installed app.
    pub executable: Option<String>,
    /// Whether to launch the dev build. If unsaid: only where the installed app is not there.
    pub dev_build: Option<bool>,
    /// The arguments of the dev build.
    pub dev_args: Vec<String>,
    /// A part of the title or the address of the window to use.
    pub window: Option<String>,
    /// A JavaScript module that signs the window in.
    pub auth_helper: Option<String>,
}

impl ElectronLaunch {
    pub(crate) fn read(fields: &Fields<'_>) -> Self {
        let text = |name| fields.text(name).filter(|text| !text.trim().is_empty());
        Self {
            dir: String::new(),
            executable: text("executablePath"),
            dev_build: fields.choice("launchTarget").map(|target| target == "dev-build"),
            dev_args: fields.texts("devLaunchArgs"),
            window: text("window"),
            auth_helper: text("authHelper"),
        }
    }

    /// What `project.json` says of `app`. `os` is `linux`, `macos` or `windows`.
    pub fn of(file: &ProjectFile, app: &App, os: &str) -> Self {
        let text = |node: &Option<Node>, path: &str| Some(node.as_ref()?.get(path)?.filled()?.to_owned());
        let dev_args =
            app.node.as_ref().and_then(|node| node.get("testing.devLaunchArgs")?.items()).unwrap_or_default();
        Self {
            dir: app.path.clone(),
            executable: text(&app.node, &format!("testing.executablePath.{os}"))
                .or_else(|| text(&app.node, "testing.executablePath")),
            dev_build: text(&app.node, "testing.launchTarget").map(|target| fold(&target) == "devbuild"),
            dev_args: dev_args.iter().filter_map(Node::text).map(str::to_owned).collect(),
            window: text(&app.node, "testing.window"),
            auth_helper: text(&file.node, "authentication.headless.helperModule"),
        }
    }

    /// These settings, with their gaps filled from `other`.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self {
            dir: if self.dir.is_empty() { other.dir } else { self.dir },
            executable: self.executable.or(other.executable),
            dev_build: self.dev_build.or(other.dev_build),
            dev_args: if self.dev_args.is_empty() { other.dev_args } else { self.dev_args },
            window: self.window.or(other.window),
            auth_helper: self.auth_helper.or(other.auth_helper),
        }
    }
}

/// How a project's UI is reached when nothing says which app is meant.
#[derive(Debug, Clone, Copy)]
pub enum Transport<'a> {
    /// In a browser.
    Browser,
    /// In this app's own window.
    Electron(&'a App),
    /// Not at all: this app is native, or in a shell that is not Electron.
    Native(&'a App),
}

impl<'a> Transport<'a> {
    /// How `app` is reached.
    pub fn to(app: &'a App) -> Self {
        match app.kind.as_str() {
            _ if app.is_apple() => Self::Native(app),
            _ if app.is_electron() => Self::Electron(app),
            "desktop" => Self::Native(app),
            _ => Self::Browser,
        }
    }

    /// A browser, unless the project has a desktop or native app and no web app.
    pub fn of(file: &'a ProjectFile) -> Self {
        let native = || file.apps.iter().map(Self::to).find(|transport| matches!(transport, Self::Native(_)));
        match file.web_app() {
            Some(_) => Self::Browser,
            None => Self::electron_app(file).map(Self::Electron).or_else(native).unwrap_or(Self::Browser),
        }
    }

    /// The project's first Electron app.
    pub fn electron_app(file: &'a ProjectFile) -> Option<&'a App> {
        file.apps.iter().find(|app| matches!(Self::to(app), Self::Electron(_)))
    }
}

/// A claim about the main process.
#[derive(Debug, Clone)]
pub struct MainCheck {
    /// The script. It sees `electronApp`, `electron` and `require`.
    pub script: String,
    /// What is expected of its value.
    pub expect: ValueExpectation,
    /// The claim in words.
    pub description: String,
    /// Where the script was written.
    pub span: Span,
}

impl MainCheck {
    pub(crate) fn read(fields: &Fields<'_>) -> Option<Self> {
        let wanted = "truthy, falsy, equals:X, contains:X, greater-than:N or less-than:N";
        let (expect, script) =
            (fields.parsed("expect", wanted, ValueExpectation::parse), fields.text_node("evaluate")?);
        Some(Self {
            script: script.text()?.to_owned(),
            expect: expect?,
            description: fields.text("description").unwrap_or_default(),
            span: script.span.clone(),
        })
    }
}

/// What is expected of a script's value.
#[derive(Debug, Clone, PartialEq, derive_more::Display)]
pub enum ValueExpectation {
    /// It is true, or false, as JavaScript has it.
    #[display("{}", if *_0 { "truthy" } else { "falsy" })]
    Truthy(bool),
    /// It is this text, or this JSON.
    #[display("equals:{_0}")]
    Equals(String),
    /// It is a text or a list with this in it.
    #[display("contains:{_0}")]
    Contains(String),
    /// It is a number above this.
    #[display("greater-than:{_0}")]
    GreaterThan(f64),
    /// It is a number below this.
    #[display("less-than:{_0}")]
    LessThan(f64),
}

impl ValueExpectation {
    fn parse(text: &str) -> Option<Self> {
        let (name, argument) = text.split_once(':').map_or((text, None), |(name, rest)| (name, Some(rest.trim())));
        match (fold(name).as_str(), argument) {
            ("truthy" | "exists", None) => Some(Self::Truthy(true)),
            ("falsy" | "absent", None) => Some(Self::Truthy(false)),
            (flag @ ("true" | "false"), None) => Some(Self::Equals(flag.to_owned())),
            ("equals", Some(value)) => Some(Self::Equals(value.to_owned())),
            ("contains" | "textcontains", Some(part)) if !part.is_empty() => Some(Self::Contains(part.to_owned())),
            ("greaterthan", Some(bound)) => bound.parse().ok().map(Self::GreaterThan),
            ("lessthan", Some(bound)) => bound.parse().ok().map(Self::LessThan),
            _ => None,
        }
    }

    /// Whether `value` meets it.
    pub fn holds(&self, value: &Json) -> bool {
        match self {
            Self::Truthy(wanted) => {
                *wanted != (value.is_null() || *value == false || *value == "" || value.as_f64() == Some(0.0))
            }
            Self::Equals(written) => is_written_as(value, written),
            Self::Contains(part) => match value {
                Json::Array(items) => items.iter().any(|item| is_written_as(item, part)),
                _ => value.as_str().is_some_and(|text| text.contains(part)),
            },
            Self::GreaterThan(bound) => value.as_f64().is_some_and(|number| number > *bound),
            Self::LessThan(bound) => value.as_f64().is_some_and(|number| number < *bound),
        }
    }
}

fn is_written_as(value: &Json, written: &str) -> bool {
    let is_same = |parsed: Json| parsed == *value || parsed.as_f64().is_some() && parsed.as_f64() == value.as_f64();
    value.as_str().map_or_else(|| serde_json::from_str(written).is_ok_and(is_same), |text| text == written)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::Source;
    use serde_json::json;

    #[test]
    fn a_value_must_have_the_right_type_too() {
        let holds = |expect: &str, value: Json| ValueExpectation::parse(expect).unwrap().holds(&value);
        assert!(
            holds("greater-than:0", json!(1))
                && holds("equals:1.0", json!(1))
                && holds("contains:a", json!(["a"]))
                && holds("falsy", json!(0))
        );
        assert!(
            !holds("greater-than:0", json!(0))
                && !holds("less-than:1", Json::Null)
                && !holds("true", json!(1))
                && !holds("contains:a", json!(["ab"]))
        );
        assert_eq!(ValueExpectation::parse("greater-than:many"), None);
    }

    #[test]
    fn a_desktop_app_is_reached_in_its_window_unless_there_is_a_web_app() {
        let desktop = r#""d": {"type": "desktop", "path": "app", "testing": {"executablePath": {"linux": "/opt/d", "macos": "/D.app"}}}"#;
        let file = |apps: &str| {
            ProjectFile::parse(&Source::new("project.json", &format!(r#"{{"apps": {{{apps}}}}}"#))).unwrap()
        };
        let alone = file(desktop);
        let Transport::Electron(app) = Transport::of(&alone) else { panic!("not Electron") };
        assert_eq!(ElectronLaunch::of(&alone, app, "linux").executable.as_deref(), Some("/opt/d"));
        assert!(matches!(Transport::of(&file(&format!(r#"{desktop}, "w": {{"type": "web"}}"#))), Transport::Browser));
        assert!(matches!(
            Transport::of(&file(r#""t": {"type": "desktop", "framework": "tauri"}"#)),
            Transport::Native(_)
        ));
        assert!(matches!(
            Transport::of(&file(r#""m": {"type": "desktop", "framework": "SwiftUI"}"#)),
            Transport::Native(_)
        ));
    }
}
