//! Which requests change data, what they carry, and how two of them differ.

use serde_json::Value as Json;
use uiproof_core::observation::snapshot::Write;
use uiproof_core::pattern;
use uiproof_core::text::words;

use super::{Difference, DifferenceKind, route_of};

const MAX_FIELDS: usize = 500;

/// What a request does to the app's data.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RequestKind {
    /// It only asks, whatever its method.
    Read,
    /// It signs in with a password.
    SignIn,
    /// It reports to an analytics or a logging service.
    Telemetry,
    /// It may change data.
    Write,
}

/// Reads a request. Whatever is not known to be a read is a write.
pub fn read_request(method: &str, url: &str, body: &str) -> (RequestKind, Write) {
    let address = url.split_once("://").map_or(url, |(_, rest)| rest.find('/').map_or("/", |at| &rest[at..]));
    let (path, query) = address.split_once('?').unwrap_or((address, ""));
    let mut fields = Vec::new();
    add_form(query, &mut fields);
    add_body(body, &mut fields);
    let kind = kind_of(method, path, query, body, &fields);
    // These differ between two servers of one and the same code.
    let is_generated = pattern!(r"(?i)csrf|xsrf|\$ACTION|authenticity_token|^_token$|^__(?:view|event|request)|^sid$");
    fields.retain(|(name, _)| !is_generated.is_match(name));
    fields.truncate(MAX_FIELDS);
    (kind, Write { method: method.to_owned(), path: path.to_owned(), fields })
}

fn kind_of(method: &str, path: &str, query: &str, body: &str, fields: &[(String, String)]) -> RequestKind {
    let values_of = |name: &'static str| {
        fields.iter().filter(move |(key, _)| key.rsplit('.').next() == Some(name)).map(|(_, value)| value.as_str())
    };
    let (place, last) = (words(path), words(path.trim_end_matches('/').rsplit(['/', '.', ':']).next().unwrap_or(path)));
    let changes = pattern!(
        r"\b(?:create|add|new|save|set|update|edit|delete|remove|clear|reset|mark|send|register|sign ?up|change|and|or)\b"
    );
    let is_query = |text: &str| pattern!(r"^\s*(?:query\b|fragment\b|\{)").is_match(text) && !text.contains("mutation");
    let asks =
        |name: &str| pattern!(r"^(?:get|fetch|load|find|search|query)\b").is_match(name) && !changes.is_match(name);
    let is_graphql_query = values_of("query").next().is_some() && values_of("query").all(is_query);
    let is_persisted_query = body.contains("persistedQuery")
        && values_of("operationName").next().is_some()
        && values_of("operationName").all(|name| asks(&words(name)) || name.ends_with("Query"));
    let is_lookup =
        asks(&last) || pattern!("^(?:m?search|lookup|autocomplete|suggest|preview|validate)$").is_match(&last);
    let has_password = fields.iter().any(|(name, _)| pattern!("(?i)passw|pwd").is_match(name));
    match method {
        "GET" | "HEAD" | "OPTIONS" => RequestKind::Read,
        _ if path.starts_with("/__nextjs") || path.starts_with("/__vite") => RequestKind::Read,
        // Socket.IO sends its handshake and its heartbeats this way too. Only 42 and 45 are events.
        "POST" if query.contains("transport=polling") && !pattern!(r"(?:^|\x1e|:)4[25]").is_match(body) => {
            RequestKind::Read
        }
        "POST" if is_graphql_query || is_persisted_query => RequestKind::Read,
        _ if pattern!(r"\b(?:analytics|telemetry|beacon|heartbeat|envelope|rum|csp report)$").is_match(&place) => {
            RequestKind::Telemetry
        }
        "POST" if changes.is_match(&place) => RequestKind::Write,
        "POST" if is_lookup || pattern!(r"\b(?:(?:auth|token|session) refresh|refresh token)$").is_match(&place) => {
            RequestKind::Read
        }
        "POST" if has_password && pattern!(r"\b(?:log ?in|sign ?in|sessions?|auth|token)\b").is_match(&place) => {
            RequestKind::SignIn
        }
        _ => RequestKind::Write,
    }
}

fn add_form(text: &str, fields: &mut Vec<(String, String)>) {
    fields.extend(url::form_urlencoded::parse(text.as_bytes()).into_owned());
}

fn add_json(name: &str, value: &Json, fields: &mut Vec<(String, String)>) {
    let below = |key: &dyn std::fmt::Display| if name.is_empty() { key.to_string() } else { format!("{name}.{key}") };
    match value {
        Json::Object(map) if !map.is_empty() => map.iter().for_each(|(key, it)| add_json(&below(key), it, fields)),
        Json::Array(items) if !items.is_empty() => {
            items.iter().enumerate().for_each(|(at, it)| add_json(&below(&at), it, fields));
        }
        // With its quotes, so that 7 and "7" differ.
        Json::String(text) if text.parse::<f64>().is_err() => fields.push((name.to_owned(), text.clone())),
        _ => fields.push((name.to_owned(), value.to_string())),
    }
}

fn add_body(body: &str, fields: &mut Vec<(String, String)>) {
    let boundary = body.split("\r\n").next().filter(|first| first.starts_with("--") && first.len() < body.len());
    if let Ok(value) = serde_json::from_str(body) {
        add_json("", &value, fields);
    } else if let Some(boundary) = boundary {
        for (head, value) in body.split(boundary).filter_map(|part| part.split_once("\r\n\r\n")) {
            // React numbers the fields of a server action's form.
            let name = pattern!(r#"; name="(?:_?\d+_)?([^"]*)""#).captures(head).map(|found| found[1].to_owned());
            fields.extend(name.map(|name| (name, value.trim_end_matches("\r\n").to_owned())));
        }
    } else if pattern!(r"^[^\s=&{\[]+[^\s=&]*=\S*$").is_match(body) {
        add_form(body, fields);
    } else if !body.is_empty() {
        fields.push(("body".to_owned(), body.to_owned()));
    }
}

/// As in `PUT /api/orders/*`.
pub(super) fn endpoint(write: &Write) -> String {
    format!("{} {}", write.method, route_of(&write.path))
}

fn described(write: &Write) -> String {
    format!("{} {}", write.method, write.path)
}

pub(super) fn differences(base: &[Write], now: &[Write]) -> Vec<Difference> {
    let (mut unpaired, mut found): (Vec<_>, _) = (base.iter().collect(), Vec::new());
    for new in now {
        let is_last_pair = unpaired.len() == 1 && base.len() == now.len();
        let partner = unpaired.iter().position(|old| endpoint(old) == endpoint(new) || is_last_pair);
        let own = match partner.map(|at| unpaired.remove(at)) {
            Some(old) => between(old, new),
            None => vec![Difference::new(DifferenceKind::NewWrite, "", described(new))],
        };
        found.extend(own.into_iter().map(|difference| difference.about(endpoint(new))));
    }
    let lost = |old: &Write| Difference::new(DifferenceKind::ChangedWrite, described(old), "").about(endpoint(old));
    found.extend(unpaired.into_iter().map(lost));
    found
}

/// A field's name is the `group` of its difference.
fn between(old: &Write, new: &Write) -> Vec<Difference> {
    let mut found = Vec::new();
    if described(old) != described(new) {
        let is_moved = endpoint(old) != endpoint(new);
        let kind = if is_moved { DifferenceKind::NewWrite } else { DifferenceKind::ChangedWrite };
        found.push(Difference::new(kind, described(old), described(new)));
    }
    let mut gained: Vec<_> = new.fields.iter().collect();
    let mut lost: Vec<_> = old.fields.iter().collect();
    lost.retain(|field| gained.iter().position(|other| other == field).map(|at| gained.remove(at)).is_none());
    let shown = |(name, value): &(String, String)| format!("{name}: {value}");
    let mut add = |kind, name: &str, base: String, now: String| {
        let mut difference = Difference::new(kind, base, now);
        difference.place.group = name.to_owned();
        found.push(difference);
    };
    for field in lost {
        let by_name = gained.iter().position(|other| other.0 == field.0);
        let partner = by_name.or_else(|| gained.iter().position(|other| other.1 == field.1));
        let now = partner.map(|at| shown(gained.remove(at))).unwrap_or_default();
        add(DifferenceKind::ChangedWrite, &field.0, shown(field), now);
    }
    gained.into_iter().for_each(|field| add(DifferenceKind::NewWrite, &field.0, String::new(), shown(field)));
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_known_to_ask_is_a_read() {
        use RequestKind::{Read, SignIn, Telemetry, Write};
        for (line, body, kind) in [
            ("GET /api/orders", "", Read),
            ("POST /graphql", r#"{"query": "query Cart { total }"}"#, Read),
            ("POST /graphql", r#"[{"query": "{ a }"}, {"query": "mutation { pay }"}]"#, Write),
            ("POST /api/products/search", r#"{"q": "cup"}"#, Read),
            ("POST /api/search/save", "", Write),
            ("POST /api/saved-searches", r#"{"query": "cup"}"#, Write),
            ("POST /rest/v1/rpc/get_orders", "", Read),
            ("POST /api/findOrCreate", "", Write),
            ("DELETE /api/search", "", Write),
            ("POST /api/list", "", Write),
            ("POST /api/auth/refresh", "", Read),
            ("POST /auth/login", "username=ada&password=x", SignIn),
            ("POST /auth/register", "username=ada&password=x", Write),
            ("POST /auth/change-password", "password=x", Write),
            ("POST /socket.io/?transport=polling", "40", Read),
            ("POST /socket.io/?transport=polling", r#"42["pay"]"#, Write),
            ("POST /api/analytics", "", Telemetry),
        ] {
            let (method, path) = line.split_once(' ').unwrap();
            assert_eq!(read_request(method, &format!("http://a.test{path}"), body).0, kind, "{line}");
        }
    }

    #[test]
    fn a_body_gives_the_same_fields_in_each_format() {
        let part = |name: &str, value: &str| {
            format!("--x\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n")
        };
        let multipart = format!("{}{}--x--\r\n", part("1_city", "Le Mans"), part("$ACTION_ID_7f", ""));
        for body in [r#"{"city": "Le Mans", "_csrf": "a"}"#, "city=Le+Mans&csrf_token=b", &multipart] {
            assert_eq!(
                read_request("POST", "/a", body).1.fields,
                [("city".to_owned(), "Le Mans".to_owned())],
                "{body}"
            );
        }
    }
}
