//! The check to paste into a flow, for one difference.

use serde_json::json;
use uiproof_core::flow::Line;
use uiproof_core::observation::snapshot::{ShownControl, Snapshot};

use super::{Difference, DifferenceKind};

/// `text` as a flow must write it, where braces would be read as a variable.
pub fn literal(text: &str) -> String {
    let part = text.split(['{', '}']).max_by_key(|part| part.len()).unwrap_or_default();
    part.chars().take(120).collect::<String>().trim().to_owned()
}

fn assert(selector: &str, expect: String) -> Line {
    Line::new("assert").with("selector", selector).with("expect", expect)
}

/// The step that holds if `text` does not show.
pub fn absent(text: &str) -> Line {
    assert(&format!("text={}", json!(literal(text))), "absent".to_owned())
}

/// The control on `page` that `difference` is about.
pub fn control_of<'p>(difference: &Difference, page: &'p Snapshot) -> Option<&'p ShownControl> {
    page.controls.iter().find(|control| control.name == difference.subject && control.place == difference.place)
}

/// The step that holds on the change and not on the base.
pub fn check_for(difference: &Difference, page: &Snapshot) -> Option<Line> {
    let Difference { subject, base, now, .. } = difference;
    let control = control_of(difference, page);
    Some(match difference.kind {
        // A text that has only grown shorter is found on the base too.
        DifferenceKind::Text if base.contains(now.as_str()) => absent(base),
        DifferenceKind::Text if difference.place.group == "title" => {
            Line::new("assert_title").with("expected", literal(now))
        }
        DifferenceKind::Text => Line::new("assert_text").with("expected", literal(now)),
        DifferenceKind::GoneControl if !subject.is_empty() => absent(subject),
        DifferenceKind::NewControl => assert(&control?.selector, "visible".to_owned()),
        DifferenceKind::Link => assert(&control?.selector, format!("attribute:href={}", literal(now))),
        DifferenceKind::Address => Line::new("assert_url").with("expected", literal(now)),
        DifferenceKind::Order => {
            let at = page.lines.iter().position(|line| line.text == *subject)?;
            let around = page.lines[at.saturating_sub(1)..].iter().take(3).map(|line| literal(&line.text));
            Line::new("assert_order").with("expected", around.collect::<Vec<_>>())
        }
        DifferenceKind::State => {
            let control = control?;
            let has_changed = |state: &str| base.contains(state) != now.contains(state);
            let expect = match () {
                () if control.value == *now => format!("value:{}", literal(now)),
                () if has_changed("disabled") => {
                    if now.contains("disabled") { "disabled" } else { "enabled" }.to_owned()
                }
                () if has_changed("checked") => {
                    if now.contains("checked") { "checked" } else { "unchecked" }.to_owned()
                }
                () => return None,
            };
            assert(&control.selector, expect)
        }
        DifferenceKind::NewWrite | DifferenceKind::ChangedWrite
            if !now.is_empty() || !difference.place.group.is_empty() =>
        {
            let request = Line::new("assert_request").with("request", subject.as_str());
            // A field that was renamed is checked by its new name.
            let field = now.split_once(": ").filter(|_| !difference.place.group.is_empty());
            let path = field.map_or(difference.place.group.as_str(), |(name, _)| name).split('.').map(|key| match key
                .parse::<usize>(
            ) {
                Ok(index) => format!("[{index}]"),
                Err(_) => format!("['{key}']"),
            });
            let path = format!("${}", path.collect::<String>());
            match now.split_once(": ") {
                _ if difference.place.group.is_empty() => request,
                Some((_, value)) => {
                    request.with("expect", json!([{"path": path, "equals": literal(value.trim_matches('"'))}]))
                }
                None => request.with("expect", json!([{"path": path, "count": 0}])),
            }
        }
        _ => return None,
    })
}
