use proptest::prelude::*;

use super::*;
use crate::flow::{self, NoIncludes};
use crate::input::Source;

fn parse(id: &str, yaml: &str, config: &Config) -> Flow {
    let parsed = flow::parse(id, &Source::new(format!("{id}.yaml"), yaml), config, &NoIncludes);
    parsed.value.unwrap_or_else(|| panic!("{:?}", parsed.problems))
}

fn export(yaml: &str, options: &SpecOptions) -> Spec {
    playwright_spec(&parse("orders/save", yaml, &options.config), options)
}

#[test]
fn a_spec_reads_like_its_flow() {
    let config = Source::new("c", "credentials: {username: ada, password: hunter2-of-ada}\nallow: [broken-image]");
    let config = Config::parse(&config).value.unwrap();
    let login = "steps: [{action: fill, target: Name, value: '{credentials.username}'},
        {action: fill, target: Key, value: '{credentials.password}'}, {action: press, key: Enter}]";
    let options = SpecOptions {
        selectors: SelectorStrategy::Strict,
        base_url: Some("http://localhost:3000".into()),
        component: Some("OrderForm".into()),
        location: Some("src/OrderForm.tsx".into()),
        generated_at: Some("2026-03-03T10:30:00Z".into()),
        project_root: Some("../..".into()),
        helpers: Some("./helpers".into()),
        login: Some(parse("_shared/login", login, &config)),
        config,
        ..SpecOptions::default()
    };
    let flow = r#"
name: Save an order
requires_auth: true
steps:
  - {action: open, url: "{base_url}/orders"}
  - {action: fill, target: Title, value: "Order {session_id}", within: form}
  - {action: click, target: Save, timeout: 9s, allow_browser_errors: [ResizeObserver]}
  - {action: dialog, expected: "Sure?"}
  - {action: assert, selector: .spinner, expect: absent, screenshot: saved}
  - {action: read_back, command: "orders --key ${SHOP_KEY}", expect: [{path: "$[*]", count_of: tr}]}
  - {action: llm-check, criteria: The table is tidy}
expected_user_effects:
  - {kind: network_request, value: "POST {base_url}/api/orders returned 2xx"}
  - {kind: dom_state_change, text: "Order {session_id}", selector: table}
"#;
    insta::assert_snapshot!(export(flow, &options).text);
}

#[test]
fn what_needs_a_judge_or_cannot_be_read_ends_the_test_as_fixme() {
    for (yaml, count) in [
        ("steps: [{action: llm-check, criteria: tidy, severity: warning}]", 1),
        ("steps: [{action: llm-wait, checkpoints: [done]}, {action: click, target: Later}]", 2),
        ("steps: [{action: read_back, http: /, shown: [{id: a, path: $.a, what: the sum}]}]", 1),
        ("steps: [{action: open, url: /}]\neffects: [{kind: url_change, value: it feels right}]", 1),
        ("steps: [{action: open, url: /}]\nrequires_auth: true", 1),
        ("steps: [{action: open, url: /}]", 0),
    ] {
        let spec = export(yaml, &SpecOptions::default());
        assert_eq!((spec.unexported.len(), spec.text.contains("test.fixme(")), (count, count > 0), "{yaml}");
        assert!(!spec.text.contains("Later"));
    }
}

#[test]
fn written_secrets_become_variables() {
    let mut options = SpecOptions { base_url: Some("http://ada:in-the-url@shop.test".into()), ..Default::default() };
    options.secrets.add("seen-in-a-run", "[password]");
    let flow = "steps:
  - {action: fill, target: Password, value: first-one}
  - {action: type, target: '#new_pwd', value: 'second-one{session_id}'}
  - {action: fill, target: PIN, value: '917'}
  - {action: fill, target: Key, value: seen-in-a-run}
  - {action: fill, target: Password, value: ''}
  - {action: assert_text, expected: 'You typed first-one'}
  - {action: read_back, http: /, headers: {Authorization: Bearer abc123}, expect: [{path: $.a, equals: [first-one]}]}";
    let spec = export(flow, &options);
    for secret in ["first-one", "second-one", "917", "seen-in-a-run", "abc123", "in-the-url"] {
        assert!(!spec.text.contains(secret), "{secret}");
    }
    let names: Vec<_> = spec.env.iter().map(|name| name.trim_start_matches("UIPROOF_ORDERS_SAVE_")).collect();
    assert_eq!(names, ["HEADER", "PASSWORD", "PASSWORD_2", "PASSWORD_3", "SECRET"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, ..crate::seeded() })]
    #[test]
    fn no_text_ends_the_header_or_adds_a_line(text in "x[*/\"'`\\\\$\n\r\u{2028}@ ]{0,12}") {
        let spec = |text: &str| {
            let quoted = string(text);
            let yaml = format!("name: {quoted}\nsteps: [{{action: click, target: {quoted}}}, {{action: llm-check, criteria: {quoted}}}]");
            let helpers = Some("./helpers".into());
            export(&yaml, &SpecOptions { location: Some(text.into()), helpers, ..SpecOptions::default() })
        };
        let (odd, plain) = (spec(&text), spec("x"));
        let lines = |spec: &Spec| spec.text.split(['\n', '\r', '\u{2028}']).count();
        prop_assert_eq!(lines(&odd), lines(&plain));
        prop_assert!(odd.text.splitn(3, "*/").nth(2).unwrap().starts_with("\nimport "));
        let call = odd.text.split_once("click(ui, ").unwrap().1.split_once("));\n").unwrap().0;
        prop_assert_eq!(serde_json::from_str::<String>(call).unwrap(), text);
    }

    #[test]
    fn a_password_is_nowhere_in_the_spec(password in "Zq[a-z'\"\\\\ &]{3,10}Z") {
        let quoted = string(&password);
        let yaml = format!("name: {quoted}\ndata: {{p: {quoted}}}\nsteps: [{{action: fill, target: Password, value: '{{data.p}}'}},
            {{action: eval, js: 'f({{data.p}})'}}, {{action: read_back, command: 'x {{data.p}}', expect: [{{path: $, contains: {quoted}}}]}}]");
        prop_assert!(!export(&yaml, &SpecOptions::default()).text.contains("Zq"));
    }
}
