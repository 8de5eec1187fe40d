//! `init`: a config, a first suite and an agent's files. It takes nothing out of a file that is there.

mod agent;
mod program;
mod settings;
mod suite;

use uiproof_core::input::MAX_INPUT_BYTES;

use uiproof_strategy::scaffold::framework::{self, DevServer};
use uiproof_strategy::scaffold::starter::{self, SCHEMA_DIR};

pub use self::agent::{Agent, AgentFile};
use crate::commands::prelude::*;
use crate::commands::schema::schema;

/// How to set a project up.
#[derive(Debug, Clone, smart_default::SmartDefault)]
#[non_exhaustive]
pub struct InitOptions {
    /// The app's address, in place of what is detected.
    pub url: Option<String>,
    /// The command that starts the app, in place of what is detected.
    pub start: Option<String>,
    /// How many pages the crawl visits. With none, the app is not started.
    #[default(12)]
    pub max_pages: usize,
    /// What to write for a coding agent.
    pub agent: Vec<AgentFile>,
    /// The agents to write that for.
    #[default(vec![Agent::ClaudeCode])]
    pub for_agents: Vec<Agent>,
}

/// What `init` has done. Paths are relative to the project.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct InitResult {
    /// What serves the app, if that was detected.
    pub framework: Option<String>,
    /// The files that were written.
    pub written: Vec<String>,
    /// The settings of agents that uiproof was added to.
    pub updated: Vec<String>,
    /// The files that were there already, and are as they were.
    pub kept: Vec<String>,
    /// The run of each flow that was written. One that does not pass is in `_drafts/`, outside the suite.
    pub flows: Vec<FlowResult>,
    /// The folder that their evidence is relative to.
    pub results_dir: String,
    /// What the user should know or do.
    pub notes: Vec<String>,
}

impl InitResult {
    /// How the command ends: well, unless flows were tried and none passed.
    pub fn exit(&self) -> Exit {
        self.flows.iter().map(FlowResult::exit).min().unwrap_or(Exit::Proven)
    }

    /// Writes a file, unless something has its name. Gives whether it did.
    fn create(&mut self, project: &Project, path: &Path, text: &str) -> Result<bool> {
        let is_new = files::create(path, text).map_err(Error::infrastructure)?;
        if is_new { &mut self.written } else { &mut self.kept }.push(project.name_of(path));
        Ok(is_new)
    }
}

impl Engine {
    /// Detects how the app is started, crawls it, and writes a config and a flow for each page that has none.
    ///
    /// If the app does not start, nothing is written.
    pub async fn init(&self, project: &Project, options: &InitOptions) -> Result<InitResult> {
        let mut result = InitResult { results_dir: project.name_of(&project.results_dir()), ..InitResult::default() };
        let mut project = project.clone();
        let config = match crate::project::yaml_file(&project.suite_dir.join("_config")) {
            Some(path) if options.url.is_some() || options.start.is_some() => {
                let problem = Diagnostic::error(format!("{} is there already", project.name_of(&path)));
                return Err(problem.help("set `base_url` and `app.start` in it, and run `uiproof init` alone").into());
            }
            Some(path) => {
                result.kept.push(project.name_of(&path));
                None
            }
            None => {
                let text = starter::config(&self.dev_server(&project, options, &mut result)?);
                let parsed = Config::parse(&Source::new("the new _config.yaml", &text));
                project.config = parsed.value.ok_or(Error::Input(parsed.problems))?;
                Some(text)
            }
        };
        let drafts = match options.max_pages {
            0 => Vec::new(),
            max_pages => Box::pin(self.first_flows(&project, max_pages, config.is_some(), &mut result)).await?,
        };
        if let Some(text) = config {
            result.create(&project, &project.suite_dir.join("_config.yaml"), &text)?;
        }
        for name in ["config", "flow"] {
            let path = project.suite_dir.join(format!("{SCHEMA_DIR}/{name}.json"));
            result.create(&project, &path, &report::json(&schema(name)))?;
        }
        for draft in drafts {
            result.create(&project, &draft.path, &draft.text)?;
            result.flows.push(draft.run);
        }
        for (agent, file) in options.for_agents.iter().cartesian_product(&options.agent) {
            agent.write(*file, &project, &mut result)?;
        }
        Ok(result)
    }

    /// What goes into a new config. It is empty if `project.json` says it all.
    fn dev_server(&self, project: &Project, options: &InitOptions, result: &mut InitResult) -> Result<DevServer> {
        let mut server = DevServer::default();
        if options.url.is_some() || options.start.is_some() {
            let without_password = |url: &url::Url| match url.password() {
                Some(_) => Err(Diagnostic::error("--url has a password in it, which would be written to the config")),
                None => Ok(String::new()),
            };
            options.url.iter().try_for_each(|url| config::with_any_port(url, without_password).map(drop))?;
            (server.base_url, server.start) = (options.url.clone(), options.start.clone().unwrap_or_default());
            return Ok(server);
        }
        if !project.file.apps.is_empty() && project.site(None, &Bindings::default()).is_ok() {
            return Ok(server);
        }
        let read = |file: &str| {
            let path = project.root.join(file);
            let size = fs::metadata(&path).ok().filter(fs::Metadata::is_file)?.len();
            let bytes = if size <= MAX_INPUT_BYTES as u64 { fs::read(&path).ok()? } else { Vec::new() };
            Some(String::from_utf8_lossy(&bytes).into_owned())
        };
        if framework::is_electron("", &read) {
            let app = r#"{"apps": {"desktop": {"type": "desktop", "framework": "electron", "webContent": "bundled"}}}"#;
            let problem = Diagnostic::error("this is an Electron app, and no project.json describes it");
            return Err(problem.help(format!("write one, such as {app}, and run `uiproof init` again")).into());
        }
        let mut found = framework::detect(&folders(project), &read).into_iter();
        let server = found.next().ok_or_else(|| {
            Diagnostic::error(format!("no web app was recognized in {}", project.root.display())).help(
                "say how it starts with --start 'COMMAND {port}', or where it runs with --url; \
                 `uiproof demo` needs no app",
            )
        })?;
        let place =
            |server: &DevServer| if server.root.is_empty() { String::new() } else { format!(" in {}", server.root) };
        self.emit(Event::Preparing(&format!(
            "found {}{}, which starts with `{}`",
            server.framework,
            place(&server),
            server.start
        )));
        result.notes.extend(found.map(|other| {
            format!("{}{} is left out; `uiproof -C {} init` sets it up", other.framework, place(&other), other.root)
        }));
        result.framework = Some(server.framework.to_owned());
        Ok(server)
    }

    async fn first_flows(
        &self,
        project: &Project,
        max_pages: usize,
        is_guess: bool,
        result: &mut InitResult,
    ) -> Result<Vec<suite::Draft>> {
        let mut command = CommandContext::new(self, project);
        let mut problems = command.secrets.learn_config(&project.config, &mut command.bindings);
        problems.extend(command.load_login());
        problems.into_iter().for_each(|problem| self.emit(Event::ProblemFound(&command.secrets.publish(problem))));
        let site = project.site(None, &command.bindings)?;
        let running = command.start_at(&site).await.map_err(|error| match error {
            Error::Infrastructure(why) if is_guess => Error::Infrastructure(format!(
                "{why}\nNothing was written. Install the app's dependencies, or correct the guess with --start or --url"
            )),
            error => error,
        })?;
        if running.app.owner == ServerOwner::Unknown && project.config.start.is_some() {
            let url = command.secrets.redact(&running.app.base_url);
            result.notes.push(format!("a server was running at {url}; check that it is this project's"));
        }
        let drafts = suite::draft(RunContext { command: &command, app: &running.app }, max_pages, &mut result.notes);
        let drafts = self.unless_cancelled(drafts).await;
        running.stop(self).await.and(drafts)
    }
}

/// The folders that an app may be in: the project's, those below it, and those of a monorepo's apps.
fn folders(project: &Project) -> Vec<String> {
    let below = |dir: &str| {
        let entries = fs::read_dir(project.root.join(dir)).into_iter().flatten().flatten();
        entries.filter(|entry| entry.path().is_dir()).map(|entry| project.name_of(&entry.path())).sorted().collect()
    };
    let is_source = |name: &String| {
        !name.starts_with('.')
            && !["node_modules", "vendor", "target", "dist", "build", "coverage", "htmlcov", "examples"]
                .contains(&&**name)
    };
    [vec![String::new()], below("apps"), below(""), below("packages")].concat().into_iter().filter(is_source).collect()
}

impl Display for InitResult {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (passes, drafts): (Vec<_>, Vec<_>) = self.flows.iter().partition(|run| run.status == Status::Pass);
        // A fault of the app's shell is on every page, and is told once.
        let gist = |finding: &Finding| (finding.rule, finding.reason().replace(char::is_numeric, ""));
        for run in drafts.iter().unique_by(|run| run.finding.as_ref().map(gist)) {
            let again = "move the flow out of _drafts/";
            writeln!(f, "{}", report::explained(run, &self.results_dir, again).unwrap_or_default())?;
        }
        self.written.iter().try_for_each(|file| writeln!(f, "wrote {file}"))?;
        self.updated.iter().try_for_each(|file| writeln!(f, "added uiproof to {file}"))?;
        self.kept.iter().try_for_each(|file| writeln!(f, "kept  {file}"))?;
        self.notes.iter().try_for_each(|note| writeln!(f, "note: {note}"))?;
        let aside = match drafts.len() {
            0 => String::new(),
            count => format!("; {count} did not, and went to _drafts/"),
        };
        if !self.flows.is_empty() {
            writeln!(
                f,
                "{} passed{aside}. Such a flow checks only that its page opens.",
                counted(passes.len(), "new flow")
            )?;
        }
        writeln!(
            f,
            "next: `uiproof run` runs the suite, and `uiproof look PAGE` gives the steps for a flow of your own"
        )
    }
}
