//! Real Vue, Next, Express and Flask apps. `scripts/test-stacks` installs their packages and runs these.

use std::path::Path;

use super::verify;
use crate::support::{Project, ROOT};

/// Makes each edit to the app in `tests/stacks/NAME`. One with a symptom must be refused with it, and the rest verified.
fn holds(name: &str, start: &str, edits: &[(&str, &str, &str, Option<&str>)]) {
    let config = format!("app: {{start: '{start}', startup_timeout_ms: 90s}}");
    let project = Project::empty()
        .file("visual-tests/_config.yaml", config)
        .file(".gitignore", "node_modules\n.next\n__pycache__");
    project.copy_from(&Path::new(ROOT).join("tests/stacks").join(name), "");
    // Turbopack refuses a link in place of the folder.
    let packages = format!("{ROOT}/target/stacks/node_modules");
    assert!(std::process::Command::new("cp").args(["-R", &packages]).arg(project.path()).status().unwrap().success());
    let project = project.flow("home", "", &["open, url: /", "assert_text, expected: Basket"]).committed();
    for (file, old, new, symptom) in edits {
        project.git(&["checkout", "--", "."]);
        assert!(project.read(file).contains(old), "{old}");
        project.write(file, project.read(file).replace(old, new));
        match symptom {
            Some(symptom) => {
                assert!(verify(&project, &[], 1)["details"]["findings"].to_string().contains(symptom), "{new}")
            }
            None => assert_eq!(verify(&project, &[], 0)["status"], "verified", "{new}"),
        }
    }
}

#[test]
#[ignore = "needs scripts/test-stacks"]
fn vue() {
    holds(
        "vue",
        "node_modules/.bin/vite --host 127.0.0.1 --port {port}",
        &[
            ("App.vue", "cups.value += 1", "cups.value -= 1", Some("1 cups")),
            ("App.vue", "Sold out", "{{ stock.reason.text }}", Some("never-ran")),
            ("App.vue", "cups.value += 1", "cups.value++", None),
        ],
    );
}

#[test]
#[ignore = "needs scripts/test-stacks"]
fn next() {
    holds(
        "next",
        "node_modules/.bin/next dev --hostname 127.0.0.1 --port {port}",
        &[
            ("app/page.js", "cups * 6", "cups + 6", Some("Total 8")),
            ("app/page.js", "form.get(\"note\")", "form.get(\"text\").trim()", Some("never-ran")),
            ("app/page.js", "cups * 6", "6 * cups", None),
        ],
    );
}

#[test]
#[ignore = "needs scripts/test-stacks"]
fn express() {
    holds(
        "express",
        "PORT={port} node server.cjs",
        &[
            ("server.cjs", "item.includes(sought)", "!item.includes(sought)", Some("difference")),
            ("views/basket.ejs", "<%= item %>", "<%= item.name %>", Some("Teapot")),
            ("views/basket.ejs", "<ul>", "<p>Prices include tax.</p><ul>", None),
        ],
    );
}

#[test]
#[ignore = "needs scripts/test-stacks"]
fn flask() {
    holds(
        "flask",
        &format!("{ROOT}/target/stacks/venv/bin/flask run --port {{port}}"),
        &[
            ("app.py", "sum(PRICES", "max(PRICES", Some("Total 24")),
            ("templates/basket.html", "name=\"note\"", "name=\"text\"", Some("changes what is sent")),
            ("app.py", "sum(PRICES.values())", "sum(price for price in PRICES.values())", None),
        ],
    );
}
