//! Turns the evidence on one app into findings, and a verdict on each file.

#[cfg(test)]
mod tests;

use uiproof_core::flow::Flow;
use uiproof_core::result::Exit;
use uiproof_core::text::{counted, excerpt};
use uiproof_judge::proof::Account;
use uiproof_strategy::impact::units::{FileChange, Fired, Language, Sighting, Unit, UnitKind};
use uiproof_strategy::select::flaky::{self, Stability};

use super::app_under_test::AppUnderTest;
use super::apps::Baseline;
use super::artifacts;
use super::attempt::Attempt;
use super::describe::Describer;
use super::finding::{ChangeFinding, FindingKind};
use super::observe::Pair;
use super::prove::Evidence;
use super::ran::Watch;
use super::result::{FileVerdict, FlowRuns, Proof};
use super::trials::Trial;
use crate::Error;
use crate::report::{LineMark, MarkedLine};

/// How many lines of one file's diff a result keeps.
const MAX_DIFF_LINES: usize = 400;

impl Attempt<'_> {
    pub(super) fn judge(
        &mut self,
        evidence: Evidence<'_>,
        app: &AppUnderTest<'_>,
        flows: &[&Flow],
    ) -> Result<(), Error> {
        let Some(watch) = &app.watch else { return Ok(()) };
        let Evidence { change, observed, proven, trials, .. } = &evidence;
        let describer = Describer { command: &app.command, change, observed, watch, flows };
        let mut findings = describer.differences(app.name());
        // A flow that fails has told of its own faults, with more evidence.
        let has_failed =
            |file: &String| trials.iter().any(|trial| trial.blocks() && trial.flow.files.first() == Some(file));
        findings.retain(|finding| {
            finding.kind != FindingKind::Difference || !finding.flow_file.as_ref().is_some_and(has_failed)
        });
        findings.extend(evidence.weakened.iter().cloned());

        let obstacle =
            observed.pairs.iter().filter(|pair| pair.flow.is_none()).find_map(|pair| pair.now.obstacle.as_ref());
        let has_difference = findings.iter().any(|finding| finding.kind == FindingKind::Difference);
        let fired_anywhere: Fired = observed.pairs.iter().flat_map(|it| it.fired_before(usize::MAX, watch)).collect();
        let mut verdicts = Vec::new();
        for file in &change.files {
            let (proof, unrun) = match sight_of(file, &evidence, watch) {
                Sighting::Unmappable(why) if file.units.iter().any(|unit| !unit.ran(proven)) => {
                    let finding = ChangeFinding::new(FindingKind::Unobserved, format!("cannot be seen to run: {why}"));
                    findings.push(ChangeFinding { file: Some(file.file.clone()), ..finding });
                    (Proof::Compared, Vec::new())
                }
                Sighting::NotLoaded => (if file.is_inert { Proof::Inert } else { Proof::Compared }, Vec::new()),
                _ => (Proof::Ran, file.units.iter().filter(|unit| !unit.ran(proven)).collect::<Vec<_>>()),
            };
            // After a fault, the search ended before it could have reached them.
            // A flow that was not run again could not either.
            let is_withheld = trials.iter().any(Trial::is_withheld);
            let is_told =
                is_withheld || observed.has_stopped_early && (!findings.is_empty() || trials.iter().any(Trial::blocks));
            // Code that ran only where the base could not follow is behind a difference that has its own finding.
            let is_explained = |unit: &&Unit| is_told || has_difference && unit.ran(&fired_anywhere);
            let (explained, unexplained): (Vec<&Unit>, Vec<&Unit>) = unrun.into_iter().partition(is_explained);
            let are_together = |one: &&Unit, next: &&Unit| one.near.last() == next.near.last();
            findings.extend(unexplained.chunk_by(are_together).map(|units| describer.never_ran(file, units)));
            let has_run_in = |fired: Fired| file.units.iter().any(|unit| unit.ran(&fired));
            let in_run =
                trials.iter().find(|trial| trial.runs.iter().any(|run| has_run_in(watch.confirmed(&run.trace.fired))));
            let left_out_by = |pair: &&Pair| {
                let fired = pair.fired_before(usize::MAX, watch);
                file.units.iter().filter(|unit| !unit.ran(&fired)).count()
            };
            let of_flows = observed.pairs.iter().filter(|pair| pair.flow.is_some());
            let in_replay = of_flows.filter(|pair| left_out_by(pair) < file.units.len()).min_by_key(left_out_by);
            let seen = describer.accounted(file);
            let proof = if proof == Proof::Compared && seen.is_some() { Proof::Ran } else { proof };
            let mut verdict = FileVerdict::proven(&file.file, app.name(), proof);
            verdict.flow = in_replay.and_then(|pair| pair.flow.clone()).or(in_run.map(|trial| trial.flow.id.clone()));
            (verdict.seen, verdict.diff) = (seen, marked(file, proven, proof, |text| app.command.secrets.redact(text)));
            if let Some(unit) = explained.first() {
                verdict.refuse(
                    format!("line {} was not reached", unit.line),
                    if is_withheld { Exit::Undecided } else { Exit::Finding },
                );
            }
            verdicts.push(verdict);
        }
        findings.extend(self.baseline_finding(&evidence, app));
        if let Some(obstacle) =
            obstacle.filter(|_| findings.iter().any(|finding| finding.kind == FindingKind::NeverRan))
        {
            self.details.block(obstacle.rule.exit(), format!("the search was cut short: {}", obstacle.reason()));
        }
        let stands = |finding: &ChangeFinding| !observed.has_stopped_early || !finding.kind.may_be_meant();
        if observed.is_partial && !findings.iter().any(stands) && !trials.iter().any(Trial::blocks) {
            self.details.block(Exit::Undecided, "the search ended at a failure that did not show again".to_owned());
        }
        if observed.is_over_budget {
            let note =
                "the search reached its limit with controls untried; write a flow for any that the change affects";
            self.details.notes.push(note.to_owned());
        }
        let reworded = |trial: &Trial<'_>| describer.rewording(trial.flow, trial.finding()?.step?);
        self.details.notes.extend(trials.iter().filter(|trial| trial.blocks()).filter_map(reworded));
        let saved = self.record_trials(&evidence, app, &mut verdicts);
        self.details.files.append(&mut verdicts);
        self.details.findings.append(&mut findings);
        saved
    }

    /// Without a base, only a change that the diff spells out can be verified.
    fn baseline_finding(&mut self, evidence: &Evidence<'_>, app: &AppUnderTest<'_>) -> Option<ChangeFinding> {
        let Evidence { change, observed, .. } = evidence;
        let why = match &evidence.baseline {
            Baseline::Compared => return None,
            Baseline::NotWanted(why) => (*why).to_owned(),
            Baseline::Missing(failure) => excerpt(&app.command.secrets.redact(&failure.to_string()), 600),
        };
        let shows = |text: &str| {
            let pages = observed.pairs.iter().flat_map(|pair| &pair.now.snapshots);
            pages
                .flat_map(|page| &page.lines)
                .any(|line| line.text == text || text.contains(' ') && line.text.contains(text))
        };
        let is_spelled = |file: &&FileChange| {
            let is_markup = |unit: &Unit| matches!(unit.kind, UnitKind::Branch | UnitKind::Template | UnitKind::Style);
            let is_shown = file.added_texts.iter().all(|literal| shows(&literal.text));
            file.is_inert || !file.has_logic && (is_shown || !file.units.is_empty() && file.units.iter().all(is_markup))
        };
        let logic = change.files.iter().find(|file| !is_spelled(file));
        let is_refused = matches!(evidence.baseline, Baseline::Missing(super::copies::CopyFailure::Refused(_)));
        let file = match (&evidence.baseline, logic) {
            (Baseline::Missing(_), Some(file)) => file,
            // A base that was meant to run and did not is a fault of the set-up, which a pass would hide.
            (Baseline::Missing(_), None) if !is_refused => change.files.first()?,
            _ => {
                self.details.is_uncompared = true;
                self.details.notes.push(format!("{} was not compared with a base: {why}", app.name()));
                return None;
            }
        };
        let mut finding = ChangeFinding::new(FindingKind::NoBase, "has no base to be compared with".to_owned());
        (finding.file, finding.now) = (Some(file.file.clone()), Some(why));
        finding.advice = Some(
            "give `app.start` a command with `{port}` in it, or name a running base with --compare-url; \
             `verify: {compare: false}` in the config settles for passing flows"
                .to_owned(),
        );
        Some(finding)
    }

    fn record_trials(
        &mut self,
        evidence: &Evidence<'_>,
        app: &AppUnderTest<'_>,
        verdicts: &mut [FileVerdict],
    ) -> Result<(), Error> {
        let (details, settings, mut saved) = (&mut self.details, &self.survey.settings, Ok(()));
        for trial in &evidence.trials {
            let (id, stability) = (&trial.flow.id, trial.stability());
            let obstacle = self.repeats.obstacle(trial.flow, &trial.runs);
            if let Some(reason) = obstacle.clone() {
                details.has_written = true;
                self.repeats.spent.entry((app.name().to_owned(), id.clone())).or_insert(reason);
            }
            let differences = evidence.observed.pairs.iter().flat_map(|pair| &pair.differences);
            let is_relied_on = differences.into_iter().any(|it| it.account == Some(Account::Checked(id.clone())));
            if let Some(finding) = trial.finding().filter(|_| stability != Stability::Passed) {
                if !trial.blocks() && !is_relied_on {
                    let how = if trial.fails_already { "fails on the base too" } else { "gives no verdict" };
                    details.notes.push(format!("{id} {how}, and proves nothing: {}", finding.reason()));
                    verdicts.iter_mut().for_each(|verdict| drop(verdict.flow.take_if(|flow| flow == id)));
                    continue;
                }
                let causes: String = finding.causes.iter().map(|cause| format!("\n{cause}")).collect();
                details.block(trial.exit(), format!("{id}: {}{causes}", finding.reason()));
                let how = match stability {
                    Stability::Flaky => "is flaky",
                    Stability::Failed => "fails",
                    _ => "gives no verdict",
                };
                verdicts.iter_mut().for_each(|verdict| verdict.refuse(format!("the flow {id} {how}"), trial.exit()));
            }
            if let Some(why) = obstacle.filter(|_| self.repeats.is_unsettled(trial.flow, &trial.runs)) {
                let note = format!("{id} was not run again to see whether it is flaky, since {why}");
                details.notes.push(format!("{note}; --repeat-side-effects allows that"));
            }
            let pattern = (stability == Stability::Flaky).then(|| flaky::pattern(&trial.runs));
            let runs = FlowRuns { id: id.clone(), stability, pattern, runs: trial.runs.clone() };
            saved = saved.and(artifacts::keep_screenshot(self.survey.project, &app.command, settings, &runs, details));
            let proven = verdicts.iter().find(|file| file.proof.is_some() && file.flow.as_ref() == Some(id));
            if let Some(verdict) = proven {
                saved = saved.and(artifacts::export(
                    self.survey.project,
                    app,
                    settings,
                    trial.flow,
                    &verdict.file,
                    details,
                ));
            }
            details.flows.push(runs);
        }
        if verdicts.iter().all(|verdict| verdict.proof != Some(Proof::Ran)) {
            let pages = evidence.observed.pairs.iter().filter(|pair| pair.base.is_some()).count();
            let ran =
                format!("{} ran, and {} compared", counted(evidence.trials.len(), "flow"), counted(pages, "session"));
            details.what_ran.push(ran);
        }
        saved
    }
}

/// Whether the units of `file` are held to having run. `NotLoaded` stands for a file that is only compared.
fn sight_of(file: &FileChange, evidence: &Evidence<'_>, watch: &Watch) -> Sighting {
    match (file.language, watch.sighting(&file.file)) {
        _ if file.units.is_empty() => Sighting::NotLoaded,
        (Language::Script, Sighting::NotLoaded) if evidence.change.of_pages.contains(&file.file) => Sighting::Probed,
        (Language::Template | Language::Style, Sighting::NotLoaded) => Sighting::Probed,
        (_, sighting) => sighting,
    }
}

/// The diff of `file`, with each added line marked as run or not.
fn marked(file: &FileChange, proven: &Fired, proof: Proof, redact: impl Fn(&str) -> String) -> Vec<MarkedLine> {
    let lines = file.hunks.iter().flat_map(|hunk| &hunk.lines).take(MAX_DIFF_LINES);
    let marked = lines.map(|line| {
        let is_here = |unit: &&Unit| line.after.is_some_and(|at| (unit.line..=unit.last_line).contains(&at));
        let units: Vec<_> = file.units.iter().filter(is_here).filter(|_| proof == Proof::Ran).collect();
        let mark = match (line.before, line.after) {
            (_, None) => LineMark::Removed,
            _ if units.iter().any(|unit| !unit.ran(proven)) => LineMark::NeverRan,
            (Some(_), _) => LineMark::Unchanged,
            _ if units.is_empty() => LineMark::Added,
            _ => LineMark::Ran,
        };
        MarkedLine {
            number: line.after.or(line.before).unwrap_or(0),
            mark,
            text: redact(&line.text).chars().take(400).collect(),
        }
    });
    marked.collect()
}
