//! `review --serve`: the open questions and baselines as a page on this machine.

use std::hash::{BuildHasher, RandomState};

use hyper::body::Bytes;
use hyper::{Request, Response};
use tokio_util::sync::CancellationToken;
use uiproof_probe::local_server::{LocalServer, response};

use super::{BaselineDecision, Decision, Review};
use crate::commands::prelude::*;
use crate::report::word;

const POLICY: &str = "default-src 'self'; frame-ancestors 'none'; form-action 'none'";
const FILES: [(&str, &str, &str); 5] = [
    ("", "text/html", include_str!("../../../review/index.html")),
    ("review.css", "text/css", include_str!("../../../review/review.css")),
    ("review.js", "text/javascript", include_str!("../../../review/review.js")),
    ("server.js", "text/javascript", include_str!("../../../review/server.js")),
    ("screen.js", "text/javascript", include_str!("../../../review/screen.js")),
];

/// What the page posts. A decision says what the page showed of its item, since that tab may be an old one.
#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
enum Posted {
    Answer { id: String, revision: String, answer: Answer },
    Accept(Screenshot),
    Reject(Screenshot),
    Undo(Screenshot),
    Quit,
}

#[derive(Deserialize)]
struct Screenshot {
    id: String,
    decision: Option<BaselineDecision>,
}

impl Posted {
    fn decision(&self) -> Option<Decision> {
        match self {
            Self::Answer { id, answer, .. } => Some(Decision::Answer(Some(id.clone()), answer.clone())),
            Self::Accept(shown) => Some(Decision::Accept(shown.id.clone())),
            Self::Reject(shown) => Some(Decision::Reject(shown.id.clone())),
            Self::Undo(shown) => Some(Decision::Undo(shown.id.clone())),
            Self::Quit => None,
        }
    }

    /// Refuses a decision that would replace one which its reviewer has not seen.
    fn require_current(&self, review: &Review) -> Result<(), Diagnostic> {
        let conflict = match self {
            Self::Answer { id, revision, .. } => {
                let answered = review.all_questions().find(|it| it.id == *id && it.revision != *revision);
                answered.map(|it| format!("Already answered elsewhere: {}", it.why))
            }
            Self::Accept(shown) | Self::Reject(shown) | Self::Undo(shown) => {
                let decided = review.all_baselines().find(|it| it.id == shown.id && it.decision != shown.decision);
                decided.map(|it| {
                    format!("Already decided elsewhere: it is {}", it.decision.map_or("open again".into(), word))
                })
            }
            Self::Quit => None,
        };
        conflict
            .map_or(Ok(()), |conflict| Err(Diagnostic::error(conflict).help("decide again if you mean to change that")))
    }
}

/// `error` in sentences, without the layout for a terminal.
fn sentences(error: &Error) -> String {
    let Error::Input(problems) = error else { return error.to_string() };
    let sentence = |it: &Diagnostic| {
        let help = it.help.as_ref().map(|help| format!(" ({help})")).unwrap_or_default();
        report::placed(&it.location, &it.message) + &help
    };
    problems.iter().map(sentence).join(". ")
}

/// A page on the loopback interface, worked by keyboard, that takes a reviewer's decisions.
pub struct ReviewPage {
    server: LocalServer,
    content: Content,
}

/// What the page's requests are answered from.
struct Content {
    project: Project,
    /// The start of every path. It cannot be guessed, so no other page in the browser can answer or look.
    key: String,
    review: Review,
    has_quit: bool,
}

type Reply = (u16, &'static str, Vec<u8>);

fn document(status: u16, value: serde_json::Value) -> Reply {
    (status, "application/json", value.to_string().into_bytes())
}

impl ReviewPage {
    /// Listens on `port`, or on a free one if that is 0.
    pub fn open(project: &Project, port: u16) -> Result<Self> {
        let review = project.review(&[])?;
        let server = LocalServer::bind(port)
            .map_err(|error| Error::Infrastructure(format!("port {port} cannot be used: {error}")))?;
        // The standard library seeds each of these from the system's random source.
        let key = [0, 1].map(|half| format!("{:016x}", RandomState::new().hash_one(half))).concat();
        Ok(Self { server, content: Content { project: project.clone(), key, review, has_quit: false } })
    }

    /// The address to open.
    pub fn url(&self) -> String {
        format!("{}/{}/", self.server.origin(), self.content.key)
    }

    /// Blocks until the reviewer quits or `cancel` is cancelled. Each decision is stored as it is made.
    pub fn serve(self, cancel: &CancellationToken) -> Result<Review> {
        let (Self { server, mut content }, stop) = (self, cancel.child_token());
        let respond = |request| {
            let response = content.respond(&request);
            if content.has_quit {
                stop.cancel();
            }
            response
        };
        server.serve(&stop, respond).map_err(Error::infrastructure)?;
        if content.has_quit { Ok(content.review) } else { Err(Error::Interrupted) }
    }
}

impl Content {
    fn respond(&mut self, request: &Request<Bytes>) -> Response<Bytes> {
        let (status, kind, body) =
            self.reply(request).unwrap_or_else(|error| document(422, json!({"error": sentences(&error)})));
        let headers = [
            ("Content-Type", kind),
            ("Content-Security-Policy", POLICY),
            ("Cache-Control", "no-store"),
            ("Referrer-Policy", "no-referrer"),
        ];
        response(status, &headers, body)
    }

    fn reply(&mut self, request: &Request<Bytes>) -> Result<Reply> {
        let missing = (404, "text/plain", b"Not found. Open the whole address that uiproof printed.".to_vec());
        let Some(path) = request.uri().path().strip_prefix(&format!("/{}/", self.key)) else { return Ok(missing) };
        if let Some((_, kind, text)) = FILES.iter().find(|(name, ..)| *name == path) {
            return Ok((200, kind, text.as_bytes().to_vec()));
        }
        let review = match (request.method().as_str(), path) {
            ("GET", "state") => self.project.review(&[])?,
            ("POST", "state") => {
                let posted: Posted = serde_json::from_slice(request.body())
                    .map_err(|error| Diagnostic::error(format!("this is no decision: {error}")))?;
                self.has_quit |= matches!(posted, Posted::Quit);
                self.project.review_if(posted.decision().as_slice(), |review| posted.require_current(review))?
            }
            _ => return Ok(self.picture(path).map_or(missing, |png| (200, "image/png", png))),
        };
        self.review.follow(review);
        Ok(document(200, json!(self.review)))
    }

    /// The picture at `ID/KIND`. Only those that the review lists are served.
    fn picture(&self, path: &str) -> Option<Vec<u8>> {
        let (id, kind) = path.split_once('/')?;
        let changed = || self.review.all_baselines().find(|it| it.id == id);
        let file = match kind {
            "screen" => self.review.all_questions().find(|it| it.id == id)?.question.screenshots.first()?,
            "baseline" => changed().map(|it| it.replaced.as_ref().unwrap_or(&it.baseline))?,
            "candidate" => &changed()?.candidate,
            "difference" => changed()?.difference.as_ref()?,
            _ => return None,
        };
        std::fs::read(file).ok()
    }
}
