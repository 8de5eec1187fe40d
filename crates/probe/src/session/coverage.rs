//! Which scripts a session has loaded, and which of their functions never ran.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::json;
use uiproof_core::observation::{Coverage, Resource};
use url::Url;

use super::{Result, Session};

#[derive(Deserialize)]
struct Script {
    url: String,
    functions: Vec<Function>,
}

#[derive(Deserialize)]
struct Function {
    #[serde(rename = "functionName")]
    name: String,
    ranges: Vec<Range>,
}

#[derive(Deserialize)]
struct Range {
    count: u64,
}

impl Session {
    /// Has Chromium note which functions of the current tab run. It comes before the first navigation.
    pub async fn start_coverage(&self) -> Result<()> {
        if self.connection.is_chromium() {
            let devtools = self.devtools().await?;
            let precise = json!({"callCount": false, "detailed": false});
            let enabled = self.send(&devtools, "Profiler.enable", json!({}));
            futures_util::future::try_join(enabled, self.send(&devtools, "Profiler.startPreciseCoverage", precise))
                .await?;
        }
        Ok(())
    }

    /// What has run since [`Session::start_coverage`]. It can be asked once. `None` if some scripts may be unknown.
    pub async fn coverage(&self) -> Option<Coverage> {
        let (mut coverage, documents) = {
            let journal = self.journal();
            let requests = &journal.activity.requests;
            if journal.activity.dropped > 0 || journal.workers.are_in_use {
                return None;
            }
            let scripts = requests.iter().filter(|it| it.resource == Resource::Code && journal.is_own(&it.url));
            let paths = scripts.map(|request| Some((path_of(&request.url)?, BTreeSet::new())));
            let documents = requests.iter().filter(|it| matches!(it.resource, Resource::Page | Resource::Frame));
            (paths.collect::<Option<Coverage>>()?, documents.count())
        };
        // A document that is left takes its counts with it, so all that it loaded may have run.
        if documents == 1 {
            for ((path, name), _) in self.functions().await.into_iter().flatten().filter(|(_, ran)| !ran) {
                coverage.get_mut(&path).map(|idle| idle.insert(name));
            }
        }
        Some(coverage)
    }

    /// Whether any function of each path and name has run.
    async fn functions(&self) -> Option<BTreeMap<(String, String), bool>> {
        let devtools = self.devtools().await.ok()?;
        let mut taken = self.send(&devtools, "Profiler.takePreciseCoverage", json!({})).await.ok()?;
        let scripts: Vec<Script> = serde_json::from_value(taken["result"].take()).ok()?;
        let mut functions = BTreeMap::new();
        for Script { url, functions: own } in scripts.into_iter().filter(|it| !it.url.contains("node_modules")) {
            let path = path_of(&url).unwrap_or_default();
            for Function { name, ranges } in own {
                *functions.entry((path.clone(), name)).or_default() |= ranges.iter().any(|range| range.count > 0);
            }
        }
        Some(functions)
    }
}

fn path_of(url: &str) -> Option<String> {
    Some(percent_encoding::percent_decode_str(Url::parse(url).ok()?.path()).decode_utf8_lossy().into_owned())
}
