//! The files that a page shows and links to.

use std::cell::RefCell;
use std::io::Read;

use uiproof_judge::compare::pixels;

use crate::prelude::*;
use crate::report::url_path;

const PREFIX: &str = "files-";

#[derive(Clone)]
pub(super) struct Picture {
    pub href: String,
    pub width: u32,
    pub height: u32,
}

/// Gives evidence an address that the page can use. A file that is not there has none.
pub(in crate::report) struct Assets {
    /// What cited paths are relative to.
    results: PathBuf,
    /// The folder beside the page that gets the files. Without one, the page points at them where they are.
    folder: Option<String>,
    placed: RefCell<HashMap<String, Option<String>>>,
}

/// The width and height of a PNG file.
fn size_of(path: &Path) -> Option<(u32, u32)> {
    let mut head = [0; 24];
    File::open(Some(path).filter(|path| path.is_file())?).ok()?.read_exact(&mut head).ok()?;
    let side = |at: usize| head[at..at + 4].try_into().ok().map(u32::from_be_bytes).filter(|side| *side > 0);
    side(16).zip(side(20)).filter(|_| head.starts_with(b"\x89PNG"))
}

impl Assets {
    /// For `report/`, which gets its own links to the files: it can be moved alone, and a later run changes none.
    pub fn in_report_folder(results: &Path) -> Self {
        let folder = format!("{PREFIX}{:x}", jiff::Timestamp::now().as_microsecond());
        Self { folder: Some(folder), ..Self::beside(results) }
    }

    pub fn beside(results: &Path) -> Self {
        let results = dunce::canonicalize(results).unwrap_or_else(|_| results.to_owned());
        Self { results, folder: None, placed: RefCell::default() }
    }

    pub(super) fn picture(&self, cited: &str) -> Option<Picture> {
        let (width, height) = size_of(&self.results.join(cited))?;
        Some(Picture { href: self.file(cited)?, width, height })
    }

    pub(super) fn pixels(&self, cited: &str) -> Option<pixels::Picture> {
        pixels::Picture::decode(&fs::read(self.results.join(cited)).ok()?).ok()
    }

    pub(super) fn file(&self, cited: &str) -> Option<String> {
        let mut placed = self.placed.borrow_mut();
        let number = placed.len();
        placed.entry(cited.to_owned()).or_insert_with(|| self.place(cited, number)).clone()
    }

    fn place(&self, cited: &str, number: usize) -> Option<String> {
        // Results may come from elsewhere, so they cannot name any file. Only screenshots are ever kept outside.
        let source = dunce::canonicalize(self.results.join(cited)).ok().filter(|source| source.is_file())?;
        if !source.starts_with(&self.results) && size_of(&source).is_none() {
            return None;
        }
        let Some(folder) = &self.folder else { return Some(url_path(cited)) };
        let name = file_name(cited.rsplit('/').next()?);
        // What the app served is there to be read, and must not run with the rights of a local file.
        let is_inert = [".png", ".json", ".zip", ".txt", ".pdf", ".csv"].iter().any(|suffix| name.ends_with(suffix));
        let name = format!("{folder}/{number}-{name}{}", if is_inert { "" } else { ".txt" });
        let target = self.results.join("report").join(&name);
        fs::create_dir_all(target.parent()?).ok()?;
        fs::hard_link(&source, &target).or_else(|_| fs::copy(&source, &target).map(drop)).ok()?;
        Some(url_path(&name))
    }

    /// Removes the files of the reports before this one.
    pub fn clear_earlier(&self) {
        for entry in fs::read_dir(self.results.join("report")).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with(PREFIX) && Some(&name) != self.folder.as_ref() {
                fs::remove_dir_all(entry.path()).ok();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_evidence_is_taken_and_markup_becomes_text() {
        let dir = tempfile::tempdir().unwrap();
        let results = dir.path().join("results");
        crate::files::write(&results.join("a b/dom.html"), "<script>").unwrap();
        fs::write(dir.path().join("private.png"), "not a picture, and not evidence").unwrap();
        let assets = Assets::in_report_folder(&results);
        assert_eq!([assets.file("../private.png"), assets.file("gone.json")], [None, None]);
        let href = assets.file("a b/dom.html").unwrap();
        assert!(href.ends_with("-dom.html.txt") && results.join("report").join(&href).is_file(), "{href}");
        Assets::beside(&results).clear_earlier();
        assert!(!results.join("report").join(&href).exists() && results.join("a b/dom.html").exists());
    }
}
