//! What `electron .` runs: an app's sources, or the output of a build.

use serde_json::Value as Json;

use crate::path::join;

/// These build the main script and the pages together. The result loads a dev server only if their own command has
/// started it.
const BUNDLERS: [&str; 4] =
    ["electron-vite", "vite-plugin-electron", "@electron-forge/plugin-vite", "@electron-forge/plugin-webpack"];

/// Where the main script of an Electron app comes from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum MainScript {
    /// It is a source file.
    #[default]
    Source,
    /// A build makes it.
    Compiled,
    /// A build makes it, with a copy of the pages.
    BundledWithPages,
}

impl MainScript {
    /// That of the app with this `package.json`, launched with `args`. `is_source` gets a path from the app's folder.
    pub fn of(package: &str, args: &[String], is_source: impl Fn(&str) -> bool) -> Self {
        let package: Json = serde_json::from_str(package).unwrap_or_default();
        let has = |tool: &&str| ["dependencies", "devDependencies"].iter().any(|kind| !package[kind][tool].is_null());
        let is_script = |arg: &&String| !arg.starts_with('-') && arg.ends_with("js");
        let named = args.iter().find(is_script).map(String::as_str).or(package["main"].as_str());
        let exists =
            |main: &str| ["", ".js", "/index.js"].iter().any(|end| is_source(&join("", &format!("{main}{end}"))));
        match named {
            _ if BUNDLERS.iter().any(has) => Self::BundledWithPages,
            Some(main) if !exists(main) => Self::Compiled,
            _ => Self::Source,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_main_script_that_is_no_source_is_built() {
        let of = |package: &str, args: &[String]| MainScript::of(package, args, |file| file == "main.js");
        assert_eq!([of(r#"{"main": "./main"}"#, &[]), of("", &[])], [MainScript::Source; 2]);
        assert_eq!(of(r#"{"main": "dist/main.js"}"#, &[]), MainScript::Compiled);
        assert_eq!(of(r#"{"main": "dist/main.js"}"#, &["main.js".into()]), MainScript::Source);
        for tool in BUNDLERS {
            let package = format!(r#"{{"main": "out/main/index.js", "devDependencies": {{"{tool}": "1"}}}}"#);
            assert_eq!(of(&package, &[]), MainScript::BundledWithPages);
        }
    }
}
