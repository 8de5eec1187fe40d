//! The comment at the top of a spec, which tells a reader what it verifies and how it gets there.

use super::SpecOptions;
use super::steps::Body;
use crate::flow::template::Bindings;
use crate::flow::{Action, DomChange, EffectKind, Flow};
use crate::text::excerpt;

pub(super) fn header(flow: &Flow, options: &SpecOptions, body: &Body<'_>) -> String {
    // One line that can neither end the comment nor start a tag, which a compiler might obey.
    let plain = |text: &str| {
        let line = excerpt(&body.write.withheld.redact(text), 400).replace("*/", "*\\/");
        line.replace("@jsx", "@ jsx").replace(" @", " \\@")
    };
    let mut lines = vec!["@verification-test".to_owned()];
    let way =
        flow.steps.iter().take_while(|step| !step.action.properties().is_check).filter_map(|step| match &step.action {
            Action::Open { url } => {
                Some(url.unbound().replace("{base_url}", "")).map(|url| if url.is_empty() { "/".into() } else { url })
            }
            action => action.is_input().then(|| action.title()),
        });
    let reach = way.collect::<Vec<_>>().join(" → ");
    let facts = [
        ("component", Some(options.component.as_ref().unwrap_or(&flow.name))),
        ("location", options.location.as_ref()),
        ("flow", flow.files.first()),
        ("reach", Some(&reach).filter(|reach| !reach.is_empty())),
    ];
    lines.extend(facts.into_iter().filter_map(|(tag, fact)| Some(format!("@{tag} {}", plain(fact?)))));

    let login = flow.requires_auth.then(|| "User must be logged in".to_owned());
    let pages =
        flow.opened().map(|url| format!("{} must load successfully", url.unbound().replace("{base_url}/", "/")));
    let variables = body.write.env.iter().map(|name| format!("The environment variable {name} must be set"));
    let checks = flow.steps.iter().filter(|step| step.action.properties().is_check).map(|step| claim_of(&step.action));
    let effects = flow.effects.iter().filter_map(|effect| effect.resolve(&Bindings::default())).map(describe);
    let always = "No uncaught error, console error or failed request".to_owned();
    let sections: [(_, Vec<String>); 3] = [
        ("prerequisites", login.into_iter().chain(pages).chain(variables).collect()),
        ("feature-assertions", checks.chain(effects).chain([always]).collect()),
        ("not-exported", body.unexported.iter().map(ToString::to_string).collect()),
    ];
    for (tag, items) in sections.into_iter().filter(|(_, items)| !items.is_empty()) {
        lines.extend([String::new(), format!("@{tag}")]);
        lines.extend(items.iter().map(|item| format!("  - {}", plain(item))));
    }
    lines.extend(options.generated_at.iter().flat_map(|at| [String::new(), format!("@generated-at {}", plain(at))]));
    let lines: String = lines.iter().map(|line| format!(" * {line}").trim_end().to_owned() + "\n").collect();
    format!("/**\n{lines} */\n")
}

/// A check's title, with what it is about where the title does not say.
fn claim_of(action: &Action) -> String {
    let subjects = match action {
        Action::ReadBack(read_back) => read_back.expect.iter().map(|check| check.path.unbound()).collect(),
        Action::Dialog { expected: Some(expected), .. } | Action::Eval { expected: Some(expected), .. } => {
            vec![format!("gives \"{}\"", expected.unbound())]
        }
        _ => Vec::new(),
    };
    format!("{} {}", action.title(), subjects.join(", "))
}

fn describe(effect: EffectKind) -> String {
    match effect {
        EffectKind::Request { method, url, status } => {
            let status = status.map_or_else(|| "a status below 400".to_owned(), |status| status.to_string());
            format!("{} {url} returns {status}", method.as_deref().unwrap_or("A request to"))
        }
        EffectKind::Dom { text, selector, change } => {
            let subject: Vec<_> = text.map(|text| format!("\"{text}\"")).into_iter().chain(selector).collect();
            let verb = match change {
                DomChange::Appears => "appears",
                DomChange::Disappears => "disappears",
                DomChange::Changes => "changes",
            };
            format!("{} {verb}", subject.join(" in "))
        }
        EffectKind::Url(url) => format!("The address becomes {url}"),
        EffectKind::Console(text) => format!("\"{text}\" is logged"),
    }
}
