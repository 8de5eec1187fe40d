//! `mail`.

use std::collections::HashSet;

use serde_json::json;
use uiproof_core::flow::Mail;
use uiproof_core::flow::template::{MAIL_CODE, MAIL_LINK};
use uiproof_core::observation::Letter;
use uiproof_core::project::config;
use uiproof_judge::mail::{self, Link};
use uiproof_probe::Mailbox;

use crate::runner::SLOW_SERVICE;
use crate::runner::actions::navigate;
use crate::runner::evidence::redact_json;
use crate::runner::prelude::*;

const PAUSE: Duration = Duration::from_millis(150);

/// What a flow knows of its mail.
#[derive(Default)]
pub struct Inbox {
    /// The messages from before the flow, and those that its steps have used. Ids need no two clocks to agree.
    stale: HashSet<String>,
    /// How many messages its steps have found.
    pub found: usize,
}

fn unreadable(why: uiproof_probe::MailboxError) -> StepError {
    Finding::new(Rule::MailboxFailed, "the mail could not be read").actual(why.to_string()).into()
}

pub async fn run(attempt: &mut FlowAttempt<'_>, mail: &Mail) -> Result {
    attempt.settle(Patience::Verdict).await?;
    let subject = mail.subject.as_ref().map(|subject| attempt.text(subject));
    let awaited = mail::Awaited { to: attempt.text(&mail.to), subject, matching: attempt.step().matching };
    let letter = await_letter(attempt, &mailbox(attempt, mail)?, &awaited).await?;
    let links = mail::links(&letter);
    links.iter().flat_map(Link::secrets).for_each(|token| _ = attempt.context.secrets.add(token, "[token]"));
    let code = mail.code.as_ref().map(|rule| mail::code(&letter, rule)).transpose();
    if let Ok(Some(code)) = &code {
        attempt.context.secrets.add(code, "{mail.code}");
        attempt.bindings_mut().run.insert(MAIL_CODE, code.clone());
    }
    keep_letter(attempt, &letter, &links)?;
    code?;
    if let Some(wanted) = &mail.contains {
        awaited.check_body(&letter, &attempt.text(wanted)).map_err(|finding| finding.at(wanted.span()))?;
    }
    for wanted in &mail.follow {
        let chosen = mail::to_follow(&links, &attempt.text(wanted), &attempt.rules.origins);
        for link in chosen.map_err(|finding| finding.at(wanted.span()))? {
            // Such a link often works only once.
            attempt.may_have_written = true;
            attempt.bindings_mut().run.insert(MAIL_LINK, link.url.clone());
            navigate::open(attempt, &link.url).await?;
        }
    }
    Ok(())
}

fn mailbox(attempt: &FlowAttempt<'_>, mail: &Mail) -> Result<Mailbox> {
    let url = config::base_url(&attempt.text(&mail.mailbox)).ok().and_then(|url| url.parse().ok());
    let refusal = || Finding::new(Rule::InvalidFlow, "`mailpit_url` is not a web address").at(mail.mailbox.span());
    Ok(Mailbox::at(url.ok_or_else(refusal)?))
}

/// Before the first step: what is there already is not the flow's doing.
pub async fn note_old(attempt: &mut FlowAttempt<'_>) -> Result {
    if let Some((index, mail)) = attempt.flow.first_mail() {
        let listed = mailbox(attempt, mail)?.list().await;
        let old = listed.map_err(|why| unreadable(why).located(index + 1, &attempt.flow.steps[index].span))?;
        attempt.pending.inbox.stale.extend(old.into_iter().map(|letter| letter.id));
    }
    Ok(())
}

fn keep_letter(attempt: &mut FlowAttempt<'_>, letter: &Letter, links: &[Link]) -> Result {
    let link = |link: &Link| json!({"url": link.url, "text": link.text, "purpose": link.purpose.name()});
    let Letter { id, from, to, subject, text, .. } = letter;
    let links: Vec<_> = links.iter().map(link).collect();
    let mut kept =
        json!({"version": 1, "id": id, "from": from, "to": to, "subject": subject, "text": text, "links": links});
    redact_json(&mut kept, &attempt.context.secrets.redactor());
    attempt.store_file(&format!("mail-step-{}.json", attempt.number()), format!("{kept:#}\n"))
}

/// The newest message that fits and that no earlier step has used.
async fn await_letter(attempt: &mut FlowAttempt<'_>, mailbox: &Mailbox, awaited: &mail::Awaited) -> Result<Letter> {
    let limit = attempt.step().timeout.unwrap_or(SLOW_SERVICE.max(attempt.context.project.config.step_timeout));
    // The page has settled, so a mail that is not there by now is not worth the wait.
    let failure = attempt.final_failure().filter(|_| attempt.fails_at_once);
    let (ends, inbox) = (attempt.deadline.min(Instant::now() + limit), &mut attempt.pending.inbox);
    loop {
        let listed = mailbox.list().await.map_err(unreadable)?.into_iter();
        let (old, new): (Vec<_>, Vec<_>) = listed.partition(|letter| inbox.stale.contains(&letter.id));
        match awaited.among(&new, &old, limit) {
            Ok(letter) => {
                inbox.stale.insert(letter.id.clone());
                inbox.found += 1;
                return mailbox.read(&letter.id).await.map_err(unreadable);
            }
            Err(finding) if failure.is_some() || Instant::now() >= ends => {
                return Err(failure.unwrap_or(*finding).into());
            }
            Err(_) => tokio::time::sleep(PAUSE).await,
        }
    }
}
