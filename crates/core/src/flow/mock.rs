//! Mocks: requests that the flow answers in place of the server.

use std::time::Duration;

use super::JsonTemplate;
use super::template::Template;
use super::texts::Texts;
use crate::input::{Key, Kind, Shape};
use crate::text::duration;

pub(super) const METHODS: [&str; 6] = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"];

pub(super) const KEYS: Shape = &[
    Key::text("url", "A pattern as in `assert_url`. A path matches on any host.").required(),
    Key::new("method", Kind::Choice(&METHODS), "Any by default.").checks(),
    Key::new("status", Kind::Number, "The response's status. 200 by default.").checks(),
    Key::new("json", Kind::Any, "The body, as JSON.").checks(),
    Key::text("body", "The body, as text.").checks(),
    Key::text("file", "A file with the body, relative to the project.").checks(),
    Key::new("headers", Kind::Any, "The response's headers.").checks(),
    Key::new("delay", Kind::Duration, "How long the response takes.").checks(),
    Key::new("times", Kind::Number, "How many requests it answers. All by default.").checks(),
    Key::new("abort", Kind::Flag, "Fail like a lost connection.").checks(),
];

/// An answer to the requests for an address.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Mock {
    /// The pattern of the address.
    pub url: Template,
    /// The method, in upper case.
    pub method: Option<&'static str>,
    /// The status, or `None` for a lost connection.
    pub status: Option<u16>,
    /// The body.
    pub body: Option<MockBody>,
    /// The headers, by name.
    pub headers: Vec<(String, Template)>,
    /// How long the answer takes.
    pub delay: Duration,
    /// How many requests it answers, if not all.
    pub times: Option<usize>,
    /// Whether it is the config's, which a flow need not use.
    pub is_shared: bool,
}

/// Where the body of a mock comes from.
#[derive(Debug, Clone)]
pub enum MockBody {
    /// A value.
    Json(JsonTemplate),
    /// A text.
    Text(Template),
    /// A file of the project.
    File(Template),
}

impl Mock {
    pub(super) fn read(texts: &Texts<'_>) -> Option<Self> {
        let fields = texts.fields;
        let is_status = |status: &u16| (200..600).contains(status);
        let status = fields.parsed("status", "a number from 200 to 599", |text| text.parse().ok().filter(is_status));
        let times = fields.parsed("times", "a whole number from 1", |text| text.parse().ok().filter(|n| *n > 0));
        let (method, delay) = (fields.choice("method"), fields.duration("delay").unwrap_or_default());
        let headers = texts.headers("headers");
        let bodies = [
            fields.raw("json").map(|node| MockBody::Json(JsonTemplate::read(node, texts.scope))),
            texts.maybe_empty("body").map(MockBody::Text),
            texts.one("file").map(MockBody::File),
        ];
        let mut bodies = bodies.into_iter().flatten();
        let (body, is_aborted, url) = (bodies.next(), fields.flag("abort") == Some(true), texts.one("url")?);
        if bodies.next().is_some() {
            return texts.refuse("this mock has more than one body", "keep one of `json`, `body` and `file`");
        }
        if is_aborted && (status.is_some() || body.is_some()) {
            return texts
                .refuse("a mock with `abort` gives no answer", "leave out `abort`, or the status and the body");
        }
        if let Some((written, _)) = url.unbound().split_once(' ').filter(|(word, _)| METHODS.contains(word)) {
            return fields.problems.refuse(
                url.span(),
                "`url` has a method in it",
                format!("write `method: {written}`"),
            );
        }
        let status = (!is_aborted).then_some(status.unwrap_or(200));
        Some(Self { url, method, status, body, headers, delay, times, is_shared: false })
    }

    /// As in `GET /api/orders with 503`, with its variables unexpanded.
    pub fn title(&self) -> String {
        let method = self.method.map(|method| format!("{method} ")).unwrap_or_default();
        let answer = self.status.map_or_else(|| "a lost connection".to_owned(), |status| status.to_string());
        let delay =
            if self.delay.is_zero() { String::new() } else { format!(" after {}", duration::display(self.delay)) };
        format!("{method}{} with {answer}{delay}", self.url.unbound())
    }
}
