//! Removes from the results folder what belongs to flows that are gone. What cannot be removed is left.

use std::time::SystemTime;

use walkdir::WalkDir;

use crate::commands::prelude::*;
use crate::project::yaml_file;

/// The ids that `capture` and `look` give to a flow, whatever its file is called.
const BORROWED_IDS: [&str; 2] = ["steps", "_look"];

/// Removes the files below `dir` that `is_leftover` tells by their path from there, and the folders left empty.
fn remove_below(dir: &Path, is_leftover: impl Fn(&str, &walkdir::DirEntry) -> bool) {
    let mut emptied = HashSet::new();
    for entry in WalkDir::new(dir).follow_root_links(false).min_depth(1).contents_first(true).into_iter().flatten() {
        let is_removed = match entry.file_type().is_dir() {
            true => emptied.contains(entry.path()) && fs::remove_dir(entry.path()).is_ok(),
            false => is_leftover(&files::relative(entry.path(), dir), &entry) && fs::remove_file(entry.path()).is_ok(),
        };
        emptied.extend(entry.path().parent().filter(|_| is_removed).map(Path::to_owned));
    }
}

impl Project {
    /// Whether the flow `id` still has a file. `cited` are lines of it, which tell of a flow outside the suite.
    pub(crate) fn has_flow<'l>(&self, id: &str, mut cited: impl Iterator<Item = &'l Location>) -> bool {
        // A file in the suite may be one that the flow only included.
        let is_its_own = |at: &Location| {
            let path = files::tidy(&self.root.join(&at.file));
            path.is_file() && (!path.starts_with(&self.suite_dir) || BORROWED_IDS.contains(&id))
        };
        self.has_flow_file(id) || self.adapter_has_flow(id) || cited.any(is_its_own)
    }

    pub(crate) fn has_flow_file(&self, id: &str) -> bool {
        let dirs = [self.suite_dir.clone(), self.suite_dir.join("_drafts"), self.root.clone()];
        dirs.iter().any(|dir| yaml_file(&dir.join(id)).is_some())
    }

    /// Removes the evidence, the questions and the verdicts of flows that have no file, unless they are `in_use`.
    pub(crate) fn remove_leftovers(&self, in_use: &HashSet<&str>) {
        remove_below(&self.results_dir().join("evidence"), |file, _| {
            let Some((folder, _)) = file.rsplit_once('/') else { return false };
            // A folder such as `_run-2` belongs to the flow above it.
            let id = folder.split("/_run-").next().unwrap_or(folder);
            let is_of_command = id.starts_with('_');
            !is_of_command && !in_use.contains(id) && !self.has_flow_file(id)
        });
        self.remove_gone_judgements(in_use);
    }

    /// The same after a run. One of the whole suite also tells which named screenshots no flow takes any more.
    pub(crate) fn remove_leftovers_of_run(&self, run: &RunResult) {
        self.remove_leftovers(&run.tests.iter().map(|test| test.id.as_str()).collect());
        let deprecated = run.tests.iter().filter(|test| test.status == Status::Skipped && test.finding.is_none());
        deprecated.for_each(|test| ReviewQueue::of(self).clear(&test.id));

        let is_whole =
            run.scope.kind == "all" && run.scope.shard.is_none() && !run.interrupted && run.blocked.is_none();
        let Some(began) = run.timestamp.parse::<jiff::Timestamp>().ok().filter(|_| is_whole) else { return };
        let cited = run.tests.iter().flat_map(|test| {
            let of_steps = test.steps.iter().filter_map(|step| step.screenshot.as_ref());
            test.screenshot.iter().chain(&test.evidence).chain(of_steps)
        });
        let cited: HashSet<_> = cited.filter_map(|path| path.strip_prefix("screenshots/")).collect();
        // A newer file is that of a command that runs at the same time.
        let is_older = |entry: &walkdir::DirEntry| {
            entry.metadata().ok().and_then(|it| it.modified().ok()).is_some_and(|at| at < SystemTime::from(began))
        };
        remove_below(&self.results_dir().join("screenshots"), |file, entry| !cited.contains(file) && is_older(entry));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_no_flow_owns_is_removed() {
        let dir = tempfile::tempdir().unwrap();
        let kept = [
            "evidence/shop/cart/end.png",
            "evidence/shop/cart/_run-2/end.png",
            "evidence/_shared/login/end.png",
            "evidence/home/end.png",
            "screenshots/home.png",
        ];
        let gone = ["evidence/shop/end.png", "evidence/a/b/_run-1/end.png", "screenshots/a.png"];
        files::write(&dir.path().join("visual-tests/shop/cart.yml"), "").unwrap();
        let project = Project::open(&dir).unwrap();
        let path = |name: &str| project.results_dir().join(name);
        kept.iter().chain(&gone).for_each(|name| files::write(&path(name), "").unwrap());

        let mut run = crate::report::tests::sample();
        run.tests[0].screenshot = Some("screenshots/home.png".into());
        run.timestamp = "2999-01-01T00:00:00Z".into();
        project.remove_leftovers_of_run(&run);
        assert!(path("screenshots/a.png").exists(), "a flow that the filter left out may have taken it");
        run.scope.kind = "all".into();
        project.remove_leftovers_of_run(&run);
        assert_eq!((kept.map(|it| path(it).exists()), gone.map(|it| path(it).exists())), ([true; 5], [false; 3]));
        assert!(!path("evidence/a").exists());
    }
}
