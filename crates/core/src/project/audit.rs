//! `audit-results.json`: the routes that a code audit found to be affected.

use crate::prelude::*;

/// The affected routes, the most severe first.
pub fn impacted_routes(source: &Arc<Source>) -> Result<Vec<String>, Diagnostic> {
    let root = read_json(source)?;
    let list = root.get("impacted_ui_routes").or_else(|| root.get("impacted_routes")).and_then(Node::items);
    let list = list.ok_or_else(|| Diagnostic::error("this audit has no list `impacted_ui_routes`").at(&root.span))?;
    let read = |entry: &Node| {
        let route = entry.get("route").unwrap_or(entry).filled();
        let route = route.ok_or_else(|| Diagnostic::error("this entry has no `route`").at(&entry.span))?;
        let severity = entry.get("severity").and_then(Node::text).unwrap_or_default().to_lowercase();
        // An unknown severity counts as critical.
        let rank = ["critical", "high", "medium", "low"].iter().position(|known| *known == severity).unwrap_or(0);
        Ok((rank, route.to_owned()))
    };
    let mut routes = list.iter().map(read).collect::<Result<Vec<_>, Diagnostic>>()?;
    routes.sort_by_key(|(rank, _)| *rank);
    Ok(routes.into_iter().map(|(_, route)| route).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn routes_come_by_severity_under_either_key() {
        let read = |text: &str| impacted_routes(&Source::new("audit", text));
        let old =
            r#"{"impacted_routes": [{"route": "/a", "severity": "low"}, {"route": "/b", "severity": "High"}, "/c"]}"#;
        assert_eq!(read(old).unwrap(), ["/c", "/b", "/a"]);
        assert!(read(r#"{"bugs": []}"#).is_err());
    }
}
