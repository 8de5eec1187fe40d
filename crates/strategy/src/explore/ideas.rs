//! An idea for a flow: where it begins, what it is about, and which rehearsal tries it.

use uiproof_core::result::rule::Rule;

use super::IdeaOutcome;
use super::buttons::{lone_buttons, objection};
use super::places::link_to;
use super::prelude::*;

/// How many clicks an idea may lie behind.
const MAX_CLICKS: usize = 2;
/// How many ideas of one kind an explorer takes up.
pub(super) const FEW: usize = 4;
/// The rules that say nothing of whether an explorer's flow works.
const LIFTED: [&str; 3] = ["console-error", "broken-image", "stuck-spinner"];

/// How a rehearsal gets to where it begins.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Setup {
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

impl Setup {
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

    /// `form`, as it is to be understood at the end of these steps.
    pub fn meets<'s>(&self, form: FormView<'s>) -> FormView<'s> {
        let first_text = form.fields.iter().find(|(control, _)| control.role == Role::Field);
        let is_new = self.begins_something && first_text.is_some_and(|(_, input)| input.value.is_empty());
        FormView { is_own: self.is_own, is_new, ..form }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum IdeaKind {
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
    pub(super) setup: Setup,
    pub(super) kind: IdeaKind,
    /// What it is about, in words.
    pub title: String,
    /// The same for two ideas that would be rehearsed to the same end, as a form in every page's header would.
    pub key: String,
    /// Why it must not be tried.
    pub objection: Option<NoFlow>,
}

impl Idea {
    pub(super) fn new(setup: &Setup, kind: IdeaKind, what: &str) -> Self {
        let title = format!("{what} {}", setup.place);
        Self { setup: setup.clone(), kind, key: title.clone(), title, objection: None }
    }

    /// Whether its rehearsal changes what others see, and then puts it back.
    pub fn changes_settings(&self) -> bool {
        matches!(self.kind, IdeaKind::Setting(_))
    }

    /// Whether it is about a form.
    pub fn is_form(&self) -> bool {
        matches!(self.kind, IdeaKind::Form(_) | IdeaKind::Setting(_))
    }
}

/// What a rehearsal works with.
#[derive(Clone, Copy)]
pub(super) struct Rehearsal<'a> {
    pub facts: SiteFacts<'a>,
    pub literal: &'a Literal,
}

impl<'a> Rehearsal<'a> {
    /// The keys of a flow. One that repeats the whole literal flow signs in as that does.
    pub fn keys(&self, is_own: bool) -> Map<String, Json> {
        let mut keys = self.literal.keys();
        if !is_own {
            keys.insert("requires_auth".to_owned(), self.facts.signed_in.into());
        }
        let own = keys.remove("allow").map(|own| own.as_array().cloned().unwrap_or_else(|| vec![own]));
        keys.insert("allow".to_owned(), [own.unwrap_or_default(), LIFTED.map(Json::from).to_vec()].concat().into());
        keys
    }

    pub async fn arrive(&self, driver: &mut impl PageDriver, setup: &Setup) -> Result<StepObservation> {
        driver.restart(&self.keys(setup.is_own), true).await;
        let observation = driver.take(&setup.steps()).await;
        observation.go_on().map(|()| observation)
    }

    /// The pages that can be worked on. Where flows have an item of their own, they leave those of others alone.
    pub fn pages(&self) -> impl Iterator<Item = &'a Page> + use<'a> {
        let own = self.own_route();
        let is_of_others = move |page: &Page| own.as_ref().is_some_and(|own| page.route.starts_with(own));
        let loads = |page: &Page| page.survey.status.is_none_or(|status| status < 400) && !page.survey.has_login_form;
        let facts = self.facts;
        self.facts.map.pages.iter().filter(move |page| loads(page) && facts.stands_alone(page) && !is_of_others(page))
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

    /// The setup that makes an item, and then goes to `address`.
    pub fn with_item(&self, address: Option<&str>) -> Setup {
        let place = address.map_or_else(|| "on the page of the new item".to_owned(), |address| format!("on {address}"));
        let then = address.map(open_anew).unwrap_or_default();
        Setup { creating: self.literal.steps_from(0), then, is_own: true, place, ..Setup::default() }
    }

    pub fn form_idea(&self, setup: &Setup, form: &FormView<'_>) -> Option<Idea> {
        let (signature, form) = (form.signature(), setup.meets(form.clone()));
        let is_literals = self.literal.form.as_ref().is_some_and(|main| {
            main.signature == signature && setup.clicks == 0 && route_of(&main.url) == route_of(&form.page.url)
        });
        if is_literals || form.search_field().is_some() || form.submit.is_none() && form.fields[0].0.role == Role::File
        {
            return None;
        }
        let is_setting = form.is_setting() && !setup.is_own;
        let kind = if is_setting { IdeaKind::Setting(signature.clone()) } else { IdeaKind::Form(signature.clone()) };
        // A form that does not say where it goes may do something else on each page.
        let is_fixed = form.form.action.is_some() || form.fields[0].0.region != Region::Main;
        let key = format!("{signature} {}", if is_fixed && setup.clicks == 0 { "" } else { &setup.place });
        let idea = Idea::new(setup, kind, &format!("the form \"{}\"", form.title()));
        Some(Idea { key, objection: form.objection(self.facts.allowed), ..idea })
    }

    pub fn button_idea(&self, setup: &Setup, page: &Survey, button: &Control) -> Idea {
        let idea = Idea::new(setup, IdeaKind::Button(Box::new(button.clone())), &format!("\"{}\"", button.name));
        let action = button.form.and_then(|index| page.forms.get(index)?.action.as_deref()).map(route_of);
        let is_shared = action.is_some() || button.region == Region::Navigation;
        let key = if is_shared { format!("{} {}", button.name, action.unwrap_or_default()) } else { idea.key.clone() };
        let is_of_others = button.row.is_some() && !setup.is_own && button.submits;
        let mut unnamed = button.clone();
        unnamed.name = self.literal.item.iter().fold(unnamed.name, |name, item| name.replace(&item.shown, ""));
        let objection = objection(page, &unnamed, setup.is_own, self.facts.allowed)
            .or(is_of_others.then(|| NoFlow::LeftAlone("it acts on data of others".to_owned())));
        Idea { key, objection, ..idea }
    }

    /// The ideas for what a click has brought up.
    pub fn leads(&self, setup: &Setup, before: &Survey, after: &Survey) -> Vec<Idea> {
        let is_mapped =
            after.url != before.url && !setup.is_own && self.pages().any(|page| page.survey.url == after.url);
        if is_mapped || setup.clicks > MAX_CLICKS {
            return Vec::new();
        }
        let old: Vec<_> = forms_of(before).map(|form| form.signature()).collect();
        let forms = forms_of(after).filter(|form| !old.contains(&form.signature()) || after.url != before.url);
        let mut ideas: Vec<_> = forms.filter_map(|form| self.form_idea(setup, &form)).collect();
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
            buttons
                .filter(|_| setup.clicks < MAX_CLICKS)
                .take(FEW)
                .map(|button| self.button_idea(setup, after, button)),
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
pub async fn rehearse(
    driver: &mut impl PageDriver,
    facts: SiteFacts<'_>,
    literal: &Literal,
    idea: &Idea,
) -> IdeaOutcome {
    let (rehearsal, setup, mut leads) = (Rehearsal { facts, literal }, &idea.setup, Vec::new());
    let trial = match (&idea.objection, &idea.kind) {
        (Some(objection), _) => Err(objection.clone()),
        (_, IdeaKind::WayIn { enter }) => rehearsal.try_way_in(driver, setup, enter.as_ref()).await,
        (_, IdeaKind::Form(signature)) => rehearsal.try_form(driver, setup, signature).await,
        (_, IdeaKind::Setting(signature)) => rehearsal.try_setting(driver, setup, signature).await,
        (_, IdeaKind::Search { signature, must_find }) => {
            rehearsal.try_search(driver, setup, signature, *must_find).await
        }
        (_, IdeaKind::Button(button)) => rehearsal.try_button(driver, setup, button, &mut leads).await,
        (_, IdeaKind::Tick(checkbox)) => rehearsal.try_tick(driver, setup, checkbox).await,
        (_, IdeaKind::BrokenLink(link)) => rehearsal.try_broken_link(driver, setup, link).await,
        (_, IdeaKind::BrokenPage(address)) => rehearsal.try_page(driver, address).await,
        (_, IdeaKind::Reload) => rehearsal.reload_flow(),
        (_, IdeaKind::Place(address)) => rehearsal.place_flow(address),
        (_, IdeaKind::Detail) => rehearsal.try_detail(driver, setup).await,
        (_, IdeaKind::OwnPage) => rehearsal.arrive(driver, setup).await.and_then(|observation| {
            let shown = literal.item.as_ref().map(|item| driver.render(&item.text)).unwrap_or_default();
            leads = rehearsal.own_ideas(setup, &observation.page, &shown);
            Err("it only opens something".into())
        }),
    };
    match trial {
        Ok(proposal) => {
            let proposal = Proposal { entry_point: idea.key.clone(), ..rehearsal.finish(proposal, setup.is_own) };
            IdeaOutcome { proposal: Some(proposal), dropped: None, leads }
        }
        Err(why) => {
            // A map from the cache does not know of a page that has broken since.
            let first = setup
                .then
                .first()
                .filter(|line| line.is(&["open"]) && why.to_string().contains(Rule::RequestFailed.name()));
            leads.extend(
                first.map(|line| Idea::new(setup, IdeaKind::BrokenPage(line.text("url").to_owned()), "the load")),
            );
            IdeaOutcome { leads, ..IdeaOutcome::dropped(why) }
        }
    }
}
