use super::Conclusion::{Dropped, Error, Guess};
use super::*;
use crate::explore::Dictation;

#[test]
fn a_models_flow_must_act_and_check_and_only_an_error_is_held_against_the_site() {
    let (map, literal, mut told) = (map_of(&["/"]), Literal::default(), String::new());
    let mut expect = |expected, case: &str, actions: &[&str], mut site: Replay| {
        let dictated = |action: &&str| {
            let target = if *action == "fill" { "Title" } else { "Add note" };
            json!({"action": action, "target": target, "value": if *action == "open" { "/new" } else { "Milk" }})
        };
        let dictated_steps: Vec<_> = serde_json::from_value(actions.iter().map(dictated).collect()).unwrap();
        let outcome =
            done(Dictation::rehearse(&mut site, (facts(&map), &literal), ("Add", "It shows"), &dictated_steps));
        assert_eq!(conclusion(outcome.proposal.as_ref()), expected, "{case}: {outcome:?}");
        told += &format!("{case}: {}\n", outcome.proposal.as_ref().map(describe).or(outcome.dropped).unwrap());
    };
    let whole = ["open", "fill", "click", "assert_text"];
    expect(Guess, "holds", &whole, notes());
    expect(Guess, "only fills", &["open", "fill", "open", "assert_text"], notes());
    expect(Guess, "only writes", &["click", "assert_text"], notes().on("open /", [new_note("")]));
    expect(Dropped, "only looks", &["open", "assert_text"], notes());
    expect(Dropped, "checks nothing", &whole[..3], notes());
    expect(Dropped, "has an unknown action", &["open", "hover"], notes());
    expect(
        Dropped,
        "guesses wrong",
        &whole,
        notes().on("assert_text", [at("/", "").stopped_by(Rule::CheckFailed, "")]),
    );
    expect(
        Error,
        "meets an error",
        &whole,
        notes().on("click", [at("/", "").throwing().stopped_by(Rule::UncaughtError, "")]),
    );
    insta::assert_snapshot!(told);
}
