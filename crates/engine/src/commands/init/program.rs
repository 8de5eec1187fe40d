//! How an agent's settings start uiproof, which the npm package does not put on the `PATH`.

use crate::commands::prelude::*;

const LAUNCHER: &str = "node_modules/uiproof/bin/uiproof.js";

/// Where uiproof is.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Program {
    /// In a `node_modules` at or above the project, with this relative path to its launcher.
    ///
    /// Node starts that itself. `npx` would be slower, is a batch file on Windows, and downloads what it does not find.
    InProject(String),
    /// Behind a command, such as `uiproof` or `npx uiproof`.
    Command(String),
}

impl Program {
    pub fn of(project: &Project) -> Self {
        Self::find(&project.root, report::users_command())
    }

    fn find(root: &Path, users_command: String) -> Self {
        // Settings are committed, so nothing outside the repository counts.
        let depth = root.ancestors().position(|dir| dir.join(".git").exists()).unwrap_or(0);
        match root.ancestors().take(depth + 1).position(|dir| dir.join(LAUNCHER).is_file()) {
            Some(up) => Self::InProject("../".repeat(up) + LAUNCHER),
            None => Self::Command(users_command),
        }
    }

    /// What a person or an agent types.
    pub fn typed(&self) -> &str {
        match self {
            Self::InProject(_) => "npx uiproof",
            Self::Command(command) => command,
        }
    }

    /// The program and its arguments. `folder` is the agent's variable for the project's folder, if it has one.
    pub fn words(&self, folder: Option<&str>, command: &str) -> Vec<String> {
        let mut words: Vec<String> = match (self, folder) {
            (Self::InProject(launcher), Some(folder)) => vec!["node".into(), format!("{folder}/{launcher}")],
            // The agent may be in any folder of the project, and Node searches upwards from there.
            (Self::InProject(_), None) => ["node", "-e", "require('uiproof/cli')", "uiproof"].map(Into::into).into(),
            // Nobody is there to answer npx's question, and a later version may not read this project.
            (Self::Command(typed), _) if typed == "npx uiproof" => {
                vec!["npx".into(), "--yes".into(), concat!("uiproof@", env!("CARGO_PKG_VERSION")).into()]
            }
            (Self::Command(typed), _) => typed.split(' ').map(Into::into).collect(),
        };
        words.extend(folder.into_iter().flat_map(|folder| ["-C", folder]).chain([command]).map(Into::into));
        words
    }

    /// The same as one line for a shell.
    pub fn line(&self, folder: Option<&str>, command: &str) -> String {
        let quoted = |word: String| if word.contains(['$', '(']) { format!("\"{word}\"") } else { word };
        self.words(folder, command).into_iter().map(quoted).join(" ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_in_the_repository_comes_before_the_users_command() {
        let dir = tempfile::tempdir().unwrap();
        let line = |typed: &str| Program::find(&dir.path().join("apps/web"), typed.into()).line(Some("$P"), "mcp");
        files::write(&dir.path().join(LAUNCHER), "").unwrap();
        assert_eq!(line("yarn uiproof"), r#"yarn uiproof -C "$P" mcp"#);
        assert_eq!(line("npx uiproof"), format!(r#"npx --yes uiproof@{} -C "$P" mcp"#, env!("CARGO_PKG_VERSION")));
        fs::create_dir(dir.path().join(".git")).unwrap();
        assert_eq!(line("uiproof"), r#"node "$P/../../node_modules/uiproof/bin/uiproof.js" -C "$P" mcp"#);
    }
}
