//! The named reasons for which a flow does not pass. The manual's page of rules is generated from this table.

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

/// A failure prints its rule's `advice`. The comment, the `example` and the `fix` of that example go into the manual.
macro_rules! rules {
    ($(#[doc = $doc:literal] $variant:ident $name:literal $class:ident {
        advice: $advice:literal, example: $example:literal, fix: $fix:literal,
    })*) => {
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

            /// What it means, an example, and the fix of that example.
            #[cfg(test)]
            pub(crate) fn manual(self) -> [&'static str; 3] {
                match self { $(Rule::$variant => [$doc, $example, $fix],)* }
            }

            fn class(self) -> Class {
                match self { $(Rule::$variant => Class::$class,)* }
            }
        }
    };
}

rules! {
    /// A check of the flow does not hold.
    CheckFailed "check-failed" Declared {
        advice: "fix the app, or the check if the app is right",
        example: "The flow expects \"Saved\", and the page says \"Try again\".",
        fix: "Fix the app. If the app is right, change the check.",
    }
    /// A control is covered, disabled or did not take its input.
    ActionFailed "action-failed" Declared {
        advice: "fix the control, or the step if the control is meant to be so",
        example: "A cookie banner covers the Save button.",
        fix: "Close the banner in an earlier step, or fix the page.",
    }
    /// A read-back disagrees with the flow or the screen.
    DataMismatch "data-mismatch" Declared {
        advice: "compare the data with the screen",
        example: "The API returns a total of 48.50, and the page shows $30.50.",
        fix: "Fix whichever is wrong: the data or the page.",
    }
    /// At some window width, a text or a control cannot be read or reached.
    BrokenLayout "broken-layout" Declared {
        advice: "look at the picture; fix the layout, or narrow the step with `min_width` or `ignore`",
        example: "The Pay button is cut off at 320 px.",
        fix: "Fix the CSS, or narrow the step with `min_width` or `ignore`.",
    }
    /// axe-core has a serious or critical finding.
    NotAccessible "not-accessible" Declared {
        advice: "fix the elements, or narrow the step with `ignore` or `skip`",
        example: "An icon button has no name.",
        fix: "Give it an `aria-label`.",
    }
    /// The screen differs from its baseline.
    ScreenshotChanged "screenshot-changed" Declared {
        advice: "look at the diff image; if the change is meant, accept it with `uiproof review` or --update-baselines",
        example: "The header has a new colour.",
        fix: "If you meant that, accept the picture with `uiproof review`.",
    }
    /// A reviewer has rejected a screenshot that has no baseline.
    ScreenshotRejected "screenshot-rejected" Declared {
        advice: "fix the app, or change the decision with `uiproof review --all`",
        example: "You ran `uiproof review --reject ID`, and the page has not changed.",
        fix: "Fix the page, or run `uiproof review --undo ID`.",
    }
    /// The steps of a capture left the page as it was.
    NothingChanged "nothing-changed" Declared {
        advice: "check that the steps reach the behaviour, or add an effect or a read-back if it does not show on the page",
        example: "A click on Add does nothing.",
        fix: "Fix the button. If its result is not visible, add a `read_back`.",
    }
    /// A judge says that the screen does not meet its rubric.
    JudgeObjects "judge-objects" Declared {
        advice: "look at the screenshot; fix the app, or overrule the answer with `uiproof review --all`",
        example: "The rubric asks for a chart, and the judge sees an empty box.",
        fix: "Fix the app, or overrule the judge with `uiproof review --all`.",
    }
    /// The flow did not cause one of its `expected_user_effects`.
    EffectNotWitnessed "flow-effect-not-witnessed" Declared {
        advice: "check that the flow's actions really cause this effect",
        example: "The flow declares `POST /api/orders`, and the click sends nothing.",
        fix: "Fix the click handler, or the declared effect.",
    }
    /// No request matched a mock of the flow.
    MockUnused "mock-unused" Declared {
        advice: "check the mock's `url` and `method` against the page's requests, or remove it",
        example: "The mock is for `/api/order`, and the page requests `/api/orders`.",
        fix: "Correct the mock's `url`.",
    }
    /// The flow ran out of time.
    Timeout "timeout" Declared {
        advice: "find what is slow, or raise `timeout`",
        example: "A long checkout flow takes over 60 s.",
        fix: "Split the flow, or raise its `timeout`.",
    }
    /// The page stopped responding for 15 s.
    FrozenPage "frozen-page" Declared {
        advice: "look for a script that never returns",
        example: "A click starts an endless loop.",
        fix: "Fix the loop.",
    }
    /// A desktop app exited during the flow.
    AppExited "app-exited" Declared {
        advice: "look at its last output",
        example: "Electron's main process crashes on Save.",
        fix: "Read the app's last output in the result, and fix the crash.",
    }
    /// An uncaught exception or unhandled rejection, in any tab, frame or worker.
    UncaughtError "uncaught-error" BuiltIn {
        advice: "fix the script, or list the text under `allow_browser_errors`",
        example: "`TypeError: cart is undefined at src/Cart.tsx:12:5`",
        fix: "Fix that line.",
    }
    /// A call of `console.error`.
    ConsoleError "console-error" BuiltIn {
        advice: "fix the cause, or list the text under `allow_browser_errors`",
        example: "React logs that a list item has no `key`.",
        fix: "Add the key, or list the text under `allow_browser_errors`.",
    }
    /// A page, or a request that a step caused, got a 5xx or a network error. A missing script or style sheet counts too.
    RequestFailed "request-failed" BuiltIn {
        advice: "check why that request failed",
        example: "Save sends `POST /api/address`, which returns 500.",
        fix: "Fix the endpoint.",
    }
    /// The server never answered a write or a page request.
    RequestPending "request-pending" BuiltIn {
        advice: "check why the server does not answer",
        example: "`POST /api/orders` is still open after 45 s.",
        fix: "Make the handler send a response.",
    }
    /// The server refused a write, but the page acted as if it had worked.
    WriteRefused "write-refused" BuiltIn {
        advice: "check why the server refused the write",
        example: "Save gets a 403, and the page says \"Saved\".",
        fix: "Have the page read the response and show the error.",
    }
    /// A check passed at first, but not once the page had finished updating.
    CheckUndone "check-undone" BuiltIn {
        advice: "check why the page took it back",
        example: "A new row appears, and vanishes when the server answers.",
        fix: "Fix the save, or check what the page shows in the end.",
    }
    /// A page returned a 4xx, and the flow checks nothing on it.
    ErrorPage "error-page" BuiltIn {
        advice: "check the address, or add a check of what this page should show",
        example: "The flow opens `/oders`, gets a 404 and takes a screenshot.",
        fix: "Correct the address. To test the 404 page, check its text.",
    }
    /// A sign-in page in place of the page that was asked for.
    LoginRedirect "login-redirect" BuiltIn {
        advice: "set `requires_auth: true`, or check for the sign-in page if it is meant",
        example: "`/account` redirects to `/login`.",
        fix: "Add `requires_auth: true` to the flow.",
    }
    /// The screen shows nothing.
    BlankScreen "blank-screen" BuiltIn {
        advice: "check why the page renders nothing",
        example: "No route matches, so the app renders an empty `<div>`.",
        fix: "Fix the route or the address.",
    }
    /// A loading indicator never goes away.
    StuckSpinner "stuck-spinner" BuiltIn {
        advice: "check what the page is waiting for",
        example: "A handler forgets to set `loading` back to false.",
        fix: "Reset it, also when the request fails.",
    }
    /// A visible image did not load.
    BrokenImage "broken-image" BuiltIn {
        advice: "fix the image's address or file",
        example: "`/logo.png` returns 404.",
        fix: "Correct the image's address.",
    }
    /// The error overlay of Vite, Next or webpack is showing.
    ErrorOverlay "error-overlay" BuiltIn {
        advice: "fix the error that the overlay names",
        example: "An import cannot be resolved.",
        fix: "Fix the error that the overlay names.",
    }
    /// The page showed an error message that no step expects, even briefly.
    ErrorAlert "error-alert" BuiltIn {
        advice: "fix the error, or check for its text if it is meant",
        example: "A toast says \"Something went wrong\".",
        fix: "Fix the cause. If the flow tests this error, check for its text.",
    }
    /// No visible control matches a target.
    TargetMissing "target-missing" Stale {
        advice: "name the control as the page does now",
        example: "The flow clicks \"Delete\", and the button now says \"Remove\".",
        fix: "Write `target: Remove`. The failure suggests this.",
    }
    /// Several controls match a target.
    TargetAmbiguous "target-ambiguous" Stale {
        advice: "narrow the target with `near: TEXT`, `within`, a test id or a CSS selector",
        example: "Every row has an Edit button.",
        fix: "Add `near:` with a text from the row.",
    }
    /// A question for a judge is still open.
    NeedsJudge "llm_steps_pending" Undecided {
        advice: "answer it with `uiproof review`, or replace the question with checks that code can make",
        example: "A flow has an `llm-check`, and no judge is configured.",
        fix: "Answer it with `uiproof review`.",
    }
    /// A screenshot has no approved baseline.
    NeedsBaseline "baseline-missing" Undecided {
        advice: "look at the candidate; if it is right, accept it with `uiproof review` or --update-baselines",
        example: "An `assert_screenshot` step runs for the first time.",
        fix: "Look at the picture, and accept it with `uiproof review`.",
    }
    /// The flow needs a login, and uiproof cannot sign in.
    NeedsLogin "login-unknown" Undecided {
        advice: "write the sign-in steps in _shared/login.yaml, or describe the login under `authentication` in project.json",
        example: "The flow has `requires_auth: true`, and there is no test user.",
        fix: "Add `credentials` to the config.",
    }
    /// The flow writes real data, and nobody has allowed that.
    Unconfirmed "unconfirmed" Undecided {
        advice: "point it at a store that may be written to, and add --yes",
        example: "You run `uiproof judge` on a flow with `side_effects: true`.",
        fix: "Add `--yes` if the data may be changed.",
    }
    /// uiproof cannot tell whether a check passes.
    Uncertain "uncertain" Undecided {
        advice: "make the check more exact",
        example: "The flow expects a row to be absent from a virtual list, which renders only some rows.",
        fix: "Narrow the check with `within`, or use a `read_back`.",
    }
    /// The run ended before this flow.
    NotRun "not-run" Undecided {
        advice: "fix what stopped the run",
        example: "Three flows in a row ended in ERROR, so the run stopped.",
        fix: "Fix those errors.",
    }
    /// The app does not answer.
    AppUnreachable "app-unreachable" Infrastructure {
        advice: "check that the app is running",
        example: "Nothing listens at `base_url`.",
        fix: "Start the app, or set `app.start`.",
    }
    /// An adapter's `seed` command failed.
    SeedFailed "seed-failed" Infrastructure {
        advice: "fix the adapter's `seed` command",
        example: "`node seed.js` exits 1.",
        fix: "Run the command yourself, and fix it.",
    }
    /// The `app.reset` command failed.
    ResetFailed "reset-failed" Infrastructure {
        advice: "fix the `app.reset` command",
        example: "`npm run db:seed` cannot reach the database.",
        fix: "Start the database.",
    }
    /// Signing in did not work.
    LoginFailed "login-failed" Infrastructure {
        advice: "check the login flow and the credentials",
        example: "The form says \"Wrong password\".",
        fix: "Correct the credentials.",
    }
    /// The browser, a tab or the driver died.
    BrowserFailed "browser-failed" Infrastructure {
        advice: "check the browser's installation and the machine's memory",
        example: "The machine runs out of memory.",
        fix: "Lower `--workers`, and run `uiproof doctor`.",
    }
    /// Evidence could not be stored.
    EvidenceFailed "evidence-failed" Infrastructure {
        advice: "check the results folder and the free disk space",
        example: "The disk is full.",
        fix: "Free some space.",
    }
    /// The browser gave no screenshot.
    ScreenshotFailed "screenshot-failed" Infrastructure {
        advice: "check for a font that never loads or a script that keeps the page busy, or lower --workers",
        example: "A web font never finishes loading.",
        fix: "Serve the font, or lower `--workers`.",
    }
    /// A read-back's data could not be read.
    ReadBackFailed "read-back-failed" Infrastructure {
        advice: "check the read-back's source",
        example: "Its `command` prints something that is not JSON.",
        fix: "Correct the command.",
    }
    /// Mailpit could not be read.
    MailboxFailed "mailbox-failed" Infrastructure {
        advice: "check that Mailpit runs at `mailpit_url`",
        example: "Nothing listens at `mailpit_url`.",
        fix: "Start Mailpit.",
    }
    /// uiproof itself has a bug.
    InternalError "internal-error" Infrastructure {
        advice: "report this as a fault in uiproof",
        example: "It panics during a flow.",
        fix: "Report it, with the flow.",
    }
    /// The flow's file has an error.
    InvalidFlow "invalid-flow" BadInput {
        advice: "fix the flow",
        example: "A step says `action: clik`.",
        fix: "Run `uiproof validate`, and correct the line that it names.",
    }
    /// The run was interrupted.
    Interrupted "interrupted" Interrupted {
        advice: "let the run finish",
        example: "You press Ctrl-C.",
        fix: "Run it again.",
    }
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
