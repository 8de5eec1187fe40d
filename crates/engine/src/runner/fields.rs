//! The steps that enter text, and read back what the field took.

use uiproof_core::flow::expectation::Expectation;
use uiproof_core::flow::template::Template;
use uiproof_core::flow::{Action, Button, Target};
use uiproof_core::observation::{Candidate, Field, Purpose};
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;
use uiproof_judge::checks::field;
use uiproof_probe::{Aim, Intent, Patience, TextEntry};

use super::inputs::blocked;
use super::{FlowAttempt, Result};
use crate::project::secrets::PASSWORD;

/// What the flow has typed since its latest `open`.
#[derive(Default)]
pub(super) struct Typing {
    pub texts: Vec<String>,
    /// The `fill` steps since the last click or key, by index.
    pub fills: Vec<usize>,
    has_refilled: bool,
}

impl FlowAttempt<'_> {
    /// Hydration replaces a form, and with it what was typed too early. It is filled again once, and said.
    pub(super) async fn refill_wiped_fields(&mut self, wiped: &[bool]) -> Result {
        if !wiped.contains(&true) || self.typing.fills.is_empty() {
            return Ok(());
        }
        let first = self.typing.fills[0] + 1;
        // One field that empties another is the app's own doing.
        if wiped.contains(&false) {
            self.result.notes.push(format!(
                "a field filled at or after step {first} was empty again before step {}",
                self.index + 1
            ));
            return Ok(self.session.forget_fills().await?);
        }
        if std::mem::replace(&mut self.typing.has_refilled, true) {
            let finding = Finding::new(Rule::ActionFailed, "the page keeps emptying a field after it is filled");
            return Err(finding
                .actual("the text was gone twice before the next action")
                .in_step(first)
                .at(&self.flow.steps[first - 1].span)
                .into());
        }
        self.result
            .notes
            .push(format!("the page emptied the field of step {first}, as late hydration does; it was filled again"));
        self.session.forget_fills().await?;
        for index in self.typing.fills.clone() {
            if let Action::Fill { target, value } = &self.flow.steps[index].action {
                self.enter(target, &self.text(value)).await?;
            }
        }
        let wiped = self.settle(Patience::Action).await?;
        Box::pin(self.refill_wiped_fields(&wiped)).await
    }

    pub(super) async fn fill(&mut self, target: &Target, value: &Template) -> Result {
        let value = self.text(value);
        self.enter(target, &value).await?;
        self.typing.fills.push(self.index);
        self.typing.texts.push(value);
        Ok(())
    }

    async fn enter(&self, target: &Target, value: &str) -> Result {
        let (wanted, mut wait) = (self.wanted(target, Purpose::Fill), self.wait());
        loop {
            let (element, aim) = self.ready(&wanted, Intent::Enter, "fill", &mut wait).await?;
            if aim.secret {
                self.context.secrets.add(value, PASSWORD);
            }
            let mut obstacle = self.try_entry(&element, &aim, value, TextEntry::Insert).await?;
            // As keys, a line break or a tab would send the form or leave the field.
            if obstacle.is_some() && !value.contains(['\n', '\r', '\t']) {
                obstacle = self.try_entry(&element, &aim, value, TextEntry::Keys).await?;
            }
            let Some(obstacle) = obstacle else { return Ok(()) };
            wait.again(&self.session, blocked("fill", &element, obstacle)).await?;
        }
    }

    /// One try at replacing a field's text. Gives what stood in the way.
    async fn try_entry(&self, element: &Candidate, aim: &Aim, value: &str, entry: TextEntry) -> Result<Option<String>> {
        let before = aim.field.clone().unwrap_or_default();
        if before.is_editor {
            self.session.click(element, aim, Button::Left, 1).await?;
        }
        if !self.session.fill(element, value, entry).await? {
            return Ok(Some("it does not take the focus".to_owned()));
        }
        // A field that leaves the page has taken its text, as the last box of a code does.
        let refusing = |after: Option<Field>| after.filter(|after| !field::took_fill(value, &before, after));
        let last_key = value.chars().last().filter(|key| entry == TextEntry::Insert && !key.is_control());
        if refusing(self.session.filled_field(element, last_key).await?).is_none() {
            return Ok(None);
        }
        // A chip or an editor's line may be drawn a moment later.
        self.settle(Patience::Picture).await?;
        let mut after = self.session.filled_field(element, None).await?;
        if let Some(emptied) = after.as_mut().filter(|after| after.value.is_empty() && !after.is_editor) {
            // The chip may be in a list of its own.
            emptied.nearby += &self.session.activity(|activity| {
                let new = activity.flashes.iter().filter(|flash| flash.at > self.action_clock);
                new.map(|flash| format!("\n{}", flash.lines)).collect::<String>()
            });
        }
        let after = refusing(after);
        Ok(after.map(|after| self.what_it_holds(&after, value, aim.secret)))
    }

    fn what_it_holds(&self, field: &Field, entered: &str, is_password: bool) -> String {
        let held = if field.is_editor { &field.nearby } else { &field.value };
        let length = entered.chars().count();
        if let Some(max) = field::length_that_cut(entered, field) {
            format!("its maxlength is {max}, and the value has {length} characters")
        } else if is_password || self.context.secrets.redact(entered) != entered {
            format!("it holds {} characters after {length} were entered", held.chars().count())
        } else {
            format!("it holds \"{held}\" after \"{entered}\" was entered")
        }
    }

    pub(super) async fn type_text(&mut self, target: Option<&Target>, value: &Template) -> Result {
        let value = self.text(value);
        let is_password = self.focus(target, Purpose::Fill).await?;
        if is_password {
            self.context.secrets.add(&value, PASSWORD);
        }
        // Keys that go to no field are shortcuts, and a flow that checks the value next may be about a filter.
        let before = if self.checks_value_next() { None } else { self.session.focused_field().await? };
        self.commit();
        self.session.type_text(&value).await?;
        if let Some(before) = before
            && let Some(after) = self.session.typed_field(&before).await?
            && field::ignored_keys(&value, &before, &after, self.has_reacted())
        {
            let finding = Finding::new(Rule::ActionFailed, format!("cannot type into {}", before.description));
            return Err(finding.actual(self.what_it_holds(&after, &value, is_password)).into());
        }
        self.typing.texts.push(value);
        Ok(())
    }

    fn checks_value_next(&self) -> bool {
        let Some(Action::Assert { expect, .. }) = self.flow.steps.get(self.index + 1).map(|step| &step.action) else {
            return false;
        };
        matches!(Expectation::parse(&self.text(expect)), Ok(Expectation::Value(_)))
    }

    /// Whether the page has shown or sent anything since the latest input began.
    fn has_reacted(&self) -> bool {
        self.session.activity(|activity| {
            let [flash, request] =
                [activity.flashes.last().map(|it| it.at), activity.requests.last().map(|it| it.began)];
            flash.max(request) > Some(self.action_clock)
        })
    }
}
