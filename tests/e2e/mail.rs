//! The `mail` step on a real Mailpit, in uiproof and in exported specs.

use serde_json::json;
use uiproof_core::export::playwright_spec;
use uiproof_core::flow::{self, NoIncludes};
use uiproof_core::input::Source;
use uiproof_core::project::config::Config;

use crate::export::Specs;
use crate::support::{Mailpit, Project, Reply, Server, free_port};

const TOKEN: &str = "9f8e7d6c5b4a39281706";

/// `/ask?to=NAME` mails a code and links to NAME; `mute` gets nothing, and `broken` a link that leads nowhere.
fn site(mailpit: &Mailpit) -> Server {
    let mailbox = mailpit.url.clone();
    let ask = move |request: &crate::support::Request| {
        let (to, site) = (&request.query["to"], format!("http://{}", request.header("host")));
        let help = if to == "broken" { "gone" } else { "" };
        let html = format!(
            "<p>Your code is <b>481516</b>.<p><a href='{site}/reset-password?a=1&amp;t={TOKEN}'>Choose a new one</a>
             <p><a href='{site}/{help}'>Help</a> <a href='{site}/api/unsubscribe'>Stop</a> © 2026"
        );
        let mail = json!({"From": {"Email": "app@example.test"}, "To": [{"Email": format!("{to}@example.test")}],
            "Subject": "Reset your password", "HTML": html});
        if to != "mute" {
            Mailpit::call(&mailbox, "send", Some(&mail));
        }
        Reply::html("<h1>Check your mail</h1>")
    };
    let form =
        "<label>Code <input oninput=\"out.textContent = value == 481516 ? 'Accepted' : 'No'\"></label><p id=out>";
    Server::start().route("/ask", ask).route("/reset-password", move |request| match request.query.get("t") {
        Some(token) if token == TOKEN => Reply::html(form),
        _ => Reply::html("No").status(400),
    })
}

#[test]
#[ignore = "needs scripts/test-servers"]
fn with_mailpit_a_flow_follows_the_link_and_types_the_code_of_its_own_mail() {
    let mailpit = Mailpit::start(&[]);
    let (site, config) = (site(&mailpit), format!("mailpit_url: {}", mailpit.url));
    let old = json!({"From": {"Email": "app@example.test"}, "To": [{"Email": "mute@example.test"}], "Text": "Old"});
    Mailpit::call(&mailpit.url, "send", Some(&old));
    let sound = [
        "open, url: '/ask?to=ada%2Bx'",
        "mail, to: Ada+x@example.test, subject: reset, contains: your code, follow: [all, reset], code: true",
        "open, url: '{mail.link}'",
        "fill, target: Code, value: '{mail.code}'",
        "assert_text, expected: Accepted",
    ];
    let twice = ["open, url: '/ask?to=bo'", "mail, to: bo@example.test", "mail, to: bo@example.test, timeout: 300ms"];
    let project = Project::at(&site.url, &config)
        .flow("sound", "effects: [{kind: network_request, value: email captured by Mailpit}]", &sound)
        .flow("mute", "", &["open, url: '/ask?to=mute'", "mail, to: mute@example.test, timeout: 300ms"])
        .flow("twice", "", &twice)
        .flow("broken", "", &["open, url: '/ask?to=broken'", "mail, to: broken@example.test, follow: all"]);
    let outcome = project.uiproof(&["run"]).exits(1).says("from before this flow");
    let rules = ["sound", "mute", "twice", "broken"].map(|id| project.result(id)["finding"]["rule"].clone());
    assert_eq!(json!(rules), json!([null, "check-failed", "check-failed", "error-page"]), "{}", outcome.output());
    assert!(project.read("visual-tests/_results/evidence/sound/mail-step-2.json").contains("password-reset"));
    assert!(project.files_holding(TOKEN).is_empty() && !outcome.output().contains(TOKEN));

    let mut specs = Specs::at(&site);
    specs.options.config = Config::parse(&Source::new("_config.yaml", &config)).value.unwrap();
    for id in ["sound", "mute"] {
        let source = Source::new(id, &project.read(&format!("visual-tests/{id}.yaml")));
        let flow = flow::parse(id, &source, &specs.options.config, &NoIncludes).value.unwrap();
        specs.project.write(&format!("specs/{id}.spec.ts"), playwright_spec(&flow, &specs.options).text);
    }
    let verdicts = specs.run(&[], &[]);
    assert!(verdicts["sound"] == "passed" && verdicts["mute"].contains("the mail did not arrive"), "{verdicts:?}");
    assert!(site.received("GET", "/api/unsubscribe").is_empty());

    let down = format!("base_url: {}\nmailpit_url: http://me:hunter2@127.0.0.1:{}", site.url, free_port());
    project.write("visual-tests/_config.yaml", down);
    assert!(!project.uiproof(&["run", "mute"]).exits(2).says("mailbox-failed").output().contains("hunter2"));
}
