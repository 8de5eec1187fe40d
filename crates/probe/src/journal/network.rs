//! Requests. The browser tells what was sent and answered; `causes.js` tells why. Either may come first.

use std::collections::{HashMap, HashSet, VecDeque};
use std::time::Instant;

use base64::Engine;
use serde_json::Value as Json;
use uiproof_core::observation::{Request, Resource, Trigger};

use super::Journal;
use crate::driver::connection::text;
use crate::session::{Handling, Outgoing, Reply, RouteRule, routing};

/// Past this many, the oldest reads that went well are forgotten.
const MAX_REQUESTS: usize = 4000;

const MAX_BODY_BYTES: usize = 1 << 20;

const ABORTED: &str = "net::ERR_ABORTED";
const CODE_SUFFIXES: [&str; 9] = ["js", "mjs", "jsx", "ts", "tsx", "vue", "svelte", "css", "scss"];

/// A method and an address.
type Signature = (String, String);

struct Explanation {
    id: u64,
    background: bool,
    trigger: Trigger,
}

/// A request that has not ended. Requests are known by their `began`, which is unique and ascending.
pub(crate) struct InFlight {
    began: u64,
    frame: String,
    pub since: Instant,
}

#[derive(Default)]
pub(super) struct Network {
    in_flight: HashMap<String, InFlight>,
    unexplained: HashMap<Signature, VecDeque<u64>>,
    unseen: HashMap<Signature, VecDeque<Explanation>>,
    /// The request for each id of the page script.
    by_page_id: HashMap<u64, u64>,
    /// The latest request that was answered with a redirect, which its successor takes after.
    redirected: HashMap<String, u64>,
    /// The driver's object for the response to each request, where bodies are kept.
    responses: HashMap<u64, String>,
    /// The scripts of shared workers, whose arrival is never reported.
    worker_scripts: HashSet<String>,
    /// In a replay, the addresses to which an input has made the app's own code or form write.
    written_by_app: HashSet<String>,
}

/// The rules know the failures that matter to them by Chromium's names.
fn chromium_name(failure: &str) -> &str {
    match failure {
        "NS_BINDING_ABORTED"
        | "NS_ERROR_ABORT"
        | "NS_BINDING_CANCELLED_OLD_LOAD"
        | "NS_ERROR_PARSED_DATA_CACHED"
        | "Load request cancelled"
        | "cancelled" => ABORTED,
        "NS_ERROR_CONNECTION_REFUSED" | "Connection refused" | "Could not connect to the server." => {
            "net::ERR_CONNECTION_REFUSED"
        }
        "NS_ERROR_NET_RESET" => "net::ERR_CONNECTION_RESET",
        other => other,
    }
}

impl Journal {
    fn request(&mut self, began: u64) -> Option<&mut Request> {
        let at = self.activity.requests.binary_search_by_key(&began, |request| request.began).ok()?;
        self.activity.requests.get_mut(at)
    }

    /// The requests that have not ended, and whose end would be heard of.
    pub fn in_flight(&self) -> impl Iterator<Item = (&Request, &InFlight)> {
        let requests = &self.activity.requests;
        let find = |began| requests.binary_search_by_key(&began, |request| request.began).ok().map(|at| &requests[at]);
        let flights = self.network.in_flight.values().filter_map(move |flight| Some((find(flight.began)?, flight)));
        flights.filter(|(request, _)| {
            request.resource == Resource::Data || !self.network.worker_scripts.contains(&request.url)
        })
    }

    pub fn response_to(&self, request: &Request) -> Option<&str> {
        self.network.responses.get(&request.began).map(String::as_str)
    }

    pub(super) fn shared_worker_began(&mut self, script: String) {
        if self.network.worker_scripts.len() < MAX_REQUESTS {
            self.network.worker_scripts.insert(script);
        }
    }

    pub(super) fn app_wrote(&mut self, url: String) {
        if self.request_rule.is_some() && self.network.written_by_app.len() < MAX_REQUESTS {
            self.network.written_by_app.insert(url);
        }
    }

    pub fn has_app_written(&self, url: &str) -> bool {
        self.network.written_by_app.contains(url)
    }

    pub(super) fn request_began(&mut self, object: &str, fields: &Json) {
        let (url, frame) = (text(&fields["url"]), text(&fields["frame"]["guid"]));
        if ["data:", "blob:", "chrome", "devtools:"].iter().any(|scheme| url.starts_with(scheme)) || !self.make_room() {
            return;
        }
        let resource = match text(&fields["resourceType"]) {
            "document" if self.frame(frame).is_some_and(|frame| frame.parent.is_some()) => Resource::Frame,
            "document" => Resource::Page,
            "fetch" | "xhr" => Resource::Data,
            "script" | "stylesheet" => Resource::Code,
            "image" | "font" => Resource::Picture,
            "eventsource" | "media" | "websocket" => Resource::Stream,
            _ => Resource::Other,
        };
        let (method, began) = (text(&fields["method"]).to_owned(), self.activity.clock);
        let mut request =
            Request { step: self.step, method, url: url.to_owned(), resource, began, ..Request::default() };
        let body = fields["postData"].as_str().filter(|body| self.keeps_bodies && body.len() < MAX_BODY_BYTES / 3 * 4);
        let body = body.and_then(|body| base64::engine::general_purpose::STANDARD.decode(body).ok());
        request.body = body.map(|body| String::from_utf8_lossy(&body).into_owned());
        if resource == Resource::Page && request.is_write() {
            request.trigger = Trigger::Input;
            self.app_wrote(url.to_owned());
        }
        // A page loads its scripts from its own dev server, and shows credentials only to its own backend.
        let has_credentials = ["authorization", "apikey"].iter().any(|name| header(fields, name).is_some());
        if has_credentials || request.endpoint().ends_with("/@vite/client") {
            self.backend_found(url);
        }
        let earlier = self.network.redirected.remove(text(&fields["redirectedFrom"]["guid"]));
        if let Some(earlier) = earlier.and_then(|began| self.request(began)) {
            (request.step, request.background, request.trigger) = (earlier.step, earlier.background, earlier.trigger);
        } else if matches!(text(&fields["resourceType"]), "fetch" | "xhr" | "eventsource") {
            let signature = (request.method.clone(), request.url.clone());
            match take_first(&mut self.network.unseen, &signature) {
                Some(Explanation { id, background, trigger }) => {
                    (request.background, request.trigger) = (background, trigger);
                    self.network.by_page_id.insert(id, began);
                }
                None => self.network.unexplained.entry(signature).or_default().push_back(began),
            }
        }
        self.network
            .in_flight
            .insert(object.to_owned(), InFlight { began, frame: frame.to_owned(), since: Instant::now() });
        self.activity.requests.push(request);
    }

    /// The rule that takes a request which waits for routing.
    pub(super) fn route_request(&mut self, object: &str) -> Option<RouteRule> {
        let began = self.network.in_flight.get(object).map(|flight| flight.began);
        let Some(at) = self.activity.requests.iter().rposition(|request| Some(request.began) == began) else {
            // Where writes are held, a request that is not known must not get through.
            return self.request_rule.as_ref().map(|_| RouteRule::always(Reply::Abort));
        };
        let is_own = self.is_own(&self.activity.requests[at].url);
        let request = &mut self.activity.requests[at];
        request.mock = routing::choose(&self.routes, &mut self.activity.mock_uses, request);
        let outgoing = Outgoing {
            method: &request.method,
            url: &request.url,
            body: request.body.as_deref().unwrap_or_default(),
            is_asset: matches!(request.resource, Resource::Code | Resource::Picture),
            is_own,
            is_mocked: request.mock.is_some(),
        };
        let handling = self.request_rule.as_ref().map_or(Handling::Send, |rule| rule.handle(&outgoing));
        if handling == Handling::Send || request.mock.is_some() {
            return self.routes.get(request.mock?).cloned();
        }
        request.background = true;
        if handling == Handling::Drop || matches!(request.resource, Resource::Page | Resource::Frame) {
            return Some(RouteRule::always(Reply::Answer { status: 204, headers: Vec::new(), body: [].into() }));
        }
        self.held.insert(format!("{} {}", request.method, request.endpoint()));
        self.network.in_flight.remove(object);
        Some(RouteRule::always(Reply::Never))
    }

    fn backend_found(&mut self, url: &str) {
        let origin = url::Url::parse(url).map(|url| url.origin().ascii_serialization()).unwrap_or_default();
        if !origin.is_empty() && !self.activity.backends.contains(&origin) {
            self.activity.backends.push(origin);
        }
    }

    /// Gives `false` if there is none to be made, so that a failure might go unseen.
    fn make_room(&mut self) -> bool {
        let requests = &mut self.activity.requests;
        if requests.len() == MAX_REQUESTS {
            let mut spare = MAX_REQUESTS / 4;
            requests.retain(|request| {
                let went_well = request.status.is_some_and(|status| status < 400) && request.failure.is_none();
                let matters =
                    request.resource == Resource::Page || !request.background && (request.is_write() || !went_well);
                let goes = spare > 0 && !matters;
                spare -= usize::from(goes);
                !goes
            });
            self.activity.dropped += MAX_REQUESTS - requests.len();
            self.network.by_page_id.clear();
        }
        self.activity.dropped_errors += usize::from(requests.len() == MAX_REQUESTS);
        requests.len() < MAX_REQUESTS
    }

    pub(super) fn request_explained(&mut self, id: u64, signature: Signature, background: bool, trigger: Trigger) {
        if signature.1.starts_with("ws") {
            return self.socket_used(id, signature, background, trigger);
        }
        let Some(began) = take_first(&mut self.network.unexplained, &signature) else {
            if self.network.unseen.len() < MAX_REQUESTS {
                self.network.unseen.entry(signature).or_default().push_back(Explanation { id, background, trigger });
            }
            return;
        };
        self.network.by_page_id.insert(id, began);
        if let Some(request) = self.request(began) {
            (request.background, request.trigger) = (background, trigger);
        }
    }

    /// The opening of a socket, or a message on it. Only the page script tells of these.
    fn socket_used(&mut self, id: u64, (method, url): Signature, background: bool, trigger: Trigger) {
        if self.make_room() {
            let (step, began, resource) = (self.step, self.activity.clock, Resource::Stream);
            let request = Request { step, method, url, resource, background, trigger, began, ..Request::default() };
            self.activity.requests.push(request);
            self.network.by_page_id.insert(id, began);
        }
    }

    fn request_of_page(&mut self, id: u64) -> Option<&mut Request> {
        self.request(*self.network.by_page_id.get(&id)?)
    }

    pub(super) fn socket_opened(&mut self, id: u64, is_refused: bool) {
        let now = self.activity.clock;
        if let Some(request) = self.request_of_page(id) {
            request.answered = Some(now);
            request.failure = is_refused.then(|| "a refused connection".to_owned());
        }
    }

    pub(super) fn answer_was_read(&mut self, id: u64) {
        if let Some(request) = self.request_of_page(id) {
            request.is_answer_read = true;
        }
    }

    pub(super) fn refused_in_body(&mut self, id: u64) {
        let now = self.activity.clock;
        if let Some(request) = self.request_of_page(id) {
            request.is_refused_in_body = true;
            // A socket hands each message to the page.
            request.is_answer_read |= request.resource == Resource::Stream;
            request.answered = Some(now);
        }
    }

    pub(super) fn requests_were_polls(&mut self, ids: &[u64]) {
        for id in ids {
            if let Some(request) = self.request_of_page(*id) {
                request.background = true;
            }
        }
        let waiting = self.network.unseen.values_mut().flatten();
        waiting
            .filter(|explanation| ids.contains(&explanation.id))
            .for_each(|explanation| explanation.background = true);
    }

    pub(super) fn request_answered(&mut self, response: &str, fields: &Json) {
        let object = text(&fields["request"]["guid"]);
        let (status, now) =
            (fields["status"].as_u64().and_then(|status| u16::try_from(status).ok()), self.activity.clock);
        let Some(began) = self.network.in_flight.get(object).map(|flight| flight.began) else { return };
        if self.network.responses.len() < MAX_REQUESTS {
            self.network.responses.insert(began, response.to_owned());
        }
        if matches!(status, Some(301..=303 | 307 | 308)) {
            self.network.redirected.insert(object.to_owned(), began);
        }
        if let Some(request) = self.request(began) {
            (request.status, request.answered) = (status, Some(now));
            // The server of a single-page app answers any unknown address with that page.
            let is_page =
                status == Some(200) && header(fields, "content-type").is_some_and(|kind| kind.contains("html"));
            let suffix = request.endpoint().rsplit('.').next().unwrap_or_default();
            if is_page && request.resource == Resource::Code && CODE_SUFFIXES.contains(&suffix) {
                request.failure = Some("an HTML page in place of the file".to_owned());
            }
        }
    }

    pub(super) fn request_ended(&mut self, object: &str, failure: Option<&str>) {
        let now = self.activity.clock;
        if let Some(request) = self.network.in_flight.remove(object).and_then(|flight| self.request(flight.began)) {
            // The browser also calls it an abort when nobody reads the body of an answer.
            let failure = failure.map(chromium_name).filter(|name| request.status.is_none() || *name != ABORTED);
            request.failure = request.failure.take().or(failure.map(str::to_owned));
            request.answered.get_or_insert(now);
        }
    }

    /// The browser does not always report the end of requests whose document has gone.
    pub(super) fn abandon_requests_of(&mut self, frame: &str) {
        let of_frame = self.network.in_flight.iter().filter(|(_, flight)| flight.frame == frame);
        let flights: Vec<_> = of_frame.map(|(object, flight)| (object.clone(), flight.began)).collect();
        let arrival = self
            .activity
            .requests
            .iter()
            .rev()
            .find(|request| matches!(request.resource, Resource::Page | Resource::Frame));
        let arrival =
            arrival.filter(|_| self.frame(frame).is_some()).and_then(|request| request.answered).unwrap_or(u64::MAX);
        for (object, began) in flights {
            let is_left = self.request(began).is_some_and(|request| {
                request.status.is_none() && request.began < arrival && request.resource != Resource::Page
            });
            if is_left {
                self.request_ended(&object, Some(ABORTED));
            }
        }
    }
}

/// A header of a request or a response.
fn header<'f>(fields: &'f Json, name: &str) -> Option<&'f str> {
    let mut headers = fields["headers"].as_array()?.iter();
    headers.find(|header| text(&header["name"]).eq_ignore_ascii_case(name))?["value"].as_str()
}

fn take_first<T>(queues: &mut HashMap<Signature, VecDeque<T>>, signature: &Signature) -> Option<T> {
    let queue = queues.get_mut(signature)?;
    let first = queue.pop_front();
    if queue.is_empty() {
        queues.remove(signature);
    }
    first
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn begin(journal: &mut Journal, object: &str, method: &str) {
        let fields = json!({"url": "http://a.test/api", "method": method, "resourceType": "fetch"});
        journal.apply("page", "__create__", &json!({"type": "Request", "guid": object, "initializer": fields}));
    }

    #[test]
    fn a_cause_finds_its_request_in_either_order() {
        let (mut journal, signature) = (Journal::default(), || ("GET".to_owned(), "http://a.test/api".to_owned()));
        journal.request_explained(1, signature(), true, Trigger::Load);
        begin(&mut journal, "first", "GET");
        begin(&mut journal, "second", "GET");
        journal.request_explained(2, signature(), false, Trigger::Input);
        let causes: Vec<_> =
            journal.activity.requests.iter().map(|request| (request.background, request.trigger)).collect();
        assert_eq!(causes, [(true, Trigger::Load), (false, Trigger::Input)]);
    }

    #[test]
    fn a_dev_server_and_a_backend_that_gets_credentials_are_the_apps_own() {
        let mut journal = Journal::default();
        for (url, header) in
            [("http://v.test/@vite/client", "a"), ("http://db.test/a", "Authorization"), ("http://ads.test/a", "a")]
        {
            journal.request_began(url, &json!({"url": url, "headers": [{"name": header, "value": "1"}]}));
        }
        assert_eq!(journal.activity.backends, ["http://v.test", "http://db.test"]);
    }

    #[test]
    fn an_answer_that_nobody_reads_is_no_failure() {
        let mut journal = Journal::default();
        begin(&mut journal, "request", "POST");
        journal.request_answered("response", &json!({"request": {"guid": "request"}, "status": 500}));
        journal.request_ended("request", Some(ABORTED));
        assert_eq!(journal.activity.requests[0].failure, None);
    }

    #[test]
    fn a_flood_of_good_reads_pushes_no_failure_out() {
        let mut journal = Journal::default();
        for n in 0..2 * MAX_REQUESTS {
            begin(&mut journal, "request", "GET");
            journal.request_answered(
                "response",
                &json!({"request": {"guid": "request"}, "status": if n == 0 { 500 } else { 200 }}),
            );
        }
        assert_eq!((journal.activity.requests[0].status, journal.activity.dropped_errors), (Some(500), 0));
        assert!(journal.activity.requests.len() <= MAX_REQUESTS);
    }

    #[test]
    fn the_script_of_a_shared_worker_is_not_waited_for() {
        let mut journal = Journal::default();
        for url in ["http://app.test/worker.js", "http://app.test/page.js"] {
            journal.activity.clock += 1;
            journal.request_began(url, &serde_json::json!({"url": url, "method": "GET", "resourceType": "script"}));
        }
        journal.shared_worker_began("http://app.test/worker.js".to_owned());
        let awaited: Vec<_> = journal.in_flight().map(|(request, _)| &request.url).collect();
        assert_eq!(awaited, ["http://app.test/page.js"]);
    }
}
