//! Observes which probes fire in an app's Node and Python processes.
//!
//! The scripts in `server/` are loaded into those processes, and talk to us through the files of one temporary folder.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use uiproof_core::lock::locked;

use crate::process::{Launch, Process, platform};
use crate::session::Rewriter;

/// A probe in a loop is logged at most this often.
const REPEAT: Duration = Duration::from_millis(10);
/// How often we look for a script that a Node process waits with.
const POLL: Duration = Duration::from_millis(4);

/// What the servers of an app are to watch. Paths are canonical.
#[derive(Debug, Default, Serialize)]
pub struct ServerPlan {
    /// The global function that a probe in JavaScript calls.
    pub function: &'static str,
    /// The changed files that a script may hold.
    pub scripts: Vec<PathBuf>,
    /// The changed Python files, with the places of their probes.
    pub modules: BTreeMap<PathBuf, Json>,
    /// The changed templates, with the places of their probes from the last to the first.
    pub templates: BTreeMap<PathBuf, Json>,
}

/// What a process of the app has logged.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ServerEvent {
    /// It has loaded a Python file or a template of the plan.
    Loaded {
        /// As in the plan.
        path: PathBuf,
        /// The probes of a template that it has put in.
        placed: Vec<u64>,
    },
    /// This probe has fired.
    Ran(u64),
}

#[derive(Deserialize)]
struct Question {
    address: String,
    text: String,
    map: Option<String>,
}

/// The observer of one app's servers. Dropping it removes its folder, and so does our own end, however it comes.
pub struct ServerProbes {
    folder: PathBuf,
    /// With the start of a line that is still being written.
    events: Mutex<(File, Vec<u8>)>,
    /// Its guardian owns the folder.
    _keeper: Process,
}

impl ServerProbes {
    /// `rewriter` puts the probes into the scripts that Node loads.
    pub fn start(plan: &ServerPlan, rewriter: Arc<dyn Rewriter>) -> io::Result<Self> {
        let scratch = tempfile::Builder::new().prefix("uiproof-").tempdir()?;
        let folder = scratch.path().to_owned();
        let keeper =
            Launch { argv: platform::shell(":"), scratch: Some(folder.clone()), ..Launch::default() }.spawn()?;
        drop(scratch.keep());
        let mut plan = json!(plan);
        plan["repeatMs"] = json!(REPEAT.as_millis());
        fs::write(folder.join("plan.json"), plan.to_string())?;
        fs::write(folder.join("node.cjs"), include_str!("../../server/node.cjs"))?;
        fs::write(folder.join("sitecustomize.py"), include_str!("../../server/sitecustomize.py"))?;
        fs::write(folder.join("events"), "")?;
        fs::create_dir(folder.join("questions"))?;
        let events = Mutex::new((File::open(folder.join("events"))?, Vec::new()));
        let asked_in = folder.clone();
        std::thread::spawn(move || answer_questions(&asked_in, &*rewriter));
        Ok(Self { folder, events, _keeper: keeper })
    }

    /// The script that a Node process must load first.
    pub fn node_script(&self) -> PathBuf {
        self.folder.join("node.cjs")
    }

    /// The variables to start the app with. They keep the values that the user has set.
    pub fn env(&self) -> Vec<(String, String)> {
        let own = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        let node = format!("--require {} {}", json!(self.node_script()), own("NODE_OPTIONS").unwrap_or_default());
        let python = own("PYTHONPATH").unwrap_or_default();
        let python = std::env::split_paths(&python).filter(|_| !python.is_empty());
        let python = std::env::join_paths([self.folder.clone()].into_iter().chain(python)).unwrap_or_default();
        vec![("NODE_OPTIONS".into(), node.trim_end().into()), ("PYTHONPATH".into(), python.to_string_lossy().into())]
    }

    /// What has been logged since the last call.
    pub fn take_events(&self) -> Vec<ServerEvent> {
        let (file, unread) = &mut *locked(&self.events);
        file.read_to_end(unread).ok();
        let whole = unread.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
        let lines: Vec<_> = unread.drain(..whole).collect();
        lines.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
    }
}

/// Until the folder is gone. An empty answer leaves the script as it is.
fn answer_questions(folder: &Path, rewriter: &dyn Rewriter) {
    while let Ok(questions) = fs::read_dir(folder.join("questions")) {
        for file in questions.flatten().map(|entry| entry.path()) {
            let question = fs::read(&file).ok().and_then(|bytes| serde_json::from_slice::<Question>(&bytes).ok());
            let answer = question.and_then(|it| rewriter.script(&it.address, &it.text, it.map.as_deref()));
            let answered = folder.join(file.file_name().unwrap_or_default()).with_extension("answer");
            fs::write(&file, answer.unwrap_or_default()).and_then(|()| fs::rename(&file, answered)).ok();
        }
        std::thread::sleep(POLL);
    }
}
