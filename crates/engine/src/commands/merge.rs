//! `merge`: the results of shards, as those of one run.

use std::path::Component;

use uiproof_strategy::select::shard;

use crate::commands::notify::notices::Notices;
use crate::commands::prelude::*;
use crate::report::run_files::{Saved, read, save};
use crate::store::evidence::RESULTS_FILE;

impl Engine {
    /// Joins the results folders of shards into the project's, with their evidence, and records the regressions.
    ///
    /// `folders` are relative to the project. With a shard missing, the result is written and is blocked.
    pub async fn merge(&self, project: &Project, folders: &[PathBuf]) -> Result<RunResult> {
        let folders = folders.iter().map(|folder| results_in(project, &files::tidy(&project.root.join(folder))));
        let folders = folders.collect::<Result<Vec<_>, _>>()?.concat();
        let shards = folders.iter().map(|folder| Ok((project.name_of(folder), read(project, folder)?)));
        let mut joined = shard::join(&shards.collect::<Result<Vec<_>, Diagnostic>>()?)?;

        let evidence = Evidence::of(project);
        evidence.prepare().map_err(Error::infrastructure)?;
        let ours = dunce::canonicalize(&evidence.results).map_err(Error::infrastructure)?;
        for (test, source) in joined.result.tests.iter_mut().zip(&joined.sources) {
            if let Some(folder) =
                source.and_then(|at| dunce::canonicalize(&folders[at]).ok()).filter(|its| *its != ours)
            {
                fetch_evidence(test, &folder, &evidence)?;
                ReviewQueue::of(project).fetch(&test.id, &folder).map_err(Error::infrastructure)?;
            }
        }
        let mut result = joined.result;
        result.problems.iter().for_each(|problem| self.emit(Event::ProblemFound(problem)));
        // Merging the same shards again must not count their passes again.
        let is_new =
            read(project, &ours).map_or(true, |last| last.run_id != result.run_id || last.blocked != result.blocked);
        save(project, &evidence, &mut result, Saved::Latest, &|_| joined.is_whole && is_new);
        project.remove_leftovers_of_run(&result);
        Notices::open(self, project, &result.run_id).run_finished(&Secrets::default(), &result).await;
        Ok(result)
    }
}

/// The results folder that `folder` is or has, or else those of the folders in it.
fn results_in(project: &Project, folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let usual = project.name_of(&project.results_dir());
    let of = |folder: &Path| {
        let places = [folder.to_owned(), folder.join("_results"), folder.join(&usual)];
        places.into_iter().find(|place| place.join(RESULTS_FILE).is_file())
    };
    let inner = || fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| of(&entry.path())).collect();
    let mut found: Vec<_> = of(folder).map_or_else(inner, |own| vec![own]);
    found.sort();
    if found.is_empty() {
        let problem = Diagnostic::error(format!("{} holds no {RESULTS_FILE}", project.name_of(folder)));
        return Err(problem.help(format!("name a copy of each shard's {usual}")));
    }
    Ok(found)
}

/// Copies the files that `test` cites. No name in a shard's results can read or write outside the two folders.
fn fetch_evidence(test: &mut FlowResult, folder: &Path, evidence: &Evidence) -> Result {
    let stays_inside = |name: &str| Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    if stays_inside(&test.id) {
        evidence.clear(&test.id);
    }
    let of_steps = test.steps.iter().filter_map(|step| step.screenshot.as_ref());
    for name in test.screenshot.iter().chain(&test.evidence).chain(of_steps).cloned().sorted().dedup() {
        let path = dunce::canonicalize(folder.join(&name)).ok();
        let path = path.filter(|path| stays_inside(&name) && path.starts_with(folder) && path.is_file());
        match path.and_then(|path| fs::read(path).ok()) {
            Some(bytes) => files::write(&evidence.results.join(&name), bytes).map_err(Error::infrastructure)?,
            None => {
                // An earlier run's file of that name must not be taken for it.
                test.screenshot.take_if(|cited| *cited == name);
                test.steps.iter_mut().for_each(|step| _ = step.screenshot.take_if(|cited| *cited == name));
                test.evidence.retain(|cited| *cited != name);
                test.notes.push(format!("{name} was not among its shard's files"));
            }
        }
    }
    Ok(())
}
