//! Adds uiproof's entry to an agent's settings. Every character that the user wrote stays, comments too.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};

use crate::prelude::*;

const SERVERS: &str = "mcpServers";
const TOML_HEADER: &str = "[mcp_servers.uiproof]";

/// What settings must have.
pub(super) enum Entry {
    /// An item of the list `hooks.EVENT`, and the `version` that the file must state.
    Hook { event: &'static str, hook: Json, version: Option<u32> },
    /// `mcpServers.uiproof`.
    Server(Json),
    /// The lines of the table `mcp_servers.uiproof`.
    TomlServer(String),
}

impl Display for Entry {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hook { event, hook, .. } => json!({"hooks": {*event: [hook]}}).fmt(f),
            Self::Server(server) => json!({SERVERS: {"uiproof": server}}).fmt(f),
            Self::TomlServer(lines) => write!(f, "\n{TOML_HEADER}\n{}", lines.trim_end()),
        }
    }
}

/// Why a settings file stays as it is.
#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("it cannot be read: {0}")]
    Unreadable(#[from] std::io::Error),
    #[error("it is not a file")]
    NoFile,
    #[error("it is read-only")]
    ReadOnly,
    #[error("it is not valid JSON: {0}")]
    BadJson(#[from] jsonc_parser::errors::ParseError),
    #[error("it is not valid TOML: {} on line {line}", error.message())]
    BadToml { error: Box<toml_edit::TomlError>, line: usize },
    #[error("it is no JSON object")]
    NoRootObject,
    #[error("it has `{0}` twice")]
    KeyTwice(String),
    #[error("its `{0}` is no object")]
    NoObject(String),
    #[error("its `hooks.{0}` is no list")]
    NoHookList(String),
    #[error("its `mcp_servers` is written in one piece")]
    InlineTable,
}

/// `text` with `entry`, or `None` if it has one of uiproof already.
pub(super) fn with_entry(text: &str, entry: &Entry) -> Result<Option<String>, Refusal> {
    let own = text.trim_start_matches('\u{feff}');
    let added = match entry {
        Entry::TomlServer(lines) => with_toml_server(own, lines)?,
        Entry::Server(server) => edited(own, |root| add_server(root, server))?,
        Entry::Hook { event, hook, version } => edited(own, |root| add_hook(root, event, hook, *version))?,
    };
    Ok(added.map(|added| text[..text.len() - own.len()].to_owned() + &added))
}

/// Whether `text` is a command that starts uiproof with the word `command`.
fn runs(text: &str, command: &str) -> bool {
    let has = |wanted: &str| text.split(|c: char| !c.is_alphanumeric() && c != '-').any(|word| word == wanted);
    has("uiproof") && has(command)
}

fn edited(text: &str, edit: impl FnOnce(&CstObject) -> Result<bool, Refusal>) -> Result<Option<String>, Refusal> {
    // Anything looser would be a mistake to the agent too, which the user should hear of.
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    let root = CstRootNode::parse(text, &options)?;
    let has_changed = edit(&root.object_value_or_create().ok_or(Refusal::NoRootObject)?)?;
    Ok(has_changed.then(|| root.to_string()))
}

/// Agents read the last of two equal keys, and the first would be edited.
fn refuse_twice(object: &CstObject, key: &str) -> Result<(), Refusal> {
    let count = object.properties().iter().filter(|it| it.decoded_name().as_deref() == Some(key)).count();
    if count > 1 { Err(Refusal::KeyTwice(key.to_owned())) } else { Ok(()) }
}

fn object_at(outer: &CstObject, key: &str) -> Result<CstObject, Refusal> {
    refuse_twice(outer, key)?;
    outer.object_value_or_create(key).ok_or_else(|| Refusal::NoObject(key.to_owned()))
}

fn add_server(root: &CstObject, server: &Json) -> Result<bool, Refusal> {
    let servers = object_at(root, SERVERS)?;
    let is_ours = |server: &Json| runs(&format!("{} {}", server["command"], server["args"]), "mcp");
    let has_it = servers.get("uiproof").is_some()
        || servers.properties().iter().filter_map(|it| it.value()?.to_serde_value()).any(|it| is_ours(&it));
    if !has_it {
        servers.append("uiproof", input(server));
    }
    Ok(!has_it)
}

fn add_hook(root: &CstObject, event: &str, hook: &Json, version: Option<u32>) -> Result<bool, Refusal> {
    if let Some(version) = version.filter(|_| root.get("version").is_none()) {
        root.append("version", version.into());
    }
    let events = object_at(root, "hooks")?;
    refuse_twice(&events, event)?;
    let hooks = events.array_value_or_create(event).ok_or_else(|| Refusal::NoHookList(event.to_owned()))?;
    let has_it = hooks.to_serde_value().is_some_and(|hooks| runs(&hooks.to_string(), "stop-hook"));
    if !has_it {
        hooks.append(input(hook));
    }
    Ok(!has_it)
}

fn input(value: &Json) -> CstInputValue {
    match value {
        Json::Null => CstInputValue::Null,
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => CstInputValue::Number(number.to_string()),
        Json::String(text) => text.into(),
        Json::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Json::Object(keys) => CstInputValue::Object(keys.iter().map(|(key, it)| (key.clone(), input(it))).collect()),
    }
}

fn with_toml_server(text: &str, lines: &str) -> Result<Option<String>, Refusal> {
    let parse = |text: &str| toml_edit::Document::parse(text.to_owned());
    let document = parse(text).map_err(|error| {
        let line = error.span().and_then(|span| text.get(..span.start)).map_or(1, |it| it.matches('\n').count() + 1);
        Refusal::BadToml { error: Box::new(error), line }
    })?;
    if document.get("mcp_servers").and_then(|servers| servers.get("uiproof")).is_some() {
        return Ok(None);
    }
    let gap = if text.is_empty() {
        ""
    } else if text.ends_with('\n') {
        "\n"
    } else {
        "\n\n"
    };
    let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let added = text.to_owned() + &format!("{gap}{TOML_HEADER}\n{lines}").replace('\n', line_end);
    parse(&added).map(|_| Some(added)).map_err(|_| Refusal::InlineTable)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn hook() -> Entry {
        Entry::Hook { event: "Stop", hook: json!({"command": "uiproof stop-hook"}), version: None }
    }

    fn server() -> Entry {
        Entry::Server(json!({"command": "uiproof"}))
    }

    fn toml() -> Entry {
        Entry::TomlServer("command = \"uiproof\"\n".to_owned())
    }

    #[test]
    fn the_users_own_text_and_style_stay() {
        let old = "\u{feff}{\r\n\t// Ours.\r\n\t\"n\": 1.50,\r\n\t\"hooks\": {\r\n\t\t\"Stop\": [\r\n\t\t\t{ \"command\": \"make\" }, // Lint.\r\n\t\t],\r\n\t},\r\n}";
        let new = old.replace(
            "// Lint.\r\n",
            "// Lint.\r\n\t\t\t{\r\n\t\t\t\t\"command\": \"uiproof stop-hook\",\r\n\t\t\t},\r\n",
        );
        assert_eq!(with_entry(old, &hook()).unwrap(), Some(new));
        let old = "model = 'x' # Mine.\r\nmcp_servers.docs.command = 'd'";
        let new = format!("{old}\r\n\r\n[mcp_servers.uiproof]\r\ncommand = \"uiproof\"\r\n");
        assert_eq!(with_entry(old, &toml()).unwrap(), Some(new));
    }

    #[test]
    fn only_an_entry_that_runs_uiproof_counts_as_its_own() {
        for (text, entry, has_it) in [
            (r#"{"hooks": {"Stop": [{"hooks": [{"command": "~/bin/uiproof -C web stop-hook"}]}]}}"#, hook(), true),
            (r#"{"hooks": {"Stop": [{"command": "./stop-hook.sh"}]}, "allow": ["Bash(uiproof:*)"]}"#, hook(), false),
            ("{\"hooks\": {\"Stop\": [\n// uiproof stop-hook\n]}}", hook(), false),
            (r#"{"mcpServers": {"ui": {"command": "uiproof", "args": ["mcp"]}}}"#, server(), true),
            (r#"{"mcpServers": {"docs": {"command": "docs", "args": ["mcp"]}}}"#, server(), false),
            ("[mcp_servers.\"uiproof\"]\nenabled = false", toml(), true),
            ("# [mcp_servers.uiproof]", toml(), false),
        ] {
            assert_eq!(with_entry(text, &entry).unwrap().is_none(), has_it, "{text}");
        }
    }

    #[test]
    fn settings_that_are_not_understood_are_refused_with_the_cause() {
        for (text, entry, cause) in [
            ("{\n\"a\": 1\n\"b\": 2}", hook(), "on line 2"),
            ("[]", hook(), "no JSON object"),
            (r#"{"hooks": {"Stop": {}}}"#, hook(), "`hooks.Stop` is no list"),
            (r#"{"mcpServers": null}"#, server(), "`mcpServers` is no object"),
            (r#"{"hooks": {}, "hooks": {}}"#, hook(), "`hooks` twice"),
            ("a = 1\nb = ", toml(), "on line 2"),
            ("mcp_servers = { a = {} }", toml(), "in one piece"),
        ] {
            let refusal = with_entry(text, &entry).unwrap_err().to_string();
            assert!(refusal.contains(cause), "{text}: {refusal}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]
        #[test]
        fn an_entry_only_adds_and_is_added_once(gaps in proptest::collection::vec(r"( |\n|\r\n|\t|/\* é \*/|// b\n){0,2}", 12)) {
            let parts = ["{", "\"hooks\"", ":", "{", "\"Stop\": [", "\"a b\"", "]", "}", ",", "\"n\": 1e400", "}", ""];
            let old: String = gaps.iter().zip(parts).map(|(gap, part)| format!("{gap}{part}")).collect();
            for entry in [hook(), server()] {
                let new = with_entry(&old, &entry).unwrap().unwrap();
                let mut kept = new.chars();
                prop_assert!(old.chars().filter(|c| !c.is_whitespace()).all(|c| kept.any(|other| other == c)), "{}", new);
                prop_assert_eq!(with_entry(&new, &entry).unwrap(), None);
            }
        }
    }
}
