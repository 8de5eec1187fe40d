//! Observations in, a verdict out, with no browser.

use proptest::prelude::*;
use uiproof_core::flow::Line;
use uiproof_core::observation::snapshot::{Snapshot, TextLine};
use uiproof_judge::proof::StepOutline;
use uiproof_judge::proof::compare::differences;

use super::super::app_change::AppChange;
use super::super::changes::Changes;
use super::super::observe::{Observed, Pair};
use super::super::plan::Survey;
use super::super::repeats::Repeats;
use super::super::result::VerificationStatus;
use super::super::verify::VerifyOptions;
use super::*;
use crate::{Engine, Project, files};

const BEFORE: &str = "const sum = (a) => a + 1;\nconst title = () => 'Cart';";
const AFTER: &str = "const sum = (a) => a + 2;\nconst title = () => 'Basket';";
/// What the base and the change show after a step, and whether the diff accounts for that.
const SCREENS: [(&str, &str, bool); 5] =
    [("3", "3", true), ("Cart", "Basket", true), ("3", "4", false), ("Basket", "Cart", false), ("3", "NaN", false)];

/// A session in which each step shows one of the screens, and may run one of the units.
fn session(steps: &[(usize, Option<usize>)], change: &AppChange) -> Pair {
    let page = |text: &str| Snapshot {
        address: "/".into(),
        lines: vec![TextLine { text: text.into(), ..TextLine::default() }],
        ..Snapshot::default()
    };
    let mut pair = Pair::default();
    for (screen, unit) in steps {
        pair.way.extend(&[Line::new("reload")], false);
        pair.now.steps.push(StepOutline::default());
        pair.base.get_or_insert_default().snapshots.push(page(SCREENS[*screen].0));
        pair.now.snapshots.push(page(SCREENS[*screen].1));
        pair.on_server.push(unit.iter().map(|at| change.files[0].units[*at].probes[0]).collect());
    }
    let background = uiproof_judge::proof::compare::Background { literals: change.literals(), ..Default::default() };
    Pair { differences: differences(pair.comparison(), &background), ..pair }
}

#[tokio::test]
async fn a_change_is_verified_only_if_all_of_it_ran_and_each_difference_is_accounted_for() {
    let dir = tempfile::tempdir().unwrap();
    files::write(&dir.path().join("visual-tests/_config.yaml"), "base_url: http://app.test").unwrap();
    files::write(&dir.path().join("cart.js"), AFTER).unwrap();
    let (engine, project, options) = (Engine::new(), Project::open(&dir).unwrap(), VerifyOptions::default());
    let survey = Survey::of(&project, &Changes::Files(vec!["cart.js".into()])).await.unwrap();
    let files = vec![FileChange::of("cart.js", Some(BEFORE), Some(AFTER)).unwrap()];
    let change = AppChange { files, of_pages: vec!["cart.js".into()], ..AppChange::default() };
    let (mut app, watch) =
        (AppUnderTest::new(&engine, &project, &survey.choices[0]), Watch::start(dir.path(), &change.files).unwrap());
    app.watch = Some(watch.clone());

    let step = (prop_oneof![4 => 0..2usize, 1 => 2..5usize], prop::option::of(0..2usize));
    let sessions = prop::collection::vec(prop::collection::vec(step, 1..4), 0..4);
    let config = ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(7), ..ProptestConfig::default() };
    proptest!(config, |(sessions in sessions, cut in 0..6)| {
        let pairs: Vec<_> = sessions.iter().map(|steps| session(steps, &change)).collect();
        let proven = pairs.iter().flat_map(|pair| pair.fired_before(pair.counted_steps(), &watch)).collect();
        let observed = Observed { pairs, is_partial: cut < 2, has_stopped_early: cut < 1, ..Observed::default() };
        let (baseline, trials, weakened) = (Baseline::Compared, Vec::new(), Vec::new());
        let mut repeats = Repeats::default();
        let mut attempt = Attempt::new(&engine, &survey, &options, &mut repeats);
        attempt.judge(Evidence { change: &change, observed, baseline, trials, proven, weakened }, &app, &[]).unwrap();

        let has_run = |unit| sessions.iter().flatten().any(|step| step.1 == Some(unit));
        let is_sound = has_run(0) && has_run(1) && sessions.iter().flatten().all(|step| SCREENS[step.0].2) && cut >= 2;
        let wanted = if is_sound { VerificationStatus::Verified } else { VerificationStatus::Unverified };
        prop_assert_eq!(attempt.details.conclude().status, wanted);
    });
}
