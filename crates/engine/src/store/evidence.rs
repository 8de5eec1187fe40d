//! Where evidence goes. No name from a flow can lead out of these folders.

use std::path::Component;

use uiproof_core::flow::template::Template;
use uiproof_core::flow::{Action, Step};
use uiproof_probe::BrowserKind;

use crate::Project;
use crate::files::{self, WriteError};
use crate::prelude::*;

pub(crate) const RESULTS_FILE: &str = "visual-results.json";
/// The report of the latest `verify`, as data.
pub(crate) const VERIFICATION_FILE: &str = "verify-report.json";

pub(crate) struct Evidence {
    pub results: PathBuf,
    pub screenshots: PathBuf,
    pub report: PathBuf,
    baselines: PathBuf,
    /// The screenshot names that several flows use, in lower case for file systems that ignore it.
    shared_names: HashSet<String>,
}

/// The name that a step gives to its screenshot.
pub(crate) fn screenshot_name(step: &Step) -> Option<&Template> {
    if let Action::Screenshot { filename } = &step.action { filename.as_ref() } else { step.screenshot.as_ref() }
}

/// A picture's file name from what a flow wrote: its last part, as a PNG.
pub(crate) fn picture_name(written: &str) -> String {
    let name = file_name(written.rsplit(['/', '\\']).next().unwrap_or_default());
    let stem =
        name.rsplit_once('.').filter(|(_, suffix)| ["png", "jpg", "jpeg"].contains(&suffix.to_lowercase().as_str()));
    format!("{}.png", stem.map_or(name.as_str(), |(stem, _)| stem))
}

/// A baseline's file name. Each browser draws in its own way, so those other than Chromium have their own.
pub(crate) fn baseline_name(written: &str, browser: BrowserKind) -> String {
    let name = picture_name(written);
    if browser == BrowserKind::Chromium { name } else { format!("{}-{name}", browser.name()) }
}

/// A flow's id as a path that leads only downwards. An adapter or a stored result may name a flow anything.
fn folder_of(id: &str) -> PathBuf {
    let parts = Path::new(id).components();
    parts.map(|part| if let Component::Normal(name) = part { name } else { "_".as_ref() }).collect()
}

impl Evidence {
    pub fn of(project: &Project) -> Self {
        let results = project.results_dir();
        let configured = |path: &Option<String>, default: &str| {
            path.as_ref().map_or_else(|| results.join(default), |path| files::tidy(&project.root.join(path)))
        };
        Self {
            screenshots: configured(&project.config.screenshots_dir, "screenshots"),
            report: configured(&project.config.report_path, "report.md"),
            baselines: project.suite_dir.join("_baselines"),
            shared_names: HashSet::new(),
            results,
        }
    }

    /// Puts all evidence into `dir`, apart from any suite's.
    pub fn move_to(&mut self, dir: &Path) {
        (self.results, self.screenshots) = (dir.to_owned(), dir.join("evidence"));
    }

    /// Learns which screenshot names are used by more than one flow of the suite.
    pub fn plan_names<'f>(&mut self, flows: impl Iterator<Item = &'f Flow>) {
        let mut first_user = HashMap::new();
        for flow in flows {
            for name in flow.steps.iter().filter_map(screenshot_name) {
                let name = picture_name(&name.unbound()).to_lowercase();
                if *first_user.entry(name.clone()).or_insert(&flow.id) != &flow.id {
                    self.shared_names.insert(name);
                }
            }
        }
    }

    /// Makes the results folder, which keeps itself out of git.
    pub fn prepare(&self) -> Result<(), WriteError> {
        let ignore = self.results.join(".gitignore");
        if ignore.exists() { Ok(()) } else { files::write(&ignore, "*\n") }
    }

    /// Removes the results that programs read, so that a run that is killed leaves no earlier PASS standing.
    pub fn retire_results(&self) {
        for name in [RESULTS_FILE, VERIFICATION_FILE, "findings.json", "junit.xml"] {
            fs::remove_file(self.results.join(name)).ok();
        }
    }

    /// The folder for all that a flow leaves other than its named screenshots.
    pub fn dir(&self, id: &str) -> PathBuf {
        self.results.join("evidence").join(folder_of(id))
    }

    /// Removes what an earlier run of a flow left, so that it is not taken for this run's. Folders are other flows'.
    pub fn clear(&self, id: &str) {
        for entry in fs::read_dir(self.dir(id)).into_iter().flatten().flatten() {
            fs::remove_file(entry.path()).ok();
        }
    }

    /// The folder that keeps the evidence of run `number`, when a flow is run again.
    pub fn dir_of_run(&self, id: &str, number: usize) -> PathBuf {
        self.dir(id).join(format!("_run-{number}"))
    }

    /// Removes those folders.
    pub fn clear_runs(&self, id: &str) {
        (1..).map_while(|number| fs::remove_dir_all(self.dir_of_run(id, number)).ok()).for_each(drop);
    }

    /// The place of a named screenshot. A name that flows share gets a folder for each.
    pub fn screenshot(&self, id: &str, name: &Template, rendered: &str) -> PathBuf {
        let is_shared = self.shared_names.contains(&picture_name(&name.unbound()).to_lowercase());
        self.screenshots.join(folder_of(if is_shared { id } else { "" })).join(picture_name(rendered))
    }

    pub fn baseline(&self, id: &str, name: &str) -> PathBuf {
        self.baselines.join(folder_of(id)).join(picture_name(name))
    }

    /// `path` as results name it.
    pub fn cite(&self, path: &Path) -> String {
        files::relative(path, &self.results)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_id_leads_out_of_its_folder() {
        assert_eq!(["a/b", "a/../../b", "/etc"].map(folder_of), ["a/b", "a/_/_/b", "_/etc"].map(PathBuf::from));
    }

    #[test]
    fn a_picture_name_is_one_png_file() {
        let names = ["../../etc/passwd", "C:\\x\\home.JPG", "..", "v1.2 final"];
        assert_eq!(names.map(picture_name), ["passwd.png", "home.png", "_.png", "v1.2-final.png"]);
    }
}
