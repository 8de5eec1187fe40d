//! Which flows a run takes, and in which order.

use uiproof_core::project::audit;
use uiproof_core::result::shard::{Durations, Shard, ShardReport};
use uiproof_strategy::select::scope::{self, Scope};

use crate::commands::prelude::*;
use crate::project::entries;
use crate::store::coverage::CoverageRecord;

const AUDIT_FILE: &str = "audit-results.json";

/// Which flows to run.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Selection {
    /// Every flow: regressions first, then by priority.
    #[default]
    All,
    /// The flows that any of these select: an id, a folder, a tag, or words of a name.
    Filter(Vec<String>),
    /// The flows that cover what has changed since this git reference, and the regressions.
    Diff(String),
    /// The flows that have failed lately, the latest first.
    Regressions,
    /// The flows that start on a route of `audit-results.json`.
    FromAudit,
}

pub(in crate::commands) async fn select(
    project: &Project,
    manifests: &[Manifest],
    selection: &Selection,
    regressions: &Result<Vec<String>, Diagnostic>,
    record: Option<&CoverageRecord>,
) -> Result<scope::Selection> {
    let suite_dir = project.name_of(&project.suite_dir);
    if manifests.is_empty() {
        let help = format!(
            "run `uiproof init`, or write one as {suite_dir}/home.yaml; `uiproof demo` leaves some to copy from"
        );
        return Err(Error::input(format!("there are no flows in {}", project.suite_dir.display()), help));
    }
    let mut suite = entries(manifests);
    let scope = match selection {
        Selection::All => Scope::All,
        Selection::Filter(words) => Scope::Filter(words.clone()),
        Selection::Regressions => regressions.clone().map(|_| Scope::Regressions)?,
        Selection::Diff(reference) => {
            let base = project.base(Some(reference)).await?;
            let files = project.changed_files(base.as_ref()).await?;
            if let Some((record, base)) = record.zip(base) {
                let mut changes = Vec::new();
                for file in &files {
                    let before = Git(&project.root).bytes_at(&base.commit, file).await;
                    changes.push((file.as_str(), before.and_then(|bytes| String::from_utf8(bytes).ok())));
                }
                record.tell_reach(&mut suite, &changes);
            }
            Scope::Changed(files)
        }
        Selection::FromAudit => {
            let places = [project.results_dir(), project.root.clone(), project.root.join(".code-audit-results")]
                .map(|dir| dir.join(AUDIT_FILE));
            let path = places.iter().find(|path| path.is_file()).ok_or_else(|| {
                Diagnostic::error(format!("there is no {AUDIT_FILE}")).help(format!(
                    "it is looked for in {suite_dir}/_results/, the project's root and .code-audit-results/"
                ))
            })?;
            Scope::Routes(audit::impacted_routes(&project.source(path)?)?)
        }
    };
    let selected = scope::select(&suite, &scope, regressions.as_deref().unwrap_or_default());
    let some_ids = || format!("the suite has {}", suite.iter().take(12).map(|entry| entry.id).join(", "));
    let problem = match (selected.unmatched.first(), &scope) {
        (Some(word), _) => Diagnostic::error(format!("no flow matches `{word}`")).help(some_ids()),
        _ if !selected.order.is_empty() => return Ok(selected),
        (None, Scope::Routes(routes)) => {
            Diagnostic::error(format!("no flow starts on a route of the audit: {}", routes.join(", ")))
        }
        (None, _) => Diagnostic::error("no flow was selected: there are no regressions").help("run with --all"),
    };
    Err(problem.into())
}

/// Narrows `selection` to what a change of the `saved` files calls for.
pub(super) fn keep_covering(
    selection: &mut scope::Selection,
    manifests: &[Manifest],
    saved: &[String],
    regressions: &[String],
    record: Option<&CoverageRecord>,
) -> Result<(), Diagnostic> {
    let mut suite = entries(manifests);
    // The record is of the files as they were before they were saved, so it shows by itself what has changed.
    record.inspect(|record| record.tell_reach(&mut suite, &[]));
    let mut covering = scope::select(&suite, &Scope::Changed(saved.to_vec()), regressions);
    covering.order.sort_unstable();
    selection.order.retain(|at| covering.order.binary_search(at).is_ok());
    (selection.report.selected_total, selection.report.widened_because) =
        (selection.order.len(), covering.report.widened_because);
    if selection.order.is_empty() {
        return Err(Diagnostic::warning("none of the selected flows covers this change"));
    }
    Ok(())
}

pub(super) fn keep_share(
    selection: &mut scope::Selection,
    manifests: &[Manifest],
    shard: Shard,
    durations: &Durations,
) {
    let ids: Vec<_> = selection.order.iter().map(|at| manifests[*at].id.as_str()).collect();
    let mut numbers = uiproof_strategy::select::shard::split(&ids, durations, shard.count()).into_iter();
    selection.order.retain(|_| numbers.next() == Some(shard.number()));
    selection.report.selected_total = selection.order.len();
    selection.report.shard = Some(ShardReport::new(shard, ids.into_iter().map(str::to_owned).collect()));
}

/// The durations to start flows by, with the likeliest to fail in front.
pub(super) async fn start_order(
    project: &Project,
    recorded: &Durations,
    manifests: &[Manifest],
    regressions: &[String],
) -> Durations {
    // Outside a repository there is no such hint.
    let edited = project.uncommitted_files().await.unwrap_or_default();
    scope::start_order(&entries(manifests), recorded, regressions, &edited)
}
