//! The intuition map: what each control of a site is known to do. Flows add to it, and never overwrite it.

use super::prelude::*;

/// A control that a flow uses.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Element {
    /// The route, the clicks that lead to it, and its name.
    pub id: String,
    /// The route that the flow opened last.
    pub route: String,
    target: String,
    action: &'static str,
    endpoint: Option<String>,
    step: usize,
    /// Whether the target is a selector or a variable, which does not say which control it is.
    is_ambiguous: bool,
}

/// The controls that `script` uses.
pub fn elements(script: &Script) -> Vec<Element> {
    let effects = script.keys.get("expected_user_effects").and_then(Json::as_array).into_iter().flatten();
    let mut requests =
        effects.filter(|effect| effect["kind"] == "network_request").filter_map(|effect| effect["value"].as_str());
    let senders = script.steps.iter().filter(|line| line.is(&["click", "press"])).count();
    // With several clicks, nothing says which one sent the request.
    let endpoint = requests.next().filter(|_| senders == 1 && requests.next().is_none());
    let endpoint = endpoint.map(|request| request.split(' ').take(2).join(" "));
    let name = |text: &str| words(text).replace(' ', "-");
    let (mut route, mut clicked, mut elements) = ("/".to_owned(), None::<&Line>, Vec::new());
    for (index, line) in script.steps.iter().enumerate() {
        let action = match line.text("action") {
            "click" => "click",
            "fill" | "type" => "enter text",
            "check" | "uncheck" => "switch",
            "select" => "pick an option",
            "upload" => "upload",
            "open" => {
                (route, clicked) = (route_of(line.text("url")), None);
                continue;
            }
            _ => continue,
        };
        let target = line.text("target");
        let page = if route == "/" { "home".to_owned() } else { name(&route) };
        let path = clicked.map(|click| format!("after-{}", name(click.text("target"))));
        let kind = if action == "click" { "" } else { "-field" };
        elements.push(Element {
            id: [Some(page), path, Some(name(target) + kind)].into_iter().flatten().join("__"),
            route: route.clone(),
            target: target.to_owned(),
            action,
            endpoint: endpoint.clone().filter(|_| action == "click"),
            step: index + 1,
            is_ambiguous: target.is_empty()
                || target.contains(['[', '>', '{'])
                || target.starts_with(['#', '.', '/'])
                || !line.text("within").is_empty()
                || !line.text("near").is_empty(),
        });
        clicked = Some(line).filter(|_| action == "click").or(clicked);
    }
    elements
}

/// Why an element was not entered.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum NotEntered {
    /// The map has a confirmed entry that says something else.
    Contradiction(String),
    /// It is not clear which control is meant.
    Ambiguity(String),
}

/// Enters the `elements` of the flow in `file` into `entries` as confirmed. Gives the questions about the others.
pub fn grow(entries: &mut Vec<Json>, elements: &[Element], file: &str) -> Vec<NotEntered> {
    let mut skipped = Vec::new();
    for Element { id, route, target, action, endpoint, step, is_ambiguous } in elements {
        if *is_ambiguous {
            skipped.push(NotEntered::Ambiguity(format!("Which control is `{target}`, used after opening {route}?")));
            continue;
        }
        let at = entries.iter().position(|entry| entry["element_id"] == id.as_str()).unwrap_or_else(|| {
            entries.push(json!({"element_id": id, "route": route, "label": target}));
            entries.len() - 1
        });
        let entry = &mut entries[at];
        let (known_action, known_endpoint) = (entry["confirmed_action"].as_str(), entry["confirmed_endpoint"].as_str());
        let differs = known_action.is_some_and(|known| known != *action)
            || known_endpoint.zip(endpoint.as_deref()).is_some_and(|(known, seen)| known != seen);
        if entry["user_verdict"] == "confirmed" && differs {
            let reading =
                |action: &str, endpoint: Option<&str>| format!("{action} ({})", endpoint.unwrap_or("no known request"));
            skipped.push(NotEntered::Contradiction(format!(
                "The intuition map has `{id}` confirmed as {}, but step {step} of {file} uses it as {}. Has the control \
                 changed? If so, remove its entry.",
                reading(known_action.unwrap_or_default(), known_endpoint),
                reading(action, endpoint.as_deref()),
            )));
            continue;
        }
        entry["confirmed_endpoint"] = endpoint.as_deref().or(known_endpoint).map(str::to_owned).into();
        let told = [
            ("user_verdict", "confirmed"),
            ("source", "user-flow"),
            ("confidence", "high"),
            ("confirmed_action", action),
        ];
        told.into_iter().for_each(|(key, value)| entry[key] = value.into());
        if entry["evidence"].is_null() {
            entry["evidence"] = json!([format!("{file}, step {step}")]);
        }
    }
    skipped
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flow(endpoint: &str) -> Vec<Element> {
        let steps = json!([
            {"action": "open", "url": "/notes/7"},
            {"action": "fill", "target": "form > input"},
            {"action": "click", "target": "Save note"},
        ]);
        let effects = json!([{"kind": "network_request", "value": format!("{endpoint} returned 2xx")}]);
        elements(&serde_json::from_value(json!({"steps": steps, "expected_user_effects": effects})).unwrap())
    }

    #[test]
    fn a_doubtful_element_is_asked_about_and_a_confirmed_one_is_never_overwritten() {
        let mut entries =
            vec![json!({"element_id": "notes-id__save-note", "confirmed_action": "guess", "note": "mine"})];
        assert!(matches!(grow(&mut entries, &flow("PUT /notes"), "a.yaml")[..], [NotEntered::Ambiguity(_)]));
        let grown = entries.clone();
        let keys = ["user_verdict", "source", "confirmed_endpoint", "note"].map(|key| grown[0][key].as_str().unwrap());
        assert_eq!((grown.len(), keys), (1, ["confirmed", "user-flow", "PUT /notes", "mine"]));

        let skipped = grow(&mut entries, &flow("DELETE /notes"), "b.yaml");
        assert!(
            matches!(&skipped[1], NotEntered::Contradiction(text) if text.contains("PUT /notes") && text.contains("DELETE /notes"))
        );
        assert_eq!(entries, grown);
    }

    #[test]
    fn a_new_element_gets_its_own_entry_and_another_use_of_it_is_a_contradiction() {
        let mut entries = vec![json!({"element_id": "other"})];
        grow(&mut entries, &flow("PUT /notes"), "a.yaml");
        assert_eq!(
            (&entries[0], &entries[1]["evidence"]),
            (&json!({"element_id": "other"}), &json!(["a.yaml, step 3"]))
        );
        entries[1]["confirmed_action"] = "upload".into();
        assert!(matches!(grow(&mut entries, &flow("PUT /notes"), "a.yaml")[1], NotEntered::Contradiction(_)));
    }
}
