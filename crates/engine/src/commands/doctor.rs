//! `doctor`: tries each thing that a run needs, and gives the fix for what does not work.

use uiproof_core::project::desktop::Transport;

use uiproof_core::redact::Redactor;
use uiproof_probe::{App, BrowserKind, SessionOptions, Toolchain, ToolchainError};

use crate::Validation;
use crate::commands::prelude::*;

const OLDEST_NODE: u32 = 20;
const ANSWER: Duration = Duration::from_secs(30);

/// How a check went.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Health {
    /// It works.
    Ok,
    /// Some commands or flags will not work.
    Limited,
    /// Runs will not work.
    Broken,
    /// It could not be tried, because of another check.
    Untried,
}

/// One thing that a run needs.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Checkup {
    /// `node`, `driver`, `browser`, `display`, `git`, `config`, `app` or `judge`.
    pub name: &'static str,
    /// How it went.
    pub status: Health,
    /// What was found.
    pub found: String,
    /// What to do about it.
    pub fix: Option<String>,
    #[serde(skip)]
    exit: Exit,
}

/// The outcome of `doctor`.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// Every check, in the order in which they depend on each other.
    pub checks: Vec<Checkup>,
}

impl Diagnosis {
    /// How the command ends.
    pub fn exit(&self) -> Exit {
        self.checks.iter().map(|check| check.exit).max().unwrap_or(Exit::Proven)
    }
}

impl Checkup {
    fn ok(name: &'static str, found: impl Into<String>) -> Self {
        Self { name, status: Health::Ok, found: found.into(), fix: None, exit: Exit::Proven }
    }

    fn untried(name: &'static str, needs: &str) -> Self {
        Self { status: Health::Untried, ..Self::ok(name, format!("it needs {needs}")) }
    }

    fn limited(name: &'static str, found: impl Into<String>, fix: &str) -> Self {
        Self { status: Health::Limited, fix: Some(fix.to_owned()), ..Self::ok(name, found) }
    }

    fn broken(name: &'static str, found: impl ToString, fix: &str) -> Self {
        Self {
            status: Health::Broken,
            exit: Exit::Infrastructure,
            ..Self::limited(name, found.to_string().trim_end(), fix)
        }
    }

    fn mistaken(name: &'static str, problem: &Diagnostic) -> Self {
        let fix = problem.help.as_deref().unwrap_or("fix that line");
        Self { exit: Exit::BadInput, ..Self::broken(name, report::placed(&problem.location, &problem.message), fix) }
    }

    fn of_error(name: &'static str, error: &Error, fix: &str) -> Self {
        match error {
            Error::Input(problems) if !problems.is_empty() => Self::mistaken(name, &problems[0]),
            error => Self::broken(name, error, fix),
        }
    }
}

impl Engine {
    /// Checks the machine and the project in `dir`. It installs the driver, starts the browser and the app, and asks
    /// the judge one question.
    pub async fn doctor(&self, dir: impl AsRef<Path>) -> Result<Diagnosis> {
        let project = Project::read(dir.as_ref())?;
        let checks = self.unless_cancelled(self.check_all(&project)).await;
        self.release().await?;
        Ok(Diagnosis { checks: checks? })
    }

    async fn check_all(&self, project: &Project) -> Result<Vec<Checkup>> {
        let node = node(project).await;
        let (driver, toolchain) = match node.status {
            Health::Ok => match self.toolchain().await {
                Ok(toolchain) => (Checkup::ok("driver", toolchain.driver_dir().display().to_string()), Some(toolchain)),
                Err(error) => {
                    let fix =
                        "check that npm reaches its registry, or set UIPROOF_CACHE to a folder that can be written";
                    (Checkup::broken("driver", error, fix), None)
                }
            },
            _ => (Checkup::untried("driver", "Node.js"), None),
        };
        let (browser, display) = match &toolchain {
            Some(toolchain) => (self.check_browser(toolchain).await, display(project, toolchain).await),
            None => (Checkup::untried("browser", "the driver"), Checkup::untried("display", "the driver")),
        };
        let mut checks = vec![node, driver, browser, display, git(project).await, config(project)?];
        if project.is_set_up() && !project.problems.iter().any(Diagnostic::is_error) {
            let mut command = CommandContext::new(self, project);
            command.secrets.learn_config(&project.config, &mut command.bindings);
            checks.extend([app(&command, toolchain).await, judge(&command).await]);
            checks.iter_mut().for_each(|check| command.secrets.redactor().clean(&mut check.found));
        } else {
            checks.extend(["app", "judge"].map(|name| Checkup::untried(name, "a config")));
        }
        Ok(checks)
    }

    async fn check_browser(&self, toolchain: &Toolchain) -> Checkup {
        let is_chromium = self.choice.connect.is_none() && self.choice.engine() == BrowserKind::Chromium;
        let place = match is_chromium.then(|| toolchain.browser()).transpose() {
            Ok(program) => program.map(|program| format!(", at {}", program.display())).unwrap_or_default(),
            Err(error) => return missing("browser", &error),
        };
        let works = async {
            let browser = self.browser().await?;
            let session = browser.session(&SessionOptions::default()).await.map_err(Error::infrastructure)?;
            let picture = session.screenshot(&Redactor::default(), &[]).await;
            session.close().await;
            picture.map(|_| browser.version() + &place).map_err(Error::infrastructure)
        };
        let fix = "install its libraries with `uiproof install-browser --with-deps`, or set UIPROOF_BROWSER to another";
        works.await.map_or_else(|error| Checkup::broken("browser", error, fix), |found| Checkup::ok("browser", found))
    }
}

/// These errors say what is missing, and then what to do.
fn missing(name: &'static str, error: &ToolchainError) -> Checkup {
    let text = error.to_string();
    let (found, fix) = text.split_once(". ").unwrap_or((&text, "install it"));
    Checkup::broken(name, found, fix)
}

async fn node(project: &Project) -> Checkup {
    let fix = format!("install Node.js {OLDEST_NODE} or later, with npm: https://nodejs.org");
    let Ok(version) = Shell(&project.root).answer("node --version", String::new(), ANSWER).await else {
        return Checkup::broken("node", "`node` is not on the PATH, or does not run", &fix);
    };
    let major = version.trim_start_matches('v').split('.').next().and_then(|major| major.parse::<u32>().ok());
    match major {
        Some(OLDEST_NODE..) => Checkup::ok("node", version.trim()),
        _ => Checkup::broken("node", format!("{} is too old", version.trim()), &fix),
    }
}

async fn display(project: &Project, toolchain: &Toolchain) -> Checkup {
    let mut headed = toolchain.clone();
    headed.headed = true;
    match headed.browser() {
        Ok(_) => Checkup::ok("display", "windows can open, for --headed and Electron"),
        Err(ToolchainError::NoDisplay) if Transport::electron_app(&project.file).is_none() => {
            Checkup::ok("display", "none, and only --headed would need one")
        }
        Err(ToolchainError::NoDisplay) => {
            match Shell(&project.root).answer("command -v Xvfb", String::new(), ANSWER).await {
                Ok(_) => Checkup::ok("display", "none, so the Electron app gets a virtual one"),
                Err(_) => Checkup::broken(
                    "display",
                    "none, and the Electron app needs one",
                    "sudo apt-get install xvfb, or set DISPLAY",
                ),
            }
        }
        Err(error) => Checkup { status: Health::Limited, exit: Exit::Proven, ..missing("display", &error) },
    }
}

async fn git(project: &Project) -> Checkup {
    match project.base(None).await {
        Ok(Some(base)) => Checkup::ok("git", format!("changes are compared with {}", base.reference)),
        Ok(None) => Checkup::ok("git", "there is no commit yet, so every file is a change"),
        Err(problem) => Checkup::limited("git", &problem.message, &problem.help.unwrap_or_default()),
    }
}

fn config(project: &Project) -> Result<Checkup> {
    if !project.is_set_up() {
        let problem = Diagnostic::error("there is no visual-tests/_config.yaml and no project.json");
        return Ok(Checkup::mistaken("config", &problem.help("run `uiproof init`")));
    }
    let Validation { checked, problems } = Validation::of(&project.root, &[])?;
    let all = format!("`uiproof validate` shows {}", counted(problems.len(), "problem"));
    Ok(match problems.iter().find(|problem| problem.is_error()) {
        Some(error) if checked > 0 || project.problems.iter().any(Diagnostic::is_error) => {
            let mut check = Checkup::mistaken("config", error);
            check.fix = check.fix.map(|fix| if problems.len() > 1 { format!("{fix} ({all})") } else { fix });
            check
        }
        _ if checked == 0 => Checkup::limited("config", "there are no flows", "`uiproof init` writes a first suite"),
        _ if !problems.is_empty() => Checkup::limited("config", &problems[0].message, &all),
        _ => Checkup::ok("config", counted(checked, "flow")),
    })
}

async fn app(command: &CommandContext<'_>, toolchain: Option<Toolchain>) -> Checkup {
    let project = command.project;
    let app = match (project.site(None, &command.bindings), toolchain) {
        (Ok(Site::Web(plan)), _) => command.bring_up(&plan).await,
        (Ok(Site::Electron(_)), None) => return Checkup::untried("app", "the driver"),
        (Ok(Site::Electron(launch)), Some(toolchain)) => {
            let fix = "install the app's dependencies and build it, or correct its entry in project.json";
            let opened = async {
                let app = App::desktop(&project.root, &launch, project.config.startup_timeout, toolchain).await;
                let app = app.map_err(Error::infrastructure)?;
                if let Some(window) = app.window(false).await {
                    window.map_err(Error::infrastructure)?.close().await;
                }
                Ok(Checkup::ok("app", "the Electron app opens its window"))
            };
            return opened.await.unwrap_or_else(|error| Checkup::of_error("app", &error, fix));
        }
        (Err(error), _) => Err(error),
    };
    let found = async {
        let app = app?;
        let found = match app.owner {
            ServerOwner::Started => "it starts, and answers".to_owned(),
            ServerOwner::ThisCheckout => format!("it runs at {}, from this checkout", app.base_url),
            _ => format!("it runs at {}, but it cannot be known from which checkout", app.base_url),
        };
        command.engine.stop_app(app).await.map(|()| found)
    };
    match found.await {
        Ok(found) => Checkup::ok("app", found),
        Err(error) => {
            Checkup::of_error("app", &error, "install the app's dependencies, or correct `base_url` and `app.start`")
        }
    }
}

async fn judge(command: &CommandContext<'_>) -> Checkup {
    match crate::vision::model::Model::of(command.project, &command.secrets) {
        Ok(None) => Checkup::ok("judge", "none, so questions about screens wait for `uiproof review`"),
        Ok(Some(model)) => match crate::vision::trial::passes_a_blank_frame(model).await {
            Ok(false) => Checkup::ok("judge", "it answers, and does not pass a blank frame"),
            Ok(true) => Checkup::limited(
                "judge",
                "it passes a blank frame, so its PASS will not count",
                "choose a model that can see, and measure it with `uiproof calibrate`",
            ),
            Err(why) => Checkup::broken(
                "judge",
                abridged(&command.secrets.redact(&why.to_string()), 400),
                "correct `judge` in _config.yaml, or its key",
            ),
        },
        Err(problem) => Checkup::mistaken("judge", &command.secrets.publish(problem)),
    }
}

impl Display for Diagnosis {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let indented = |text: &str| text.replace('\n', &format!("\n{:13}", ""));
        for check in &self.checks {
            let word = match check.status {
                Health::Ok => "ok",
                Health::Limited => "warn",
                Health::Broken => "FAIL",
                Health::Untried => "skip",
            };
            writeln!(f, "{word:<4} {:<7} {}", check.name, indented(&check.found))?;
            check.fix.iter().try_for_each(|fix| writeln!(f, "{:>12} {}", "fix:", indented(fix)))?;
        }
        Ok(())
    }
}
