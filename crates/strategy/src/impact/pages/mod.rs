//! The pages of an app, and the addresses at which they show.

mod declared;
mod links;

pub use links::{LinkTo, left_to};

use std::collections::BTreeSet;

use crate::impact::imports::{Sources, template_of};
use crate::impact::route::decoded;
use crate::path::{below, join, parent, stem_and_suffix};
use crate::pattern;

/// What a file is to its route.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// The framework shows it at that route.
    Page,
    /// The framework shows it at that route and at all below.
    Layout,
    /// The app's own router seems to show it there. That is a lead, and no proof.
    Declared,
}

/// A file that a route leads to.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Page {
    /// The file.
    pub file: String,
    /// The route, in which `:` stands for one segment and `*` for any number.
    pub route: String,
    /// What the file is to it.
    pub(crate) role: Role,
}

impl Page {
    /// Whether its route fits `path`. That of another page may fit better.
    pub fn shows_at(&self, path: &str) -> bool {
        let path = decoded(path);
        fits(&segments(&self.route), &segments(path.trim_end_matches("/index.html")), self.role == Role::Layout)
    }

    /// The address that opens it, unless that needs a parameter.
    pub fn address(&self) -> Option<&str> {
        (!self.route.contains([':', '*', '{'])).then_some(&self.route)
    }

    /// Its route for a reader, as in `/orders/…/edit`.
    pub fn shown_route(&self) -> String {
        self.route.replace([':', '*'], "…")
    }

    /// Whether it is around every page.
    pub fn is_shell(&self) -> bool {
        self.role == Role::Layout && self.route == "/"
    }
}

fn segments(path: &str) -> Vec<&str> {
    path.split('/').filter(|part| !part.is_empty()).map(|part| part.trim_end_matches(".html")).collect()
}

fn fits(route: &[&str], path: &[&str], may_go_on: bool) -> bool {
    match (route, path) {
        ([], _) => may_go_on || path.is_empty(),
        (["*", rest @ ..], _) => (0..=path.len()).any(|taken| fits(rest, &path[taken..], may_go_on)),
        ([wanted, rest @ ..], [part, beyond @ ..]) => {
            (*wanted == ":" || wanted == part) && fits(rest, beyond, may_go_on)
        }
        (_, []) => false,
    }
}

/// The pages of the app in the folder `root`.
pub fn of_app(sources: &Sources, root: &str, framework: &str) -> Vec<Page> {
    let own = || sources.files().filter_map(|(file, text)| Some((file, below(file, root)?, text)));
    let has_config = |tool: &str| own().any(|(_, name, _)| name.starts_with(&format!("{tool}.config.")));
    let manifest = sources.text(&join(root, "package.json"));
    let uses =
        |tool: &str| framework.starts_with(tool) || has_config(tool) || manifest.contains(&format!("\"{tool}\""));
    // In other apps `pages/` is just a folder.
    let routes_by_file = ["next", "nuxt", "astro"].into_iter().any(uses);
    let templates: BTreeSet<_> = own().filter_map(|(file, ..)| template_of(sources, file)).collect();
    let (mut pages, mut routers) = (Vec::new(), Vec::new());
    for (file, name, text) in own() {
        // A component's template is not served at an address. Only the root component's is around every page.
        let is_served =
            |(route, role): &(String, Role)| !templates.contains(file) || route == "/" && *role == Role::Layout;
        let own = by_file_route(text).or_else(|| by_name(name, text, routes_by_file).filter(is_served));
        pages.extend(own.map(|(route, role)| Page { file: file.to_owned(), route, role }));
        routers.extend(declared::has_routes(file, text).then_some(file));
    }
    pages.extend(declared::pages(sources, &routers));
    pages
}

/// The route that a file of TanStack Router states for itself.
fn by_file_route(text: &str) -> Option<(String, Role)> {
    if pattern!(r"\bconst Route = createRootRoute").is_match(text) {
        return Some(("/".to_owned(), Role::Layout));
    }
    let stated = pattern!(r#"\bcreate(?:Lazy)?FileRoute\(\s*["']([^"']*)"#).captures(text)?;
    let is_pathless = |part: &str| part.starts_with(['_', '(']);
    let role = match stated[1].rsplit('/').next() {
        Some(last) if is_pathless(last) => Role::Declared,
        // It has children, but one that is named `posts_` lies below its address and not inside it.
        _ if text.contains("<Outlet") => Role::Declared,
        _ => Role::Page,
    };
    let parts = stated[1].split('/').filter(|part| !is_pathless(part)).map(|part| part.trim_end_matches('_'));
    Some((route(parts), role))
}

fn route<'a>(segments: impl Iterator<Item = &'a str>) -> String {
    let is_silent = |part: &&str| part.is_empty() || part.starts_with(['(', '@']);
    let plain = segments.filter(|part| !is_silent(part)).map(|part| match part {
        _ if part.contains("[...") || part.starts_with("[[") || part == "$" || part.starts_with('*') => "*",
        _ if part.contains('[') || part.starts_with(['$', ':']) => ":",
        _ => part,
    });
    format!("/{}", plain.collect::<Vec<_>>().join("/"))
}

/// A page or a layout whose folder is its route.
fn in_folder(dir: &str, is_page: bool) -> (String, Role) {
    let role = match is_page {
        // A `@slot` shows only where the layout around it chooses to put it.
        _ if dir.split('/').any(|part| part.starts_with('@')) => Role::Declared,
        // `(.)photo` shows only over another page.
        true if dir.contains("(.") => Role::Declared,
        true => Role::Page,
        // A group's layout is around some of the routes below it only.
        false if dir.contains('(') => Role::Declared,
        false => Role::Layout,
    };
    (route(dir.split('/')), role)
}

/// Whether a server fills this HTML file in, at an address that its name does not tell.
fn is_server_template(name: &str, text: &str) -> bool {
    let is_static = name.starts_with("public/") || name.starts_with("static/");
    let in_folder = pattern!("(?:^|/)_?(?:templates|views|layouts|partials|includes)/").is_match(name);
    // With front matter, it is a page of a static site generator.
    let has_tags = !text.starts_with("---") && pattern!(r"\{%-? *(?:extends|block) |<%|xmlns:th=").is_match(text);
    !is_static && (in_folder || has_tags)
}

/// The route that the name of a file gives it, by the conventions of Next, Nuxt, SvelteKit, Astro and React Router.
fn by_name(name: &str, text: &str, routes_by_file: bool) -> Option<(String, Role)> {
    let (stem, suffix) = stem_and_suffix(name);
    let inner = name.strip_prefix("src/").unwrap_or(name);
    let (dir, shell) = (parent(inner), Some(("/".to_owned(), Role::Layout)));
    let is_code = matches!(suffix, "tsx" | "jsx" | "ts" | "js");
    if let Some(dir) = below(dir, "routes").filter(|_| stem.starts_with("+page") || stem.starts_with("+layout")) {
        return Some(in_folder(dir, stem.starts_with("+page")));
    }
    if let Some(dir) = below(dir, "app").filter(|_| is_code && matches!(stem, "page" | "layout" | "template")) {
        return Some(in_folder(dir, stem == "page"));
    }
    if let Some(dir) = below(dir, "app/routes").filter(|dir| is_code && (dir.is_empty() || stem == "route")) {
        let flat = if dir.is_empty() { stem } else { dir };
        let parts = flat.split('.').filter(|part| !part.starts_with('_')).map(|part| part.trim_end_matches('_'));
        let is_pathless = flat.rsplit('.').next().is_some_and(|last| last.starts_with('_') && last != "_index");
        return Some((route(parts), if is_pathless { Role::Declared } else { Role::Page }));
    }
    let is_page = is_code || matches!(suffix, "vue" | "astro" | "md" | "mdx");
    if let Some(dir) = below(dir, "pages").or_else(|| below(dir, "app/pages")).filter(|_| routes_by_file && is_page) {
        return match stem {
            "_app" | "_document" => shell,
            _ if stem.starts_with('_') || below(dir, "api").is_some() => None,
            _ => Some((route(dir.split('/').chain([stem].into_iter().filter(|stem| *stem != "index"))), Role::Page)),
        };
    }
    match (dir, stem, suffix) {
        ("app", "root", _) | ("" | "app", "app", "vue" | "html") | ("layouts" | "app/layouts", "default", "vue") => {
            shell
        }
        ("", "main" | "index", _) if is_code && name.starts_with("src/") => shell,
        // The one HTML file of a single-page app is served at every address.
        ("" | "public", "index", "html") if pattern!(r#"type=["']?module|id=["']?(root|app)"#).is_match(text) => shell,
        (_, _, "html") if is_server_template(name, text) => None,
        (_, _, "html") => {
            let served = name.strip_prefix("public/").or_else(|| name.strip_prefix("static/")).unwrap_or(name);
            let served = served.strip_suffix("index.html").filter(|_| stem == "index").unwrap_or(served);
            Some((format!("/{served}"), Role::Page))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_gives_a_route() {
        for (file, wanted) in [
            ("src/app/(shop)/orders/[id]/page.tsx", Some("/orders/:")),
            ("pages/blog/[...slug].tsx", Some("/blog/*")),
            ("pages/users/index.vue", Some("/users")),
            ("src/routes/(app)/cart/+page.svelte", Some("/cart")),
            ("src/pages/about.astro", Some("/about")),
            ("app/routes/_auth.orders.$id.tsx", Some("/orders/:")),
            ("app/routes/_index.tsx", Some("/")),
            ("help/index.html", Some("/help/")),
            ("app/templates/auth/login.html", None),
            ("public/templates/letter.html", Some("/templates/letter.html")),
            ("pages/api/orders.ts", None),
            ("src/app/orders/Row.tsx", None),
        ] {
            assert_eq!(by_name(file, "", true).map(|(route, _)| route).as_deref(), wanted, "{file}");
        }
        assert_eq!(by_name("src/pages/About.tsx", "", false), None);
        assert_eq!(by_name("shop/cart.html", "{% extends 'base.html' %}", false), None);
    }

    fn listed(files: &[(&str, &str)]) -> Vec<String> {
        let pages = of_app(&crate::fixtures::sources(files), "", "");
        pages.iter().map(|page| format!("{} {:?} {}", page.route, page.role, page.file)).collect()
    }

    #[test]
    fn a_slot_is_a_lead_and_no_proof() {
        assert_eq!(listed(&[("app/team/@admin/page.tsx", "")]), ["/team Declared app/team/@admin/page.tsx"]);
    }

    #[test]
    fn angular_has_its_routes_read_and_no_template_for_a_page() {
        let routes = "import { Cart } from './cart';
            export const routes: Routes = [
              { path: 'cart', data: { title: 'Cart' }, component: Cart },
              { path: 'admin', loadChildren: () => import('./admin.routes').then((m) => m.routes) }]";
        let pages = listed(&[
            ("src/app/app.routes.ts", routes),
            ("src/app/admin.routes.ts", "[{ path: 'users/:id', loadComponent: () => import('./user') }]"),
            ("src/app/cart.ts", "@Component({ templateUrl: 'cart.html' })"),
            ("src/app/cart.html", "<h1>Cart</h1>"),
            ("src/app/user.ts", ""),
        ]);
        let wanted = [
            "/admin/users/: Declared src/app/user.ts",
            "/cart Declared src/app/cart.ts",
            "/admin Declared src/app/admin.routes.ts",
        ];
        assert_eq!(pages, wanted);
    }

    #[test]
    fn a_tanstack_file_states_its_route() {
        let of = |text: &str| listed(&[("src/routes/a.tsx", text)]).remove(0).replace(" src/routes/a.tsx", "");
        assert_eq!(of("createFileRoute('/_auth/(shop)/posts_/$id/edit')({})"), "/posts/:/edit Page");
        assert_eq!(of("createLazyFileRoute('/posts/')({})"), "/posts Page");
        assert_eq!(of("createFileRoute('/_auth')({})"), "/ Declared");
        assert_eq!(of("export const Route = createRootRoute({})"), "/ Layout");
        assert_eq!(of("createRoute({ path: '/about', component: About })"), "/about Declared");
    }

    #[test]
    fn a_page_shows_at_its_route_and_a_layout_below_it_too() {
        let page = |route: &str, role| Page { file: String::new(), route: route.into(), role };
        assert!(page("/orders/:", Role::Page).shows_at("/orders/7/") && page("/a", Role::Layout).shows_at("/a/b"));
        assert!(!page("/orders", Role::Page).shows_at("/orders/7") && !page("/a", Role::Layout).shows_at("/ab"));
        assert_eq!((page("/a", Role::Page).address(), page("/a/:", Role::Page).address()), (Some("/a"), None));
    }
}
