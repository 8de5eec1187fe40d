//! Tokens that nobody has declared. Each is put together here, so that this file holds none.

use proptest::prelude::*;
use serde_json::{Value as Json, json};

use super::*;

fn opaque() -> String {
    ["k7Qw9ZxL", "m2Pv8RtY", "41bNc6Hd"].concat()
}

fn jwt() -> String {
    [r#"{"alg":"HS256"}"#, r#"{"sub":"user-7"}"#, "made-up-signature"]
        .map(|part| URL_SAFE_NO_PAD.encode(part))
        .join(".")
}

fn redact(text: &str) -> String {
    Redactor::default().redact(text)
}

/// In each of the `texts`, `token` takes the place of `§`, and nothing else is masked.
fn assert_masked(token: &str, texts: &[&str]) {
    for text in texts {
        assert_eq!(redact(&text.replace('§', token)), text.replace('§', MASK), "{text}");
    }
}

#[test]
fn a_token_is_masked_by_its_shape_wherever_it_stands() {
    let (long, header) = (opaque().repeat(2), URL_SAFE_NO_PAD.encode(r#"{"alg":"dir"}"#));
    let armour = |edge: &str| format!("-----{edge} RSA {} KEY-----", "PRIVATE");
    let keys = [["sk", "live", ""].join("_"), ["gh", "p_"].concat(), "sk-proj-".into(), ["xox", "b-1-"].concat()];
    let others = [
        jwt(),
        format!("{header}..{long}.{long}.{long}"),
        format!("{}…{}", &jwt()[..30], &jwt()[40..]),
        ["AK", "IA", &"Q7".repeat(8)].concat(),
    ];
    for token in keys.map(|prefix| prefix + &long).iter().chain(&others) {
        assert_masked(
            token,
            &["§", "auth §.", "<p>§</p>", "/files/§/raw", r#"{"a":"line\n§\n"}"#, "?next=%2Fa%3Fb%3D§"],
        );
    }
    let key = format!("{}\n{long}\nAb==\n{}", armour("BEGIN"), armour("END"));
    assert_masked(&key, &["before § after"]);
    assert_eq!(redact(&json!([key]).to_string()), r#"["[secret]"]"#);
    assert_masked(&opaque(), &["sent Bearer § twice", "https://§@git.test/a", "/reset-password/§?a=1"]);
    assert_masked("YWRhOnB3", &["Basic §"]);
}

#[test]
fn a_token_is_masked_by_its_name() {
    assert_masked(
        &opaque(),
        &[
            "/cb?state=a&code=§#top",
            "/cb#access_token=§&type=bearer",
            "/a?X-Amz-Signature=§&amp;b=1",
            "/a?user%5Btoken%5D=§",
            "/login?next=%2Fcb%3Fkey%3D§%26page%3D2",
            r#"{"user":{"apiKey": "§","id":7}}"#,
            r#"push("{\"refresh_token\":\"§\"}")"#,
            r#"<div data-page="{&quot;csrf&quot;:&quot;§&quot;}" data-api-key='§'>"#,
            r#"{"name":"session_token","value":"§"}"#,
            "{accessToken: §, user: ada}",
            "{ 'client_secret' => '§' }",
            "SECRET_KEY_BASE=§",
            "token §",
            "Your API key is §.",
            "localStorage.setItem('jwt', '§')",
            "Authorization: Token §",
            "theme=dark; connect.sid=§; PHPSESSID=§",
            "Set-Cookie: a=§; Path=/",
            r#""cookie": "theme=dark; b=§""#,
            r#"<input value="§" type="hidden" name="_csrf">"#,
            r#"<META name=csrf-token content=§>"#,
            r#"{"html":"<input name=\"authenticity_token\" value=\"§\">"}"#,
        ],
    );
    assert_masked("abc123", &["?token=§", r#"{"password":"§"}"#]);
    assert_masked("made-up-secret-value", &["{token: §}"]);
    assert_masked(&format!("{0}…{0}", opaque()), &["{token: §}"]);
}

#[test]
fn ordinary_text_is_left_alone() {
    let (hash, id) = ("9f86d081884c7d659a2feaa0c55ad015a3bf4f1b", "550e8400-e29b-41d4-a716-446655440000");
    for text in [
        "token: expired",
        "clientSecret: AUTH0_SECRET",
        "Unexpected token '<', \"<!DOCTYPE \"... is not valid JSON",
        "/a?code=DE&key=name&author=ada&session=morning&max_tokens=100&token=undefined",
        "/a?code=SUMMER2024DISCOUNT&key=product-12345-blue-large&token=${TOKEN}&secret={data.secret}",
        &format!("commit {hash} /commit/{hash} /orders/{id} /invite/{id} ?id={id}"),
        &format!(r#"{{"key":"{id}","code":"{hash}","tokenId":"{id}"}}"#),
        r#"{"password":"Enter your password","token":null,"csrf":"invalid_or_missing_token","token":1.2345678e10}"#,
        r#"{"token_type":"Bearer","token_url":"https://a.test/oauth2/v1/token","credentials":"same-origin"}"#,
        "token: 2026-01-01T10:00:00Z, secret: /run/secrets/db1, token = base64Encode(a), token: answer.data.token",
        "Bearer authentication, Bearer YOUR_API_KEY, Basic settings, Basic Plan2024",
        "monkeyJumpHeight.x.y eyJwYWdlIjoyfQ.json sk-circle-bounce-animation-2 npm_package_dependencies_react",
        "Begins with -----BEGIN OPENSSH PRIVATE KEY----- or so",
        r#"<meta name="viewport" content="width=device-width,initial-scale=1"><input name="token" value="">"#,
        "We use cookies. Cookie: theme=dark; lang=en-GB",
        "/_next/static/chunks/app/verify/page-3f9a2b7c1d4e5f6a.js",
        "git@example.test:a/b.git http://a.test:80/@ada",
    ] {
        assert_eq!(redact(text), text);
    }
}

#[test]
fn a_known_secret_keeps_its_label_and_does_not_break_a_token_up() {
    let mut redactor = Redactor::default();
    redactor.add(&opaque(), "${KEY}");
    redactor.add("user-7", "${USER}");
    assert_eq!(redactor.redact(&format!("?token={} {}", opaque(), jwt())), "?token=${KEY} [secret]");
    assert_eq!(Redactor::default().found_in(&jwt()), [""; 0]);
}

#[test]
fn a_token_that_one_text_names_is_masked_in_another() {
    let mut redactor = Redactor::default();
    redactor.learn_from([format!("/me?access_token={}&token=plainword", opaque()).as_str()]);
    assert_eq!(redactor.redact(&format!("got {} plainword", opaque())), "got [token] plainword");
}

/// A search that went over the rest of the text for each name would not end within a test run.
#[test]
fn a_page_full_of_names_is_searched_once() {
    for piece in ["token:", "session=", "cookie:a=b;", "key", "<input \"", "eyJhbGciOiJI", "://a:", "%25"] {
        assert!(!redact(&piece.repeat(200_000 / piece.len())).is_empty());
    }
}

fn pieces() -> impl Strategy<Value = String> {
    let words = [
        "token",
        "cookie",
        "?code",
        "&",
        "=",
        ":",
        " ",
        "\"",
        "'",
        "\\",
        "\n",
        "%22",
        "%",
        "&quot;",
        "é",
        "…",
        ",",
        "12345678",
        "Bearer ",
        "://a:",
        "@",
        "<input name=csrf value=",
        ">",
        "u00",
        "n",
    ];
    let all: Vec<_> = words.map(str::to_owned).into_iter().chain([opaque(), jwt()]).collect();
    prop::collection::vec(prop::sample::select(all), 0..12).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, ..crate::seeded() })]
    #[test]
    fn json_stays_valid_and_loses_its_jwts(key in pieces(), text in pieces()) {
        let inner = json!({&key: text, "token": 12345678901234567_u64}).to_string();
        let clean = redact(&json!({key: [text, inner], "secret": 1.5e300}).to_string());
        prop_assert!(serde_json::from_str::<Json>(&clean).is_ok(), "{clean}");
        prop_assert!(!clean.contains(&jwt()), "{clean}");
    }
}
