//! U1 to U4: the site map, the literal flow, the explorers' proposals, and the flows that come of them.

use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::{FutureExt, StreamExt, TryStreamExt};
use uiproof_core::flow::Script;
use uiproof_core::observation::survey::SiteMap;
use uiproof_core::redact::MASK;
use uiproof_judge::consensus::CheckTrust;
use uiproof_strategy::explore::crawl::route_of;
use uiproof_strategy::explore::{
    self, Dictation, Distilled, Explorer, Idea, IdeaOutcome, Literal, Proposal, SiteFacts,
};

use super::access::{Written, accept_chatter};
use super::phases::{Phase, roster};
use super::store::VERSION;
use super::{Run, SetAside, Stop, author, sessions_at_once};
use crate::commands::prelude::*;
use crate::runner::crawl::{Bounds, crawl};
use crate::runner::{ExplorerContext, LivePageDriver};

const MAX_FLOWS: usize = 17;
/// Each explorer tries this many ideas more, since some give no flow, and one that looks wrong runs in any case.
const SPARE_IDEAS: usize = 7;
const MAP_LIFE: jiff::SignedDuration = jiff::SignedDuration::from_hours(1);
/// No idea is begun after this long.
const EXPLORING: Duration = Duration::from_secs(600);
const MAX_CRASHES: usize = 2;
/// After an interrupt, a rehearsal that has changed a setting gets this long to put it back.
pub(super) const GRACE: Duration = Duration::from_secs(10);

/// `distilled-flows.json`.
#[derive(Serialize, Deserialize)]
pub(super) struct Plan {
    pub site_map: String,
    pub flows: Vec<Distilled>,
    pub set_aside: Vec<SetAside>,
}

/// `site-map.json`.
#[derive(Serialize, Deserialize)]
struct StoredMap {
    schema_version: u32,
    created_at: String,
    /// All that the crawl depended on. `None` for a map that must not be used again.
    made_for: Option<serde_json::Value>,
    #[serde(flatten)]
    map: SiteMap,
}

/// The map, and how fresh it is.
async fn map_site(
    context: RunContext<'_>,
    run: &Run<'_>,
    entry: Entry,
    bounds: Bounds,
) -> Result<(SiteMap, String), Stop> {
    let head = Git(&context.project.root).head().await;
    let is_signed_in = entry.login().is_some();
    let made_for = json!([
        context.app.base_url,
        is_signed_in,
        run.intake.username,
        head,
        bounds.starts,
        bounds.topics,
        bounds.max_pages
    ]);
    let is_young =
        |time: &str| time.parse().is_ok_and(|made| jiff::Timestamp::now().duration_since(made).abs() < MAP_LIFE);
    let stored = run.store.read::<StoredMap>("site-map.json").filter(|stored| {
        stored.schema_version == VERSION && stored.made_for.as_ref() == Some(&made_for) && is_young(&stored.created_at)
    });
    if let Some(stored) = stored.filter(|_| !run.options.fresh) {
        let routes = |map: &SiteMap| -> BTreeSet<_> {
            let links =
                map.pages.iter().take(1).flat_map(|page| &page.survey.controls).filter(|link| link.row.is_none());
            links.filter_map(|link| link.href.as_deref()).map(route_of).filter(|route| !route.contains(":id")).collect()
        };
        let first = Bounds { starts: bounds.starts.clone(), max_pages: 1, ..Bounds::default() };
        if routes(&crawl(context, entry.clone(), &first).await?) == routes(&stored.map) {
            return Ok((stored.map, format!("cached from {}", stored.created_at)));
        }
    }
    let map = crawl(context, entry, &bounds).await?;
    let mut stored =
        StoredMap { schema_version: VERSION, created_at: crate::store::clock::now(), made_for: None, map: map.clone() };
    stored
        .map
        .pages
        .iter_mut()
        .for_each(|page| page.survey.text = excerpt(&context.secrets.redact(&page.survey.text), 2000));
    // Edits that are not committed may go on, and a map with a secret taken out no longer leads anywhere.
    let is_stable = head.is_none_or(|(_, is_dirty)| !is_dirty) && run.store.published(&stored.map) == json!(stored.map);
    stored.made_for = is_stable.then_some(made_for);
    run.store.write_json("site-map.json", &stored)?;
    Ok((map, "refreshed".to_owned()))
}

/// Ends the session of `driver`, and stops the run if what it saw cannot be trusted.
async fn dismiss(mut driver: LivePageDriver<'_, '_>) -> Result<(), Stop> {
    driver.close().await;
    driver.mishap.map_or(Ok(()), |finding| Err(Stop::of(&finding)))
}

async fn study_literal(
    context: RunContext<'_>,
    run: &Run<'_>,
    facts: SiteFacts<'_>,
    written: Option<&Written>,
) -> Result<Literal, Stop> {
    let explorer_context = ExplorerContext::new(context, facts.allowed);
    let mut driver = explorer_context.driver();
    let (mut script, standing) = match (written, run.store.read::<Script>("rehearsals/written-by-model.json")) {
        (Some(written), _) => (written.withheld(&context.secrets), CheckTrust::Written),
        (None, Some(earlier)) => (earlier, CheckTrust::Grounded),
        (None, None) => {
            let mut script = author::write_literal(run, &mut driver, facts).await?;
            accept_chatter(&mut script);
            run.store.write_clean("rehearsals/written-by-model.json", &run.store.published(&script).to_string())?;
            (script, CheckTrust::Grounded)
        }
    };
    let signs_in_itself = explore::sign_in_prefix(&script).is_some();
    if facts.signed_in && !signs_in_itself {
        script.keys.insert("requires_auth".to_owned(), true.into());
    }
    script.keys.retain(|key, _| key != "deprecated");
    let mut literal = explore::study(&mut driver, facts, &script, standing).await;
    dismiss(driver).await?;
    if let Some(failure) =
        literal.failure.as_ref().filter(|failure| failure.rule == Rule::LoginRedirect && !facts.signed_in)
    {
        return Err(Stop::of(failure));
    }
    // A field may have turned out to be a password's only now.
    let withheld = written.map(|written| written.withheld(&context.secrets).steps).unwrap_or_default();
    for (line, safe) in literal.proposal.flow.steps.iter_mut().zip(withheld) {
        if safe.text("value").starts_with("${UIPROOF_STEP_") {
            *line = safe;
        }
    }
    let named = script.keys.get("name").and_then(|name| name.as_str());
    let proposal = &mut literal.proposal;
    (proposal.name, proposal.goal_one_line) =
        (excerpt(named.unwrap_or(&run.intake.objectives), 80), excerpt(&run.intake.objectives, 300));
    "It is what the persona came for.".clone_into(&mut proposal.rationale);
    let checks: Vec<_> = proposal.flow.steps.iter().filter(|line| line.text("action").starts_with("assert")).collect();
    let document = json!({
        "name": proposal.name,
        "goal_one_line": proposal.goal_one_line,
        "steps": proposal.flow.steps,
        "expected_outcome": checks.last().map(|line| super::specs::expectation(line)),
        "source": "literal",
        "author": if written.is_some() { "user" } else { "model" },
    });
    run.store.write_json("literal-flow.json", &document)?;
    Ok(literal)
}

/// Rehearses ideas, each once however many explorers have it.
struct Rehearsals<'a> {
    context: RunContext<'a>,
    facts: SiteFacts<'a>,
    literal: &'a Literal,
    run: &'a Run<'a>,
    deadline: Instant,
    crashes: AtomicUsize,
}

impl Rehearsals<'_> {
    async fn one(&self, idea: Idea) -> Result<(String, IdeaOutcome), Stop> {
        let (explorer_context, cancel) =
            (ExplorerContext::new(self.context, self.facts.allowed), &self.context.engine.cancel);
        let mut driver = explorer_context.driver();
        if cancel.is_cancelled() {
            return Err(Error::Interrupted.into());
        }
        if Instant::now() > self.deadline {
            return Ok((idea.key, IdeaOutcome::dropped("not tried: the time for exploring was over".to_owned())));
        }
        let interrupted = async {
            cancel.cancelled().await;
            tokio::time::sleep(if idea.changes_settings() { GRACE } else { Duration::ZERO }).await;
        };
        let outcome = tokio::select! {
            outcome = Box::pin(explore::rehearse(&mut driver, self.facts, self.literal, &idea)) => outcome,
            () = interrupted => return Err(Error::Interrupted.into()),
        };
        if idea.objection.is_none() {
            self.run.phases.say(&format!("tried {}", idea.title));
        }
        // One page that breaks its tab must not cost the run. A browser that keeps breaking ends it.
        let crash = driver.mishap.take_if(|mishap| {
            mishap.rule == Rule::BrowserFailed && self.crashes.fetch_add(1, Ordering::Relaxed) < MAX_CRASHES
        });
        let outcome = crash.map_or(outcome, |crash| IdeaOutcome::dropped(format!("not tried: {}", crash.reason())));
        dismiss(driver).await.map(|()| (idea.key, outcome))
    }

    /// Each explorer's ideas with their outcomes. `budget` bounds the rehearsals of each, and half as many follow leads.
    async fn all(&self, budget: usize) -> Result<[Vec<(String, IdeaOutcome)>; 3], Stop> {
        let mut waves = Explorer::ALL.map(|explorer| explorer.ideas(self.facts, self.literal));
        let (mut known, mut found) = (BTreeMap::<String, IdeaOutcome>::new(), [const { Vec::new() }; 3]);
        let (mut had, mut budget) = ([const { BTreeSet::new() }; 3], budget);
        while waves.iter().any(|wave| !wave.is_empty()) {
            let mut due: Vec<Idea> = Vec::new();
            for (wave, had) in waves.iter_mut().zip(&mut had) {
                wave.retain(|idea| had.insert(idea.key.clone()));
                let (barred, free): (Vec<_>, Vec<_>) = wave.iter().partition(|idea| idea.objection.is_some());
                for idea in free.into_iter().take(budget).chain(barred) {
                    if !known.contains_key(&idea.key) && due.iter().all(|other| other.key != idea.key) {
                        due.push(idea.clone());
                    }
                }
            }
            let (alone, together): (Vec<_>, Vec<_>) =
                due.into_iter().partition(|idea| idea.changes_settings() || self.literal.proposal.runs_alone);
            for (ideas, at_once) in [(together, sessions_at_once()), (alone, 1)] {
                let turns: Vec<_> = ideas.into_iter().map(|idea| self.one(idea)).collect();
                known
                    .extend(futures_util::stream::iter(turns).buffer_unordered(at_once).try_collect::<Vec<_>>().await?);
            }
            for (wave, found) in waves.iter_mut().zip(&mut found) {
                for idea in std::mem::take(wave) {
                    let untried = || IdeaOutcome::dropped("not tried: a higher --max-flows would reach it".to_owned());
                    let outcome = known.get(&idea.key).cloned().unwrap_or_else(untried);
                    wave.extend(outcome.leads.iter().cloned());
                    found.push((idea.title, outcome));
                }
                wave.sort_by_key(|idea| !idea.is_form());
            }
            budget = budget.div_ceil(2);
        }
        Ok(found)
    }

    async fn of_model(&self, explorer: Explorer) -> Result<Vec<(String, IdeaOutcome)>, Stop> {
        let suggestions = match author::suggest(self.run, self.facts, &self.literal.proposal.flow, explorer).await {
            Ok(suggestions) => suggestions,
            Err(error) => {
                return Ok(vec![("the model's proposals".to_owned(), IdeaOutcome::dropped(error.to_string()))]);
            }
        };
        let mut found = Vec::new();
        for suggestion in suggestions {
            let explorer_context = ExplorerContext::new(self.context, self.facts.allowed);
            let (mut driver, told) = (explorer_context.driver(), (suggestion.name.as_str(), suggestion.goal.as_str()));
            let outcome = Dictation::rehearse(&mut driver, (self.facts, self.literal), told, &suggestion.steps).await;
            dismiss(driver).await?;
            found.push((format!("{} (from the model)", excerpt(&suggestion.name, 80)), outcome));
        }
        Ok(found)
    }
}

async fn expand(rehearsals: Rehearsals<'_>, set_aside: &mut Vec<SetAside>) -> Result<Vec<Vec<Proposal>>, Stop> {
    let run = rehearsals.run;
    let missions = roster("explorer", |at| Explorer::ALL[at].mission().to_owned());
    run.phases.post(
        Notice::new(Occasion::WaitingOnAgents).agents(missions).details("Each idea is rehearsed on the live site."),
    );
    let found = rehearsals.all(run.options.max_flows.unwrap_or(MAX_FLOWS) + SPARE_IDEAS).await?;
    let mut expansions = Vec::new();
    for (explorer, mut found) in Explorer::ALL.into_iter().zip(found) {
        found.extend(rehearsals.context.engine.unless_cancelled(rehearsals.of_model(explorer).map(Ok)).await??);
        let (mut proposals, mut dropped) = (Vec::new(), Vec::new());
        for (idea, outcome) in found {
            dropped
                .extend(outcome.dropped.filter(|_| outcome.leads.is_empty()).map(|reason| SetAside { idea, reason }));
            proposals.extend(outcome.proposal.map(|mut proposal| {
                (proposal.rationale, proposal.adjacency_to_literal) =
                    (explorer.rationale().to_owned(), explorer.mission().to_owned());
                proposal
            }));
        }
        let number = expansions.len() + 1;
        let document =
            json!({"explorer": number, "angle": explorer.mission(), "proposals": proposals, "set_aside": dropped});
        run.store.write_json(format!("expansions/explorer-{number}-{}.json", run.store.stamp()), &document)?;
        dropped.retain(|one| !set_aside.contains(one));
        set_aside.append(&mut dropped);
        expansions.push(proposals);
    }
    let counts = roster("explorer", |at| counted(expansions[at].len(), "proposal"));
    run.phases.post(
        Notice::new(Occasion::AgentsComplete)
            .agents(counts)
            .details(format!("{} gave no flow.", counted(set_aside.len(), "idea"))),
    );
    Ok(expansions)
}

impl Plan {
    /// The plan of the run that is resumed, or else a new one.
    pub async fn make(
        context: RunContext<'_>,
        run: &Run<'_>,
        written: Option<&Written>,
        signed_in: bool,
    ) -> Result<Self, Stop> {
        let (phases, intake) = (run.phases, run.intake);
        // A flow whose address or text was stored without its token would not hold.
        let is_whole = |plan: &Self| plan.flows.iter().all(|flow| !flow.proposal.flow.to_yaml().contains(MASK));
        let stored = run.store.read::<Self>("distilled-flows.json");
        if let Some(plan) = stored.filter(|plan| !plan.flows.is_empty() && is_whole(plan)) {
            phases.say(&format!(
                "Going on with the {} of the run begun at {}",
                counted(plan.flows.len(), "flow"),
                run.store.started
            ));
            return Ok(plan);
        }
        phases.begin(Phase::Mapping, format!("Crawling {} for its routes, controls and forms.", context.app.base_url));
        let topics = explore::topics(&intake.objectives);
        let opened = written
            .into_iter()
            .flat_map(|written| written.flow.opened())
            .filter(|url| !url.unbound().contains("{session_id}"));
        let starts = opened
            .map(|url| url.render(&context.bindings))
            .filter(|url| uiproof_strategy::explore::crawl::is_safe_address(url));
        let mut bounds =
            Bounds { starts: starts.chain(["/".to_owned()]).collect(), topics: topics.clone(), ..Bounds::default() };
        (bounds.max_pages, bounds.time) = (run.options.max_pages.unwrap_or(bounds.max_pages), EXPLORING / 2);
        let entry = if signed_in {
            Entry::signed_in(context, None).await.map_err(|finding| Stop::of(&finding))?
        } else {
            Entry::Stranger
        };
        let (map, freshness) = map_site(context, run, entry, bounds).await?;
        let site_map =
            format!("{freshness}: {}, and {} more not visited", counted(map.pages.len(), "route"), map.unvisited);
        phases.end(format!("The site map is {site_map}."));

        let has_mailbox = ExplorerContext::new(context, &[]).has_mailbox();
        let facts = SiteFacts { map: &map, topics: &topics, allowed: &run.options.allow, signed_in, has_mailbox };
        phases.begin(Phase::Literal, format!("Rehearsing \"{}\".", excerpt(&intake.objectives, 100)));
        let literal = context.engine.unless_cancelled(study_literal(context, run, facts, written).map(Ok)).await??;
        phases.end(format!("The literal flow has {}.", counted(literal.proposal.flow.steps.len(), "step")));

        phases.begin(Phase::Expansion, "Three explorers try what lies next to it.".to_owned());
        let building = "flows that build on the literal flow";
        let mut set_aside: Vec<_> =
            literal.obstacle.iter().map(|why| SetAside { idea: building.to_owned(), reason: why.clone() }).collect();
        let rehearsals = Rehearsals {
            context,
            facts,
            literal: &literal,
            run,
            deadline: Instant::now() + EXPLORING,
            crashes: 0.into(),
        };
        let expansions = expand(rehearsals, &mut set_aside).await?;
        let proposals = counted(expansions.iter().map(Vec::len).sum(), "proposal");
        phases.end(format!("The explorers have {proposals}."));

        phases.begin(Phase::Distillation, format!("Merging {proposals} by entry point and outcome."));
        let (flows, over) =
            explore::distill(&literal.proposal, &expansions, run.options.max_flows.unwrap_or(MAX_FLOWS));
        let reason = "it held in its rehearsal, but is over --max-flows";
        set_aside.extend(over.into_iter().map(|idea| SetAside { idea, reason: reason.to_owned() }));
        set_aside.extend(map.skipped.iter().map(|one| SetAside {
            idea: context.secrets.redact(&format!("the crawl of {}", one.what)),
            reason: format!("left alone: {}", one.reason),
        }));
        let plan = Self { site_map, flows, set_aside };
        run.store.write_json("distilled-flows.json", &plan)?;
        let sources = super::report::sources(plan.flows.iter().map(|flow| &flow.source_explorers));
        let breakdown = format!("{} ({sources})", counted(plan.flows.len(), "flow"));
        phases.end(format!("The plan has {breakdown}."));
        let catalog = plan.flows.iter().map(|flow| format!("{}: {}\n", flow.flow_id, flow.proposal.goal_one_line));
        let details = format!(
            "Persona: {}\nObjectives: {}\nTarget: {}\nPlan: {breakdown}",
            intake.persona, intake.objectives, context.app.base_url
        );
        let notice = Notice::new(Occasion::RunStart)
            .summary(&breakdown)
            .details(details)
            .next_step("Phase U5 — Playwright authoring");
        let notice = notice.document("distilled-flows.json", catalog.collect::<String>());
        phases.post(notice.document("literal-flow.json", run.store.manifest(&literal.proposal.flow)));
        Ok(plan)
    }
}
