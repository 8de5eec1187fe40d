//! The three explorers. Each has its own angle on the site map and the literal flow, and knows nothing of the others.

use serde_json::{Map, Value as Json, json};
use uiproof_core::flow::Line;
use uiproof_core::rule::Rule;
use uiproof_core::survey::{Control, Page, Region, Role, Survey};
use uiproof_core::text::mentions;

use super::buttons::{lone_buttons, objection};
use super::places::link_to;
use super::values::{FormView, forms_of};
use super::{Ground, Literal, Outcome, Proposal, Scout, Sight, act, open, open_anew, reload, vocabulary as says};
use crate::crawl::{is_safe_link, route_of};

/// How many clicks an idea may lie behind.
const MAX_CLICKS: usize = 2;
/// How many ideas of one kind an explorer takes up.
const FEW: usize = 4;
/// The rules that say nothing of whether an explorer's flow works.
const LIFTED: [&str; 3] = ["console-error", "broken-image", "stuck-spinner"];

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

/// How a rehearsal gets to where it begins.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Way {
    /// The literal flow's steps, if it is about the item that they make.
    creating: Vec<Line>,
    /// The steps that follow.
    pub then: Vec<Line>,
    pub is_own: bool,
    /// For names: `on /settings`.
    pub place: String,
    clicks: usize,
}

impl Way {
    fn to(page: &Page) -> Self {
        Self { then: vec![open(&page.address)], place: format!("on {}", page.address), ..Self::default() }
    }

    pub fn steps(&self) -> Vec<Line> {
        [&self.creating[..], &self.then].concat()
    }

    /// The steps that get there once more, on a page that is loaded anew.
    pub fn again(&self) -> Vec<Line> {
        match self.then.split_first() {
            Some((first, rest)) if first.is(&["open"]) => [&open_anew(first.text("url")), rest].concat(),
            _ => [&[reload()], &self.then[..]].concat(),
        }
    }

    pub fn through(&self, click: Line, name: &str) -> Self {
        let (then, place) = ([&self.then[..], &[click]].concat(), format!("behind \"{name}\" {}", self.place));
        Self { then, place, clicks: self.clicks + 1, ..self.clone() }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
enum Subject {
    WayIn {
        enter: Option<Line>,
    },
    Form(String),
    Setting(String),
    Search {
        signature: String,
        must_find: bool,
    },
    Button(Box<Control>),
    Tick(Box<Control>),
    BrokenLink(Box<Control>),
    BrokenPage(String),
    Reload,
    Place(String),
    Detail,
    /// The page of the item, to see what it offers.
    OwnPage,
}

/// Something that may be worth a flow.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Idea {
    way: Way,
    subject: Subject,
    /// What it is about, in words.
    pub title: String,
    /// The same for two ideas that would be rehearsed to the same end, as a form in every page's header would.
    pub key: String,
    /// Why it must not be tried.
    pub objection: Option<String>,
}

impl Idea {
    fn new(way: &Way, subject: Subject, what: &str) -> Self {
        let title = format!("{what} {}", way.place);
        Self { way: way.clone(), subject, key: title.clone(), title, objection: None }
    }

    /// Whether its rehearsal changes what others see, and then puts it back.
    pub fn changes_settings(&self) -> bool {
        matches!(self.subject, Subject::Setting(_))
    }

    /// Whether it is about a form.
    pub fn is_form(&self) -> bool {
        matches!(self.subject, Subject::Form(_) | Subject::Setting(_))
    }
}

/// What a rehearsal works with.
#[derive(Clone, Copy)]
pub(super) struct Stage<'a> {
    pub ground: Ground<'a>,
    pub literal: &'a Literal,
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
    pub fn ideas(self, ground: Ground<'_>, literal: &Literal) -> Vec<Idea> {
        let stage = Stage { ground, literal };
        let mut ideas = match self {
            Self::WaysIn => stage.ways_in(),
            Self::Places => stage.places(),
            Self::Neighbours => stage.neighbours(),
        };
        let mut keys = std::collections::BTreeSet::new();
        ideas.retain(|idea| keys.insert(idea.key.clone()));
        ideas
    }
}

impl<'a> Stage<'a> {
    /// The keys of a flow. One that repeats the whole literal flow signs in as that does.
    pub fn keys(&self, is_own: bool) -> Map<String, Json> {
        let mut keys = self.literal.keys();
        if !is_own {
            keys.insert("requires_auth".to_owned(), self.ground.signed_in.into());
        }
        let own = keys.remove("allow").map(|own| own.as_array().cloned().unwrap_or_else(|| vec![own]));
        keys.insert("allow".to_owned(), [own.unwrap_or_default(), LIFTED.map(Json::from).to_vec()].concat().into());
        keys
    }

    pub async fn arrive(&self, scout: &mut impl Scout, way: &Way) -> Result<Sight, String> {
        scout.restart(&self.keys(way.is_own), true).await;
        let sight = scout.take(&way.steps()).await;
        sight.go_on().map(|()| sight)
    }

    /// The pages that can be worked on. Where flows have an item of their own, they leave those of others alone.
    fn pages(&self) -> impl Iterator<Item = &'a Page> + use<'a> {
        let own = self.own_route();
        let is_of_others = move |page: &Page| own.as_ref().is_some_and(|own| page.route.starts_with(own));
        let loads = |page: &Page| page.survey.status.is_none_or(|status| status < 400) && !page.survey.has_login_form;
        let is_here = |page: &Page| route_of(&page.survey.url) == page.route || page.depth == 0;
        self.ground.map.pages.iter().filter(move |page| loads(page) && is_here(page) && !is_of_others(page))
    }

    fn own_route(&self) -> Option<String> {
        let item = self.literal.item.as_ref()?;
        let linked = item.places.iter().find_map(|(_, page)| link_to(page, &item.shown)?.href.as_ref());
        [Some(&item.landing.url), linked]
            .into_iter()
            .flatten()
            .map(|url| route_of(url))
            .find(|route| route.contains(":id"))
    }

    /// The way that makes an item, and then goes to `address`.
    fn with_item(&self, address: Option<&str>) -> Way {
        let place = address.map_or_else(|| "on the page of the new item".to_owned(), |address| format!("on {address}"));
        let then = address.map(open_anew).unwrap_or_default();
        Way { creating: self.literal.steps_from(0), then, is_own: true, place, clicks: 0 }
    }

    fn form_idea(&self, way: &Way, form: &FormView<'_>) -> Option<Idea> {
        let (signature, form) = (form.signature(), FormView { is_own: way.is_own, ..form.clone() });
        let is_literals = self.literal.form.as_ref().is_some_and(|main| {
            main.signature == signature && way.clicks == 0 && route_of(&main.url) == route_of(&form.page.url)
        });
        if is_literals || form.search_field().is_some() || form.submit.is_none() && form.fields[0].0.role == Role::File
        {
            return None;
        }
        let is_setting = form.is_setting() && !way.is_own;
        let subject = if is_setting { Subject::Setting(signature.clone()) } else { Subject::Form(signature.clone()) };
        // A form that does not say where it goes may do something else on each page.
        let is_fixed = form.form.action.is_some() || form.fields[0].0.region != Region::Main;
        let key = format!("{signature} {}", if is_fixed && way.clicks == 0 { "" } else { &way.place });
        let idea = Idea::new(way, subject, &format!("the form \"{}\"", form.title()));
        Some(Idea { key, objection: form.objection(self.ground.allowed), ..idea })
    }

    fn button_idea(&self, way: &Way, page: &Survey, button: &Control) -> Idea {
        let idea = Idea::new(way, Subject::Button(Box::new(button.clone())), &format!("\"{}\"", button.name));
        let action = button.form.and_then(|index| page.forms.get(index)?.action.as_deref()).map(route_of);
        let is_shared = action.is_some() || button.region == Region::Navigation;
        let key = if is_shared { format!("{} {}", button.name, action.unwrap_or_default()) } else { idea.key.clone() };
        let is_of_others = button.row.is_some() && !way.is_own && button.submits;
        let mut unnamed = button.clone();
        unnamed.name = self.literal.item.iter().fold(unnamed.name, |name, item| name.replace(&item.shown, ""));
        let objection = objection(page, &unnamed, way.is_own, self.ground.allowed)
            .or(is_of_others.then(|| "left alone: it acts on data of others".to_owned()));
        Idea { key, objection, ..idea }
    }

    /// The ideas for what a click has brought up.
    pub fn leads(&self, way: &Way, before: &Survey, after: &Survey) -> Vec<Idea> {
        let is_mapped = after.url != before.url && !way.is_own && self.pages().any(|page| page.survey.url == after.url);
        if is_mapped || way.clicks > MAX_CLICKS {
            return Vec::new();
        }
        let old: Vec<_> = forms_of(before).map(|form| form.signature()).collect();
        let forms = forms_of(after).filter(|form| !old.contains(&form.signature()) || after.url != before.url);
        let mut ideas: Vec<_> = forms.filter_map(|form| self.form_idea(way, &form)).collect();
        // The buttons of a dialog answer a question that nobody has read.
        let is_new = |button: &&Control| {
            button.row.is_none()
                && button.region != Region::Dialog
                && before.controls.iter().all(|old| old.name != button.name)
        };
        let is_answer = |button: &&Control| {
            says::confirms(&button.name) || crate::pattern!("(?i)^(yes|ok|no)").is_match(&button.name)
        };
        let buttons = lone_buttons(after).into_iter().filter(is_new).filter(|button| !is_answer(button));
        ideas.extend(
            buttons.filter(|_| way.clicks < MAX_CLICKS).take(FEW).map(|button| self.button_idea(way, after, button)),
        );
        ideas
    }

    fn ways_in(&self) -> Vec<Idea> {
        let mut ideas = Vec::new();
        for page in self.pages() {
            let alike = forms_of(&page.survey).filter(|form| self.is_alike(form));
            ideas.extend(alike.filter_map(|form| self.form_idea(&Way::to(page), &form)));
            let buttons = lone_buttons(&page.survey).into_iter().filter(|button| button.row.is_none());
            let openers = buttons
                .filter(|button| says::creates(&button.name) && says::is_about(&button.name, &self.literal.topics));
            ideas.extend(openers.map(|button| self.button_idea(&Way::to(page), &page.survey, button)));
        }
        let Some(form) = self.literal.form.as_ref().filter(|_| self.literal.obstacle.is_none()) else { return ideas };
        let own_page = self.literal.item.as_ref().filter(|item| route_of(&item.landing.url).contains(":id"));
        let own_page = own_page.map(|item| (self.with_item(None), &item.landing));
        let (mut links, mut seen) = (Vec::new(), Vec::new());
        for (way, page) in self.pages().map(|page| (Way::to(page), &page.survey)).chain(own_page) {
            let leads_there = |link: &&Control| {
                link.href.as_ref().is_some_and(|href| {
                    route_of(href) == route_of(&form.url) && is_safe_link(href, &link.name, &link.hints)
                })
            };
            for link in page.controls.iter().filter(leads_there).filter(|_| route_of(&page.url) != route_of(&form.url))
            {
                // A link of the navigation is one way in, on however many pages it stands.
                let key = (&link.name, &link.href, (link.region == Region::Main).then(|| way.place.clone()));
                if !seen.contains(&key) {
                    seen.push(key);
                    let way = Way {
                        place: format!("by the link \"{}\" {}", link.name, way.place),
                        ..way.through(act("click", link), "")
                    };
                    links.push(Idea::new(&way, Subject::WayIn { enter: None }, "the same task"));
                }
            }
        }
        ideas.extend(links.into_iter().take(FEW));
        if form.enter.is_some() && self.literal.form_address(self.ground).is_some() {
            let mut creating = self.literal.steps_from(0);
            creating.truncate(creating.len() - self.literal.steps_from(form.first_step).len());
            let way = Way { creating, is_own: true, place: "with the Enter key".to_owned(), ..Way::default() };
            ideas.push(Idea::new(&way, Subject::WayIn { enter: form.enter.clone() }, "the same task"));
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
            ideas.push(Idea::new(&self.with_item(None), Subject::Reload, "a reload"));
            let linked = item.places.iter().filter(|(_, page)| link_to(page, &item.shown).is_some()).take(1);
            ideas.extend(
                linked
                    .map(|(address, _)| Idea::new(&self.with_item(Some(address)), Subject::Detail, "the item's link")),
            );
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
            let names_nothing = says::topics(&label).iter().all(|topic| ["title", "name"].contains(&topic.as_str()));
            let is_placed = lists_it && says::is_about(last, &self.literal.topics)
                || is_only && !says::is_help(&form.context()) && (lists_it || says::searches(last));
            let must_find =
                item.is_some_and(|item| !item.places.is_empty()) && (is_named || names_nothing && is_placed);
            let way = if item.is_some() { self.with_item(Some(&page.address)) } else { Way::to(page) };
            let mut idea = Idea::new(&way, Subject::Search { signature: form.signature(), must_find }, "the search");
            if form.form.action.is_some() || field.region != Region::Main {
                idea.key = form.signature();
            }
            asked.push((!must_find, !lists_it, idea));
        }
        asked.sort_by_key(|(is_other, is_elsewhere, _)| (*is_other, *is_elsewhere));
        asked.dedup_by_key(|(.., idea)| idea.key.clone());
        ideas.extend(asked.into_iter().take(FEW - 1).map(|(.., idea)| idea));
        // The page that the literal flow ends on has the reload.
        let others = item.iter().flat_map(|item| item.places.iter().filter(|(_, page)| page.url != item.landing.url));
        let place = |(address, _): &(String, Survey)| {
            Idea::new(&self.with_item(Some(address)), Subject::Place(address.clone()), "the item")
        };
        ideas.extend(others.take(FEW - 1).map(place));
        ideas
    }

    /// What a page offers for the flow's own item: the controls in its row, and on a page of its own all of them.
    fn own_ideas(&self, way: &Way, page: &Survey, shown: &str) -> Vec<Idea> {
        let is_own_page = route_of(&page.url).contains(":id");
        let in_row = |control: &Control| control.row.as_ref().is_some_and(|row| mentions(&row.text, shown));
        let belongs = |control: &Control| {
            in_row(control) || is_own_page && control.region == Region::Main && control.row.is_none()
        };
        let known: Vec<_> =
            self.pages().flat_map(|page| &page.survey.controls).filter(|control| control.row.is_none()).collect();
        let is_everywhere = |control: &Control| {
            !in_row(control) && known.iter().any(|other| other.name == control.name && other.hints == control.hints)
        };
        let mut ideas: Vec<_> =
            forms_of(page).filter(|_| is_own_page).filter_map(|form| self.form_idea(way, &form)).collect();
        let sends: Vec<_> = forms_of(page).filter_map(|form| form.submit).collect();
        let lone = lone_buttons(page);
        for control in
            page.controls.iter().filter(|control| control.enabled && belongs(control) && !is_everywhere(control))
        {
            let edits = says::edits(&control.name.replace(shown, ""));
            match control.role {
                Role::Button if lone.contains(&control) || control.submits && !sends.contains(&control) => {
                    ideas.push(self.button_idea(way, page, control));
                }
                Role::Link if edits => ideas.push(self.button_idea(way, page, control)),
                Role::Checkbox if in_row(control) && control.checked == Some(false) => {
                    ideas.push(Idea::new(way, Subject::Tick(Box::new(control.clone())), "the item's checkbox"));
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
            self.ground.map.pages.iter().filter(|page| !page.errors.is_empty() || page.survey.status == Some(404))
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
                    &Way::to(page),
                    Subject::BrokenLink(Box::new(link.clone())),
                    &format!("the link \"{}\"", link.name),
                ),
                None => Idea::new(&Way::to(broken), Subject::BrokenPage(broken.address.clone()), "the load"),
            });
        }
        ideas.truncate(2 * FEW);
        if let Some(item) = &self.literal.item {
            if mentions(&item.landing.text, &item.shown) {
                let mut way = self.with_item(None);
                if !route_of(&item.landing.url).contains(":id") {
                    way.place = "in the row of the new item".to_owned();
                }
                ideas.extend(self.own_ideas(&way, &item.landing, &item.shown));
            }
            if let Some((address, list)) = item.places.first() {
                let way = self.with_item(Some(address));
                if list.url != item.landing.url {
                    ideas.extend(self.own_ideas(&way, list, &item.shown));
                }
                if link_to(list, &item.shown).is_some() && !route_of(&item.landing.url).contains(":id") {
                    let way = way.through(Line::new("click").with("target", item.text.as_str()), "");
                    let way = Way { place: self.with_item(None).place, clicks: 0, ..way };
                    ideas.push(Idea::new(&way, Subject::OwnPage, "what is offered"));
                }
            }
        }
        let (mut forms, mut buttons) = (Vec::new(), Vec::new());
        for page in self.pages() {
            let way = Way::to(page);
            forms.extend(forms_of(&page.survey).filter_map(|form| self.form_idea(&way, &form)));
            // With an item of its own to work on, a flow has no need of the rows of others.
            let is_wanted = |button: &&Control| button.row.is_none() || self.literal.item.is_none();
            let lone = lone_buttons(&page.survey).into_iter().filter(is_wanted);
            let (openers, others): (Vec<_>, Vec<_>) = lone.partition(|button| says::creates(&button.name));
            forms.extend(openers.into_iter().map(|button| self.button_idea(&way, &page.survey, button)));
            buttons.extend(others.into_iter().map(|button| self.button_idea(&way, &page.survey, button)));
        }
        // Two forms for each button, so that a bound on the rehearsals leaves room for both.
        let (mut forms, mut buttons) = (forms.into_iter().peekable(), buttons.into_iter().peekable());
        while forms.peek().is_some() || buttons.peek().is_some() {
            ideas.extend(forms.by_ref().take(2).chain(buttons.next()));
        }
        ideas
    }

    /// Gives `proposal` the keys that all explorers' flows have.
    pub fn finish(&self, mut proposal: Proposal, is_own: bool) -> Proposal {
        let mut keys = self.keys(is_own);
        // A red banner may have stood there all along. One that the flow brought up is its suspicion.
        if proposal.suspicion.as_ref().is_none_or(|suspicion| !suspicion.starts_with("an alert")) {
            keys["allow"].as_array_mut().into_iter().for_each(|lifted| lifted.push(json!("error-alert")));
        }
        keys.append(&mut proposal.flow.keys);
        proposal.flow.keys = keys;
        if is_own {
            proposal.writes |= self.literal.proposal.writes;
            proposal.runs_alone |= self.literal.proposal.runs_alone;
        }
        proposal
    }
}

/// Tries `idea` on the live site.
pub async fn rehearse(scout: &mut impl Scout, ground: Ground<'_>, literal: &Literal, idea: &Idea) -> Outcome {
    let (stage, way, mut leads) = (Stage { ground, literal }, &idea.way, Vec::new());
    let trial = match (&idea.objection, &idea.subject) {
        (Some(objection), _) => Err(objection.clone()),
        (_, Subject::WayIn { enter }) => stage.try_way_in(scout, way, enter.as_ref()).await,
        (_, Subject::Form(signature)) => stage.try_form(scout, way, signature).await,
        (_, Subject::Setting(signature)) => stage.try_setting(scout, way, signature).await,
        (_, Subject::Search { signature, must_find }) => stage.try_search(scout, way, signature, *must_find).await,
        (_, Subject::Button(button)) => stage.try_button(scout, way, button, &mut leads).await,
        (_, Subject::Tick(checkbox)) => stage.try_tick(scout, way, checkbox).await,
        (_, Subject::BrokenLink(link)) => stage.try_broken_link(scout, way, link).await,
        (_, Subject::BrokenPage(address)) => stage.try_page(scout, address).await,
        (_, Subject::Reload) => stage.reload_flow(),
        (_, Subject::Place(address)) => stage.place_flow(address),
        (_, Subject::Detail) => stage.try_detail(scout, way).await,
        (_, Subject::OwnPage) => stage.arrive(scout, way).await.and_then(|sight| {
            let shown = literal.item.as_ref().map(|item| scout.render(&item.text)).unwrap_or_default();
            leads = stage.own_ideas(way, &sight.page, &shown);
            Err("it only opens something".to_owned())
        }),
    };
    match trial {
        Ok(proposal) => {
            let proposal = Proposal { entry_point: idea.key.clone(), ..stage.finish(proposal, way.is_own) };
            Outcome { proposal: Some(proposal), dropped: None, leads }
        }
        Err(why) => {
            // A map from the cache does not know of a page that has broken since.
            let first = way.then.first().filter(|line| line.is(&["open"]) && why.contains(Rule::RequestFailed.name()));
            leads
                .extend(first.map(|line| Idea::new(way, Subject::BrokenPage(line.text("url").to_owned()), "the load")));
            Outcome { leads, ..Outcome::dropped(why) }
        }
    }
}
