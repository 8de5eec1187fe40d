//! Frames as the page around them shows them: hidden, cropped, or inside the part that a step is confined to.

use futures_util::future::join_all;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::script::{Point, Reach, parse};
use super::{Result, Session};
use crate::driver::browser::BrowserError;
use crate::driver::protocol::{Evaluate, FrameElement, Function};
use crate::journal::Frame;

const CALL_ON_FRAME: &str = "(frame, message) => window[Symbol.for('uiproof')].callOnFrame(frame, message)";

/// What one frame says to a query.
pub(super) struct FrameAnswer<T> {
    pub frame: Frame,
    /// `None` if the frame cannot be read.
    pub found: Option<T>,
    /// Whether all of the frame is in the query's scope.
    pub is_in_scope: bool,
    /// Why a person could not see the frame. Worked out only if it has something to show, or cannot be read.
    pub hidden: Option<String>,
}

#[derive(Deserialize)]
struct View {
    crop: Json,
}

impl Session {
    /// Makes one of the calls of `main.js` about the element of `frame`, in the page around it.
    async fn ask_about_frame<T: DeserializeOwned>(&self, frame: &str, name: &str, request: Json) -> Result<T> {
        let gone_if_refused =
            |error| if matches!(error, BrowserError::Refused(_)) { BrowserError::Gone } else { error };
        let owner = self.connection.call(frame, FrameElement {}).await.map_err(gone_if_refused)?;
        let function = Function::new(CALL_ON_FRAME, &json!([name, request]).to_string());
        parse(&self.connection.call(&owner, Evaluate { function }).await.map_err(gone_if_refused)?)
    }

    /// `frame` and the frames around it, innermost first, without the tab's own.
    fn nesting_of(&self, frame: &str) -> Result<Vec<Frame>> {
        let journal = self.journal();
        let innermost = journal.frame(frame).ok_or(BrowserError::Gone)?;
        let all = std::iter::successors(Some(innermost), |inner| journal.frame(inner.parent.as_ref()?));
        Ok(all.filter(|frame| frame.parent.is_some()).cloned().collect())
    }

    /// Carries a point of `frame` out to the tab's viewport, scrolling as needed.
    pub(super) async fn out_of_frame(&self, frame: &str, mut point: Point) -> Result<Reach<Point>> {
        for inner in self.nesting_of(frame)? {
            point = match self.ask_about_frame(&inner.id, "pointOutOfFrame", json!(point)).await? {
                Reach::At(outer) => outer,
                Reach::Blocked { blocked } => return Ok(Reach::Blocked { blocked: of_frame(&blocked) }),
            };
        }
        Ok(Reach::At(point))
    }

    /// Tells `frame` and those around it how they are cropped. Gives whether that has changed, or why it is hidden.
    async fn update_crop(&self, frame: &Frame) -> Result<Reach<bool>> {
        let update = async {
            let mut has_changed = false;
            for outer in self.nesting_of(&frame.id)?.iter().rev() {
                match self.ask_about_frame(&outer.id, "viewOfFrame", Json::Null).await? {
                    Reach::At(View { crop }) => {
                        has_changed = self.ask_frame(outer, "setFrameCrop", json!({"crop": crop})).await? == Some(true);
                    }
                    Reach::Blocked { blocked } => return Ok(Reach::Blocked { blocked: of_frame(&blocked) }),
                }
            }
            Ok(Reach::At(has_changed))
        };
        match update.await {
            Err(BrowserError::Gone) if frame.parent.is_some() => {
                Ok(Reach::Blocked { blocked: "its frame has gone".to_owned() })
            }
            other => other,
        }
    }

    /// Why a person could not see `frame`, if they could not.
    pub(super) async fn hidden_frame(&self, frame: &Frame) -> Result<Option<String>> {
        Ok(match self.update_crop(frame).await? {
            Reach::At(_) => None,
            Reach::Blocked { blocked } => Some(blocked),
        })
    }

    /// The ids of those of `frames` that lie in the scope of `query`. Each comes after the frame around it.
    pub(super) async fn frames_in_scope(&self, frames: &[Frame], query: &Json) -> Result<Vec<String>> {
        let mut inside = Vec::new();
        for outer in frames {
            let inner: Vec<_> = frames.iter().filter(|inner| inner.parent.as_ref() == Some(&outer.id)).collect();
            if inside.contains(&outer.id) {
                inside.extend(inner.iter().map(|frame| frame.id.clone()));
                continue;
            }
            // The id of an element means something only in its own frame, which is the first.
            let may_hold_scope = query["id"].is_null() || outer.id == frames[0].id;
            if inner.is_empty()
                || !may_hold_scope
                || self.ask_frame::<()>(outer, "setFrameScopes", query.clone()).await?.is_none()
            {
                continue;
            }
            for frame in inner {
                match self.ask_about_frame(&frame.id, "isFrameInScope", Json::Null).await {
                    Ok(true) => inside.push(frame.id.clone()),
                    Ok(false) | Err(BrowserError::Gone) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(inside)
    }

    /// Asks `top` and the frames in it at once. `query` may be confined to the selector `within` or to the element
    /// `id` of `top`; a frame in that scope is asked about all of itself.
    pub(super) async fn query_frames<T: DeserializeOwned>(
        &self,
        top: &str,
        name: &str,
        query: Json,
        has_something: impl Fn(&T) -> bool,
    ) -> Result<Vec<FrameAnswer<T>>> {
        let mut frames = self.journal().frames_in(top);
        let is_confined = !query["within"].is_null() || !query["id"].is_null();
        let inside = if is_confined { self.frames_in_scope(&frames, &query).await? } else { Vec::new() };
        frames.retain(|frame| query["id"].is_null() || frame.id == top || inside.contains(&frame.id));
        let ask = async |frame: Frame| {
            let (is_in_scope, mut query) = (!is_confined || inside.contains(&frame.id), query.clone());
            if is_in_scope {
                (query["within"], query["id"]) = (Json::Null, Json::Null);
            }
            let found = self.ask_frame(&frame, name, query.clone()).await?;
            Ok::<_, BrowserError>((FrameAnswer { frame, found, is_in_scope, hidden: None }, query))
        };
        let mut answers = Vec::new();
        for asked in join_all(frames.into_iter().map(ask)).await {
            let (mut answer, query) = asked?;
            if answer.found.as_ref().map_or(answer.is_in_scope, &has_something) {
                match self.update_crop(&answer.frame).await? {
                    Reach::Blocked { blocked } => answer.hidden = Some(blocked),
                    Reach::At(true) => answer.found = self.ask_frame(&answer.frame, name, query).await?,
                    Reach::At(false) => {}
                }
            }
            answers.push(answer);
        }
        Ok(answers)
    }
}

impl<T> FrameAnswer<T> {
    /// Why something could be in this frame without being seen.
    pub fn blind_spot(&self) -> Option<String> {
        (self.found.is_none() && self.is_in_scope && self.hidden.is_none()).then(|| match self.frame.url.as_str() {
            "" => "a frame has not loaded".to_owned(),
            url => format!("the frame {url} cannot be read"),
        })
    }
}

/// The reason why the element of a frame does not show, as a reason for what is in it.
fn of_frame(reason: &str) -> String {
    reason.replacen("it ", "its frame ", 1)
}
