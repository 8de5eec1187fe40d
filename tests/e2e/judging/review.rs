//! Verdicts that are finished with no judge, from a file and on the review page.

use std::io::{BufRead, BufReader};

use serde_json::json;

use super::{INVOICE, judged, shop};
use crate::support::{Outcome, Owned, Project};

const REPORT: &str = "visual-tests/_results/report/index.html";
const ASKS: [&str; 2] = ["open, url: /invoice", "llm-check, criteria: The invoice is tidy"];

/// The id of the first item in a list of `review`.
fn first(project: &Project, list: &str) -> String {
    project.uiproof(&["review", "--json"]).json()[list][0]["id"].as_str().unwrap().to_owned()
}

fn answer(project: &Project, id: &str, verdict: &str) -> Outcome {
    let answers = json!([{"id": id, "verdict": verdict, "confidence": "high", "saw": "A bill"}]);
    project.write("visual-tests/_results/mine.json", answers.to_string());
    project.uiproof(&["review", "--answer", "visual-tests/_results/mine.json"])
}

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
        "press, key: Enter",
        "assert_text, expected: 'shots: right.png'",
        "screenshot",
        "press, key: a",
        "press, key: Enter",
        "assert_text, expected: Nothing is open",
        "press, key: q",
        "press, key: Enter",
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

#[test]
#[ignore = "needs scripts/test-slow"]
fn slow_a_slip_on_the_review_page_costs_nothing() {
    let prices = |price: &str| format!("<h1>Prices</h1><p style='margin:2000px 0'>Kettle {price}");
    let server = shop().page("/prices", &prices("$10"));
    let steps = ["open, url: /prices", "assert_screenshot, filename: page.png"];
    let project = judged(&server, "viewport: 640x400")
        .file("visual-tests/invoice.yaml", format!("name: The monthly invoice{INVOICE}"))
        .flow("a", "name: Price list A", &steps)
        .flow("b", "name: Price list B", &steps)
        .file(".gitignore", "_baselines\n_regressions.yaml\n")
        .committed();
    project.uiproof(&["run", "price", "--update-baselines"]).exits(0);
    server.set_page("/prices", &prices("$99"));
    project.uiproof(&["run"]).exits(1);
    project.browse("judging/reviewing.js");
    let report = project.read(REPORT);
    assert!(report.contains("A reviewer passed the screen") && !report.contains("flow pass flaky"));
}

#[test]
fn the_review_the_report_and_the_next_run_agree() {
    let server = shop();
    let project = Project::at(&server.url, "").flow("asks", "", &ASKS).flow(
        "shot",
        "",
        &["open, url: /invoice", "assert_screenshot, filename: first.png"],
    );
    project.uiproof(&["run"]).exits(4);
    let (question, screenshot) = (first(&project, "questions"), first(&project, "baselines"));

    project.uiproof(&["review", "--reject", &screenshot]).exits(1).says("FAIL shot");
    assert!(project.read(REPORT).contains("<h1>1 of 2 flows failed</h1>"));
    project.uiproof(&["run", "shot"]).exits(1).says("[screenshot-rejected]");
    project.uiproof(&["review", "--all"]).says("a screenshot is rejected").says("Open: 1 question, 0 screenshots");
    project.uiproof(&["review", "--accept", &screenshot]).exits(4);
    assert_eq!(project.result("shot")["finding"]["rule"], "baseline-missing");
    project.uiproof(&["review", "--undo", &screenshot]).exits(4);
    assert!(!project.has("visual-tests/_baselines"));
    project.uiproof(&["run", "shot"]).exits(4);
    project.uiproof(&["run", "shot", "--update-baselines"]).exits(0);

    // The latest run has left this flow out.
    for (verdict, code) in [("FAIL", 1), ("PASS", 0)] {
        answer(&project, &question, verdict).exits(code).says(&format!("{verdict} asks"));
        assert!(
            project
                .read(REPORT)
                .contains(&format!("asks is not in this report, and its review has ended in {verdict}"))
        );
    }
    project.uiproof(&["run", "asks"]).exits(0);
}

#[test]
fn a_red_report_of_verify_outlasts_a_review_and_a_rebuild() {
    let server = shop();
    let project = Project::at(&server.url, "step_timeout: 300ms")
        .flow("asks", "", &ASKS)
        .flow("home", "covers: [src/Home.jsx]", &["open, url: /", "assert_text, expected: Welcome"])
        .file("src/Home.jsx", "export default () => <p>Welcome</p>")
        .committed();
    project.uiproof(&["run"]).exits(4);
    project.write("src/Home.jsx", "export default () => <p>Closed</p>");
    server.set_page("/", "<h1>Shop</h1><p>Closed");
    project.uiproof(&["verify"]).exits(1);
    let is_red = || {
        let (page, junit) = (project.read(REPORT), project.read("visual-tests/_results/junit.xml"));
        page.contains("<header class=\"fail\">") && page.contains("failure.png") && junit.contains("<failure")
    };

    answer(&project, &first(&project, "questions"), "PASS").exits(0);
    assert!(is_red() && project.result("asks")["status"] == "PASS");
    project.uiproof(&["report", "--rebuild"]).exits(0);
    assert!(is_red());
    project.uiproof(&["run", "asks"]).exits(0);
    project.uiproof(&["report", "--rebuild"]).exits(0);
    assert!(project.read(REPORT).contains("<h1>1 flow passed</h1>"));
}

#[test]
fn a_flow_that_is_gone_leaves_no_question_and_no_evidence() {
    let server = shop();
    let project = Project::at(&server.url, "").flow("old/asks", "", &ASKS).flow("home", "", &["open, url: /"]);
    let project = project.file("elsewhere/invoice.yaml", INVOICE);
    project.uiproof(&["judge", "old/asks"]).exits(4);
    project.uiproof(&["judge", "elsewhere/invoice.yaml"]).exits(4);
    project.uiproof(&["run"]).exits(4);
    std::fs::remove_file(project.path().join("visual-tests/old/asks.yaml")).unwrap();
    project.uiproof(&["review"]).exits(4).says("elsewhere/invoice").says("Open: 1 question,");
    project.uiproof(&["run"]).exits(0);
    let left = walkdir::WalkDir::new(project.path().join("visual-tests/_results")).into_iter().flatten();
    let left: Vec<_> =
        left.map(|entry| entry.path().strip_prefix(project.path()).unwrap().display().to_string()).collect();
    assert!(left.iter().all(|path| !path.contains("asks")), "{left:#?}");
    assert!(left.iter().any(|path| path.ends_with("verdict.md")) && project.has("visual-tests/_results/evidence/home"));
}
