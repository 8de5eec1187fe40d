//! The commands as a library's user calls them, on the 2 MiB stack of a plain `#[tokio::test]`.

use serde_json::json;
use uiproof::gate::StopDecision;
use uiproof::gate::{VerificationStatus, VerifyOptions};
use uiproof::judging::{
    Answer, CalibrateOptions, Certainty, Judge, JudgeError, JudgeOptions, Opinion, Question, Subject, Verdict,
};
use uiproof::ux::{Consensus, UxOptions};
use uiproof::{
    CaptureOptions, CaptureTarget, Engine, Exit, Expectation, InitOptions, LookAt, LookOptions, ProbeCheck,
    ProbeOptions, ProbeSpec, RunOptions,
};

use crate::support::{Project, Server};

fn open(files: &Project) -> uiproof::Project {
    uiproof::Project::open(files.path()).unwrap()
}

fn shop() -> (Server, Project) {
    let server = Server::start().page("/", "<h1>Tea shop</h1><button onclick=\"this.after('Saved')\">Save</button>");
    let steps = ["open, url: /", "click, target: Save", "assert_text, expected: Saved"];
    let files = Project::at(&server.url, "").flow("save", "covers: [src]", &steps);
    (server, files)
}

/// A caller may hand each of these futures to `tokio::spawn`.
fn sendable<F: Future + Send>(command: F) -> F {
    command
}

#[tokio::test]
async fn the_commands_that_run_flows_fit_a_test_s_stack() {
    let (server, files) = shop();
    let files = files.committed().file("Shop.ejs", "<h1>Tea shop</h1>");
    let (engine, project) = (Engine::new().with_warm_browser(), open(&files));

    let verified = sendable(engine.verify(&project, &VerifyOptions::default())).await.unwrap();
    assert_eq!(verified.status, VerificationStatus::Verified, "{verified}");
    assert_eq!(sendable(engine.run(&project, &RunOptions::default())).await.unwrap().exit(), Exit::Proven);
    let mut spec = ProbeSpec::default();
    spec.checks.push(ProbeCheck::new("/", "h1", Expectation::Visible));
    assert_eq!(sendable(engine.probe(&project, &spec, &ProbeOptions::default())).await.unwrap().exit(), Exit::Proven);
    let look = LookOptions::new(LookAt::After("save".into()));
    assert!(sendable(engine.look(&project, &look)).await.unwrap().page.unwrap().text.contains("Saved"));
    let capture = CaptureOptions::new(CaptureTarget::Url(server.url.clone()), "visual-tests/save.yaml");
    assert_eq!(sendable(engine.capture(&project, &capture)).await.unwrap().exit(), Exit::Proven);
    assert_eq!(sendable(engine.doctor(files.path())).await.unwrap().exit(), Exit::Proven);

    let (bare, mut init) = (Project::empty(), InitOptions::default());
    init.url = Some(server.url.clone());
    assert_eq!(sendable(engine.init(&open(&bare), &init)).await.unwrap().flows.len(), 1);
    engine.close().await.unwrap();
}

#[tokio::test]
async fn the_persona_test_fits_a_test_s_stack() {
    let ((server, files), mut options) = (shop(), UxOptions::default());
    (options.site, options.flow) = (Some(server.url.clone()), Some("visual-tests/save.yaml".into()));
    (options.persona, options.objectives) = (Some("a shopper".into()), Some("save the cart".into()));
    let result = sendable(Engine::new().ux(&open(&files), &options)).await.unwrap();
    assert_eq!(result.flows.first().map(|literal| literal.consensus), Some(Consensus::Pass), "{result}");
}

struct Sceptic;

impl Judge for Sceptic {
    fn name(&self) -> String {
        "sceptic".into()
    }

    async fn answer(&self, _: &Question) -> Result<Answer, JudgeError> {
        Ok(Answer::new(Opinion::Fail, Certainty::High, "no tea"))
    }
}

const QUESTION: [&str; 2] = ["open, url: /", "llm-check, criteria: The heading Tea shop shows"];

#[tokio::test]
async fn the_commands_that_ask_a_judge_fit_a_test_s_stack() {
    let (_server, files) = shop();
    let files = files.flow("heading", "", &QUESTION);
    let (engine, project) = (Engine::new().with_judge(Sceptic), open(&files));
    let judged = sendable(engine.judge(&project, &Subject::flow("heading"), &JudgeOptions::default())).await.unwrap();
    assert_eq!(judged.verdict, Verdict::Fail);
    let calibration = sendable(engine.calibrate(&project, &CalibrateOptions::default())).await.unwrap();
    assert_eq!(calibration.alone.false_fail.count, 1);
}

#[tokio::test]
async fn a_verdict_after_a_fix_does_not_let_the_unfixed_change_through() {
    let app =
        json!({"path": "ios", "type": "mobile", "framework": "swiftui", "commands": {"test": "grep -q sound A.swift"}});
    let files = Project::empty().file("project.json", json!({"apps": [app]}).to_string()).committed();
    let (files, engine, mut options) = (files.file("ios/A.swift", "broken"), Engine::new(), VerifyOptions::default());
    options.fix_command = Some("echo sound > ios/A.swift".into());
    assert_eq!(engine.verify(&open(&files), &options).await.unwrap().status, VerificationStatus::Verified);

    files.write("ios/A.swift", "broken");
    assert!(matches!(engine.stop_hook(files.path(), None, false).await.unwrap(), StopDecision::Hold(_)));
}

#[tokio::test]
async fn init_writes_no_password_of_an_address_with_a_free_port() {
    let (files, mut options) = (Project::empty(), InitOptions::default());
    (options.url, options.start) = (Some("http://ada:hunter22@localhost:{port}".into()), Some("serve {port}".into()));
    options.max_pages = 0;
    let refusal = Engine::new().init(&open(&files), &options).await.unwrap_err();
    assert!(refusal.to_string().contains("has a password in it") && files.files_holding("hunter22").is_empty());
}

#[cfg(unix)]
#[tokio::test]
async fn a_path_that_json_cannot_hold_is_bad_input_for_a_judge() {
    use std::os::unix::ffi::OsStrExt;
    let (_server, files) = shop();
    let files = files.flow("heading", "", &QUESTION);
    let mut options = JudgeOptions::default();
    options.out = Some(std::ffi::OsStr::from_bytes(b"caf\xe9.md").into());
    let refusal = Engine::new().judge(&open(&files), &Subject::flow("heading"), &options).await.unwrap_err();
    assert!(refusal.exit() == Exit::BadInput && refusal.to_string().contains("not valid Unicode"), "{refusal}");
}
