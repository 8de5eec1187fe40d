//! `select`, `check` and `uncheck`.

use uiproof_core::observation::Candidate;
use uiproof_judge::checks::choice;
use uiproof_probe::Intent;

use crate::runner::actions::pointer;
use crate::runner::attempt::targets;
use crate::runner::attempt::targets::blocked;
use crate::runner::prelude::*;

pub async fn select(attempt: &mut FlowAttempt<'_>, target: &Target, options: &[Template]) -> Result {
    let options: Vec<_> = options.iter().map(|option| attempt.text(option)).collect();
    let (wanted, mut wait) = (targets::wanted(attempt, target, Purpose::Select), attempt.wait());
    let list = loop {
        let (element, aim) = targets::ready(attempt, &wanted, Intent::Operate, "select from", &mut wait).await?;
        attempt.commit();
        if !aim.native_list {
            break element;
        }
        // Options often arrive after their list.
        match attempt.session.pick_options(&element, &options).await? {
            Some(obstacle) => wait.again(attempt, blocked("select from", &element, obstacle)).await?,
            None => return Ok(()),
        }
    };
    for name in options {
        click_option(attempt, &wanted, &list, name).await?;
    }
    Ok(())
}

/// Picks from a list that is no `<select>`, as a person does.
async fn click_option(
    attempt: &mut FlowAttempt<'_>,
    wanted: &targets::Wanted,
    list: &Candidate,
    name: String,
) -> Result {
    /// The classes are for Semantic UI and Ant Design, whose options may have no role.
    const LISTS: &str = r#"[role="option"], [role^="menuitem"], [role="listbox"], .menu, .ant-select-dropdown"#;
    let option = targets::Wanted {
        name,
        within: Some(LISTS.to_owned()),
        near: None,
        purpose: Purpose::Point,
        matching: wanted.matching,
    };
    let before = attempt.session.chooser(list).await?;
    if targets::find(attempt, &option).await.is_err() {
        pointer::click_on(attempt, wanted).await?;
        attempt.settle(Patience::Action).await?;
        // Some open only for a key.
        if targets::find(attempt, &option).await.is_err()
            && attempt.session.chooser(list).await?.is_some_and(|now| now.is_closed)
            && attempt.session.focus(list).await?
        {
            attempt.session.press("ArrowDown").await?;
        }
    }
    let offered = attempt.session.list_option(&targets::found(attempt, &option).await?).await?;
    let reactions =
        |attempt: &FlowAttempt<'_>| attempt.session.activity(|seen| seen.requests.len() + seen.dialogs.len());
    let earlier = reactions(attempt);
    pointer::click_on(attempt, &option).await?;
    let Some((before, offered)) = before.zip(offered) else { return Ok(()) };
    let took = async || {
        let after = attempt.session.chooser(list).await?;
        let refusal = after.and_then(|after| choice::refusal(&before, &offered, &after, reactions(attempt) != earlier));
        refusal.map_or(Ok(()), |obstacle| Err(blocked("select from", list, obstacle)))
    };
    let mut wait = attempt.wait();
    retry!(attempt, wait, took())
}

pub async fn check(attempt: &mut FlowAttempt<'_>, target: &Target, checked: bool) -> Result {
    let (wanted, mut wait) = (targets::wanted(attempt, target, Purpose::Check), attempt.wait());
    let (element, aim) = targets::ready(attempt, &wanted, Intent::Operate, "set", &mut wait).await?;
    if aim.checked == Some(checked) {
        return Ok(());
    }
    pointer::click_on(attempt, &wanted).await?;
    let took = async || {
        let obstacle = choice::unset(checked, attempt.session.is_checked(&element).await?);
        obstacle.map_or(Ok(()), |obstacle| Err(blocked("set", &element, obstacle)))
    };
    retry!(attempt, wait, took())
}
