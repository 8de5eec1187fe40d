//! Observations of the current tab, joined over its frames.

use serde::Deserialize;
use serde_json::{Value as Json, json};
use uiproof_core::flow::expectation::Expectation;
use uiproof_core::observation::{Candidate, Matches, Purpose, Screen, TextPlace, TextSighting};
use uiproof_core::text::phrase::Matching;

use super::script::unreadable;
use super::{Result, Session};

/// How to look for a selector or a text.
#[derive(Debug, Clone, Copy, Default)]
pub struct Look<'a> {
    /// Whether the text and the value of each match are needed.
    pub text: bool,
    /// Whether the claim is about all of the page, so that every match and every blind spot counts.
    pub exhaustive: bool,
    /// What the flow has typed, which proves nothing while it only sits in a field.
    pub typed: &'a [String],
    /// What is expected of the matches, where that takes more than their usual state to tell.
    pub expectation: Option<&'a Expectation>,
    /// How a text is compared.
    pub matching: Matching,
}

/// Where to look for a text.
#[derive(Debug, Clone, Copy)]
pub enum TextScope<'a> {
    /// Everywhere.
    Page,
    /// In one element.
    Element(&'a Candidate),
    /// In the matches of a selector.
    Selector(&'a str),
}

/// Equal for two looks at a tab between which its DOM has not changed, and it has asked for nothing.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Revision {
    requests: usize,
    frames: Vec<Option<Json>>,
}

impl Session {
    /// The elements that `target` may mean.
    pub async fn candidates(
        &self,
        target: &str,
        within: Option<&str>,
        near: Option<&str>,
        purpose: Purpose,
        matching: Matching,
    ) -> Result<Vec<Candidate>> {
        let partial = matching == Matching::Substring;
        let query = json!({"target": target, "within": within, "near": near, "purpose": purpose, "partial": partial});
        let has_any = |found: &Vec<Candidate>| !found.is_empty();
        let mut all = Vec::new();
        for answer in self.query_frames(&self.tab()?.1, "findCandidates", query, has_any).await? {
            all.extend(answer.found.into_iter().flatten().map(|one| Candidate {
                frame: answer.frame.id.clone(),
                hidden: one.hidden.clone().or(answer.hidden.clone()),
                ..one
            }));
        }
        Ok(all)
    }

    /// The descriptions of the visible controls that could serve `purpose`.
    pub async fn controls(&self, purpose: Purpose) -> Result<Vec<String>> {
        let answers = self.ask_all::<Vec<String>>("listControls", json!({"purpose": purpose})).await?;
        Ok(answers.into_iter().filter_map(|(_, controls)| controls).flatten().collect())
    }

    /// What `selector` matches.
    pub async fn matches(&self, selector: &str, within: Option<&str>, look: Look<'_>) -> Result<Matches> {
        let mut query = json!({"selector": selector, "within": within, "text": look.text, "exhaustive": look.exhaustive, "typed": look.typed});
        match look.expectation {
            Some(Expectation::InView) => query["inView"] = true.into(),
            Some(Expectation::Attribute(name, _)) => query["attribute"] = json!(name),
            Some(Expectation::Style(name, wanted)) => query["style"] = json!([name, wanted]),
            _ => {}
        }
        let mut all = Matches { scope_missing: within.is_some(), ..Matches::default() };
        let has_any = |found: &Matches| !found.elements.is_empty() || !found.blind_spots.is_empty();
        for answer in self.query_frames(&self.tab()?.1, "inspectMatches", query, has_any).await? {
            all.blind_spots.extend(answer.blind_spot().filter(|_| look.exhaustive));
            let Some(mut found) = answer.found else { continue };
            if let Some(reason) = answer.hidden {
                found.blind_spots.clear();
                for element in found.elements.iter_mut().filter(|element| element.shows()) {
                    (element.hidden, element.covered) = (Some(reason.clone()), reason.contains("covered"));
                }
            }
            if matches!(look.expectation, Some(Expectation::InView)) && answer.frame.parent.is_some() {
                all.blind_spots.extend(found.elements.first().map(|_| "a match is in a frame".to_owned()));
            }
            all.scope_missing &= found.scope_missing || answer.is_in_scope;
            all.elements.append(&mut found.elements);
            all.blind_spots.append(&mut found.blind_spots);
        }
        Ok(all)
    }

    /// Whether a person could see `text`. Text that has flashed on the whole page is in the activity instead.
    pub async fn find_text(&self, text: &str, scope: TextScope<'_>, look: Look<'_>) -> Result<TextSighting> {
        let partial = look.matching == Matching::Substring;
        let mut query = json!({"text": text, "typed": look.typed, "exhaustive": look.exhaustive, "partial": partial});
        let mut top = self.tab()?.1;
        match scope {
            TextScope::Page => {}
            TextScope::Selector(selector) => query["within"] = selector.into(),
            TextScope::Element(element) => (query["id"], top) = (element.id.into(), element.frame.clone()),
        }
        let has_any = |found: &TextSighting| found.visible > 0 || found.flashed || found.obstacle.is_some();
        let mut all = TextSighting::default();
        for answer in self.query_frames(&top, "findText", query, has_any).await? {
            all.blind_spots.extend(answer.blind_spot().filter(|_| look.exhaustive));
            let mut found = match (answer.found, answer.hidden) {
                (None, _) => continue,
                (Some(_), Some(reason)) => TextSighting { obstacle: Some(reason), ..TextSighting::default() },
                (Some(found), None) => found,
            };
            (all.visible, all.flashed) = (all.visible + found.visible, all.flashed || found.flashed);
            all.old |= found.old;
            all.obstacle = all.obstacle.or(found.obstacle);
            all.blind_spots.append(&mut found.blind_spots);
        }
        Ok(all)
    }

    /// For each of `texts`, the places where it is visible in an element, or in the main frame.
    pub async fn text_places(
        &self,
        texts: &[String],
        element: Option<&Candidate>,
        look: Look<'_>,
    ) -> Result<Vec<Vec<TextPlace>>> {
        let (id, partial) = (element.map(|element| element.id), look.matching == Matching::Substring);
        let frame = element.map_or(self.tab()?.1, |element| element.frame.clone());
        self.ask(&frame, "placeTexts", json!({"texts": texts, "id": id, "typed": look.typed, "partial": partial})).await
    }

    /// The title of the page.
    pub async fn title(&self) -> Result<String> {
        self.ask_main("title", json!({})).await
    }

    /// The visible text of an element, or of the main part of the page.
    pub async fn text_of(&self, element: Option<&Candidate>) -> Result<String> {
        match element {
            Some(element) => self.ask(&element.frame, "pageText", json!({"id": element.id})).await,
            None => self.ask_main("pageText", json!({})).await,
        }
    }

    /// What the screen rules look at. Of the inner frames, only the app's own count.
    pub async fn screen(&self) -> Result<Screen> {
        Ok(self.screen_and_revision().await?.0)
    }

    /// The same, with what tells whether the tab has changed since another look.
    pub async fn screen_and_revision(&self) -> Result<(Screen, Revision)> {
        let requests = self.activity(|activity| activity.requests.len());
        let (mut all, mut revision) = (Screen::default(), Revision { requests, frames: Vec::new() });
        for (frame, answer) in self.ask_all::<Json>("inspectScreen", json!({})).await? {
            let screen = answer.as_ref().map(Screen::deserialize).transpose().map_err(unreadable)?;
            revision.frames.push(answer);
            let is_own = frame.url.starts_with("about:") || self.journal().is_own(&frame.url);
            match screen {
                Some(screen) if frame.parent.is_none() => all = screen,
                Some(mut screen) if is_own && self.hidden_frame(&frame).await?.is_none() => {
                    all.spinners.append(&mut screen.spinners);
                    all.broken_images.append(&mut screen.broken_images);
                    all.overlay = all.overlay.or(screen.overlay);
                }
                _ => {}
            }
        }
        Ok((all, revision))
    }
}
