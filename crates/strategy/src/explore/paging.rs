//! Lists that come a page at a time. What is missing from their first page is not lost.

use super::prelude::*;

const MAX_PAGES: usize = 8;

/// The control that shows more of the list on `page`.
fn pager(page: &Survey) -> Option<&Control> {
    let leads_on = |control: &&Control| match (&control.href, control.role) {
        (Some(href), _) => {
            route_of(href).starts_with(&route_of(&page.url)) && *href != page.url && safe_href(control).is_some()
        }
        (None, Role::Button) => control.form.is_none() && control.icon.is_empty() && is_harmless(&control.name),
        _ => false,
    };
    let mut controls = page.controls.iter().filter(|control| control.enabled).filter(leads_on);
    let is_next = |control: &&Control| says::pages_on(&control.name) && control.name.split(' ').count() <= 3;
    controls.clone().rfind(is_next).or_else(|| controls.find(|control| control.name == "2"))
}

/// Pages on from `page`, which `driver` is on. Tells whether `text` shows, or may on a page that was not reached.
pub(super) async fn may_come_later(driver: &mut impl PageDriver, page: &Survey, text: &str) -> bool {
    let mut page = page.clone();
    for _ in 0..MAX_PAGES {
        let Some(pager) = pager(&page) else { return false };
        let observation = driver.take(&[act("click", pager)]).await;
        // Without a "Next", there is no telling where the numbers end.
        if observation.shows(driver, text) || pager.name == "2" {
            return true;
        }
        if observation.go_on().is_err() || observation.page.text == page.text {
            return false;
        }
        page = observation.page;
    }
    true
}

/// Whether the check of a flow's own item at `step`, from 1, fails because the list has grown since the rehearsal.
pub async fn is_paged_away(driver: &mut impl PageDriver, proposal: &Proposal, step: usize) -> bool {
    let Some((check, before)) = proposal.flow.steps.get(..step).and_then(<[_]>::split_last) else { return false };
    let text = check.text("expected");
    // A rehearsal that suspects a loss has paged through the list already.
    if proposal.suspicion.is_some() || !check.is(&["assert_text"]) || !text.contains("{session_id}") {
        return false;
    }
    driver.restart(&proposal.flow.keys, false).await;
    let observation = driver.take(before).await;
    observation.go_on().is_ok()
        && !observation.shows(driver, text)
        && may_come_later(driver, &observation.page, text).await
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_pager_leads_to_more_of_the_same_list() {
        let found = |name: &str, href: &str| {
            let link = json!({"role": "link", "name": name, "enabled": true, "href": format!("http://a.test{href}")});
            let page = serde_json::from_value(json!({"url": "http://a.test/books", "controls": [link]})).unwrap();
            pager(&page).is_some()
        };
        assert!(found("Next", "/books?page=2") && found("»", "/books/page/2") && found("2", "/books?p=2"));
        assert!(!found("Learn more", "/help") && !found("Previous", "/books?page=1") && !found("Next", "/books"));
        let is_pager = |name: &str, form: Option<usize>| {
            let button = json!({"role": "button", "name": name, "enabled": true, "form": form});
            pager(&serde_json::from_value(json!({"controls": [button]})).unwrap()).is_some()
        };
        assert!(is_pager("Load more", None) && !is_pager("Delete older", None) && !is_pager("Next", Some(0)));
    }
}
