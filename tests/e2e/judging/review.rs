//! Verdicts that are finished with no judge, from a file and on the review page.

use std::io::{BufRead, BufReader};

use serde_json::json;

use super::{judged, shop};
use crate::support::{Owned, Project};

#[test]
fn a_reviewer_finishes_both_verdicts_without_the_app() {
    let server = shop();
    let project = judged(&server, "");
    let open = project.uiproof(&["judge", "invoice", "--json"]).exits(4).says("withheld");
    assert!(!open.stdout.contains("1234.5"), "the reviewer was told the data");
    project.uiproof(&["run"]).exits(4);
    let listing = project.uiproof(&["review", "--json"]).exits(4);
    assert!(!listing.stdout.contains("1234.5"), "the reviewer was told the data");
    let id = listing.json()["questions"][0]["id"].clone();
    let answer = |id: &serde_json::Value, verdict: &str, total: &str| {
        let answer = json!([{"id": id, "verdict": verdict, "confidence": "high", "saw": "A bill", "readings": {"total": total}}]);
        project.write("answers.json", format!("{answer:#}"));
        project.uiproof(&["review", "--answer", "answers.json"])
    };
    let visits = server.received("GET", "/invoice").len();

    answer(&id, "YES", "").exits(3).says("answers.json:4");
    answer(&json!("0123456789"), "PASS", "").exits(3).says("not the id of a question");
    assert!(!answer(&id, "PASS", "$1,243.50").exits(4).says("disagrees with the data").stdout.contains("1234.5"));
    answer(&id, "FAIL", "").exits(1);
    assert!(project.read("visual-tests/_regressions.yaml").contains("invoice"));
    answer(&id, "PASS", "1,234.50").exits(0).says("Nothing is open");
    assert!(project.read("visual-tests/_results/judge/invoice/verdict.md").ends_with("VERDICT: PASS\n"));
    assert_eq!(
        (&project.results()["summary"]["pass"], &project.result("invoice")["proof"]),
        (&json!(1), &json!("corroborated"))
    );
    assert_eq!(server.received("GET", "/invoice").len(), visits);

    project.uiproof(&["run"]).exits(0);
    server.set_page("/invoice", "<h1>Invoice</h1><p>Total $1,234.60");
    project.uiproof(&["run"]).exits(4);
    project.write("visual-tests/_answers.json", "{\"version\": 1,\n<<<<<<<");
    project.uiproof(&["run"]).exits(3).says("_answers.json:2");
    assert!(project.read("visual-tests/_answers.json").ends_with("<<<<<<<"));
}

#[test]
fn the_review_page_is_worked_by_keyboard() {
    let server = shop();
    let shot = |name| format!("assert_screenshot, filename: {name}");
    let project =
        judged(&server, "").flow("shots", "", &["open, url: /invoice", &shot("right.png"), &shot("wrong.png")]);
    project.uiproof(&["run"]).exits(4);

    let mut page = Owned(project.command(&["review", "--serve"]).spawn().unwrap());
    let line = BufReader::new(page.0.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let url = line.split(' ').find(|word| word.starts_with("http")).unwrap();
    let (origin, _key) = url.trim_end_matches('/').rsplit_once('/').unwrap();
    let (without_key, open) = (format!("open, url: '{origin}/state'"), format!("open, url: '{url}'"));
    let steps = [
        &without_key,
        "assert_text, expected: Not found",
        &open,
        "assert_text, expected: The invoice shows its total",
        "screenshot",
        "press, key: p",
        "type, value: '$1,234.50'",
        "press, key: Tab",
        "type, value: <i>A bill</i> that is fair",
        "press, key: Enter",
        "assert_text, expected: 'PASS invoice: corroborated'",
        "press, key: j",
        "assert_text, expected: 'shots: wrong.png'",
        "press, key: r",
        "assert_text, expected: 'shots: right.png'",
        "screenshot",
        "press, key: a",
        "assert_text, expected: Nothing is open",
        "press, key: q",
        "assert_text, expected: The review has ended",
    ];
    Project::at(origin, "").flow("review", "", &steps).uiproof(&["run"]).exits(0);

    assert_eq!(page.0.wait().unwrap().code(), Some(1), "a rejected screenshot is a finding");
    assert!(
        project.has("visual-tests/_baselines/shots/right.png")
            && !project.has("visual-tests/_baselines/shots/wrong.png")
    );
    assert_eq!(project.result("invoice")["status"], "PASS");
}
