use crate::checks::address::*;

const BASE: &str = "http://a.test";

fn at(path: &str) -> String {
    format!("{BASE}{path}")
}

#[test]
fn only_a_whole_placeholder_or_a_star_stands_for_other_text() {
    for (expected, path, wanted) in [
        ("/o/:id", "/o/7", true),
        ("/o/[id]", "/o/7", true),
        ("/o/{id}", "/o/7", true),
        ("/o/[id", "/o/7", false),
        ("/o/id]", "/o/7", false),
        ("/o/{id", "/o/7", false),
        ("/o/id}", "/o/7", false),
        ("/a*b", "/ab", true),
        ("/a*bc", "/abbc", true),
        ("/a*bc", "/abcc", false),
        ("/*ab", "/xb", false),
        ("/**/a/b", "/a/a/c/b", false),
    ] {
        assert_eq!(matches(expected, &at(path), BASE), wanted, "{expected} on {path}");
    }
}

#[test]
fn the_fragment_is_a_route_only_in_an_app_of_one_file() {
    assert!(matches("/cart", "file:///app/index.html#/cart", "file:///app/index.html"));
    assert!(!matches("/cart", &at("/#/cart"), BASE));
}

#[test]
fn origins_and_bases() {
    assert_eq!(
        ["http://a.test:81/x", "app://main/x"].map(|url| origin(url).unwrap()),
        ["http://a.test:81", "app://main"]
    );
    let urls = ["http://a.test/x.html?y", "file:///app/x.html#/y", "app://main/x"];
    assert_eq!(urls.map(base_of), [BASE, "file:///app/x.html", "app://main"]);
    assert_eq!(["http://a.test/x", "http://a.test:81/x"].map(|url| short(url, BASE)), ["/x", "http://a.test:81/x"]);
}

#[test]
fn only_a_route_in_the_fragment_makes_another_page() {
    assert_eq!(
        ["/a#/b", "/a#/", "/a#top", "/a/"].map(|path| is_elsewhere(&at("/a"), &at(path))),
        [true, false, false, false]
    );
}

#[test]
fn a_sign_in_page_counts_only_in_place_of_another() {
    for (asked, landed, has_form, wanted) in [
        ("/account", "/login", false, true),
        ("/account", "/welcome", true, true),
        ("/account", "/welcome", false, false),
        ("/account", "/account", true, false),
        ("/login", "/users/sign_in", true, false),
    ] {
        assert_eq!(led_to_login(&at(asked), &at(landed), has_form), wanted, "{asked} to {landed}");
    }
}
