//! What a rehearsal concludes from what it sees, in cases that differ in one condition.
//!
//! Each case states its conclusion. The snapshots hold the flows, so that none can lose a check unnoticed.

mod buttons;
mod dictated;
mod forms;
mod ideas;
mod places;
mod settings;
mod study;

use std::collections::VecDeque;
use std::task::{Context, Poll, Waker};

use serde_json::{Map, Value as Json, json};
use uiproof_core::flow::{Line, Script};
use uiproof_core::observation::survey::{Control, Page, SiteMap};
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;
use uiproof_judge::consensus::CheckTrust;

use super::ideas::{IdeaKind, Setup};
use super::{Exchange, Idea, IdeaOutcome, Literal, PageDriver, Proposal, SiteFacts, StepObservation, open, rehearse};
use crate::explore::crawl::route_of;

const SITE: &str = "http://a.test";

/// A driver with prepared observations. A step gets those of the first cue that it starts with, in turn, and the last for good.
#[derive(Clone, Default)]
struct Replay {
    cues: Vec<(String, VecDeque<StepObservation>)>,
    now: StepObservation,
}

impl Replay {
    /// A later cue goes before an earlier one.
    fn on<const N: usize>(mut self, cue: &str, observations: [StepObservation; N]) -> Self {
        self.cues.insert(0, (cue.to_owned(), observations.into()));
        self
    }
}

impl PageDriver for Replay {
    async fn restart(&mut self, _: &Map<String, Json>, _: bool) {}

    async fn take(&mut self, steps: &[Line]) -> StepObservation {
        self.now = StepObservation { page: self.now.page.clone(), ..StepObservation::default() };
        for step in steps.iter().map(brief) {
            let Some((_, observations)) = self.cues.iter_mut().find(|(cue, _)| step.starts_with(cue)) else { continue };
            self.now = if observations.len() > 1 { observations.pop_front().unwrap() } else { observations[0].clone() };
        }
        self.now.clone()
    }

    fn render(&self, text: &str) -> String {
        text.replace("{session_id}", "7777")
    }
}

fn brief(step: &Line) -> String {
    let keys = ["action", "url", "target", "selector", "within", "value", "option", "follow", "expect", "expected"];
    keys.map(|key| step.text(key)).into_iter().filter(|text| !text.is_empty()).collect::<Vec<_>>().join(" ")
}

/// A replay never waits.
fn done<T>(work: impl Future<Output = T>) -> T {
    match std::pin::pin!(work).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(value) => value,
        Poll::Pending => unreachable!(),
    }
}

fn at(path: &str, text: &str) -> StepObservation {
    let page = json!({"url": format!("{SITE}{path}"), "status": 200, "text": text, "state": text, "forms": [{}]});
    StepObservation { page: serde_json::from_value(page).unwrap(), ..StepObservation::default() }
}

impl StepObservation {
    fn has(mut self, controls: &[Control]) -> Self {
        self.page.controls.extend_from_slice(controls);
        self
    }

    fn after(mut self, method: &str, status: u16) -> Self {
        self.requests.push(Exchange { method: method.to_owned(), url: format!("{SITE}/api"), status });
        self
    }

    fn alerting(mut self, text: &str) -> Self {
        self.alerts.push(text.to_owned());
        self
    }

    fn headed(mut self, text: &str) -> Self {
        self.page.headings.push(text.to_owned());
        self
    }

    fn throwing(self) -> Self {
        Self { errors: vec!["TypeError".to_owned()], ..self }
    }

    fn stopped_by(self, rule: Rule, expected: &str) -> Self {
        Self { failure: Some(Finding::new(rule, "it did not hold").expected(expected)), ..self }
    }

    fn holding_back(self) -> Self {
        Self { held_back: Some("DELETE /".to_owned()), ..self }
    }

    fn not_found(mut self) -> Self {
        self.page.status = Some(404);
        self.after("GET", 404)
    }
}

fn control(role: &str, name: &str, more: Json) -> Control {
    let mut control = json!({"role": role, "name": name, "target": name, "selector": name, "enabled": true});
    control.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap());
    serde_json::from_value(control).unwrap()
}

fn button(name: &str) -> Control {
    control("button", name, json!({}))
}

fn link(name: &str, path: &str) -> Control {
    control("link", name, json!({"href": format!("{SITE}{path}")}))
}

fn field(name: &str, value: &str) -> Control {
    control("field", name, json!({"form": 0, "input": {"kind": "text", "key": name, "value": value}}))
}

fn submit(name: &str) -> Control {
    control("button", name, json!({"form": 0, "submits": true}))
}

fn map_of(paths: &[&str]) -> SiteMap {
    let page = |path: &&str| {
        let survey = at(path, "").page;
        Page { address: (*path).to_owned(), route: route_of(&survey.url), survey, ..Page::default() }
    };
    SiteMap { base_url: SITE.to_owned(), pages: paths.iter().map(page).collect(), ..SiteMap::default() }
}

fn facts(map: &SiteMap) -> SiteFacts<'_> {
    SiteFacts { map, topics: &[], allowed: &[crate::explore::caution::Risk::Send], signed_in: false, has_mailbox: true }
}

const ITEM: &str = "Milk-ux7777";

fn new_note(title: &str) -> StepObservation {
    at("/new", "New note").has(&[field("Title", title), submit("Add note")])
}

/// A sound site on which the literal flow adds a note, and ends on the list.
fn notes() -> Replay {
    let list = |text: &str| at("/notes", text).has(&[link(ITEM, "/notes/7")]);
    Replay::default()
        .on("open /", [at("/", "Home")])
        .on("open /new", [new_note("")])
        .on("fill Title Milk", [new_note("Milk"), new_note(ITEM)])
        .on("click Add note", [list("Milk").after("POST", 303), list("Milk Milk-ux7777").after("POST", 303)])
        .on("reload", [list("Milk Milk-ux7777")])
        .on("open /notes", [list("Milk Milk-ux7777")])
}

/// The study of `script` on `site`, whose map has the pages at `paths`.
fn studied(script: &Script, mut site: Replay, paths: &[&str]) -> Literal {
    done(super::study(&mut site, facts(&map_of(paths)), script, CheckTrust::Written))
}

fn study_of(site: Replay) -> Literal {
    let click = Line::new("click").with("target", "Add note");
    let steps = vec![open("/new"), Line::new("fill").with("target", "Title").with("value", "Milk"), click];
    let script = Script { steps: [steps, vec![super::see("Milk")]].concat(), ..Script::default() };
    studied(&script, site, &["/", "/notes"])
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Conclusion {
    /// No flow.
    Dropped,
    /// A flow whose checks are no evidence.
    Guess,
    /// A flow that should hold.
    Sound,
    /// A flow that should fail on its checks.
    Suspect,
    /// The site's own error, which counts as a failed run.
    Error,
}

fn conclusion(proposal: Option<&Proposal>) -> Conclusion {
    match proposal {
        None => Conclusion::Dropped,
        Some(proposal) if proposal.failed_rehearsal => Conclusion::Error,
        Some(proposal) if proposal.standing == CheckTrust::Guessed => Conclusion::Guess,
        Some(proposal) if proposal.suspicion.is_some() => Conclusion::Suspect,
        Some(_) => Conclusion::Sound,
    }
}

fn describe(proposal: &Proposal) -> String {
    let steps = |steps: &[Line]| steps.iter().map(brief).collect::<Vec<_>>().join("; ");
    let manifest = proposal.manifest();
    let effects = manifest.keys.get("expected_user_effects").and_then(Json::as_array).into_iter().flatten();
    let mut traits: Vec<_> = effects.map(|effect| effect["value"].as_str().unwrap()).collect();
    traits.extend(["side_effects", "serial"].into_iter().filter(|key| manifest.keys.contains_key(*key)));
    let minds_alerts = manifest.keys.get("allow").is_some_and(|lifted| !lifted.to_string().contains("error-alert"));
    traits.extend(minds_alerts.then_some("minds alerts"));
    let undo = if proposal.undo.is_empty() { String::new() } else { format!("\n  undo: {}", steps(&proposal.undo)) };
    let suspicion = proposal.suspicion.as_deref().unwrap_or("-");
    format!("{suspicion} {traits:?}\n  {}{undo}", steps(&manifest.steps))
}

/// The rehearsals of one test, with what each has led to.
#[derive(Default)]
struct Cases {
    literal: Literal,
    setup: Setup,
    told: String,
}

impl Cases {
    fn on(path: &str) -> Self {
        Self { setup: Setup::to(&map_of(&[path]).pages[0]), ..Self::default() }
    }

    /// From here on, flows begin by making a note of their own.
    fn with_own_note(&mut self) {
        self.literal = study_of(notes());
        (self.setup.creating, self.setup.is_own) = (self.literal.steps_from(0), true);
    }

    #[track_caller]
    fn expect(&mut self, expected: Conclusion, case: &str, kind: IdeaKind, mut site: Replay) -> IdeaOutcome {
        let (map, idea) = (map_of(&["/", "/notes", "/a", "/b", "/c"]), Idea::new(&self.setup, kind, "it"));
        let outcome = done(rehearse(&mut site, facts(&map), &self.literal, &idea));
        let told = outcome.proposal.as_ref().map(describe).or(outcome.dropped.clone()).unwrap();
        assert_eq!(conclusion(outcome.proposal.as_ref()), expected, "{case}: {told}");
        // Flows that agree in these two are merged, and one of their faults would be lost.
        assert!(outcome.proposal.iter().all(|flow| flow.entry_point == idea.key && !flow.outcome.is_empty()), "{case}");
        self.told += &format!("{case}: {told}\n");
        outcome
    }
}
