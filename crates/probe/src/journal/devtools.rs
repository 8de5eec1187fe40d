//! The DevTools windows of a desktop app. The driver reports them as pages, but nothing in them is the app's doing.

use std::collections::HashSet;

use serde_json::Value as Json;

use super::Journal;
use crate::driver::connection::text;

/// The ids of their pages and frames.
#[derive(Default)]
pub(super) struct DevTools(HashSet<String>);

/// The panels of React and Vue are extensions.
fn is_devtools(url: &str) -> bool {
    url.starts_with("devtools:") || url.starts_with("chrome-extension:")
}

impl Journal {
    /// Whether an event comes from DevTools. A tab that turns out to be DevTools stops being a tab.
    pub(super) fn is_from_devtools(&mut self, object: &str, params: &Json) -> bool {
        let shows_devtools = |frame: &str| self.frame(frame).is_some_and(|frame| is_devtools(&frame.url));
        if let Some(at) = self.tabs.iter().position(|tab| shows_devtools(&tab.main_frame)) {
            let tab = self.tabs.remove(at);
            let frames = self.frames_in(&tab.main_frame).into_iter().map(|frame| frame.id);
            self.devtools.0.extend(frames.chain([tab.page]));
        }
        let (known, fields) = (&mut self.devtools.0, &params["initializer"]);
        if known.contains(text(&fields["parentFrame"]["guid"])) {
            known.insert(text(&params["guid"]).to_owned());
        }
        let sources = [object, text(&params["guid"]), text(&params["page"]["guid"]), text(&fields["frame"]["guid"])];
        sources.iter().any(|id| known.contains(*id)) || text(&params["location"]["url"]).starts_with("devtools:")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn only_the_apps_window_is_a_tab_and_has_errors_and_requests() {
        let mut journal = Journal::default();
        for (name, url) in [("app", "file:///app/index.html"), ("tools", "devtools://devtools/bundled/app.html")] {
            let (page, frame) = (json!({"guid": name}), json!({"guid": format!("{name}-frame")}));
            for (kind, id, fields) in
                [("Frame", &frame["guid"], json!({"url": ""})), ("Page", &page["guid"], json!({"mainFrame": frame}))]
            {
                journal.apply("context", "__create__", &json!({"type": kind, "guid": id, "initializer": fields}));
            }
            journal.apply(text(&frame["guid"]), "navigated", &json!({"url": url}));
            let request = json!({"url": format!("http://{name}.test/"), "frame": frame});
            journal.apply("context", "__create__", &json!({"type": "Request", "guid": url, "initializer": request}));
            journal.apply("context", "console", &json!({"page": page, "type": "error", "text": name, "args": [{}]}));
            journal.apply("context", "pageError", &json!({"page": page, "error": {"error": {"message": name}}}));
        }
        assert_eq!(journal.tabs.iter().map(|tab| &tab.page).collect::<Vec<_>>(), ["app"]);
        assert_eq!(journal.activity.log.iter().map(|entry| &entry.text).collect::<Vec<_>>(), ["app", "app"]);
        assert_eq!(journal.activity.requests.iter().map(|sent| &sent.url).collect::<Vec<_>>(), ["http://app.test/"]);
    }
}
