//! A judge that passes broken screens is found out, and is not believed afterwards.

use std::collections::HashSet;

use serde_json::json;

use super::{JUDGE, judged, shop};

#[test]
fn a_judge_that_only_tells_ink_from_none_becomes_advisory() {
    let server = shop();
    judged(&server, "").uiproof(&["calibrate"]).exits(3).says("no judge to calibrate");
    let project = judged(&server, JUDGE)
        .flow("vague", "", &["open, url: /invoice", "llm-check, criteria: It looks fine"])
        .flow("writes", "side_effects: true", &["open, url: /invoice", "llm-check, criteria: An invoice"]);
    let result = project.uiproof(&["calibrate", "--json"]).exits(1).json();

    let trials = result["trials"].as_array().unwrap();
    let faults: Vec<_> = trials.iter().map(|trial| trial["fault"].as_str().unwrap_or("sound")).collect();
    assert_eq!(faults, ["sound", "wrong-number", "hide", "overlap", "cut-off"]);
    let dir = project.path().join(result["dir"].as_str().unwrap());
    let pictures = trials.iter().map(|trial| std::fs::read(dir.join(trial["screenshot"].as_str().unwrap())).unwrap());
    assert_eq!(pictures.collect::<HashSet<_>>().len(), 5);
    assert_eq!((&result["grade"], &result["behind_uiproof"]["false_pass"]["count"]), (&json!("advisory"), &json!(4)));
    assert_eq!(result["left_out"].as_array().unwrap().len(), 2, "{result:#}");

    project.uiproof(&["judge", "invoice"]).exits(4).says("failed its calibration");
    project.uiproof(&["calibrate", "--faults", "1"]).exits(1);
    project.uiproof(&["review"]).exits(4).says("Open: 1 question");
}
