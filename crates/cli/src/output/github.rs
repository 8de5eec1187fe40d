//! Annotations and the job summary, when the command runs in GitHub Actions.

use std::env;
use std::io::Write;
use std::path::Path;

use uiproof::report::Report;

pub struct GitHub {
    /// From the repository's root to the project.
    project: String,
}

impl GitHub {
    /// `None` outside GitHub Actions.
    pub fn detect(dir: &Path) -> Option<Self> {
        env::var_os("GITHUB_ACTIONS").filter(|value| value == "true")?;
        let below = || {
            let root = dunce::canonicalize(env::var_os("GITHUB_WORKSPACE")?).ok()?;
            let dir = dunce::canonicalize(dir).ok()?;
            Some(dir.strip_prefix(root).ok()?.iter().map(|part| format!("{}/", part.display())).collect())
        };
        Some(Self { project: below().unwrap_or_default() })
    }

    /// The runner reads its commands on stderr too, which leaves stdout to the result.
    pub fn tell(&self, report: &Report<'_>) {
        let mut lines = report.github_annotations(&self.project);
        if let Some(path) = env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) {
            let file = std::fs::OpenOptions::new().create(true).append(true).open(path);
            if let Err(error) = file.and_then(|mut file| file.write_all(report.github_summary().as_bytes())) {
                lines += &format!("warning: the job summary could not be written: {error}\n");
            }
        }
        std::io::stderr().write_all(lines.as_bytes()).ok();
    }
}
