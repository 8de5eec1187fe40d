//! A question for a judge, and its answer.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::prelude::*;
use crate::text::word;

const ANSWER: Shape = &[
    Key::new("verdict", Kind::Choice(&["PASS", "FAIL", "UNCERTAIN"]), "Whether the screen meets the rubric.")
        .required(),
    Key::new("confidence", Kind::Choice(&["high", "medium", "low"]), "How sure that is.").required(),
    Key::text("saw", "What the screen shows."),
    Key::new("readings", Kind::Any, "Each value that was asked for, by its id, as it is displayed."),
    Key::text("id", "The question that this answers, in a file for `review`."),
];

/// What a judge is asked. It never holds the data that the screen is compared with.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Question {
    /// What the flow is for.
    pub intent: String,
    /// Which part of the flow this screen ends.
    pub stage: String,
    /// What the screen must show, one criterion a line.
    pub rubric: String,
    /// The screen as PNG files, by absolute paths. Several are overlapping tiles, row by row.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub screenshots: Vec<PathBuf>,
    /// The values to read off the screen.
    pub read: Vec<Wanted>,
}

/// A value that a judge is to read off the screen.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct Wanted {
    /// Its key in [`Answer::readings`].
    pub id: String,
    /// How to find it.
    pub what: String,
}

/// What a judge thinks of a screen.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::EnumString)]
#[strum(serialize_all = "UPPERCASE")]
#[serde(rename_all = "UPPERCASE")]
pub enum Opinion {
    /// It meets the rubric.
    Pass,
    /// It does not.
    Fail,
    /// The judge cannot tell.
    Uncertain,
}

/// How sure a judge is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Certainty {
    /// Sure.
    High,
    /// Likely.
    Medium,
    /// A guess, which decides nothing.
    Low,
}

/// A judge's answer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema, derive_new::new, derive_more::Display)]
#[display("{} with {} confidence", word(verdict), word(confidence))]
#[non_exhaustive]
pub struct Answer {
    /// Whether the screen meets the rubric.
    pub verdict: Opinion,
    /// How sure that is.
    pub confidence: Certainty,
    /// What the screen shows. Without it, the answer decides nothing.
    #[new(into)]
    pub saw: String,
    /// Each value that was asked for, by its id, as it is displayed.
    #[serde(default)]
    #[new(default)]
    pub readings: BTreeMap<String, String>,
}

impl Question {
    /// The JSON Schema that a model's answer must have.
    ///
    /// The observations come first, so that a model has looked before it decides.
    pub fn answer_schema(&self) -> Json {
        let text = || json!({"type": "string"});
        let readings = self.read.iter().map(|wanted| (wanted.id.clone(), text())).collect();
        let keys = [
            Some(("saw", text())),
            (!self.read.is_empty()).then(|| ("readings", strict_object(Json::Object(readings)))),
            Some(("verdict", json!({"type": "string", "enum": ["PASS", "FAIL", "UNCERTAIN"]}))),
            Some(("confidence", json!({"type": "string", "enum": ["high", "medium", "low"]}))),
        ];
        strict_object(keys.into_iter().flatten().map(|(key, schema)| (key.to_owned(), schema)).collect())
    }
}

/// The schema of an object with just these `properties`. Model APIs want each required, and no others allowed.
pub fn strict_object(properties: Json) -> Json {
    let required: Vec<_> = properties.as_object().into_iter().flat_map(Map::keys).collect();
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

impl Answer {
    /// Adds the value called `id`, as it is displayed.
    #[must_use]
    pub fn reading(mut self, id: impl Into<String>, text: impl Into<String>) -> Self {
        self.readings.insert(id.into(), text.into());
        self
    }

    /// Reads what a judge has printed. The whole text must be the answer: one that is picked out of prose could be
    /// a quotation from the page.
    pub fn parse(text: &str) -> Result<Self, Diagnostic> {
        let Parsed { value, problems } = Parsed::of(read_json(&Source::new("the answer", text)), Self::read);
        let first_error = || problems.into_iter().find(Diagnostic::is_error);
        value
            .map(|(_, answer)| answer)
            .ok_or_else(|| first_error().unwrap_or_else(|| Diagnostic::error("it is no answer")))
    }

    fn read(node: &Node, problems: &Problems) -> Option<(Option<String>, Self)> {
        let fields = Fields::read(node, "an answer", &[ANSWER], problems)?;
        let (verdict, confidence) = (fields.choice("verdict"), fields.choice("confidence"));
        let mut answer =
            Self::new(verdict?.parse().ok()?, confidence?.parse().ok()?, fields.text("saw").unwrap_or_default());
        if let Some(readings) = fields.node("readings") {
            let refusal =
                || problems.refuse(&readings.span, "`readings` must be a mapping", r#"as in {"total": "$5"}"#);
            for (id, reading) in readings.entries().or_else(refusal)?.iter().filter(|(_, value)| !value.is_null()) {
                answer = answer.reading(id.text()?, fields.scalar("readings", reading)?.text()?);
            }
        }
        Some((fields.text("id"), answer))
    }

    /// The same answer with every text passed through `reword`.
    #[must_use]
    pub fn reworded(mut self, reword: impl Fn(&str) -> String) -> Self {
        self.readings.values_mut().chain([&mut self.saw]).for_each(|text| *text = reword(text));
        self
    }
}

/// Reads a file of answers for `review`: one answer or a list, each with the `id` of its question, or a mapping
/// from ids to answers. A lone answer may lack its id.
pub fn parse_answers(source: &Arc<Source>) -> Parsed<Vec<(Option<String>, Answer)>> {
    Parsed::of(read_json(source), |root, problems| {
        let (root, read) = (root.get("answers").unwrap_or(root), |node| Answer::read(node, problems));
        Some(match (root.items(), root.entries()) {
            (Some(items), _) => items.iter().filter_map(read).collect(),
            (_, Some(entries)) if entries.iter().all(|(_, value)| value.entries().is_some()) => {
                entries.iter().filter_map(|(id, value)| Some((id.text().map(str::to_owned), read(value)?.1))).collect()
            }
            _ => read(root).into_iter().collect(),
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const GOOD: &str = r#"{"verdict": "pass", "confidence": "High", "saw": "A bill", "readings": {"n": 7, "m": null}}"#;

    #[test]
    fn only_a_whole_answer_is_taken() {
        assert_eq!(Answer::parse(GOOD), Ok(Answer::new(Opinion::Pass, Certainty::High, "A bill").reading("n", "7")));
        for text in [
            &format!("The page says {GOOD}"),
            &format!("{GOOD} but I disagree"),
            &format!("[{GOOD}]"),
            &GOOD[..GOOD.len() - 1],
            &GOOD.replace("pass", "passed"),
            &GOOD.replace("\"saw\"", "\"verdict\": \"FAIL\", \"saw\""),
            r#"{"verdict": "PASS", "saw": "A bill"}"#,
            r#"{"verdict": "PASS", "confidence": "high", "saw": "A bill", "readings": ["7"]}"#,
            "",
        ] {
            assert!(Answer::parse(text).is_err_and(|why| !why.message.is_empty()), "{text}");
        }
    }

    #[test]
    fn a_file_of_answers_has_any_of_its_forms() {
        let ids = |text: String| {
            let answers = parse_answers(&Source::new("a.json", &text)).value.unwrap();
            answers.into_iter().map(|(id, _)| id).collect::<Vec<_>>()
        };
        let named = GOOD.replacen('{', r#"{"id": "q1", "#, 1);
        for text in
            [format!("[{named}]"), format!(r#"{{"answers": [{named}]}}"#), format!(r#"{{"q1": {GOOD}}}"#), named]
        {
            assert_eq!(ids(text), [Some("q1".to_owned())]);
        }
        assert_eq!(ids(GOOD.into()), [None]);
    }
}
