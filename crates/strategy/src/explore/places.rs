//! Rehearses the places where the literal flow's item should show, and the other ways to its form.

use super::literal::Item;
use super::prelude::*;

/// How often a search is asked again, since an index may lag, and how long it is given each time.
const LAG: (usize, &str) = (3, "2s");

/// The link to the item that shows as `shown`.
pub(super) fn link_to<'s>(page: &'s Survey, shown: &str) -> Option<&'s Control> {
    let is_inside = |link: &&Control| link.href.as_ref().is_some_and(|href| origin_of(href) == origin_of(&page.url));
    page.controls.iter().filter(is_inside).find(|link| {
        mentions(&link.name, shown)
            && is_harmless(&link.name.replace(shown, ""))
            && link.href.as_ref().is_some_and(|href| is_safe_to_follow(href, "", &link.hints, &link.classes))
    })
}

impl Rehearsal<'_> {
    fn item(&self) -> Result<&Item> {
        self.literal.item.as_ref().ok_or_else(|| "the literal flow creates nothing".into())
    }

    fn creating_write(&self) -> Option<&super::Exchange> {
        self.literal.item.as_ref()?.write.as_ref()
    }

    fn after_creating(&self, name: String, outcome: &str, rest: Vec<Line>) -> Proposal {
        let proposal = Proposal::new(name.clone(), name, [self.literal.steps_from(0), rest].concat());
        Proposal { writes: true, ..proposal.ending(outcome).causing(self.creating_write()) }
    }

    /// The study of the literal flow has rehearsed this already.
    pub(super) fn reload_flow(&self) -> Result {
        let item = self.item()?;
        let name = "The new item outlasts a reload".to_owned();
        let proposal = self.after_creating(name, "the item outlasts a reload", vec![reload(), see(&item.text)]);
        let told = self.literal.form.as_ref().map(|form| format!("{} {}", form.button, route_of(&form.url)));
        let is_bare = self.literal.form.as_ref().is_some_and(|form| form.button.is_empty());
        let must_keep = told
            .is_some_and(|told| (is_bare || says::creates(&told) || says::saves(&told)) && !says::is_one_way(&told));
        let is_listed = mentions(&item.landing.text, &item.shown) && !says::defers(&item.landing.headings.join(" "));
        match (item.survives_reload, item.places.is_empty()) {
            (true, _) => Ok(proposal),
            (false, true) if must_keep && is_listed && !item.is_paged_away => {
                Ok(proposal.suspecting("the new item shows at first, but on no page after a reload".to_owned()))
            }
            _ => Err("the page that the flow ends on only reports what was done".into()),
        }
    }

    /// So has it this.
    pub(super) fn place_flow(&self, address: &str) -> Result {
        let item = self.item()?;
        let rest = [open_anew(address), vec![see(&item.text)]].concat();
        let proposal = self.after_creating(format!("The new item shows on {address}"), "the item is listed", rest);
        // Other pages may show only the latest few.
        Ok(if item.places.first().is_some_and(|(first, _)| first == address) { proposal } else { proposal.guessed() })
    }

    pub(super) async fn try_detail(&self, driver: &mut impl PageDriver, setup: &Setup) -> Result {
        let item = self.item()?;
        let list = self.arrive(driver, setup).await?.page;
        let link = link_to(&list, &driver.render(&item.text)).ok_or("the item is no link")?;
        let click = Line::new("click").with("target", item.text.as_str());
        let mut observation = driver.take(std::slice::from_ref(&click)).await;
        let steps = [setup.then.clone(), vec![click, reload(), see(&item.text)]].concat();
        let mut proposal =
            self.after_creating(format!("The new item opens from its link {}", setup.place), "the item opens", steps);
        if observation.fault().is_some() {
            return Ok(proposal.erring(&observation));
        }
        observation.go_on()?;
        if observation.page.url == list.url || observation.left_page || link.href.is_none() {
            return Err("its link leads to no page of its own".into());
        }
        let is_in_field = observation.inputs().any(|input| mentions(&input.value, &driver.render(&item.text)));
        if is_in_field && !observation.shows(driver, &item.text) {
            return Err("its link leads to a form".into());
        }
        if !observation.shows(driver, &item.text) {
            let wrong =
                observation.dead_end().unwrap_or_else(|| "its link leads to a page that does not show it".to_owned());
            return Ok(proposal.suspecting(wrong));
        }
        observation = driver.take(&[reload()]).await;
        if !observation.shows(driver, &item.text) {
            proposal.suspicion = Some("its page no longer shows it after a reload".to_owned());
        }
        Ok(proposal)
    }

    /// With `must_find`, this search is about the kind of thing that the literal flow makes.
    pub(super) async fn try_search(
        &self,
        driver: &mut impl PageDriver,
        setup: &Setup,
        signature: &str,
        must_find: bool,
    ) -> Result {
        let page = self.arrive(driver, setup).await?.page;
        let form = forms_of(&page).find(|form| form.signature() == signature).ok_or("the search is gone")?;
        let (field, send) = form.search_field().zip(form.sending()).ok_or("it is no search")?;
        let ask = |query: &str| vec![act("fill", field).with("value", query), send.clone()];
        let query = self.item().map_or("test", |item| &item.word);
        let mut observation = driver.take(&ask(query)).await;
        let Some(item) = self.literal.item.as_ref().filter(|_| setup.is_own) else {
            let name = format!("The search {}", setup.place);
            let proposal = Proposal::new(name.clone(), format!("{name} answers"), [setup.steps(), ask(query)].concat());
            let proposal = proposal.ending("the search answers");
            return observation
                .fault()
                .map(|_| proposal.erring(&observation))
                .ok_or_else(|| "there is nothing to search for".into());
        };
        let flow = |waits: usize| {
            let waits = vec![wait(LAG.1); waits];
            let steps = [waits, setup.then.clone(), ask(query), vec![see(&item.text)]].concat();
            self.after_creating(format!("The search {} finds the new item", setup.place), "the item is found", steps)
        };
        if observation.fault().is_some() {
            return Ok(flow(0).erring(&observation));
        }
        observation.go_on()?;
        let mut waits = 0;
        while !observation.shows(driver, &item.text) && must_find && waits < LAG.0 {
            waits += 1;
            observation = driver.take(&[vec![wait(LAG.1)], setup.then.clone(), ask(query)].concat()).await;
        }
        if observation.shows(driver, &item.text) {
            // A list that ignores the query would show the item too.
            let control = driver.take(&[setup.then.clone(), ask("zq{session_id}qz")].concat()).await;
            let filters = !control.shows(driver, &item.text);
            return filters.then(|| flow(waits).guessed()).ok_or_else(|| "it shows the item for any query".into());
        }
        if !must_find {
            return Err("it searches something else".into());
        }
        // Some searches know only whole titles, or their starts. A page may repeat the query, so that is counted off.
        let count = |page: &Survey, text: &str| page.text.to_lowercase().matches(&text.to_lowercase()).count();
        let echoes = count(&observation.page, &driver.render(query));
        let whole = driver.take(&[setup.then.clone(), ask(&item.text)].concat()).await;
        if whole.go_on().is_err() || count(&whole.page, &driver.render(&item.text)) > echoes {
            return Err("it finds only whole titles".into());
        }
        Ok(flow(0)
            .suspecting(format!("the search {} does not find the new item, by a word or by its title", setup.place)))
    }

    /// Whether the steps behind `observation` made an item that the site took without a word, and that shows nowhere.
    async fn is_lost(&self, driver: &mut impl PageDriver, observation: &StepObservation) -> bool {
        let Some(item) = self.literal.item.as_ref().filter(|item| !item.places.is_empty()) else { return false };
        let has_left_form =
            self.literal.form.as_ref().is_some_and(|form| route_of(&form.url) != route_of(&observation.page.url));
        let is_taken = observation.write().is_some()
            && has_left_form
            && observation.alerts.iter().all(|alert| says::succeeds(alert));
        if !is_taken || !observation.missed().is_some_and(|missed| missed.contains(&driver.render(&item.text))) {
            return false;
        }
        for page in self.literal.likely_lists(self.facts, &observation.page) {
            if driver.take(&open_anew(&page.address)).await.shows(driver, &item.text) {
                return false;
            }
        }
        true
    }

    /// Gets to the literal flow's form by `setup`, and goes on as that flow does. `enter` sends it by key.
    pub(super) async fn try_way_in(&self, driver: &mut impl PageDriver, setup: &Setup, enter: Option<&Line>) -> Result {
        let form = self.literal.form.as_ref().ok_or("the literal flow has no form")?;
        let mut rest = self.literal.steps_from(form.first_step);
        if let Some(enter) = enter {
            let sent = rest.iter().position(|line| line.is(&["click"]) && line.text("target") == form.button);
            rest[sent.ok_or("the literal flow does not click its button")?] = enter.clone();
        }
        let steps = [setup.steps(), rest].concat();
        driver.restart(&self.keys(setup.is_own), false).await;
        let observation = driver.take(&steps).await;
        let name = format!("The same task {}", setup.place);
        let mut proposal = Proposal::new(name, format!("The literal flow's task can be done {}", setup.place), steps);
        (proposal.outcome, proposal.writes) = ("the task is done".to_owned(), self.literal.proposal.writes);
        proposal.runs_alone = self.literal.proposal.runs_alone;
        if observation.fault().is_some() {
            return Ok(proposal.erring(&observation));
        }
        if self.is_lost(driver, &observation).await {
            return Ok(proposal
                .suspecting(format!("what is entered {} is taken, but no page shows it afterwards", setup.place)));
        }
        observation.go_on()?;
        Ok(proposal.causing(self.creating_write()))
    }
}
