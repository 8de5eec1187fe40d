//! The `mail` step.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use serde_json::json;
use uiproof_core::flow::template::{Bindings, MAIL_CODE, MAIL_LINK};
use uiproof_core::flow::{Action, Mail};
use uiproof_core::observation::Letter;
use uiproof_core::project::config;
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;
use uiproof_core::text::duration::display;
use uiproof_judge::mail::{self, Link};
use uiproof_probe::{Mailbox, Patience};

use super::record::redact_json;
use super::waiting::SLOW_SERVICE;
use super::{FlowAttempt, Result, StepError};

const PAUSE: Duration = Duration::from_millis(150);

/// What a flow knows of its mail.
#[derive(Default)]
pub(super) struct Inbox {
    /// The messages from before the flow, and those that its steps have used. Ids need no two clocks to agree.
    stale: HashSet<String>,
    /// How many messages its steps have found.
    pub found: usize,
    /// The run's variables with what the mail has given, once it has.
    pub bindings: Option<Bindings>,
}

fn unreadable(why: String) -> StepError {
    Finding::new(Rule::MailboxFailed, "the mail could not be read").actual(why).into()
}

impl FlowAttempt<'_> {
    fn mailbox(&self, mail: &Mail) -> Result<Mailbox> {
        let url = config::base_url(&self.text(&mail.mailbox)).ok().and_then(|url| url.parse().ok());
        let refusal = || Finding::new(Rule::InvalidFlow, "`mailpit_url` is not a web address").at(mail.mailbox.span());
        Ok(Mailbox::at(url.ok_or_else(refusal)?))
    }

    /// Before the first step: what is there already is not the flow's doing.
    pub(super) async fn note_old_mail(&mut self) -> Result {
        for (index, step) in self.flow.steps.iter().enumerate() {
            if let Action::Mail(mail) = &step.action {
                let listed = self.mailbox(mail)?.list().await;
                let old = listed.map_err(|why| unreadable(why).located(index + 1, &step.span))?;
                self.inbox.stale.extend(old.into_iter().map(|letter| letter.id));
                break;
            }
        }
        Ok(())
    }

    pub(super) async fn mail(&mut self, mail: &Mail) -> Result {
        self.settle(Patience::Verdict).await?;
        let letter = self.await_letter(mail).await?;
        let links = mail::links(&letter);
        links.iter().flat_map(Link::secrets).for_each(|token| _ = self.context.secrets.add(token, "[token]"));
        let code = mail.code.as_ref().map(|rule| mail::code(&letter, rule)).transpose();
        if let Ok(Some(code)) = &code {
            self.context.secrets.add(code, "{mail.code}");
            self.bind(MAIL_CODE, code);
        }
        self.keep_letter(&letter, &links)?;
        code?;
        let matching = self.step().matching;
        if let Some(wanted) = mail.contains.as_ref().filter(|wanted| !matching.finds(&letter.text, &self.text(wanted)))
        {
            let finding = Finding::new(Rule::CheckFailed, "the mail lacks a text").expected(self.text(wanted));
            return Err(finding.actual(format!("it says \"{}\"", letter.text)).at(wanted.span()).into());
        }
        for wanted in &mail.follow {
            let chosen = mail::to_follow(&links, &self.text(wanted), &self.rules.origins);
            for link in chosen.map_err(|finding| finding.at(wanted.span()))? {
                // Such a link often works only once.
                self.may_have_written = true;
                self.bind(MAIL_LINK, &link.url);
                self.open(&link.url).await?;
            }
        }
        Ok(())
    }

    fn bind(&mut self, name: &'static str, value: &str) {
        self.inbox.bindings.get_or_insert_with(|| self.context.bindings.clone()).run.insert(name, value.to_owned());
    }

    /// The newest message that fits and that no earlier step has used.
    async fn await_letter(&mut self, mail: &Mail) -> Result<Letter> {
        let (mailbox, to) = (self.mailbox(mail)?, self.text(&mail.to));
        let subject = mail.subject.as_ref().map(|subject| self.text(subject));
        let limit = self.step().timeout.unwrap_or(SLOW_SERVICE.max(self.context.project.config.step_timeout));
        let ends = self.deadline.min(Instant::now() + limit);
        let matching = self.step().matching;
        let fits = |letter: &&Letter| {
            letter.to.iter().any(|address| address.eq_ignore_ascii_case(to.trim()))
                && subject.iter().all(|subject| matching.finds(&letter.subject, subject))
        };
        let (old, new) = loop {
            let listed = mailbox.list().await.map_err(unreadable)?.into_iter();
            let (old, new): (Vec<_>, Vec<_>) = listed.partition(|letter| self.inbox.stale.contains(&letter.id));
            if let Some(letter) = new.iter().find(fits) {
                self.inbox.stale.insert(letter.id.clone());
                self.inbox.found += 1;
                return mailbox.read(&letter.id).await.map_err(unreadable);
            }
            if Instant::now() >= ends {
                break (old, new);
            }
            tokio::time::sleep(PAUSE).await;
        };
        let about = subject.as_ref().map(|subject| format!(" with \"{subject}\" in its subject")).unwrap_or_default();
        let others = new.iter().take(5).map(|letter| format!("\"{}\" to {}", letter.subject, letter.to.join(", ")));
        let actual = match others.collect::<Vec<_>>().join("; ") {
            none if none.is_empty() => "Mailpit has caught nothing new".to_owned(),
            others => format!("Mailpit has caught only {others}"),
        };
        let finding = Finding::new(Rule::CheckFailed, "the mail did not arrive");
        let mut finding = finding.expected(format!("a mail to {to}{about} within {}", display(limit))).actual(actual);
        if old.iter().any(|letter| fits(&letter)) {
            finding =
                finding.cause("there is such a mail from before this flow or an earlier step, which does not count");
        }
        Err(finding.into())
    }

    fn keep_letter(&mut self, letter: &Letter, links: &[Link]) -> Result {
        let link = |link: &Link| json!({"url": link.url, "text": link.text, "purpose": link.purpose.name()});
        let Letter { id, from, to, subject, text, .. } = letter;
        let links: Vec<_> = links.iter().map(link).collect();
        let mut kept =
            json!({"version": 1, "id": id, "from": from, "to": to, "subject": subject, "text": text, "links": links});
        redact_json(&mut kept, &self.context.secrets.redactor());
        self.store_file(&format!("mail-step-{}.json", self.index + 1), format!("{kept:#}\n"))
    }
}
