//! `review --serve`: the open questions and baselines as a page on this machine.

use std::hash::{BuildHasher, RandomState};
use std::io::Read;

use tiny_http::{Header, Method, Request, Response, Server};
use tokio_util::sync::CancellationToken;

use super::{BaselineDecision, Decision, Review};
use crate::commands::prelude::*;
use crate::report::word;

const MAX_BODY_BYTES: u64 = 1 << 20;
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
    project: Project,
    server: Server,
    /// The start of every path. It cannot be guessed, so no other page in the browser can answer or look.
    key: String,
    review: Review,
}

type Reply = (u16, &'static str, Vec<u8>);

fn document(status: u16, value: serde_json::Value) -> Reply {
    (status, "application/json", value.to_string().into_bytes())
}

impl ReviewPage {
    /// Listens on `port`, or on a free one if that is 0.
    pub fn open(project: &Project, port: u16) -> Result<Self> {
        let review = project.review(&[])?;
        let server = Server::http(("127.0.0.1", port))
            .map_err(|error| Error::Infrastructure(format!("port {port} cannot be used: {error}")))?;
        // The standard library seeds each of these from the system's random source.
        let key = [0, 1].map(|half| format!("{:016x}", RandomState::new().hash_one(half))).concat();
        Ok(Self { project: project.clone(), server, key, review })
    }

    /// The address to open.
    pub fn url(&self) -> String {
        format!("http://{}/{}/", self.server.server_addr(), self.key)
    }

    /// Blocks until the reviewer quits or `cancel` is cancelled. Each decision is stored as it is made.
    pub fn serve(mut self, cancel: &CancellationToken) -> Result<Review> {
        let mut is_over = false;
        while !is_over && !cancel.is_cancelled() {
            let request = self.server.recv_timeout(Duration::from_millis(100)).map_err(Error::infrastructure)?;
            let Some(mut request) = request else { continue };
            let (status, kind, body) = self
                .answer(&mut request, &mut is_over)
                .unwrap_or_else(|error| document(422, json!({"error": sentences(&error)})));
            let headers = [
                ("Content-Type", kind),
                ("Content-Security-Policy", POLICY),
                ("Cache-Control", "no-store"),
                ("Referrer-Policy", "no-referrer"),
            ];
            let headers = headers.into_iter().filter_map(|(name, value)| Header::from_bytes(name, value).ok());
            // A tab that has closed needs no answer.
            request.respond(Response::new(status.into(), headers.collect(), &body[..], Some(body.len()), None)).ok();
        }
        if is_over { Ok(self.review) } else { Err(Error::Interrupted) }
    }

    fn answer(&mut self, request: &mut Request, is_over: &mut bool) -> Result<Reply> {
        let missing = (404, "text/plain", b"Not found. Open the whole address that uiproof printed.".to_vec());
        let Some(path) = request.url().strip_prefix(&format!("/{}/", self.key)).map(str::to_owned) else {
            return Ok(missing);
        };
        if let Some((_, kind, text)) = FILES.iter().find(|(name, ..)| *name == path) {
            return Ok((200, kind, text.as_bytes().to_vec()));
        }
        let review = match (request.method(), path.as_str()) {
            (Method::Get, "state") => self.project.review(&[])?,
            (Method::Post, "state") => {
                let posted: Posted = serde_json::from_reader(request.as_reader().take(MAX_BODY_BYTES))
                    .map_err(|error| Diagnostic::error(format!("this is no decision: {error}")))?;
                *is_over = matches!(posted, Posted::Quit);
                self.project.review_if(posted.decision().as_slice(), |review| posted.require_current(review))?
            }
            _ => return Ok(self.picture(&path).map_or(missing, |png| (200, "image/png", png))),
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
