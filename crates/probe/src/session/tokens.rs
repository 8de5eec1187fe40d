//! The tokens that the app has issued to this session.

use std::time::Duration;

use uiproof_core::redact::Redactor;

use super::Session;
use super::script::standalone;
use crate::driver::protocol::{Cookie, Cookies};

/// A frozen page gives no answer, and what it has logged is still worth keeping.
const LIMIT: Duration = Duration::from_secs(2);

impl Session {
    /// `known`, and the tokens that a cookie, the storage, the DOM, an address or a log line names as such. With it, a
    /// token is masked even where nothing names it.
    pub async fn with_issued_tokens(&self, known: &Redactor) -> Redactor {
        let cookies = async {
            let jar = self.call_context(Cookies { urls: Vec::new() }).await.ok()?;
            // Nothing but a credential is kept from the page's own scripts.
            let line = |cookie: &Cookie| {
                format!("{}: {}\n", if cookie.http_only { "token" } else { &cookie.name }, cookie.value)
            };
            Some(jar.iter().map(line).collect::<String>())
        };
        let stored = async {
            let function = standalone(include_str!("../../page/standalone/stored-values.js"));
            self.evaluate_in(&self.tab().ok()?.1, &function, "", Duration::ZERO).await.ok()
        };
        let of_page = async {
            if self.is_navigating() { (None, None) } else { tokio::join!(stored, async { self.dom().await.ok() }) }
        };
        let (cookies, of_page) =
            tokio::join!(tokio::time::timeout(LIMIT, cookies), tokio::time::timeout(LIMIT, of_page));
        let ((stored, dom), mut redactor) = (of_page.unwrap_or_default(), known.clone());
        let [cookies, stored, dom] = [cookies.ok().flatten(), stored, dom].map(Option::unwrap_or_default);
        self.activity(|activity| {
            // A dev server puts whole style sheets into the page. They name no token, and take long to search.
            let markup = dom.split("<style").map(|part| part.split_once("</style>").map_or(part, |(_, rest)| rest));
            let logged = activity.log.iter().map(|entry| entry.text.as_str());
            let addresses = activity.requests.iter().map(|request| request.url.as_str());
            redactor.learn_from([&*cookies, &*stored].into_iter().chain(logged).chain(addresses).chain(markup));
        });
        redactor
    }
}
