//! Every call that uiproof makes to Playwright's driver. The protocol is private to Playwright, so a new version of the
//! driver is checked against this file.
//!
//! To add a call, add a line to the table, and pass the struct to `Connection::call` with the id of its object.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use uiproof_core::flow::Viewport;
use uiproof_core::observation::layout::ColorScheme;

/// A method of one of the driver's objects. Its fields are the parameters.
pub(crate) trait Call: Serialize {
    const METHOD: &str;
    /// Where the answer is in the driver's result, as a JSON pointer.
    const ANSWER_AT: Option<&str> = None;
    /// Its default stands for an answer that the driver has left out.
    type Answer: DeserializeOwned + Default;

    /// The driver refuses `null` for an optional parameter, so `None` is left out.
    fn params(&self) -> Json {
        let mut params = json!(self);
        params.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        params
    }
}

/// Each line is `"method" Struct { parameters }`, then `-> Answer = "pointer"` if the call has an answer.
macro_rules! calls {
    ($($(#[$doc:meta])* $method:literal $name:ident { $($(#[$serde:meta])* $field:ident: $type:ty),* $(,)? }
        $(-> $answer:ty = $pointer:literal)?;)*) => {$(
        $(#[$doc])*
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        pub(crate) struct $name { $($(#[$serde])* pub $field: $type),* }

        #[allow(unused_parens, reason = "they are the unit type where a call has no answer")]
        impl Call for $name {
            const METHOD: &str = $method;
            $(const ANSWER_AT: Option<&str> = Some($pointer);)?
            type Answer = ($($answer)?);
        }
    )*};
}

calls! {
    // The driver, and its launchers. A `timeout` is in milliseconds.
    "initialize" Initialize { sdk_language: &'static str };
    "launch" LaunchBrowser {
        headless: bool, executable_path: Option<String>, args: Option<&'static [&'static str]>,
        channel: Option<&'static str>, timeout: u128,
        #[serde(rename = "handleSIGINT")] handle_sigint: bool,
        #[serde(rename = "handleSIGTERM")] handle_sigterm: bool,
        #[serde(rename = "handleSIGHUP")] handle_sighup: bool,
    } -> Id = "/browser/guid";
    "connectOverCDP" ConnectOverCdp {
        #[serde(rename = "endpointURL")] url: String, no_defaults: Option<bool>, is_local: Option<bool>, timeout: u128,
    } -> AttachedBrowser = "";
    "connect" Connect { endpoint: String, headers: Json, expose_network: &'static str, timeout: u128 } -> Id = "/pipe/guid";
    "send" SendThroughPipe { message: Json };

    // A browser.
    "newContext" NewContext {
        viewport: Viewport, accept_downloads: &'static str, storage_state: Option<Json>, permissions: Option<Vec<&'static str>>,
        #[serde(rename = "ignoreHTTPSErrors")] ignore_certificates: bool,
        locale: Option<String>, timezone_id: Option<String>, geolocation: Option<Geolocation>,
        color_scheme: Option<&'static str>, reduced_motion: Option<&'static str>, http_credentials: Option<Vec<HttpCredentials>>,
        user_agent: Option<String>, screen: Option<Size>, device_scale_factor: Option<f64>, is_mobile: Option<bool>,
        has_touch: Option<bool>,
    } -> Id = "/context/guid";
    "newBrowserCDPSession" NewBrowserCdpSession {} -> Id = "/session/guid";

    // A context. A page takes `UpdateSubscription` and `Close` too, and a stream takes `Close`.
    "newPage" NewPage {} -> Id = "/page/guid";
    "updateSubscription" UpdateSubscription { event: &'static str, enabled: bool };
    "grantPermissions" GrantPermissions { permissions: &'static [&'static str] };
    "addInitScript" AddInitScript { source: String };
    /// Without `urls`, all cookies.
    "cookies" Cookies { urls: Vec<String> } -> Vec<Cookie> = "/cookies";
    "storageState" StorageState { #[serde(rename = "indexedDB")] indexed_db: bool } -> Json = "";
    "setStorageState" SetStorageState { storage_state: Json };
    "newCDPSession" NewCdpSession { page: Object } -> Id = "/session/guid";
    "setNetworkInterceptionPatterns" InterceptRequests { patterns: [Glob; 1] };
    /// The clock's calls take milliseconds. `RunClock` runs every timer that comes due, and `JumpClock` each once.
    "clockInstall" InstallClock { time_number: i64 };
    "clockRunFor" RunClock { ticks_number: u128 };
    "clockFastForward" JumpClock { ticks_number: u128 };
    "close" Close {};

    // A request that is held for routing. `body` is in Base64.
    "continue" ContinueRoute { is_fallback: bool };
    "abort" AbortRoute { error_code: &'static str };
    "fulfill" FulfillRoute { status: u16, headers: Vec<Header>, body: String, is_base64: bool };

    /// A response's body, in Base64.
    "body" ResponseBody {} -> String = "/binary";

    // A page.
    "reload" Reload { wait_until: &'static str, timeout: u128 };
    "goBack" GoBack { wait_until: &'static str, timeout: u128 };
    "goForward" GoForward { wait_until: &'static str, timeout: u128 };
    "setViewportSize" SetViewportSize { viewport_size: Viewport };
    "bringToFront" BringToFront {};
    "mouseClick" MouseClick { x: f64, y: f64, button: &'static str, click_count: usize };
    "mouseMove" MouseMove { x: f64, y: f64, steps: u32 };
    "mouseDown" MouseDown {};
    "mouseUp" MouseUp {};
    "keyboardType" KeyboardType { text: String };
    "keyboardInsertText" KeyboardInsertText { text: String };
    "keyboardPress" KeyboardPress { key: String };
    /// Gives a PNG file in Base64.
    "screenshot" TakeScreenshot { r#type: &'static str, full_page: bool, caret: &'static str, clip: Clip, scale: Option<&'static str>, timeout: u128 } -> String = "/binary";
    "emulateMedia" EmulateMedia { color_scheme: ColorScheme };
    "consoleMessages" ConsoleMessages { filter: &'static str } -> Json = "/messages";
    "pageErrors" PageErrors { filter: &'static str } -> Json = "/errors";

    // A frame. An element takes `Evaluate` too.
    "goto" Goto { url: String, wait_until: &'static str, timeout: u128 };
    "evaluateExpression" Evaluate { #[serde(flatten)] function: Function } -> String = "/value/s";
    "evaluateExpressionHandle" EvaluateToElement { #[serde(flatten)] function: Function } -> Id = "/handle/guid";
    "evalOnSelectorAll" EvaluateOnMatches { selector: String, #[serde(flatten)] function: Function };
    "frameElement" FrameElement {} -> Id = "/element/guid";
    "waitForTimeout" WaitForTimeout { wait_timeout: u64 };

    // An element, a dialog, and a DevTools session.
    "setInputFiles" SetInputFiles { local_paths: Option<Vec<String>>, payloads: Option<Vec<Payload>>, timeout: u128 };
    "accept" AcceptDialog { prompt_text: Option<String> };
    "dismiss" DismissDialog {};
    "detach" DetachDevTools {};
    "send" SendToDevTools { method: &'static str, params: Json } -> Json = "/result";

    // A download, and its stream.
    "stream" OpenStream {} -> Id = "/stream/guid";
    /// Gives the next bytes in Base64, and none at the end.
    "read" ReadStream { size: usize } -> String = "/binary";

    // A context's tracing.
    "tracingStart" TracingStart { snapshot_dom: bool };
    "tracingStartChunk" TracingStartChunk { title: String };
    "tracingGroup" TracingGroup { name: String, location: SourceLocation };
    "tracingGroupEnd" TracingGroupEnd {};
    "tracingStopChunk" TracingStopChunk { mode: &'static str } -> Vec<TraceFile> = "/entries";
    "tracingStop" TracingStop {};
}

/// The driver's name for one of its objects.
pub(crate) type Id = String;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Object {
    pub guid: Id,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct AttachedBrowser {
    pub browser: Object,
    pub default_context: Object,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Cookie {
    pub name: String,
    pub value: String,
    pub domain: String,
    pub http_only: bool,
}

#[derive(Serialize)]
pub(crate) struct Glob {
    pub glob: &'static str,
}

#[derive(Serialize)]
pub(crate) struct Header {
    pub name: String,
    pub value: String,
}

#[derive(Serialize)]
pub(crate) struct Geolocation {
    pub latitude: f64,
    pub longitude: f64,
}

#[derive(Serialize)]
pub(crate) struct HttpCredentials {
    pub username: String,
    pub password: String,
    pub origin: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Size {
    pub width: u32,
    pub height: u32,
}

#[derive(Serialize)]
pub(crate) struct Clip {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

#[derive(Serialize)]
pub(crate) struct SourceLocation {
    pub file: String,
    pub line: usize,
    pub column: u32,
}

/// A file as it travels to a browser on another machine, in Base64.
#[derive(Serialize)]
pub(crate) struct Payload {
    pub name: String,
    pub buffer: String,
}

#[derive(Deserialize)]
pub(crate) struct TraceFile {
    pub name: String,
    #[serde(rename = "value")]
    pub path: std::path::PathBuf,
}

/// A JavaScript function with its one argument.
#[derive(Serialize)]
pub(crate) struct Function(Json);

impl Function {
    pub fn new(source: &str, argument: &str) -> Self {
        Self(json!({"expression": source, "isFunction": true, "arg": {"value": {"s": argument}, "handles": []}}))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_have_the_drivers_names_and_no_null() {
        let attach = ConnectOverCdp { url: "ws://h".into(), no_defaults: Some(true), is_local: None, timeout: 5 };
        assert_eq!(attach.params(), json!({"endpointURL": "ws://h", "noDefaults": true, "timeout": 5}));
        assert_eq!(Close {}.params(), json!({}));
        let evaluate = Evaluate { function: Function::new("x => x", "a") }.params();
        assert_eq!((&evaluate["expression"], &evaluate["arg"]["value"]), (&json!("x => x"), &json!({"s": "a"})));
    }
}
