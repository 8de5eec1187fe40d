//! Splits a run among machines, and joins their results.

use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;
use uiproof_core::input::Diagnostic;
use uiproof_core::result::finding::Finding;
use uiproof_core::result::rule::Rule;
use uiproof_core::result::shard::Durations;
use uiproof_core::result::{FlowResult, RunResult, ServerOwner, Status, Summary};
use uiproof_core::text::counted;

/// The shard, from 1, of each of `ids`: the longest flow first, each to the shard with the least work so far.
///
/// The order of `ids` has no say in it, so machines agree even if they know of different regressions.
pub fn split(ids: &[&str], durations: &Durations, count: usize) -> Vec<usize> {
    let known: Vec<_> = ids.iter().filter_map(|id| durations.of(id)).sorted().collect();
    let median = known.get(known.len() / 2).copied().unwrap_or_default();
    let cost = |at: usize| u128::from(durations.of(ids[at]).unwrap_or(median).max(1));
    let longest_first = (0..ids.len()).sorted_by_cached_key(|at| (Reverse(cost(*at)), ids[*at]));
    let (mut loads, mut shards) = (vec![0; count.max(1)], vec![0; ids.len()]);
    for at in longest_first {
        let lightest = (0..loads.len()).min_by_key(|shard| loads[*shard]).unwrap_or_default();
        loads[lightest] += cost(at);
        shards[at] = lightest + 1;
    }
    shards
}

/// The shards of one run, joined.
#[derive(Debug, Clone)]
pub struct Joined {
    /// The run. A flow that no shard has is in it as not run, and blocks it.
    pub result: RunResult,
    /// For each of its flows, the index of the shard that the result is from.
    pub sources: Vec<Option<usize>>,
    /// Whether every shard and every flow is there.
    pub is_whole: bool,
}

/// Joins `shards`, each with the name that messages use for it. Those of different runs are refused.
pub fn join(shards: &[(String, RunResult)]) -> Result<Joined, Diagnostic> {
    let refuse = |why: String| Err(Diagnostic::error(why));
    let whole = |name| Diagnostic::error(format!("{name} holds a whole run, not one with --shard"));
    let reports = shards.iter().map(|(name, shard)| shard.scope.shard.as_ref().ok_or_else(|| whole(name)));
    let reports = reports.collect::<Result<Vec<_>, _>>()?;
    let (Some(plan), Some((first_name, first))) = (reports.first(), shards.first()) else {
        return Err(Diagnostic::error("there is no shard to merge"));
    };

    let mut names = vec![None; plan.part.count()];
    for ((name, _), report) in shards.iter().zip(&reports) {
        if report.part.count() != plan.part.count() {
            return refuse(format!("{first_name} is shard {}, but {name} is shard {}", plan.part, report.part));
        }
        if report.all_flows.iter().sorted().ne(plan.all_flows.iter().sorted()) {
            return refuse(format!("{first_name} and {name} are shards of different selections of flows"));
        }
        if let Some(twin) = names[report.part.number() - 1].replace(name) {
            return refuse(format!("{twin} and {name} are both shard {}", report.part));
        }
    }
    let mut commits = shards.iter().filter_map(|(name, shard)| Some((name, shard.provenance.commit.as_ref()?)));
    if let Some((name, commit)) = commits.next()
        && let Some((other, its)) = commits.find(|(_, its)| *its != commit)
    {
        return refuse(format!("{name} has tested the commit {commit:.12}, but {other} has tested {its:.12}"));
    }

    let mut found: HashMap<&str, (usize, &FlowResult)> = HashMap::new();
    for (index, test) in
        shards.iter().enumerate().flat_map(|(at, (_, one))| one.tests.iter().map(move |test| (at, test)))
    {
        // Of a flow that two shards have run, the graver result counts.
        let kept = found.entry(&test.id).or_insert((index, test));
        if test.exit() > kept.1.exit() {
            *kept = (index, test);
        }
    }
    let unrun = |id: &str, why| FlowResult::deprecated(id, id).conclude(Some(Finding::new(Rule::NotRun, why)));
    let results = plan.all_flows.iter().map(|id| match found.get(id.as_str()) {
        Some((_, test)) if test.finding.is_none() && !matches!(test.status, Status::Pass | Status::Skipped) => {
            (None, unrun(id, "its result does not say why it failed"))
        }
        Some((index, test)) => (Some(*index), (*test).clone()),
        None => (None, unrun(id, "no shard has run this flow")),
    });
    let (sources, tests): (Vec<_>, Vec<_>) = results.unzip();

    let missing: Vec<_> = (1..=names.len()).filter(|number| names[number - 1].is_none()).collect();
    let gap = match (missing.as_slice(), sources.iter().filter(|source| source.is_none()).count()) {
        ([], 0) => None,
        ([], flows) => Some(format!(
            "no shard has a result for {}. Did all of them have the same durations to split by?",
            counted(flows, "flow")
        )),
        (missing, _) => {
            let parts = missing.iter().map(|number| format!("{number}/{}", names.len())).join(", ");
            Some(format!("{} missing: {parts}", if missing.len() == 1 { "a shard is" } else { "shards are" }))
        }
    };
    let all = || shards.iter().map(|(_, shard)| shard);
    let mut result = all().find(|shard| shard.tests.iter().any(|test| !test.steps.is_empty())).unwrap_or(first).clone();
    for shard in all().filter(|shard| shard.tests.iter().any(|test| !test.steps.is_empty())) {
        let (joint, own) = (&mut result.provenance, &shard.provenance);
        (joint.dirty, joint.freshness_proven) =
            (joint.dirty.max(own.dirty), joint.freshness_proven && own.freshness_proven);
        if own.server == ServerOwner::Unknown {
            joint.server = own.server;
        }
    }
    for problem in all().flat_map(|shard| &shard.problems) {
        if !result.problems.contains(problem) {
            result.problems.push(problem.clone());
        }
    }
    let blocks = shards.iter().filter_map(|(name, shard)| Some(format!("{name}: {}", shard.blocked.as_ref()?)));
    let blocks: Vec<_> = gap.iter().cloned().chain(blocks).collect();
    result.blocked = (!blocks.is_empty()).then(|| blocks.join("\n"));
    result.interrupted = all().any(|shard| shard.interrupted);
    result.timestamp = all().map(|shard| shard.timestamp.clone()).min().unwrap_or_default();
    result.run_id = format!("{}-merged", all().map(|shard| &shard.run_id).max().unwrap_or(&first.run_id));
    (result.scope.shard, result.scope.selected_total) = (None, tests.len());
    result.summary = Summary::of(&tests, all().map(|shard| shard.summary.duration_ms).max().unwrap_or_default());
    result.tests = tests;
    Ok(Joined { result, sources, is_whole: gap.is_none() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::run;
    use proptest::prelude::*;
    use uiproof_core::result::Exit;
    use uiproof_core::result::shard::ShardReport;

    fn shard(part: &str, all: &[&str], own: &[(&str, bool)]) -> (String, RunResult) {
        let mut result = RunResult::default();
        result.scope.shard = Some(ShardReport::new(part.parse().unwrap(), all.iter().map(|id| (*id).into()).collect()));
        result.tests = own.iter().map(|(id, passes)| run(id, (!passes).then_some(Rule::CheckFailed))).collect();
        (format!("dir{}", &part[..1]), result)
    }

    #[test]
    fn shards_that_do_not_add_up_are_refused_or_block_the_run() {
        let one = || shard("1/2", &["a", "b"], &[("a", true)]);
        let verdict = |two| join(&[one(), two]).map(|joined| (joined.result.exit(), joined.is_whole));
        assert_eq!(verdict(shard("2/2", &["b", "a"], &[("b", true)])), Ok((Exit::Proven, true)));
        assert_eq!(verdict(shard("2/2", &["a", "b"], &[("a", true)])), Ok((Exit::Infrastructure, false)));
        assert_eq!(verdict(shard("2/2", &["a", "b"], &[("a", false), ("b", true)])), Ok((Exit::Finding, true)));
        assert_eq!(verdict(one()).unwrap_err().message, "dir1 and dir1 are both shard 1/2");
        assert_eq!(
            verdict(shard("2/3", &["a", "b"], &[])).unwrap_err().message,
            "dir1 is shard 1/2, but dir2 is shard 2/3"
        );
        assert!(
            verdict(shard("2/2", &["a", "c"], &[("c", true)])).unwrap_err().message.contains("different selections")
        );
        let mut builds = [one(), shard("2/2", &["a", "b"], &[("b", true)])];
        builds.iter_mut().for_each(|(name, shard)| shard.provenance.commit = Some(name.clone()));
        assert!(join(&builds).unwrap_err().message.contains("commit dir1, but"));
    }

    #[test]
    fn what_one_shard_has_against_it_holds_for_the_run() {
        let joined = |change: fn(&mut RunResult)| {
            let mut shards = [("1/2", "a"), ("2/2", "b")].map(|(part, id)| shard(part, &["a", "b"], &[(id, true)]));
            for (_, shard) in &mut shards {
                (shard.provenance.freshness_proven, shard.provenance.server) = (true, ServerOwner::Started);
            }
            change(&mut shards[1].1);
            join(&shards).unwrap().result
        };
        let sound = joined(|_| {});
        assert!(sound.provenance.freshness_proven && sound.provenance.server == ServerOwner::Started);
        assert!(!joined(|it| it.provenance.freshness_proven = false).provenance.freshness_proven);
        assert_eq!(joined(|it| it.provenance.server = ServerOwner::Unknown).provenance.server, ServerOwner::Unknown);
        assert_eq!(joined(|it| it.problems.push(Diagnostic::error("no such key"))).exit(), Exit::BadInput);
        assert_eq!(joined(|it| it.tests[0].status = Status::Fail).exit(), Exit::Infrastructure);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_split_is_even_and_ignores_the_order(times in prop::collection::btree_map("[a-z]{1,3}", 1..5000u64, 1..30), count in 1..6usize) {
            let (ids, durations): (Vec<_>, Durations) = (times.keys().map(String::as_str).collect(), times.clone().into_iter().collect());
            let shards = split(&ids, &durations, count);
            let backwards = split(&ids.iter().rev().copied().collect::<Vec<_>>(), &durations, count);
            prop_assert!(shards.iter().eq(backwards.iter().rev()));
            let load = |shard| times.values().zip(&shards).filter(|(_, of)| **of == shard).map(|(time, _)| time).sum::<u64>();
            let loads: Vec<_> = (1..=count).map(load).collect();
            prop_assert_eq!(loads.iter().sum::<u64>(), times.values().sum::<u64>());
            prop_assert!(loads.iter().max().unwrap() - loads.iter().min().unwrap() <= *times.values().max().unwrap());
        }

        #[test]
        fn a_merge_passes_only_with_every_shard_and_every_flow(passes in prop::collection::vec(prop::bool::weighted(0.9), 1..6), present in prop::collection::vec(prop::bool::weighted(0.8), 3)) {
            let ids = &["a", "b", "c", "d", "e"][..passes.len()];
            let numbers = split(ids, &Durations::default(), 3);
            let of = |number: usize| {
                let own: Vec<_> = (0..ids.len()).filter(|at| numbers[*at] == number).map(|at| (ids[at], passes[at])).collect();
                shard(&format!("{number}/3"), ids, &own)
            };
            let shards: Vec<_> = (1..=3).filter(|number| present[number - 1]).map(of).collect();
            let is_proven = join(&shards).is_ok_and(|joined| joined.result.exit() == Exit::Proven);
            prop_assert_eq!(is_proven, !passes.contains(&false) && !present.contains(&false));
        }
    }
}
