//! The main process of an Electron app, through Node's inspector.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use serde_json::{Value as Json, json};
use tokio::sync::{mpsc, oneshot};
use tokio_tungstenite::tungstenite::Message;
use uiproof_core::lock::locked;

use crate::driver::connection::text;
use crate::journal::Journal;

type Call = (&'static str, Json, oneshot::Sender<Json>);

/// A script in the main process gave no value.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum InspectorError {
    #[error("only an Electron app has a main process")]
    NoMainProcess,
    #[error(transparent)]
    Connect(#[from] Box<tokio_tungstenite::tungstenite::Error>),
    #[error("the main process has exited")]
    Exited,
    #[error("the main process does not answer")]
    Unresponsive,
    #[error("{0}")]
    Threw(String),
}

pub(super) struct Inspector {
    calls: mpsc::UnboundedSender<Call>,
}

impl Inspector {
    /// Connects, and puts what the main process logs into `journal`, from its very start.
    pub async fn connect(url: &str, journal: Arc<Mutex<Journal>>) -> Result<Self, InspectorError> {
        let (mut socket, _) = tokio_tungstenite::connect_async(url).await.map_err(Box::new)?;
        let (calls, mut queued) = mpsc::unbounded_channel::<Call>();
        tokio::spawn(async move {
            let mut waiting = HashMap::new();
            for id in 1_u64.. {
                tokio::select! {
                    call = queued.recv() => {
                        let Some((method, params, answer)) = call else { return };
                        waiting.insert(id, answer);
                        if socket.send(Message::text(json!({"id": id, "method": method, "params": params}).to_string())).await.is_err() {
                            return;
                        }
                    }
                    message = socket.next() => {
                        let Some(Ok(message)) = message else { return };
                        let message: Json = serde_json::from_slice(&message.into_data()).unwrap_or_default();
                        match (message["id"].as_u64().and_then(|id| waiting.remove(&id)), text(&message["method"])) {
                            (Some(answer), _) => drop(answer.send(message)),
                            (None, "Runtime.consoleAPICalled") => locked(&journal).main_process_logged(&message["params"]),
                            // Node does not finish exiting while an inspector is attached.
                            (None, "NodeRuntime.waitingForDisconnect") => return,
                            _ => {}
                        }
                    }
                }
            }
        });
        let inspector = Self { calls };
        inspector.call("Runtime.enable", json!({}), Duration::from_secs(20)).await?;
        inspector
            .call("NodeRuntime.notifyWhenWaitingForDisconnect", json!({"enabled": true}), Duration::from_secs(20))
            .await?;
        Ok(inspector)
    }

    async fn call(&self, method: &'static str, params: Json, limit: Duration) -> Result<Json, InspectorError> {
        let (answer, answered) = oneshot::channel();
        self.calls.send((method, params, answer)).map_err(|_| InspectorError::Exited)?;
        tokio::time::timeout(limit, answered)
            .await
            .map_err(|_| InspectorError::Unresponsive)?
            .map_err(|_| InspectorError::Exited)
    }

    /// The value of `expression`, or what it threw.
    pub async fn evaluate(&self, expression: &str, limit: Duration) -> Result<Json, InspectorError> {
        // The command-line API is what provides `require`, also to an app that is an ES module.
        let params = json!({"expression": expression, "includeCommandLineAPI": true, "awaitPromise": true, "returnByValue": true});
        let answer = self.call("Runtime.evaluate", params, limit).await?;
        let thrown = &answer["result"]["exceptionDetails"];
        match [&thrown["exception"]["description"], &thrown["text"], &answer["error"]["message"]]
            .into_iter()
            .find_map(Json::as_str)
        {
            Some(error) => Err(InspectorError::Threw(error.lines().next().unwrap_or_default().to_owned())),
            None => Ok(answer["result"]["result"]["value"].clone()),
        }
    }
}
