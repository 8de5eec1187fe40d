use serde_json::json;

use super::*;

const PASSWORD: &str = "c0rrect h&rse";
const TOKEN: &str = "k7Qw9ZxLm2Pv8RtY41";

fn lines(name: &str, events: &[Json]) -> Member {
    Member { name: name.into(), bytes: events.iter().map(|event| format!("{event}\n")).collect::<String>().into() }
}

fn snapshot(html: Json) -> Json {
    json!({"type": "frame-snapshot", "snapshot": {"callId": "a@1", "phase": "before", "html": html}})
}

fn scrubbed(secrets: &[&str], actions: &[Json], network: &[Json], bodies: Vec<Member>) -> Vec<Member> {
    let mut known = Redactor::default();
    for secret in secrets {
        known.add(secret, "[s]");
    }
    scrub([vec![lines(EVENTS, actions), lines(NETWORK, network)], bodies].concat(), &known, None).members
}

fn all_text(members: &[Member]) -> String {
    members.iter().map(|member| format!("{}\n{}\n", member.name, String::from_utf8_lossy(&member.bytes))).collect()
}

/// A trace with one response and a page that shows `TOKEN` without a name.
fn with_response(url: &str, headers: Json, media_type: &str, body: &[u8]) -> Vec<Member> {
    let content = json!({"mimeType": media_type, "_file": "resources/5ha1.dat"});
    let entry = json!({"request": {"url": url}, "response": {"headers": headers, "content": content}});
    scrubbed(
        &[PASSWORD, "42"],
        &[snapshot(json!(["P", {}, format!("Yours: {TOKEN}")]))],
        &[json!({"type": "resource-snapshot", "snapshot": entry})],
        vec![Member { name: "resources/5ha1.dat".into(), bytes: body.into() }],
    )
}

#[test]
fn a_token_is_learned_where_it_is_named_and_masked_everywhere() {
    let header =
        |name: &str, value: String| ("/".to_owned(), json!([{"name": name, "value": value}]), "", String::new());
    let body = |media_type, body: String| ("/".to_owned(), json!([]), media_type, body);
    for (url, headers, media_type, body) in [
        header("Set-Cookie", format!("a=b; Path=/\nid={TOKEN}; HttpOnly")),
        header("cookie", format!("theme=dark; s=%7B%22t%22%3A%22{TOKEN}%22%7D")),
        header("Authorization", format!("Bearer {TOKEN}")),
        header("X-Api-Key", TOKEN.into()),
        header("Location", format!("/back?code={TOKEN}")),
        (format!("/cb#access_token={TOKEN}"), json!([]), "", String::new()),
        body("application/json", json!({"data": {"refreshToken": TOKEN}}).to_string()),
        body("application/json", json!({"session": {"id": TOKEN}}).to_string()),
        body("text/plain", json!({"inner": json!({"jwt": TOKEN}).to_string()}).to_string()),
        body("application/x-www-form-urlencoded", format!("a=1&user%5Bsecret%5D={TOKEN}")),
        body(
            "multipart/form-data",
            format!("--b\r\nContent-Disposition: form-data; name=\"otp\"\r\n\r\n{TOKEN}\r\n--b"),
        ),
        body("text/html", format!("<input value='{TOKEN}' type=hidden name=_csrf>")),
        body("text/html", format!("<script>window.apiKey = \"{TOKEN}\"</script>")),
    ] {
        let kept = all_text(&with_response(&url, headers, media_type, body.as_bytes()));
        assert!(!kept.contains(TOKEN) && kept.contains("Yours: ["), "{kept}");
    }
    assert!(all_text(&with_response("/", json!([]), "", b"")).contains(TOKEN));
}

#[test]
fn a_body_stays_valid_and_loses_the_hash_that_named_it() {
    let body = json!({"said": format!("\"{PASSWORD}\""), "p": "42", "count": 42, PASSWORD: 1}).to_string();
    let kept = with_response("/", json!([]), "application/json", body.as_bytes());
    let body: Json = serde_json::from_slice(&kept[2].bytes).unwrap();
    assert_eq!(body, json!({"said": "\"[s]\"", "p": "[secret]", "count": 42, "[s]": 1}));
    assert!(all_text(&kept).matches("resources/1.dat").count() == 2 && !all_text(&kept).contains("5ha1"));
}

#[test]
fn only_pictures_and_fonts_that_are_the_same_for_everyone_are_kept() {
    let is_kept = |url: &str, cache: &str, body: &[u8]| {
        let kept = with_response(url, json!([{"name": "Cache-Control", "value": cache}]), "image/png", body);
        assert_eq!(all_text(&kept).contains("resources/"), kept.len() == 3);
        kept.len() == 3
    };
    assert!(is_kept("/logo.png", "no-cache", b"\x89PNG"));
    assert!(!is_kept("/qr.png", "private, max-age=0", b"\x89PNG"));
    assert!(!is_kept("/badge?text=c0rrect+h%26rse", "", b"\x89PNG"));
    assert!(!is_kept("/logo.png", "", &[b"\x89PNG", PASSWORD.as_bytes()].concat()));
    assert!(!is_kept("/export.zip", "", b"PK\x03\x04\xff"));
    assert!(!is_kept("/utf16.txt", "", b"a\0b\0"));
}

#[test]
fn passwords_leave_snapshots_calls_and_options() {
    let page = json!(["BODY", {},
        ["INPUT", {"type": "password", "value": "prefilled", "__playwright_value_": "abc"}],
        ["P", {"title": "prefilled"}, "c0rrect ", ["B", {}, "h&"], "rse, said Ada"],
        ["INPUT", {"name": "city", "__playwright_value_": "Paris"}], [[1, 2]]]);
    let actions = [
        json!({"type": "context-options", "options": {"storageState": {"cookies": [{"value": "abc"}]}}}),
        json!({"type": "before", "method": "keyboardInsertText", "params": {"text": "abc"}}),
        json!({"type": "after", "result": {"value": "abc"}}),
        json!({"type": "screencast-frame", "file": "screencast/abc.jpeg"}),
        snapshot(page),
    ];
    let kept = all_text(&scrubbed(&[PASSWORD], &actions, &[], Vec::new()));
    assert!(!["abc", "prefilled", "c0rrect", "rse"].iter().any(|secret| kept.contains(secret)), "{kept}");
    assert!(["Paris", ", said Ada", "[[1,2]]"].iter().all(|text| kept.contains(text)), "{kept}");
}

#[test]
fn a_common_word_as_a_secret_leaves_the_structure_alone() {
    let actions = [snapshot(json!(["INPUT", {"type": "password"}]))];
    let kept = scrubbed(&["before", "input", "password", "snapshot"], &actions, &[], Vec::new());
    assert_eq!(kept[0], lines(EVENTS, &actions));
}

#[test]
fn half_a_character_is_repaired_and_too_deep_a_page_ends_the_snapshots() {
    let line = |html: &str| format!("{{\"type\":\"frame-snapshot\",\"snapshot\":{{\"html\":{html}}}}}\n");
    let deep = format!("{}{}", "[".repeat(200), "]".repeat(200));
    let bytes = [line(r#""a\ud83d""#), line(&deep), line("\"later\""), "{\"type\":\"after\"}".into()].concat().into();
    let kept = scrub(vec![Member { name: EVENTS.into(), bytes }], &Redactor::default(), None);
    assert_eq!(String::from_utf8_lossy(&kept.members[0].bytes), line("\"a\u{fffd}\"") + "{\"type\":\"after\"}\n");
    assert!(kept.is_cut);
}
