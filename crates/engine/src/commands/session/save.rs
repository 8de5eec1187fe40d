//! Runs a session's steps as a flow, and writes it if it passes and has a real check.

use uiproof_core::flow::{Action, Script};
use uiproof_judge::live::changes::request_check;
use uiproof_judge::live::real_check::{Lack, Trial};
use uiproof_strategy::scaffold::starter;

use super::draft::{Draft, read_keys};
use crate::commands::prelude::*;
use crate::runner::EarlyChecks;

/// How to save a session.
#[derive(Debug, Clone, Default, Serialize, Deserialize, derive_new::new)]
#[non_exhaustive]
pub struct SaveOptions {
    /// The flow's id: its path below the suite's folder.
    #[new(into)]
    pub name: String,
    /// More keys for the flow, as YAML, such as `description: …`.
    #[new(default)]
    pub keys: Option<String>,
    /// The numbers of the steps to leave out, from 1.
    #[new(default)]
    pub drop: Vec<usize>,
    /// Whether the flow writes real data. One that has written to another machine does.
    #[new(default)]
    pub side_effects: bool,
    /// Whether such a flow may be run once more.
    #[new(default)]
    pub confirmed: bool,
    /// Whether to replace a flow of that name.
    #[new(default)]
    pub overwrite: bool,
}

/// What has become of a session's flow.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct SaveResult {
    /// The file, relative to the project, if it was written.
    pub file: Option<String>,
    /// The flow, whether it was written or not.
    pub text: String,
    /// Its run.
    pub run: FlowResult,
    /// The folder that the run's evidence is relative to.
    pub results_dir: String,
    /// What the user should know.
    pub notes: Vec<String>,
}

impl SaveResult {
    /// How the command ends.
    pub fn exit(&self) -> Exit {
        self.run.exit()
    }
}

/// A flow that has yet to show that it passes.
pub(super) struct Unsaved {
    draft: Draft,
    path: PathBuf,
    pub text: String,
    flow: Flow,
    trial: Trial,
    /// The number in the session of each step.
    numbers: Vec<usize>,
    is_confirmed: bool,
    notes: Vec<String>,
}

/// The id and the file of the flow `name`.
pub(super) fn place_of(project: &Project, name: &str, may_replace: bool) -> Result<(String, PathBuf)> {
    let suite = format!("{}/", project.name_of(&project.suite_dir));
    let id = name.strip_prefix(&suite).unwrap_or(name).trim_end_matches(".yaml").trim_end_matches(".yml");
    let is_plain = |part: &str| {
        part.starts_with(char::is_alphanumeric)
            && part.len() <= 100
            && part.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
    };
    if !id.split('/').all(is_plain) || id.split('/').any(|part| part == "node_modules") {
        let help = "use letters, digits, - and _, with / between folders, as in orders/cancel";
        return Err(Error::input(format!("`{}` cannot be the name of a flow", excerpt(name, 100)), help));
    }
    match crate::project::yaml_file(&project.suite_dir.join(id)) {
        Some(path) if !may_replace => {
            let message = format!("{} is there already", project.name_of(&path));
            Err(Error::input(message, "choose another name, or replace it with `overwrite`"))
        }
        found => Ok((id.to_owned(), found.unwrap_or_else(|| project.suite_dir.join(format!("{id}.yaml"))))),
    }
}

fn parse(project: &Project, draft: &Draft, id: &str, path: &Path, script: &Script) -> Result<(Flow, String)> {
    let has_schema = project.suite_dir.join(starter::SCHEMA_DIR).join("flow.json").exists();
    let header = has_schema.then(|| starter::schema_line("flow", &"../".repeat(id.matches('/').count())));
    let text = header.unwrap_or_default() + &script.to_listing();
    let Parsed { value, problems } =
        flow::parse(id, &Source::new(project.name_of(path), &text), &project.config, project);
    let is_own = |problem: &Diagnostic| problem.location.as_ref().is_none_or(|at| at.file == project.name_of(path));
    let flow = value.filter(|_| !problems.iter().any(is_own));
    let refusal = || Error::Input(problems.iter().map(|problem| draft.secrets.publish(problem.clone())).collect());
    Ok((flow.ok_or_else(refusal)?, text))
}

fn refusal(lack: Lack, flow: &Flow, numbers: &[usize], has_written: bool) -> Error {
    let step = |index: usize| format!("step {} ({})", numbers[index], excerpt(&flow.steps[index].action.title(), 80));
    let (why, help) = match lack {
        Lack::NoContentCheck => (
            "it checks nothing that the page must show".to_owned(),
            "add an `assert_text` of this page's own text".to_owned(),
        ),
        Lack::Unchecked(input) => (
            format!("nothing checks what {} does to the page", step(input)),
            format!("add a check of its outcome, or leave it out with `drop` {}", numbers[input]),
        ),
        Lack::HeldAnyway(input) => (
            format!("its last checks hold without {}", step(input)),
            "add a check of something that this step changes".to_owned()
                + match has_written {
                    true => {
                        ". If they find what the session has stored, type a value with {session_id} in it, or set `app.reset`"
                    }
                    false => "",
                },
        ),
    };
    Error::input(format!("the flow is not saved, because it would pass on a broken page: {why}"), help)
}

impl Unsaved {
    pub fn of(draft: &Draft, project: &Project, options: &SaveOptions) -> Result<Self> {
        let (id, path) = place_of(project, &options.name, options.overwrite)?;
        let (mut draft, count) = (draft.clone(), draft.script.steps.len());
        if let Some(number) = options.drop.iter().find(|number| !(1..=count).contains(*number)) {
            return Err(Error::input(
                format!("there is no step {number} to drop"),
                format!("the session has {}", counted(count, "step")),
            ));
        }
        draft.script.keys.extend(read_keys(options.keys.as_deref())?);
        draft.keep_secrets_out(project, None);
        let mut numbers: Vec<_> = (1..=count).filter(|number| !options.drop.contains(number)).collect();
        let steps = numbers.iter().map(|number| draft.script.steps[number - 1].clone()).collect();
        let mut script = Script { keys: draft.script.keys.clone(), steps };
        if options.side_effects || draft.has_side_effects() {
            script.keys.insert("side_effects".to_owned(), true.into());
        }
        let (flow, _) = parse(project, &draft, &id, &path, &script)?;
        Trial::of(&flow).map_err(|lack| refusal(lack, &flow, &numbers, false))?;

        // The final checks speak for the last input alone, so an earlier write that none follows gets its own.
        let mut notes = Vec::new();
        for write in draft.writes.iter().rev().unique_by(|write| write.step) {
            let Some(index) = numbers.iter().position(|number| *number == write.step + 1) else { continue };
            let later = || flow.steps[index + 1..].iter().map(|step| &step.action);
            let is_checked = later().take_while(|it| !it.is_input()).any(|it| it.properties().is_check);
            if !is_checked && !later().any(|it| matches!(it, Action::AssertRequest(_) | Action::ReadBack(_))) {
                let at = index + 1 + later().take_while(|it| matches!(it, Action::Dialog { .. })).count();
                script.steps.insert(at, request_check(&write.request));
                numbers.insert(at, write.step + 1);
                notes.push(format!("nothing checked step {}, so an `assert_request` follows it", write.step + 1));
            }
        }
        let (flow, text) = parse(project, &draft, &id, &path, &script)?;
        let trial = Trial::of(&flow).map_err(|lack| refusal(lack, &flow, &numbers, false))?;
        let unset = flow.env.iter().map(|(name, _)| name).filter(|name| std::env::var_os(name).is_none()).join(", ");
        notes.extend((!unset.is_empty()).then(|| format!("to run it, set {unset} in the environment")));
        Ok(Self { draft, path, text, flow, trial, numbers, is_confirmed: options.confirmed, notes })
    }

    /// Whether a second run on a restarted app could go otherwise, and do no harm.
    pub fn may_be_repeated(&self, project: &Project) -> bool {
        !self.flow.side_effects && project.config.reset.is_none()
    }

    pub async fn save(&self, engine: &Engine, project: &Project) -> Result<SaveResult> {
        let mut command = self.draft.command(engine, project)?;
        // Its own `{session_id}`, as each later run has.
        command.bindings.run = CommandContext::new(engine, project).bindings.run;
        let problems = command.secrets.learn_flow(&self.flow, &mut command.bindings);
        if let Some(error) = problems.into_iter().find(Diagnostic::is_error) {
            return Err(command.secrets.publish(error).into());
        }
        let run = if self.flow.side_effects && !self.is_confirmed {
            let finding = Finding::new(Rule::Unconfirmed, "the flow writes real data, and saving it runs it once more");
            runner::not_started(&command, &self.flow, finding)
        } else {
            self.run(command).await?
        };
        let file = (run.status == Status::Pass).then(|| project.name_of(&self.path));
        if file.is_some() {
            files::write_durably(&self.path, &self.text).map_err(Error::infrastructure)?;
        }
        let (text, notes, results_dir) =
            (self.text.clone(), self.notes.clone(), project.name_of(&project.results_dir()));
        Ok(SaveResult { file, text, run, results_dir, notes })
    }

    /// The run of a flow that has failed, or that has passed and has a real check.
    async fn run(&self, mut command: CommandContext<'_>) -> Result<FlowResult> {
        let (engine, site) = (command.engine, command.project.site(None, &command.bindings)?);
        let running = command.start_at(&site).await?;
        let early = Arc::new(EarlyChecks::new(&self.flow, self.trial.clone()));
        command.early_checks = Some(Arc::clone(&early));
        let context = RunContext { command: &command, app: &running.app };
        let tried = async {
            let run = match early.try_opened_pages(context).await {
                Ok(()) => runner::run(context, &self.flow).await,
                Err(finding) => runner::not_started(&command, &self.flow, *finding),
            };
            match early.judge() {
                Err(lack) if run.status == Status::Pass => {
                    Err(refusal(lack, &self.flow, &self.numbers, self.draft.has_written()))
                }
                _ => Ok(run),
            }
        };
        let run = engine.unless_cancelled(tried).await;
        running.stop(engine).await.and(run)
    }
}

impl Display for SaveResult {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match (&self.file, &self.run.finding) {
            (Some(file), _) => {
                writeln!(f, "PASS {}, in a fresh context", self.run.id)?;
                self.notes.iter().try_for_each(|note| writeln!(f, "note: {note}"))?;
                writeln!(f, "wrote {file}, with {}; the session has ended", counted(self.run.planned_steps, "step"))
            }
            (None, Some(finding)) if finding.rule == Rule::Unconfirmed => {
                writeln!(
                    f,
                    "not saved: {}\nnext: if the user agrees, save it with `confirmed` (in a shell, --yes)",
                    finding.message
                )
            }
            (None, _) => {
                let failure = report::explained(&self.run, &self.results_dir, "save it again").unwrap_or_default();
                writeln!(f, "{failure}not saved: the steps do not pass as a flow in a fresh context")
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runner::live::SentWrite;

    #[test]
    fn a_name_stays_in_the_suite_and_replaces_no_flow_unasked() {
        let dir = tempfile::tempdir().unwrap();
        files::write(&dir.path().join("visual-tests/old.yml"), "").unwrap();
        let project = Project::open(&dir).unwrap();
        let place = |name, replaces| place_of(&project, name, replaces).map(|(_, path)| project.name_of(&path)).ok();
        assert_eq!(place("visual-tests/a/größe.yaml", false).unwrap(), "visual-tests/a/größe.yaml");
        assert_eq!(place("old", true).unwrap(), "visual-tests/old.yml");
        for name in ["old", "", "../a", "/tmp/a", "a//b", "_config", "a/_b", ".a", "a\\b", "C:a", "node_modules/a"] {
            assert_eq!(place(name, false), None, "{name}");
        }
    }

    #[test]
    fn an_unchecked_write_gets_a_check_and_a_remote_one_marks_the_flow() {
        let dir = tempfile::tempdir().unwrap();
        let project = Project::open(&dir).unwrap();
        let mut draft = Draft::new(&Engine::new(), &project, None).unwrap();
        let steps = "[{action: open, url: /}, {action: click, target: Delete}, {action: dialog}, {action: hover, target: Help}, \
                     {action: click, target: Home}, {action: assert_text, expected: Welcome}]";
        draft.add(&project, &[steps.into()], &BTreeMap::new(), Duration::ZERO).unwrap();
        draft.writes.push(SentWrite { step: 1, request: "DELETE /boats/*".into(), is_remote: true, is_mocked: false });
        let unsaved = |drop: &[usize]| {
            Unsaved::of(&draft, &project, &SaveOptions { drop: drop.to_vec(), ..SaveOptions::new("a") })
        };
        let refusals = [&[6][..], &[7]].map(|drop| unsaved(drop).err().unwrap().to_string());
        insta::assert_snapshot!(format!("{}\n{}", unsaved(&[4]).unwrap().text, refusals.join("\n")));
    }
}
