//! Reading a form, and making up what goes into it.

use uiproof_core::observation::survey::Form;

use super::prelude::*;

/// The length of a marker once `{session_id}` is filled in.
const MARKER_CHARS: usize = 11;
/// What follows the marker in a long text.
pub(super) const PROSE: &str = "was written by an automated test of this form";

/// A form that has fields, with its parts.
#[derive(Debug, Clone)]
pub(super) struct FormView<'s> {
    pub page: &'s Survey,
    pub form: &'s Form,
    /// Those that can be used.
    pub fields: Vec<(&'s Control, &'s Input)>,
    pub submit: Option<&'s Control>,
    /// Whether it is about the flow's own item, so that what it holds may be replaced.
    pub is_own: bool,
    /// Whether a button such as "New label" has brought it up, so that it makes something even if it says "Save".
    pub is_new: bool,
}

/// How much of a form to fill in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Effort {
    /// What it asks for, and what names the new thing.
    Least,
    /// Every empty field: many forms say what they need only when it is missing.
    Most,
}

/// The steps that fill a form.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Filling {
    pub steps: Vec<Line>,
    /// The texts in them that no other run uses, the first field's first.
    pub markers: Vec<String>,
    /// The mail address in them.
    pub address: Option<String>,
}

pub(super) fn forms_of(page: &Survey) -> impl Iterator<Item = FormView<'_>> {
    page.forms.iter().enumerate().filter_map(move |(index, form)| {
        let usable = page.controls_of(index).filter(|control| control.enabled);
        let fields = usable.filter_map(|control| Some((control, control.input.as_ref()?)));
        // A list that is no `<select>` shows its options only when it is opened.
        let fields: Vec<_> =
            fields.filter(|(control, input)| control.role != Role::Select || !input.options.is_empty()).collect();
        let rank = |button: &&Control| {
            let name = &button.name;
            let is_verb = says::creates(name) || says::saves(name) || says::submits(name) || says::goes_on(name);
            (button.submits, is_verb || says::searches(name), button.classes.contains("primary"))
        };
        let buttons = page.controls_of(index).filter(|control| control.role == Role::Button);
        let buttons: Vec<_> = buttons.filter(|button| !says::backs_out(&button.name)).collect();
        // Of equals the first, which is the one that Enter presses.
        let submit = buttons.iter().rev().copied().max_by_key(rank);
        let submit = submit.filter(|button| buttons.len() == 1 || rank(button) > (false, false, false));
        // A "New" button often stands beside a search that needs no button.
        let is_search = matches!(fields[..], [(_, input)] if input.kind == "search");
        let submit = submit.filter(|button| button.submits || !(is_search && says::creates(&button.name)));
        (!fields.is_empty()).then_some(FormView { page, form, fields, submit, is_own: false, is_new: false })
    })
}

impl<'s> FormView<'s> {
    /// The same for this form wherever it stands.
    pub fn signature(&self) -> String {
        let fields = self.fields.iter().map(|(control, input)| format!("{}:{}", input.key, control.name)).join(",");
        let action = self.form.action.as_deref().map(route_of).unwrap_or_default();
        format!("{action} {fields} [{}]", self.button())
    }

    pub fn button(&self) -> &'s str {
        self.submit.map_or("", |submit| &submit.name)
    }

    /// What people would call it.
    pub fn title(&self) -> &'s str {
        let names = [self.button(), &self.fields[0].0.name, &self.fields[0].1.key, &self.form.name];
        names.into_iter().find(|name| !name.is_empty()).unwrap_or("the form")
    }

    /// Its name, its button and its place.
    pub fn context(&self) -> String {
        // The heading on an item's own page is only that item's title.
        let name = if self.is_own { "" } else { &self.form.name };
        format!("{name}\n{}\n{}", self.button(), route_of(&self.page.url))
    }

    pub fn search_field(&self) -> Option<&'s Control> {
        let mut texts = self.fields.iter().filter(|(control, _)| control.role == Role::Field);
        let (control, input) = texts.next().filter(|_| texts.next().is_none())?;
        let told = format!("{} {} {} {}", control.name, input.key, input.placeholder, self.button());
        let is_search = self.form.is_search || input.kind == "search" || says::searches(&told);
        (is_search && !says::creates(self.button()) && !says::saves(self.button())).then_some(*control)
    }

    /// Whether it changes what is there, as opposed to making something new.
    pub fn is_setting(&self) -> bool {
        let has_text = self.fields.iter().any(|(control, _)| control.role == Role::Field);
        let is_filled =
            self.fields.iter().any(|(control, input)| control.role == Role::Field && !input.value.is_empty());
        let is_in_settings = says::is_settings(&self.context());
        match self.submit {
            _ if self.is_new => false,
            Some(submit) if says::creates(&submit.name) => false,
            Some(submit) if says::saves(&submit.name) => is_filled || is_in_settings || !has_text,
            _ => !has_text && (is_in_settings || self.submit.is_none()) || is_in_settings && is_filled,
        }
    }

    fn is_unusual(&self) -> bool {
        let (button, route) = (self.button(), route_of(&self.page.url));
        let is_usual = says::creates(button) || says::saves(button) || says::submits(button) || says::goes_on(button);
        let is_of_others = says::is_settings(&route) || says::edits(&route) && !self.is_own;
        is_of_others && !button.is_empty() && (!is_usual || says::is_delicate(button))
    }

    /// Why it must be left alone.
    pub fn objection(&self, allowed: &[Risk]) -> Option<NoFlow> {
        let action = self.form.action.as_deref().unwrap_or(&self.page.url);
        if origin_of(action) != origin_of(&self.page.url) {
            return Some(NoFlow::LeftAlone("it leads to another site".to_owned()));
        }
        let (hints, classes) = self.submit.map_or(("", ""), |submit| (&submit.hints, &submit.classes));
        let told = [&*self.context(), hints, &place_of(action)];
        let needs_password = self.fields.iter().any(|(_, input)| {
            input.kind == "password" && (input.required || !self.is_setting() || self.fields.len() <= 3)
        });
        let asks_for_card = self.fields.iter().any(|(control, input)| {
            pattern!("card number|credit card|cc number|cvc|cvv|iban")
                .is_match(&words(&format!("{} {}", control.name, input.key)))
        });
        let (button, costs) = (self.button(), asks_for_card || says::names_a_price(self.button()));
        // Whatever its button says, such a form signs the address up for something.
        let takes_an_address = matches!(self.fields[..], [(_, input)] if input.kind == "email")
            && !(says::creates(button) || says::saves(button) || says::searches(button));
        match Risk::of_control(&told, classes, allowed) {
            Some(risk) => Some(left_alone(risk)),
            None if costs && !allowed.contains(&Risk::Pay) => Some(left_alone(Risk::Pay)),
            None if takes_an_address && !allowed.contains(&Risk::Send) => Some(left_alone(Risk::Send)),
            // Among settings, a button with a verb of its own does more than to keep them.
            None if self.is_unusual() && !allowed.contains(&Risk::Administer) => Some(left_alone(Risk::Administer)),
            None => needs_password.then(|| NoFlow::LeftAlone("it asks for a password".to_owned())),
        }
    }

    /// The step that sends it.
    pub fn sending(&self) -> Option<Line> {
        let last_text =
            self.fields.iter().rfind(|(control, input)| control.role == Role::Field && input.kind != "textarea");
        let by_enter = || Some(act("press", last_text?.0).with("key", "Enter"));
        self.submit.map(|submit| act("click", submit)).or_else(by_enter)
    }

    /// `series` tells its markers from those of another form in the same flow. `file` is what uploads get.
    pub fn filling(&self, effort: Effort, series: usize, file: Option<&serde_json::Value>) -> Filling {
        let (mut filling, mut groups, mut has_body) = (Filling::default(), Vec::new(), false);
        for (control, input) in &self.fields {
            let is_wanted = input.required || input.invalid || effort == Effort::Most || control.name.ends_with('*');
            let step = match control.role {
                Role::Field if input.kind != "password" => {
                    let marker = marker(series * 6 + filling.markers.len().min(5));
                    let Some(value) = value_for(control, input, &marker) else { continue };
                    let is_marked = value.starts_with(&marker) && !value.contains('@');
                    let is_first_body = input.kind == "textarea" && !std::mem::replace(&mut has_body, true);
                    let is_key = is_marked && (filling.markers.is_empty() || is_first_body);
                    let is_free = input.value.is_empty() || is_key && self.is_own;
                    if !(is_free && (is_key || is_wanted)) {
                        continue;
                    }
                    filling.markers.extend(is_marked.then_some(marker));
                    filling.address = filling.address.or(value.contains('@').then(|| value.clone()));
                    act("fill", control).with("value", value)
                }
                Role::Select if is_wanted && !input.options.contains(&input.value) => {
                    let Some(option) = input.options.iter().find(|option| is_harmless(option)) else { continue };
                    act("select", control).with("option", option.as_str())
                }
                Role::Radio if is_wanted && !groups.contains(&&input.key) => {
                    groups.push(&input.key);
                    if self.fields.iter().any(|(other, its)| its.key == input.key && other.checked == Some(true)) {
                        continue;
                    }
                    act("check", control)
                }
                Role::Checkbox
                    if input.required || is_wanted && pattern!("(?i)agree|accept|terms").is_match(&control.name) =>
                {
                    act("check", control)
                }
                Role::File if is_wanted || self.fields.len() == 1 => {
                    let Some(file) = file else { continue };
                    act("upload", control).with("file", file.clone())
                }
                _ => continue,
            };
            filling.steps.push(step);
        }
        filling
    }
}

pub(super) fn left_alone(risk: Risk) -> NoFlow {
    NoFlow::LeftAlone(format!("it needs --allow {}", risk.name()))
}

/// Whether a text of the page may be picked or typed. Braces would be read as a variable.
pub(super) fn is_harmless(text: &str) -> bool {
    !text.contains(['{', '}']) && Risk::of(text, &[Risk::Send]).is_none()
}

/// One word that no other run uses, and that no other marker has in it. It will do as a name, a slug or a query.
pub(super) fn marker(index: usize) -> String {
    format!("ux{{session_id}}{}", char::from(b'a' + (index % 26) as u8))
}

/// What a person might type into a field: `marker` where any text will do.
pub(super) fn value_for(control: &Control, input: &Input, marker: &str) -> Option<String> {
    let told = words(&format!("{} {} {}", input.kind, input.key, control.name));
    let bounded = |usual: &str| {
        let below_max = input.max.as_deref().filter(|max| *max < usual);
        input.min.as_deref().filter(|min| *min > usual).or(below_max).unwrap_or(usual).to_owned()
    };
    let has = |pattern: &regex::Regex| pattern.is_match(&told);
    let value = match input.kind.as_str() {
        "number" | "range" => {
            let limit = |limit: &Option<String>| limit.as_deref().and_then(|text| text.parse::<f64>().ok());
            let usual = limit(&input.min).filter(|min| *min > 2.0).unwrap_or(2.0);
            usual.min(limit(&input.max).unwrap_or(f64::MAX)).to_string()
        }
        "date" => bounded("2040-06-13"),
        "month" => bounded("2040-06"),
        "week" => bounded("2040-W24"),
        "time" => bounded("10:30"),
        "datetime-local" => bounded("2040-06-13T10:30"),
        "color" => "#336699".to_owned(),
        "password" | "search" | "combobox" => return None,
        "textarea" => format!("{marker} {PROSE}"),
        _ if has(pattern!("(?:^| )e ?mail(?:$| )")) => format!("{marker}@example.test"),
        _ if has(pattern!("(?:^| )(?:url|website|link|homepage)(?:$| )")) => format!("https://example.test/{marker}"),
        _ if has(pattern!("(?:^| )(?:tel|phone|mobile)(?:$| )")) => "2025550142".to_owned(),
        _ if has(pattern!("(?:^| )(?:zip|postcode|postal)(?:$| )")) => "10115".to_owned(),
        _ if has(pattern!("(?:^| )colou?r(?:$| )")) => "#336699".to_owned(),
        _ if has(pattern!("(?:^| )(?:date|deadline|due)(?:$| )")) => "2040-06-13".to_owned(),
        _ if has(pattern!("(?:^| )(?:amount|price|quantity|qty|number|count|age|cost)(?:$| )")) => "21".to_owned(),
        _ => marker.to_owned(),
    };
    let sample = |text: &str| text.replace("{session_id}", "0a1b2c3d");
    let padding = input.min_length.unwrap_or(0).min(2000).saturating_sub(sample(&value).len());
    let padded = value + &"x".repeat(padding);
    let pattern = input.pattern.as_ref().and_then(|pattern| regex::Regex::new(&format!("^(?:{pattern})$")).ok());
    let fits = |text: &String| {
        let text = sample(text);
        pattern.as_ref().is_none_or(|pattern| pattern.is_match(&text))
            && (input.min_length.unwrap_or(0)..=input.max_length.unwrap_or(usize::MAX)).contains(&text.chars().count())
    };
    let example = input.placeholder.trim_start_matches("e.g.").trim();
    let others = [example, "Sample", "sample", "ABC", "12345", "1234", "123", "1"].into_iter().map(str::to_owned);
    let others = others.filter(|text| !text.is_empty() && is_harmless(text));
    let short = (input.max_length >= Some(MARKER_CHARS)).then(|| marker.to_owned());
    [padded].into_iter().chain(short).chain(others).find(fits)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value as Json, json};

    fn page(inputs: &[(&str, Json)], button: &str) -> Survey {
        let field = |(name, input): &(&str, Json)| json!({"role": "field", "name": name, "target": name, "enabled": true, "form": 0, "input": input});
        let mut controls: Vec<_> = inputs.iter().map(field).collect();
        for name in ["Cancel", button] {
            controls.push(json!({"role": "button", "name": name, "target": name, "form": 0, "submits": true}));
        }
        serde_json::from_value(json!({"url": "http://a.test/x", "controls": controls, "forms": [{}]})).unwrap()
    }

    #[test]
    fn values_keep_to_what_a_field_takes() {
        let page = page(
            &[
                ("Title", json!({"kind": "text"})),
                ("Contact e-mail", json!({"kind": "text", "required": true})),
                ("Seats", json!({"kind": "number", "min": "5", "required": true})),
                ("Room", json!({"kind": "text", "pattern": "[A-Z]-\\d+", "placeholder": "e.g. B-12"})),
                ("Initials", json!({"kind": "text", "max_length": 3})),
            ],
            "Add",
        );
        let form = forms_of(&page).next().unwrap();
        let values = |effort| -> Vec<_> {
            form.filling(effort, 0, None).steps.iter().map(|step| step.text("value").to_owned()).collect()
        };
        assert_eq!(values(Effort::Least), ["ux{session_id}a", "ux{session_id}b@example.test", "5"]);
        assert_eq!(values(Effort::Most)[3..], ["B-12", "ABC"]);
        assert_eq!(form.button(), "Add");
    }

    #[test]
    fn a_value_suits_the_kind_or_the_name_of_its_field() {
        let value = |name: &str, input: Json| {
            let page = page(&[(name, input)], "Add");
            value_for(&page.controls[0], page.controls[0].input.as_ref().unwrap(), "m").unwrap_or_default()
        };
        let kinds = ["date", "month", "week", "time", "datetime-local", "color", "password"];
        let expected = ["2040-06-13", "2040-06", "2040-W24", "10:30", "2040-06-13T10:30", "#336699", ""];
        assert_eq!(kinds.map(|kind| value("A", json!({"kind": kind}))), expected);
        let names = ["Website", "Phone", "Zip", "Colour", "Due", "Price"];
        let expected = ["https://example.test/m", "2025550142", "10115", "#336699", "2040-06-13", "21"];
        assert_eq!(names.map(|name| value(name, json!({"kind": "text"}))), expected);
        let times = [("11:00", "12:00"), ("08:00", "09:00"), ("08:00", "12:00")];
        let time = |(min, max)| value("A", json!({"kind": "time", "min": min, "max": max}));
        assert_eq!(times.map(time), ["11:00", "09:00", "10:30"]);
    }

    #[test]
    fn a_choice_is_made_only_where_one_is_missing_and_wanted() {
        let control = |role, name, input, checked| json!({"role": role, "target": name, "name": name, "enabled": true, "form": 0, "input": input, "checked": checked});
        let list = |value| json!({"value": value, "options": ["Delete", "Red"]});
        let controls = [
            control("select", "Empty list", list(""), false),
            control("select", "Set list", list("Red"), false),
            control("radio", "Small", json!({"key": "size"}), false),
            control("radio", "Large", json!({"key": "size"}), false),
            control("radio", "Slow", json!({"key": "speed"}), false),
            control("radio", "Fast", json!({"key": "speed"}), true),
            control("checkbox", "Adult", json!({"required": true}), false),
            control("checkbox", "Agree", json!({}), false),
            control("checkbox", "News", json!({}), false),
            control("file", "Photo", json!({}), false),
        ];
        let page: Survey = serde_json::from_value(json!({"controls": controls, "forms": [{}]})).unwrap();
        let targets = |effort| -> Vec<_> {
            let steps = forms_of(&page).next().unwrap().filling(effort, 0, Some(&json!("a.png"))).steps;
            steps.iter().map(|step| step.text("target").to_owned()).collect()
        };
        assert_eq!(targets(Effort::Least), ["Adult"]);
        assert_eq!(targets(Effort::Most), ["Empty list", "Small", "Adult", "Agree", "Photo"]);
    }

    #[test]
    fn risky_forms_are_left_alone_unless_allowed() {
        let objection = |field: &str, kind: &str, button: &str, allowed: &[Risk]| {
            forms_of(&page(&[(field, json!({"kind": kind}))], button)).next().unwrap().objection(allowed)
        };
        assert_eq!(objection("Message", "text", "Send", &[]), Some(left_alone(Risk::Send)));
        assert_eq!(objection("Message", "text", "Send", &[Risk::Send]), None);
        assert_eq!(objection("Card number", "text", "Continue", &[]), Some(left_alone(Risk::Pay)));
        assert_eq!(objection("Address", "email", "Join", &[]), Some(left_alone(Risk::Send)));
        assert!(objection("New", "password", "Save", &Risk::ALL).is_some());
    }
}
