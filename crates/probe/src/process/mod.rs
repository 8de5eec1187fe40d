//! Processes that never outlive us.

pub(crate) mod platform;
pub(crate) mod shell;

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{ChildStdin, ChildStdout};
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::prelude::*;

/// How much of a process's latest output is kept.
const TAIL_BYTES: usize = 32 * 1024;
const TAIL_LINES: usize = 20;

/// Processes of ours that could not be ended.
#[derive(Debug, thiserror::Error)]
#[error("these processes that uiproof started could not be ended: {0:?}")]
pub struct Survivors(pub Vec<u32>);

/// A process to start.
#[derive(Default)]
pub(crate) struct Launch {
    pub argv: Vec<OsString>,
    pub dir: Option<PathBuf>,
    pub env: Vec<(&'static str, OsString)>,
    /// More variables, whose names come from the project.
    pub project_env: Vec<(String, String)>,
    /// Variables that it must not inherit.
    pub unset: &'static [&'static str],
    /// The time between SIGTERM and SIGKILL.
    pub grace: Duration,
    /// A folder that goes with the process.
    pub scratch: Option<PathBuf>,
    /// Whether the caller wants its standard input and output. Otherwise the output joins the tail.
    pub piped: bool,
    /// Whether it matters more how much it gets done than how soon it reacts.
    pub is_batch: bool,
}

/// A running process with all that it starts. Dropping it ends them in the background.
pub(crate) struct Process {
    /// The id of the guardian, below which they all are.
    pub id: u32,
    pub pipes: Option<(ChildStdin, ChildStdout)>,
    tail: Arc<Mutex<VecDeque<u8>>>,
    exit: watch::Receiver<Option<i32>>,
    stop: CancellationToken,
    ending: Ending,
}

/// The end of a guardian and all below it: the ids of the survivors, once that is known.
#[derive(Clone)]
struct Ending {
    guardian: u32,
    survivors: watch::Receiver<Option<Vec<u32>>>,
}

/// The processes whose owners were dropped, and which may not be gone yet.
static ABANDONED: Mutex<Vec<Ending>> = Mutex::new(Vec::new());

impl Ending {
    async fn wait(mut self) -> Result<(), Survivors> {
        match timeout(Duration::from_secs(20), self.survivors.wait_for(Option::is_some)).await {
            Ok(Ok(survivors)) => {
                survivors.clone().filter(|pids| !pids.is_empty()).map_or(Ok(()), |pids| Err(Survivors(pids)))
            }
            // Its runtime has gone, which leaves the guardian to finish alone.
            Ok(Err(_)) => Ok(()),
            Err(_) => Err(Survivors(vec![self.guardian])),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stop.cancel();
        let mut abandoned = locked(&ABANDONED);
        abandoned.push(self.ending.clone());
        // Survivors stay listed until someone has been told of them.
        abandoned.retain(|ending| {
            ending.survivors.borrow().as_ref().map_or(ending.survivors.has_changed().is_ok(), |pids| !pids.is_empty())
        });
    }
}

/// Waits until the processes of everything that was dropped are gone, such as an app whose start was cancelled.
pub async fn await_dropped() -> Result<(), Survivors> {
    let endings = locked(&ABANDONED).clone();
    let guardians: Vec<_> = endings.iter().map(|ending| ending.guardian).collect();
    let ended = futures_util::future::join_all(endings.into_iter().map(Ending::wait)).await;
    locked(&ABANDONED).retain(|ending| !guardians.contains(&ending.guardian));
    ended.into_iter().collect()
}

impl Launch {
    pub fn shell(script: &str, dir: &Path) -> Self {
        Self { argv: platform::shell(script), dir: Some(dir.to_owned()), ..Self::default() }
    }

    pub fn spawn(self) -> io::Result<Process> {
        let prepare = |command: &mut tokio::process::Command| {
            command.envs(self.env.iter().cloned()).stdout(Stdio::piped()).stderr(Stdio::piped());
            command.stdin(if self.piped { Stdio::piped() } else { Stdio::null() });
            command.envs(self.project_env.iter().cloned());
            for name in self.unset.iter().chain(&uiproof_core::launcher::VARIABLES) {
                command.env_remove(name);
            }
            if let Some(dir) = &self.dir {
                command.current_dir(dir);
            }
            if self.is_batch {
                platform::schedule_as_batch(command);
            }
        };
        let ((report_exit, exit), stop) = (watch::channel(None), CancellationToken::new());
        let signals = (report_exit.clone(), stop.clone());
        let command = || crate::log::masked(&self.argv.join(" ".as_ref()).to_string_lossy());
        let (mut child, guard) =
            platform::spawn_guarded(&self.argv, self.grace, self.scratch.as_deref(), &prepare, signals)
                .inspect_err(|error| tracing::info!(%error, "could not start {}", command()))?;
        let (id, tail) = (child.id().unwrap_or_default(), Arc::default());
        tracing::info!(pid = id, "started {}", command());
        let started = Instant::now();
        keep_tail(child.stderr.take(), &tail);
        let pipes = child.stdin.take().and_then(|stdin| Some((stdin, child.stdout.take()?)));
        keep_tail(child.stdout.take(), &tail);
        let reaped = tokio::spawn(async move {
            let status = child.wait().await.ok().and_then(|status| status.code()).unwrap_or(-1);
            // The guardian's own report of its command comes first, unless the guardian itself was killed.
            tokio::time::sleep(Duration::from_millis(1)).await;
            report_exit.send_modify(|exit| *exit = exit.or(Some(status)));
            tracing::info!(pid = id, status = *report_exit.borrow(), ms = started.elapsed().as_millis(), "ended");
        });
        let (report_end, survivors) = watch::channel(None);
        tokio::spawn(async move {
            let survivors = guard.await;
            if survivors.is_empty() {
                reaped.await.ok();
            }
            report_end.send_replace(Some(survivors));
        });
        Ok(Process { id, pipes, tail, exit, stop, ending: Ending { guardian: id, survivors } })
    }

    /// Runs it to its end, and then ends whatever it left running.
    pub async fn output(self, limit: Duration, max_bytes: usize) -> Result<Vec<u8>, RunError> {
        self.output_for(String::new(), limit, max_bytes).await
    }

    /// Runs it to its end, and hands each line that it prints to `progress`.
    pub async fn follow(self, limit: Duration, progress: &(dyn Fn(&str) + Sync)) -> Result<(), RunError> {
        let mut process = Self { piped: true, ..self }.spawn().map_err(RunError::Spawn)?;
        let mut lines = process.pipes.take().map(|(_, stdout)| BufReader::new(stdout).split(b'\n'));
        let status = timeout(limit, async {
            while let Some(lines) = &mut lines
                && let Ok(Some(line)) = lines.next_segment().await
            {
                let line = without_escapes(&String::from_utf8_lossy(&line));
                Some(line.trim()).filter(|line| !line.is_empty()).into_iter().for_each(progress);
            }
            process.exited().await
        });
        let (status, tail) = (status.await, Arc::clone(&process.tail));
        process.stop().await.map_err(|survivors| RunError::Spawn(io::Error::other(survivors)))?;
        match status {
            Ok(0) => Ok(()),
            Ok(status) => Err(RunError::Failed { status, output: last_lines(&tail) }),
            Err(_) => Err(RunError::TimedOut(limit)),
        }
    }

    /// Like [`Launch::output`], with `input` on its standard input.
    pub async fn output_for(self, input: String, limit: Duration, max_bytes: usize) -> Result<Vec<u8>, RunError> {
        let mut process = Self { piped: true, ..self }.spawn().map_err(RunError::Spawn)?;
        let stdout = process.pipes.take().map(|(mut stdin, stdout)| {
            // It is free not to read its input.
            tokio::spawn(async move { stdin.write_all(input.as_bytes()).await.ok() });
            stdout
        });
        let read = tokio::spawn(async move {
            let mut bytes = Vec::new();
            if let Some(stdout) = stdout {
                stdout.take(max_bytes as u64 + 1).read_to_end(&mut bytes).await.ok();
            }
            bytes
        });
        // A child may hold the pipe open, so the exit is awaited and not the end of the output.
        let status = timeout(limit, process.exited()).await;
        let tail = Arc::clone(&process.tail);
        process.stop().await.map_err(|survivors| RunError::Spawn(io::Error::other(survivors)))?;
        let bytes = timeout(Duration::from_secs(2), read).await.ok().and_then(Result::ok).unwrap_or_default();
        match status {
            _ if bytes.len() > max_bytes => Err(RunError::TooMuch(max_bytes)),
            Ok(0) => Ok(bytes),
            Ok(status) => Err(RunError::Failed { status, output: last_lines(&tail) }),
            Err(_) => Err(RunError::TimedOut(limit)),
        }
    }
}

/// A command gave no output to use. The text goes on from the command's name.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum RunError {
    #[error("could not be run: {0}")]
    Spawn(#[source] io::Error),
    #[error("exited with status {status}: {output}")]
    Failed { status: i32, output: String },
    #[error("did not finish within {}", uiproof_core::text::duration::display(*.0))]
    TimedOut(Duration),
    #[error("printed more than {0} bytes")]
    TooMuch(usize),
}

impl Process {
    pub fn exit_status(&self) -> Option<i32> {
        *self.exit.borrow()
    }

    pub async fn exited(&self) -> i32 {
        self.exit.clone().wait_for(Option::is_some).await.ok().and_then(|status| *status).unwrap_or(-1)
    }

    /// All the output that is kept, without terminal escapes.
    pub fn output(&self) -> String {
        plain(&self.tail)
    }

    pub fn last_lines(&self) -> String {
        last_lines(&self.tail)
    }

    /// Ends it and all that it started, and waits until they are gone.
    pub async fn stop(self) -> Result<(), Survivors> {
        self.stop.cancel();
        self.ending.clone().wait().await
    }
}

fn keep_tail(pipe: Option<impl AsyncRead + Unpin + Send + 'static>, tail: &Arc<Mutex<VecDeque<u8>>>) {
    let (Some(mut pipe), tail) = (pipe, Arc::clone(tail)) else { return };
    tokio::spawn(async move {
        let mut chunk = vec![0; 8192];
        while let Ok(length @ 1..) = pipe.read(&mut chunk).await {
            let mut tail = locked(&tail);
            tail.extend(&chunk[..length]);
            // Whole lines go, so that no part of a secret is left for the redactor to miss.
            if let Some(excess @ 1..) = tail.len().checked_sub(TAIL_BYTES) {
                let line_end =
                    tail.range(excess..).position(|byte| *byte == b'\n').map_or(tail.len(), |at| excess + at + 1);
                tail.drain(..line_end);
            }
        }
    });
}

fn plain(tail: &Mutex<VecDeque<u8>>) -> String {
    without_escapes(&String::from_utf8_lossy(locked(tail).make_contiguous()))
}

fn without_escapes(text: &str) -> String {
    let mut pieces = text.split('\u{1b}');
    let first = pieces.next().unwrap_or_default();
    let after_escape = |piece: &'_ str| {
        piece.split_once(|c: char| c.is_ascii_alphabetic()).map_or(String::new(), |(_, rest)| rest.to_owned())
    };
    first
        .chars()
        .chain(pieces.map(after_escape).collect::<String>().chars())
        .filter(|c| !c.is_control() || *c == '\n')
        .collect()
}

fn last_lines(tail: &Mutex<VecDeque<u8>>) -> String {
    let text = plain(tail);
    // Stack frames and the greetings of debuggers would crowd out the line that names the cause.
    let noise = [
        "    at ",
        "Debugger listening on",
        "Debugger attached",
        "DevTools listening on",
        "For help, see: https://nodejs.org",
    ];
    let says_something = |line: &&str| !line.trim().is_empty() && !noise.iter().any(|start| line.starts_with(start));
    let lines: Vec<_> = text.lines().filter(says_something).collect();
    if lines.is_empty() { "(no output)".to_owned() } else { lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n") }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    const LONG: Duration = Duration::from_secs(30);

    async fn printed(process: &Process) -> String {
        while !process.output().ends_with('\n') {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        process.output().trim().to_owned()
    }

    #[tokio::test]
    async fn a_daemon_that_hides_and_ignores_sigterm_is_ended() {
        let script = "(env -i setsid sh -c 'trap \"\" TERM; echo $$; exec sleep 600' &)";
        let launch = Launch { grace: Duration::from_millis(100), ..Launch::shell(script, Path::new("/")) };
        let process = launch.spawn().unwrap();
        let daemon = format!("/proc/{}", printed(&process).await);
        assert_eq!(process.exited().await, 0);
        assert!(Path::new(&daemon).exists());
        process.stop().await.unwrap();
        assert!(!Path::new(&daemon).exists());
    }

    #[tokio::test]
    async fn an_app_gets_time_to_clean_up_and_its_scratch_folder_goes() {
        let (dir, scratch) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let script = "trap 'sleep 0.2; touch cleaned; exit' TERM; echo up; while :; do sleep 0.05; done";
        let launch = Launch { grace: LONG, scratch: Some(scratch.path().into()), ..Launch::shell(script, dir.path()) };
        let process = launch.spawn().unwrap();
        printed(&process).await;
        process.stop().await.unwrap();
        assert!(dir.path().join("cleaned").exists() && !scratch.path().exists());
    }

    #[tokio::test]
    async fn a_process_outlives_the_thread_that_started_it_and_its_guardian_does_not_bear_our_name() {
        let runtime = tokio::runtime::Handle::current();
        let start = std::thread::spawn(move || {
            let _context = runtime.enter();
            Launch::shell("sleep 0.2; echo alive; sleep 600", Path::new("/")).spawn().unwrap()
        });
        let process = start.join().unwrap();
        assert_eq!(timeout(LONG, printed(&process)).await.unwrap(), "alive");
        assert!(!std::fs::read_to_string(format!("/proc/{}/cmdline", process.id)).unwrap().contains("uiproof"));
        process.stop().await.unwrap();
    }

    #[tokio::test]
    async fn output_does_not_wait_for_a_child_that_holds_the_pipe() {
        let run = |script| Launch::shell(script, Path::new("/")).output(LONG, 100);
        assert_eq!(run("sleep 600 & echo done").await.unwrap(), b"done\n");
        assert_eq!(
            run("printf '\\033[31mno\\033[0m' >&2; exit 7").await.unwrap_err().to_string(),
            "exited with status 7: no"
        );
        assert!(matches!(run("yes").await, Err(RunError::TooMuch(100))));
    }
}
