//! The figures of docs/accuracy.md, which has the command. They take minutes, so they are measured on request.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Instant;

use serde_json::Value as Json;

use crate::gitea::{PASSWORD, start_gitea_behind};
use crate::support::Project;

const FLOW: &str = "name: Open an issue
steps:
  - {action: open, url: /ada/teapot/issues/new}
  - {action: fill, target: Title, value: The spout drips}
  - {action: fill, target: Leave a comment, value: It leaves rings on the table.}
  - {action: click, target: Create Issue}
  - {action: assert_text, expected: The spout drips}";
/// What people make in Gitea. Each numbers its rows from 1.
const TABLES: [&str; 8] = ["user", "repository", "issue", "comment", "label", "milestone", "project", "release"];

/// Passes one request on to Gitea. A new label gets a 500, and a new milestone is acknowledged but dropped.
fn relay(mut client: TcpStream, upstream: &str) -> Option<()> {
    let mut reader = BufReader::new(client.try_clone().ok()?);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    let fault = match head.first()?.rsplit_once(' ')?.0 {
        "POST /ada/teapot/labels/new" => Some("500 Broken"),
        "POST /ada/teapot/milestones/new" => Some("303 Dropped\r\nLocation: /ada/teapot/milestones"),
        _ => None,
    };
    if let Some(fault) = fault {
        return write!(client, "HTTP/1.1 {fault}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n").ok();
    }
    let head: String =
        head.iter().filter(|line| !line.starts_with("Connection:")).map(|line| format!("{line}\r\n")).collect();
    let mut server = TcpStream::connect(upstream).ok()?;
    server.write_all(&[format!("{head}Connection: close\r\n\r\n").as_bytes(), &body].concat()).ok()?;
    std::io::copy(&mut server, &mut client).ok().map(drop)
}

/// Tests a fresh Gitea that has one repository, and gives the result.
#[allow(clippy::print_stdout, reason = "the figures are what it is run for")]
fn measure(has_faults: bool) -> Json {
    let project = Project::empty().file("issue.yaml", FLOW).env("GITEA_PASSWORD", PASSWORD);
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let front = has_faults.then(|| format!("http://{}", proxy.local_addr().unwrap()));
    let (_gitea, url, token) = start_gitea_behind(&project.path().join("gitea"), front.as_deref());
    let upstream = url.trim_start_matches("http://").to_owned();
    let repository = r#"{"name": "teapot", "auto_init": true}"#;
    let mut api = TcpStream::connect(&upstream).unwrap();
    let headers = format!(
        "Authorization: token {token}\r\nContent-Type: application/json\r\nContent-Length: {}",
        repository.len()
    );
    write!(api, "POST /api/v1/user/repos HTTP/1.0\r\n{headers}\r\n\r\n{repository}").unwrap();
    assert!(std::io::read_to_string(api).unwrap().contains(" 201 "));
    std::thread::spawn(move || {
        for (client, upstream) in proxy.incoming().flatten().zip(std::iter::repeat(upstream)) {
            std::thread::spawn(move || relay(client, &upstream));
        }
    });

    let task = ["--json", "ux", "a maintainer opening an issue", "--flow", "issue.yaml", "--username", "ada"];
    let started = Instant::now();
    let outcome =
        project.uiproof(&[&task[..], &["--credentials", "GITEA_PASSWORD", "--site", &front.unwrap_or(url)]].concat());
    let (seconds, result) = (started.elapsed().as_secs(), outcome.json());
    let flows = result["flows"].as_array().unwrap();
    let writing = flows.iter().filter(|flow| flow["writes"] == true).count();
    let lines = flows.iter().map(|flow| format!("{} {}\n", flow["consensus"], flow["name"])).collect::<String>();
    let figures = format!("{} flows, {writing} with a write, in {seconds} s", flows.len());
    println!("{}", outcome.stderr);
    println!("{lines}{figures}\nbugs: {:#}", result["bugs"]);
    assert!(flows.len() >= 15 && writing >= 5, "{}", outcome.output());
    let database = rusqlite::Connection::open(project.path().join("gitea/gitea.db")).unwrap();
    for table in TABLES {
        let query = format!(
            "select coalesce((select seq from sqlite_sequence where name = '{table}'), 0) - count(*) from \"{table}\""
        );
        assert_eq!(database.query_row(&query, [], |row| row.get::<_, i64>(0)).unwrap(), 0, "rows of {table} are gone");
    }
    assert!(project.files_holding(PASSWORD).is_empty());
    result
}

#[test]
#[ignore = "takes minutes"]
fn stock_gitea_has_no_bugs() {
    let result = measure(false);
    assert_eq!(result["status"], "pass", "{result:#}");
}

#[test]
#[ignore = "takes minutes"]
fn faults_behind_labels_and_milestones_are_reported() {
    let result = measure(true);
    let bugs: Vec<_> =
        result["bugs"].as_array().unwrap().iter().map(|bug| bug["literal_vs_actual"].to_string()).collect();
    let is_told = |part: &str| bugs.iter().any(|bug| bug.contains(part));
    assert!(bugs.len() == 2 && is_told("labels/new returned 500") && is_told("Create Milestone"), "{bugs:#?}");
}
