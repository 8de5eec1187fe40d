//! The npm package's launcher. `scripts/check-npm` tries the packed tarballs.

#![cfg(target_os = "linux")]

use std::io::Write;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value as Json;

use crate::support::{Outcome, Project, ROOT, Server, eventually, finish, processes_in, signal};

const LAUNCHER: &str = "node_modules/uiproof/bin/uiproof.js";

/// The folder of the binary's package, where only the launcher's own dependencies are.
fn platform_package() -> String {
    format!(
        "node_modules/uiproof/node_modules/uiproof-linux-{}",
        if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" }
    )
}

fn with_package(project: Project) -> Project {
    project.copy_from(&Path::new(ROOT).join("npm/uiproof"), "node_modules/uiproof");
    project.write(&format!("{}/package.json", platform_package()), r#"{"version": "0.0.0"}"#);
    symlink(project.command(&[]).get_program(), project.path().join(platform_package()).join("uiproof")).unwrap();
    let driver = "node_modules/playwright-core";
    symlink(Path::new(ROOT).join(driver), project.path().join(driver)).unwrap();
    project
}

fn launcher(project: &Project, args: &[&str]) -> Command {
    let mut node = Command::new("node");
    node.arg(LAUNCHER).args(args).current_dir(project.path()).env("UIPROOF_CACHE", project.path().join("cache"));
    node.env("npm_execpath", "npx").env_remove("GITHUB_ACTIONS");
    node.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    node
}

fn run(command: &mut Command) -> Outcome {
    command.output().unwrap().into()
}

#[test]
fn the_exit_code_passes_through_and_a_missing_binary_is_explained() {
    let project = with_package(Project::empty());
    run(&mut launcher(&project, &["run"])).exits(3).says("`npx uiproof init`");
    project.write(&format!("{}/package.json", platform_package()), r#"{"version": "9.9.9"}"#);
    run(&mut launcher(&project, &["run"])).exits(2).says("is at 9.9.9");
    std::fs::remove_dir_all(project.path().join(platform_package())).unwrap();
    let missing = run(&mut launcher(&project, &["run", "--json"])).exits(2).says("without --omit=optional");
    assert_eq!(missing.json()["exit_code"], 2);
    run(&mut launcher(&project, &["stop-hook"])).exits(1);
}

#[test]
fn an_agents_settings_start_the_server_from_any_folder() {
    let project = with_package(Project::empty());
    run(&mut launcher(&project, &["init", "--url", "http://localhost:9", "--max-pages", "0", "--agent"])).exits(0);
    let server = &serde_json::from_str::<Json>(&project.read(".mcp.json")).unwrap()["mcpServers"]["uiproof"];
    let mut command = Command::new(server["command"].as_str().unwrap());
    command.args(server["args"].as_array().unwrap().iter().flat_map(Json::as_str));
    command.current_dir(project.path().join("visual-tests")).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut server = command.spawn().unwrap();
    let hello = r#"{"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}"#;
    let request = format!(r#"{{"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {hello}}}"#);
    writeln!(server.stdin.as_ref().unwrap(), "{request}").unwrap();
    let answer = std::io::BufRead::lines(std::io::BufReader::new(server.stdout.take().unwrap())).next();
    assert!(answer.unwrap().unwrap().contains("serverInfo"));
    finish(server).exits(0);
}

#[test]
fn a_signal_to_the_launcher_ends_everything() {
    // Ctrl-C reaches the whole group, and so the binary twice.
    for (name, is_to_group, code) in [("INT", true, Some(130)), ("TERM", false, Some(130)), ("KILL", false, None)] {
        let config = "app: {start: 'env > seen; mv seen environment; sleep 600 # {port}'}";
        let project = Project::empty().file("visual-tests/_config.yaml", config);
        let project = with_package(project.flow("home", "", &["assert_text, expected: Welcome"]));
        let running = launcher(&project, &["run"]).process_group(0).spawn().unwrap();
        eventually("the app starts", || project.has("environment"));
        signal(running.id() as i32 * if is_to_group { -1 } else { 1 }, name);
        let outcome = finish(running);
        assert_eq!(outcome.code, code, "{name}: {}", outcome.output());
        assert_eq!(outcome.output().contains("interrupted"), code.is_some(), "{name}: {}", outcome.output());
        eventually("nothing is left", || processes_in(project.path()).is_empty());
        assert!(!project.read("environment").contains("UIPROOF_LAUNCHER"));
    }
}

#[test]
fn the_packages_driver_downloads_the_browser_and_a_failure_names_another_way() {
    let (project, mirror) = (with_package(Project::empty()), Server::start());
    let mut install = launcher(&project, &["install-browser"]);
    install
        .env("PLAYWRIGHT_DOWNLOAD_HOST", &mirror.url)
        .env("PLAYWRIGHT_BROWSERS_PATH", project.path().join("browsers"));
    run(install.env("no_proxy", "127.0.0.1")).exits(2).says("headless-shell-linux").says("code 404").says("apt-get");
    assert!(!project.has("cache"), "it has installed a driver of its own");
}
