//! A DevTools session on the browser itself, which can hold the requests of all its tabs.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::driver::browser::BrowserError;
use crate::driver::connection::Connection;
use crate::driver::protocol::{DetachDevTools, SendToDevTools};
use crate::prelude::*;

#[derive(Serialize, Deserialize)]
pub(crate) struct Header {
    pub name: String,
    pub value: String,
}

/// What a held request gets in place of its server's response.
pub(crate) enum Release {
    Response {
        status: u16,
        headers: Vec<Header>,
        body: String,
    },
    /// The response of this address. The page does not see that it is another.
    From(String),
}

#[derive(Clone)]
pub(crate) struct BrowserDevTools {
    connection: Arc<Connection>,
    object: String,
}

impl BrowserDevTools {
    /// Until `stop`, each request that `Fetch.enable` holds gets what `decide` gives, or else goes on.
    pub async fn attach<Work: Future<Output = Option<Release>> + Send + 'static>(
        connection: &Arc<Connection>,
        stop: CancellationToken,
        decide: impl Fn(Self, Json) -> Work + Send + Sync + 'static,
    ) -> Result<Self, BrowserError> {
        let (object, mut events) = connection.browser_devtools().await?;
        let devtools = Self { connection: Arc::clone(connection), object };
        let own = devtools.clone();
        tokio::spawn(async move {
            let answer = async {
                while let Some(mut event) = events.recv().await {
                    let id = event["params"]["requestId"].clone();
                    tokio::spawn(own.clone().release(id, decide(own.clone(), event["params"].take())));
                }
            };
            own.connection.dead.run_until_cancelled(stop.run_until_cancelled(answer)).await;
            own.connection.call(&own.object, DetachDevTools {}).await.ok();
        });
        Ok(devtools)
    }

    async fn release(self, request_id: Json, decision: impl Future<Output = Option<Release>>) {
        let (method, mut params) = match decision.await {
            Some(Release::Response { status, headers, body }) => {
                let body = BASE64_STANDARD.encode(body);
                ("Fetch.fulfillRequest", json!({"responseCode": status, "responseHeaders": headers, "body": body}))
            }
            Some(Release::From(url)) => ("Fetch.continueRequest", json!({"url": url})),
            None => ("Fetch.continueRequest", json!({})),
        };
        params["requestId"] = request_id;
        // The page may have closed, which is no concern of ours.
        self.send(method, params).await.ok();
    }

    pub async fn send(&self, method: &'static str, params: Json) -> Result<Json, BrowserError> {
        self.connection.call(&self.object, SendToDevTools { method, params }).await
    }
}
