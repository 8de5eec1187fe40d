//! Opens the menus of a page for a crawl, since many apps draw a menu's links only then.

use std::time::{Duration, Instant};

use uiproof_core::flow::Button;
use uiproof_core::observation::Purpose;
use uiproof_core::observation::survey::{Control, Survey};
use uiproof_core::text::phrase::Matching;
use uiproof_judge::checks::target;
use uiproof_probe::{BrowserError, Intent, Patience, Session};
use uiproof_strategy::explore::crawl::{Frontier, Visit};

use crate::runner::crawl::{PAGE_LIMIT, settled_survey};

/// On one page.
const MAX_MENUS: usize = 16;
/// How long a menu may take to open.
const OPENING: Duration = Duration::from_secs(3);
/// How long the one before it may take to close.
const CLOSING: Duration = Duration::from_secs(1);

/// Gives `frontier` the links in the new menus of `page`, which `visit` found. Unless `is_open`, it is opened again.
pub(super) async fn follow_menus(
    session: &Session,
    visit: &Visit,
    page: &Survey,
    mut is_open: bool,
    frontier: &mut Frontier,
) -> Result<(), BrowserError> {
    let (mut brought_up, mut has_clicked) = (Vec::new(), false);
    for _ in 0..MAX_MENUS {
        // A menu in a menu can be opened only while that one is.
        let inner = frontier.next_menu(brought_up.iter()).cloned();
        let is_inner = inner.is_some();
        let Some(menu) = inner.or_else(|| frontier.next_menu(page.controls.iter()).cloned()) else { break };
        if std::mem::replace(&mut has_clicked, true) && !is_inner {
            session.press("Escape").await?;
        }
        let mut is_clicked = is_open && click(session, &menu).await?;
        if !is_clicked && !is_inner {
            reopen(session, visit).await?;
            is_clicked = click(session, &menu).await?;
        }
        if !is_clicked {
            frontier.skip_menu(&menu, "it could not be clicked".to_owned());
            (brought_up, is_open) = (Vec::new(), true);
            continue;
        }
        session.settle(Patience::Picture, OPENING).await?;
        let after = settled_survey(session, OPENING).await?;
        frontier.follow(visit, &after);
        is_open = after.url == page.url;
        let is_new = |control: &Control| page.controls.iter().all(|old| old.name != control.name);
        brought_up = after.controls.into_iter().filter(|control| is_open && is_new(control)).collect();
    }
    // A route in the fragment would keep the document, and with it the fence and the open menus.
    if has_clicked {
        session.open("about:blank", PAGE_LIMIT).await?;
    }
    Ok(())
}

async fn reopen(session: &Session, visit: &Visit) -> Result<(), BrowserError> {
    session.open("about:blank", PAGE_LIMIT).await?;
    session.open(&visit.url, PAGE_LIMIT).await?;
    settled_survey(session, OPENING).await.map(drop)
}

/// Clicks `control` with every write of the page's scripts held back. Tells whether it could.
async fn click(session: &Session, control: &Control) -> Result<bool, BrowserError> {
    let Control { target, within, near, .. } = control;
    let deadline = Instant::now() + CLOSING;
    session.fence_requests("").await?;
    loop {
        let found =
            session.candidates(target, within.as_deref(), near.as_deref(), Purpose::Point, Matching::Words).await?;
        if let Ok(element) = target::choose(target, Purpose::Point, &found)
            && let Ok(aim) = session.aim(element, Intent::Click).await?
            && session.click(element, &aim, Button::Left, 1).await?.is_none()
        {
            return Ok(true);
        }
        if Instant::now() > deadline {
            return Ok(false);
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}
