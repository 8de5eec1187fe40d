//! The routes that an app's own router is given.

use super::{Page, Role, route};
use crate::imports::Sources;
use crate::markup::Markup;
use crate::path::join;
use crate::pattern;

/// The routes that `file` declares: as `<Route>` elements, as route objects, or with React Router's `route()`.
pub(super) fn pages(sources: &Sources, file: &str, text: &str) -> Vec<Page> {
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
    let mut open = Vec::new();
    for (at, brace) in text.match_indices(['{', '}']) {
        if brace == "}" {
            open.pop();
            continue;
        }
        let own = text[at + 1..].split(['{', '}']).next().unwrap_or_default();
        open.push(own);
        if own.contains("path:") || own.contains("index:") {
            add(open.iter().rev().take(16).copied().collect());
        }
    }
    for call in pattern!(r#"(?:route\( *["']([^"']*)["'], *|index\( *)["']([^"']+)"#).captures_iter(text) {
        let path = call.get(1).map_or("", |path| path.as_str()).to_owned();
        found.extend(sources.resolve(file, &format!("./{}", &call[2])).map(|file| (file, path)));
    }
    found.into_iter().map(|(file, path)| Page { file, route: route(path.split('/')), role: Role::Declared }).collect()
}

#[cfg(test)]
mod tests {
    use crate::fixtures::sources;
    use crate::pages::of_app;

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
