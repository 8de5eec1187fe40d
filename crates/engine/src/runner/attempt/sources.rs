//! Names the user's file and line in the errors of a page, through the source maps of its scripts.

use std::collections::BTreeMap;

use itertools::Itertools;
use uiproof_core::observation::LogKind;
use uiproof_judge::checks::address;
use uiproof_strategy::impact::units::ScriptOrigins;
use uiproof_strategy::path::join;

use crate::runner::prelude::*;

/// For all errors of one call. A map that comes later leaves the compiled place as it is.
const LIMIT: Duration = Duration::from_secs(5);

/// Rewrites `at PLACE` to `at FILE:LINE:COLUMN (served as PLACE)` in the errors that `findings` tell of.
pub async fn name(attempt: &FlowAttempt<'_>, findings: &mut [Finding]) {
    let mut texts: Vec<_> = findings.iter_mut().flat_map(|it| it.actual.iter_mut().chain(&mut it.causes)).collect();
    let errors: Vec<_> = attempt.session.activity(|activity| {
        let errors = activity.log.iter().filter(|entry| matches!(entry.kind, LogKind::Exception | LogKind::Error));
        errors.map(|entry| (entry.text.clone(), entry.stack.clone())).unique().collect()
    });
    let rewrite = async {
        let mut maps = BTreeMap::new();
        for (message, stack) in &errors {
            let Some(served) = stack.first().map(|place| address::short(place, &attempt.rules.base_url)) else {
                continue;
            };
            let told = format!("{message} at {served}");
            if texts.iter().any(|text| end_of(&told, text).is_some())
                && let Some(source) = first_own_frame(attempt, stack, &mut maps).await
            {
                for (end, text) in texts.iter_mut().filter_map(|text| Some((end_of(&told, text)?, text))) {
                    text.replace_range(end - served.len()..end, &format!("{source} (served as {served})"));
                }
            }
        }
    };
    tokio::time::timeout(LIMIT, Box::pin(rewrite)).await.ok();
}

/// Where `error` ends in `text`, if it is not yet rewritten. A cause goes on to name the step after which it came.
fn end_of(error: &str, text: &str) -> Option<usize> {
    let end = text.find(error)? + error.len();
    (end == text.len() || text[end..].starts_with(" after step ") || text[end..].starts_with(" before ")).then_some(end)
}

/// An error that a library throws is put down to the user's line that called it.
async fn first_own_frame<'s>(
    attempt: &FlowAttempt<'_>,
    stack: &'s [String],
    maps: &mut BTreeMap<&'s str, Option<ScriptOrigins>>,
) -> Option<String> {
    let project = attempt.context.project;
    let app = project.config.start.as_ref().map(|start| &start.root).or(project.file.web_app().map(|app| &app.path));
    let in_project = |path: &str| {
        let names = [join(app.map_or("", String::as_str), path), path.to_owned()];
        names.into_iter().find(|name| project.root.join(name).is_file())
    };
    for frame in stack.iter().filter(|frame| !frame.contains("/node_modules/")) {
        let Some((column, line, script)) = frame.rsplitn(3, ':').collect_tuple() else { continue };
        if !maps.contains_key(script) {
            let served = attempt.session.script_with_map(script).await;
            maps.insert(script, served.and_then(|(text, map)| ScriptOrigins::of(script, &text, map)));
        }
        if let (Some(origins), Ok(line), Ok(column)) = (&maps[script], line.parse(), column.parse())
            && let Some(source) = origins.at(line, column, &in_project)
        {
            return Some(source);
        }
    }
    None
}
