//! Files that were surely meant for uiproof, under a name that it does not read.

use crate::Project;
use crate::prelude::*;

/// Each file of settings or state, relative to the project or to the suite, under the names that are read.
const IN_PROJECT: [&[&str]; 2] = [&["project.json"], &["visual-tests"]];
const IN_SUITE: [&[&str]; 3] = [&["_config.yaml", "_config.yml"], &["_regressions.yaml"], &["_shared"]];
const IN_SHARED: [&[&str]; 1] = [&["login.yaml", "login.yml"]];

impl Project {
    /// A warning for each.
    pub(crate) fn misnamed_files(&self) -> Vec<Diagnostic> {
        let unread =
            |path: &Path, help: String| Diagnostic::warning(format!("{} is not read", self.name_of(path))).help(help);
        let mut warnings = Vec::new();
        let places = [
            (self.root.clone(), &IN_PROJECT[..]),
            (self.suite_dir.clone(), &IN_SUITE),
            (self.suite_dir.join("_shared"), &IN_SHARED),
        ];
        for (dir, known) in places {
            for path in dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).sorted() {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                let Some(names) = known.iter().find(|names| as_meant(&name) == names[0]) else { continue };
                match names.iter().find(|name| dir.join(name).exists()) {
                    None => warnings.push(unread(&path, format!("rename it to {}", names[0]))),
                    // Where letter case does not count, the name that is read is this very file's.
                    Some(read) if read.eq_ignore_ascii_case(&name) => {}
                    Some(read) => {
                        warnings.push(unread(&path, format!("{read} is read in its place; keep one of them")))
                    }
                }
            }
        }
        let flows = self.suite_files().flatten().map(walkdir::DirEntry::into_path);
        let is_renamed = |path: &std::path::PathBuf| {
            path.extension().is_some_and(|suffix| suffix.eq_ignore_ascii_case("txt"))
                && crate::project::is_yaml(&path.with_extension(""))
        };
        warnings.extend(flows.filter(is_renamed).map(|path| unread(&path, "take the `.txt` off its name".to_owned())));
        warnings
    }
}

/// Without what editors and Windows do to a name: another letter case, the short suffix, an added `.txt`.
fn as_meant(name: &str) -> String {
    name.to_lowercase().trim_end_matches(".txt").replace(".yml", ".yaml")
}
