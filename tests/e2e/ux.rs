//! The persona test, on a single-page app behind a login and on a small server-rendered site.

mod gitea;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value as Json, json};

use crate::export::Specs;
use crate::support::{Mailpit, Project, Reply, Request, Server, eventually, finish, signal};

const PASSWORD: &str = "open-sesame-417";
const RUN: &str = ".architect-team/ux-tests/planner";

fn flows_by(result: &Json, consensus: &str) -> Vec<String> {
    let flows = result["flows"].as_array().unwrap().iter().filter(|flow| flow["consensus"] == consensus);
    flows.map(|flow| flow["name"].as_str().unwrap().to_owned()).collect()
}

fn read(project: &Project, path: &str) -> Json {
    serde_json::from_str(&project.read(path)).unwrap()
}

/// Its export button is dead, its tags answer 500, and it forgets one of its settings. The rest works.
fn task_app(settings: Arc<Mutex<Json>>) -> Server {
    let tasks = Arc::new(Mutex::new(vec!["Water the ferns".to_owned()]));
    let found = Arc::clone(&tasks);
    let form = "<form method=post><label>User <input name=u></label><label>Secret <input type=password name=p></label><button>Sign in</button></form>";
    Server::start()
        .route("/login", move |request| match request.body == format!("u=ada&p={PASSWORD}") {
            true => Reply::redirect("/").header("Set-Cookie", "sid=4f9c2b7d1e8a6c35"),
            false => Reply::html(form),
        })
        .route("/", |request| match request.header("cookie") {
            "" => Reply::redirect("/login"),
            _ => Reply::html(include_str!("ux/tasks.html")),
        })
        .route("/data/tasks", move |request| {
            let mut tasks = tasks.lock().unwrap();
            tasks.extend(serde_json::from_str::<String>(&request.body));
            Reply::json(json!(*tasks))
        })
        .route("/data/search", move |request| {
            Reply::json(
                found
                    .lock()
                    .unwrap()
                    .iter()
                    .filter(|task| task.contains(&request.query["q"]))
                    .cloned()
                    .collect::<Json>(),
            )
        })
        .route("/data/tags", |_| Reply::json("{}").status(500))
        .route("/data/settings", move |request| {
            let mut settings = settings.lock().unwrap();
            if let Ok(sent) = serde_json::from_str::<Json>(&request.body) {
                settings["display"] = sent["display"].clone();
            }
            Reply::json(&*settings)
        })
}

#[test]
#[ignore = "needs scripts/test-slow"]
fn slow_faults_next_to_the_task_are_handed_over_and_guesses_are_not() {
    let settings = Arc::new(Mutex::new(json!({"display": "Ada", "compact": false})));
    let server = task_app(Arc::clone(&settings));
    let (specs, remote) = (Specs::at(&server), Project::empty());
    let brief = format!(
        "## Persona\nA planner\n## Objectives\nadd a task\n\nSite: {}\nCredentials: $PLANNER\nUsername: ada",
        server.url
    );
    let steps = "steps:\n- {action: fill, target: Task, value: Buy milk}\n- {action: click, target: Add task}\n- {action: assert_text, expected: Buy milk}";
    let project = Project::empty()
        .file("visual-tests/_config.yaml", format!("base_url: {}\nstep_timeout: 2s", server.url))
        .file("brief/brief.md", brief)
        .file("brief/flow.yaml", steps)
        .file("e2e/suite-manifest.json", r#"{"tests": [{"file": "mine.spec.ts"}], "owner": "me"}"#)
        .env("PLANNER", PASSWORD)
        .committed();
    remote.git(&["init", "-q", "--bare"]);
    project.git(&["remote", "add", "origin", remote.path().to_str().unwrap()]);
    project.git(&["config", "user.name", "Grace"]);
    project.git(&["config", "user.email", "grace@example.test"]);
    let outcome = project.uiproof(&["--json", "ux", "brief", "--keep", "--push", "--on-bug", "cat >> handed"]).exits(1);
    let result = outcome.json();

    let failed = BTreeSet::from_iter(flows_by(&result, "fail"));
    let expected = ["\"Save\" behind \"New tag\" on /", "\"Export\" on /", "Change \"Compact rows\" on /#/settings"];
    assert_eq!(failed, expected.map(String::from).into(), "{}", outcome.output());
    let passed = flows_by(&result, "pass");
    assert_eq!(passed.len() + failed.len(), result["flows"].as_array().unwrap().len(), "{result:#}");
    assert!(
        ["outlasts a reload", "search"].iter().all(|part| passed.iter().any(|name| name.contains(part))),
        "{passed:?}"
    );
    assert!(result["set_aside"].to_string().contains("must start with V-"), "{result:#}");
    assert!(server.received("DELETE", "/data/tasks").is_empty() && server.received("GET", "/logout").is_empty());
    assert_eq!(settings.lock().unwrap()["display"], "Ada");
    let sent: Vec<_> = server.received("POST", "/data/tasks").into_iter().map(|request| request.body).collect();
    assert!(sent.contains(&"\"Buy milk\"".to_owned()) && BTreeSet::from_iter(&sent).len() == sent.len(), "{sent:?}");

    let bug = read(&project, &format!("{RUN}/bugs/bug-1.json"));
    let paths =
        |key: &str| bug[key].as_array().unwrap().iter().filter(|path| project.has(path.as_str().unwrap())).count();
    assert_eq!((paths("trace_paths"), paths("screenshot_paths")), (3, 3));
    assert_eq!(project.read("handed").matches("\"ux-flow-failure\"").count(), 3);
    assert!(project.files_holding(PASSWORD).is_empty() && !outcome.output().contains(PASSWORD));

    let manifest = read(&project, "e2e/suite-manifest.json");
    assert_eq!((&manifest["owner"], &manifest["tests"][1]["persona"]), (&json!("me"), &json!("planner")));
    assert_eq!(
        remote.git(&["for-each-ref", "--format=%(refname:short) %(authorname)"]),
        "architect-team/ux-test-planner Grace"
    );
    assert!(!project.git(&["show", "--name-only"]).contains(".zip"));
    project.uiproof(&["run", "outlasts"]).exits(0);

    specs.project.write("specs/literal.spec.ts", project.read(&format!("{RUN}/literal-flow.spec.ts")));
    specs.project.write("specs/bug.spec.ts", project.read(bug["playwright_spec_path"].as_str().unwrap()));
    let verdicts = specs.run(&[], &[("PLANNER", PASSWORD)]);
    assert!(verdicts["literal"] == "passed" && verdicts["bug"].starts_with("failed"), "{verdicts:?}");
}

/// A page that adds notes. `answer` may take a write over, given its number from 1.
fn note_site(answer: impl Fn(usize, &Request) -> Option<Reply> + Send + Sync + 'static) -> Server {
    let (notes, writes) = (Mutex::new(String::new()), AtomicUsize::new(0));
    Server::start().route("/", move |request| {
        if request.method == "GET" {
            let form = "<form method=post><label>Title <input name=title></label><button>Add note</button></form>";
            return Reply::html(&format!("{form}<ul>{}</ul>", notes.lock().unwrap()));
        }
        answer(writes.fetch_add(1, Ordering::SeqCst) + 1, request).unwrap_or_else(|| {
            *notes.lock().unwrap() += &format!("<li>{}", request.body["title=".len()..].replace('+', " "));
            Reply::redirect("/")
        })
    })
}

const TASK: [&str; 6] = ["--json", "ux", "--persona", "a planner", "--objectives", "add a note"];

#[test]
#[cfg_attr(not(unix), ignore = "it sends a signal")]
fn a_model_writes_the_flow_which_an_interrupted_run_goes_on_with() {
    let is_waiting = Arc::new(Mutex::new(false));
    let gate = Arc::clone(&is_waiting);
    let server = note_site(move |_, _| {
        eventually("the write may go on", || !*gate.lock().unwrap());
        None
    });
    let step = |action: &str, target: &str, value: &str| json!({"action": action, "target": target, "value": value});
    let add =
        |title: &str| vec![step("fill", "Title", title), step("click", "Add note", ""), step("assert_text", "", title)];
    let turns = [vec![step("fill", "Title", "${HOME}")], add("Milk {session_id}")].concat();
    let mut answers: Vec<_> =
        turns.into_iter().map(|step| json!({"status": "step", "step": step, "reason": ""})).collect();
    answers.push(json!({"status": "done"}));
    let twice = json!({"name": "Two in a row", "steps": ([add("A {session_id}"), add("B {session_id}")].concat())});
    answers.push(json!({"flows": [twice, {"name": "Wrong guess", "steps": [step("click", "Pin", "")]}]}));
    let asked = AtomicUsize::new(0);
    let model = Server::start().route("/v1/chat/completions", move |_| {
        let answer = answers.get(asked.fetch_add(1, Ordering::SeqCst)).cloned().unwrap_or(json!({"flows": []}));
        Reply::json(json!({"choices": [{"finish_reason": "stop", "message": {"content": answer.to_string()}}]}))
    });
    let judge = format!("judge: {{provider: openai, model: stand-in, base_url: '{}/v1'}}", model.url);
    let project = Project::empty()
        .file("visual-tests/_config.yaml", judge)
        .file("design.md", format!("## Dev Environment\nThe app runs on {}.", server.url));
    let args = [&TASK[..], &["--dev", "--max-flows", "3"]].concat();

    let planned = project.uiproof(&[&args[..], &["--proposal-first"]].concat()).exits(4).json();
    assert!(planned["set_aside"].to_string().contains("no control \\\"Pin\\\""), "{planned:#}");
    let plan = project.read(&format!("{RUN}/distilled-flows.json"));
    assert!(plan.contains("Milk {session_id}") && !plan.contains("HOME"));
    assert!(plan.contains("Two in a row"), "{plan}");

    let (calls, writes) = (model.received("POST", "/v1/chat/completions").len(), || server.received("POST", "/").len());
    let running = project.command(&args).spawn().unwrap();
    eventually("a flow has run", || project.has(&format!("{RUN}/executions/executor-1/flow-1.json")));
    *is_waiting.lock().unwrap() = true;
    signal(running.id() as i32, "INT");
    assert_eq!(finish(running).exits(130).json()["status"], "interrupted");
    *is_waiting.lock().unwrap() = false;

    let (first, before) = (project.read(&format!("{RUN}/executions/executor-1/flow-1.json")), writes());
    let result = project.uiproof(&args).exits(0).json();
    assert!(result["resumed"] == true && flows_by(&result, "pass").len() == 3 && writes() > before, "{result:#}");
    assert_eq!(project.read(&format!("{RUN}/executions/executor-1/flow-1.json")), first);
    assert_eq!(model.received("POST", "/v1/chat/completions").len(), calls);
}

#[test]
#[ignore = "needs scripts/test-servers"]
fn with_mailpit_a_flow_that_fails_once_is_flaky_and_subscribers_hear_of_it() {
    // The first two writes are the rehearsals.
    let server = note_site(|number, _| (number == 4).then(|| Reply::html("Busy").status(503)));
    let mailpit = Mailpit::start(&[]);
    let smtp = json!({"host": "127.0.0.1", "port": mailpit.smtp_port, "tls": "none"});
    let recipients = json!([{"email": "owner@example.test", "events": ["all"]}]);
    let notify = json!({"provider": "smtp", "from_address": "ci@example.test", "smtp": smtp, "recipients": recipients});
    let steps = "steps:\n- {action: fill, target: Title, value: Milk}\n- {action: press, key: Enter}\n- {action: assert_text, expected: Milk}";
    let project = Project::empty()
        .file(".architect-team-notify.json", notify.to_string())
        .file(
            ".architect-team/declared-gates.json",
            r#"[{"gate_id": "sign-off", "satisfied_at": "today", "evidence_path": "none.txt"}]"#,
        )
        .file("add.yaml", steps);
    let args = [&TASK[..], &["--site", &server.url, "--flow", "add.yaml", "--max-flows", "1"]].concat();
    let result = project.uiproof(&args).exits(1).json();

    assert_eq!(
        (&result["flows"][0]["consensus"], &result["flows"][0]["rounds"][1]),
        (&json!("flaky"), &json!(["pass", "pass", "pass"]))
    );
    let requirement = read(&project, result["bugs"][0]["requirement_path"].as_str().unwrap());
    assert!(
        requirement["flakiness"] == true && requirement["problem_summary"].to_string().contains("503"),
        "{requirement:#}"
    );
    assert!(project.has(&format!("{RUN}/executions/executor-2/flow-1-pass2.json")));
    assert!(result["questions"][0]["text"].as_str().unwrap().contains("sign-off"), "{result:#}");
    let subjects: Vec<_> = mailpit.messages().iter().map(|message| message["Subject"].to_string()).collect();
    let count = |part: &str| subjects.iter().filter(|subject| subject.contains(part)).count();
    let events = [
        "Started: Phase",
        "Finished: Phase",
        "Waiting for",
        "Heard back",
        "Run started",
        "Issue found",
        "Run finished",
    ];
    assert_eq!(events.map(count), [10, 10, 3, 3, 1, 1, 1], "{subjects:#?}");
}

#[test]
#[ignore = "needs scripts/test-slow"]
fn slow_a_list_that_fills_up_and_a_message_that_another_run_took_are_no_bugs() {
    let (notes, message) = (Arc::new(Mutex::new(Vec::new())), Arc::new(Mutex::new("")));
    let (listed, told) = (notes.clone(), message.clone());
    let form = "<a href=/notes>Notes</a><form method=post><label>Title <input name=title></label><button>Add note</button></form>";
    let server = Server::start()
        .page("/login", "<button onclick=\"document.cookie='in=1';location='/'\">Enter</button>")
        .route("/", move |request| {
            if request.method == "GET" {
                return Reply::html(form);
            }
            notes.lock().unwrap().push(request.body["title=".len()..].replace('+', " "));
            *message.lock().unwrap() = "Note saved";
            // The next page of the session gets the message, whoever asks for it.
            std::thread::sleep(std::time::Duration::from_millis(400));
            Reply::redirect("/done")
        })
        .route("/done", move |_| {
            Reply::html(&format!("<h1>Thanks</h1><p>{}", std::mem::take(&mut *told.lock().unwrap())))
        })
        .route("/notes", move |request| {
            let notes = listed.lock().unwrap();
            let (first, rest) = notes.split_at(notes.len().min(3));
            match request.query.contains_key("page") {
                true => Reply::html(&format!("<h1>Notes</h1><li>{}", rest.join("<li>"))),
                false if rest.is_empty() => Reply::html(&format!("<h1>Notes</h1><li>{}", first.join("<li>"))),
                false => Reply::html(&format!("<h1>Notes</h1><li>{}<p><a href=?page=2>Next</a>", first.join("<li>"))),
            }
        });
    let add = [
        "open, url: /",
        "fill, target: Title, value: Milk",
        "click, target: Add note",
        "assert_text, expected: Note saved",
    ];
    let project = Project::at(&server.url, "step_timeout: 1s")
        .flow("_shared/login", "", &["open, url: /login", "click, target: Enter", "assert_text, expected: Title"])
        .flow("add", "requires_auth: true", &add);
    let args = [&TASK[..], &["--site", &server.url, "--flow", "visual-tests/add.yaml"]].concat();
    let result = project.uiproof(&args).exits(0).json();
    assert_eq!(flows_by(&result, "inconclusive"), ["The new item shows on /notes"], "{result:#}");
}

#[test]
fn a_button_whose_write_is_not_served_or_that_tells_of_a_breakdown_does_not_pass() {
    let button =
        |name| format!("<section><button onclick=\"fetch('/{name}',{{method:'POST'}})\">{name}</button></section>");
    let sort =
        "<section><button onclick=\"s.textContent='Sorting went wrong'\">Sort</button><p id=s role=status></section>";
    let server = Server::start()
        .page("/", &format!("<h1>Notes</h1>{}{}{sort}", button("Recalculate"), button("Refresh")))
        .route("/Recalculate", |_| Reply::json("{}").status(405))
        .route("/Refresh", |_| Reply::json("{}"));
    let project =
        Project::at(&server.url, "step_timeout: 1s").flow("see", "", &["open, url: /", "assert_text, expected: Notes"]);
    let result = project.uiproof(&[&TASK[..], &["--dev", "--flow", "visual-tests/see.yaml"]].concat()).exits(1).json();
    assert_eq!(flows_by(&result, "fail"), ["\"Recalculate\" on /"], "{result:#}");
    assert_eq!(flows_by(&result, "inconclusive"), ["\"Sort\" on /"], "{result:#}");
    assert!(result["bugs"][0].to_string().contains("POST /Recalculate returned 405"), "{result:#}");
}

#[test]
#[ignore = "needs scripts/test-slow"]
fn slow_a_search_that_never_finds_anything_is_a_bug_and_not_flaky() {
    let notes = Mutex::new(Vec::new());
    // The list shows the item, and stays for a moment after the search was sent.
    let search = "<form onsubmit='setTimeout(() => this.submit(), 300); return false'>\
        <input type=search name=q aria-label='Search notes'></form>";
    let server = Server::start().route("/", move |request| {
        let mut notes = notes.lock().unwrap();
        notes.extend(request.body.strip_prefix("t=").map(|title| format!("<li>{}", title.replace('+', " "))));
        let list = if request.query.contains_key("q") { "Nothing found".to_owned() } else { notes.concat() };
        let add = "<form method=post action=/><label>Title <input name=t></label><button>Add note</button></form>";
        if request.body.is_empty() {
            Reply::html(&format!("<h1>Notes</h1>{search}<ul>{list}</ul>{add}"))
        } else {
            Reply::redirect("/")
        }
    });
    let flow = "steps: [{action: fill, target: Title, value: Milk}, {action: click, target: Add note}, {action: assert_text, expected: Milk}]";
    // `ux` leaves the config's mocks out. With this one, no note could be added.
    let config = "step_timeout: 1s\nmocks: [{url: /, method: POST, status: 500}]";
    let project = Project::at(&server.url, config).file("add.yaml", flow);
    let result = project.uiproof(&[&TASK[..], &["--dev", "--flow", "add.yaml"]].concat()).exits(1).json();
    assert_eq!(flows_by(&result, "fail"), ["The search on / finds the new item"], "{result:#}");
    assert!(result["final_statement"].as_str().unwrap().ends_with("1 bugs documented."), "{result:#}");
}

#[test]
fn unclear_input_is_asked_about_and_bad_input_is_refused() {
    let server = Server::start();
    let project = Project::empty()
        .file("a.yaml", "steps: [{action: open, url: /}]")
        .file("b.yaml", "steps: [{action: clik}]")
        .file("key.yaml", "mocks: [{url: /notes, status: 500}]\nsteps: [{action: open, url: /}]")
        .file("step.yaml", "steps:\n- {action: open, url: /}\n- {action: mock, url: /notes, json: []}")
        .file("off.yaml", "offline: true\nsteps: [{action: open, url: /}]");
    let ux = |more: &[&str]| project.uiproof(&[&TASK[1..], &["--site", &server.url], more].concat());
    ux(&[]).exits(4).says("what is the persona's primary task?");
    ux(&["--flow", "a.yaml", "--environment", "production"]).exits(4).says("add --yes");
    ux(&["--flow", "b.yaml"]).exits(3).says("b.yaml:1:");
    for (name, place) in [("key.yaml", "key.yaml:1:"), ("step.yaml", "step.yaml:3:"), ("off.yaml", "off.yaml:1:")] {
        ux(&["--flow", name]).exits(3).says("`ux` never mocks").says(place);
    }
    ux(&["--flow", "a.yaml", "--commit"]).exits(3).says("could not be committed");
    ux(&["--flow", "a.yaml", "--credentials", "NOT_SET"]).exits(3).says("NOT_SET is not set");
    assert!(!ux(&["--flow", "a.yaml", "--credentials", PASSWORD]).exits(3).output().contains(PASSWORD));
    ux(&["briefs/none"]).exits(3).says("no brief at briefs/none");
    project.uiproof(&["ux", "a planner adding a note"]).exits(3).says("--site URL or --dev");
    assert!(!project.has(".architect-team") && server.received("GET", "/").is_empty());
}

#[test]
#[ignore = "needs scripts/test-servers"]
fn with_mailpit_explorers_follow_mail_and_upload_and_a_missing_effect_is_a_gap() {
    let mailpit = Mailpit::start(&[]);
    let mailbox = mailpit.url.clone();
    let form = |fields: &str| format!("<a href=/>Notes</a> <a href=/team>Team</a><form method=post>{fields}</form>");
    let server = Server::start()
        .page("/", &form("<label>Sketch <input type=file name=a></label><button>Attach</button>"))
        .route("/team", move |request| {
            if let Some(to) = request.body.strip_prefix("email=") {
                let link = format!("<a href='http://{}/invitation/accept'>Accept</a>", request.header("host"));
                let to = json!([{"Email": to.replace("%40", "@")}]);
                let mail = json!({"From": {"Email": "app@example.test"}, "To": to, "HTML": link});
                Mailpit::call(&mailbox, "send", Some(&mail));
                return Reply::html("<h1>The invitation was sent</h1>");
            }
            let logo = "<form method=post action=/logo><label>Logo <input type=file name=l></label><button>Upload</button></form>";
            Reply::html(&(form("<label>Email <input type=email name=email></label><button>Invite</button>") + logo))
        })
        .route("/invitation/accept", |_| Reply::html("Oops").status(500))
        .route("/logo", |_| Reply::html("Oops").status(500));
    let flow = "steps: [{action: upload, target: Sketch, file: sketch.txt}, {action: click, target: Attach}]\n\
                expected_user_effects: [{kind: network_request, value: POST /sketches returned 2xx}]";
    let project = Project::at(&server.url, &format!("mailpit_url: {}\nstep_timeout: 1s", mailpit.url))
        .file("sketch.txt", "A teapot")
        .file("attach.yaml", flow);
    let args = [&TASK[..], &["--dev", "--flow", "attach.yaml", "--allow", "send", "--max-flows", "1"]].concat();
    let result = project.uiproof(&args).exits(1).json();

    let origin = |bug: &Json| {
        let requirement = read(&project, bug["requirement_path"].as_str().unwrap());
        format!("{} {}", requirement["origin"]["kind"].as_str().unwrap(), requirement["problem_summary"])
    };
    let bugs: Vec<_> = result["bugs"].as_array().unwrap().iter().map(origin).collect();
    let is_told = |kind: &str, part: &str| bugs.iter().any(|bug| bug.starts_with(kind) && bug.contains(part));
    assert!(is_told("flow-effect-gap", "/sketches") && is_told("ux-flow-failure", "/logo"), "{result:#}");
    assert!(is_told("ux-flow-failure", "/invitation/accept") && bugs.len() == 3, "{result:#}");

    let again = project.uiproof(&[&args[..], &["--proposal-first"]].concat()).exits(4).json();
    assert!(again["site_map"].as_str().unwrap().starts_with("cached") && again["resumed"] == false, "{again:#}");
}
