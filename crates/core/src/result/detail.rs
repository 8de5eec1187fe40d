//! What a result keeps for its reader beside the verdict: what each step set off, and where on the screen to look.

use crate::observation::{Activity, LogKind, Request, Resource};
use crate::prelude::*;
use crate::redact::Redactor;
use crate::text::excerpt;

/// How many requests, and how many console lines, a step keeps.
const MAX_LINES: usize = 12;
const MAX_CHARS: usize = 300;

/// A rectangle in a screenshot, in its pixels.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs, reason = "the fields are those of any rectangle")]
pub struct Outline {
    pub x: i32,
    pub y: i32,
    pub width: u32,
    pub height: u32,
}

/// A request of the page.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct RequestLine {
    /// In upper case.
    pub method: String,
    /// The address without its query. One of the app's own is only a path.
    pub url: String,
    /// The status, the network error, or `pending`.
    pub outcome: String,
    /// Whether it ended in a network error, or a status from 400.
    pub failed: bool,
}

/// A line of the console.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ConsoleLine {
    /// `error`, `warn` or `log`.
    pub level: String,
    /// The message.
    pub text: String,
}

/// One claim of a read-back, at its last try.
// Its texts may have secrets in them until `StepDetail::complete`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema, derive_new::new)]
#[non_exhaustive]
pub struct DataLine {
    /// What the flow claims.
    pub claim: String,
    /// What is at the claim's path, as JSON.
    pub data: String,
    /// What came of the comparison.
    pub seen: String,
    /// Whether the claim holds.
    pub held: bool,
}

/// What happened during a step, or after it and before the next action.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct StepDetail {
    /// The requests for pages and data, and any other that failed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<RequestLine>,
    /// The console.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub console: Vec<ConsoleLine>,
    /// The claims of a read-back.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub read_back: Vec<DataLine>,
    /// Whether it took a screenshot that has no baseline to be compared with.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub lacks_baseline: bool,
    /// How many requests and console lines are over the limit. Errors are the last to go.
    #[serde(skip_serializing_if = "is_zero")]
    pub omitted: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// The gravest of `items` within the limit, in their order, and the number of the others.
fn gravest<T, K: Ord>(items: impl Iterator<Item = T>, rank: impl Fn(&T) -> K) -> (impl Iterator<Item = T>, usize) {
    let items = items.enumerate().sorted_by_key(|(_, item)| rank(item));
    let omitted = items.len().saturating_sub(MAX_LINES);
    (items.take(MAX_LINES).sorted_by_key(|(at, _)| *at).map(|(_, item)| item), omitted)
}

fn has_failed(request: &Request) -> bool {
    request.failure.is_some() || request.status.is_some_and(|status| status >= 400)
}

impl StepDetail {
    /// Takes in what belongs to `step`, from 1, and frees all its texts of secrets. `origin` is the app's own.
    pub fn complete(&mut self, step: usize, activity: &Activity, origin: &str, redactor: &Redactor) {
        let shown = |text: &str| excerpt(&redactor.redact(text), MAX_CHARS);
        let is_telling = |request: &&Request| {
            request.step == step
                && !request.endpoint().ends_with("/favicon.ico")
                && (has_failed(request)
                    || matches!(request.resource, Resource::Page | Resource::Frame | Resource::Data))
        };
        let (requests, more_requests) =
            gravest(activity.requests.iter().filter(is_telling), |request| (!has_failed(request), !request.is_write()));
        let line = |request: &Request| {
            // Redacted whole, since a secret may have a `?` in it or be a part of the origin.
            let url = redactor.redact(&request.url);
            let url = url.split(['?', '#']).next().unwrap_or_default();
            let outcome = match (request.status, &request.failure) {
                // The answer began well, and broke off.
                (Some(status @ ..400), Some(failure)) => format!("{status}, then {failure}"),
                (Some(status), _) => status.to_string(),
                (None, failure) => failure.clone().unwrap_or_else(|| "pending".to_owned()),
            };
            RequestLine {
                method: shown(&request.method),
                url: excerpt(url.strip_prefix(origin).filter(|path| path.starts_with('/')).unwrap_or(url), MAX_CHARS),
                outcome,
                failed: has_failed(request),
            }
        };
        self.requests = requests.map(line).collect();

        let levels = activity.log.iter().filter(|entry| entry.step == step).filter_map(|entry| match entry.kind {
            LogKind::Exception | LogKind::Error => Some((0, "error", entry)),
            LogKind::Warn => Some((1, "warn", entry)),
            LogKind::Log => Some((2, "log", entry)),
            // These repeat the failed requests.
            LogKind::Browser => None,
        });
        let (console, more_lines) = gravest(levels, |(rank, ..)| *rank);
        self.console = console
            .map(|(_, level, entry)| ConsoleLine { level: level.to_owned(), text: shown(&entry.text) })
            .collect();
        self.omitted = more_requests + more_lines;
        for text in self.read_back.iter_mut().flat_map(|line| [&mut line.claim, &mut line.data, &mut line.seen]) {
            *text = shown(text);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_shows_its_status_if_it_has_one() {
        let requests = [Some(500), Some(200), None].map(|status| Request {
            status,
            failure: Some("net::ERR_ABORTED".into()),
            ..Request::default()
        });
        let mut detail = StepDetail::default();
        detail.complete(0, &Activity { requests: requests.into(), ..Activity::default() }, "", &Redactor::default());
        let outcomes: Vec<_> = detail.requests.iter().map(|line| line.outcome.as_str()).collect();
        assert_eq!(outcomes, ["500", "200, then net::ERR_ABORTED", "net::ERR_ABORTED"]);
    }

    #[test]
    fn a_step_keeps_its_failures_first_and_no_query() {
        let request = |step, path: &str, resource, status| Request {
            step,
            method: "GET".into(),
            url: format!("http://shop.test{path}"),
            resource,
            status: Some(status),
            ..Request::default()
        };
        let mut requests =
            vec![request(1, "/other-step", Resource::Data, 500), request(2, "/a.js", Resource::Code, 200)];
        requests.extend((0..20).map(|_| request(2, "/api?token=abc", Resource::Data, 200)));
        requests.push(request(2, "/logo.png", Resource::Picture, 404));
        let mut detail = StepDetail::default();
        detail.complete(2, &Activity { requests, ..Activity::default() }, "http://shop.test", &Redactor::default());
        let urls: Vec<_> = detail.requests.iter().map(|line| (line.url.as_str(), line.failed)).collect();
        assert_eq!((urls, detail.omitted), ([vec![("/api", false); 11], vec![("/logo.png", true)]].concat(), 9));
    }
}
