//! YAML for a person to start from: a config, a first flow for a page, and the step that uses a control.

use itertools::Itertools;
use uiproof_core::observation::survey::{Control, Region, Role, Survey};
use uiproof_core::text::{excerpt, file_name};

use crate::scaffold::framework::DevServer;

/// The folder of the suite that holds the schemas for editors.
pub const SCHEMA_DIR: &str = "_schemas";

/// The comment that tells an editor of the schema `name`, in a file from which `up` leads to the suite's folder.
pub fn schema_line(name: &str, up: &str) -> String {
    format!("# yaml-language-server: $schema={up}{SCHEMA_DIR}/{name}.json\n")
}

/// `_config.yaml`. What `server` leaves empty is left out.
pub fn config(server: &DevServer) -> String {
    let mut text = schema_line("config", "");
    if let Some(url) = &server.base_url {
        text += &format!("base_url: {}\n", quoted(url));
    }
    if !server.start.is_empty() {
        text += &format!(
            "app:\n  # Runs if the app is down. {{port}} becomes a free port.\n  start: {}\n",
            quoted(&server.start)
        );
        text.extend((!server.root.is_empty()).then(|| format!("  root: {}\n", quoted(&server.root))));
        text += "  startup_timeout_ms: 90s\n";
    }
    text + "# For pages behind a login:\n# credentials: { username: test@example.test, password: \"${TEST_PASSWORD}\" }\n"
}

/// A flow's id for the page at `route`.
pub(crate) fn id_of(route: &str) -> String {
    let words: Vec<_> = route.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let words = words.strip_suffix(&["html"]).unwrap_or(&words);
    let words = words.strip_suffix(&["index"]).unwrap_or(words);
    let id: String = words.join("-").to_lowercase().chars().take(60).collect();
    if id.is_empty() { "home".to_owned() } else { file_name(&id) }
}

/// Texts that say that this page is the one that shows, the likeliest to stay as they are first.
pub fn landmarks(survey: &Survey) -> Vec<String> {
    // A row is data, and braces would be read as a variable.
    let is_own = |control: &&Control| control.region == Region::Main && control.row.is_none();
    let names = survey.controls.iter().filter(is_own).map(|control| control.name.clone());
    let opening = survey.text.split(' ').take(4).join(" ");
    let fits = |text: &String| {
        (2..=60).contains(&text.chars().count()) && !text.contains(['{', '[']) && survey.text.contains(text)
    };
    let texts = survey.headings.iter().cloned().chain(names).chain([opening]).filter(fits).unique();
    // Counts, dates and "No results" change with the data.
    texts.sorted_by_key(|text| text.contains(char::is_numeric) || text.starts_with("No ")).collect()
}

/// A flow that opens `address`, and checks that `landmark` shows. It lies `depth` folders below the suite's.
pub fn flow(address: &str, landmark: Option<&str>, requires_auth: bool, depth: usize) -> String {
    let check = landmark.map(|text| format!("  - {{ action: assert_text, expected: {} }}\n", quoted(text)));
    format!(
        "{}name: {}\n{}tags: [smoke]\nsteps:\n  - {{ action: open, url: {} }}\n{}  - {{ action: screenshot }}\n",
        schema_line("flow", &"../".repeat(depth)),
        quoted(&format!("{address} opens")),
        if requires_auth { "requires_auth: true\n" } else { "" },
        quoted(address),
        check.unwrap_or_default(),
    )
}

/// `text` without quotes if it reads the same so inside a flow mapping.
pub fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(char::is_alphabetic)
        && text.chars().all(|c| c.is_alphanumeric() || c == ' ')
        && !text.ends_with(' ')
        && !["null", "true", "false"].contains(&text.to_lowercase().as_str());
    if is_plain { text.to_owned() } else { quoted(text) }
}

/// The keys of a step that name `control`, as YAML. Text from the page never becomes a variable in them.
pub fn target_keys(control: &Control) -> String {
    let mut texts = [&control.target].into_iter().chain(&control.within).chain(&control.near);
    if texts.any(|text| text.contains('{')) {
        return format!("target: {}", quoted(&control.selector.replace("\\{", "{").replace('{', "\\7b ")));
    }
    let within = control.within.as_ref().map(|within| format!(", within: {}", quoted(within)));
    let near = control.near.as_ref().map(|near| format!(", near: {}", scalar(near)));
    format!("target: {}{}{}", scalar(&control.target), within.unwrap_or_default(), near.unwrap_or_default())
}

/// The step that uses `control`, as a YAML mapping.
pub fn step(control: &Control) -> String {
    let mut keys = target_keys(control);
    let options = control.input.iter().flat_map(|input| &input.options);
    match control.role {
        Role::Field => keys += ", value: TEXT",
        Role::File => keys += ", file: PATH",
        Role::Select => {
            let option = options.rev().find(|option| !option.is_empty() && !option.contains('{'));
            keys += &format!(", option: {}", option.map_or_else(|| "OPTION".to_owned(), |option| scalar(option)));
        }
        _ => {}
    }
    let is_on = control.role == Role::Checkbox && control.checked == Some(true);
    format!("{{ action: {}, {keys} }}", if is_on { "uncheck" } else { control.role.action() })
}

/// What else the writer of that step should know. Addresses below `origin` are given as paths.
pub fn remarks(control: &Control, origin: &str) -> String {
    let shown = |text: &str| format!("\"{}\"", excerpt(text, 40));
    let mut remarks = Vec::new();
    remarks.extend((control.target != control.name && !control.name.is_empty()).then(|| shown(&control.name)));
    if let Some(href) = &control.href {
        remarks.push(excerpt(href.strip_prefix(origin).filter(|path| path.starts_with('/')).unwrap_or(href), 60));
    }
    if let Some(input) = &control.input {
        let is_text = control.role == Role::Field;
        remarks.extend((is_text && !["text", "textarea"].contains(&input.kind.as_str())).then(|| input.kind.clone()));
        remarks.extend(input.required.then(|| "required".to_owned()));
        let holds = (is_text || control.role == Role::Select) && !input.value.is_empty();
        remarks.extend(holds.then(|| format!("now {}", shown(&input.value))));
        let options: Vec<_> = input.options.iter().take(8).map(|option| excerpt(option, 30)).collect();
        let more = if input.options.len() > options.len() { " | …" } else { "" };
        remarks.extend((!options.is_empty()).then(|| format!("of {}{more}", options.join(" | "))));
    }
    let states = [
        (!control.enabled, "disabled"),
        (control.checked == Some(true), "checked"),
        (control.submits, "submits"),
        (control.needs_scroll, "there only after a `scroll` step"),
    ];
    remarks.extend(states.into_iter().filter(|(holds, _)| *holds).map(|(_, word)| word.to_owned()));
    remarks.join(", ")
}

fn quoted(text: &str) -> String {
    // YAML refuses some control characters that JSON lets through.
    serde_json::Value::from(text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " "))
        .to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::parsed;
    use proptest::prelude::*;
    use uiproof_core::flow::Action;

    #[test]
    fn ids_are_plain_and_never_hidden_from_the_suite() {
        let ids = ["/", "/index.html", "/orders/:id", "/_admin/../Über uns.html", "/?page=help"].map(id_of);
        assert_eq!(ids, ["home", "home", "orders-id", "admin-über-uns", "page-help"]);
    }

    #[test]
    fn a_heading_with_a_number_is_the_last_resort() {
        let mut survey = Survey::default();
        survey.headings = ["3 orders", "${HOME}", "Orders", "Hidden"].map(String::from).to_vec();
        survey.text = "3 orders ${HOME} Orders".into();
        assert_eq!(landmarks(&survey), ["Orders", "3 orders"]);
    }

    #[test]
    fn a_first_flow_checks_its_landmark() {
        let flow = parsed("a", &flow("/a", Some("Orders"), true, 0));
        assert!(flow.requires_auth);
        assert!(matches!(&flow.steps[1].action, Action::AssertText { expected, .. } if expected.unbound() == "Orders"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_name_stays_a_target_and_reads_no_variable(name in r#"([a1"'\\:,#$&*!\]é {}-]|\$\{HOME\}|\{data\.x\}|null){1,6}a"#) {
            let mut control = Control::default();
            (control.target, control.selector) = (name.clone(), format!("[title={}]", quoted(&name)));
            let flow = parsed("a", &format!("steps: [{}]", step(&control)));
            let target = &flow.steps[0].action.target().unwrap().name;
            let is_kept = name.contains('{') || target.unbound() == name;
            prop_assert!(target.is_constant() && is_kept);
        }
    }
}
