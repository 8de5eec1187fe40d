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
    let second = |sight| notes().on("assert_text", [list("Milk"), sight]);
    let missing = |text| list(text).halted(Rule::CheckFailed, ITEM);
    expect(Sound, "holds", notes());
    expect(Sound, "shows only the latest", notes().on("open /notes", [list(ITEM)]));
    expect(Sound, "held on old data", second(missing("Milk")));
    expect(Sound, "cuts the text short", second(missing("Milk…")));
    expect(Sound, "turns the text down", second(missing("Milk").after("POST", 422)));
    expect(Sound, "fails on another check", second(list("Milk").halted(Rule::CheckFailed, "Saved")));
    expect(Error, "throws the second time", second(list(ITEM).throwing()));
    expect(Error, "throws the first time", notes().on("assert_text", [list("Milk").throwing(), list(ITEM)]));
    expect(Sound, "never holds", notes().on("assert_text", [missing("Notes")]));
    insta::assert_snapshot!(told);
}
