//! What some steps of a session have done. It is short, since all of it goes into an agent's context.

use uiproof_core::observation::survey::{Control, Region};
use uiproof_judge::live::changes::{self, Changes};
use uiproof_strategy::scaffold::starter;

use super::draft::Draft;
use crate::commands::prelude::*;
use crate::runner::live::{Taken, View};

const MAX_CONTROLS: usize = 20;
/// How many controls of one name are listed, as of the rows of a table.
const MAX_ALIKE: usize = 2;
const MAX_REQUESTS: usize = 6;
const MAX_FAULTS: usize = 5;

/// What some steps have done to the page. It is no verdict on a flow.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct ActResult {
    /// The number in the session of the first of `steps`, from 1.
    pub first_step: usize,
    /// The steps that have held, and are now part of the session.
    pub steps: Vec<String>,
    /// The step that has failed, and those after it. They are no part of the session.
    pub left_out: Vec<String>,
    /// Why the first of those has failed.
    pub failure: Option<Finding>,
    /// The page's address, if it has changed.
    pub address: Option<String>,
    /// The texts that have come.
    pub new: Vec<String>,
    /// The texts and the states that are now others.
    pub changed: Vec<String>,
    /// The texts and the controls that have gone.
    pub gone: Vec<String>,
    /// The requests for data, with their answers.
    pub requests: Vec<String>,
    /// What a flow with these steps would fail for.
    pub faults: Vec<Finding>,
    /// For each new control, the step that uses it.
    pub controls: Vec<String>,
    /// Checks that hold now, and did not before the last input.
    pub checks: Vec<String>,
    /// What else the writer of the flow should know.
    pub notes: Vec<String>,
    /// The picture, relative to the project.
    pub screenshot: Option<String>,
    /// Whether the last input is one that should change something.
    #[serde(skip)]
    has_acted: bool,
}

/// Whether `step` is an input that the page answers.
fn is_move(step: &flow::Line) -> bool {
    step.is(&["click", "press", "drag", "select", "check", "uncheck"])
}

/// The steps for `controls`: those of a dialog and of the content first, and only a few of a kind.
fn list_controls(mut controls: Vec<&Control>, (page, snapshot): &View, max: usize) -> Vec<String> {
    let (origin, all) = (address::origin(&page.url).unwrap_or_default(), controls.len());
    let order = [Region::Dialog, Region::Main, Region::Navigation, Region::Footer];
    let content = snapshot.controls.iter().filter(|it| changes::is_content(&it.place));
    let content: HashSet<_> = content.map(|it| &it.selector).collect();
    controls.sort_by_key(|it| {
        let is_aside = it.region != Region::Dialog && !content.contains(&it.selector);
        (is_aside, it.target.contains(":nth-"), order.iter().position(|region| *region == it.region))
    });
    let mut alike = HashMap::<_, usize>::new();
    controls.retain(|control| {
        let count = alike.entry((control.role.action(), &control.name, control.row.is_some())).or_default();
        *count += 1;
        *count <= MAX_ALIKE || control.row.is_none()
    });
    let step = |control: &&Control| match starter::remarks(control, &origin) {
        remarks if remarks.is_empty() => format!("- {}", starter::step(control)),
        remarks => format!("- {}  # {remarks}", starter::step(control)),
    };
    let mut steps: Vec<_> = controls.iter().take(max).map(step).collect();
    let hint = if controls.len() > max && max == MAX_CONTROLS { "; `act` without steps lists them" } else { "" };
    steps.extend((steps.len() < all).then(|| format!("# and {} more{hint}", all - steps.len())));
    steps
}

impl ActResult {
    /// `titles` are those of all steps that were to be taken, of which `known` had held before this call.
    pub(super) fn of(
        project: &Project,
        draft: &Draft,
        titles: &[String],
        known: usize,
        mut taken: Taken,
        is_whole: bool,
    ) -> Self {
        if is_whole {
            (taken.before, taken.before_input) = Default::default();
        }
        let Taken { before, before_input, after, typed, held, mut notes, .. } = taken;
        let own = || draft.script.steps.iter().skip(known);
        let address = (before.1.address != after.1.address).then(|| after.1.address.clone());
        // Whoever goes to a page and works it in one call knows that page, and the outcome would be lost in it.
        let is_worked = own().rfind(|step| step.is(&["fill", "open", "reload"]) || is_move(step)).is_some_and(is_move);
        let has_arrived = changes::is_elsewhere(&before.1, &before_input.1) && taken.failure.is_none();
        let before = if is_worked && has_arrived { &before_input } else { &before };
        let Changes { new, gone, changed } = changes::between(&before.1, &after.1, &typed);
        let is_check = |step: &flow::Line| step.text("action").starts_with("assert") || step.is(&["read_back"]);
        let mut checks = Vec::new();
        if taken.failure.is_none() && taken.faults.is_empty() && own().next_back().is_none_or(|step| !is_check(step)) {
            checks = changes::proposals(&before_input.1, &after.1, &after.0.headings, &typed);
            checks.extend(taken.writes.last().map(|write| changes::request_check(&write.request)));
        }
        let session_id = draft.bindings.run.get("session_id").map_or("{session_id}", String::as_str);
        let path = project.results_dir().join("session.png");
        let stored = taken.png.map(|png| files::write(&path, png));
        notes.extend(stored.iter().filter_map(|stored| stored.as_ref().err()).map(ToString::to_string));
        let titles: Vec<_> = titles.iter().map(|title| excerpt(&draft.secrets.redact(title), 100)).collect();
        let max_controls = if is_whole { 4 * MAX_CONTROLS } else { MAX_CONTROLS };
        Self {
            first_step: known.min(held) + 1,
            steps: titles[known.min(held)..held].to_vec(),
            left_out: titles[held..].to_vec(),
            failure: taken.failure,
            address,
            new,
            changed,
            gone,
            requests: taken.requests,
            faults: taken.faults,
            controls: list_controls(changes::new_controls(&before.0, &after.0), &after, max_controls),
            checks: checks.iter().map(|check| check.to_string().replace(session_id, "{session_id}")).collect(),
            notes,
            screenshot: stored.is_some_and(|stored| stored.is_ok()).then(|| project.name_of(&path)),
            has_acted: is_worked,
        }
    }

    /// How the command ends.
    pub fn exit(&self) -> Exit {
        self.failure.iter().chain(&self.faults).next().map_or(Exit::Proven, |finding| finding.rule.exit())
    }
}

impl Display for ActResult {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (title, number) in self.steps.iter().zip(self.first_step..) {
            writeln!(f, "ok   {number} {title}")?;
        }
        if let Some((finding, (title, later))) = self.failure.as_ref().zip(self.left_out.split_first()) {
            writeln!(f, "NOT  {title}: {} [{}]", finding.message, finding.rule)?;
            finding.expected.iter().try_for_each(|expected| writeln!(f, "  expected: {expected}"))?;
            finding.actual.iter().try_for_each(|actual| writeln!(f, "    actual: {actual}"))?;
            finding.causes.iter().try_for_each(|cause| writeln!(f, "      note: {cause}"))?;
            let others = if later.is_empty() { String::new() } else { format!(", with the {} after it", later.len()) };
            writeln!(f, "  left out{others}; the session goes on")?;
        }
        self.address.iter().try_for_each(|address| writeln!(f, "page: {}", excerpt(address, 200)))?;
        let rows = [
            ("new", &self.new, if self.steps.is_empty() { 3000 } else { 600 }),
            ("changed", &self.changed, 400),
            ("gone", &self.gone, 200),
        ];
        for (label, texts, max) in rows.into_iter().filter(|(_, texts, _)| !texts.is_empty()) {
            writeln!(f, "{label}: {}", excerpt(&texts.iter().map(|text| excerpt(text, 160)).join(" | "), max))?;
        }
        // Writes say more than reads.
        let requests = self.requests.iter().unique().sorted_by_key(|request| request.starts_with("GET"));
        requests.take(MAX_REQUESTS).try_for_each(|request| writeln!(f, "sent: {}", excerpt(request, 160)))?;
        let lists = [&self.new, &self.changed, &self.gone, &self.requests, &self.controls];
        if self.has_acted
            && self.address.is_none()
            && self.faults.is_empty()
            && lists.iter().all(|list| list.is_empty())
        {
            writeln!(f, "no text, control or address has changed, and nothing was sent")?;
        }
        for fault in self.faults.iter().unique_by(|fault| fault.reason()).take(MAX_FAULTS) {
            writeln!(f, "error: {}", fault.reason())?;
            fault.causes.iter().try_for_each(|cause| writeln!(f, "  note: {cause}"))?;
        }
        if !self.controls.is_empty() {
            writeln!(f, "new controls:\n  {}", self.controls.join("\n  "))?;
        }
        if !self.checks.is_empty() {
            writeln!(f, "to check it, if it is right:\n  - {}", self.checks.join("\n  - "))?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "note: {}", excerpt(note, 400)))?;
        self.screenshot.iter().try_for_each(|path| writeln!(f, "screenshot: {path}"))
    }
}
