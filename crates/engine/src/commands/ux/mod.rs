//! The persona test: can this person do their task on the live site, and the things next to it?
//!
//! ```no_run
//! use uiproof::ux::UxOptions;
//! use uiproof::{Engine, Project};
//!
//! # async fn test() -> Result<(), uiproof::Error> {
//! let mut options = UxOptions::default();
//! options.brief = Some("a shopper adding a note, against http://localhost:3000".into());
//! options.flow = Some("add-note.yaml".into());
//! let result = Engine::new().ux(&Project::open(".")?, &options).await?;
//! assert!(result.bugs.is_empty(), "{result}");
//! # Ok(()) }
//! ```

mod access;
mod author;
mod bugs;
mod delivery;
mod execution;
mod exploring;
mod intake;
mod phases;
mod report;
mod result;
mod specs;
mod store;
mod suite;

pub use result::{Bug, BugOrigin, FlowVerdict, Question, QuestionKind, SetAside, UxResult, UxStatus};
pub use uiproof_judge::consensus::{Consensus, Vote, needs_another_round, pool};
pub use uiproof_strategy::explore::Proposer;
pub use uiproof_strategy::explore::caution::Risk;

use crate::commands::prelude::*;
use crate::vision::model::Model;
use exploring::Plan;
use intake::{Intake, Taken};
use phases::{Phase, Phases};
use store::Store;

/// What to test, and what to do with the outcome.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct UxOptions {
    /// Prose, or the path of a brief's folder or file. The other options win over what it says.
    pub brief: Option<String>,
    /// The site's address.
    pub site: Option<String>,
    /// Whether to test the project's dev environment, which is started if it is down.
    pub dev: bool,
    /// Who uses the site.
    pub persona: Option<String>,
    /// What they try to do.
    pub objectives: Option<String>,
    /// The literal flow. Without it, the project's model writes one.
    pub flow: Option<PathBuf>,
    /// The name of the environment variable that holds the password.
    pub credentials: Option<String>,
    /// Who signs in.
    pub username: Option<String>,
    /// Whether the site is in production. The run then needs `confirmed`.
    pub production: bool,
    /// Whether the owner has agreed to flows that write to production.
    pub confirmed: bool,
    /// What the explorers may do, though it is risky.
    pub allow: Vec<Risk>,
    /// How many flows run at most. 17 by default.
    pub max_flows: Option<usize>,
    /// How many pages are mapped at most. 40 by default.
    pub max_pages: Option<usize>,
    /// Whether to map the site anew and start over, even if an earlier run could be resumed.
    pub fresh: bool,
    /// Whether to stop once the flows are written. The same call without it goes on from there.
    pub proposal_first: bool,
    /// A shell command that is given each requirement file.
    pub on_bug: Option<String>,
    /// Whether to add the passing flows to the project's suite.
    pub keep: bool,
    /// Whether to commit the run's files.
    pub commit: bool,
    /// Whether to commit and push them.
    pub push: bool,
    /// Whether that may happen on the default branch.
    pub allow_push_to_default: bool,
}

/// What the phases of one run share.
struct Run<'a> {
    options: &'a UxOptions,
    intake: &'a Intake,
    store: &'a Store<'a>,
    phases: &'a Phases<'a>,
    model: Option<&'a Model>,
}

/// More than there are cores, since a flow spends much of its time waiting for its page. A dev server bounds it.
fn sessions_at_once() -> usize {
    std::thread::available_parallelism().map_or(3, |cores| (cores.get() + 2).min(6))
}

/// Why a run ends before its report.
enum Stop {
    Ask(Question),
    Failed(Error),
}

impl<E: Into<Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

impl Stop {
    /// For a failure of the login, the app or the browser.
    fn of(finding: &Finding) -> Self {
        let text = [finding.reason()].iter().chain(&finding.causes).cloned().join("\n  ");
        match finding.rule {
            Rule::NeedsLogin | Rule::LoginRedirect => Self::Ask(Question::new(
                QuestionKind::Login,
                format!("Who is the persona signed in as? Pass --username and --credentials. So far: {text}"),
            )),
            Rule::Interrupted => Error::Interrupted.into(),
            _ => Error::Infrastructure(text).into(),
        }
    }
}

impl Project {
    /// What [`Engine::ux`] would ask before it starts anything.
    pub fn ux_question(&self, options: &UxOptions) -> Result<Option<Question>> {
        Ok(if let Taken::Unclear(mut result) = Intake::take(self, options)? { result.questions.pop() } else { None })
    }
}

impl Engine {
    /// Tests a live site as a persona, and leaves its files under `.architect-team/`.
    ///
    /// A run that was cut short goes on where it stopped when it is called again with the same options.
    pub async fn ux(&self, project: &Project, options: &UxOptions) -> Result<UxResult> {
        Box::pin(conduct(self, project, options)).await
    }
}

async fn conduct(engine: &Engine, project: &Project, options: &UxOptions) -> Result<UxResult> {
    let (intake, project) = match Intake::take(project, options)? {
        Taken::Ready(intake, project) => (intake, project),
        Taken::Unclear(result) => return Ok(*result),
    };
    let mut command = CommandContext::new(engine, &project);
    let literal = access::prepare(&mut command, &intake)?;
    let secrets = command.secrets.clone();
    let model = Model::of(&project, &secrets)?;
    let app_plan = project.app_plan(intake.dev_address.as_deref(), &command.bindings)?;
    delivery::check_checkout(&project, options).await?;
    let store = Store::open(&project, &secrets, &intake, options, literal.as_ref().map(|literal| &literal.script))?;
    command.evidence.move_to(&store.dir.join("rehearsals"));
    let phases = Phases::open(engine, &project, &secrets, &intake.slug);
    let run = Run { options, intake: &intake, store: &store, phases: &phases, model: model.as_ref() };
    let mut result = UxResult::of(&intake);
    (result.run_dir, result.resumed) = (Some(store.cite("")), store.is_resumed);

    let outcome = async {
        phases.begin(Phase::Intake, format!("Persona: {}\nObjectives: {}", intake.persona, intake.objectives));
        store.write_json("intake.json", &intake.document(&store.started))?;
        phases.end(format!("The persona is `{}`, and the target is {}.", intake.slug, intake.target()));
        let running = command.start(&app_plan).await?;
        result.target.clone_from(&running.app.base_url);
        let tested = async {
            let signed_in = access::sign_in(&mut command, &running.app, &run, literal.as_ref()).await?;
            let context = RunContext { command: &command, app: &running.app };
            let plan = Plan::make(context, &run, literal.as_ref(), signed_in).await?;
            (result.site_map, result.set_aside) = (Some(plan.site_map.clone()), plan.set_aside.clone());
            let flows = specs::write(context, &run, &plan, literal.as_ref(), &mut result)?;
            if options.proposal_first {
                let plan = store.cite("distilled-flows.json");
                let text =
                    format!("Shall the flows in {plan} be run? If so, repeat the command without --proposal-first.");
                return Err(Stop::Ask(Question::new(QuestionKind::Proposal, text)));
            }
            let records = execution::execute(context, &run, &flows, &mut result).await?;
            bugs::file(&run, &flows, &records, &mut result)?;
            Ok::<_, Stop>(flows)
        };
        let tested = Box::pin(tested).await;
        running.stop(engine).await?;
        delivery::close(&command, &run, &tested?, &mut result).await
    };
    match Box::pin(outcome).await {
        Ok(()) => {}
        Err(Stop::Ask(question)) => result.questions.push(question),
        Err(Stop::Failed(error)) if error.exit() == Exit::BadInput => {
            phases.close(&result, None).await;
            return Err(error);
        }
        Err(Stop::Failed(Error::Interrupted)) => result.interrupted = true,
        Err(Stop::Failed(error)) => result.blocked = Some(error.to_string()),
    }
    result.interrupted |= engine.cancel.is_cancelled();
    let result = store.conclude(result);
    let manifest =
        result.delivery_manifest.as_ref().and_then(|path| std::fs::read_to_string(project.root.join(path)).ok());
    phases.close(&result, manifest).await;
    Ok(result)
}
