//! A digest of the data that servers have given a session, which tells whether two sessions had the same.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use uiproof_core::observation::{Request, Resource};

use super::Session;
use crate::driver::protocol::ResponseBody;

fn has_stream_or_frame(requests: &[Request]) -> bool {
    // Vite's socket for hot updates is at the address that its client is served below.
    let vite = requests.iter().find_map(|it| it.endpoint().strip_prefix("http")?.strip_suffix("@vite/client"));
    requests.iter().any(|it| match it.resource {
        Resource::Stream => vite.is_none() || it.endpoint().strip_prefix("ws") != vite,
        other => other == Resource::Frame,
    })
}

impl Session {
    /// Whether a page has asked a server for data, or may have got some by a stream or a frame.
    pub fn has_had_data(&self) -> bool {
        let requests = &self.journal().activity.requests;
        requests.iter().any(|it| it.resource == Resource::Data) || has_stream_or_frame(requests)
    }

    /// `None` if some data is unknown: it came by a stream, a frame or a worker, it is still arriving, or its page has
    /// been left.
    pub async fn data_digest(&self) -> Option<u64> {
        let mut responses = Vec::new();
        {
            let journal = self.journal();
            let requests = &journal.activity.requests;
            if journal.activity.dropped > 0
                || journal.workers.are_in_use
                || has_stream_or_frame(requests)
                || journal.in_flight().any(|(it, _)| it.resource == Resource::Data)
            {
                return None;
            }
            for request in requests.iter().filter(|it| it.resource == Resource::Data && it.status.is_some()) {
                // Two versions of an app differ by their ports.
                let address = url::Url::parse(&request.url).ok()?[url::Position::BeforePath..].to_owned();
                // Asked for the body of a HEAD, the driver would send a GET.
                let has_body = request.method != "HEAD" && !matches!(request.status, Some(204 | 301..=303 | 307 | 308));
                let response = journal.response_to(request)?.to_owned();
                responses.push(((request.method.clone(), address, request.status), has_body.then_some(response)));
            }
        }
        let mut answers = BTreeSet::new();
        for (request, response) in responses {
            let body = match response {
                Some(response) => self.connection.call(&response, ResponseBody {}).await.ok()?,
                None => String::new(),
            };
            answers.insert((request, body));
        }
        let mut hasher = DefaultHasher::new();
        answers.hash(&mut hasher);
        Some(hasher.finish())
    }
}
