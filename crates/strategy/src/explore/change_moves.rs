//! What can be done on one screen, in search of changed code.

use std::collections::BTreeMap;
use std::iter::{once, repeat};

use uiproof_core::flow::Line;
use uiproof_core::observation::snapshot::{ShownControl, Snapshot};
use uiproof_core::observation::survey::{Control, Region, Role, Survey, step_on};
use uiproof_core::pattern;

use super::caution::Risk;
use super::crawl::{is_safe_to_follow, origin_of, route_of};
use super::values::{FormView, forms_of, value_for};

/// Of the same control in the rows of one list, this many are tried as a matter of course.
const ROWS_TRIED: usize = 2;
/// The same for the items of a menu and the options of a list, each of which does something else.
const OPTIONS_TRIED: usize = 6;
/// The turn of a choice or a search that only varies an earlier one.
const FURTHER: u8 = 3;
const PASSWORD: &str = "Sample-pass-123";

/// One thing to do: a click, a choice, or a form to fill in and send.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Move {
    /// The same whenever the screen offers it, on whichever page.
    pub key: String,
    /// What a person would call its control.
    pub name: String,
    pub steps: Vec<Line>,
    /// Whether its control may delete, pay or send.
    pub is_risky: bool,
    /// Whether something lies over its control.
    pub is_covered: bool,
    /// Below zero, it is made only while some changed code has yet to run.
    pub worth: i32,
    /// Among equals, lower goes first: typing leaves a filter or sends a form, so it comes last.
    pub turn: u8,
}

fn key_of(shown: &ShownControl, what: &str) -> String {
    let name = pattern!(r"\d+").replace_all(&shown.name, "0");
    format!("{what} {name} {} {}", shown.place.group, shown.place.part)
}

/// The moves that a screen offers. `terms` are words of the app's data, for searches.
pub(super) fn moves_on(page: &Survey, snapshot: &Snapshot, terms: &[String]) -> Vec<Move> {
    let has_main = snapshot.controls.iter().any(|control| control.place.group.contains("/main"));
    let mut rows = BTreeMap::new();
    let mut moves = Vec::new();
    let mut offer = |control: &Control, what: &str, steps: Vec<Line>, turn: u8| {
        let Some(shown) = snapshot.controls.iter().find(|shown| shown.selector == control.selector) else { return };
        let risk = Risk::of_control(&[&control.name, &control.hints], &control.classes, &[]);
        let row = rows.entry((shown.place.clone(), what.to_owned())).or_insert(0);
        *row += 1;
        let is_frame = has_main && !shown.place.group.contains("/main");
        let is_option = control.role == Role::Other || control.region == Region::Navigation;
        let is_spare = *row > if is_option { OPTIONS_TRIED } else { ROWS_TRIED } || what == "follow";
        moves.extend((risk != Some(Risk::SignOut)).then(|| Move {
            key: key_of(shown, what),
            name: control.name.clone(),
            steps,
            is_risky: risk.is_some(),
            is_covered: shown.is_covered,
            worth: if is_spare {
                -3
            } else if is_frame {
                -1
            } else {
                i32::from(turn < FURTHER)
            },
            turn,
        }));
    };
    let forms: Vec<_> = forms_of(page).collect();
    for control in page.controls.iter().filter(|control| control.enabled && !control.target.contains(['{', '}'])) {
        let is_sender = forms.iter().any(|form| form.submit.is_some_and(|submit| std::ptr::eq(submit, control)));
        match (control.role, &control.href) {
            (Role::Link, Some(href)) => {
                let is_safe = is_safe_to_follow(href, &control.name, &control.hints, &control.classes);
                if is_safe && origin_of(href) == origin_of(&page.url) && *href != page.url {
                    let stays = route_of(href) == route_of(&page.url);
                    offer(control, if stays { "click" } else { "follow" }, vec![step_on("click", control)], 1);
                }
            }
            (Role::Field | Role::File, _) => {}
            (Role::Radio, _) if control.checked == Some(true) => {}
            (Role::Select, _) if other_options(control).next().is_some() => {
                for (line, turn) in other_options(control).take(OPTIONS_TRIED).zip(once(0).chain(repeat(FURTHER))) {
                    offer(control, &format!("select {}", line.text("option")), vec![line], turn);
                }
            }
            _ => offer(control, "click", vec![step_on("click", control)], u8::from(is_sender)),
        }
    }
    for form in &forms {
        // The last search is for nothing, so that later moves meet all the rows again.
        let further = terms.iter().skip(1).map(String::as_str).chain([""]).filter(|_| form.search_field().is_some());
        let terms = [terms.first().map_or("a", String::as_str)].into_iter().chain(further);
        for (term, turn) in terms.zip(FURTHER - 1..) {
            let mut steps = filling(form, term);
            if steps.is_empty() {
                continue;
            }
            let is_sent = form.submit.is_none_or(|submit| submit.submits || form.search_field().is_none());
            // A lone field still has the focus, so the step that a reader is shown needs no selector.
            let is_lone = form.submit.is_none() && form.fields.len() == 1;
            let sending = form.sending().filter(|_| is_sent);
            steps.extend(sending.map(|step| if is_lone { Line::new("press").with("key", "Enter") } else { step }));
            offer(form.submit.unwrap_or(form.fields[0].0), &format!("fill {turn}"), steps, turn);
        }
    }
    moves
}

/// The steps that choose something else in a `<select>`, from its last option up.
fn other_options(control: &Control) -> impl Iterator<Item = Line> {
    let options = control.input.iter().flat_map(|input| input.options.iter().rev().filter(|it| **it != input.value));
    options.filter(|it| !it.contains(['{', '}'])).map(|it| step_on("select", control).with("option", it.as_str()))
}

/// Gives each field a value of its own, so that one which is sent in place of another shows.
fn filling(form: &FormView<'_>, sought: &str) -> Vec<Line> {
    let search = form.search_field();
    let fields = form.fields.iter().zip(1..).filter_map(|((control, input), number)| {
        let fill = |value: &str| Some(step_on("fill", control).with("value", value));
        match control.role {
            Role::Field if input.kind == "password" => fill(PASSWORD),
            Role::Field
                if search.is_some_and(|it| std::ptr::eq(it, *control))
                    || matches!(&*input.kind, "search" | "combobox") =>
            {
                fill(sought)
            }
            Role::Field => fill(&value_for(control, input, &format!("Sample{number}"))?),
            Role::Select if input.required && !input.options.contains(&input.value) => other_options(control).next(),
            Role::Checkbox | Role::Radio if input.required && control.checked != Some(true) => {
                Some(step_on("check", control))
            }
            _ => None,
        }
    });
    fields.collect()
}
