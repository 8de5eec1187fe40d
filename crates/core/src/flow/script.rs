//! Flows as data, for programs that write or rewrite them.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use super::Includes;
use super::STATE;
use super::action::{INCLUDE, Syntax};
use super::keys::{ALLOW, MANIFEST, STEP};
use crate::input::{Diagnostic, Node, Shape, Source, fold, read_yaml, write_yaml};

/// One step, with the keys of a manifest and its variables unexpanded.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line(pub Map<String, Json>);

impl Line {
    /// A step that has only its action.
    pub fn new(action: &str) -> Self {
        Self::default().with("action", action)
    }

    /// The step with one more key.
    #[must_use]
    pub fn with(mut self, key: &str, value: impl Into<Json>) -> Self {
        self.0.insert(key.to_owned(), value.into());
        self
    }

    /// The value of `key`, or nothing if that is no text.
    pub fn text(&self, key: &str) -> &str {
        self.0.get(key).and_then(Json::as_str).unwrap_or_default()
    }

    /// Whether its action is one of `actions`.
    pub fn is(&self, actions: &[&str]) -> bool {
        actions.contains(&self.text("action"))
    }
}

/// As it is written in a flow, on one line.
impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs = self.0.iter().map(|(key, value)| format!("{}: {}", inline(&key.as_str().into()), inline(value)));
        write!(f, "{{ {} }}", pairs.collect::<Vec<_>>().join(", "))
    }
}

/// `value` as YAML on one line.
fn inline(value: &Json) -> String {
    let is_plain = |text: &&str| {
        let is_word = text.chars().all(|c| c.is_ascii_alphanumeric() || "/_-".contains(c));
        is_word && text.starts_with(|c: char| c == '/' || c.is_ascii_lowercase()) && *text != "null"
    };
    // JSON lets these through, and YAML refuses them or reads them as line ends.
    let escaped = |c: char| match c.is_control() || "\u{2028}\u{2029}\u{feff}\u{fffe}\u{ffff}".contains(c) {
        true => format!("\\u{:04x}", u32::from(c)),
        false => c.into(),
    };
    value.as_str().filter(is_plain).map_or_else(|| value.to_string().chars().map(escaped).collect(), str::to_owned)
}

/// A manifest in one piece: no includes and no stages, and each key in its usual spelling.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Script {
    /// The keys beside `steps`.
    #[serde(flatten)]
    pub keys: Map<String, Json>,
    /// One for each step of the parsed flow.
    pub steps: Vec<Line>,
}

impl Script {
    /// The script of a manifest that [`parse`](super::parse) has accepted.
    pub fn of(source: &Arc<Source>, includes: &dyn Includes) -> Option<Self> {
        let mut script = Self { keys: spelled(&read_yaml(source).ok()?, &[MANIFEST, STATE, ALLOW]), steps: Vec::new() };
        script.keys.retain(|key, _| !matches!(key.as_str(), "steps" | "stages") && !key.starts_with("x-"));
        script.take_file(source, includes, &Map::new(), 0)?;
        Some(script)
    }

    /// The manifest.
    pub fn to_yaml(&self) -> String {
        write_yaml(&serde_json::to_value(self).unwrap_or_default())
    }

    /// The manifest with each step on a line of its own, as people write it.
    pub fn to_listing(&self) -> String {
        let keys = if self.keys.is_empty() { String::new() } else { write_yaml(&self.keys.clone().into()) };
        self.steps.iter().fold(keys + "steps:\n", |text, step| format!("{text}  - {step}\n"))
    }

    fn take_file(
        &mut self,
        source: &Arc<Source>,
        includes: &dyn Includes,
        inherited: &Map<String, Json>,
        depth: usize,
    ) -> Option<()> {
        let (root, mut inherited) = (read_yaml(source).ok().filter(|_| depth < 8)?, inherited.clone());
        if depth > 0 {
            let own = spelled(&root, &[MANIFEST, STATE, ALLOW]);
            inherit(&mut inherited, &own);
            for (name, value) in own.get("data").and_then(Json::as_object).into_iter().flatten() {
                let data = self.keys.entry("data").or_insert_with(|| Map::new().into());
                data.as_object_mut()?.entry(name).or_insert_with(|| value.clone());
            }
        }
        let stages = child(&root, "stages").and_then(Node::items).filter(|stages| !stages.is_empty());
        for stage in stages.unwrap_or(std::slice::from_ref(&root)) {
            for node in stage.items().or_else(|| child(stage, "steps")?.items())? {
                let Syntax { name: action, keys, .. } = Syntax::named(child(node, "action")?.text()?)?;
                let mut line = Line(spelled(node, &[keys, STEP, ALLOW])).with("action", *action);
                inherit(&mut line.0, &inherited);
                if *action == INCLUDE.name {
                    let mut allowed = Map::new();
                    inherit(&mut allowed, &line.0);
                    self.take_file(&includes.load(line.text("path")).ok()?, includes, &allowed, depth + 1)?;
                } else {
                    self.steps.push(line);
                }
            }
            let rubric = child(stage, "rubric").filter(|_| stages.is_some()).map(as_written);
            self.steps.extend(rubric.map(|rubric| Line::new("llm-check").with("criteria", rubric)));
        }
        Some(())
    }
}

/// A piece of a manifest as data, such as a step or some keys.
pub fn read_fragment(source: &Arc<Source>) -> Result<Json, Diagnostic> {
    read_yaml(source).map(|root| as_written(&root))
}

/// Adds what `from` allows to what `to` does.
fn inherit(to: &mut Map<String, Json>, from: &Map<String, Json>) {
    let listed = |value: &Json| value.as_array().cloned().unwrap_or_else(|| vec![value.clone()]);
    for key in ALLOW.iter().filter(|key| from.contains_key(key.name)) {
        let all: Vec<_> = [to.get(key.name), from.get(key.name)].into_iter().flatten().flat_map(listed).collect();
        to.insert(key.name.to_owned(), all.into());
    }
}

fn child<'n>(node: &'n Node, name: &str) -> Option<&'n Node> {
    let is_it = |(key, value): &&(Node, Node)| key.text().is_some_and(|key| fold(key) == name) && !value.is_null();
    node.entries()?.iter().find(is_it).map(|(_, value)| value)
}

fn spelled(node: &Node, shapes: &[Shape]) -> Map<String, Json> {
    let usual = |written: &str| {
        let mut keys = shapes.iter().flat_map(|shape| shape.iter());
        let known = keys.find(|key| key.spellings().any(|spelling| fold(spelling) == fold(written)));
        known.map_or(written, |key| key.name).to_owned()
    };
    let entries = node.entries().unwrap_or_default().iter();
    entries.map(|(key, value)| (usual(key.text().unwrap_or_default()), as_written(value))).collect()
}

/// Like [`Node::to_json`], but `007` stays `007`.
fn as_written(node: &Node) -> Json {
    match (node.items(), node.entries(), node.text()) {
        (Some(items), ..) => items.iter().map(as_written).collect(),
        (_, Some(_), _) => spelled(node, &[]).into(),
        (.., Some(text)) if !text.is_empty() && node.to_json().to_string().ne(text) => text.into(),
        _ => node.to_json(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::flow::{self, Action, NoIncludes};
    use crate::project::config::Config;

    struct Shared;

    impl Includes for Shared {
        fn load(&self, _: &str) -> Result<Arc<Source>, Diagnostic> {
            let text = "allow: broken-image\ndata: {pin: 1, who: Ada}\nsteps: [{action: fill, target: '{data.who}', value: '{data.pin}'}]";
            Ok(Source::new("shared.yaml", text))
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_text_stays_itself_on_its_one_line(text in r#"([a1"'\\:,#&*!\]é {}\n\t\x7f\x85\u{2028}\u{ffff}/-]|null|true){1,6}"#) {
            let step = Line::new("fill").with("value", text.as_str());
            let listing = Script { steps: vec![step], ..Script::default() }.to_listing();
            let read = read_yaml(&Source::new("a.yaml", &listing)).unwrap();
            let value = child(&child(&read, "steps").unwrap().items().unwrap()[0], "value").and_then(Node::text);
            proptest::prop_assert_eq!((value, listing.lines().count()), (Some(text.as_str()), 2));
        }
    }

    #[test]
    fn a_script_is_the_same_flow_in_one_piece() {
        let text = "requiresAuth: true\ndata: {pin: 007}\nstages:\n- {rubric: It is tidy, steps: [{Action: INCLUDE, path: a}]}\n\
                    - steps: [{action: assert-text, text: Done}, {action: fill, target: A, value: ''}]";
        let source = Source::new("a.yaml", text);
        let written = Script::of(&source, &Shared).unwrap().to_yaml();
        let [before, after] = [(source, &Shared as &dyn Includes), (Source::new("b.yaml", &written), &NoIncludes)]
            .map(|(source, includes)| flow::parse("a", &source, &Config::default(), includes).value.unwrap());
        let outline = |flow: &flow::Flow| {
            let step = |step: &flow::Step| {
                let value = if let Action::Fill { value, .. } = &step.action { value.unbound() } else { String::new() };
                (step.action.title(), value, step.allow.clone())
            };
            (flow.requires_auth, flow.steps.iter().map(step).collect::<Vec<_>>())
        };
        assert_eq!(outline(&before), outline(&after));
        assert_eq!((after.steps.len(), outline(&after).1[0].1.as_str()), (4, "007"));
    }
}
