//! The three explorers. Each has its own angle on the site map and the literal flow, and knows nothing of the others.

use super::buttons::lone_buttons;
use super::ideas::{FEW, IdeaKind};
use super::literal::Item;
use super::places::link_to;
use super::prelude::*;

/// An angle from which to look for more flows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Explorer {
    /// Other ways in to the same action.
    WaysIn,
    /// Other places where the same data shows.
    Places,
    /// The forms, settings and buttons next door.
    Neighbours,
}

impl Explorer {
    /// All three, in the order of their numbers.
    pub const ALL: [Self; 3] = [Self::WaysIn, Self::Places, Self::Neighbours];

    /// What it looks for.
    pub fn mission(self) -> &'static str {
        match self {
            Self::WaysIn => "other ways in to the same action",
            Self::Places => "other places where the same data shows",
            Self::Neighbours => "neighbouring forms, settings and buttons",
        }
    }

    /// Why a persona needs the flows that it finds.
    pub fn rationale(self) -> &'static str {
        match self {
            Self::WaysIn => "People start a task from wherever they are, and each way in has code of its own.",
            Self::Places => "What was made is of use only if it can be found again.",
            Self::Neighbours => "Whoever does this task will also use what stands next to it.",
        }
    }

    /// Its ideas, the most promising first.
    pub fn ideas(self, facts: SiteFacts<'_>, literal: &Literal) -> Vec<Idea> {
        let rehearsal = Rehearsal { facts, literal };
        let ideas = match self {
            Self::WaysIn => rehearsal.ways_in(),
            Self::Places => rehearsal.places(),
            Self::Neighbours => rehearsal.neighbours(),
        };
        ideas.into_iter().unique_by(|idea| idea.key.clone()).collect()
    }
}

impl Rehearsal<'_> {
    fn ways_in(&self) -> Vec<Idea> {
        let mut ideas = Vec::new();
        for page in self.pages() {
            let alike = forms_of(&page.survey).filter(|form| self.is_alike(form));
            ideas.extend(alike.filter_map(|form| self.form_idea(&Setup::to(page), &form)));
            let buttons = lone_buttons(&page.survey).into_iter().filter(|button| button.row.is_none());
            let openers = buttons
                .filter(|button| says::creates(&button.name) && says::is_about(&button.name, &self.literal.topics));
            ideas.extend(openers.map(|button| self.button_idea(&Setup::to(page), &page.survey, button)));
        }
        let Some(form) = self.literal.form.as_ref().filter(|_| self.literal.obstacle.is_none()) else { return ideas };
        let own_page = self.literal.item.as_ref().filter(|item| route_of(&item.landing.url).contains(":id"));
        let own_page = own_page.map(|item| (self.with_item(None), &item.landing));
        let (mut links, mut seen) = (Vec::new(), Vec::new());
        for (setup, page) in self.pages().map(|page| (Setup::to(page), &page.survey)).chain(own_page) {
            let leads_there =
                |link: &&Control| safe_href(link).is_some_and(|href| route_of(href) == route_of(&form.url));
            for link in page.controls.iter().filter(leads_there).filter(|_| route_of(&page.url) != route_of(&form.url))
            {
                // A link of the navigation is one way in, on however many pages it stands.
                let key = (&link.name, &link.href, (link.region == Region::Main).then(|| setup.place.clone()));
                if !seen.contains(&key) {
                    seen.push(key);
                    let setup = Setup {
                        place: format!("by the link \"{}\" {}", link.name, setup.place),
                        ..setup.through(act("click", link), "")
                    };
                    links.push(Idea::new(&setup, IdeaKind::WayIn { enter: None }, "the same task"));
                }
            }
        }
        ideas.extend(links.into_iter().take(FEW));
        if form.enter.is_some() && self.literal.form_address(self.facts).is_some() {
            let mut creating = self.literal.steps_from(0);
            creating.truncate(creating.len() - self.literal.steps_from(form.first_step).len());
            let setup = Setup { creating, is_own: true, place: "with the Enter key".to_owned(), ..Setup::default() };
            ideas.push(Idea::new(&setup, IdeaKind::WayIn { enter: form.enter.clone() }, "the same task"));
        }
        ideas
    }

    fn places(&self) -> Vec<Idea> {
        let searches: Vec<_> = (self.pages())
            .flat_map(|page| {
                forms_of(&page.survey).filter(|form| form.search_field().is_some()).map(move |form| (page, form))
            })
            .collect();
        let mut ideas = Vec::new();
        let item = self.literal.item.as_ref();
        if let Some(item) = item {
            ideas.push(Idea::new(&self.with_item(None), IdeaKind::Reload, "a reload"));
            let linked = item.places.iter().filter(|(_, page)| link_to(page, &item.shown).is_some()).take(1);
            ideas
                .extend(linked.map(|(address, _)| {
                    Idea::new(&self.with_item(Some(address)), IdeaKind::Detail, "the item's link")
                }));
        }
        let is_only = searches.iter().all(|(_, form)| form.signature() == searches[0].1.signature());
        let mut asked = Vec::new();
        for (page, form) in &searches {
            let (field, input) =
                form.fields.iter().find(|(control, _)| control.role == Role::Field).copied().unwrap_or(form.fields[0]);
            let label = format!("{} {} {}", field.name, input.placeholder, form.button());
            let lists_it = item.is_some_and(|item| item.places.iter().any(|(address, _)| *address == page.address));
            let is_named = says::is_about(&label, &self.literal.topics);
            let last = page.route.rsplit('/').next().unwrap_or_default();
            let (names_nothing, takes_only_keys) = says::search_terms(&label);
            let is_placed = lists_it && says::is_about(last, &self.literal.topics)
                || is_only && !says::is_help(&form.context()) && (lists_it || says::searches(last));
            let must_find =
                item.is_some_and(Item::is_kept) && !takes_only_keys && (is_named || names_nothing && is_placed);
            let setup = if item.is_some() { self.with_item(Some(&page.address)) } else { Setup::to(page) };
            let mut idea = Idea::new(&setup, IdeaKind::Search { signature: form.signature(), must_find }, "the search");
            if form.form.action.is_some() || field.region != Region::Main {
                idea.key = form.signature();
            }
            asked.push((!must_find, !lists_it, idea));
        }
        let asked = asked.into_iter().sorted_by_key(|(is_other, is_elsewhere, _)| (*is_other, *is_elsewhere));
        ideas.extend(asked.map(|(.., idea)| idea).dedup_by(|a, b| a.key == b.key).take(FEW - 1));
        // The page that the literal flow ends on has the reload.
        let others = item.iter().flat_map(|item| item.places.iter().filter(|(_, page)| page.url != item.landing.url));
        let place = |(address, _): &(String, Survey)| {
            Idea::new(&self.with_item(Some(address)), IdeaKind::Place(address.clone()), "the item")
        };
        ideas.extend(others.take(FEW - 1).map(place));
        ideas
    }

    /// What a page offers for the flow's own item: the controls in its row, and on a page of its own all of them.
    pub fn own_ideas(&self, setup: &Setup, page: &Survey, shown: &str) -> Vec<Idea> {
        let is_own_page = route_of(&page.url).contains(":id");
        let in_row = |control: &Control| control.row.as_ref().is_some_and(|row| mentions(&row.text, shown));
        let belongs = |control: &Control| {
            in_row(control) || is_own_page && control.region == Region::Main && control.row.is_none()
        };
        let known: Vec<_> =
            self.pages().flat_map(|page| &page.survey.controls).filter(|control| control.row.is_none()).collect();
        let is_everywhere = |control: &Control| {
            !in_row(control)
                && known.iter().any(|other| {
                    other.name == control.name && other.hints == control.hints && other.classes == control.classes
                })
        };
        let mut ideas: Vec<_> =
            forms_of(page).filter(|_| is_own_page).filter_map(|form| self.form_idea(setup, &form)).collect();
        let sends: Vec<_> = forms_of(page).filter_map(|form| form.submit).collect();
        let lone = lone_buttons(page);
        for control in
            page.controls.iter().filter(|control| control.enabled && belongs(control) && !is_everywhere(control))
        {
            let edits = says::edits(&control.name.replace(shown, ""));
            match control.role {
                Role::Button if lone.contains(&control) || control.submits && !sends.contains(&control) => {
                    ideas.push(self.button_idea(setup, page, control));
                }
                Role::Link if edits => ideas.push(self.button_idea(setup, page, control)),
                Role::Checkbox if in_row(control) && control.checked == Some(false) => {
                    ideas.push(Idea::new(setup, IdeaKind::Tick(Box::new(control.clone())), "the item's checkbox"));
                }
                _ => {}
            }
        }
        ideas.truncate(2 * FEW);
        ideas
    }

    fn neighbours(&self) -> Vec<Idea> {
        let mut ideas = Vec::new();
        for broken in
            self.facts.map.pages.iter().filter(|page| !page.errors.is_empty() || page.survey.status == Some(404))
        {
            let link = self.pages().find_map(|page| {
                let leads_there = |link: &&Control| {
                    link.href
                        .as_ref()
                        .is_some_and(|href| href.ends_with(&broken.address) && route_of(href) == broken.route)
                };
                Some((page, page.survey.controls.iter().find(leads_there).filter(|_| page.route != broken.route)?))
            });
            ideas.push(match link {
                Some((page, link)) => Idea::new(
                    &Setup::to(page),
                    IdeaKind::BrokenLink(Box::new(link.clone())),
                    &format!("the link \"{}\"", link.name),
                ),
                None => Idea::new(&Setup::to(broken), IdeaKind::BrokenPage(broken.address.clone()), "the load"),
            });
        }
        ideas.truncate(2 * FEW);
        if let Some(item) = &self.literal.item {
            if mentions(&item.landing.text, &item.shown) {
                let mut setup = self.with_item(None);
                if !route_of(&item.landing.url).contains(":id") {
                    setup.place = "in the row of the new item".to_owned();
                }
                ideas.extend(self.own_ideas(&setup, &item.landing, &item.shown));
            }
            if let Some((address, list)) = item.places.first() {
                let setup = self.with_item(Some(address));
                if list.url != item.landing.url {
                    ideas.extend(self.own_ideas(&setup, list, &item.shown));
                }
                if link_to(list, &item.shown).is_some() && !route_of(&item.landing.url).contains(":id") {
                    let setup = setup.through(Line::new("click").with("target", item.text.as_str()), "");
                    let setup = Setup { place: self.with_item(None).place, clicks: 0, ..setup };
                    ideas.push(Idea::new(&setup, IdeaKind::OwnPage, "what is offered"));
                }
            }
        }
        let (mut forms, mut buttons) = (Vec::new(), Vec::new());
        for page in self.pages() {
            let setup = Setup::to(page);
            forms.extend(forms_of(&page.survey).filter_map(|form| self.form_idea(&setup, &form)));
            // With an item of its own to work on, a flow has no need of the rows of others.
            let is_wanted = |button: &&Control| button.row.is_none() || self.literal.item.is_none();
            let lone = lone_buttons(&page.survey).into_iter().filter(is_wanted);
            let (openers, others): (Vec<_>, Vec<_>) = lone.partition(|button| says::creates(&button.name));
            forms.extend(openers.into_iter().map(|button| self.button_idea(&setup, &page.survey, button)));
            buttons.extend(others.into_iter().map(|button| self.button_idea(&setup, &page.survey, button)));
        }
        // Two forms for each button, so that a bound on the rehearsals leaves room for both.
        let (mut forms, mut buttons) = (forms.into_iter().peekable(), buttons.into_iter().peekable());
        while forms.peek().is_some() || buttons.peek().is_some() {
            ideas.extend(forms.by_ref().take(2).chain(buttons.next()));
        }
        ideas
    }
}
