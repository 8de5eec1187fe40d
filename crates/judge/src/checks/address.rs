//! Comparing addresses, and telling a sign-in page.

use percent_encoding::percent_decode_str;
use url::Url;

/// Whether `url` is the address that `expected` describes, for an app at `base`.
///
/// A path is compared with the pathname alone. The query and the fragment count only where `expected` has one.
/// `*`, `:id` and `[id]` stand for any one segment, and `**` for any number.
pub fn matches(expected: &str, url: &str, base: &str) -> bool {
    let Ok(actual) = Url::parse(url) else { return false };
    let (expected, fragment) = split_off(expected.trim(), '#');
    let (expected, query) = split_off(expected, '?');
    let path_matches = match expected.split_once("://") {
        Some(_) => Url::parse(expected)
            .is_ok_and(|wanted| wanted.origin() == actual.origin() && same_path(wanted.path(), actual.path())),
        None if expected.is_empty() => fragment.or(query).is_some(),
        None => {
            let below_base = Url::parse(base).map(|base| format!("{}/{expected}", base.path()));
            let is_route = base.ends_with(".html") && same_path(expected, actual.fragment().unwrap_or_default());
            is_route
                || same_path(expected, actual.path())
                || below_base.is_ok_and(|path| same_path(&path, actual.path()))
        }
    };
    let has_parameter = |(name, value): (_, std::borrow::Cow<'_, str>)| {
        actual.query_pairs().any(|pair| pair.0 == name && glob(&value, &pair.1))
    };
    path_matches
        && query.is_none_or(|query| url::form_urlencoded::parse(query.as_bytes()).all(has_parameter))
        && fragment.is_none_or(|fragment| same_path(fragment, actual.fragment().unwrap_or_default()))
}

fn split_off(text: &str, mark: char) -> (&str, Option<&str>) {
    text.split_once(mark).map_or((text, None), |(before, after)| (before, Some(after)))
}

fn same_path(pattern: &str, path: &str) -> bool {
    let segments = |path: &str| -> Vec<String> {
        path.split('/')
            .filter(|part| !part.is_empty())
            .map(|part| percent_decode_str(part).decode_utf8_lossy().into_owned())
            .collect()
    };
    let is_placeholder = |part: &str| {
        part.starts_with(':')
            || part.starts_with('[') && part.ends_with(']')
            || part.starts_with('{') && part.ends_with('}')
    };
    wildcard(
        &segments(pattern),
        &segments(path),
        |part| part == "**",
        |wanted, found| is_placeholder(wanted) || glob(wanted, found),
    )
}

fn glob(pattern: &str, text: &str) -> bool {
    wildcard(&pattern.chars().collect::<Vec<_>>(), &text.chars().collect::<Vec<_>>(), |c| *c == '*', char::eq)
}

/// Matches item by item, where a wild item of `pattern` takes any number of items.
fn wildcard<T>(pattern: &[T], items: &[T], is_wild: impl Fn(&T) -> bool, fits: impl Fn(&T, &T) -> bool) -> bool {
    let (mut at, mut taken, mut retry) = (0, 0, None);
    while taken < items.len() {
        match (pattern.get(at), retry) {
            (Some(wild), _) if is_wild(wild) => (at, retry) = (at + 1, Some((at + 1, taken))),
            (Some(wanted), _) if fits(wanted, &items[taken]) => (at, taken) = (at + 1, taken + 1),
            (_, Some((after_wild, from))) => (at, taken, retry) = (after_wild, from + 1, Some((after_wild, from + 1))),
            (_, None) => return false,
        }
    }
    pattern[at..].iter().all(is_wild)
}

/// `scheme://host:port`.
pub fn origin(url: &str) -> Option<String> {
    let url = Url::parse(url).ok()?;
    // Desktop apps serve their pages from files, or under a scheme of their own.
    Some(if url.origin().is_tuple() {
        url.origin().ascii_serialization()
    } else {
        format!("{}://{}", url.scheme(), url.host_str().unwrap_or_default())
    })
}

/// The base URL of an app that starts on `url`: that file if it is one, or else its origin.
pub fn base_of(url: &str) -> String {
    let page = url.split(['?', '#']).next().unwrap_or(url);
    origin(url).filter(|_| url.starts_with("http") || !page.ends_with(".html")).unwrap_or_else(|| page.to_owned())
}

/// `url` for a message: without the origin if that is the one of `base`.
pub fn short<'u>(url: &'u str, base: &str) -> &'u str {
    origin(base).and_then(|origin| url.strip_prefix(&origin)).filter(|rest| rest.starts_with('/')).unwrap_or(url)
}

/// Whether the path of `url`, or the route in its fragment, is that of a sign-in page.
pub fn is_login(url: &str) -> bool {
    let Ok(url) = Url::parse(url) else { return false };
    let route = format!("{}/{}", url.path(), url.fragment().unwrap_or_default().split('?').next().unwrap_or_default());
    let last =
        route.rsplit('/').find(|part| !part.is_empty()).unwrap_or_default().to_lowercase().replace(['-', '_'], "");
    ["login", "signin", "logon", "wplogin", "connexion", "anmelden"]
        .contains(&last.split('.').next().unwrap_or_default())
}

/// Whether two addresses name different pages.
pub fn is_elsewhere(asked: &str, landed: &str) -> bool {
    let route = |url: &str| {
        let url = Url::parse(url).ok()?;
        Some((
            url.path().trim_end_matches('/').to_owned(),
            url.fragment().filter(|route| route.starts_with('/') && route.len() > 1).map(str::to_owned),
        ))
    };
    route(asked) != route(landed)
}

/// Whether asking for `asked` ended on a sign-in page instead.
pub fn led_to_login(asked: &str, landed: &str, has_login_form: bool) -> bool {
    !is_login(asked) && is_elsewhere(asked, landed) && (is_login(landed) || has_login_form)
}

/// Whether a signed-in visit to `asked` shows that the session has expired.
///
/// Apps send a visitor without a session to their sign-in page, show its form in place, or go to their front page.
pub fn shows_expired_session(asked: &str, landed: &str, base: &str, has_login_form: bool) -> bool {
    let sent_home = is_elsewhere(asked, landed) && !is_elsewhere(base, landed);
    !is_login(asked) && (is_login(landed) || has_login_form || sent_home)
}

/// `assert_url`: fails unless `url` [`matches()`].
pub fn check(expected: &str, url: String, base: &str) -> crate::Checked {
    let finding = super::failed("the address is another", &url).expected(expected);
    if matches(expected, &url, base) { Ok(()) } else { Err(finding.into()) }
}

/// Whether the page that a visit to `asked` ended on is still the app's. A redirect to `www` or to HTTPS is; one to
/// a sign-in service is not.
pub fn stays_in_app(asked: &str, landed: &str, base: &str) -> bool {
    !is_elsewhere(asked, landed) || asked.trim_end_matches('/') == base && !is_login(landed)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const BASE: &str = "http://shop.test";

    #[test]
    fn a_path_is_compared_with_the_pathname_alone() {
        let cases = [
            ("/cart", "/cart/?x=1#top", true),
            ("/cart", "/login?next=/cart", false),
            ("/cart", "/cart/7", false),
            ("/cart", "/old/cart", false),
            ("/", "/login", false),
            ("/café", "/caf%C3%A9", true),
            ("/orders/*", "/orders/7", true),
            ("/orders/:id", "/orders", false),
            ("/orders/**/edit", "/orders/7/lines/edit", true),
            ("/find?q=a b", "/find?page=2&q=a+b", true),
            ("/find?q=a", "/find?q=b", false),
            ("/#/cart", "/#/cart", true),
            ("#import", "/#export", false),
            ("http://shop.test/cart", "/cart?x", true),
            ("http://other.test/cart", "/cart", false),
            ("", "/", false),
        ];
        for (expected, path, wanted) in cases {
            assert_eq!(matches(expected, &format!("{BASE}{path}"), BASE), wanted, "{expected} on {path}");
        }
        assert!(matches("/cart", "http://shop.test/app/cart", "http://shop.test/app"));
    }

    #[test]
    fn a_lost_session_is_told_from_an_ordinary_redirect() {
        let expired = |asked: &str, landed: &str| {
            shows_expired_session(&format!("{BASE}{asked}"), &format!("{BASE}{landed}"), BASE, false)
        };
        assert!(
            expired("/account", "/users/sign_in?next=/account")
                && expired("/account", "/")
                && expired("/#/cart", "/#/login")
        );
        assert!(
            !expired("/account", "/account/profile")
                && !expired("/", "/")
                && !expired("/login", "/")
                && !expired("/a", "/login/history")
        );
    }

    proptest! {
        #![proptest_config(crate::fixtures::seeded())]
        #[test]
        fn without_wildcards_only_the_same_path_matches(a in "(/[ab]{1,2}){1,3}", b in "(/[ab]{1,2}){1,3}") {
            prop_assert_eq!(matches(&a, &format!("{BASE}{b}"), BASE), a == b);
        }
    }

    #[test]
    fn a_redirect_stays_in_the_app_unless_it_goes_to_another_page_or_a_sign_in_service() {
        let stays = |asked, landed| stays_in_app(asked, landed, "http://a.test");
        assert!(stays("http://a.test/x", "https://www.a.test/x") && stays("http://a.test/", "https://b.test/home"));
        assert!(!stays("http://a.test/x", "https://b.test/y") && !stays("http://a.test/", "https://id.test/login"));
    }
}
