//! The user's own commands: builds, tests, fixers, and servers that keep running.

use tokio::io::AsyncWriteExt;
use uiproof_core::text::duration::display;

use crate::clients::http;
use crate::prelude::*;
use crate::process::{Launch, Process, RunError, Survivors};

const MAX_ANSWER_BYTES: usize = 1 << 20;
const GRACE: Duration = Duration::from_secs(5);
/// A process with no address to ask counts as ready once its output has rested for this long.
const REST: Duration = Duration::from_secs(2);

/// A command did not do its job. The text goes on from the command's name.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its fields are")]
pub enum ShellError {
    #[error("could not be run: {0}")]
    Spawn(#[from] std::io::Error),
    #[error("exited with status {status}. Its last output:\n{output}")]
    Failed { status: i32, output: String },
    #[error("was not done or ready within {}. Its last output:\n{output}", display(*.limit))]
    TimedOut { limit: Duration, output: String },
    #[error("left something behind: {0}")]
    Survivors(#[from] Survivors),
}

/// Runs shell commands in a folder.
#[derive(Debug, Clone, Copy)]
pub struct Shell<'a>(pub &'a Path);

impl Shell<'_> {
    /// Runs `command` to its end, with `input` on its standard input, and then ends whatever it left running.
    pub async fn run(self, command: &str, input: Option<String>, limit: Duration) -> Result<(), ShellError> {
        let mut process = Launch { grace: GRACE, piped: input.is_some(), ..Launch::shell(command, self.0) }.spawn()?;
        if let Some(((mut stdin, mut stdout), input)) = process.pipes.take().zip(input) {
            // A command is free not to read its input.
            tokio::spawn(async move { stdin.write_all(input.as_bytes()).await.ok() });
            tokio::spawn(async move { tokio::io::copy(&mut stdout, &mut tokio::io::sink()).await.ok() });
        }
        let outcome = match tokio::time::timeout(limit, process.exited()).await {
            Ok(0) => Ok(()),
            Ok(status) => Err(failure(&process, status).await),
            Err(_) => Err(ShellError::TimedOut { limit, output: process.last_lines() }),
        };
        process.stop().await?;
        outcome
    }

    /// What `command` prints when it is given `input`.
    pub async fn answer(self, command: &str, input: String, limit: Duration) -> Result<String, RunError> {
        let printed = Launch::shell(command, self.0).output_for(input, limit, MAX_ANSWER_BYTES).await;
        printed.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Starts `command`, and leaves it running.
    pub fn start(self, command: &str) -> Result<Service, ShellError> {
        let launch = Launch { grace: GRACE, env: vec![("BROWSER", "none".into())], ..Launch::shell(command, self.0) };
        Ok(Service(launch.spawn()?))
    }
}

async fn failure(process: &Process, status: i32) -> ShellError {
    // The exit may be heard before the last output has been read.
    tokio::time::sleep(Duration::from_millis(30)).await;
    ShellError::Failed { status, output: process.last_lines() }
}

/// A command that keeps running. Dropping it ends it.
pub struct Service(Process);

impl Service {
    /// Waits until `url` answers or, without one, until the output rests.
    pub async fn ready(&self, url: Option<&str>, limit: Duration) -> Result<(), ShellError> {
        let (url, started) = (url.and_then(|url| Url::parse(url).ok()), Instant::now());
        let (mut output, mut changed) = (String::new(), started);
        while let Some(left) = limit.checked_sub(started.elapsed()) {
            if let Some(status) = self.0.exit_status().filter(|status| *status != 0) {
                return Err(failure(&self.0, status).await);
            }
            if self.0.output() != output {
                (output, changed) = (self.0.output(), Instant::now());
            }
            let is_ready = match &url {
                Some(url) => http::get(url, &[], left).await.is_ok(),
                None => changed.elapsed() > REST,
            };
            if is_ready {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(40)).await;
        }
        // One that never stops talking is alive, and nothing more can be known of it.
        url.map_or(Ok(()), |_| Err(ShellError::TimedOut { limit, output: self.0.last_lines() }))
    }

    /// Ends it and all that it started, and waits until they are gone.
    pub async fn stop(self) -> Result<(), Survivors> {
        self.0.stop().await
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    const LONG: Duration = Duration::from_secs(30);

    #[tokio::test]
    async fn a_command_gets_its_input_and_is_held_to_its_limit() {
        let dir = tempfile::tempdir().unwrap();
        Shell(dir.path()).run("cat > got", Some("$(x)".into()), LONG).await.unwrap();
        assert_eq!(std::fs::read_to_string(dir.path().join("got")).unwrap(), "$(x)");
        let late = Shell(dir.path()).run("sleep 600", None, Duration::from_millis(50)).await;
        assert!(matches!(late, Err(ShellError::TimedOut { .. })));
    }

    #[tokio::test]
    async fn a_service_that_dies_is_not_ready() {
        let service = Shell(Path::new("/")).start("echo no port; exit 3").unwrap();
        let error = service.ready(None, LONG).await.unwrap_err();
        assert_eq!(error.to_string(), "exited with status 3. Its last output:\nno port");
    }
}
