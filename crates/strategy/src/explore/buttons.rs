//! Rehearses a button or a link: does it do anything, and what does it lead to?

use super::expecting_a_change;
use super::prelude::*;

/// Why `control` on `page` must not be clicked.
pub(super) fn objection(page: &Survey, control: &Control, is_own: bool, allowed: &[Risk]) -> Option<NoFlow> {
    let form = control.form.and_then(|index| page.forms.get(index)).filter(|_| control.submits);
    let action = form.and_then(|form| form.action.as_deref()).or(control.href.as_deref()).map(place_of);
    let told = [&*control.name, &control.hints, &action.unwrap_or_default(), &route_of(&page.url)];
    let is_post = form.is_some_and(|form| form.method.as_deref() == Some("POST"));
    let is_known = [says::creates, says::saves, says::submits, says::is_mild].iter().any(|means| means(&control.name));
    match Risk::of_control(&told, &control.classes, allowed) {
        Some(risk) => Some(left_alone(risk)),
        None if says::names_a_price(&control.name) && !allowed.contains(&Risk::Pay) => Some(left_alone(Risk::Pay)),
        None if !control.name.contains(char::is_alphabetic) || control.name.len() < 2 => {
            Some(NoFlow::LeftAlone("it has no name that tells what it does".to_owned()))
        }
        None if !control.icon.is_empty()
            && (!says::is_mild_icon(&control.icon) || says::is_harsh_icon(&control.icon)) =>
        {
            Some(NoFlow::LeftAlone("its icon does not tell that it is harmless".to_owned()))
        }
        None if says::needs_device(&control.name) => Some(NoFlow::LeftAlone("it needs a real device".to_owned())),
        None if says::is_delicate(&control.name) && says::is_settings(&route_of(&page.url)) => {
            Some(NoFlow::LeftAlone("it may change who can do what".to_owned()))
        }
        None if says::decides(&control.name) && !is_own => {
            Some(NoFlow::LeftAlone("it decides on data of others".to_owned()))
        }
        // No script stands between such a button and its write, so nothing could hold that back.
        None if is_post && !is_own && !is_known && !allowed.contains(&Risk::Administer) => {
            Some(left_alone(Risk::Administer))
        }
        None => None,
    }
}

/// The buttons of `page` that stand by themselves.
pub(super) fn lone_buttons(page: &Survey) -> Vec<&Control> {
    let forms: Vec<_> = forms_of(page).collect();
    let is_lone = |button: &&Control| {
        let form = button.form.and_then(|index| page.forms.get(index));
        let form = forms.iter().find(|view| form.is_some_and(|form| std::ptr::eq(view.form, form)));
        // The other buttons of a `<form>` work on its fields, as an editor's toolbar does.
        form.is_none_or(|form| form.submit != Some(button) && form.submit.is_none_or(|submit| !submit.submits))
    };
    let buttons = page.controls.iter().filter(|control| control.role == Role::Button && control.enabled);
    buttons
        .filter(|button| button.region != Region::Footer && !button.current && !button.needs_scroll)
        .filter(is_lone)
        .collect()
}

impl Rehearsal<'_> {
    /// A step on `control`, which finds the row of the flow's own item by that item's text.
    pub(super) fn act_on(&self, action: &str, control: &Control) -> Line {
        let own = self.literal.item.as_ref().zip(control.row.as_ref());
        let Some((item, row)) = own.filter(|(item, row)| mentions(&row.text, &item.shown)) else {
            return act(action, control);
        };
        let target = match control.role {
            Role::Checkbox => r#"input[type="checkbox"], [role="checkbox"], [role="switch"]"#.to_owned(),
            _ => control.name.replace(&item.shown, &item.text),
        };
        Line::new(action).with("target", target).with("within", format!("{}:has-text(\"{}\")", row.tag, item.word))
    }

    pub(super) async fn try_button(
        &self,
        driver: &mut impl PageDriver,
        setup: &Setup,
        button: &Control,
        leads: &mut Vec<Idea>,
    ) -> Result {
        let before = self.arrive(driver, setup).await?.page;
        let click = self.act_on("click", button);
        let label =
            self.literal.item.iter().fold(button.name.clone(), |name, item| name.replace(&item.shown, "the item"));
        let name = format!("\"{label}\" {}", setup.place);
        let flow = |goal: &str, rest: Vec<Line>| {
            Proposal::new(name.clone(), format!("{name} {goal}"), [setup.steps(), rest].concat())
                .ending(format!("\"{label}\" acts"))
        };
        let mut observation = driver.take(std::slice::from_ref(&click)).await;
        if observation.fault().is_some() {
            return Ok(Proposal {
                runs_alone: !setup.is_own,
                ..flow("works without an error", vec![click]).erring(&observation)
            });
        }
        observation.go_on()?;
        if let Some(dead_end) = observation.dead_end().filter(|_| observation.page.status == Some(404)) {
            return Ok(flow("leads somewhere", vec![click]).suspecting(dead_end));
        }
        if observation.is_still(&before) {
            observation = driver.take(&[wait("1s")]).await;
            let names_page = before.headings.iter().any(|heading| mentions(heading, &label));
            let is_idle = says::may_be_idle(&label) && !label.to_lowercase().starts_with("mark") || names_page;
            let is_current = before.controls.iter().any(|other| other.current && other.name == label);
            if !observation.is_still(&before) || is_idle || is_current {
                return Err("it has no effect that could be checked".into());
            }
            if self.acts_after_a_neighbour(driver, &before, button, &click).await {
                return Err("it is the choice that is in force".into());
            }
            return Ok(
                flow("does something", expecting_a_change(click)).suspecting(format!("\"{label}\" does nothing"))
            );
        }
        let Some(write) = observation.write() else {
            *leads = self.leads(&setup.through(click.clone(), &label), &before, &observation.page);
            let message = observation.message(&before).filter(|_| leads.iter().all(|lead| !lead.is_form()));
            let message = message.ok_or("it only opens something")?;
            return Ok(flow(&format!("shows \"{message}\""), vec![click, see(message)]).guessed());
        };

        let after = driver.take(&[reload()]).await;
        let is_there = |page: &Survey, name: &str| page.controls.iter().any(|control| control.name == name);
        if is_there(&after.page, &button.name) && !setup.is_own || route_of(&after.page.url) != route_of(&before.url) {
            return Ok(Proposal { runs_alone: true, ..flow("is taken", vec![click]).causing(Some(write)).guessed() });
        }
        let twin = after.page.controls.iter().filter(|other| other.role == Role::Button).find(|other| {
            !is_there(&before, &other.name)
                && other.row.is_none()
                && is_harmless(&other.name)
                && is_counterpart(&label, &other.name)
        });
        match twin {
            Some(twin) if !setup.is_own => {
                let back = vec![act("click", twin)];
                driver.take(&back).await.go_on()?;
                let steps = [vec![click, reload(), see(&twin.name)], back.clone()].concat();
                let proposal = flow(&format!("turns into \"{}\", and stays so", twin.name), steps).causing(Some(write));
                Ok(Proposal { runs_alone: true, undo: [setup.again(), back].concat(), ..proposal })
            }
            Some(twin) => {
                let proposal = flow("has a lasting effect", vec![click, reload(), see(&twin.name)]);
                Ok(Proposal { runs_alone: says::is_exclusive(&label), ..proposal.causing(Some(write)).guessed() })
            }
            None if setup.is_own => Ok(flow("is taken", vec![click]).causing(Some(write)).guessed()),
            None => Err("it can be used only once".into()),
        }
    }

    /// Whether `button` is one of a row of filters or tabs, and does nothing only while it is the chosen one.
    async fn acts_after_a_neighbour(
        &self,
        driver: &mut impl PageDriver,
        page: &Survey,
        button: &Control,
        click: &Line,
    ) -> bool {
        let Some(at) = page.controls.iter().position(|other| other.selector == button.selector) else { return false };
        let is_peer = |other: &&Control| {
            other.role == Role::Button
                && other.enabled
                && !other.submits
                && (other.region, other.form, &other.row) == (button.region, button.form, &button.row)
                && objection(page, other, false, self.facts.allowed).is_none()
        };
        let Some(peer) = [at + 1, at.wrapping_sub(1)].iter().filter_map(|at| page.controls.get(*at)).find(is_peer)
        else {
            return false;
        };
        let other = driver.take(&[act("click", peer), wait("1s")]).await;
        if other.go_on().is_err() || other.write().is_some() {
            return false;
        }
        let back = driver.take(std::slice::from_ref(click)).await;
        back.go_on().is_ok() && !back.is_still(&other.page)
    }

    /// Ticks the checkbox in the row of the flow's own item.
    pub(super) async fn try_tick(&self, driver: &mut impl PageDriver, setup: &Setup, checkbox: &Control) -> Result {
        let item = self.literal.item.as_ref().ok_or("there is no item")?;
        self.arrive(driver, setup).await?;
        let tick = self.act_on("check", checkbox);
        let check = Line::new("assert").with("selector", tick.text("target")).with("within", tick.text("within"));
        let name = format!("Tick the new item {}", setup.place);
        let steps = [setup.steps(), vec![tick.clone(), reload(), check.with("expect", "checked")]].concat();
        let proposal = Proposal::new(name, "The tick outlasts a reload".to_owned(), steps).ending("the tick is kept");
        let observation = driver.take(&[tick]).await;
        if observation.fault().is_some() {
            return Ok(proposal.erring(&observation));
        }
        observation.go_on()?;
        let (after, shown) = (driver.take(&[reload()]).await, driver.render(&item.text));
        let is_it = |control: &&Control| {
            control.role == Role::Checkbox && control.row.as_ref().is_some_and(|row| mentions(&row.text, &shown))
        };
        match (after.page.controls.iter().find(is_it).and_then(|control| control.checked), observation.write()) {
            (Some(true), write) => Ok(proposal.causing(write)),
            (Some(false), Some(_)) => {
                Ok(proposal.suspecting("the tick was saved, but is gone after a reload".to_owned()))
            }
            _ => Err("the tick only selects the row".into()),
        }
    }

    /// A link to a page that the crawl could not load.
    pub(super) async fn try_broken_link(&self, driver: &mut impl PageDriver, setup: &Setup, link: &Control) -> Result {
        self.arrive(driver, setup).await?;
        let (click, name) = (act("click", link), format!("The link \"{}\" {}", link.name, setup.place));
        let observation = driver.take(std::slice::from_ref(&click)).await;
        let mut proposal =
            Proposal::new(name.clone(), format!("{name} leads to a page"), [setup.steps(), vec![click]].concat());
        proposal.outcome = format!("{} opens", route_of(link.href.as_deref().unwrap_or_default()));
        match (observation.errors.is_empty(), observation.dead_end()) {
            (false, _) => Ok(proposal.erring(&observation)),
            // A host of a single-page app may answer 404 and still show the page.
            (_, Some(dead_end))
                if observation.page.text.len() < 300 || mentions(&observation.page.text, "not found") =>
            {
                Ok(proposal.suspecting(dead_end))
            }
            _ => Err("it loads after all".into()),
        }
    }

    /// A page that failed to load, and that no visible link leads to.
    pub(super) async fn try_page(&self, driver: &mut impl PageDriver, address: &str) -> Result {
        driver.restart(&self.keys(false), true).await;
        let observation = driver.take(&[open(address)]).await;
        let proposal =
            Proposal::new(format!("Open {address}"), format!("{address} loads without an error"), vec![open(address)]);
        let proposal = proposal.ending(format!("{} opens", route_of(address)));
        if observation.errors.is_empty() { Err("it loads after all".into()) } else { Ok(proposal.erring(&observation)) }
    }
}

/// "Star" and "Unstar", "Close issue" and "Reopen issue".
fn is_counterpart(one: &str, other: &str) -> bool {
    let (one, other) = (one.to_lowercase(), other.to_lowercase());
    let stem = |name: &str| name.trim_start_matches("un").to_owned();
    stem(&one) == stem(&other) || one.split(' ').any(|word| word.len() > 3 && other.split(' ').any(|its| its == word))
}
