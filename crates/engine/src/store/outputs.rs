//! What uiproof itself writes into a project, which is no change to its app.

use std::path::PathBuf;

use uiproof_strategy::path::{below, join, stem_and_suffix};

use crate::Project;
use crate::store::evidence::Evidence;
use crate::store::specs::{is_helpers_name, is_spec_name};

/// The folder in the suite for flows that are set aside. Its name keeps them out of the suite.
pub(crate) const QUARANTINE: &str = "_quarantine";
pub(crate) const QUARANTINED_SPECS: &str = "tests/quarantine";

/// Where `test-debt.json` is; a new one goes beside `project.json`.
pub(crate) fn debt_path(project: &Project) -> PathBuf {
    let beside =
        |name: &str| ["", "docs"].map(|dir| project.root.join(dir)).into_iter().find(|dir| dir.join(name).exists());
    beside("test-debt.json")
        .or_else(|| beside("project.json"))
        .unwrap_or_else(|| project.root.clone())
        .join("test-debt.json")
}

impl Project {
    /// Tells those files by their names. A folder that the user has chosen may hold sources too, so suffixes count.
    pub(crate) fn own_outputs(&self) -> impl Fn(&str) -> bool + use<> {
        let evidence = Evidence::of(self);
        let whole = [
            evidence.results,
            evidence.report,
            self.regressions_path(),
            self.answers_path(),
            self.accepted_path(),
            self.suite_dir.join(QUARANTINE),
            debt_path(self),
        ];
        let whole = whole.map(|path| self.name_of(&path));
        let (mut pictures, mut specs) = (vec![self.name_of(&evidence.screenshots)], vec![QUARANTINED_SPECS.to_owned()]);
        // With settings that it cannot read, the gate writes nothing.
        if let Ok(gate) = self.verification() {
            pictures.extend(gate.screenshot_dir.map(|dir| join("", &dir)));
            specs.push(join("", &gate.test_dir));
        }
        move |file| {
            let is_in = |places: &[String]| places.iter().any(|place| below(file, place).is_some());
            stem_and_suffix(file) == ("chunk", "json")
                || is_in(&whole)
                || uiproof_core::pattern!(r"(?:^|/)capture-\d{8}-\d{6}/").is_match(file)
                || is_in(&pictures) && file.ends_with(".png")
                || is_in(&specs) && is_spec_name(file)
                // `export --out` may have put them anywhere, and they would be taken for a script of the app.
                || is_helpers_name(file)
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Project, files};

    #[test]
    fn a_source_beside_the_screenshots_is_a_change() {
        let dir = tempfile::tempdir().unwrap();
        files::write(&dir.path().join("visual-tests/_config.yaml"), "screenshots_dir: public").unwrap();
        let is_ours = Project::open(&dir).unwrap().own_outputs();
        let ours = ["public/home.png", "tests/ui-verify/home.spec.ts", "visual-tests/_results/report.md"];
        assert_eq!(ours.map(&is_ours), [true; 3]);
        assert_eq!(["public/index.html", "publicity/a.png", "visual-tests/home.yaml"].map(&is_ours), [false; 3]);
    }
}
