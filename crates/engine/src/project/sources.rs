//! The files that a project is made of.

use uiproof_probe::Git;

use crate::Project;

/// Outside git, these stand in for `.gitignore`.
const BUILT: [&str; 8] = ["node_modules", "target", "dist", "build", "coverage", "__pycache__", "venv", "_results"];

impl Project {
    /// The files that git does not ignore. Where it knows none of the project's, those outside hidden and built folders.
    pub(crate) async fn source_files(&self) -> Vec<String> {
        let listed = Git(&self.root).files().await.unwrap_or_default();
        if listed.iter().any(|name| !name.starts_with("../")) {
            return listed;
        }
        let is_source = |entry: &walkdir::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.depth() == 0 || !entry.file_type().is_dir() || !name.starts_with('.') && !BUILT.contains(&&*name)
        };
        let entries = walkdir::WalkDir::new(&self.root).into_iter().filter_entry(is_source).flatten();
        entries.filter(|entry| !entry.file_type().is_dir()).map(|entry| self.name_of(entry.path())).collect()
    }
}
