//! Real servers and a real browser. Each app is all new, and a line that says `never` must not be called run.

use std::fs;
use std::time::Duration;

use tempfile::TempDir;
use uiproof_core::observation::Request;
use uiproof_core::project::config::AppStart;
use uiproof_probe::{App, AppPlan, Browser, Patience, Reply, RouteRule, Session, SessionOptions, Toolchain};
use walkdir::WalkDir;

use super::*;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const LIMIT: Duration = Duration::from_secs(60);

struct Running {
    watch: Watch,
    session: Session,
    app: App,
    browser: Browser,
}

impl Running {
    async fn start(root: &Path, command: &str, changes: &[FileChange]) -> Self {
        let watch = Watch::start(root, changes).unwrap();
        let start = Some(AppStart::new(command, "."));
        let (project, env) = (root.to_owned(), watch.server_env());
        let plan = AppPlan {
            project,
            base_url: None,
            start,
            healthcheck: Some("/ready".into()),
            timeout: LIMIT,
            env,
            copy: None,
            may_be_broken: false,
        };
        let browser = async { Browser::launch(&Toolchain::prepare(&|_| {}).await.unwrap()).await.unwrap() };
        let (app, browser) = tokio::join!(App::bring_up(&plan, &|_| {}), browser);
        let session = browser.session(&SessionOptions::default()).await.unwrap();
        let app = app.unwrap_or_else(|error| panic!("{error}"));
        session.set_own_origins(vec![app.base_url.clone()]);
        session.watch(&watch.browser()).await.unwrap();
        Self { watch, session, app, browser }
    }

    /// A step is a path to open, or a script.
    async fn step(&self, step: &str) -> serde_json::Value {
        let value = match step.starts_with('/') {
            true => self.session.open(&format!("{}{step}", self.app.base_url), LIMIT).await.map(|()| json!(null)),
            false => self.session.evaluate(step, LIMIT).await,
        };
        self.session.settle(Patience::Verdict, LIMIT).await.unwrap();
        self.session.fired().await;
        value.unwrap()
    }

    /// Gives all that fired.
    async fn stop(self) -> Fired {
        let fired = &self.watch.confirmed(&self.session.fired().await) | &self.watch.take_server_fired();
        self.browser.close().await.unwrap();
        fired
    }
}

/// A copy of an app in `tests/apps`, with a change that adds each of its files but the `unwatched`.
fn app(name: &str, unwatched: &[&str]) -> (TempDir, Vec<FileChange>) {
    let (source, copy) = (Path::new(ROOT).join("crates/engine/tests/apps").join(name), TempDir::new().unwrap());
    let mut changes = Vec::new();
    for path in WalkDir::new(&source).into_iter().map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file())
    {
        let (file, text) = (path.strip_prefix(&source).unwrap().to_str().unwrap(), fs::read_to_string(&path).unwrap());
        fs::create_dir_all(copy.path().join(file).parent().unwrap()).unwrap();
        fs::write(copy.path().join(file), &text).unwrap();
        changes.extend((!unwatched.contains(&file)).then(|| FileChange::of(file, None, Some(&text)).unwrap()));
    }
    std::os::unix::fs::symlink(Path::new(ROOT).join("node_modules"), copy.path().join("node_modules")).unwrap();
    (copy, changes)
}

/// The lines that say `never` are exactly those with a unit that did not run.
#[track_caller]
fn assert_exact(changes: &[FileChange], fired: &Fired) {
    let (mut unrun, mut marked) = (BTreeSet::new(), BTreeSet::new());
    for change in changes {
        unrun.extend(change.units.iter().filter(|unit| !unit.ran(fired)).map(|unit| (&change.file, unit.line)));
        let lines = change.hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.text.contains("never"));
        marked.extend(lines.map(|line| (&change.file, line.after.unwrap())));
    }
    let (unseen, misjudged): (Vec<_>, Vec<_>) =
        ((&unrun - &marked).into_iter().collect(), (&marked - &unrun).into_iter().collect());
    assert!(unseen.is_empty() && misjudged.is_empty(), "ran unseen: {unseen:?}\ncalled run: {misjudged:?}");
}

fn click(name: &str) -> String {
    format!("document.querySelectorAll('button').forEach((one) => one.textContent === '{name}' && one.click())")
}

fn until_shown(text: &str) -> String {
    format!("new Promise((done) => setInterval(() => document.body.innerText.includes('{text}') && done(), 20))")
}

#[tokio::test(flavor = "multi_thread")]
async fn react_vue_and_svelte_are_seen_on_a_dev_server_and_in_a_build() {
    let vite = "node node_modules/vite/bin/vite.js";
    let address = "--host 127.0.0.1 --port {port}";
    for start in [format!("{vite} {address}"), format!("{vite} build --sourcemap && {vite} preview {address}")] {
        let (root, changes) = app("components", &["vite.config.js"]);
        let running = Running::start(root.path(), &start, &changes).await;
        for step in ["/", &until_shown("Svelte"), &click("Add"), &click("Add"), &click("Named"), &until_shown("TeaTea")]
        {
            running.step(step).await;
        }
        assert_exact(&changes, &running.stop().await);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn node_ejs_and_plain_scripts_are_seen_wherever_they_run() {
    let (root, changes) = app("express", &[]);
    let running = Running::start(root.path(), "PORT={port} node app.cjs", &changes).await;
    running.step("/strict").await;
    running.step(&until_shown("allowed")).await;
    // The rest is done by a second user, and beside a mock.
    running.session.open_window(&SessionOptions::default()).await.unwrap();
    let reply = Reply::Answer { status: 200, headers: Vec::new(), body: b"mocked".as_slice().into() };
    let takes = Arc::new(|request: &Request| request.url.ends_with("/mock.js"));
    running.session.route(RouteRule { takes, reply, delay: Duration::ZERO, times: None }).await.unwrap();
    running.step("/").await;
    for (button, outcome) in [("Go", "went"), ("Inline", ""), ("Worker", "worked"), ("Popup", "opened")] {
        running.step(&click(button)).await;
        running.step(&until_shown(outcome)).await;
    }
    // A page that was altered keeps its cookies, and may still call another server on this machine.
    let other = "fetch('/api-port').then((it) => it.json()).then((port) => fetch(`http://localhost:${port}`))";
    assert_eq!(running.step(&format!("{other}.then((it) => it.text())")).await, "other");
    assert_eq!(running.step("fetch('/mock.js').then((it) => it.text())").await, "mocked");
    assert_eq!(running.step("document.cookie").await, "visit=1");
    let proxied = "new Promise((done) => { navigator.serviceWorker.oncontrollerchange = done; navigator.serviceWorker.register('/proxy.js') })";
    running.step(&format!("{proxied}.then(() => import('/late.js')).then(({{ late }}) => late())")).await;
    assert_eq!(running.watch.sighting("sum.mjs"), Sighting::Probed);
    let folder = running.watch.node_script().parent().unwrap().to_owned();
    assert_exact(&changes, &running.stop().await);
    uiproof_probe::await_dropped().await.unwrap();
    assert!(!folder.exists());
}

#[tokio::test(flavor = "multi_thread")]
async fn flask_and_django_are_seen_through_their_reloaders() {
    let python = format!("{ROOT}/target/python/bin/python");
    for (start, other) in
        [("flask_app.py", "django_app.py"), ("django_app.py runserver 127.0.0.1:{port}", "flask_app.py")]
    {
        let (root, changes) = app("python", &[other]);
        let running = Running::start(
            root.path(),
            &format!("PORT={{port}} PYTHONDONTWRITEBYTECODE= PYTHONPATH=$PYTHONPATH:site {python} {start}"),
            &changes,
        )
        .await;
        running.step("/").await;
        assert_eq!(running.step("document.body.innerText").await, "éé$75 A book that is out.");
        assert_exact(&changes, &running.stop().await);
        assert!(!root.path().join("__pycache__").exists());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_window_and_the_main_process_of_a_desktop_app_are_seen() {
    let (root, electron) = (TempDir::new().unwrap(), Path::new(ROOT).join("tests/electron"));
    for file in fs::read_dir(electron.join("app")).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), root.path().join(file.file_name())).unwrap();
    }
    fs::create_dir(root.path().join("node_modules")).unwrap();
    std::os::unix::fs::symlink(electron.join("stand-in"), root.path().join("node_modules/electron")).unwrap();
    let edits =
        [("main.cjs", "Note saved"), ("main.cjs", "Kept"), ("index.html", "My notes"), ("index.html", "\"Settings")];
    let changes = ["main.cjs", "index.html"].map(|file| {
        let after = fs::read_to_string(root.path().join(file)).unwrap();
        let own = edits.iter().filter(|edit| edit.0 == file);
        let before = own.fold(after.clone(), |text, (_, part)| text.replace(part, &format!("{part}?")));
        FileChange::of(file, Some(&before), Some(&after)).unwrap()
    });

    let (watch, toolchain) = (Watch::start(root.path(), &changes).unwrap(), Toolchain::prepare(&|_| {}).await.unwrap());
    let mut app = App::desktop(root.path(), &Default::default(), LIMIT, toolchain).await.unwrap();
    app.preload_in_main(watch.node_script());
    let session = app.window(false).await.unwrap().unwrap();
    session.watch(&watch.browser()).await.unwrap();
    session.evaluate(&format!("({}, {})", click("Save"), until_shown("Note saved")), LIMIT).await.unwrap();
    let fired = &watch.confirmed(&session.fired().await) | &watch.take_server_fired();
    session.close().await;
    let ran = changes.map(|change| change.units.iter().map(|unit| unit.ran(&fired)).collect::<Vec<_>>());
    assert_eq!(ran, [[true, false], [false, true]]);
}
