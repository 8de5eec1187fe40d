//! What the rest of uiproof needs to know of an action. Ask these, and do not list actions by name.

use std::time::Duration;

use super::template::Template;
use super::{Action, Question, Target};
use crate::observation::Purpose;
use crate::text::{duration, sign_out};

/// What an action does to the page.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ActionKind {
    /// It goes to an address.
    Open,
    /// It goes to a page that the tab has been on.
    History,
    /// An input that may change data even if no request is seen, so that it must never be repeated.
    Write,
    /// An input that changes no data.
    Gesture,
    /// It lets time pass, in which the page may move on.
    Wait,
    /// It answers a dialog that another action opens.
    Answer,
    /// It turns to something beside the page.
    Window,
    /// It prepares what later steps meet, and needs no page.
    Setup,
    /// It leaves the screen as it is.
    #[default]
    Look,
}

/// The facts about one action.
#[derive(Debug, Clone, Copy, Default)]
pub struct Properties<'a> {
    /// What it does to the page.
    pub kind: ActionKind,
    /// The control that it works on, and what it wants with it.
    pub target: Option<(&'a Target, Purpose)>,
    /// The value that says most about it. Never one that is typed, since that may be a secret.
    pub subject: Option<&'a Template>,
    /// What its title has after the subject.
    pub detail: Option<&'a Template>,
    /// The text that it enters.
    pub typed: Option<&'a Template>,
    /// A text that it expects the page to show, even if that is an error.
    pub expected_text: Option<&'a Template>,
    /// What it asks a judge.
    pub question: Option<&'a Question>,
    /// How far it puts the page's clock forward.
    pub advance: Option<Duration>,
    /// How long it takes by design.
    pub duration: Option<Duration>,
    /// Whether it checks something, as opposed to getting somewhere.
    pub is_check: bool,
    /// Whether what it checks need not show on the page.
    pub proves_unseen: bool,
    /// Whether it takes the step's screenshot itself.
    pub takes_picture: bool,
    /// Whether it keeps files, asks outside the browser or takes seconds, and leaves the page as it is. A comparison of
    /// two versions leaves it out.
    pub is_costly: bool,
    /// Whether its effect lasts only while the pointer stays.
    pub needs_pointer: bool,
    /// Whether it looks at the bodies of requests, which are not kept otherwise.
    pub needs_bodies: bool,
    /// Whether it ends the session if its subject says so.
    pub may_sign_out: bool,
}

impl ActionKind {
    pub(super) fn plain<'a>(self) -> Properties<'a> {
        Properties { kind: self, ..Properties::default() }
    }

    pub(super) fn about<'a>(self, subject: impl Into<Option<&'a Template>>) -> Properties<'a> {
        Properties { subject: subject.into(), ..self.plain() }
    }

    pub(super) fn on<'a>(self, target: impl Into<Option<&'a Target>>, purpose: Purpose) -> Properties<'a> {
        let target = target.into();
        Properties { target: target.zip(Some(purpose)), ..self.about(target.map(|target| &target.name)) }
    }

    pub(super) fn asking(self, question: &Question) -> Properties<'_> {
        let subject = question.description.as_ref().or(question.criteria.first());
        Properties { question: Some(question), takes_picture: true, ..self.about(subject).checking().costly() }
    }
}

impl Properties<'_> {
    pub(super) fn checking(self) -> Self {
        Self { is_check: true, ..self }
    }

    pub(super) fn costly(self) -> Self {
        Self { is_costly: true, ..self }
    }

    pub(super) fn checking_unseen(self) -> Self {
        Self { proves_unseen: true, ..self.checking() }
    }
}

impl Action {
    /// What it does to the page.
    pub fn kind(&self) -> ActionKind {
        self.properties().kind
    }

    /// The control that it works on.
    pub fn target(&self) -> Option<&Target> {
        self.properties().target.map(|(target, _)| target)
    }

    /// A short description, with the run's variables unexpanded: `click "Save"`.
    pub fn title(&self) -> String {
        let Properties { subject, detail, duration, advance, .. } = self.properties();
        let subject = subject.map(|subject| format!("\"{}\"", subject.unbound()));
        let words = [
            Some(self.name().into()),
            subject,
            self.target().and_then(|target| target.near.as_ref()).map(|near| format!("near \"{}\"", near.unbound())),
            detail.map(Template::unbound),
            duration.or(advance).map(duration::display),
        ];
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    /// Whether it acts on the page as a user would, as opposed to opening, waiting or checking.
    pub fn is_input(&self) -> bool {
        matches!(self.kind(), ActionKind::Write | ActionKind::Gesture)
    }

    /// Whether it is an input, or goes to an address.
    pub fn is_input_or_open(&self) -> bool {
        self.is_input() || self.kind() == ActionKind::Open
    }

    /// Whether the app's front page is opened for it, if no page is open yet.
    pub fn needs_page(&self) -> bool {
        !matches!(self.kind(), ActionKind::Open | ActionKind::Setup)
    }

    /// Whether the screen after it is its doing.
    pub fn changes_page(&self) -> bool {
        self.is_input_or_open() || self.kind() == ActionKind::History
    }

    /// Whether it must never be repeated.
    pub fn may_write(&self) -> bool {
        self.kind() == ActionKind::Write
    }

    /// Whether it ends the session, which would sign out the flows that share it.
    pub fn signs_out(&self) -> bool {
        let Properties { may_sign_out, subject, .. } = self.properties();
        may_sign_out && subject.is_some_and(|subject| sign_out::is_named_in(&subject.unbound()))
    }
}
