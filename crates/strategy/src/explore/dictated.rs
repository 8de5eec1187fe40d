//! Steps that a model dictates. It reads pages that anyone may have written, so each step is checked before it is taken.

use serde::Deserialize;
use uiproof_core::judging::strict_object;
use uiproof_core::project::config;

use super::IdeaOutcome;
use super::prelude::*;
use crate::explore::crawl::is_safe_address;

const ACTIONS: [&str; 9] = ["open", "reload", "click", "fill", "select", "check", "uncheck", "press", "assert_text"];

/// One step, as a model gives it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct DictatedStep {
    action: String,
    target: String,
    value: String,
}

impl DictatedStep {
    /// The JSON Schema of one.
    pub fn schema() -> Json {
        let text = |description: &str| json!({"type": "string", "description": description});
        strict_object(json!({
            "action": {"type": "string", "enum": ACTIONS},
            "target": text("A control's target, exactly as listed. Empty for open, reload and assert_text."),
            "value": text("The path to open, the text to fill in or to see, the option, or the key. Otherwise empty."),
        }))
    }

    /// The step, or why it must not be taken on `page`.
    fn vet(&self, page: &Survey, base: &str, allowed: &[Risk]) -> Result<Line> {
        let (action, value) = (self.action.as_str(), self.value.as_str());
        // Any other variable could carry a secret into the page.
        if value.replace("{session_id}", "").contains(['{', '}']) {
            return Err("{session_id} is the only variable that a value may have".into());
        }
        match action {
            "reload" => return Ok(reload()),
            "assert_text" if normalize(value).is_empty() => return Err("assert_text needs a value".into()),
            "assert_text" => return Ok(see(value)),
            "open" => {
                let url = config::address(base, value).map_err(|error| NoFlow::Fruitless(error.to_string()))?;
                // A crawl may look at a page such as Admin, but a model would go on to work its controls.
                let is_risky = Risk::of(&place_of(url.as_str()), &[Risk::Send]).is_some();
                let is_fine = origin_of(url.as_str()) == origin_of(base) && is_safe_address(url.as_str()) && !is_risky;
                return is_fine
                    .then(|| open(&address_of(url.as_str(), base)))
                    .ok_or(NoFlow::LeftAlone(value.to_string()));
            }
            _ if !ACTIONS.contains(&action) => return Err(NoFlow::Fruitless(format!("there is no action `{action}`"))),
            _ => {}
        }
        let fits = |control: &&Control| {
            matches!(action, "click" | "press") || control.role.action() == action.trim_start_matches("un")
        };
        let usable = || page.controls.iter().filter(fits);
        let control = (usable().find(|control| label(control) == self.target))
            .or_else(|| usable().find(|control| control.name.eq_ignore_ascii_case(self.target.trim())))
            .ok_or_else(|| {
                NoFlow::Fruitless(format!("the page has no control \"{}\" to {action}", excerpt(&self.target, 80)))
            })?;
        if control.href.as_ref().is_some_and(|href| origin_of(href) != origin_of(base)) {
            return Err(NoFlow::LeftAlone("it leads to another site".to_owned()));
        }
        let form = control.form.and_then(|index| page.forms.get(index));
        let sends = action == "press" || control.role == Role::Button;
        let view = forms_of(page).find(|view| form.is_some_and(|form| std::ptr::eq(view.form, form)));
        if let Some(objection) =
            view.filter(|_| action == "press" || control.submits).and_then(|view| view.objection(allowed))
        {
            return Err(objection);
        }
        let place = control.href.as_ref().or(form.and_then(|form| form.action.as_ref()).filter(|_| sends));
        let told = [&*control.name, &control.hints, &place.map(|url| place_of(url)).unwrap_or_default()];
        if let Some(risk) =
            Risk::of_control(&told, &control.classes, allowed).filter(|_| matches!(action, "click" | "press"))
        {
            return Err(left_alone(risk));
        }
        let line = act(action, control);
        Ok(match action {
            "fill" => line.with("value", value),
            "select" => line.with("option", value),
            "press" if ["Enter", "Escape", "Tab", "ArrowDown", "ArrowUp"].contains(&value) => line.with("key", value),
            "press" => return Err("the key must be Enter, Escape, Tab, ArrowDown or ArrowUp".into()),
            _ => line,
        })
    }
}

/// What a model calls a control.
fn label(control: &Control) -> String {
    let within = control.within.as_ref().map(|within| format!(" in {within}"));
    let near = control.near.as_ref().map(|near| format!(" near {near}"));
    format!("{}{}{}", control.target, within.unwrap_or_default(), near.unwrap_or_default())
}

/// A page for a model to read, with at most `controls` controls and `chars` characters of text.
pub fn outline(page: &Survey, base: &str, controls: usize, chars: usize) -> Json {
    let control = |control: &Control| {
        let input = control.input.as_ref();
        let mut told = json!({
            "target": label(control),
            "role": control.role,
            "name": Some(&control.name).filter(|name| **name != control.target),
            "leads_to": control.href.as_ref().map(|href| address_of(href, base)),
            "holds": input.map(|input| excerpt(&input.value, 80)).filter(|value| !value.is_empty()),
            "options": input.map(|input| &input.options).filter(|options| !options.is_empty()),
            "checked": control.checked,
        });
        told.as_object_mut().into_iter().for_each(|told| told.retain(|_, value| !value.is_null()));
        told
    };
    let controls: Vec<_> = page.controls.iter().take(controls).map(control).collect();
    json!({"address": address_of(&page.url, base), "text": excerpt(&page.text, chars), "controls": controls})
}

/// A flow that grows by one order at a time, on the live site.
#[derive(Debug, Clone, Default)]
pub struct Dictation {
    /// The steps that have held.
    pub script: Script,
    /// What the latest led to.
    pub observation: StepObservation,
    write: Option<super::Exchange>,
}

impl Dictation {
    /// Starts on the site's first page.
    pub async fn begin(driver: &mut impl PageDriver, keys: Map<String, Json>, is_wary: bool) -> Self {
        driver.restart(&keys, is_wary).await;
        let steps = vec![open("/")];
        Self { observation: driver.take(&steps).await, script: Script { keys, steps }, write: None }
    }

    /// Takes `dictated`, or says why not. A step that meets with an error of the site is kept.
    pub async fn take(
        &mut self,
        driver: &mut impl PageDriver,
        facts: SiteFacts<'_>,
        dictated: &DictatedStep,
    ) -> Result<()> {
        let line = dictated.vet(&self.observation.page, &facts.map.base_url, facts.allowed)?;
        self.observation = driver.take(std::slice::from_ref(&line)).await;
        if self.fault().is_none() {
            self.observation.go_on()?;
        }
        self.write = self.write.take().or(self.observation.write().cloned());
        if line.is(&["open"]) && self.script.steps.len() == 1 {
            self.script.steps.clear();
        }
        self.script.steps.push(line);
        Ok(())
    }

    /// The error that the latest step met with.
    pub fn fault(&self) -> Option<String> {
        self.observation.errors.first().cloned()
    }

    /// Whether the flow ends with a check.
    pub fn is_checked(&self) -> bool {
        self.script.steps.last().is_some_and(|line| line.is(&["assert_text"]))
    }

    /// Rehearses a whole flow that a model has proposed. Only an error of the site is held against the site.
    pub async fn rehearse(
        driver: &mut impl PageDriver,
        (facts, literal): (SiteFacts<'_>, &Literal),
        (name, goal): (&str, &str),
        dictated_steps: &[DictatedStep],
    ) -> IdeaOutcome {
        let rehearsal = Rehearsal { facts, literal };
        let mut dictation = Self::begin(driver, rehearsal.keys(false), true).await;
        for dictated in dictated_steps.iter().take(30) {
            if let Err(why) = dictation.take(driver, facts, dictated).await {
                return IdeaOutcome::dropped(why);
            }
            if dictation.fault().is_some() {
                break;
            }
        }
        let steps = dictation.script.steps.clone();
        let acts =
            dictation.write.is_some() || steps.iter().any(|line| line.is(&["fill", "select", "check", "uncheck"]));
        if dictation.fault().is_none() && !(acts && dictation.is_checked()) {
            return IdeaOutcome::dropped("it must do something, and end with a check".to_owned());
        }
        let entry_point = steps.iter().map(|line| [line.text("url"), line.text("target")].concat()).join(" ");
        let proposal = Proposal::new(excerpt(name, 80), excerpt(goal, 200), steps).causing(dictation.write.as_ref());
        let mut proposal =
            if dictation.fault().is_some() { proposal.erring(&dictation.observation) } else { proposal }.guessed();
        // Nothing says whose data it changes.
        (proposal.runs_alone, proposal.entry_point) = (proposal.writes, entry_point);
        IdeaOutcome { proposal: Some(rehearsal.finish(proposal, false)), ..IdeaOutcome::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_cannot_leave_the_site_read_a_variable_or_take_a_risk() {
        let page: Survey = serde_json::from_value(json!({
            "url": "http://a.test/",
            "forms": [{"action": "http://a.test/wipe"}],
            "controls": [
                {"role": "field", "name": "Title", "target": "Title"},
                {"role": "button", "name": "Tidy", "target": "Tidy", "form": 0, "submits": true},
                {"role": "link", "name": "Docs", "target": "Docs", "href": "http://b.test/"},
            ],
        }))
        .unwrap();
        let vet = |action: &str, target: &str, value: &str| {
            DictatedStep { action: action.into(), target: target.into(), value: value.into() }.vet(
                &page,
                "http://a.test",
                &[],
            )
        };
        assert!(vet("fill", "title", "Note {session_id}").is_ok() && vet("open", "", "/new").is_ok());
        for (action, target, value) in [
            ("fill", "Title", "${HOME}"),
            ("fill", "Title", "{credentials.password}"),
            ("open", "", "http://b.test/"),
            ("open", "", "/logout"),
            ("click", "Docs", ""),
            ("click", "Tidy", ""),
            ("click", "form button", ""),
            ("eval", "Title", "1"),
        ] {
            assert!(vet(action, target, value).is_err(), "{action} {target} {value}");
        }
    }

    #[test]
    fn each_guard_on_an_order_holds_alone() {
        let field = |name, form, kind| json!({"role": "field", "name": name, "target": name, "enabled": true, "form": form, "input": {"kind": kind}});
        let button = |name, form, submits| json!({"role": "button", "name": name, "target": name, "enabled": true, "form": form, "submits": submits});
        let page: Survey = serde_json::from_value(json!({
            "url": "http://a.test/",
            "forms": [{}, {}, {"action": "http://a.test/delete"}],
            "controls": [
                field("Title", 0, "text"),
                button("Add", 0, true),
                field("Word", 1, "password"),
                button("Go", 1, true),
                button("Hint", 1, false),
                field("Which", 2, "text"),
                button("Tidy", 2, false),
                {"role": "link", "name": "Help", "target": "Help", "href": "http://a.test/help"},
                {"role": "checkbox", "name": "Done", "target": "Done", "within": "li"},
                {"role": "select", "name": "Size", "target": "Size"},
            ],
        }))
        .unwrap();
        let vet = |action: &str, target: &str, value: &str| {
            DictatedStep { action: action.into(), target: target.into(), value: value.into() }.vet(
                &page,
                "http://a.test",
                &[],
            )
        };
        for (action, target, value, key) in [
            ("reload", "", "", "url"),
            ("assert_text", "", "Saved", "expected"),
            ("fill", "Title", "Milk", "value"),
            ("select", "Size", "Large", "option"),
            ("press", "Title", "Enter", "key"),
            ("click", "Add", "", "value"),
            ("click", "Hint", "", "value"),
            ("click", "Which", "", "value"),
            ("click", "Help", "", "value"),
            ("uncheck", "Done in li", "", "value"),
        ] {
            let line = vet(action, target, value).unwrap_or_else(|why| panic!("{action} {target}: {why}"));
            assert!(line.is(&[action]) && line.text(key) == value, "{line:?}");
            assert!(target.starts_with(line.text("target")), "{line:?}");
        }
        for (action, target, value) in [
            ("assert_text", "", " "),
            ("fill", "Add", "Milk"),
            ("press", "Title", "Delete"),
            ("press", "Word", "Enter"),
            ("click", "Go", ""),
            ("click", "Tidy", ""),
            ("press", "Which", "Enter"),
        ] {
            assert!(vet(action, target, value).is_err(), "{action} {target} {value}");
        }
    }
}
