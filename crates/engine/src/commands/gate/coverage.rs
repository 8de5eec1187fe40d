//! Finds out what a flow has loaded, and what it has put on the screen.

use std::collections::BTreeSet;

use uiproof_core::observation::{SoughtMark, Trace};
use uiproof_strategy::impact::markup::Mark;
use uiproof_strategy::impact::reach::FlowCoverage;
use uiproof_strategy::impact::route::{decoded, path_of};
use uiproof_strategy::path::below;

use crate::{Project, files};

/// Knows the names under which a server and a development build give the files of an app.
pub(super) struct Names<'a> {
    pub project: &'a Project,
    /// The folder that the app is served from.
    pub root: &'a str,
    pub base_url: &'a str,
}

impl Names<'_> {
    fn base_path(&self) -> String {
        path_of(self.base_url).trim_end_matches('/').to_owned()
    }

    fn of(&self, file: &str) -> Vec<String> {
        let absolute = files::tidy(&self.project.root.join(file)).display().to_string();
        let mut served = vec![format!("/@fs{absolute}"), format!("/_nuxt{absolute}")];
        let own = below(file, self.root);
        for name in
            own.into_iter().flat_map(|own| ["", "public", "static"].into_iter().filter_map(|dir| below(own, dir)))
        {
            served.extend([format!("/{name}"), format!("/_nuxt/{name}")]);
            served.extend(name.strip_suffix("index.html").map(|dir| format!("/{dir}")));
        }
        let below_base: Vec<_> = served.iter().map(|name| self.base_path() + name).collect();
        served.into_iter().chain(below_base).chain([absolute]).chain(own.map(str::to_owned)).collect()
    }

    fn loaded<'f>(&self, trace: &Trace, files: impl Iterator<Item = &'f String>) -> BTreeSet<String> {
        let origin = |url: &str| url::Url::parse(url).ok().map(|url| url.origin()).filter(url::Origin::is_tuple);
        let own = origin(self.base_url);
        let is_own = |url: &&String| {
            own.is_none()
                || origin(url) == own
                || self.project.config.origins.iter().any(|other| url.starts_with(other))
        };
        let paths: BTreeSet<_> = trace.sources.iter().filter(is_own).map(|url| decoded(&path_of(url))).collect();
        files.filter(|file| self.of(file).iter().any(|name| paths.contains(name))).cloned().collect()
    }

    /// `mark` as the page script looks for it.
    pub fn sought(&self, mark: &Mark) -> SoughtMark {
        let values = if let Mark::Origin(file) = mark { self.of(file) } else { vec![mark.value().to_owned()] };
        SoughtMark { kind: mark.kind(), values }
    }

    /// What a flow that looked out for `marks` has seen of them, and loaded of `files`.
    pub fn sight<'f>(&self, trace: &Trace, marks: &[Mark], files: impl Iterator<Item = &'f String>) -> FlowCoverage {
        let below_base = |url: &String| {
            let url = url::Url::parse(url).ok()?;
            let place = url.fragment().map_or_else(|| url.path().to_owned(), |route| format!("{}#{route}", url.path()));
            Some(path_of(place.strip_prefix(&self.base_path()).unwrap_or(&place)))
        };
        let mut sight = FlowCoverage::default();
        (sight.loaded, sight.is_attributed) = (self.loaded(trace, files), trace.is_attributed);
        sight.visited = trace.visited.iter().filter_map(below_base).collect();
        sight.marks = trace.marks.iter().filter_map(|index| marks.get(*index)).cloned().collect();
        sight
    }
}
