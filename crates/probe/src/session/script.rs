//! Calls into the page scripts.

use std::time::Duration;

use futures_util::future::join_all;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use uiproof_core::page_script;

use super::{Result, Session};
use crate::driver::browser::BrowserError;
use crate::driver::protocol::{Evaluate, EvaluateOnMatches, Function};
use crate::journal::Frame;

/// How long a frame other than the main one may take before it counts as unreadable.
const FRAME_LIMIT: Duration = Duration::from_secs(3);

const CALL: &str = "message => window[Symbol.for('uiproof')]?.call(message) ?? ''";
const PROVIDE: &str = "(elements, selector) => window[Symbol.for('uiproof')].provide(elements, selector)";

/// A file of `page/standalone`, which holds one function, as an expression.
pub(super) fn standalone(file: &str) -> String {
    format!("({})", file.trim_end().trim_end_matches(';'))
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Answer<T> {
    Value(T),
    Needs(String),
}

/// A point in a viewport, or why there is none.
#[derive(Debug, Clone, Deserialize)]
#[serde(untagged)]
pub(super) enum Reach<T> {
    Blocked { blocked: String },
    At(T),
}

#[derive(Debug, Clone, Copy, Deserialize, serde::Serialize)]
pub(super) struct Point {
    pub x: f64,
    pub y: f64,
}

impl Session {
    pub(super) async fn evaluate_in(
        &self,
        frame: &str,
        function: &str,
        argument: &str,
        expected: Duration,
    ) -> Result<String> {
        self.connection
            .call_within(
                frame,
                Evaluate { function: Function::new(function, argument) },
                expected + self.time_for_size(),
            )
            .await
    }

    /// Makes one of the calls of `main.js` in a frame.
    #[tracing::instrument(name = "page", level = "debug", skip_all, fields(call = name))]
    pub(super) async fn ask<T: DeserializeOwned>(&self, frame: &str, name: &str, request: Json) -> Result<T> {
        let expected = Duration::from_millis(request["boundMs"].as_u64().unwrap_or(0));
        let message = json!([name, request]).to_string();
        // Each round can bring the script itself, or the matches of one selector.
        for _ in 0..64 {
            let answer = self.evaluate_in(frame, CALL, &message, expected).await?;
            if answer.is_empty() {
                // Error pages and some blank frames do not run init scripts.
                self.evaluate_in(frame, &format!("() => {}", page_script::expression()), "", Duration::ZERO).await?;
                continue;
            }
            match parse(&answer)? {
                Answer::Value(value) => return Ok(value),
                Answer::Needs(selector) => self.provide_matches(frame, selector).await?,
            }
        }
        Err(BrowserError::Gone)
    }

    async fn provide_matches(&self, frame: &str, selector: String) -> Result<()> {
        let call = EvaluateOnMatches { selector: selector.clone(), function: Function::new(PROVIDE, &selector) };
        match self.connection.call(frame, call).await {
            Err(BrowserError::Refused(reason)) if reason.contains("provide") => Err(BrowserError::Gone),
            Err(BrowserError::Refused(reason)) => Err(BrowserError::BadSelector {
                selector,
                reason: reason.lines().next().unwrap_or_default().to_owned(),
            }),
            other => other,
        }
    }

    pub(super) async fn ask_main<T: DeserializeOwned>(&self, name: &str, request: Json) -> Result<T> {
        self.ask(&self.tab()?.1, name, request).await
    }

    /// Makes a call in every frame of the current tab at once. The answer of an unreadable inner frame is `None`.
    pub(super) async fn ask_all<T: DeserializeOwned>(
        &self,
        name: &str,
        request: Json,
    ) -> Result<Vec<(Frame, Option<T>)>> {
        let request = &request;
        let ask =
            |frame: Frame| async move { Ok((frame.clone(), self.ask_frame(&frame, name, request.clone()).await?)) };
        join_all(self.frames()?.into_iter().map(ask)).await.into_iter().collect()
    }

    /// Makes a call in one frame. The answer of an unreadable inner frame is `None`.
    pub(super) async fn ask_frame<T: DeserializeOwned>(
        &self,
        frame: &Frame,
        name: &str,
        request: Json,
    ) -> Result<Option<T>> {
        if frame.parent.is_none() {
            return self.ask(&frame.id, name, request).await.map(Some);
        }
        if frame.url.is_empty() {
            return Ok(None);
        }
        Ok(tokio::time::timeout(FRAME_LIMIT + self.time_for_size(), self.ask(&frame.id, name, request))
            .await
            .ok()
            .and_then(Result::ok))
    }

    /// Runs a user's script in the current tab, and gives its value as JSON text.
    pub async fn evaluate(&self, script: &str, limit: Duration) -> Result<Json> {
        self.begin_input().await?;
        let function = standalone(include_str!("../../page/standalone/evaluate.js"));
        let answer = self.evaluate_in(&self.tab()?.1, &function, script, limit).await?;
        Ok(serde_json::from_str(&answer).unwrap_or(Json::Null))
    }
}

pub(super) fn parse<T: DeserializeOwned>(answer: &str) -> Result<T> {
    serde_json::from_str(answer).map_err(unreadable)
}

pub(super) fn unreadable(error: serde_json::Error) -> BrowserError {
    BrowserError::Refused(format!("the page gave an answer that cannot be read: {error}"))
}
