//! Rehearses a form that changes what is there: are the changes kept? They are put back afterwards.

use super::prelude::*;
use super::values::{marker, value_for};

/// A form with more switches than this configures a system, and they depend on each other.
const MAX_SWITCHES: usize = 6;
const MAX_CHANGES: usize = 6;

/// One field, set to something else.
#[derive(Clone)]
struct Change {
    control: Control,
    set: Line,
    check: Line,
    restore: Line,
}

fn change(form: &FormView<'_>, control: &Control, input: &Input, index: usize) -> Option<Change> {
    // A value that stands in an address names the thing, and changing it would move the thing.
    let segment = format!("/{}/", input.value);
    let mut addresses = form.page.controls.iter().filter_map(|link| link.href.as_ref()).chain([&form.page.url]);
    let is_name = control.role == Role::Field
        && !input.value.is_empty()
        && addresses.any(|url| format!("{url}/").contains(&segment));
    let told = format!("{} {}", control.name, input.key);
    let is_delicate =
        says::is_delicate(&told.to_lowercase().replace("mail", if control.role == Role::Field { "mail" } else { "" }));
    let switches = form.fields.iter().filter(|(other, _)| other.role == Role::Checkbox).count();
    let has_sections = switches > MAX_SWITCHES || switches > 2 && form.fields.len() > 2 * MAX_SWITCHES;
    if is_name
        || is_delicate
        || has_sections
        || control.name.is_empty()
        || !is_harmless(&told)
        || input.value.contains(['{', '}'])
        || input.value.len() >= 2000
    {
        return None;
    }

    let expect = |what: String| Line::new("assert").with("selector", control.selector.as_str()).with("expect", what);
    let [set, restore, check] = match control.role {
        Role::Field if matches!(input.kind.as_str(), "text" | "textarea" | "number") => {
            let mut value = value_for(control, input, &marker(index))?;
            if let Ok(number) = input.value.parse::<i64>() {
                let max = input.max.as_deref().and_then(|max| max.parse::<i64>().ok());
                value = number.saturating_add(if max.is_some_and(|max| number >= max) { -1 } else { 1 }).to_string();
            }
            let fill = |text: &str| act("fill", control).with("value", text);
            (value != input.value).then(|| [fill(&value), fill(&input.value), expect(format!("value:{value}"))])?
        }
        Role::Select if input.options.contains(&input.value) => {
            let other = input.options.iter().find(|option| **option != input.value && is_harmless(option))?;
            let select = |option: &str| act("select", control).with("option", option);
            [select(other), select(&input.value), expect(format!("text-equals:{other}"))]
        }
        Role::Checkbox if !input.required => match control.checked? {
            true => [act("uncheck", control), act("check", control), expect("unchecked".to_owned())],
            false => [act("check", control), act("uncheck", control), expect("checked".to_owned())],
        },
        Role::Radio => {
            let mut group = form.fields.iter().filter(|(_, other)| other.key == input.key).map(|(other, _)| *other);
            let chosen = group.clone().find(|other| other.checked == Some(true))?;
            group.find(|other| other.checked == Some(false)).filter(|first| *first == control)?;
            [act("check", control), act("check", chosen), expect("checked".to_owned())]
        }
        _ => return None,
    };
    Some(Change { control: control.clone(), set, check, restore })
}

impl Change {
    /// Whether `page` has the field as it was before. A site that tidies a value has still kept it.
    fn is_undone(&self, page: &Survey) -> Option<bool> {
        let now = page.controls.iter().find(|other| other.selector == self.control.selector)?;
        let state = |control: &Control| (control.checked, control.input.as_ref().map(|input| input.value.clone()));
        Some(state(now) == state(&self.control))
    }
}

impl Rehearsal<'_> {
    pub(super) async fn try_setting(&self, driver: &mut impl PageDriver, setup: &Setup, signature: &str) -> Result {
        let page = self.arrive(driver, setup).await?.page;
        let form = forms_of(&page).find(|form| form.signature() == signature).ok_or("the form is gone")?;
        form.objection(self.facts.allowed).map_or(Ok(()), Err)?;
        let changes =
            form.fields.iter().enumerate().filter_map(|(at, (control, input))| change(&form, control, input, at));
        let changes: Vec<_> = changes.take(MAX_CHANGES).collect();
        if changes.is_empty() {
            return Err(NoFlow::LeftAlone("it has no setting that is harmless to change".to_owned()));
        }
        let (outcome, lost) = self.try_changes(driver, setup, &form, &changes).await;
        // One switch may turn another field off, and one value may spoil the lot. So one is tried alone.
        let alone = match (&outcome, lost) {
            (Ok(_), Some(lost)) => lost,
            (Err(why), _) if !matches!(why, NoFlow::LeftAlone(_)) => 0,
            _ => return outcome,
        };
        if changes.len() == 1 {
            return outcome;
        }
        self.arrive(driver, setup).await?;
        self.try_changes(driver, setup, &form, &changes[alone..=alone]).await.0
    }

    /// Gives the index of the first change that was not kept, too.
    async fn try_changes(
        &self,
        driver: &mut impl PageDriver,
        setup: &Setup,
        form: &FormView<'_>,
        changes: &[Change],
    ) -> (Result, Option<usize>) {
        let all = |pick: fn(&Change) -> &Line| changes.iter().map(pick).cloned().collect::<Vec<_>>();
        let has_text = changes.iter().any(|change| change.control.role == Role::Field);
        let save: Vec<_> = form.sending().filter(|_| form.submit.is_some() || has_text).into_iter().collect();
        let (set, again) = ([all(|change| &change.set), save.clone()].concat(), setup.again());
        // The last step is the one that sends, be it the button or the field itself.
        let (setting, sending) = set.split_at(set.len() - 1);
        let restore = [all(|change| &change.restore), save].concat();
        let undo = [again.clone(), restore.clone()].concat();
        let names: Vec<_> = changes.iter().map(|change| format!("\"{}\"", change.control.name)).collect();
        let (name, goal) =
            (format!("Change {} {}", names.join(", "), setup.place), "The change is still there on the next visit");
        let flow = |rest: &[Line]| Proposal {
            outcome: format!("{} is kept", form.signature()),
            undo: undo.clone(),
            runs_alone: true,
            writes: true,
            ..Proposal::new(
                name.clone(),
                format!("{goal}: {} {}", names.join(", "), setup.place),
                [&setup.steps(), &set, rest].concat(),
            )
        };

        let filled = driver.take(setting).await;
        if let Err(why) = filled.go_on() {
            return (Err(why), None);
        }
        // A choice that brings up an empty field is not complete without it.
        let is_usable = |page: &Survey, field: &Control| {
            page.controls.iter().any(|old| old.selector == field.selector && old.enabled)
        };
        let asks_more = filled.page.controls.iter().any(|field| {
            field.role == Role::Field
                && field.enabled
                && field.input.as_ref().is_some_and(|input| input.value.is_empty())
                && !is_usable(form.page, field)
        });
        if asks_more {
            return (Err("the change asks for more than can be guessed".into()), None);
        }
        let saved = driver.take(sending).await;
        if let Some(risky) = &saved.held_back {
            return (Err(NoFlow::LeftAlone(risky.to_string())), None);
        }
        let back = driver.take(&again).await;
        let states: Vec<_> = changes.iter().map(|change| change.is_undone(&back.page)).collect();
        let checks = all(|change| &change.check);
        let is_kept = states.iter().all(|state| *state == Some(false));
        let checked = if is_kept { driver.take(&checks).await.go_on() } else { Ok(()) };
        if states.contains(&Some(false)) {
            driver.take(&restore).await;
        }
        let whole = flow(&[again.clone(), checks, restore].concat());
        let (lost, write) = (states.iter().position(|state| *state == Some(true)), saved.write());
        let shown = changes
            .iter()
            .map(|change| change.set.text("value"))
            .find(|value| value.starts_with("ux{") && back.shows(driver, value));
        let options = form.fields.iter().flat_map(|(_, input)| &input.options).join(" ");
        let must_keep = says::is_settings(&form.context()) && (form.submit.is_none() || says::saves(form.button()))
            || write.is_some() && says::saves(form.button()) && !form.button().eq_ignore_ascii_case("apply");
        let outcome = match (saved.fault(), saved.go_on().and(checked), lost, shown) {
            (Some(_), ..) => Ok(whole.erring(&saved)),
            (_, Err(why), ..) => Err(why),
            _ if is_kept => Ok(whole.causing(write)),
            // The field is empty each time, and the page says what it was last set to.
            (.., Some(value)) => {
                return (
                    Ok(Proposal { undo: Vec::new(), ..flow(&[again, vec![see(value)]].concat()) }.causing(write)),
                    None,
                );
            }
            (.., Some(lost), _) if must_keep => match saved
                .refusal(form.page)
                .or(saved.remark(&filled.page, &options))
                .filter(|_| saved.dead_end().is_none())
            {
                Some(why) => Err(NoFlow::TurnedDown(why.to_owned())),
                None if says::defers(&saved.news(form.page)) => Err("the change waits for something else".into()),
                None => Ok(whole.suspecting(format!("{} is back at its old value on the next visit", names[lost]))),
            },
            _ => Err("it keeps nothing, and nothing says that it should".into()),
        };
        (outcome, lost)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;

    fn control(role: &str, name: &str, input: Json) -> Json {
        json!({"role": role, "name": name, "target": name, "selector": name, "enabled": true, "form": 0, "input": input})
    }

    fn text(name: &str, value: &str) -> Json {
        control("field", name, json!({"kind": "text", "value": value}))
    }

    fn switch(role: &str, name: &str, checked: bool, input: Json) -> Json {
        let mut switch = control(role, name, input);
        switch["checked"] = checked.into();
        switch
    }

    fn page(controls: &[Json]) -> Survey {
        serde_json::from_value(json!({"url": "http://a.test/ada/settings", "forms": [{}], "controls": controls}))
            .unwrap()
    }

    /// The change of the first of `controls`.
    fn first(controls: &[Json]) -> Option<Change> {
        let page = page(controls);
        let form = forms_of(&page).next().unwrap();
        change(&form, form.fields[0].0, form.fields[0].1, 0)
    }

    #[test]
    fn names_addresses_and_what_could_not_be_put_back_stay_as_they_are() {
        let plain = || json!({"kind": "checkbox"});
        for field in [text("Motto", "Onward"), text("Motto", ""), switch("checkbox", "Weekly mail", true, plain())] {
            assert!(first(std::slice::from_ref(&field)).is_some(), "{field}");
        }
        for field in [
            text("Motto", "ada"),
            text("Email", "old"),
            text("", "Onward"),
            text("Delete after", "never"),
            text("Motto", "{name}"),
            text("Motto", &"a".repeat(2000)),
            control("field", "Day", json!({"kind": "date", "value": "2020-01-01"})),
            control("select", "Theme", json!({"kind": "select", "value": "", "options": ["Light", "Dark"]})),
            switch("checkbox", "Make private", false, plain()),
            switch("checkbox", "Agreed", true, json!({"kind": "checkbox", "required": true})),
        ] {
            assert!(first(std::slice::from_ref(&field)).is_none(), "{field}");
        }
    }

    #[test]
    fn a_form_that_configures_a_system_stays_as_it_is() {
        let is_changed = |switches, fields| {
            let switches = vec![switch("checkbox", "Wide", true, json!({"kind": "checkbox"})); switches];
            first(&[switches, vec![text("Motto", ""); fields]].concat()).is_some()
        };
        assert!(is_changed(6, 6) && is_changed(2, 20));
        assert!(!is_changed(7, 0) && !is_changed(3, 10));
    }

    #[test]
    fn a_change_is_to_another_harmless_value_and_is_put_back() {
        let values = |field: Json, key: &str| {
            let change = first(&[field]).unwrap();
            [change.set.text(key), change.restore.text(key), change.check.text("expect")].map(str::to_owned)
        };
        let number = |max: &str| control("field", "Rows", json!({"kind": "number", "value": "9", "max": max}));
        assert_eq!(values(number("10"), "value"), ["10", "9", "value:10"]);
        assert_eq!(values(number("9"), "value"), ["8", "9", "value:8"]);
        let input = json!({"kind": "select", "value": "Keep", "options": ["Keep", "Delete", "Fold"]});
        assert_eq!(values(control("select", "Old notes", input), "option"), ["Fold", "Keep", "text-equals:Fold"]);

        let radio = |name, key, checked| switch("radio", name, checked, json!({"kind": "radio", "key": key}));
        let radios = [radio("Dark", "look", false), radio("Wide", "size", true), radio("Light", "look", true)];
        let change = first(&radios).unwrap();
        assert_eq!([change.set.text("target"), change.restore.text("target")], ["Dark", "Light"]);
        assert!(first(&radios[..2]).is_none(), "no choice could bring the empty group back");
    }

    #[test]
    fn a_change_is_undone_only_if_its_own_field_has_the_old_value() {
        let change = first(&[text("Motto", "Onward")]).unwrap();
        let undone = |name, value| change.is_undone(&page(&[text(name, value)]));
        let seen = [undone("Motto", "Onward"), undone("Motto", "Back"), undone("Title", "Onward")];
        assert_eq!(seen, [Some(true), Some(false), None]);
    }
}
