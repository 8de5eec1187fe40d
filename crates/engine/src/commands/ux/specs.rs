//! U5: for each flow its manifest, its Playwright spec, what each step expects, and its effects.

use uiproof_core::export::{SpecOptions, playwright_spec};
use uiproof_core::flow::{EffectKind, Line};
use uiproof_judge::checks::effect;
use uiproof_strategy::explore::Distilled;
use uiproof_strategy::explore::brief::slug;
use uiproof_strategy::explore::intuition::{self, NotEntered};

use super::access::Written;
use super::store::VERSION;
use super::{Phase, Plan, Proposer, Question, QuestionKind, Run, Stop, UxResult};
use crate::commands::prelude::*;

/// A flow that is ready to run.
pub(super) struct Authored {
    pub plan: Distilled,
    pub flow: Flow,
    /// Its name, for paths.
    pub slug: String,
    pub flow_path: String,
    pub spec_path: String,
    pub effects: Vec<UserEffect>,
}

/// Something that the persona must see happen.
#[derive(Clone, Serialize)]
pub(super) struct UserEffect {
    pub kind: &'static str,
    pub value: String,
    /// The step that checks it, from 1. A declared effect has none: it is witnessed throughout.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<usize>,
}

/// What must be so once `line` has been taken.
pub(super) fn expectation(line: &Line) -> String {
    let (target, expected) = (line.text("target"), line.text("expected"));
    match line.text("action") {
        "open" => format!("{} loads", line.text("url")),
        "reload" => "the page loads again".to_owned(),
        "click" | "hover" | "press" | "upload" | "drag" => format!("\"{target}\" works without an error"),
        "fill" | "type" => format!("\"{target}\" holds what was entered"),
        "select" => format!("\"{target}\" has the option picked"),
        action @ ("check" | "uncheck") => format!("\"{target}\" is {action}ed"),
        "assert_text" => format!("'{expected}' is visible"),
        "assert_url" => format!("URL matches {expected}"),
        "assert" => format!("{} {}", line.text("selector"), line.text("expect")),
        "eval" if !expected.is_empty() => expected.to_owned(),
        "mail" => "email captured by Mailpit".to_owned(),
        action => format!("the `{action}` step holds"),
    }
}

/// The declared effects, and the checks that follow the first action.
fn effects_of(flow: &Flow, lines: &[Line]) -> Vec<UserEffect> {
    let declared = flow.effects.iter().filter_map(|declared| declared.resolve(&Bindings::default())).map(|effect| {
        let kind = match effect {
            EffectKind::Dom { .. } => "dom_state_change",
            EffectKind::Url(_) => "url_change",
            EffectKind::Console(_) => "console_sentinel",
            _ => "network_request",
        };
        UserEffect { kind, value: effect::describe(&effect), step: None }
    });
    let first = flow.steps.iter().position(|step| step.action.is_input()).unwrap_or(0);
    let checks = lines.iter().enumerate().skip(first).filter_map(|(index, line)| {
        let kind = match line.text("action") {
            "assert_text" | "assert" => "dom_state_change",
            "eval" if !line.text("expected").is_empty() => "dom_state_change",
            "assert_url" => "url_change",
            "mail" | "read_back" | "download" => "network_request",
            _ => return None,
        };
        Some(UserEffect { kind, value: expectation(line), step: Some(index + 1) })
    });
    let mut effects: Vec<_> = declared.chain(checks).collect();
    if let (true, Some(last)) = (effects.is_empty(), lines.last()) {
        effects.push(UserEffect { kind: "network_request", value: expectation(last), step: Some(lines.len()) });
    }
    effects
}

/// The spec of `flow` for a file at `path`.
pub(super) fn spec(command: &CommandContext<'_>, flow: &Flow, path: &Path) -> String {
    let project = command.project;
    let mut options = SpecOptions::default();
    options.base_url = command.bindings.run.get("base_url").cloned();
    options.project_root = path.parent().map(|dir| "../".repeat(project.name_of(dir).split('/').count()));
    options.suite_dir = Some(project.name_of(&project.suite_dir));
    (options.login, options.config) = (command.login.flow.clone(), project.config.clone());
    options.user_logins = project.user_logins(flow);
    (options.secrets, options.witnesses) = ((*command.secrets.redactor()).clone(), true);
    playwright_spec(flow, &options).text
}

fn author(context: RunContext<'_>, run: &Run<'_>, plan: &Distilled, written: Option<&Written>) -> Result<Authored> {
    let (store, id, slug) = (run.store, &plan.flow_id, slug(&context.secrets.redact(&plan.proposal.name)));
    let (script, stem) = (plan.proposal.manifest(), uiproof_core::text::file_name(&format!("{id}-{slug}")));
    let flow_path = store.write_clean(format!("flows/{stem}.yaml"), &store.manifest(&script))?;
    let parsed = flow::parse(id, &Source::new(&flow_path, &script.to_yaml()), &context.project.config, context.project);
    let problems =
        || Error::Input(parsed.problems.iter().map(|problem| context.secrets.publish(problem.clone())).collect());
    let mut flow = parsed.value.clone().ok_or_else(problems)?;
    let spec_file = store.dir.join(format!("playwright/{stem}.spec.ts"));
    let spec_path = store.write_clean(&spec_file, &spec(&context, &flow, &spec_file))?;
    if plan.source_explorers == [Proposer::Literal] {
        let path = store.dir.join("literal-flow.spec.ts");
        store.write_clean(&path, &spec(&context, &flow, &path))?;
        // A failure points at the user's own line.
        let own_steps = written.into_iter().flat_map(|written| &written.flow.steps);
        flow.steps.iter_mut().zip(own_steps).for_each(|(step, own)| step.span = own.span.clone());
    }
    let effects = effects_of(&flow, &script.steps);
    store.write_json(
        format!("playwright/{stem}.effect.json"),
        &json!({"flow_id": id, "expected_user_effects": effects}),
    )?;
    for (index, (line, step)) in script.steps.iter().zip(&flow.steps).enumerate() {
        let is_used = step.action.is_input() && step.action.target().is_some();
        let input = ["value", "option", "key", "url"].iter().find_map(|key| line.0.get(*key));
        let document = json!({
            "flow_id": id,
            "step": index + 1,
            "action": line.text("action"),
            "selector": line.0.get("target").or(line.0.get("selector")),
            "input": input,
            "expected": expectation(line),
            "selector_witness": is_used.then(|| json!(["unique", "visible", "enabled", "fits the action"])),
        });
        store.write_json(format!("playwright/expectations/{id}-step-{}.json", index + 1), &document)?;
    }
    Ok(Authored { plan: plan.clone(), flow, slug, flow_path, spec_path, effects })
}

/// Enters the flows' controls into the intuition map.
fn grow_map(run: &Run<'_>, flows: &[Authored], result: &mut UxResult) -> Result {
    let (path, _lock) = (run.store.home("intuition-map.json"), run.store.lock_shared()?);
    let mut map = match run.store.read_shared(&path) {
        Ok(None) => json!({"schema_version": VERSION, "elements": []}),
        Ok(Some(map)) if map["elements"].as_array().is_some_and(|entries| entries.iter().all(Json::is_object)) => map,
        unusable => {
            let why = unusable.map_or_else(|problem| problem.message, |_| "it has no list of `elements`".to_owned());
            result.notes.push(format!("the intuition map is left as it is: {why}"));
            return Ok(());
        }
    };
    let Some(entries) = map["elements"].as_array_mut() else { return Ok(()) };
    for flow in flows.iter().filter(|flow| flow.plan.proposal.suspicion.is_none()) {
        let script = serde_json::from_value(run.store.published(&flow.plan.proposal.flow)).unwrap_or_default();
        for skipped in intuition::grow(entries, &intuition::elements(&script), &flow.flow_path) {
            let question = match skipped {
                NotEntered::Contradiction(text) => Question::new(QuestionKind::Contradiction, text),
                NotEntered::Ambiguity(text) => Question::new(QuestionKind::AmbiguousExtraction, text),
            };
            if !result.questions.contains(&question) {
                result.questions.push(question);
            }
        }
    }
    run.store.write_clean(&path, &format!("{map:#}\n")).map(drop)
}

pub(super) fn write(
    context: RunContext<'_>,
    run: &Run<'_>,
    plan: &Plan,
    written: Option<&Written>,
    result: &mut UxResult,
) -> Result<Vec<Authored>, Stop> {
    let flows = counted(plan.flows.len(), "flow");
    run.phases.begin(Phase::Authoring, format!("Writing a spec, expectations and effects for {flows}."));
    let authored = plan.flows.iter().map(|flow| author(context, run, flow, written)).collect::<Result<Vec<_>, _>>()?;
    grow_map(run, &authored, result)?;
    run.phases.end(format!("The specs of {flows} are in {}.", run.store.cite("playwright")));
    Ok(authored)
}
