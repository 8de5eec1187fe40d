//! An idea for a flow: where it begins, what it is about, and which rehearsal tries it.

use serde_json::{Map, Value as Json, json};
use uiproof_core::flow::Line;
use uiproof_core::observation::survey::{Control, Page, Region, Role, Survey};
use uiproof_core::result::rule::Rule;

use super::buttons::{lone_buttons, objection};
use super::places::link_to;
use super::values::{FormView, forms_of};
use super::{
    Ground, Literal, Outcome, PageDriver, Proposal, StepObservation, open, open_anew, reload, vocabulary as says,
};
use crate::explore::crawl::route_of;

/// How many clicks an idea may lie behind.
const MAX_CLICKS: usize = 2;
/// How many ideas of one kind an explorer takes up.
pub(super) const FEW: usize = 4;
/// The rules that say nothing of whether an explorer's flow works.
const LIFTED: [&str; 3] = ["console-error", "broken-image", "stuck-spinner"];

/// How a rehearsal gets to where it begins.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Way {
    /// The literal flow's steps, if it is about the item that they make.
    pub creating: Vec<Line>,
    /// The steps that follow.
    pub then: Vec<Line>,
    pub is_own: bool,
    /// For names: `on /settings`.
    pub place: String,
    pub clicks: usize,
    /// Whether its last click was on something like "New label".
    pub begins_something: bool,
}

impl Way {
    pub fn to(page: &Page) -> Self {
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
        Self { then, place, clicks: self.clicks + 1, begins_something: says::creates(name), ..self.clone() }
    }

    /// `form`, as it is to be understood at the end of this way.
    pub fn meets<'s>(&self, form: FormView<'s>) -> FormView<'s> {
        let first_text = form.fields.iter().find(|(control, _)| control.role == Role::Field);
        let is_new = self.begins_something && first_text.is_some_and(|(_, input)| input.value.is_empty());
        FormView { is_own: self.is_own, is_new, ..form }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Subject {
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
    pub(super) way: Way,
    pub(super) subject: Subject,
    /// What it is about, in words.
    pub title: String,
    /// The same for two ideas that would be rehearsed to the same end, as a form in every page's header would.
    pub key: String,
    /// Why it must not be tried.
    pub objection: Option<String>,
}

impl Idea {
    pub(super) fn new(way: &Way, subject: Subject, what: &str) -> Self {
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

    pub async fn arrive(&self, driver: &mut impl PageDriver, way: &Way) -> Result<StepObservation, String> {
        driver.restart(&self.keys(way.is_own), true).await;
        let observation = driver.take(&way.steps()).await;
        observation.go_on().map(|()| observation)
    }

    /// The pages that can be worked on. Where flows have an item of their own, they leave those of others alone.
    pub fn pages(&self) -> impl Iterator<Item = &'a Page> + use<'a> {
        let own = self.own_route();
        let is_of_others = move |page: &Page| own.as_ref().is_some_and(|own| page.route.starts_with(own));
        let loads = |page: &Page| page.survey.status.is_none_or(|status| status < 400) && !page.survey.has_login_form;
        let ground = self.ground;
        self.ground.map.pages.iter().filter(move |page| loads(page) && ground.stands_alone(page) && !is_of_others(page))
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
    pub fn with_item(&self, address: Option<&str>) -> Way {
        let place = address.map_or_else(|| "on the page of the new item".to_owned(), |address| format!("on {address}"));
        let then = address.map(open_anew).unwrap_or_default();
        Way { creating: self.literal.steps_from(0), then, is_own: true, place, ..Way::default() }
    }

    pub fn form_idea(&self, way: &Way, form: &FormView<'_>) -> Option<Idea> {
        let (signature, form) = (form.signature(), way.meets(form.clone()));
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

    pub fn button_idea(&self, way: &Way, page: &Survey, button: &Control) -> Idea {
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

    /// Gives `proposal` the keys that all explorers' flows have.
    pub fn finish(&self, mut proposal: Proposal, is_own: bool) -> Proposal {
        let mut keys = self.keys(is_own);
        // A red banner may have stood there all along. One that the flow brought up is its suspicion.
        if !proposal.raised_an_alert {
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
pub async fn rehearse(driver: &mut impl PageDriver, ground: Ground<'_>, literal: &Literal, idea: &Idea) -> Outcome {
    let (stage, way, mut leads) = (Stage { ground, literal }, &idea.way, Vec::new());
    let trial = match (&idea.objection, &idea.subject) {
        (Some(objection), _) => Err(objection.clone()),
        (_, Subject::WayIn { enter }) => stage.try_way_in(driver, way, enter.as_ref()).await,
        (_, Subject::Form(signature)) => stage.try_form(driver, way, signature).await,
        (_, Subject::Setting(signature)) => stage.try_setting(driver, way, signature).await,
        (_, Subject::Search { signature, must_find }) => stage.try_search(driver, way, signature, *must_find).await,
        (_, Subject::Button(button)) => stage.try_button(driver, way, button, &mut leads).await,
        (_, Subject::Tick(checkbox)) => stage.try_tick(driver, way, checkbox).await,
        (_, Subject::BrokenLink(link)) => stage.try_broken_link(driver, way, link).await,
        (_, Subject::BrokenPage(address)) => stage.try_page(driver, address).await,
        (_, Subject::Reload) => stage.reload_flow(),
        (_, Subject::Place(address)) => stage.place_flow(address),
        (_, Subject::Detail) => stage.try_detail(driver, way).await,
        (_, Subject::OwnPage) => stage.arrive(driver, way).await.and_then(|observation| {
            let shown = literal.item.as_ref().map(|item| driver.render(&item.text)).unwrap_or_default();
            leads = stage.own_ideas(way, &observation.page, &shown);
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
