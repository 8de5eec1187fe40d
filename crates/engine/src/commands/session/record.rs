//! `record`: a session whose steps a person takes with the mouse and the keyboard.

use super::draft::Draft;
use super::save::{Unsaved, place_of};
use super::{LiveSession, SaveOptions, SaveResult, page};
use crate::commands::prelude::*;
use crate::project::secrets::PASSWORD;
use crate::runner::arena::Arena;

/// What to record.
#[derive(Debug, Clone, derive_new::new)]
#[non_exhaustive]
pub struct RecordOptions {
    /// The page to begin on: an address, or a path in the project's app.
    #[new(into)]
    pub page: String,
    /// How to save the flow. Its keys also set the state that the window starts in.
    pub save: SaveOptions,
}

/// What has become of a recording.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct RecordResult {
    /// Its run as a flow, unless it was refused without one.
    pub saved: Option<SaveResult>,
    /// Why it was refused.
    pub refusal: Option<String>,
    /// The file in `_drafts/` that has the steps of a flow that was not saved, relative to the project.
    pub draft: Option<String>,
    #[serde(skip)]
    exit: Exit,
}

impl RecordResult {
    /// How the command ends.
    pub fn exit(&self) -> Exit {
        self.exit
    }
}

impl Engine {
    /// Opens a window in which a person's clicks and typing become a flow, and saves that as a session's is.
    ///
    /// The engine must show its browser. Steps that are not saved are kept in `_drafts/`, outside the suite.
    pub async fn record(&self, project: &Project, options: &RecordOptions) -> Result<RecordResult> {
        let (id, _) = place_of(project, &options.save.name, options.save.overwrite)?;
        let mut draft = Draft::new(self, project, options.save.keys.as_deref())?;
        let open = json!({"action": "open", "url": options.page.replace('{', "%7B")});
        let flow = draft.add(project, &[open], &BTreeMap::new(), LiveSession::IDLE)?;
        let first = draft.clone();
        let mut command = first.command(self, project)?;
        let running = command.start_at(&project.site(None, &command.bindings)?).await?;
        let context = RunContext { command: &command, app: &running.app };
        let recorded = Box::pin(take_steps(context, flow, &mut draft)).await;
        // The flow is run as any later run will be: on an app that has none of the recording's data in its memory.
        running.stop(self).await.and(recorded)?;

        let save = SaveOptions { keys: None, ..options.save.clone() };
        let outcome = match Unsaved::of(&draft, project, &save) {
            _ if self.cancel.is_cancelled() => Err(Error::Interrupted),
            Ok(flow) => Box::pin(flow.save(self, project)).await,
            Err(error) => Err(error),
        };
        let exit = outcome.as_ref().map_or_else(Error::exit, SaveResult::exit);
        let refusal = outcome.as_ref().err().map(ToString::to_string);
        let mut result = RecordResult { saved: outcome.ok(), refusal, draft: None, exit };
        if exit != Exit::Proven && draft.script.steps.len() > 1 {
            let text = result.saved.as_ref().map_or_else(|| draft.script.to_listing(), |saved| saved.text.clone());
            let names = std::iter::once(id.clone()).chain((2..).map(|number| format!("{id}-{number}")));
            for path in names.map(|name| project.suite_dir.join(format!("_drafts/{name}.yaml"))) {
                if files::create(&path, &text).map_err(Error::infrastructure)? {
                    result.draft = Some(project.name_of(&path));
                    break;
                }
            }
        }
        Ok(result)
    }
}

/// Opens the first page, and adds to `draft` what the person does from there.
async fn take_steps(context: RunContext<'_>, flow: Flow, draft: &mut Draft) -> Result {
    let (engine, project, flows) = (context.engine, context.project, Arena::default());
    let base_url = Some(context.app.base_url.as_str()).filter(|url| !url.is_empty());
    let may_sign_in = !draft.script.keys.contains_key("requires_auth");
    let opened = async {
        let mut page = page::begin(context, &flows, &flow).await?;
        let taken = page.take(flow.clone(), may_sign_in, false).await;
        Ok((page, taken))
    };
    let (page, mut taken) = engine.unless_cancelled(opened).await?;
    let ready =
        "recording. Check a text with the bar's button or with Alt+click; press Finish or close the window to end";
    let recorded = match &taken.failure {
        Some(finding) => Err(Error::Infrastructure(finding.reason())),
        None => page.record(1, || engine.emit(Event::Preparing(ready))).await.map_err(Error::infrastructure),
    };
    engine.cancel.run_until_cancelled(page.close()).await;
    let (steps, writes) = recorded?;
    for step in steps {
        step.secret.iter().for_each(|secret| _ = draft.secrets.add(secret, PASSWORD));
        // Without its escapes, it is found as the secret that it is.
        let line = step.secret.map_or(step.line.clone(), |secret| step.line.with("value", secret));
        super::variables::Variables::learn_typed(&line, &draft.secrets);
        draft.script.steps.push(line);
    }
    (taken.held, taken.writes) = (draft.script.steps.len(), writes);
    draft.keep(project, &mut taken, true, base_url);
    Ok(())
}

impl Display for RecordResult {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.saved.iter().try_for_each(|saved| write!(f, "{}\n{saved}", saved.text))?;
        self.refusal.iter().try_for_each(|refusal| writeln!(f, "{refusal}"))?;
        self.draft
            .iter()
            .try_for_each(|file| writeln!(f, "the steps are in {file}. Edit it, and move it out of _drafts/"))
    }
}
