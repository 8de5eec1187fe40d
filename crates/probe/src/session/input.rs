//! Real mouse and keyboard input.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::json;
use uiproof_core::flow::{Button, Position, ScrollTo};
use uiproof_core::observation::{Candidate, Chooser, Field, ListOption};

use super::script::{Point, Reach};
use super::{Result, Session};
use crate::driver::browser::BrowserError;
use crate::driver::protocol::{
    EvaluateToElement, Function, KeyboardPress, KeyboardType, MouseClick, MouseDown, MouseMove, MouseUp, Payload,
    SetInputFiles, UpdateSubscription,
};

/// What the pointer is aimed for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Intent {
    /// A click, which must arrive at the element.
    Click,
    /// The same at a point of it.
    #[serde(skip)]
    ClickAt(Position),
    /// Hovering or dragging, which a disabled element allows too.
    Hover,
    /// Dropping, while the thing that is dragged may lie over the element.
    Drop,
    /// Entering text.
    Enter,
    /// A choice or a key, which a read-only field takes too.
    Operate,
}

/// An element that is in view, enabled and not covered.
#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Aim {
    #[serde(flatten)]
    point: Point,
    /// Whether it is checked, if it is something that can be.
    pub checked: Option<bool>,
    /// Whether it is a password field.
    pub secret: bool,
    /// Whether it is a `<select>`.
    pub native_list: bool,
    /// What it holds, if text is to be entered.
    pub field: Option<Field>,
}

/// `Gone` after an input means that the input has led away from the page, which is what many are for.
pub(super) fn or_left<T: Default>(result: Result<T>) -> Result<T> {
    match result {
        Err(BrowserError::Gone) => Ok(T::default()),
        other => other,
    }
}

/// What keeps an input from an element.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum Obstruction {
    #[error("{0}")]
    InPage(String),
    #[error("it is no file input, and opens no file chooser")]
    NoFileChooser,
    #[error("{0} is larger than the 50 MiB that a remote browser can be sent")]
    FileTooLarge(String),
    #[error("{0} cannot be read: {1}")]
    FileUnreadable(String, #[source] std::io::Error),
}

fn payload(file: &Path) -> Result<Payload, Obstruction> {
    /// Playwright's own limit.
    const MAX_BYTES: u64 = 50 << 20;
    let name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
    if file.metadata().is_ok_and(|file| file.len() > MAX_BYTES) {
        return Err(Obstruction::FileTooLarge(name));
    }
    let bytes = std::fs::read(file).map_err(|error| Obstruction::FileUnreadable(name.clone(), error))?;
    Ok(Payload { name, buffer: base64::Engine::encode(&base64::engine::general_purpose::STANDARD, bytes) })
}

/// Playwright's name for a key or chord as people write it: `ctrl+enter` is `Control+Enter`.
fn key_name(written: &str) -> String {
    const NAMES: [&str; 18] = [
        "Enter",
        "Escape",
        "Tab",
        "Space",
        "Backspace",
        "Delete",
        "Home",
        "End",
        "PageUp",
        "PageDown",
        "ArrowUp",
        "ArrowDown",
        "ArrowLeft",
        "ArrowRight",
        "Control",
        "Shift",
        "Alt",
        "Meta",
    ];
    let name = |part: &str| {
        let short = match part.trim().to_lowercase().as_str() {
            "ctrl" => "control".to_owned(),
            "cmd" | "command" => "meta".to_owned(),
            "esc" => "escape".to_owned(),
            "return" => "enter".to_owned(),
            way @ ("up" | "down" | "left" | "right") => format!("arrow{way}"),
            other => other.to_owned(),
        };
        NAMES.into_iter().find(|name| name.eq_ignore_ascii_case(&short)).unwrap_or(part).to_owned()
    };
    written.split('+').map(name).collect::<Vec<_>>().join("+")
}

impl Session {
    /// Marks the start of an input without a target. Tells whether the focus is in a password field.
    pub async fn begin_input(&self) -> Result<bool> {
        Ok(self
            .ask_all::<bool>("beginInput", json!({}))
            .await?
            .iter()
            .any(|(_, is_password)| *is_password == Some(true)))
    }

    /// Scrolls to an element and finds a point on it, or says what is in the way.
    pub async fn aim(&self, element: &Candidate, intent: Intent) -> Result<Result<Aim, Obstruction>> {
        let request = match intent {
            Intent::ClickAt(position) => json!({"id": element.id, "intent": Intent::Click, "position": position}),
            _ => json!({"id": element.id, "intent": intent}),
        };
        let aim: Aim = match self.ask(&element.frame, "aim", request).await? {
            Reach::At(aim) => aim,
            Reach::Blocked { blocked } => return Ok(Err(Obstruction::InPage(blocked))),
        };
        Ok(match self.out_of_frame(&element.frame, aim.point).await? {
            Reach::At(point) => Ok(Aim { point, ..aim }),
            Reach::Blocked { blocked } => Err(Obstruction::InPage(blocked)),
        })
    }

    /// Clicks. If the page has moved meanwhile, the click is swallowed and this tells what it would have hit.
    pub async fn click(&self, element: &Candidate, aim: &Aim, button: Button, count: usize) -> Result<Option<String>> {
        let button = match button {
            Button::Left => "left",
            Button::Middle => "middle",
            Button::Right => "right",
        };
        or_left(self.call_page(MouseClick { x: aim.point.x, y: aim.point.y, button, click_count: count }).await)?;
        // A page that is being left answers no script, and has evidently taken the click.
        let leaving = async {
            while !self.is_navigating() {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        tokio::select! {
            biased;
            missed = self.ask(&element.frame, "missedClick", json!({})) => or_left(missed),
            () = leaving => Ok(None),
        }
    }

    /// Moves the pointer, in `steps` moves.
    pub async fn move_to(&self, aim: &Aim, steps: u32) -> Result<()> {
        self.call_page(MouseMove { x: aim.point.x, y: aim.point.y, steps }).await
    }

    /// Presses the button where the pointer is, waits for `hold`, and moves far enough for drag libraries to take notice.
    pub async fn pick_up(&self, aim: &Aim, hold: Duration) -> Result<()> {
        self.call_page(MouseDown {}).await?;
        tokio::time::sleep(hold).await;
        self.call_page(MouseMove { x: aim.point.x + 8.0, y: aim.point.y + 8.0, steps: 3 }).await
    }

    /// Takes the pointer off the page, so that nothing looks hovered.
    pub async fn withdraw_pointer(&self) -> Result<()> {
        self.call_page(MouseMove { x: -1.0, y: -1.0, steps: 1 }).await
    }

    /// Lets go of the button.
    pub async fn release(&self) -> Result<()> {
        or_left(self.call_page(MouseUp {}).await)
    }

    /// Gives the focus to an element. Tells whether it took it.
    pub async fn focus(&self, element: &Candidate) -> Result<bool> {
        Ok(self.ask::<String>(&element.frame, "focusField", json!({"id": element.id})).await? != "unfocused")
    }

    /// Types key by key.
    pub async fn type_text(&self, text: &str) -> Result<()> {
        let expected = Duration::from_millis(20) * u32::try_from(text.len()).unwrap_or(u32::MAX);
        or_left(self.connection.call_within(&self.tab()?.0, KeyboardType { text: text.to_owned() }, expected).await)
    }

    /// Presses a key or a chord, by Playwright's names.
    pub async fn press(&self, key: &str) -> Result<()> {
        or_left(self.call_page(KeyboardPress { key: key_name(key) }).await)
    }

    /// Picks options of a `<select>`. Tells what stood in the way, if anything did.
    pub async fn pick_options(&self, element: &Candidate, options: &[String]) -> Result<Option<String>> {
        or_left(self.ask(&element.frame, "pickOptions", json!({"id": element.id, "options": options})).await)
    }

    /// What a combobox shows: `None` if it is none, or has left the page.
    pub async fn chooser(&self, element: &Candidate) -> Result<Option<Chooser>> {
        or_left(self.ask(&element.frame, "readChooser", json!({"id": element.id})).await)
    }

    /// The option of a combobox that `element` is, or is part of.
    pub async fn list_option(&self, element: &Candidate) -> Result<Option<ListOption>> {
        or_left(self.ask(&element.frame, "readOption", json!({"id": element.id})).await)
    }

    /// Whether an element is checked: `None` if it has left the page.
    pub async fn is_checked(&self, element: &Candidate) -> Result<Option<bool>> {
        or_left(self.ask(&element.frame, "checkedState", json!({"id": element.id})).await)
    }

    /// Scrolls the pane around an element, or the page.
    pub async fn scroll(&self, element: Option<&Candidate>, to: ScrollTo) -> Result<()> {
        match element {
            Some(element) => self.ask(&element.frame, "scrollPage", json!({"id": element.id, "to": to})).await,
            None => self.ask_main("scrollPage", json!({"to": to})).await,
        }
    }

    /// Gives files to a file input, or to the chooser that a click on the element opens within `limit`.
    /// Tells what stood in the way, if anything did.
    pub async fn upload(&self, element: &Candidate, files: &[PathBuf], limit: Duration) -> Result<Option<String>> {
        let input =
            match self.ask::<Option<bool>>(&element.frame, "isEnabledFileInput", json!({"id": element.id})).await? {
                Some(false) => return Ok(Some("it is disabled".to_owned())),
                Some(true) => {
                    self.begin_input().await?;
                    let function = Function::new(
                        "id => window[Symbol.for('uiproof')].offeredElement(Number(id))",
                        &element.id.to_string(),
                    );
                    self.connection.call(&element.frame, EvaluateToElement { function }).await?
                }
                None => match self.open_chooser(element, limit).await? {
                    Ok(input) => input,
                    Err(obstacle) => return Ok(Some(obstacle.to_string())),
                },
            };
        let mut call = SetInputFiles { local_paths: None, payloads: None, timeout: 10_000 };
        if self.connection.is_remote() {
            call.payloads = match files.iter().map(|file| payload(file)).collect::<Result<_, _>>() {
                Ok(payloads) => Some(payloads),
                Err(why) => return Ok(Some(why.to_string())),
            };
        } else {
            call.local_paths = Some(files.iter().map(|file| file.to_string_lossy().into_owned()).collect());
        }
        match self.connection.call(&input, call).await {
            Err(BrowserError::Refused(reason)) => Ok(Some(reason)),
            other => or_left(other).map(|_| None),
        }
    }

    async fn open_chooser(&self, element: &Candidate, limit: Duration) -> Result<Result<String, Obstruction>> {
        self.call_page(UpdateSubscription { event: "fileChooser", enabled: true }).await?;
        self.journal().file_chooser = None;
        let aim = match self.aim(element, Intent::Click).await? {
            Ok(aim) => aim,
            Err(obstacle) => return Ok(Err(obstacle)),
        };
        self.click(element, &aim, Button::Left, 1).await?;
        let deadline = Instant::now() + limit;
        while self.journal().file_chooser.is_none() && Instant::now() < deadline {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        Ok(self.journal().file_chooser.take().ok_or(Obstruction::NoFileChooser))
    }
}
