//! The bodies of requests and responses, and style sheets.

use std::collections::{HashMap, HashSet};

use serde_json::Value as Json;

use super::credentials::Scrubber;
use super::{Member, text};

pub(super) struct Body {
    pub member: Member,
    media_type: String,
    /// Its address, and whether it was made for this user alone. Only responses have one.
    origin: Option<(String, bool)>,
}

/// The place where an event names a body.
struct Citation<'a> {
    holder: &'a mut Json,
    key: &'static str,
    origin: Option<(String, bool)>,
}

fn citations<'a>(actions: &'a mut [Json], network: &'a mut [Json]) -> Vec<Citation<'a>> {
    let sheets =
        actions.iter_mut().filter_map(|event| event.pointer_mut("/snapshot/resourceOverrides")?.as_array_mut());
    let mut all: Vec<_> = sheets.flatten().map(|holder| Citation { holder, key: "file", origin: None }).collect();
    for entry in network.iter_mut().filter_map(|event| event.get_mut("snapshot")?.as_object_mut()) {
        let mut url = String::new();
        for (side, message) in entry {
            let (body, origin) = match side.as_str() {
                "request" => {
                    text(&message["url"]).clone_into(&mut url);
                    ("postData", None)
                }
                "response" => ("content", Some((url.clone(), is_private(&message["headers"])))),
                _ => continue,
            };
            all.extend(message.get_mut(body).map(|holder| Citation { holder, key: "_file", origin }));
        }
    }
    all.retain(|citation| citation.holder[citation.key].is_string());
    all
}

fn is_private(headers: &Json) -> bool {
    headers.as_array().into_iter().flatten().any(|header| {
        text(&header["name"]).eq_ignore_ascii_case("cache-control")
            && ["no-store", "private"].iter().any(|word| text(&header["value"]).contains(word))
    })
}

/// The bodies that events name. They are numbered anew: the hash that named one would let a password in it be guessed.
pub(super) fn cited(actions: &mut [Json], network: &mut [Json], mut files: HashMap<String, Vec<u8>>) -> Vec<Body> {
    let (mut bodies, mut names) = (Vec::new(), HashMap::new());
    for Citation { holder, key, origin } in citations(actions, network) {
        let old = text(&holder[key]).to_owned();
        let suffix = old.rsplit('.').next().filter(|suffix| suffix.chars().all(|c| c.is_ascii_alphanumeric()));
        let fresh = format!("resources/{}.{}", names.len() + 1, suffix.unwrap_or("dat"));
        let bytes = files.remove(&old);
        let name: &String = names.entry(old).or_insert(fresh);
        let media_type = text(&holder["mimeType"]).to_ascii_lowercase();
        bodies.extend(bytes.map(|bytes| Body { member: Member { name: name.clone(), bytes }, media_type, origin }));
        holder[key] = name.as_str().into();
    }
    bodies
}

/// Takes out the names of the bodies that were left out.
pub(super) fn forget_missing(actions: &mut [Json], network: &mut [Json], bodies: &[Body]) {
    let kept: HashSet<_> = bodies.iter().map(|body| body.member.name.as_str()).collect();
    for Citation { holder, key, .. } in citations(actions, network) {
        if !kept.contains(text(&holder[key])) {
            holder.as_object_mut().map(|fields| fields.remove(key));
        }
    }
}

impl Body {
    /// Gives `false` if it must be left out.
    pub fn scrub(&mut self, scrubber: &mut Scrubber) -> bool {
        let bytes = &self.member.bytes;
        // Text in UTF-16 is valid UTF-8 as long as it is ASCII.
        let Some(mut body) = std::str::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).map(str::to_owned)
        else {
            return self.is_harmless_asset(scrubber);
        };
        let is = |kind: &str| self.media_type.contains(kind);
        if is("x-www-form-urlencoded") {
            scrubber.form(&mut body);
        } else if is("multipart/") {
            scrubber.multipart(&mut body);
        } else if is("html") {
            scrubber.markup(&mut body);
        } else if !scrubber.json_text(&mut body, 0) {
            let is_by_line = self.member.name.ends_with(".jsonl") || is("ndjson");
            if is_by_line {
                body = body.lines().filter_map(|line| scrub_message(line, scrubber)).collect();
            } else {
                scrubber.text(&mut body);
            }
        }
        self.member.bytes = body.into_bytes();
        true
    }

    /// Nobody can tell what a picture shows, so only those stay that are the same for every user. Fonts stay too.
    fn is_harmless_asset(&self, scrubber: &Scrubber) -> bool {
        const SIGNS: [&[u8]; 9] =
            [b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"RIFF", b"\0\0\x01\0", b"wOFF", b"wOF2", b"OTTO", b"\0\x01\0\0"];
        let bytes = &self.member.bytes;
        let Some((url, is_private)) = &self.origin else { return false };
        (SIGNS.iter().any(|sign| bytes.starts_with(sign)) || self.media_type.starts_with("image/avif"))
            && !is_private
            && !scrubber.finds_secret(url)
            && !scrubber.finds_secret(&String::from_utf8_lossy(bytes))
    }
}

/// A line of JSON. Those that stand for the binary frames of a WebSocket are left out.
fn scrub_message(line: &str, scrubber: &mut Scrubber) -> Option<String> {
    let mut message: Json = serde_json::from_str(line).ok().filter(|message: &Json| message["opcode"] != 2)?;
    scrubber.json(&mut message, "", 0);
    Some(format!("{message}\n"))
}
