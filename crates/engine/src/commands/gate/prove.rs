//! Finds a passing flow for each changed file of one app: among the suite's flows, or one that is written for it.
//!
//! Only a run tells where a flow's clicks lead, so all flows run, and one that passes hides none that fails.

use std::collections::BTreeMap;
use std::slice;

use uiproof_core::flow::{self, Flow};
use uiproof_core::input::Source;
use uiproof_core::result::event::Event;
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;
use uiproof_core::result::{Exit, FlowResult};
use uiproof_core::text::{counted, excerpt};
use uiproof_strategy::explore::crawl::is_safe_address;
use uiproof_strategy::impact::draft;
use uiproof_strategy::impact::markup::Mark;
use uiproof_strategy::impact::pages::LinkTo;
use uiproof_strategy::impact::reach::{ChangedFile, FlowCoverage, Link};
use uiproof_strategy::impact::route::decoded;
use uiproof_strategy::plan::Choice;
use uiproof_strategy::select::flaky::{self, Stability};

use super::app_under_test::AppUnderTest;
use super::artifacts;
use super::attempt::Attempt;
use super::coverage::Names;
use super::repeats::{Repeats, Spent};
use super::result::{FileVerdict, FlowRuns};
use crate::{Error, runner};

/// On how many of a file's pages a flow for it is tried.
const MAX_ADDRESSES: usize = 3;

/// A flow that has been run.
struct Trial {
    flow: Flow,
    runs: Vec<FlowResult>,
    sight: FlowCoverage,
    /// The file that it was written for. It speaks for no other.
    written_for: Option<String>,
}

impl Trial {
    fn stability(&self) -> Stability {
        Stability::of(&self.runs)
    }

    fn exit(&self) -> Exit {
        self.runs.iter().map(FlowResult::exit).max().unwrap_or(Exit::Undecided)
    }

    fn concerns(&self, subject: &ChangedFile) -> bool {
        self.written_for
            .as_ref()
            .map_or_else(|| subject.concerns(&self.flow, &self.sight), |file| *file == subject.file)
    }

    fn proof(&self, subject: &ChangedFile) -> Option<Link> {
        subject.proof(&self.flow, &self.sight).filter(|_| self.stability() == Stability::Passed)
    }

    fn counts_for(&self, subject: &ChangedFile) -> bool {
        self.concerns(subject) || self.proof(subject).is_some()
    }

    /// Whether it stands against `subject`, whatever other flows say. One that waits for a judge does not.
    fn refutes(&self, subject: &ChangedFile) -> bool {
        let is_withheld = |run: &FlowResult| run.finding.as_ref().is_some_and(|finding| finding.rule == Rule::NotRun);
        self.concerns(subject) && (self.exit() > Exit::Undecided || self.runs.iter().any(is_withheld))
    }
}

struct Search<'a> {
    under_test: AppUnderTest<'a>,
    app: &'a str,
    repeats: &'a mut Repeats,
    subjects: &'a [ChangedFile],
    /// The folder that the app is served from.
    root: &'a str,
    /// What every flow looks out for.
    marks: Vec<Mark>,
    trials: Vec<Trial>,
    /// The deleted pages that a link still leads to, each with such a link.
    dead_links: BTreeMap<&'a str, &'a LinkTo>,
}

impl Attempt<'_> {
    /// Gives each file of `choice` its verdict.
    pub async fn prove(&mut self, choice: &Choice) -> Result<(), Error> {
        let (survey, app) = (self.survey, &choice.entry.name);
        let (subjects, root) = self.subjects(choice).await?;
        let flows = self.flows_for(choice, &subjects);
        let mut under_test = AppUnderTest::new(self.engine, survey.project, choice);
        under_test
            .command
            .evidence
            .plan_names(survey.manifests.iter().filter_map(|manifest| manifest.parsed.value.as_ref()));
        let mut search = Search {
            under_test,
            app,
            repeats: self.repeats,
            subjects: &subjects,
            root: &root,
            marks: subjects.iter().flat_map(ChangedFile::marks).collect(),
            trials: Vec::new(),
            dead_links: BTreeMap::new(),
        };
        let searched = search.run(flows).await;
        let Search { mut under_test, trials, repeats, dead_links, .. } = search;

        let details = &mut self.details;
        if searched.is_ok() {
            details.files.extend(subjects.iter().map(|subject| match dead_links.get(&*subject.file) {
                Some(LinkTo { from, address }) => {
                    let reason = format!("it is deleted, but {from} still links to it, and {address} is not found");
                    FileVerdict::unproven(&subject.file, app, reason, Exit::Finding)
                }
                None => verdict(subject, app, &trials),
            }));
        }
        details.notes.append(&mut under_test.notes);
        let mut saved = Ok(());
        for trial in &trials {
            let (id, stability) = (&trial.flow.id, trial.stability());
            let obstacle = repeats.obstacle(&trial.flow, &trial.runs);
            if let Some(reason) = obstacle.clone() {
                details.has_written = true;
                repeats.spent.entry((app.clone(), id.clone())).or_insert(Spent { reason, sight: trial.sight.clone() });
            }
            if !subjects.iter().any(|subject| trial.counts_for(subject)) {
                let failure = trial.runs.iter().find_map(|run| run.failure_reason.as_ref());
                details
                    .notes
                    .extend(failure.map(|why| format!("{id} does not pass, but reaches no changed file: {why}")));
                continue;
            }
            let failed = trial.runs.iter().find(|run| run.exit() > Exit::Undecided);
            if let Some(finding) = failed.and_then(|run| run.finding.as_ref()) {
                let causes: String = finding.causes.iter().map(|cause| format!("\n{cause}")).collect();
                details.block(trial.exit(), format!("{id}: {}{causes}", finding.reason()));
            }
            if let Some(why) = obstacle.filter(|_| repeats.is_unsettled(&trial.flow, &trial.runs)) {
                let note = format!("{id} was not run again to see whether it is flaky, since {why}");
                details.notes.push(format!("{note}; --repeat-side-effects allows that"));
            }
            let pattern = (stability == Stability::Flaky).then(|| flaky::pattern(&trial.runs));
            let runs = FlowRuns { id: id.clone(), stability, pattern, runs: trial.runs.clone() };
            saved = saved.and(artifacts::keep_screenshot(&under_test.command, &survey.settings, &runs, details));
            let proven = details.files.iter().find(|file| file.app == *app && file.flow.as_ref() == Some(id));
            if let Some(file) = proven.map(|verdict| verdict.file.clone()) {
                saved = saved.and(artifacts::export(&under_test, &survey.settings, &trial.flow, &file, details));
            }
            details.flows.push(runs);
        }
        for subject in &subjects {
            let was_seen = |mark: &&Mark| trials.iter().any(|trial| trial.sight.marks.contains(mark));
            let unseen = subject.added.iter().find(|mark| !was_seen(mark));
            if let Some(mark) = unseen.filter(|_| subject.added.iter().any(|mark| was_seen(&mark))) {
                let text = excerpt(&survey.secrets.redact(mark.value()), 60);
                details.notes.push(format!("{}: the added \"{text}\" was not seen", subject.file));
            }
        }
        let redactor = under_test.command.secrets.redactor();
        under_test.stop().await.and(searched).and(saved).map_err(|error| match error {
            Error::Infrastructure(why) => Error::Infrastructure(redactor.redact(&why)),
            other => other,
        })
    }
}

fn verdict(subject: &ChangedFile, app: &str, trials: &[Trial]) -> FileVerdict {
    let against = |trial: &Trial| {
        let how = match trial.stability() {
            Stability::Flaky => "is flaky",
            Stability::Failed => "fails",
            _ => "gives no verdict",
        };
        FileVerdict::unproven(&subject.file, app, format!("the flow {} {how}", trial.flow.id), trial.exit())
    };
    let proven = |trial: &Trial| {
        Some(FileVerdict::proven(&subject.file, app, trial.proof(subject)?, Some(trial.flow.id.clone())))
    };
    let undecided = || trials.iter().find(|trial| trial.concerns(subject) && trial.stability() == Stability::Undecided);
    let refuted = trials.iter().find(|trial| trial.refutes(subject)).map(against);
    refuted.or_else(|| trials.iter().find_map(proven)).or_else(|| undecided().map(against)).unwrap_or_else(|| {
        let was_loaded = trials.iter().any(|trial| trial.sight.loaded.contains(&subject.file));
        FileVerdict::unproven(&subject.file, app, subject.gap(was_loaded), Exit::Finding)
    })
}

impl<'a> Search<'a> {
    async fn run(&mut self, flows: Vec<&Flow>) -> Result<(), Error> {
        let subjects = self.subjects;
        let is_known = |flow: &&Flow| {
            let opens = |subject: &ChangedFile| subject.opened_by(flow).any(|page| !page.is_shell());
            subjects.iter().any(|subject| flow.covers.is_match(&subject.file) || opens(subject))
        };
        // The known ones come first, so that they are named as the proof.
        let (mut known, rest): (Vec<_>, Vec<_>) = flows.into_iter().partition(is_known);
        // A flow that writes real data is run only where it is known to be about the change.
        known.extend(rest.into_iter().filter(|flow| !flow.side_effects));
        if !subjects.is_empty() {
            self.try_flows(&known).await?;
        }
        for subject in subjects {
            if self.is_open(subject) {
                self.write_flow(subject).await?;
            }
            self.follow_links(subject).await?;
        }
        self.repeat().await
    }

    fn is_open(&self, subject: &ChangedFile) -> bool {
        !self.trials.iter().any(|trial| trial.refutes(subject) || trial.proof(subject).is_some())
    }

    fn tell(&self, what: &str) -> Result<(), Error> {
        let engine = self.under_test.command.engine;
        if engine.cancel.is_cancelled() {
            return Err(Error::Interrupted);
        }
        engine.emit(Event::Preparing(&excerpt(what, 200)));
        Ok(())
    }

    fn names(&self) -> Names<'_> {
        Names { project: self.under_test.command.project, root: self.root, base_url: self.under_test.base_url() }
    }

    fn sight_of(&self, run: &FlowResult) -> FlowCoverage {
        self.names().sight(&run.trace, &self.marks, self.subjects.iter().flat_map(ChangedFile::sources))
    }

    /// Runs each of `flows` once, looking out for the marks. Their names depend on the app's address.
    async fn run_looking(&mut self, flows: &[&Flow]) -> Result<Vec<FlowResult>, Error> {
        self.under_test.ensure_started().await?;
        self.under_test.command.sought = Some(self.marks.iter().map(|mark| self.names().sought(mark)).collect());
        self.under_test.run(flows).await
    }

    async fn try_flows(&mut self, flows: &[&Flow]) -> Result<(), Error> {
        let spent = |flow: &Flow| self.repeats.spent.get(&(self.app.to_owned(), flow.id.clone())).cloned();
        let withheld: Vec<_> = flows.iter().filter_map(|flow| Some((*flow, spent(flow)?))).collect();
        let fresh: Vec<_> = flows.iter().copied().filter(|flow| spent(flow).is_none()).collect();
        if !fresh.is_empty() {
            self.tell(&format!("running {}", counted(fresh.len(), "flow")))?;
            for (flow, run) in fresh.iter().zip(self.run_looking(&fresh).await?) {
                let sight = self.sight_of(&run);
                self.trials.push(Trial { flow: (*flow).clone(), runs: vec![run], sight, written_for: None });
            }
        }
        // What such a flow saw in its one run still tells which files it stands against.
        for (flow, Spent { reason, sight }) in withheld {
            let finding = Finding::new(Rule::NotRun, format!("{reason}, and has run once; add --repeat-side-effects"));
            let run = runner::not_started(&self.under_test.command, flow, finding);
            self.trials.push(Trial { flow: flow.clone(), runs: vec![run], sight, written_for: None });
        }
        Ok(())
    }

    fn parse(&self, id: &str, manifest: &str) -> Result<Flow, Error> {
        let project = self.under_test.command.project;
        let source = Source::new(project.name_of(&artifacts::manifest_path(project, id)), manifest);
        let parsed = flow::parse(id, &source, &project.config, project);
        parsed.value.ok_or(Error::Input(parsed.problems))
    }

    /// Writes and runs a flow for `subject`, on the first of its pages that shows it or is broken.
    async fn write_flow(&mut self, subject: &ChangedFile) -> Result<(), Error> {
        let mut addresses: Vec<_> = subject.pages.iter().filter_map(|page| page.address()).collect();
        addresses.dedup();
        let addresses = if subject.is_app_wide() { vec!["/"] } else { addresses };
        let id = artifacts::generated_id(&subject.file);
        for address in addresses.into_iter().take(MAX_ADDRESSES) {
            let Some((visit, run)) = self.visit(&subject.file, address).await? else { continue };
            let sight = self.sight_of(&run);
            match run.finding.as_ref().map(|finding| finding.rule) {
                // The address was a guess, so a page that is not there says nothing of the change.
                Some(Rule::ErrorPage) => continue,
                None if subject.proof(&visit, &sight).is_none() => continue,
                _ => {}
            }
            // A page that fails after its load has written is not opened again.
            let is_last = run.finding.is_some() && self.repeats.obstacle(&visit, slice::from_ref(&run)).is_some();
            let checks = if is_last { &[] } else { &subject.added[..] };
            let manifest = draft::manifest(&subject.file, address, checks, visit.requires_auth);
            artifacts::write_manifest(&self.under_test.command, &id, &manifest)?;
            let flow = self.parse(&id, &manifest)?;
            let runs = if is_last { vec![run] } else { self.under_test.run(&[&flow]).await? };
            self.trials.push(Trial { flow, runs, sight, written_for: Some(subject.file.clone()) });
            break;
        }
        Ok(())
    }

    /// Opens `address` for the sake of `file`, signed in if it asks for that.
    async fn visit(&mut self, file: &str, address: &str) -> Result<Option<(Flow, FlowResult)>, Error> {
        self.tell(&format!("looking for {file} on {address}"))?;
        for requires_auth in [false, true] {
            let flow =
                self.parse(&artifacts::generated_id(file), &draft::manifest(file, address, &[], requires_auth))?;
            let Some(run) = self.run_looking(&[&flow]).await?.pop() else { break };
            if requires_auth || run.finding.as_ref().is_none_or(|finding| finding.rule != Rule::LoginRedirect) {
                return Ok(Some((flow, run)));
            }
        }
        Ok(None)
    }

    /// Asks the app whether the links to a deleted page lead anywhere, as they do behind a redirect.
    async fn follow_links(&mut self, subject: &'a ChangedFile) -> Result<(), Error> {
        for link in subject.links.iter().filter(|link| is_safe_address(&format!("http://app{}", link.address))) {
            let Some((_, run)) = self.visit(&subject.file, &link.address).await? else { continue };
            let is_it =
                |url: &str| decoded(url).trim_end_matches('/').ends_with(decoded(&link.address).trim_end_matches('/'));
            let mut requests = run.steps.iter().flat_map(|step| &step.detail.requests);
            if requests.any(|request| is_it(&request.url) && matches!(&*request.outcome, "404" | "410")) {
                self.dead_links.insert(&subject.file, link);
                break;
            }
        }
        Ok(())
    }

    /// Runs the flows that count until it is known whether they are steady.
    async fn repeat(&mut self) -> Result<(), Error> {
        loop {
            let is_due = |trial: &Trial| {
                self.repeats.is_unsettled(&trial.flow, &trial.runs)
                    && self.repeats.obstacle(&trial.flow, &trial.runs).is_none()
                    && trial.exit() <= Exit::Finding
                    && self.subjects.iter().any(|subject| trial.counts_for(subject))
            };
            let due: Vec<_> = (0..self.trials.len()).filter(|at| is_due(&self.trials[*at])).collect();
            if due.is_empty() {
                return Ok(());
            }
            for at in &due {
                let runs = &mut self.trials[*at].runs;
                let number = runs.len();
                runs.last_mut().into_iter().for_each(|run| self.under_test.keep_evidence(run, number));
            }
            self.tell(&format!("running {} again", counted(due.len(), "flow")))?;
            let flows: Vec<_> = due.iter().map(|at| &self.trials[*at].flow).collect();
            let runs = self.under_test.run(&flows).await?;
            due.into_iter().zip(runs).for_each(|(at, run)| self.trials[at].runs.push(run));
        }
    }
}
