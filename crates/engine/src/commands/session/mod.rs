//! A live session: steps taken in a page that stays open, which end as a flow.
//!
//! ```no_run
//! use uiproof::session::{ActOptions, LiveSession, SaveOptions};
//! use uiproof::{Engine, Project};
//!
//! # async fn write() -> Result<(), uiproof::Error> {
//! let (engine, project, mut session) = (Engine::new(), Project::open(".")?, LiveSession::default());
//! let steps = "[{action: open, url: /}, {action: click, target: Pay}, {action: assert_text, expected: Paid}]";
//! println!("{}", session.act(&engine, &project, &ActOptions::new(vec![steps.into()])).await?);
//! println!("{}", session.save(&engine, &project, &SaveOptions::new("pay")).await?);
//! session.end().await
//! # }
//! ```

mod act_result;
mod draft;
mod page;
mod record;
mod save;
mod variables;

pub use self::act_result::ActResult;
use self::draft::Draft;
use self::page::{Job, Page};
pub use self::record::{RecordOptions, RecordResult};
pub use self::save::{SaveOptions, SaveResult};
use crate::commands::prelude::*;
use crate::runner::live::Taken;

/// What to do in a session.
#[derive(Debug, Clone, Default, Serialize, Deserialize, derive_new::new)]
#[non_exhaustive]
pub struct ActOptions {
    /// Each is a step of a flow, or a text with one or more as YAML. With none, the whole page is described.
    pub steps: Vec<Json>,
    /// Whether to end the session so far, and begin a new one.
    #[new(default)]
    pub restart: bool,
    /// A flow's keys beside its steps, as YAML, such as `requires_auth: true`. They begin a new session.
    #[new(default)]
    pub keys: Option<String>,
    /// Whether to keep a picture of the page.
    #[new(default)]
    pub screenshot: bool,
    /// Values for `${NAME}`, ahead of the environment's.
    #[new(default)]
    pub variables: BTreeMap<String, String>,
}

/// Steps that have held so far, and the page that they have led to. It begins with its first steps.
///
/// The app and the page stay up between calls, in a task of the runtime. Dropping the session ends them.
#[derive(smart_default::SmartDefault)]
pub struct LiveSession {
    #[default(Self::IDLE)]
    idle: Duration,
    open: Option<Open>,
}

struct Open {
    root: PathBuf,
    /// The address that it was begun with, in place of the config's.
    base_url: Option<String>,
    draft: Draft,
    /// `None` once it has been lost, or has made way for another command.
    page: Option<Page>,
    used: Instant,
}

impl LiveSession {
    /// How long a session may go unused before it ends, by default.
    pub const IDLE: Duration = Duration::from_secs(15 * 60);

    /// A session that ends once it has not been used for `idle`.
    pub fn ending_after(idle: Duration) -> Self {
        Self { idle, open: None }
    }

    /// Whether it has begun and not ended.
    pub fn is_open(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.used.elapsed() < self.idle)
    }

    /// Forgets the steps, stops what the session has started, and waits until that is gone.
    pub async fn end(&mut self) -> Result {
        match self.open.take() {
            Some(mut open) => open.close_page().await,
            None => Ok(()),
        }
    }

    /// Takes steps, up to the first that fails. That one is left out, and the session goes on.
    ///
    /// Steps that cannot be read are an error, and change nothing.
    pub async fn act(&mut self, engine: &Engine, project: &Project, options: &ActOptions) -> Result<ActResult> {
        let begins = options.restart || options.keys.is_some() || !self.is_open();
        let (project, mut draft) = match &self.open {
            Some(open) if !begins => (&open.own(project)?, open.draft.clone()),
            _ => (project, Draft::new(engine, project, options.keys.as_deref())?),
        };
        let (known, had_clock) = (draft.script.steps.len(), draft.has_clock);
        let flow = draft.add(project, &options.steps, &options.variables, self.idle)?;
        if begins {
            self.end().await?;
        }
        let begin = || Open {
            root: project.root.clone(),
            base_url: project.base_url.clone(),
            draft: draft.clone(),
            page: None,
            used: Instant::now(),
        };
        let open = self.open.get_or_insert_with(begin);
        if begins {
            open.draft.script.steps.clear();
        }
        // A page's clock can be put forward only if it was taken over before the page loaded.
        if draft.has_clock != had_clock {
            open.close_page().await?;
        }
        let titles: Vec<_> = flow.steps.iter().map(|step| step.action.title()).collect();
        let job = Job {
            flow,
            variables: draft.bindings.env.clone(),
            may_sign_in: !draft.script.keys.contains_key("requires_auth"),
            wants_picture: options.screenshot,
        };
        let outcome = Box::pin(open.take(engine, project, job, self.idle)).await;
        open.used = Instant::now();
        let (mut taken, is_new_page) = match outcome {
            Ok(taken) => taken,
            Err(error) if known == 0 => return self.end().await.and(Err(error)),
            Err(error) => return Err(error),
        };
        if is_new_page && known > 0 {
            taken.notes.push(format!("the page had been closed, so its {} were taken again", counted(known, "step")));
        }
        draft.keep(project, &mut taken, is_new_page, open.page.as_ref().and_then(Page::base_url));
        let result = ActResult::of(project, &draft, &titles, known, taken, options.steps.is_empty());
        open.draft = draft;
        Ok(result)
    }

    /// Runs the steps as a flow in a fresh context. If it passes and has a real check, it is written and the session ends.
    pub async fn save(&mut self, engine: &Engine, project: &Project, options: &SaveOptions) -> Result<SaveResult> {
        let is_open = self.is_open();
        let Some(open) = self.open.as_mut().filter(|open| is_open && !open.draft.script.steps.is_empty()) else {
            let help = format!("take its steps with `act` first. {}", draft::ends_when(self.idle));
            return Err(Error::input("no session is open, so there is no flow to save", help));
        };
        open.used = Instant::now();
        let project = &open.own(project)?;
        let flow = save::Unsaved::of(&open.draft, project, options)?;
        let on_app = project.clone().with_session_app();
        let mut outcome = Box::pin(flow.save(engine, &on_app)).await;
        // An app that keeps its data in memory still has the session's, which a run of the flow would not meet.
        let is_refused =
            outcome.as_ref().map_or_else(|error| error.exit() == Exit::BadInput, |it| it.exit() == Exit::Finding);
        if is_refused
            && on_app.base_url != project.base_url
            && open.draft.has_written()
            && flow.may_be_repeated(project)
        {
            open.close_page().await?;
            outcome = Box::pin(flow.save(engine, project)).await;
        }
        open.used = Instant::now();
        if outcome.as_ref().is_ok_and(|result| result.file.is_some()) {
            self.end().await?;
        }
        outcome
    }
}

impl Open {
    /// `project` with the session's address, unless it is another's.
    fn own(&self, project: &Project) -> Result<Project> {
        if self.root != project.root || project.base_url.is_some() && project.base_url != self.base_url {
            let message = format!("the open session is one of another app, in {}", self.root.display());
            return Err(Error::input(message, "name that one, or begin a new session with `restart`"));
        }
        Ok(Project { base_url: self.base_url.clone(), ..project.clone() })
    }

    async fn close_page(&mut self) -> Result {
        match self.page.take() {
            Some(page) => page.close().await,
            None => Ok(()),
        }
    }

    /// Has the page do `job`, or else a new one, which takes all the steps. Tells whether it is a new one.
    async fn take(&mut self, engine: &Engine, project: &Project, job: Job, idle: Duration) -> Result<(Taken, bool)> {
        for is_new in [false, true] {
            if is_new {
                if self.draft.has_side_effects() && self.draft.has_written() {
                    let help = "save the flow as it is, or begin a new session with `restart`";
                    return Err(Error::input("the page has been closed, and its steps have side effects", help));
                }
                self.page = Some(Page::open(engine, project, &self.draft, idle));
            }
            let Some(page) = &self.page else { continue };
            let taken = page.take(job.clone(), &engine.cancel).await;
            if taken.as_ref().is_none_or(|taken| taken.is_lost) {
                self.close_page().await?;
            }
            match taken {
                Some(taken) => return Ok((taken, is_new)),
                None if engine.cancel.is_cancelled() => break,
                None => {}
            }
        }
        Err(Error::Interrupted)
    }
}
