//! Matching the routes of an app against the pages that flows open.

use percent_encoding::percent_decode_str;
use uiproof_core::flow::Flow;

/// The path of the first page that `flow` opens, with a route in the fragment counted as part of it.
pub(crate) fn entry_path(flow: &Flow) -> String {
    path_of(&flow.opened().next().map(|url| url.unbound()).unwrap_or_default())
}

/// The paths of all the pages that `flow` opens. One that opens none starts on the front page.
pub fn opened_paths(flow: &Flow) -> Vec<String> {
    [entry_path(flow)].into_iter().chain(flow.opened().skip(1).map(|url| path_of(&url.unbound()))).collect()
}

/// The path of an address, with a route in the fragment counted as part of it.
pub fn path_of(url: &str) -> String {
    let path = match url.split_once("://") {
        Some((_, rest)) if !url.starts_with(['/', '{']) => rest.find('/').map_or("", |at| &rest[at..]),
        _ => url.trim_start_matches("{base_url}"),
    };
    let path = path.replace("#/", "/");
    format!("/{}", path.split(['?', '#']).next().unwrap_or_default().trim_start_matches('/'))
}

/// `path` without its percent escapes.
pub fn decoded(path: &str) -> String {
    percent_decode_str(path).decode_utf8_lossy().into_owned()
}

/// Whether `path` is `route` or lies below it, by whole segments. `:id` and `[id]` match any one segment.
///
/// The route `/` means the front page alone: as a prefix it would match everything.
pub(crate) fn covers(route: &str, path: &str) -> bool {
    let segments =
        |path: &str| -> Vec<String> { path.split('/').filter(|part| !part.is_empty()).map(decoded).collect() };
    let (route, path) = (segments(route.split('?').next().unwrap_or_default()), segments(path));
    let fits = |(wanted, found): (&String, &String)| wanted == found || wanted.starts_with([':', '[', '{', '*']);
    route.is_empty() == path.is_empty() && route.len() <= path.len() && route.iter().zip(&path).all(fits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn routes_match_by_whole_segments() {
        for (route, path) in
            [("/orders", "/orders/7"), ("/orders/:id", "/orders/7/edit"), ("/[team]/x", "/a/x"), ("/", "/")]
        {
            assert!(covers(route, path), "{route}");
        }
        for (route, path) in
            [("/orders", "/orders-old"), ("/orders/:id", "/orders"), ("/", "/orders"), ("/orders", "/")]
        {
            assert!(!covers(route, path), "{route}");
        }
    }

    #[test]
    fn an_address_in_the_query_is_not_the_page() {
        assert_eq!(["/login?next=http://a.test/cart", "http://a.test/cart"].map(path_of), ["/login", "/cart"]);
    }
}
