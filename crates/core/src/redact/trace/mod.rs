//! Playwright traces: when one is kept, and what is taken out of it first.
//!
//! A trace holds all that a page has sent, received and shown. [`scrub`] goes over it twice: once to learn the
//! credentials that the run was issued, from the places that name them, and once to mask them wherever they stand.

mod bodies;
mod credentials;
mod events;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

use serde_json::Value as Json;

use self::credentials::Scrubber;
use crate::redact::Redactor;

const EVENTS: &str = "trace.trace";
const NETWORK: &str = "trace.network";

/// Which flows keep a `trace.zip` among their evidence.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TraceMode {
    /// None, and nothing is recorded.
    #[default]
    Off,
    /// Those that do not pass. All are recorded.
    OnFailure,
    /// All.
    Always,
}

/// A file of a trace.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Member {
    /// Its path in the archive.
    pub name: String,
    /// Its content.
    pub bytes: Vec<u8>,
}

/// Why a flow did not pass, for the viewer to mark.
#[derive(Debug, Clone)]
pub struct Failure {
    /// The step, from 1.
    pub step: Option<usize>,
    /// What went wrong.
    pub message: String,
}

/// A trace that is fit to be kept.
#[derive(Debug, Clone)]
pub struct Scrubbed {
    /// Its files.
    pub members: Vec<Member>,
    /// Whether its snapshots end early, at a page that is nested too deeply to be examined.
    pub is_cut: bool,
}

/// Takes the secrets out of a trace. What cannot be examined is left out.
pub fn scrub(raw: Vec<Member>, known: &Redactor, failure: Option<&Failure>) -> Scrubbed {
    let mut files: HashMap<_, _> = raw.into_iter().map(|member| (member.name, member.bytes)).collect();
    let mut read = |name| events::parse(&files.remove(name).unwrap_or_default());
    let ((mut actions, is_cut), (mut network, _)) = (read(EVENTS), read(NETWORK));
    events::edit(&mut actions, failure);
    let mut bodies = bodies::cited(&mut actions, &mut network, files);

    let mut scrubber = Scrubber::learning(known);
    for _ in ["learn", "mask"] {
        actions.iter_mut().chain(&mut network).for_each(|event| events::scrub(event, &mut scrubber));
        bodies.retain_mut(|body| body.scrub(&mut scrubber));
        scrubber.stop_learning();
    }
    bodies::forget_missing(&mut actions, &mut network, &bodies);

    let lines = |name: &str, events: Vec<Json>| Member {
        name: name.to_owned(),
        bytes: events.iter().map(|event| format!("{event}\n")).collect::<String>().into_bytes(),
    };
    let members = [lines(EVENTS, actions), lines(NETWORK, network)];
    Scrubbed { members: members.into_iter().chain(bodies.into_iter().map(|body| body.member)).collect(), is_cut }
}

/// A string of an event, or nothing.
fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}
