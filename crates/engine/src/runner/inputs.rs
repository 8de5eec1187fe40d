//! The steps that act on a control.

use std::path::PathBuf;

use uiproof_core::flow::template::Template;
use uiproof_core::flow::{Button, ScrollTo, Target};
use uiproof_core::observation::{Candidate, Purpose};
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;
use uiproof_core::text::phrase::Matching;
use uiproof_judge::checks::{choice, target};
use uiproof_probe::{Aim, BrowserError, Intent, Patience};

use super::waiting::retry;
use super::{FlowAttempt, Result, StepError, Wait};

/// A target with its variables filled in.
pub(super) struct Wanted {
    name: String,
    within: Option<String>,
    purpose: Purpose,
    matching: Matching,
}

pub(super) fn blocked(verb: &str, element: &Candidate, obstacle: impl Into<String>) -> StepError {
    Finding::new(Rule::ActionFailed, format!("cannot {verb} {}", element.description)).actual(obstacle).into()
}

impl FlowAttempt<'_> {
    /// Lets the page settle, and takes the looks that must come before an input.
    pub(super) async fn prepare_input(&mut self) -> Result {
        let wiped =
            self.settle(if self.effects.needs_baseline() { Patience::Absence } else { Patience::Action }).await?;
        self.refill_wiped_fields(&wiped).await?;
        self.await_late_dialogs().await?;
        self.look_back().await?;
        self.take_baseline().await?;
        self.begin_action().await?;
        if self.step().action.may_write() {
            self.typing.fills.clear();
        }
        Ok(())
    }

    pub(super) fn wanted(&self, target: &Target, purpose: Purpose) -> Wanted {
        let plain = self.text(&target.name);
        let is_selector =
            plain.contains(['[', '(']) && !plain.split(['[', '(']).next().unwrap_or_default().ends_with(' ');
        let name = if is_selector { self.selector(&target.name) } else { plain };
        let within = target.within.as_ref().map(|within| self.selector(within));
        // A check's `partial` is about its text.
        let matching = if purpose == Purpose::Read { Matching::Words } else { self.step().matching };
        Wanted { name, within, purpose, matching }
    }

    async fn find(&self, wanted: &Wanted) -> Result<Candidate> {
        let candidates =
            self.session.candidates(&wanted.name, wanted.within.as_deref(), wanted.purpose, wanted.matching).await?;
        Ok(target::choose(&wanted.name, wanted.purpose, &candidates)?.clone())
    }

    /// All that `target` may mean.
    pub(super) async fn candidates_for(&self, target: &Target, purpose: Purpose) -> Result<Vec<Candidate>> {
        let wanted = self.wanted(target, purpose);
        Ok(self.session.candidates(&wanted.name, wanted.within.as_deref(), purpose, wanted.matching).await?)
    }

    /// One try at finding the element that `target` means.
    pub(super) async fn locate(&self, target: &Target, purpose: Purpose) -> Result<Candidate> {
        self.find(&self.wanted(target, purpose)).await
    }

    async fn reach(&self, wanted: &Wanted, intent: Intent, verb: &str) -> Result<(Candidate, Aim)> {
        let element = self.find(wanted).await?;
        let aim = self.session.aim(&element, intent).await?.map_err(|obstacle| blocked(verb, &element, obstacle))?;
        Ok((element, aim))
    }

    /// Adds the nearest controls to the finding that a target matches nothing.
    async fn suggesting<T>(&self, wanted: &Wanted, outcome: Result<T>) -> Result<T> {
        match outcome {
            Err(StepError::Finding(finding)) if finding.rule == Rule::TargetMissing => {
                let controls = self.session.controls(wanted.purpose).await.unwrap_or_default();
                let nearest = target::nearest(&wanted.name, &controls).join(", ");
                Err(finding
                    .cause(if nearest.is_empty() {
                        "the page has no such control at all".to_owned()
                    } else {
                        format!("the nearest are {nearest}")
                    })
                    .into())
            }
            other => other,
        }
    }

    /// Waits until the target can be used.
    pub(super) async fn ready(
        &self,
        wanted: &Wanted,
        intent: Intent,
        verb: &str,
        wait: &mut Wait,
    ) -> Result<(Candidate, Aim)> {
        let outcome = retry!(self, wait, self.reach(wanted, intent, verb));
        self.suggesting(wanted, outcome).await
    }

    /// Waits until the target is there.
    async fn found(&self, wanted: &Wanted) -> Result<Candidate> {
        let mut wait = self.wait();
        let outcome = retry!(self, wait, self.find(wanted));
        self.suggesting(wanted, outcome).await
    }

    /// Just before an input. From here on the flow is never repeated, and only what shows from here on is an answer.
    pub(super) fn commit(&mut self) {
        (self.may_have_written, self.action_clock) = (true, self.clock());
    }

    pub(super) async fn click(&mut self, target: &Target, button: Button, count: usize) -> Result {
        self.click_on(&self.wanted(target, Purpose::Point), button, count).await
    }

    async fn click_on(&mut self, wanted: &Wanted, button: Button, count: usize) -> Result {
        let mut wait = self.wait();
        loop {
            let (element, aim) = self.ready(wanted, Intent::Click, "click", &mut wait).await?;
            self.commit();
            // A click that missed was swallowed, so another is no repeat.
            match self.session.click(&element, &aim, button, count).await? {
                Some(hit) => {
                    wait.again(&self.session, blocked("click", &element, format!("the click lands on {hit}"))).await?
                }
                None => return Ok(()),
            }
        }
    }

    pub(super) async fn hover(&self, target: &Target) -> Result {
        self.point_at(target, "hover over").await.map(drop)
    }

    /// Moves the pointer onto the target. Twice, because what the pointer leaves may close and shift the page.
    async fn point_at(&self, target: &Target, verb: &str) -> Result<Aim> {
        let (wanted, mut wait) = (self.wanted(target, Purpose::Point), self.wait());
        let (element, first) = self.ready(&wanted, Intent::Hover, verb, &mut wait).await?;
        self.session.move_to(&first, 1).await?;
        // It may now be under its own tooltip.
        let aim = self.session.aim(&element, Intent::Hover).await?.unwrap_or(first);
        self.session.move_to(&aim, 1).await?;
        Ok(aim)
    }

    /// Gives the focus to the target, if there is one. Tells whether keys will go into a password field.
    pub(super) async fn focus(&self, target: Option<&Target>, purpose: Purpose) -> Result<bool> {
        let Some(target) = target else { return Ok(self.session.begin_input().await?) };
        let intent = if purpose == Purpose::Fill { Intent::Enter } else { Intent::Operate };
        let (element, aim) = self.ready(&self.wanted(target, purpose), intent, "type into", &mut self.wait()).await?;
        if self.session.focus(&element).await? {
            Ok(aim.secret)
        } else {
            Err(blocked("type into", &element, "it does not take the focus"))
        }
    }

    pub(super) async fn press(&mut self, target: Option<&Target>, key: &Template) -> Result {
        self.focus(target, Purpose::Point).await?;
        self.commit();
        match self.session.press(&self.text(key)).await {
            Err(BrowserError::Refused(reason)) => Err(Finding::new(Rule::InvalidFlow, reason)
                .expected("a key such as Enter, ArrowDown or Control+A")
                .into()),
            pressed => Ok(pressed?),
        }
    }

    pub(super) async fn select(&mut self, target: &Target, options: &[Template]) -> Result {
        let options: Vec<_> = options.iter().map(|option| self.text(option)).collect();
        let (wanted, mut wait) = (self.wanted(target, Purpose::Select), self.wait());
        let list = loop {
            let (element, aim) = self.ready(&wanted, Intent::Operate, "select from", &mut wait).await?;
            self.commit();
            if !aim.native_list {
                break element;
            }
            // Options often arrive after their list.
            match self.session.pick_options(&element, &options).await? {
                Some(obstacle) => wait.again(&self.session, blocked("select from", &element, obstacle)).await?,
                None => return Ok(()),
            }
        };
        for name in options {
            self.click_option(&wanted, &list, name).await?;
        }
        Ok(())
    }

    /// Picks from a list that is no `<select>`, as a person does.
    async fn click_option(&mut self, wanted: &Wanted, list: &Candidate, name: String) -> Result {
        /// The classes are for Semantic UI and Ant Design, whose options may have no role.
        const LISTS: &str = r#"[role="option"], [role^="menuitem"], [role="listbox"], .menu, .ant-select-dropdown"#;
        let option =
            Wanted { name, within: Some(LISTS.to_owned()), purpose: Purpose::Point, matching: wanted.matching };
        let before = self.session.chooser(list).await?;
        if self.find(&option).await.is_err() {
            self.click_on(wanted, Button::Left, 1).await?;
            self.settle(Patience::Action).await?;
            // Some open only for a key.
            if self.find(&option).await.is_err()
                && self.session.chooser(list).await?.is_some_and(|now| now.is_closed)
                && self.session.focus(list).await?
            {
                self.session.press("ArrowDown").await?;
            }
        }
        let offered = self.session.list_option(&self.found(&option).await?).await?;
        let reactions = |attempt: &Self| attempt.session.activity(|seen| seen.requests.len() + seen.dialogs.len());
        let earlier = reactions(self);
        self.click_on(&option, Button::Left, 1).await?;
        let Some((before, offered)) = before.zip(offered) else { return Ok(()) };
        let took = async || {
            let after = self.session.chooser(list).await?;
            let refusal =
                after.and_then(|after| choice::refusal(&before, &offered, &after, reactions(self) != earlier));
            refusal.map_or(Ok(()), |obstacle| Err(blocked("select from", list, obstacle)))
        };
        let mut wait = self.wait();
        retry!(self, wait, took())
    }

    pub(super) async fn check(&mut self, target: &Target, checked: bool) -> Result {
        let (wanted, mut wait) = (self.wanted(target, Purpose::Check), self.wait());
        let (element, aim) = self.ready(&wanted, Intent::Operate, "set", &mut wait).await?;
        if aim.checked == Some(checked) {
            return Ok(());
        }
        self.click_on(&wanted, Button::Left, 1).await?;
        let took = async || match self.session.is_checked(&element).await? {
            Some(state) if state != checked => Err(blocked(
                "set",
                &element,
                format!("it is still {} after a click", if state { "checked" } else { "unchecked" }),
            )),
            _ => Ok(()),
        };
        retry!(self, wait, took())
    }

    pub(super) async fn upload(&mut self, target: &Target, files: &[Template]) -> Result {
        let project = self.context.project;
        let find = |file: &Template| -> Result<PathBuf> {
            let name = self.text(file);
            let found =
                [&project.root, &project.suite_dir].into_iter().map(|dir| dir.join(&name)).find(|path| path.exists());
            Ok(found.ok_or_else(|| {
                Finding::new(Rule::InvalidFlow, format!("there is no file {name} in the project")).at(file.span())
            })?)
        };
        let files = files.iter().map(find).collect::<Result<Vec<_>>>()?;
        let element = self.found(&self.wanted(target, Purpose::Upload)).await?;
        self.commit();
        self.session
            .upload(&element, &files, self.wait().limit)
            .await?
            .map_or(Ok(()), |obstacle| Err(blocked("upload to", &element, obstacle)))
    }

    pub(super) async fn drag(&mut self, target: &Target, to: &Target) -> Result {
        let (start, mut wait) = (self.point_at(target, "drag").await?, self.wait());
        self.commit();
        self.session.pick_up(&start).await?;
        let (_, end) = self
            .ready(&self.wanted(to, Purpose::Point), Intent::Drop, "drop on", &mut wait)
            .await
            .map_err(|failure| failure.located(self.index + 1, to.name.span()))?;
        self.session.move_to(&end, 8).await?;
        // A drop needs a `dragover` on its target, which only a further move sends.
        self.session.move_to(&end, 1).await?;
        Ok(self.session.release().await?)
    }

    pub(super) async fn scroll(&self, target: Option<&Target>, to: ScrollTo) -> Result {
        let element = match target {
            Some(target) => Some(self.found(&self.wanted(target, Purpose::Read)).await?),
            None => None,
        };
        Ok(self.session.scroll(element.as_ref(), to).await?)
    }
}
