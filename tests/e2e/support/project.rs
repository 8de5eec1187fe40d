use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use serde_json::Value as Json;

/// The `uiproof` binary that `cargo test` has built beside this test, or the one that `UIPROOF` names.
fn binary() -> &'static Path {
    static BINARY: LazyLock<PathBuf> = LazyLock::new(|| {
        let deps = std::env::current_exe().unwrap();
        let binary = deps.ancestors().nth(2).unwrap().join(format!("uiproof{}", std::env::consts::EXE_SUFFIX));
        let binary = std::env::var_os("UIPROOF").map_or(binary, |named| Path::new(super::ROOT).join(named));
        assert!(binary.exists(), "{} is missing: run `cargo build` first", binary.display());
        binary
    });
    &BINARY
}

/// A project in a folder of its own, which goes with it.
pub struct Project {
    dir: tempfile::TempDir,
    env: Vec<(String, String)>,
}

impl Project {
    pub fn empty() -> Self {
        Self { dir: tempfile::Builder::new().prefix("project-").tempdir().unwrap(), env: Vec::new() }
    }

    /// A suite for the app at `url`. `config` adds lines to its `_config.yaml`.
    pub fn at(url: &str, config: &str) -> Self {
        Self::empty().file("visual-tests/_config.yaml", format!("base_url: {url}\n{config}"))
    }

    pub fn file(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(name, content);
        self
    }

    /// Adds a flow from its top-level keys, and its steps as the insides of YAML flow mappings.
    pub fn flow(self, id: &str, keys: &str, steps: &[&str]) -> Self {
        let steps: String = steps.iter().map(|step| format!("  - {{action: {step}}}\n")).collect();
        self.file(&format!("visual-tests/{id}.yaml"), format!("steps:\n{steps}{keys}\n"))
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn path(&self) -> &Path {
        self.dir.path()
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Copies the files below `source` into the folder `to`.
    pub fn copy_from(&self, source: &Path, to: &str) {
        for file in walkdir::WalkDir::new(source).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
            let name = Path::new(to).join(file.path().strip_prefix(source).unwrap());
            self.write(name.to_str().unwrap(), fs::read(file.path()).unwrap());
        }
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path().join(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn has(&self, name: &str) -> bool {
        self.path().join(name).exists()
    }

    pub fn git(&self, args: &[&str]) -> String {
        let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.test", "-c", "commit.gpgsign=false"];
        let output = Command::new("git").args(identity).args(args).current_dir(self.path()).output().unwrap();
        assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    /// Makes it a git repository on `main`, with all its files committed.
    pub fn committed(self) -> Self {
        for args in [&["init", "-qb", "main"][..], &["add", "-A"], &["commit", "-qm", "Start"]] {
            self.git(args);
        }
        self
    }

    pub fn command(&self, args: &[&str]) -> Command {
        self.command_through(&[], args)
    }

    /// `wrapper` is a program with its first arguments, such as `nohup`, that runs the binary in its own place.
    pub fn command_through(&self, wrapper: &[&str], args: &[&str]) -> Command {
        let mut words = wrapper.iter().map(Path::new).chain([binary()]);
        let mut command = Command::new(words.next().unwrap());
        command.args(words);
        command.env_remove("GITHUB_ACTIONS").env_remove("GITHUB_BASE_REF").env_remove("UIPROOF_LOG");
        command.args(args).current_dir(self.path()).envs(self.env.iter().cloned());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn uiproof(&self, args: &[&str]) -> Outcome {
        self.command(args).output().unwrap().into()
    }

    /// `visual-results.json` of the latest run.
    pub fn results(&self) -> Json {
        serde_json::from_str(&self.read("visual-tests/_results/visual-results.json")).unwrap()
    }

    /// One flow's entry in it.
    pub fn result(&self, id: &str) -> Json {
        let results = self.results();
        let found = results["tests"].as_array().unwrap().iter().find(|test| test["id"] == id);
        found.unwrap_or_else(|| panic!("no result for {id}")).clone()
    }

    /// The files that hold `text`. The members of an archive count as files below it.
    pub fn files_holding(&self, text: &str) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for path in walkdir::WalkDir::new(self.path()).into_iter().map(|entry| entry.unwrap().into_path()) {
            if path.extension().is_some_and(|suffix| suffix == "zip") {
                let mut archive = zip::ZipArchive::new(fs::File::open(&path).unwrap()).unwrap();
                for index in 0..archive.len() {
                    let (mut member, mut bytes) = (archive.by_index(index).unwrap(), Vec::new());
                    member.read_to_end(&mut bytes).unwrap();
                    files.push((path.join(member.enclosed_name().unwrap()), bytes));
                }
            } else if path.is_file() {
                files.push((path.clone(), fs::read(path).unwrap()));
            }
        }
        files
            .into_iter()
            .filter(|(_, bytes)| String::from_utf8_lossy(bytes).contains(text))
            .map(|file| file.0)
            .collect()
    }
}

/// How a command ended.
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Outcome {
    pub fn output(&self) -> String {
        format!("{}{}", self.stderr, self.stdout)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.output());
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.output().contains(text), "`{text}` is not in:\n{}", self.output());
        self
    }

    /// The one document that `--json` prints.
    #[track_caller]
    pub fn json(&self) -> Json {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in:\n{}", self.output()))
    }
}
