//! The files that a run leaves. `run`, `merge` and `review` all write them.

use std::io::BufReader;

use uiproof_core::result::RESULTS_VERSION;

use crate::prelude::*;
use crate::report::{self, Report};
use crate::store::evidence::{Evidence, RESULTS_FILE};
use crate::{Project, files};

/// The results in `folder`.
pub(crate) fn read(project: &Project, folder: &Path) -> Result<RunResult, Diagnostic> {
    let path = folder.join(RESULTS_FILE);
    let refuse = |why: String| Diagnostic::error(format!("{} cannot be read: {why}", project.name_of(&path)));
    let file = File::open(&path).map_err(|error| refuse(error.to_string()))?;
    let result: RunResult = serde_json::from_reader(BufReader::new(file))
        .map_err(|error| refuse(error.to_string()).help("was it copied whole, and written by this uiproof?"))?;
    if result.schema_version != RESULTS_VERSION {
        return Err(refuse(format!("its format is {}, not {RESULTS_VERSION}", result.schema_version)));
    }
    Ok(result)
}

/// Whether a run is the latest command's, or an earlier one that a review has changed.
pub(crate) enum Saved {
    Latest,
    /// The HTML report may be a later command's, and stays.
    Amended,
}

/// Writes the regressions and the reports. One that fails does not cost the others, and blocks the run.
///
/// `is_news` tells the results that the regressions have not counted yet.
pub(crate) fn save(
    project: &Project,
    evidence: &Evidence,
    result: &mut RunResult,
    saved: Saved,
    is_news: &dyn Fn(&FlowResult) -> bool,
) {
    let lock = files::lock(&evidence.results);
    // Read again under the lock, so that what another run has recorded meanwhile is kept.
    let mut regressions = project.regressions().ok();
    let mut failures = Vec::new();
    if result.tests.iter().any(is_news) {
        failures.extend(project.record_durations(&result.tests).err());
    }
    if let Some(regressions) = regressions.as_mut().filter(|_| result.tests.iter().any(is_news)) {
        let before = regressions.clone();
        result.tests.iter().filter(|test| is_news(test)).for_each(|test| regressions.record(test, &result.timestamp));
        if *regressions != before || !project.regressions_path().exists() {
            failures.extend(files::write_durably(&project.regressions_path(), regressions.to_yaml()).err());
        }
    }
    let report_dir = evidence.report.parent().unwrap_or(&evidence.results);
    let markdown = report::markdown(result, regressions.as_ref(), &files::relative(&evidence.results, report_dir));
    failures.extend(files::write(&evidence.report, markdown).err());
    failures.extend(files::write(&evidence.results.join("findings.json"), report::findings(result)).err());
    result.blocked = result.blocked.take().or_else(|| failures.first().map(ToString::to_string));
    let published = match saved {
        Saved::Latest => Report::of_run(result).publish_news(&evidence.results, is_news),
        Saved::Amended => Report::of_run(result).record_history(&evidence.results, is_news),
    };
    if let Err(error) = published {
        result.blocked.get_or_insert(error.to_string());
        result.lacks_report = !evidence.results.join(report::PAGE).is_file();
    }
    let results_file = evidence.results.join(RESULTS_FILE);
    if let Err(error) = files::write(&results_file, report::json(result)) {
        // An earlier run's results must not be taken for this one's.
        std::fs::remove_file(&results_file).ok();
        result.blocked.get_or_insert(error.to_string());
    }
    if let Err(error) = lock {
        result.blocked.get_or_insert(error.to_string());
    }
}
