use super::Conclusion::{Error, Sound};
use super::*;

#[test]
fn the_literal_flow_keeps_data_of_its_own_unless_that_is_what_broke_it() {
    let mut told = String::new();
    let mut expect = |expected, case: &str, site| {
        let Literal { proposal, obstacle, item, .. } = study_of(site);
        assert_eq!(conclusion(Some(&proposal)), expected, "{case}");
        let places = item.map(|item| item.places.into_iter().map(|(address, _)| address).collect::<Vec<_>>());
        told += &format!("{case}: {}\n", describe(&proposal));
        told += &format!("  listed on {places:?}, may not repeat: {}, {obstacle:?}\n", proposal.may_not_repeat);
    };
    let list = |text: &str| at("/notes", text).after("POST", 303);
    let second = |observation| notes().on("assert_text", [list("Milk"), observation]);
    let missing = |text| list(text).stopped_by(Rule::CheckFailed, ITEM);
    expect(Sound, "holds", notes());
    expect(Sound, "shows only the latest", notes().on("open /notes", [list(ITEM)]));
    expect(Sound, "held on old data", second(missing("Milk")));
    expect(Sound, "cuts the text short", second(missing("Milk…")));
    expect(Sound, "turns the text down", second(missing("Milk").after("POST", 422)));
    expect(Sound, "fails on another check", second(list("Milk").stopped_by(Rule::CheckFailed, "Saved")));
    expect(Error, "throws the second time", second(list(ITEM).throwing()));
    expect(Error, "throws the first time", notes().on("assert_text", [list("Milk").throwing(), list(ITEM)]));
    expect(Sound, "never holds", notes().on("assert_text", [missing("Notes")]));
    insta::assert_snapshot!(told);
}

fn script(steps: &Json) -> Script {
    Script { steps: serde_json::from_value(steps.clone()).unwrap(), ..Script::default() }
}

#[test]
fn every_later_mention_of_the_item_gets_its_tag_so_that_none_holds_on_old_data() {
    let mut written = script(&json!([
        {"action": "open", "url": "/new"},
        {"action": "fill", "target": "Folder", "value": "Home"},
        {"action": "fill", "target": "Title", "value": "ck"},
        {"action": "click", "target": "Add snack"},
        {"action": "click", "target": "ck"},
        {"action": "click", "target": "li:has-text(\"ck\")"},
        {"action": "assert_text", "expected": "Added ck"},
        {"action": "assert_text", "expected": "Go back to the ckeditor"},
    ]));
    written.keys.insert("expected_user_effects".into(), json!([{"kind": "click", "value": "ck shows"}]));
    written.keys.insert("viewport".into(), json!("mobile"));
    let form =
        |folder, title| at("/new", "").has(&[field("Folder", folder), field("Title", title), submit("Add snack")]);
    let mut site = Replay::default().on("open /new", [form("", "")]).on("fill Folder", [form("Home", "")]);
    site = site.on("fill Title", [form("Home", "ck"), form("Home", "ck-ux7777")]);
    let literal = studied(&written, site, &["/"]);
    assert_eq!((literal.form.as_ref().unwrap().first_step, literal.keys().len()), (1, 1));
    insta::assert_snapshot!(literal.proposal.flow.to_yaml());
}

#[test]
fn only_free_text_that_is_stored_gets_a_tag() {
    let is_tagged = |input: Json, value: &str, button: &str, writes: bool| {
        let mut input = control("field", "Title", json!({"form": 0, "input": input}));
        input.input.as_mut().unwrap().value = value.to_owned();
        let page = at("/new", "").has(&[input, submit(button)]);
        let sent = page.clone().after(if writes { "POST" } else { "GET" }, 200);
        let site = Replay::default().on("fill", [page]).on("click", [sent]);
        let steps =
            json!([{"action": "fill", "target": "Title", "value": value}, {"action": "click", "target": button}]);
        let literal = studied(&script(&steps), site, &["/"]);
        literal.proposal.flow != script(&steps)
    };
    let text = || json!({"kind": "text"});
    for (button, writes) in [("Add", false), ("Save", false), ("Go", true)] {
        assert!(is_tagged(text(), "Milk", button, writes), "{button}");
    }
    assert!(!is_tagged(text(), "Milk", "Go", false) && !is_tagged(text(), "Milk", "Search", true));
    for value in ["12", "a@b.test", "Milk 7777", "${TITLE}"] {
        assert!(!is_tagged(text(), value, "Add", true), "{value}");
    }
    for input in
        [json!({"kind": "url"}), json!({"kind": "text", "pattern": "."}), json!({"kind": "text", "max_length": 15})]
    {
        assert!(!is_tagged(input.clone(), "Milk", "Add", true), "{input}");
    }
}

#[test]
fn a_literal_flow_that_takes_a_risk_is_not_repeated_by_explorers() {
    let obstacle = |steps: Json| studied(&script(&steps), notes(), &["/"]).obstacle;
    let click = json!({"action": "click", "target": "Delete me"});
    assert_eq!(obstacle(json!([click])).unwrap(), "repeating it needs --allow delete");
    assert_eq!(obstacle(json!([{"action": "fill", "target": "Title", "value": "Delete me"}, click])), None);
}
