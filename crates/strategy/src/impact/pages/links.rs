//! The links that outlive a deleted page.

use super::{Page, Role};
use crate::impact::imports::Sources;
use crate::impact::kind::Kind;
use crate::path::{join, parent};
use crate::pattern;

/// How many addresses of one page are tried.
const MAX_LINKS: usize = 3;

/// An address that a source file leads to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LinkTo {
    /// The file that has the link.
    pub from: String,
    /// The path, with `1` for each value that the code puts in.
    pub address: String,
}

/// The links to `gone` that none of the `remaining` pages takes over. A redirect may, which only the server knows.
pub fn left_to(gone: &Page, remaining: &[Page], sources: &Sources) -> Vec<LinkTo> {
    let shows = |page: &Page, address: &str| page.role == Role::Page && page.shows_at(address);
    let mut links: Vec<LinkTo> = Vec::new();
    for (file, text) in sources.files().filter(|(file, _)| Kind::of(file).is_ui()) {
        let own = remaining.iter().find(|page| page.file == file && file.ends_with(".html"));
        for address in addresses(text).filter_map(|written| path(written, own)) {
            let is_left = shows(gone, &address) && !remaining.iter().any(|page| shows(page, &address));
            if is_left && links.len() < MAX_LINKS && links.iter().all(|link| link.address != address) {
                links.push(LinkTo { from: file.to_owned(), address });
            }
        }
    }
    links
}

/// What `text` gives to a link, a menu entry or a router, outside comments.
fn addresses(text: &str) -> impl Iterator<Item = &str> {
    let link = pattern!(
        r#"(?x-u)
        \b (?: (?:href|to) \s*[=:]\s* (?:\{\s*|")? | (?:push|goto|navigate|navigateTo|redirect) \(\s* )
        ["'`] (?u:([^"'`\n]+))"#
    );
    let found = link.captures_iter(text).filter_map(|found| found.get(1));
    found.filter(|found| !crate::impact::imports::is_commented_out(text, found.start())).map(|found| found.as_str())
}

/// The path that `written` leads to. A relative one is known only in an HTML `page`.
fn path(written: &str, page: Option<&Page>) -> Option<String> {
    let filled = pattern!(r"\$?\{[^{}]*\}").replace_all(written, "1");
    let path = filled.split(['?', '#']).next().filter(|path| !path.is_empty())?;
    match page {
        _ if path.starts_with("//") || path.contains([':', '{', '}']) => None,
        _ if path.starts_with('/') => Some(path.to_owned()),
        Some(page) => Some(format!("/{}", join(parent(&page.route), path))),
        None => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::sources;
    use crate::impact::pages::of_app;

    fn left(gone: &str, others: &[(&str, &str)]) -> Vec<String> {
        let sources = sources(&[&[(gone, "")], others].concat());
        let (gone, remaining): (Vec<_>, _) = of_app(&sources, "", "").into_iter().partition(|page| page.file == gone);
        left_to(&gone[0], &remaining, &sources).into_iter().map(|link| link.address).collect()
    }

    #[test]
    fn links_menus_and_routers_lead_to_a_page() {
        for code in [
            r#"<Link href="/about#team">"#,
            "<NavLink to={'/about?a=1'}>",
            r#"<NuxtLink :to="'/about'">"#,
            "const menu = [{ href: '/about' }]",
            "router.push('/about'); redirect('/about')",
        ] {
            assert_eq!(left("app/about/page.tsx", &[("app/Nav.tsx", code)]), ["/about"], "{code}");
        }
        assert_eq!(left("app/blog/[slug]/page.tsx", &[("app/Nav.tsx", "<a href={`/blog/${it.id}`}>")]), ["/blog/1"]);
        assert_eq!(left("help/old.html", &[("help/index.html", r#"<a href="./old.html">"#)]), ["/help/old.html"]);
    }

    #[test]
    fn other_pages_other_sites_and_comments_are_no_links_to_it() {
        for code in [
            r#"<a href="/about-us"><a href="/about/team"><a href="about">"#,
            r#"<a href="https://b.test/about"><a href="//about">"#,
            r#"// <a href="/about">"#,
            r#"{/* <a href="/about"> */}"#,
        ] {
            assert_eq!(left("app/about/page.tsx", &[("app/Nav.tsx", code)]), [""; 0], "{code}");
        }
        let moved = [("app/Nav.tsx", r#"<a href="/about">"#), ("app/(site)/about/page.tsx", "")];
        assert_eq!(left("app/about/page.tsx", &moved), [""; 0]);
    }
}
