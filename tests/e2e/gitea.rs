//! A real app: Gitea, with its API and its SQLite file as the ground truth.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::support::{Owned, Project, ROOT, eventually, free_port};

pub const PASSWORD: &str = "a long & odd pass+word";

/// A fresh Gitea in `home`, with the user `ada`. Gives its address and her API token.
fn start_gitea(home: &Path) -> (Owned, String, String) {
    start_gitea_behind(home, None)
}

/// The same, with the address of a `proxy` in its links.
pub fn start_gitea_behind(home: &Path, proxy: Option<&str>) -> (Owned, String, String) {
    let port = free_port();
    let root = proxy.map_or_else(|| format!("http://127.0.0.1:{port}"), str::to_owned);
    let settings = format!(
        "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\n[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = {root}/\n\
         DISABLE_SSH = true\nOFFLINE_MODE = true\n[database]\nDB_TYPE = sqlite3\nPATH = {}\n[security]\nINSTALL_LOCK = true\n\
         [cron.update_checker]\nENABLED = false\n",
        home.join("gitea.db").display()
    );
    std::fs::create_dir_all(home).unwrap();
    std::fs::write(home.join("app.ini"), settings).unwrap();
    let installed = Path::new(ROOT).join("target/tools/bin/gitea");
    let gitea = |args: &[&str]| {
        let mut command = Command::new(if installed.exists() { installed.as_path() } else { Path::new("gitea") });
        command
            .arg("--work-path")
            .arg(home)
            .arg("--config")
            .arg(home.join("app.ini"))
            .args(args)
            .env("HOME", home)
            .current_dir(home);
        command
    };
    let run = |args: &[&str]| {
        let output = gitea(args).output().expect("Gitea is not installed; scripts/test-servers installs it");
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    run(&["migrate"]);
    run(&[
        "admin",
        "user",
        "create",
        "--username=ada",
        "--email=ada@example.test",
        "--password",
        PASSWORD,
        "--must-change-password=false",
    ]);
    let token = run(&["admin", "user", "generate-access-token", "--username=ada", "--scopes=all", "--raw"]);
    let server = Owned(gitea(&["web"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    eventually("Gitea listens", || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
    (server, format!("http://127.0.0.1:{port}"), token.split_whitespace().last().unwrap().to_owned())
}

#[test]
#[ignore = "needs scripts/test-servers"]
fn with_gitea_a_user_signs_in_creates_a_repository_and_opens_an_issue() {
    let project = Project::empty();
    project.copy_from(&Path::new(ROOT).join("tests/gitea"), "");
    let (_gitea, url, token) = start_gitea(&project.path().join("gitea"));
    let project = project.env("GITEA_PASSWORD", PASSWORD).env("GITEA_TOKEN", &token);
    let outcome = project.uiproof(&["run", "--base-url", &url]).exits(1);

    for id in ["issue", "settings", "wrong-password"] {
        assert_eq!(project.result(id)["status"], "PASS", "{}", outcome.output());
    }
    let wrong = &project.result("wrong-count")["finding"];
    assert_eq!(
        (&wrong["rule"], &wrong["actual"], &wrong["location"]["line"]),
        (&"data-mismatch".into(), &"it has 1".into(), &12.into())
    );
    let database = rusqlite::Connection::open(project.path().join("gitea/gitea.db")).unwrap();
    let (title, closed): (String, bool) =
        database.query_row("select name, is_closed from issue", [], |row| Ok((row.get(0)?, row.get(1)?))).unwrap();
    assert!(title.starts_with("The spout drips") && closed);
    assert!(project.files_holding(PASSWORD).is_empty() && !outcome.output().contains(&token));
}

/// `scripts/judge-gitea` serves the model and runs this. It reports how the model does, and holds uiproof to its aim.
#[test]
#[ignore = "needs a vision model"]
fn a_real_model_passes_no_broken_screen_behind_uiproof() {
    let project = Project::empty();
    project.copy_from(&Path::new(ROOT).join("tests/gitea"), "");
    let (_gitea, url, token) = start_gitea(&project.path().join("gitea"));
    let project = project.env("GITEA_PASSWORD", PASSWORD).env("GITEA_TOKEN", &token);
    for args in [&["judge", "--flow", "milestone"][..], &["calibrate", "--faults", "1"]] {
        let mut command = project.command(&[args, &["--adapter", "vision", "--yes", "--base-url", &url]].concat());
        let status = command.stdout(Stdio::inherit()).stderr(Stdio::inherit()).status().unwrap();
        assert!(matches!(status.code(), Some(0 | 1 | 4)), "{status}");
    }
    let (results, kept) = (project.path().join("visual-tests/_results"), Path::new(ROOT).join("target/vision/results"));
    std::fs::remove_dir_all(&kept).ok();
    assert!(Command::new("cp").arg("-R").args([&results, &kept]).status().unwrap().success());

    let calibration = project.read("visual-tests/_results/calibration/calibration.json");
    let calibration: serde_json::Value = serde_json::from_str(&calibration).unwrap();
    let false_passes = &calibration["behind_uiproof"]["false_pass"];
    assert!(false_passes["of"].as_u64() >= Some(20) && false_passes["count"] == 0, "{false_passes}");
}
