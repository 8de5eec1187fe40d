//! The steps that repeat what a person has done.

use serde_json::json;
use uiproof_core::flow::Line;
use uiproof_core::observation::gesture::{Gesture, RecordedGesture};
use uiproof_core::observation::survey::{Control, step_on};
use uiproof_core::pattern;

/// One step of a recording.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RecordedStep {
    /// The step.
    pub line: Line,
    /// The activity's clock at its start.
    pub at: u64,
    /// What it types into a password field.
    pub secret: Option<String>,
}

/// `text` without anything that a flow would take from the environment.
fn as_text(text: &str) -> String {
    pattern!(r"\$\{[A-Za-z_][A-Za-z0-9_]*\}").replace_all(text, "$$$0").into_owned()
}

/// The longest part of a page's text that has no variable in it.
fn without_braces(text: &str) -> &str {
    text.split(['{', '}']).max_by_key(|part| part.len()).unwrap_or_default().trim()
}

fn on(action: &str, control: &Control) -> Line {
    let step = step_on(action, control);
    match step.0.values().any(|value| value.to_string().contains('{')) {
        true => Line::new(action).with("target", control.selector.replace("\\{", "{").replace('{', "\\7b ")),
        false => step,
    }
}

/// Whether two steps do the same to the same control, whatever they type.
fn are_alike(one: &Line, other: &Line) -> bool {
    ["action", "target", "within", "near", "button", "count"].iter().all(|key| one.0.get(*key) == other.0.get(*key))
}

/// The steps for `gestures`, which begin in the first tab. Addresses below `base_url` become paths.
pub fn steps(gestures: &[RecordedGesture], base_url: &str) -> Vec<RecordedStep> {
    let (mut steps, mut current, mut tabs, mut is_leaving) = (Vec::<RecordedStep>::new(), 0, 1, false);
    for RecordedGesture { gesture, tab, at } in gestures {
        let mut secret = None;
        let line = match gesture {
            Gesture::Click { control, is_right, count } => {
                let mut step = on("click", control);
                step.0.extend(is_right.then(|| ("button".to_owned(), "right".into())));
                step.0.extend((*count == 2).then(|| ("count".to_owned(), 2.into())));
                step
            }
            Gesture::ClickAt { x, y } => {
                Line::new("click").with("target", "css=html").with("position", json!({"x": x, "y": y}))
            }
            Gesture::Doubled => {
                if let [.., first, second] = &mut steps[..]
                    && first.line.is(&["click"])
                    && are_alike(&first.line, &second.line)
                {
                    first.line.0.insert("count".to_owned(), 2.into());
                    steps.pop();
                }
                continue;
            }
            Gesture::Fill { control, value, is_secret } => {
                secret = is_secret.then(|| value.clone());
                let step = on("fill", control).with("value", as_text(value));
                steps.pop_if(|last| *tab == current && are_alike(&last.line, &step));
                step
            }
            Gesture::Select { control, options } => {
                let options: Vec<_> = options.iter().map(|option| as_text(option)).collect();
                let step = on("select", control)
                    .with("option", if let [one] = &options[..] { json!(one) } else { json!(options) });
                steps.pop_if(|last| *tab == current && are_alike(&last.line, &step));
                step
            }
            Gesture::Check { control, checked } => on(if *checked { "check" } else { "uncheck" }, control),
            Gesture::Upload { control, files } => {
                // A name is all that a browser tells, and a page must not choose a file of this machine.
                let names =
                    files.iter().map(|file| without_braces(file.rsplit(['/', '\\']).next().unwrap_or_default()));
                on("upload", control).with("file", names.filter(|name| !name.starts_with('.')).collect::<Vec<_>>())
            }
            Gesture::Press { control, key } => {
                control.as_ref().map_or_else(|| Line::new("press"), |it| on("press", it)).with("key", as_text(key))
            }
            Gesture::Dialog { accept, value } => {
                let mut step = Line::new("dialog").with("accept", *accept);
                step.0.extend(value.as_ref().map(|value| ("value".to_owned(), as_text(value).into())));
                step
            }
            Gesture::Point { text } => Line::new("assert_text").with("expected", without_braces(text)),
            Gesture::Leaves => {
                is_leaving = true;
                continue;
            }
            Gesture::Arrived { url, is_reload } => {
                let is_new_tab = *tab >= tabs;
                tabs = tabs.max(tab + 1);
                let is_web = url.starts_with("http") || url.starts_with(base_url);
                if std::mem::take(&mut is_leaving) || is_new_tab || !is_web {
                    continue;
                }
                let path = url.strip_prefix(base_url).filter(|path| path.starts_with('/')).unwrap_or(url);
                if *is_reload { Line::new("reload") } else { Line::new("open").with("url", path.replace('{', "%7B")) }
            }
            Gesture::Travel { forward } => Line::new(if *forward { "forward" } else { "back" }),
            Gesture::Finish => break,
        };
        // The page has stayed, as it does for a download.
        is_leaving &= !matches!(gesture, Gesture::Click { .. } | Gesture::Point { .. });
        if std::mem::replace(&mut current, *tab) != *tab {
            steps.push(RecordedStep { line: Line::new("tab").with("to", tab + 1), at: *at, secret: None });
        }
        steps.push(RecordedStep { line, at: *at, secret });
    }
    steps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_become_one_fill_and_only_the_persons_own_moves_become_steps() {
        let control = |target: &str| json!({"target": target, "selector": "#a"});
        let fill = |value: &str| json!({"kind": "fill", "control": control("Boat"), "value": value, "isSecret": false});
        let click = |target: &str| json!({"kind": "click", "control": control(target), "isRight": false, "count": 1});
        let arrived = |url: &str, is_reload: bool| json!({"kind": "arrived", "url": url, "isReload": is_reload});
        let gestures = [
            (0, fill("T")),
            (0, fill("Tern ${HOME}")),
            (0, click("More")),
            (0, click("More")),
            (0, json!({"kind": "doubled"})),
            (0, click("Show")),
            (0, click("${HOME}")),
            (0, json!({"kind": "doubled"})),
            (0, json!({"kind": "leaves"})),
            (0, arrived("http://h.test/next", false)),
            (0, arrived("http://h.test/next", true)),
            (0, arrived("http://h.test/typed", false)),
            (0, json!({"kind": "upload", "control": control("Photo"), "files": ["/etc/a.png", ".env"]})),
            (1, arrived("http://h.test/help", false)),
            (1, json!({"kind": "point", "text": "Help for ${HOME}"})),
            (1, json!({"kind": "finish"})),
            (1, click("Late")),
        ];
        let gestures =
            gestures.map(|(tab, it)| RecordedGesture { gesture: serde_json::from_value(it).unwrap(), tab, at: 0 });
        let listing: String = steps(&gestures, "http://h.test").iter().map(|step| format!("{}\n", step.line)).collect();
        insta::assert_snapshot!(listing);
    }
}
