//! Keeps the text of pages, apps and files from steering a terminal or a CI runner that reads our output.

/// Control characters, and those that reorder a line.
fn steers(c: char) -> bool {
    c.is_control() && !matches!(c, '\n' | '\t') || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Runners obey a line that starts with `::`, and `##[` or `##vso[` anywhere.
pub fn text(text: &str) -> String {
    let line =
        |line: &str| if line.trim_start().starts_with("::") { line.replacen("::", ": :", 1) } else { line.to_owned() };
    let plain =
        text.replace("\r\n", "\n").replace(steers, "\u{fffd}").replace("##[", "## [").replace("##vso[", "## vso[");
    plain.split_inclusive('\n').map(line).collect()
}

/// The same document, with all of that written as escapes. In JSON it can only stand inside a string.
pub fn json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if steers(c) { escaped.push_str(&format!("\\u{:04x}", u32::from(c))) } else { escaped.push(c) }
    }
    escaped.replace("##[", "#\\u0023[").replace("##vso[", "#\\u0023vso[")
}

#[cfg(test)]
mod tests {
    const HOSTILE: &str = "a\u{1b}[2J\u{9b}\u{202e}\n  ::error::b ##[group]c\rPASS";

    #[test]
    fn text_loses_its_commands_and_json_keeps_its_meaning() {
        assert_eq!(super::text(HOSTILE), "a�[2J��\n  : :error::b ## [group]c�PASS");
        let json = super::json(&serde_json::json!(HOSTILE).to_string());
        assert!(json.is_ascii() && !json.contains("##["));
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), HOSTILE);
    }
}
