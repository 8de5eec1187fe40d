//! U0: who tests what, and where.

use uiproof_strategy::explore::brief::{self, Brief};

use super::store::VERSION;
use super::{Question, QuestionKind, UxOptions, UxResult};
use crate::commands::prelude::*;
use crate::project::is_yaml;

pub(super) struct Intake {
    pub slug: String,
    pub persona: String,
    pub objectives: String,
    pub site: Option<String>,
    /// The design document that names the dev environment, and the address in it.
    dev_document: Option<String>,
    pub dev_address: Option<String>,
    pub credentials: Option<String>,
    pub username: Option<String>,
    pub flow: Option<PathBuf>,
}

pub(super) enum Taken {
    /// With the project aimed at the site.
    Ready(Box<Intake>, Box<Project>),
    Unclear(Box<UxResult>),
}

/// The text of a brief, and the flow that its folder holds.
fn read_brief(project: &Project, written: &str) -> Result<(String, Option<PathBuf>), Diagnostic> {
    let path = project.root.join(written);
    if written.is_empty() || !path.exists() {
        let is_path =
            !written.contains(char::is_whitespace) && written.contains(['/', '\\', '.']) && !written.contains("://");
        let missing =
            || Diagnostic::error(format!("there is no brief at {written}")).help("give a folder, a file or a sentence");
        return if is_path { Err(missing()) } else { Ok((written.to_owned(), None)) };
    }
    let listed = walkdir::WalkDir::new(&path).max_depth(1).sort_by_file_name().into_iter().flatten();
    let files: Vec<_> = listed.map(walkdir::DirEntry::into_path).filter(|file| file.is_file()).collect();
    let is_text = |file: &Path| {
        file == path || file.extension().is_some_and(|suffix| ["md", "txt", "json"].iter().any(|own| suffix == *own))
    };
    let (mut text, mut flows) = (String::new(), Vec::new());
    for file in files.iter().filter(|file| is_text(file) || is_yaml(file)) {
        let source = project.source(file)?;
        let has_steps = source.text().lines().any(|line| line.starts_with("steps:") || line.starts_with("stages:"));
        if is_yaml(file) && (has_steps || source.text().contains("\"steps\"")) {
            flows.push(file.clone());
            continue;
        }
        // One key to a line is what a brief's reader takes.
        let document = serde_json::from_str::<Json>(source.text()).map(|document| format!("{document:#}"));
        text.extend([document.as_deref().unwrap_or(source.text()), "\n\n"]);
    }
    match (text.trim(), &flows[..]) {
        ("", []) => Err(Diagnostic::error(format!("{written} holds no brief")).help("write one as brief.md")),
        (_, [flow]) => Ok((text, Some(flow.clone()))),
        _ => Ok((text, None)),
    }
}

fn dev_environment(project: &Project) -> Option<(String, String)> {
    let changes = walkdir::WalkDir::new(project.root.join("openspec/changes")).min_depth(1).max_depth(1);
    let changes = changes.sort_by_file_name().into_iter().flatten().map(walkdir::DirEntry::into_path);
    let dirs = [project.root.clone(), project.root.join("docs")].into_iter().chain(changes);
    dirs.flat_map(|dir| ["design.md", "DESIGN.md"].map(|name| dir.join(name)))
        .filter(|path| path.is_file())
        .find_map(|path| Some((project.name_of(&path), brief::dev_address(project.source(&path).ok()?.text())?)))
}

fn check_variable(name: &str) -> Result<(), Diagnostic> {
    if !name.is_empty() && !name.contains(['=', '\0']) && std::env::var(name).is_ok_and(|value| !value.is_empty()) {
        return Ok(());
    }
    // What is no usual name may well be the password itself.
    let is_name = name.starts_with(|c: char| c.is_ascii_uppercase())
        && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    let subject = if is_name {
        format!("the environment variable {name}")
    } else {
        "the variable that --credentials names".to_owned()
    };
    Err(Diagnostic::error(format!("{subject} is not set, or is empty"))
        .help("--credentials takes the name of a variable that holds the password, never the password"))
}

impl Intake {
    pub fn take(project: &Project, options: &UxOptions) -> Result<Taken> {
        let (text, briefed_flow) = read_brief(project, options.brief.as_deref().unwrap_or_default().trim())?;
        let brief = Brief::read(&text);
        let given =
            |flag: &Option<String>, told: Option<String>| flag.clone().or(told).filter(|text| !text.trim().is_empty());
        let (persona, objectives) =
            (given(&options.persona, brief.persona), given(&options.objectives, brief.objectives));
        let Some(persona) = persona else {
            let help = "pass --persona and --objectives, or a sentence such as \"a clerk filing an invoice\"";
            return Err(Error::input("nothing says who the persona is", help));
        };
        let site = match (options.site.clone().or(brief.site.filter(|_| !options.dev)), options.dev) {
            (Some(_), true) => return Err(Diagnostic::error("--site and --dev name two targets").into()),
            (None, false) => {
                return Err(Error::input("nothing says where the site is", "pass --site URL or --dev"));
            }
            (Some(site), _) if url::Url::parse(&site).is_ok_and(|url| url.password().is_some()) => {
                return Err(Error::input(
                    "the site's address has a password in it",
                    "pass --username and --credentials",
                ));
            }
            (site, _) => site.map(|site| uiproof_core::project::config::base_url(&site)).transpose()?,
        };
        let credentials = options.credentials.clone().or(brief.credentials);
        credentials.as_deref().map_or(Ok(()), check_variable)?;
        let (dev_document, dev_address) = dev_environment(project).filter(|_| options.dev).unzip();
        let intake = Self {
            slug: brief::slug(&persona),
            objectives: objectives.unwrap_or_default(),
            username: options.username.clone().or(brief.username),
            flow: options.flow.as_ref().map(|path| project.root.join(path)).or(briefed_flow),
            persona,
            site,
            dev_document,
            dev_address,
            credentials,
        };
        let is_vague = match intake.flow {
            Some(_) => intake.objectives.is_empty(),
            None => project.config.judge.is_none() || brief::is_vague(&intake.objectives),
        };
        let question = if is_vague {
            intake.questions("")
        } else if options.production && !options.confirmed {
            let text = format!(
                "{} is in production, and the flows create real data there. Go ahead? If so, add --yes.",
                intake.target()
            );
            Question::new(QuestionKind::Production, text)
        } else {
            let mut project =
                intake.site.iter().try_fold(project.clone(), |project, site| project.with_base_url(site))?;
            // Three executors with traces slow each other down, which must not look like a fault of the site.
            let (config, usual) = (&mut project.config, Config::default());
            for (limit, usual) in
                [(&mut config.step_timeout, usual.step_timeout), (&mut config.flow_timeout, usual.flow_timeout)]
            {
                *limit *= if *limit == usual { 3 } else { 1 };
            }
            // What is found must be true of the real site.
            (config.state.mocks, config.state.offline) = (Vec::new(), false);
            return Ok(Taken::Ready(Box::new(intake), Box::new(project)));
        };
        Ok(Taken::Unclear(Box::new(UxResult { questions: vec![question], ..UxResult::of(&intake) }.summed_up())))
    }

    pub fn target(&self) -> String {
        self.site.clone().or(self.dev_address.clone()).unwrap_or_else(|| "the dev environment".to_owned())
    }

    /// What must be known for a literal flow. `more` says what else stands in the way.
    pub fn questions(&self, more: &str) -> Question {
        let text = format!(
            "I have your persona ('{}') and target ('{}'), but not enough to author a single literal flow. Specifically:\n\
             (a) what is the persona's primary task?\n\
             (b) what's the entry point: sign in, deep link, navigation from another page?\n\
             (c) what does the persona expect to see when they succeed?\n\
             {more}Answer in --objectives, with the steps in --flow FILE, or with a model under `judge` in _config.yaml to write them.",
            self.persona,
            self.target()
        );
        Question::new(QuestionKind::VagueInput, text)
    }

    pub fn document(&self, created_at: &str) -> Json {
        let reference = self.dev_document.as_ref().map(|file| format!("{file}#dev-environment"));
        json!({
            "schema_version": VERSION,
            "persona_slug": self.slug,
            "persona_description": self.persona,
            "objectives": self.objectives,
            "target": {
                "kind": if self.site.is_some() { "url" } else { "dev" },
                "url": self.site.as_ref().or(self.dev_address.as_ref()),
                "dev_environment_ref": reference.or(self.site.is_none().then(|| "the project's settings".to_owned())),
            },
            "credentials": {
                "env_var": self.credentials,
                "username": self.username,
                "username_env_var": null,
                "auth_flow": if self.credentials.is_some() { "form" } else { "none" },
            },
            "created_at": created_at,
        })
    }
}
