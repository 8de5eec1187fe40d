//! The manual: its commands parse, its YAML is valid, its sessions are real, and its links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Project, ROOT};

struct Page {
    path: PathBuf,
    text: String,
}

fn pages() -> Vec<Page> {
    let docs = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let others = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "crates/engine/agent/SKILL.md"];
    let others = others.map(|name| Path::new(ROOT).join(name));
    let paths = docs.chain(others).filter(|path| path.extension().is_some_and(|suffix| suffix == "md"));
    paths.map(|path| Page { text: fs::read_to_string(&path).unwrap(), path }).collect()
}

impl Page {
    /// The language and the text of each fenced block.
    fn blocks(&self) -> impl Iterator<Item = (&str, &str)> {
        self.text.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
    }

    fn prose(&self) -> String {
        self.text.split("```").step_by(2).collect()
    }

    fn name(&self) -> &str {
        self.path.file_name().unwrap().to_str().unwrap()
    }
}

/// The words of a shell command, up to its comment or its first operator.
fn words(command: &str) -> Vec<String> {
    let (mut words, mut quote) = (vec![String::new()], None);
    for c in command.chars() {
        match (c, quote) {
            ('\'' | '"', None) => quote = Some(c),
            (_, Some(open)) if c == open => quote = None,
            ('#' | '|' | '>' | '<' | '&', None) => break,
            (' ', None) => words.push(String::new()),
            _ => words.last_mut().unwrap().push(c),
        }
    }
    words.into_iter().filter(|word| !word.is_empty()).collect()
}

#[test]
fn every_command_in_the_manual_parses_and_every_command_is_in_it() {
    let (project, mut count) = (Project::empty(), 0);
    for page in pages() {
        let shell = page.blocks().filter(|(language, _)| ["sh", "console"].contains(language));
        for line in shell.flat_map(|(_, text)| text.lines()) {
            let typed = line.trim_start_matches("$ ").trim_start_matches("npx ");
            let Some(command) = typed.strip_prefix("uiproof ") else { continue };
            // What stands before `--help` is parsed, and nothing is carried out.
            let words = words(command);
            let outcome = project.uiproof(&words.iter().map(String::as_str).chain(["--help"]).collect::<Vec<_>>());
            assert!(outcome.stdout.contains("Usage:"), "{}: {line}\n{}", page.name(), outcome.output());
            count += 1;
        }
    }
    assert!(count > 30, "only {count} commands were found");

    let (help, manual) =
        (project.uiproof(&["--help"]).stdout, fs::read_to_string(format!("{ROOT}/docs/commands.md")).unwrap());
    let listed = help.split("Commands:\n").nth(1).unwrap().lines().map_while(|line| line.split_whitespace().next());
    for command in listed.filter(|command| *command != "help") {
        assert!(manual.contains(&format!("`{command}`")), "commands.md lacks `{command}`");
        project.uiproof(&[command, "--help"]).says("Example");
    }
}

/// Holds one YAML example to the command that reads such a file.
fn check_yaml(page: &Page, text: &str) {
    let config =
        "base_url: http://localhost\nmailpit_url: http://localhost\ncredentials: {username: ada, password: a-password}";
    let project = Project::empty().file("visual-tests/_config.yaml", config).flow(
        "rooms/import",
        "",
        &["llm-check, criteria: A room shows"],
    );
    let has = |keys: &[&str]| text.lines().any(|line| keys.iter().any(|key| line.starts_with(key)));
    let (file, text, command) = if has(&["reach:"]) {
        ("visual-tests/_adapters/it.yaml", text.to_owned(), "judge --adapter it --flow room-import --dry-run")
    } else if has(&["steps:", "stages:", "assertions:", "<probe-spec>"]) {
        ("it.yaml", text.to_owned(), "validate it.yaml")
    } else if has(&["- "]) {
        ("it.yaml", format!("steps:\n{text}"), "validate it.yaml")
    } else {
        ("visual-tests/_config.yaml", text.to_owned(), "validate")
    };
    project.write(file, &text);
    let result = project.uiproof(&command.split(' ').chain(["--json"]).collect::<Vec<_>>()).json();
    // An example may leave the app's address and the environment to its reader.
    let is_open = |message: &str| message.contains("environment variable") || message.contains("where the app is");
    let wrong =
        result["problems"].as_array().into_iter().flatten().find(|problem| !is_open(&problem["message"].to_string()));
    assert!(wrong.is_none(), "{}:\n{text}\n{wrong:#?}", page.name());
}

#[test]
fn every_flow_config_and_spec_in_the_manual_is_valid() {
    for page in pages() {
        // actionlint checks the workflow.
        for (_, text) in page.blocks().filter(|(language, text)| *language == "yaml" && !text.contains("\njobs:")) {
            let indent = text.len() - text.trim_start_matches(' ').len();
            let lines = text.lines().map(|line| format!("{}\n", line.get(indent..).unwrap_or_default()));
            if text.lines().next().is_some_and(|first| first.ends_with("one of:")) {
                lines.for_each(|line| check_yaml(&page, &line));
            } else {
                check_yaml(&page, &lines.collect::<String>());
            }
        }
    }
}

#[test]
fn the_sessions_of_the_readme_and_the_page_on_flows_happen_on_the_demo_shop() {
    let shop = uiproof::Demo::start().unwrap();
    let (project, mut sessions) = (Project::at(shop.url(), "step_timeout: 2s"), 0);
    for page in pages().iter().filter(|page| ["README.md", "flows.md"].contains(&page.name())) {
        for (language, text) in page.blocks() {
            let (first, rest) = text.split_once('\n').unwrap();
            match (language, first.strip_prefix("# "), first.strip_prefix("$ uiproof ")) {
                ("yaml", Some(file), _) => project.write(file, text),
                ("console", _, Some(command)) => {
                    let edited = (command == "verify").then(|| uiproof::Demo::broken_edit(project.path()).unwrap());
                    let command = if edited.is_some() { "-C change verify" } else { command };
                    let printed =
                        project.uiproof(&words(command).iter().map(String::as_str).collect::<Vec<_>>()).output();
                    // The manual may leave lines out, and the end of a line after an ellipsis.
                    let mut lines = printed.lines();
                    for shown in rest.lines() {
                        let is_it =
                            |line: &str| shown.strip_suffix('…').map_or(line == shown, |start| line.starts_with(start));
                        assert!(
                            lines.any(is_it),
                            "{} shows\n{shown}\nbut uiproof {command} prints\n{printed}",
                            page.name()
                        );
                    }
                    sessions += 1;
                }
                _ => {}
            }
        }
    }
    assert_eq!(sessions, 3);
}

#[test]
fn links_lead_to_files_and_headings_and_the_readme_lists_each_page() {
    let (pages, mut broken) = (pages(), Vec::new());
    let anchor = |heading: &str| {
        let kept = heading.trim_start_matches('#').trim().to_lowercase();
        kept.replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "").replace(' ', "-")
    };
    for page in &pages {
        for link in page.prose().split("](").skip(1).map(|rest| rest.split(')').next().unwrap()) {
            let (file, fragment) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            let has_heading = || {
                fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == fragment)
            };
            let leads_somewhere = link.contains("://") || target.exists() && (fragment.is_empty() || has_heading());
            broken.extend((!leads_somewhere).then(|| format!("{}: {link}", page.name())));
        }
    }
    let readme = &pages.iter().find(|page| page.name() == "README.md").unwrap().text;
    let of_docs = pages.iter().filter(|page| page.path.starts_with(Path::new(ROOT).join("docs")));
    broken.extend(
        of_docs
            .filter(|page| !readme.contains(&format!("(docs/{})", page.name())))
            .map(|page| format!("unlisted: {}", page.name())),
    );
    assert_eq!(broken, [""; 0]);
}

#[test]
fn the_library_page_shows_the_example_as_it_is() {
    let page = pages().into_iter().find(|page| page.name() == "library.md").unwrap();
    let (_, shown) = page.blocks().find(|(language, _)| *language == "rust").unwrap();
    assert!(fs::read_to_string(format!("{ROOT}/examples/web_app/main.rs")).unwrap().contains(shown));
}
