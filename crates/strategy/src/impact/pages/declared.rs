//! The routes that an app's own router is given.

use super::{Page, Role, route};
use crate::impact::imports::Sources;
use crate::impact::markup::Markup;
use crate::path::{join, stem_and_suffix};
use crate::pattern;

/// How many routes around a route, and files around a file of routes, are followed.
const MAX_DEPTH: usize = 16;

/// Whether `file` may give routes to a router.
pub(super) fn has_routes(file: &str, text: &str) -> bool {
    let stem = stem_and_suffix(file).0;
    stem == "routes"
        || stem.ends_with(".routes")
        || ["<Route", "Router(", "createRoute(", "RouterModule.for"].iter().any(|sign| text.contains(sign))
}

/// The routes that the `routers` declare. Those of a file that another loads as its children lie below that route.
pub(super) fn pages(sources: &Sources, routers: &[&str]) -> Vec<Page> {
    let declared: Vec<_> = routers.iter().map(|file| (*file, routes_in(sources, file))).collect();
    let mount_of = |file: &str| {
        // An Angular module is loaded in place of the routing module that it imports.
        let is_it = |shown: &str| {
            shown == file || shown.ends_with(".module.ts") && sources.importers(file).any(|it| it == shown)
        };
        let mut parents =
            declared.iter().filter(|(parent, _)| *parent != file && sources.text(parent).contains("loadChildren"));
        parents.find_map(|(parent, routes)| Some((*parent, routes.iter().find(|(shown, _)| is_it(shown))?.1.as_str())))
    };
    let mut pages = Vec::new();
    for (router, routes) in &declared {
        let mounts = std::iter::successors(mount_of(router), |(parent, _)| mount_of(parent)).take(MAX_DEPTH);
        let prefix = mounts.fold(String::new(), |inner, (_, outer)| join(outer, &inner));
        pages.extend(routes.iter().map(|(file, path)| Page {
            file: file.clone(),
            route: route(prefix.split('/').chain(path.split('/'))),
            role: Role::Declared,
        }));
    }
    pages
}

/// The code of each pair of braces without that of the pairs inside it, and the index of the pair around it.
fn objects(text: &str) -> Vec<(String, Option<usize>)> {
    let (mut objects, mut open) = (Vec::<(String, Option<usize>)>::new(), None);
    for char in text.chars() {
        match (char, open) {
            ('{', outer) => {
                objects.push((String::new(), outer));
                open = Some(objects.len() - 1);
            }
            ('}', Some(at)) => open = objects[at].1,
            (_, Some(at)) => objects[at].0.push(char),
            (_, None) => {}
        }
    }
    objects
}

/// The component file and the path of each route in `file`: a `<Route>` element, a route object, or a call of React
/// Router's `route()`.
fn routes_in(sources: &Sources, file: &str) -> Vec<(String, String)> {
    let text = sources.text(file);
    let component = |code: &str| {
        let shown =
            pattern!(r#"(?-u)(?:element|[cC]omponent)\s*[=:]\s*[{(]?\s*<?([A-Z]\w*)|import\(["'](?u:([^"']+))"#);
        let found = shown.captures(code)?;
        let Some(name) = found.get(1) else { return sources.resolve(file, found.get(2)?.as_str()) };
        let imports = pattern!(r#"(?:import|const) ([^;'"]*?)(?:from |import\()["']([^"']+)"#).captures_iter(text);
        let names = |clause: &str| clause.split(|c: char| !c.is_alphanumeric()).any(|word| word == name.as_str());
        let import = imports.into_iter().find(|import| names(&import[1]));
        import.map_or(Some(file.to_owned()), |import| sources.resolve(file, &import[2]))
    };
    let path = |code: &str| pattern!(r#"path *[=:] *\{?["']([^"']*)"#).captures(code).map(|found| found[1].to_owned());
    let mut found = Vec::new();
    // `outward` is the code of a route, then that of the routes around it.
    let mut add = |outward: Vec<&str>| {
        let paths = outward.iter().rev().filter_map(|code| path(code));
        let full = paths.fold(String::new(), |outer, own| if own.starts_with('/') { own } else { join(&outer, &own) });
        found.extend(outward.first().and_then(|code| component(code)).map(|file| (file, full)));
    };
    let tags = Markup::of(file, text).tags;
    for tag in tags.iter().filter(|tag| tag.name == "Route") {
        let outward = std::iter::successors(Some(tag), |tag| tags.get(tag.parent?));
        add(outward.filter(|tag| tag.name == "Route").map(|tag| tag.attributes).collect());
    }
    let objects = objects(text);
    for object in objects.iter().filter(|(code, _)| code.contains("path:") || code.contains("index:")) {
        let outward = std::iter::successors(Some(object), |(_, outer)| objects.get((*outer)?));
        add(outward.take(MAX_DEPTH).map(|(code, _)| code.as_str()).collect());
    }
    for call in pattern!(r#"(?:route\( *["']([^"']*)["'], *|index\( *)["']([^"']+)"#).captures_iter(text) {
        let path = call.get(1).map_or("", |path| path.as_str()).to_owned();
        found.extend(sources.resolve(file, &format!("./{}", &call[2])).map(|file| (file, path)));
    }
    found
}

#[cfg(test)]
mod tests {
    use crate::fixtures::sources;
    use crate::impact::pages::of_app;

    #[test]
    fn declared_routes_are_nested_and_lead_to_their_components() {
        let imports = "import Shop from './Shop'\nconst Cart = lazy(() => import('./Cart'))\n";
        for routes in [
            r#"const r = <Route path="/shop" element={<Shop />}><Route path="cart" element={<Cart />} /></Route>"#,
            "createBrowserRouter([{path: '/shop', element: <Shop />, children: [{path: 'cart', Component: Cart}]}])",
        ] {
            let sources = sources(&[("App.tsx", &format!("{imports}{routes}")), ("Shop.tsx", ""), ("Cart.tsx", "")]);
            let found: Vec<_> = of_app(&sources, "", "").iter().map(|p| format!("{} {}", p.route, p.file)).collect();
            assert_eq!(found, ["/shop Shop.tsx", "/shop/cart Cart.tsx"], "{routes}");
        }
    }

    #[test]
    fn a_list_of_routes_counts_only_in_the_file_for_it() {
        let found = |file| of_app(&sources(&[(file, "[route('cart', 'Cart.tsx')]"), ("Cart.tsx", "")]), "", "").len();
        assert_eq!(["routes.ts", "links.ts"].map(found), [1, 0]);
    }
}
