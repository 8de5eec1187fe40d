//! Structured output keeps an answer to its schema, but for the letter case of enum values.

use serde_json::Value as Json;

/// Writes each enum value of `answer` as `schema` does.
pub(super) fn respell(answer: &mut Json, schema: &Json) {
    match answer {
        Json::String(word) => {
            let mut choices = schema["enum"].as_array().into_iter().flatten().filter_map(Json::as_str);
            if let Some(choice) = choices.find(|choice| choice.eq_ignore_ascii_case(word)) {
                choice.clone_into(word);
            }
        }
        Json::Array(items) => items.iter_mut().for_each(|item| respell(item, &schema["items"])),
        Json::Object(fields) => fields.iter_mut().for_each(|(key, field)| respell(field, &schema["properties"][key])),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn only_enum_values_change_their_case() {
        let step = json!({"properties": {"action": {"enum": ["click", "assert_text"]}}});
        let mut answer = json!({"steps": [{"action": "Assert_Text", "target": "Click"}, {"action": "Jump"}]});
        respell(&mut answer, &json!({"properties": {"steps": {"items": step}}}));
        assert_eq!(answer, json!({"steps": [{"action": "assert_text", "target": "Click"}, {"action": "Jump"}]}));
    }
}
