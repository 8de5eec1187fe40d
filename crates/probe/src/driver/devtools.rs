//! A DevTools session on the browser itself, which can hold the requests of all its tabs.

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::driver::browser::BrowserError;
use crate::driver::connection::Connection;
use crate::driver::protocol::{DetachDevTools, SendToDevTools};
use crate::prelude::*;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Header {
    pub name: String,
    pub value: String,
}

/// What the page gets in place of its server's response.
#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Replacement {
    pub response_code: u16,
    pub response_headers: Vec<Header>,
    /// In Base64.
    pub body: String,
}

#[derive(Clone)]
pub(crate) struct BrowserDevTools {
    connection: Arc<Connection>,
    object: String,
}

impl BrowserDevTools {
    /// Until `stop`, each request that `Fetch.enable` holds gets the replacement that `replace` gives, or else goes on.
    pub async fn attach<Work: Future<Output = Option<Replacement>> + Send + 'static>(
        connection: &Arc<Connection>,
        stop: CancellationToken,
        replace: impl Fn(Self, Json) -> Work + Send + Sync + 'static,
    ) -> Result<Self, BrowserError> {
        let (object, mut events) = connection.browser_devtools().await?;
        let devtools = Self { connection: Arc::clone(connection), object };
        let own = devtools.clone();
        tokio::spawn(async move {
            let answer = async {
                while let Some(mut event) = events.recv().await {
                    let id = event["params"]["requestId"].clone();
                    tokio::spawn(own.clone().release(id, replace(own.clone(), event["params"].take())));
                }
            };
            own.connection.dead.run_until_cancelled(stop.run_until_cancelled(answer)).await;
            own.connection.call(&own.object, DetachDevTools {}).await.ok();
        });
        Ok(devtools)
    }

    async fn release(self, request_id: Json, replacement: impl Future<Output = Option<Replacement>>) {
        let (method, mut params) = match replacement.await {
            Some(replacement) => ("Fetch.fulfillRequest", json!(replacement)),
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
