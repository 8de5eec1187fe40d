//! Paths relative to the project, with `/` between their parts. The project's own folder is the empty path.

/// `path` as seen from `dir`, if it is `dir` or lies below it by whole components.
pub fn below<'a>(path: &'a str, dir: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(dir)?;
    let rest = if dir.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') };
    rest.filter(|rest| !rest.starts_with("../"))
}

/// `path` followed from `dir`, without `.` and with `..` only at the start.
pub fn join(dir: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in dir.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// The folder that `path` is in.
pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(dir, _)| dir)
}

/// The last component, as the part before its last dot and the part after.
pub fn stem_and_suffix(path: &str) -> (&str, &str) {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.rsplit_once('.').unwrap_or((name, ""))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn a_folder_matches_by_whole_components() {
        assert_eq!(below("apps/web/a.ts", "apps/web"), Some("a.ts"));
        assert_eq!([below("apps/web-api/a.ts", "apps/web"), below("../a.ts", "")], [None, None]);
        assert_eq!(join("a", "../../../b"), "../../b");
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn what_is_joined_to_a_folder_is_below_it(dir in "[ab]{1,2}(/[ab]){0,2}", file in "[ab](/[ab]){0,2}") {
            let joined = join(&dir, &format!("./x/../{file}"));
            prop_assert_eq!(below(&joined, &dir), Some(file.as_str()));
        }
    }
}
