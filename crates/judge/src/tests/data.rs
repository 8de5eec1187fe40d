use serde_json::json;

use super::letter;
use crate::checks::field::holds;
use crate::fixtures::checked;
use crate::values::shown::text_shows;

fn outcome(check: &str, texts: &[&str]) -> char {
    let data = json!({
        "one": [2], "lists": [[1, 2]], "names": ["a", "b", "c"], "none": [], "on": true, "n": 2, "price": 2.0,
        "id": 9_007_199_254_740_993_u64, "deep": {"list": [1, 2]},
    });
    letter(checked(&data, check, texts))
}

#[test]
fn a_selection_counts_its_values_and_a_path_to_a_list_its_items() {
    for (check, wanted) in [
        ("path: '$.lists[0]', count: 2", 'h'),
        ("path: '$.lists[*]', count: 2", 'w'),
        ("path: '$.lists[0:1]', count: 2", 'w'),
        ("path: '$..list', count: 2", 'w'),
        ("path: '$.one[*]', equals: [2]", 'h'),
        ("path: '$.one[*]', equals: [3]", 'w'),
        ("path: $.n, equals: [2]", 'w'),
    ] {
        assert_eq!(outcome(check, &[]), wanted, "{check}");
    }
}

#[test]
fn a_scalar_is_compared_in_the_type_of_the_data() {
    for (check, wanted) in [
        ("path: $.on, equals: 'True'", 'h'),
        ("path: $.on, equals: 'false'", 'w'),
        ("path: $.n, equals: 2", 'h'),
        ("path: $.n, equals: 2.0", 'h'),
        ("path: $.n, equals: 3", 'w'),
        ("path: $.price, equals: 2", 'h'),
        ("path: $.id, equals: 9007199254740993", 'h'),
        ("path: $.id, equals: 9007199254740992", 'w'),
    ] {
        assert_eq!(outcome(check, &[]), wanted, "{check}");
    }
}

#[test]
fn the_screen_agrees_only_in_full() {
    for (check, texts, wanted) in [
        ("path: '$.one[*]', count_of: li", &["x", "y"][..], 'w'),
        ("path: $.n, count_of: li", &["x", "?"], 'u'),
        ("path: $.n, count_of: li", &["x", "y", "?"], 'h'),
        ("path: $.n, count_of: li", &["x", "y", "z", "?"], 'w'),
        ("path: $.n, text_of: b", &[], 'm'),
        ("path: $.n, text_of: b", &["2", "2 items"], 'h'),
        ("path: $.n, text_of: b", &["2", "3"], 'w'),
        ("path: $.names, text_of: li", &["a", "b"], 'w'),
        ("path: $.none, text_of: li", &["a"], 'w'),
    ] {
        assert_eq!(outcome(check, texts), wanted, "{check} on {texts:?}");
    }
}

#[test]
fn a_text_shows_a_value_and_not_its_neighbour() {
    for (text, value, wanted) in [
        ("9007199254740993", json!(9_007_199_254_740_993_u64), true),
        ("9007199254740992", json!(9_007_199_254_740_993_u64), false),
        ("9,007,199,254,740,992", json!(1_u64 << 53), true),
        ("1,234", json!(1234), true),
        ("$1,234.50", json!("1234.5"), true),
        ("$0.50", json!("0.5"), true),
        ("1,234", json!("1234"), true),
        ("7", json!("007"), false),
        ("1,234,567,890,123,456", json!("1234567890123456"), false),
        ("inf", json!("inf"), true),
        ("is true", json!(true), true),
        ("is false", json!(true), false),
        ("東京都", json!("東京"), true),
        ("anything", json!(""), false),
        ("null", json!(null), false),
        ("1.24", json!(1.234), false),
        ("1.2", json!(1.23), false),
        ("-0", json!(0), true),
        ("(5", json!(-5), false),
        ("5)", json!(-5), false),
        ("1234,567", json!(1_234_567), false),
        ("0,123", json!(123), false),
        ("1,2,345", json!(12_345), false),
    ] {
        assert_eq!(text_shows(text, &value), wanted, "{value} in {text}");
    }
}

#[test]
fn a_field_may_add_marks_but_drop_only_those_of_a_number() {
    for (typed, value, wanted) in [
        ("a-b", "A B", false),
        ("a-b", "A/B", true),
        ("a b", "AB", true),
        ("(555) 1234", "5551234", true),
        ("007", "0-0-7", true),
        ("1.5", "1-5", false),
        ("ab", "a-c", false),
    ] {
        assert_eq!(holds(typed, value), wanted, "{typed} as {value}");
    }
}
