//! What a tool gives back. It is short, since all of it goes into the agent's context.

use std::path::{Path, PathBuf};

use rmcp::model::{CallToolResult, ContentBlock};
use serde::Serialize;
use serde_json::json;
use uiproof::judging::OpenQuestion;
use uiproof::report::{Preview, with_users_command};
use uiproof::{Diagnostic, Error, Exit, FlowResult};
use uiproof_core::result::word_for;
use uiproof_core::text::word;

const MAX_TEXT_BYTES: usize = 8000;
const MAX_PROBLEMS: usize = 5;
const MAX_PICTURES: usize = 3;

struct Picture {
    caption: String,
    path: PathBuf,
    /// The row to keep if the picture must be cut.
    focus: usize,
}

pub struct Answer {
    status: String,
    exit: Exit,
    text: String,
    pictures: Vec<Picture>,
    /// Open questions, each with all of its screen.
    questions: Vec<ContentBlock>,
}

impl Answer {
    /// `status` is a word, or an enum that serializes as one.
    pub fn new(status: impl Serialize, exit: Exit, text: String) -> Self {
        Self { status: word(status), exit, text, pictures: Vec::new(), questions: Vec::new() }
    }

    /// For a command whose result has no word of its own.
    pub fn of_exit(exit: Exit, text: String) -> Self {
        Self::new(word_for(exit), exit, text)
    }

    /// A finding in the app is the tool doing its job.
    pub fn is_error(&self) -> bool {
        self.exit > Exit::Finding
    }

    pub fn note(&mut self, note: &str) {
        self.text = format!("{}\nnote: {note}\n", self.text.trim_end());
    }

    pub fn picture(mut self, caption: impl Into<String>, path: PathBuf) -> Self {
        self.pictures.push(Picture { caption: caption.into(), path, focus: 0 });
        self
    }

    /// Adds the last screen of each flow that did not pass, or with `of_passes` of each flow.
    pub fn screens<'a>(mut self, flows: impl Iterator<Item = &'a FlowResult>, results: &Path, of_passes: bool) -> Self {
        let mut flows: Vec<_> = flows.filter(|flow| of_passes || flow.finding.is_some()).collect();
        flows.sort_by_key(|flow| flow.finding.is_none());
        self.pictures.extend(flows.into_iter().filter_map(|flow| {
            let path = results.join(flow.screenshot_of_finding()?);
            let focus = flow.outlines.first().map_or(0, |outline| outline.y.max(0) as usize);
            Some(Picture { caption: format!("{} {}", flow.status, flow.id), path, focus })
        }));
        self
    }

    /// Adds the first of `questions`. A verdict needs the whole screen, so none is cut, and fewer are shown instead.
    pub fn questions(mut self, questions: &[OpenQuestion]) -> Self {
        let (mut images, mut shown) = (0, 0);
        for open in questions {
            if images >= MAX_PICTURES {
                break;
            }
            let parts: Vec<_> =
                open.question.screenshots.iter().filter_map(|path| Preview::parts(path)).flatten().collect();
            self.text += &format!("\n{open}");
            self.questions.push(ContentBlock::text(match parts.len() {
                0 => format!("the screen of question {} cannot be read; run its flow again", open.id),
                1 => format!("the screen of question {}", open.id),
                count => format!("the screen of question {}, in {count} overlapping parts", open.id),
            }));
            (images, shown) = (images + parts.len(), shown + 1);
            self.questions.extend(parts.into_iter().map(|part| ContentBlock::image(part.base64, "image/png")));
        }
        if shown > 0 {
            self.text += &format!(
                "\nThese are {shown} of {} open questions. Call `review` with your `answers`.\n",
                questions.len()
            );
        }
        self
    }

    pub fn into_result(self, problems: &[Diagnostic]) -> CallToolResult {
        let is_error = self.is_error();
        let mut problems: Vec<_> = problems.iter().collect();
        problems.sort_by_key(|problem| !problem.is_error());
        let mut text: String = problems.iter().take(MAX_PROBLEMS).map(|problem| format!("{problem}\n")).collect();
        if problems.len() > MAX_PROBLEMS {
            text += &format!("`uiproof validate` lists all {} problems\n\n", problems.len());
        }
        let summary = shortened(with_users_command(&(text + &self.text)).trim_end());
        let mut content = vec![ContentBlock::text(&summary)];
        for Picture { caption, path, focus } in self.pictures.iter().take(MAX_PICTURES) {
            if let Some(preview) = Preview::of(path, *focus) {
                let part = if preview.is_cut { format!(", a part of {}", path.display()) } else { String::new() };
                content.push(ContentBlock::text(format!("screenshot: {caption}{part}")));
                content.push(ContentBlock::image(preview.base64, "image/png"));
            }
        }
        content.extend(self.questions);
        // Given structured content, Claude Code and Codex show their model nothing else. So it comes only with a result
        // that it holds in full.
        let mut outline = json!({"status": self.status, "exit_code": self.exit.code()});
        let structured = if content.len() == 1 {
            outline["summary"] = summary.into();
            Some(outline)
        } else {
            content.push(ContentBlock::text(outline.to_string()));
            None
        };
        let mut result = if is_error { CallToolResult::error(content) } else { CallToolResult::success(content) };
        result.structured_content = structured;
        result
    }
}

impl From<Error> for Answer {
    fn from(error: Error) -> Self {
        let text = if let Error::Input(_) = error { error.to_string() } else { format!("error: {error}") };
        Self::of_exit(error.exit(), text)
    }
}

/// Keeps whole lines of both ends: the first failures, and the verdict.
pub fn shortened(text: &str) -> String {
    if text.len() <= MAX_TEXT_BYTES {
        return text.to_owned();
    }
    let is_boundary = |at: &usize| text.is_char_boundary(*at);
    let head = &text[..(0..=MAX_TEXT_BYTES * 3 / 4).rev().find(is_boundary).unwrap_or(0)];
    let tail = &text[(text.len() - MAX_TEXT_BYTES / 4..).find(is_boundary).unwrap_or(text.len())..];
    let head = head.rsplit_once('\n').map_or(head, |(whole, _)| whole);
    let tail = tail.split_once('\n').map_or(tail, |(_, whole)| whole);
    let left_out = text[head.len()..text.len() - tail.len()].trim().lines().count();
    format!("{head}\n[{left_out} lines are left out; the command of the same name prints them all]\n{tail}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_text_keeps_its_start_and_its_verdict() {
        let text = format!("FAIL first\n{}0 passed", "é€ another failure\n".repeat(2000));
        let short = shortened(&text);
        assert!(short.starts_with("FAIL first\n") && short.ends_with("failure\n0 passed"), "{short}");
        assert!(short.len() < MAX_TEXT_BYTES + 100 && short.contains("lines are left out"));
        assert!(shortened(&"€".repeat(9000)).len() < MAX_TEXT_BYTES + 100);
    }
}
