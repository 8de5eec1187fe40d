//! The named reasons for which a flow does not pass.

use std::borrow::Cow;

use schemars::{Schema, SchemaGenerator, json_schema};

use crate::prelude::*;
use crate::result::{Exit, Status};

/// What a broken rule says about whom.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    /// Something that the flow itself asks for.
    Declared,
    /// Something that uiproof asks of every flow, and that `allow` can lift.
    BuiltIn,
    Stale,
    Undecided,
    Infrastructure,
    BadInput,
    Interrupted,
}

macro_rules! rules {
    ($($variant:ident $name:literal $class:ident $doc:literal => $advice:literal,)*) => {
        /// A named reason for which a flow does not pass.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Rule {
            $(#[doc = $doc] #[serde(rename = $name)] $variant,)*
        }

        impl Rule {
            /// Every rule.
            pub const ALL: &[Rule] = &[$(Rule::$variant),*];

            /// The name in messages, results and `allow`.
            pub fn name(self) -> &'static str {
                match self { $(Rule::$variant => $name,)* }
            }

            /// What to do about it.
            pub fn advice(self) -> &'static str {
                match self { $(Rule::$variant => $advice,)* }
            }

            fn class(self) -> Class {
                match self { $(Rule::$variant => Class::$class,)* }
            }
        }
    };
}

rules! {
    CheckFailed "check-failed" Declared "A check of the flow does not hold." => "fix the app, or the check if the app is right",
    ActionFailed "action-failed" Declared "A control is covered, disabled or did not take its input." => "fix the control, or the step if the control is meant to be so",
    DataMismatch "data-mismatch" Declared "A read-back disagrees with the flow or the screen." => "compare the data with the screen",
    BrokenLayout "broken-layout" Declared "At some width, the page scrolls sideways, or a text or a control cannot be read or reached." => "look at the picture; fix the layout, or narrow the step with `min_width` or `ignore`",
    NotAccessible "not-accessible" Declared "axe-core has a serious or critical finding." => "fix the elements, or narrow the step with `ignore` or `skip`",
    ScreenshotChanged "screenshot-changed" Declared "The screen differs from its baseline." => "look at the diff image; if the change is meant, accept it with `uiproof review` or --update-baselines",
    ScreenshotRejected "screenshot-rejected" Declared "A reviewer has rejected a screenshot that has no baseline." => "fix the app, or change the decision with `uiproof review --all`",
    NothingChanged "nothing-changed" Declared "The steps of a capture left the page as it was." => "check that the steps reach the behaviour, or add an effect or a read-back if it does not show on the page",
    JudgeObjects "judge-objects" Declared "A judge or a reviewer says that the screen does not meet its rubric." => "look at the screenshot; fix the app, or overrule the answer with `uiproof review --all`",
    EffectNotWitnessed "flow-effect-not-witnessed" Declared "A declared effect was not caused by the flow." => "check that the flow's actions really cause this effect",
    MockUnused "mock-unused" Declared "No request matched a mock of the flow." => "check the mock's `url` and `method` against the page's requests, or remove it",
    Timeout "timeout" Declared "The flow ran out of time." => "find what is slow, or raise `timeout`",
    FrozenPage "frozen-page" Declared "The page stopped answering." => "look for a script that never returns",
    AppExited "app-exited" Declared "A desktop app exited during the flow." => "look at its last output",
    UncaughtError "uncaught-error" BuiltIn "An uncaught exception or unhandled rejection." => "fix the script, or list the text under `allow_browser_errors`",
    ConsoleError "console-error" BuiltIn "A call of `console.error`." => "fix the cause, or list the text under `allow_browser_errors`",
    RequestFailed "request-failed" BuiltIn "A 5xx or network failure of the page, or of a request that an action caused." => "check why that request failed",
    RequestPending "request-pending" BuiltIn "A write that an action sent was never answered." => "check why the server does not answer",
    WriteRefused "write-refused" BuiltIn "The page claimed success, and took it back when the write was refused." => "check why the server refused the write",
    CheckUndone "check-undone" BuiltIn "A check held before the page had answered an action, and not after." => "check why the page took it back",
    ErrorPage "error-page" BuiltIn "A 4xx page on which no later check holds." => "check the address, or add a check of what this page should show",
    LoginRedirect "login-redirect" BuiltIn "A sign-in page in place of the page that was asked for." => "set `requires_auth: true`, or check for the sign-in page if it is meant",
    BlankScreen "blank-screen" BuiltIn "The screen shows nothing." => "check why the page renders nothing",
    StuckSpinner "stuck-spinner" BuiltIn "A loading indicator never goes away." => "check what the page is waiting for",
    BrokenImage "broken-image" BuiltIn "An image did not load." => "fix the image's address or file",
    ErrorOverlay "error-overlay" BuiltIn "A dev server's error overlay." => "fix the error that the overlay names",
    ErrorAlert "error-alert" BuiltIn "An alert with an error in it that no step expects." => "fix the error, or check for its text if it is meant",
    TargetMissing "target-missing" Stale "No visible control matches a target." => "name the control as the page does now",
    TargetAmbiguous "target-ambiguous" Stale "Several controls match a target." => "narrow the target with `near: TEXT`, `within`, a test id or a CSS selector",
    NeedsJudge "llm_steps_pending" Undecided "A question for a judge has no answer that decides it." => "answer it with `uiproof review`, or replace the question with checks that code can make",
    NeedsBaseline "baseline-missing" Undecided "A screenshot has no approved baseline." => "look at the candidate; if it is right, accept it with `uiproof review` or --update-baselines",
    NeedsLogin "login-unknown" Undecided "The flow needs a login, and uiproof knows of none." => "write the sign-in steps in _shared/login.yaml, or describe the login under `authentication` in project.json",
    Unconfirmed "unconfirmed" Undecided "The flow writes real data, and nobody has allowed that." => "point it at a store that may be written to, and add --yes",
    Uncertain "uncertain" Undecided "The evidence decides nothing." => "make the check more exact",
    NotRun "not-run" Undecided "The run ended before this flow." => "fix what stopped the run",
    AppUnreachable "app-unreachable" Infrastructure "The app does not answer." => "check that the app is running",
    SeedFailed "seed-failed" Infrastructure "An adapter's `seed` command failed." => "fix the adapter's `seed` command",
    ResetFailed "reset-failed" Infrastructure "The `app.reset` command failed." => "fix the `app.reset` command",
    LoginFailed "login-failed" Infrastructure "Signing in did not work." => "check the login flow and the credentials",
    BrowserFailed "browser-failed" Infrastructure "The browser, a tab or the driver died." => "check the browser's installation and the machine's memory",
    EvidenceFailed "evidence-failed" Infrastructure "Evidence could not be stored." => "check the results folder and the free disk space",
    ScreenshotFailed "screenshot-failed" Infrastructure "The browser gave no screenshot." => "check for a font that never loads or a script that keeps the page busy, or lower --workers",
    ReadBackFailed "read-back-failed" Infrastructure "The data could not be read." => "check the read-back's source",
    MailboxFailed "mailbox-failed" Infrastructure "Mailpit could not be read." => "check that Mailpit runs at `mailpit_url`",
    InternalError "internal-error" Infrastructure "uiproof itself has a fault." => "report this as a fault in uiproof",
    InvalidFlow "invalid-flow" BadInput "The flow's file has an error." => "fix the flow",
    Interrupted "interrupted" Interrupted "The run was interrupted." => "let the run finish",
}

impl Rule {
    /// Whether `allow` can lift it.
    pub fn is_liftable(self) -> bool {
        self.class() == Class::BuiltIn
    }

    /// Whether it comes from a question for a judge, so that another answer can lift it.
    pub fn is_of_judge(self) -> bool {
        matches!(self, Self::NeedsJudge | Self::JudgeObjects)
    }

    /// The status of a flow that ends on this rule.
    pub fn status(self) -> Status {
        match self.class() {
            Class::Declared | Class::BuiltIn => Status::Fail,
            Class::Stale => Status::Stale,
            Class::Undecided | Class::Interrupted => Status::Skipped,
            Class::Infrastructure | Class::BadInput => Status::Error,
        }
    }

    /// The exit code that such a flow asks for.
    pub fn exit(self) -> Exit {
        match self.class() {
            Class::Declared | Class::BuiltIn | Class::Stale => Exit::Finding,
            Class::Undecided => Exit::Undecided,
            Class::Infrastructure => Exit::Infrastructure,
            Class::BadInput => Exit::BadInput,
            Class::Interrupted => Exit::Interrupted,
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl JsonSchema for Rule {
    fn schema_name() -> Cow<'static, str> {
        "Rule".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        // Not an enum: later releases add rules.
        json_schema!({"type": "string", "examples": Rule::ALL})
    }
}
