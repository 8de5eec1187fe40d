//! Mail about runs: SMTP on a real Mailpit, and SendGrid on a stand-in for its API.

use std::process::Command;

use serde_json::{Value as Json, json};

use crate::support::{Mailpit, Project, Reply, Server, free_port};

const CONFIG: &str = ".architect-team-notify.json";

fn config(provider: &str, section: Json) -> String {
    let recipients = json!([
        {"email": "gone@elsewhere.test", "events": ["deploy"]},
        {"email": "all@example.test", "events": ["all"]},
        {"email": "ops@example.test", "events": ["deploy"]},
    ]);
    let sender = "Zoë, \"CI\"\r\nBcc: spy@example.test";
    json!({"provider": provider, provider: section, "from_address": "ci@example.test", "from_name": sender, "recipients": recipients})
        .to_string()
}

fn plain(port: u16) -> String {
    config("smtp", json!({"host": "127.0.0.1", "port": port, "tls": "none"}))
}

fn addressees(message: &Json) -> Vec<&str> {
    let all = ["To", "Cc", "Bcc"].into_iter().filter_map(|header| message[header].as_array()).flatten();
    all.map(|to| to["Address"].as_str().unwrap()).collect()
}

#[test]
#[ignore = "needs scripts/test-servers"]
fn with_mailpit_subscribers_get_the_news_as_text_and_without_secrets() {
    let mailpit = Mailpit::start(&["--smtp-allowed-recipients=@example.test$"]);
    let project = Project::at("http://shop.test", "credentials: {password: hunter2-hunter2}")
        .file(CONFIG, plain(mailpit.smtp_port))
        .file("plan.md", "# Plan\n.\nSign in with hunter2-hunter2\n");
    let summary = "Café is lost\r\nBcc: spy@example.test";
    let flags = ["--summary", summary, "--details", "- one", "--plan-file", "plan.md", "--plan-file", "none.md"];
    let args = [&["notify", "issue_discovered", "--project", "Shop"], &flags[..]].concat();
    project.uiproof(&args).exits(0).says("sent issue_discovered to all@example.test").says("none.md cannot be read");
    let deployed = project.uiproof(&["notify", "deploy", "--json"]).exits(0).says("refused the mail to gone@");
    assert_eq!(deployed.json()["sent_to"], json!(["all@example.test", "ops@example.test"]));

    let messages = mailpit.messages();
    let to: Vec<_> = messages.iter().map(addressees).collect();
    assert_eq!(to, [["all@example.test"], ["all@example.test"], ["ops@example.test"]]);
    assert_eq!(messages[0]["Subject"], "[Shop] Issue found: Café is lost Bcc: spy@example.test");
    assert_eq!(messages[0]["From"]["Address"], "ci@example.test");
    let text = messages[0]["Text"].as_str().unwrap();
    assert!(text.contains("- one") && text.contains("# Plan\r\n.\r\nSign in with [password]"), "{text}");
}

#[test]
#[ignore = "needs scripts/test-servers"]
fn with_mailpit_a_password_goes_only_to_a_server_whose_certificate_holds() {
    let project = Project::empty().file("accounts", "ci@example.test:open-sesame\n").env("SMTP_PW", "open-sesame");
    let subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"];
    let key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", "key", "-out", "cert"];
    let mut openssl = Command::new("openssl");
    openssl.args(["req", "-x509", "-addext", "basicConstraints=critical,CA:FALSE"]).args(subject).args(key);
    assert!(openssl.current_dir(project.path()).output().unwrap().status.success());
    let flag = |flag: &str, file: &str| format!("--smtp-{flag}={}", project.path().join(file).display());
    let flags = [flag("tls-cert", "cert"), flag("tls-key", "key"), flag("auth-file", "accounts")];
    for tls in ["starttls", "tls"] {
        let mailpit = Mailpit::start(&[&flags[0], &flags[1], &flags[2], &format!("--smtp-require-{tls}")]);
        let section = json!({"host": "127.0.0.1", "port": mailpit.smtp_port, "tls": tls, "password_env": "SMTP_PW"});
        project.write(CONFIG, config("smtp", section));
        project.uiproof(&["notify", "heartbeat"]).exits(0).says("certificate");
        let trusting = |password: &str| -> crate::support::Outcome {
            let mut command = project.command(&["notify", "heartbeat"]);
            command.env("SSL_CERT_FILE", "cert").env("SMTP_PW", password).output().unwrap().into()
        };
        trusting("").exits(0).says("SMTP_PW is not set");
        trusting("wrong one").exits(0).says("535");
        assert!(mailpit.messages().is_empty());
        trusting("open-sesame").exits(0).says("sent heartbeat");
        assert_eq!(mailpit.messages().len(), 1);
    }
}

#[test]
fn sendgrid_gets_the_request_that_its_api_asks_for() {
    let api = Server::start().route("/v3/mail/send", |request| match request.header("authorization") {
        "Bearer SG.right" => Reply::new(202, "text/plain", ""),
        other => {
            Reply::json(json!({"errors": [{"field": null, "message": format!("{other} is revoked")}]})).status(401)
        }
    });
    let project = Project::empty().file(CONFIG, config("sendgrid", json!({"api_key_env": "KEY", "base_url": api.url})));
    let project = project.env("KEY", "SG.wrong");
    project.uiproof(&["notify", "git_commit"]).exits(0).says("401 Unauthorized: Bearer [secret] is revoked");
    let args = ["notify", "git_commit", "--project", "Shop", "--commit", "abc123", "--details", "Drop SG.right"];
    project.env("KEY", "SG.right").uiproof(&args).exits(0).says("sent git_commit");
    let request = api.received("POST", "/v3/mail/send").remove(1);
    assert_eq!(request.header("content-type"), "application/json");
    insta::assert_snapshot!(format!("{:#}", request.body.parse::<Json>().unwrap()));
}

#[test]
fn nothing_makes_notify_fail() {
    let project = Project::empty();
    assert_eq!(project.uiproof(&["notify", "deploy"]).exits(0).output(), "");
    project.uiproof(&["notify", "deplyo"]).exits(0).says("did you mean `deploy`?");
    project.uiproof(&["-C", "nowhere", "notify", "deploy", "--bogus"]).exits(0).says("--bogus");
    project.uiproof(&["notify", "deploy", "--config", "none.json"]).exits(0).says("none.json cannot be read");
    project.write(CONFIG, "{\n  \"provider\": gmail\n}");
    project.uiproof(&["notify", "deploy"]).exits(0).says(".architect-team-notify.json:2:");
    project.uiproof(&["validate", CONFIG]).exits(3).says("not valid JSON");
    project.write(CONFIG, plain(free_port()));
    project.uiproof(&["notify", "deploy"]).exits(0).says("Connection refused");
}

#[test]
#[ignore = "needs scripts/test-servers"]
fn with_mailpit_run_and_verify_tell_their_start_and_end_and_outlast_a_silent_server() {
    let (mailpit, site) = (Mailpit::start(&[]), Server::start());
    let project = Project::at(&site.url, "step_timeout: 300ms").file(CONFIG, plain(mailpit.smtp_port));
    let project = project.flow("home", "", &["assert_text, expected: '${WORD}'"]).env("WORD", "swordfish");
    project.uiproof(&["run"]).exits(1);
    project.uiproof(&["verify", "--changed", "README.md"]).exits(0);
    let messages = mailpit.messages();
    let subjects = messages.iter().map(|message| message["Subject"].as_str().unwrap().split_once("] ").unwrap().1);
    let starts =
        ["Run started: 1 of 1 flow", "Run finished: FAIL, 0 of 1", "Run started: verifying 1", "Run finished: not-"];
    assert!(
        subjects.clone().count() == 4 && subjects.zip(starts).all(|(is, start)| is.starts_with(start)),
        "{messages:#?}"
    );
    let text = messages[1]["Text"].as_str().unwrap();
    assert!(text.contains("visual-tests/home.yaml:2") && !text.contains("swordfish"), "{text}");

    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    project.write(CONFIG, plain(silent.local_addr().unwrap().port()));
    project.uiproof(&["verify", "--changed", "README.md"]).exits(0).says("warning: mail was not sent");
}
