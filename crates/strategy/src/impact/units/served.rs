//! The route that a server's handler is declared for, which tells the reader of a finding what would run it.

use crate::pattern;

/// The route of the handler that holds `line` of `text`, as Flask, FastAPI and Express declare it at the top level.
pub(super) fn route_around(text: &str, line: u32) -> Option<&str> {
    let above: Vec<_> = text.lines().take(line as usize).collect();
    let mut definitions = 0;
    for outer in above.into_iter().rev().filter(|it| it.starts_with(|first: char| !first.is_whitespace())) {
        let declaration = pattern!(r#"^@?\w+\.(?:route|get|post|put|patch|delete|all)\(\s*['"`](/[^'"`]*)"#);
        if let Some(found) = declaration.captures(outer) {
            return Some(found.get(1)?.as_str());
        }
        let is_definition = pattern!("^(?:async )?def ").is_match(outer);
        definitions += usize::from(is_definition);
        if definitions > 1 || !is_definition && !outer.starts_with(['@', '#', ')']) {
            break;
        }
    }
    None
}

/// Whether a request to `path` may be one for `route`, whose router may be mounted anywhere.
pub fn may_serve(route: &str, path: &str) -> bool {
    let mut fixed = route.split('/').filter(|part| !part.is_empty() && !part.contains(['<', '{', ':', '*']));
    fixed.all(|part| path.split('/').any(|other| other == part))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_has_the_route_of_its_own_handler_only() {
        let python = "@bp.route('/user/<name>/card')\n@login_required\ndef card(name):\n\n    return name\n\ndef help():\n    pass";
        assert_eq!(
            [1, 5, 8].map(|line| route_around(python, line)),
            [Some("/user/<name>/card"), Some("/user/<name>/card"), None]
        );
        let script = "app.post(`/orders/:id`, (req, res) => {\n  res.end();\n});\nfunction help() {\n  return 1;\n}";
        assert_eq!([2, 5].map(|line| route_around(script, line)), [Some("/orders/:id"), None]);
        assert_eq!(["/api/orders/7", "/index"].map(|path| may_serve("/orders/:id", path)), [true, false]);
    }
}
