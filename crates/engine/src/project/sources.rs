//! The files that a project is made of.

use uiproof_strategy::impact::imports::Sources;
use uiproof_strategy::impact::kind::Kind;
use uiproof_strategy::path::{join, stem_and_suffix};

use crate::Project;
use crate::prelude::*;

/// A larger file is a bundle or data, and is not searched for imports.
const MAX_SOURCE_BYTES: u64 = 1 << 20;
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

    /// The files that a UI may be built from, with the `deleted` ones.
    pub(crate) async fn sources(&self, deleted: &[String]) -> Sources {
        let listed = self.source_files().await;
        let mut texts = BTreeMap::new();
        for file in listed.into_iter().chain(deleted.iter().cloned()) {
            // The folder of its app is not known here, so only the name decides.
            let (name, (stem, suffix)) = (file.rsplit('/').next().unwrap_or(&file), stem_and_suffix(&file));
            let is_read = match Kind::of(&format!("src/pages/{name}")) {
                _ if file.split('/').any(|part| part == "node_modules") => continue,
                Kind::Offstage | Kind::Other => continue,
                Kind::Asset => false,
                _ => suffix != "json" || stem == "package" || stem.contains("config"),
            };
            let text = is_read.then(|| read(&self.root.join(&file))).flatten();
            texts.insert(file, text.unwrap_or_default());
        }
        Sources::new(texts)
    }

    /// The folder of the web app, from the project's root.
    pub(crate) fn app_root(&self) -> String {
        let root = self.config.start.as_ref().map(|start| &start.root).or(self.file.web_app().map(|app| &app.path));
        join("", root.map_or("", String::as_str))
    }
}

/// The text of a source file, unless it is missing or too large to be one.
pub(crate) fn read(path: &Path) -> Option<String> {
    fs::metadata(path).ok().filter(|file| file.is_file() && file.len() <= MAX_SOURCE_BYTES)?;
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned())
}
