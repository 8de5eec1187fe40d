//! The one module that knows `serde_yaml`.

use std::collections::HashSet;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::document::{Builder, Node, Value, without_position};
use crate::prelude::*;

/// Reads a YAML document, with merge keys applied.
///
/// `serde_yaml` gives a scalar's text only when asked for a string, and must be told that in advance. So a first
/// pass learns the document's shape, and a second one fetches each scalar as it was written.
pub(crate) fn read_yaml(source: &Arc<Source>) -> Result<Node, Diagnostic> {
    super::nesting::refuse_excess(source)?;
    let builder = Builder::new(source);
    let explain = |error| builder.refusal().unwrap_or_else(|| syntax_error(source, &error));
    let mut documents = serde_yaml::Deserializer::from_str(source.text());
    let Some(first) = documents.next() else {
        return Err(Diagnostic::error("this file is empty").at(&source.span(0, 0)));
    };
    let mut root = builder.seed().deserialize(first).map_err(explain)?;
    for later in documents {
        let later = builder.seed().deserialize(later).map_err(explain)?;
        if !later.is_null() {
            let problem = Diagnostic::error("a second YAML document starts here").at(&later.span);
            return Err(problem.help("remove the `---` above it, or move it to a file of its own"));
        }
    }
    if let Some(again) = serde_yaml::Deserializer::from_str(source.text()).next().filter(|_| !root.is_null()) {
        AsWritten { source, node: &mut root }.deserialize(again).map_err(explain)?;
    }
    apply_merge_keys(&mut root)?;
    Ok(root)
}

pub(crate) fn write_yaml(value: &serde_json::Value) -> String {
    serde_yaml::to_string(value).expect("YAML can hold every JSON value")
}

fn syntax_error(source: &Arc<Source>, error: &serde_yaml::Error) -> Diagnostic {
    let span = error.location().map_or_else(|| source.span(0, 0), |at| source.span_at(at.line(), at.column()));
    let message = error.to_string();
    let problem = Diagnostic::error(format!("not valid YAML: {}", without_position(&message))).at(&span);
    let line = span.location().excerpt;
    let indent = &line[..line.len() - line.trim_start().len()];
    let help = if source.text().lines().any(|line| line.starts_with("<<<<<<< ")) {
        "resolve the merge conflict in this file"
    } else if indent.contains('\t') {
        "indent with spaces: YAML does not allow tabs there"
    } else if source.text().trim_start().starts_with("```") {
        "remove the lines with ```, which are Markdown"
    } else if !indent.is_ascii() || source.text().contains(":\u{a0}") {
        "this file has no-break spaces in an indent or after a colon; use plain spaces"
    } else if message.contains("escape") || message.contains("hexadecimal") {
        "use single quotes around a text with backslashes"
    } else if line.contains(": {") || line.contains(": [") || line.contains(": *") || line.contains(": @") {
        "put quotes around a text that starts with one of { [ * @, as in url: \"{base_url}/cart\""
    } else if message.contains("mapping values") {
        "check the indent, and put quotes around a text with `: ` in it"
    } else {
        return problem;
    };
    problem.help(help)
}

/// Reads the document again along `node`, and gives each scalar its written text and its position.
struct AsWritten<'a> {
    source: &'a Arc<Source>,
    node: &'a mut Node,
}

impl<'de> DeserializeSeed<'de> for AsWritten<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        match self.node.value {
            Value::Scalar { .. } => deserializer.deserialize_str(self),
            _ => deserializer.deserialize_any(self),
        }
    }
}

impl<'de> Visitor<'de> for AsWritten<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the same document")
    }

    fn visit_str<E: de::Error>(self, written: &str) -> Result<(), E> {
        if let Value::Scalar { text, .. } = &mut self.node.value {
            written.clone_into(text);
        }
        if let Some(span) = self.source.span_of(written).filter(|_| !written.is_empty()) {
            self.node.span = span;
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<(), A::Error> {
        if let Value::List(items) = &mut self.node.value {
            for node in items {
                access.next_element_seed(AsWritten { source: self.source, node })?;
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<(), A::Error> {
        if let Value::Map(entries) = &mut self.node.value {
            for (key, node) in entries {
                access.next_key_seed(AsWritten { source: self.source, node: key })?;
                access.next_value_seed(AsWritten { source: self.source, node })?;
            }
        }
        Ok(())
    }
}

fn apply_merge_keys(node: &mut Node) -> Result<(), Diagnostic> {
    let entries = match &mut node.value {
        Value::Scalar { .. } => return Ok(()),
        Value::List(items) => return items.iter_mut().try_for_each(apply_merge_keys),
        Value::Map(entries) => entries,
    };
    entries.iter_mut().try_for_each(|(_, value)| apply_merge_keys(value))?;
    let Some(at) = entries.iter().position(|(key, _)| key.text() == Some("<<")) else { return Ok(()) };
    let (merge_key, merged) = entries.remove(at);
    let mut taken: HashSet<_> = entries.iter().map(|(key, _)| key.text().map(str::to_owned)).collect();
    for parent in merged.items().unwrap_or(std::slice::from_ref(&merged)) {
        let inherited =
            parent.entries().ok_or_else(|| Diagnostic::error("`<<` can merge only mappings").at(&merge_key.span))?;
        entries.extend(inherited.iter().filter(|(key, _)| taken.insert(key.text().map(str::to_owned))).cloned());
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn read(text: &str) -> Result<Node, Diagnostic> {
        read_yaml(&Source::new("f.yaml", text))
    }

    #[test]
    fn scalars_stay_as_written() {
        for written in ["007", "1.10", "no", "1e3", "0x1F", "null", "~", "True", ".inf", "+1", "1_000", "12:30"] {
            let root = read(&format!("a: 1\nvalue: {written}\n")).unwrap();
            let value = &root.entries().unwrap()[1].1;
            assert_eq!(value.text(), Some(written));
            assert_eq!(value.span.location().to_string(), "f.yaml:2:8");
        }
    }

    #[test]
    fn own_keys_win_over_merged_ones() {
        let root = read("base: &b {x: 1, y: 2}\nstep:\n  <<: *b\n  y: 3\n").unwrap();
        assert_eq!(root.get("step").unwrap().to_json(), serde_json::json!({"y": 3, "x": 1}));
    }

    #[test]
    fn a_trailing_document_marker_is_harmless() {
        assert!(read("---\na: 1\n---\n").unwrap().get("a").is_some());
        assert!(read("# only a comment\n").unwrap().is_null());
    }

    #[test]
    fn refusals_name_the_line_and_the_cause() {
        let bomb: String = (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(8))).collect();
        let inputs = [
            "a: 1\nb: 2\na: 3\n".to_owned(),
            "steps:\n\t- a\n".to_owned(),
            "url: {base_url}/cart\n".to_owned(),
            "a: 1\n---\nb: 2\n".to_owned(),
            "file: \"C:\\data\\a.pdf\"\n".to_owned(),
            "a:\u{a0}1\nb: 2\n".to_owned(),
            "```yaml\na: 1\n```\n".to_owned(),
            "a: !important\n".to_owned(),
            format!("a: {}{}", "[".repeat(70), "]".repeat(70)),
            format!("a: {}", "[".repeat(50_000)),
            format!("a0: &a0 [x,x,x,x,x,x,x,x]\n{bomb}"),
        ];
        insta::assert_snapshot!(inputs.map(|text| read(&text).unwrap_err().to_string()).join("\n"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_text_is_read_or_refused_with_a_position(text in r#"[a-c0-1é:&*<!|>#'"\[\]{},\- \n\t]{0,40}"#) {
            if let Err(problem) = read(&text) {
                prop_assert!(problem.location.is_some());
            }
        }
    }
}
